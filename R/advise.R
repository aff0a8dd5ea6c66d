#' What to request next time
#'
#' Gives the memory, cores and time that would get the work in the logs through,
#' for whole jobs or for each kind of task. It prints them beside what was
#' requested, as scheduler directives, array ranges and crew controllers.
#'
#' * **Memory** is the largest peak of a process tree, with what it had in swap,
#'   plus the margin. Runs that shared a job and a host at the same time are
#'   added up, and a parent and its local workers count once. For a scheduler's
#'   job, it is never less than the job's cgroup reported, which includes files
#'   in `/dev/shm`. For a task, it leaves out what earlier tasks left behind.
#' * **Cores** is the number that the busiest job or task kept within for 95% of
#'   its time. It has no margin.
#' * **Time** is the longest on that many cores, plus the margin. A job's counts
#'   from its start where the scheduler says when that was.
#'
#' Work that died, or is still going, needs at least what it used, and keeps
#' what it had requested. After a lack of memory, the advice covers the
#' allocation that failed, and is at least half as much again as the limit.
#' `vignette("advice")` gives the rules and the method in full.
#'
#' Time is rounded up to whole minutes and memory to 16 MiB, or for a whole job
#' above 2 GiB to 256 MiB. Grid Engine's memory is printed per slot. LSF's is
#' for the whole job, so divide it by the cores if your site reserves it per
#' task.
#'
#' @inheritParams log_summary
#' @param x Paths of logs, the result of [log_load()], or a data frame from
#'   [log_read()]. For the methods, the result of `log_advise()`.
#' @param margin What to add to memory and time, as a fraction. By default it
#'   follows the evidence: the more tasks and the more alike, the smaller.
#' @param scheduler Whose directives to print: any of `"slurm"`, `"pbs"`,
#'   `"lsf"` and `"sge"`. The default is the one that ran the jobs, or SLURM.
#' @param by What a row stands for: `"job"` for one request that suits every
#'   job, `"phase"` for each kind of task, or `"command"` for the jobs of each
#'   command or script.
#' @param size The name of a [log_value()] that gives the size of the input,
#'   recorded in each task or once in each run. Memory and time are fitted to it
#'   where that predicts better than a constant. After a memory kill, the advice
#'   for jobs looks for such a value itself.
#' @return A data frame with a row for each kind of work, and none if the logs
#'   have none. What the logs cannot give is `NA`.
#'
#' * `phase` or `command`, if `by` is that: the kind.
#' * `memory` (bytes), `cores`, `seconds`: the advice, which suits every input
#'   in the logs.
#' * `lower_bound`: whether the work may need more, because some did not finish.
#' * `margin`, `runs`, `scheduler`, `tasks`: what the advice rests on. `margin`
#'   is that on memory, and `tasks` counts the jobs or tasks.
#' * `memory_used`, `cores_used`, `seconds_used`: the most that one used.
#' * `memory_requested`, `cores_requested`, `seconds_requested`: the most that a
#'   job asked for, or was limited to.
#' * `memory_wasted`, `cores_wasted`, `seconds_wasted`: the fraction of all that
#'   was asked for that went unused: at the peak for memory, and on average for
#'   cores.
#' * `fit`: how memory depends on `size`, such as `"constant"` or `"linear"`.
#' * `cores_known`, `seconds_known`: `FALSE` if work ended early and the log
#'   lacks its request. `cores` or `seconds` then only covers the part that ran,
#'   and no directive is printed for it.
#' * `worker_memory`: `memory` for a worker that runs many tasks of the kind,
#'   with what they leave behind.
#'
#' `predict()` gives `newdata` with the columns `memory`, `cores` and `seconds`.
#' `plot()` invisibly gives the tasks that it drew.
#' @seealso [log_diagnose()], [log_summary()], `vignette("advice")`.
#' @export
#' @examples
#' log_advise(system.file("extdata", "killed.log", package = "autometric"))
#'
#' if (log_support()) {
#'   path <- tempfile()
#'   log_start(path, gc = TRUE)
#'   for (rows in c(2e6, 4e6, 6e6, 8e6)) {
#'     log_phase("draw", {
#'       log_value(rows = rows)
#'       sum(runif(rows))
#'     })
#'   }
#'   log_stop()
#'   advice <- log_advise(path, by = "phase", size = "rows")
#'   print(advice)
#'   print(predict(advice, data.frame(phase = "draw", rows = 1.2e7)))
#'   plot(advice)
#'   unlink(path)
#' }
log_advise <- function(x, margin = NULL, scheduler = NULL, ...,
                       by = c("job", "phase", "command"), rollup = TRUE,
                       size = NULL) {
  if (!is.null(margin)) check_number(margin, min = 0, max = 100)
  if (!is.null(size)) check_string(size)
  if (!is.null(scheduler)) {
    scheduler <- check_choice(scheduler, names(schedulers), several = TRUE)
  }
  by <- check_choice(by, c("job", "phase", "command"))
  as_rollup(rollup)
  log <- as_thin_log(x, ...)
  advise_from(log, diagnose_runs(log), margin, scheduler, by, rollup, size)
}

# Thinning keeps peaks and totals, and a fleet's samples need not fit in memory.
as_thin_log <- function(x, ..., thin = if (is.character(x)) 200L) {
  as_jobs(x, ..., thin = thin, needs = c(evidence_tables, "children", "values"))
}

# log_advise() for a log that diagnose_runs() has already judged.
advise_from <- function(log, diagnosis, margin = NULL, scheduler = NULL,
                        by = "job", rollup = TRUE, size = NULL,
                        evidence = gather_needs(log, diagnosis, margin)) {
  runs <- evidence$runs
  if (!is.null(size) && nrow(runs) > 0L) check_size(size, log$values)
  job_size <- size %||%
    find_size(evidence$jobs, evidence$groups, log$values, runs)
  jobs <- advise_jobs(evidence, log$values, margin, by != "job", job_size)
  sized <- if (by == "phase") {
    advise_tasks(evidence, log, diagnosis, margin, as_rollup(rollup), size)
  } else {
    jobs
  }
  columns <- kind_requests(sized$work, sized$kinds, sized$models, runs)
  columns$runs <- sized$runs
  if (by == "phase") {
    columns <- cover_unreached_steps(
      columns, sized$work, sized$kinds, sized$models
    )
  }
  labels <- if (by == "job") "job" else sized$work$kind[sized$kinds$first]
  if (by != "job") {
    columns <- c(stats::setNames(list(labels), by), columns)
  }
  on_crew <- group_any(is_crew(runs)[sized$work$row], sized$kinds)
  structure(
    take_rows(columns, order(-columns$memory)),
    class = c("autometric_advice", "data.frame"),
    print_for = scheduler,
    notes = explain_advice(evidence, sized, columns, by),
    # For the methods, which find a row's kind by its label.
    basis = list(
      by = by, size = sized$size, rollup = rollup, kinds = labels,
      models = sized$models, is_crew = on_crew,
      crew = crew_settings(runs, log$phases),
      work = c(sized$work[plotted_columns], list(kind = sized$kinds$id)),
      array = array_tasks(jobs$work, runs),
      node_memory = largest(runs$node_memory)
    )
  )
}

plotted_columns <- c(
  "size", "memory", "seconds", "finished", "bound", "memory_advised",
  "seconds_advised"
)

check_size <- function(size, values) {
  if (!size %in% values$name) {
    names <- utils::head(unique(values$name), 10L)
    raise_argument("size", paste0(
      "the name of a value from log_value() (the logs have ",
      if (length(names) == 0L) "none" else toString(quoted(names)), ")"
    ), size)
  }
}

# What all advice rests on. A caller that wants several can gather it once.
gather_needs <- function(log, diagnosis, margin = NULL) {
  samples <- tree_samples(log)
  loads <- sample_loads(samples)
  runs <- run_needs(log, diagnosis, samples, loads)
  shortages <- memory_shortages(
    diagnose_phases(log, diagnosis), runs, samples, log$phases,
    margin %||% default_margin
  )
  groups <- job_groups(runs)
  list(
    samples = samples, loads = loads, runs = runs, shortages = shortages,
    groups = groups, jobs = job_needs(runs, groups, shortages)
  )
}

advise_jobs <- function(evidence, values, margin, apart, size) {
  jobs <- evidence$jobs
  runs <- evidence$runs
  groups <- evidence$groups
  jobs$size <- job_sizes(size_values(values, size, runs), groups)
  kinds <- new_groups(list(if (apart) jobs$kind else integer(nrow(jobs))))
  # A covered run's load is part of its parent's.
  run <- match(evidence$samples$run[evidence$loads$row], runs$run)
  load_groups <- regroup(groups, replace(groups$id, runs$covered, NA)[run])
  sized <- size_work(jobs, kinds, evidence$loads, load_groups, margin, TRUE)
  c(
    round_requests(sized, runs, margin, coarse = is.null(size)),
    list(
      kinds = kinds, size = size, shortages = groups$id[evidence$shortages$row],
      runs = tabulate(kinds$id[groups$id][runs$recorded], kinds$size)
    )
  )
}

advise_tasks <- function(evidence, log, diagnosis, margin, roll, size) {
  runs <- evidence$runs
  tasks <- find_tasks(log, runs, roll)
  tasks <- with_sizes(tasks, runs, size_values(log$values, size, runs))
  tasks <- task_needs(
    tasks, log, runs, evidence$samples, evidence$loads, evidence$shortages,
    diagnosis
  )
  work <- tasks$needs
  kinds <- new_groups(list(work$kind))
  sized <- size_work(work, kinds, evidence$loads, tasks$loads, margin, FALSE)
  one_per_run <- new_groups(list(kinds$id, work$row))$first
  c(
    round_requests(sized, runs, margin, coarse = FALSE),
    list(
      kinds = kinds, size = size, shortages = tasks$shortages,
      runs = tabulate(kinds$id[one_per_run], kinds$size)
    )
  )
}

round_requests <- function(sized, runs, margin, coarse) {
  work <- sized$work
  memory <- round_memory(work$memory_advised, coarse)
  if (is.null(margin)) memory <- within_node(memory, work, runs)
  sized$work$memory_advised <- memory
  sized$work$seconds_advised <- round_up(work$seconds_advised, 60)
  sized
}

# Where each row of `advice` has its kind in the attribute `basis`.
basis_rows <- function(advice) {
  basis <- attr(advice, "basis")
  needed <- c("memory", "cores", "seconds", setdiff(basis$by, "job"))
  if (is.null(basis) || !all(needed %in% names(advice))) {
    raise_argument("x", "the result of log_advise(), with its columns", advice)
  }
  match(advice[[basis$by]] %||% rep("job", nrow(advice)), basis$kinds)
}
