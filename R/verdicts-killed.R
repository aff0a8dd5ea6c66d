# The rules of verdicts.R for a process that was ended at a limit or by a crash.

# The scheduler ended the job at a limit.
limit_rules <- function(e) {
  lines <- e$lines
  # R exits with code 0 after SIGUSR2, which only newer logs record.
  may_be_told <- e$exit_code %in% 0L & (e$exited_in_task | !e$records_signals) |
    e$ending %in% "exit" & is.na(e$exit_code) & !e$records_signals
  hit <- !e$ended_before & (!e$orderly | may_be_told)
  # LSF's first signal makes R exit. The others' leave it no time to.
  is_sure <- function(line) {
    told <- line$source %in% "LSF" & (!e$orderly | e$exited_in_task)
    (e$abrupt | e$signalled | told) & !line$doubtful
  }
  ran_out <- lines$time_limit$found & hit & !(e$near & e$early)
  out_of_time <- ran_out | !e$orderly & !e$ended_before & at_deadline(e)
  list(
    verdict_rule(
      lines$memory_limit$found & hit, "out of memory",
      is_sure(lines$memory_limit),
      scheduler_words(lines$memory_limit),
      ifelse(e$limit_source %in% "node", "", memory_words(e)),
      resource = "memory"
    ),
    verdict_rule(
      out_of_time & hung_after_kill(e), "out of memory", FALSE,
      "After a memory kill in its job it did nothing for ",
      format_seconds(e$idle_seconds), ", until the time limit.",
      resource = e$short_of
    ),
    verdict_rule(
      ran_out, "time limit", is_sure(lines$time_limit),
      scheduler_words(lines$time_limit)
    )
  )
}

# A process that waits for a dead child or peer waits until it is stopped.
hung_after_kill <- function(e) {
  since_kill <- e$sampled_at - e$killed_at
  idle <- e$idle_seconds
  long <- idle >= pmax(3, 2 * e$interval) &
    idle >= pmin(long_wait_seconds, since_kill / 2, na.rm = TRUE)
  began_then <- abs(since_kill - idle) <= 10 + e$interval
  uncounted <- e$lines$memory_kill$found & is.na(e$oom_kills) &
    idle >= long_wait_seconds
  # Work that went on for long after the kill was not held up by it.
  waited_for_child <- !is.na(e$child_killed_at) &
    (idle >= since_kill / 2 | e$child_killed_at >= e$phase_start)
  (long & (waited_for_child | began_then) | uncounted) %in% TRUE
}

# How long a run must be idle to be called waiting.
long_wait_seconds <- 30

# These end the process when they cannot allocate.
aborting <- c("C++", "Java", "Rust")

crash_rules <- function(e) {
  line <- e$lines$error
  # C++ and most libraries abort when they cannot allocate.
  aborted <- e$crashed & e$signal_name %in% c("ABRT", NA) |
    !e$ended & line$source %in% aborting & !e$halted
  list(
    verdict_rule(
      aborted & line$found & e$error_is_allocation & !line$source %in% "R" &
        (e$crashed | e$abrupt & !e$lines$killed$found),
      "out of memory", line$sure & (e$crashed | line$source %in% "C++"),
      "An allocation failed: ", quote_message(e$error),
      resource = refusing_resource(e)
    ),
    verdict_rule(
      e$status$verdict %in% "out of memory", "out of memory", TRUE, e$how, ".",
      resource = "memory"
    ),
    verdict_rule(
      e$sure_crash & !e$direct, "crashed", TRUE,
      "Its output has ", quote_message(e$lines$crash$text)
    ),
    verdict_rule(e$crashed, "crashed", e$direct, e$how, ".")
  )
}

# With `ulimit -v`, that is the limit which the system enforces by refusing.
refusing_resource <- function(e) {
  limited <- e$error_resource == "memory" & is.finite(e$virtual_limit)
  ifelse(limited, "address space", e$error_resource)
}

# The kernel killed it for memory.
kill_rules <- function(e) {
  line <- e$lines$memory_kill
  reported <- line$found & e$abrupt & !e$spared
  alone <- group_sum(e$abrupt & !e$alive %in% TRUE, e$jobs)[e$jobs$id] == 1
  # The line counts every kill in the step, such as a child's that the run saw.
  explained <- !is.na(e$killed_at) & !e$killed_at_end |
    e$other_killed & e$lines$killed$sure
  others_near <- group_any(e$abrupt & e$near, e$jobs)[e$jobs$id]
  cancelled <- e$lines$cancelled$found & !e$ended_before
  # Memory polling would have shown a climb to the limit.
  no_climb <- e$records_signals & e$limit_source %in% "cgroup" &
    !(e$share >= 0.5) %in% TRUE
  # The count may then have risen for a neighbour, at the same moment.
  others_held_it <- !e$near & !(e$child_killed_at == e$killed_at) %in% TRUE &
    !(e$own >= 0.3 * e$most_use) %in% TRUE
  list(
    verdict_rule(
      e$abrupt & e$ended & e$killed_at_end & !e$resting, "out of memory",
      e$signal_name %in% "KILL" & !others_held_it,
      how_it_ended(e), " when the kernel killed for memory ",
      ifelse(e$killed_on_node, "on its node.", "in its cgroup."),
      ifelse(e$near, memory_words(e), ""),
      resource = e$short_of
    ),
    verdict_rule(
      reported & (e$near | e$witnessed | line$scope %in% "process" & line$sure),
      "out of memory", !line$doubtful, scheduler_words(line), memory_words(e),
      resource = e$short_of
    ),
    verdict_rule(
      e$witnessed & (e$near | e$by_parent | !e$fresh), "out of memory",
      e$by_parent,
      "The log stops just as ",
      ifelse(e$by_parent, "its parent", "another run"),
      " saw the kernel kill for memory.", memory_words(e),
      resource = e$short_of
    ),
    verdict_rule(
      e$signalled & e$sender %in% c("earlyoom", "nohang"), "out of memory",
      e$direct, e$how, ", which ends processes when memory is short.",
      memory_words(e),
      resource = "node memory"
    ),
    verdict_rule(
      reported & !explained & !others_near & (alone | !e$between_tasks) &
        !(e$fresh & !line$in_own_file) & !(e$halted & !e$lines$killed$found),
      "out of memory",
      alone & !(e$other_killed | no_climb | cancelled | line$doubtful),
      scheduler_words(line), memory_words(e),
      resource = e$short_of
    )
  )
}
