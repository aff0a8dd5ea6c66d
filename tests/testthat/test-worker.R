test_that("a worker's file is named by host, job and pid", {
  skip_unless_recording()
  dir <- file.path(withr::local_tempdir(), "new", "logs")
  withr::local_envvar(SLURM_JOB_ID = "12/../[3]")
  withr::defer(log_stop())
  path <- expect_invisible(log_worker(dir, seconds = 7))
  expect_identical(list.files(dir), basename(path))
  expect_match(path, paste0("_12-..--3-_", Sys.getpid(), ".log"), fixed = TRUE)
  expect_equal(log_load(dir)$runs$interval, 7)
})

test_that("calling it again changes nothing, and no file is used twice", {
  skip_unless_recording()
  dir <- withr::local_tempdir()
  withr::defer(log_stop())
  first <- log_worker(dir)
  expect_identical(expect_silent(log_worker(dir)), first)
  expect_identical(log_worker(file.path(dir, "other")), first)
  log_stop()
  lines <- readLines(first)
  second <- log_worker(dir)
  expect_identical(second, sub("[.]log$", "_2.log", first))
  expect_identical(readLines(first), lines)
  expect_length(list.files(dir), 2L)
})

test_that("it works in an .Rprofile, and the log ends when R does", {
  skip_unless_recording()
  skip_if_not_installed("processx")
  dir <- withr::local_tempdir()
  profile <- withr::local_tempfile(
    lines = paste0("autometric::log_worker(", deparse(dir), ")")
  )
  script <- withr::local_tempfile(lines = "cat('ran')")
  result <- processx::run(
    rscript(), script,
    env = c(
      "current",
      R_PROFILE_USER = profile, R_TESTS = "",
      R_LIBS = paste(.libPaths(), collapse = .Platform$path.sep)
    )
  )
  expect_identical(c(result$stdout, result$stderr), c("ran", ""))
  expect_identical(log_diagnose(dir)$verdict, "finished")
})

test_that("a folder that cannot be used is an error", {
  skip_unless_recording()
  expect_bad_argument(log_worker(NA), "dir")
  file <- withr::local_tempfile(lines = "")
  expect_error(log_worker(file), class = "autometric_file_error")
  expect_false(log_active())
})

test_that("with `error = FALSE` that is one warning", {
  skip_unless_recording()
  file <- withr::local_tempfile(lines = "")
  expect_warning(
    path <- log_worker(file, error = FALSE), "not being logged",
    class = "autometric_start_warning"
  )
  expect_identical(path, NA_character_)
  expect_silent(log_worker(file, error = FALSE))
  expect_bad_argument(log_worker("x", seconds = -1, error = FALSE), "seconds")
})
