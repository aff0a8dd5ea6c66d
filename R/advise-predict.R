#' @rdname log_advise
#' @param object The result of `log_advise()`.
#' @param newdata A data frame with a row for each new task or job. It has the
#'   column that `size` named, and `phase` or `command` if `by` was that. A row
#'   without a size gets the advice for its kind, and a row without a kind the
#'   most that any kind needs. An unknown kind, or a size more than twice the
#'   largest seen or under a tenth of the smallest, gives a warning.
#' @rawNamespace S3method(stats::predict, autometric_advice)
#' @method predict autometric_advice
predict.autometric_advice <- function(object, newdata = NULL, ...) {
  # R reads this method's code whenever it loads the package.
  predict_requests(object, newdata)
}

predict_requests <- function(object, newdata) {
  kinds <- basis_rows(object)
  basis <- attr(object, "basis")
  if (is.null(newdata)) {
    columns <- c(basis$by, "memory", "cores", "seconds")
    return(new_frame(as.list(object)[intersect(columns, names(object))]))
  }
  if (!is.data.frame(newdata)) {
    raise_argument("newdata", "a data frame", newdata)
  }
  if (nrow(object) == 0L) {
    raise("argument", "The advice has no rows to predict from.")
  }
  size <- new_sizes(newdata, basis$size)
  row <- advice_rows(object, newdata[[basis$by]], basis, nrow(newdata))
  seen <- split(basis$work$size, basis$work$kind)

  memory <- cores <- seconds <- rep(NA_real_, nrow(newdata))
  far <- logical(nrow(newdata))
  members <- split(seq_along(row), factor(row, seq_len(nrow(object))))
  unknown <- which(is.na(row))
  for (kind in seq_along(members)) {
    i <- c(members[[kind]], unknown)
    if (length(i) == 0L) next
    models <- basis$models[[kinds[kind]]]
    at <- function(model, whole) {
      coalesce(request_at(model, size[i]), whole[kind])
    }
    memory[i] <- pmax(memory[i], at(models$memory, object$memory), na.rm = TRUE)
    cores[i] <- pmax(cores[i], object$cores[kind], na.rm = TRUE)
    time <- at(models$time, object$seconds)
    if (!models$time$has_finished) time <- pmax(time, object$seconds[kind])
    seconds[i] <- pmax(seconds[i], time, na.rm = TRUE)
    sizes <- seen[[kinds[kind]]]
    far[i] <- (size[i] > 2 * largest(sizes) | size[i] < -largest(-sizes) / 10)
  }
  warn_far(size[which(far)], basis$size)
  newdata$memory <- round_memory(memory)
  newdata$cores <- cores
  newdata$seconds <- round_up(seconds, 60)
  newdata
}

new_sizes <- function(newdata, name) {
  if (is.null(name)) {
    return(rep(NA_real_, nrow(newdata)))
  }
  size <- newdata[[name]]
  valid <- !is.null(size) && (is.numeric(size) || all(is.na(size))) &&
    !any(size < 0 | is.infinite(size), na.rm = TRUE)
  if (!valid) {
    raise(
      "argument", "`newdata` must have a column ", quoted(name),
      " of finite numbers, none negative."
    )
  }
  as.double(size)
}

# The row of `advice` for each of `labels`, or NA.
advice_rows <- function(advice, labels, basis, count) {
  if (basis$by == "job" || is.null(labels)) {
    return(rep(NA_integer_, count))
  }
  labels <- as.character(labels)
  kinds <- advice[[basis$by]]
  rolled <- if (basis$by == "phase") {
    roll_labels(labels, basis$rollup)
  } else {
    coalesce(vapply(coalesce(labels, ""), command_kind, ""), labels)
  }
  row <- coalesce(match(labels, kinds), match(rolled, kinds))
  unknown <- unique(labels[is.na(row) & !is.na(labels)])
  if (length(unknown) > 0L) {
    warn(
      "prediction", "The logs have no ", basis$by, " ",
      toString(quoted(utils::head(unknown, 3L))),
      if (length(unknown) > 3L) paste(" or", length(unknown) - 3L, "others"),
      ". The prediction is the most that any kind needs."
    )
  }
  row
}

warn_far <- function(size, name) {
  if (length(size) > 0L) {
    warn(
      "prediction", format_plural(length(size), "row has", "rows have"), " ",
      quoted(name), " far outside the sizes in the logs, such as ",
      format_count(max(size)), ". The prediction for those is an extrapolation."
    )
  }
}
