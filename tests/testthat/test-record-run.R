skip_unless_recording()

test_that("a process that only records loads no other namespace", {
  expect_worker_passes(quote({
    before <- loadedNamespaces()
    log_phase_set("a")
    log_worker(tempfile())
    log_phase("b", log_value(n = 1))
    log_print(tempfile(), 0.001)
    path <- log_status()$path
    log_stop()
    stopifnot(setequal(loadedNamespaces(), before), !"Rcpp" %in% before)
    stopifnot(nrow(log_read(path)) > 0L)
  }))
})

test_that("an argument comes from the call, an option, or else a variable", {
  started <- function(...) {
    path <- local_run(...)
    log_stop()
    as.list(log_load(path)$runs[c("interval", "records_errors")])
  }
  withr::local_envvar(AUTOMETRIC_SECONDS = " 7 ", AUTOMETRIC_ERRORS = "No")
  expect_identical(started()$interval, 7)
  expect_false(isTRUE(started()$records_errors))
  withr::local_options(autometric_seconds = 8)
  expect_identical(started()$interval, 8)
  expect_identical(started(seconds = 9)$interval, 9)
  withr::local_envvar(AUTOMETRIC_METRICS = "system, user")
  expect_identical(recording_default("metrics"), c("system", "user"))
  withr::local_envvar(AUTOMETRIC_STACK = "maybe")
  expect_bad_argument(started(), "AUTOMETRIC_STACK")
})

test_that("a run that gives way passes on its parent and engine", {
  first <- local_log_path()
  start_recording(first, parent = "abcdefghij", engine = "e", gives_way = TRUE)
  second <- expect_silent(local_run(frame = environment()))
  start_recording(first, gives_way = TRUE)
  log_stop()
  runs <- log_load(c(first, second))$runs
  expect_identical(runs$ended, c(TRUE, TRUE))
  expect_identical(runs$parent, rep("abcdefghij", 2L))
  expect_identical(runs$engine, c("e", "e"))
})

test_that("forks share their parent's file, outside its phases", {
  skip_on_os("windows")
  log <- record_worker(quote(log_phase("map", {
    parallel::mclapply(1:20, mc.preschedule = FALSE, function(i) {
      run <- autometric:::start_fork_recording("parallel")
      stopifnot(identical(run, log_status()$run))
      log_phase("task", NULL)
      autometric:::end_recording()
    })
  })))
  forks <- log$runs[-1L, ]
  expect_identical(forks$parent, rep(log$runs$run[1L], 20L))
  expect_true(all(forks$fork & forks$engine == "parallel"))
  expect_identical(forks$exit_code, rep(0L, 20L))
  expect_setequal(calls_of(log, "task")$run, forks$run)
  expect_null(start_fork_recording())
})

test_that("the totals in memory are those of the log", {
  path <- local_run()
  for (i in 1:3) log_phase("50% | \u00e9", log_phase("inner", NULL))
  open <- log_phase("open", active_phase_totals())
  expect_identical(open$phase[open$open], "open")
  log_stop()
  sums <- function(phases) {
    rowsum(phases[c("count", "seconds", "resident_growth")], phases$phase)
  }
  expect_equal(
    sums(active_phase_totals()), sums(log_load(path)$phases),
    tolerance = 0.05
  )
})

test_that("the summary at the end needs no temporary folder", {
  result <- expect_worker_passes(quote({
    log_start("/dev/null")
    log_phase("fit", unlink(tempdir(), recursive = TRUE))
    log_stop(summary = TRUE)
  }))
  expect_match(result$output, "^ *fit +1 ", all = FALSE)
})
