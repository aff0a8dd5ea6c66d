test_that("a scheduler's variables give the job, from here or from a vector", {
  variables <- c(
    SLURM_JOB_ID = "12", SLURM_ARRAY_JOB_ID = "10", SLURM_ARRAY_TASK_ID = "2",
    SLURM_CPUS_ON_NODE = "4", SLURM_MEM_PER_CPU = "100",
    SLURM_JOB_START_TIME = "1800000000", SLURM_JOB_END_TIME = "1800000060"
  )
  expected <- list(
    scheduler = "slurm", job = "12", array_job = "10", array_task = "2",
    cores_requested = 4, memory_requested = 400 * 2^20, time_limit = 60,
    deadline = 1800000060
  )
  expect_identical(scheduler_job(c(variables, PBS_JOBID = NA)), expected)
  withr::local_envvar(variables)
  expect_identical(scheduler_job(), expected)
  expect_true(all(is.na(scheduler_job(character()))))
})

test_that("a process is known by its id, start, boot and namespace", {
  skip_unless_linux()
  run <- log_load(local_run())$runs
  state <- function(..., here = cpp_host_identity()) {
    process_state(utils::modifyList(run, list(...)), here)
  }
  expect_true(state())
  expect_true(state(host = "a container"))
  expect_false(state(process_start = run$process_start - 1))
  expect_false(state(pid = 2000000000L))
  expect_identical(state(boot = "another"), NA)
  expect_false(state(boot = "another", end = .POSIXct(0)))
  expect_identical(state(boot = "another", host = "b", end = .POSIXct(0)), NA)

  # Our own id, but in another namespace, is not us.
  here <- cpp_host_identity()
  here$sees_all <- FALSE
  expect_identical(state(pid_namespace = 1, here = here), NA)
  here$sees_all <- TRUE
  expect_false(state(pid_namespace = 1, here = here))

  expect_true(state(boot = NA, process_start = NA, pid_namespace = NA))
  expect_false(state(boot = NA, process_start = NA, start = .POSIXct(0)))
})

test_that("a worker in a pid namespace is found from outside", {
  skip_unless_linux()
  isolate <- c("--map-root-user", "--pid", "--kill-child", "--mount-proc")
  skip_if_not(
    nzchar(Sys.which("unshare")) &&
      system2("unshare", c(isolate, "true"), FALSE, FALSE) == 0L,
    "no namespace can be made"
  )
  path <- local_log_path()
  code <- sprintf("autometric::log_start(%s); Sys.sleep(100)", deparse(path))
  worker <- processx::process$new(
    "unshare", c(isolate, file.path(R.home("bin"), "Rscript"), "-e", code)
  )
  withr::defer(worker$kill())
  wait_for(isTRUE(file.size(path) > 0))
  runs <- log_load(path)$runs
  expect_identical(runs$pid, 1L)
  expect_true(process_state(runs))
  worker$kill()
  wait_for(!isTRUE(process_state(runs)))
  expect_identical(process_state(runs), !cpp_host_identity()$sees_all && NA)
})
