# Turns art's jobs into runs: joins a job's memory and timing, and puts calls
# from tables that share no clock and no row numbers into one order.

# `files` has the result of read_art() for each file.
art_logs <- function(files) {
  jobs <- unlist(files, recursive = FALSE)
  partner <- art_partners(jobs)
  for (index in which(!is.na(partner))) {
    timed <- jobs[[partner[index]]]
    jobs[[index]]$timing <- timed$timing
  }
  lapply(jobs[!seq_along(jobs) %in% partner], art_log)
}

# For each job that has only memory, the one with only its timing, or NA. They
# lie in one folder and ran the same modules on the same events. If several do,
# the files' names must match but for the words for memory and time.
art_partners <- function(jobs) {
  only <- function(kind, other) {
    which(vapply(jobs, function(job) {
      !is.null(job[[kind]]$module) && length(job[[other]]) == 0L
    }, NA))
  }
  memory <- only("memory", "timing")
  timing <- only("timing", "memory")
  files <- vapply(jobs, `[[`, "", "file")
  folder <- normalizePath(dirname(files), mustWork = FALSE)
  name <- paste(
    gsub(
      "mem(ory|check)?|tim(e|ing)|tracker|usage", "", tolower(basename(files))
    ),
    vapply(jobs, `[[`, 0L, "part")
  )
  partner <- rep(NA_integer_, length(jobs))
  for (by_name in c(TRUE, FALSE)) {
    key <- if (by_name) paste(folder, name) else folder
    memory <- memory[is.na(partner[memory])]
    timing <- setdiff(timing, partner)
    found <- vapply(memory, function(index) {
      near <- timing[key[timing] == key[index]]
      fits <- vapply(jobs[near], same_art_job, NA, jobs[[index]])
      if (sum(fits) == 1L) near[fits] else NA_integer_
    }, 0L)
    found[found %in% found[duplicated(found)]] <- NA
    partner[memory] <- found
  }
  partner
}

# A job that died has lost a different number of rows from each file.
same_art_job <- function(timed, measured) {
  sides <- list(timed$timing$module, measured$memory$module)
  sizes <- vapply(sides, function(calls) length(calls$phase), 0L)
  whole <- timed$closed && measured$closed && all(sides[[2L]]$completed)
  shared <- function(calls) lapply(calls[call_key], `[`, seq_len(min(sizes)))
  (!whole || sizes[1L] == sizes[2L]) &&
    identical(shared(sides[[1L]]), shared(sides[[2L]]))
}

art_log <- function(job) {
  run <- import_id(job$file, "art", job$part)
  calls <- join_art_timing(stack_columns(job$memory), stack_columns(job$timing))
  if (length(calls) > 0L) {
    calls <- describe_art_calls(order_art_calls(calls))
  }
  new_log(
    runs = run_row(run, job$file, "art", list(
      ended = job$closed && !any(calls$open),
      garbage_collected = FALSE, peak = max_known(job$peak, calls$peak)
    )),
    phases = of_run(run, calls),
    samples = of_run(run, art_samples(calls))
  )
}

# A call that both trackers measured is one row.
join_art_timing <- function(memory, timing) {
  calls <- stack_columns(list(memory, timing))
  if (length(memory) == 0L || length(timing) == 0L) {
    return(calls)
  }
  id <- row_ids(calls[call_key])
  own <- seq_along(memory$phase)
  id <- row_ids(list(id, c(occurrence(id[own]), occurrence(id[-own]))))
  calls$seconds[own] <- timing$seconds[match(id[own], id[-own])]
  pick_calls(calls, !duplicated(id))
}

# Events keep their order. Each is read, processed and written. Other steps go
# between the subruns that they begin and end.
order_art_calls <- function(calls) {
  event <- row_ids(calls[c("event_run", "subrun", "event")])
  visit <- row_ids(list(event, occurrence(row_ids(calls[call_key]))))
  outside <- is.na(calls$event)
  # The table that reaches furthest has seen every event, in order.
  steps <- split(visit[!outside], calls$step[!outside])
  seen <- lapply(steps, unique)
  visits <- unique(unlist(seen[order(-lengths(seen))], use.names = FALSE))
  place <- match(visit, visits)
  subruns <- row_ids(calls[c("event_run", "subrun")])[visits]
  opens <- which(subruns != c(0L, subruns[-length(subruns)]))
  place[outside] <- between_subruns(calls$step[outside], opens) - 0.5
  rank <- match(calls$step, c("ReadEvent", "ProcessEvent", "ProcessModule"))
  rank[outside] <- 0L
  whole <- visit[calls$step == "ProcessEvent"]
  calls$depth <- 1L + (calls$step == "ProcessModule" & visit %in% whole)
  pick_calls(calls, order(place, rank))
}

# The number of the event that each step outside events comes before. `opens`
# has the first event of each subrun.
between_subruns <- function(step, opens) {
  begins <- step %in% "BeginSubRun"
  subrun <- cumsum(begins & !c(FALSE, begins[-length(begins)]))
  early <- begins | subrun == 0L & !found_in(step, "^End")
  place <- c(opens, Inf)[pmin(pmax(subrun + !early, 1L), length(opens) + 1L)]
  replace(place, !early & subrun == max(0L, subrun), Inf)
}

describe_art_calls <- function(calls) {
  # After an exception that art was told to skip, the module runs again.
  later <- duplicated(row_ids(calls[c("phase", "step")]), fromLast = TRUE)
  calls$open <- !calls$completed & !later
  if (!is.null(calls[["resident_after"]])) {
    calls$peak <- pmax(
      calls$resident_before, calls$resident_after, na.rm = TRUE
    )
    calls$peak_exact <- FALSE
  }
  c(calls, list(count = 1, estimated = FALSE))
}

# Every reading of memory, in order. An event's last follows its modules'.
art_samples <- function(calls) {
  if (is.null(calls[["resident_after"]])) {
    return(list())
  }
  row <- seq_along(calls$phase)
  outer <- which(calls$depth == 1L)
  last <- replace(row + 0.25, outer, c(outer[-1L], length(row) + 1L) - 0.5)
  resident <- c(calls$resident_before, calls$resident_after)
  rows <- order(c(row, last))
  rows <- rows[!is.na(resident[rows])]
  list(
    phase = rep(calls$phase, 2L)[rows], resident = resident[rows],
    virtual = c(calls$virtual_before, calls$virtual_after)[rows], status = 0L
  )
}
