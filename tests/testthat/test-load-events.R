eventful_lines <- function() {
  number_records(
    start_line(
      memory_limit = 1000, limit_source = "scheduler", memory_high = 900,
      signals = 1, stack = 1, boot = "b-1", process_start = 77, script = "a.R",
      pid_namespace = 4026531836, parent = "run0000009", engine = "mirai"
    ),
    at_line(0.5, 0),
    enter_line(1, "a/b"), enter_line(1, "a/b/c", depth = 2),
    stack_line(2, 1, c("fit", "stats::lm", "%|%"), c("fit.R:12", "", "")),
    at_line(2, 1, 2000),
    leave_line(3, "a/b/c", depth = 2, peak_added = 7, tree_cpu = 3e6,
               busy_threads = 4),
    stack_line(3, 2, "g"), at_line(3, 2), at_line(3.5, 9),
    limit_line(4, 3000), limit_line(5, 2000),
    error_line(6, "no \"room\" = x", "allocation", fatal = 0, size = 5,
               resource = "memory", phase = "task", stack = 1),
    leave_line(7, "a/b", resident = c(1000, 1100), peak = 1500),
    signal_line(8, sender = "slurmstepd", sender_pid = 12, stack = 2)
  )
}

test_that("stacks get their frames and their phase", {
  stacks <- load_records(eventful_lines())$stacks
  expect_identical(stacks$call, c("", "fit > stats::lm > %|%", "g", NA))
  expect_identical(stacks$source, c(NA, "fit.R:12 >  > ", NA, NA))
  expect_identical(stacks$phase, c(default_phase, "a/b/c", "a/b", "a/b"))
  expect_identical(stacks$resident, c(1000, 2000, 1000, 1000) * 1024)
})

test_that("signals, errors and changes of the limit are events", {
  expected <- new_table("events", list(
    run = record_run, time = record_epoch + c(4, 5, 6, 8),
    phase = c("a/b", "a/b", "task", default_phase),
    kind = c("limit", "limit", "allocation", "signal"),
    fatal = c(FALSE, FALSE, FALSE, TRUE), signal = c(NA, NA, NA, 15L),
    signal_name = c(NA, NA, NA, "TERM"), sender = c(NA, NA, NA, "slurmstepd"),
    sender_pid = c(NA, NA, NA, 12L), message = c(NA, NA, "no \"room\" = x", NA),
    bytes = c(3000, 2000, 5, NA) * 1024,
    resource = c("cgroup", "cgroup", "memory", NA),
    call = c(NA, NA, "fit > stats::lm > %|%", "g"),
    source = c(NA, NA, "fit.R:12 >  > ", NA)
  ))
  expect_identical(load_records(eventful_lines())$events, expected)
})

test_that("a run has its identity, what it records, and its last limit", {
  path <- write_records(eventful_lines())
  expected <- list(
    memory_limit = 2000 * 1024, limit_source = "cgroup", memory_high = NA_real_,
    process_start = 77, boot = "b-1", pid_namespace = 4026531836,
    script = "a.R", parent = "run0000009", engine = "mirai",
    records_signals = TRUE, records_errors = FALSE, records_stack = TRUE,
    exact_peak = FALSE, records_end = TRUE, signal = NA_integer_
  )
  for (tables in list(NULL, "runs")) {
    runs <- log_load(path, tables = tables)$runs
    expect_identical(as.list(runs[names(expected)]), expected)
  }
})

test_that("only a recorder's run records its end", {
  runs <- load_records(
    original_line(1), sample_line(2, run = run_id(1), pid = 1),
    sample_line(3, run = run_id(2), pid = 2, cpu = 0)
  )$runs
  expect_identical(runs$records_end, c(FALSE, FALSE, TRUE))
  expect_identical(runs$records_signals, c(FALSE, FALSE, NA))
})

test_that("the memory that a phase adds is as recorded, or else its own rise", {
  phases <- load_records(eventful_lines())$phases
  expect_identical(phases$peak_added, c(7, 500) * 1024)
  expect_identical(phases$tree_cpu_seconds, c(3, NA))
  expect_identical(phases$busy_threads, c(4L, NA))
  expect_identical(phases$count, c(1, 1))
})

test_that("the later fields of samples and children are read", {
  log <- load_records(
    child_line(1, 5), child_line(1.5, 5, peak = 9, exited = 1),
    sample_line(
      2,
      node_available = 1, node_oom_kills = 2, mapped = 3, shared_memory = 4,
      busy_threads = 5
    )
  )
  expected <- list(
    node_available = 1024, node_oom_kills = 2L, mapped = 3072,
    shared_memory = 4096, busy_threads = 5L
  )
  expect_identical(as.list(log$samples[names(expected)]), expected)
  expect_identical(log$children$peak, c(NA, 9216))
  expect_identical(log$children$exited, c(FALSE, TRUE))
})

test_that("events and stacks are the same in any order, and with copies", {
  withr::local_seed(1L)
  lines <- eventful_lines()
  tables <- c("stacks", "events")
  expected <- load_records(lines)[tables]
  for (order in list(rev, sample, function(x) c(x, x))) {
    expect_identical(load_records(order(lines))[tables], expected)
  }
})

test_that("a phase without records of its own is known from the samples", {
  phase <- rep(c("x", "y", "x"), c(2L, 3L, 1L))
  lines <- number_records(rbind(
    sample_line(1:6, phase = phase, cpu = 0), at_line(1:6, 0)
  ))
  expect_identical(load_records(lines)$stacks$phase, phase)
  expect_identical(load_records(rev(lines))$stacks$phase, phase)
})

test_that("thinning keeps the last stacks and every event", {
  path <- write_records(
    stack_line(0, 1, "f"), at_line(1:3000, 1), signal_line(1:500, fatal = 0)
  )
  log <- log_load(path, thin = 20)
  expect_true(all(2969:3000 %in% record_time(log$stacks$time)))
  expect_lt(nrow(log$stacks), 60L)
  expect_identical(unique(log$stacks$call), "f")
  expect_identical(nrow(log$events), 500L)
})
