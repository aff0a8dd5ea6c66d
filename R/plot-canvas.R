# What all pictures share: colours, scales, labels, and a canvas measured in
# inches. A picture takes one figure of the device, so it fits par(mfrow = ),
# and no device is too small for its margins.

# Okabe and Ito's colours, which stay distinct under colour blindness. Their
# vermilion is kept for deaths and limits.
line_colours <- c(
  "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#222222", "#888888"
)
alarm_colour <- "#C44E00"
fault_colour <- "#946600"
ink_colour <- "#222222"
faint_colour <- "#666666"
grid_colour <- "#E2E2E2"

# Mixed with white, because some devices have no transparency.
tint <- function(colour, strength) {
  if (length(colour) == 0L) {
    return(character())
  }
  mixed <- 255 - (255 - grDevices::col2rgb(colour)) * strength
  grDevices::rgb(t(mixed), maxColorValue = 255)
}

# Calls `draw` with the size of the figure and the height of a line of text.
with_canvas <- function(draw) {
  old <- graphics::par(
    c("cex", "mar", "xpd", "xlog", "ylog", "usr", "xaxp", "yaxp")
  )
  on.exit(graphics::par(old), add = TRUE)
  graphics::par(mar = rep(0, 4L), xpd = FALSE)
  graphics::plot.new()
  grDevices::dev.hold()
  on.exit(grDevices::dev.flush(), add = TRUE)
  size <- graphics::par("pin")
  # 9 points across a page, and 6.5 in one column of it.
  cex <- min(max(0.75 * sqrt(min(size * c(1, 2)) / 7), 0.5), 1.8)
  graphics::par(usr = c(0, size[1L], 0, size[2L]), cex = cex)
  line <- 1.3 * cex * graphics::par("ps") / 72
  draw(list(width = size[1L], height = size[2L], line = line, pen = cex / 0.75))
}

clip_to <- function(x, y) {
  graphics::clip(x[1L], x[2L], y[1L], y[2L])
}

unclip <- function() {
  usr <- graphics::par("usr")
  clip_to(usr[1:2], usr[3:4])
}

# Straight lines, whose `weight` grows with the canvas like its text.
draw_rule <- function(canvas, x0, y0, x1 = x0, y1 = y0, colour = grid_colour,
                      weight = 0.7, dash = 1L) {
  if (length(x0) > 0L && length(y0) > 0L) {
    graphics::segments(
      x0, y0, x1, y1,
      col = colour, lwd = weight * canvas$pen, lty = dash, lend = 1L
    )
  }
}

# Places `values` of the range `from` in the range `to`.
rescale <- function(values, from, to) {
  to[1L] + (values - from[1L]) / (from[2L] - from[1L]) * (to[2L] - to[1L])
}

# Text ------------------------------------------------------------------------

# Users' text as one line that the current device can draw.
device_text <- function(text) {
  text <- format_label(valid_text(text), 200L)
  text[is.na(text)] <- ""
  if (names(grDevices::dev.cur()) %in% c("pdf", "postscript")) {
    text <- gsub("[^ -\u00ff]", "?", text, perl = TRUE)
  }
  text
}

text_width <- function(text, ...) {
  graphics::strwidth(device_text(text), ...)
}

# Shortens each text to its width, or to nothing if too little would be left.
fit_text <- function(text, width, ...) {
  text <- device_text(text)
  width <- rep_len(width, length(text))
  full <- graphics::strwidth(text, ...)
  for (i in which(full > width)) {
    most <- floor(nchar(text[i]) * width[i] / full[i])
    short <- if (most >= 5L) without_middle(text[i], 5:most) else ""
    fits <- graphics::strwidth(short, ...) <= width[i]
    text[i] <- utils::tail(c("", short[fits]), 1L)
  }
  text
}

# Text whose middle is at `y`, and whose left (0) to right (1) `side` is at `x`.
put_text <- function(x, y, text, side = 0, col = ink_colour, ...) {
  if (length(text) > 0L) {
    graphics::text(x, y, device_text(text), adj = c(side, 0.4), col = col, ...)
  }
}

# As many of a call stack's inner frames as there is room for.
fit_call <- function(call, width, ...) {
  forms <- shorter_calls(call)
  fits <- c(which(text_width(forms, ...) <= width), length(forms))
  fit_text(forms[fits[1L]], width, ...)
}

# Draws a title and a line under it, and gives the height that is left.
draw_heading <- function(canvas, title, subtitle) {
  line <- canvas$line
  room <- canvas$width - line
  top <- canvas$height - 0.3 * line
  if (nzchar(title)) {
    title <- fit_text(title, room, cex = 1.2, font = 2L)
    put_text(line / 2, top - 0.7 * line, title, cex = 1.2, font = 2L)
    top <- top - 1.3 * line
  }
  subtitle <- fit_parts(subtitle %||% "", room)
  put_text(line / 2, top - 0.5 * line, subtitle, col = faint_colour)
  top - 1.3 * line
}

# Joins as many of `parts` as there is room for.
fit_parts <- function(parts, width) {
  joined <- vapply(seq_along(parts), function(n) toString(parts[1:n]), "")
  fit_text(joined[max(1L, which(text_width(joined) <= width))], width)
}

draw_notice <- function(x, y, text) {
  put_text(mean(x), mean(y), fit_text(text, diff(x)), 0.5, faint_colour)
}

# A row of keys that ends at x[2]. A `dash` of 0 is a square, and NA a
# triangle. Labels are shortened, then the last keys dropped, until it fits.
draw_keys <- function(canvas, x, y, label, colour, dash) {
  line <- canvas$line
  mark <- ifelse(dash %in% c(0L, NA), 0.6, 1.1) * line
  extra <- mark + 0.9 * line
  widths <- text_width(label, cex = 0.9)
  caps <- max(0, widths) * seq(1, 0.1, by = -0.05)
  needs <- vapply(caps, function(cap) sum(pmin(widths, cap) + extra), 0)
  label <- fit_text(label, max(caps[needs <= diff(x)], 6 * line), cex = 0.9)
  ends <- cumsum(text_width(label, cex = 0.9) + extra)
  shown <- which(ends <= diff(x))
  left <- x[2L] - max(0, ends[shown]) + c(0, ends) + 0.6 * line
  for (i in shown) {
    if (is.na(dash[i])) {
      middle <- left[i] + mark[i] / 2
      graphics::points(middle, y, pch = 17L, col = colour[i], cex = 0.8)
    } else if (dash[i] == 0L) {
      graphics::rect(
        left[i], y - 0.3 * line, left[i] + mark[i], y + 0.3 * line,
        col = colour[i], border = NA
      )
    } else {
      right <- left[i] + mark[i]
      draw_rule(canvas, left[i], y, right, y, colour[i], 1.5, dash[i])
    }
    put_text(left[i] + mark[i] + 0.3 * line, y, label[i], cex = 0.9)
  }
}

# As many rows of keys as it takes, down from `top`. Gives the height left.
draw_key_rows <- function(canvas, x, top, label, colour, dash) {
  while (length(label) > 0L) {
    y <- top - 0.55 * canvas$line
    ends <- cumsum(text_width(label, cex = 0.9) + 2 * canvas$line)
    row <- seq_len(max(1L, sum(ends <= diff(x))))
    draw_keys(canvas, x, y, label[row], colour[row], rep(dash, length(row)))
    label <- label[-row]
    colour <- colour[-row]
    top <- top - canvas$line
  }
  top
}

draw_cross <- function(canvas, x, y, size = 1) {
  for (pen in list(list("white", 4), list(alarm_colour, 2))) {
    graphics::points(
      x, y,
      pch = 4L, cex = size, col = pen[[1L]],
      lwd = pen[[2L]] * canvas$pen * size
    )
  }
}

# The mark of a run that had a fault and went on.
draw_diamond <- function(canvas, x, y, size = 1) {
  graphics::points(
    x, y,
    pch = 23L, cex = 1.5 * size, col = "white", bg = fault_colour,
    lwd = canvas$pen
  )
}

# Scales ----------------------------------------------------------------------

format_ticks <- function(ticks) {
  if (max(abs(ticks), 0) >= 1e9 || any(ticks != 0 & abs(ticks) < 1e-5)) {
    return(sprintf("%g", ticks))
  }
  format(
    ticks,
    big.mark = ",", decimal.mark = ".", scientific = FALSE, trim = TRUE,
    digits = 12L
  )
}

# Round ticks within `range`, counted in `unit`, a named size.
new_scale <- function(range, unit, count) {
  ticks <- pretty(range / unit, n = max(2L, floor(count)))
  ticks <- ticks[abs(rescale(ticks * unit, range, c(-1, 1))) <= 1 + 1e-9]
  list(
    range = range, unit = names(unit), size = unname(unit),
    at = ticks * unname(unit), labels = format_ticks(ticks)
  )
}

# The largest of `units` of which `size` holds two.
unit_for <- function(size, units) {
  units[max(1L, findInterval(size / 2, units))]
}

time_scale <- function(range, count) {
  units <- c(
    milliseconds = 1e-3, seconds = 1, minutes = 60, hours = 3600, days = 86400
  )
  from <- c(0, 0.5, 180, 3 * 3600, 4 * 86400)
  new_scale(range, units[findInterval(diff(range), from)], count)
}

# `kind` is "bytes", "rate", "cores", "percent" or "number".
value_scale <- function(range, kind, count) {
  unit <- switch(kind,
    bytes = ,
    rate = unit_for(max(abs(range)), byte_units),
    cores = c(cores = 1),
    percent = c("%" = 1),
    stats::setNames(1, "")
  )
  if (kind == "rate") {
    names(unit) <- paste0(names(unit), "/s")
  }
  new_scale(range, unit, count)
}

with_unit <- function(title, unit) {
  if (nzchar(unit)) paste0(title, " (", unit, ")") else title
}

# A line from each tick across the range `y`.
draw_tick_rules <- function(canvas, scale, x, y) {
  draw_rule(canvas, rescale(scale$at, scale$range, x), y[1L], y1 = y[2L])
}

# An axis along `x` at the height `y`, which takes 2.7 lines below it.
draw_axis <- function(canvas, scale, x, y, title) {
  line <- canvas$line
  at <- rescale(scale$at, scale$range, x)
  draw_rule(canvas, x[1L], y, x[2L], y, faint_colour)
  draw_rule(canvas, at, y, at, y - 0.25 * line, faint_colour)
  widths <- text_width(scale$labels, cex = 0.9)
  every <- ceiling((max(widths, 0) + 0.4 * line) / min(abs(diff(at)), Inf))
  shown <- (seq_along(at) - 1L) %% max(every, 1L) == 0L
  at <- pmin(at, canvas$width - widths / 2)
  put_text(at[shown], y - 0.8 * line, scale$labels[shown], 0.5, cex = 0.9)
  room <- 2 * min(mean(x), canvas$width - mean(x))
  put_text(mean(x), y - 1.9 * line, fit_text(title, room), 0.5)
}
