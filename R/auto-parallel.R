# Hooks for the clusters of the parallel package, which foreach, future and
# BiocParallel use as well.

auto_hook_parallel <- function() {
  auto_hook_forks()
  for (name in c("staticClusterApply", "dynamicClusterApply")) {
    auto_wrap("parallel", name, c("fun", "n", "argfun"), auto_around_apply)
  }
  for (name in c("sendData", "recvData")) {
    auto_wrap("parallel", name, "node", auto_around_node)
  }
  auto_wrap("parallel", "recvOneData", "cl", auto_around_connection)
  auto_wrap("parallel", "workLoop", "master", auto_around_work_loop)
}

# Sends each job with the labels of its elements.
auto_around_apply <- function(proceed, frame, caller) {
  if (isTRUE(frame$n > 0L)) {
    fun <- frame$fun
    argfun <- frame$argfun
    describe <- auto_try(auto_cluster_jobs(fun, frame$n, caller))
    if (!is.null(describe)) {
      frame$fun <- auto_portable(
        alist(fun = , args = , job = ), # nolint: spaces_inside_linter.
        quote(if (is.null(autometric$auto_run_job)) {
          do.call(fun, args, quote = TRUE)
        } else {
          autometric$auto_run_job(fun, args, job)
        })
      )
      frame$argfun <- function(i) list(fun, argfun(i), describe(i))
    }
  }
  withCallingHandlers(proceed, error = auto_explain_mirai_cluster)
}

# A function that describes each of the `n` jobs of clusterApply() or
# clusterMap(), in `frame`. A job is one element, or a chunk for `fun`'s loop.
auto_cluster_jobs <- function(fun, n, frame) {
  loop <- auto_parallel_loop(frame, "clusterApply")
  jobs <- frame$x %||% frame$args[[1L]]
  inner <- !identical(loop$entry, frame)
  kind <- if (inner && identical(fun, lapply)) {
    "lapply"
  } else if (inner && identical(fun, apply)) {
    "apply"
  } else if (loop$engine == "foreach" && "largs" %in% names(formals(fun))) {
    "foreach"
  } else {
    "element"
  }
  labels <- if (kind == "element") {
    auto_labels(loop, seq_along(jobs), names(jobs))
  } else {
    margin <- if (kind == "apply") eval(quote(list(...)), frame)$MARGIN
    auto_chunk_labels(loop, jobs, margin)
  }
  stopifnot(length(labels) >= n)
  function(i) c(kind, loop$engine, labels[[i]])
}

# The labels for each of `chunks`, which are lists, or matrices with a `margin`.
auto_chunk_labels <- function(loop, chunks, margin) {
  done <- 0
  lapply(chunks, function(chunk) {
    size <- if (is.null(margin)) length(chunk) else dim(chunk)[margin]
    names <- if (is.null(margin)) names(chunk) else dimnames(chunk)[[margin]]
    done <<- done + size
    auto_labels(loop, done - size + seq_len(size), names)
  })
}

# On the worker. Parents of later releases may call this too.
auto_run_job <- function(fun, args, job) {
  labels <- job[-(1:2)]
  if (job[1L] == "element") {
    .autometric <- auto_phase_function(job[2L])
    return(.autometric(labels, do.call(fun, args, quote = TRUE)))
  }
  if (job[1L] == "lapply") {
    fun <- auto_lapply(labels)
  } else if (job[1L] == "apply") {
    args$FUN <- auto_each_call(match.fun(args$FUN), labels)
  } else if (job[1L] == "foreach") {
    environment(fun) <- auto_foreach_environment(environment(fun), labels)
  }
  do.call(fun, args, quote = TRUE)
}

# doParallel runs a prescheduled chunk with lapply(largs, task).
auto_foreach_environment <- function(parent, labels) {
  home <- new.env(parent = parent)
  home$lapply <- function(x, fun) {
    if (identical(substitute(fun), quote(task))) lapply <- auto_lapply(labels)
    lapply(x, fun)
  }
  home
}

is_lost_connection <- function(condition) {
  lost <- c(
    "error reading from connection", "error writing to connection",
    "ignoring SIGPIPE signal"
  )
  conditionMessage(condition) %in% gettext(lost, domain = "R")
}

# Only the parent's end of a connection has a rank. future catches this error,
# and has a hook for the one that it raises instead.
auto_around_node <- function(proceed, frame, caller) {
  node <- frame$node
  if (!is.list(node) || is.null(.subset2(node, "rank"))) {
    return(proceed)
  }
  withCallingHandlers(proceed, error = function(condition) {
    if (is_lost_connection(condition) && frame_package(caller) != "future") {
      stop(auto_explain(condition))
    }
  })
}

auto_around_connection <- function(proceed, frame, caller) {
  withCallingHandlers(proceed, error = function(condition) {
    if (is_lost_connection(condition)) stop(auto_explain(condition))
  })
}

# A worker halts with an error when its parent has gone, as after a script that
# does not stop its cluster. That is no failure of the worker.
auto_around_work_loop <- function(proceed, frame, caller) {
  withCallingHandlers(proceed, error = function(condition) {
    if (is_lost_connection(condition)) end_recording()
  })
}
