#' @rdname log_diagnose
#' @param n The most deaths and faults, or groups of them, to print.
#' @param ... Ignored.
#' @export
print.autometric_diagnosis <- function(x, n = 10L, ...) {
  check_number(n, min = 0)
  details <- diagnosis_details(x)
  if (is.null(details)) {
    return(print(as.data.frame(x), ...))
  }
  writeLines(format_diagnosis(details, n, attr(x, "by")))
  invisible(x)
}

# The rows of diagnose_runs() behind those of `x`, or NULL if `x` was edited.
diagnosis_details <- function(x) {
  details <- attr(x, "details")
  if (is.null(details) || !all(diagnosis_columns %in% names(x))) {
    return(NULL)
  }
  key <- function(x) paste(x$run, x$verdict, x$phase, x$evidence)
  rows <- match(key(x), key(details))
  if (anyNA(rows)) {
    return(NULL)
  }
  structure(take_rows(details, rows), faults = attr(details, "faults"))
}

# From the worst to the best, with what one run did and what several did.
verdict_verbs <- rbind(
  "out of memory" = c("ran out of memory", "ran out of memory"),
  "time limit" = c("reached its time limit", "reached their time limit"),
  crashed = c("crashed", "crashed"),
  failed = c("failed", "failed"),
  cancelled = c("was cancelled", "were cancelled"),
  unknown = c("stopped for an unknown reason", "stopped for an unknown reason"),
  running = c("is running", "are running"),
  "ended idle" = c("ended idle", "ended idle"),
  finished = c("finished", "finished")
)

# One sentence for each row of diagnose_runs() or diagnose_phases(), such as
# "fit.R (job 5_4) ran out of memory in fit, in fit_model > lm".
diagnosis_sentence <- function(diagnosis) {
  subject <- c(run = "", child = "A child of ", task = "A task of ")
  paste0(
    subject[diagnosis$subject], diagnosis$who, " ", predicate(diagnosis), "."
  )[seq_len(nrow(diagnosis))]
}

predicate <- function(x, plural = FALSE) {
  verb <- unname(verdict_verbs[x$verdict, 1L + plural])
  named <- which(!x$resource %in% c(NA, "memory"))
  verb[named] <- paste("ran out of", x$resource[named])
  verb[x$verdict == "unknown" & !x$died & x$subject == "run"] <-
    paste(if (plural) "have" else "has", "no end on record")
  waiting <- !is.na(x$waiting_seconds)
  verb[waiting] <- paste(if (plural) "have" else "has", "been waiting")
  if (!plural) {
    verb[waiting] <- paste(
      verb[waiting], "for", format_seconds(x$waiting_seconds[waiting])
    )
  }
  in_task <- !x$phase %in% c(NA, default_phase)
  has_call <- !is.na(x$call)
  two_tasks <- !x$other_phase %in% c(NA, default_phase)
  paste0(
    verb,
    ifelse(in_task, paste(" in", format_label(x$phase, 80L)), ""),
    ifelse(in_task & two_tasks, paste(" or", format_label(x$other_phase)), ""),
    ifelse(in_task & has_call, ",", ""),
    ifelse(has_call, paste(" in", shorten_calls(x$call)), ""),
    ifelse(
      !x$certain & x$verdict %in% rownames(verdict_verbs)[1:5], " (inferred)",
      ""
    )
  )
}

# Both ends of a deep stack.
shorten_calls <- function(call, most = 6L) {
  frames <- split_calls(call)
  deep <- lengths(frames) > most
  call[deep] <- join_frames(lapply(frames[deep], function(x) {
    c(utils::head(x, 2L), "...", utils::tail(x, most - 3L))
  }))
  format_label(call, 200L)
}

# `x` is from diagnose_runs(), or from diagnose_phases() if `by` is "phase".
format_diagnosis <- function(x, n = 10L, by = "run") {
  if (nrow(x) == 0L) {
    return(if (by == "run") "No runs in the log." else "No deaths or faults.")
  }
  faults <- attr(x, "faults")
  rows <- x
  if (by == "run") {
    faults <- take_rows(faults, which(faults$run %in% x$run))
    unexplained <- x$job_was_hit & !x$job %in% x$job[x$died] & x$faults == 0L
    worth_noting <- x$died | nrow(x) == 1L | unexplained |
      !is.na(x$waiting_seconds) |
      x$verdict == "running" & sum(x$verdict == "running") <= n
    rows <- rbind(take_rows(x, which(worth_noting)), faults)
  }
  again <- resubmit_array(x)
  lines <- c(
    format_rows(rows, n),
    if (by == "run" && nrow(x) > 1L) wrap_text(verdict_totals(x, nrow(faults))),
    if (length(again) > 0L) {
      paste0("To run the dead tasks of job ", names(again), " again: ", again)
    }
  )
  lines[seq_len(length(lines) - !nzchar(lines[length(lines)]))]
}

verdict_totals <- function(x, faults) {
  counts <- table(factor(x$verdict, rownames(verdict_verbs)))
  counts <- counts[counts > 0L]
  paste0(
    format_plural(nrow(x), "run"), ": ",
    toString(paste(format_count(counts), names(counts))),
    if (faults > 0L) paste(";", format_plural(faults, "fault")), "."
  )
}

wrap_text <- function(text, indent = 0L) {
  strwrap(text, getOption("width"), indent = indent, exdent = 2L)
}

# A paragraph for each row, or for each verdict and task when there are many.
# Causes come before their consequences, and what is settled comes last.
format_rows <- function(x, n) {
  if (nrow(x) == 0L) {
    return(character())
  }
  rank <- ifelse(
    x$died, 1L + x$secondary * 2L, ifelse(x$subject == "run", 5L, 2L)
  )
  rank[x$succeeded_later] <- 4L
  if (nrow(x) > n) {
    x$task <- roll_labels(x$phase)
    keys <- list(
      rank, x$verdict, x$subject, x$resource, x$task, is.na(x$waiting_seconds)
    )
  } else {
    x$task <- x$phase
    keys <- x[c("run", "subject", "verdict", "phase", "evidence")]
  }
  groups <- new_groups(keys)
  sizes <- tabulate(groups$id, groups$size)
  worst <- match(x$verdict, rownames(verdict_verbs))
  shown <- utils::head(
    order(rank[groups$first], worst[groups$first], -sizes), n
  )
  paragraphs <- lapply(shown, function(group) {
    format_group(take_rows(x, which(groups$id == group)))
  })
  hidden <- nrow(x) - sum(sizes[shown])
  c(
    unlist(paragraphs),
    if (hidden > 0L) c(paste("... and", format_count(hidden), "more"), "")
  )
}

format_group <- function(x) {
  first <- take_rows(x, 1L)
  if (!first$host %in% c(NA, "localhost")) {
    first$who <- paste(first$who, "on", format_label(first$host))
  }
  if (nrow(x) == 1L) {
    return(
      c(wrap_text(diagnosis_sentence(first)), wrap_text(x$evidence, 2L), "")
    )
  }
  first$phase <- first$task
  first$other_phase <- NA_character_
  first$certain <- all(x$certain)
  if (length(unique(x$call)) > 1L) first$call <- NA_character_
  noun <- list(run = "run", task = "task", child = c("child", "children"))
  subject <- do.call(format_plural, c(list(nrow(x)), noun[[first$subject]]))
  example <- if (length(unique(x$run)) == 1L) {
    subject <- paste(subject, "of", first$who)
    first$evidence
  } else {
    lead_in <- if (first$subject == "run") "One is " else "One is in "
    paste0(lead_in, first$who, ". ", first$evidence)
  }
  c(
    wrap_text(paste0(subject, " ", predicate(first, plural = TRUE), ".")),
    wrap_text(example, 2L), ""
  )
}
