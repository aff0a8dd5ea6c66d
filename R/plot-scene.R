# A scene is what every view starts from: the chosen part of a log, its runs
# with their verdicts (deaths first), and a time axis in seconds.

new_scene <- function(log, runs = NULL, from = NULL, to = NULL, align = NULL) {
  from <- check_moment(from, "from")
  to <- check_moment(to, "to")
  if (!is.null(align)) align <- check_choice(align, c("clock", "start"))
  log <- choose_runs(log, runs)
  place_scene(log, judge_runs(log), from, to, align)
}

place_scene <- function(log, runs, from = NULL, to = NULL, align = NULL) {
  clock <- !all(is.na(runs$start))
  if (inherits(from, "POSIXt") || inherits(to, "POSIXt")) {
    align <- "clock"
  }
  align <- align %||% natural_alignment(runs)
  first <- if (clock) min(as.double(runs$start), na.rm = TRUE) else NA_real_
  runs$origin <- as.double(runs$start)
  if (align == "clock") {
    runs$origin[] <- first
  }
  runs$from <- as.double(runs$start) - runs$origin
  runs$to <- pmax(as.double(runs$end) - runs$origin, runs$from, na.rm = TRUE)
  if (!clock) {
    log <- count_as_time(log)
    runs$origin <- runs$from <- rep(0, nrow(runs))
    runs$to <- as.double(tabulate(match(log$samples$run, runs$run), nrow(runs)))
  }
  list(
    log = log, runs = runs, clock = clock, align = align, first = first,
    whole = is.null(from) && is.null(to),
    range = choose_range(from, to, max(runs$to, 0, na.rm = TRUE), first)
  )
}

# Gives NULL, a number of seconds, or a POSIXct.
check_moment <- function(x, arg) {
  if (is.character(x) || inherits(x, c("POSIXt", "Date"))) {
    return(as_time(check_time(x, arg)))
  }
  seconds <- if (inherits(x, "difftime")) as.double(x, units = "secs") else x
  if (!is.null(x) && !(is_number(seconds) && is.finite(seconds))) {
    raise_argument(arg, "a number of seconds, a difftime or a date-time", x)
  }
  seconds
}

# Runs are chosen by id, name or job, or by their rows in `log$runs`.
choose_runs <- function(log, runs) {
  if (is.null(runs)) {
    return(log)
  }
  all <- log$runs
  if (is.numeric(runs)) {
    known <- runs %in% seq_len(nrow(all))
    kept <- seq_len(nrow(all)) %in% runs
  } else {
    check_strings(runs)
    known <- runs %in% c(all$run, all$name, all$job)
    kept <- is_called(all, runs)
  }
  if (!all(known) || length(runs) == 0L) {
    must <- "ids, names, jobs or row numbers of the log's runs"
    raise_argument("runs", must, utils::head(runs[!known], 1L))
  }
  keep_runs(log, all$run[kept])
}

is_called <- function(runs, names) {
  runs$run %in% names | runs$name %in% names | runs$job %in% names
}

keep_runs <- function(log, ids) {
  if (!all(log$runs$run %in% ids)) {
    log[] <- lapply(log, function(table) rows_where(table, table$run %in% ids))
  }
  log
}

# Most logs hold one run, whose tables then need no copy.
rows_where <- function(table, kept) {
  if (isTRUE(all(kept))) table else take_rows(table, which(kept))
}

judge_runs <- function(log) {
  runs <- log$runs
  diagnosis <- log_diagnose(log)
  findings <- c("verdict", "certain", "phase", "evidence")
  row <- match(runs$run, diagnosis$run)
  runs[findings] <- take_rows(as.list(diagnosis)[findings], row)
  runs$died <- died(log, diagnosis)
  runs$label <- scene_labels(runs)
  take_rows(runs, order(!runs$died, runs$start))
}

# The shortest description that tells the runs apart.
scene_labels <- function(runs) {
  label <- valid_text(runs$name)
  unnamed <- is.na(label) | !nzchar(label)
  known_as <- ifelse(is.na(runs$pid), runs$run, paste("pid", runs$pid))
  label[unnamed] <- valid_text(known_as[unnamed])
  place <- ifelse(is.na(runs$job), runs$pid, paste("job", valid_text(runs$job)))
  for (detail in list(place, runs$run)) {
    same <- label %in% label[duplicated(label)] & !is.na(detail)
    label[same] <- paste(label[same], detail[same])
  }
  label
}

# "out of memory in fit".
describe_ending <- function(runs, width = 40L) {
  unknown <- runs$verdict == "unknown"
  placed <- runs$died & !runs$phase %in% c(NA, default_phase)
  phase <- format_label(valid_text(runs$phase), width)
  paste0(
    ifelse(runs$died & !unknown & runs$certain %in% FALSE, "probably ", ""),
    ifelse(runs$died & unknown, "died", runs$verdict),
    ifelse(placed, paste(" in", phase), ""),
    ifelse(runs$died & unknown, " (cause unknown)", "")
  )
}

# On a shared clock, runs that lie far apart would be specks.
natural_alignment <- function(runs) {
  start <- as.double(runs$start)
  end <- as.double(runs$end)
  span <- max(end, -Inf, na.rm = TRUE) - min(start, Inf, na.rm = TRUE)
  if (span > 20 * max(end - start, 0, na.rm = TRUE)) "start" else "clock"
}

# Where a format has no clock, a record's number in its run stands for its time.
# Without samples, the memory after each stay serves as one.
count_as_time <- function(log) {
  if (nrow(log$samples) == 0L) {
    phases <- log$phases
    log$samples <- new_table("samples", list(
      run = phases$run, phase = phases$phase,
      resident = phases$resident_after, virtual = phases$virtual_after
    ))
  }
  for (table in c("samples", "values")) {
    run <- log[[table]]$run
    number <- stats::ave(seq_along(run), run, FUN = seq_along)
    log[[table]]$time <- as_time(number)
  }
  log
}

choose_range <- function(from, to, last, first) {
  place <- function(moment) {
    if (inherits(moment, "POSIXt")) {
      return(as.double(moment) - first)
    }
    if (moment < 0) max(0, last + moment) else moment
  }
  range <- c(place(from %||% 0), place(to %||% last))
  if (anyNA(range)) {
    raise("argument", "`from` and `to` must be numbers: this log has no clock.")
  }
  if (range[2L] <= range[1L]) {
    if (!is.null(to)) {
      raise("argument", "`to` must be later than `from` and the log's start.")
    }
    range[2L] <- range[1L] + 1
  }
  range
}

time_ticks <- function(scene, count) {
  if (scene$clock) {
    return(time_scale(scene$range, count))
  }
  new_scale(scene$range, c(samples = 1), min(count, diff(scene$range)))
}

scene_axis_title <- function(scene, unit) {
  if (!scene$clock) {
    return("Sample number")
  }
  since <- if (scene$align == "clock") {
    format_moment(scene$first)
  } else {
    "the start of each run"
  }
  with_unit(paste("Time since", since), unit)
}

format_moment <- function(time) {
  format(as_time(time), "%Y-%m-%d %H:%M:%S %Z")
}

canvas_ticks <- function(canvas, scene, x) {
  time_ticks(scene, diff(x) / (6 * canvas$line))
}

draw_time_axis <- function(canvas, scene, x, y) {
  scale <- canvas_ticks(canvas, scene, x)
  draw_axis(canvas, scale, x, y, scene_axis_title(scene, scale$unit))
}

# "1 out of memory", "2 finished".
count_verdicts <- function(runs) {
  unknown <- ifelse(runs$died, "died (cause unknown)", "with no end on record")
  verdict <- ifelse(runs$verdict == "unknown", unknown, runs$verdict)
  counts <- table(factor(verdict, unique(verdict)))
  paste(format_count(as.vector(counts)), names(counts))
}
