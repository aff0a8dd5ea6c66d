# What recording R's call stack costs: the thread under a stack 60 calls deep,
# and a job's slowdown beside Rprof()'s.
#
#   Rscript bench/stack.R
#
# It uses the installed package, needs callr, and runs on Linux.
source("bench/trials.R")

# The thread's CPU time for each tick, in microseconds. R is at rest, or keeps
# replacing all its calls, so that no reading can use the last one.
tick_cost <- function(stack, is_busy, seconds) {
  function() {
    callr::r(args = list(stack, is_busy, seconds), function(stack, is_busy, seconds) {
      names <- paste0("step_", 1:60)
      bodies <- c(lapply(names[-1L], call), quote(Sys.sleep(pause)))
      for (i in 1:60) assign(names[i], as.function(bodies[i], environment()))
      pause <- if (is_busy) 0.02 else 4
      autometric::log_start(tempfile(), seconds, stack = stack)
      for (i in seq_len(4 / pause)) step_1()
      status <- autometric::log_status()
      1e6 * status$cpu_seconds / status$ticks
    })
  }
}

cost <- paired_trials(trials = 3L, list(
  "no stack" = tick_cost(FALSE, FALSE, 1),
  "60 calls, unchanged" = tick_cost(TRUE, FALSE, 1),
  "60 calls, all new" = tick_cost(TRUE, TRUE, 1)
))[, 1L]
cat("The thread at one tick a second\n")
cat(sprintf("  %-20s %4.0f us a tick, %.3f%% of a core\n", names(cost), cost, cost / 1e4), sep = "")

job_time <- function(begin) {
  function() {
    callr::r(args = list(begin, time_of), function(begin, time_of) {
      fibonacci <- function(n) if (n < 2) n else fibonacci(n - 1) + fibonacci(n - 2)
      job <- function() {
        fibonacci(28)
        for (i in 1:500) stats::lm(mpg ~ wt + factor(cyl), datasets::mtcars)
      }
      loadNamespace("autometric")
      fibonacci(10)
      eval(begin)
      time_of(job())
    })
  }
}

time <- paired_trials(trials = 7L, list(
  "nothing" = job_time(NULL),
  "log_start()" = job_time(quote(autometric::log_start(tempfile()))),
  "log_start(, 0.1)" = job_time(quote(autometric::log_start(tempfile(), 0.1))),
  "Rprof()" = job_time(quote(utils::Rprof(tempfile())))
))
cat("A job of recursion and lm(), against the same with nothing\n")
cat(sep = "", sprintf(
  "  %-20s %.3f times the time, %.3f times the CPU time\n", rownames(time),
  time[, 1L] / time[1L, 1L], time[, 2L] / time[1L, 2L]
))
