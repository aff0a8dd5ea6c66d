# What each run, and each job, showed that it needs.

# The table of runs, with what each one used and how it ended. A job that the
# diagnosis knows only from its output has a row too.
run_needs <- function(log, diagnosis, samples, loads) {
  known <- match(diagnosis$run, log$runs$run)
  runs <- take_rows(log$runs, known)
  for (column in intersect(names(diagnosis), identifying_columns)) {
    runs[[column]] <- coalesce(runs[[column]], diagnosis[[column]])
  }
  by_run <- list(id = match(samples$run, runs$run), size = nrow(runs))
  runs$recorded <- !is.na(known)
  runs$seconds <- run_seconds(log)[known]
  # The job also needs whatever its process held before the run began.
  lifetime <- group_max(samples$peak, by_run)
  runs$own_memory <- group_max(samples$resident, by_run)
  # A peak that only repeats sampled resident memory can count shared pages
  # many times, where the samples' tree memory counts them once.
  repeats <- which(is.na(lifetime) & runs$peak <= runs$own_memory)
  runs$memory <- pmax(
    replace(runs$peak, repeats, NA), lifetime,
    group_max(memory_with_swap(samples), by_run),
    na.rm = TRUE
  )
  runs$virtual <- group_max(samples$virtual, by_run)
  runs$shared_memory <- group_max(samples$shared_memory, by_run)
  runs$mapped <- group_max(samples$mapped, by_run)
  # Outside a job, the cgroup is a container or a login that holds much else.
  runs$cgroup <- group_max(samples$cgroup_memory, by_run)
  runs$cgroup[is.na(runs$job)] <- NA
  runs$busy <- busy_cores(
    loads, regroup(by_run, by_run$id[loads$row]), runs$cpu_seconds,
    runs$seconds, runs$cores
  )
  runs$busy_threads <- usual_busy_threads(samples, log$children, runs)
  runs$covered <- is_covered(runs, log$children)
  runs$died <- diagnosis$died
  runs$unfinished <- runs$died | diagnosis$verdict == "running"
  runs$timed_out <- diagnosis$verdict == "time limit"
  runs$replaced <- diagnosis$succeeded_later %in% TRUE
  runs$is_worker <- is_crew(diagnosis) | !is.na(runs$engine)
  runs$shares_limit <- runs$covered & runs$is_worker
  runs$kind <- command_kinds(runs)
  runs$seconds_left <- seconds_left(runs)
  runs
}

identifying_columns <- c(
  "run", "job", "host", "array_job", "array_task", "scheduler", "memory_limit"
)

memory_with_swap <- function(samples) {
  sample_memory(samples) + coalesce(samples$swap, 0)
}

# How much longer a run would have gone on: as long as the longest one of its
# kind that finished, or else until its time limit.
seconds_left <- function(runs) {
  kinds <- new_groups(list(runs$kind))
  usual <- group_max(replace(runs$seconds, runs$unfinished, NA), kinds)
  usual <- usual[kinds$id]
  usual[which(usual <= runs$seconds)] <- NA
  pmax(coalesce(usual, runs$time_limit) - runs$seconds, 0)
}

# The cores that the tree kept busy in the `seconds` from the sample `before` to
# the sample `row`. CPU time is counted in steps and read a little after the
# clock, so over a short interval one thread can seem to use more than one core.
sample_loads <- function(samples) {
  time <- as.double(samples$time)
  half <- floor(2 * time)
  same <- half == lag(half) & samples$run == lag(samples$run)
  row <- which(!same %in% TRUE)
  before <- replace(lag(row), !duplicated(samples$run[row]), NA)
  seconds <- time[row] - time[before]
  cpu <- coalesce(samples$tree_cpu_seconds, samples$cpu_seconds)
  cores <- counter_rate(cpu[row], time[row], samples$run[row])
  cores <- coalesce(cores, samples$core[row] / 100)
  seconds[which(is.na(cores) | seconds < 0.25)] <- NA
  # A descendant that was never seen is credited all at once when it exits.
  own <- counter_rate(samples$cpu_seconds[row], time[row], samples$run[row])
  others <- coalesce(cores - own, 0)
  lump <- pmax(others - pmax(lag(others), lead(others), 0, na.rm = TRUE), 0)
  # The recorder's is the second thread, and a virtual machine's clocks drift.
  is_single <- (samples$threads[row] <= 2L & own > 1 & own < 1.5) %in% TRUE
  cores[is_single] <- 1 + others[is_single]
  threads <- samples$busy_threads[row]
  list(
    row = row, before = before, seconds = seconds, threads = threads,
    cores = cores - lump * !(threads > 1L) %in% TRUE
  )
}

# The cores that each of the `groups` of loads kept within for 95% of its time.
busy_cores <- function(loads, groups, cpu_seconds, seconds, allowed) {
  busy <- group_reach(
    loads$cores, loads$seconds, groups, 0.95 * group_sum(loads$seconds, groups)
  )
  threads <- pmax(group_max(loads$threads, groups), 1)
  busy <- pmin(busy, coalesce(threads, Inf))
  busy <- pmax(busy, ratio(cpu_seconds, pmax(seconds, 0.05)), na.rm = TRUE)
  pmin(busy, coalesce(allowed, Inf))
}

# How much longer each of the `groups` of loads would take on its `cores`.
core_delays <- function(loads, groups, cores) {
  cores <- cores[groups$id]
  excess <- pmax(loads$cores - cores - core_slack, 0) / cores
  coalesce(group_sum(loads$seconds * excess, groups), 0)
}

# The threads that were busy in a quarter of each run's samples, or in older
# logs the descendants that were.
usual_busy_threads <- function(samples, children, runs) {
  upper_quartile <- function(count, run) {
    groups <- list(id = match(run, runs$run), size = nrow(runs))
    weight <- as.double(!is.na(count))
    group_reach(count, weight, groups, 0.75 * group_sum(weight, groups))
  }
  ticks <- new_groups(list(children$run, children$tick))
  coalesce(
    upper_quartile(as.double(samples$busy_threads), samples$run),
    upper_quartile(
      group_sum(children$core > 10, ticks), children$run[ticks$first]
    )
  )
}

# Whether each run's process is a descendant of another run in its job and on
# its host, whose memory and CPU time therefore include it.
is_covered <- function(runs, children) {
  place <- new_groups(runs[c("host", "job")])$id
  above <- match(children$run, runs$run)
  seen <- new_groups(list(above, children$pid))$first
  parent <- match(runs$parent, runs$run)
  # A worker that has left its parent's tree adds nothing to the tree's memory.
  apart <- !runs$fork %in% TRUE &
    (runs$memory - runs$own_memory)[parent] < runs$memory / 4
  process <- process_numbers(runs)
  (place[parent] == place & !apart %in% TRUE) %in% TRUE |
    !is_runner(runs) & process %in% process[is_runner(runs)] |
    paste(place, runs$pid) %in% paste(place[above[seen]], children$pid[seen])
}

# Joins the runs that shared one allocation: one attempt at a job, on one host.
job_groups <- function(runs) {
  new_groups(list(attempt_numbers(runs), runs$host))
}

# A row for each of the `groups`. `shortages` is from memory_shortages().
job_needs <- function(runs, groups, shortages) {
  most <- function(x) group_max(x, groups)
  start <- as.double(runs$start)
  end <- as.double(runs$end)
  limit <- replace(runs$memory_limit, runs$limit_source %in% "node", NA)
  # Peaks need not coincide and forks share pages, so their sum can exceed what
  # the job had.
  together <- function(x, room) {
    sum <- most(overlapping_sum(x * !runs$covered, start, end, groups))
    pmax(pmin(sum, coalesce(most(room), Inf)), most(x), na.rm = TRUE)
  }
  memory <- pmax(together(runs$memory, limit), most(runs$cgroup), na.rm = TRUE)
  launched <- as.double(runs$deadline) - runs$time_limit
  began <- group_min(pmin(start, launched, na.rm = TRUE), groups)
  # The run that began first stands for the job.
  in_order <- order(runs$covered, start, decreasing = TRUE)
  first <- group_last(in_order, regroup(groups, groups$id[in_order]))

  short <- regroup(groups, groups$id[shortages$row])
  # What the job's other processes held comes on top of what one of them lacked.
  others <- coalesce(memory[short$id] - shortages$held, 0) *
    shortages$reason %in% c("filling", "refused")
  starved <- group_any(!is.na(shortages$run), short)
  unfinished <- group_any(runs$unfinished, groups) | starved
  new_frame(list(
    row = first, kind = job_kinds(runs, groups, first),
    count = rep(1, groups$size),
    memory = memory, least_memory = memory, worker_memory = memory,
    cores = together(runs$busy, runs$cores),
    seconds = coalesce(most(end) - began, most(runs$seconds)),
    cpu_seconds = group_sum(runs$cpu_seconds * !runs$covered, groups),
    finished = !unfinished,
    died = group_any(runs$died, groups) | starved,
    ended_early = group_any(runs$unfinished, groups),
    starved = starved,
    timed_out = group_any(runs$timed_out, groups),
    replaced = unfinished & group_any(runs$replaced, groups) &
      !group_any(runs$unfinished & !runs$replaced, groups),
    bound = group_max(shortages$bound + others, short),
    retry = group_max(shortages$retry + others, short),
    memory_requested = most(coalesce(runs$memory_requested, limit)),
    memory_asked = most(runs$memory_requested),
    cores_requested = most(runs$cores_requested),
    time_limit = most(runs$time_limit)
  ))
}

# A job of several commands is named after up to three of them.
job_kinds <- function(runs, groups, first) {
  kinds <- runs$kind[first]
  outer <- which(!runs$covered)
  outer <- outer[new_groups(list(groups$id[outer], runs$kind[outer]))$first]
  job <- groups$id[outer]
  outer <- outer[job %in% job[duplicated(job)]]
  names <- vapply(split(runs$kind[outer], groups$id[outer]), function(kinds) {
    paste(utils::head(sort(kinds, method = "radix"), 3L), collapse = " + ")
  }, "")
  replace(kinds, as.integer(names(names)), names)
}

# For each run, the sum of `x` over the runs of its group that were going when
# it began.
overlapping_sum <- function(x, start, end, groups) {
  x <- coalesce(x, 0)
  x[is.na(start + end)] <- 0
  events <- order(rep(groups$id, 2L), c(start, end))
  level <- cumsum(c(x, -x)[events])[order(events)][seq_along(x)]
  replace(level, x == 0, NA)
}

# What each run was running, without the arguments that differ from one input
# to the next: "python train.py", "samtools sort", "fit.R".
command_kinds <- function(runs) {
  commands <- unique(runs$command[!is.na(runs$command)])
  kinds <- vapply(commands, command_kind, "", USE.NAMES = FALSE)
  worker <- replace(paste(runs$engine, "worker"), is.na(runs$engine), NA)
  kind <- coalesce(kinds[match(runs$command, commands)], worker)
  coalesce(coalesce(kind, runs$script), ifelse(is.na(runs$pid), "unknown", "R"))
}

command_kind <- function(command) {
  shown <- without_inline_code(command, is_quoted = FALSE)
  words <- strsplit(trimws(gsub("['\"]", "", shown)), "[[:space:]]+")[[1L]]
  if (length(words) == 0L) {
    return("unknown")
  }
  names <- sub(".*[/\\\\]", "", words)
  script <- grep(script_pattern, names)[1L]
  inline <- grep(code_mark, words, fixed = TRUE)[1L]
  if (!is.na(inline) && !isTRUE(script < inline)) {
    flag <- utils::tail(grep("^-", words[seq_len(inline)], value = TRUE), 1L)
    flag <- sub(code_mark, "", flag, fixed = TRUE)
    code <- substring(command, regexpr(code_mark, shown, fixed = TRUE))
    return(paste(c(names[1L], flag, code_tag(code)), collapse = " "))
  }
  module <- if (startsWith(names[1L], "python")) match("-m", words) else NA
  if (!is.na(module) && !isTRUE(script < module)) {
    return(paste(names[1L], "-m", words[module + 1L]))
  }
  if (!is.na(script)) {
    return(paste(names[unique(c(1L, script))], collapse = " "))
  }
  subcommands <- cumprod(grepl("^[A-Za-z][A-Za-z-]+$", words[-1L])) > 0
  paste(c(names[1L], utils::head(words[-1L][subcommands], 2L)), collapse = " ")
}
