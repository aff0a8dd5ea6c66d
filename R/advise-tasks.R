# What each task would need on a fresh worker, and the size of its input.

# A row for each task: an outermost call of a run, or a nested call that `roll`
# takes for one of many, such as `main/fit[3]`. Rows are in order of run and
# time.
find_tasks <- function(log, runs, roll) {
  keep <- log$phases$depth > 0L & !is_inherited(log) & !is_baseline(log)
  phases <- take_rows(log$phases, which(keep))
  phases$row <- match(phases$run, runs$run)
  phases$kind <- roll(phases$phase)
  by_run <- list(id = phases$row, size = nrow(runs))
  outermost <- phases$depth == group_min(phases$depth, by_run)[phases$row]
  innermost_name <- function(labels) sub(".*/", "", labels[!outermost])
  is_task <- replace(
    outermost, !outermost,
    innermost_name(phases$phase) != innermost_name(phases$kind)
  )
  rows <- which(is_task & !is.na(phases$row))
  rows <- rows[order(phases$row[rows], phases$start[rows], phases$depth[rows])]
  tasks <- take_rows(phases, rows)
  tasks$start <- as.double(tasks$start)
  tasks$level <- pmax(
    tasks$peak, tasks$resident_before + tasks$peak_added, tasks$resident_after,
    na.rm = TRUE
  )
  tasks$carried <- carried_memory(tasks, list(tasks$row, tasks$depth))
  tasks$carried_by_kind <- pmin(
    carried_memory(tasks, list(tasks$row, tasks$depth, tasks$kind)),
    tasks$carried
  )
  # A script's steps build on each other. A worker's tasks and targets do not.
  is_script <- !is.na(runs$script) & !runs$is_worker & !runs$name %in% "worker"
  builds <- is_script[tasks$row] &
    !tasks$row %in% tasks$row[targets_stage(tasks$phase) > 0L]
  tasks$carried[builds] <- tasks$carried_by_kind[builds]
  # targets prepares and concludes a target in the main process.
  bookkeeping <- targets_stage(tasks$phase) > 0L &
    targets_stage(tasks$kind) == 0L
  take_rows(tasks, !bookkeeping)
}

# How much of the memory at each call's start the earlier calls with the same
# `keys` had left behind.
carried_memory <- function(tasks, keys) {
  groups <- new_groups(keys)
  left <- coalesce(pmax(growth_of(tasks, "resident"), 0), 0)
  rows <- order(groups$id)
  running <- (cumsum(left[rows]) - left[rows])[order(rows)]
  earlier <- running - running[groups$first][groups$id]
  workers <- new_groups(keys[1:2])
  fresh <- tasks$resident_before[workers$first][workers$id]
  coalesce(pmax(pmin(earlier, tasks$resident_before - fresh), 0), 0)
}

# The last of the `marks` at or before each moment, in the same run, or NA.
# `marks` has the columns `row` (the run) and `start`.
last_mark <- function(marks, row, time) {
  count <- length(marks$row)
  sorted <- order(c(marks$row, row), c(marks$start, as.double(time)))
  latest <- cummax(seq_along(sorted) * (sorted <= count))
  found <- c(NA, sorted)[latest + 1L][order(sorted)][count + seq_along(row)]
  replace(found, !(marks$row[found] == row) %in% TRUE, NA)
}

# The task that holds each record, which has a `run`, a `time` and a `phase`.
enclosing_task <- function(tasks, runs, records) {
  task <- last_mark(tasks, match(records$run, runs$run), records$time)
  label <- tasks$phase[task]
  inside <- records$phase == label |
    startsWith(records$phase, paste0(label, "/"))
  replace(task, !inside %in% TRUE, NA)
}

# The task of each of `events`, which name a run and a phase: the last call of
# that phase that did not complete, or else the last.
task_of_event <- function(tasks, runs, phases, events) {
  rows <- which(phases$run %in% events$run)
  rows <- rows[order(phases$completed[rows], -as.double(phases$start[rows]))]
  row <- rows[match_calls(events[c("run", "phase")], take_rows(phases, rows))]
  calls <- list(
    run = events$run, time = phases$start[row], phase = events$phase
  )
  replace(enclosing_task(tasks, runs, calls), is.na(row), NA)
}

# The same columns as job_needs() gives, for each task.
task_needs <- function(tasks, log, runs, samples, loads, shortages, diagnosis) {
  count <- coalesce(tasks$count, 1)
  by_task <- function(id) list(id = id, size = nrow(tasks))
  sampled <- by_task(enclosing_task(tasks, runs, samples))
  level <- pmax(
    tasks$level, group_max(memory_with_swap(samples), sampled),
    na.rm = TRUE
  )
  short <- by_task(task_of_event(tasks, runs, log$phases, shortages))
  starved <- group_any(!is.na(shortages$run), short)
  deaths <- take_rows(diagnosis, which(diagnosis$died))
  fatal <- task_of_event(tasks, runs, log$phases, deaths)
  run <- take_rows(runs, tasks$row)
  died <- seq_along(count) %in% fatal | tasks$open %in% TRUE & run$died
  finished <- !tasks$completed %in% FALSE & !starved & !died

  memory <- task_memory(tasks, level, starved)
  cpu <- coalesce(tasks$tree_cpu_seconds, tasks$cpu_seconds)
  # An open call's CPU time and wall time are read at different moments.
  cpu[which(tasks$open & tabulate(sampled$id, sampled$size) > 1L)] <- NA
  within <- sampled$id[loads$row] == sampled$id[loads$before]
  load_groups <- by_task(replace(sampled$id[loads$row], !within %in% TRUE, NA))
  needs <- new_frame(list(
    row = tasks$row, kind = tasks$kind, count = count,
    memory = memory$likely, least_memory = memory$least,
    worker_memory = memory$most,
    cores = busy_cores(loads, load_groups, cpu, tasks$seconds, run$cores),
    seconds = coalesce(tasks$seconds_max, tasks$seconds / count),
    cpu_seconds = cpu / count,
    finished = finished, died = died | starved,
    ended_early = !finished, starved = starved,
    timed_out = died & run$timed_out,
    replaced = !finished &
      (run$replaced | succeeded_again(tasks, finished, run)),
    bound = group_max(shortages$own_bound, short),
    retry = group_max(shortages$own_retry, short),
    memory_requested = run$memory_requested,
    memory_asked = run$memory_requested,
    cores_requested = run$cores_requested, time_limit = run$time_limit,
    size = tasks$size, is_step = tasks$is_step
  ))
  list(needs = needs, loads = load_groups, shortages = short$id)
}

# What tasks that peaked at `level` would need on a fresh worker. The `least` is
# what each added. But R collects the garbage of one task when the next asks for
# more, so it may also have reused what its kind had left, which is the `most`.
# That is `likely`, unless it added just what the first of its kind did.
task_memory <- function(tasks, level, starved) {
  # If memory fell, what the task ended with may all be its own.
  cleared <- tasks$resident_after < 0.9 * tasks$resident_before
  least <- pmax(
    level - tasks$carried * !(starved | tasks$is_step),
    replace(tasks$resident_after, !cleared, NA),
    na.rm = TRUE
  )
  most <- pmin(least + tasks$carried_by_kind, level)
  added <- level - tasks$resident_before
  kinds <- new_groups(list(tasks$row, tasks$kind))
  first <- added[kinds$first][kinds$id]
  repeats <- (abs(added - first) <= 0.1 * first) %in% TRUE
  list(least = least, most = most, likely = ifelse(repeats, least, most))
}

# Whether the same task was begun again and finished. A label that had finished
# before as well belongs to many tasks, and tells nothing.
succeeded_again <- function(tasks, finished, run) {
  same <- new_groups(list(tasks$phase, tasks$size, run$array_task))
  success <- group_min(replace(tasks$start, !finished, NA), same)[same$id]
  once <- group_sum(finished * coalesce(tasks$count, 1), same)[same$id] == 1
  (once & success >= tasks$start + tasks$seconds) %in% TRUE
}

# The rows of `values` that can stand for the input's size.
size_values <- function(values, name, runs) {
  values <- take_rows(values, which(
    values$name %in% name & is.finite(values$value) & values$value >= 0
  ))
  values$row <- match(values$run, runs$run)
  values$start <- as.double(values$time)
  values
}

# Adds `size`: a value recorded in the task, or else outside any phase before
# it. Where each run has one value, its phases are steps of the work on that one
# input, and each needs what the steps before it left.
with_sizes <- function(tasks, runs, values) {
  inside <- enclosing_task(tasks, runs, values)
  size <- group_max(values$value, list(id = inside, size = nrow(tasks)))
  outside <- take_rows(values, is.na(inside))
  before <- outside$value[last_mark(outside, tasks$row, tasks$start)]
  one_each <- anyDuplicated(values$row) == 0L
  of_run <- values$value[match(tasks$row, values$row[one_each])]
  tasks$size <- coalesce(coalesce(size, before), of_run)
  tasks$is_step <- !is.na(of_run)
  tasks
}

job_sizes <- function(values, groups) {
  group_max(values$value, regroup(groups, groups$id[values$row]))
}

# After a memory kill, the name of the value that best predicts the memory of
# the jobs that finished, if one does so closely and accounts for the kills.
find_size <- function(jobs, groups, values, runs) {
  killed <- jobs$starved & !jobs$replaced
  if (!any(killed) || sum(jobs$finished) < 3L) {
    return(NULL)
  }
  names <- utils::head(unique(values$name), 20L)
  errors <- vapply(names, function(name) {
    size <- job_sizes(size_values(values, name, runs), groups)
    known <- jobs$finished & !is.na(size + jobs$memory)
    if (sum(known) < 3L || anyNA(size[killed])) {
      return(Inf)
    }
    trend <- fit_trend(size[known], jobs$memory[known])
    explains <- trend$power > 0 &&
      all(trend_at(trend, size[killed]) >= 0.8 * jobs$bound[killed])
    if (isTRUE(explains)) trend$error / mean(jobs$memory[known]) else Inf
  }, 0)
  if (any(errors < 0.1)) names[which.min(errors)]
}
