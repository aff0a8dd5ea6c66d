# The endings of mix.R. Each has the right `verdict` and number of `faults`,
# whether the kernel `kills` during it, and the `limits` that it can run under.
`%||%` <- function(x, y) if (is.null(x)) y else x
limited <- c("own", "ancestor")
runner <- system.file("exec/autometric", package = "autometric")

megabytes <- function(count) numeric(count * 125000)
grow <- function(step) {
  kept <- list()
  repeat kept[[length(kept) + 1L]] <- megabytes(step)
}
signal_self <- function(signal) {
  tools::pskill(Sys.getpid(), signal)
  Sys.sleep(60)
}

# Other processes of the cgroup. The kernel is told to prefer them, since a fork
# of R is charged for few of the pages that make it look large.
fill <- function(size) sprintf("dd if=/dev/zero bs=%dM count=1", size)
hog <- sprintf(
  "sh -c 'echo 900 >/proc/self/oom_score_adj; exec %s >/dev/null'", fill(440L)
)
neighbour <- function(command) system(paste("setsid -f", command))
killed_neighbour <- function(case) {
  neighbour(paste("sh -c", shQuote(paste("sleep 1.5;", hog))))
}
# nolint start: object_usage_linter. mix.R defines kernel_kills().
wait_for_kill <- function(case) {
  while (kernel_kills(case) == 0L) Sys.sleep(0.2)
}
# nolint end
earlier_step <- function(case) system(hog)
resting_neighbour <- function(case) {
  size <- round(0.88 * case$megabytes)
  filled <- paste0(case$name, ".filled")
  neighbour(sprintf(
    "sh -c '%s | { head -c 1; touch %s; sleep 600; }'", fill(size), filled
  ))
  while (!file.exists(filled)) Sys.sleep(0.2)
}

# An R worker that runs `code` in the phase `fit`.
in_r <- function(verdict, code, ..., before = identity) {
  code <- substitute(code)
  list(verdict = verdict, ..., run = function(case) {
    before(case)
    log_start(paste0(case$name, ".log"), seconds = case$seconds)
    log_phase("load", megabytes(2))
    log_phase_set("fit")
    eval(call("function", NULL, code), list(case = case), globalenv())()
    log_phase_reset()
  })
}

# A shell command under the runner.
in_shell <- function(verdict, command, ..., before = identity) {
  list(verdict = verdict, ..., run = function(case) {
    before(case)
    system2(runner, c(
      "run", "--log", paste0(case$name, ".log"), "--seconds", case$seconds,
      "--",
      command
    ))
  })
}
script <- function(text) paste("sh -c", shQuote(text))
after_kill <- "until [ -e \"$DONE\" ]; do sleep 0.5; done; sleep 6; "
tell_shell_of_kill <- function(case) {
  Sys.setenv(DONE = paste0(case$name, ".done"))
  neighbour(script(paste("sleep 2;", hog, "; touch \"$DONE\"")))
}

endings <- list(
  one_vector = in_r(
    "out of memory", megabytes(300), kills = TRUE, limits = limited
  ),
  growth = in_r("out of memory", grow(2), kills = TRUE, limits = limited),
  node = in_r("out of memory", grow(20), kills = TRUE, limits = "none"),
  after_step = in_r(
    "out of memory", grow(5),
    kills = TRUE, limits = limited, before = earlier_step
  ),
  needed_child = in_r(
    "out of memory", stopifnot(system(hog) == 0L),
    kills = TRUE, limits = limited
  ),
  refused = in_r("out of memory", numeric(1e13)),
  refused_on_exit = in_r("out of memory", {
    on.exit(log_stop())
    numeric(1e13)
  }),
  shell_hog = in_shell("out of memory", hog, kills = TRUE, limits = limited),
  shell_node = in_shell("out of memory", hog, kills = TRUE, limits = "none"),
  segfault = in_r("crashed", signal_self(11L)),
  abort = in_r("crashed", signal_self(6L)),
  shell_segfault = in_shell("crashed", script("kill -SEGV $$")),
  error = in_r("failed", stop("The model did not converge.")),
  error_on_exit = in_r("failed", {
    on.exit(log_stop())
    stop("The model did not converge.")
  }),
  status = in_r("failed", quit("no", 3L)),
  error_after_refusal = in_r("failed", faults = NA, {
    try(numeric(1e13))
    stop("The model did not converge.")
  }),
  error_after_child = in_r(
    "failed", c(system(hog), Sys.sleep(8), stop("The model did not converge.")),
    kills = TRUE, limits = limited, faults = 1L
  ),
  error_beside_kill = in_r(
    "failed", stop(wait_for_kill(case), "The model did not converge."),
    kills = TRUE, limits = limited, before = killed_neighbour
  ),
  shell_status_after_step = in_shell(
    "failed", script("sleep 1; exit 3"),
    kills = TRUE, limits = limited, before = earlier_step
  ),
  term = in_r("cancelled", signal_self(tools::SIGTERM)),
  interrupt = in_r("cancelled", signal_self(tools::SIGINT)),
  usr2 = in_r("cancelled", signal_self(tools::SIGUSR2)),
  cpu_limit = in_r("time limit", signal_self(24L)),
  kill = in_r("unknown", signal_self(tools::SIGKILL)),
  kill_after_step = in_r(
    "unknown", signal_self(tools::SIGKILL),
    kills = TRUE, limits = limited, before = earlier_step
  ),
  kill_after_neighbour = in_r(
    "unknown",
    c(wait_for_kill(case), Sys.sleep(6), signal_self(tools::SIGKILL)),
    kills = TRUE, limits = limited, before = killed_neighbour
  ),
  kill_beside_full = in_r(
    "unknown", c(Sys.sleep(2), signal_self(tools::SIGKILL)),
    limits = limited, megabytes = 200, before = resting_neighbour
  ),
  shell_kill_after_neighbour = in_shell(
    "unknown", script(paste(after_kill, "kill -9 $$")),
    kills = TRUE, limits = limited, before = tell_shell_of_kill
  ),
  shell_kill_beside_full = in_shell(
    "unknown", script("sleep 2; kill -9 $$"),
    limits = limited, megabytes = 200, before = resting_neighbour
  ),
  clean = in_r("finished", megabytes(10)),
  survived = in_r("finished", tryCatch(
    signal_self(tools::SIGINT),
    interrupt = function(condition) NULL
  )),
  recovered = in_r("finished", try(numeric(1e13)), faults = 1L),
  lost_child = in_r(
    "finished", system(hog),
    kills = TRUE, limits = limited, faults = 1L
  ),
  beside_kill = in_r(
    "finished", wait_for_kill(case),
    kills = TRUE, limits = limited, before = killed_neighbour
  )
)
