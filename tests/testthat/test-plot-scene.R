test_that("deaths come first, with their verdicts", {
  runs <- new_scene(made_up_fleet(3L, killed = 3L))$runs
  expect_identical(runs$run, c("r3", "r1", "r2"))
  expect_identical(
    describe_ending(runs),
    c("out of memory in fit", "finished", "finished")
  )
})

test_that("an ending says how sure it is", {
  runs <- data.frame(
    verdict = c("out of memory", "unknown", "unknown"), certain = FALSE,
    died = c(TRUE, TRUE, FALSE), phase = c(default_phase, "fit", "fit")
  )
  expect_identical(
    describe_ending(runs),
    c("probably out of memory", "died in fit (cause unknown)", "unknown")
  )
})

test_that("runs are chosen by id, name, job or row", {
  log <- made_up_fleet(3L)
  log$runs$job <- c("7", "8", "8")
  chosen <- function(runs) unique(new_scene(log, runs)$log$samples$run)
  expect_identical(chosen(c("r1", "worker_r3")), c("r1", "r3"))
  expect_identical(chosen("8"), c("r2", "r3"))
  expect_identical(chosen(2), "r2")
  for (bad in list("r4", 4, 1.5, TRUE, integer(), NA_character_)) {
    expect_bad_argument(chosen(bad), "runs")
  }
})

test_that("labels tell runs of one name apart", {
  runs <- new_table("runs", list(
    run = c("a", "b", "c", "d", "e"), name = c("w", "w", "w", "x", NA),
    pid = c(1L, 2L, 2L, 3L, 4L)
  ))
  expect_identical(scene_labels(runs), c("w 1", "w 2 b", "w 2 c", "x", "pid 4"))
})

test_that("a range is seconds, a difftime or a date-time", {
  range <- function(...) new_scene(made_up_run(size = 600L), NULL, ...)$range
  expect_equal(range(), c(0, 600))
  expect_equal(range(-60), c(540, 600))
  expect_equal(range(-6000), c(0, 600))
  expect_equal(range(10, as.difftime(2, units = "mins")), c(10, 120))
  expect_equal(range(as_time(plot_epoch + 5), "2023-11-14 22:01 UTC"), c(5, 60))
  expect_bad_argument(range(20, 10), "to")
  expect_bad_argument(range(c(1, 2)), "from")
  expect_bad_argument(range(to = Inf), "to")
  expect_bad_argument(range("soon"), "from")
})

test_that("runs share a clock unless they lie far apart", {
  pair <- function(gap) {
    bind_logs(list(made_up_run("a"), made_up_run("b", start = gap)))
  }
  expect_equal(new_scene(pair(100))$runs$from, c(0, 100))
  expect_equal(new_scene(pair(100), align = "start")$runs$from, c(0, 0))
  expect_equal(new_scene(pair(1e5))$runs$from, c(0, 0))
  expect_equal(new_scene(pair(1e5), align = "clock")$runs$from, c(0, 1e5))
})
