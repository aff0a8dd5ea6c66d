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
  parent <- match(runs$parent, runs$run)
  root[!is.na(parent)] <- parent[!is.na(parent)]
  # Each pass doubles the reach, and a damaged log's cycle cannot hold it up.
  for (pass in 1:6) root <- root[root]
  root
}

# Each run as its user knows it: "fit.R (job 5_4)". No two are the same.
label_runs <- function(log) {
  runs <- log$runs
  name <- replace(runs$name, runs$name %in% c("", "local"), NA)
  worker <- ifelse(
    is.na(runs$engine), NA, paste(runs$engine, "worker", runs$pid)
  )
  file <- sub(".*[/\\\\]", "", runs$file)
  file[which(startsWith(runs$file, "/dev/"))] <- NA
  # log_worker() calls every process "worker", and names the file after it.
  generic <- name %in% "worker"
  # The runner names a run after its program, unless the user gives a name.
  name[which(generic | name == launched_program(runs))] <- NA
  what <- name
  script <- replace(runs$script, generic | runs$fork %in% TRUE, NA)
  command <- without_inline_code(runs$command, runs$format %in% "autometric")
  command[!is_runner(runs) & !is.na(script)] <- NA
  for (other in list(command, worker, script, file, runs$name, runs$run)) {
    what <- coalesce(what, other)
  }
  job <- job_labels(runs)
  label <- paste0(
    format_label(what, 60L),
    ifelse(is.na(job), "", paste0(" (job ", format_label(job), ")"))
  )[seq_len(nrow(runs))]
  is_shared <- function(label) label %in% label[duplicated(label)]
  shared <- is_shared(label)
  with_pid <- ifelse(
    is.na(runs$pid), label, paste0(label, " [pid ", runs$pid, "]")
  )
  label[shared] <- ifelse(
    is_shared(with_pid), paste0(label, " [run ", format_label(runs$run), "]"),
    with_pid
  )[shared]
  label
}

# The log with a run for each job whose output has messages but no records. Such
# a run's id begins with "job:" or "file:".
add_jobs_without_records <- function(log) {
  messages <- log$messages
  runs <- log$runs
  messages$doubtful <- logical(nrow(messages))
  log$messages <- messages
  if (!anyNA(messages$run)) {
    return(log)
  }
  keys <- job_keys(runs)$key
  stray <- which(is.na(messages$run) & ifelse(
    is.na(messages$job), !file_stem(messages$file) %in% keys,
    !messages$job %in% keys &
      !messages$file %in% runs$file[is.na(runs$job)]
  ))
  job <- messages$job[stray]
  id <- ifelse(
    is.na(job), paste0("file:", messages$file[stray]), paste0("job:", job)
  )
  # With no records to go by, R's line marks the end if a halt or crash follows.
  messages$run[stray] <- id
  following <- c(messages$kind[stray][-1L], NA)
  following[!duplicated(id, fromLast = TRUE)] <- NA
  messages$last[stray] <- ifelse(
    messages$kind[stray] %in% c("error", "allocation") &
      !following %in% c("halted", "crash", "allocation", NA),
    FALSE, NA
  )
  log$messages <- adopt_only_output(messages, stray, runs)

  first <- stray[!duplicated(id) & id %in% log$messages$run]
  job <- messages$job[first]
  file <- messages$file[first]
  in_array <- grepl("_", job, fixed = TRUE)
  added <- new_table("runs", list(
    run = messages$run[first], name = sub(".*[/\\\\]", "", file), job = job,
    array_job = ifelse(in_array, sub("_.*", "", job), NA),
    array_task = ifelse(in_array, sub(".*_", "", job), NA),
    scheduler = scheduler_of_files(file, messages), file = file,
    ended = logical(length(first)), records_end = logical(length(first))
  ))
  log$runs <- new_frame(Map(c, runs[names(added)], added))
  log
}

# If one file of output tells of a death and one run that knows no job has no
# explanation, they probably belong together. crew's local workers name their
# output and their log apart.
adopt_only_output <- function(messages, stray, runs) {
  kind <- messages$kind[stray]
  source <- message_meanings(messages$text[stray], kind)$source
  fatal <- stray[!kind %in% c("error", "allocation") | source %in% aborting]
  id <- unique(messages$run[fatal])
  open <- which(
    is.na(runs$job) & !runs$run %in% messages$run[messages$last %in% TRUE] &
      (!runs$ended | !runs$exit_code %in% c(0L, NA))
  )
  if (length(id) != 1L || length(open) != 1L) {
    return(messages)
  }
  rows <- which(messages$run == id)
  messages$run[rows] <- runs$run[open]
  messages$doubtful[rows] <- TRUE
  messages
}

scheduler_of_files <- function(files, messages) {
  source <- message_meanings(messages$text, messages$kind)$source
  named <- which(source %in% c("SLURM", "PBS", "LSF", "SGE"))
  tolower(source[named][match(files, messages$file[named])])
}
