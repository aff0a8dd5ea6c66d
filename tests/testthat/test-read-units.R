# Memory is in whole pages, as the system gives it.
paged_log <- function(frame = parent.frame()) {
  write_records(
    original_line(c(0.001, 1.337, 2.503), c(76901, 77003, 78007) * 4096,
      virtual = 99991 * 4096, core = 85.123, phase = "fit"
    ),
    frame = frame
  )
}

forget_frames <- function() {
  frames_given$notes <- NULL
}

test_that("units survive subset(), merge() and their kin", {
  withr::defer(forget_frames())
  labels <- data.frame(phase = "fit", label = "a model")
  round_log <- write_records(original_line(0:2, 4e9, 8e9, phase = "fit"))
  for (path in c(paged_log(), round_log)) {
    frame <- log_read(path, "fraction", "gigabytes", "minutes")
    expected <- as_log(log_read(path))$runs
    changed <- list(
      subset(frame, pid > 0), merge(frame, labels), merge(labels, frame),
      transform(frame, twice = 2 * core), frame[rev(names(frame))]
    )
    for (x in changed) expect_equal(as_log(x)$runs, expected)
    expect_identical(as_log(subset(frame, time > 0))$runs$peak, expected$peak)
    plain <- subset(log_read(path), TRUE)
    expect_identical(as_log(plain)$runs$peak, expected$peak)
  }
})

test_that("a frame whose lost units cannot be told is refused", {
  withr::defer(forget_frames())
  expect_refused <- function(frame) {
    expect_error(
      as_log(frame), "autometric_units",
      class = "autometric_argument_error"
    )
  }
  path <- write_records(original_line(0:2 * 60))
  expect_refused(subset(log_read(path, units_time = "minutes"), TRUE))

  # As if each came from another session.
  path <- paged_log()
  units <- list(
    list(units_memory = "gigabytes"), list(units_memory = "kilobytes"),
    list(units_memory = "bytes"), list(units_cpu = "fraction"),
    list(units_time = "minutes"), list(units_time = "days")
  )
  for (unit in units) {
    frame <- subset(do.call(log_read, c(path, unit)), TRUE)
    forget_frames()
    expect_refused(frame)
  }
})

test_that("numbers of the user's own are in the default units", {
  frame <- data.frame(pid = 1, time = 0:3 / 3, resident = 1024 * 2^(0:3))
  expect_identical(as_log(frame)$runs$peak, 8192e6)
})
