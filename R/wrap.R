#' Log every call of a function, wherever it runs
#'
#' Returns a function with the arguments of `fun`. Each call of it starts the
#' process's log with [log_worker()] if none is running, and runs `fun` as a
#' phase. Hand it to `clustermq::Q()`, a future or [parallel::mclapply()] in
#' place of `fun`. Workers need the package installed, not attached. If a
#' worker cannot log, it warns once and runs its tasks all the same.
#'
#' Defaults, missing arguments, `...`, lazy evaluation, conditions and the
#' visibility of the result all behave as in `fun`, and each argument is
#' evaluated at most once. Only a function that looks at its own call, with
#' [substitute()] or [parent.frame()], can tell that it is wrapped.
#'
#' @param fun The task.
#' @param dir The folder for the logs. A relative path is from the working
#'   directory now, since a worker's may differ.
#' @param name The phase: a string, or a function of the call's arguments that
#'   returns a string or a number. That function takes the ones that it names,
#'   and any others in order. The default is the name of `fun`, or `"task"`.
#' @param ... Passed to [log_worker()].
#' @return A function.
#' @seealso `vignette("engines")`.
#' @export
#' @examples
#' if (log_support()) {
#'   dir <- tempfile()
#'   simulate <- function(size, mean = 0) sd(rnorm(size, mean))
#'   task <- log_wrap(simulate, dir, name = function(size) paste("size", size))
#'   lapply(c(10, 1000), task)
#'   log_stop()
#'   print(log_summary(dir))
#'   unlink(dir, recursive = TRUE)
#' }
log_wrap <- function(fun, dir, name = NULL, ...) {
  name <- name %||% default_task_name(substitute(fun))
  check_function(fun)
  check_string(dir)
  if (!is.function(name) && !(is_string(name) && nzchar(name))) {
    raise_argument("name", "a single non-empty string or a function", name)
  }
  check_start_options(list(...))
  # Only these travel with the wrapper, and the namespace goes as its name.
  home <- list2env(
    list(
      .task = fun, .task_name = name, run = call_as_phase,
      options = list(dir = anchored_path(dir), ...)
    ),
    parent = topenv()
  )
  # The body holds `home` itself, since callr replaces a function's environment.
  # It also names the functions, which is how future finds their globals.
  body <- bquote(.(home)$run(.(home), .task, .task_name))
  as.function(c(formals_of(fun), body), envir = home)
}

default_task_name <- function(code) {
  if (is.call(code) && deparse(code[[1L]])[1L] %in% c("::", ":::")) {
    code <- code[[3L]]
  }
  if (is.name(code)) as.character(code) else "task"
}

# A mistake found now is one that a thousand workers need not find.
check_start_options <- function(options) {
  given <- names(options) %||% character(length(options))
  unknown <- setdiff(given, setdiff(names(formals(log_start)), "path"))
  if (length(unknown) > 0L) {
    raise_argument("...", "named arguments of log_start()", unknown[1L])
  }
  if ("pids" %in% given) check_pids(options$pids)
  recording_settings(options)
}

anchored_path <- function(path) {
  absolute <- grepl("^([/\\\\~]|[A-Za-z]:)", path, useBytes = TRUE)
  if (absolute) path else file.path(getwd(), path)
}

# A primitive matches by position, whatever args() calls its arguments.
formals_of <- function(fun) {
  as.list(formals(if (is.primitive(fun)) function(...) NULL else fun))
}

# The body of every wrapper. It passes on the arguments that the wrapper was
# given as its own symbols, so they stay lazy, and leaves the rest to `fun`.
call_as_phase <- function(home, ...) {
  frame <- parent.frame()
  wrapper <- sys.parent()
  given <- match.call(
    sys.function(wrapper), sys.call(wrapper),
    expand.dots = FALSE, envir = parent.frame(2L)
  )
  given <- as.character(names(given)[-1L])
  name <- home$.task_name
  if (is.function(name)) {
    name <- name_of_call(name, home$.task, given, frame)
  }
  try_worker_log(home$options$dir, home$options[-1L])
  frame$.task <- home$.task
  run_as_phase(name, do.call(".task", as_symbols(given), envir = frame))
}

as_symbols <- function(names) {
  with_names(lapply(names, as.name), replace(names, names == "...", ""))
}

name_of_call <- function(namer, fun, given, frame) {
  wanted <- names(formals_of(args(namer) %||% namer))
  offered <- names(formals_of(fun))
  shared <- setdiff(intersect(wanted, offered), "...")
  spare <- setdiff(wanted[cumsum(wanted == "...") == 0L], offered)
  others <- setdiff(given, c(shared, "..."))
  by_position <- others[seq_along(others) <= length(spare)]
  rest <- if ("..." %in% wanted) {
    setdiff(given, c(shared, by_position))
  } else if (length(spare) > length(by_position)) {
    intersect(given, "...")
  }
  arguments <- c(
    as_symbols(shared),
    with_names(as_symbols(by_position), spare[seq_along(by_position)]),
    as_symbols(as.character(rest))
  )
  # Called like `fun`, so that what the caller left out has fun's default.
  view <- as.function(
    c(formals_of(fun), as.call(c(namer, arguments))),
    envir = environment(fun) %||% baseenv()
  )
  as_task_name(do.call(view, as_symbols(given), envir = frame))
}

as_task_name <- function(name) {
  text <- if (is.atomic(name)) as.character(name)
  if (!is_string(text) || !nzchar(text)) {
    raise(
      "argument", "`name` must return one non-empty string or number, not ",
      describe(name), "."
    )
  }
  text
}
