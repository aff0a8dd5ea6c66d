compared_titles <- c(
  seconds = "time", cpu_seconds = "CPU time", peak = "peak",
  peak_added = "added peak"
)

# The columns of one metric, without its name in front.
compared_columns <- function(x, metric) {
  parts <- c("before", "after", "difference", "ratio", "changed")
  stats::setNames(as.list(x)[paste(metric, parts, sep = "_")], parts)
}

is_whole_comparison <- function(x) {
  all(c("regression", paste0(names(compared_titles), "_changed")) %in% names(x))
}

# A phase answers for the memory that it added, and a run for its peak.
compared_memory <- function(x) {
  added <- c(x$peak_added_before, x$peak_added_after)
  if (all(is.na(added))) "peak" else "peak_added"
}

compared_labels <- function(x) {
  if (names(x)[1L] == "phase") phase_label(x[[1L]]) else x[[1L]]
}

format_compared <- function(values, metric) {
  format <- if (startsWith(metric, "peak")) format_bytes else format_seconds
  format(values)
}

#' @rdname log_compare
#' @param x A comparison.
#' @param n The most rows to show. Those that changed come first.
#' @param ... Ignored.
#' @export
print.autometric_comparison <- function(x, n = 20L, ...) {
  if (!is_whole_comparison(x)) {
    return(print(as.data.frame(x), ...))
  }
  shown <- comparison_rows(x, n)
  metrics <- c("seconds", compared_memory(x))
  cells <- lapply(metrics, function(metric) {
    values <- compared_columns(shown, metric)
    mark <- c(" ", "*", "?")[match(values$changed, c(FALSE, TRUE, NA))]
    cells <- list(
      format_compared(values$before, metric),
      format_compared(values$after, metric),
      ifelse(is.na(values$ratio), "- ", sprintf("%.2f%s", values$ratio, mark))
    )
    stats::setNames(cells, c(compared_titles[[metric]], "after", "ratio "))
  })
  labels <- list(format_label(compared_labels(shown)))
  names(labels) <- names(x)[1L]
  print_table(c(labels, cells[[1L]], cells[[2L]]))
  if (nrow(x) > n) {
    writeLines(paste("...", format_plural(nrow(x) - n, "more row")))
  }
  writeLines(strwrap(comparison_notes(x), exdent = 2L))
  invisible(x)
}

comparison_rows <- function(x, n) {
  changed <- Reduce(`|`, x[paste0(names(compared_titles), "_changed")])
  rows <- order(!x$regression %in% TRUE, !changed %in% TRUE)
  take_rows(x, utils::head(rows, n))
}

comparison_notes <- function(x) {
  labels <- quoted(compared_labels(x))
  note <- function(title, rows) {
    if (any(rows)) paste0(title, ": ", list_some(labels[rows]), ".")
  }
  changed <- as.matrix(x[paste0(names(compared_titles), "_changed")])
  both <- x$count_before > 0 & x$count_after > 0
  c(
    if (any(changed, na.rm = TRUE)) {
      "* Beyond the spread."
    } else {
      "No change is known to be beyond the spread."
    },
    if (anyNA(x$seconds_changed[both])) {
      "? One call on each side, so the spread is unknown."
    },
    note("Only before", x$count_after == 0),
    note("Only after", x$count_before == 0),
    note("Above the threshold", x$regression %in% TRUE)
  )
}
