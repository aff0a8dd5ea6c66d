# The phases view: how long the costliest phases took, and their memory.

# A row for each of the `top` phases by total time. For the quartiles, an
# aggregated row stands as `count` calls of its mean duration; the extremes are
# exact. A `_bound` column says that the true value may be larger.
phases_data <- function(scene, top = 15, roll = identity) {
  phases <- phases_in_view(scene)
  summary <- as.data.frame(summarise_phases(phases, roll = roll))
  # The instants between phases would stretch the axis, and are nobody's task.
  slight <- summary$phase %in% default_phase & summary$share < 0.01
  summary <- summary[!slight %in% TRUE, ]
  shown <- utils::head(summary, top)
  id <- match(roll(phases$phase), shown$phase)
  id[within_own_group(enclosing_rows(phases), id)] <- NA
  groups <- list(id = id, size = nrow(shown))
  # What targets does before and after a target is no call of it.
  stage <- targets_stage(phases$phase)
  groups$id[which(stage != group_min(stage, groups)[id])] <- NA
  count <- coalesce(phases$count, 1)
  quartile <- function(share) {
    group_reach(phases$seconds / count, count, groups, share * shown$count)
  }
  shown$seconds_lower <- quartile(0.25)
  shown$seconds_upper <- quartile(0.75 + 1e-12)
  is_largest_open <- function(x) {
    group_any(phases$open & x == group_max(x, groups)[groups$id], groups)
  }
  shown$peak_added_bound <- !is.na(shown$peak_added) &
    (shown$peak_exact %in% FALSE | is_largest_open(phases$peak_added))
  shown$seconds_max_bound <- is_largest_open(phases$seconds / count)
  columns <- c(
    "phase", "count", "seconds", "seconds_min", "seconds_lower",
    "seconds_median", "seconds_upper", "seconds_max", "resident_growth",
    "estimated", "peak_added", "peak_added_bound", "seconds_max_bound"
  )
  list(phases = new_frame(as.list(shown)[columns]), all = nrow(summary))
}

phases_in_view <- function(scene) {
  phases <- scene$log$phases
  if (scene$whole) {
    return(phases)
  }
  run <- match(phases$run, scene$runs$run)
  from <- as.double(phases$start) - scene$runs$origin[run]
  to <- from + phases$seconds
  if (!scene$clock) {
    from <- to <- stats::ave(seq_along(run), run, FUN = seq_along)
  }
  keep_rows(phases, to >= scene$range[1L] & from <= scene$range[2L])
}

# Durations that span orders of magnitude get a logarithmic axis, on which
# `place` gives the position of a duration.
duration_scale <- function(phases, count) {
  seconds <- c(phases$seconds_min, phases$seconds_max)
  seconds <- pmax(seconds[!is.na(seconds)], 1e-6)
  if (length(seconds) == 0L || max(seconds) < 50 * min(seconds)) {
    scale <- time_scale(c(0, 1.05 * max(seconds, 1e-6)), count)
    title <- with_unit("Duration", scale$unit)
    return(c(scale, list(place = identity, title = title)))
  }
  range <- log10(range(seconds)) + c(-0.2, 0.2)
  ticks <- c(10^(-6:1), 60, 600, 3600, 36000, 86400 * 10^(0:2))
  ticks <- ticks[log10(ticks) >= range[1L] & log10(ticks) <= range[2L]]
  list(
    range = range, at = log10(ticks), labels = format_seconds(ticks),
    place = function(seconds) log10(pmax(seconds, 1e-6)),
    title = "Duration (log scale)"
  )
}

# Drawing ---------------------------------------------------------------------

draw_phases <- function(canvas, scene, data, main) {
  line <- canvas$line
  room <- canvas$height - 7.2 * line
  phases <- utils::head(data$phases, max(1, room %/% line))
  parts <- c(
    scene_subject(scene),
    if (nrow(phases) < data$all) {
      paste("the", nrow(phases), "costliest of", format_count(data$all))
    },
    if (any(phases$estimated)) "estimated from samples",
    if (any(phases$peak_added_bound, phases$seconds_max_bound)) {
      "an arrowhead means at least"
    }
  )
  top <- draw_heading(canvas, main %||% "Phases", parts) - line
  if (nrow(phases) == 0L) {
    return(draw_notice(c(0, canvas$width), top, "No phases are on record."))
  }
  size <- max(room, line) / nrow(phases)
  y <- top - (seq_len(nrow(phases)) - 0.5) * size
  frame <- c(top - nrow(phases) * size, top)
  striped <- y[c(TRUE, FALSE)[seq_len(min(2L, length(y)))]]
  graphics::rect(
    0.3 * line, striped - size / 2,
    canvas$width - 0.3 * line, striped + size / 2,
    col = "#F5F5F5", border = NA
  )
  left <- draw_phase_names(canvas, phases, y, top + 0.55 * line)
  half <- min(0.3 * size, 1.2 * line)
  panes <- phase_panes(phases, canvas$width - line - left, line)
  gaps <- 1.6 * line * (seq_along(panes) - 1)
  room <- canvas$width - line - left - max(gaps, 0)
  ends <- left + room * cumsum(c(0, panes)) / sum(panes)
  for (i in seq_along(panes)) {
    draw <- switch(names(panes)[i],
      seconds = draw_durations,
      peak_added = draw_peak_added,
      resident_growth = draw_growth
    )
    draw(canvas, phases, ends[i + 0:1] + gaps[i], y, frame, half)
  }
}

# The relative widths of the panes that have data. Growth gives way if need be.
phase_panes <- function(phases, width, line) {
  panes <- c(seconds = 1.4, peak_added = 1, resident_growth = 1)
  panes <- panes[!vapply(phases[names(panes)], function(x) all(is.na(x)), NA)]
  utils::head(panes, if (width < 28 * line) 2L else 3L)
}

# Points right from `x`, to say that the true value may lie further on.
draw_arrowheads <- function(canvas, x, y, colour) {
  size <- 0.3 * canvas$line
  corners <- function(...) as.vector(rbind(..., NA))
  if (length(x) > 0L) {
    graphics::polygon(
      corners(x, x, x + 1.5 * size), corners(y - size, y + size, y),
      col = colour, border = NA
    )
  }
}

# Draws the columns of names, counts and totals, and gives where they end.
draw_phase_names <- function(canvas, phases, y, header) {
  line <- canvas$line
  names <- phase_label(phases$phase)
  width <- min(max(text_width(names, cex = 0.9)), 0.26 * canvas$width)
  put_text(line / 2, y, fit_text(names, width, cex = 0.9), cex = 0.9)
  right <- line / 2 + width
  columns <- list(
    calls = format_count(phases$count), total = format_seconds(phases$seconds)
  )
  totals <- canvas$width > 32 * line && !all(is.na(phases$seconds))
  for (name in names(columns)[c(TRUE, totals)]) {
    text <- c(name, columns[[name]])
    right <- right + 0.8 * line + max(text_width(text, cex = 0.9))
    put_text(right, c(header, y), text, 1, faint_colour, cex = 0.9)
  }
  right + line
}

draw_durations <- function(canvas, phases, x, y, frame, half) {
  scale <- duration_scale(phases, diff(x) / (4 * canvas$line))
  at <- function(name) {
    rescale(scale$place(phases[[paste0("seconds_", name)]]), scale$range, x)
  }
  colour <- line_colours[1L]
  draw_tick_rules(canvas, scale, x, frame)
  ends <- c(at("min"), at("max"))
  draw_rule(canvas, at("min"), y, at("max"), y, colour, 1)
  draw_rule(canvas, ends, y - half / 2, ends, y + half / 2, colour, 1)
  graphics::rect(
    at("lower"), y - half, at("upper"), y + half,
    col = tint(colour, 0.3), border = colour, lwd = canvas$pen
  )
  draw_rule(canvas, at("median"), y - half, at("median"), y + half, colour, 2.5)
  bound <- phases$seconds_max_bound
  beyond <- at("max")[bound] + 0.15 * canvas$line
  draw_arrowheads(canvas, beyond, y[bound], colour)
  draw_axis(canvas, scale, x, frame[1L], scale$title)
}

# A lower bound is a pale bar with an arrowhead.
draw_peak_added <- function(canvas, phases, x, y, frame, half) {
  bound <- phases$peak_added_bound
  colour <- ifelse(bound, tint(line_colours[3L], 0.45), line_colours[3L])
  ends <- draw_bars(
    canvas, phases$peak_added, colour, "Peak added", x, y, frame, half
  )
  ends <- ends[bound] + 0.1 * canvas$line
  draw_arrowheads(canvas, ends, y[bound], line_colours[3L])
}

draw_growth <- function(canvas, phases, x, y, frame, half) {
  growth <- phases$resident_growth
  colour <- line_colours[ifelse(growth < 0, 5L, 2L)]
  draw_bars(canvas, growth, colour, "Memory growth", x, y, frame, half)
}

# Gives where the bars end.
draw_bars <- function(canvas, bytes, colour, title, x, y, frame, half) {
  range <- range(0, bytes, na.rm = TRUE)
  range[2L] <- max(range[2L], range[1L] + 1e4)
  scale <- value_scale(1.08 * range, "bytes", diff(x) / (4 * canvas$line))
  draw_tick_rules(canvas, scale, x, frame)
  zero <- rescale(0, scale$range, x)
  ends <- rescale(bytes, scale$range, x)
  graphics::rect(zero, y - half, ends, y + half, col = colour, border = NA)
  draw_rule(canvas, zero, frame[1L], zero, frame[2L], faint_colour)
  draw_axis(canvas, scale, x, frame[1L], with_unit(title, scale$unit))
  ends
}
