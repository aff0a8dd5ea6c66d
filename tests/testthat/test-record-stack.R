skip_unless_recording()

record_stacks <- function(code, ...) {
  code[[1L]] <- quote(log_start(path, 0.1))
  run_ending(
    as.call(c(quote(`{`), as.list(code))),
    await_stack = await_stack, ...
  )
}

test_that("functions have the names that their user knows", {
  result <- record_stacks(quote({
    fit <- function(...) await_stack(path)
    model <- list(steps = list(fit = fit))
    name <- "steps"
    model$steps$fit("secret")
    model[[name]]$fit()
    base::identity(fit())
    do.call(fit, list("secret"))
    sapply(1, model$steps$fit)
    lapply(1, function(x) fit())
    print.model <- fit
    print(structure(1, class = "model"))
    assign("a > b", fit)
    `a > b`()
  }))
  expect_identical(awaited_calls(result$log$stacks), c(
    "model$steps$fit", "model[[name]]$fit", "base::identity > fit",
    "do.call > fit", "sapply > lapply > model$steps$fit",
    "lapply > FUN > fit", "print > print.model", "a _ b"
  ))
  expect_no_match(result$text, "secret")
  expect_true(result$log$runs$records_stack)
})

test_that("a frame has the line that it is running, also when compiled", {
  source <- c(
    "inner <- function() {", "  1", "  await_stack(path)", "}",
    "outer <- function() {", "  2", "  inner()", "}"
  )
  result <- record_stacks(source = source, quote({
    writeLines(source, "model.R")
    source(normalizePath("model.R"), keep.source = TRUE)
    outer()
    compiled <- compiler::cmpfun(outer)
    inner <- compiler::cmpfun(inner)
    compiled()
  }))
  stacks <- result$log$stacks
  stacks <- stacks[grepl("inner > await_stack", stacks$call), ]
  expect_identical(
    awaited_calls(stacks), c("outer > inner", "compiled > inner")
  )
  expect_match(stacks$source, "^model.R:7 > model.R:3 > ")
})

test_that("a deep stack with long names keeps both ends in one record", {
  result <- record_stacks(quote({
    name <- strrep("%", 200L)
    assign(name, function(n) if (n > 0) do.call(name, list(n - 1)) else last())
    last <- function() await_stack(path)
    first <- function() do.call(name, list(100L))
    first()
  }))
  calls <- awaited_calls(result$log$stacks)
  expect_match(calls, "^first > .* > [.]{3} > .* > last$")
  expect_lte(max(nchar(result$text, "bytes")), 4096L)
})

test_that("a stack is written once a file, and read ten times a second", {
  path <- local_run(seconds = 0.005)
  count <- function(kind, end = "") {
    sum(grepl(paste0("^__AM1__[|]", kind, "[|].*", end), readLines(path)))
  }
  rest <- function() while (count("at") < 8L) Sys.sleep(0.5)
  for (file in 1:2) {
    unlink(path)
    writeLines(character(), path)
    wait_for(count("start") > 0L)
    rest()
    stacks <- log_load(path)$stacks
    # One reading may have been on its way when the file changed.
    expect_lte(sum(is.na(stacks$call)), 1L)
    stacks <- stacks[!is.na(stacks$call), ]
    expect_gt(sum(endsWith(stacks$call, "rest > Sys.sleep")), 1L)
    expect_identical(count("stack", "[|]rest[|][^|]*[|]Sys.sleep[|][|];"), 1L)
  }
  # Samples of a climb are extra, so this counts the steady stretch.
  times <- as.double(stacks$time[endsWith(stacks$call, "rest > Sys.sleep")])
  expect_lte(length(times), 10 * diff(range(times)) + 3)
})

test_that("a fork records its own stack", {
  skip_on_os("windows")
  result <- record_stacks(quote({
    task <- function(i) {
      log_start(paste0(path, i), 0.1)
      await_stack(paste0(path, i))
      log_stop()
      readLines(paste0(path, i))
    }
    lines <- parallel::mclapply(1:2, task, mc.cores = 2L)
    log_stop()
    writeLines(lines[[2L]], path)
  }))
  calls <- awaited_calls(result$log$stacks)
  expect_match(calls, "^parallel::mclapply > .* > task$")
})

test_that("no stack is recorded when it is not wanted, or is another's", {
  path <- local_run(seconds = 0.01, stack = FALSE)
  wait_for(log_status()$ticks > 2)
  expect_identical(log_status()$stack_error, NA_character_)
  log_stop()
  other <- local_worker(quote(Sys.sleep(600)))
  log_start(path, 0.01, pids = other$get_pid())
  wait_for(log_status()$ticks > 2)
  expect_match(log_status()$stack_error, "another process")
  log <- log_load(path)
  expect_identical(log$runs$records_stack, c(FALSE, FALSE))
  expect_identical(nrow(log$stacks), 0L)
})

test_that("where reads are forbidden, the run says so and still sees errors", {
  skip_unless_linux()
  result <- run_ending(routines = local_signal_routines(), quote({
    dyn.load(routines)
    if (.C("forbid_checked_reads", 0L)[[1L]] != 0L) quit(status = 77L)
    work <- function() {
      log_start(path, 0.01)
      on.exit(log_stop())
      wait_for(log_status()$ticks > 2)
      cat(log_status()$stack_error)
      signalCondition(simpleError("only signalled"))
      numeric(1e15)
    }
    work()
  }))
  skip_if(result$status == 77L, "seccomp is not available")
  expect_match(result$output, "forbids")
  expect_identical(nrow(result$log$stacks), 0L)
  last <- utils::tail(result$events, 1L)
  expect_identical(result$events$kind[result$events$fatal], "allocation")
  expect_equal(last$bytes, 8e15)
})

# tools/stress-cases/test-stack-walks.R does this a million times.
test_that("a stack that changes all the time is never read wrong", {
  result <- record_stacks(quote({
    a <- function(n) if (n > 0L) b(n - 1L) + c(n %/% 2L) else 1
    b <- function(n) if (n > 0L) c(n - 1L) else 1
    c <- function(n) if (n > 0L) a(n - 1L) else 1
    churn <- function() for (n in 1:16) a(n)
    utils::Rprof(tempfile(), interval = 0.005)
    while (log_status()$ticks < 25) churn()
  }))
  calls <- grep("^churn > ", result$log$stacks$call, value = TRUE)
  expect_gt(length(calls), 5L)
  steps <- lapply(split_calls(calls), function(x) paste(x[-length(x)], x[-1L]))
  possible <- c("churn a", "a b", "a c", "b c", "c a")
  expect_identical(setdiff(unlist(steps), possible), character())
})
