# Faults: what went wrong in a run without ending it. Each function gives rows
# of new_faults(). `e` is the evidence of evidence.R, and `ruling` the verdicts.

# `row` is the run's, and `subject` says what failed: a "child" or a "task".
new_faults <- function(row, subject, verdict, certain, evidence, time = NA,
                       phase = NA, signal = NA, error = NA, call = NA,
                       resource = NA, refused_bytes = NA) {
  fill <- function(x, type) rep_len(as.vector(x, type), length(row))
  texts <- list(
    subject = subject, verdict = verdict, evidence = evidence, phase = phase,
    error = error, call = call, resource = resource
  )
  new_frame(c(
    lapply(texts, fill, "character"),
    list(
      row = as.integer(row), certain = fill(certain, "logical"),
      time = fill(time, "double"), signal = fill(signal, "integer"),
      refused_bytes = fill(refused_bytes, "double")
    )
  ))
}

find_faults <- function(log, e, ruling) {
  size <- length(e$run)
  # A child that has a log of its own has a row of its own.
  is_child <- ruling$died & is.na(ruling$cause_row)
  recorded <- tabulate(e$parent_row[is_child], size)
  # So has a worker with the same cgroup that was killed at the time.
  killed <- beyond_count(killed_children(e, ruling), recorded)
  reported <- reported_children(e, ruling)
  known <- recorded + tabulate(killed$row, size)
  reported <- beyond_count(reported, known)
  lost <- beyond_count(lost_forks(log, e), known + tabulate(reported$row, size))
  faults <- rbind(killed, reported, lost, failed_tasks(log, e, ruling))
  faults <- take_rows(faults, order(faults$row, faults$time))
  list(rows = faults, recorded_children = recorded)
}

# The faults of each run after its first `count`.
beyond_count <- function(faults, count) {
  faults <- take_rows(faults, order(faults$row))
  place <- seq_along(faults$row) - match(faults$row, faults$row)
  take_rows(faults, which(place >= count[faults$row]))
}

killed_children <- function(e, ruling) {
  kills <- e$kills
  run <- kills$run
  # The kill that a run died of is its verdict, and no fault beside it.
  is_cause <- ruling$verdict[run] == "out of memory" &
    !e$error_is_allocation[run] &
    kills$time == e$killed_at[run] & (e$killed_at_end[run] | !e$near[run])
  count <- ifelse(kills$own, pmin(kills$count - is_cause, 1000), 0)
  rows <- rep(seq_along(run), count)
  new_faults(
    run[rows], "child", "out of memory", FALSE,
    "The kernel killed a process for memory while the run had children.",
    time = kills$time[rows], phase = kills$phase[rows], signal = 9L,
    resource = ifelse(e$on_node[run[rows]], "node memory", "memory")
  )
}

# A fork prints R's report of a crash, and mclapply() warns of missing results.
reported_children <- function(e, ruling) {
  messages <- e$messages
  run <- match(messages$run, e$run)
  went_on <- messages$last %in% FALSE |
    ruling$verdict[run] != "crashed" & e$ended[run]
  crashes <- which(messages$kind == "crash" & messages$source == "R" & went_on)
  warnings <- which(messages$scope == "child" & !is.na(run))
  cores <- captured(messages$text[warnings], "cores? ([0-9, ]+)")
  count <- coalesce(messages$count[warnings], lengths(strsplit(cores, ",")))
  faults <- function(rows, verdict, ...) {
    new_faults(
      run[rows], "child", verdict, FALSE,
      paste("Its output has", quote_message(messages$text[rows])),
      time = messages$time[rows], ...
    )
  }
  known <- signal_table()
  crashed <- faults(
    crashes, "crashed",
    signal = known$number[match(messages$detail[crashes], known$name)],
    call = messages$call[crashes]
  )
  missing <- faults(rep(warnings, pmin(count, 1000)), "unknown")
  rbind(crashed, beyond_count(missing, tabulate(crashed$row, length(e$run))))
}

lost_forks <- function(log, e) {
  events <- log$events
  rows <- which(events$kind == "lost" & events$resource == "fork")
  new_faults(
    match(events$run[rows], e$run), "child", "unknown", FALSE,
    "A fork ended without delivering its result.",
    time = events$time[rows], phase = events$phase[rows]
  )
}

# Errors that runs outlived, as recorded or else as printed.
survived_errors <- function(log, e, ruling) {
  events <- log$events
  cause_time <- e$event_time[match(events$run, e$run)]
  recorded <- which(
    events$kind %in% c("error", "allocation", "caught") &
      !events$fatal %in% TRUE &
      !(as.double(events$time) >= cause_time) %in% TRUE
  )
  messages <- e$messages
  run <- match(messages$run, e$run)
  # crew prints the error of a task that fails.
  by_crew <- is_crew(e)[run] & startsWith(messages$text, "Error: ")
  on_record <- e$records_errors[run] & messages$source %in% "R"
  printed <- which(
    (messages$last %in% FALSE | !is_death(ruling$verdict)[run]) & !is.na(run) &
      ifelse(messages$kind == "allocation", !on_record, by_crew)
  )
  text <- c(events$message[recorded], messages$text[printed])
  text <- without_explanation(text)
  is_memory <- c(
    events$kind[recorded], messages$kind[printed]
  ) == "allocation" |
    is_allocation_error(text)
  meaning <- message_meanings(text, ifelse(is_memory, "allocation", "error"))
  none <- rep(NA, length(printed))
  new_frame(list(
    row = c(match(events$run[recorded], e$run), run[printed]),
    time = c(
      as.double(events$time[recorded]), as.double(messages$time[printed])
    ),
    phase = c(events$phase[recorded], none),
    recorded = seq_along(text) <= length(recorded),
    error = text, is_memory = is_memory,
    # The run went on, so whoever halted next was its child.
    by_child = c(
      logical(length(recorded)), lead(messages$kind)[printed] == "halted"
    ),
    call = c(events$call[recorded], messages$call[printed]),
    bytes = coalesce(c(events$bytes[recorded], none), meaning$bytes),
    resource = coalesce(c(events$resource[recorded], none), meaning$detail)
  ))
}

# Tasks that an error left, and tasks in which an allocation was refused, since
# engines catch that error and then complete the task.
failed_tasks <- function(log, e, ruling) {
  phases <- log$phases
  run <- match(phases$run, e$run)
  start <- as.double(phases$start)
  end <- start + phases$seconds
  errors <- survived_errors(log, e, ruling)
  calls <- which(is_own_phase(log) & run %in% errors$row)
  in_call <- function(group, wanted) {
    calls[last_before(group, start[calls], wanted, errors$time + 1e-5)]
  }
  task <- ifelse(
    errors$recorded,
    in_call(
      paste(run[calls], phases$phase[calls]), paste(errors$row, errors$phase)
    ),
    in_call(run[calls], errors$row)
  )
  task[is.na(errors$time)] <- NA
  errors$phase <- coalesce(errors$phase, phases$phase[task])
  in_task <- ifelse(
    is.na(errors$phase), e$had_tasks[errors$row], errors$phase != default_phase
  )
  # A script that goes on past an error has a fault even outside any task.
  counts <- in_task | errors$recorded & !errors$is_memory

  left <- which(
    is_own_phase(log) & phases$depth > 0L & !phases$completed & !phases$open
  )
  left <- left[order(run[left], end[left], -phases$depth[left])]
  # One error leaves every phase around it.
  same_error <- run[left] == lag(run[left]) & start[left] <= lag(start[left]) &
    end[left] - lag(end[left]) < 1
  left <- left[!same_error %in% TRUE]
  untied <- which(counts & is.na(task))
  tasks <- union(left, task[counts & !is.na(task)])
  # The task that a run died in is told by its verdict.
  owner <- run[tasks]
  unwound <- e$ended[owner] & phases$phase[tasks] == e$phase[owner] &
    end[tasks] >= e$end[owner] - unwinding_seconds
  dying <- is_death(ruling$verdict)[owner] &
    (phases$open[tasks] | end[tasks] >= e$event_time[owner] | unwound)
  tasks <- as.integer(tasks[!dying %in% TRUE])

  # A refused allocation says more than the errors that follow from it.
  ranked <- order(!errors$is_memory, -seq_along(task))
  error <- take_rows(errors, c(ranked[match(tasks, task[ranked])], untied))
  is_memory <- error$is_memory %in% TRUE
  row <- c(run[tasks], errors$row[untied])
  resource <- refusing_resource(list(
    error_resource = coalesce(error$resource, "memory"),
    virtual_limit = e$virtual_limit[row]
  ))
  new_faults(
    row, ifelse(error$by_child %in% TRUE, "child", "task"),
    ifelse(is_memory, "out of memory", "failed"),
    !error$recorded %in% FALSE,
    ifelse(
      is.na(error$error),
      ifelse(is_memory, "An allocation failed.", "The task did not complete."),
      paste(
        ifelse(is_memory, "An allocation failed:", "The task stopped with"),
        quote_message(error$error)
      )
    ),
    time = c(end[tasks], errors$time[untied]),
    phase = c(phases$phase[tasks], errors$phase[untied]),
    error = error$error, call = error$call,
    resource = replace(resource, !is_memory, NA),
    refused_bytes = replace(error$bytes, !is_memory, NA)
  )
}
