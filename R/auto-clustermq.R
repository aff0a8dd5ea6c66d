# Hooks for clustermq. Its workers get their code from the parent, so the user's
# function is replaced there by one that asks for the number of the call.

auto_hook_clustermq <- function() {
  auto_wrap("clustermq", "master", "pool", auto_around_cmq_master)
  auto_wrap("clustermq", "check_args", "fun", auto_around_cmq_check)
}

auto_around_cmq_master <- function(proceed, frame, caller) {
  auto_try(frame$pool$env(fun = auto_cmq_function(caller)))
  withCallingHandlers(proceed, error = function(condition) {
    if (grepl("peer disconnect|timed out", conditionMessage(condition))) {
      stop(auto_explain(condition))
    }
  })
}

# Without workers, Q_rows() calls work_chunk() itself. That function is sent to
# workers, so it gets a stand-in in this one call.
auto_around_cmq_check <- function(proceed, frame, caller) {
  if (all(c("df", "n_calls") %in% names(caller))) {
    caller$work_chunk <- function(df, fun, ...) {
      work_chunk <- get("work_chunk", topenv(caller))
      work_chunk(df, auto_try(auto_cmq_function(caller)) %||% fun, ...)
    }
  }
  proceed
}

# `frame` is that of Q_rows().
auto_cmq_function <- function(frame) {
  stopifnot(is.function(frame$fun))
  entry <- auto_entry_frame(frame)
  # Q() makes a data frame of its arguments, and keeps no names of elements.
  loop <- list(
    name = auto_loop_name(entry, "Q"),
    names = if (!identical(entry, frame)) auto_cmq_names(entry)
  )
  auto_portable(
    alist(... = ), # nolint: spaces_inside_linter.
    quote(if (is.null(autometric$auto_run_call)) {
      FUN(...)
    } else {
      autometric$auto_run_call(loop, parent.frame()$` id `, FUN(...))
    }),
    list(FUN = frame$fun, loop = loop)
  )
}

auto_cmq_names <- function(frame) {
  if (!is.null(frame[["..."]])) names(eval(quote(..1), frame))
}

# On the worker.
auto_run_call <- function(loop, position, code) {
  label <- auto_try(auto_labels(loop, position))
  if (is_string(label)) run_as_phase(label, code) else code
}
