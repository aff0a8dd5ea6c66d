# The engines take seconds to load and start processes of their own, so each
# test runs its engine in a subprocess whose whole tree ends with the test.

skip_unless_engine <- function(...) {
  testthat::skip_on_cran()
  skip_unless_recording()
  for (package in c(...)) {
    testthat::skip_if(
      !nzchar(system.file(package = package)),
      paste(package, "is not installed")
    )
  }
}

# Runs `code` in a new folder, which it returns.
run_engine <- function(code, ..., frame = parent.frame()) {
  dir <- withr::local_tempdir(.local_envir = frame)
  code <- bquote({
    setwd(.(dir))
    .(substitute(code))
  })
  expect_worker_passes(code, ...)
  dir
}

# The diagnosis once no run can be taken for a live one.
settled_diagnosis <- function(path) {
  wait_for(!any(log_diagnose(path)$verdict == "running"))
  diagnose_runs(log_load(path))
}

# One worker died, in `task`, and no other raises an alarm.
expect_one_death <- function(path, task) {
  diagnosis <- settled_diagnosis(path)
  dead <- diagnosis$died
  testthat::expect_identical(diagnosis$phase[dead], task)
  testthat::expect_identical(diagnosis$verdict[dead], "unknown")
}

expect_tasks <- function(path, tasks, ...) {
  phases <- log_summary(path, ...)$phase
  testthat::expect_identical(setdiff(tasks, phases), character())
}

# Environment variables that put a stand-in for SLURM's commands first on the
# path. Its sbatch saves the script as job.sh and runs it here as job 77.
local_sbatch <- function(frame = parent.frame()) {
  bin <- withr::local_tempdir(.local_envir = frame)
  commands <- list(
    sbatch = c(
      "cat \"$@\" >job.sh",
      "output=$(sed -n 's/^#SBATCH --output=//p' job.sh | sed 's/%j/77/')",
      "output=$(echo \"$output\" | tr -d '\"')",
      "SLURM_JOB_ID=77 sh job.sh </dev/null >\"$output\" 2>&1 &",
      "echo Submitted batch job 77"
    ),
    squeue = "true",
    sacct = "true",
    scancel = "true"
  )
  for (name in names(commands)) {
    writeLines(c("#!/bin/sh", commands[[name]]), file.path(bin, name))
    Sys.chmod(file.path(bin, name), "755")
  }
  c(PATH = paste(bin, R.home("bin"), Sys.getenv("PATH"), sep = ":"))
}
