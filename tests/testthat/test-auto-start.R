# R starts and the job runs, whatever has become of the package and its folder.

# Runs `job` by the README's first command, with a copy of the package in the
# library "library". `job` can call child(), which runs one more R.
run_with_copy <- function(job, ..., command = rscript(), env = NULL,
                          frame = parent.frame()) {
  skip_unless_engine()
  local_shell(frame)
  skip_if(dirname(package_folder()) %in% .Library.site)
  dir.create("library")
  file.copy(package_folder(), "library", recursive = TRUE)
  libraries <- setdiff(.libPaths(), dirname(package_folder()))
  child <- function(..., program = "Rscript") {
    words <- if (...length() > 0L) c(...) else "child.R"
    invisible(system2(file.path(R.home("bin"), program), words))
  }
  writeLines(c("child <-", deparse(child), deparse(substitute(job))), "job.R")
  writeLines("cat('child ran\\n')", "child.R")
  writeLines("cat('profile ran\\n')", "profile.R")
  withr::local_envvar(c(
    R_LIBS = paste(c(normalizePath("library"), libraries), collapse = ":"),
    R_LIBS_USER = "NULL", R_PROFILE_USER = normalizePath("profile.R"), env
  ))
  result <- run_program(
    "library/autometric/exec/autometric",
    c("run", "-q", "--auto", "logs", "--", command, ..., "job.R")
  )
  result$out <- strsplit(result$stdout, "\n")[[1L]]
  result$warnings <- lengths(regmatches(
    result$stderr, gregexpr("Warning|Error|^autometric:", result$stderr)
  ))
  result
}

both_ran <- c("profile ran", "profile ran", "child ran")

count_r_runs <- function() sum(is.na(log_load("logs")$runs$command))

test_that("a child starts with its profile while the package is away", {
  ways <- alist(
    file.rename("library/autometric", "library/00LOCK"),
    file.rename(c("library", "logs"), c("unseen", "unseen too")),
    unlink("library/autometric/*", recursive = TRUE)
  )
  for (way in ways) {
    local({
      result <- eval(bquote(run_with_copy({
        .(way)
        child()
      })))
      expect_identical(result$out, both_ran)
      expect_lte(result$warnings, 1L)
    })
  }
})

test_that("a profile that makes warnings errors does not halt a child", {
  profile <- withr::local_tempfile(lines = "options(warn = 2)")
  result <- run_with_copy(env = c(R_PROFILE_USER = profile), {
    file.rename("library", "unseen")
    child()
  })
  expect_identical(c(result$out, result$stderr), c("child ran", ""))
})

test_that("a worker or a child without the folder attaches nothing", {
  profile <- withr::local_tempfile(lines = "options(warn = 2)")
  result <- run_with_copy(env = c(R_PROFILE_USER = profile), {
    cluster <- parallel::makeCluster(1L, master = "127.0.0.1")
    cat(parallel::clusterCall(cluster, search)[[1L]])
    parallel::stopCluster(cluster)
  })
  expect_match(result$stdout, "^[.]GlobalEnv package:stats ")
  expect_identical(count_r_runs(), 2L)
  result <- run_with_copy({
    Sys.unsetenv("AUTOMETRIC_AUTO")
    child("-e", shQuote("cat(search())"))
  })
  expect_match(result$stdout, "[.]GlobalEnv package:stats ")
})

test_that("a script named Rscript may start an R that cannot see the package", {
  wrapper <- file.path(withr::local_tempdir(), "Rscript")
  writeLines(
    c("#!/bin/sh", "mv library unseen", paste("exec", rscript(), "\"$@\"")),
    wrapper
  )
  Sys.chmod(wrapper)
  result <- run_with_copy(cat("ran\n"), command = wrapper)
  expect_identical(result$out, c("profile ran", "ran"))
  expect_lte(result$warnings, 1L)
})

test_that("a child finds the package outside its libraries, and sees no more", {
  # The library that leads to the package is added only behind another.
  skip_if(length(.Library.site) == 0L, "R has no site library")
  result <- run_with_copy({
    Sys.setenv(R_LIBS = "")
    writeLines("cat(search(), .libPaths(), .Library.site)", "child.R")
    child()
  })
  expect_false(grepl("autometric", result$stdout))
  expect_identical(c(result$warnings, count_r_runs()), c(0L, 2L))
})

test_that("a copy that was built for another R is not loaded", {
  result <- run_with_copy({
    Sys.setenv(R_LIBS = "")
    file <- "library/autometric/Meta/package.rds"
    about <- readRDS(file)
    about$Built$R <- R_system_version("3.6.0")
    saveRDS(about, file)
    child()
  })
  expect_identical(result$out, both_ran)
  expect_identical(c(result$warnings, count_r_runs()), c(1L, 1L))
})

test_that("a folder that cannot be written gives one warning for the job", {
  result <- run_with_copy(
    {
      child()
      unlist(parallel::mclapply(1:2, function(i) cat("")))
    },
    command = c("sh", "-c", "rm -r logs; : >logs; \"$0\" \"$1\"", rscript())
  )
  expect_identical(result$out, c(both_ran, "NULL"))
  expect_identical(c(result$status, result$warnings), c(0L, 1L))
  run_shell("echo 'cat(1)' >job.R")
  result <- run_cli("run", "-q", "--auto", "logs/below", rscript(), "job.R")
  expect_identical(result$stdout, "1")
  expect_length(strsplit(result$stderr, "\n")[[1L]], 1L)
})

test_that("each way to start R is logged, and prints nothing of ours", {
  result <- run_with_copy({
    child("--verbose", "--no-echo", "-f", "child.R", program = "R")
    child("--verbose", "--vanilla", "child.R")
    child("CMD", "BATCH", "--no-save", "child.R", program = "R")
    writeLines(grep("ran$|autometric", readLines("child.Rout"), value = TRUE))
  })
  expect_identical(sum(result$out == "child ran"), 3L)
  expect_false(grepl("autometric", result$stdout))
  expect_identical(count_r_runs(), 4L)
})

test_that("the line for job templates works, and is not passed on", {
  skip_unless_engine()
  local_shell()
  writeLines("cat('profile', isNamespaceLoaded('autometric'), '')", "profile.R")
  writeLines("cat('job', Sys.getenv('R_TESTS', 'ran'), '\\n')", "job.R")
  withr::local_envvar(
    AUTOMETRIC_AUTO = "logs", R_TESTS = auto_startup_file(),
    R_PROFILE_USER = "profile.R"
  )
  result <- run_program(rscript(), "job.R")
  expect_identical(result$stdout, "profile FALSE job ran \n")
  withr::local_envvar(AUTOMETRIC_AUTO = NA)
  expect_identical(log_diagnose("logs")$verdict, "finished")
})

test_that("a user's own default packages stay, this one included", {
  for (command in list(rscript(), c("env", rscript()))) {
    local({
      result <- run_with_copy(
        cat(.packages(), "\n"),
        command = command, env = c(R_DEFAULT_PACKAGES = "autometric,tools")
      )
      expect_identical(result$out[2L], "tools autometric base ")
    })
  }
})

test_that("a project of renv is logged, and renv has nothing to say", {
  skip_unless_engine("renv")
  root <- withr::local_tempdir()
  result <- run_with_copy(env = c(
    RENV_PATHS_ROOT = root, RENV_CONFIG_SANDBOX_ENABLED = "FALSE",
    RENV_CONFIG_SYNCHRONIZED_CHECK = "FALSE", RENV_CONFIG_PPM_ENABLED = "FALSE",
    R_PROFILE_USER = NA
  ), {
    dir.create("project")
    setwd("project")
    capture.output(renv::init(bare = TRUE, restart = FALSE, load = FALSE))
    library <- renv::paths$library(project = getwd())
    dir.create(library, showWarnings = FALSE, recursive = TRUE)
    file.copy(system.file(package = "renv"), library, TRUE, recursive = TRUE)
    writeLines("cat(grepl('autometric/', .libPaths()), 'ran')", "child.R")
    child()
  })
  expect_match(result$stdout, "^(FALSE )+ran$")
  expect_identical(c(result$warnings, count_r_runs()), c(0L, 2L))
})
