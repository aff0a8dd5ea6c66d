# What each run, and each job, showed that it needs.

# The table of runs, with each one's `memory`, `busy` cores and `seconds`, and
# the limit that killed it, if one did.
run_needs <- function(log, diagnosis, samples) {
  runs <- log$runs
  diagnosis <- take_rows(diagnosis, match(runs$run, diagnosis$run))
  verdict <- diagnosis$verdict
  by_run <- list(id = match(samples$run, runs$run), size = nrow(runs))
  held <- fill_in(samples$tree_memory, samples$resident) +
    fill_in(samples$swap, 0)

  runs$seconds <- run_seconds(log)
  sampled <- group_max(held, by_run)
  # The job also needs whatever its process held before the run began.
  lifetime <- group_max(samples$peak, by_run)
  runs$memory <- pmax(runs$peak, sampled, lifetime, na.rm = TRUE)
  # prmon's peak adds up resident memory, and so counts shared pages many times.
  summed <- which(runs$format == "prmon" & !is.na(sampled))
  runs$memory[summed] <- sampled[summed]
  runs$virtual <- group_max(samples$virtual, by_run)
  # Outside a job, the cgroup is a container or a login that holds much else.
  runs$cgroup <- group_max(samples$cgroup_memory, by_run)
  runs$cgroup[is.na(runs$job)] <- NA
  runs$busy <- busy_cores(samples, by_run, runs)
  runs$covered <- is_covered(runs, log$children)
  runs$died <- died(log, diagnosis)
  starved <- verdict == "out of memory" | fill_in(runs$oom_kills, 0) > 0
  runs$unfinished <- runs$died | starved | verdict == "running"
  runs$fatal_memory <- replace(binding_limit(runs), !starved, NA)
  runs$fatal_seconds <- replace(
    pmax(runs$time_limit, runs$seconds, na.rm = TRUE), verdict != "time limit",
    NA
  )
  runs
}

# The memory that a run had when it ran out. A node's RAM is no measure of that
# unless the run held much of it, and `ulimit -v` refuses memory without a kill.
binding_limit <- function(runs) {
  limit <- runs$memory_limit
  limit[which(runs$limit_source == "node" & runs$memory < limit / 2)] <- NA
  refused <- replace(runs$virtual_limit, which(runs$oom_kills > 0), NA)
  pmax(pmin(limit, refused, na.rm = TRUE), runs$memory, na.rm = TRUE)
}

# The seconds before each sample, and the cores that the tree kept busy in them.
sample_loads <- function(samples) {
  step <- function(x) replace(x - lagged(x), !duplicated(samples$run), NA)
  seconds <- step(as.double(samples$time))
  cpu <- step(fill_in(samples$tree_cpu_seconds, samples$cpu_seconds))
  cores <- fill_in(ratio(cpu, seconds), samples$core / 100)
  list(seconds = seconds, cores = cores)
}

# The cores that each run kept within for 95% of its time. Descendants' CPU time
# comes in steps of 10 ms, so a very short interval says nothing.
busy_cores <- function(samples, by_run, runs) {
  load <- sample_loads(samples)
  seconds <- replace(load$seconds, is.na(load$cores) | load$seconds < 0.05, NA)
  busy <- group_reach(
    load$cores, seconds, by_run, 0.95 * group_sum(seconds, by_run)
  )
  mean <- ratio(runs$cpu_seconds, pmax(runs$seconds, 0.05))
  busy <- pmax(busy, mean, na.rm = TRUE)
  pmin(busy, fill_in(runs$cores, Inf))
}

# How much longer each run would take if it had only `cores`.
run_delays <- function(samples, run, cores) {
  load <- sample_loads(samples)
  excess <- pmax(load$cores - cores - core_slack, 0) / cores
  group_sum(
    load$seconds * excess,
    list(id = match(samples$run, run), size = length(run))
  )
}

# Whether each run's process was seen as a descendant of another run in its job,
# whose figures therefore include it.
is_covered <- function(runs, children) {
  place <- new_groups(runs[c("host", "job")])$id
  above <- match(children$run, runs$run)
  seen <- new_groups(list(above, children$pid))$first
  paste(place, runs$pid) %in% paste(place[above[seen]], children$pid[seen])
}

# Joins the runs that shared one allocation: those of one job on one host, until
# a gap or a death marks a retry. Gives those `groups`, and each job's needs.
job_needs <- function(runs) {
  groups <- new_groups(list(job_attempts(runs)))
  most <- function(x) group_max(x, groups)
  start <- as.double(runs$start)
  end <- as.double(runs$end)
  limit <- replace(runs$memory_limit, runs$limit_source %in% "node", NA)
  # Peaks need not coincide and forks share pages, so their sum can exceed what
  # the job had.
  together <- function(x, room) {
    sum <- most(overlapping_sum(x * !runs$covered, start, end, groups))
    pmax(pmin(sum, fill_in(most(room), Inf)), most(x), na.rm = TRUE)
  }
  memory <- together(runs$memory, limit)
  launched <- as.double(runs$deadline) - runs$time_limit
  began <- group_min(pmin(start, launched, na.rm = TRUE), groups)
  list(
    groups = groups,
    memory = pmax(memory, most(runs$cgroup), na.rm = TRUE),
    starved = group_any(!is.na(runs$fatal_memory), groups),
    cores = together(runs$busy, runs$cores),
    seconds = fill_in(most(end) - began, most(runs$seconds)),
    cpu_seconds = group_sum(runs$cpu_seconds * !runs$covered, groups),
    memory_requested = most(fill_in(runs$memory_requested, limit)),
    cores_requested = most(runs$cores_requested),
    time_limit = most(runs$time_limit)
  )
}

# A longer pause between two runs of one job is taken for a requeue.
retry_gap_seconds <- 60

# A number for each run, the same for those of one attempt at one job.
job_attempts <- function(runs) {
  alone <- is.na(runs$job) | is.na(runs$start) | is.na(runs$end)
  keys <- c(
    runs[c("host", "job", "array_task")],
    list(as.double(runs$deadline), seq_along(alone) * alone)
  )
  job <- new_groups(keys)$id
  rows <- order(job, runs$start)
  job <- job[rows]
  until <- as.double(runs$end) + retry_gap_seconds * !runs$died
  reach <- stats::ave(until[rows], job, FUN = cummax)
  begins <- !duplicated(job) | as.double(runs$start)[rows] > lagged(reach)
  cumsum(begins)[order(rows)]
}

# For each run, the sum of `x` over the runs of its group that were going when
# it began.
overlapping_sum <- function(x, start, end, groups) {
  x <- fill_in(x, 0)
  x[is.na(start + end)] <- 0
  events <- order(rep(groups$id, 2L), c(start, end))
  level <- cumsum(c(x, -x)[events])[order(events)][seq_along(x)]
  replace(level, x == 0, NA)
}
