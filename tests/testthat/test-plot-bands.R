test_that("nested spans get their own depth and their last name", {
  spans <- spans_of_phases(made_up_run(size = 100L)$phases, plot_epoch)
  bands <- phase_bands(spans, c(10, 95), slots = 250L)
  expect_identical(bands$label, c("load", "fit", "save", "warm up", "sample"))
  expect_identical(bands$depth, c(1L, 1L, 1L, 2L, 2L))
  expect_equal(bands$from, c(10, 25, 90, 30, 50))
  expect_equal(bands$to, c(25, 90, 95, 50, 70))
  expect_identical(anyDuplicated(bands$colour), 0L)
})

test_that("short spans share a band, but the one a run died in does not", {
  spans <- new_spans(
    c(paste0("task", 1:5000), "long", rep("again", 100L), "fatal"),
    from = c(0:5000, 7000:7100), to = c(1:5000, 7000:7100, 7100.1),
    open = rep(c(FALSE, TRUE), c(5101L, 1L))
  )
  bands <- phase_bands(spans, c(0, 7101), slots = 250L)
  expect_identical(
    bands$label,
    c("5,000 short phases", "long", "again (100 times)", "fatal")
  )
  expect_equal(bands$to, c(5000, 7000, 7100, 7100.1))
  closer <- phase_bands(spans, c(10.5, 12.5), slots = 250L)
  expect_identical(closer$label, c("task11", "task12", "task13"))
})

test_that("aggregates of several names make one band as long as their spans", {
  spans <- new_spans(
    c("a", "b", "a", "b"),
    from = c(0, 0.001, 1, 1.001), to = c(0.4, 0.401, 1.4, 1.401), count = 1000
  )
  bands <- phase_bands(spans, c(0, 3), slots = 250L, interval = 1)
  expect_identical(bands$label, "4,000 short phases")
  expect_equal(c(bands$from, bands$to), c(0, 1.8))
})

test_that("samples give spans that change halfway, and stop at a break", {
  phase <- c("a", "a", default_phase, "b", "b", "b")
  spans <- spans_of_samples(1:6, phase, breaks = c(5L, 6L))
  expect_identical(spans$phase, c("a", "b", "b"))
  expect_equal(spans$from, c(1, 3.5, 6))
  expect_equal(spans$to, c(2.5, 5, 6))
  expect_identical(nrow(spans_of_samples(double(), character())), 0L)
})

test_that("each run's spans are merged within its own range", {
  spans <- new_spans(
    rep(c("a", "b"), 4L),
    from = rep(0:3, 2L), to = rep(1:4, 2L), id = rep(1:2, each = 4L)
  )
  bands <- phase_bands(spans, cbind(0, c(4, 4000)), slots = 100L)
  expect_identical(bands$label, c("a", "b", "a", "b", "4 short phases"))
  expect_identical(bands$id, c(1L, 1L, 1L, 1L, 2L))
})
