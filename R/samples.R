# Arithmetic on samples that several analyses share.

# The memory of each sample's process tree. Where the log has no such column, it
# is the process's own.
sample_memory <- function(samples) {
  coalesce(samples$tree_memory, samples$resident)
}

# The rise of `counter` for each unit of `clock`, since the last known reading
# in the same `group`. Rows are in order of time within a group; groups may be
# interleaved. A counter that falls gives NA, and so does a group's first
# reading, unless counter and clock both start `from_zero`. A row whose clock
# stands still repeats a reading, and so its rate.
counter_rate <- function(counter, clock, group = NULL, from_zero = FALSE) {
  rate <- rep(NA_real_, length(counter))
  rows <- which(!is.na(counter) & !is.na(clock))
  if (length(rows) == 0L) {
    return(rate)
  }
  group <- if (is.null(group)) integer(length(rate)) else match(group, group)
  if (is.unsorted(group)) {
    rows <- rows[order(group[rows], method = "radix")]
  }
  first <- is_first_of(group[rows])
  step <- function(x) x - replace(lag(x), first, if (from_zero) 0 else NA)
  rise <- step(as.double(counter)[rows])
  span <- step(as.double(clock)[rows])
  rates <- replace(rise / span, which(rise < 0 | span <= 0), NA)
  reading <- cummax(seq_along(rows) * (first | span != 0))
  replace(rate, rows, rates[reading])
}
