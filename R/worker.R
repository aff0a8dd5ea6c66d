#' Log a worker to a file of its own
#'
#' Starts logging this process to a new file in `dir`, named
#' `<host>_<job>_<pid>.log` (without the job outside a scheduler), with a number
#' added if that name is taken. If the process is logging already, nothing
#' changes. So it can be called at the top of every task, in a fork, in an
#' `.Rprofile` or in a job template. The log ends when R exits.
#'
#' @param dir The folder for the logs of all workers. It is created if need be.
#' @param ... Passed to [log_start()], such as `seconds` or `gc`.
#' @param pids The processes to watch: see [log_start()].
#' @return The path that the process is logging to, invisibly, or `NA` if this
#'   system cannot record and `error = FALSE`.
#' @seealso [log_wrap()], `vignette("engines")`.
#' @export
#' @examples
#' if (log_support()) {
#'   dir <- tempfile()
#'   log_worker(dir)
#'   log_worker(dir)
#'   log_stop()
#'   print(list.files(dir))
#'   unlink(dir, recursive = TRUE)
#' }
log_worker <- function(dir, ..., pids = c(worker = Sys.getpid())) {
  check_string(dir)
  if (!log_active()) {
    log_start(path = unused_path(dir, worker_name()), ..., pids = pids)
  }
  invisible(if (log_active()) log_status()$path else NA_character_)
}

worker_name <- function() {
  # JOB_ID alone is too common a name to mean Grid Engine.
  jobs <- Sys.getenv(c(
    "SLURM_JOB_ID", "SLURM_JOBID", "PBS_JOBID", "LSB_JOBID",
    if (nzchar(Sys.getenv("SGE_ROOT"))) "JOB_ID", "AWS_BATCH_JOB_ID"
  ))
  parts <- c(Sys.info()[["nodename"]], jobs[nzchar(jobs)][1L])
  parts <- parts[!is.na(parts)]
  parts <- gsub("[^A-Za-z0-9.-]", "-", parts, perl = TRUE, useBytes = TRUE)
  paste(c(substr(parts, 1L, 80L), Sys.getpid()), collapse = "_")
}

# Two workers could still pick one name at once, in containers with the same
# host name and pid. Nothing is lost then, since writers can share a log.
unused_path <- function(dir, name) {
  path <- file.path(dir, paste0(name, ".log"))
  copy <- 1L
  while (file.exists(path)) {
    copy <- copy + 1L
    path <- file.path(dir, paste0(name, "_", copy, ".log"))
  }
  path
}
