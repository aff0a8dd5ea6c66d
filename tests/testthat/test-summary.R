phase_log <- function(..., run = "a", depth = 1L, samples = list()) {
  new_log(
    runs = list(run = unique(run), pid = 1L),
    phases = list(..., run = run, depth = depth), samples = samples
  )
}

test_that("phases are totalled, costliest first", {
  summary <- log_summary(phase_log(
    phase = c("load", "fit", "fit", "fit"), seconds = c(1, 2, 3, 7),
    cpu_seconds = c(0, 1, 2, 3), peak = c(50, 70, 90, 80),
    resident_growth = c(5, 10, -4, 1), virtual_before = 10, virtual_after = 12,
    completed = c(TRUE, TRUE, TRUE, FALSE)
  ))
  expect_equal(
    as.list(summary[1, ]),
    list(
      phase = "fit", count = 3, seconds = 12, cpu_seconds = 6, peak = 90,
      resident_growth = 7, virtual_growth = 6, seconds_min = 2,
      seconds_median = 3, seconds_mean = 4, seconds_max = 7,
      seconds_sd = stats::sd(c(2, 3, 7)), self_seconds = 12, share = 12 / 13,
      tree_peak = NA_real_, tree_cpu_seconds = NA_real_, incomplete = 1,
      estimated = FALSE, peak_added = NA_real_, peak_exact = NA
    )
  )
  expect_identical(summary$seconds_sd[2], NA_real_)
})

test_that("aggregated calls count exactly", {
  withr::local_seed(1)
  batches <- lapply(c(1, 1, 500, 1, 40, 9000), stats::rexp)
  each <- function(f) {
    vapply(batches, function(x) if (length(x) > 1) f(x) else NA_real_, 0)
  }
  summary <- log_summary(phase_log(
    phase = "tick", count = lengths(batches),
    seconds = vapply(batches, sum, 0), seconds_min = each(min),
    seconds_max = each(max),
    seconds_sd = each(function(x) sqrt(mean((x - mean(x))^2)))
  ))
  all <- unlist(batches)
  expect_equal(summary$count, length(all))
  expect_equal(summary$seconds, sum(all))
  expect_equal(c(summary$seconds_min, summary$seconds_max), range(all))
  expect_equal(summary$seconds_mean, mean(all))
  expect_equal(summary$seconds_sd, stats::sd(all))
  expect_equal(summary$seconds_median, mean(batches[[6]]))
})

nested_log <- function(...) {
  phase_log(
    phase = c("__DEFAULT__", "in/a", "in/a/x/y", "in/a/x/y/z", "in"),
    depth = c(0L, 1L, 2L, 3L, 1L), seconds = c(1, 15, 8, 3, 4),
    cpu_seconds = 1, peak = 10, ...
  )
}

test_that("nested time is in one share only, whatever slashes labels hold", {
  summary <- log_summary(nested_log())
  expect_identical(summary$phase[1:3], c("in/a", "in/a/x/y", "in"))
  expect_equal(summary$self_seconds, c(7, 5, 4, 3, 1))
  expect_equal(summary$share, c(7, 5, 4, 3, 1) / 20)
})

test_that("a call rolled up into its parent is not counted again", {
  summary <- log_summary(nested_log(), rollup = "/x.*")
  expect_identical(summary$phase, c("in/a", "in", "__DEFAULT__"))
  expect_equal(summary$seconds, c(15, 4, 1))
  expect_equal(summary$count, c(1, 1, 1))
  expect_equal(summary$share, c(15, 4, 1) / 20)
})

test_that("art's modules lie within their event, and can be untimed", {
  log <- phase_log(
    phase = c("fit", "[event]", "fit", "[event]", "fit"),
    step = c("BeginJob", rep(c("ProcessEvent", "ProcessModule"), 2)),
    depth = c(1L, 1L, 2L, 1L, 2L), seconds = c(NA, 4, 3, 6, 5)
  )
  summary <- log_summary(log)
  expect_equal(summary$share, c(0.2, 0.8))
  expect_equal(summary$count, c(2, 3))
  expect_equal(summary$seconds_mean, c(5, 4))
  expect_equal(log_summary(log, c("phase", "step"))$count, c(2, 2, 1))
})

test_that("labels roll up by targets' rules, a pattern or a function", {
  log <- phase_log(seconds = 5:1, phase = c(
    "fit_0123456789abcdef", "prepare: fit_fedcba9876543210", "conclude: fit",
    "fit_2", "__DEFAULT__"
  ))
  rolled <- function(rollup) log_summary(log, rollup = rollup)$phase
  expect_identical(rolled(FALSE), log$phases$phase)
  expect_identical(rolled(TRUE), c("fit", "fit_2", "__DEFAULT__"))
  expect_identical(rolled("^.*: |_.*"), c("fit", "__DEFAULT__"))
  expect_identical(rolled(".*"), log$phases$phase)
  expect_setequal(
    rolled(function(x) substr(x, 1, 1)), c("f", "p", "c", "__DEFAULT__")
  )
  expect_bad_argument(rolled("("), "rollup")
  expect_bad_argument(rolled(NA), "rollup")
  expect_bad_argument(rolled(function(x) "one"), "rollup")
})

test_that("forks are charged to their phase and the phases around it", {
  labels <- c("wait", "fit", "fit/map", "rest", "brief")
  log <- phase_log(
    phase = labels, depth = c(1L, 1L, 2L, 1L, 1L), seconds = 5:1,
    cpu_seconds = 0.5, peak = 100,
    samples = list(
      run = "a", time = c(1:7, 4), pid = c(rep(1L, 7), 2L),
      phase = labels[c(1, 1, 3, 3, 3, 4, 4, 3)], cpu_seconds = 1,
      tree_cpu_seconds = 1 + c(0, 0, 1, 3, 5, 6, 6, 99),
      tree_memory = c(90, 90, 500, 900, 700, 90, 90, 9999)
    )
  )
  summary <- log_summary(log)
  expect_equal(summary$tree_peak, c(100, 900, 900, 100, NA))
  expect_equal(summary$tree_cpu_seconds, c(0.5, 6.5, 6.5, 0.5, NA))
  expect_equal(log_summary(log, rollup = "/.*")$tree_cpu_seconds[2], 6.5)
  expect_output(print(summary), "tree peak")
})

test_that("runs are compared phase by phase", {
  summary <- log_summary(
    phase_log(run = c("a", "a", "b"), phase = c("x", "y", "x"), seconds = 1:3),
    by = c("run", "phase")
  )
  expect_identical(paste(summary$run, summary$phase), c("b x", "a y", "a x"))
  expect_equal(summary$share, c(1, 2 / 3, 1 / 3))
})

test_that("runs are summarised, with or without a clock", {
  log <- new_log(
    runs = list(
      run = c("art", "job"), start = c(NA, 100), end = c(NA, 150), cores = 4,
      cpu_seconds = c(NA, 100), peak = c(1e9, 2e9), mean_memory = c(NA, 1e9)
    ),
    phases = list(
      run = "art", phase = c("e", "e/m", "e"), depth = c(1L, 2L, 1L),
      seconds = 2, count = 1
    )
  )
  summary <- log_summary(log, by = "run")
  expect_identical(summary$run, c("job", "art"))
  expect_equal(summary$seconds, c(50, 4))
  expect_equal(summary$efficiency, c(0.5, NA))
  expect_equal(summary$tasks, c(NA, 2))
  expect_snapshot(summary)
})

test_that("values are summarised by name, phase and run", {
  log <- new_log(values = list(
    run = "a", time = c(4, 1, 2, 3, 5), phase = c("x", "x", "y", "x", "x"),
    name = c("rows", "rows", "rows", "loss", "rows"),
    value = c(10, 20, 60, 0.125, NaN)
  ))
  summary <- log_summary(log, by = "value")
  expect_equal(
    as.list(summary[2, ]),
    list(
      name = "rows", count = 3, total = 90, min = 10, median = 20, mean = 30,
      max = 60, sd = stats::sd(c(10, 20, 60)), last = 10
    )
  )
  expect_equal(log_summary(log, c("phase", "value"))$total, c(0.125, 30, 60))
  expect_snapshot(log_summary(log, c("run", "phase", "value")))
})

test_that("an empty log gives the usual columns and no rows", {
  for (by in list("phase", "run", "value", c("run", "phase"))) {
    empty <- log_summary(new_log(), by)
    expect_identical(nrow(empty), 0L)
    expect_identical(
      lapply(empty, class), lapply(log_summary(nested_log(), by), class)
    )
    expect_output(print(empty), "^No ")
  }
})

test_that("a summary prints its main columns and its caveats", {
  summary <- log_summary(nested_log(estimated = TRUE, completed = FALSE))
  expect_snapshot(print(summary, n = 3))
  expect_output(print(summary[c("phase", "seconds_max")]), "seconds_max")
  expect_identical(summarise_phases(nested_log()$phases)$phase, summary$phase)
})

test_that("`by` is checked", {
  expect_bad_argument(log_summary(new_log(), by = "task"), "by")
  expect_bad_argument(log_summary(new_log(), by = "step"), "by")
})

test_that("only real branches and elements roll up", {
  kept <- c(
    "fit_20240101", "fit_20240102", "t_1704067200000000", "[event]", "x[i]"
  )
  expect_identical(roll_labels(kept), kept)
  expect_identical(
    roll_labels(c(
      "a_12345678", "a_1234567f/b[3]", "c[\"x/]\"]/d", "e_0000000000000012",
      "all/conclude: f", NA
    )),
    c("a", "a/b", "c/d", "e", "all/f", NA)
  )
})

test_that("a branch is one call, with the time to prepare and conclude it", {
  branches <- sprintf("fit_%016x", 10:15)
  labels <- c(
    outer(c("prepare: ", "", "conclude: "), branches, paste0), "conclude: fit"
  )
  seconds <- c(rep(c(1, 10, 1), 6), 1)
  summary <- log_summary(
    phase_log(phase = labels, seconds = seconds), rollup = TRUE
  )
  expect_equal(
    c(summary$count, summary$seconds, summary$seconds_median), c(6, 73, 10)
  )
  main <- phase_log(phase = labels[seconds == 1], seconds = 1)
  expect_equal(log_summary(main, rollup = TRUE)$count, 6)
})

test_that("the time of gc = TRUE's collections is outside any phase", {
  log <- phase_log(
    phase = c("__DEFAULT__", "fit", "__DEFAULT__"), depth = c(0L, 1L, 0L),
    start = c(0, 2.5, 9.5), seconds = c(0.5, 6, 0.5), heap_before = c(NA, 1, NA)
  )
  expect_equal(log_summary(log)$share, c(0.6, 0.4))
})

test_that("added memory is shown, and a peak that is a bound prints as one", {
  summary <- log_summary(phase_log(
    phase = c("large", "large", "trivial"), seconds = 3:1,
    resident_before = c(1e8, 9e8, 9e8), peak = c(9e8, 9e8, 9e8) + c(0, 0, 1e6),
    peak_exact = c(TRUE, FALSE, FALSE)
  ))
  expect_equal(summary$peak_added, c(8e8, 1e6))
  expect_identical(summary$peak_exact, c(TRUE, FALSE))
  expect_output(print(summary), " 900 MB +800 MB\n.*>=901 MB +>=1 MB")
})

test_that("efficiency is against the cores requested, if those are fewer", {
  log <- new_log(runs = list(
    run = c("a", "b"), start = 0, end = c(100, 50), cpu_seconds = 50,
    cores = c(64, 2), cores_requested = c(1, 8)
  ))
  expect_equal(log_summary(log, "run")$efficiency, c(0.5, 0.5))
})

test_that("a baseline is the runner's, not any phase of that name", {
  log <- phase_log(run = c("a", "b"), phase = "baseline: before", seconds = 1)
  log$runs$command <- c("sleep 1", NA)
  expect_identical(is_baseline(log), c(TRUE, FALSE))
  expect_equal(log_summary(log, "run")$tasks, c(0, 1))
})

test_that("selections apply to a loaded log as to its path", {
  path <- system.file("extdata", "workers", package = "autometric")
  log <- log_load(path)
  one <- log$runs$run[1]
  expect_equal(log_summary(log, runs = one), log_summary(path, runs = one))
  expect_identical(log_summary(log, "run", runs = one)$run, one)
  expect_identical(
    log_summary(path, tables = "phases")$seconds, log_summary(log)$seconds
  )
})

test_that("programs are told apart, each process once and by its last name", {
  log <- new_log(
    runs = list(
      run = c("a", "b"), pid = c(1L, 4L), host = "node", start = 0:1, end = 3,
      command = c("/bin/sh -c 'gen |\nsort >/dev/null'", NA), peak = 900,
      cpu_seconds = c(12, 2)
    ),
    samples = list(
      run = c("a", "a", "b"), time = c(1, 2, 2), tick = c(1L, 2L, 1L),
      pid = c(1L, 1L, 4L), resident = c(5, 5, 60), cpu_seconds = c(0, 0, 2),
      core = 0
    ),
    children = list(
      run = "a", time = c(1, 1, 2, 2, 2), tick = c(1L, 1L, 2L, 2L, 2L),
      pid = c(2L, 3L, 2L, 3L, 4L),
      command = c("sh", "sort", "sort", "sort", "R"),
      resident = c(5, 300, 400, 200, 60), cpu_seconds = c(0, 1, 3, 4, 2),
      core = 50
    )
  )
  summary <- log_summary(log, by = "program")
  expect_equal(as.list(summary), list(
    program = c("sort", "R", "sh", "(other)"), count = c(2, 1, 1, NA),
    peak = c(600, 60, 5, NA), cpu_seconds = c(7, 2, 0, 3)
  ))
  expect_output(print(summary), "sort +2 +600 B +7 s")
  series <- program_series(log)
  expect_equal(series$memory[series$program == "sort"], c(305, 600))
  expect_identical(log_summary(log, c("run", "program"))$run, rep("a", 4))
  expect_output(print(log_summary(new_log(), "program")), "^No ")
  expect_error(log_summary(log, c("phase", "program")), "only alone")
})

test_that("tables align what they are given, and spell out what is unsafe", {
  columns <- list(name = c("a\\b", "c\033[2J", NA), size = c("1", "22", "3"))
  expect_identical(format_table(columns, more = 2), c(
    "name          size", "a\\b              1", "c<U+001B>[2J    22",
    "-                3", "... and 2 more rows"
  ))
  numbers <- c(0, 999.99999, 1234.5678, -1234567, 0.000123456789, 1e15, NA)
  expect_identical(
    format_count(numbers),
    vapply(numbers, format, "", big.mark = ",", scientific = FALSE)
  )
})
