#' What to request next time
#'
#' Gives the memory, cores and time that would suit every job in the logs, and
#' prints them as scheduler directives and crew.cluster options, beside what was
#' requested.
#'
#' * **Memory** is the largest peak of any process tree, with what it had in
#'   swap, plus the margin. Runs that shared a job and a host at the same time
#'   are added up. In a scheduler's job, it is never less than the job's cgroup
#'   reported, which includes files in `/dev/shm`.
#' * **Cores** is the number that the busiest job kept within for 95% of its
#'   time. It has no margin.
#' * **Time** is that of the longest job on that many cores, plus the margin. It
#'   counts from the start of the job where the scheduler says when that was.
#'
#' A run that died, or is still going, needed at least what it had used, so the
#' advice is then a lower bound. If it ran out of memory or of time, the advice
#' is half as much again as the limit that killed it, or more if `margin` is.
#'
#' Memory is rounded up to 16 MiB, or to 256 MiB above 2 GiB, and time to whole
#' minutes. Grid Engine's memory is printed per slot. LSF's is for the whole
#' job, so divide it by the cores if your site reserves it per task.
#'
#' @inheritParams log_summary
#' @param margin What to add to memory and time, as a fraction.
#' @param scheduler Whose directives to print: any of `"slurm"`, `"pbs"`,
#'   `"lsf"` and `"sge"`. The default is the one that ran the jobs, or SLURM.
#' @return A data frame of one row, or of none if there is no run. A figure that
#'   the logs cannot give is `NA`.
#'
#' * `memory` (bytes), `cores`, `seconds`: the advice.
#' * `lower_bound`: whether the job may need more, because a run did not finish.
#' * `margin`, `runs`, `scheduler`: what the advice rests on.
#' * `memory_used`, `cores_used`, `seconds_used`: the most that a job used.
#' * `memory_requested`, `cores_requested`, `seconds_requested`: the most that a
#'   job asked for, or was limited to.
#' * `memory_wasted`, `cores_wasted`, `seconds_wasted`: the fraction of all that
#'   the jobs asked for that they did not use: at their peak for memory, and on
#'   average for cores.
#' @seealso [log_diagnose()], [log_summary()], `vignette("phases")`.
#' @export
#' @examples
#' if (log_support()) {
#'   path <- tempfile()
#'   log_start(path)
#'   numbers <- sort(runif(1e6))
#'   log_stop()
#'   print(log_advise(path))
#'   print(log_advise(path, margin = 0.5, scheduler = "sge"))
#'   unlink(path)
#' }
log_advise <- function(x, margin = 0.2, scheduler = NULL, ...) {
  check_number(margin, min = 0, max = 100)
  if (!is.null(scheduler)) {
    scheduler <- check_choice(scheduler, names(directives), several = TRUE)
  }
  log <- as_thin_log(x, ...)
  advise_from(log, log_diagnose(log), margin, scheduler)
}

advise_from <- function(log, diagnosis, margin = 0.2, scheduler = NULL, ...) {
  samples <- tree_samples(log)
  runs <- run_needs(log, diagnosis, samples)
  jobs <- job_needs(runs)
  cores <- max(ceiling(largest(jobs$cores) - core_slack), 1)
  delay <- group_max(run_delays(samples, runs$run, cores), jobs$groups)
  after_kill <- max(1 + margin, growth_after_kill)
  advice <- c(
    list(
      memory = round_memory(largest(
        jobs$memory * (1 + margin), runs$fatal_memory * after_kill
      )),
      cores = cores,
      seconds = round_up(step = 60, largest(
        (jobs$seconds + fill_in(delay, 0)) * (1 + margin),
        runs$fatal_seconds * after_kill
      )),
      lower_bound = any(runs$unfinished), margin = margin, runs = nrow(runs),
      scheduler = c(intersect(runs$scheduler, names(directives)), NA)[1L]
    ),
    compare_with_request(jobs)
  )
  advice$scheduler <- as.character(advice$scheduler)
  structure(
    take_rows(advice, seq_len(min(nrow(runs), 1L))),
    class = c("autometric_advice", "data.frame"),
    print_for = scheduler, notes = advice_notes(runs, after_kill)
  )
}

# Thinning keeps peaks and totals, and a fleet's samples need not fit in memory.
as_thin_log <- function(x, ..., thin = 200L) {
  as_log(x, ..., thin = thin)
}

# What a run needs after a limit has killed it is unknown. A small step would
# cost many more failed jobs to find out.
growth_after_kill <- 1.5

# One busy thread reads a little over 1 from timing error and helper threads.
core_slack <- 0.15

mebibyte <- 2^20

largest <- function(...) {
  known <- c(...)
  if (all(is.na(known))) NA_real_ else max(known, na.rm = TRUE)
}

round_up <- function(x, step) {
  # Rounding first keeps an exact multiple from being carried by binary error.
  step * pmax(ceiling(round(x / step, 9L)), 1)
}

round_memory <- function(bytes) {
  round_up(bytes, mebibyte * if (isTRUE(bytes > 2048 * mebibyte)) 256 else 16)
}

compare_with_request <- function(jobs) {
  wasted <- function(used, requested) {
    known <- !is.na(used + requested)
    1 - ratio(sum(pmin(used, requested)[known]), sum(requested[known]))
  }
  list(
    memory_used = largest(jobs$memory),
    cores_used = largest(jobs$cores),
    seconds_used = largest(jobs$seconds),
    memory_requested = largest(jobs$memory_requested),
    cores_requested = largest(jobs$cores_requested),
    seconds_requested = largest(jobs$time_limit),
    memory_wasted = wasted(
      replace(jobs$memory, jobs$starved, Inf), jobs$memory_requested
    ),
    cores_wasted = wasted(
      jobs$cpu_seconds, jobs$cores_requested * jobs$seconds
    ),
    seconds_wasted = wasted(jobs$seconds, jobs$time_limit)
  )
}

advice_notes <- function(runs, after_kill) {
  killed <- function(limit, resource, format) {
    if (!all(is.na(limit))) {
      sprintf(
        "%s ran out of %s, at up to %s. The advice is at least %s times that.",
        format_plural(sum(!is.na(limit)), "run"), resource,
        format(largest(limit)), format_count(after_kill)
      )
    }
  }
  unexplained <- sum(
    runs$unfinished & is.na(runs$fatal_memory) & is.na(runs$fatal_seconds)
  )
  unknown_limit <- !is.na(runs$fatal_memory) & is.na(runs$memory_limit) |
    !is.na(runs$fatal_seconds) & is.na(runs$time_limit)
  address_space <- largest(runs$virtual[!is.na(runs$virtual_limit)])
  c(
    killed(runs$fatal_memory, "memory", format_binary),
    killed(runs$fatal_seconds, "time", format_seconds),
    if (any(unknown_limit)) {
      "The log lacks the limit that was reached: ask for more than you did."
    },
    if (unexplained > 0L) {
      paste(format_plural(unexplained, "run"), "died or had yet to finish.")
    },
    if (!is.na(address_space)) {
      paste0(
        "Address space was limited (ulimit -v) and reached ",
        format_binary(address_space), ". Keep that limit above this."
      )
    },
    if (any(runs$format %in% "original")) {
      "Logs of autometric 0.1.2 miss descendants and any spike between samples."
    }
  )
}
