# Names for the tasks of any engine, and ways to run them as phases. A `loop` is
# a list of the `name` that its tasks share and, if any, its elements' `names`.

# Such as fit[3] or fit["liver"].
auto_labels <- function(loop, positions, names = loop$names[positions]) {
  keys <- sprintf("%.0f", positions)
  if (length(names) == length(keys)) {
    named <- !is.na(names) & nzchar(names)
    keys[named] <- paste0("\"", names[named], "\"")
  }
  sprintf("%s[%s]", loop$name, keys)
}

# For tasks that are launched one by one: the nth of its name in this process.
auto_next_label <- function(name) {
  counts <- auto_state$counts
  count <- counts[[name]] <- (counts[[name]] %||% 0) + 1
  sprintf("%s[%.0f]", name, count)
}

# What `ask`, such as sys.call, answers in the running function of `frame`.
frame_answer <- function(frame, ask) {
  do.call(ask, list(), envir = frame)
}

frame_package <- function(frame) {
  environmentName(topenv(frame, NULL))
}

# The innermost frame on the stack that is of `package` and has `variable`.
auto_find_frame <- function(package, variable) {
  Find(right = TRUE, x = sys.frames(), f = function(frame) {
    exists(variable, frame, inherits = FALSE) && frame_package(frame) == package
  })
}

# The frame through which the user entered the package that `frame` is in.
auto_entry_frame <- function(frame) {
  package <- frame_package(frame)
  repeat {
    caller <- frame_answer(frame, parent.frame)
    if (identical(caller, frame) || frame_package(caller) != package) {
      return(frame)
    }
    frame <- caller
  }
}

is_call_to <- function(code, names) {
  is.call(code) && is.name(code[[1L]]) && as.character(code[[1L]]) %in% names
}

# The name in `fit`, `stats::lm` or "fit", else NULL.
code_name <- function(code) {
  if (is_call_to(code, c("::", ":::", "$"))) code <- code[[3L]]
  name <- if (is.name(code) || is_string(code)) as.character(code)
  if (!is.null(name) && nzchar(name) && !startsWith(name, "..")) name
}

# The name of the engine's function that runs in `frame`.
auto_entry_name <- function(frame, default) {
  name <- code_name(frame_answer(frame, sys.call)[[1L]])
  known <- !is.null(name) && exists(name, topenv(frame, NULL), inherits = FALSE)
  if (known) name else default
}

# The name of the function that was given to the engine's entry, `frame`, or if
# it has none that of the entry itself.
auto_loop_name <- function(frame, default) {
  formals <- names(formals(frame_answer(frame, sys.function)))
  argument <- formals[formals %in% c("FUN", "fun", "func", ".f", "f")][1L]
  name <- if (!is.na(argument)) auto_argument_name(frame, argument)
  name %||% auto_entry_name(frame, default)
}

# Follows an argument back through the functions that only passed it on.
auto_argument_name <- function(frame, argument) {
  caller <- frame_answer(frame, parent.frame)
  call <- match.call(
    frame_answer(frame, sys.function), frame_answer(frame, sys.call),
    envir = caller
  )
  code <- call[[argument]]
  if (is.null(code)) {
    return(argument)
  }
  name <- code_name(code)
  outer <- if (!identical(caller, globalenv()) && !identical(caller, frame)) {
    frame_answer(caller, sys.function)
  }
  passed_on <- is.name(code) && typeof(outer) == "closure" &&
    isTRUE(name %in% names(formals(outer)))
  if (passed_on) auto_argument_name(caller, name) else name
}

# For a task that is given as code: `fit` for fit(x) and { fit(x) }.
auto_code_name <- function(code, default) {
  while (is.call(code) && length(code) == 2L &&
    identical(code[[1L]], quote(`{`))) {
    code <- code[[2L]]
  }
  name <- if (is.call(code)) code_name(code[[1L]])
  telling <- !is.null(name) && identical(name, make.names(name)) &&
    !name %in% c(forwarding_frames, "c", "list", "switch", "return")
  if (telling) name else default
}

# The loop of an engine of the parallel package, entered through `frame`.
# foreach's backends call those engines with a function of their own.
auto_parallel_loop <- function(frame, default) {
  entry <- auto_entry_frame(frame)
  caller <- frame_answer(entry, parent.frame)
  if (frame_package(caller) %in% c("doParallel", "doMC")) {
    name <- auto_code_name(caller$expr, "foreach")
    return(list(name = name, engine = "foreach", entry = entry))
  }
  name <- auto_loop_name(entry, default)
  list(name = name, engine = "parallel", entry = entry)
}

# A phase for a task that returns its error, as foreach's do. `error_in` gives
# that error from the value, or NULL.
auto_catching_phase <- function(label, code, error_in = returned_error) {
  level <- phase_push(label)
  completed <- FALSE
  on.exit(phase_pop(level, completed))
  value <- code
  completed <- is_success(error_in(value))
  value
}

# Whether a task's `error` is NULL. If not, it is noted.
is_success <- function(error) {
  if (!is.null(error)) note_task_error(error)
  is.null(error)
}

returned_error <- function(value) {
  if (inherits(value, "error")) value
}

auto_phase_function <- function(engine) {
  if (identical(engine, "foreach")) auto_catching_phase else run_as_phase
}

# A stand-in for lapply() that runs each element as a phase, with one change
# between two. The variables have lapply()'s names, which show in conditions and
# through parent.frame().
# nolint start: object_name_linter.
auto_lapply <- function(labels, engine = NULL) {
  force(labels)
  returns_errors <- identical(engine, "foreach")
  function(X, FUN, ...) {
    FUN <- match.fun(FUN)
    if (!is.vector(X) || is.object(X)) X <- as.list(X)
    values <- vector("list", length(X))
    names(values) <- names(X)
    if (length(X) == 0L) {
      return(values)
    }
    level <- phase_push(labels[1L])
    completed <- FALSE
    on.exit(phase_pop(level, completed))
    withCallingHandlers(simpleError = note_phase_error, {
      for (i in seq_along(X)) {
        if (i > 1L) phase_next(level, completed, labels[i])
        completed <- FALSE
        values[i] <- list(forceAndCall(1L, FUN, X[[i]], ...))
        completed <- !returns_errors || is_success(returned_error(values[[i]]))
      }
    })
    values
  }
}

# A stand-in for FUN, whose nth call is the phase labels[n].
auto_each_call <- function(FUN, labels) {
  force(FUN)
  .autometric <- auto_each_code(labels)
  function(...) .autometric(FUN(...))
}
# nolint end

# A function whose nth call runs its code as the phase labels[n].
auto_each_code <- function(labels) {
  force(labels)
  count <- 0L
  function(code) {
    count <<- count + 1L
    if (count <= length(labels)) run_as_phase(labels[count], code) else code
  }
}

# A function to send to workers, which may lack this package or have an older
# release. In `body`, `autometric` is its namespace there, or NULL. The function
# is not compiled, which keeps it small.
auto_portable <- function(formals, body, variables = list()) {
  body <- do.call(substitute, list(
    body, list(autometric = quote(.getNamespace("autometric")))
  ))
  home <- if (length(variables) > 0L) list2env(variables, parent = baseenv())
  as.function(c(formals, body), envir = home %||% baseenv())
}
