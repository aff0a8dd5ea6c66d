# For R_TESTS, whose file R runs as it starts, with only base loaded. This one
# loads autometric, which starts the log, once the profiles have run.
local({
  here <- normalizePath(dirname(dynGet("ofile")))

  # R halts if it cannot read this file, so children come in another way. Only
  # the steps of R CMD check have none.
  earlier <- Sys.getenv("AUTOMETRIC_R_TESTS")
  if (!nzchar(Sys.getenv("AUTOMETRIC_CHECK"))) {
    Sys.unsetenv(c("R_TESTS", "AUTOMETRIC_R_TESTS"))
    if (nzchar(earlier)) Sys.setenv(R_TESTS = earlier)
  }

  # R calls this function last. Its own code runs in the same frame, where
  # conditions show it.
  first <- .First.sys
  load <- function() {
    unlockBinding(".First.sys", baseenv())
    assign(".First.sys", first, baseenv())
    lockBinding(".First.sys", baseenv())
    requireNamespace("autometric", lib.loc = here, quietly = TRUE)
    # On Windows this needs a moment when no handler is established.
    add_error_handler <- .getNamespace("autometric")$add_error_handler
    if (!is.null(add_error_handler)) add_error_handler()
  }
  if (nzchar(Sys.getenv("AUTOMETRIC_AUTO")) &&
    Sys.getenv("R_INSTALL_PKG") != "autometric") {
    code <- call("{", body(first), as.call(list(load)))
    assign(".First.sys", as.function(list(code), .BaseNamespaceEnv), baseenv())
  }

  if (nzchar(earlier)) source(earlier)
})
