# The cost of installing, beside release 1.0.0, and of loading, beside the
# original. From the top of a checkout: Rscript bench/install.R
source("tools/setup.R")
source("bench/trials.R")

use_library(tools_folder(paste0("library-", getRversion())))
need_packages(imported_packages)
Sys.setenv(MAKEFLAGS = "-j1", CCACHE_DISABLE = "1")
libraries <- c(released = tempfile(), today = tempfile())

# `fetch` is a shell command that puts the sources into the folder given to it.
installer <- function(fetch, library) {
  function() {
    sources <- tempfile()
    stopifnot(system(sprintf(fetch, shQuote(sources))) == 0L)
    dir.create(library)
    time <- time_of(stopifnot(system2(
      file.path(R.home("bin"), "R"), c("CMD INSTALL -l", library, sources),
      stdout = FALSE, stderr = FALSE
    ) == 0L))
    files <- dir(library, recursive = TRUE, full.names = TRUE)
    c(time["cpu_seconds"], megabytes = sum(file.size(files)) / 1e6)
  }
}

installs <- paired_trials(trials = 1L, list(
  released = installer(
    "mkdir %1$s && git archive 55698b3 | tar -x -C %1$s",
    libraries[["released"]]
  ),
  today = installer("tools/copy-sources %s", libraries[["today"]])
))
print(rbind(installs, ratio = installs["today", ] / installs["released", ]))

loader <- function(library) {
  function() {
    time_of(stopifnot(system2(
      file.path(R.home("bin"), "Rscript"),
      c("-e", shQuote("autometric::log_phase_set('a')")),
      env = paste0("R_LIBS=", library, ":", Sys.getenv("R_LIBS"))
    ) == 0L))
  }
}

loads <- paired_trials(trials = 41L, warm_up = TRUE, list(
  original = loader(need_original()), today = loader(libraries[["today"]])
))
print(rbind(loads, ratio = loads["today", ] / loads["original", ]))
