# A library in the job closes every descriptor, and its files take the numbers.
skip_unless_recording()

go_on_and_stop <- quote({
  log_phase("after", log_value(n = 1))
  ticks <- log_status()$ticks
  log_phase("sampled", wait_for(log_status()$ticks > ticks + 30))
  log_stop()
  stopifnot(log_status()$dropped == 0)
})

expect_recording_went_on <- function(log) {
  testthat::expect_true(all(log$runs$ended))
  testthat::expect_identical(log$values$phase, "after")
  after <- log$phases[log$phases$phase == "after", ]
  testthat::expect_gt(after$resident_before, 1e7)
  sampled <- log$samples[log$samples$phase == "sampled", ]
  testthat::expect_gt(nrow(sampled), 20L)
  testthat::expect_true(all(sampled$status == 0L & sampled$resident > 1e7))
}

test_that("the job's files are left alone, and recording goes on", {
  job <- local_descriptor_job(go_on_and_stop)
  log <- record_worker(
    call("{", quote(wait_for(log_status()$ticks > 0)), job),
    seconds = 0.01, metrics = c("system", "user"), exact_peak = TRUE
  )
  expect_recording_went_on(log)
  skip_unless_linux()
  expect_false(is.na(log$system$load1[nrow(log$system)]))
})

test_that("a signal's record goes to the log, not to the number that it had", {
  path <- local_log_path()
  folder <- withr::local_tempdir()
  terminate <- quote(tools::pskill(Sys.getpid(), tools::SIGTERM))
  job <- local_descriptor_job(terminate, folder = folder)
  result <- run_worker(call("{", call("log_start", path, 100), job))
  expect_identical(result$status, -15L)
  expect_match(readLines(path), "|signal|", fixed = TRUE, all = FALSE)
  expect_identical(file.size(dir(folder, full.names = TRUE)), double(297L))
})

test_that("a fork that closes its descriptors can still log with its parent", {
  job <- local_descriptor_job(
    call("{", quote(autometric:::start_fork_recording()), go_on_and_stop)
  )
  log <- record_worker(seconds = 0.01, bquote({
    done <- tempfile()
    parallel::mcparallel(detached = TRUE, {
      .(job)
      file.create(done)
    })
    wait_for(file.exists(done))
  }))
  expect_identical(log$runs$fork, c(FALSE, TRUE))
  expect_recording_went_on(log)
})

log_to_stdout <- quote(log_start("/dev/stdout", seconds = 0.01))

test_that("a log on the job's standard output goes on there", {
  job <- local_descriptor_job(go_on_and_stop)
  result <- expect_worker_passes(call("{", log_to_stdout, job))
  path <- withr::local_tempfile(lines = result$output)
  expect_recording_went_on(log_load(path))
})

test_that("records are dropped once their stream's number has another file", {
  job <- local_descriptor_job(numbers = c(1L, 4:300), quote({
    wait_for(log_status()$dropped > 60)
    log_stop()
  }))
  result <- expect_worker_passes(call("{", log_to_stdout, job))
  expect_match(result$output, "could not be written", all = FALSE)
})

test_that("a log on a file server gets a new forwarder", {
  server <- local_file_server()
  job <- local_descriptor_job(bquote({
    log_phase("before the stall", NULL)
    writeLines("-1", .(server$delay))
    .(go_on_and_stop)
  }))
  start <- call("log_start", file.path(server$mount, "job.log"), 0.01)
  expect_worker_passes(call("{", start, job), seconds = 60)
  writeLines("0", server$delay)
  path <- file.path(server$folder, "job.log")
  wait_for(any(grepl("|end|", lines_of(path), fixed = TRUE)))
  expect_recording_went_on(log_load(path))
})

test_that("the lowest numbers stay free for the job", {
  skip_unless_linux()
  expect_worker_passes(quote({
    low <- function() intersect(dir("/proc/self/fd"), 0:31)
    before <- low()
    log_start(tempfile(), seconds = 0.01, metrics = "system")
    wait_for(log_status()$ticks > 20)
    wait_for(identical(low(), before))
  }))
})

test_that("a low limit on open files leaves room for the log", {
  skip_unless_linux()
  skip_if_not(nzchar(Sys.which("prlimit")), "prlimit is not installed")
  path <- local_log_path()
  expect_worker_passes(path = path, bquote({
    stopifnot(system2("prlimit", c("--nofile=30", "-p", Sys.getpid())) == 0L)
    log_start(path, seconds = 0.01)
    .(go_on_and_stop)
  }))
  expect_recording_went_on(log_load(path))
})
