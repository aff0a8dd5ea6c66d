# What the process recorded of its own end, and what was printed beside it.

crash_signals <- c("SEGV", "BUS", "ABRT", "ILL", "FPE", "TRAP", "SYS")

# Schedulers wait about this long between a signal and a harder one.
signal_grace_seconds <- 60

add_event_evidence <- function(e, log) {
  events <- log$events
  time <- as.double(events$time)
  run <- match(events$run, e$run)
  age <- e$end[run] - time
  went_on <- (e$last_task_start[run] > time) %in% TRUE
  last_of <- function(holds) last_row(log, events, which(holds))
  first_of <- function(holds) last_row(log, events, rev(which(holds)))
  is_error <- events$kind %in% c("error", "allocation")
  # on.exit(log_stop()) ends the run while an error is on its way to a handler.
  passing <- events$kind %in% "error" & e$ending[run] %in% "stop" & age <= 0.5
  error <- last_of(is_error & (events$fatal | passing) & !went_on)

  # Another library's handler may take a signal and then end the process, and a
  # scheduler kills one that is slow to stop.
  is_signal <- events$kind %in% "signal"
  name <- events$signal_name
  status <- exit_status_meaning(e$exit_code, e$signal)$signal[run]
  recent <- age <= signal_grace_seconds + e$interval[run]
  fits <- !went_on & is.na(error[run]) & ifelse(
    e$ended[run], recent & (status == events$signal | status == 9L),
    age <= unwinding_seconds + 1
  )
  signal <- coalesce(
    first_of(is_signal & events$fatal), last_of(is_signal & fits)
  )
  # R may be in the middle of exiting after an error when a signal comes.
  signal[which(time[error] < time[signal])] <- NA
  error[!is.na(signal)] <- NA
  first_signal <- first_of(is_signal & recent & name %in% c("INT", "TERM"))

  cause <- coalesce(error, signal)
  e$phase <- coalesce(events$phase[cause], e$phase)
  losses <- which(events$kind == "lost")
  e$was_lost <- is_lost_worker(e, run[losses], time[losses])
  e$between_tasks <- is_between_tasks(e) & !e$was_lost
  c(e, list(
    recorded_error = !is.na(error),
    error_is_fatal = events$fatal[error] %in% TRUE,
    error_message = without_explanation(events$message[error]),
    error_is_allocation = events$kind[error] %in% "allocation",
    error_resource = events$resource[error],
    error_bytes = events$bytes[error],
    recorded_signal = events$signal[signal],
    recorded_signal_name = name[signal],
    signal_is_fatal = events$fatal[signal] %in% TRUE,
    sender = events$sender[signal],
    sender_pid = events$sender_pid[signal],
    first_signal_phase = events$phase[first_signal],
    event_time = time[cause],
    event_call = events$call[cause],
    event_source = events$source[cause]
  ))
}

# Whether each run is a worker that its engine lost. The engine does not say
# which, so each loss that a `parent` (a row) recorded at a `time` is that of
# one child that had stopped by then: one in a task first, else the earliest.
is_lost_worker <- function(e, parent, time) {
  lost <- logical(length(e$run))
  has_quit <- e$exited_in_task & e$ending %in% "exit"
  open <- which((!e$ended | has_quit) & e$parent_row %in% parent)
  open <- open[order(e$ended[open], is_between_tasks(e)[open], e$end[open])]
  for (loss in order(time)) {
    fits <- e$parent_row[open] == parent[loss] & e$end[open] <= time[loss] + 0.5
    worker <- open[which(fits & !lost[open])[1L]]
    lost[worker[!is.na(worker)]] <- TRUE
  }
  lost
}

# In logs of 1.1.0, a parent's error ends with the diagnosis of its worker. That
# is no evidence about the parent.
without_explanation <- function(message) {
  sub("(?s)\\s+autometric: .*", "", message, perl = TRUE)
}

# `messages` with what the table of messages says about each.
explained_messages <- function(log) {
  messages <- log$messages
  meaning <- message_meanings(messages$text, messages$kind)
  added <- c("source", "scope", "detail", "bytes", "count")
  messages[added] <- meaning[added]
  messages$use <- coalesce(messages$use, meaning$use)
  messages$limit <- coalesce(messages$limit, meaning$limit)
  messages
}

# Adds `lines`: for each sort of message, each run's last one that counts, as a
# list of columns. `sure` says that the line is known to mark the run's end, and
# `doubtful` that it may not be about this run at all.
add_message_evidence <- function(e, log) {
  messages <- explained_messages(log)
  run <- match(messages$run, e$run)
  kind <- messages$kind
  ends_job <- messages$scope %in% "job"
  counts <- ends_job | !messages$last %in% FALSE & !messages$scope %in% "child"
  # R records the error that halts it, so one that is only printed is a child's.
  by_r <- messages$source %in% c("R", "rlang") & kind != "crash"
  counts[which(e$records_errors[run] & by_r)] <- FALSE
  last_of <- function(holds) last_row(log, messages, which(holds))
  halt <- last_of(counts & kind == "halted")
  # Finalizers run after R has halted, and their errors are not the cause.
  after_halt <- (seq_along(run) > halt[run]) %in% TRUE
  is_crash <- counts & kind == "crash"
  rows <- list(
    memory_limit = last_of(ends_job & kind == "oom"),
    memory_kill = last_of(counts & !ends_job & kind == "oom"),
    any_memory = last_of(kind == "oom"),
    time_limit = last_of(kind == "time limit"),
    cancelled = last_of(kind == "cancelled"),
    node_failure = last_of(kind == "node failure"),
    halted = halt,
    error = last_of(counts & kind %in% c("allocation", "error") & !after_halt),
    # The program's own report says more than the shell's.
    crash = coalesce(
      last_of(is_crash & messages$source != "shell" & messages$last),
      coalesce(last_of(is_crash & messages$last), last_of(is_crash))
    ),
    killed = last_of(counts & kind == "killed")
  )
  messages$sure <- messages$last
  messages$in_own_file <- messages$file == e$file[run]
  messages$doubtful <- messages$doubtful %||% logical(nrow(messages))
  flags <- c("sure", "in_own_file", "doubtful")
  columns <- c("text", "source", "scope", "detail", "call", flags)
  e$lines <- lapply(rows, function(row) {
    line <- lapply(messages[columns], `[`, row)
    line[flags] <- lapply(line[flags], `%in%`, TRUE)
    c(line, list(found = !is.na(row)))
  })
  for (column in c("use", "limit")) {
    stated <- replace(messages[[column]], kind != "oom", NA)
    e[[paste0("reported_", column)]] <- group_max(
      stated, by_run(log, messages$run)
    )
  }
  # A shell's report of some other process shows who else was killed.
  other <- kind == "killed" & messages$detail %in% "KILL" & is.na(messages$last)
  e$other_killed <- !is.na(e$pid) & (
    e$run %in% messages$run[other] | e$file %in% messages$file[other]
  )
  e$messages <- messages
  add_signal(add_final_error(e))
}

# The error that the run ended with, from its record or else from its output.
add_final_error <- function(e) {
  line <- e$lines$error
  text <- ifelse(e$recorded_error, e$error_message, line$text)
  is_memory <- e$error_is_allocation | is_allocation_error(text)
  meaning <- message_meanings(text, ifelse(is_memory, "allocation", "error"))
  e$error <- as.character(text)
  e$lost_peer <- meaning$detail %in% "lost"
  # Such words may only quote a server that has run out of memory itself.
  e$error_is_vague <- meaning$source %in% "any library" & !e$error_is_allocation
  e$error_is_allocation <- is_memory
  e$is_mistake <- meaning$detail %in% "mistake"
  e$error_bytes <- coalesce(e$error_bytes, meaning$bytes)
  e$error_limit <- meaning$limit
  # The recorder knows R's own refusals, and the table those of libraries.
  stated <- replace(meaning$detail, !is_memory, NA)
  e$error_resource <- as.character(ifelse(
    e$error_resource %in% "R heap", "R heap", coalesce(stated, "memory")
  ))
  e
}

# The signal that ended the run: from its end, else its own record, else what a
# shell or R printed. `direct` says that it is no guess.
add_signal <- function(e) {
  status <- exit_status_meaning(e$exit_code, e$signal)
  known <- signal_table()
  line <- e$lines$crash
  printed <- coalesce(line$detail, e$lines$killed$detail)
  printed[e$ended] <- NA
  status_name <- known$name[signal_row(status$signal)]
  # A kill that follows a softer signal only finishes what that began.
  recorded <- !is.na(e$recorded_signal) &
    (
      is.na(status$signal) | status$signal == e$recorded_signal |
        !e$signal_is_fatal
    )
  recorded <- recorded & !(status_name %in% "KILL" & !is.na(e$killed_at) &
    e$killed_at > e$event_time)
  e$signal <- as.integer(ifelse(
    recorded, e$recorded_signal,
    coalesce(status$signal, known$number[match(printed, known$name)])
  ))
  e$signal_name <- ifelse(
    recorded, e$recorded_signal_name, known$name[signal_row(e$signal)]
  )
  e$direct <- ifelse(
    recorded, e$signal_is_fatal | !e$exit_code %in% c(0L, NA), status$direct
  )
  e$status <- status
  e$how <- ifelse(
    recorded,
    paste0(
      "It received ", signal_words(e$signal, e$signal_name),
      ifelse(is.na(e$sender), "", paste(" from", format_label(e$sender)))
    ),
    ifelse(is.na(status$words), NA, paste("It", status$words))
  )
  e
}

# For each run, the stack at its end as `call` and `source`. A stack from an
# ordinary tick may be seconds old, so unless the run is `current`, only what
# the last two have in common is given.
last_stacks <- function(log, e, current) {
  stacks <- log$stacks
  time <- as.double(stacks$time)
  run <- match(stacks$run, e$run)
  in_phase <- which(!(time < e$phase_start[run]) %in% TRUE)
  in_phase <- in_phase[order(time[in_phase])]
  last <- last_row(log, stacks, in_phase)
  before <- last_row(log, stacks, setdiff(in_phase, last))
  # Stacks are read at most ten times a second.
  last[which(time[last] < e$sampled_at - 0.25)] <- NA
  last[run_omits(log$runs, "end")] <- NA
  call <- stacks$call[last]
  source <- stacks$source[last]
  old <- which(!is.na(call) & !current & e$interval > 0.25)
  call[old] <- shared_frames(call[old], stacks$call[before[old]])
  source[old] <- NA
  list(call = call, source = source)
}

shared_frames <- function(call, other) {
  frames <- Map(function(a, b) {
    same <- a == b[seq_along(a)]
    a[cumsum(!same %in% TRUE) == 0L]
  }, split_calls(call), split_calls(other))
  unname(join_frames(frames))
}

# "fit.R:12" for the innermost of the user's frames that has a source.
user_sources <- function(call, source) {
  found <- rep(NA_character_, length(call))
  rows <- which(!is.na(call) & !is.na(source))
  found[rows] <- vapply(rows, FUN.VALUE = "", function(row) {
    frames <- split_calls(call[row])[[1L]]
    sources <- split_calls(source[row])[[1L]][which(is_user_frame(frames))]
    utils::tail(c(NA, sources[!sources %in% c("", NA)]), 1L)
  })
  found
}
