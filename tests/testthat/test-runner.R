test_that("the command's status comes back and is logged", {
  local_shell()
  writeLines("not a program", "plain")
  cases <- list(
    list(c("sh", "-c", "exit 3"), 3L, NA_integer_),
    list(c("sh", "-c", "kill -KILL $$"), 137L, 9L),
    list("./no-such-program", 127L, NA_integer_),
    list("./plain", 126L, NA_integer_)
  )
  for (case in cases) {
    result <- run_cli("run", "--log", "job.log", "--overwrite", case[[1L]])
    expect_identical(result$status, case[[2L]])
    runs <- log_load("job.log")$runs
    expect_identical(runs$exit_code, case[[2L]])
    expect_identical(runs$signal, case[[3L]])
    expect_identical(runs$ending, "command")
  }
  expect_match(result$stderr, "^autometric: cannot run \"./plain\": [^\n]*\n$")
})

test_that("arguments arrive untouched", {
  local_shell()
  words <- c("", "a b", "$HOME", "*", "'\"\\", "--help", "-q", "x\ny", "--")
  result <- run_cli("run", "-l", "job.log", "printf", "[%s]", words)
  expect_identical(result$stdout, paste0("[", words, "]", collapse = ""))
  expect_identical(read_info()$command, c("printf", "[%s]", words))
})

test_that("the command inherits the caller's state and nothing of ours", {
  skip_unless_linux()
  local_shell()
  probes <- c("ls /proc/self/fd", "grep -E '^Sig(Ign|Blk)' /proc/self/status")
  for (setup in c(":", "trap '' HUP INT PIPE", "exec <&-", "exec 9> lock")) {
    both <- function(via) {
      run_shell(setup, paste(";", via, probes, collapse = ""))$stdout
    }
    expect_identical(both("autometric run -q -c stderr"), both(""))
  }
})

test_that("the environment arrives whole, with bash's exported functions", {
  skip_unless_linux()
  local_shell()
  given <- c(
    "PATH=/usr/bin:/bin", "rscript=mine", "my.name=$(touch made) '\\' \"",
    "BASH_FUNC_module%%=() {  echo 'it'\\''s'\n}"
  )
  seen <- run_program("env", c("-i", given, shell_command(), "run", "env"))
  lines <- strsplit(seen$stdout, "\n")[[1L]]
  expect_setequal(
    grep("^(PWD|SHLVL|_)=", lines, value = TRUE, invert = TRUE),
    unlist(strsplit(given, "\n"))
  )
  expect_false(file.exists("made"))
})

test_that("the runner has no child but the command, and ends no stranger", {
  skip_unless_linux()
  local_shell()
  list_children <- "echo $$; grep -ls \"^PPid:.$PPID$\" /proc/[0-9]*/status"
  seen <- run_cli("run", "-q", "sh", "-c", paste0(list_children, "; true"))
  pids <- gsub("\\D", "", strsplit(seen$stdout, "\n")[[1L]])
  expect_identical(pids[-1L], pids[1L])
  stranger <- processx::process$new("sleep", "100")
  withr::defer(stranger$kill())
  run_program(runner_path(), c("--environment-of", stranger$get_pid(), "true"))
  expect_true(stranger$is_alive())
})

test_that("the info file describes the run and keeps secrets", {
  local_shell()
  result <- run_cli(
    "run", "-l", "job.log", "-m", "first \"try\"", "-n", "nap", "-s", "0.02",
    "sleep", "0.2",
    env = c(SLURM_JOB_ID = "42", SLURM_JWT = "hush", API_TOKEN = "hush")
  )
  expect_match(result$stderr, "nap exited with status 0 after .*peak .*job.log")
  info <- read_info()
  runs <- log_load("job.log")$runs
  expect_identical(info$run, runs$run)
  expect_identical(c(info$message, runs$message), rep("first \"try\"", 2L))
  expect_identical(info$scheduler, list(SLURM_JOB_ID = "42"))
  expect_identical(info$system$host, runs$host)
  expect_identical(info$exit_code, 0L)
  expect_false(info$out_of_memory)
  expect_gte(info$wall_seconds, 0.2)
  expect_gte(info$samples, 2L)
  expect_equal(info$peak_memory, runs$peak, tolerance = 0.01)
  expect_true(info$mean_memory > 0 && info$mean_memory <= info$peak_memory)
  expect_true(info$peak_cpu_percent >= 0 && info$mean_cpu_percent < 50)
  expect_false(any(grepl("hush", unlist(lapply(dir(), readLines)))))
})

test_that("earlier files are replaced only when asked", {
  local_shell()
  expect_identical(run_cli("run", "-q", "true")$stderr, "")
  expect_match(
    dir(".autometric"), "^[0-9-]{10}T[0-9.]{8}-[0-9]+[.](log|info.json)$"
  )
  run_cli("run", "-p", "out/fit", "true")
  first <- readLines("out/fit.log")
  again <- run_cli("run", "-q", "false", env = c(AUTOMETRIC_PREFIX = "out/fit"))
  expect_match(again$stderr, "is taken")
  expect_identical(readLines("out/fit.log"), first)
  expect_identical(log_load("out/fit-2.log")$runs$exit_code, 1L)
  run_cli("run", "-p", "out/fit", "--overwrite", "sh", "-c", "exit 5")
  expect_identical(log_load("out/fit.log")$runs$exit_code, 5L)
  expect_identical(nrow(expect_silent(log_load("out"))$runs), 2L)
})

test_that("the command survives a log that fails", {
  local_shell()
  writeLines("a file, not a folder", "plain")
  logs <- c("plain/job.log", ".", if (file.exists("/dev/full")) "/dev/full")
  for (log in logs) {
    result <- run_cli("run", "-q", "-l", log, "sh", "-c", "echo ran; exit 4")
    expect_identical(result[1:2], list(status = 4L, stdout = "ran\n"))
    expect_match(result$stderr, "nothing is logged|missing from the log")
  }
  limited <- run_shell("ulimit -f 0; autometric run sh -c 'echo ran; exit 4'")
  expect_identical(limited[1:2], list(status = 4L, stdout = "ran\n"))
})

test_that("a folder that cannot be made is named once, with the real reason", {
  local_shell()
  writeLines("a file, not a folder", "plain")
  result <- run_cli("run", "-q", "-p", "plain/deep/er/", "true")
  expect_identical(result$stderr, paste0(
    "autometric: nothing is logged: cannot create the folder ",
    "\"plain/deep\": Not a directory\n"
  ))
})

test_that("an exit status means the same to the runner as to log_diagnose()", {
  local_shell()
  for (code in c(1L, 128L, 130L, 139L, 159L, 160L)) {
    said <- run_cli("run", "sh", "-c", paste("exit", code))$stderr
    signal <- regmatches(said, regexec("stands for signal ([0-9]+)", said))
    expect_identical(
      as.integer(signal[[1L]][2L]), exit_status_meaning(code)$signal
    )
  }
})

test_that("text that would reorder a line is spelled out", {
  local_shell()
  skip_if_not(l10n_info()$`UTF-8`)
  name <- intToUtf8(c(97L, 0x202E, 0x2066, 0x9B, 0xFEFF, 233L))
  for (args in list(c("-n", name, "true"), name, paste0("--", name))) {
    said <- run_cli("run", args)$stderr
    expect_match(said, printable(name), fixed = TRUE)
    expect_false(grepl(intToUtf8(0x202E), said, fixed = TRUE))
  }
})

test_that("baselines are phases around a command that waits for them", {
  local_shell()
  run_cli(
    "run", "-l", "job.log", "-s", "0.05", "--before", "0.4", "--after", "0.4",
    "sh", "-c", ": > started; exit 1"
  )
  log <- log_load("job.log")
  phases <- log$phases[log$phases$depth > 0L, ]
  expect_identical(phases$phase, c("baseline: before", "baseline: after"))
  expect_true(all(phases$seconds >= 0.39))
  expect_gt(as.double(file.mtime("started")), as.double(log$runs$start) + 0.35)
  expect_true(any(log$system$time > phases$start[2L]))
  expect_lt(read_info()$wall_seconds, diff(as.double(phases$start)) - 0.39)
  expect_false(grepl("baseline", log_diagnose(log)$phase))
})

test_that("--pid follows a process to its end", {
  local_shell()
  watched <- processx::process$new("sleep", "60")
  withr::defer(watched$kill())
  runner <- local_runner("--pid", watched$get_pid())
  wait_for(length(lines_of("job.log")) > 0L)
  watched$kill()
  expect_identical(exit_status(runner), 0L)
  runs <- log_load("job.log")$runs
  expect_identical(
    as.list(runs[c("pid", "name", "ended", "exit_code")]),
    list(
      pid = watched$get_pid(), name = "sleep", ended = TRUE,
      exit_code = NA_integer_
    )
  )
  gone <- run_cli("run", "--pid", watched$get_pid())
  expect_identical(gone$status, 2L)
  expect_match(gone$stderr, "is not running")
})

test_that("--user records the node until interrupted", {
  local_shell()
  runner <- local_runner("--user", "--seconds", "0.05")
  wait_for(any(grepl("user_processes", lines_of("job.log"))))
  send_signal(runner, tools::SIGINT)
  expect_identical(exit_status(runner), 0L)
  log <- log_load("job.log")
  expect_true(log$runs$ended)
  expect_gte(max(log$system$user_processes, na.rm = TRUE), 2)
})

test_that("a file server that stalls holds up neither command nor runner", {
  server <- local_file_server()
  local_shell()
  stall <- 'echo -1 > "$0"; sleep 0.1; ls > /dev/null; exit 3'
  path <- file.path(server$mount, "job.log")
  # run_cli() would kill the helpers that are left to finish the files.
  result <- processx::run(
    shell_command(),
    c("run", "-l", path, "--wait", "sh", "-c", stall, server$delay),
    error_on_status = FALSE, timeout = 120
  )
  expect_identical(result$status, 3L)
  expect_match(result$stderr, "not complete yet")
  writeLines("0", server$delay)
  withr::local_dir(server$folder)
  wait_for(any(grepl("|end|", lines_of("job.log"), fixed = TRUE)))
  wait_for(any(grepl('"exit_code": 3', lines_of("job.info.json"))))
  expect_identical(log_load("job.log")$runs$exit_code, 3L)
})
