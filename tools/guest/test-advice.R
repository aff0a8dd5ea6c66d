# Judges the output that advice.sh left.
result <- function(...) {
  file.path(Sys.getenv("GUEST_RESULTS"), "advice", ...)
}

expect_resubmitted <- function(job, killed) {
  writeLines(readLines(result(paste0(job, ".txt"))))
  first <- log_diagnose(result("first", job))
  testthat::expect_identical(sum(first$verdict == "out of memory"), killed)
  second <- log_diagnose(result("second", job))
  testthat::expect_identical(second$verdict, rep("finished", killed))
  testthat::expect_lt(max(second$memory_limit / second$peak), 1.5)
}

test_that("an array's killed tasks finish on the first resubmission", {
  expect_resubmitted("array", 3L)
  runs <- log_load(result("second", "array"))$runs
  expect_identical(runs$cores_requested, c(1, 1, 1))
})

test_that("so does one allocation of five times the limit", {
  expect_resubmitted("single", 1L)
})
