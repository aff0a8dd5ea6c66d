# What a log says about the last moments of each run: a list of columns in the
# order of `runs`, for the rules in verdicts.R. The files evidence-*.R add what
# the samples, the events and the messages say. None of them gives a verdict.

gather_evidence <- function(log) {
  runs <- log$runs
  evidence <- as.list(runs)[names(table_columns$runs)]
  for (time in c("start", "end", "deadline")) {
    evidence[[time]] <- as.double(runs[[time]])
  }
  evidence$interval <- coalesce(runs$interval, 1)
  flags <- c("ended", "fork", "records_errors", "records_signals")
  evidence[flags] <- lapply(evidence[flags], `%in%`, TRUE)
  evidence$records_end <- records_end(log)
  evidence$is_command <- is_runner(runs)
  evidence$parent_row <- match(runs$parent, runs$run)
  evidence$partial <- run_omits(
    runs, c("end", "samples", "phases", "events", "messages")
  )
  # Without its events, a run is like one that recorded none.
  unknown <- run_omits(runs, c("end", "events"))
  evidence$records_errors[unknown] <- FALSE
  evidence$records_signals[unknown] <- FALSE

  log <- without_early_rows(log)
  evidence <- c(evidence, sample_evidence(log), phase_evidence(log))
  evidence$phase <- coalesce(evidence$phase, evidence$sampled_phase)
  evidence$kills <- memory_kills(log)
  evidence <- add_kill_evidence(evidence)
  evidence$is_worker <- is_crew(runs) | !is.na(runs$engine) | evidence$fork
  evidence$between_tasks <- is_between_tasks(evidence)
  evidence <- add_event_evidence(evidence, log)
  evidence <- add_message_evidence(evidence, log)
  evidence$earlier_task <- earlier_tasks(evidence)
  add_witnesses(add_memory_pressure(evidence))
}

# A worker can survive a scheduler's first signal and die of the second in its
# next task. This is the task that may have got the first, or NA. LSF sends
# SIGINT, SIGTERM and SIGKILL ten seconds apart.
earlier_tasks <- function(e) {
  by_lsf <- e$lines$memory_limit$source %in% "LSF" & !e$records_signals &
    !e$ended & e$end - e$previous_task_end <= 20 &
    (e$is_worker | e$name %in% "worker")
  task <- ifelse(by_lsf %in% TRUE, e$previous_task, e$first_signal_phase)
  as.character(
    replace(task, which(task == e$phase | task == default_phase), NA)
  )
}

# Rows from before a run's end say nothing of that end if the rest was not
# loaded.
without_early_rows <- function(log) {
  cut <- log$runs$run[run_omits(log$runs, "end")]
  if (length(cut) == 0L) {
    return(log)
  }
  for (name in c("samples", "phases", "stacks", "events")) {
    log[[name]] <- take_rows(log[[name]], which(!log[[name]]$run %in% cut))
  }
  log
}

# Whether silence is a death. It is also where a task was begun and never left.
records_end <- function(log) {
  phases <- log$phases
  log$runs$records_end %in% TRUE |
    log$runs$run %in% phases$run[phases$open & !phases$estimated]
}

by_run <- function(log, run) {
  list(id = match(run, log$runs$run), size = nrow(log$runs))
}

# For each run, the last of `rows` in `table`; NA if it has none.
last_row <- function(log, table, rows) {
  as.integer(group_last(rows, by_run(log, table$run[rows])))
}

is_crew <- function(runs) {
  grepl("^crew_", runs$name) | runs$engine %in% "crew"
}

is_between_tasks <- function(evidence) {
  outside <- evidence$phase %in% default_phase
  evidence$records_end & (
    outside & (evidence$had_tasks | evidence$is_worker) | evidence$inherited
  )
}

# How long R may take from an error to its exit.
unwinding_seconds <- 2

# Whether each row of `phases` is on record as the run's own work. The runner's
# baselines are not its command's.
is_own_phase <- function(log) {
  !log$phases$estimated %in% TRUE & !is_baseline(log)
}

phase_evidence <- function(log) {
  phases <- log$phases
  start <- as.double(phases$start)
  end <- start + phases$seconds
  own <- is_own_phase(log)
  is_task <- own & phases$phase != default_phase
  runs <- by_run(log, phases$run)
  last_of <- function(rows, ...) {
    keys <- lapply(list(...), `[`, rows)
    last_row(log, phases, rows[do.call(order, keys)])
  }

  # The innermost call that an error left, if the run ended with that error.
  last_success <- group_max(
    replace(end, !(is_task & phases$completed), NA), runs
  )
  unwound <- last_of(which(
    is_task & !phases$completed & !phases$open &
      end >= as.double(log$runs$end)[runs$id] - unwinding_seconds &
      !(end < last_success[runs$id] - 1e-5) %in% TRUE
  ), phases$depth, end)
  latest <- last_of(which(own & phases$count == 1), end, phases$depth)
  open <- last_of(which(own & phases$open), phases$depth)
  where <- coalesce(open, coalesce(unwound, latest))
  previous <- last_of(which(is_task & !phases$open & phases$depth == 1L), end)
  list(
    phase = phases$phase[where],
    phase_start = start[where],
    phase_resident = phases$resident_before[where],
    busy = (phases$seconds[where] > 1 &
      phases$cpu_seconds[where] > phases$seconds[where] / 2) %in% TRUE,
    inherited = is_inherited(log)[where] %in% TRUE,
    unwound = !is.na(unwound),
    exited_in_task = is_task[latest] %in% TRUE,
    had_tasks = group_any(is_task & !phases$open, runs),
    last_task_start = group_max(replace(start, !is_task, NA), runs),
    previous_task = phases$phase[previous],
    previous_task_end = end[previous]
  )
}
