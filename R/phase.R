#' Name the work
#'
#' A phase is a label for what the process is doing, such as a task's name.
#' Every change is logged at once with the time, CPU time and memory, however
#' short the phase, so the log of a dead worker names the phase that it died in.
#' Phases work the same, and cost almost nothing, while no log is active.
#'
#' `log_phase()` runs `code` as a phase nested in the current one: a step inside
#' the task `fit` is `fit/step`. The phase closes on any exit, and is recorded
#' as not completed after an error or an interrupt.
#'
#' `log_phase_set()` relabels the innermost level, and does nothing if the label
#' is the same. `log_phase_reset()` unsets it. crew and targets call these two
#' for every task.
#'
#' Compiled code can do the same through the header `autometric.h`; see
#' `vignette("phases")`.
#'
#' @param name,phase A string. The log keeps the first 255 characters of the
#'   whole nested name.
#' @param code The code to run, in the caller's environment.
#' @return `log_phase()` returns the value of `code`. `log_phase_get()` returns
#'   the whole name of the current phase, or `"__DEFAULT__"` outside any. The
#'   others return `NULL`, invisibly.
#' @seealso [log_summary()] for what each phase cost.
#' @export
#' @examples
#' log_phase_set("fit")
#' log_phase("step", log_phase_get())
#' log_phase_reset()
#' log_phase_get()
log_phase <- function(name, code) {
  check_string(name, empty = TRUE)
  if (nargs() < 2L) raise_argument("code", "the code to run", NULL)
  level <- phase_push(name)
  # return() and break also jump out of `code`, and are no failures.
  failed <- FALSE
  fail <- function(condition) failed <<- TRUE
  on.exit(phase_pop(level, !failed || !identical(returnValue(fail), fail)))
  withCallingHandlers(code, error = fail, interrupt = fail)
}

#' @rdname log_phase
#' @export
log_phase_set <- function(phase) {
  # crew calls this for every task, so the usual case calls no other closure.
  if (!is.character(phase) || length(phase) != 1L || is.na(phase)) {
    check_string(phase, empty = TRUE)
  }
  if (recording$started) {
    ending_hooks$phase(TRUE)
    if (recording$gc && core_value(core_phase_differs, phase)) {
      collect_if_asked()
    }
  }
  .Call(`_autometric_core_phase_set`, phase)
  invisible()
}

#' @rdname log_phase
#' @export
log_phase_get <- function() {
  core_value(core_phase_get)
}

#' @rdname log_phase
#' @export
log_phase_reset <- function() {
  log_phase_set(default_phase)
}

#' Record your own numbers
#'
#' Writes each number to the log with the time and the phase. They come back in
#' the `values` table of [log_load()], and [log_summary()] and [plot()] show
#' them beside the other metrics. While no log is active, nothing is written.
#'
#' @param ... Named single numbers, such as `rows = nrow(data)`. `TRUE` and
#'   `FALSE` count as 1 and 0.
#' @return `NULL`, invisibly.
#' @export
#' @examplesIf log_support()
#' path <- tempfile()
#' log_start(path)
#' log_value(rows = 150, loss = 0.031)
#' log_stop()
#' log_load(path)$values
log_value <- function(...) {
  values <- list(...)
  names <- names(values) %||% character(length(values))
  for (i in seq_along(values)) {
    value <- values[[i]]
    if (!nzchar(names[i])) {
      raise_argument("...", "named, as in `rows = 10`", value)
    }
    if (!(is.numeric(value) || is.logical(value)) || length(value) != 1L) {
      raise_argument(names[i], "a single number", value)
    }
  }
  core_values(names, vapply(values, as.double, double(1L)))
  invisible()
}

# Opens a phase, whose `name` must be a string, and gives its level.
phase_push <- function(name) {
  if (recording$started) {
    ending_hooks$phase(TRUE)
    if (recording$gc) collect_if_asked()
  }
  .Call(`_autometric_core_phase_push`, core_reply, name)
  core_reply$value
}

# Closes that level, and any inside it as not completed.
phase_pop <- function(level, completed = TRUE) {
  if (recording$started) {
    ending_hooks$phase(completed)
    if (recording$gc) collect_if_asked()
  }
  .Call(`_autometric_core_phase_pop`, level, completed)
}

# The time of the collection is not charged to the phase.
collect_if_asked <- function() {
  if (recording$gc && log_active()) {
    core_pause()
    core_note_heap(live_heap_bytes())
  }
}

# A cons cell is seven words, and a vector cell eight bytes.
live_heap_bytes <- function() {
  cells <- gc(verbose = FALSE, full = TRUE)[, 1L]
  sum(cells * c(7 * .Machine$sizeof.pointer, 8))
}
