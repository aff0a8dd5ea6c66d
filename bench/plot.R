# Plots and reports. From the root:
#
#   Rscript bench/plot.R
#
# Plots: CPU time to draw three days of 1,000,000 samples in 5,000 phases to a
# PNG, beside plot() drawing one metric as dots. Reports: the time to write one
# from 1,000 and from 10,000 small logs, beside log_load(), and the size and
# loading time of one of 1,000 long runs. The last needs Chromium.
library(autometric)
source("bench/trials.R")

made_up_log <- function(runs, samples, calls) {
  ids <- sprintf("%010d", seq_len(runs))
  start <- 1.7e9
  seconds <- 3 * 86400
  interval <- seconds / samples
  time <- rep(seq_len(samples) * interval, runs)
  from <- rep((seq_len(calls) - 1) * seconds / calls, runs)
  level <- function(time) 2e9 + 1e9 * sin(time / 2e4)
  resident <- level(time) + runif(length(time), 0, 2e8)
  busy <- runif(length(time))
  counter <- function(x) ave(x, rep(ids, each = samples), FUN = cumsum)
  autometric:::new_log(
    runs = list(
      run = ids, name = "worker", pid = 1L, start = start,
      end = start + seconds, ended = TRUE, format = "autometric",
      memory_limit = 8e9, limit_source = "cgroup", cores = 4, peak = 4e9,
      interval = interval
    ),
    samples = list(
      run = rep(ids, each = samples), time = start + time, pid = 1L,
      name = "worker", status = 0L,
      phase = paste0("task", seq_len(calls))[ceiling(time / seconds * calls)],
      core = 100 * busy, cpu_seconds = counter(busy * interval),
      tree_cpu_seconds = counter(3 * busy * interval), resident = resident,
      tree_memory = resident + 8e8, virtual = 5e9, peak = cummax(resident),
      read_bytes = counter(1e6 * busy), write_bytes = counter(1e5 * rev(busy))
    ),
    phases = list(
      run = rep(ids, each = calls), phase = paste0("task", seq_len(calls)),
      start = start + from, seconds = seconds / calls, depth = 1L, count = 1,
      resident_before = level(from), open = FALSE,
      resident_after = level(from + seconds / calls)
    )
  )
}

drawing <- function(draw) {
  function() {
    file <- tempfile(fileext = ".png")
    on.exit(unlink(file))
    time_of({
      png(file, 1200, 900, res = 130)
      draw()
      dev.off()
    })
  }
}

verdict <- function(met) ifelse(met, "met", "MISSED")

set.seed(1)
one <- made_up_log(runs = 1L, samples = 1e6, calls = 5000L)
fleet <- made_up_log(runs = 1000L, samples = 1000L, calls = 5L)
frame <- one$samples[c("phase", "pid", "name", "status", "resident")]
frame$time <- as.double(one$samples$time - one$runs$start, units = "secs")

# The first picture also loads fonts.
invisible(drawing(function() plot(1))())
times <- paired_trials(trials = 3L, lapply(FUN = drawing, list(
  "plot() of the dots" = function() plot(frame$time, frame$resident, pch = "."),
  "log_plot()" = function() log_plot(frame),
  "dashboard" = function() plot(one),
  "phases" = function() plot(one, "phases"),
  "timeline of 1,000 runs" = function() plot(fleet)
)))[, "cpu_seconds"]
cat(sprintf("%-24s %6.2f s\n", names(times)[1L], times[1L]))
cat(sprintf(
  "%-24s %6.2f s, %5.3f x plot(), target of 2 s %s\n",
  names(times), times, times / times[1L], verdict(times < 2)
)[-1L], sep = "")

page <- log_report(fleet, tempfile(fileext = ".html"))
rm(one, frame, fleet)
cat(sprintf(
  "report of 1,000 long runs: %.1f MB, target of 10 MB %s\n",
  file.size(page) / 1e6, verdict(file.size(page) < 10e6)
))

# The page's own clock, from the start of navigation until its charts are drawn.
loading_seconds <- function(page) {
  cat(
    "<script>document.body.offsetHeight;",
    "document.body.innerHTML = `loaded ${performance.now()}`</script>",
    file = page, append = TRUE
  )
  output <- system2("chromium", stdout = TRUE, stderr = FALSE, c(
    "--headless", "--disable-gpu", "--disable-background-networking",
    if (Sys.info()[["effective_user"]] == "root") "--no-sandbox",
    paste0("--user-data-dir=", tempfile()), "--dump-dom", shQuote(page)
  ))
  loaded <- grep("<body[^>]*>loaded ", output, value = TRUE)
  as.double(sub(".*loaded ([0-9.]+).*", "\\1", loaded)) / 1000
}
seconds <- loading_seconds(page)
cat(sprintf(
  "  loads in %.2f s, target of 2 s %s\n", seconds, verdict(seconds < 2)
))

source("tests/testthat/helper-fleet.R")
small_logs <- function(count) {
  folder <- tempfile()
  dir.create(folder)
  lines <- lapply(c(FALSE, TRUE), function(ends) {
    worker_lines("@RUN@", "node7", 4120, "@JOB@", 1.7e9, c("load", "fit"),
      peak = if (ends) 200 else 1020, ends = ends
    )
  })
  for (job in seq_len(count)) {
    own <- lines[[1L + (job %% 100L > 0L)]]
    own <- sub("@RUN@", sprintf("run%07d", job), own, fixed = TRUE)
    writeLines(sub("@JOB@", job, own), file.path(folder, paste0(job, ".log")))
  }
  folder
}
folders <- lapply(c(1000L, 10000L), small_logs)
times <- paired_trials(trials = 3L, list(
  few = function() time_of(log_report(folders[[1L]], page, overwrite = TRUE)),
  many = function() time_of(log_report(folders[[2L]], page, overwrite = TRUE)),
  load = function() time_of(log_load(folders[[2L]]))
))[, "seconds"]
growth <- times[["many"]] / times[["few"]]
cat(sprintf(
  "report of 10,000 small logs: %.1f s, %.1f x log_load(), target of 10 s %s\n",
  times[["many"]], times[["many"]] / times[["load"]],
  verdict(times[["many"]] < 10)
))
cat(sprintf(
  "  %.1f x that of 1,000, target of 12 %s\n", growth, verdict(growth <= 12)
))
