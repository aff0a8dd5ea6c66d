# Made-up logs, for bench/read.R and bench/growth.R.
lines <- new.env()
sys.source("tests/testthat/helper-records.R", lines)
sys.source("tests/testthat/helper-fleet.R", lines)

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
