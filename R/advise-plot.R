#' @rdname log_advise
#' @param y What to draw: `"memory"` or `"seconds"`. Each kind gets a panel with
#'   its tasks, the fit and the request, against the size if there is one.
#' @export
plot.autometric_advice <- function(x, y = c("memory", "seconds"), ...,
                                   n = 12L) {
  y <- check_choice(y, c("memory", "seconds"))
  check_number(n, min = 1)
  kinds <- utils::head(basis_rows(x), n)
  basis <- attr(x, "basis")
  panels <- lapply(seq_along(kinds), function(i) {
    advice_panel(basis, kinds[i], y, x[[y]][i])
  })
  with_canvas(function(canvas) draw_advice(canvas, panels, y, nrow(x), basis))
  work <- new_frame(basis$work)
  work <- take_rows(work, work$kind %in% kinds)
  invisible(new_frame(list(
    kind = basis$kinds[work$kind], size = work$size, used = work[[y]],
    request = work[[paste0(y, "_advised")]], finished = work$finished
  )))
}

# The points and lines of one kind. Without sizes, tasks are ranked.
advice_panel <- function(basis, kind, y, request) {
  work <- new_frame(basis$work)
  work <- take_rows(work, work$kind == kind & !is.na(work[[y]]))
  model <- basis$models[[kind]][[if (y == "memory") "memory" else "time"]]
  used <- work[[y]]
  if (y == "memory") used <- pmax(used, work$bound, na.rm = TRUE)
  sized <- any(!is.na(work$size)) && !is.na(model$to)
  x <- if (sized) work$size else rank(used, ties.method = "first")
  panel <- list(
    title = if (basis$by == "job") "" else phase_label(basis$kinds[kind]),
    x = x[!is.na(x)], used = used[!is.na(x)],
    finished = work$finished[!is.na(x)],
    sized = sized
  )
  if (sized) {
    panel$range <- c(0, 1.05 * max(panel$x, 1e-9))
    panel$grid <- seq(min(panel$x), panel$range[2L], length.out = 200L)
    panel$request <- request_at(model, panel$grid)
    if (model$has_finished) panel$fit <- trend_at(model, panel$grid)
  } else {
    panel$range <- panel$grid <- c(0.5, max(length(x), 1) + 0.5)
    panel$request <- rep(request, 2L)
  }
  panel
}

draw_advice <- function(canvas, panels, y, total, basis) {
  line <- canvas$line
  noun <- if (basis$by == "phase") "task" else "job"
  # Fewer panels are better than panels that are too small to read.
  across <- max(1, min(
    floor(canvas$width / (13 * line)), ceiling(sqrt(length(panels)))
  ))
  down <- max(1, (canvas$height / line - 4) %/% 8)
  panels <- utils::head(panels, across * down)
  title <- paste(if (y == "memory") "Memory" else "Time", "of each", noun)
  top <- draw_heading(canvas, title, c(
    format_plural(sum(lengths(lapply(panels, `[[`, "x"))), noun),
    if (length(panels) < total) {
      paste("the", length(panels), "largest of", format_plural(total, "kind"))
    }
  ))
  if (length(panels) == 0L) {
    return(draw_notice(c(0, canvas$width), top, "Nothing to advise on."))
  }
  shown <- c(
    TRUE, !all(unlist(lapply(panels, `[[`, "finished"))),
    any(lengths(lapply(panels, `[[`, "fit")) > 0L), TRUE
  )
  draw_keys(
    canvas, c(0, canvas$width - line / 2), top - 0.3 * line,
    c("finished", "needs at least", "fit", "request")[shown],
    c(line_colours[1L], alarm_colour, faint_colour, line_colours[3L])[shown],
    c(0L, NA, 2L, 1L)[shown]
  )
  top <- top - 0.8 * line
  width <- canvas$width / across
  height <- top / ceiling(length(panels) / across)
  for (i in seq_along(panels)) {
    left <- (i - 1L) %% across * width
    upper <- top - (i - 1L) %/% across * height
    draw_advice_panel(
      canvas, panels[[i]], y,
      c(left + 3 * line, left + width - line),
      c(upper - height + 2.9 * line, upper - 1.5 * line),
      if (panels[[i]]$sized) basis$size else paste0(noun, "s, smallest first")
    )
  }
}

draw_advice_panel <- function(canvas, panel, y, across, up, x_title) {
  line <- canvas$line
  range <- c(0, 1.08 * largest(panel$used, panel$request, 1e-3))
  count <- diff(up) / (2.5 * line)
  scale <- if (y == "memory") {
    units <- c(MiB = 2^20, GiB = 2^30, TiB = 2^40)
    new_scale(range, unit_for(range[2L], units), count)
  } else {
    time_scale(range, count)
  }
  at_x <- function(x) rescale(x, panel$range, across)
  at_y <- function(y) rescale(y, range, up)
  draw_rule(canvas, across[1L], at_y(scale$at), across[2L], at_y(scale$at))
  put_text(across[1L] - 0.3 * line, at_y(scale$at), scale$labels, 1, cex = 0.9)
  above <- up[2L] + 0.6 * line
  unit <- if (scale$unit == "milliseconds") "ms" else scale$unit
  put_text(across[1L] - 0.3 * line, above, unit, 1, faint_colour, cex = 0.9)
  title <- fit_text(panel$title, diff(across), font = 2L)
  put_text(across[1L] + 0.3 * line, above, title, font = 2L)

  x_scale <- value_scale(panel$range, "number", diff(across) / (5 * line))
  whole <- panel$sized | x_scale$at == round(x_scale$at)
  x_scale$at <- x_scale$at[whole]
  if (!panel$sized) x_scale$labels <- format_count(x_scale$at)
  draw_axis(canvas, x_scale, across, up[1L], x_title)

  if (!is.null(panel$fit)) {
    graphics::lines(
      at_x(panel$grid), at_y(panel$fit),
      col = faint_colour, lty = 2L, lwd = canvas$pen
    )
  }
  graphics::lines(
    at_x(panel$grid), at_y(panel$request),
    col = line_colours[3L], lwd = 1.8 * canvas$pen
  )
  graphics::points(
    at_x(panel$x), at_y(panel$used),
    pch = ifelse(panel$finished, 15L, 17L),
    col = ifelse(panel$finished, line_colours[1L], alarm_colour),
    cex = ifelse(panel$finished & length(panel$x) > 50L, 0.45, 0.9)
  )
}
