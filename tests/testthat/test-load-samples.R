test_that("a counter's rate is since its group's last known reading", {
  counter <- c(10, 100, NA, 90, 16, 95, 16)
  clock <- c(1, 1, 2, 2, 4, 3, 4)
  group <- c("a", "b", "a", "b", "a", "b", "a")
  expect_identical(
    counter_rate(counter, clock, group), c(NA, NA, NA, NA, 2, 5, 2)
  )
  expect_identical(counter_rate(c(4, 6), 2:3, from_zero = TRUE), c(2, 2))
  expect_identical(counter_rate(c(0, 6), as_time(c(1, 3))), c(NA, 3))
  expect_identical(counter_rate(double(), double()), double())
})

test_that("a sample's memory is its tree's, or else its own", {
  samples <- list(tree_memory = c(5, NA, NA), resident = c(1, 2, NA))
  expect_identical(sample_memory(samples), c(5, 2, NA))
})

test_that("a mean over time weighs readings by the gaps between them", {
  groups <- list(id = c(1L, 1L, 1L, 1L, 2L, 3L), size = 3L)
  means <- group_time_mean(c(0, 2, NA, 2, 7, NA), c(0, 1, 2, 4, 1, 1), groups)
  expect_identical(means, c(1.75, 7, NA))
})

test_that("columns have units", {
  expect_identical(
    column_unit("samples", c("core", "resident", "threads", "none")),
    c("percent", "bytes", NA, NA)
  )
  expect_identical(column_unit("system", "net_in"), "bytes/s")
})
