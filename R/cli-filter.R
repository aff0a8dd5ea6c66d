# The expression of `autometric ls --filter`. R would compare a number with a
# string letter by letter, so strings such as "2GB" are read as amounts first.

amount_units <- list(
  bytes = c(
    b = 1, kb = 1e3, mb = 1e6, gb = 1e9, tb = 1e12,
    kib = 2^10, mib = 2^20, gib = 2^30, tib = 2^40,
    # As schedulers mean them.
    k = 2^10, m = 2^20, g = 2^30, t = 2^40
  ),
  seconds = c(ms = 1e-3, s = 1, min = 60, h = 3600, d = 86400)
)

parse_filter <- function(text) {
  tryCatch(
    str2lang(text),
    error = function(error) {
      raise_usage("--filter is not one R expression: ", quoted(text))
    }
  )
}

# The rows for which the expression is TRUE. The fields stay data throughout.
apply_filter <- function(filter, runs) {
  operators <- c("<", "<=", ">", ">=", "==", "!=", "%in%")
  comparisons <- lapply(stats::setNames(nm = operators), typed_comparison)
  keep <- tryCatch(
    eval(filter, runs, list2env(comparisons, parent = baseenv())),
    error = function(error) {
      raise_usage("--filter failed: ", conditionMessage(error))
    }
  )
  if (!is.logical(keep) || !length(keep) %in% c(1L, nrow(runs))) {
    raise_usage("--filter must give TRUE or FALSE for each run")
  }
  which(rep_len(keep, nrow(runs)))
}

typed_comparison <- function(operator) {
  compare <- get(operator, baseenv())
  function(left, right) {
    compare(
      comparable(left, substitute(left), right, substitute(right)),
      comparable(right, substitute(right), left, substitute(left))
    )
  }
}

# `value` in the type of the `other` side. Each comes with its code.
comparable <- function(value, code, other, other_code) {
  if (!is.character(value)) {
    return(value)
  }
  if (inherits(other, "POSIXct")) {
    return(as_time(vapply(value, check_time, double(1L), arg = "filter")))
  }
  if (!is.numeric(other)) {
    return(value)
  }
  if (length(all.vars(code)) > 0L) {
    # A field of text, such as a job's id, that holds numbers.
    return(suppressWarnings(as.double(value)))
  }
  unit <- unique(ls_unit(all.vars(other_code)))
  parse_amount(value, if (length(unit) == 1L) amount_units[[unit]])
}

parse_amount <- function(text, units) {
  number <- suppressWarnings(as.double(sub("\\s*[[:alpha:]]*\\s*$", "", text)))
  unit <- tolower(sub("^.*[^[:alpha:]]", "", trimws(text)))
  amount <- number * c(1, units)[match(unit, c("", names(units)))]
  if (anyNA(amount)) {
    raise_usage(
      quoted(text[is.na(amount)][1L]), " is not a number",
      if (!is.null(units)) paste(" in any of", toString(names(units)))
    )
  }
  unname(amount)
}
