# The packages that log_auto() hooks, and the means to hook them and to undo it.

# For each package, the name of a function without arguments that installs its
# hooks, with auto_wrap() or else with auto_on_undo(). It is called when the
# package is or becomes loaded. Names spare R from loading the unused ones.
auto_hooks <- c(
  base = "auto_hook_script",
  tools = "auto_hook_tools",
  utils = "auto_hook_sweave",
  testthat = "auto_hook_testthat",
  knitr = "auto_hook_knitr",
  parallel = "auto_hook_parallel",
  BiocParallel = "auto_hook_biocparallel",
  future = "auto_hook_future",
  mirai = "auto_hook_mirai",
  crew = "auto_hook_crew",
  clustermq = "auto_hook_clustermq",
  batchtools = "auto_hook_batchtools",
  callr = "auto_hook_callr"
)

# What the command line of each engine's worker holds. The first match counts.
auto_worker_commands <- c(
  crew = "crew::crew_worker(",
  mirai = "mirai:::.daemon(",
  mirai = "mirai::daemon(",
  clustermq = "clustermq:::worker(",
  batchtools = "batchtools::doJobCollection(",
  BiocParallel = "BiocParallel/snow/",
  future = "parallelly",
  parallel = "parallel:::."
)

# Packages that run their tasks on another engine and name them themselves,
# with the engine that their workers are counted under.
auto_layered_engines <- c(
  BiocParallel = "BiocParallel", batchtools = "batchtools",
  clustermq = "clustermq", crew = "crew", future = "future",
  future.batchtools = "future", future.callr = "future",
  future.mirai = "future", targets = "targets"
)

auto_install_hooks <- function() {
  # A package that is being installed would keep its copies of our wrappers.
  if (nzchar(Sys.getenv("R_INSTALL_PKG"))) {
    return(invisible())
  }
  for (package in names(auto_hooks)) {
    setHook(packageEvent(package, "onLoad"), auto_hook_package)
    if (isNamespaceLoaded(package)) auto_hook_package(package)
  }
}

auto_hook_package <- function(package, ...) {
  auto_try(do.call(auto_hooks[[package]], list()))
}

auto_remove_hooks <- function() {
  for (package in names(auto_hooks)) {
    event <- packageEvent(package, "onLoad")
    others <- Filter(
      function(hook) !identical(hook, auto_hook_package), getHook(event)
    )
    setHook(event, if (length(others) > 0L) others, action = "replace")
  }
  for (undo in rev(auto_state$undo)) auto_try(undo())
  auto_state$undo <- NULL
}

# log_auto(NULL) will call `undo`.
auto_on_undo <- function(undo) {
  auto_state$undo <- c(auto_state$undo, undo)
}

# For code that relies on an engine's insides: where they have changed, the task
# runs without a name. Never force the user's arguments in here.
auto_try <- function(code) {
  tryCatch(code, error = function(condition) NULL)
}

# Replaces the function `name` of `package`, if it has all of `arguments`, by
# one that gives the value of `around(proceed, frame, caller)`. Evaluating
# `proceed` calls the original, with the arguments as they then are in the
# environment `frame`. `caller` is the frame that made the call.
#
# The original sees its defaults as given, and another call and parent frame.
# So wrap internal functions, and none that the engine sends to its workers.
auto_wrap <- function(package, name, arguments, around) {
  namespace <- asNamespace(package)
  original <- get0(name, namespace, inherits = FALSE) %||%
    get0(name, parent.env(namespace), inherits = FALSE)
  formals <- if (typeof(original) == "closure") as.list(formals(original))
  if (is.null(formals) || !all(arguments %in% names(formals))) {
    return(invisible(FALSE))
  }
  home <- new.env(parent = namespace)
  home[[name]] <- original
  home$.autometric <- around
  # R registers a generic's later methods in the environment of the wrapper.
  methods <- ".__S3MethodsTable__."
  home[[methods]] <- topenv(environment(original), NULL)[[methods]]
  passed <- lapply(as.character(names(formals)), as.name)
  after_dots <- seq_along(passed) > match("...", names(formals), length(passed))
  names(passed) <- ifelse(after_dots, names(formals), "")
  body <- call(
    ".autometric", as.call(c(as.name(name), passed)), quote(environment()),
    quote(parent.frame())
  )
  wrapper <- as.function(c(formals, body), envir = home)
  auto_rebind(package, name, original, wrapper)
  auto_on_undo(function() {
    # Some engines keep copies of the functions that they use.
    home$.autometric <- function(proceed, frame, caller) proceed
    if (isNamespaceLoaded(package)) {
      auto_rebind(package, name, wrapper, original)
    }
  })
  invisible(TRUE)
}

# Puts `new` wherever `old` is bound under `name`: in the package, on the search
# path, and among the imports of other packages.
auto_rebind <- function(package, name, old, new) {
  namespace <- asNamespace(package)
  places <- list(namespace, parent.env(namespace))
  if (!is.null(getNamespaceInfo(namespace, "exports")[[name]])) {
    attached <- intersect(paste0("package:", package), search())
    imports <- lapply(loadedNamespaces(), function(other) {
      parent.env(asNamespace(other))
    })
    places <- c(places, lapply(attached, as.environment), imports)
  }
  for (place in places) {
    if (identical(get0(name, place, inherits = FALSE), old)) {
      locked <- bindingIsLocked(name, place)
      unlockBinding(name, place)
      place[[name]] <- new
      if (locked) lockBinding(name, place)
    }
  }
}
