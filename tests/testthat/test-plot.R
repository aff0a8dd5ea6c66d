views <- c("dashboard", "timeline", "phases", "calls")

test_that("one run is a dashboard and several are a timeline", {
  local_device()
  fleet <- made_up_fleet(2L)
  expect_named(expect_invisible(plot(fleet)), c("runs", "cells", "full"))
  expect_identical(plot(fleet, runs = 1)$panels$panel, c("memory", "cpu"))
  expect_identical(plot(fleet, panels = "cpu")$panels$panel, "cpu")
  expect_drawn(plot(fleet, main = "Monday"), "Monday")
  timed <- new_log(
    runs = list(run = "a"), phases = list(run = "a", phase = "p", seconds = 1)
  )
  expect_named(plot(timed), c("phases", "all"))
  expect_drawn(plot(new_log()), "The log has no runs.")
})

test_that("par() is restored, also after an error, and layouts go on", {
  local_device()
  graphics::par(mar = 1:4, cex = 1.3, las = 1)
  plot(1:10, log = "y")
  before <- graphics::par(no.readonly = TRUE)
  for (view in views) {
    plot(made_up_run(), view)
    expect_equal(graphics::par(no.readonly = TRUE), before)
  }
  expect_error(with_canvas(function(canvas) stop("failed")), "failed")
  expect_equal(graphics::par(no.readonly = TRUE), before)
  graphics::par(mfrow = c(1L, 3L))
  plot(made_up_run())
  plot(made_up_run(), "phases")
  expect_identical(graphics::par("mfg"), c(1L, 2L, 1L, 3L))
})

test_that("every view draws odd logs quietly, at any size", {
  hostile <- made_up_run(killed = TRUE)
  hostile$runs$name <- strrep(hostile_labels[3L], 20L)
  hostile$phases$phase <- c(hostile_labels, "caf\u00e9")
  instant <- made_up_run(size = 0L)
  instant$runs$end <- instant$runs$start
  instant$phases$seconds <- 0
  logs <- list(
    made_up_run(size = 1L), made_up_run(size = 3L, killed = TRUE), hostile,
    instant, new_log(runs = list(run = "bare")),
    bind_logs(list(made_up_fleet(8L, 1:8), new_log(runs = list(run = "bare"))))
  )
  for (size in c(0.5, 7)) {
    local_device(size, size)
    for (log in logs) {
      for (view in views) expect_silent(plot(log, view))
    }
  }
  for (view in views) expect_silent(plot(made_up_run(), view, from = 1000))
  expect_silent(plot(logs[[5L]], panels = "all"))
})

test_that("bad arguments are named before anything is drawn", {
  log <- made_up_run()
  devices <- grDevices::dev.list()
  expect_bad_argument(plot(log, "pie"), "view")
  expect_bad_argument(plot(log, panels = "colour"), "panels")
  expect_bad_argument(plot(log, align = "left"), "align")
  expect_bad_argument(plot(log, "calls", measure = "cpu"), "measure")
  expect_bad_argument(plot(log, top = 0), "top")
  expect_bad_argument(plot(log, rollup = 1), "rollup")
  expect_bad_argument(plot(log, main = 1), "main")
  expect_bad_argument(plot(log, xlim = 1:2), "xlim")
  expect_identical(grDevices::dev.list(), devices)
})

test_that("a real worker's death is drawn in its phase", {
  skip_unless_linux()
  path <- local_log_path()
  run_worker(path = path, quote({
    log_start(path, seconds = 60)
    log_phase("load", Sys.sleep(0.05))
    log_phase("fit", tools::pskill(Sys.getpid(), tools::SIGKILL))
  }))
  expect_drawn(plot(log_load(path)), c("load", "died in fit (cause unknown)"))
})
