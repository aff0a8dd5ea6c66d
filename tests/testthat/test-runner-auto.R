test_that("--auto sets what R needs to log itself, and logs beside it", {
  local_shell()
  writeLines("", "mine.R")
  result <- run_cli(
    "run", "--auto", "{logs}/", "-s", "0.5", "env",
    env = c(
      R_TESTS = "mine.R", R_DEFAULT_PACKAGES = "stats",
      AUTOMETRIC_PARENT = "k3v9x0q2ma"
    )
  )
  runs <- log_load("{logs}")$runs
  expect_identical(runs$parent, "k3v9x0q2ma")
  expected <- c(
    AUTOMETRIC_AUTO = normalizePath("{logs}"), AUTOMETRIC_PARENT = runs$run,
    AUTOMETRIC_SECONDS = "0.5", R_TESTS = "mine.R",
    R_DEFAULT_PACKAGES = "stats,autometric"
  )
  seen <- strsplit(result$stdout, "\n", fixed = TRUE)[[1L]]
  expect_identical(
    setdiff(paste0(names(expected), "=", expected), seen), character()
  )
})

test_that("R below the runner logs as its child, by the variable too", {
  local_shell()
  run_cli(
    "run", "sh", "-c", 'cd /; "$0" --vanilla -e 1; :', rscript(),
    env = c(AUTOMETRIC_AUTO = "logs")
  )
  runs <- log_load("logs")$runs
  expect_identical(nrow(runs), 2L)
  expect_identical(
    runs$parent[is.na(runs$command)], runs$run[!is.na(runs$command)]
  )
  expect_false(dir.exists(".autometric"))
})

test_that("under the name autometric, the runner is the whole shell command", {
  local_shell()
  file.symlink(runner_path(), "autometric")
  ran <- run_program("./autometric", c("run", "-q", "sh", "-c", "exit 3"))
  expect_identical(ran$status, 3L)
  expect_identical(
    run_program("./autometric", "--version"), run_cli("--version")
  )
})
