skip_if_not_installed("jsonlite")

versions <- c(
  "0.0.1", "0.1.0", "0.2.0", "0.4.0", "0.6.0", "0.12.0", "0.15.0", "0.21.0"
)

for (version in versions) {
  test_that(paste("duct", version, "gives one run in bytes and seconds"), {
    files <- put_duct(local_folder(), version)
    log <- log_load(files)
    expect_identical(log$samples$tree_memory, c(3000, 10000, 5000) * 1024)
    expect_identical(log$samples$virtual, c(6000, 20000, 10000) * 1024)
    expect_identical(log$samples$time, as_time(fixture_start + c(0, 10, 20)))
    expect_identical(log$samples$tree_cpu_seconds, c(0, 5, 10))
    expect_identical(log$children$pid, rep(70:71, 3L))
    expect_identical(log$children$resident[3:4], c(1000, 9000) * 1024)
    expected <- list(
      name = "job", format = "duct", pid = 70L, version = version, ended = TRUE,
      exit_code = 3L, command = "sh job.sh", peak = 12000 * 1024,
      mean_memory = 6000 * 1024, cpu_seconds = 10, cores = 4,
      memory_limit = 8e9, limit_source = "node",
      end = as_time(fixture_start + 21.5)
    )
    expect_identical(as.list(log$runs[names(expected)]), expected)
    expect_identical(log_load(files[["info"]]), log)
    expect_identical(log_load(files[["usage"]]), log)
  })
}

test_that("children go by program, without their arguments", {
  log <- log_load(put_duct(local_folder()))
  expect_identical(unique(log$children$command), c("sh", "python3"))
  expect_identical(log$runs$message, "caf\u00e9")
})

test_that("usage reads the same pretty-printed, as an array or on one line", {
  folder <- local_folder()
  load <- function(lines) log_load(put_lines(lines, folder, "usage.json"))
  lines <- duct_usage_lines()
  plain <- load(lines)
  expect_identical(plain$runs$peak, 10000 * 1024)
  expect_identical(plain$runs$mean_memory, 6000 * 1024)
  expect_identical(load(duct_usage_lines(pretty = TRUE)), plain)
  expect_identical(load(paste0("[", toString(lines), "]")), plain)
  expect_identical(load(paste(lines, collapse = " ")), plain)
  expect_identical(load(c("Night run", "", rev(lines), lines[1L])), plain)
  invalid <- sub("}}$", ",\"new\":NaN,}}", lines)
  expect_refused(load(invalid), "line 1.*not valid")
})

test_that("a command too short to sample has null peaks and empty usage", {
  folder <- local_folder()
  files <- put_duct(
    folder,
    peak_rss = NULL, average_rss = NULL, average_pcpu = NULL
  )
  file.create(files[["usage"]])
  log <- expect_silent(log_load(folder))
  expect_identical(log$runs$exit_code, 3L)
  expect_identical(c(log$runs$peak, log$runs$cpu_seconds), c(NA_real_, NA))
  expect_identical(nrow(log$samples), 0L)
  expect_identical(log_load(files[["usage"]]), log)
})

test_that("an old summary alone keeps its duration, and unknown is missing", {
  files <- put_duct(local_folder(), "0.1.0", peak_rss = "unknown")
  unlink(files[["usage"]])
  summary <- log_summary(files[["info"]], by = "run")
  expect_identical(summary$peak, NA_real_)
  expect_identical(c(summary$seconds, summary$cpu_seconds), c(21.5, 10.75))
})

test_that("a killed duct leaves an empty summary and a torn record", {
  folder <- local_folder()
  files <- put_duct(folder)
  file.create(files[["info"]])
  lines <- duct_usage_lines()
  for (torn in 3:2) {
    cut <- replace(lines, torn, substr(lines[torn], 1L, 150L))
    put_lines(cut, folder, "job_usage.jsonl")
    log <- expect_skipped(log_load(folder), paste("usage.jsonl.*line", torn))
    expect_identical(log$samples$resident, c(3000, 10000, 5000)[-torn] * 1024)
    expect_false(log$runs$ended)
    expect_identical(log$runs$command, "sh job.sh")
  }
})

test_that("a damaged summary does not cost the usage beside it", {
  folder <- local_folder()
  files <- put_duct(folder)
  put_lines(sub("}$", "", to_json(duct_info())), folder, "job_info.json")
  log <- expect_skipped(log_load(folder), "info.json.*cut short", "format")
  expect_identical(nrow(log$samples), 3L)
  expect_refused(log_load(files[["info"]]), "info.json.*cut short")
})

test_that("death by signal reads the same in either notation", {
  for (code in c(-9, 137)) {
    runs <- log_load(put_duct(local_folder(), exit_code = code))$runs
    expect_identical(c(runs$exit_code, runs$signal), c(137L, 9L))
  }
})

test_that("SLURM's variables give the job and its limits", {
  env <- list(
    SLURM_PADDING = strrep("x", 5000L), SLURM_JOB_ID = "41",
    SLURM_MEM_PER_CPU = "500", SLURM_CPUS_ON_NODE = "2"
  )
  files <- put_duct(local_folder(), env = env)
  unlink(files[["usage"]])
  expected <- list(
    job = "41", scheduler = "slurm", memory_limit = 1000 * 2^20,
    limit_source = "scheduler", cores = 2, node_cores = 4
  )
  runs <- log_load(files[["info"]])$runs
  expect_identical(as.list(runs[names(expected)]), expected)
})

test_that("CPU time survives a smeared burst and a reused pid", {
  # One process works for 10 s and idles. Another then takes its pid.
  time <- c(0, 60, 120, 180)
  children <- list(
    record = 2:4, pid = rep(7L, 3L), time = time[-1L], seen = time[-1L],
    age = c(60, 120, 30), core = c(100, 1000 / 120, 100)
  )
  cpu <- duct_cpu(children, time, core = c(0, 50, 12, 100))
  expect_equal(cpu$tree, c(0, 10, 10, 40))
})

test_that("times and ages are read in each of their spellings", {
  stamps <- c(
    "2024-10-08T18:37:00Z", "2024-10-09T00:07:00.250000+05:30",
    "2024-10-08T18:37:00", "soon"
  )
  expect_identical(iso_seconds(stamps), fixture_start + c(0, 0.25, NA, NA))
  expect_identical(
    etime_seconds(c("01:02", "01:00:02", "2-01:00:02", NA)),
    c(62, 3602, 176402, NA)
  )
  lines <- gsub("-04:00", "", duct_usage_lines())
  path <- put_lines(lines, local_folder(), "usage.json")
  expect_refused(log_load(path), "record 1 has the time")
})

test_that("the summaries of two commands in one file are refused", {
  lines <- c(to_json(duct_info()), to_json(duct_info(exit_code = 0)))
  path <- put_lines(lines, local_folder(), "all.json")
  expect_refused(log_load(path), "2 commands")
})
