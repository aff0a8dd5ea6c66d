test_that("log_run() returns the log of its own run", {
  skip_unless_recording()
  withr::local_envvar(R_TESTS = "", AUTOMETRIC_SECONDS = "for the shell only")
  withr::local_options(OutDec = ",")
  path <- file.path(withr::local_tempdir(), "new folder", "job.log")
  log_run(rscript(), "--version", path, echo = "none")
  script <- local_script(quote({
    ballast <- numeric(2e7) + 1
    quit(status = 3L)
  }))
  log <- log_run(
    rscript(), script, path,
    seconds = 0.05, name = "fit", message = "second"
  )
  expect_s3_class(log, "autometric_log")
  expect_identical(
    as.list(log$runs[c("name", "message", "exit_code", "interval")]),
    list(name = "fit", message = "second", exit_code = 3L, interval = 0.05)
  )
  expect_gt(log$runs$peak, 1.6e8)
  expect_identical(nrow(log_load(path)$runs), 2L)
})

test_that("no shell interprets the user's text", {
  local_shell()
  words <- c("", "$(touch made)", "; touch made", "'", "\\", "*", "a\nb", ".")
  log_run(
    "printf", c("[%s]", words, "\u00e9"), "it's; $job.log",
    capture = "stdout", echo = "none", message = "--"
  )
  printed <- paste0("[", c(words, "\u00e9"), "]", collapse = "")
  expect_identical(
    readBin("it's; $job.stdout", "raw", 1000L), charToRaw(enc2utf8(printed))
  )
  expect_false(file.exists("made"))
})

test_that("standard input is empty unless a file is given", {
  local_shell()
  writeLines("fed", "food")
  log_run("cat", path = "empty.log", capture = "all", echo = "none")
  log_run(
    "cat",
    path = "fed.log", capture = "all", echo = "none", input = "food"
  )
  expect_identical(lines_of("empty.stdout"), character())
  expect_identical(lines_of("fed.stdout"), "fed")
})

test_that("a missing program and a log that fails are warnings", {
  local_shell()
  expect_warning(log <- log_run("no-such-program"), "Cannot run")
  expect_identical(log$runs$exit_code, 127L)
  expect_warning(
    log <- log_run("sh", c("-c", "exit 4"), path = "."),
    class = "autometric_file_warning"
  )
  expect_identical(log$runs$exit_code, 4L)
})

test_that("an interrupt or a kill of R leaves no process behind", {
  skip_unless_linux()
  local_shell()
  stubborn <- paste(
    "(sleep 60 & echo $! >> pids);",
    "trap '' TERM INT; sleep 60 & echo $! >> pids;",
    "echo $$ >> pids; echo $PPID >> pids; wait"
  )
  for (signal in c(tools::SIGINT, tools::SIGKILL)) {
    unlink(c("pids", "job.log"))
    worker <- local_worker(
      quote({
        tryCatch(
          log_run("sh", c("-c", stubborn), "job.log"),
          interrupt = function(condition) file.create("caught")
        )
        Sys.sleep(60)
      }),
      stubborn = stubborn
    )
    pids <- await_pids("pids", 4L)
    send_signal(worker, signal)
    all_gone <- function() !any(vapply(pids, is_running, logical(1L)))
    wait_for(if (signal == tools::SIGINT) file.exists("caught") else all_gone())
    expect_true(all_gone())
    expect_true(log_load("job.log")$runs$ended)
  }
})

test_that("a runner that is killed is an error, not a hang", {
  local_shell()
  expect_error(
    log_run("sh", c("-c", "kill -KILL $PPID")),
    class = "autometric_run_error"
  )
})

test_that("intervals have the ranges of log_start()", {
  local_shell()
  log <- log_run("true", seconds = longest_seconds, poll = Inf)
  expect_identical(log$runs$interval, longest_seconds)
  expect_bad_argument(log_run("ls", seconds = 2 * longest_seconds), "seconds")
})

test_that("bad arguments are named", {
  expect_bad_argument(log_run(c("ls", "-l")), "command")
  expect_bad_argument(log_run("ls", 1), "args")
  expect_bad_argument(log_run("ls", NA_character_), "args")
  expect_bad_argument(log_run("ls", path = ""), "path")
  expect_bad_argument(log_run("ls", seconds = 0), "seconds")
  expect_bad_argument(log_run("ls", poll = 0), "poll")
  expect_bad_argument(log_run("ls", metrics = "disk"), "metrics")
  expect_bad_argument(log_run("ls", capture = TRUE), "capture")
  expect_bad_argument(log_run("ls", input = tempfile()), "input")
  expect_bad_argument(log_run("ls", before = -1), "before")
})
