# A few sizes of worker for many requests, as crew controllers and array ranges.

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

# R code for _targets.R: up to three controllers for the kinds of `advice`, and
# a spare one that is twice the largest, each the backup of the one below.
advice_controllers <- function(advice, scheduler = NULL) {
  basis <- attr(advice, "basis")
  usable <- !is.na(advice$worker_memory)
  if (basis$by != "phase" || !any(usable & basis$is_r[basis_rows(advice)])) {
    return(character())
  }
  kinds <- take_rows(advice, usable)
  kinds$memory <- kinds$worker_memory
  weight <- kinds$tasks * coalesce(kinds$seconds_used, 1) + 1e-3
  size <- worker_sizes(kinds$memory, weight, 3L)
  count <- max(size)
  names <- list("regular", c("small", "large"), c("small", "medium", "large"))
  names <- c(names[[count]], "spare")
  # A worker may be the backup for any task of a smaller one.
  requests <- lapply(seq_len(count), function(i) {
    widest_request(take_rows(kinds, size <= i))
  })
  spare <- requests[[count]]
  spare$seconds <- 2 * spare$seconds
  spare$memory <- max(
    min(2 * spare$memory, node_room(basis$node_memory), na.rm = TRUE),
    spare$memory
  )
  requests <- c(requests, list(spare))
  workers <- c(
    pmin(group_max(kinds$runs, list(id = size, size = count)), 100), 1
  )

  lines <- lapply(advice_schedulers(advice, scheduler), function(scheduler) {
    controllers <- lapply(rev(seq_along(names)), function(i) {
      controller_call(
        scheduler, names[i], names[i + 1L], requests[[i]], workers[i]
      )
    })
    c(
      unlist(controllers),
      targets_code(names, split(kinds$phase, size))
    )
  })
  unlist(lines)
}

# A worker takes tasks until `seconds_wall` has passed, and must then have the
# time to finish the last.
controller_call <- function(scheduler, name, backup, request, workers) {
  timed <- request$seconds_known && !is.na(request$seconds)
  wall <- max(request$seconds, 1800)
  request$seconds <- request$seconds + wall
  options <- crew_options_call(scheduler, request)
  options[1L] <- paste("options_cluster =", options[1L])
  format_call(
    sprintf(
      "controller_%s <- crew.cluster::crew_controller_%s", name, scheduler
    ),
    c(
      sprintf("name = \"%s\", workers = %.0f", name, workers),
      if (timed) sprintf("seconds_wall = %.0f", wall),
      if (!is.na(backup)) {
        sprintf("crashes_max = 1, backup = controller_%s", backup)
      },
      list(options)
    )
  )
}

# The default is the largest regular size, so the pipeline runs as it is.
targets_code <- function(names, targets) {
  used <- names[seq_along(targets)]
  resources <- lapply(seq_along(targets), function(i) {
    shown <- format_label(utils::head(targets[[i]], 50L), 80L)
    more <- length(targets[[i]]) - length(shown)
    sentence <- paste0(
      "Set resources = on_", used[i], " in: ", toString(shown),
      if (more > 0L) paste(" and", format_count(more), "more")
    )
    c(
      strwrap(sentence, getOption("width"), prefix = "# "),
      format_call(
        sprintf("on_%s <- targets::tar_resources", used[i]),
        sprintf(
          "crew = targets::tar_resources_crew(controller = \"%s\")", used[i]
        )
      )
    )
  })
  group <- format_call(
    "controller = crew::crew_controller_group",
    toString(paste0("controller_", names))
  )
  c(
    unlist(resources),
    format_call(
      "targets::tar_option_set",
      list(group, paste0("resources = on_", used[length(used)]))
    )
  )
}
