timed_log <- function(...) {
  new_log(
    runs = list(run = "a", start = plot_epoch, end = plot_epoch + 100),
    phases = list(run = "a", depth = 1L, ...)
  )
}

test_that("boxes hold the quartiles, costliest first", {
  log <- timed_log(
    phase = c("small", rep("big", 5L), "tiny"), seconds = c(2, 1:5, 1),
    start = plot_epoch + 10 * 0:6, count = 1, resident_growth = 1e6
  )
  data <- phases_data(new_scene(log), top = 2)
  expect_identical(data$phases$phase, c("big", "small"))
  expect_identical(data$all, 3L)
  big <- unlist(data$phases[1L, 2:9], use.names = FALSE)
  expect_equal(big, c(5, 15, 1:5, 5e6))
  expect_identical(phases_data(new_scene(log, from = 58))$phases$phase, "tiny")
  expect_drawn(
    plot(log, "phases", top = 2),
    c("big", "Duration (seconds)", "Memory growth (MB)")
  )
})

test_that("an aggregated row weighs as its calls, and keeps its extremes", {
  log <- timed_log(
    phase = "step", seconds = c(10, 5), count = c(1000, 1), start = plot_epoch,
    seconds_min = c(0.001, NA), seconds_max = c(0.5, NA)
  )
  phases <- phases_data(new_scene(log))$phases
  expect_equal(
    unlist(phases[4:8], use.names = FALSE), c(0.001, 0.01, 0.01, 0.01, 5)
  )
  expect_drawn(plot(log, "phases"), c("1,001", "Duration (log scale)", "10 ms"))
  expect_no_match(drawn_text(plot(log, "phases")), "Memory")
})

test_that("the peak that a phase added is drawn, and a bound as a bound", {
  log <- timed_log(
    phase = c("exact", "seen", "open"), seconds = 3:1, start = plot_epoch,
    peak_added = c(3e8, 2e8, 1e8), peak_exact = c(TRUE, FALSE, TRUE),
    peak = 4e8, open = c(FALSE, FALSE, TRUE)
  )
  phases <- phases_data(new_scene(log))$phases
  expect_equal(phases$peak_added, c(3e8, 2e8, 1e8))
  expect_identical(phases$peak_added_bound, c(FALSE, TRUE, TRUE))
  expect_identical(phases$seconds_max_bound, c(FALSE, FALSE, TRUE))
  text <- drawn_text(plot(log, "phases"))
  expect_true("Peak added (MB)" %in% text)
  expect_match(text, "an arrowhead means at least", all = FALSE)
})

test_that("time outside any phase is shown only if it matters", {
  shown <- function(seconds) {
    log <- timed_log(phase = c("a", default_phase), seconds = c(10, seconds))
    phases_data(new_scene(log))$phases$phase
  }
  expect_identical(shown(0.01), "a")
  expect_identical(shown(1), c("a", default_phase))
})

test_that("labels can be rolled up", {
  local_device()
  log <- timed_log(phase = c("fit_1", "fit_2"), seconds = 1, start = plot_epoch)
  expect_equal(plot(log, "phases", rollup = "_\\d$")$phases$count, 2)
})
