test_that("futures give the same results, and each element is a phase", {
  skip_unless_engine("future", "future.apply")
  skip_on_os("windows")
  log <- expect_unchanged(
    {
      library(future.apply)
      show(value(future(fit(2), seed = 1)))
      show(value(future(stop("directly"), label = "my label")))
      show(value(future({
        on.exit(cat("left\n"))
        return(1)
      })))
      plan(multicore, workers = 2)
      show(future_lapply(1:4, fit, future.seed = 1))
      # In one future each, since a failure cancels the others at any moment.
      show(future_sapply(c(a = 1, b = 2), fail, future.scheduling = 0))
      show(future_mapply(
        function(x, y) fail(x), 1:2, 3:4,
        future.scheduling = 0
      ))
      plan(multisession, workers = 2)
      scale <- function(...) future_lapply(1:3, function(x) x * sum(...))
      show(scale(1, 2))
      show(future_Map(max, 1:2, 3:4, future.seed = 1))
      plan(sequential)
    },
    tasks = c(
      numbered("fit"), "my label", "future[1]", "fail[\"a\"]", "fail[\"b\"]",
      numbered("future_mapply", 1:2), numbered("future_lapply", 1:3),
      numbered("max", 1:2)
    )
  )
  expect_setequal(
    log$phases$phase[!log$phases$completed],
    c("my label", "fail[\"b\"]", "future_mapply[2]")
  )
})

test_that("the element that kills a future's worker is named", {
  skip_unless_engine("future", "future.apply")
  skip_on_os("windows")
  result <- expect_crashes(
    {
      library(future.apply)
      plan(multicore, workers = 2)
      show(value(future(crash(3), label = "third")))
      show(future_lapply(c(1, 2, 3, 4, 4, 4), crash))
      plan(multisession, workers = 2)
      future_sapply(c(a = 1, b = 2, c = 3, d = 4, e = 4, f = 4), crash)
    },
    c("third", "crash[3]", "crash[\"c\"]"), "future"
  )
  expect_match(result$out, "^FutureInterruptError, FutureError", all = FALSE)
})

test_that("furrr gives the same results, and a fatal element is named", {
  skip_unless_engine("furrr")
  skip_on_os("windows")
  expect_unchanged(
    {
      future::plan("multicore", workers = 2)
      seeded <- furrr::furrr_options(seed = 1)
      show(furrr::future_pmap(list(1:6, 2), max))
      show(furrr::future_map_dbl(1:4, fit, .options = seeded))
      show(furrr::future_map2(c(a = 1, b = 2), 1:2, ~ .x + .y))
    },
    tasks = c(
      numbered("max", 1:6), numbered("fit"),
      numbered("future_map2", dQuote(c("a", "b"), FALSE))
    )
  )
  expect_crashes(
    {
      future::plan("multicore", workers = 2)
      furrr::future_map(1:4, crash)
    },
    "crash[3]", "future"
  )
})

test_that("doFuture gives the same results, and a fatal iteration is named", {
  skip_unless_engine("doFuture")
  skip_on_os("windows")
  log <- expect_unchanged(
    {
      library(doFuture)
      plan(multicore, workers = 2)
      seeded <- list(seed = 1)
      show(foreach(i = 1:4, .options.future = seeded) %dofuture% fit(i))
      show(foreach(i = 1:2) %dofuture% warning("directly"))
      registerDoFuture()
      show(foreach(i = 1:3, .errorhandling = "pass") %dopar% fail(i))
    },
    tasks = c(numbered("fit"), numbered("warning", 1:2), numbered("fail", 1:3))
  )
  expect_identical(log$phases$phase[!log$phases$completed], "fail[2]")
  expect_crashes(
    {
      library(doFuture)
      plan(multisession, workers = 2)
      foreach(i = 1:4) %dofuture% crash(i)
    },
    "crash[3]", "future"
  )
})

test_that("a backend with copies of future's functions has named tasks too", {
  skip_unless_engine("future.callr", "future.apply")
  skip_on_os("windows")
  expect_crashes(
    {
      future::plan(future.callr::callr, workers = 2)
      future.apply::future_lapply(1:4, crash)
    },
    "crash[3]", "future"
  )
})
