#' Say how each run ended, in which task, and why
#'
#' Weighs each run's records together with the lines that R and the scheduler
#' printed beside them. It never invents a cause: a process that vanishes far
#' below its memory limit, with no word from anyone, is `unknown`.
#'
#' | Verdict | Given when |
#' |---|---|
#' | `finished` | The end is on record, with no failure. |
#' | `running` | The process is alive on this host, or its log is fresh. |
#' | `out of memory` | A kill or failed allocation, or a stop near the limit. |
#' | `time limit` | The scheduler says so, or the log stops at the deadline. |
#' | `cancelled` | The scheduler says so, or a signal asked it to end. |
#' | `crashed` | A segmentation fault, an abort or the like. |
#' | `failed` | An R error halted it, or its exit code is not 0. |
#' | `ended idle` | It went between tasks with no sign of trouble. |
#' | `unknown` | It went, and nothing says why. |
#'
#' `vignette("post-mortem")` walks through a death and gives the rules in full.
#'
#' @param x Paths of logs or of folders of them, the result of [log_load()], or
#'   a data frame from [log_read()]. Include the scheduler's output files: their
#'   lines are matched to runs by job id.
#' @return A data frame with a row for each run:
#'   * `run`, `name`, `host`, `job`: which run it is.
#'   * `verdict`: one of the above.
#'   * `certain`: `TRUE` if a record or a message states the verdict, `FALSE` if
#'     it is inferred.
#'   * `phase`: where the run died, or is now; `NA` after an orderly end.
#'   * `peak`: the most memory that the process tree held, in bytes. After a
#'     kill under a cgroup's limit, the cgroup's use if that was more.
#'   * `memory_limit`: the limit that binds, in bytes.
#'   * `oom_kills`: how many processes the kernel was seen to kill for memory
#'     in the run's cgroup. A finished run can have lost a child that way.
#'   * `evidence`: what the verdict rests on, in words.
#'
#'   It prints the deaths first, a sentence for each, grouped by verdict and
#'   task when there are many.
#' @seealso [log_advise()] for what to request next time.
#' @export
#' @examples
#' path <- system.file("extdata", "killed.log", package = "autometric")
#' log_diagnose(path)
#' log_diagnose(path)[c("verdict", "phase", "peak", "memory_limit")]
log_diagnose <- function(x, by = c("run", "phase")) {
  log <- as_log(x, thin = 100L)
  diagnosis <- diagnose_runs(log)
  structure(
    diagnosis[seq_len(match("faults", names(diagnosis)))],
    class = c("autometric_diagnosis", "data.frame"),
    # For printing, by run, since rows may be taken away or reordered.
    survivors = diagnosis$run[!diagnosis$died]
  )
}

diagnose_runs <- function(log) {
  facts <- gather_facts(log)
  ruling <- judge(facts)
  short <- ruling$verdict == "out of memory"
  orderly <- ruling$verdict %in% c("finished", "ended idle")
  none <- function(value) rep(value, length(short))
  lost <- ifelse(short, 0, pmax(facts$oom_kills, 0, na.rm = TRUE))
  new_frame(list(
    run = facts$run,
    name = facts$name,
    host = facts$host,
    job = facts$job,
    verdict = ruling$verdict,
    certain = ruling$certain,
    phase = replace(facts$phase, orderly, NA),
    peak = pmax(facts$peak, replace(facts$most_use, !short, NA), na.rm = TRUE),
    memory_limit = facts$memory_limit,
    oom_kills = facts$oom_kills,
    evidence = paste0(ruling$evidence, caveats(facts, ruling$verdict)),
    array_task = facts$array_task,
    signal = exit_status_meaning(facts$exit_code, facts$signal)$signal,
    error = none(NA_character_),
    call = none(NA_character_),
    faults = as.integer(lost),
    died = is_death(ruling$verdict, facts$tells_end),
    who = label_runs(log),
    resource = replace(none(NA_character_), short, "memory"),
    lost_children = as.integer(lost),
    refused_bytes = none(NA_real_),
    reported_use = none(NA_real_),
    reported_limit = none(NA_real_),
    waiting_seconds = none(NA_real_)
  ))
}

# One sentence for each row of diagnose_runs().
diagnosis_sentence <- function(diagnosis) {
  phase <- diagnosis$phase
  paste0(
    diagnosis$who, " ", verdict_verbs[diagnosis$verdict],
    ifelse(phase %in% c(NA, default_phase), "", paste(" in", phase)), "."
  )[seq_along(phase)]
}

# What a reader should know beside any verdict.
caveats <- function(facts, verdict) {
  lost_child <- verdict != "out of memory" & facts$oom_kills > 0
  reported <- verdict != "out of memory" & !is.na(facts$said$oom)
  sampled <- facts$format == "original" & !is.na(facts$phase) &
    verdict != "finished"
  paste0(
    ifelse(
      lost_child %in% TRUE,
      paste0(
        " The kernel killed ",
        format_plural(facts$oom_kills, "other process", "other processes"),
        " in its cgroup for memory, such as a child."
      ),
      ifelse(reported, " The scheduler reports a memory kill in its job.", "")
    ),
    ifelse(
      sampled,
      " This log has only samples, so a later phase may be missing.", ""
    )
  )[seq_along(verdict)]
}

is_death <- function(verdict, tells_end = TRUE) {
  verdict %in% c("out of memory", "time limit", "cancelled", "crashed") |
    verdict == "failed" | (verdict == "unknown" & tells_end)
}

# For each run of `log`. Silence is no death in a format that records no end.
died <- function(log, diagnosis = log_diagnose(log)) {
  verdict <- diagnosis$verdict[match(log$runs$run, diagnosis$run)]
  is_death(verdict, tells_end(log)) %in% TRUE
}

tells_end <- function(log) {
  runs <- log$runs
  runs$format %in% "duct" |
    runs$format %in% "autometric" & !is.na(runs$host) |
    runs$run %in% log$phases$run[log$phases$open & !log$phases$estimated]
}
