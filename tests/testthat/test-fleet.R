# Forty workers that finished, on eight hosts whose clocks are up to an hour
# apart and with three pids among them, and the troubles of a real campaign.
local_fleet <- function(frame = parent.frame()) {
  dir <- withr::local_tempdir(.local_envir = frame)
  yesterday <- round(as.double(Sys.time())) - 86400
  write <- function(lines, ...) {
    path <- file.path(dir, ...)
    dir.create(dirname(path), showWarnings = FALSE)
    writeLines(lines, path)
    Sys.setFileTime(path, as_time(yesterday))
    path
  }
  tasks <- c("load", "fit", "fit")
  for (i in 1:40) {
    host <- paste0("node", i %% 8)
    start <- yesterday + 450 * (i %% 8)
    run <- sprintf("done%06d", i)
    lines <- worker_lines(run, host, 100 + i %% 3, 1000 + i, start, tasks)
    write(lines, host, paste0(i, ".log"))
  }
  write(lines, "copies", "40.log")

  # Killed for memory, which only SLURM's output says, and then run again.
  write(
    c(
      worker_lines(
        "killed0000", "node1", 100, 2001, yesterday, c("load", "huge"),
        peak = 700, ends = FALSE
      ),
      worker_lines(
        "retried000", "node1", 100, 2002, yesterday + 600, c("load", "huge"),
        peak = 1200, limit = 2048
      )
    ),
    "retry.log"
  )
  write(
    "slurmstepd: error: Detected 1 oom-kill event(s) in StepId=2001.batch.",
    "scheduler", "slurm-2001.out"
  )
  write(
    worker_lines(
      "late000000", "node2", 101, 2003, yesterday, c("load", "slow"),
      each = 150, ends = FALSE
    ),
    "late.log"
  )
  write(
    paste(
      "slurmstepd: error: *** JOB 2003 ON node2 CANCELLED AT",
      "2026-01-01T00:00:00 DUE TO TIME LIMIT ***"
    ),
    "scheduler", "slurm-2003.out"
  )

  live <- worker_lines(
    "live000000", "node3", 102, 2004, round(as.double(Sys.time())) - 7,
    c("load", "fit"),
    ends = FALSE
  )
  cat(live, "__AUTOMETRIC__|1.0.0|102|wor",
    sep = "\n",
    file = file.path(dir, "live.log")
  )
  dir
}

test_that("a fleet's folder is one call", {
  dir <- local_fleet()
  log <- suppressWarnings(
    log_load(dir),
    classes = "autometric_damaged_warning"
  )
  troubled <- c("killed0000", "retried000", "late000000", "live000000")
  expect_setequal(log$runs$run, c(sprintf("done%06d", 1:40), troubled))
  expect_identical(nrow(log$runs), 44L)
  expect_identical(nrow(log$samples), 40L * 12L + 8L + 8L + 300L + 8L)

  diagnosis <- log_diagnose(log)
  expect_identical(sum(diagnosis$verdict == "finished"), 41L)
  found <- diagnosis[match(troubled, diagnosis$run), ]
  expect_identical(
    found$verdict, c("out of memory", "finished", "time limit", "running")
  )
  expect_identical(found$phase[-2], c("huge", "slow", "fit"))

  phases <- log_summary(log)
  phases <- phases[phases$phase != "__DEFAULT__", ]
  expect_identical(phases$phase, c("fit", "load", "slow", "huge"))
  expect_equal(phases$count, c(81, 44, 1, 2))
  expect_equal(phases$seconds, c(323.5, 322, 149.5, 7.5))
  expect_equal(phases$incomplete, c(1, 0, 1, 1))
  expect_equal(phases$peak, 2^20 * c(200, 100, 200, 1200))

  runs <- log_summary(log, by = "run")
  finished <- startsWith(runs$run, "done")
  expect_equal(runs$seconds[finished], rep(12, 40))
  expect_equal(runs$efficiency[finished], rep(0.5, 40))

  advice <- log_advise(log)
  expect_equal(
    as.list(advice[c("memory", "cores", "seconds", "lower_bound", "runs")]),
    list(
      memory = 1440 * 2^20, cores = 1, seconds = 480, lower_bound = TRUE,
      runs = 44L
    )
  )
})

test_that("a path gives the same answers as the loaded log", {
  dir <- local_fleet()
  unlink(file.path(dir, "live.log"))
  log <- log_load(dir)
  expect_equal(log_diagnose(dir), log_diagnose(log))
  expect_equal(log_summary(dir), log_summary(log))
  expect_equal(log_summary(dir, by = "run"), log_summary(log, by = "run"))
  expect_equal(log_advise(dir), log_advise(log))
  expect_false(log_advise(dir, runs = "retried000")$lower_bound)
})
