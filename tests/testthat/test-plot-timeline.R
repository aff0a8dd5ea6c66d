timeline <- function(log, ...) timeline_data(new_scene(log, ...))

highest <- function(data) c(tapply(data$cells$level, data$cells$run, max))

test_that("each run is coloured against its own limit, over its own time", {
  data <- timeline(bind_logs(list(
    made_up_run("a", limit = 3e9), made_up_run("b", start = 30, killed = TRUE)
  )))
  expect_identical(data$runs$run, c("b", "a"))
  expect_equal(highest(data), c(a = 0.3, b = 0.9))
  cells <- data$cells[data$cells$run == "b", ]
  expect_equal(range(cells$from, cells$to), c(30, 90))
  expect_equal(sum(cells$to - cells$from), 60)
})

test_that("without a real limit the colour is in bytes", {
  log <- made_up_run(limit = 1e12)
  log$runs$limit_source <- "node"
  data <- timeline(log)
  expect_equal(c(data$full, highest(data)), c(1e9, a = 0.9))
  log$runs$virtual_limit <- 4e9
  expect_equal(highest(timeline(log)), c(a = 0.5))
})

test_that("a spike colours its own slice only, and only within the range", {
  log <- made_up_run(size = 1e4, top = 2e8)
  log$samples[5020L, c("resident", "tree_memory")] <- 1e9
  cells <- timeline(log)$cells
  expect_equal(cells$from[cells$level > 0.5], 5000)
  expect_lt(highest(timeline(log, from = 6000)), 0.5)
  expect_lt(highest(timeline(log, to = 4000)), 0.5)
})

test_that("among 1,000 runs, the deaths keep rows with names", {
  rows <- timeline_rows(seq_len(1000L) <= 3L, height = 4, line = 0.15)
  expect_identical(which(rows$named), 1:3)
  expect_equal(max(rows$top + rows$size), 4)
  expect_gte(min(rows$size), 0.012)
  expect_drawn(
    plot(made_up_fleet(60L, killed = 41L, size = 3L)),
    c("60 runs", "worker_r41", "out of memory in fit", "59 more runs")
  )
})

test_that("a few runs fill the picture", {
  for (count in c(1L, 6L)) {
    rows <- timeline_rows(logical(count), height = 4, line = 0.15)
    expect_equal(sum(rows$size), 4)
  }
})

test_that("a job that died without records has a row", {
  folder <- withr::local_tempdir()
  write_records(start_line(), end_line(3), path = file.path(folder, "a.log"))
  writeLines(
    "slurmstepd: error: Detected 1 oom-kill event(s) in StepId=141.batch.",
    file.path(folder, "slurm-141.out")
  )
  text <- drawn_text(plot(log_load(folder)))
  expect_match(text, "141", all = FALSE)
  expect_match(text, "out of memory.*no records", all = FALSE)
})

test_that("short runs that follow each other share lanes", {
  runs <- data.frame(from = c(0, 1:40), to = c(50, 1:40 + 1.5), workers = 0L)
  runs$workers[1L] <- 40L
  expect_identical(shared_lanes(runs), c(NA, rep(1:2, 20L)))
  runs$to <- 50
  expect_identical(shared_lanes(runs), rep(NA_integer_, 41L))
})
