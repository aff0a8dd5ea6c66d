# Which job a run belongs to, which attempt of it, and what its user calls it.

# "5_4" for task 4 of array 5, else the job's id; NA outside a scheduler.
job_labels <- function(runs) {
  array <- ifelse(is.na(runs$array_job), runs$job, runs$array_job)
  # PBS writes "120[3].server" and "120[].server", and Torque "120-3.server".
  array <- sub("^([0-9]+)(-[0-9]+)?[.[].*", "\\1", array)
  in_array <- !is.na(array) & !is.na(runs$array_task)
  as.character(ifelse(in_array, paste0(array, "_", runs$array_task), runs$job))
}

# For each run, the number of its attempt at a job. A new attempt begins when
# all earlier runs have stopped, and either they were cut short or more than
# `pause` seconds have passed. With `pause = 0`, each step has its own number.
# Outside a scheduler, a parent and its workers are one job.
attempt_numbers <- function(runs, pause = 60) {
  if (nrow(runs) == 0L) {
    return(integer())
  }
  root <- root_runs(runs)
  job <- job_labels(runs)
  job <- ifelse(is.na(job), paste("run", runs$run[root]), paste("job", job))
  job <- paste(job, as.double(runs$deadline)[root])
  overlap_numbers(job, as.double(runs$start), latest_end(runs, pause))
}

# A run that was cut short may have lived until its next tick. The others are
# given `pause` seconds more.
latest_end <- function(runs, pause) {
  whole <- runs$ended %in% TRUE & is.na(runs$signal)
  unseen <- ifelse(whole, pause, runs$interval)
  as.double(runs$end) + ifelse(is.na(unseen), 0, unseen)
}

# Numbers the chains of overlapping intervals within each `group`, by group in
# order of appearance and then by time.
overlap_numbers <- function(group, start, end) {
  group <- match(group, group)
  sorted <- order(group, start)
  end[is.na(end)] <- -Inf
  busy_until <- stats::ave(end[sorted], group[sorted], FUN = cummax)
  is_new <- !duplicated(group[sorted]) |
    !(start[sorted] <= c(-Inf, busy_until[-length(sorted)])) %in% TRUE
  cumsum(is_new)[order(sorted)]
}

# For each run, the row of its outermost ancestor among `runs`.
root_runs <- function(runs) {
  root <- seq_len(nrow(runs))
  parent <- match(runs[["parent"]] %||% rep(NA, nrow(runs)), runs$run)
  root[!is.na(parent)] <- parent[!is.na(parent)]
  # Each pass doubles the reach, and a damaged log's cycle cannot hold it up.
  for (pass in 1:6) root <- root[root]
  root
}

# Each run as its user knows it: "fit.R (job 5_4)".
label_runs <- function(log) {
  runs <- log$runs
  name <- runs$name
  name[name %in% c("", "local")] <- NA
  script <- runs[["script"]] %||% rep(NA_character_, nrow(runs))
  engine <- runs[["engine"]] %||% rep(NA_character_, nrow(runs))
  worker <- ifelse(is.na(engine), NA, paste(engine, "worker", runs$pid))
  file <- basename(as.character(runs$file))
  what <- runs$command
  for (other in list(name, worker, script, file, runs$name, runs$run)) {
    what[is.na(what)] <- other[is.na(what)]
  }
  job <- job_labels(runs)
  label <- paste0(
    format_label(what, 60L),
    ifelse(is.na(job), "", paste0(" (job ", format_label(job), ")"))
  )[seq_len(nrow(runs))]
  twins <- label %in% label[duplicated(label)] & !is.na(runs$pid)
  label[twins] <- paste0(label[twins], ", pid ", runs$pid[twins])
  label
}
