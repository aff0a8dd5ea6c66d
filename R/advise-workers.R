# A few sizes of worker for many requests, and the array ranges for each.

# Numbers each of `memory` by its size, from the smallest, with at most `most`
# sizes. Neighbours merge in the order that wastes the least, and always if they
# are within a quarter of each other.
worker_sizes <- function(memory, weight, most) {
  # A grid of 5% keeps the merging short, however many requests there are.
  step <- ceiling(log(memory) / log(1.05))
  levels <- sort(unique(step))
  id <- match(step, levels)
  weights <- group_sum(weight, list(id = id, size = length(levels)))
  top <- bottom <- 1.05^levels
  while (length(top) > 1L) {
    waste <- weights[-length(top)] * diff(top)
    if (length(top) <= most) {
      waste[top[-1L] > 1.25 * bottom[-length(top)]] <- NA
    }
    if (all(is.na(waste))) break
    lower <- which.min(waste)
    weights[lower + 1L] <- weights[lower + 1L] + weights[lower]
    bottom[lower + 1L] <- bottom[lower]
    top <- top[-lower]
    bottom <- bottom[-lower]
    weights <- weights[-lower]
    id <- id - (id > lower)
  }
  id
}

# The request for each index of each array, over all attempts at it. An engine
# submits its workers as arrays too, but users do not.
array_tasks <- function(jobs, runs) {
  index <- suppressWarnings(as.integer(runs$array_task[jobs$row]))
  rows <- !is.na(index + jobs$memory_advised) & !runs$is_worker[jobs$row]
  jobs <- take_rows(jobs, rows)
  index <- index[rows]
  tasks <- new_groups(list(jobs$kind, index))
  new_frame(list(
    kind = jobs$kind[tasks$first], index = index[tasks$first],
    memory = group_max(jobs$memory_advised, tasks),
    cores = group_max(jobs$cores_advised, tasks),
    seconds = group_max(jobs$seconds_advised, tasks),
    cores_known = !group_any(!jobs$cores_known, tasks),
    seconds_known = !group_any(!jobs$seconds_known, tasks),
    failed = group_any(jobs$died & !jobs$replaced, tasks)
  ))
}

# Commands that submit the tasks of an array in up to four sizes.
advice_arrays <- function(advice, scheduler = NULL) {
  basis <- attr(advice, "basis")
  tasks <- basis$array
  if (identical(basis$by, "command")) {
    tasks <- take_rows(tasks, tasks$kind %in% advice$command)
  }
  if (NROW(tasks) < 2L) {
    return(character())
  }
  arrays <- split(seq_len(nrow(tasks)), tasks$kind)
  lines <- lapply(advice_schedulers(advice, scheduler), function(name) {
    lapply(arrays, function(rows) {
      array <- take_rows(tasks, rows)
      of <- if (length(arrays) > 1L) paste(" of", format_label(array$kind[1L]))
      array$size <- worker_sizes(array$memory, rep(1, length(rows)), 4L)
      part <- function(failed, title) {
        lines <- submit_commands(take_rows(array, array$failed == failed), name)
        if (length(lines) > 0L) c(paste0("# ", title, of, ":"), lines)
      }
      others <- if (any(array$failed)) "The other tasks" else "The tasks"
      c(part(TRUE, "Resubmit the tasks that failed"), part(FALSE, others))
    })
  })
  unlist(lines, use.names = FALSE)
}

submit_commands <- function(tasks, scheduler) {
  spelling <- schedulers[[scheduler]]
  lines <- lapply(split(seq_len(nrow(tasks)), tasks$size), function(rows) {
    index <- sort(tasks$index[rows])
    breaks <- diff(index) != 1L
    ranges <- spelling$array(index[c(TRUE, breaks)], index[c(breaks, TRUE)])
    request <- widest_request(take_rows(tasks, rows))
    options <- paste(
      spell_request(scheduler, "options", request), collapse = " "
    )
    sprintf(spelling$submit, paste(ranges, options))
  })
  unlist(lines, use.names = FALSE)
}
