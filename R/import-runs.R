# What every importer needs to make runs: ids, names, totals and joins.

# These formats have no ids, so a run's id is a hash of where its files lie.
# `part` counts the runs of a file that holds several.
import_id <- function(file, format, part = 1L) {
  bytes <- as.integer(charToRaw(source_key(file, format)))
  # Primes just below 36^5, for two groups of five digits.
  moduli <- c(60466169, 60466129)
  hash <- c(0, 0)
  for (byte in bytes) {
    hash <- (hash * c(1000003, 999331) + byte) %% moduli
  }
  digits <- outer(36^(4:0), hash, function(place, x) x %/% place %% 36)
  id <- paste0(format, "-", paste(c(0:9, letters)[digits + 1], collapse = ""))
  if (part > 1L) paste0(id, "-", part) else id
}

import_name <- function(file, format) {
  prefix <- pair_prefix(file, format)
  name <- if (is.na(prefix)) {
    tools::file_path_sans_ext(basename(file), compression = TRUE)
  } else {
    sub("[-_.]*x$", "", basename(paste0(prefix, "x")))
  }
  if (nzchar(name)) name else basename(normalizePath(dirname(file)))
}

# The columns of one run. Those given as NULL are left missing.
run_row <- function(run, file, format, ...) {
  name <- import_name(file, format)
  columns <- c(..., list(run = run, name = name, file = file, format = format))
  columns[lengths(columns) > 0L & !duplicated(names(columns))]
}

# A summary alone can tell how long a run took but not when. That is kept as
# one row outside any phase.
clockless_phase <- function(runs, seconds) {
  if (is.na(runs$start) && !is.na(seconds)) {
    c(runs[c("run", "cpu_seconds", "peak")], list(
      phase = default_phase, seconds = seconds, depth = 0L, count = 1,
      completed = TRUE, open = FALSE, peak_exact = FALSE, estimated = FALSE
    ))
  }
}

gpu_names <- function(devices) {
  names <- vapply(as.list(devices), json_string, "", "name")
  if (!all(is.na(names))) toString(names[!is.na(names)])
}

# Joins lists of columns end to end. A column that a part lacks is missing
# there.
stack_columns <- function(parts) {
  parts <- parts[lengths(parts) > 0L]
  rows <- vapply(parts, function(part) max(lengths(part)), 0L)
  names <- unique(unlist(lapply(parts, names)))
  lapply(stats::setNames(nm = names), function(name) {
    unlist(
      Map(function(part, n) rep_len(part[[name]] %||% NA, n), parts, rows),
      use.names = FALSE
    )
  })
}

# `columns` with the run's id, or no rows if they have none.
of_run <- function(run, columns) {
  if (length(columns) > 0L) c(list(run = run), columns) else list()
}

max_known <- function(...) {
  values <- as.double(c(...))
  if (all(is.na(values))) NA_real_ else max(values, na.rm = TRUE)
}

first_known <- function(...) {
  values <- c(..., NA)
  unname(values[which.max(!is.na(values))])
}

# The area under readings joined by straight lines, and their mean over time.
time_integral <- function(level, time) {
  time <- time[!is.na(level)]
  level <- level[!is.na(level)]
  if (length(level) < 2L) {
    return(NA_real_)
  }
  sum(diff(time) * (level[-1L] + level[-length(level)]) / 2)
}

time_mean <- function(level, time) {
  group_time_mean(level, time, list(id = rep(1L, length(level)), size = 1L))
}

usual_interval <- function(time) {
  stats::median(diff(time))
}
