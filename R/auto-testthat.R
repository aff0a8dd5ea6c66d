# testthat: each file and each test_that() block is a phase. Both reach the
# reporter of the process that runs them, also in parallel.

auto_hook_testthat <- function() {
  auto_hook("testthat", "test_one_file", "path", function(frame) {
    # A parallel worker has no phase for the script that started it.
    step <- if (nzchar(Sys.getenv("TESTTHAT_IS_PARALLEL"))) check_step()
    if (!is.null(step) && log_phase_get() != step) {
      auto_begin_task(frame, auto_tasks(step))
    }
    auto_begin_task(frame, auto_tasks(basename(frame$path)))
    add_phase_reporter(testthat::get_reporter())
  })
}

add_phase_reporter <- function(reporter) {
  has_ours <- vapply(reporter$reporters, inherits, NA, "PhaseReporter")
  if (inherits(reporter, "MultiReporter") && !any(has_ours)) {
    reporter$reporters <- c(reporter$reporters, new_phase_reporter())
  }
}

new_phase_reporter <- function() {
  levels <- integer()
  failed <- FALSE
  start_test <- function(context, test) {
    collect_after_growth()
    failed <<- FALSE
    levels <<- c(phase_push(paste(test, collapse = " ")), levels)
  }
  add_result <- function(context, test, result) {
    failed <<- failed || inherits(result, "expectation_error")
  }
  end_test <- function(context, test) {
    if (length(levels) > 0L) phase_pop(levels[1L], !failed)
    levels <<- levels[-1L]
  }
  # R6 gives methods another environment, so they only forward.
  R6::R6Class(
    "PhaseReporter",
    inherit = testthat::Reporter, parent_env = environment(),
    public = list(
      start_test = function(...) start_test(...),
      add_result = function(...) add_result(...),
      end_test = function(...) end_test(...)
    )
  )$new()
}
