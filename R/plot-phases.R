# The phases view: how long the costliest phases took, and how memory grew.

# A row for each of the `top` phases by total time. For the quartiles, a folded
# row stands as `count` stays of its mean duration; the extremes are exact.
phases_data <- function(scene, top = 15, roll = identity) {
  phases <- phases_in_view(scene)
  summary <- as.data.frame(summarise_phases(phases, roll = roll))
  # The instants between phases would stretch the axis, and are nobody's task.
  slight <- summary$phase %in% default_phase & summary$share < 0.01
  summary <- summary[!slight %in% TRUE, ]
  shown <- utils::head(summary, top)
  id <- match(roll(phases$phase), shown$phase)
  id[within_own_group(enclosing_rows(phases), id)] <- NA
  count <- fill_in(phases$count, 1)
  groups <- list(id = id, size = nrow(shown))
  quartile <- function(share) {
    group_reach(phases$seconds / count, count, groups, share * shown$count)
  }
  shown$seconds_lower <- quartile(0.25)
  shown$seconds_upper <- quartile(0.75 + 1e-12)
  columns <- c(
    "phase", "count", "seconds", "seconds_min", "seconds_lower",
    "seconds_median", "seconds_upper", "seconds_max", "resident_growth",
    "estimated"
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
  rows_where(phases, to >= scene$range[1L] & from <= scene$range[2L])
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
  runs <- scene$runs
  parts <- c(
    if (nrow(runs) == 1L) runs$label else format_plural(nrow(runs), "run"),
    if (nrow(phases) < data$all) {
      paste("the", nrow(phases), "costliest of", format_count(data$all))
    },
    if (any(phases$estimated)) "estimated from samples"
  )
  top <- draw_heading(canvas, main %||% "Phases", parts) - line
  if (nrow(phases) == 0L) {
    return(draw_notice(c(0, canvas$width), top, "No phases are on record."))
  }
  size <- min(max(room, line) / nrow(phases), 3 * line)
  y <- top - (seq_len(nrow(phases)) - 0.5) * size
  frame <- c(top - nrow(phases) * size, top)
  striped <- y[c(TRUE, FALSE)[seq_len(min(2L, length(y)))]]
  graphics::rect(
    0.3 * line, striped - size / 2,
    canvas$width - 0.3 * line, striped + size / 2,
    col = "#F5F5F5", border = NA
  )
  left <- draw_phase_names(canvas, phases, y, top + 0.55 * line)
  half <- min(0.3 * size, 0.6 * line)
  timed <- !all(is.na(phases$seconds))
  sized <- !all(is.na(phases$resident_growth))
  shares <- if (timed && sized) c(0, 0.58, 0.65, 1) else c(0, 1, 0, 1)
  x <- rescale(shares, 0:1, c(left, canvas$width - line))
  if (timed) draw_durations(canvas, phases, x[1:2], y, frame, half)
  if (sized) draw_growth(canvas, phases, x[3:4], y, frame, half)
}

# Draws the columns of names, counts and totals, and gives where they end.
draw_phase_names <- function(canvas, phases, y, header) {
  line <- canvas$line
  names <- plot_phase_label(phases$phase)
  width <- min(max(text_width(names, cex = 0.9)), 0.26 * canvas$width)
  put_text(line / 2, y, fit_text(names, width, cex = 0.9), cex = 0.9)
  right <- line / 2 + width
  columns <- list(
    times = format_count(phases$count), total = format_seconds(phases$seconds)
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
  at <- function(figure) {
    rescale(scale$place(phases[[paste0("seconds_", figure)]]), scale$range, x)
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
  draw_axis(canvas, scale, x, frame[1L], scale$title)
}

draw_growth <- function(canvas, phases, x, y, frame, half) {
  growth <- phases$resident_growth
  range <- range(0, growth, na.rm = TRUE)
  range[2L] <- max(range[2L], range[1L] + 1e4)
  scale <- value_scale(1.05 * range, "bytes", diff(x) / (4 * canvas$line))
  draw_tick_rules(canvas, scale, x, frame)
  zero <- rescale(0, scale$range, x)
  graphics::rect(
    zero, y - half, rescale(growth, scale$range, x), y + half,
    col = line_colours[ifelse(growth < 0, 5L, 2L)], border = NA
  )
  draw_rule(canvas, zero, frame[1L], zero, frame[2L], faint_colour)
  draw_axis(canvas, scale, x, frame[1L], with_unit("Memory growth", scale$unit))
}
