# Hooks for BiocParallel. Its backends pack a chunk of elements with .EXEC(),
# unpack it in .bpworker_EXEC(), and call .composeTry() just before their loop.

auto_hook_biocparallel <- function() {
  hook <- function(...) auto_hook("BiocParallel", ...)
  hook(".EXEC", before = auto_before_bp_send)
  hook(".bpworker_EXEC", "msg", auto_before_bp_chunk)
  hook(".composeTry", before = auto_before_bp_loop)
}

auto_before_bp_send <- function(frame) {
  sender <- frame_caller(frame)
  if (!frame_has(sender, "ITER", "value", "total")) {
    return()
  }
  name <- auto_once(
    sender, auto_loop_name(auto_entry_frame(sender), "bplapply")
  )
  # Only the iterator of bplapply() knows what BPREDO has skipped.
  after <- environment(sender$ITER)$x_i
  first <- sender$total + 1L
  if (!is.null(after)) first <- after - length(sender$value)
  tasks <- auto_tasks(name, first, catches = 1L)
  auto_on_return(frame, function(frame, message) auto_add_tasks(message, tasks))
}

auto_before_bp_chunk <- function(frame) {
  auto_state$bp_chunk <- auto_take_tasks(frame$msg)
}

auto_before_bp_loop <- function(frame) {
  chunk <- auto_state$bp_chunk
  auto_state$bp_chunk <- NULL
  caller <- frame_caller(frame)
  if (!is.null(chunk)) {
    auto_expect_loop(caller, function(loop) {
      if (identical(frame_caller(loop), caller)) {
        auto_chunk_tasks(chunk, plain_length(loop$X), plain_names(loop$X))
      }
    })
  }
}
