# Judges the logs that endings.sh left in the folders v1 and v2.
folders <- file.path(Sys.getenv("GUEST_RESULTS"), c("v1", "v2"))

# From our records alone, unless R's output is asked for too.
outcomes <- function(names, output = FALSE) {
  stems <- as.vector(outer(folders, names, file.path))
  do.call(rbind, lapply(stems, function(stem) {
    path <- paste0(stem, ".log")
    if (output) {
      lines <- c(readLines(path), readLines(paste0(stem, ".out")))
      path <- withr::local_tempfile(lines = lines)
    }
    kernel <- utils::read.table(paste0(stem, ".kernel"), row.names = 1L)
    data.frame(
      case = file.path(basename(dirname(stem)), basename(stem)),
      as.data.frame(log_diagnose(path)),
      kills = kernel["oom_kill", 1L], limit_reached = kernel["max", 1L] > 0L
    )
  }))
}

test_that("real kills are put down to memory, in the right phase", {
  found <- outcomes(outer(
    c("large", "early", "slow", "forks", "copies"), c("own", "ancestor"),
    paste,
    sep = "-"
  ))
  found$share <- round(found$peak / found$memory_limit, 2L)
  print(found[c("case", "verdict", "phase", "share")], row.names = FALSE)
  expect_identical(nrow(found), 20L)
  expect_true(all(found$kills > 0L))
  expect_true(all(found$memory_limit == 200 * 2^20))
  expect_identical(unique(found$phase), "fit")
  expect_gte(sum(found$verdict == "out of memory" & found$share >= 0.85), 19L)
})

test_that("no other ending is put down to memory", {
  verdicts <- c(
    clean = "finished", error = "failed", segfault = "crashed",
    abort = "crashed", idle = "ended idle", sigkill = "unknown",
    cache = "finished", cache_sigkill = "unknown", recovered = "finished",
    freed_sigkill = "unknown"
  )
  found <- outcomes(paste0(names(verdicts), "-own"))
  print(found[c("case", "verdict", "phase")], row.names = FALSE)
  expect_identical(found$kills, integer(20L))
  expect_identical(found$verdict, rep(unname(verdicts), each = 2L))
  expect_true(all(found$limit_reached[grepl("cache", found$case)]))
  expect_identical(unique(outcomes("segfault-own", TRUE)$verdict), "crashed")
})

test_that("a child that is killed while its parent finishes is flagged", {
  found <- outcomes("lost_child-own")
  expect_identical(found$verdict, c("finished", "finished"))
  expect_identical(found$oom_kills, c(1, 1))
  expect_match(found$evidence, "killed 1 other process")
})

test_that("the runner knows a kill for certain", {
  found <- outcomes("runner")
  expect_identical(unique(found$verdict), "out of memory")
  expect_true(all(found$certain))
})

test_that("a job finishes under the memory that was advised for it", {
  advice <- log_advise(file.path(folders[2L], "fits-own.log"))
  rerun <- log_diagnose(file.path(folders[2L], "fits-ancestor.log"))
  expect_equal(rerun$memory_limit, advice$memory, tolerance = 1e-3)
  expect_lt(advice$memory, 500e6)
  expect_identical(rerun$verdict, "finished")
  expect_identical(rerun$oom_kills, 0)
})
