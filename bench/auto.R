# What log_auto() adds to a task, to a fork, to R's start, to a pipeline and to
# memory. Each trial is a script of its own, run with the switch and without.
#
#   Rscript bench/auto.R [tasks] [forks] [start] [memory] [targets]
#
# The pipeline needs targets and crew, and takes several minutes.
source("bench/trials.R")

rscript <- file.path(R.home("bin"), "Rscript")

# Runs `code` in a new folder. Gives the times that it prints, if any, or else
# those of the whole process.
run_script <- function(code, switch) {
  dir <- tempfile()
  dir.create(dir)
  before <- setwd(dir)
  on.exit({
    setwd(before)
    unlink(dir, recursive = TRUE)
  })
  writeLines(unlist(lapply(as.list(code)[-1L], deparse)), "job.R")
  variables <- if (switch) autometric:::auto_variables("logs")
  variables <- variables[!is.na(variables)]
  env <- sprintf("%s=%s", names(variables), shQuote(variables))
  whole <- time_of(
    printed <- system2(rscript, "job.R", stdout = TRUE, env = env)
  )
  stopifnot(is.null(attr(printed, "status")), dir.exists("logs") == switch)
  if (length(printed) > 0L) whole[] <- as.double(printed)
  whole
}

compare <- function(code, trials) {
  paired_trials(trials = trials, list(
    off = function() run_script(code, FALSE),
    on = function() run_script(code, TRUE)
  ))
}

# `code` runs `n` tasks. A few run beforehand, to load what it needs.
added <- function(what, setup, code, n, goal, trials = 5L) {
  times <- compare(trials = trials, bquote({
    time_of <- .(time_of)
    invisible(.(substitute(setup)))
    run <- function(n) .(substitute(code))
    invisible(run(4L))
    writeLines(format(time_of(run(.(n)))))
  }))
  each <- 1e6 * times / n
  data.frame(
    work = what, without_us = each["off", "seconds"],
    added_us = diff(each[, "seconds"]), goal_us = goal
  )
}

slowdown <- function(what, code, goal, trials) {
  times <- compare(substitute(code), trials)
  ratio <- times["on", ] / times["off", ]
  data.frame(
    work = what, without_seconds = times["off", "seconds"],
    ratio = ratio[["seconds"]], cpu_ratio = ratio[["cpu_seconds"]], goal = goal
  )
}

# The code that is passed on runs in scripts of its own, with their variables.
# nolint start: object_usage_linter.

# One worker each, so that the time is that of one task after another. All tasks
# are within the burst that phase_rate allows, so each is written to the log.
bench_tasks <- function() {
  rbind(
    added(
      "mclapply(), one core", NULL,
      parallel::mclapply(seq_len(n), abs, mc.cores = 1L), 4000L, 50
    ),
    added(
      "parLapply()", cluster <- parallel::makeCluster(1L, master = "127.0.0.1"),
      parallel::parLapply(cluster, seq_len(n), abs), 4000L, 50
    ),
    added(
      "clusterApply()",
      cluster <- parallel::makeCluster(1L, master = "127.0.0.1"),
      parallel::clusterApply(cluster, seq_len(n), abs), 4000L, 50
    ),
    if (requireNamespace("mirai", quietly = TRUE)) {
      added(
        "mirai_map()", invisible(mirai::daemons(1L)),
        mirai::mirai_map(seq_len(n), abs)[], 4000L, 50
      )
    },
    if (requireNamespace("future.apply", quietly = TRUE)) {
      added(
        "future_lapply()", NULL, future.apply::future_lapply(seq_len(n), abs),
        4000L, 50
      )
    }
  )
}

bench_forks <- function() {
  rbind(
    added(
      "mcparallel(), with its task", NULL,
      for (i in seq_len(n)) parallel::mccollect(parallel::mcparallel(abs(i))),
      200L, 1000, 15L
    ),
    added(
      "mclapply(), a fork each", NULL,
      parallel::mclapply(seq_len(n), abs, mc.preschedule = FALSE),
      200L, 1000, 15L
    )
  )
}

bench_start <- function() {
  slowdown("R's start", goal = 1.15, trials = 101L, {
    invisible()
  })
}

bench_targets <- function() {
  slowdown("targets, 2,000 branches", goal = 1.01, trials = 5L, {
    targets::tar_script({
      workers <- crew::crew_controller_local(workers = 2L, host = "127.0.0.1")
      targets::tar_option_set(controller = workers)
      list(
        targets::tar_target(size, seq_len(2000L)),
        targets::tar_target(fit, sd(rnorm(1e4 + size)), pattern = map(size))
      )
    })
    targets::tar_make(reporter = "silent")
  })
}

# `code` is a list of expressions. `field` is one of Linux's /proc/self/status.
added_memory <- function(what, code, field = "VmHWM") {
  megabytes <- compare(trials = 3L, as.call(c(quote(`{`), code, bquote({
    line <- grep(.(field), readLines("/proc/self/status"), value = TRUE)
    writeLines(format(as.double(gsub("[^0-9]", "", line)) * 1024 / 1e6))
  }))))[, "seconds"]
  data.frame(
    work = what, without_mb = megabytes[["off"]],
    added_mb = diff(megabytes), goal_mb = 15
  )
}

bench_memory <- function() {
  line <- bquote(x <- .(as.call(c(quote(c), rep(1.5, 400L)))))
  elements <- quote(x <- stats::setNames(1:1e6, sprintf("e%d", 1:1e6)))
  rbind(
    added_memory("Address space of an idle R", NULL, "VmSize"),
    added_memory("A script of 2 MB", rep(list(line), 1000L)),
    added_memory("mclapply(), a million names", list(
      elements, quote(x <- parallel::mclapply(x, abs, mc.cores = 1L))
    )),
    added_memory("The same in two forks", list(
      elements, quote(x <- parallel::mclapply(x, abs, mc.cores = 2L))
    )),
    added_memory("The same with parLapply()", list(
      elements,
      quote(cluster <- parallel::makeCluster(2L, master = "127.0.0.1")),
      quote(x <- parallel::parLapply(cluster, x, abs))
    ))
  )
}

# nolint end

parts <- list(
  tasks = bench_tasks, forks = bench_forks, start = bench_start,
  memory = bench_memory, targets = bench_targets
)
wanted <- commandArgs(trailingOnly = TRUE)
for (part in parts[if (length(wanted) > 0L) wanted else names(parts)]) {
  print(part(), digits = 3L, row.names = FALSE)
}
