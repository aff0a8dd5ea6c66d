test_that("a storm of signals reaches the job's handler and tears nothing", {
  path <- local_log_path()
  expect_worker_copes(path = path, quote({
    .C("handle_signal", tools::SIGTERM)
    seen <- function() .C("signal_count", count = 0L)$count
    storm <- sprintf("while kill -TERM %d; do :; done", Sys.getpid())
    sender <- processx::process$new("sh", c("-c", storm))
    for (run in 1:200) {
      log_start(path, seconds = 0.001)
      before <- seen()
      while (seen() < before + 20) log_phase("task", log_value(run = run))
      log_stop()
    }
    sender$kill()
  }))
  lines <- log_lines(path)
  expect_identical(sum(is.na(lines$kind)), 0L)
  expect_identical(anyDuplicated(lines), 0L)
  expect_gt(sum(lines$kind == "signal"), 200L)
  expect_identical(unique(log_diagnose(path)$verdict), "finished")
})

test_that("200 fatal signals at random moments end the job and are logged", {
  folder <- withr::local_tempdir()
  seed <- as.integer(Sys.getenv("STRESS_SEED", "1"))
  expect_worker_copes(folder = folder, seed = seed, quote({
    victim <- function(path) {
      log_start(paste0(path, ".log"), seconds = 0.001, phase_rate = Inf)
      file.create(path)
      repeat log_phase("task", log_value(i = 1))
    }
    set.seed(seed)
    for (path in file.path(folder, 1:200)) {
      job <- parallel::mcparallel(victim(path))
      wait_for(file.exists(path))
      Sys.sleep(stats::runif(1, 0, 0.01))
      tools::pskill(job$pid, sample(c(tools::SIGTERM, tools::SIGHUP), 1L))
      stopifnot(is.null(suppressWarnings(parallel::mccollect(job))[[1L]]))
    }
  }))
  events <- lapply(file.path(folder, paste0(1:200, ".log")), function(path) {
    load_torn_log(path)$events
  })
  events <- do.call(rbind, events)
  expect_identical(events$fatal, rep(TRUE, 200L))
  expect_setequal(events$signal_name, c("TERM", "HUP"))
})
