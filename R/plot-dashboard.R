# The tables that the dashboard and the report draw.

# Lines are thinned to `bins` slices of time, and phases narrower than one of
# `slots` share a band.
dashboard_data <- function(scene, panels = NULL, bins = 2400L, slots = 250L) {
  runs <- utils::head(scene$runs, length(line_colours))
  charts <- new_charts(scene$log, runs, rep(1L, nrow(runs)))
  panels <- choose_panels(charts, panels)
  tables <- panel_tables(panels, scene$range, bins)
  lines <- tables$lines
  limits <- tables$limits
  list(
    panels = tables$panels,
    lines = new_frame(list(
      line = seq_len(nrow(lines)), panel = names(panels)[lines$panel],
      label = lines$label, colour = line_colours[lines$colour],
      joined = lines$style != "marks", stacked = lines$style == "area"
    )),
    points = tables$points,
    envelopes = dashboard_envelopes(panels, lines, scene$range),
    limits = new_frame(list(
      panel = names(panels)[limits$panel], label = limits$label,
      value = limits$value, reach = limits$reach
    )),
    bands = dashboard_bands(scene, runs, slots),
    runs = ending_table(runs),
    traces = charts$processes$label,
    processes = nrow(charts$processes) + charts$hidden,
    marks = ending_marks(scene, runs)
  )
}

ending_table <- function(runs) {
  runs$ending <- describe_ending(runs)
  runs[c(
    "run", "label", "from", "to", "peak", "verdict", "died", "ending", "state",
    "call", "workers"
  )]
}

panel_choices <- function(values) {
  columns <- c(measured_columns("samples"), measured_columns("system"))
  c("all", named_panels, columns, unique(values))
}

check_panels <- function(panels, values) {
  check_strings(panels)
  known <- panel_choices(values)
  if (!all(panels %in% known)) {
    must <- paste0(
      "any of ", toString(quoted(c("all", named_panels))),
      ", a column of `samples` or `system`, or the name of a value"
    )
    raise_argument("panels", must, setdiff(panels, known)[1L])
  }
}

# The panels that any chart shows, each with a flag `shown` for each chart. One
# that was asked for by name is shown even if it is empty.
choose_panels <- function(charts, asked) {
  if (!is.null(asked)) check_panels(asked, charts$log$values$name)
  names <- c(if ("all" %in% asked) named_panels, asked %||% usual_panels)
  panels <- do.call(c, lapply(setdiff(names, "all"), build_panels, charts))
  panels <- Map(panels, names(panels), f = function(panel, name) {
    busy <- unlist(lapply(panel$lines, function(lines) {
      id <- lines$series$id
      if (panel$kind == "rate") id <- id[lines$series$value != 0]
      lines$chart[which(tabulate(id) > 0L)]
    }))
    busy <- seq_len(charts$count) %in% busy & (panel$usual | !is.null(asked))
    panel$shown <- panel$applies & (busy | name %in% asked)
    panel
  })
  bare <- !Reduce(`|`, lapply(panels, `[[`, "shown"), logical(charts$count))
  if (any(bare)) {
    if (is.null(panels$memory)) {
      panels$memory <- c(memory_panel(charts), list(shown = bare))
    }
    panels$memory$shown[bare] <- TRUE
  }
  panels <- Filter(function(panel) any(panel$shown), panels)
  stats::setNames(panels, make.unique(names(panels)))
}

# Thins `panels` into tables. `range` can have a row for each chart, and `bins`
# an element. `panel` in the tables is a position in `panels`, and a line's
# `set` and `id` say where in that panel it came from.
panel_tables <- function(panels, range, bins, tail = 1L) {
  range <- matrix(range, ncol = 2L)
  sets <- lapply(unname(panels), `[[`, "lines")
  place <- list(
    panel = rep(seq_along(panels), lengths(sets)), set = sequence(lengths(sets))
  )
  pieces <- Map(place$panel, place$set, f = function(index, set) {
    panel <- panels[[index]]
    lines <- panel$lines[[set]]
    series <- thin_series(
      keep_series(lines$series, panel$shown[lines$chart]),
      range[lines$chart, , drop = FALSE],
      rep_len(bins, nrow(range))[lines$chart], is_stepped(panel$kind), tail
    )
    id <- unique(series$id)
    list(points = series[c("time", "value")], lines = list(
      chart = lines$chart[id], panel = rep(index, length(id)),
      set = rep(set, length(id)), id = id, label = lines$label[id],
      colour = lines$colour[id], style = rep(lines$style, length(id)),
      size = tabulate(series$id)[id], thinned = id %in% series$thinned
    ))
  })
  limits <- Map(unname(panels), seq_along(panels), f = function(panel, index) {
    limits <- keep_rows(panel$limits, panel$shown[panel$limits$chart])
    c(limits, list(panel = rep(index, nrow(limits))))
  })
  lines <- stack_tables(lapply(pieces, `[[`, "lines"))
  field <- function(name) unname(vapply(panels, `[[`, character(1L), name))
  list(
    panels = new_frame(list(
      panel = names(panels), title = field("title"), kind = field("kind")
    )),
    lines = lines,
    points = new_frame(c(
      list(line = rep(seq_len(nrow(lines)), lines$size)),
      stack_tables(lapply(pieces, `[[`, "points"))
    )),
    limits = stack_tables(limits)
  )
}

stack_tables <- function(tables) {
  new_frame(do.call(Map, c(list(c), lapply(unname(tables), as.list))))
}

dashboard_envelopes <- function(panels, lines, range) {
  joined <- which(lines$style == "line")
  sets <- split(joined, paste(lines$panel, lines$set)[joined])
  none <- series_envelopes(as_series(1L, double(), double()), range, 1L)
  envelopes <- stack_tables(c(list(none), lapply(sets, function(rows) {
    panel <- panels[[lines$panel[rows[1L]]]]
    series <- panel$lines[[lines$set[rows[1L]]]]$series
    envelopes <- series_envelopes(series, range, 400L, is_stepped(panel$kind))
    envelopes$id <- rows[match(envelopes$id, lines$id[rows])]
    envelopes
  })))
  names(envelopes)[1L] <- "line"
  take_rows(envelopes, order(envelopes$line))
}

# One run has a row of bands for each depth; several have a row each.
dashboard_bands <- function(scene, runs, slots) {
  spans <- run_spans(scene$log, runs, scene$clock)
  spans <- keep_rows(spans, nrow(runs) == 1L | spans$depth == 1L)
  bands <- phase_bands(spans, scene$range, slots, runs$interval)
  bands$run <- runs$run[bands$id]
  row <- if (nrow(runs) == 1L) bands$depth else bands$id
  bands$row <- match(row, sort(unique(row)))
  bands[names(bands) != "id"]
}

# A limit far above the use would flatten the lines, so it stays off the scale.
panel_range <- function(values, limits, kind) {
  least <- c(cores = 1, percent = 1, bytes = 10, rate = 10, number = -Inf)
  top <- max(values, least[[kind]])
  top <- max(top, limits$value[limits$value <= limits$reach * top])
  range <- c(min(values, 0), max(top, 0))
  if (diff(range) == 0) {
    range[2L] <- 1
  }
  range + c(if (range[1L] < 0) -0.06 else 0, 0.08) * diff(range)
}

# All that the panel in row `index` draws within the range `times`.
panel_parts <- function(data, index, times) {
  panel <- as.list(take_rows(data$panels, index))
  lines <- data$lines[data$lines$panel == panel$panel, ]
  points <- data$points[data$points$line %in% lines$line, ]
  points$base <- double(nrow(points))
  below <- 0
  for (line in lines$line[lines$stacked]) {
    own <- points$line == line
    points$base[own] <- below
    below <- points$value[own] <- below + points$value[own]
  }
  limits <- data$limits[data$limits$panel == panel$panel & nrow(lines) > 0L, ]
  # A neighbour outside the range counts only if its line has nothing inside.
  inside <- points$time >= times[1L] & points$time <= times[2L]
  values <- points$value[inside | !points$line %in% points$line[inside]]
  range <- panel_range(values, limits, panel$kind)
  off <- limits$value > range[2L]
  colour <- if (panel$kind == "cores") faint_colour else alarm_colour
  limits$colour <- replace(rep(colour, nrow(limits)), off, NA)
  limits$label[off] <- paste(limits$label[off], "(off scale)")
  c(panel, list(lines = lines, points = points, limits = limits, range = range))
}

# When each of `runs` died, or had a fault and went on: `id` (the row of
# `runs`), `time`, `text` and `state`. Only a run's last faults are marked.
ending_marks <- function(scene, runs, most = 20L) {
  faults <- attr(scene$diagnosis, "faults")
  faults$id <- match(faults$run, runs$run)
  faults <- take_rows(faults, order(faults$id, -faults$time, na.last = NA))
  faults <- keep_rows(faults, sequence(tabulate(faults$id)) <= most)
  whose <- ifelse(faults$subject == "child", "a child: ", "")
  place <- ifelse(
    faults$phase %in% c(NA, default_phase), "", paste(" in", faults$phase)
  )
  dead <- which(runs$died & runs$recorded)
  new_frame(list(
    id = c(dead, faults$id),
    time = c(runs$to[dead], faults$time - runs$origin[faults$id]),
    text = c(
      describe_ending(runs)[dead],
      sprintf("%s%s%s", whose, faults$verdict, place)
    ),
    state = rep(c("died", "fault"), c(length(dead), nrow(faults)))
  ))
}
