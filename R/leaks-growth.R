# The search for leaks in one run. Two series describe a phase: what each call
# added, and the level of the whole process after it. A leak shows in both.

# One call to warm up, and one for each quarter.
min_calls <- 5L

# R collects when its vector heap passes 64 MiB, and its cons cells about 35 MB.
# Both triggers grow with the heap, so more garbage piles up in a large process.
garbage_bytes <- 100e6

# Resident memory moves by this much from paging and fragmentation alone.
resident_noise <- 10e6

find_leaks <- function(calls, run, min_bytes, reserved) {
  if (reserved) {
    calls <- without_touching(calls)
  }
  # The heap before and after an aggregated row spans other phases' calls too.
  collected <- !is.na(calls$heap) & calls$count == 1
  leaks <- if (any(collected)) {
    leaks_after_collection(take_rows(calls, collected), min_bytes)
  } else if (!isFALSE(run$garbage_collected)) {
    leaks_by(series_of(calls, "resident"), min_bytes, judge_with_garbage)
  } else {
    leaks_without_collector(calls, min_bytes)
  }
  lapply(leaks, describe_leak, run = run)
}

# After a reservation, resident memory grows as it is touched, which narrows its
# gap to virtual memory. A leak takes new address space too.
without_touching <- function(calls) {
  gap <- cummax(coalesce(calls$virtual_after - calls$resident_after, 0))
  level <- calls$virtual_after - gap
  held <- which(level > 0)
  calls$resident_after[held] <- level[held]
  calls$resident <- pmin(calls$resident, coalesce(calls$virtual, Inf))
  calls
}

new_series <- function(calls, measure, added, level) {
  calls$measure <- rep(measure, nrow(calls))
  calls$added <- added
  calls$level <- level
  take_rows(calls, which(!is.na(added + level)))
}

series_of <- function(calls, measure) {
  level <- calls[[paste0(measure, "_after")]]
  new_series(calls, measure, calls[[measure]], level)
}

# A compiled program such as art has no garbage. Its metrics from malloc, where
# it has any, are finer than resident memory's pages.
leaks_without_collector <- function(calls, min_bytes) {
  leaks <- c(
    leaks_by(series_of(calls, "malloc"), min_bytes, judge_exact),
    leaks_by(series_of(calls, "resident"), min_bytes, judge_exact)
  )
  leaks[!duplicated(vapply(leaks, function(leak) leak$calls$phase[1L], ""))]
}

# malloc's bytes include R's large vectors and its pages of small ones, so only
# what exceeds the heap is native. Memory from mmap() is in neither.
leaks_after_collection <- function(calls, min_bytes) {
  search <- function(measure, added, level, least = min_bytes) {
    leaks_by(new_series(calls, measure, added, level), least, judge_exact)
  }
  malloc <- coalesce(calls$malloc, calls$heap)
  malloc_after <- coalesce(calls$malloc_after, calls$heap_after)
  merge_sources(c(
    search("heap", calls$heap, calls$heap_after),
    search("malloc", malloc - calls$heap, malloc_after - calls$heap_after),
    search(
      "mapped", calls$resident - malloc, calls$resident_after - malloc_after,
      least = max(min_bytes, resident_noise)
    )
  ))
}

# One leak for each phase, under the measure that grew the most.
merge_sources <- function(leaks) {
  phase <- vapply(leaks, function(leak) leak$calls$phase[1L], "")
  lapply(unname(split(leaks, match(phase, phase))), function(same) {
    bytes <- vapply(same, `[[`, 0, "bytes")
    leak <- same[[which.max(bytes)]]
    leak$other_bytes <- sum(bytes) - leak$bytes
    leak$bytes <- sum(bytes)
    leak
  })
}

# Asks `judge` about each phase that repeats. If it names none, asks about the
# tasks as a whole, under the label NA.
leaks_by <- function(series, min_bytes, judge) {
  if (nrow(series) < min_calls || diff(range(series$level)) < min_bytes) {
    return(list())
  }
  id <- new_groups(series[c("phase", "step")])$id
  id[!has_rising_floor(series$level, id)[id]] <- NA
  leaks <- lapply(unname(split(seq_along(id), id)), function(rows) {
    measure_leak(series, rows, min_bytes, judge)
  })
  leaks <- drop_returned(Filter(Negate(is.null), leaks))
  tasks <- which(series$depth == 1L)
  if (length(leaks) > 0L || length(tasks) < min_calls) {
    return(leaks)
  }
  series$phase <- series$parent <- NA_character_
  whole <- measure_leak(series, tasks, min_bytes, judge, whole = TRUE)
  Filter(Negate(is.null), list(whole))
}

# Screens all phases at once, since most do not deserve a judge's time: whether
# each repeats, with a floor that never falls from quarter to quarter.
has_rising_floor <- function(level, id) {
  counts <- tabulate(id)
  call <- integer(length(id))
  call[order(id)] <- sequence(counts)
  warm <- warm_up_calls(counts)[id]
  quarter <- ceiling(4 * (call - warm) / (counts[id] - warm))
  cell <- replace(4 * (id - 1) + quarter, call <= warm, NA)
  floors <- floor_of(level, list(id = cell, size = 4L * length(counts)))
  rise <- diff(matrix(floors, nrow = 4L))
  counts >= min_calls & colSums(rise < 0) == 0L & colSums(rise) > 0
}

# The lower quartile. The minimum would follow a rare full collection, which
# frees garbage that the usual ones leave.
floor_of <- function(level, groups) {
  size <- tabulate(groups$id, groups$size)
  group_reach(level, rep(1, length(level)), groups, size / 4)
}

warm_up_calls <- function(counts) {
  ceiling(counts / 10)
}

measure_leak <- function(series, rows, min_bytes, judge, whole = FALSE) {
  warm <- warm_up_calls(length(rows))
  before <- take_rows(series, rows[warm])
  calls <- take_rows(series, rows[-seq_len(warm)])
  if (whole) {
    calls$added <- diff(c(before$level, calls$level))
  }
  rise <- calls$level[nrow(calls)] - before$level
  bytes <- judge(calls, before)
  if (bytes >= min_bytes) {
    list(
      calls = calls, before = before, bytes = bytes, rise = rise,
      measure = calls$measure[1L]
    )
  }
}

quarters_of <- function(calls) {
  size <- nrow(calls)
  list(id = ceiling(4 * seq_len(size) / size), size = 4L)
}

# Whether the growth per call in four quarters is of something that goes on.
keeps_pace <- function(pace) {
  all(pace > 0) && pace[length(pace)] >= mean(pace[-length(pace)]) / 2
}

# A judge gives the bytes that a phase leaked over `calls`, or 0. `before` is
# the last call of its warm-up. This one is for metrics that hold no garbage.
judge_exact <- function(calls, before) {
  quarters <- quarters_of(calls)
  counts <- group_sum(calls$count, quarters)
  floors <- rev(cummin(rev(c(before$level, calls$level))))
  rise <- diff(c(floors[1L], group_last(floors[-1L], quarters)))
  leaking <- keeps_pace(group_sum(calls$added, quarters) / counts) &&
    keeps_pace(rise / counts) && !has_levelled_off(calls$added, calls$count)
  if (leaking) sum(calls$added) else 0
}

# A cache that fills late in the last quarter still shows as calls that add
# nothing, for much longer than any pause before.
has_levelled_off <- function(added, count) {
  growing <- which(added / count > sum(added) / sum(count) / 10)
  pauses <- diff(c(0L, growing)) - 1L
  length(added) - max(0L, growing) > 2L * max(0L, pauses) + 1L
}

# Garbage makes a sawtooth, and is often collected in another phase than the one
# that made it. So a phase is named only if its usual call adds a fair part of
# the rise, or if nothing else moves memory at all.
judge_with_garbage <- function(calls, before) {
  bytes <- rise_beyond_garbage(calls, before)
  if (bytes == 0) {
    return(0)
  }
  quarters <- quarters_of(calls)
  counts <- group_sum(calls$count, quarters)
  each <- calls$added / calls$count
  usual <- group_reach(each, calls$count, quarters, counts / 2)
  part <- mean(usual) * sum(counts) / bytes
  steady <- keeps_pace(usual) && !has_levelled_off(calls$added, calls$count)
  if (steady && part >= 0.3 && part <= 1.5) {
    return(min(part, 1) * bytes)
  }
  levels <- c(before$level, calls$level)
  alone <- sum(abs(diff(levels) - calls$added)) < bytes / 4
  bytes * (alone && !has_levelled_off(diff(cummax(levels)), calls$count))
}

# How far the floor of the sawtooth rose, or 0 unless both it and the ceiling
# kept rising, by more than garbage could account for.
rise_beyond_garbage <- function(calls, before) {
  quarters <- quarters_of(calls)
  floors <- floor_of(calls$level, quarters)
  ceilings <- group_max(calls$level, quarters)
  counts <- group_sum(calls$count, quarters)
  if (!keeps_pace(diff(floors) / counts[-4L]) || any(diff(ceilings) <= 0)) {
    return(0)
  }
  pace <- (floors[4L] - floors[1L]) / sum(counts[-4L])
  bytes <- min(pace * sum(counts), max(calls$level) - before$level)
  swing <- stats::quantile(abs(calls$added / calls$count), 0.9, names = FALSE)
  # R also lets garbage refill the room that an earlier peak made.
  room <- max(before$peak - before$level, 0, na.rm = TRUE)
  bytes * (bytes >= max(garbage_bytes, before$level / 2, 4 * swing, room))
}

# A phase can add more than the process keeps, because a later one frees it. It
# answers only for the part of the rise that the other leaks leave unexplained.
drop_returned <- function(leaks) {
  part <- vapply(leaks, function(leak) leak$bytes / max(leak$rise, 1), 0)
  depth <- vapply(leaks, function(leak) leak$calls$depth[1L], 0L)
  returned <- part > 1.5
  for (index in which(returned)) {
    left <- 1 - sum(part[!returned & depth == depth[index]])
    leaks[[index]]$bytes <- if (left >= 0.25) left * leaks[[index]]$rise else 0
  }
  Filter(function(leak) leak$bytes > 0, leaks)
}
