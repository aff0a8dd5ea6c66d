# Hooks for callr, which clears R_TESTS for its children.

auto_hook_callr <- function() {
  wrap <- function(...) auto_wrap("callr", ...)
  wrap("setup_context", "options", auto_around_callr_setup)
  wrap("new_callr_crash_error", "out", auto_around_callr_crash)
}

auto_around_callr_setup <- function(proceed, frame, caller) {
  options <- proceed
  variables <- auto_try(auto_callr_variables(options))
  if (!is.null(variables)) options$env[names(variables)] <- variables
  options
}

auto_callr_variables <- function(options) {
  stopifnot(is.character(options$env))
  given <- unname(options$env["R_TESTS"])
  if (is.na(given) || is_auto_startup(given)) {
    given <- Sys.getenv("AUTOMETRIC_R_TESTS")
  }
  c(
    R_TESTS = auto_startup_file(), AUTOMETRIC_R_TESTS = given,
    auto_try(auto_callr_task()) %||% c(AUTOMETRIC_ENGINE = "callr")
  )
}

# The engine and the phase for a child that runs one function, as with r() and
# r_bg(). The second gets here through R6, so the whole stack is searched.
auto_callr_task <- function() {
  frame <- auto_find_frame("callr", "func")
  if (is.null(frame)) {
    return(NULL)
  }
  frame <- auto_entry_frame(frame)
  package <- frame_package(frame_answer(frame, parent.frame))
  if (package %in% names(auto_layered_engines)) {
    return(c(AUTOMETRIC_ENGINE = auto_layered_engines[[package]]))
  }
  name <- auto_argument_name(frame, "func") %||% "callr"
  c(AUTOMETRIC_ENGINE = "callr", AUTOMETRIC_TASK = auto_next_label(name))
}

# callr reports a timeout in the same way, after killing the child itself.
auto_around_callr_crash <- function(proceed, frame, caller) {
  if (isTRUE(auto_try(frame$out$timeout))) proceed else auto_explain(proceed)
}
