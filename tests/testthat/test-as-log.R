test_that("a log_read() frame in any units gives what the file gives", {
  path <- write_records(
    original_line(c(1.001, 2.5, 4), 123456789, phase = c("a", "a", "b")),
    original_line(3, pid = 9)
  )
  expected <- log_load(path)
  expected$runs$file <- NA_character_
  expect_equal(as_log(log_read(path)), expected)
  expect_equal(as_log(log_read(path, "frac", "giga", "days")), expected)
  expect_identical(as_log(log_read(path)[0L, ]), new_log())
  expect_identical(as_log(expected), expected)
  expect_identical(nrow(as_log(path, tables = "runs")$samples), 0L)
})

test_that("a frame that has lost its attributes is in the default units", {
  frame <- data.frame(pid = 1, time = 0:1, resident = 5, name = factor("w"))
  samples <- as_log(frame)$samples
  expect_identical(samples$resident, c(5e6, 5e6))
  expect_identical(as.double(samples$time), c(0, 1))
  expect_identical(samples$name, c("w", "w"))
})

test_that("anything else is refused", {
  expect_bad_argument(as_log(1), "x")
  expect_bad_argument(as_log(NA_character_), "x")
  expect_bad_argument(as_log(data.frame(a = 1)), "pid")
  expect_bad_argument(as_log(data.frame(pid = 1, time = "x", core = 1)), "time")
})

test_that("bound logs hold a run of ours once, and others under new ids", {
  lines <- number_records(start_line(), sample_line(1:3, cpu = 0))
  short <- load_records(lines[1:2], original_line(1))
  long <- load_records(lines, original_line(1:2, 5e6))
  log <- bind_logs(list(short, new_log(), long))
  expect_identical(log$runs$run, c("local:4120", record_run, "local:4120#1"))
  expect_identical(log$samples$run, rep(log$runs$run, c(1L, 3L, 2L)))
  expect_s3_class(log$samples$time, "POSIXct")
  expect_identical(bind_logs(list(long, long)), long)
  expect_identical(bind_logs(list()), new_log())
})

test_that("a frame with gaps, copies and disorder gives what the file gives", {
  withr::local_seed(1L)
  phase <- sample(c("a", "b", default_phase), 60L, replace = TRUE)
  lines <- original_line(
    1:60 + 0.25, sample(c(0, 1e8, 2e8, 3e8), 60L, replace = TRUE), 0,
    core = 1:60, phase = phase, pid = 1:2, name = rep(c("x", ""), each = 30L)
  )
  path <- write_records(sample(c(lines, lines[1:9])))
  expected <- log_load(path)
  expected$runs$file <- NA_character_
  expect_equal(as_log(log_read(path)), expected)
})

small_log <- function() {
  load_records(
    start_line(), enter_line(0, "fit"), sample_line(1:2, cpu = 0),
    start_line(run = run_id(2)), sample_line(1, run = run_id(2), cpu = 0)
  )
}

test_that("a loaded log gets back the tables and columns that it lacks", {
  log <- small_log()
  log$phases <- log$samples$swap <- NULL
  log$runs$mine <- 1:2
  whole <- as_log(log)
  expect_identical(whole$samples, small_log()$samples)
  expect_identical(whole$phases, new_table("phases"))
  expect_identical(whole$runs$omitted, c("phases", "phases"))
  expect_identical(whole$runs$mine, 1:2)
  expect_named(whole, names(new_log()))
})

test_that("a run that is taken out of a loaded log takes its rows along", {
  log <- small_log()
  log$runs <- log$runs[2L, ]
  expect_identical(as_log(log)$samples$run, run_id(2))
})

test_that("a loaded log that cannot be mended is refused by name", {
  spoil <- function(table, column, value) {
    log <- small_log()
    log[[table]][[column]] <- value
    as_log(log)
  }
  expect_bad_argument(spoil("samples", "time", NULL), "time")
  expect_bad_argument(spoil("samples", "peak", "2 GB"), "x$samples$peak")
  expect_bad_argument(as_log(small_log()["samples"]), "x")
  expect_bad_argument(as_log(small_log(), run_id = "a"), "run_id")
})

test_that("a caller's needs and the user's tables both limit what is read", {
  path <- write_records(enter_line(0, "fit"), sample_line(1:2, cpu = 0))
  rows <- function(...) vapply(as_log(path, ...)[2:3], nrow, 1L)
  expect_identical(rows(needs = "phases"), c(samples = 0L, phases = 1L))
  expect_identical(
    rows(needs = c("samples", "phases"), tables = c("samples", "values")),
    c(samples = 2L, phases = 0L)
  )
})
