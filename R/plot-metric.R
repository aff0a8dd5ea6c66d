#' Plot one metric of one process
#'
#' Draws a metric against time with [plot()], with the phases shaded and named.
#' The coordinates are those of the data frame, so [lines()] and [abline()] can
#' add to the picture. A path or a loaded log is drawn in the default units of
#' [log_read()]: seconds, megabytes and percent.
#'
#' @param log A data frame from [log_read()], the result of [log_load()], or a
#'   path. Rows with a non-zero `status` are left out.
#' @param pid,name The process to draw, by its id or by its name in
#'   [log_start()]. Give at most one. The default is the last row's process.
#' @param phase Draw only the samples taken in this phase.
#' @param metric Any numeric column. With a path or a loaded log, that is a
#'   column of `samples`, `"cpu"`, or a name given to [log_value()].
#' @param ... Passed to [plot()], where they replace the defaults: `main`,
#'   `xlab`, `ylab`, `ylim`, `type`, `col` and so on.
#' @return `NULL`, invisibly.
#' @seealso [plot.autometric_log()] for all metrics on one time axis.
#' @export
#' @examples
#' if (log_support()) {
#'   path <- tempfile()
#'   log_start(path, seconds = 0.02)
#'   x <- log_phase("draw", rnorm(2e6))
#'   x <- log_phase("sort", sort(x))
#'   log_stop()
#'   log_plot(log_read(path))
#'   log_plot(path, metric = "core", main = "One core at work")
#'   unlink(path)
#' }
log_plot <- function(log, pid = NULL, name = NULL, phase = NULL,
                     metric = "resident", ...) {
  if (!is.null(pid)) check_number(pid, min = 0, whole = TRUE)
  if (!is.null(name)) check_string(name, empty = TRUE)
  if (!is.null(phase)) check_string(phase, empty = TRUE)
  if (!is.null(pid) && !is.null(name)) {
    raise_argument("name", "NULL when `pid` is given", name)
  }
  check_string(metric)
  draw_metric(metric_data(log, pid, name, phase, metric), ...)
  invisible()
}

# The points, the spans and the labels of log_plot().
metric_data <- function(log, pid = NULL, name = NULL, phase = NULL,
                        metric = "resident") {
  source <- if (is.data.frame(log)) {
    frame_source(log, metric)
  } else {
    log_source(as_jobs(log, arg = "log"), metric)
  }
  rows <- choose_process(source$rows, pid, name, phase)
  own <- take_rows(source$rows, rows)
  # A line joins neither two processes nor two calls of a chosen phase.
  process <- new_groups(source$rows[c("run", "pid")])$id
  place <- order(order(process, source$rows$time))[rows]
  own$piece <- cumsum(c(TRUE, diff(place) != 1L | diff(process[rows]) != 0L))
  spans <- source$spans(own)
  if (!is.null(phase)) {
    spans <- spans[spans$phase == phase, ]
    spans$depth[] <- 1L
  }
  list(
    points = own[c("time", "value", "piece")], spans = spans,
    main = process_title(own), xlab = source$xlab, ylab = source$ylab
  )
}

process_title <- function(rows) {
  name <- rows$name[nrow(rows)]
  pids <- unique(rows$pid[!is.na(rows$pid)])
  process <- if (length(pids) == 1L) {
    paste("process", pids)
  } else if (length(pids) > 1L) {
    format_plural(length(pids), "process", "processes")
  }
  named <- !is.na(name) && nzchar(name)
  paste(c(if (named) format_label(valid_text(name)), process), collapse = ", ")
}

metric_rows <- function(table, time, value) {
  column <- function(name, absent) table[[name]] %||% rep(absent, length(time))
  rows <- new_frame(list(
    run = column("run", ""), pid = column("pid", NA_integer_),
    name = as.character(column("name", NA)),
    phase = as.character(column("phase", default_phase)),
    time = time, value = as.double(value)
  ))
  keep_rows(rows, column("status", 0L) %in% c(0L, NA) & is.finite(time))
}

check_metric <- function(metric, choices) {
  if (!metric %in% choices) {
    choices <- toString(quoted(utils::head(choices, 30L)))
    raise_argument("metric", paste("one of", choices), metric)
  }
}

frame_source <- function(frame, metric) {
  if (!is.numeric(frame[["time"]])) {
    raise_argument("log", "a data frame with numbers in `time`", frame)
  }
  check_metric(metric, names(frame)[vapply(frame, is.numeric, logical(1L))])
  units <- frame_units(frame)
  list(
    rows = metric_rows(frame, frame$time, frame[[metric]]),
    spans = sampled_spans,
    xlab = with_unit("Time", units[["time"]]),
    ylab = metric_title(metric, units)
  )
}

sampled_spans <- function(rows) {
  last <- cumsum(tabulate(rows$piece))
  spans_of_samples(rows$time, rows$phase, breaks = last)
}

log_source <- function(log, metric) {
  clock <- !all(is.na(log$runs$start))
  if (!clock) {
    log <- count_as_time(log)
  }
  columns <- c("cpu", measured_columns("samples"), "status")
  check_metric(metric, c(columns, unique(log$values$name)))
  origin <- if (clock) min(as.double(log$runs$start), na.rm = TRUE) else 0
  units <- frame_units(NULL)
  if (metric %in% columns) {
    table <- log$samples
    value <- table[[metric]]
    if (metric %in% c("core", "cpu")) value <- core_since_last_sample(log)
    if (metric == "cpu") {
      value <- value / log$runs$node_cores[match(table$run, log$runs$run)]
    } else if (column_kind("samples", metric) == "bytes") {
      value <- value / unit_sizes(units)$memory
    }
  } else {
    table <- keep_rows(log$values, log$values$name %in% metric)
    value <- table$value
    table[c("name", "pid")] <- take_rows(
      log$runs[c("name", "pid")], match(table$run, log$runs$run)
    )
  }
  spans <- function(rows) {
    phases <- keep_rows(log$phases, log$phases$run %in% rows$run)
    exact <- clock && nrow(phases) > 0L
    if (exact) spans_of_phases(phases, origin) else sampled_spans(rows)
  }
  list(
    rows = metric_rows(table, as.double(table$time) - origin, value),
    spans = spans,
    xlab = if (clock) "Time (seconds)" else "Sample number",
    ylab = if (metric %in% columns) metric_title(metric, units) else metric
  )
}

# `core` is a mean since the last tick, so in a sample between ticks it lags
# behind the load. This is the CPU use that the dashboard draws at each sample.
core_since_last_sample <- function(log) {
  samples <- log$samples
  groups <- new_groups(samples[c("run", "pid")])
  runs <- take_rows(log$runs, match(samples$run[groups$first], log$runs$run))
  runs$from <- double(nrow(runs))
  runs$to <- as.double(runs$end) - as.double(runs$start)
  time <- as.double(samples$time) - as.double(runs$start)[groups$id]
  counter <- as_series(groups$id, time, samples$cpu_seconds)
  rate <- rate_series(counter, runs$from, runs$interval, most_cores(runs))
  rate <- rate$value[point_before(rate, groups$id, time)]
  coalesce(100 * rate, samples$core)
}

metric_title <- function(metric, units) {
  share <- if (units[["cpu"]] == "percentage") "%" else "fraction"
  titles <- c(
    resident = "Resident memory", virtual = "Virtual memory",
    core = paste0("CPU (", share, " of one core)"),
    cpu = paste0("CPU (", share, " of all cores)")
  )
  title <- if (metric %in% names(titles)) titles[[metric]] else metric
  sized <- metric %in% measured_columns("samples") &&
    column_kind("samples", metric) == "bytes"
  if (sized) with_unit(title, units[["memory"]]) else title
}

# The rows to draw, by process and then time.
choose_process <- function(rows, pid, name, phase) {
  if (nrow(rows) == 0L) {
    raise("argument", "`log` must hold at least one sample of a live process.")
  }
  kept <- seq_len(nrow(rows))
  wanted <- Filter(Negate(is.null), list(phase = phase, pid = pid, name = name))
  for (column in names(wanted)) {
    present <- rows[[column]][kept]
    kept <- kept[present %in% wanted[[column]]]
    if (length(kept) == 0L) {
      shown <- vapply(utils::head(unique(present), 5L), describe, "")
      must <- paste("one that has samples, such as", toString(shown))
      raise_argument(column, must, wanted[[column]])
    }
  }
  if (is.null(pid) && is.null(name)) {
    last <- kept[length(kept)]
    same <- rows$pid %in% rows$pid[last] & rows$run %in% rows$run[last]
    kept <- kept[same[kept]]
  }
  kept[order(rows$run[kept], rows$pid[kept], rows$time[kept], method = "radix")]
}

# The coordinates of a line through `points`, with NA between its pieces.
metric_line <- function(points, range) {
  points <- keep_rows(points, is.finite(points$value))
  # Thinning needs rising times, which start again with each process.
  process <- cumsum(diff(c(Inf, points$time)) < 0)
  series <- c(list(id = process), points)
  if (diff(range) > 0) series <- thin_series(series, range, 4000L)
  points <- new_frame(series[names(points)])
  at <- seq_len(nrow(points)) + cumsum(!duplicated(points$piece)) - 1L
  spaced <- match(seq_len(max(at, 1L)), at)
  list(x = points$time[spaced], y = points$value[spaced])
}

# The arguments after `...` are defaults that the caller's own replace, so they
# are spelled as plot() spells them.
draw_metric <- function(.data, ..., main = device_text(.data$main),
                        xlab = .data$xlab, ylab = device_text(.data$ylab),
                        xlim = NULL, ylim = NULL, type = NULL,
                        col = line_colours[1L], pch = 19L, lwd = 1.5,
                        panel.first = NULL) { # nolint: object_name_linter.
  xlim <- xlim %||% range(.data$points$time)
  line <- metric_line(.data$points, range(xlim))
  values <- line$y[!is.na(line$y)]
  old <- options(scipen = max(getOption("scipen"), 6L))
  on.exit(options(old), add = TRUE)
  graphics::plot(
    line$x, line$y, ...,
    main = main, xlab = xlab, ylab = ylab, xlim = xlim,
    ylim = ylim %||% range(0, values, if (all(values == 0)) 1),
    type = type %||% if (length(values) <= 100L) "o" else "l",
    col = col, pch = pch, lwd = lwd,
    panel.first = {
      draw_metric_bands(.data$spans[.data$spans$depth == 1L, ])
      panel.first
    }
  )
  if (length(values) == 0L) {
    usr <- graphics::par("usr")
    draw_notice(usr[1:2], usr[3:4], "not recorded")
  }
}

draw_metric_bands <- function(spans) {
  x <- graphics::grconvertX(0:1, "npc")
  y <- graphics::grconvertY(0:1, "npc")
  bands <- phase_bands(spans, range(x), 250L)
  edge <- graphics::grconvertY(1, "npc", "inches")
  top <- graphics::grconvertY(edge + 0.9 * graphics::par("csi"), "inches")
  shade_bands(bands, bands$from, bands$to, y)
  name_bands(bands, bands$from, bands$to, y[2L], top, cex = 0.75)
}
