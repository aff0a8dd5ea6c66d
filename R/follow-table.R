# The table of log_follow().

table_display <- function(in_place = can_redraw()) {
  shown <- character()
  function(log, diagnosis, damaged) {
    lines <- follow_lines(follow_table(log, diagnosis), damaged)
    if (identical(lines, shown)) {
      return()
    }
    if (in_place) {
      # A wrapped line would throw off the count of lines to go back.
      cat(sprintf("\033[%dA\033[J", length(shown))[length(shown) > 0L])
      writeLines(strtrim(lines, getOption("width") - 1L))
    } else {
      writeLines(c(""[length(shown) > 0L], lines))
    }
    utils::flush.console()
    shown <<- lines
  }
}

can_redraw <- function() {
  isatty(stdout()) && !Sys.getenv("TERM") %in% c("", "dumb")
}

# Each run as it was last seen: deaths, then the running, then the rest.
follow_table <- function(log, diagnosis) {
  runs <- overview_runs(log, diagnosis)
  runs <- take_rows(runs, order(!runs$died, runs$verdict != "running"))
  samples <- tree_samples(log)
  own <- list(id = match(samples$run, runs$run), size = nrow(runs))
  memory <- group_last(sample_memory(samples), own)
  present <- runs$died | runs$verdict == "running"
  now <- function(x) replace(x, !present, NA)
  runs$seconds <- as.double(runs$end) - as.double(runs$start)
  runs$cores <- now(last_cores(samples, own, runs))
  runs$memory <- now(memory)
  runs$share <- now(limit_share(memory, group_last(samples$virtual, own), runs))
  runs
}

# The tree's CPU use over about the last tick. Between two samples that follow
# each other closely, a rate would be mostly noise.
last_cores <- function(samples, own, runs) {
  time <- as.double(samples$time)
  last <- group_last(seq_along(time), own)
  early <- time <= (time[last] - coalesce(runs$interval, 0) / 2)[own$id]
  first <- group_last(ifelse(early, seq_along(time), NA), own)
  ends <- c(first, last)
  run <- rep(seq_len(own$size), 2L)
  cores <- counter_rate(samples$tree_cpu_seconds[ends], time[ends], run)
  cores <- cores[own$size + seq_len(own$size)]
  cores <- coalesce(cores, group_last(samples$core / 100, own))
  pmin(cores, coalesce(runs$node_cores, Inf))
}

follow_lines <- function(table, damaged = 0, most = 20L) {
  if (nrow(table) == 0L) {
    return("Waiting for a run to appear.")
  }
  shown <- take_rows(table, seq_len(min(nrow(table), most)))
  columns <- list(
    state = follow_states(shown), time = format_seconds(shown$seconds),
    cores = ifelse(is.na(shown$cores), NA, sprintf("%.1f", shown$cores)),
    memory = format_bytes(shown$memory), peak = format_bytes(shown$peak),
    limit = format_percent(shown$share)
  )
  labels <- list(
    run = shown$label,
    phase = replace(shown$phase, shown$phase %in% default_phase, NA)
  )
  # The labels share what the numbers leave of the width. Where a name does not
  # fit, its job says more than a stump would.
  room <- getOption("width") - 5L - max(nchar(format_table(columns)))
  room <- max(room, 20L)
  job <- job_labels(shown)
  for_phase <- min(max(nchar(labels$phase), 5L, na.rm = TRUE), room / 2)
  by_job <- !is.na(job) & !job %in% job[duplicated(job)] &
    nchar(labels$run) > room - for_phase
  labels$run[by_job] <- paste("job", job[by_job])
  labels <- fit_labels(lapply(labels, valid_text), room)
  columns <- c(labels[1L], columns[1L], labels[2L], columns[-1L])
  lines <- format_table(columns, 1:3, nrow(table) - nrow(shown), "run")
  calls <- follow_calls(shown$call, getOption("width") - 6L)
  place <- order(c(seq_along(lines), 1L + which(!is.na(calls))))
  c(
    paste0(
      runs_title(table), ": ", toString(count_verdicts(table)),
      if (damaged > 0) paste0("; ", format_plural(damaged, "damaged record"))
    ),
    c(lines, sprintf("  in %s", calls[!is.na(calls)]))[place]
  )
}

follow_states <- function(runs) {
  waiting <- paste("waiting", format_seconds(runs$waiting_seconds))
  state <- ifelse(is_waiting(runs), waiting, runs$verdict)
  faults <- paste0(", ", format_plural(runs$faults, "fault"))
  paste0(state, ifelse(runs$state == "fault", faults, ""))
}

# Two columns of text within `room` characters. What one does not need goes to
# the other.
fit_labels <- function(labels, room) {
  needs <- vapply(labels, function(text) max(nchar(text), 5L, na.rm = TRUE), 1)
  Map(labels, pmax(room %/% 2L, room - rev(needs)), f = function(text, width) {
    long <- which(nchar(text) > width)
    replace(text, long, without_middle(text[long], width - 2L))
  })
}

# Where each run is now, or was when it died: its innermost frames, or NA.
follow_calls <- function(call, width) {
  call <- replace(valid_text(call), call %in% "", NA)
  for (i in which(nchar(call) > width)) {
    forms <- shorter_calls(call[i])
    call[i] <- c(forms[nchar(forms) <= width], forms[length(forms)])[1L]
  }
  call
}
