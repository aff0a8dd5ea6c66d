# Hooks for the forks of the parallel package: a run for each, and names for the
# tasks of mclapply(), mcmapply(), pvec() and mcparallel().
#
# Those functions stay as they are, since packages hold copies of them and their
# calls show in warnings. The hooks are on helpers that they call, and put local
# stand-ins for lapply(), eval() and warning() into the frame of that one call.

auto_hook_forks <- function() {
  auto_wrap("parallel", "mcfork", character(), auto_around_fork)
  auto_wrap("parallel", "mcexit", "exit.code", auto_around_fork_exit)
  auto_wrap("parallel", "isChild", character(), auto_around_is_child)
  auto_wrap("parallel", "readChild", "child", auto_around_read_child)
}

# mclapply() asks this first, also when it goes on without forking.
auto_around_is_child <- function(proceed, frame, caller) {
  if (frame_package(caller) == "parallel" &&
    all(c("X", "FUN", "mc.preschedule") %in% names(caller))) {
    auto_try(auto_name_mclapply(caller))
  }
  proceed
}

auto_name_mclapply <- function(frame) {
  loop <- auto_parallel_loop(frame, "mclapply")
  mapply <- if (!identical(loop$entry, frame)) frame_answer(frame, parent.frame)
  labels_at <- function(positions) {
    input <- if (is.null(mapply)) frame$X else mapply$dots[[1L]]
    auto_labels(loop, positions, names(input)[positions])
  }
  frame$.autometric_engine <- loop$engine
  delayedAssign(
    ".autometric_task",
    auto_element_task(loop$engine, auto_try(labels_at(seq_along(frame$X)))),
    assign.env = frame
  )
  # mclapply() has other uses for lapply() than to run FUN.
  frame$lapply <- function(X, FUN, ...) { # nolint: object_name_linter.
    if (!identical(substitute(FUN), quote(FUN))) {
      return(lapply(X = X, FUN = FUN, ...))
    }
    caller <- parent.frame()
    positions <- if (identical(caller, frame)) {
      seq_along(X)
    } else {
      unlist(frame$sindex[caller$core])
    }
    labels <- auto_try(labels_at(positions))
    if (length(labels) == length(X)) lapply <- auto_lapply(labels, loop$engine)
    lapply(X = X, FUN = FUN, ...)
  }
}

# For an mclapply() that calls mcparallel() for each element.
auto_element_task <- function(engine, labels) {
  force(labels)
  .autometric <- auto_phase_function(engine)
  list(engine = engine, eval = function(expr, env) {
    label <- labels[env$nexti %||% env$i]
    if (length(label) != 1L) {
      return(eval(expr, env))
    }
    .autometric(label, eval(expr, env))
  })
}

# After a fork, each page that either side writes is copied, and merely using an
# R object writes to it. So this uses as few as it can.
auto_around_fork <- function(proceed, frame, caller) {
  task <- get0(".autometric_task", parent.frame(3L))
  if (is.null(task)) task <- auto_try(auto_fork_task(caller))
  if (is.null(auto_state$has_forked)) auto_load_fork_functions()
  if (inherits(proceed, "masterProcess")) {
    engine <- auto_state$engine <- task$engine %||% "parallel"
    run <- if (recording$gives_way) start_fork_recording(engine)
    auto_state$runs <- if (is.null(run)) auto_start_fork_run() else run
    if (!is.null(task$eval)) caller$eval <- task$eval
  }
  proceed
}

# R loads a package's function when it is first used. Those that only forks use
# would be loaded anew in each.
auto_load_fork_functions <- function() {
  auto_state$has_forked <- TRUE
  names <- c(
    "start_fork_recording", "end_recording", "auto_around_fork_exit",
    "auto_lapply", "run_as_phase", "phase_push", "phase_next", "phase_pop",
    "phase_return", "note_phase_error", "log_phase", "may_jump", "%||%",
    "Sys.setenv", "try", "serialize", "RNGkind", "withCallingHandlers",
    "returnValue"
  )
  mget(names, topenv(), inherits = TRUE)
  names <- c(
    "sendMaster", "mc.set.stream", "mcinteractive", "mcaffinity", "closeStdout"
  )
  mget(names, asNamespace("parallel"), ifnotfound = list(NULL))
  compiler::enableJIT
}

# Where the parent has stopped its log or moved it elsewhere. The fork still
# appends to the parent's file in the folder, however many forks there are.
auto_start_fork_run <- function() {
  auto_state$parent <- Sys.getenv("AUTOMETRIC_PARENT")
  auto_try(auto_start_run())
  active_run()
}

auto_around_fork_exit <- function(proceed, frame, caller) {
  end_recording(as.integer(frame$exit.code))
  proceed
}

# The engine of the fork that `frame` is about to make. For mcparallel(), also
# an eval() that runs its code as a phase, unless another hook names the tasks.
auto_fork_task <- function(frame) {
  if (!all(c("expr", "detached") %in% names(frame))) {
    return(list(engine = get0(".autometric_engine", frame)))
  }
  caller <- frame_answer(frame, parent.frame)
  package <- frame_package(caller)
  if (package %in% names(auto_layered_engines)) {
    return(list(engine = auto_layered_engines[[package]]))
  }
  label <- if (package == "parallel") {
    auto_pvec_label(parent.env(caller), caller$i)
  } else {
    auto_mcparallel_label(frame)
  }
  stopifnot(is_string(label))
  list(eval = function(expr, env) run_as_phase(label, eval(expr, env)))
}

# pvec() calls its function once for each stretch of the vector: fit[51:100].
auto_pvec_label <- function(frame, chunk) {
  sizes <- lengths(frame$l)
  last <- sum(sizes[seq_len(chunk)])
  ends <- sprintf("%.0f", unique(c(last - sizes[[chunk]] + 1, last)))
  paste0(auto_loop_name(frame, "pvec"), "[", paste(ends, collapse = ":"), "]")
}

auto_mcparallel_label <- function(frame) {
  name <- auto_code_name(substitute(expr, frame), "mcparallel")
  label <- auto_next_label(name)
  # The job's name is evaluated here only if that can have no side effect.
  code <- substitute(name, frame)
  if (missing(code) || is.call(code)) {
    return(label)
  }
  given <- if (is.name(code)) {
    get0(as.character(code), frame_answer(frame, parent.frame))
  } else {
    code
  }
  if (is_string(given)) auto_labels(list(name = name), 1L, given) else label
}

# mclapply() and mccollect() count the missing results in `nores`, and then warn
# about them before anything else.
auto_around_read_child <- function(proceed, frame, caller) {
  result <- proceed
  if (!is.raw(result) && is.null(caller$.autometric_warns) &&
    frame_package(caller) == "parallel") {
    caller$.autometric_warns <- TRUE
    delayedAssign(
      "warning",
      if (isTRUE(caller$nores > 0)) auto_warn_of_lost_forks else warning,
      assign.env = caller
    )
  }
  result
}

auto_warn_of_lost_forks <- function(message, ...) {
  frame <- parent.frame()
  rm("warning", envir = frame)
  warning(auto_explain(simpleWarning(message, frame_answer(frame, sys.call))))
}
