#' Write a report to share
#'
#' Writes one HTML file with each run's verdict, what to request next time,
#' leaks, the cost of each phase, and the panels of the
#' [dashboard][plot.autometric_log] as charts. Dragging across a chart zooms
#' all of them, and the cursor reads out every line and the phase.
#'
#' The file holds all that it needs and asks nothing of the network. It appears
#' whole or not at all. Writing it takes the packages dygraphs, htmltools,
#' htmlwidgets and jsonlite, but no pandoc and no graphics device.
#'
#' @param x A path, the result of [log_load()], or a data frame from
#'   [log_read()].
#' @param file The file to write. Missing folders are created.
#' @param title The report's heading.
#' @param panels,from,to The charts and their range of time, as in
#'   [plot.autometric_log()]. Lines keep the extremes of 1,500 slices of it.
#' @param charts The most runs that get charts, deaths first. Each adds up to
#'   about 100 kB for each line. The tables describe all runs.
#' @param overwrite Whether to replace a file that is not an earlier report.
#' @param ... Passed to [log_load()] when `x` is a path, such as `runs`.
#' @return `file`, invisibly.
#' @seealso `vignette("plots")`.
#' @export
#' @examples
#' if (log_support() && requireNamespace("dygraphs", quietly = TRUE)) {
#'   path <- tempfile()
#'   log_start(path, seconds = 0.02)
#'   x <- log_phase("sort", sort(runif(1e6)))
#'   log_stop()
#'   file <- log_report(path, tempfile(fileext = ".html"))
#'   if (interactive()) browseURL(file)
#'   unlink(path)
#' }
log_report <- function(x, file = "autometric-report.html",
                       title = "Resource report", panels = NULL, from = NULL,
                       to = NULL, charts = 20, overwrite = FALSE, ...) {
  check_string(file)
  check_string(title)
  check_number(charts, min = 0, whole = TRUE)
  check_flag(overwrite)
  need_package(
    c("dygraphs", "htmltools", "htmlwidgets", "jsonlite"), "log_report()"
  )
  target <- path.expand(file)
  check_targets(target, overwrite = TRUE)
  overwrite <- overwrite || is_report(target)
  check_targets(target, overwrite)
  log <- as_log(x, ...)
  check_not_source(target, log, if (is.character(x)) x)
  if (!is.null(panels)) check_panels(panels, log$values$name)
  scene <- new_scene(log, from = from, to = to)
  page <- enc2utf8(report_page(scene, title, panels, charts))
  write_whole(target, overwrite, function(index, path) {
    connection <- file(path, "wb")
    on.exit(close(connection))
    writeLines(page, connection, useBytes = TRUE)
  })
  invisible(file)
}

report_opening <- c(
  "<!DOCTYPE html>",
  "<html lang=\"en\"><head><meta charset=\"utf-8\">",
  "<meta name=\"generator\" content=\"autometric\">"
)

is_report <- function(path) {
  opening <- charToRaw(paste(report_opening, collapse = "\n"))
  identical(read_bytes_at(path, length(opening)), opening)
}

report_page <- function(scene, title, panels, charts) {
  runs <- scene$runs
  outside <- runs$to < scene$range[1L] | runs$from > scene$range[2L]
  charted <- utils::head(which(!outside %in% TRUE), charts)
  c(
    report_opening,
    # The browser itself then refuses any request.
    paste0(
      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src ",
      "'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'\">"
    ),
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">",
    html_tag("title", html_text(title)),
    "<style>", report_asset("report.css"), "</style></head><body>",
    html_tag("h1", html_text(title)),
    html_tag("p", html_text(report_overview(scene)), "overview"),
    if (nrow(runs) > 0L) {
      c(
        html_section("Verdicts", report_verdicts(scene, charted)),
        if (length(charted) > 0L) html_section("Charts", report_chart_frame),
        html_section("What to request", html_print(log_advise(scene$log))),
        html_section("Leaks", report_leaks(scene$log)),
        html_section("Phases", report_phases(scene$log))
      )
    },
    if (length(charted) > 0L) report_scripts(scene, charted, panels),
    "</body></html>"
  )
}

report_asset <- function(name) {
  path <- system.file("report", name, package = "autometric", mustWork = TRUE)
  readLines(path, encoding = "UTF-8")
}

report_overview <- function(scene) {
  runs <- scene$runs
  if (nrow(runs) == 0L) {
    return("The log has no runs.")
  }
  hosts <- unique(runs$host[!is.na(runs$host)])
  paste0(
    format_plural(nrow(runs), "run"),
    if (length(hosts) == 1L) paste(" on", hosts),
    if (length(hosts) > 1L) paste(" on", format_plural(length(hosts), "host")),
    if (scene$clock) paste(" from", format_moment(scene$first)),
    ": ", toString(count_verdicts(runs)), "."
  )
}

# HTML ------------------------------------------------------------------------

# All text from a log passes through here, or through JSON to textContent.
html_text <- function(text) {
  text <- gsub("[\001-\010\013-\037\177]", " ", valid_text(text))
  htmltools::htmlEscape(fill_in(text, "-"), attribute = TRUE)
}

# `content` is HTML.
html_tag <- function(name, content, class = "") {
  class <- ifelse(nzchar(class), paste0(" class=\"", class, "\""), "")
  paste0("<", name, class, ">", content, "</", name, ">")
}

html_section <- function(heading, content) {
  if (length(content) > 0L) {
    c("<section>", html_tag("h2", heading), content, "</section>")
  }
}

html_print <- function(x) {
  old <- options(width = 100L)
  on.exit(options(old))
  lines <- html_text(utils::capture.output(print(x)))
  html_tag("pre", paste(lines, collapse = "\n"))
}

# `columns` is a named list of HTML. Those with nothing but dashes are left out.
html_table <- function(id, columns, classes, row_classes = "") {
  known <- !vapply(columns, function(cells) all(cells == "-"), logical(1L))
  columns <- columns[known]
  classes <- rep_len(classes, length(known))[known]
  cells <- unname(Map(html_tag, "td", columns, classes))
  c(
    paste0("<div class=\"scroll\"><table id=\"", id, "\"><thead><tr>"),
    html_tag("th", names(columns), classes),
    "</tr></thead><tbody>",
    html_tag("tr", do.call(paste0, cells), row_classes),
    "</tbody></table></div>"
  )
}

# Tables ----------------------------------------------------------------------

# The rows `charted` get a button that shows their charts.
report_verdicts <- function(scene, charted) {
  runs <- scene$runs
  name <- html_text(runs$label)
  linked <- charted[nrow(runs) > 1L]
  name[linked] <- sprintf(
    "<button data-run=\"%d\">%s</button>", seq_along(linked) - 1L, name[linked]
  )
  limit <- format_bytes(runs$memory_limit)
  node <- runs$limit_source %in% "node" & !is.na(runs$memory_limit)
  limit[node] <- paste(limit[node], "(node)")
  space <- which(runs$virtual_limit < fill_in(runs$memory_limit, Inf))
  limit[space] <- paste(format_bytes(runs$virtual_limit[space]), "(virtual)")
  plain <- runs$verdict == "finished" & fill_in(runs$oom_kills, 0) == 0
  evidence <- html_tag("small", html_text(runs$evidence))
  evidence[plain | is.na(runs$evidence)] <- ""
  ending <- describe_ending(runs, width = 255L)
  timeline <- timeline_data(scene, bins = 60L)
  columns <- list(
    Run = name,
    Verdict = paste0(html_tag("span", html_text(ending)), evidence),
    Host = html_text(runs$host), Job = html_text(runs$job),
    Time = format_seconds(as.double(runs$end) - as.double(runs$start)),
    Peak = format_bytes(runs$peak), Limit = limit,
    Memory = report_lanes(timeline, scene$range)
  )
  classes <- c("name", "verdict", "name", "name", rep("number", 3L), "lane")
  c(
    html_table("verdicts", columns, classes, ifelse(runs$died, "died", "")),
    html_note(paste0(
      "Memory is drawn against time, and is darkest at ",
      if (is.na(timeline$full)) "the limit" else format_bytes(timeline$full),
      "."
    ))
  )
}

html_note <- function(text) {
  if (length(text) > 0L) html_tag("p", paste(text, collapse = " "), "note")
}

# Each run's row of the timeline, as a gradient with hard stops.
report_lanes <- function(timeline, range) {
  spans <- join_cells(timeline$cells)
  percent <- function(time) sprintf("%.1f%%", rescale(time, range, c(0, 100)))
  stops <- sprintf(
    "transparent 0 %s,%s 0 %s", percent(spans$from), level_colour(spans$level),
    percent(pmax(spans$to, spans$from + diff(range) / 100))
  )
  stops <- split(stops, factor(spans$run, timeline$runs$run))
  lanes <- sprintf(
    "<div style=\"background:linear-gradient(90deg,%s,transparent 0)\"></div>",
    vapply(stops, paste, "", collapse = ",")
  )
  replace(lanes, lengths(stops) == 0L, "-")
}

report_leaks <- function(log) {
  leaks <- log_leaks(log)
  if (nrow(leaks) == 0L) {
    return(NULL)
  }
  columns <- list(
    Phase = html_text(plot_phase_label(leaks$phase)),
    Finding = paste0(ifelse(leaks$certain, "", "possible "), leaks$kind),
    Size = format_bytes(leaks$bytes), Evidence = html_text(leaks$evidence)
  )
  html_table("leaks", columns, c("name", "", "number", ""))
}

report_phases <- function(log, most = 500L) {
  summary <- log_summary(log)
  if (nrow(summary) == 0L) {
    return(html_note("No phases are on record."))
  }
  layout <- phase_layout(summary)
  shown <- take_rows(summary, seq_len(min(nrow(summary), most)))
  figures <- lapply(layout$cells, function(x) x$format(shown[[x$from]]))
  names(figures) <- sub("^(.)", "\\U\\1", names(figures), perl = TRUE)
  names(figures) <- sub("cpu", "CPU", names(figures), ignore.case = TRUE)
  columns <- c(list(Phase = html_text(plot_phase_label(shown$phase))), figures)
  c(
    html_table("phases", columns, c("name", rep("number", length(figures)))),
    html_note(c(
      if (nrow(summary) > most) {
        paste0("The ", most, " costliest of ", format_count(nrow(summary)), ".")
      },
      layout$notes
    ))
  )
}
