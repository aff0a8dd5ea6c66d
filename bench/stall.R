# What a job loses when its log is on a file server that is slow or has stopped
# answering, beside the same job with its log on the local disk.
#
#   Rscript bench/stall.R
#
# The server is the tests' stand-in, so this needs FUSE, testthat and withr.
library(autometric)
Sys.setenv(NOT_CRAN = "true")
source("bench/trials.R")
for (file in c("helper-recorder.R", "helper-metrics.R", "helper-process.R")) {
  source(file.path("tests", "testthat", file))
}
# nolint start: object_usage_linter.

# Runs `work` in a fresh R, once logging has started and the server takes
# `delay` ms for each request. Gives its seconds, and those of R's exit.
trial <- function(work, server, delay = NULL) {
  job <- function(path, work, server, delay) {
    autometric::log_start(path)
    writeLines(format(c(delay, 0)[1L]), server$delay)
    began <- Sys.time()
    work()
    as.double(c(began, Sys.time()))
  }
  function() {
    path <- tempfile(tmpdir = if (is.null(delay)) tempdir() else server$mount)
    times <- callr::r(job, list(path, work, server, delay))
    exited <- as.double(Sys.time())
    writeLines("0", server$delay)
    c(work = diff(times), exit = exited - times[2L])
  }
}

every_call <- function() {
  for (i in 1:200) autometric::log_phase("task", autometric::log_value(i = i))
  autometric::log_status()
  system("true")
  parallel::mclapply(1:2, abs, mc.cores = 2L)
}

short_tasks <- function() {
  for (i in 1:2000) autometric::log_phase("task", sd(stats::rnorm(3e4)))
}

local({
  server <- local_file_server()
  hung <- paired_trials(trials = 7L, list(
    local = trial(every_call, server), hung = trial(every_call, server, -1)
  ))
  cat(sprintf(
    "A hung server adds %.0f ms to a job of %.0f ms, and %.2f s to its exit\n",
    1000 * diff(hung[, "work"]), 1000 * hung["local", "work"],
    diff(hung[, "exit"])
  ))
  slow <- paired_trials(trials = 7L, list(
    local = trial(short_tasks, server), slow = trial(short_tasks, server, 20)
  ))
  cat(sprintf(
    "At 20 ms a request, 2,000 tasks in %.1f s take %.3f times as long, %s\n",
    slow["local", "work"], slow["slow", "work"] / slow["local", "work"],
    sprintf("and the exit %.2f s longer", diff(slow[, "exit"]))
  ))
})
# nolint end
