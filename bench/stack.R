# What recording R's call stack costs: the thread under a stack 60 calls deep,
# and a job's slowdown beside Rprof()'s.
#
#   Rscript bench/stack.R
#
# It uses the installed package, needs callr, and runs on Linux.
source("bench/trials.R")

# A trial that runs `job(...)` in a fresh R.
in_fresh_r <- function(job, ...) {
  arguments <- list(...)
  function() callr::r(job, arguments)
}

# The thread's CPU time for each tick, in microseconds. Under the 60 calls R
# pauses, and then makes them all anew.
tick_cost <- function(stack, pause) {
  names <- paste0("step_", 1:60)
  bodies <- lapply(c(paste0(names[-1L], "()"), "Sys.sleep(pause)"), str2lang)
  for (i in 1:60) assign(names[i], as.function(bodies[i], environment()))
  autometric::log_start(tempfile(), stack = stack)
  # The first reading has every name to look up.
  pause_later <- pause
  pause <- 1.5
  do.call(names[1L], list())
  pause <- pause_later
  before <- autometric::log_status()
  for (i in seq_len(5 / pause)) do.call(names[1L], list())
  after <- autometric::log_status()
  1e6 * (after$cpu_seconds - before$cpu_seconds) / (after$ticks - before$ticks)
}

cost <- paired_trials(trials = 3L, list(
  "no stack" = in_fresh_r(tick_cost, FALSE, 5),
  "60 calls, unchanged" = in_fresh_r(tick_cost, TRUE, 5),
  "60 calls, all new" = in_fresh_r(tick_cost, TRUE, 0.02)
))[, 1L]
cat("The thread at one tick a second\n")
cat(sep = "", sprintf(
  "  %-20s %4.0f us a tick, %.3f%% of a core\n", names(cost), cost, cost / 1e4
))

job_time <- function(begin, timer) {
  fib <- function(n) if (n < 2) n else fib(n - 1) + fib(n - 2)
  job <- function() {
    fib(28)
    for (i in 1:500) stats::lm(mpg ~ wt + factor(cyl), datasets::mtcars)
  }
  loadNamespace("autometric")
  fib(10)
  eval(str2lang(begin))
  timer(job())
}

beginnings <- c(
  "nothing" = "NULL",
  "log_start()" = "autometric::log_start(tempfile())",
  "the same at 0.1 s" = "autometric::log_start(tempfile(), 0.1)",
  "Rprof()" = "utils::Rprof(tempfile())"
)
time <- paired_trials(
  lapply(beginnings, in_fresh_r, job = job_time, timer = time_of),
  trials = 25L
)
cat("A job of recursion and lm(), against the same with nothing\n")
cat(sep = "", sprintf(
  "  %-20s %.3f times the time, %.3f times the CPU time\n", rownames(time),
  time[, 1L] / time[1L, 1L], time[, 2L] / time[1L, 2L]
))
