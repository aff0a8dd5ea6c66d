# A trace is one watched process of one run: the run's row, the samples, and the
# stays if it is the main process. The functions here make series from one.

# With more traces than colours, the first runs' main processes are kept, and
# then the largest of their others. The attribute "all" counts them all.
scene_traces <- function(scene) {
  runs <- utils::head(scene$runs, length(line_colours))
  traces <- lapply(seq_len(nrow(runs)), function(i) {
    log <- keep_runs(scene$log, runs$run[i])
    run_traces(log, take_rows(runs, i), alone = nrow(runs) == 1L)
  })
  rank <- unlist(lapply(traces, seq_along))
  kept <- utils::head(order(rank), length(line_colours))
  structure(do.call(c, traces)[kept], all = length(rank))
}

run_traces <- function(log, run, alone) {
  pid <- log$samples$pid
  pids <- unique(pid)
  if (length(pids) > 1L) {
    pids <- unique(pid[order(-log$samples$resident)])
    pids <- pids[order(!pids %in% run$pid)]
  }
  lapply(seq_len(max(1L, length(pids))), function(i) {
    if (i > length(line_colours)) {
      return(NULL)
    }
    own <- rows_where(log$samples, length(pids) <= 1L | pid %in% pids[i])
    label <- c(
      if (!alone) run$label,
      if (alone || i > 1L) c(own$name[1L], pids[i])
    )
    list(
      run = run, samples = own, time = as.double(own$time) - run$origin,
      phases = if (i == 1L) log$phases else new_table("phases"),
      label = paste(label[!is.na(label)], collapse = " ")
    )
  })
}

sampled <- function(trace, column) {
  as_series(trace$time, trace$samples[[column]])
}

# Phase changes measure memory too, and may be all that a short run recorded.
# `column` is "resident" or "virtual".
boundary_readings <- function(phases, column) {
  exact <- !phases$estimated %in% TRUE
  single <- exact & !(phases$count > 1) %in% TRUE & !phases$open %in% TRUE
  start <- as.double(phases$start)
  list(
    run = c(phases$run[exact], phases$run[single]),
    time = c(start[exact], (start + phases$seconds)[single]),
    value = c(
      phases[[paste0(column, "_before")]][exact],
      phases[[paste0(column, "_after")]][single]
    )
  )
}

own_readings <- function(trace, column) {
  readings <- boundary_readings(trace$phases, column)
  as_series(readings$time - trace$run$origin, readings$value)
}

own_memory <- function(trace, column = "resident") {
  join_series(sampled(trace, column), own_readings(trace, column))
}

# Whether `whole` says more than `part`, which it includes.
adds_to <- function(whole, part) {
  all(is.na(part)) || any(whole > 1.05 * part, na.rm = TRUE)
}

# The kernel's high-water mark, if it caught a spike that the samples missed.
missed_peaks <- function(trace, resident) {
  phases <- rows_where(trace$phases, trace$phases$peak_exact %in% TRUE)
  ends <- as.double(phases$start) + phases$seconds - trace$run$origin
  mark <- sampled(trace, "peak")
  # The first sample's mark may date from before the run.
  mark <- lapply(mark, `[`, mark$value > mark$value[1L])
  mark <- join_series(mark, as_series(ends, phases$peak))
  mark$value <- cummax(mark$value)
  rose <- which(diff(c(0, mark$value)) > 0)
  before <- findInterval(mark$time[rose] + 1e-3, resident$time)
  seen <- c(0, cummax(resident$value))[before + 1L]
  rose <- rose[mark$value[rose] > 1.1 * seen]
  as_series(mark$time[rose], mark$value[rose])
}

trace_rate <- function(trace, column) {
  series_rate(sampled(trace, column), trace$run$from, trace$run$interval)
}

own_cores <- function(trace) {
  cores <- as_series(trace$time, trace$samples$core / 100)
  if (length(cores$time) == 0L) {
    return(trace_rate(trace, "cpu_seconds"))
  }
  lead_in(cores, max(trace$run$from, cores$time[1L] - trace$run$interval))
}

# These tools record only sums over the tree, also in `core` and `resident`.
sums_tree <- function(trace) {
  trace$run$format %in% c("duct", "prmon")
}

has_child_memory <- function(trace) {
  tree <- trace$samples$tree_memory
  own <- trace$samples$resident
  # A sum of resident memory counts shared pages again, so the tree has less.
  !all(is.na(tree)) &&
    (adds_to(tree, own) || sums_tree(trace) && adds_to(own, tree))
}

all_memory <- function(trace) {
  if (!has_child_memory(trace)) {
    return(own_memory(trace))
  }
  # Between two samples without children, phase changes speak for the tree too.
  extra <- trace$samples$tree_memory / trace$samples$resident
  alone <- as_series(trace$time, extra < 1.02)
  readings <- own_readings(trace, "resident")
  slot <- findInterval(readings$time, alone$time) + 1L
  kept <- c(1, alone$value)[slot] & c(alone$value, rev(alone$value)[1L])[slot]
  readings <- lapply(readings, `[`, which(kept))
  join_series(sampled(trace, "tree_memory"), readings)
}

all_cores <- function(trace) {
  if (!has_child_cpu(trace)) {
    return(own_cores(trace))
  }
  trace_rate(trace, "tree_cpu_seconds")
}

has_child_cpu <- function(trace) {
  samples <- trace$samples
  if (all(is.na(samples$tree_cpu_seconds))) {
    return(FALSE)
  }
  extra <- samples$tree_cpu_seconds - samples$cpu_seconds
  all(is.na(extra)) || max(extra, na.rm = TRUE) > 0.05
}
