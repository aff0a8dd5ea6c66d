# Arithmetic on many series at once, so that a report of 10,000 runs takes no
# loop. A series set is a list of `id`, `time` and `value`, sorted by id and
# then time. A `range` of time is a pair, or a matrix with a row for each id.

# Points that cannot be drawn are left out. Thinning keeps the extremes of
# `rank`, so series with the same times and rank are thinned alike.
as_series <- function(id, time, value, rank = NULL) {
  series <- list(
    id = rep_len(id, length(time)), time = time, value = as.double(value)
  )
  series$rank <- rank
  series <- keep_points(series, is.finite(value + time + series$id))
  sorted <- order(series$id, series$time)
  if (is.unsorted(sorted)) lapply(series, `[`, sorted) else series
}

keep_points <- function(series, kept) {
  if (isTRUE(all(kept))) series else lapply(series, `[`, which(kept))
}

# `kept` has a flag for each id.
keep_series <- function(series, kept) {
  keep_points(series, kept[series$id])
}

join_series <- function(a, b) {
  if (length(b$id) == 0L) {
    return(a)
  }
  as_series(c(a$id, b$id), c(a$time, b$time), c(a$value, b$value))
}

# Whether each element is the first, or the last, of a stretch of equal ones.
is_first_of <- function(id) {
  id != c(-Inf, id)[seq_along(id)]
}

is_last_of <- function(id) {
  id != c(id[-1L], Inf)[seq_along(id)]
}

# A cumulative function such as cummax(), started afresh for each sorted `id`.
cumulate_by <- function(x, id, cumulate) {
  if (length(x) == 0L || id[1L] == id[length(id)]) {
    return(cumulate(x))
  }
  unlist(lapply(split(x, id), cumulate), use.names = FALSE)
}

# For each `id` and `time`, the position in `series` of the last point of that
# id which is no later, or NA.
point_before <- function(series, id, time) {
  size <- length(series$id)
  sorted <- order(c(series$id, id), c(series$time, time))
  asked <- sorted > size
  found <- integer(length(id))
  found[sorted[asked] - size] <- cummax(sorted * !asked)[asked]
  found[found == 0L] <- NA
  replace(found, which(series$id[found] != id), NA)
}

range_of <- function(range, id, side) {
  ends <- matrix(range, ncol = 2L)[, side]
  if (length(ends) == 1L) ends else ends[id]
}

# The points within `range`, with a neighbour on each side so that lines reach
# the edges. `slice` numbers the `bins` slices of each series, which can be a
# count for each id. The neighbours get slices of their own.
slice_series <- function(series, range, bins) {
  id <- series$id
  if (length(bins) > 1L) bins <- bins[id]
  from <- range_of(range, id, 1L)
  place <- (series$time - from) / (range_of(range, id, 2L) - from)
  first <- is_first_of(id)
  hidden <- place < 0 & !is_last_of(id) & lead(place) < 0 |
    place > 1 & !first & lag(place) > 1
  bin <- pmin(pmax(ceiling(place * bins), 0), bins + 1)
  series$slice <- cumsum(first | is_first_of(bin))
  keep_points(series, !hidden)
}

# Thins each series that has more than two points for each of its `bins`. A
# slice keeps its lowest and highest point, or if the series is `stepped`, its
# mean over time, so that the area under a rate stays what it was. The first
# point stays, and the last `tail`, which lead up to a death. `thinned` in the
# result lists the ids that lost points.
thin_series <- function(series, range, bins, stepped = FALSE, tail = 1L) {
  series <- slice_series(series, range, bins)
  id <- series$id
  sizes <- tabulate(id)
  dense <- sizes > 2L * rep_len(bins, length(sizes)) + tail
  if (any(dense)) {
    first <- is_first_of(id)
    single <- !dense[id] | first | cumsum(sizes)[id] - seq_along(id) < tail
    after_single <- c(TRUE, single)[seq_along(id)]
    slice <- cumsum(single | after_single | is_first_of(series$slice))
    series <- if (stepped) {
      slice_means(series, slice)
    } else {
      slice_extremes(series, slice)
    }
  }
  c(series, list(thinned = which(dense)))
}

slice_extremes <- function(series, slice) {
  sorted <- order(slice, series$rank %||% series$value)
  lapply(series, `[`, sort(sorted[is_first_of(slice) | is_last_of(slice)]))
}

# A stepped value holds for the time since the point before it.
slice_means <- function(series, slice) {
  seconds <- series$time - lag(series$time)
  seconds[is_first_of(series$id)] <- 1
  seconds <- pmax(seconds, 1e-9)
  sums <- rowsum(cbind(seconds * series$value, seconds), slice, reorder = FALSE)
  series <- keep_points(series, is_last_of(slice))
  series$value <- unname(sums[, 1L] / sums[, 2L])
  series
}

# The lowest, mean and highest value in each slice of the series that are too
# dense to be read as a line.
series_envelopes <- function(series, range, bins, stepped = FALSE) {
  series <- slice_series(series, range, bins)
  # A few crowded slices, as from a burst of phases, do not make a series dense.
  rank <- sequence(tabulate(cumsum(is_first_of(series$slice))))
  series <- keep_series(series, tabulate(series$id[rank <= 30L]) > 3L * bins)
  slice <- cumsum(is_first_of(series$slice))
  first <- is_first_of(slice)
  last <- is_last_of(slice)
  sorted <- series$value[order(slice, series$value)]
  mean <- if (stepped) {
    slice_means(series, slice)$value
  } else {
    as.vector(rowsum(series$value, slice)) / tabulate(slice, sum(first))
  }
  list(
    id = series$id[first], time = (series$time[first] + series$time[last]) / 2,
    low = sorted[first], mean = mean, high = sorted[last]
  )
}

# Rates -----------------------------------------------------------------------

# Each counter's mean rate over the time up to each reading. `start` (of the
# run), `interval` (between ticks) and `most` (the highest rate possible) have
# an element for each id.
rate_series <- function(counter, start, interval, most = NULL) {
  first <- which(is_first_of(counter$id))
  id <- counter$id[first]
  delay <- counter$time[first] - start[id]
  # Counters are 0 at the start, but the log may be only a later part.
  id <- id[which(delay > 0 & delay <= 2 * interval[id])]
  counter <- join_series(counter, as_series(id, start[id], double(length(id))))
  # The kernel counts in steps, so very short gaps would give wild rates.
  gap <- pmin(interval / 2, 0.25, na.rm = TRUE)
  step <- floor(counter$time / gap[counter$id])
  counter <- keep_points(counter, is_first_of(counter$id) | is_first_of(step))
  apart <- counter$time - lag(counter$time) >= gap[counter$id] / 2
  counter <- keep_points(counter, is_first_of(counter$id) | apart)
  if (!is.null(most)) counter$value <- backdate_excess(counter, most)
  rate <- counter_rate(counter$value, counter$time, counter$id)
  first <- is_first_of(counter$id)
  rate[first] <- replace(lead(rate), is_last_of(counter$id), NA)[first]
  if (!is.null(most)) rate <- pmin(rate, coalesce(most, Inf)[counter$id])
  as_series(counter$id, counter$time, rate)
}

# A child's CPU time can be counted late, when it is reaped. What cannot have
# been used since the reading before is moved to earlier ones.
backdate_excess <- function(counter, most) {
  possible <- most[counter$id] * counter$time
  ahead <- rev(coalesce(counter$value - possible, 0))
  least <- possible + rev(cumulate_by(ahead, -rev(counter$id), cummax))
  late <- which(least > counter$value + 1e-6)
  replace(counter$value, late, least[late])
}

# A rate describes the time before its reading, so its first step needs a start:
# one `interval` earlier, but not before the run's `start`.
lead_in <- function(series, start, interval) {
  first <- keep_points(series, is_first_of(series$id))
  time <- pmax(start[first$id], first$time - interval[first$id])
  earlier <- time < first$time
  first$time <- time
  join_series(series, keep_points(first, earlier))
}
