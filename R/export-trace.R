# The Trace Event Format, which Perfetto and chrome://tracing open. Each run is
# a process, numbered from 1 because real pids repeat across hosts. Times are
# whole microseconds since the first record, so that sums of them are exact.

# The columns of `samples` that become counters.
trace_counter_columns <- c(
  "core", "resident", "virtual", "swap", "tree_memory", "cgroup_memory",
  "tree_cpu_seconds", "read_bytes", "write_bytes", "threads"
)

write_trace <- function(log, tables, path) {
  for (table in setdiff(names(log), c("runs", tables %||% names(log)))) {
    log[[table]] <- new_table(table)
  }
  times <- list(
    log$runs$start, log$phases$start, log$samples$time, log$system$time,
    log$values$time
  )
  origin <- min(
    vapply(times, function(x) min(as.double(x), Inf, na.rm = TRUE), 0)
  )
  ids <- unique(unlist(lapply(log, function(table) unique(table$run))))
  place <- function(run, time) {
    list(pid = match(run, ids), ts = round((as.double(time) - origin) * 1e6))
  }
  with_output(path, function(connection) {
    write_utf8("{\"traceEvents\":[", connection)
  })
  emit <- event_writer(path)
  trace_names(emit, log$runs, ids)
  trace_phases(emit, log$phases, place, path)
  trace_endings(emit, log$runs, place)
  trace_signals_and_errors(emit, log$events, place)
  trace_counters(path, log, place)
  append_lines(path, paste0(
    "],\"displayTimeUnit\":\"ms\",\"otherData\":",
    json_rows(list(origin = as_time(origin))), "}"
  ))
}

# A line for each row of the columns in `...`, with spaces between them.
append_lines <- function(path, ...) {
  write_columns(
    new_frame(lapply(list(...), rep_len, length(..1)), length(..1)), path,
    append = TRUE, quote = FALSE, sep = " ", eol = "\n"
  )
}

# Gives a function that writes an event for each element of `fields$pid`. Other
# fields and arguments may be single values.
event_writer <- function(path) {
  first <- ""
  function(fields, args) {
    for (rows in row_blocks(length(fields$pid))) {
      block <- function(columns) {
        lapply(columns, function(x) x[pmin(rows, length(x))])
      }
      events <- json_rows(c(block(fields), list(args = new_frame(block(args)))))
      append_lines(path, c(first, rep(",", length(rows) - 1L)), events)
      first <<- ","
    }
  }
}

# The main thread of a process has the process's own id.
trace_names <- function(emit, runs, ids) {
  run <- take_rows(runs, match(ids, runs$run))
  details <- paste0(
    ifelse(is.na(run$host), "", paste0(run$host, ", ")),
    ifelse(is.na(run$pid), "", sprintf("pid %d, ", run$pid))
  )
  name <- paste0(coalesce(run$name, "run"), " (", details, ids, ")")
  pid <- seq_along(ids)
  emit(list(ph = "M", pid = pid, name = "process_name"), list(name = name))
  emit(
    list(ph = "M", pid = pid, tid = pid, name = "thread_name"),
    list(name = "phases")
  )
}

trace_phases <- function(emit, phases, place, path) {
  phases <- take_rows(phases, which(!phases$phase %in% default_phase))
  phases$depth <- coalesce(phases$depth, 1L)
  at <- place(phases$run, phases$start)
  phases$seconds[!is.finite(phases$seconds)] <- NA
  at$dur <- pmax(round(phases$seconds * 1e6), 0, na.rm = TRUE)
  untimed <- which(is.na(phases$start))
  if (length(untimed) > 0L) {
    laid <- end_to_end(take_rows(phases, untimed))
    at$ts[untimed] <- laid$ts
    at$dur[untimed] <- laid$dur
    for (name in c("resident", "virtual")) {
      after <- phases[[paste0(name, "_after")]][untimed]
      end <- list(pid = at$pid[untimed], ts = laid$ts + laid$dur)
      put_counter(path, end, name, "bytes", after)
    }
  }
  rows <- order(at$pid, at$ts, -at$dur, phases$depth)
  phases <- take_rows(phases, rows)
  at <- take_rows(at, rows)
  folded <- coalesce(phases$count, 1) > 1
  nested <- !folded
  nested[!folded] <- nests(take_rows(at, which(!folded)))
  events <- c(at, list(
    tid = at$pid, name = phases$phase,
    cat = c("phase", "folded")[folded + 1L]
  ))
  args <- c(list(count = coalesce(phases$count, 1)), phases[c(
    "completed", "open", "seconds", "cpu_seconds", "peak", "resident_growth",
    "virtual_growth", "step", "event_run", "subrun", "event"
  )])
  rows <- which(nested)
  emit(c(ph = "X", take_rows(events, rows)), take_rows(args, rows))
  rows <- which(!nested)
  put_async(emit, take_rows(events, rows), take_rows(args, rows))
}

# Aggregated calls have a total time but no one place, so they overlap others.
# Only async slices may, and viewers give them tracks of their own.
put_async <- function(emit, events, args) {
  begin <- c(
    events[names(events) != "dur"],
    list(id = sprintf("0x%x", seq_len(nrow(events))))
  )
  emit(c(ph = "b", begin), args)
  begin$ts <- begin$ts + events$dur
  emit(c(ph = "e", begin), args["count"])
}

# Slices on a thread must lie wholly inside or outside one another. Given them
# in order of process, start and falling length, this says which ones do.
nests <- function(at) {
  pid <- at$pid
  start <- at$ts
  end <- start + at$dur
  fits <- logical(length(pid))
  stack <- integer(length(pid))
  top <- 0L
  for (row in seq_along(pid)) {
    if (top > 0L && pid[stack[top]] != pid[row]) top <- 0L
    while (top > 0L && end[stack[top]] <= start[row]) {
      top <- top - 1L
    }
    fits[row] <- top == 0L || end[row] <= end[stack[top]]
    if (fits[row]) {
      top <- top + 1L
      stack[top] <- row
    }
  }
  fits
}

# Places for calls without a clock: one after the other, with nested ones inside
# the call before them. One that was not timed takes a microsecond.
end_to_end <- function(phases) {
  rows <- order(match(phases$run, phases$run))
  first <- !duplicated(phases$run[rows])
  outer <- first | phases$depth[rows] <= 1L
  block <- cumsum(outer)
  dur <- pmax(round(phases$seconds[rows] * 1e6), 1, na.rm = TRUE)
  inner <- dur * !outer
  dur[outer] <- pmax(dur[outer], rowsum(inner, block)[, 1L])
  # How much of `x` came before each element, since the last of `starts`.
  since <- function(x, starts) {
    before <- cumsum(x) - x
    before - before[starts][cumsum(starts)]
  }
  ts <- since(dur[outer], first[outer])[block] + since(inner, outer)
  list(ts = ts[order(rows)], dur = dur[order(rows)])
}

trace_endings <- function(emit, runs, place) {
  runs <- take_rows(runs, which(!is.na(runs$end)))
  at <- place(runs$run, runs$end)
  ended <- runs$ended %in% TRUE
  name <- c("last record", "end")[ended + 1L]
  emit(
    c(list(ph = "i", s = "t", tid = at$pid, name = name, cat = "run"), at),
    c(list(ended = ended), runs[c("ending", "exit_code", "signal", "peak")])
  )
}

trace_signals_and_errors <- function(emit, events, place) {
  events <- take_rows(events, which(!is.na(events$time)))
  at <- place(events$run, events$time)
  name <- trimws(paste(events$kind, coalesce(events$signal_name, "")))
  emit(
    c(list(ph = "i", s = "t", tid = at$pid, name = name, cat = "event"), at),
    events[c("fatal", "sender", "message", "bytes", "call")]
  )
}

trace_counters <- function(path, log, place) {
  samples <- log$samples
  at <- place(samples$run, samples$time)
  other <- which(samples$pid != log$runs$pid[match(samples$run, log$runs$run)])
  prefix <- character(nrow(samples))
  prefix[other] <- sprintf("pid %d ", samples$pid[other])
  for (name in trace_counter_columns) {
    track <- each_distinct(prefix, function(prefix) paste0(prefix, name))
    unit <- coalesce(column_unit("samples", name), "count")
    put_counter(path, at, track, unit, samples[[name]])
  }
  at <- place(log$system$run, log$system$time)
  for (name in setdiff(names(log$system), c("run", "time"))) {
    put_counter(path, at, paste("system", name), "value", log$system[[name]])
  }
  values <- log$values
  at <- place(values$run, values$time)
  put_counter(path, at, values$name, "value", values$value)
}

# A viewer names the track after `name` and `unit`. A counter keeps its value
# until the next event, so those that repeat it are left out, but for the last.
put_counter <- function(path, at, name, unit, value) {
  rows <- which(is.finite(value) & !is.na(at$ts))
  name <- rep_len(name, length(value))
  rows <- rows[order(at$pid[rows], match(name, name)[rows])]
  repeats <- at$pid[rows] == lag(at$pid[rows]) & name[rows] == lag(name[rows]) &
    value[rows] == lag(value[rows])
  is_last <- !duplicated(
    data.table::rleid(at$pid[rows], name[rows]),
    fromLast = TRUE
  )
  rows <- rows[!repeats %in% TRUE | is_last]
  if (length(rows) == 0L) {
    return()
  }
  # Counters are nearly all of a trace, so their numbers never become R's
  # strings. They follow the names of the processes, hence the comma.
  opening <- each_distinct(name[rows], function(name) {
    named <- json_rows(list(name = coalesce(name, "")))
    paste0(",{\"ph\":\"C\",", substr(named, 2L, nchar(named) - 1L), ",\"pid\":")
  })
  append_lines(
    path, opening, at$pid[rows], ",\"ts\":", exact_numbers(at$ts[rows]),
    paste0(",\"args\":{\"", unit, "\":"), exact_numbers(value[rows]), "}}"
  )
}
