# The columns of diagnose_runs(), from the evidence `e`, the `ruling` and the
# `faults`.

describe_runs <- function(log, e, ruling, faults) {
  verdict <- ruling$verdict
  size <- length(verdict)
  short <- verdict == "out of memory"
  orderly <- verdict %in% c("finished", "ended idle")
  stopped <- !orderly & verdict != "running"
  only <- function(x, holds) replace(x, !holds, NA)
  # The limit was reached in the task that got the scheduler's first signal.
  two_tasks <- stopped & !is.na(e$earlier_task) &
    verdict %in% c("out of memory", "time limit", "cancelled")
  moved <- two_tasks & !is.na(e$first_signal_phase)
  phase <- only(replace(e$phase, moved, e$earlier_task[moved]), !orderly)
  place <- place_in_code(log, e, verdict)
  place <- lapply(place, only, !orderly & !two_tasks)
  has_error <- stopped & (verdict == "failed" | short & !e$killed_at_end) &
    (e$recorded_error | e$lines$error$found & (e$error_is_allocation | !short))
  refused <- short & has_error & e$error_is_allocation
  waiting <- verdict == "running" & !phase %in% c(NA, default_phase) &
    e$idle_seconds >= long_wait_seconds
  killed <- coalesce(group_sum(
    e$kills$count * e$kills$own, list(id = e$kills$run, size = size)
  ), 0) - (short & e$killed_at_end & e$signal_name %in% "KILL")

  result <- list(
    run = e$run, name = e$name, host = e$host, job = e$job, verdict = verdict,
    certain = ruling$certain & !two_tasks & (!e$partial | verdict == "running"),
    phase = phase,
    peak = pmax(e$peak, only(e$most_use, short), na.rm = TRUE),
    memory_limit = e$memory_limit, oom_kills = e$oom_kills,
    evidence = ruling$evidence, array_task = e$array_task,
    signal = only(e$signal, stopped), error = only(e$error, has_error),
    call = place$call,
    faults = tabulate(faults$rows$row, size) + faults$recorded_children,
    died = ruling$died, secondary = !is.na(ruling$cause_row),
    succeeded_later = logical(size), who = label_runs(log),
    scheduler = e$scheduler,
    array_job = sub("_.*", "", only(job_labels(e), !is.na(e$array_task))),
    engine = e$engine, resource = only(ruling$resource, short),
    refused_bytes = only(e$error_bytes, refused),
    reported_use = e$reported_use,
    reported_limit = coalesce(only(e$error_limit, refused), e$reported_limit),
    lost_children = as.integer(pmax(killed, 0)),
    waiting_seconds = only(e$idle_seconds, waiting %in% TRUE),
    subject = rep("run", size), time = as.double(e$end),
    other_phase = only(ifelse(moved, e$phase, e$earlier_task), two_tasks),
    job_was_hit = e$lines$any_memory$found | e$lines$time_limit$found
  )
  dead <- which(result$died)
  result$succeeded_later[dead] <- succeeded_later(
    log, e, verdict == "finished" & result$faults == 0L, dead, phase[dead],
    e$end[dead]
  )
  remarks <- run_remarks(e, result, ruling$cause_row, two_tasks, place$source)
  result$evidence <- paste0(result$evidence, remarks)
  new_frame(result)
}

# The user's frames at the end of each run, or now: from the record of its end,
# else from what R printed, else from the last stack that was read.
place_in_code <- function(log, e, verdict) {
  # A climb to the limit is sampled up to the kill.
  current <- verdict == "running" | verdict == "out of memory" & e$near
  stack <- last_stacks(log, e, current)
  # The last stack is older than an error, and than a kill far from the limit.
  stale <- verdict %in% c("failed", "crashed") |
    verdict == "out of memory" & !e$near & !hung_after_kill(e)
  stack$call[stale] <- NA
  printed <- ifelse(
    verdict == "crashed", e$lines$crash$call, e$lines$error$call
  )
  has_error <- verdict == "out of memory" & e$error_is_allocation & !e$near
  printed[!(verdict %in% c("crashed", "failed") | has_error)] <- NA
  recorded <- !is.na(e$event_call) & verdict != "running"
  call <- ifelse(recorded, e$event_call, coalesce(printed, stack$call))
  source <- ifelse(
    recorded, e$event_source, replace(stack$source, !is.na(printed), NA)
  )
  list(
    call = shown_calls(as.character(call)),
    source = user_sources(call, source)
  )
}

shown_calls <- function(call) {
  call <- user_calls(call)
  replace(call, call %in% c("", "..."), NA)
}

# What a reader should know beside each verdict, each remark after a space.
run_remarks <- function(e, result, cause_row, two_tasks, source) {
  remarks <- character(length(cause_row))
  add <- function(holds, ...) {
    rows <- which(holds)
    if (length(rows) == 0L) {
      return()
    }
    words <- rep_len(paste0(" ", ...), length(holds))
    remarks[rows] <<- paste0(remarks[rows], words[rows])
  }
  verdict <- result$verdict
  short <- verdict == "out of memory"
  add(!is.na(source), "The last line known is ", format_label(source, 80L), ".")
  add(
    two_tasks,
    "A worker can outlive the scheduler's first signal, so the cause is in ",
    format_label(e$earlier_task, 80L), " or in ",
    format_label(phase_label(e$phase), 80L), "."
  )
  add(
    result$secondary, "This followed the death of ", result$who[cause_row], "."
  )
  add(
    !is.na(result$waiting_seconds), "It has used no CPU and done no I/O for ",
    format_seconds(result$waiting_seconds), "."
  )
  add(
    !short & e$oom_kills > 0, "The kernel killed ",
    format_plural(e$oom_kills, "other process", "other processes"),
    " in its cgroup for memory",
    ifelse(result$lost_children > 0L, ", such as a child.", ", not its own.")
  )
  add(
    !short & e$lines$any_memory$found & !(e$oom_kills > 0) %in% TRUE,
    "The scheduler reports a memory kill elsewhere in its job."
  )
  add(
    verdict == "finished" & e$lines$time_limit$found,
    "Its job reached the time limit afterwards."
  )
  add(
    !verdict %in% c("finished", "ended idle") & e$use >= 0.95 * e$memory_high,
    "It was at its soft limit of ", format_bytes(e$memory_high),
    " (memory.high), where the kernel slows a process down."
  )
  add(result$succeeded_later, "The task succeeded later.")
  add(
    is.na(e$start) & is.na(e$end) & !e$records_end & result$died,
    "It left no records."
  )
  add(
    !e$records_end & !is.na(result$phase) & !is.na(e$start),
    "This log has only samples, so a later phase may be missing."
  )
  add(e$partial, "Only part of its log was loaded.")
  remarks
}

describe_faults <- function(log, e, diagnosis, faults) {
  rows <- take_rows(diagnosis, faults$row)
  own <- setdiff(names(faults), "row")
  rows[own] <- faults[own]
  size <- nrow(rows)
  rows$call <- shown_calls(rows$call)
  rows$faults <- rep(1L, size)
  rows$lost_children <- as.integer(rows$subject == "child")
  rows[c("died", "secondary")] <- list(logical(size))
  rows$other_phase <- rep(NA_character_, size)
  rows$waiting_seconds <- rep(NA_real_, size)
  rows$succeeded_later <- rows$subject == "task" & succeeded_later(
    log, e, diagnosis$verdict == "finished", faults$row, faults$phase,
    faults$time
  )
  later <- rows$succeeded_later
  rows$evidence[later] <- paste(
    rows$evidence[later], "The task succeeded later."
  )
  rows
}
