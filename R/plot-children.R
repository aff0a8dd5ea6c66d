# Panels of a run's descendants: one by one, and stacked by program.

children_panel <- function(charts) {
  children <- charts$log$children
  run <- match(children$run, charts$runs$run)
  children <- take_rows(children, which(!is.na(run)))
  run <- run[!is.na(run)]
  groups <- new_groups(children[c("run", "pid")])
  chart <- charts$runs$chart[run[groups$first]]
  kept <- order(chart, -group_max(children$resident, groups))
  colour <- sequence(tabulate(chart))
  kept <- kept[colour <= length(line_colours)]
  time <- as.double(children$time) - charts$runs$origin[run]
  first <- groups$first[kept]
  lines <- new_lines(
    as_series(match(groups$id, kept), time, children$resident), chart[kept],
    label = paste(children$command[first], children$pid[first]),
    colour = colour[colour <= length(line_colours)]
  )
  new_panel("Largest children", "bytes", list(lines))
}

# Stacks cannot share a panel, so one run speaks for a chart.
program_panels <- function(charts) {
  runs <- charts$runs
  parents <- which(runs$run %in% charts$log$children$run)
  parents <- parents[!duplicated(runs$chart[parents])]
  programs <- program_series(keep_runs(charts$log, runs$run[parents]))
  programs$run <- match(programs$run, runs$run)
  programs$time <- as.double(programs$time) - runs$origin[programs$run]
  layers <- program_layers(programs, nrow(runs))
  usual <- seq_len(charts$count) %in% runs$chart[layers$mixed] &
    tabulate(runs$chart, charts$count) == 1L
  panel <- function(title, kind, values) {
    lines <- stack_programs(programs, values, layers, runs, is_stepped(kind))
    new_panel(title, kind, lines, usual = usual)
  }
  list(
    panel("Memory by program", "bytes", programs$memory),
    panel("CPU by program", "cores", programs$cores)
  )
}

# The `layer` of each row of `programs`, and a matrix of each run's `labels` by
# layer. A program's weight is its share of its run's memory or CPU time,
# whichever is larger. A run is `mixed` if two programs weigh something.
program_layers <- function(programs, run_count) {
  groups <- new_groups(programs[c("run", "program")])
  run <- programs$run[groups$first]
  share <- function(x) {
    ratio(x, group_sum(x, list(id = run, size = run_count))[run])
  }
  weight <- pmax(
    share(group_sum(programs$memory, groups)),
    share(group_sum(programs$cores, groups)), 0,
    na.rm = TRUE
  )
  rank <- sequence(tabulate(run))[order(order(run, -weight))]
  last <- length(line_colours)
  layer <- ifelse(rank < last - 1L, rank, last)
  labels <- matrix(NA_character_, run_count, last)
  labels[cbind(run, layer)] <- programs$program[groups$first]
  labels[run[rank >= last], last] <- "others"
  list(
    layer = layer[groups$id], labels = labels,
    mixed = tabulate(run[weight >= 0.05], run_count) > 1L
  )
}

# An area for each layer, with a value at every tick of its run.
stack_programs <- function(programs, values, layers, runs, stepped) {
  ticks <- new_groups(programs[c("run", "time")])
  run <- programs$run[ticks$first]
  time <- programs$time[ticks$first]
  total <- group_sum(values, ticks)
  # Programs are measured one after another, so their sum can pass the cores.
  scale <- if (stepped) pmin(most_cores(runs)[run] / total, 1, na.rm = TRUE)
  lapply(seq_len(ncol(layers$labels)), function(layer) {
    own <- group_sum(values * (layers$layer == layer), ticks) * (scale %||% 1)
    label <- layers$labels[, layer]
    series <- keep_series(as_series(run, time, own, total), !is.na(label))
    if (stepped) series <- lead_in(series, runs$from, runs$interval)
    new_lines(series, runs$chart, label, layer, "area")
  })
}
