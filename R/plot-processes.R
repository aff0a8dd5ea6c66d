# Series of the watched processes. A chart is one stack of panels: the dashboard
# is one chart of up to seven runs, and the report has a chart for each run.

# `runs` are rows of a scene's runs, and `chart` says which each belongs to. The
# result's `processes` has a row for each process that gets a line, and a series
# of theirs has that row as its id. A process that is `alone` in its chart gets
# several lines in a panel. `hidden` counts each chart's other processes.
new_charts <- function(log, runs, chart) {
  runs$chart <- chart
  samples <- log$samples
  groups <- new_groups(samples[c("run", "pid")])
  processes <- rank_processes(samples, groups, runs)
  count <- max(chart, 0L)
  all <- tabulate(processes$chart, count)
  processes <- keep_rows(processes, processes$colour <= length(line_colours))
  processes$alone <- all[processes$chart] == 1L
  id <- match(seq_len(groups$size), processes$group)[groups$id]
  main <- match(seq_len(nrow(runs)), processes$run)
  phases <- log$phases
  phases$id <- main[match(phases$run, runs$run)]
  phases <- keep_rows(phases, !is.na(phases$id))
  origin <- runs$origin[processes$run]
  phases$start <- as.double(phases$start) - origin[phases$id]
  list(
    log = log, runs = runs, count = count, processes = processes,
    hidden = pmax(all - length(line_colours), 0L), phases = phases,
    samples = samples, id = id, time = as.double(samples$time) - origin[id]
  )
}

# In each chart the runs' main processes come first, and then the largest of the
# others. A run without samples still has a process, for its phases.
rank_processes <- function(samples, groups, runs) {
  first <- take_rows(samples[c("run", "pid", "name")], groups$first)
  run <- match(first$run, runs$run)
  group <- c(which(!is.na(run)), rep(NA, sum(!seq_len(nrow(runs)) %in% run)))
  run <- c(run[!is.na(run)], setdiff(seq_len(nrow(runs)), run))
  pid <- first$pid[group]
  size <- group_max(samples$resident, groups)[group]
  sorted <- order(run, !(pid == runs$pid[run]) %in% TRUE, -size)
  rank <- sequence(tabulate(run))[order(sorted)]
  chart <- runs$chart[run]
  shared <- tabulate(runs$chart)[chart] > 1L
  own <- trimws(paste(coalesce(first$name[group], ""), coalesce(pid, "")))
  label <- ifelse(rank == 1L, runs$label[run], paste(runs$label[run], own))
  processes <- take_rows(
    list(
      run = run, chart = chart, group = group,
      label = ifelse(shared, label, own)
    ),
    order(chart, rank, run)
  )
  processes$colour <- sequence(tabulate(processes$chart))
  processes
}

# A column of `runs`, for each process.
run_column <- function(charts, column) {
  charts$runs[[column]][charts$processes$run]
}

# For each process, whether any of its samples has `flag`.
any_sample <- function(charts, flag) {
  tabulate(charts$id[which(flag)], nrow(charts$processes)) > 0L
}

has_samples_of <- function(charts, column) {
  any_sample(charts, !is.na(charts$samples[[column]]))
}

# For each process, whether `whole` says more than `part`, which it includes.
adds_to <- function(charts, whole, part) {
  !any_sample(charts, !is.na(part)) | any_sample(charts, whole > 1.05 * part)
}

# `values` is a column's name, or has an element for each sample. `wanted` marks
# the processes to include.
sampled <- function(charts, values, wanted = TRUE, rank = NULL) {
  if (!any(wanted)) {
    return(as_series(integer(), double(), double()))
  }
  if (is.character(values)) values <- charts$samples[[values]]
  id <- charts$id
  if (!all(wanted)) id[which(!wanted[id])] <- NA
  as_series(id, charts$time, values, rank)
}

# Memory ----------------------------------------------------------------------

# Phase changes measure memory too, and may be all that a short run recorded.
# `column` is "resident" or "virtual", and `row` in the result is of `phases`.
boundary_readings <- function(phases, column) {
  exact <- !phases$estimated %in% TRUE
  single <- exact & !(phases$count > 1) %in% TRUE & !phases$open %in% TRUE
  start <- as.double(phases$start)
  list(
    row = c(which(exact), which(single)),
    time = c(start[exact], (start + phases$seconds)[single]),
    value = c(
      phases[[paste0(column, "_before")]][exact],
      phases[[paste0(column, "_after")]][single]
    )
  )
}

boundary_series <- function(charts, column, wanted) {
  readings <- boundary_readings(charts$phases, column)
  id <- charts$phases$id[readings$row]
  keep_series(as_series(id, readings$time, readings$value), wanted)
}

own_memory <- function(charts, wanted, column = "resident") {
  join_series(
    sampled(charts, column, wanted), boundary_series(charts, column, wanted)
  )
}

# Between two samples without children, phase changes speak for the tree too.
tree_memory_series <- function(charts, wanted) {
  extra <- charts$samples$tree_memory / charts$samples$resident
  alone <- sampled(charts, extra < 1.02, wanted)
  readings <- boundary_series(charts, "resident", wanted)
  before <- point_before(alone, readings$id, readings$time)
  after <- ifelse(is.na(before), match(readings$id, alone$id), before + 1L)
  after[which(alone$id[after] != readings$id)] <- NA
  kept <- !alone$value[before] %in% 0 & !alone$value[after] %in% 0 &
    !is.na(coalesce(before, after))
  join_series(
    sampled(charts, "tree_memory", wanted), keep_points(readings, kept)
  )
}

has_child_memory <- function(charts) {
  has_samples_of(charts, "tree_memory") &
    adds_to(charts, charts$samples$tree_memory, charts$samples$resident)
}

# The kernel's high-water mark, where it caught a spike that the samples missed.
missed_peaks <- function(charts, resident, wanted) {
  phases <- keep_rows(charts$phases, charts$phases$peak_exact %in% TRUE)
  ends <- as_series(phases$id, phases$start + phases$seconds, phases$peak)
  mark <- sampled(charts, "peak", wanted)
  # The first sample's mark may date from before the run.
  mark <- keep_points(mark, mark$value > mark$value[match(mark$id, mark$id)])
  mark <- join_series(mark, keep_series(ends, wanted))
  mark$value <- cumulate_by(mark$value, mark$id, cummax)
  mark <- keep_points(mark, is_first_of(mark$id) | is_first_of(mark$value))
  seen <- cumulate_by(resident$value, resident$id, cummax)
  seen <- seen[point_before(resident, mark$id, mark$time + 1e-3)]
  keep_points(mark, mark$value > 1.1 * coalesce(seen, 0))
}

# CPU and I/O -----------------------------------------------------------------

sampled_rate <- function(charts, column, wanted, most = NULL) {
  rate_series(
    sampled(charts, column, wanted),
    run_column(charts, "from"), run_column(charts, "interval"), most
  )
}

# The most cores that each run can have kept busy. A run that used more than it
# was allowed, as when a child widens its affinity, has only the node's bound.
most_cores <- function(runs) {
  allowed <- ceiling(runs$cores)
  exceeded <- runs$cpu_seconds > 1.1 * allowed * (runs$to - runs$from)
  pmin(replace(allowed, which(exceeded), NA), runs$node_cores, na.rm = TRUE)
}

counted_cores <- function(charts, column, wanted) {
  most <- most_cores(charts$runs)[charts$processes$run]
  sampled_rate(charts, column, wanted, most)
}

# `core` is a mean since the last tick, also in a sample between ticks, so it is
# used only where there is no counter.
own_cores <- function(charts, wanted) {
  counted <- counted_cores(charts, "cpu_seconds", wanted)
  wanted[counted$id] <- FALSE
  most <- most_cores(charts$runs)[charts$processes$run]
  stated <- sampled(charts, charts$samples$core / 100, wanted)
  stated$value <- pmin(stated$value, most[stated$id], na.rm = TRUE)
  join_series(counted, lead_in(
    stated, run_column(charts, "from"), run_column(charts, "interval")
  ))
}

# Some tools count only the whole tree's CPU time.
counts_only_tree <- function(charts) {
  has_samples_of(charts, "tree_cpu_seconds") &
    !has_samples_of(charts, "cpu_seconds")
}

has_child_cpu <- function(charts) {
  extra <- charts$samples$tree_cpu_seconds - charts$samples$cpu_seconds
  counts_only_tree(charts) | any_sample(charts, extra > 0.05)
}
