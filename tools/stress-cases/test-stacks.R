test_that("stacks read amid recursion, errors and collections are real", {
  path <- local_log_path()
  expect_worker_copes(path = path, quote({
    ping <- function(n) if (n > 0) pong(n - 1) else stop("bottom")
    pong <- function(n) if (n > 0) ping(n - 1) else numeric(1e5)
    utils::Rprof(tempfile(), interval = 0.002)
    log_start(path, seconds = 0.001)
    until <- Sys.time() + 10
    while (Sys.time() < until) {
      # A measurement reads the stack too, from a thread of its own.
      log_measure(for (depth in 1:60) try(ping(depth), silent = TRUE))
      gctorture(TRUE)
      ping(5)
      gctorture(FALSE)
    }
    log_stop()
  }))
  expect_whole_runs(path, 1)
  calls <- log_load(path)$stacks$call
  expect_gt(sum(grepl("ping > pong", calls, fixed = TRUE)), 5L)
  expect_false(any(grepl("ping > ping|pong > pong|ping > numeric", calls)))
})
