skip_if_not_installed("jsonlite")

trace_events <- function(log, ...) {
  text <- read_utf8(export_as(log, "trace.json", ...))
  jsonlite::fromJSON(paste(text, collapse = "\n"))$traceEvents
}

of_type <- function(events, type, columns) {
  as.list(events[events$ph == type, columns])
}

# A run that died 9 s in, with a loop of folded stays.
died_in_fit <- function() {
  new_log(
    runs = list(
      run = "r", name = "w", pid = 7L, start = fixture_start, ended = FALSE,
      end = fixture_start + 9
    ),
    phases = list(
      run = "r", start = fixture_start + c(0, 1, 1, 2, 2.001, 6),
      phase = c(default_phase, "a/b", "a", "a/x", "a/y", "fit"),
      seconds = c(1, 0.000003, 4, 1, 1, 3), depth = c(0, 2, 1, 2, 2, 1),
      count = c(1, 1, 1, 500, 500, 1), open = 1:6 == 6L
    ),
    samples = list(
      run = "r", time = fixture_start + 1:3, pid = c(7L, 7L, 8L),
      resident = c(10, NA, 30)
    ),
    values = list(
      run = "r", time = fixture_start + 4, name = "loss", value = c(0.5, Inf)
    )
  )
}

test_that("phases are slices, outer first, and an open one lasts to the end", {
  events <- trace_events(died_in_fit())
  expect_equal(
    of_type(events, "X", c("name", "ts", "dur")),
    list(
      name = c("a", "a/b", "fit"), ts = c(1, 1, 6) * 1e6, dur = c(4e6, 3, 3e6)
    )
  )
  expect_identical(events$args$open[events$ph == "X"], c(FALSE, FALSE, TRUE))
  expect_equal(
    of_type(events, "i", c("name", "ts")), list(name = "last record", ts = 9e6)
  )
  expect_identical(events$args$name[1L], "w (pid 7, r)")
})

test_that("folded stays, which overlap, are async slices", {
  events <- trace_events(died_in_fit())
  keys <- c("name", "cat", "id")
  expect_identical(of_type(events, "b", keys), of_type(events, "e", keys))
  expect_identical(events$name[events$ph == "b"], c("a/x", "a/y"))
  expect_equal(events$ts[events$ph == "e"], c(3e6, 3.001e6))
  expect_equal(events$args$count[events$ph == "b"], c(500, 500))
})

test_that("a stay that overlaps another does not break the nesting", {
  events <- trace_events(new_log(phases = list(
    run = c("r", "r", "r", "s"), phase = c("a", "b", "c", "d"),
    start = fixture_start + c(0, 1, 2, 1), seconds = 2
  )))
  expect_identical(events$name[events$ph == "X"], c("a", "c", "d"))
  expect_identical(events$name[events$ph == "b"], "b")
})

test_that("metrics are counters, with a track for each pid and no gaps as 0", {
  events <- trace_events(died_in_fit())
  counters <- events[events$ph == "C", ]
  expect_identical(counters$name, c("resident", "pid 8 resident", "loss"))
  expect_equal(counters$args$bytes, c(10, 30, NA))
  expect_equal(counters$args$value, c(NA, NA, 0.5))
  expect_false("C" %in% trace_events(died_in_fit(), tables = "phases")$ph)
})

test_that("stays without a clock are laid end to end", {
  skip_without_sqlite()
  events <- trace_events(put_database(art_time_tables(1L), local_folder()))
  slices <- of_type(events, "X", c("name", "ts"))
  expect_identical(
    slices$name, rep(c("[source]", "[event]", "leak", "idle"), 2L)
  )
  expect_equal(slices$ts, c(0, 125, 125, 1125, 1875, 2000, 2000, 4000) * 1000)
})

test_that("empty and awkward logs give valid JSON", {
  expect_length(trace_events(new_log()), 0L)
  events <- trace_events(awkward_log())
  expect_false(anyNA(events$ts[events$ph != "M"]))
  expect_true("caf\u00e9 \U1f600" %in% events$name)
})

test_that("a counter has an event where it changes, and at its end", {
  events <- trace_events(new_log(samples = list(
    run = "r", time = fixture_start + 0:5, resident = c(1, 1, 2, 2, 2, 2)
  )))
  expect_equal(events$ts[events$ph == "C"], c(0, 2e6, 5e6))
})
