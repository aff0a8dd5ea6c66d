test_that("thinning keeps every slice's extremes, and both ends", {
  withr::local_seed(1)
  time <- sort(runif(1e5, 0, 1000))
  value <- rnorm(1e5)
  kept <- thin_points(time, value, c(0, 1000), bins = 100L)
  slice <- ceiling(time / 10)
  expect_lte(length(kept), 402L)
  expect_false(is.unsorted(kept, strictly = TRUE))
  expect_identical(range(kept), c(1L, 100000L))
  expect_equal(tapply(value[kept], slice[kept], max), tapply(value, slice, max))
  expect_equal(tapply(value[kept], slice[kept], min), tapply(value, slice, min))
})

test_that("thinning keeps the range, and a neighbour on each side", {
  expect_identical(thin_points(1:10, 1:10, c(3.5, 6.5), 100L), 3:7)
  expect_identical(thin_points(double(), double(), c(0, 1), 100L), integer())
  value <- replace(rep(1, 1e4), c(100L, 5000L), c(9, 5))
  kept <- thin_points(1:1e4, value, c(2000.5, 8000.5), 10L)
  expect_identical(range(kept), c(2000L, 8001L))
  expect_identical(max(value[kept]), 5)
})

test_that("only a dense series has an envelope", {
  expect_null(series_envelope(1:30, 1:30, c(0, 30), bins = 10L))
  value <- c(7, rep(c(0, 0, 0, 0, 5), 20L))
  expect_equal(series_envelope(0:100, value, c(0, 100), 2L), list(
    time = c(0, 25.5, 75.5), low = c(7, 0, 0), mean = c(7, 1, 1),
    high = c(7, 5, 5)
  ))
})

test_that("a series is sorted and has no missing points", {
  expect_identical(
    as_series(c(3, 1, NA, 2, 4), c(30, 10, 5, NA, Inf)),
    list(time = c(1, 3), value = c(10, 30))
  )
})

test_that("rates start at the run's start and skip a counter that falls", {
  counter <- as_series(1:4, c(2, 3, 1, 5))
  expect_equal(
    series_rate(counter, start = 0, interval = 1),
    list(time = c(0, 1, 2, 4), value = c(2, 2, 1, 4))
  )
  later <- series_rate(as_series(101:102, c(500, 501)), 0, 1)
  expect_equal(later, list(time = c(101, 102), value = c(1, 1)))
})

test_that("readings between ticks give no wild rates", {
  counter <- as_series(c(1, 1.002, 1.5, 2, 2.001), c(1, 1.01, 1.5, 2, 2.01))
  expect_equal(series_rate(counter, 0, 1)$value, c(1, 1, 1))
})
