test_that("the advice is the largest need plus the margin, rounded up", {
  log <- job_log(
    run = c("a", "b"), peak = c(1000, 400) * mib, end = 1e9 + c(100, 1000),
    cpu_seconds = 90
  )
  expect_equal(
    advised(log),
    list(memory = 1200 * mib, cores = 1, seconds = 1200, lower_bound = FALSE)
  )
  expect_equal(advised(log, margin = 0)[c(1, 3)], list(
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
  expect_equal(advised(burst, margin = 0)[2:3], list(cores = 1, seconds = 1500))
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
    advised(log),
    list(memory = 6144 * mib, cores = 1, seconds = 1200, lower_bound = TRUE)
  )
  expect_equal(log_advise(log, margin = 0)$memory, 6144 * mib)
  expect_equal(log_advise(log, margin = 1)$memory, 8192 * mib)

  survivor <- job_log(memory_limit = 4096 * mib, oom_kills = 1)
  expect_equal(advised(survivor), advised(log))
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
    advised(killed_log("time limit", time_limit = 1200)),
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

wasteful_log <- function(...) {
  job_log(
    job = "7", scheduler = "pbs", peak = 5000 * mib, cpu_seconds = 2900,
    memory_requested = 16 * 2^30, cores_requested = 8, time_limit = 14400, ...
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
    text <- printed_advice(wasteful_log(engine = "crew"), 0.2, scheduler)
    code <- text[grep("^site_lines", text):length(text)]
    code <- sub("name = ", "host = \"127.0.0.1\", name = ", code, fixed = TRUE)
    controller <- eval(str2expression(code))
    expect_match(controller$launcher$script("job", 1L), "logs/", all = FALSE)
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

test_that("work that ended early keeps the time and cores it had asked for", {
  log <- killed_log(
    "cancelled",
    job = "7", end = 1e9 + 20, cpu_seconds = 15, time_limit = 86400,
    cores_requested = 8, memory_requested = 8192 * mib
  )
  expect_equal(
    advised(log),
    list(memory = 8192 * mib, cores = 8, seconds = 86400, lower_bound = TRUE)
  )
  unknown <- log_advise(killed_log("cancelled"))
  expect_identical(advice_directives(unknown), "#SBATCH --mem=1200M")
  expect_output(print(unknown), "Request at least this", fixed = TRUE)
  expect_equal(
    advised(job_log()),
    list(memory = 1200 * mib, cores = 1, seconds = 1200, lower_bound = FALSE)
  )
})

test_that("one thread is one core, however its CPU time is counted", {
  jitter <- list(
    run = "a", pid = 1L, time = 1e9 + 0.06 * (0:200),
    tree_cpu_seconds = 0.06 * (0:200) + c(0, 0.02, 0)
  )
  expect_equal(log_advise(job_log(samples = jitter))$cores, 1)
  late <- busy_samples(c(1, 1, 1, 5, 1), cpu_seconds = 10 * (0:5))
  expect_equal(log_advise(job_log(samples = late))$cores, 1)
  drift <- busy_samples(rep(1.3, 5), cpu_seconds = 13 * (0:5), threads = 2L)
  expect_equal(log_advise(job_log(samples = drift))$cores, 1)
  drift$threads <- 3L
  expect_equal(log_advise(job_log(samples = drift))$cores, 2)
  counted <- busy_samples(rep(1.3, 5), busy_threads = 1L)
  expect_equal(log_advise(job_log(samples = counted))$cores, 1)
})

test_that("more busy workers than cores get a remark", {
  crowded <- function(threads) {
    samples <- busy_samples(rep(2, 5), busy_threads = threads)
    log_advise(job_log(cores = 2, samples = samples))
  }
  expect_note(crowded(8L), "8 workers or threads were busy on 2 cores")
  expect_length(advice_notes(crowded(2L)), 0L)
})

test_that("a parent and its workers count once, unless they are other jobs", {
  advise <- function(...) {
    log_advise(job_log(
      run = c("a", "b", "c"), pid = 1:3, parent = c(NA, "a", "a"),
      peak = c(1000, 450, 450) * mib, cpu_seconds = c(1900, 900, 900), ...
    ))
  }
  for (job in list(NA, "7")) {
    local <- advise(job = job)
    expect_equal(
      c(local$memory_used / mib, local$cores, local$tasks), c(1000, 2, 1)
    )
  }
  expect_equal(advise(job = c("7", "8", "9"))$tasks, 3)
  # The parent's tree held nothing but the parent.
  alone <- busy_samples(1, resident = 1000 * mib, tree_memory = 1000 * mib)
  expect_equal(advise(job = "7", samples = alone)$memory_used / mib, 1900)
})

test_that("unrelated commands are kept apart, and get no code for crew", {
  log <- job_log(
    run = letters[1:4], peak = c(100, 200, 4000, 500) * mib, command = c(
      "python3 a.py 1", "/usr/bin/python3 -u a.py 2", "python3 b.py",
      "Rscript --vanilla fit.R x"
    )
  )
  advice <- log_advise(log, by = "command")
  expect_identical(
    advice$command, c("python3 b.py", "Rscript fit.R", "python3 a.py")
  )
  expect_equal(advice$memory / mib, c(4864, 608, 240))
  expect_length(grep("crew", printed_advice(log, by = "command")), 0L)
  kinds <- c(
    "samtools sort -o x.bam in.bam" = "samtools sort", "gzip big.txt" = "gzip",
    "python -m train --seed 4" = "python -m train",
    "sh -c 'make all -j 4'" = "sh -c <code bacf>", "./run.sh 3" = "run.sh",
    "sh -c 'make all -j 16'" = "sh -c <code bacf>"
  )
  expect_identical(vapply(names(kinds), command_kind, ""), kinds)
})

test_that("the request says when it exceeds the node, or stays within it", {
  fits <- log_advise(job_log(node_memory = 1150 * mib))
  expect_equal(fits$memory, 1088 * mib)
  log <- killed_log("oom", memory_limit = 1024 * mib, node_memory = 1200 * mib)
  expect_note(log_advise(log), "exceed what the node can give: it has 1.17 GiB")
})
