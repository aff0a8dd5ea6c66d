# Adds calls of ours to an engine's own functions. They return before the engine
# goes on, so nothing of ours is on the stack or in a frame while a task runs.

# Makes the function `name` of `package` begin with a call of `before(frame)`,
# with its own frame. An error that passes through it calls
# `on_error(frame, condition)`, and goes on. Gives whether that was done: the
# function must be internal, and have all of `arguments`.
#
# `arguments` are evaluated first, as the function itself would. A hook must
# evaluate no other promise that may lead to the user's code.
#
# Where microseconds count, `before` is code that cannot fail, in which
# `autometric` is this namespace. A copy of the function runs it even after the
# switch has been turned off.
auto_hook <- function(package, name, arguments = character(),
                      before = NULL, on_error = NULL) {
  namespace <- asNamespace(package)
  original <- get0(name, namespace, inherits = FALSE) %||%
    get0(name, parent.env(namespace), inherits = FALSE)
  is_expected <- typeof(original) == "closure" &&
    all(arguments %in% names(formals(original))) &&
    is.null(getNamespaceInfo(namespace, "exports")[[name]])
  if (!is_expected) {
    return(invisible(FALSE))
  }
  id <- paste0(package, ":::", name)
  code <- c(
    quote(`{`), lapply(arguments, as.name),
    if (is.call(before)) portable_code(before),
    if (is.function(before)) {
      portable_code(call_of_ours("auto_run_hook", id, quote(environment())))
    },
    if (is.function(on_error)) auto_error_code(id), body_code(original)
  )
  hooked <- as.function(
    c(formals(original), as.call(code)), environment(original)
  )
  auto_state$hooks[[id]] <- list(
    before = before, on_error = on_error, hooked = hooked
  )
  auto_replace(namespace, name, original, hooked)
  auto_on_undo(function() auto_replace(namespace, name, hooked, original))
  invisible(TRUE)
}

call_of_ours <- function(name, ...) {
  as.call(list(call("$", quote(autometric), as.name(name)), ...))
}

# `code` does nothing in an R that lacks this package, where it may be sent.
portable_code <- function(code) {
  code <- call("if", quote(!is.null(autometric$auto_run_hook)), code)
  namespace <- internal_call("getRegisteredNamespace", "autometric")
  do.call(substitute, list(code, list(autometric = namespace)))
}

auto_error_code <- function(id) {
  code <- call_of_ours("auto_run_error_hook", id, quote(condition))
  handler <- function(condition) NULL
  body(handler, baseenv()) <- portable_code(code)
  handler_code(handler)
}

# Establishes a calling handler of errors for the rest of the running function.
# Unlike withCallingHandlers(), that takes no frame.
handler_code <- function(handler) {
  internal_call(".addCondHands", "error", list(handler), baseenv(), NULL, TRUE)
}

internal_call <- function(name, ...) {
  as.call(list(quote(.Internal), as.call(list(as.name(name), ...))))
}

# As byte code if it has been compiled, which body() would undo.
body_code <- function(fun) {
  eval(internal_call("bodyCode", fun))
}

auto_replace <- function(namespace, name, old, new) {
  methods <- namespace[[".__S3MethodsTable__."]]
  for (place in c(methods, namespace, parent.env(namespace))) {
    if (identical(get0(name, place, inherits = FALSE), old)) {
      rebind(name, place, new)
    }
  }
}

rebind <- function(name, place, value) {
  is_locked <- bindingIsLocked(name, place)
  unlockBinding(name, place)
  place[[name]] <- value
  if (is_locked) lockBinding(name, place)
}

auto_run_hook <- function(id, frame) {
  before <- auto_state$hooks[[id]]$before
  if (!is.null(before)) auto_call(before, frame)
}

auto_run_error_hook <- function(id, condition) {
  hook <- auto_state$hooks[[id]]
  auto_call(function() {
    is_hooked <- function(which) identical(sys.function(which), hook$hooked)
    which <- Position(is_hooked, seq_len(sys.nframe()), right = TRUE)
    hook$on_error(sys.frame(which), condition)
  })
}

# Our code in a job runs through this. Where an engine has changed inside, it
# gives NULL, and the task has no name. A time limit or an interrupt would be
# caught here too, so R holds those back until the job goes on. A calling
# handler takes fewer frames than tryCatch(), and this runs for each task.
auto_call <- function(fun, ..., give_up = return(NULL)) {
  suspendInterrupts(
    withCallingHandlers(fun(...), condition = function(condition) give_up)
  )
}

# Calls `action(frame)` when the running function of `frame` ends, unless that
# replaces its on.exit() first.
auto_on_exit <- function(frame, action) {
  add_exit_code(frame, list(auto_call, action, frame))
}

# Calls `action(frame, value)` if that function returns a value. A result other
# than NULL is returned in its place.
auto_on_return <- function(frame, action) {
  value <- as.call(list(returnValue, auto_state))
  add_exit_code(frame, list(auto_finish, action, frame, value))
}

auto_finish <- function(action, frame, value) {
  if (!identical(value, auto_state)) {
    value <- auto_call(action, frame, value)
    if (!is.null(value)) do.call(return, list(value), envir = frame)
  }
}

add_exit_code <- function(frame, call) {
  do.call(on.exit, list(as.call(call), TRUE, FALSE), envir = frame)
}

# `value`, which is evaluated once for a running `frame` that sends many tasks.
auto_once <- function(frame, value) {
  if (!identical(auto_state$once$frame, frame)) {
    auto_state$once <- list(frame = frame, value = value)
    auto_on_exit(frame, function(frame) {
      auto_state$once <- auto_state$fork <- NULL
    })
  }
  auto_state$once$value
}

# The next three are for the frame of a running function.
frame_call <- function(frame) {
  do.call(sys.call, list(), envir = frame)
}

frame_function <- function(frame) {
  do.call(sys.function, list(), envir = frame)
}

frame_caller <- function(frame) {
  do.call(parent.frame, list(), envir = frame)
}

frame_package <- function(frame) {
  environmentName(topenv(frame, NULL))
}

frame_has <- function(frame, ...) {
  all(c(...) %in% names(frame))
}

# The innermost frame on the stack that is of `package` and has `variable`.
auto_find_frame <- function(package, variable) {
  Find(right = TRUE, x = sys.frames(), f = function(frame) {
    exists(variable, frame, inherits = FALSE) && frame_package(frame) == package
  })
}
