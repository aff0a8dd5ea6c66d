test_that("10,000 forks under log_auto() share a file and leak nothing", {
  folder <- withr::local_tempdir()
  expect_worker_copes(folder = folder, seconds = 900, quote({
    log_auto(folder)
    held <- t(replicate(5, {
      results <- parallel::mclapply(
        1:2000, sqrt,
        mc.cores = 2, mc.preschedule = FALSE
      )
      stopifnot(identical(unlist(results), sqrt(1:2000)))
      holdings(threads = 2)
    }))
    stopifnot(diff(held[, "descriptors"]) == 0)
  }))
  expect_length(list.files(folder), 1L)
  expect_whole_runs(list.files(folder, full.names = TRUE), 10001)
})

test_that("turning log_auto() on and off 200 times restores the engine", {
  expect_worker_copes(folder = withr::local_tempdir(), quote({
    functions <- function() as.list(asNamespace("parallel"), sorted = TRUE)
    before <- Filter(is.function, functions())
    for (i in 1:200) {
      log_auto(folder)
      stopifnot(identical(parallel::mclapply(1:2, `-`), list(-1L, -2L)))
      log_auto(NULL)
    }
    stopifnot(identical(Filter(is.function, functions()), before))
  }))
})
