log_formats <- c(
  "auto", "autometric", "duct", "art", "prmon", "profilemyjobs", "sqlite"
)

#' Load everything in a log
#'
#' Reads one log or a whole fleet's into tables that join on `run`. A run lasts
#' from one [log_start()] to its end, in one process.
#'
#' Records may come in any order and from any number of files. Copies of a
#' record are dropped, a run that is split over rotated files is joined, and a
#' log that is still being written is read as far as it goes.
#'
#' @inheritSection log_read What can be read
#' @inheritParams log_read
#' @param format `"auto"` recognises each file by its content. Any other value
#'   reads every file as that format: `"autometric"`, `"duct"`, `"art"`,
#'   `"prmon"`, `"profilemyjobs"`, or `"sqlite"` for a database from
#'   `log_export()`.
#' @param runs Ids or names of the runs to load. `NULL` loads all.
#' @param tables Names of the tables to fill. The others have no rows, except
#'   that `runs` is always filled.
#' @param from,to Load only the rows in this range of time, and the runs and
#'   phases that overlap it. Each is a date-time, a date, text such as
#'   `"2026-12-25 06:30"` in the local time zone, or seconds since 1970.
#' @param thin Keep about this many samples for each run and pid, evenly spread
#'   over time, so that a fleet's logs fit in memory. The first sample, the last
#'   32, each stretch's largest `resident`, `tree_memory` and `cgroup_memory`,
#'   and every rise in `oom_kills` are always kept. `children` keeps about as
#'   many whole ticks, with each child's largest and last row, and `system` as
#'   many rows.
#' @return An `autometric_log`: a list of the data frames below, with runs in
#'   order of their start and rows in order of time. Sizes are in bytes,
#'   durations in seconds and times `POSIXct`. What is not known is `NA`.
#'
#' @section `runs`:
#' A row for each run. The totals come from every record, whatever `tables`,
#' `from`, `to` and `thin` say. A log from before version 1.0.0 has a run for
#' each file, name and pid.
#'
#' | Column | Meaning |
#' |---|---|
#' | `run` | The id on which the tables join. |
#' | `name`, `pid`, `host` | The main process and its machine. |
#' | `job`, `scheduler` | The scheduler's id of the job, and its kind. |
#' | `array_job`, `array_task` | The job array, and the place in it. |
#' | `start`, `end` | Times of the first and the last record. |
#' | `ended` | Whether the end is on record. If not, it died or is running. |
#' | `ending` | `"stop"` ([log_stop()]), `"exit"` (R's), or `"command"`. |
#' | `exit_code`, `signal` | How the process or the command ended. |
#' | `last_error` | `"allocation"` if R exited after failing to allocate. |
#' | `memory_limit` | The tightest limit on memory. |
#' | `limit_source` | Who set it. `"node"` means it is only the node's RAM. |
#' | `virtual_limit` | The limit on address space (`ulimit -v`). |
#' | `time_limit`, `deadline` | The time allowed, and when it runs out. |
#' | `cores` | Cores that the process may really use. |
#' | `memory_requested`, `cores_requested` | What the job asked for. |
#' | `node_memory`, `node_cores`, `gpus` | What the machine has. |
#' | `peak` | The best figure for the largest memory of the process tree. |
#' | `mean_memory` | The tree's memory, averaged over time. |
#' | `cpu_seconds` | The tree's CPU time; from `core` if no counter has it. |
#' | `read_bytes`, `write_bytes` | The tree's I/O. |
#' | `oom_kills` | Processes of the cgroup that were killed for memory. |
#' | `interval` | Time between ticks; their mean gap if it is not stated. |
#' | `dropped` | Records that could not be written. |
#' | `fork` | Whether the process is a fork of another R process. |
#' | `command`, `message` | What `log_run()` ran, and the note given to it. |
#' | `file` | The file with the run's latest record. |
#' | `version` | Version of the program that wrote the log. |
#' | `format` | `"autometric"`, `"original"` (before 1.0.0), or the tool. |
#'
#' @section `samples`:
#' A row for each look at a process. Counters start at the start of the run.
#' Rows from before version 1.0.0 have only `core`, `resident` and `virtual`;
#' those written for a dead process have no time, and are left out.
#'
#' | Column | Meaning |
#' |---|---|
#' | `run`, `time`, `pid`, `name`, `phase` | Who, when, and in which phase. |
#' | `status` | 0, or 3 in the last row of a process that has exited. |
#' | `core` | The process's CPU use, in percent of one core. |
#' | `cpu_seconds` | Its CPU time so far. |
#' | `resident`, `virtual`, `swap` | Its RAM, address space and swap. |
#' | `peak` | The kernel's high-water mark of `resident`. |
#' | `threads`, `major_faults` | Its threads, and faults that read a disk. |
#' | `tree_memory` | RAM with its descendants', shared pages counted once. |
#' | `tree_cpu_seconds` | CPU time with its descendants', exited ones too. |
#' | `read_bytes`, `write_bytes` | I/O with its descendants'. |
#' | `cgroup_memory` | The cgroup's use, without reclaimable cache. |
#' | `oom_kills` | The cgroup's memory kills so far. |
#'
#' @section `phases`:
#' A row for each stay in a phase. Its figures are the main process's own, and
#' include the stays nested in it.
#'
#' | Column | Meaning |
#' |---|---|
#' | `run`, `phase`, `start` | The whole label, such as `fit/step`, and when. |
#' | `depth` | 0 outside any phase, 1 for a task, 2 for a step in it. |
#' | `seconds`, `cpu_seconds` | Wall time and CPU time. |
#' | `resident_before`, `resident_after`, `resident_growth` | RAM. |
#' | `virtual_before`, `virtual_after`, `virtual_growth` | Address space. |
#' | `peak` | The largest RAM during the stay. |
#' | `peak_exact` | Whether the kernel's mark rose. If not, `peak` is as seen. |
#' | `completed` | `FALSE` after an error, or if the stay is open. |
#' | `open` | The stay has no end: it is measured up to the last record. |
#' | `estimated` | Made from samples, as the log has no phase records. |
#' | `count` | Stays in the row. Above 1 they were folded, and it has totals. |
#' | `seconds_min`, `seconds_max`, `seconds_sd` | Spread of folded stays. |
#' | `heap_before`, `heap_after` | R's live heap, with `gc = TRUE`. |
#' | `malloc_before`, `malloc_after` | Bytes in use, with `gc = TRUE`. |
#' | `step`, `event_run`, `subrun`, `event` | Only from art's databases. |
#'
#' @section `children`:
#' A row for each look at a descendant: `run`, `time`, `pid`, its `parent`'s
#' pid, the program's name in `command`, and `core`, `resident` and
#' `cpu_seconds` as in `samples`.
#'
#' @section `system`:
#' A row for each look at the node, with `run` and `time`. A rate is in bytes a
#' second over the time since the row before. `vignette("metrics")` has more.
#'
#' | Columns | Meaning |
#' |---|---|
#' | `cpu`, `iowait` | Percent of all cores that is busy, or waits for I/O. |
#' | `load1`, `load5`, `load15`, `runnable`, `tasks` | Load and task counts. |
#' | `memory_used`, `memory_available`, `swap_used` | The node's memory. |
#' | `swap_in`, `swap_out` | Rates of swapping. |
#' | `pressure_cpu`, `pressure_memory`, `pressure_io` | Percent stalled. |
#' | `tmp_full`, `log_full` | Percent used of those file systems. |
#' | `disk_read`, `disk_write` | Rates of the local disks. |
#' | `disk_busy_mean`, `disk_busy_max` | Percent of time that they are busy. |
#' | `net_in`, `net_out`, `rdma_in`, `rdma_out` | Rates of the networks. |
#' | `user_processes`, `user_cores` | All the user's processes, and their CPU. |
#' | `user_resident`, `user_swap` | Their memory. |
#' | `user_read`, `user_write` | Their rates of I/O. |
#' | `user_io_processes` | How many of them those rates cover. |
#' | `gpu_busy` | Percent of time that the GPUs are busy. |
#' | `gpu_memory`, `gpu_memory_used` | GPU memory of the job, and of all. |
#'
#' @section `values`:
#' A row for each number given to [log_value()]: `run`, `time`, `phase`, `name`
#' and `value`.
#'
#' @section `messages`:
#' A row for each line of R, a shell or a scheduler that may explain a death.
#' The latest 16 of each kind are kept for a run, cut at 500 bytes.
#'
#' | Column | Meaning |
#' |---|---|
#' | `run` | Whose it is. `NA` if no run fits, or several fit equally. |
#' | `file`, `text` | Where it stands, and what it says. |
#' | `kind` | One of the kinds below. |
#' | `last` | Whether the run showed no sign of carrying on after it. |
#'
#' The kinds are `"oom"` (a scheduler or the kernel reports a memory kill),
#' `"allocation"` (R or C++ could not allocate), `"time limit"`, `"cancelled"`
#' (or preempted), `"node failure"`, `"crash"`, `"error"` (R's), `"halted"`
#' (`Execution halted`) and `"killed"` (a shell's report).
#'
#' A line that names a job has a row for each run of the attempt that it
#' follows, in any file. In a file without records, the job may be in the name,
#' as in `slurm-123.out`. Other lines go by the label of `srun --label`, or else
#' to the run whose records stop there.
#' @export
#' @examples
#' if (log_support()) {
#'   path <- tempfile()
#'   log_start(path, seconds = 0.05)
#'   log_phase("sort", length(sort(runif(1e6))))
#'   log_stop()
#'   log <- log_load(path)
#'   print(log)
#'   print(log$phases[c("phase", "seconds", "peak")])
#'   unlink(path)
#' }
log_load <- function(path, format = "auto", runs = NULL, tables = NULL,
                     from = NULL, to = NULL, thin = NULL, hidden = FALSE) {
  check_strings(path)
  format <- check_choice(format, log_formats)
  selection <- new_selection(runs, tables, from, to, thin)
  check_flag(hidden)
  check_paths_exist(path)
  files <- find_files(path, hidden)
  reader <- new_log_reader(selection)
  on.exit(cpp_reader_close(reader))
  formats <- read_ours(reader, files, format)
  log <- collect_log(reader, release = TRUE, selection)
  others <- !is.na(formats)
  if (!any(others)) {
    return(log)
  }
  imported <- import_files(
    c(files$path, files$empty)[others], formats[others],
    alone = all(others) && !any(dir.exists(path))
  )
  bind_logs(list(log, select_log(imported, selection)))
}

# Reads the files that are not in another format. Gives that format, or NA, for
# each file and then for each empty one.
read_ours <- function(reader, files, format) {
  detect <- function(path, head) {
    detect_format(path, decompressed_head(path, head))
  }
  none <- rep(NA_character_, length(files$empty))
  switch(format,
    auto = c(
      read_files(reader, files, divert = detect),
      unname(vapply(files$empty, detect, character(1L), head = raw()))
    ),
    autometric = c(read_files(reader, files), none),
    c(rep(format, length(files$path)), none)
  )
}

new_log_reader <- function(selection = new_selection()) {
  cpp_new_log_reader(
    run_hints(selection$runs), selection$tables,
    selection$from, selection$to, selection$thin %||% 0
  )
}

# `selection` is the one that the reader was made with.
collect_log <- function(reader, release, selection) {
  tables <- cpp_reader_tables(reader, release)
  log <- new_log(
    runs = run_columns(tables$runs, tables$fields),
    samples = tables$samples,
    phases = tables$phases,
    children = tables$children,
    system = if (length(tables$system)) system_columns(tables$system),
    values = tables$values,
    messages = tables$messages,
    stacks = tables$stacks,
    events = tables$events
  )
  # The parser keeps one earlier row, from which the first rates are measured.
  log$system <- in_range(log$system, log$system$time, selection)
  log$runs <- note_selection(log$runs, selection, tables$runs$thinned)
  derive_columns(keep_selected_runs(log, selection))
}
