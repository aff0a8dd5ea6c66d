# Hooks for the forks of the parallel package: a run for each, and names for the
# tasks of mclapply(), mcmapply(), pvec() and mcparallel().

auto_hook_forks <- function() {
  hook <- function(...) auto_hook("parallel", ...)
  hook("isChild", before = auto_before_mclapply)
  hook("prepareCleanup", before = auto_before_forking)
  hook("mcfork", before = auto_before_fork)
  hook("mcexit", "exit.code", auto_before_fork_exit)
  hook("cleanup", before = auto_after_forks)
}

is_mclapply <- function(frame) {
  frame_has(frame, "X", "FUN", "mc.preschedule") &&
    frame_package(frame) == "parallel"
}

# mclapply() calls isChild() first, also when it goes on without forking.
auto_before_mclapply <- function(frame) {
  caller <- frame_caller(frame)
  if (is_mclapply(caller)) {
    auto_expect_loop(caller, function(loop) {
      if (is_loop_over_fun(loop, caller)) {
        auto_mclapply_tasks(auto_mclapply(caller), seq_along(loop$X))
      }
    })
  }
}

# mclapply() has other uses for lapply() than to run FUN.
is_loop_over_fun <- function(loop, caller) {
  identical(frame_caller(loop), caller) &&
    identical(frame_call(loop)$FUN, quote(FUN))
}

auto_before_forking <- function(frame) {
  core_leave_frame(frame_caller(frame))
}

# The loop of mclapply(), with the names of its elements or of mcmapply()'s.
auto_mclapply <- function(frame) {
  loop <- auto_parallel_loop(frame, "mclapply")
  is_inner <- !identical(loop$entry, frame)
  loop$names <- names(if (is_inner) frame_caller(frame)$dots[[1L]] else frame$X)
  loop
}

auto_mclapply_tasks <- function(loop, positions, catches = 0L) {
  catches <- loop$catches + catches
  auto_tasks(loop$name, positions, loop$names[positions], catches)
}

# After a fork, each page that either side writes is copied, and merely using an
# R object writes to it. So the parent prepares all that it can.
auto_before_fork <- function(frame) {
  if (is.null(auto_state$has_forked)) auto_load_fork_functions()
  caller <- frame_caller(frame)
  fork <- auto_call(auto_describe_fork, caller)
  auto_on_return(frame, function(frame, process) {
    if (inherits(process, "masterProcess")) auto_start_fork(fork, caller)
    NULL
  })
}

# The `engine` of the fork that `frame` is about to make, and its `tasks`,
# unless another hook names those.
auto_describe_fork <- function(frame) {
  if (frame_has(frame, "core", "S")) {
    owner <- parent.env(frame)
    loop <- auto_once(owner, auto_mclapply(owner))
    tasks <- auto_mclapply_tasks(loop, owner$sindex[[frame$core]])
    return(list(engine = loop$engine, tasks = tasks, is_loop = TRUE))
  }
  if (!frame_has(frame, "expr", "detached")) {
    return(NULL)
  }
  caller <- frame_caller(frame)
  package <- frame_package(caller)
  if (package %in% names(auto_layered_engines)) {
    return(list(engine = auto_layered_engines[[package]]))
  }
  if (package != "parallel") {
    return(list(tasks = auto_mcparallel_task(frame, caller)))
  }
  owner <- if (is_mclapply(caller)) caller else parent.env(caller)
  if (!is_mclapply(owner)) {
    return(list(tasks = auto_pvec_task(owner, caller$i)))
  }
  position <- caller$nexti %||% caller$i
  stopifnot(is.numeric(position))
  loop <- auto_once(owner, auto_mclapply(owner))
  tasks <- auto_mclapply_tasks(loop, position, 1L)
  list(engine = loop$engine, tasks = tasks)
}

# In the child.
auto_start_fork <- function(fork, frame) {
  engine <- auto_state$engine <- fork$engine %||% "parallel"
  run <- if (recording$gives_way) start_fork_recording(engine)
  auto_state$runs <- if (is.null(run)) auto_start_fork_run() else run
  tasks <- fork$tasks
  if (is.null(tasks)) {
    return()
  }
  if (!is.null(fork$is_loop)) {
    auto_expect_loop(frame, function(loop) {
      if (is_loop_over_fun(loop, frame)) tasks
    })
  } else if (frame$detached) {
    auto_begin_task(frame, tasks)
  } else {
    core_expect_task(frame, tasks)
  }
}

# R loads a package's function when it is first used. Those that only forks use
# would be loaded anew in each.
auto_load_fork_functions <- function() {
  auto_state$has_forked <- TRUE
  names <- c(
    "auto_start_fork", "start_fork_recording", "auto_expect_loop",
    "core_expect_loop", "core_expect_task", "is_loop_over_fun",
    "frame_call", "auto_handler_call", "auto_before_fork_exit", "end_recording",
    "Sys.setenv", "try", "serialize", "RNGkind"
  )
  mget(names, topenv(), inherits = TRUE)
  names <- c(
    "sendMaster", "mc.set.stream", "mcinteractive", "mcaffinity", "closeStdout"
  )
  mget(names, asNamespace("parallel"), ifnotfound = list(NULL))
  if (isNamespaceLoaded("compiler")) compiler::enableJIT
}

# Where the parent has stopped its log or moved it elsewhere. The fork still
# appends to the parent's file in the folder, however many forks there are.
auto_start_fork_run <- function() {
  auto_state$parent <- Sys.getenv("AUTOMETRIC_PARENT")
  auto_call(auto_start_run)
  active_run()
}

auto_before_fork_exit <- function(frame) {
  end_recording(as.integer(frame$exit.code))
}

# pvec() calls its function once for each stretch of the vector: fit[51:100].
auto_pvec_task <- function(frame, chunk) {
  sizes <- lengths(frame$l)
  last <- sum(sizes[seq_len(chunk)])
  ends <- sprintf("%.0f", unique(c(last - sizes[[chunk]] + 1, last)))
  name <- auto_loop_name(frame, "pvec")
  auto_tasks(paste0(name, "[", paste(ends, collapse = ":"), "]"), catches = 1L)
}

auto_mcparallel_task <- function(frame, caller) {
  name <- auto_code_name(substitute(expr, frame), "mcparallel")
  given <- known_value(substitute(name, frame), caller)
  auto_next_task(name, if (is_string(given)) given, catches = 1L)
}

# The value of a constant or of a plain variable. Other code stays code.
known_value <- function(code, frame) {
  if (missing(code) || !is.name(code)) {
    return(if (!missing(code)) code)
  }
  name <- as.character(code)
  if (!nzchar(name) || !exists(name, frame, inherits = FALSE) ||
    bindingIsActive(name, frame)) {
    return(NULL)
  }
  if (identical(frame, globalenv())) frame[[name]] else do.call(substitute, list(code, frame))
}

# mclapply() and mccollect() count the missing results in `nores`.
auto_after_forks <- function(frame) {
  if (isTRUE(frame_caller(frame)$nores > 0)) auto_explain()
}
