# Hooks for future, future.apply, furrr and doFuture. Every backend packs a
# future with getFutureCore(), and runs it with evalFutureInternal(). Some hold
# copies of the functions that call those two.

auto_hook_future <- function() {
  wrap <- function(...) auto_wrap("future", ...)
  wrap("getFutureCore", "future", auto_around_future_core)
  wrap("evalFutureInternal", "data", auto_around_future_run)
  wrap("FutureInterruptError", "future", auto_around_future_error)
  wrap("post_mortem_cluster_failure", "future", auto_around_future_failure)
}

# For each package that runs a chunk of elements in one future, the global that
# holds the user's function or, in doFuture, the elements.
future_mappers <- c(
  future.apply = "...future.FUN", furrr = "...furrr_fn",
  doFuture = "...future.x_ii"
)

auto_around_future_core <- function(proceed, frame, caller) {
  core <- proceed
  if (is.list(core)) core$autometric <- auto_try(auto_future_task(frame$future))
  core
}

auto_future_task <- function(future) {
  mapper <- future_mappers[future_mappers %in% names(future[["globals"]])]
  if (length(mapper) == 1L) {
    labels <- auto_future_chunk(names(mapper))
    stopifnot(length(labels) > 0L)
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
  if (package == "doFuture") {
    frame <- auto_find_frame(package, "chunk")
    name <- auto_code_name(get0("expr_org", frame), "foreach")
    return(auto_labels(list(name = name), frame$chunk))
  }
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
  core <- if (is.list(data)) data[["core"]]
  task <- if (is.list(core)) core[["autometric"]]
  if (is.null(task)) {
    return(proceed)
  }
  if (is.null(task$mapper)) {
    return(auto_catching_phase(task$labels, proceed, future_error))
  }
  auto_try({
    data$core$expr <- auto_mark_calls(
      core$expr, as.name(task$mapper), task$labels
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

# Makes a phase of each call of `mapper` in `code`, or each turn of a loop over
# it.
auto_mark_calls <- function(code, mapper, labels,
                            each = auto_each_code(labels)) {
  starts_with <- function(...) identical(unname(as.list(code)[1:2]), list(...))
  if (identical(code[[1L]], mapper)) {
    return(as.call(list(each, code)))
  }
  if (starts_with(quote(.mapply), mapper)) {
    code[[2L]] <- as.call(list(auto_mapply_function, mapper, each))
    return(code)
  }
  if (starts_with(quote(lapply), call("seq_along", mapper))) {
    code[[1L]] <- auto_lapply(labels, "foreach")
    return(code)
  }
  for (i in seq_along(code)) {
    if (is.call(code[[i]]) && as.character(mapper) %in% all.names(code[[i]])) {
      code[[i]] <- auto_mark_calls(code[[i]], mapper, labels, each)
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
  lost <- auto_try(frame$future[["state"]] %in% c("interrupted", "failed"))
  if (isTRUE(lost)) {
    condition <- auto_explain(condition, auto_future_pid(frame$future))
  }
  condition
}

auto_around_future_failure <- function(proceed, frame, caller) {
  pid <- auto_future_pid(frame$future)
  paste(c(proceed, auto_explanation(pid)), collapse = "\n")
}

# The worker is a fork, a child of callr or a cluster's node.
auto_future_pid <- function(future) {
  auto_try(if (!is.null(future[["job"]])) {
    future[["job"]][["pid"]]
  } else if (!is.null(future[["process"]])) {
    future[["process"]]$get_pid()
  } else {
    node <- future[["backend"]][["workers"]][[future[["node"]]]]
    node[["session_info"]][["process"]][["pid"]]
  })
}
