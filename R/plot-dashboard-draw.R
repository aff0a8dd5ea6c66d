# Draws the tables of dashboard_data().

dashboard_heading <- function(scene, data) {
  runs <- scene$runs
  shown <- length(line_colours)
  notes <- c(
    if (data$processes > shown) {
      paste(shown, "of", format_count(data$processes), "processes shown")
    },
    if ("fault" %in% data$marks$state) "diamonds mark faults",
    if (nrow(data$envelopes) > 0L) "pale areas span the samples"
  )
  if (nrow(runs) == 1L) {
    return(list(title = runs$label, parts = c(run_facts(scene, runs), notes)))
  }
  title <- runs_title(runs)
  if (nrow(runs) > shown) {
    title <- paste(shown, "of", format_plural(nrow(runs), "run"))
  }
  list(title = title, parts = c(count_verdicts(runs), notes))
}

# A death within the range is named at its mark instead.
run_facts <- function(scene, run) {
  marked <- run$died & run$to <= scene$range[2L]
  told <- run$died | run$verdict != "unknown"
  c(
    describe_ending(run)[told & !marked %in% TRUE],
    "it left no records"[!run$recorded],
    paste("peak", format_bytes(run$peak))[!is.na(run$peak)],
    paste("ran", format_seconds(run$to - run$from))[scene$clock & run$recorded],
    paste("on", run$host)[!is.na(run$host)]
  )
}

draw_dashboard <- function(canvas, scene, data, main) {
  line <- canvas$line
  heading <- dashboard_heading(scene, data)
  top <- draw_heading(canvas, main %||% heading$title, heading$parts)
  x <- c(3.4 * line, max(canvas$width - line, 4 * line))
  bottom <- 2.8 * line
  if (length(data$traces) > 1L) {
    top <- draw_key_rows(canvas, x, top, data$traces, line_colours, dash = 1L)
  }
  deaths <- deaths_in_view(data$runs, scene$range, x)
  faults <- data$marks$time[data$marks$state == "fault"]
  faults <- rescale(faults, scene$range, x)
  faults <- faults[which(faults >= x[1L] & faults <= x[2L])]
  top <- name_deaths(canvas, deaths, x, top)
  top <- draw_strip(canvas, scene, data, x, top)
  count <- min(nrow(data$panels), max(1, (top - bottom) %/% (3.5 * line)))
  if (count < nrow(data$panels)) {
    left_out <- data$panels$title[-seq_len(count)]
    left_out[1L] <- paste("No room for:", left_out[1L])
    note <- fit_parts(left_out, canvas$width - line)
    put_text(line / 2, 0.6 * line, note, col = faint_colour, cex = 0.85)
    bottom <- bottom + 0.9 * line
  }
  weights <- c(min(0.8 + 0.4 * count, 2.4), rep(1, count - 1L))
  room <- max(top - bottom - 1.6 * line * count, line)
  edges <- top - cumsum(c(0, room * weights / sum(weights) + 1.6 * line))
  for (i in seq_len(count)) {
    y <- c(edges[i + 1L], edges[i] - 1.6 * line)
    draw_panel(canvas, scene, data, i, x, y)
    draw_rule(canvas, faults, y[1L], faults, y[2L], fault_colour, 1, 3L)
    draw_rule(canvas, deaths$at, y[1L], deaths$at, y[2L], alarm_colour, 1.2)
  }
  draw_diamond(canvas, faults, rep(edges[1L] - 1.6 * line, length(faults)))
  draw_time_axis(canvas, scene, x, edges[count + 1L])
}

# The rows of named bands, with a key to those too narrow for their names.
draw_strip <- function(canvas, scene, data, x, top) {
  bands <- data$bands
  if (nrow(bands) == 0L) {
    return(top)
  }
  line <- canvas$line
  height <- 1.15 * line
  upper <- top - (bands$row - 1L) * height
  left <- rescale(bands$from, scene$range, x)
  right <- rescale(bands$to, scene$range, x)
  named <- name_bands(bands, left, right, upper - 0.93 * height, upper)
  if (nrow(data$runs) > 1L) {
    first <- !duplicated(bands$row)
    draw_rule(
      canvas, x[1L] - 1.5 * line, upper[first] - height / 2, x[1L] - 0.4 * line,
      colour = line_colours[match(bands$run[first], data$runs$run)], weight = 2
    )
  }
  top <- min(upper) - height
  keys <- bands$colour %in% band_colours & !bands$phase %in% bands$phase[named]
  keys <- bands[keys & !duplicated(bands$phase), ]
  colour <- tint(keys$colour, 0.75)
  draw_key_rows(canvas, x, top, phase_label(keys$phase), colour, dash = 0L)
}

draw_panel <- function(canvas, scene, data, index, x, y) {
  line <- canvas$line
  panel <- panel_parts(data, index, scene$range)
  scale <- value_scale(panel$range, panel$kind, min(5, diff(y) / (1.5 * line)))
  place <- function(time) rescale(time, scene$range, x)
  if (nrow(data$runs) == 1L) {
    shade_bands(data$bands, place(data$bands$from), place(data$bands$to), y)
  }
  if (nrow(panel$lines) == 0L) {
    scale$unit <- ""
    draw_notice(x, y, "not recorded")
  } else {
    draw_grid(canvas, scale, x, y)
  }
  draw_rule(canvas, x[1L], y[1L], x[2L], colour = "#AAAAAA")
  named <- c(panel$title, panel$panel, data$traces)
  keyed <- panel$lines$stacked | !panel$lines$label %in% named
  panel$keys <- panel$lines[keyed, ]
  draw_panel_heading(canvas, panel, scale$unit, x[2L], y[2L] + 0.6 * line)
  limits <- panel$limits[!is.na(panel$limits$colour), ]
  level <- rescale(limits$value, panel$range, y)
  points <- panel$points
  points$x <- place(points$time)
  points$y <- rescale(points$value, panel$range, y)
  clip_to(x + c(-0.2, 0.2) * line, y + c(-0.2, 0.2) * line)
  for (i in which(panel$lines$stacked)) {
    own <- points[points$line == panel$lines$line[i], ]
    base <- rescale(own$base, panel$range, y)
    draw_area(own$x, base, own$y, panel$lines$colour[i], is_stepped(panel$kind))
  }
  joined <- panel$lines[panel$lines$joined, ]
  envelopes <- data$envelopes[data$envelopes$line %in% joined$line, ]
  envelopes$time <- place(envelopes$time)
  envelopes[3:5] <- lapply(envelopes[3:5], rescale, panel$range, y)
  draw_envelopes(canvas, envelopes, joined)
  draw_rule(canvas, x[1L], level, x[2L], level, limits$colour, 1.1, 2L)
  for (i in which(!panel$lines$stacked)) {
    id <- panel$lines$line[i]
    own <- points[points$line == id, c("x", "y")]
    if (id %in% envelopes$line) {
      # It is the most memory that kills, but the mean rate that gets work done.
      column <- if (panel$kind == "bytes") "high" else "mean"
      own <- envelopes[envelopes$line == id, c("time", column)]
    }
    stepped <- is_stepped(panel$kind) && !id %in% envelopes$line
    draw_line(canvas, own[[1L]], own[[2L]], panel$lines[i, ], stepped)
  }
  unclip()
}

draw_area <- function(x, base, top, colour, stepped) {
  at <- level <- seq_along(x)
  if (stepped) {
    at <- rep(at, each = 2L)[-2L * length(x)]
    level <- rep(level, each = 2L)[-1L]
  }
  graphics::polygon(
    x[c(at, rev(at))], c(top[level], rev(base[level])),
    col = tint(colour, area_strength), border = NA
  )
}

area_strength <- 0.6

# The tallest goes first, so that it hides none of the others.
draw_envelopes <- function(canvas, envelopes, lines) {
  each <- split(envelopes, envelopes$line)
  for (one in each[order(-vapply(each, function(one) mean(one$high), 0))]) {
    colour <- tint(lines$colour[lines$line == one$line[1L]], 0.4)
    graphics::polygon(
      c(one$time, rev(one$time)), c(one$high, rev(one$low)),
      col = colour, border = colour, lwd = canvas$pen
    )
  }
}

draw_grid <- function(canvas, scale, x, y) {
  at <- rescale(scale$at, scale$range, y)
  draw_rule(canvas, x[1L], at, x[2L])
  every <- ceiling(0.8 * canvas$line / min(diff(at), Inf))
  shown <- (seq_along(at) - 1L) %% max(every, 1L) == 0L
  right <- x[1L] - 0.3 * canvas$line
  cex <- 0.9 * min(1, 0.95 * right / max(text_width(scale$labels, cex = 0.9)))
  put_text(right, at[shown], scale$labels[shown], 1, cex = cex)
}

draw_panel_heading <- function(canvas, panel, unit, right, y) {
  title <- fit_text(with_unit(panel$title, unit), 0.6 * canvas$width, font = 2L)
  put_text(canvas$line / 2, y, title, font = 2L)
  keys <- panel$keys
  keys$colour[keys$stacked] <- tint(keys$colour[keys$stacked], area_strength)
  dash <- replace(ifelse(keys$joined, 1L, NA), keys$stacked, 0L)
  draw_keys(
    canvas, c(canvas$line + text_width(title, font = 2L), right), y,
    label = c(keys$label, panel$limits$label),
    colour = c(keys$colour, panel$limits$colour),
    dash = c(dash, rep(2L, nrow(panel$limits)))
  )
}

draw_line <- function(canvas, x, y, line, stepped) {
  mark <- function(pch) {
    graphics::points(x, y, pch = pch, col = line$colour, cex = 0.7)
  }
  count <- length(x)
  if (!line$joined) {
    return(mark(17L))
  }
  graphics::lines(
    x, y,
    type = if (stepped) "S" else "l", col = line$colour,
    lwd = canvas$pen * if (count > 300L) 1.1 else 1.5
  )
  if (count <= if (stepped) 1L else 25L) {
    mark(19L)
  }
}

# A row for each death, down from `top`, so that no text hides a line. Gives the
# height left.
name_deaths <- function(canvas, deaths, x, top) {
  line <- canvas$line
  level <- top - (seq_len(nrow(deaths)) * 1.1 - 0.6) * line
  before <- deaths$at > mean(x)
  room <- ifelse(before, deaths$at, canvas$width - deaths$at) - 1.2 * line
  label <- fit_text(deaths$ending, room, font = 2L)
  width <- text_width(label, font = 2L)
  left <- deaths$at + ifelse(before, -0.7 * line - width, 0.7 * line)
  put_text(left, level, label, col = alarm_colour, font = 2L)
  draw_cross(canvas, deaths$at, level)
  if (nrow(deaths) == 1L && !deaths$call %in% c(NA, "")) {
    call <- fit_call(deaths$call, room - text_width("in "))
    top <- top - line
    put_text(
      deaths$at + if (before) -0.7 * line else 0.7 * line, level - line,
      paste("in", call), as.double(before), alarm_colour
    )
  }
  top - 1.1 * line * nrow(deaths)
}

deaths_in_view <- function(runs, range, x) {
  if (nrow(runs) > 1L) {
    runs$ending <- paste0(runs$label, ": ", runs$ending)
  }
  runs$at <- rescale(runs$to, range, x)
  runs[which(runs$died & runs$to >= range[1L] & runs$to <= range[2L]), ]
}
