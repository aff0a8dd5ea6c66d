# R runs this file as it starts, because log_auto() names it in R_TESTS. Only
# base is loaded at that point. Loading autometric starts the log.
local({
  earlier <- Sys.getenv("AUTOMETRIC_R_TESTS")
  here <- dirname(dirname(dynGet("ofile", ".")))

  # The parent's copy serves unless it was built for another R. Older releases
  # do not have this file.
  serves <- function(copy) {
    needed <- file.path(copy, c("Meta/package.rds", "auto/startup.R"))
    if (!all(file.exists(needed))) {
      return(FALSE)
    }
    built <- readRDS(needed[1L])$Built
    identical(unlist(built$R)[1:2], unlist(getRversion())[1:2]) &&
      identical(built$Platform, R.version$platform)
  }

  wanted <- nzchar(Sys.getenv("AUTOMETRIC_AUTO")) &&
    Sys.getenv("R_INSTALL_PKG") != "autometric"
  copies <- if (wanted) c(here, file.path(.libPaths(), "autometric"))
  tryCatch(
    for (copy in copies) {
      if (serves(copy)) {
        loadNamespace("autometric", lib.loc = c(dirname(copy), .libPaths()))
        break
      }
    },
    error = function(condition) NULL
  )

  # On Windows this needs a moment when no handler is established.
  add_error_handler <- .getNamespace("autometric")$add_error_handler
  if (!is.null(add_error_handler)) add_error_handler()

  if (nzchar(earlier) && file.exists(earlier)) source(earlier)
})
