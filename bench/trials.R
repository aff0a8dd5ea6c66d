# Paired trials, for every benchmark. A shared machine's speed drifts, so the
# contenders take turns, and each is given the median of its trials.

# `contenders` is a named list of functions, each of which runs one trial and
# returns one number or several named ones. Gives a matrix with a row for each
# contender and a column for each number.
paired_trials <- function(contenders, trials = 5L, warm_up = FALSE) {
  if (warm_up) lapply(contenders, function(trial) trial())
  results <- lapply(contenders, function(trial) list())
  for (round in seq_len(trials)) {
    turns <- names(contenders)
    for (name in if (round %% 2L == 1L) turns else rev(turns)) {
      results[[name]][[round]] <- contenders[[name]]()
    }
  }
  do.call(rbind, lapply(results, function(rounds) {
    apply(do.call(rbind, rounds), 2L, stats::median)
  }))
}

# The wall time and the CPU time, with children's, that `code` takes.
time_of <- function(code) {
  before <- proc.time()
  began <- Sys.time()
  force(code)
  seconds <- as.double(Sys.time() - began, units = "secs")
  cpu <- (proc.time() - before)[-3L]
  c(seconds = seconds, cpu_seconds = sum(cpu, na.rm = TRUE))
}
