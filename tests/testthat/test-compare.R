# One run that calls each phase in `...` once for each of its seconds.
calls_log <- function(..., added = 10e6) {
  seconds <- list(...)
  new_log(
    runs = list(
      run = "r", name = "job", start = 0, end = sum(unlist(seconds)),
      peak = 100e6 + max(added)
    ),
    phases = list(
      run = "r", phase = rep(names(seconds), lengths(seconds)), count = 1,
      seconds = unlist(seconds, use.names = FALSE), depth = 1L,
      peak_added = added, peak = 100e6 + added
    )
  )
}

test_that("phases are compared call for call, against their spread", {
  comparison <- log_compare(
    calls_log(fit = c(1, 1.1, 0.9), noisy = c(1, 3, 2), once = 1, old = 0.5),
    calls_log(fit = rep(c(2, 2.1, 1.9), 2L), noisy = 2:4, once = 4, new = 0.2),
    threshold = 1.2
  )
  expect_equal(
    as.list(comparison)[c(
      "phase", "seconds_difference", "seconds_ratio", "seconds_changed",
      "regression"
    )],
    list(
      phase = c("fit", "noisy", "once", "old", "new"),
      seconds_difference = c(1, 1, 3, NA, NA),
      seconds_ratio = c(2, 1.5, 4, NA, NA),
      seconds_changed = c(TRUE, FALSE, NA, NA, NA),
      regression = c(TRUE, FALSE, TRUE, FALSE, FALSE)
    )
  )
  expect_snapshot(comparison)
  withr::local_pdf(NULL)
  expect_identical(plot(comparison), comparison)
})

test_that("memory is compared by its largest, and small changes never count", {
  comparison <- log_compare(
    calls_log(fit = rep(0.001, 3L), added = c(99e6, 100e6, 98e6)),
    calls_log(fit = rep(0.002, 3L), added = c(300e6, 299e6, 298e6))
  )
  expect_equal(c(comparison$peak_added_ratio, comparison$peak_ratio), c(3, 2))
  expect_true(comparison$peak_added_changed)
  expect_false(comparison$seconds_changed)
  expect_identical(comparison$regression, NA)
})

test_that("runs are compared by name, and an empty side is an error", {
  runs <- log_compare(calls_log(a = 2), calls_log(b = 3), by = "run")
  expect_identical(runs$name, "job")
  expect_identical(runs$seconds_ratio, 1.5)
  expect_error(log_compare(calls_log(a = 1), new_log()), "`after`")
  expect_error(
    log_compare(calls_log(a = 1), calls_log(a = 1), threshold = 0.2),
    class = "autometric_argument_error"
  )
})
