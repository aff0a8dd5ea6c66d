#' Start and stop the recorder
#'
#' `log_start()` starts a background thread that logs the resource use of one
#' or more processes and their descendants. `log_stop()` writes a last sample
#' and the end of the run; so does R's normal exit. `log_active()` tells whether
#' this process is logging.
#'
#' A process has one run at a time: while it is active, `log_start()` does
#' nothing, and warns if `path` differs. A forked child is not logging, and can
#' start a run of its own.
#'
#' A destination that cannot be opened is an error. After that, nothing that
#' goes wrong with the log stops the job: a full disk, a full pipe or a lost
#' reader drops records, [log_status()] counts them, and `log_stop()` warns. A
#' file that is deleted or rotated is made again within a second or one tick.
#'
#' Between ticks the thread looks at memory, more often as it nears the limit,
#' and writes an extra sample when it has climbed. That is how the log of a
#' killed worker shows memory at the limit; see `vignette("post-mortem")`.
#'
#' @param path The file to append to; missing folders are created. Or
#'   `"/dev/stdout"`, `"/dev/stderr"` or `"/dev/fd/N"`, which the job may print
#'   to as well.
#' @param seconds The time between ticks, from 0.001 to 86,400. The first sample
#'   comes after one interval.
#' @param pids Up to 10,000 process ids, whose names appear in the log. Phases
#'   and limits are measured on this process if it is among them, else on the
#'   first.
#' @param error Whether a system that cannot record (see [log_support()]) is an
#'   error. If `FALSE`, the call does nothing there.
#' @param metrics Further groups of figures: any of `"system"` (the node),
#'   `"user"` (all of this user's processes on it) and `"gpu"`, or `"all"`. See
#'   `vignette("metrics")`.
#' @param poll A fixed time in seconds between looks at memory, or `Inf` for no
#'   looks between ticks. By default the time follows the headroom.
#' @param phase_rate How many phase changes a second get records of their own,
#'   after a burst of 50 seconds' worth (10,000 by default). The rest are folded
#'   into exact totals by name. `Inf` keeps them all.
#' @param gc Whether to collect garbage at every phase change and record the
#'   memory still in use, which gives [log_leaks()] firm evidence. A collection
#'   takes tens of milliseconds or more.
#' @param interface The one network interface to count with
#'   `metrics = "system"`. By default, the hardware interfaces together.
#' @param summary Whether to print what each phase cost.
#' @return `log_active()` returns `TRUE` or `FALSE`; the others `NULL`,
#'   invisibly.
#' @seealso [log_phase()] to name the work, [log_load()] to read the log, and
#'   [log_worker()] for a file for each worker.
#' @export
#' @examplesIf log_support()
#' path <- tempfile()
#' log_start(path, seconds = 0.05)
#' log_phase("sort", invisible(sort(runif(1e6))))
#' log_active()
#' log_stop(summary = TRUE)
#' log_read(path)
log_start <- function(path, seconds = 1, pids = c(local = Sys.getpid()),
                      error = getOption("autometric_error", TRUE),
                      metrics = NULL, poll = NULL, phase_rate = 200,
                      gc = FALSE, interface = NULL, signals = TRUE,
                      errors = TRUE, stack = TRUE, exact_peak = FALSE) {
  given <- intersect(names(match.call()), names(recording_types))
  given <- mget(given, environment())
  do.call(start_recording, c(list(path, pids = pids), given), quote = TRUE)
}

# What R knows of the run, which a fork inherits although it is not logging.
recording <- list2env(
  list(started = FALSE, gc = FALSE, gives_way = FALSE),
  parent = emptyenv()
)

# `...` are settings of log_start(). A run that `gives_way` ends without a word
# when one that does not is started.
start_recording <- function(path, ..., pids = c(local = Sys.getpid()),
                            parent = NULL, engine = NULL, gives_way = FALSE) {
  check_string(path)
  check_pids(pids)
  settings <- recording_settings(list(...))
  if (!can_record(settings[["error"]])) {
    return(invisible())
  }
  if (log_active()) {
    if (gives_way || !recording$gives_way) {
      if (!gives_way) warn_if_elsewhere(path)
      return(invisible())
    }
    parent <- parent %||% recording$parent
    engine <- engine %||% recording$engine
    stop_recording()
  }
  settings <- c(
    settings, session_settings(),
    list(parent = parent, engine = engine)
  )
  ending_hooks$prepare(settings)
  open_destination(path, function(destination) {
    if (settings$gc) core_note_heap(live_heap_bytes())
    core_value(
      core_start, destination, as.integer(pids), pid_names(pids), settings
    )
  })
  list2env(envir = recording, list(
    started = TRUE, gc = settings$gc, gives_way = gives_way,
    parent = parent, engine = engine
  ))
  ending_hooks$start(settings)
  invisible()
}

stop_recording <- function() {
  ending_hooks$stop()
  collect_if_asked()
  core_stop()
  recording$started <- FALSE
}

# Writes a record of `kind` with a key for each named string or number.
write_record <- function(kind, ...) {
  core_write_record(kind, list(...))
}

#' @rdname log_start
#' @export
log_stop <- function(summary = FALSE) {
  check_flag(summary)
  if (!log_active()) {
    return(invisible())
  }
  stop_recording()
  if (summary) print_phase_totals()
  warn_if_dropped(core_value(core_status))
  invisible()
}

#' @rdname log_start
#' @export
log_active <- function() {
  core_value(core_active)
}

#' Write one sample now
#'
#' Waits `seconds`, to measure CPU use over that time, then writes one sample
#' for each process and nothing else. It needs no thread, and does not disturb
#' an active run.
#'
#' @inheritParams log_start
#' @param seconds How long to wait, from 0.001 to 86,400.
#' @return `NULL`, invisibly.
#' @export
#' @examplesIf log_support()
#' path <- tempfile()
#' log_print(path, seconds = 0.05)
#' log_read(path)
log_print <- function(path, seconds = 1, pids = c(local = Sys.getpid()),
                      error = getOption("autometric_error", TRUE)) {
  check_recording(path, seconds, pids, error)
  if (!can_record(error)) {
    return(invisible())
  }
  on.exit(core_print_end())
  open_destination(path, function(destination) {
    core_value(core_print_begin, destination, as.integer(pids), pid_names(pids))
  })
  Sys.sleep(seconds)
  status <- core_value(core_print)
  status$path <- path
  warn_if_dropped(status)
  invisible()
}

#' How the recorder is doing
#'
#' @return A data frame with one row, for the active run or else the last one in
#'   this process:
#'   * `active`: whether it is still logging.
#'   * `run`, `path`, `seconds`, `start`: its id, destination, interval and
#'     start; `NA` before the first run.
#'   * `ticks`, `missed`: ticks taken, and ticks skipped because they were late.
#'   * `records`, `dropped`: records written, and records lost.
#'   * `folded`: stays in a phase that were folded past `phase_rate`.
#'   * `error`: why the last lost record could not be written, or `NA`.
#'   * `cpu_seconds`: the CPU time of the logging thread.
#' @export
#' @examplesIf log_support()
#' log_start(tempfile(), seconds = 0.01)
#' log_status()
#' log_stop()
log_status <- function() {
  status <- core_value(core_status)
  status$start <- as_time(status$start)
  new_frame(status)
}

#' Support and version
#'
#' `log_support()` tells whether this system can record: Linux, macOS and
#' Windows can. Logs can be read anywhere. `log_version()` gives the version
#' that is written into each sample.
#'
#' @return `TRUE` or `FALSE`, and a string.
#' @export
#' @examples
#' log_support()
#' log_version()
log_support <- function() {
  core_value(core_support)
}

#' @rdname log_support
#' @export
log_version <- function() {
  core_value(core_version)
}

can_record <- function(error) {
  if (error && !core_value(core_support)) {
    raise(
      "support", "autometric cannot record on this system. ",
      "Use `error = FALSE` to go on without a log."
    )
  }
  core_value(core_support)
}

warn_if_dropped <- function(status) {
  if (status$dropped > 0) {
    warn(
      "dropped", format_plural(status$dropped, "record"),
      " could not be written to ", quoted(status$path), ": ", status$error, "."
    )
  }
}

# The totals come from memory, since the log itself may be a stream.
print_phase_totals <- function() {
  path <- tempfile()
  on.exit(unlink(path))
  writeBin(charToRaw(cpp_phase_totals()), path)
  print(summarise_phases(log_load(path)$phases))
}

.onUnload <- function(libpath) {
  ending_hooks$unload()
  try(core_stop(), silent = TRUE)
}

# The id of the active run, or NULL.
active_run <- function() {
  if (log_active()) core_value(core_status)$run
}
