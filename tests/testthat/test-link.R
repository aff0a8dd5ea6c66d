test_that("the command works through links, from anywhere", {
  local_shell()
  expect_message(link <- log_link("my bin"), "to your PATH")
  dir.create("other")
  file.symlink("../my bin/autometric", "other/am")
  version <- paste0("autometric ", utils::packageVersion("autometric"), "\n")
  bare <- c(PATH = "/usr/bin:/bin", HOME = getwd())
  for (program in c(link, file.path(getwd(), "other/am"))) {
    for (args in list("--version", c("run", "--version"))) {
      expect_identical(run_program(program, args, env = bare)$stdout, version)
    }
  }
  expect_identical(run_shell("cd other && sh am run --version")$stdout, version)
})

test_that("a link finds a package that was moved after its installation", {
  local_shell()
  file.copy(system.file(package = "autometric"), ".", recursive = TRUE)
  file.symlink(file.path(getwd(), "autometric/exec/autometric"), "link")
  seen <- run_shell(
    "./link run -q --auto logs sh -c 'echo $RENV_CONFIG_EXTERNAL_LIBRARIES'"
  )$stdout
  expect_identical(trimws(seen), normalizePath("autometric/auto"))
})

test_that("log_link() replaces only its own link unless asked", {
  local_shell()
  withr::local_path(getwd())
  expect_identical(expect_silent(log_link(".")), log_link("."))
  unlink("autometric")
  writeLines("mine", "autometric")
  expect_error(log_link("."), "exists", class = "autometric_file_error")
  expect_identical(readLines("autometric"), "mine")
  log_link(".", overwrite = TRUE)
  expect_identical(Sys.readlink("autometric"), shell_command())
  expect_error(log_link("autometric/below"), class = "autometric_file_error")
})

test_that("a copy of the script says what is wrong", {
  local_shell()
  file.copy(shell_command(), "copy")
  result <- run_shell("./copy run true")
  expect_identical(result$status, 125L)
  expect_match(result$stderr, "log_link")
})

test_that("a native link has every subcommand, and can be replaced", {
  local_shell()
  withr::local_path(getwd())
  link <- log_link(".", native = TRUE)
  expect_identical(run_program(link, c("run", "sh", "-c", "exit 3"))$status, 3L)
  expect_match(run_program(link, "ls")$stdout, "sh +failed +3")
  expect_identical(Sys.readlink(log_link(".")), shell_command())
})
