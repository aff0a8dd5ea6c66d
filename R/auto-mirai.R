# Hooks for mirai. Every task is sent by do_mirai() and run by eval_mirai().

auto_hook_mirai <- function() {
  wrap <- function(...) auto_wrap("mirai", ...)
  wrap("do_mirai", c("expr", ".args"), auto_around_mirai_send)
  wrap("eval_mirai", "._mirai_.", auto_around_mirai_run)
  wrap("collect_aio_", "x", auto_around_mirai_collect)
  wrap("call_mirai", "x", auto_around_mirai_wait)
}

auto_around_mirai_send <- function(proceed, frame, caller) {
  code <- frame$expr
  arguments <- frame$.args
  label <- auto_try(auto_mirai_label(code, caller, arguments))
  if (!is.null(label)) frame$.args <- c(arguments, list(._phase_. = label))
  proceed
}

auto_mirai_label <- function(code, frame, arguments) {
  if (isTRUE(arguments[[".mirai_within_map"]])) {
    return(auto_mirai_map_label(parent.env(frame)))
  }
  # mirai's own tasks, and those of its cluster nodes, are left alone too.
  package <- frame_package(frame_answer(frame, parent.frame))
  if (!package %in% c("mirai", names(auto_layered_engines))) {
    auto_next_label(auto_code_name(code, "mirai"))
  }
}

# mirai_map() sends its elements, or its rows, in order.
auto_mirai_map_label <- function(frame) {
  if (is.null(frame$.autometric_labels)) {
    input <- frame$.x
    names <- if (is.null(dim(input))) {
      names(input)
    } else if (!is.data.frame(input) || .row_names_info(input) > 0L) {
      rownames(input)
    }
    loop <- list(name = auto_loop_name(frame, "mirai_map"), names = names)
    frame$.autometric_labels <- auto_labels(loop, seq_len(NROW(input)))
  }
  sent <- frame$.autometric_sent <- (frame$.autometric_sent %||% 0L) + 1L
  frame$.autometric_labels[[sent]]
}

auto_around_mirai_run <- function(proceed, frame, caller) {
  task <- frame$._mirai_.
  label <- if (is.list(task)) task[["._phase_."]]
  if (is.null(label)) {
    return(proceed)
  }
  frame$._mirai_.[["._phase_."]] <- NULL
  auto_catching_phase(label, proceed, mirai_error)
}

mirai_error <- function(value) {
  if (inherits(value, "errorValue")) {
    simpleError(attr(value, "message") %||% "")
  }
}

auto_around_mirai_collect <- function(proceed, frame, caller) {
  values <- proceed
  auto_note_lost_mirai(if (is.list(frame$x)) values else list(values))
  values
}

auto_around_mirai_wait <- function(proceed, frame, caller) {
  tasks <- if (is.list(proceed)) proceed else list(proceed)
  auto_note_lost_mirai(auto_try(lapply(tasks, .subset2, "data")))
  invisible(proceed)
}

# A task whose daemon died has the value "connection reset", and raises nothing.
mirai_connection_reset <- 19L

auto_note_lost_mirai <- function(values) {
  for (value in values) {
    if (inherits(value, "errorValue") &&
      identical(unclass(value), mirai_connection_reset)) {
      sentence <- auto_explanation()
      return(if (!is.null(sentence)) message(sentence))
    }
  }
}

# On a cluster of daemons, parallel makes that value the text of its error.
auto_explain_mirai_cluster <- function(condition) {
  lost <- paste(":", mirai_connection_reset)
  if (isNamespaceLoaded("mirai") && is_string(condition$message) &&
    endsWith(condition$message, lost)) {
    stop(auto_explain(condition))
  }
}
