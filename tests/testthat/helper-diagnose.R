# Made-up logs, an hour old at least, under a cgroup's limit of 1,024 MB.
long_ago <- -1e6

started <- function(..., run = record_run) {
  start_line(
    long_ago, ...,
    run = run, memory_limit = 1e6, limit_source = "cgroup"
  )
}

at_share <- function(time, share, ..., phase = "fit", own = share) {
  sample_line(
    long_ago + time,
    resident = own * 1.024e9, cgroup_memory = share * 1e6, phase = phase, ...
  )
}

in_fit <- function(..., run = record_run) {
  c(started(..., run = run), enter_line(long_ago, "fit", run = run))
}

idle <- function(..., share = 0.1, run = record_run) {
  c(
    in_fit(..., run = run), leave_line(long_ago + 1, "fit", run = run),
    enter_line(long_ago + 1, "__DEFAULT__", 0, 0, share * 1e6, run = run)
  )
}

ended <- function(..., completed = 0, ending = "exit") {
  c(
    leave_line(long_ago + 9, "fit", 9e6, completed = completed),
    end_line(long_ago + 9, ending, ...)
  )
}

diagnose <- function(...) {
  path <- write_records(...)
  Sys.setFileTime(path, Sys.time() - 3600)
  log_diagnose(path)
}

expect_verdict <- function(lines, verdict, certain, phase = "fit") {
  testthat::expect_identical(
    as.list(diagnose(lines)[c("verdict", "certain", "phase")]),
    list(verdict = verdict, certain = certain, phase = as.character(phase))
  )
}

slurm <- c(
  oom = "slurmstepd: error: Detected 1 oom-kill event(s) in StepId=7.batch.",
  time = paste(
    "slurmstepd: error: *** JOB 7 ON node7 CANCELLED AT 2026-12-25T05:29:26",
    "DUE TO TIME LIMIT ***"
  ),
  cancel = "*** JOB 7 ON node7 CANCELLED AT 2026-12-25T05:29:26 ***"
)
no_memory <- "Error: cannot allocate vector of size 7.5 Gb"

# A folder of files, given as `name = lines`, that were written an hour ago.
local_job_folder <- function(..., frame = parent.frame()) {
  files <- list(...)
  folder <- withr::local_tempdir(.local_envir = frame)
  for (name in names(files)) {
    path <- write_records(files[[name]], path = file.path(folder, name))
    Sys.setFileTime(path, Sys.time() - 3600)
  }
  folder
}

diagnose_files <- function(..., by = "run") {
  log_diagnose(local_job_folder(...), by = by)
}

# "verdict" for each row, with "?" if it is not certain.
verdicts <- function(diagnosis) {
  paste0(diagnosis$verdict, ifelse(diagnosis$certain, "", "?"))
}

# A run that records its signals and errors, in the phase `fit`.
recording_fit <- function(...) {
  in_fit(signals = 1, errors = 1, stack = 1, ...)
}
