# Hooks for batchtools. Its public hooks are called for a whole chunk of jobs,
# and only execJob() for each.

auto_hook_batchtools <- function() {
  wrap <- function(...) auto_wrap("batchtools", ...)
  wrap("writeRDS", "object", auto_around_batch_save)
  wrap("execJob", "job", auto_around_batch_job)
  wrap("getBatchIds", "reg", auto_around_batch_ids)
}

# batchMap() saves the user's function, which takes its name along.
auto_around_batch_save <- function(proceed, frame, caller) {
  fun <- frame$object
  if (is.function(fun) && identical(fun, caller$fun)) {
    frame$object <- auto_try(auto_batch_function(fun, caller)) %||% fun
  }
  proceed
}

auto_batch_function <- function(fun, frame) {
  name <- auto_loop_name(frame, "batchMap")
  package <- frame_package(frame_answer(frame, parent.frame))
  # A primitive is shared, and must not be changed.
  if (!is.primitive(fun)) {
    attr(fun, "autometric") <- if (package == "future.batchtools") NA else name
  }
  fun
}

auto_around_batch_job <- function(proceed, frame, caller) {
  job <- frame$job
  label <- auto_try(auto_batch_label(job, caller$jc))
  if (is_string(label)) run_as_phase(label, proceed) else proceed
}

auto_batch_label <- function(job, collection) {
  name <- if (inherits(job, "Experiment")) {
    job$algo.name
  } else {
    attr(job$fun, "autometric") %||% "batchMap"
  }
  named <- NROW(collection$jobs) == 1L &&
    !identical(collection$job.name, collection$job.hash)
  # The package's template has set a job's name as the phase already.
  if (is.na(name) || identical(collection$job.name, log_phase_get())) {
    return(NULL)
  }
  auto_labels(list(name = name), job$id, if (named) collection$job.name)
}

# waitForJobs() only returns FALSE when a job has disappeared.
auto_around_batch_ids <- function(proceed, frame, caller) {
  if ("expire.after" %in% names(caller) && is.null(caller$.autometric)) {
    caller$.autometric <- TRUE
    report <- as.call(list(auto_note_lost_jobs, caller))
    do.call(on.exit, list(report, add = TRUE), envir = caller)
  }
  proceed
}

auto_note_lost_jobs <- function(frame) {
  lost <- auto_try(any(frame$ids$expire.counter > frame$expire.after))
  sentence <- if (isTRUE(lost)) auto_explanation()
  if (!is.null(sentence)) message(sentence)
}
