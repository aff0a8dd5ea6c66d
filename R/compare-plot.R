#' @rdname log_compare
#' @param main A title.
#' @export
plot.autometric_comparison <- function(x, n = 15L, main = NULL, ...) {
  check_number(n, min = 1, whole = TRUE)
  if (!is_whole_comparison(x)) {
    raise_argument("x", "a comparison with all its columns", x)
  }
  with_canvas(function(canvas) draw_comparison(canvas, x, n, main))
  invisible(x)
}

draw_comparison <- function(canvas, x, n, main) {
  line <- canvas$line
  room <- canvas$height - 7.2 * line
  shown <- comparison_rows(x, min(n, max(1, room %/% (1.2 * line))))
  part <- if (nrow(shown) < nrow(x)) {
    paste(nrow(shown), "of", format_count(nrow(x)), "rows, changes first")
  }
  top <- draw_heading(canvas, main %||% "Before and after", c(
    "ratios in bold are beyond the spread", part
  ))
  if (nrow(shown) == 0L) {
    return(draw_notice(c(0, canvas$width), top, "Nothing to compare."))
  }
  right <- canvas$width - line
  draw_keys(
    canvas, c(line, right), top - line / 2, c("before", "after"),
    line_colours[c(7L, 1L)], c(0L, 0L)
  )
  top <- top - 1.2 * line
  size <- min(max(room, line) / nrow(shown), 3 * line)
  y <- top - (seq_len(nrow(shown)) - 0.5) * size
  labels <- compared_labels(shown)
  width <- min(max(text_width(labels, cex = 0.9)), 0.26 * canvas$width)
  put_text(line / 2, y, fit_text(labels, width, cex = 0.9), cex = 0.9)
  edges <- rescale(c(0, 0.48, 0.52, 1), 0:1, c(width + 1.2 * line, right))
  draw_compared(canvas, shown, "seconds", edges[1:2], y, size)
  draw_compared(canvas, shown, compared_memory(x), edges[3:4], y, size)
}

# A pair of bars for each row, with their ratio on the right.
draw_compared <- function(canvas, rows, metric, x, y, size) {
  values <- compared_columns(rows, metric)
  bars <- x - c(0, text_width("00.00x", cex = 0.9, font = 2L))
  range <- c(0, 1.03 * max(values$before, values$after, 1e-3, na.rm = TRUE))
  count <- diff(bars) / (4 * canvas$line)
  scale <- if (metric == "seconds") {
    time_scale(range, count)
  } else {
    value_scale(pmax(range, c(0, 1e6)), "bytes", count)
  }
  frame <- range(y) + c(-size, size) / 2
  draw_tick_rules(canvas, scale, bars, frame)
  half <- min(0.36 * size, 0.7 * canvas$line)
  for (side in 1:2) {
    graphics::rect(
      bars[1L], y, rescale(values[[side]], scale$range, bars),
      y + c(half, -half)[side],
      col = line_colours[c(7L, 1L)[side]], border = NA
    )
  }
  changed <- values$changed %in% TRUE
  ratios <- ifelse(is.na(values$ratio), "", sprintf("%.3gx", values$ratio))
  put_text(
    x[2L], y, ratios, 1,
    ifelse(changed & values$difference > 0, alarm_colour, ink_colour),
    cex = 0.9, font = 1L + changed
  )
  title <- c(
    seconds = "Mean time", peak = "Peak", peak_added = "Added peak"
  )[[metric]]
  draw_axis(canvas, scale, bars, frame[1L], with_unit(title, scale$unit))
}
