test_that("a million walks of R's stack give none that could not have been", {
  result <- processx::run(rscript(), "stack-walks.R", stderr_to_stdout = TRUE)
  cat(result$stdout)
  expect_length(grep(" 0 impossible$", strsplit(result$stdout, "\n")[[1L]]), 4L)
})
