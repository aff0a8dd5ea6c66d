# Whether summaries and advice grow in proportion to the log: the CPU time of
# each for ten times the runs, as a multiple. From the root:
#
#   Rscript bench/summary.R [RUNS]
library(autometric)
source("bench/trials.R")
source("tests/testthat/helper-fleet.R")

runs <- as.double(c(commandArgs(TRUE), 500)[1L])
most_growth <- 12

# Each run has five tasks of two kinds. One run in fifty dies in its last task.
fleet <- function(runs) {
  path <- tempfile()
  on.exit(unlink(path))
  texts <- vapply(c(TRUE, FALSE), FUN.VALUE = "", function(ends) {
    tasks <- paste0(c("fit", "plot"), "[TASK_NUMBER", 1:5, "]")
    lines <- worker_lines(
      "RUN_NUMBER", "node", 4120, "TASK_NUMBER", 1.7e9, tasks,
      each = 4, peak = if (ends) 300 else 1020, ends = ends
    )
    paste(lines, collapse = "\n")
  })
  writeLines(con = path, vapply(seq_len(runs), FUN.VALUE = "", function(i) {
    text <- gsub("TASK_NUMBER", i, texts[1L + (i %% 50 == 0)], fixed = TRUE)
    gsub("RUN_NUMBER", sprintf("%010d", i), text, fixed = TRUE)
  }))
  log_load(path)
}

logs <- list(small = fleet(runs), large = fleet(10 * runs))
calls <- alist(
  log_summary(log), log_summary(log, rollup = TRUE),
  log_summary(log, by = "run"), log_summary(log, by = "program"),
  log_advise(log), log_advise(log, by = "phase"),
  log_advise(log, by = "phase", rollup = FALSE)
)
growth <- vapply(calls, FUN.VALUE = 0, function(call) {
  # The small log is read ten times, so that both take long enough to time.
  trial <- function(log, times) {
    function() time_of(for (i in seq_len(times)) eval(call)) / times
  }
  cpu <- paired_trials(
    list(small = trial(logs$small, 10L), large = trial(logs$large, 1L)),
    trials = 3L
  )[, "cpu_seconds"]
  cat(sprintf(
    "%-48s %6.3f s for %d runs, %5.1f times that of a tenth\n",
    deparse(call), cpu[["large"]], 10 * runs, cpu[["large"]] / cpu[["small"]]
  ))
  cpu[["large"]] / cpu[["small"]]
})
quit(status = as.integer(any(growth > most_growth)))
