#!/usr/bin/env Rscript
# Time and peak memory of the readers, beside data.table and the original, and
# how they scale. Each result is the median of fresh R processes. Run it from
# the top of the checkout, on Linux, with the package installed.
#
# Arguments name the parts to run, out of `all_parts`. The default is the first
# three. "fleet" needs 2 GB of temporary files.

all_parts <- c("read", "original", "load", "scale", "fleet")
parts <- commandArgs(trailingOnly = TRUE)
if (length(parts) == 0L) parts <- all_parts[1:3]
stopifnot(parts %in% all_parts)

source("tools/setup.R")
source("bench/trials.R")
use_peers("data.table")
original <- need_original()
lines <- new.env()
sys.source("tests/testthat/helper-records.R", lines)

# A function that measures `code` once. That reads `path` and gives a number of
# rows, which must be `rows`.
trial <- function(code, path, rows = NULL, package = "autometric",
                  library = NULL) {
  once <- function(code, path, package) {
    loadNamespace(package)
    time <- system.time(rows <- eval(str2lang(code)), gcFirst = FALSE)
    mark <- grep("^VmHWM", readLines("/proc/self/status"), value = TRUE)
    c(
      seconds = time[["elapsed"]], cpu = sum(time[1:2]),
      megabytes = as.double(gsub("\\D", "", mark)) * 1024 / 1e6, rows = rows
    )
  }
  arguments <- list(deparse1(code), path, package)
  function() {
    result <- callr::r(once, arguments, libpath = c(library, .libPaths()))
    stopifnot(is.null(rows) || result[["rows"]] == rows)
    result
  }
}

measure <- function(trials, rounds = 7L) {
  asplit(paired_trials(trials, rounds), 1L) # nolint: object_usage_linter.
}

report <- function(label, result, ours = NULL) {
  ratio <- if (!is.null(ours)) {
    sprintf("  %.1fx our CPU time", result[["cpu"]] / ours[["cpu"]])
  }
  cat(sprintf(
    "%-44s %6.2f s  %6.2f s CPU  %5.0f MB", label, result[["seconds"]],
    result[["cpu"]], result[["megabytes"]]
  ), ratio, "\n", sep = "")
}

# Memory that wanders, so that the numbers differ from line to line.
wander <- function(count) round(5e4 + abs(cumsum(stats::rnorm(count, 0, 200))))

original_lines <- function(count) {
  kib <- wander(count)
  lines$original_line(
    seq_len(count) / 10, kib * 1024, kib * 3072, stats::runif(count, 0, 100),
    phase = paste0("task_", seq_len(count) %/% 1000L), name = "worker"
  )
}

our_lines <- function(count, run = lines$record_run) {
  kib <- wander(count)
  tick <- seq_len(count)
  lines$sample_line(
    tick / 10, kib * 1024, kib * 3072, stats::runif(count, 0, 100),
    phase = paste0("task_", tick %/% 1000L), name = "worker", run = run,
    cpu = tick * 85123, peak = cummax(kib), tree_memory = kib,
    tree_cpu = tick * 85123, read = tick * 3, write = tick, swap = 0,
    threads = 2, major_faults = 0, cgroup_memory = kib + 900, oom_kills = 0
  )
}

write_log <- function(...) lines$write_records(..., path = tempfile())

read <- quote(nrow(autometric::log_read(path)))
load <- quote(sum(vapply(autometric::log_load(path), nrow, 1L)))
fread <- quote(
  nrow(data.table::fread(path, sep = "|", header = FALSE, nThread = 1L))
)

bench_read <- function() {
  path <- write_log(original_lines(1e6))
  ours <- trial(read, path, 1e6)
  peer <- trial(fread, path, 1e6, "data.table")
  results <- measure(c(ours = ours, fread = peer))
  report("log_read, 1,000,000 lines of the original", results$ours)
  report("  fread, one thread", results$fread, results$ours)
  if ("original" %in% parts) {
    theirs <- trial(read, path, 1e6, library = original)
    results <- measure(c(ours = ours, theirs = theirs), rounds = 3L)
    report("  the original", results$theirs, results$ours)
  }
  unlink(path)
}

bench_load <- function() {
  folder <- write_fleet(10L, our_lines(1e5))
  path <- tempfile()
  file.append(path, dir(folder, full.names = TRUE))
  results <- measure(rounds = 5L, c(
    ours = trial(load, path, 1e6 + 10),
    fread = trial(fread, path, 1e6, "data.table")
  ))
  report("log_load, 1,000,000 of our samples", results$ours)
  report("  fread, one thread", results$fread, results$ours)
  unlink(c(folder, path), recursive = TRUE)
}

# A folder of `files` logs like `template`, each with a run of its own.
write_fleet <- function(files, template) {
  folder <- tempfile()
  dir.create(folder)
  text <- paste0(lines$number_records(template), "\n", collapse = "")
  bytes <- charToRaw(text)
  at <- grepRaw(lines$record_run, bytes, fixed = TRUE, all = TRUE)
  at <- outer(0:9, at, `+`)
  for (i in seq_len(files)) {
    bytes[at] <- charToRaw(lines$run_id(i))
    writeBin(bytes, file.path(folder, paste0(i, ".log")))
  }
  folder
}

bench_fleet <- function() {
  folder <- write_fleet(1000L, c(lines$start_line(), our_lines(1e4)))
  thin <- quote(nrow(autometric::log_load(path, thin = 100)$runs))
  report(
    "log_load(thin = 100), 1,000 logs of 10,000",
    measure(c(ours = trial(thin, folder, 1000)), rounds = 3L)[[1L]]
  )
  unlink(folder, recursive = TRUE)
}

# Each makes a log of size `n`. The number is the smaller size measured.
growing <- list(
  lines = list(3e4, function(n) write_log(our_lines(n))),
  `lines, newest first` = list(3e4, function(n) {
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
  stacks = list(2e4, function(n) {
    name <- paste0("f", 1:n)
    write_log(rbind(
      lines$record_line("stack", lines$record_run, 1:n, 1:n, name, ""),
      lines$at_line(1:n, 1:n), lines$enter_line(1:n, "fit")
    ))
  }),
  phases = list(2e4, function(n) {
    phase <- paste0("task_", seq_len(n))
    write_log(rbind(
      lines$enter_line(seq_len(n), phase),
      lines$leave_line(seq_len(n) + 1, phase)
    ))
  }),
  children = list(3e4, function(n) {
    write_log(lines$child_line(seq_len(n) %/% 500, pid = seq_len(n) %% 5e4))
  })
)

bench_scale <- function() {
  for (what in names(growing)) {
    sizes <- growing[[what]][[1L]] * c(1, 10)
    paths <- vapply(sizes, growing[[what]][[2L]], "")
    names(paths) <- sizes
    results <- measure(lapply(paths, trial, code = load), rounds = 3L)
    cpu <- vapply(results, `[[`, 1, "cpu")
    unlink(paths, recursive = TRUE)
    cat(sprintf(
      "log_load, ten times the %-20s %6.2f s to %.2f s CPU  %.1fx\n",
      what, cpu[1L], cpu[2L], cpu[2L] / cpu[1L]
    ))
  }
}

set.seed(1L)
if (any(c("read", "original") %in% parts)) bench_read()
if ("load" %in% parts) bench_load()
if ("fleet" %in% parts) bench_fleet()
if ("scale" %in% parts) bench_scale()
