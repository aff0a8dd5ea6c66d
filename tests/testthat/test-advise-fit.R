predicted <- function(log, size, phase = "fit", ...) {
  advice <- log_advise(log, by = "phase", size = "n", ...)
  newdata <- data.frame(phase = phase, n = size)
  suppressWarnings(predict(advice, newdata))$memory / mib
}

test_that("the allowance shrinks with evidence and grows with spread", {
  margin <- function(peak, ...) {
    log_advise(task_log("fit", peak), by = "phase", ...)$margin
  }
  expect_equal(margin(1000), 0.5)
  expect_equal(margin(c(900, rep(1000, 24))), 0.1)
  expect_equal(margin(rep(1000, 25)), 0.03)
  expect_gt(margin(rep(1000, 3)), 0.25)
  expect_equal(margin(rep(1000, 400)), 0.03)
  expect_gt(margin(seq(500, 2000, length.out = 25)), 0.2)
  expect_equal(margin(rep(1000, 25), margin = 0.7), 0.7)
})

test_that("a line or a curve is used only where it predicts better", {
  withr::local_seed(1)
  size <- 1:20 * 100
  noise <- exp(stats::rnorm(20, sd = 0.02))
  truths <- list(
    constant = function(n) 800 + 0 * n, linear = function(n) 200 + n,
    quadratic = function(n) 200 + n^2 / 500
  )
  for (name in names(truths)) {
    log <- task_log("fit", truths[[name]](size) * noise, size)
    expect_identical(log_advise(log, by = "phase", size = "n")$fit, name)
    new <- c(150, 1000, 6000)
    excess <- predicted(log, new) / truths[[name]](new)
    expect_true(all(excess > 1 & excess < 1.35), label = toString(excess))
  }
})

test_that("ten tasks of history suffice for all but a few new ones", {
  withr::local_seed(1)
  truths <- list(
    function(x) 1000 * exp(stats::rnorm(length(x), sd = 0.3)),
    function(x) (200 + 800 * x) * exp(stats::rnorm(length(x), sd = 0.1)),
    function(x) (200 + 500 * x^2) * exp(stats::rnorm(length(x), sd = 0.05))
  )
  killed <- vapply(rep(truths, 30), function(truth) {
    size <- exp(stats::rnorm(110, sd = 0.6))
    used <- truth(size)
    seen <- 1:10
    model <- fit_need(
      size[seen], used[seen], rep(TRUE, 10), NA, NA, evidence_allowance
    )
    expect_true(all(model$requests >= used[seen]))
    mean(request_at(model, size[-seen]) < used[-seen])
  }, 0)
  expect_lt(mean(killed), 0.015)
})

test_that("noise over a narrow range of sizes is not extrapolated far", {
  log <- task_log("fit", c(500, 510, 520, 530), size = 1000 + 0:3)
  expect_lt(predicted(log, 1e6), 3000)
  expect_equal(predicted(task_log("fit", c(500, 500), size = 0), 0), 688)
})

test_that("an array's killed tasks get what the survivors predict", {
  log <- array_log()
  cells <- c(4000, 8000, 16000)
  new <- predict(log_advise(log, size = "cells"), data.frame(cells = cells))
  excess <- new$memory / mib / (70 + 0.045 * cells)
  expect_true(all(excess > 1 & excess < 1.5), label = toString(excess))
  expect_equal(new$cores, c(1, 1, 1))
  expect_gte(new$seconds[3], 8 * 1000)
  expect_equal(log_advise(log)$memory, new$memory[3])
  expect_note(log_advise(log), "fitted to \"cells\" (linear)")

  log$values$value <- c(3, 1, 2, 6, 5, 4)
  expect_equal(log_advise(log)$memory, 304 * mib)
})

test_that("a kill that the fit does not explain raises it", {
  log <- array_log(cells = c(500, 1000, 2000, 16000))
  log$values$value[4] <- 1500
  advice <- log_advise(log, size = "cells")
  expect_gte(predict(advice, data.frame(cells = 1500))$memory, 300 * mib)
  none <- log_advise(array_log(c(4000, 8000)), size = "cells")
  expect_equal(predict(none, data.frame(cells = 8000))$memory, 304 * mib)
})

test_that("predict() keeps rows in order, and warns outside what it has seen", {
  log <- task_log(
    rep(c("fit_0123456789abcdef", "plot"), each = 4),
    peak = c(1:4 * 1000, rep(200, 4)), size = c(1:4, 1:4)
  )
  advice <- log_advise(log, by = "phase", size = "n", margin = 0)
  newdata <- data.frame(
    phase = factor(c("plot", "fit_fedcba9876543210", "fit", NA)),
    n = c(2, 6, NA, 2)
  )
  expect_no_warning(new <- predict(advice, newdata))
  expect_identical(new[1:2], newdata)
  expect_equal(new$memory / mib, c(208, 6000, 4000, 2000))
  expect_equal(predict(advice[2, ], newdata[1, ])$memory, 208 * mib)
  expect_identical(nrow(predict(advice, newdata[0, ])), 0L)
  expect_identical(predict(advice)$memory, advice$memory)

  warns <- function(text, ...) {
    expect_warning(
      predict(advice, data.frame(...)), text,
      class = "autometric_prediction_warning"
    )
  }
  warns("far outside", phase = "fit", n = 100)
  warns("no phase \"other\"", phase = "other", n = 1)
  frames <- list(data.frame(m = 1), data.frame(n = "1"), data.frame(n = -1), 1)
  for (bad in frames) {
    expect_error(predict(advice, bad), class = "autometric_argument_error")
  }
  expect_bad_argument(log_advise(log, size = "cells"), "size")
  expect_bad_argument(log_advise(log, by = "run"), "by")
})

test_that("the plot draws each kind's tasks, and gives them", {
  withr::local_pdf(NULL)
  drawn <- plot(log_advise(array_log(), size = "cells"))
  expect_identical(drawn$finished, rep(c(TRUE, FALSE), each = 3))
  expect_true(all(drawn$request > drawn$used))
  advice <- log_advise(task_log(letters, 100 + 1:26 * 50), by = "phase")
  expect_identical(plot(advice, "seconds", n = 2)$kind, c("y", "z"))
  expect_identical(nrow(plot(log_advise(new_log()))), 0L)
})
