# What other runs say about a death: whether it only followed another, and
# whether its task has succeeded since. `e` is the evidence of evidence.R, and
# `ruling` what judge() made of it.

is_death <- function(verdict, records_end = TRUE) {
  verdict %in% c("out of memory", "time limit", "cancelled", "crashed") |
    verdict == "failed" | (verdict == "unknown" & records_end)
}

# Whether each run has a child whose own log shows no orderly end. The child's
# row then tells that story, and the parent's need not.
has_lost_recorded_child <- function(e) {
  lost <- !e$between_tasks & !e$alive %in% TRUE &
    (!e$ended | !is.na(e$status$signal))
  seq_along(lost) %in% e$parent_row[lost]
}

# Adds `died`, and `cause_row`: the run whose death this one only followed. When
# a worker dies, its engine ends the other workers and its parent fails.
blame <- function(ruling, e, runs) {
  verdict <- ruling$verdict
  rows <- seq_along(verdict)
  died <- is_death(verdict, e$records_end | e$lines$killed$found |
    e$lines$node_failure$found)
  parent <- e$parent_row
  from_parent <- e$signalled & (e$sender_pid == e$pid[parent]) %in% TRUE
  # These could follow from another's death, or have causes of their own.
  vague <- verdict %in% c("cancelled", "unknown") | e$lost_peer |
    verdict == "failed" & !e$lines$error$found & !e$recorded_error
  family <- root_runs(runs)
  job <- attempt_numbers(runs)
  stopped_at <- coalesce(e$event_time, e$end)
  victim_in <- function(group, is_victim, until) {
    victims <- which(is_victim)
    found <- victims[
      last_before(group[victims], stopped_at[victims], group, until)
    ]
    replace(found, which(found == rows), NA)
  }

  # Failing a clearer victim, it is the worker that vanished in a task.
  clear <- died & (!vague | verdict == "cancelled" & is.na(parent))
  has_clear <- family %in% family[clear & verdict != "failed"]
  is_victim <- clear |
    died & !has_clear & !is.na(parent) & !from_parent & !e$lost_peer
  until <- latest_end(runs, 0) + 0.5
  victim <- victim_in(
    job, is_victim & !(verdict == "failed" & rows %in% parent), until
  )
  soon <- e$end - until[victim] <= 5
  is_parent <- (parent[victim] == rows | family[victim] == rows) %in% TRUE
  is_kin <- (family[victim] == family) %in% TRUE

  # With no job or parent to go by, only the error's wording ties two runs.
  on_host <- victim_in(e$host, is_victim & !e$lost_peer, until)
  by_wording <- is.na(victim) & e$lost_peer & is.na(e$job) &
    (e$end - until[on_host] <= signal_grace_seconds) %in% TRUE
  victim[by_wording] <- on_host[by_wording]

  failed_after <- verdict == "failed" &
    (e$lost_peer | (is_parent | vague) & soon)
  hung_after <- verdict %in% c("time limit", "out of memory") &
    !e$near & verdict[victim] == "out of memory" &
    (e$idle_seconds >= long_wait_seconds | e$lost_peer) &
    !e$error_is_allocation & e$end > until[victim]
  ended_with <- e$end[parent] <= until + unwinding_seconds & e$ended[parent]
  stopped_after <- !is_victim & is_kin & !is.na(parent) &
    (from_parent | verdict %in% c("cancelled", "unknown") & (ended_with | soon))
  follows <- died & !is.na(victim) &
    (failed_after | hung_after | stopped_after) %in% TRUE
  ruling$cause_row <- replace(victim, !follows, NA)
  # A parent that stops takes its workers with it.
  orphaned <- died & !follows & vague & !is_victim & died[parent] %in% TRUE &
    (from_parent | stopped_at[parent] <= until) %in% TRUE
  ruling$cause_row[orphaned] <- parent[orphaned]

  stopped <- (follows & stopped_after %in% TRUE | orphaned) &
    verdict != "failed"
  ruling$verdict[stopped] <- "cancelled"
  ruling$certain[stopped] <- (ruling$certain & from_parent)[stopped]
  ruling$died <- died & !stopped
  ruling
}

# What a run is a repeat of: the same command and place in an array. Workers of
# an engine take any task, so their names and places say nothing.
# A private command may have had any arguments, so it repeats none.
work_identity <- function(e) {
  command <- ifelse(e$private %in% TRUE & !is.na(e$command), e$run, e$command)
  ifelse(
    is_crew(e) | !is.na(e$engine), "worker",
    paste(e$array_task, command, e$script, e$name)
  )
}

# Whether each `phase` that failed in the run `row` at `time` succeeded later.
succeeded_later <- function(log, e, finished, row, phase, time) {
  if (length(row) == 0L) {
    return(logical())
  }
  identity <- work_identity(e)
  later_in <- function(key, start, wanted) {
    known <- new_groups(list(key))
    at <- match(wanted, key[known$first])
    list(
      first = group_min(start, known)[at], last = group_max(start, known)[at]
    )
  }
  phases <- log$phases
  task <- function(phase) sub("^(prepare|conclude): ", "", phase)
  done <- which(phases$completed & phases$phase %in% task(phase))
  done_in <- match(phases$run[done], e$run)
  # An exit closes the open phases as completed, whatever its cause.
  end <- as.double(phases$start[done]) + phases$seconds[done]
  keep <- which(finished[done_in] | end < e$end[done_in] - unwinding_seconds)
  keep <- keep[!paste(done_in, phases$phase[done])[keep] %in% paste(row, phase)]
  by_task <- later_in(
    paste(identity[done_in[keep]], phases$phase[done[keep]]),
    as.double(phases$start[done[keep]]), paste(identity[row], task(phase))
  )
  by_run <- later_in(identity[finished], e$start[finished], identity[row])
  # A name that had succeeded before is shared by different tasks.
  specific <- !is.na(e$array_task) & identity != "worker" | !is.na(e$command)
  specific <- specific[row]
  named <- !phase %in% c(NA, default_phase)
  ifelse(
    named & !specific, by_task$first > time,
    (specific | !is.na(e$script[row]) & identity[row] != "worker") &
      by_run$last > time
  ) %in% TRUE
}

# For each array of which some tasks died, what to add to its submission to run
# those again: "--array=4-6", named by the array's id.
resubmit_array <- function(diagnosis) {
  task <- suppressWarnings(as.integer(diagnosis$array_task))
  rows <- which(
    diagnosis$died & !diagnosis$succeeded_later & !is.na(task) &
      !is_crew(diagnosis)
  )
  arrays <- split(rows, coalesce(diagnosis$array_job[rows], "?"))
  vapply(arrays, FUN.VALUE = "", function(rows) {
    ranges <- index_ranges(task[rows])
    # PBS and Grid Engine take one range for each submission.
    one_each <- function(flag) {
      toString(paste(flag, ranges))
    }
    switch(coalesce(diagnosis$scheduler[rows[1L]], "slurm"),
      pbs = one_each("-J"),
      sge = one_each("-t"),
      lsf = paste0("-J \"NAME[", paste(ranges, collapse = ","), "]\""),
      aws = paste("the indices", toString(ranges)),
      paste0("--array=", paste(ranges, collapse = ","))
    )
  })
}

# "4-6" and "9" from 4, 5, 6 and 9.
index_ranges <- function(index) {
  index <- sort(unique(index))
  first <- index[c(TRUE, diff(index) > 1L)]
  last <- index[c(diff(index) > 1L, TRUE)]
  ifelse(first == last, as.character(first), paste0(first, "-", last))
}
