# The report's charts: the dashboard's tables as JSON, for inst/report/report.js
# to draw with the Dygraphs library.

report_chart_frame <- c(
  "<div id=\"controls\"><select id=\"run\" aria-label=\"Run\"></select>",
  "<button id=\"reset\">Reset zoom</button><span id=\"moment\"></span></div>",
  "<div id=\"charts\"><noscript>The charts need JavaScript.</noscript></div>",
  "<p class=\"note\">Drag to zoom, shift-drag to pan,",
  "double-click to reset.</p>"
)

report_scripts <- function(scene, charted, panels) {
  log <- keep_runs(scene$log, scene$runs$run[charted])
  runs <- lapply(charted, function(index) {
    run <- take_rows(scene$runs, index)
    own <- place_scene(keep_runs(log, run$run), run)
    chosen <- pmin(pmax(scene$range - run$from, 0), own$range[2L])
    if (isTRUE(diff(chosen) > 0)) {
      own$range <- chosen
    }
    run_chart(own, panels)
  })
  json <- jsonlite::toJSON(runs, auto_unbox = TRUE, digits = NA, na = "null")
  c(
    "<script type=\"application/json\" id=\"data\">",
    # Without "<", no label can close the element or open a comment in it.
    gsub("<", "\\u003c", json, fixed = TRUE),
    "</script><script>", dygraphs_library(), "</script>",
    "<script>", report_asset("report.js"), "</script>"
  )
}

# The R package's widget also brings jQuery and Moment, which are not needed.
dygraphs_library <- function() {
  dependencies <- htmltools::resolveDependencies(
    htmlwidgets::getDependency("dygraphs", "dygraphs")
  )
  found <- Filter(function(one) one$name == "dygraphs", dependencies)[[1L]]
  path <- file.path(found$src$file, found$script[[1L]])
  code <- readLines(path, warn = FALSE, encoding = "UTF-8")
  code[!startsWith(code, "//# sourceMappingURL")]
}

# Times are seconds since the run's start. `timeUnit` is the seconds in a unit
# of the time axis, and a panel's `unit` the same for its values.
run_chart <- function(scene, panels) {
  data <- dashboard_data(scene, panels, bins = 1500L, slots = 3000L)
  scale <- time_ticks(scene, count = 5L)
  bands <- data$bands
  list(
    label = data$runs$label, ending = valid_text(data$runs$ending),
    death = if (data$runs$died) data$runs$to else NA,
    range = scene$range, timeUnit = scale$size,
    timeTitle = scene_axis_title(scene, scale$unit),
    start = if (scene$clock) scene$first else NA,
    bands = new_frame(list(
      from = round(bands$from, 6L), to = round(bands$to, 6L), row = bands$row,
      label = bands$label,
      phase = valid_text(fill_in(plot_phase_label(bands$phase), bands$label)),
      colour = tint(bands$colour, 0.75), shade = tint(bands$colour, 0.17)
    )),
    panels = lapply(seq_len(nrow(data$panels)), panel_chart, data, scene$range)
  )
}

panel_chart <- function(index, data, times) {
  panel <- panel_parts(data, index, times)
  scale <- value_scale(panel$range, panel$kind, 4L)
  lines <- lapply(seq_len(nrow(panel$lines)), function(i) {
    line <- take_rows(panel$lines, i)
    points <- panel$points[panel$points$line == line$line, ]
    list(
      label = valid_text(line$label), colour = line$colour,
      joined = line$joined,
      time = I(round(points$time, 6L)), value = I(signif(points$value, 6L))
    )
  })
  list(
    title = valid_text(with_unit(panel$title, scale$unit)), kind = panel$kind,
    stepped = is_stepped(panel$kind), range = panel$range, unit = scale$size,
    lines = lines, limits = panel$limits[c("label", "value", "colour")]
  )
}
