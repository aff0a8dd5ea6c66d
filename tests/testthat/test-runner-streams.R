bytes_of <- function(path) {
  readBin(path, "raw", file.size(path))
}

test_that("input and output pass byte for byte, captured or not", {
  local_shell()
  bytes <- as.raw(rep_len(c(0:255, 13L), 1e6))
  writeBin(bytes, "given")
  for (capture in c("none", "all")) {
    run_shell(
      "cat given | autometric run -q -l job.log --overwrite -c", capture,
      "sh -c 'cat; cat given >&2' 2> err | cat > out"
    )
    expect_identical(bytes_of("out"), bytes)
    expect_identical(bytes_of("err"), bytes)
    expect_identical(file.exists("job.stdout"), capture == "all")
  }
  expect_identical(bytes_of("job.stdout"), bytes)
  expect_identical(bytes_of("job.stderr"), bytes)
})

test_that("each stream is captured and echoed as chosen", {
  local_shell()
  result <- run_cli(
    "run", "-q", "-l", "job.log", "--capture", "stdout", "--echo", "none",
    "sh", "-c", "echo out; echo err >&2"
  )
  expect_identical(result[2:3], list(stdout = "", stderr = ""))
  expect_identical(lines_of("job.stdout"), "out")
  expect_false(file.exists("job.stderr"))
})

test_that("a reader that leaves ends the command as it would without us", {
  local_shell()
  for (capture in c("none", "stdout")) {
    result <- run_shell(
      "autometric run -l job.log --overwrite -c", capture, "yes | head -n 1"
    )
    expect_identical(result$stdout, "y\n")
    expect_true(read_info()$exit_code %in% c(141L, 1L))
  }
})

test_that("a closed or full stream costs neither the command nor the capture", {
  local_shell()
  ends <- c(">&- 2>&-", if (file.exists("/dev/full")) "> /dev/full")
  for (end in ends) {
    result <- run_shell(
      "autometric run -l job.log --overwrite -c all seq 50000", end
    )
    expect_identical(result$status, 0L)
    expect_length(lines_of("job.stdout"), 50000L)
    expect_match(lines_of("job.log"), "^__A")
  }
})

test_that("a stalled reader holds up neither a signal nor the log", {
  local_shell()
  runner <- local_runner("-c", "stdout", "yes", stdout = "|")
  wait_for(isTRUE(file.size("job.stdout") > 6e4))
  send_signal(runner, tools::SIGTERM)
  expect_identical(exit_status(runner), 143L)
  expect_true(log_load("job.log")$runs$ended)
})

test_that("a background process keeps its output after the runner has left", {
  local_shell()
  runner <- local_runner(
    "-c", "all", "sh", "-c",
    sprintf("echo early; (%s; echo late) &", until_file("go")),
    stdout = "echoed"
  )
  expect_identical(exit_status(runner), 0L)
  expect_identical(lines_of("job.stdout"), "early")
  file.create("go")
  wait_for(length(lines_of("echoed")) == 2L)
  expect_identical(lines_of("job.stdout"), c("early", "late"))
})

test_that("a command and its captured output outlive a runner that is killed", {
  local_shell()
  script <- sprintf(
    "echo early; %s; seq 50000; echo late >&2; echo $? > status",
    until_file("go")
  )
  runner <- local_runner("-c", "all", "sh", "-c", script, stdout = "echoed")
  wait_for(identical(lines_of("echoed"), "early"))
  send_signal(runner, tools::SIGKILL)
  expect_identical(exit_status(runner), -9L)
  file.create("go")
  expected <- c("early", 1:50000)
  wait_for(length(lines_of("status")) == 1L)
  wait_for(identical(lines_of("echoed"), expected))
  wait_for("late" %in% lines_of("job.said"))
  expect_identical(lines_of("status"), "0")
  expect_identical(lines_of("job.stdout"), expected)
  expect_identical(lines_of("job.stderr"), "late")
})

test_that("without the runner, a reader still sees the end and can leave", {
  local_shell()
  orphaned <- function(command, reader) {
    script <- paste(
      "kill -9 $PPID; while kill -0 $PPID 2> /dev/null; do sleep 0.02; done;",
      command
    )
    run_shell(
      "autometric run -l job.log --overwrite -c stdout sh -c", shQuote(script),
      "|", reader
    )$stdout
  }
  expect_identical(orphaned("seq 50000", "tail -n 1"), "50000\n")
  expect_identical(orphaned("yes; echo $? > status", "head -n 1"), "y\n")
  expect_true(await_pids("status") %in% c(141L, 1L))
})
