# A run whose stack is read every second, with `added` megabytes each time.
stack_log <- function(call, added = 0, phase = default_phase, source = NA) {
  time <- fixture_start + seq_along(call)
  resident <- 50e6 + 1e6 * cumsum(rep_len(added, length(call)))
  rows <- list(run = "r", time = time, phase = phase, resident = resident)
  new_log(
    runs = list(
      run = "r", pid = 7L, start = fixture_start, end = max(time), interval = 1
    ),
    samples = c(rows, pid = 7L),
    stacks = c(rows, list(call = call, source = source))
  )
}

test_that("time goes to each function on the stack, once", {
  profile <- log_profile(stack_log(rep(
    c("main > fit > lm", "main > fit", "main > a > b > a", "", "eval"),
    c(6L, 2L, 3L, 1L, 1L)
  )))
  expect_identical(
    as.list(profile)[c("call", "seconds", "self_seconds")],
    list(
      call = c("main", "fit", "lm", "a", "b", "(top level)"),
      seconds = c(11, 8, 6, 3, 3, 2), self_seconds = c(0, 2, 6, 3, 0, 2)
    )
  )
  expect_output(print(profile), "Estimated from 13 samples over 13 s")
})

test_that("growth just before a function returns is still its own", {
  log <- stack_log(
    c("wait", "wait", "keep", "keep", "rest", "rest"), c(0, 0, 60, 160, 100, 0)
  )
  profile <- log_profile(log)
  expect_equal(
    profile$resident_growth[match(c("wait", "keep", "rest"), profile$call)],
    c(0, 320e6, 0),
    tolerance = 0.01
  )
})

test_that("a profile can be of some phases, with those nested in them", {
  log <- stack_log(c("a", "b", "c"), phase = c("fit", "fit/step", "fitted"))
  expect_identical(log_profile(log, "fit")$call, c("a", "b"))
  expect_output(print(log_profile(log, "none")), "No call stacks")
  expect_identical(nrow(log_profile(new_log())), 0L)
})

test_that("summaryRprof() reads the export, with lines", {
  log <- stack_log(
    rep(c("main > eval > fit", "main"), c(3L, 1L)),
    source = rep(c("job.R:20 >  > job.R:12", NA), c(3L, 1L))
  )
  file <- export_as(log, "job.Rprof")
  summary <- utils::summaryRprof(file)$by.total
  expect_identical(rownames(summary), c("\"main\"", "\"fit\""))
  expect_identical(summary$total.time, c(4, 3))
  lines <- utils::summaryRprof(file, lines = "show")$by.line
  expect_identical(lines["job.R#12", "total.time"], 3)
  expect_error(export_as(new_log(), "none.Rprof"), "no call stacks")
  skip_if_not_installed("profvis")
  parsed <- profvis::parse_rprof(file)$prof
  expect_identical(c(table(parsed$label)), c(fit = 3L, main = 4L))
})

test_that("a run without phases is judged by its trend", {
  calls <- paste("main >", c("collect > rbind", "collect > read", "nap", "nap"))
  calls <- rep(rep(calls, each = 2L), 10L)
  leaks <- log_leaks(stack_log(calls, rep(c(5, 0), each = 4L)))
  expect_identical(leaks$call, "main > collect")
  expect_identical(leaks$phase, NA_character_)
  expect_equal(leaks$bytes, 180e6, tolerance = 0.1)
  expect_match(leaks$evidence, "grew most in main > collect.", fixed = TRUE)
})

test_that("a step, a sawtooth and too few samples are no trend", {
  step <- log_leaks(stack_log(rep("f", 30L), rep(c(100, 0), c(5L, 25L))))
  sawtooth <- log_leaks(stack_log(rep("f", 30L), c(60, 60, -120)))
  short <- log_leaks(stack_log(rep("f", 4L), 200))
  returned <- log_leaks(stack_log(rep("f", 30L), c(rep(10, 29L), -280)))
  for (leaks in list(step, sawtooth, short, returned)) {
    expect_identical(nrow(leaks), 0L)
  }
  expect_output(print(step), "no\\s+steady\\s+rise")
  expect_output(print(short), "could not be seen")
})

test_that("a recorded run gives each function its time and its memory", {
  skip_if_not(log_support())
  path <- withr::local_tempfile()
  callr::r(args = list(path), function(path) {
    slow <- function() Sys.sleep(1.5)
    keep <- function() {
      kept <- list()
      for (i in 1:8) {
        kept[[i]] <- rep(i + 0.5, 2.5e6)
        Sys.sleep(0.1)
      }
      kept
    }
    autometric::log_start(path, seconds = 0.1)
    slow()
    kept <- keep()
    slow()
    autometric::log_stop()
    length(kept)
  })
  profile <- log_profile(path)
  of <- function(name) profile[profile$call == name, ]
  expect_gt(of("slow")$samples, 5)
  expect_equal(of("keep")$resident_growth, 160e6, tolerance = 0.2)
  expect_lt(of("slow")$resident_growth, 32e6)
})
