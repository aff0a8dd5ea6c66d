# The rules that turn the evidence of evidence.R into verdicts. Each run gets
# the first rule that holds for it. vignettes/post-mortem.Rmd states them in
# words. Throughout, `e` is that evidence.

# `...` is pasted into the sentence of evidence, if some run needs it.
# `resource` is what ran out, for the verdict "out of memory".
verdict_rule <- function(holds, verdict, certain, ...,
                         resource = NA_character_) {
  list(
    holds = holds, verdict = verdict, certain = certain, resource = resource,
    evidence = function() paste0(...)
  )
}

judge <- function(e) {
  size <- length(e$run)
  none <- rep(NA_character_, size)
  ruling <- list(
    verdict = none, certain = logical(size), resource = none, evidence = none
  )
  rules <- c(
    list(verdict_rule(
      e$alive, "running", TRUE, "Its process is alive.", memory_words(e)
    )),
    limit_rules(e), crash_rules(e), kill_rules(e), stop_rules(e),
    error_rules(e), exit_rules(e), silence_rules(e)
  )
  for (rule in rules) {
    rows <- which(is.na(ruling$verdict) & rule$holds)
    if (length(rows) == 0L) next
    rule$evidence <- rule$evidence()
    for (part in names(ruling)) {
      ruling[[part]][rows] <- rep_len(rule[[part]], size)[rows]
    }
  }
  ruling$certain <- ruling$certain %in% TRUE
  ruling
}

# The ways in which a run can have ended, which several rules ask about.
add_ending <- function(e) {
  lines <- e$lines
  e$failed <- !e$exit_code %in% c(0L, NA) | !is.na(e$status$signal)
  e$halted <- lines$halted$found & !e$exit_code %in% 0L &
    (e$is_command | e$exit_code %in% c(1L, NA))
  e$signalled <- !is.na(e$signal) &
    !e$signal_name %in% c("KILL", crash_signals) &
    (e$ended | e$signal_is_fatal | !e$fresh & !e$near)
  # It wrote no end, or whoever watched it saw it disappear.
  e$abrupt <- !e$ended & !e$signal_is_fatal & !e$recorded_error |
    e$signal_name %in% "KILL" | e$vanished & !e$failed & is.na(e$exit_code)
  # Where errors are not recorded, on.exit(log_stop()) leaves only this trace.
  e$unwound <- e$unwound & !e$records_errors & is.na(e$exit_code)
  e$orderly <- e$ended & !(e$failed | e$abrupt | e$halted | e$signalled |
    e$recorded_error | e$unwound)
  # A process that records its signals would have recorded its crash.
  e$printed_crash <- lines$crash$found & (!e$ended | e$failed & e$is_command)
  e$sure_crash <- e$printed_crash & lines$crash$sure & !e$records_signals
  e$crashed <- e$sure_crash | e$status$verdict %in% "crashed" |
    e$recorded_signal_name %in% crash_signals & !e$fresh
  e$own_error <- !e$lost_peer &
    (e$recorded_error | e$halted & e$ended & lines$error$found)
  e$short_of <- ifelse(e$on_node, "node memory", "memory")

  # A line about the job says nothing of a run that had ended before.
  e$jobs <- new_groups(list(coalesce(job_labels(e), e$file)))
  outlived <- group_max(e$end, e$jobs)[e$jobs$id] - e$end
  early <- (e$end < job_deadline(e) - warning_seconds(e) - e$interval) %in% TRUE
  e$ended_before <- ifelse(
    e$orderly,
    early | outlived > e$interval + 1 & !e$exited_in_task,
    outlived > allowed_silence(e$interval) + signal_grace_seconds / 2
  ) %in% TRUE | e$crashed | e$own_error
  e$early <- early
  e
}

job_deadline <- function(e) {
  coalesce(e$deadline, e$start + e$time_limit)
}

# How long before the deadline a job may ask to be warned by a signal.
warning_seconds <- function(e) {
  pmin(pmax(0.1 * e$time_limit, 130, na.rm = TRUE), 900)
}

# A scheduler acts up to a minute or so after the deadline.
at_deadline <- function(e, seconds_before = 1) {
  late <- e$end - job_deadline(e)
  (late >= -e$interval - seconds_before & late <= 300) %in% TRUE
}

# A line in quotes, at the end of a sentence.
quote_message <- function(text) {
  paste0("\"", format_label(sub("[.]?\\s*$", "", text), 200L), "\".")
}

scheduler_words <- function(line) {
  who <- ifelse(line$source %in% "Linux", "The kernel", "The scheduler")
  paste(who, "wrote", quote_message(line$text))
}

memory_words <- function(e) {
  on_node <- e$on_node & !is.na(e$node_use)
  words <- paste0(
    " Memory was last at ", format_bytes(e$use), ", ", format_percent(e$share),
    ifelse(e$limit_source %in% "node", " of the node's ", " of the limit of "),
    format_bytes(e$memory_limit), "."
  )
  words[on_node] <- paste0(
    " It last held ", format_bytes(e$own[on_node]), ", and ",
    format_bytes((e$node_memory - e$node_use)[on_node]), " of the node's ",
    format_bytes(e$node_memory[on_node]), " was available."
  )
  ifelse(is.na(e$share) & !on_node, "", words)
}

# "It exited with code 3", or failing that `otherwise`.
how_it_ended <- function(e, otherwise = "The log stops without an end") {
  coalesce(e$how, ifelse(e$vanished, "The process disappeared", otherwise))
}

# Someone asked it to stop.
stop_rules <- function(e) {
  lines <- e$lines
  name <- e$signal_name
  line_applies <- !e$orderly & !e$ended_before
  cancelled <- lines$cancelled$found & line_applies
  daemons <- "^(slurm|pbs_|sge_|s?res$|sbatchd)"
  from_scheduler <- grepl(daemons, e$sender)
  may_be_scheduler <- !is.na(e$scheduler) & (from_scheduler | is.na(e$sender))
  # R halts without an error only when it is interrupted.
  interrupted <- e$halted & !lines$error$found & lines$halted$in_own_file &
    is.na(e$last_error)
  warned <- name %in% c("INT", "USR1", "USR2") | interrupted
  sge <- e$scheduler %in% "sge"
  # R exits with code 2 after SIGUSR1.
  soft_limit <- name %in% c("USR1", "USR2") & e$scheduler %in% c("lsf", "sge") |
    sge & e$ending %in% "exit" & e$exit_code %in% 2L & !e$records_signals
  idle <- e$between_tasks & !(e$busy & !e$fork) & !e$is_command
  dismissed <- ifelse(
    e$is_worker, e$signalled | cancelled,
    e$signalled & name %in% "TERM" & !from_scheduler & !cancelled
  )
  asks_to_stop <- signal_table()$verdict[signal_row(e$signal, name)]
  asks_to_stop <- e$signalled & asks_to_stop %in% "cancelled"
  how <- how_it_ended(e, "R was interrupted")
  list(
    verdict_rule(
      idle & dismissed,
      "ended idle", FALSE, "It was stopped between tasks."
    ),
    verdict_rule(
      cancelled, "cancelled",
      !lines$cancelled$doubtful &
        (e$abrupt | e$signalled | lines$cancelled$source %in% "LSF"),
      scheduler_words(lines$cancelled)
    ),
    verdict_rule(
      lines$node_failure$found & line_applies, "unknown", FALSE,
      "Its node failed: ", quote_message(lines$node_failure$text)
    ),
    verdict_rule(
      name %in% "XCPU" & sge & !(e$cpu_seconds >= 60) %in% TRUE,
      "out of memory", FALSE, how, " after only ",
      format_seconds(e$cpu_seconds),
      " of CPU time, which is how Grid Engine enforces s_vmem.",
      resource = "memory"
    ),
    verdict_rule(name %in% "XCPU", "time limit", e$direct & !sge, how, "."),
    verdict_rule(
      (e$signalled | name %in% "KILL" & e$ended) & at_deadline(e) |
        warned & at_deadline(e, warning_seconds(e)),
      "time limit", FALSE, how, " at the job's time limit."
    ),
    verdict_rule(
      soft_limit, "time limit", FALSE,
      how, ", as when this scheduler warns of the time limit."
    ),
    verdict_rule(
      (e$signalled | interrupted) & may_be_scheduler &
        e$limit_source %in% "scheduler" & e$share >= 1,
      "out of memory", FALSE, how, " while it was over its request.",
      memory_words(e),
      resource = "memory"
    ),
    # Libraries give up in this way too, as OpenBLAS does without its threads.
    verdict_rule(
      asks_to_stop & e$sender_pid == e$pid, "cancelled", FALSE,
      "It sent itself ", signal_words(e$signal, name), "."
    ),
    # Schedulers use the same signals at their limits.
    verdict_rule(
      asks_to_stop | interrupted,
      "cancelled", e$direct & (!may_be_scheduler | e$early), how, "."
    )
  )
}

# It stopped with an error.
error_rules <- function(e) {
  line <- e$lines$error
  # R writes its end when it halts. Without one, the halt may be a child's.
  halted <- e$halted & (e$ended | !e$lines$killed$found & !e$near)
  sure_halt <- halted & e$lines$halted$sure & (e$ended | !e$records_end)
  # A line in another file may be any earlier child's.
  printed <- line$found & (halted | e$failed & !line$source %in% "R") &
    (line$in_own_file | e$exit_code %in% c(1L, NA))
  sure_line <- line$sure & e$exit_code %in% c(1L, NA) &
    (sure_halt | e$is_command) &
    (
      line$in_own_file | e$is_command | !e$ending %in% "exit" |
        !is.na(e$last_error)
    )
  halted_after <- ifelse(
    e$recorded_error & !e$error_is_fatal, "The log ends with", "R halted after"
  )
  stopped <- e$recorded_error | halted | e$failed & !e$abrupt | e$unwound
  after_kill <- e$end - e$child_killed_at <= 5 & !e$is_mistake |
    e$lost_peer & (e$killed_at >= e$phase_start |
      e$lines$memory_kill$found & is.na(e$oom_kills))
  # An allocation that R printed and then outlived is not the last error's
  # cause.
  survived <- e$run %in% e$messages$run[e$messages$kind == "allocation"]
  list(
    verdict_rule(
      e$error_is_allocation & (e$recorded_error | printed), "out of memory",
      (e$error_is_fatal | sure_line) & !e$error_is_vague,
      "An allocation failed", ifelse(is.na(e$error), ".", ": "),
      ifelse(is.na(e$error), "", quote_message(e$error)),
      resource = refusing_resource(e)
    ),
    verdict_rule(
      stopped & after_kill & !e$lost_recorded_child, "out of memory", FALSE,
      "It failed after the kernel killed a process ",
      ifelse(e$killed_on_node, "on its node", "in its cgroup"), " for memory.",
      resource = e$short_of
    ),
    verdict_rule(
      e$last_error %in% "allocation" & !e$records_errors & !survived &
        !line$found,
      "out of memory", FALSE,
      e$how, ", and R's last error was a failed allocation.",
      resource = refusing_resource(e)
    ),
    verdict_rule(
      stopped & e$is_worker & e$between_tasks &
        (e$lost_peer | abs(e$end - e$end[e$parent_row]) <= unwinding_seconds),
      "ended idle", FALSE, "It lost its connection between tasks."
    ),
    verdict_rule(
      e$recorded_error | halted, "failed",
      e$error_is_fatal | sure_halt | e$failed,
      ifelse(
        is.na(e$error), "R halted after an error.",
        paste(halted_after, quote_message(e$error))
      )
    ),
    verdict_rule(
      e$unwound & !e$abrupt, "failed", FALSE,
      "Its last task did not complete, and the log ends right after it."
    )
  )
}

# What the end record says.
exit_rules <- function(e) {
  killed <- e$ended & e$abrupt
  line <- e$lines$error
  # Older logs record neither SIGUSR2 nor, on some systems, the exit code.
  unsure <- e$ending %in% "exit" & ifelse(
    is.na(e$exit_code), !e$records_errors,
    e$exited_in_task & !e$records_signals & e$scheduler %in% c("lsf", "sge")
  )
  list(
    verdict_rule(
      killed & e$near & !e$spared, "out of memory", FALSE,
      how_it_ended(e), ".", memory_words(e),
      resource = e$short_of
    ),
    verdict_rule(
      killed & e$failed, "unknown", FALSE, e$how, ".", memory_words(e),
      ifelse(e$spared, " No memory kill was counted at the time.", "")
    ),
    verdict_rule(
      e$failed, "failed", TRUE, e$how,
      ifelse(line$found, paste(" after", quote_message(line$text)), ".")
    ),
    verdict_rule(
      e$was_lost & e$ended, "failed", FALSE,
      "It quit in the middle of a task, and its engine got no result."
    ),
    verdict_rule(
      killed, "finished", FALSE,
      "The watched process exited; its exit code is not on record."
    ),
    verdict_rule(
      e$ended, "finished", !unsure,
      ifelse(
        e$exit_code %in% 0L, "It exited with code 0.", "Its end is on record."
      )
    )
  )
}

# No end, and no word from the scheduler.
silence_rules <- function(e) {
  stops <- "The log stops without an end."
  list(
    verdict_rule(
      e$fresh, "running", FALSE, "Its log was written moments ago.",
      memory_words(e)
    ),
    verdict_rule(
      e$near & !e$spared, "out of memory", FALSE, stops, memory_words(e),
      resource = e$short_of
    ),
    verdict_rule(
      e$killed_at >= e$end - 1 & !e$resting & !e$spared &
        !(e$own < 0.1 * e$memory_limit) %in% TRUE,
      "out of memory", FALSE,
      "The log stops just after the kernel killed for memory.", memory_words(e),
      resource = e$short_of
    ),
    verdict_rule(
      e$printed_crash, "crashed", FALSE,
      "Its output has ", quote_message(e$lines$crash$text)
    ),
    verdict_rule(
      e$error_is_allocation & !e$lines$error$source %in% "R" & !e$records_end,
      "out of memory", FALSE, "An allocation failed: ", quote_message(e$error),
      resource = refusing_resource(e)
    ),
    verdict_rule(
      at_deadline(e), "time limit", FALSE,
      "The log stops at the job's time limit."
    ),
    verdict_rule(
      e$between_tasks & !(e$busy & !e$fork), "ended idle", FALSE,
      "The log stops between tasks, with no sign of trouble."
    ),
    verdict_rule(
      e$lines$killed$found, "unknown", FALSE,
      "Its output has ", quote_message(e$lines$killed$text),
      " Nothing says who did that.", memory_words(e)
    ),
    verdict_rule(
      e$was_lost, "unknown", FALSE,
      "Its engine lost it, and nothing says why.", memory_words(e)
    ),
    verdict_rule(
      e$records_end, "unknown", FALSE,
      "The log stops without an end, and nothing says why.", memory_words(e)
    ),
    verdict_rule(
      TRUE, "unknown", FALSE, "This kind of log does not record an end."
    )
  )
}
