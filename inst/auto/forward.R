# The code of a second package named autometric, in the library auto/ within the
# real one. Loading it loads the real one instead, which R then finds without
# seeing the other packages beside it.
local({
  frame <- Find(function(frame) "pkgpath" %in% names(frame), sys.frames(), TRUE)

  # The parent's copy serves unless it was built for another R. Releases before
  # the switch do not have the second file.
  serves <- function(copy) {
    needed <- file.path(copy, c("Meta/package.rds", "auto/startup.R"))
    if (!all(file.exists(needed))) {
      return(FALSE)
    }
    built <- readRDS(needed[1L])$Built
    identical(unlist(built$R)[1:2], unlist(getRversion())[1:2]) &&
      identical(built$Platform, R.version$platform)
  }
  parents <- dirname(dirname(frame$pkgpath))
  copy <- Find(serves, c(parents, file.path(.libPaths(), "autometric")))
  if (is.null(copy)) {
    # As R starts, it warns of a missing package itself.
    if (identical(sys.call(1L), quote(.First.sys()))) {
      do.call(return, list(FALSE), envir = sys.frame(2L))
    }
    stop("autometric is not installed for this version of R")
  }

  # On its way out, loadNamespace() forgets the namespace that it has begun.
  loading <- "__NameSpacesLoading__"
  frame[[loading]] <- setdiff(frame[[loading]], "autometric")
  libraries <- c(dirname(copy), .libPaths())
  load <- call("return", call("loadNamespace", "autometric", libraries))
  do.call(on.exit, list(load, add = TRUE), envir = frame)
  do.call(return, list(NULL), envir = frame)
})
