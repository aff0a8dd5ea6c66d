# The positions that thinning keeps of one series.
thin_points <- function(time, value, range, bins) {
  match(thin_series(as_series(1L, time, value), range, bins)$time, time)
}

rates <- function(time, value, interval = 1, most = NULL) {
  rate_series(as_series(1L, time, value), 0, interval, most)[c("time", "value")]
}

test_that("several series are thinned at once, each to its own measure", {
  series <- as_series(rep(1:3, each = 100L), rep(1:100, 3L), sin(1:300))
  range <- cbind(c(0, 0, 40.5), c(100, 100, 50.5))
  thinned <- thin_series(series, range, bins = c(5, 50, 50), tail = 4L)
  expect_identical(thinned$thinned, 1L)
  expect_identical(tabulate(thinned$id), c(15L, 100L, 12L))
  expect_identical(utils::tail(thinned$time[thinned$id == 1L], 4L), 97:100)
})

test_that("a thinned rate still adds up to its counter", {
  withr::local_seed(1)
  time <- cumsum(c(0, rexp(5000L)))
  rate <- sample(c(0, 0, 0, 8), 5001L, replace = TRUE)
  thinned <- thin_series(as_series(1L, time, rate), range(time), 20L, TRUE)
  area <- function(time, value) sum(diff(time) * value[-1L])
  expect_lte(length(thinned$time), 22L)
  expect_equal(area(thinned$time, thinned$value), area(time, rate))
})

test_that("only a dense series has an envelope", {
  envelope <- function(time, value, ...) {
    series_envelopes(as_series(1L, time, value), ...)[-1L]
  }
  expect_length(envelope(1:30, 1:30, c(0, 30), bins = 10L)$time, 0L)
  value <- c(7, rep(c(0, 0, 0, 0, 5), 20L))
  expect_equal(envelope(0:100, value, c(0, 100), 2L), list(
    time = c(0, 25.5, 75.5), low = c(7, 0, 0), mean = c(7, 1, 1),
    high = c(7, 5, 5)
  ))
})

test_that("a series is sorted and has no missing points", {
  expect_identical(
    as_series(1L, c(3, 1, NA, 2, 4), c(30, 10, 5, NA, Inf)),
    list(id = c(1L, 1L), time = c(1, 3), value = c(10, 30))
  )
})

test_that("the point before a moment is never another series'", {
  series <- as_series(c(1L, 1L, 2L), c(1, 5, 3), 1:3)
  expect_identical(
    point_before(series, c(2L, 1L, 1L, 2L, 3L), c(2, 5, 4, 9, 9)),
    c(NA, 2L, 1L, 3L, NA)
  )
})

test_that("rates start at the run's start and skip a counter that falls", {
  expect_equal(
    rates(1:4, c(2, 3, 1, 5)), list(time = c(0, 1, 2, 4), value = c(2, 2, 1, 4))
  )
  expect_equal(
    rates(101:102, c(500, 501)), list(time = c(101, 102), value = c(1, 1))
  )
})

test_that("readings between ticks give no wild rates", {
  expect_equal(
    rates(c(1, 1.002, 1.5, 2, 2.001), c(1, 1.01, 1.5, 2, 2.01)),
    list(time = c(0, 1, 1.5, 2), value = c(1, 1, 1, 1))
  )
})

test_that("time that is counted late is drawn earlier, not above the cores", {
  expect_equal(rates(1:4, c(1, 1, 1, 6), most = 2)$value, c(1, 1, 1, 2, 2))
})
