# Says why a worker was lost, in the parent, when its engine reports the loss.

# A worker's connection closes shortly before its process is gone.
explain_wait_seconds <- 1

# R cuts a condition's message at 1,000 characters.
most_explained <- 2L

auto_explain <- function(condition, pid = NULL) {
  auto_append(condition, auto_explanation(pid))
}

auto_append <- function(condition, text) {
  message <- condition$message
  if (!is.null(text) && is_string(message) &&
    !grepl(text, message, fixed = TRUE, useBytes = TRUE)) {
    condition$message <- paste0(message, "\n", text)
  }
  condition
}

# The death of the worker with `pid`, or else of those that have not been
# explained yet. NULL if the logs show none.
auto_explanation <- function(pid = NULL) {
  began <- Sys.time()
  # While searches are paused, each new worker still gets one, without waiting.
  is_paused <- isTRUE(began < auto_state$search_again)
  if (is_paused && all(pid %in% auto_state$searched)) {
    return(NULL)
  }
  auto_state$searched <- c(auto_state$searched, pid)
  repeat {
    text <- suppressWarnings(auto_try(auto_describe_deaths(pid)))
    if (length(text) > 0L) {
      auto_state$explanations <- auto_state$explanations + 1
      auto_state$explanation <- paste("autometric:", text, collapse = "\n")
      return(auto_state$explanation)
    }
    if (is_paused) {
      return(NULL)
    }
    if (Sys.time() > began + explain_wait_seconds) break
    Sys.sleep(0.1)
  }
  # An engine may report one loss for each of a thousand tasks.
  auto_state$search_again <- Sys.time() + 5 * (Sys.time() - began)
  NULL
}

auto_describe_deaths <- function(pid) {
  files <- list.files(auto_state$dir, full.names = TRUE)
  # The folder may hold many earlier jobs. A file server's clock may be behind.
  files <- files[file.mtime(files) >= auto_state$since - 600]
  log <- as_log(files, thin = 100L)
  diagnosis <- diagnose_runs(log)
  runs <- log$runs[match(diagnosis$run, log$runs$run), ]
  lost <- diagnosis$died & !diagnosis$secondary &
    runs$parent %in% auto_state$runs
  lost <- lost & if (is.null(pid)) {
    !diagnosis$run %in% auto_state$explained
  } else {
    runs$pid %in% pid
  }
  if (!any(lost)) {
    return(NULL)
  }
  auto_state$explained <- union(auto_state$explained, diagnosis$run[lost])
  advice <- death_advice(log, diagnosis)[lost]
  text <- diagnosis_sentence(diagnosis[lost, ])
  text <- ifelse(is.na(advice), text, paste(text, advice))
  more <- length(text) - most_explained
  c(
    text[seq_len(min(length(text), most_explained))],
    if (more > 0L) {
      paste0(
        "See log_diagnose(", quoted(auto_state$dir), ") for ",
        format_count(more), " more."
      )
    }
  )
}
