test_that("an allocation made before the first sample counts whole", {
  advised <- function(...) {
    path <- write_records(
      started(...),
      enter_line(long_ago, "fit", resident = 5e4, virtual = 1e5),
      at_share(1:4 / 10, c(0.1, 0.4, 0.7, 0.99), virtual = 5.1e6 * 1024),
      slurm[["oom"]]
    )
    Sys.setFileTime(path, Sys.time() - 3600)
    log_advise(path, margin = 0)$memory
  }
  need <- 5.05e6 * 1024
  expect_gte(advised(), need)
  expect_lt(advised(), 1.05 * need)
  # What a command maps as it is loaded is no allocation.
  expect_lt(advised(command = "x"), need / 2)
})
