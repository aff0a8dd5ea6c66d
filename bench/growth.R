# Whether each reading function's time grows in proportion to the log: its CPU
# time for ten times the input, as a multiple. From the top of the checkout:
#
#   Rscript bench/growth.R [INPUTS [FUNCTIONS]]
#
# Both are regular expressions, for the names in `growing` and `readers`.
library(autometric)
source("bench/trials.R")
source("bench/logs.R")
# nolint start: object_usage_linter.

most_growth <- 12

# Each run has five tasks of two kinds. One run in fifty dies in its last task.
write_workers <- function(runs) {
  texts <- vapply(c(TRUE, FALSE), FUN.VALUE = "", function(ends) {
    tasks <- paste0(c("fit", "plot"), "[TASK_NUMBER", 1:5, "]")
    paste(collapse = "\n", lines$worker_lines(
      "RUN_NUMBER", "node", 4120, "TASK_NUMBER", 1.7e9, tasks,
      each = 4, peak = if (ends) 300 else 1020, ends = ends
    ))
  })
  write_log(vapply(seq_len(runs), FUN.VALUE = "", function(i) {
    text <- gsub("TASK_NUMBER", i, texts[1L + (i %% 50 == 0)], fixed = TRUE)
    gsub("RUN_NUMBER", lines$run_id(i), text, fixed = TRUE)
  }))
}

# Each makes a log of size `n`. The number is the smaller size measured.
growing <- list(
  lines = list(2e4, function(n) write_log(our_lines(n))),
  `lines, newest first` = list(2e4, function(n) {
    write_log(rev(lines$number_records(our_lines(n))))
  }),
  runs = list(2e3, function(n) {
    run <- lines$run_id(seq_len(n))
    write_log(rbind(
      lines$start_line(seq_len(n), run = run, job = seq_len(n)),
      lines$sample_line(seq_len(n), run = run, cpu = 1), "Killed"
    ))
  }),
  files = list(500, function(n) {
    write_fleet(n, c(lines$start_line(), our_lines(10)))
  }),
  `steps of one job` = list(500, function(n) {
    folder <- tempfile()
    dir.create(folder)
    killed <- "slurmstepd: error: Detected 1 oom_kill event in StepId=7.%d."
    for (i in seq_len(n)) {
      run <- lines$run_id(i)
      step <- c(
        lines$start_line(10 * i, run = run, job = 7),
        lines$sample_line(10 * i + 1, run = run, cpu = 1),
        if (i %% 3L == 0L) sprintf(killed, i)
      )
      step[1:2] <- Map(sub, "@", 0:1, step[1:2])
      writeLines(unlist(step), file.path(folder, paste0(i, ".log")))
    }
    folder
  }),
  workers = list(2e3, function(n) {
    run <- lines$run_id(seq_len(n))
    write_log(lines$start_line(), rbind(
      lines$start_line(1, run = run, parent = lines$record_run),
      lines$enter_line(1, "fit", run = run),
      lines$leave_line(2, "fit", run = run), lines$end_line(2, run = run)
    ))
  }),
  pids = list(300, function(n) {
    write_log(lines$sample_line(rep(1:100, each = n), pid = 1:n, cpu = 1))
  }),
  stacks = list(3e3, function(n) {
    name <- paste0("f", 1:n)
    write_log(rbind(
      lines$record_line("stack", lines$record_run, 1:n, 1:n, name, ""),
      lines$at_line(1:n, 1:n), lines$enter_line(1:n, "fit")
    ))
  }),
  phases = list(3e3, function(n) {
    phase <- paste0("task_", seq_len(n))
    write_log(rbind(
      lines$enter_line(seq_len(n), phase),
      lines$leave_line(seq_len(n) + 1, phase)
    ))
  }),
  children = list(3e4, function(n) {
    write_log(lines$child_line(seq_len(n) %/% 500, pid = seq_len(n) %% 5e4))
  }),
  `runs of five tasks` = list(300, write_workers)
)

export_as <- function(log, extension) {
  file <- tempfile(fileext = extension)
  on.exit(unlink(file, recursive = TRUE))
  log_export(log, file)
}

readers <- alist(
  load = log_load(path), read = log_read(path),
  diagnose = log_diagnose(log), `diagnose phases` = log_diagnose(log, "phase"),
  summary = log_summary(log), `summary runs` = log_summary(log, by = "run"),
  `summary programs` = log_summary(log, by = "program"),
  advise = log_advise(log), `advise phases` = log_advise(log, by = "phase"),
  leaks = log_leaks(log), profile = log_profile(log),
  compare = log_compare(log, log), csv = export_as(log, ".csv"),
  jsonl = export_as(log, ".jsonl"), trace = export_as(log, ".json"),
  Rprof = export_as(log, ".Rprof")
)

# The CPU time of `call` for the small input and the large. The small one is
# read ten times, so that both take as long and collect as much garbage.
time_both <- function(call, inputs) {
  trial <- function(input, times) {
    function() {
      invisible(gc())
      time_of(for (i in seq_len(times)) quietly(eval(call, input))) / times
    }
  }
  trials <- Map(trial, inputs, c(10L, 1L))
  paired_trials(trials, 3L)[, "cpu_seconds"]
}

quietly <- function(code) suppressWarnings(suppressMessages(code))

# Not every function has something to say of every log.
applies <- function(call, input) {
  tryCatch(autometric_error = function(error) FALSE, {
    quietly(eval(call, input))
    TRUE
  })
}

growth_with <- function(what, readers) {
  sizes <- c(small = 1, large = 10) * growing[[what]][[1L]]
  paths <- vapply(sizes, growing[[what]][[2L]], "")
  on.exit(unlink(paths, recursive = TRUE))
  inputs <- lapply(paths, function(x) list(path = x, log = log_load(x)))
  readers <- Filter(function(call) applies(call, inputs$small), readers)
  vapply(names(readers), FUN.VALUE = 1, function(name) {
    cpu <- time_both(readers[[name]], inputs)
    # Below this, the clock's steps decide the ratio.
    is_long <- cpu[["large"]] >= 0.05
    growth <- if (is_long) cpu[["large"]] / cpu[["small"]] else NA
    cat(sprintf(
      "%7.0f %-20s %-17s %6.2f s  %5.1f times that of a tenth\n",
      sizes[["large"]], what, name, cpu[["large"]], growth
    ))
    growth
  })
}

set.seed(1L)
patterns <- c(commandArgs(trailingOnly = TRUE), "", "")
growth <- unlist(lapply(
  grep(patterns[1L], names(growing), value = TRUE), growth_with,
  readers[grep(patterns[2L], names(readers))]
))
cat(sprintf(
  "%d of %d are within %d times\n", sum(growth <= most_growth, na.rm = TRUE),
  sum(!is.na(growth)), most_growth
))
# nolint end
