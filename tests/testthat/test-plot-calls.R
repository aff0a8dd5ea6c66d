stack_totals <- function(call, seconds, resident_growth = 0) {
  data.frame(call, samples = 10L, seconds, resident_growth)
}

test_that("a function lies within its caller, the widest first", {
  stacks <- stack_totals(
    c("a > b", "a > c", "a", "d > b", ""), c(1, 4, 2, 2, 1)
  )
  frames <- flame_data(stacks, "time")$frames
  expect_identical(frames$name, c("all", "a", "d", "c", "b", "b"))
  expect_identical(frames$parent, c(NA, 1L, 1L, 2L, 2L, 3L))
  expect_equal(frames$value, c(10, 7, 2, 4, 1, 2))
  expect_equal(frames$from, c(0, 0, 7, 0, 4, 7))
  expect_identical(frames$colour[5L], frames$colour[6L])
})

test_that("memory counts where it grew, and what is left out is counted", {
  deep <- paste0("f", 1:50, collapse = " > ")
  stacks <- stack_totals(c("a", "b", "c", deep), 1, c(3e8, -1e8, 10, 1e8))
  data <- flame_data(stacks, "memory")
  expect_identical(data$frames$name, c("all", "a", paste0("f", 1:40)))
  expect_identical(flame_notes(data), c(
    "400 MB in 40 samples of the call stack", "2 small or deep calls left out"
  ))
})

test_that("the picture names functions with their time or their growth", {
  log <- with_stacks(made_up_run())
  expect_drawn(plot(log, "calls"), c("Time by function", "lm", "read_data"))
  text <- drawn_text(plot(log, "calls", measure = "memory"))
  expect_true(all(c("Memory growth by function", "lm", "300 MB") %in% text))
  expect_false("read_data" %in% text)
  expect_false("read_data" %in% drawn_text(plot(log, "calls", from = 20)))
  expect_drawn(plot(made_up_run(), "calls"), "No call stacks are on record.")
})

test_that("the dashboard names the function that a run died in", {
  log <- with_stacks(made_up_run(killed = TRUE))
  expect_drawn(plot(log), "in main > fit_model > predict")
})
