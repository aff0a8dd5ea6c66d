# A process is one process however many runs watched it. Every answer starts
# from as_jobs(), so none counts the runner beside the R that it started.

as_jobs <- function(x, ...) {
  merge_runners(as_log(x, ...))
}

# Numbers the runs by the process that they watched. A pid comes back, so logs
# without the process's start must also overlap in time.
process_numbers <- function(runs) {
  is_known <- !is.na(runs$pid) & !is.na(runs$host)
  key <- paste(runs$host, runs$pid_namespace, runs$pid, runs$process_start)
  key[!is_known] <- runs$run[!is_known]
  lasts <- ifelse(is.na(runs$process_start), latest_end(runs, 0), Inf)
  overlap_numbers(key, as.double(runs$start), lasts)
}

# Whether each run saw its process only from outside.
is_runner <- function(runs) {
  !is.na(runs$command) & is.na(runs$runner %||% NA)
}

# The log with each runner's run folded into the run by which its process
# recorded itself to the end. That run has the runner's id in `runs$runner`.
merge_runners <- function(log) {
  runs <- log$runs
  if (!any(is_runner(runs)) || all(is_runner(runs))) {
    return(log)
  }
  process <- process_numbers(runs)
  own <- which(is.na(runs$command))
  own <- own[order(runs$start[own], decreasing = TRUE)]
  outer <- which(is_runner(runs))
  outer <- outer[!duplicated(process[outer])]
  inner <- own[match(process[outer], process[own])]
  is_pair <- !is.na(inner) & !runs$ending[inner] %in% "stop"
  if (!any(is_pair)) {
    return(log)
  }
  is_only <- tabulate(process[own], max(process))[process[outer]] == 1L
  pairs <- new_frame(list(
    outer = outer, inner = inner,
    # The runner's rows from outside this time are all that it adds.
    from = ifelse(is_only, as.double(runs$start[inner]), -Inf),
    to = ifelse(runs$ended[inner], Inf, as.double(runs$end[inner]))
  ))
  pairs <- take_rows(pairs, is_pair)
  for (name in setdiff(names(table_columns), "runs")) {
    log[[name]] <- merge_rows(log, name, pairs)
  }
  log$runs <- merge_runs(runs, pairs)
  log
}

merge_rows <- function(log, name, pairs) {
  table <- log[[name]]
  pair <- match(table$run, log$runs$run[pairs$outer])
  rows <- which(!is.na(pair))
  if (length(rows) == 0L) {
    return(table)
  }
  pair <- pair[rows]
  inner <- log$runs$run[pairs$inner[pair]]
  time <- as.double(table$time[rows])
  is_added <- switch(name,
    samples = ,
    children = time < pairs$from[pair] | time > pairs$to[pair],
    phases = table$depth[rows] > 0L,
    system = !inner %in% table$run,
    messages = rep(TRUE, length(rows)),
    logical(length(rows))
  )
  table$run[rows] <- inner
  if (name %in% c("samples", "children")) table$tick[rows] <- -table$tick[rows]
  if (name == "samples") {
    # Each run counts these from its own start.
    for (counter in sample_counters) table[[counter]][rows] <- NA
  }
  kept <- setdiff(seq_len(nrow(table)), rows[!is_added %in% TRUE])
  if (name %in% c("samples", "children")) {
    kept <- kept[order(match(table$run[kept], log$runs$run), table$time[kept])]
  }
  take_rows(table, kept)
}

sample_counters <- c(
  "cpu_seconds", "tree_cpu_seconds", "read_bytes", "write_bytes", "major_faults"
)

merge_runs <- function(runs, pairs) {
  outer <- take_rows(runs, pairs$outer)
  inner <- take_rows(runs, pairs$inner)
  take <- function(columns, holds) {
    rows <- which(holds)
    for (column in columns) inner[[column]][rows] <<- outer[[column]][rows]
  }
  # The runner names a run after its program, unless the user gives a name.
  is_named <- outer$name != launched_program(outer)
  is_plain <- inner$name %in% "local"
  inner$name[is_plain] <- coalesce(inner$script, outer$name)[is_plain]
  take("name", is_named)
  take(c("command", "message", "parent"), rep(TRUE, nrow(pairs)))
  take(c("start", "mean_memory"), is.finite(pairs$from))
  # A process cannot record its own kill, nor a crash after its last record.
  take(c("ending", "end"), outer$ended & !inner$ended)
  take(c("ended", "exit_code", "signal"), outer$ended)
  inner$end[!outer$ended] <- pmax(inner$end, outer$end)[!outer$ended]
  totals <- c("peak", "cpu_seconds", "read_bytes", "write_bytes", "oom_kills")
  inner[totals] <- Map(pmax, inner[totals], outer[totals], na.rm = TRUE)

  runs[pairs$inner, ] <- inner
  runs$runner <- replace(
    runs$runner %||% rep(NA_character_, nrow(runs)), pairs$inner, outer$run
  )
  runs$parent <- coalesce(inner$run[match(runs$parent, outer$run)], runs$parent)
  take_rows(runs, -pairs$outer)
}

launched_program <- function(runs) {
  first_word <- "(?s)^ *(?:'([^']*)'|\"([^\"]*)\"|(\\S*)).*"
  program <- sub(first_word, "\\1\\2\\3", runs$command, perl = TRUE)
  sub(".*[/\\\\]", "", program)
}

# The ids in `jobs`, from merge_runners(), of the runs with these `ids`.
merged_ids <- function(jobs, ids) {
  runs <- jobs$runs
  runs$run[runs$run %in% ids | (runs$runner %||% NA) %in% ids]
}
