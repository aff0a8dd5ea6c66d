# Hooks for future, future.apply and furrr. Every backend packs a future with
# getFutureData(), and runs it with evalFutureInternal().

auto_hook_future <- function() {
  wrap <- function(...) auto_wrap("future", ...)
  wrap("getFutureData", "future", auto_around_future_data)
  wrap("evalFutureInternal", "data", auto_around_future_run)
  wrap("FutureInterruptError", "future", auto_around_future_error)
  wrap("post_mortem_cluster_failure", "future", auto_around_future_failure)
}

# The global that holds the user's function, in each package that maps it over a
# chunk of elements in one future.
future_mappers <- c(future.apply = "...future.FUN", furrr = "...furrr_fn")

auto_around_future_data <- function(proceed, frame, caller) {
  data <- proceed
  if (is.list(data)) data$autometric <- auto_try(auto_future_task(frame$future))
  data
}

auto_future_task <- function(future) {
  mapper <- future_mappers[future_mappers %in% names(future[["globals"]])]
  if (length(mapper) == 1L) {
    labels <- auto_future_chunk(names(mapper))
    return(list(labels = labels, mapper = unname(mapper)))
  }
  label <- future[["label"]]
  if (!is_string(label)) {
    list(labels = auto_next_label(auto_code_name(future[["expr"]], "future")))
  } else if (label != "future-plan-test") {
    list(labels = label)
  }
}

# The labels of the chunk that `package` is launching, further up the stack.
auto_future_chunk <- function(package) {
  frame <- auto_find_frame(package, "chunks")
  names <- if (package == "furrr") {
    frame$names
  } else if (identical(frame$args_name, "X")) {
    names(frame$chunk_args)
  } else {
    names(frame$chunk_args[[1L]])
  }
  name <- auto_loop_name(auto_entry_frame(frame), package)
  auto_labels(list(name = name, names = names), frame$chunk)
}

auto_around_future_run <- function(proceed, frame, caller) {
  data <- frame$data
  task <- if (is.list(data)) data[["autometric"]]
  if (is.null(task)) {
    return(proceed)
  }
  if (is.null(task$mapper)) {
    return(auto_catching_phase(task$labels, proceed, future_error))
  }
  auto_try({
    data$core$expr <- auto_mark_calls(
      data$core$expr, as.name(task$mapper), auto_each_code(task$labels)
    )
    frame$data <- data
  })
  proceed
}

future_error <- function(result) {
  auto_try(Find(
    function(condition) inherits(condition, c("error", "interrupt")),
    lapply(result[["conditions"]], `[[`, "condition")
  ))
}

# Runs every call of `fun` in `code` through `each`.
auto_mark_calls <- function(code, fun, each) {
  if (identical(code[[1L]], fun)) {
    return(as.call(list(each, code)))
  }
  if (identical(code[[1L]], quote(.mapply)) && identical(code[[2L]], fun)) {
    code[[2L]] <- as.call(list(auto_mapply_function, fun, each))
    return(code)
  }
  for (i in seq_along(code)) {
    if (is.call(code[[i]]) && as.character(fun) %in% all.names(code[[i]])) {
      code[[i]] <- auto_mark_calls(code[[i]], fun, each)
    }
  }
  code
}

# mapply() puts the function itself into the call, where conditions show it.
auto_mapply_function <- function(fun, each) {
  force(fun)
  .autometric <- each
  function(...) {
    call <- as.list(sys.call())
    elements <- sum(vapply(call[-1L], function(code) {
      is.call(code) && identical(code[[1L]], quote(`[[`))
    }, NA))
    frame <- parent.frame()
    .autometric(
      do.call(forceAndCall, c(elements, fun, call[-1L]), envir = frame)
    )
  }
}

# A future that was canceled has this class too, and is no loss.
auto_around_future_error <- function(proceed, frame, caller) {
  condition <- proceed
  lost <- auto_try(frame$future[["state"]] == "interrupted")
  if (isTRUE(lost)) {
    condition <- auto_explain(condition, auto_future_pid(frame$future))
  }
  condition
}

auto_around_future_failure <- function(proceed, frame, caller) {
  pid <- auto_future_pid(frame$future)
  paste(c(proceed, auto_explanation(pid)), collapse = "\n")
}

auto_future_pid <- function(future) {
  auto_try(future[["job"]][["pid"]] %||% {
    node <- future[["backend"]][["workers"]][[future[["node"]]]]
    node[["session_info"]][["process"]][["pid"]]
  })
}
