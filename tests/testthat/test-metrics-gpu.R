# GPUs are those of stand-ins/nvml.c, which needs NVIDIA's header to build.

measure_gpus <- function(fault = "", code = NULL) {
  testthat::skip_on_cran()
  skip_unless_linux()
  cache <- Sys.getenv("XDG_CACHE_HOME", "~/.cache")
  tools <- Sys.getenv("AUTOMETRIC_TOOLS", file.path(cache, "autometric-tools"))
  header <- Sys.glob(file.path(tools, "conda/targets/*/include/nvml.h"))
  testthat::skip_if(length(header) == 0L, "nvml.h is not installed")
  flags <- c("-shared", "-fPIC", "-I", dirname(header[1]))
  library <- local_program("nvml.c", "libnvidia-ml.so.1", flags)
  measure(
    code, c("system", "gpu"),
    env = c(LD_LIBRARY_PATH = dirname(library), STAND_IN = fault)
  )
}

readings <- function(log, column) {
  values <- log$system[[column]]
  unique(values[!is.na(values)])
}

test_that("the job's GPUs are told apart from the others", {
  log <- measure_gpus()
  expect_identical(
    log$runs$gpus, "1 x Small (8192 MiB), 2 x Large (40960 MiB)"
  )
  expect_equal(readings(log, "gpu_busy"), mean(c(50, 75)))
  expect_identical(readings(log, "gpu_memory"), 2 * 5000 * 2^20)
  expect_identical(readings(log, "gpu_memory_used"), 3 * 6000 * 2^20)
})

test_that("what the driver does not tell is missing", {
  log <- measure_gpus("mig")
  expect_length(readings(log, "gpu_busy"), 0L)
  expect_length(readings(log, "gpu_memory"), 1L)
  log <- measure_gpus("hidden memory")
  expect_length(readings(log, "gpu_memory"), 0L)
  expect_length(readings(log, "gpu_busy"), 1L)
})

test_that("a driver that fails or hangs costs only the GPU metrics", {
  for (fault in c("no driver", "hang at start", "hang later")) {
    log <- measure_gpus(fault)
    expect_true(log$runs$ended)
    expect_identical(is.na(log$runs$gpus), fault != "hang later")
    expect_length(readings(log, "gpu_busy"), 0L)
    expect_gt(length(readings(log, "load1")), 0L)
  }
})

test_that("the driver is left alone once the job has closed its descriptors", {
  job <- local_descriptor_job(quote(log_stop()))
  log <- measure_gpus(code = bquote({
    wait_for(any(grepl("|gpu_busy=", readLines(path), fixed = TRUE)))
    .(job)
    quit()
  }))
  expect_true(log$runs$ended)
})
