# Arithmetic on series of (time, value), with `time` in rising order.

# Cuts the positions within `range` into `bins` slices of time, and gives the
# `first` and `last` of each that is not empty. One neighbour on each side is
# included, so that a line reaches the edges.
time_slices <- function(time, range, bins) {
  first <- max(1L, findInterval(range[1L], time, left.open = TRUE))
  last <- min(length(time), findInterval(range[2L], time) + 1L)
  edges <- seq(range[1L], range[2L], length.out = bins + 1L)
  ends <- unique(c(first, findInterval(edges[-1L], time), last))
  ends <- ends[ends >= first & ends <= last]
  list(first = c(first, ends + 1L)[seq_along(ends)], last = ends)
}

# The positions of the first, lowest, highest and last value in each slice. At a
# slice per pixel, they draw like the whole series.
thin_points <- function(time, value, range, bins) {
  slices <- time_slices(time, range, bins)
  sizes <- slices$last - slices$first + 1L
  if (sum(sizes) <= 4L * bins) {
    return(sequence(sizes, slices$first))
  }
  kept <- vapply(seq_along(sizes), function(i) {
    slice <- value[slices$first[i]:slices$last[i]]
    slices$first[i] - 1L + c(1L, which.min(slice), which.max(slice), sizes[i])
  }, integer(4L))
  sort(unique(as.vector(kept)))
}

# The lowest, mean and highest value in each slice, or NULL if the series is
# sparse enough to be read as a line.
series_envelope <- function(time, value, range, bins) {
  slices <- time_slices(time, range, bins)
  # A few crowded slices, as from a burst of phases, do not make it dense.
  if (sum(pmin(slices$last - slices$first + 1L, 30L)) <= 3L * bins) {
    return(NULL)
  }
  figures <- vapply(seq_along(slices$first), function(i) {
    slice <- value[slices$first[i]:slices$last[i]]
    c(min(slice), sum(slice) / length(slice), max(slice))
  }, double(3L))
  list(
    time = (time[slices$first] + time[slices$last]) / 2,
    low = figures[1L, ], mean = figures[2L, ], high = figures[3L, ]
  )
}

# A series in order of time, without what cannot be drawn.
as_series <- function(time, value) {
  known <- is.finite(value) & is.finite(time)
  if (!all(known)) {
    time <- time[known]
    value <- value[known]
  }
  if (is.unsorted(time)) {
    sorted <- order(time)
    time <- time[sorted]
    value <- value[sorted]
  }
  list(time = time, value = as.double(value))
}

join_series <- function(a, b) {
  if (length(b$time) == 0L) {
    return(a)
  }
  as_series(c(a$time, b$time), c(a$value, b$value))
}

# Like diff(), without the index vectors that make it slow on long series.
increments <- function(x) {
  size <- length(x)
  if (size < 2L) double() else x[2L:size] - x[1L:(size - 1L)]
}

# A counter's rate over the time up to each reading. Readings between ticks are
# passed over: the kernel counts in steps, so short gaps give wild rates. A
# counter that falls gives no rate.
series_rate <- function(series, start, interval) {
  time <- series$time
  value <- series$value
  if (length(time) > 0L && !is.na(interval)) {
    # Counters are 0 at the start, but the log may be only a later part.
    if (isTRUE(time[1L] > start && time[1L] <= start + 2 * interval)) {
      time <- c(start, time)
      value <- c(0, value)
    }
    tick <- floor((time - time[1L]) / interval + 0.05)
    kept <- c(TRUE, increments(tick) > 0)
    last <- length(time)
    kept[last] <- kept[last] || time[last] - max(time[kept]) > interval / 5
    if (!all(kept)) {
      time <- time[kept]
      value <- value[kept]
    }
  }
  rate <- increments(value) / increments(time)
  rate[rate < 0] <- NA
  lead_in(as_series(time[-1L], rate), time[1L])
}

# A rate describes the time before its reading, so its first step needs a start.
lead_in <- function(series, start) {
  if (!isTRUE(series$time[1L] > start)) {
    return(series)
  }
  list(time = c(start, series$time), value = c(series$value[1L], series$value))
}
