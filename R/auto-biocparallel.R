# Hooks for BiocParallel. Its backends pack a chunk of elements with .EXEC(),
# unpack it in .bpworker_EXEC(), and call the function through .composeTry().

auto_hook_biocparallel <- function() {
  wrap <- function(...) auto_wrap("BiocParallel", ...)
  wrap(".bploop_impl", "ITER", auto_around_bploop)
  wrap(".EXEC", "args", auto_around_bpexec)
  wrap(".bpworker_EXEC", "msg", auto_around_bpchunk)
  wrap(".composeTry", "FUN", auto_around_bpcompose)
  wrap(".bpworker_impl", "worker", auto_around_work_loop)
}

# Follows the position in the input. The iterator gives a chunk, or the number
# of elements that BPREDO skips.
auto_around_bploop <- function(proceed, frame, caller) {
  iterate <- frame$ITER
  loop <- auto_try(list(
    name = auto_loop_name(auto_entry_frame(caller), "bplapply")
  ))
  done <- 0
  if (!is.null(loop)) {
    frame$ITER <- function() {
      chunk <- iterate()
      skipped <- inherits(chunk, ".bploop_rng_iter")
      size <- if (skipped) as.integer(chunk) else length(chunk)
      auto_state$bp_sending <- if (!skipped && !identical(chunk, list(NULL))) {
        auto_try(auto_labels(loop, done + seq_len(size), names(chunk)))
      }
      done <<- done + size
      chunk
    }
  }
  # A lost fork shows as a warning, and then as an error about something else.
  before <- auto_state$explanations
  withCallingHandlers(proceed, error = function(condition) {
    if (auto_state$explanations > before) {
      stop(auto_append(condition, auto_state$explanation))
    }
  })
}

# The labels travel in a field of the message that other workers ignore.
auto_around_bpexec <- function(proceed, frame, caller) {
  message <- proceed
  if (is.list(message)) message$autometric <- auto_state$bp_sending
  auto_state$bp_sending <- NULL
  message
}

auto_around_bpchunk <- function(proceed, frame, caller) {
  message <- frame$msg
  auto_state$bp_received <- if (is.list(message)) message[["autometric"]]
  proceed
}

auto_around_bpcompose <- function(proceed, frame, caller) {
  labels <- auto_state$bp_received
  auto_state$bp_received <- NULL
  if (!is.null(labels) && is.function(frame$FUN)) {
    frame$FUN <- auto_each_call(frame$FUN, labels)
  }
  proceed
}
