# What records the end of a run is called at these moments.
ending_hooks <- list2env(parent = emptyenv(), list(
  prepare = function(settings) NULL,
  start = function(settings) arm_exit_finalizer(),
  phase = function(completed) NULL,
  stop = function() NULL,
  unload = function() exit_finalizer$armed <- FALSE
))

exit_finalizer <- new.env(parent = emptyenv())

arm_exit_finalizer <- function() {
  if (is.null(exit_finalizer$armed)) {
    exit_finalizer$armed <- TRUE
    reg.finalizer(exit_finalizer, onexit = TRUE, function(guard) {
      refused <- grepl(
        "cannot allocate (vector|memory)|memory (exhausted|limit of)|bad_alloc",
        geterrmessage(),
        useBytes = TRUE
      )
      # The library may have been unloaded without the namespace.
      if (guard$armed) try(core_exit(refused), silent = TRUE)
    })
  }
}
