# The expression of `autometric ls --filter`. R would compare a number with a
# string letter by letter, so strings such as "2GB" are read as amounts first.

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
  kind <- intersect(ls_unit(all.vars(other_code)), names(amount_units))
  amount <- parse_amount(value, if (length(kind) == 1L) kind else NA)
  if (anyNA(amount)) {
    raise_usage(
      quoted(value[is.na(amount)][1L]), " is no amount of ",
      deparse(other_code)[1L]
    )
  }
  amount
}
