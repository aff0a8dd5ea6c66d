# Shared by the scripts in this folder: installs what they need from CRAN into a
# cache, and this checkout into build/library. Your own libraries stay as they
# are.

imported_packages <- c("Rcpp", "data.table", "jsonlite")

tools_folder <- function(...) {
  cache <- Sys.getenv("XDG_CACHE_HOME", path.expand("~/.cache"))
  file.path(
    Sys.getenv("AUTOMETRIC_TOOLS", file.path(cache, "autometric-tools")), ...
  )
}

# Puts a library first, here and in every R that this one starts.
use_library <- function(folder) {
  dir.create(folder, showWarnings = FALSE, recursive = TRUE)
  .libPaths(c(normalizePath(folder), .libPaths()))
  Sys.setenv(R_LIBS = paste(.libPaths(), collapse = .Platform$path.sep))
}

# Installs into `library` those of `packages` that are not in `search`.
need_packages <- function(packages, library = .libPaths()[1L],
                          search = .libPaths(), ...) {
  absent <- function() {
    found <- find.package(packages, search, quiet = TRUE)
    setdiff(packages, basename(found))
  }
  if (length(absent()) > 0L) {
    message("Installing ", toString(absent()), " into ", library)
    dir.create(library, showWarnings = FALSE, recursive = TRUE)
    if ("@CRAN@" %in% getOption("repos")) {
      utils::chooseCRANmirror(ind = 1L, local.only = TRUE)
    }
    utils::install.packages(absent(), library, Ncpus = 2L, quiet = TRUE, ...)
  }
  if (length(absent()) > 0L) stop("Could not install ", toString(absent()))
}

# For benchmarks: built as users build them, unlike what the engines need.
use_peers <- function(packages) {
  use_library(tools_folder("peers"))
  need_packages(packages, search = tools_folder("peers"))
}

# Version 0.1.2, which tests and benchmarks run as a peer.
need_original <- function() {
  library <- tools_folder("original")
  need_packages("autometric", library, search = library)
  library
}

install_checkout <- function(packages = character()) {
  use_library(tools_folder(paste0("library-", getRversion())))
  need_packages(c(imported_packages, packages))
  use_library("build/library")
  message("Building autometric into build/library")
  if (!nzchar(Sys.getenv("MAKEFLAGS"))) Sys.setenv(MAKEFLAGS = "-j2")
  output <- suppressWarnings(system2(
    file.path(R.home("bin"), "R"),
    c("CMD INSTALL --preclean --clean -l build/library ."),
    stdout = TRUE, stderr = TRUE
  ))
  if (!is.null(attr(output, "status"))) {
    writeLines(substr(utils::tail(output, 40L), 1L, 300L))
    stop("The package did not build.")
  }
}
