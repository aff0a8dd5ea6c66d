mib <- 2^20

# Runs that finished unless `...` says otherwise, each 1,000 seconds long.
job_log <- function(..., samples = list(), messages = list(),
                    children = list()) {
  runs <- list(
    run = "a", pid = 1L, host = "node", start = 1e9, end = 1e9 + 1000,
    ended = TRUE, ending = "stop", format = "autometric", peak = 1000 * mib,
    cpu_seconds = 900, interval = 1
  )
  new_log(
    runs = utils::modifyList(runs, list(...)), samples = samples,
    messages = messages, children = children
  )
}

killed_log <- function(kind, ...) {
  job_log(
    ended = FALSE, ending = NA, ...,
    messages = list(run = "a", kind = kind, text = kind)
  )
}

# Samples ten seconds apart, with `cores` busy between them.
busy_samples <- function(cores, ...) {
  list(
    run = "a", pid = 1L, time = 1e9 + 10 * (0:length(cores)),
    tree_cpu_seconds = cumsum(c(0, 10 * cores)), ...
  )
}

request <- function(...) {
  as.list(log_advise(...)[c("memory", "cores", "seconds", "lower_bound")])
}

test_that("the advice is the largest need plus the margin, rounded up", {
  log <- job_log(
    run = c("a", "b"), peak = c(1000, 400) * mib, end = 1e9 + c(100, 1000),
    cpu_seconds = 90
  )
  expect_equal(
    request(log),
    list(memory = 1200 * mib, cores = 1, seconds = 1200, lower_bound = FALSE)
  )
  expect_equal(request(log, margin = 0)[c(1, 3)], list(
    memory = 1008 * mib, seconds = 1020
  ))
  expect_equal(log_advise(job_log(peak = 9000 * mib))$memory, 11008 * mib)
})

test_that("cores cover the parallel part, but not a moment of it", {
  parallel <- job_log(samples = busy_samples(rep(c(1, 3.9), c(70, 30))))
  expect_equal(log_advise(parallel)$cores, 4)
  expect_equal(log_advise(job_log(cpu_seconds = 1030))$cores, 1)
  expect_equal(log_advise(job_log(cpu_seconds = 0))$cores, 1)

  # On one core, the 30 seconds that used 16 take 480.
  burst <- job_log(
    cpu_seconds = 1000, samples = busy_samples(rep(c(0.5, 16), c(97, 3)))
  )
  expect_equal(request(burst, margin = 0)[2:3], list(cores = 1, seconds = 1500))
})

test_that("swap counts, and so does the cgroup of a scheduler's job", {
  used <- function(job, ...) {
    samples <- busy_samples(1, tree_memory = 900 * mib, ...)
    log_advise(job_log(job = job, samples = samples))$memory_used / mib
  }
  expect_equal(used(NA, swap = 600 * mib), 1500)
  expect_equal(used("7", cgroup_memory = 3000 * mib), 3000)
  expect_equal(used(NA, cgroup_memory = 3000 * mib), 1000)
})

test_that("prmon's shared pages count once", {
  samples <- busy_samples(1, tree_memory = 600 * mib, resident = 1000 * mib)
  advice <- log_advise(job_log(format = "prmon", samples = samples))
  expect_equal(advice$memory_used, 600 * mib)
})

test_that("a memory kill gives a lower bound above the limit", {
  log <- killed_log("oom", memory_limit = 4096 * mib, limit_source = "cgroup")
  expect_equal(
    request(log),
    list(memory = 6144 * mib, cores = 1, seconds = 1200, lower_bound = TRUE)
  )
  expect_equal(log_advise(log, margin = 0)$memory, 6144 * mib)
  expect_equal(log_advise(log, margin = 1)$memory, 8192 * mib)

  survivor <- job_log(memory_limit = 4096 * mib, oom_kills = 1)
  expect_equal(request(survivor), request(log))
})

test_that("the limit that killed is the one that bound", {
  memory <- function(...) log_advise(killed_log(...))$memory / mib
  node <- 512 * 2^30
  expect_equal(memory("oom", memory_limit = node, limit_source = "node"), 1504)
  expect_equal(
    memory(
      c("allocation", "halted"),
      memory_limit = node, virtual_limit = 2048 * mib
    ),
    3072
  )
})

test_that("a time limit gives a lower bound above it", {
  expect_equal(
    request(killed_log("time limit", time_limit = 1200)),
    list(memory = 1200 * mib, cores = 1, seconds = 1800, lower_bound = TRUE)
  )
  expect_equal(log_advise(killed_log("time limit"))$seconds, 1500)
  expect_output(print(log_advise(killed_log("time limit"))), "lacks the limit")
  expect_true(log_advise(killed_log("cancelled"))$lower_bound)
})

test_that("time counts from the start of the job", {
  log <- job_log(job = "7", time_limit = 7200, deadline = 1e9 - 500 + 7200)
  expect_equal(log_advise(log)$seconds_used, 1500)
})

test_that("runs that share a job add up, unless one holds the other", {
  used <- function(...) {
    advice <- log_advise(job_log(run = c("a", "b"), pid = 1:2, ...))
    c(advice$memory_used / mib, advice$cores, advice$seconds_used)
  }
  expect_equal(used(job = "7"), c(2000, 2, 1000))
  expect_equal(used(job = "7", memory_limit = 1500 * mib)[1], 1500)
  expect_equal(used(job = c("7", "8")), c(1000, 1, 1000))
  expect_equal(used(job = "7", host = c("x", "y")), c(1000, 1, 1000))
  expect_equal(used(), c(1000, 1, 1000))
  expect_equal(
    used(job = "7", children = list(run = "a", pid = 2L)), c(1000, 1, 1000)
  )
  in_turn <- function(gap) {
    start <- 1e9 + c(0, 1000 + gap)
    used(job = "7", start = start, end = start + 1000)
  }
  expect_equal(in_turn(5), c(1000, 1, 2005))
  expect_equal(in_turn(600), c(1000, 1, 1000))
})

test_that("what a format lacks is missing, and is left out of the request", {
  advice <- log_advise(job_log(
    format = "art", start = NA, end = NA, cpu_seconds = NA
  ))
  expect_equal(advice$memory, 1200 * mib)
  expect_identical(c(advice$cores, advice$seconds), c(NA_real_, NA_real_))
  expect_snapshot(print(advice, scheduler = c("slurm", "pbs")))
})

wasteful_log <- function() {
  job_log(
    job = "7", scheduler = "pbs", peak = 5000 * mib, cpu_seconds = 2900,
    memory_requested = 16 * 2^30, cores_requested = 8, time_limit = 14400
  )
}

test_that("the request prints for each scheduler, beside the waste", {
  advice <- log_advise(wasteful_log())
  expect_equal(advice$memory_wasted, 1 - 5000 / 16384)
  expect_equal(advice$cores_wasted, 1 - 2900 / 8000)
  expect_snapshot(advice)
  expect_snapshot(log_advise(wasteful_log(), 0.2, c("slurm", "lsf", "sge")))
  expect_snapshot(log_advise(killed_log("oom", memory_limit = 1024 * mib)))
  expect_output(print(advice["memory"]), "memory")
})

test_that("crew.cluster accepts the options and asks for enough", {
  skip_if_not_installed("crew.cluster")
  wanted <- c(
    slurm = "--mem=6144M", pbs = "mem=6gb", lsf = "-M 6G", sge = "h_rss=2G"
  )
  for (scheduler in names(wanted)) {
    text <- utils::capture.output(log_advise(wasteful_log(), 0.2, scheduler))
    options <- eval(str2expression(text[grep("::", text):length(text)]))
    controller <- getExportedValue(
      "crew.cluster", paste0("crew_controller_", scheduler)
    )(options_cluster = options, host = "127.0.0.1")
    expect_match(
      controller$launcher$script("job", 1L), wanted[[scheduler]],
      fixed = TRUE, all = FALSE
    )
  }
})

test_that("no runs give no advice, and arguments are checked", {
  none <- log_advise(new_log())
  expect_identical(nrow(none), 0L)
  expect_output(print(none), "No runs")
  expect_identical(lapply(none, class), lapply(log_advise(job_log()), class))
  expect_bad_argument(log_advise(job_log(), margin = -1), "margin")
  expect_bad_argument(log_advise(job_log(), scheduler = "condor"), "scheduler")
})
