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
    died = c(TRUE, TRUE, FALSE), phase = c(default_phase, "fit", "fit"),
    faults = 0L, waiting_seconds = NA_real_, succeeded_later = FALSE
  )
  expect_identical(
    describe_ending(runs),
    c("probably out of memory", "died in fit (cause unknown)", "unknown")
  )
})

test_that("an ending tells of faults, waiting and a later success", {
  runs <- data.frame(
    verdict = c("finished", "running", "crashed"), certain = TRUE,
    died = c(FALSE, FALSE, TRUE), phase = c(NA, "fit", "a\u202eb"),
    faults = c(2L, 0L, 0L), waiting_seconds = c(NA, 600, NA),
    succeeded_later = c(FALSE, FALSE, TRUE)
  )
  expect_identical(describe_ending(runs), c(
    "finished with 2 faults", "waiting for 10 min in fit",
    "crashed in a<U+202E>b, succeeded later"
  ))
})

test_that("workers follow their parent, and are counted as its own", {
  log <- made_up_fleet(4L)
  log$runs$parent <- c(NA, NA, "r1", "r1")
  expect_identical(new_scene(log)$runs$run, c("r1", "r3", "r4", "r2"))
  expect_identical(runs_title(new_scene(log)$runs), "2 jobs with 2 workers")
  log$runs$parent[2L] <- "r3"
  expect_drawn(plot(log), "worker_r1 with 3 workers")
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

test_that("runs have the names that log_diagnose() gives them", {
  log <- made_up_fleet(2L, killed = 2L)
  log$runs[c("name", "script", "array_job")] <- list("local", "fit.R", "5")
  log$runs[c("job", "array_task")] <- list(c("6", "7"), c("3", "4"))
  expect_drawn(plot(log), c("fit.R (job 5_3)", "fit.R (job 5_4)"))
  expect_drawn(plot(log, runs = "5_4"), "fit.R (job 5_4)")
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
