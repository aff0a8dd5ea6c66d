# HSF prmon: a table with a row for each sample, summed over the process tree,
# and a summary in JSON.

prmon_columns <- c(
  "time", "wtime", "utime", "stime", "vmem", "pss", "rss", "swap",
  "read_bytes", "write_bytes", "rx_bytes", "tx_bytes", "nthreads",
  "ngpus", "gpusmpct", "gpufbmem"
)

prmon_unread_columns <- c(
  "rchar", "wchar", "rx_packets", "tx_packets", "nprocs", "gpumempct"
)

# Columns come and go with prmon's monitors, and early versions lack wtime. A
# header is mostly names of prmon's, which a sentence about them is not.
is_prmon_header <- function(lines) {
  header <- found_in(lines, "(?i)\\b(wtime|pss)\\b")
  words <- strsplit(plain_header(lines[header]), "\\W+", perl = TRUE)
  header[header] <- vapply(words, function(words) {
    known <- words[nzchar(words)] %in% c(prmon_columns, prmon_unread_columns)
    has <- function(...) all(c("time", ...) %in% words)
    mean(known) >= 0.6 && (has("wtime") || has("vmem", "pss", "rss"))
  }, NA)
  header & !found_in(lines, "[{:]")
}

# Undoes "Read Bytes" for read_bytes, and a comment sign in front.
plain_header <- function(lines) {
  lines <- sub("^#\\s*", "", tolower(lines))
  gsub("\\b(rx|tx|read|write)[ -](bytes|packets)", "\\1_\\2", lines)
}

is_prmon_table <- function(text) {
  found_in(text, "(?i)\\A(?:.*+\\n){0,12}?.*\\b(wtime|pss)\\b") &&
    any(is_prmon_header(utils::head(split_lines(text), 13L)))
}

is_prmon_summary <- function(text) {
  opens_json(text) &&
    has_keys(text, c("Max", "Avg", "wtime|pss|maxPSS"))
}

# `files` are those of one name, of which the user `asked` for some.
import_prmon <- function(files, asked) {
  parts <- read_each(files, asked, "prmon", read_prmon)
  tables <- Filter(function(part) is.null(part$summary), parts)
  summaries <- parts[!names(parts) %in% names(tables)]
  # Two tables of one name are copies, and those asked for come first.
  file <- names(tables)[1L]
  jobs <- if (length(tables) > 0L) prmon_jobs(tables[[1L]]$rows)
  last <- length(jobs)
  # A killed prmon leaves the summary of an earlier job under the usual name.
  fits <- vapply(summaries, summarises, NA, rev(jobs)[[1L]])
  summary <- if (any(fits)) summaries[fits][[1L]]
  wanted <- if (any(fits) || file %in% asked) seq_len(last)
  paired <- lapply(wanted, function(part) {
    prmon_log(file, part, jobs[[part]], if (part == last) summary)
  })
  unpaired <- intersect(names(summaries)[!fits], asked)
  single <- lapply(unpaired, function(file) {
    part <- last + match(file, names(summaries))
    prmon_log(file, part, NULL, summaries[[file]])
  })
  bind_logs(c(paired, single))
}

read_prmon <- function(file) {
  text <- read_text_utf8(file)
  if (!opens_json(text)) {
    return(list(rows = prmon_rows(split_lines(text), file)))
  }
  objects <- Filter(function(x) is.list(x[["Max"]]), parse_objects(text, file))
  if (length(objects) != 1L) {
    refuse_file(
      file,
      "it must hold one summary of prmon, with the key \"Max\", and holds ",
      length(objects), "."
    )
  }
  list(summary = objects[[1L]], final = !found_in(file, "_snapshot(\\.\\w+)?$"))
}

# The oldest summaries have keys such as maxRSS and totRBYTES.
prmon_metric <- function(summary, group, name) {
  metrics <- as.list(json_at(summary$summary, group))
  keys <- sub("^(max|avg|tot)", "", tolower(names(metrics)))
  json_number(metrics, names(metrics)[match(name, prmon_names(keys))])
}

prmon_names <- function(names) {
  sub("^wbytes$", "write_bytes", sub("^rbytes$", "read_bytes", names))
}

summarises <- function(summary, rows) {
  gap <- prmon_metric(summary, "Max", "wtime") - max_known(rows$wtime)
  slack <- 2 * max_known(diff(as.double(rows$time)), 1)
  short <- prmon_metric(summary, "Max", "rss") < max_known(rows$rss)
  !is.null(rows) && !isTRUE(abs(gap) > slack) &&
    !(summary$final && isTRUE(short))
}

# Each header governs the rows below it, so files can have been joined.
prmon_rows <- function(lines, file) {
  header <- is_prmon_header(lines)
  if (!any(header)) {
    refuse_file(file, "it has no header with prmon's columns Time and wtime.")
  }
  section <- cumsum(header)
  body <- which(section > 0L & !header & !is_blank_row(lines))
  rows <- stack_columns(Map(
    function(names, numbers) prmon_section(names, lines[numbers], file),
    lines[header], split(body, factor(section[body], seq_len(sum(header))))
  ))
  report_lines(file, body, rows$problem)
  kept <- which(is.na(rows$problem))
  kept <- kept[!duplicated(paste(rows$time, rows$wtime)[kept])]
  lapply(rows[prmon_columns], `[`, kept[order(rows$time[kept])])
}

prmon_section <- function(header, lines, file) {
  cells <- read_cells(c(plain_header(header), lines))
  names <- prmon_names(bare_cells(cells[1L, ]))
  twice <- intersect(names[duplicated(names)], prmon_columns)
  if (length(twice) > 0L) {
    refuse_file(
      file, "its header has the column ", quoted(twice[1L]), " twice."
    )
  }
  cells <- cells[-1L, , drop = FALSE]
  sizes <- rowSums(!is.na(cells))
  width <- max(which(nzchar(names, keepNA = TRUE)))
  beyond <- cells[, -seq_len(width), drop = FALSE] != ""
  whole <- sizes >= width & rowSums(beyond, na.rm = TRUE) == 0L
  rows <- prmon_numbers(lapply(
    stats::setNames(match(prmon_columns, names), prmon_columns),
    function(column) cells[, column]
  ))
  rows$problem[!whole] <- sprintf(
    "has %.0f cells under a header of %d", sizes[!whole], width
  )
  rows
}

# Columns of text as numbers, and the first `problem` of each row.
prmon_numbers <- function(cells) {
  rows <- lapply(cells, whole_numbers)
  # Past 1e11 it is not seconds, but perhaps milliseconds.
  rows$time[is.na(rows$time) | rows$time > 1e11] <- NaN
  rows$problem <- rep(NA_character_, length(rows$time))
  for (name in rev(names(cells))) {
    bad <- which(is.nan(rows[[name]]))
    rows$problem[bad] <- sprintf(
      "has %s for %s, not %s", quoted(bare_cells(cells[[name]][bad])), name,
      if (name == "time") "whole seconds since 1970" else "a whole number"
    )
  }
  rows
}

# prmon writes only whole numbers, so a point or a comma before three digits
# groups thousands. An empty cell gives NA, and anything else NaN.
whole_numbers <- function(cells) {
  odd <- which(!found_in(cells, "^\\d+$") & !is.na(cells))
  text <- sub("[.,]00?$", "", bare_cells(cells[odd]))
  thousands <- "^\\d{1,3}([\\h.,'\u2019]\\d\\d\\d?)*[\\h.,'\u2019]\\d{3}$"
  grouped <- grepl(thousands, text, perl = TRUE)
  text[grouped] <- gsub("\\D", "", text[grouped])
  empty <- found_in(text, "(?i)^(|na|nan|n/a|#n/a|null|none|-)$")
  text[!found_in(text, "^\\d+$") & !is_exact_exponent(text)] <- "NaN"
  cells[odd] <- replace(text, empty, NA)
  as.double(cells)
}

# R and Python write 1e+05 only for just that. A spreadsheet, whose E is a
# capital, rounds 1527669447 to 1.52767E+09.
is_exact_exponent <- function(text) {
  shape <- "^\\d\\.?(\\d*)[eE]\\+?(\\d\\d?)$"
  exact <- found_in(text, shape)
  part <- function(which) sub(shape, which, text[exact])
  exact[exact] <- found_in(text[exact], "e") |
    nchar(part("\\1")) >= as.integer(part("\\2"))
  exact
}

# The rows of each job: wtime starts again with the next one.
prmon_jobs <- function(rows) {
  known <- !is.na(rows$wtime)
  again <- replace(known, known, c(FALSE, diff(rows$wtime[known]) < 0))
  if (!any(again)) {
    return(list(rows))
  }
  lapply(unname(split(seq_along(again), cumsum(again))), function(kept) {
    lapply(rows, `[`, kept)
  })
}

prmon_log <- function(file, part, rows, summary) {
  run <- import_id(file, "prmon", part)
  time <- rows$time
  system <- list(
    net_in = counter_rate(rows$rx_bytes, time),
    net_out = counter_rate(rows$tx_bytes, time),
    # prmon adds up the percentages of the GPUs in use.
    gpu_busy = pmin(rows$gpusmpct / pmax(rows$ngpus, 1, na.rm = TRUE), 100),
    gpu_memory = rows$gpufbmem * 1024
  )
  cpu <- rows$utime + rows$stime
  samples <- list(
    time = time, core = 100 * counter_rate(cpu, time), status = 0L,
    resident = rows$rss * 1024, virtual = rows$vmem * 1024,
    tree_memory = rows$pss * 1024, swap = rows$swap * 1024,
    tree_cpu_seconds = cpu, threads = rows$nthreads,
    read_bytes = rows$read_bytes, write_bytes = rows$write_bytes
  )
  runs <- run_row(run, file, "prmon", prmon_totals(rows, summary))
  new_log(
    runs = runs,
    phases = clockless_phase(runs, prmon_metric(summary, "Max", "wtime")),
    samples = if (length(time) > 0L) of_run(run, samples),
    system = if (!all(is.na(unlist(system)))) {
      of_run(run, c(list(time = time), system))
    }
  )
}

# Totals come from Max. The rates under Avg are not used: in prmon 3 they are
# 100 times too large.
prmon_totals <- function(rows, summary) {
  most <- function(name) {
    max_known(rows[[name]], prmon_metric(summary, "Max", name))
  }
  hardware <- json_at(summary$summary, "HW")
  node_memory <- json_number(hardware, "mem", "MemTotal") * 1024
  node_cores <- json_number(hardware, "cpu", "CPUs")
  list(
    start = first_known(rows$time - rows$wtime, rows$time),
    end = max_known(rows$time), ended = isTRUE(summary$final),
    version = json_string(summary$summary, "prmon", "Version"),
    gpus = gpu_names(json_at(hardware, "gpu")),
    node_memory = node_memory, memory_limit = node_memory,
    limit_source = if (!is.na(node_memory)) "node",
    node_cores = node_cores, cores = node_cores,
    interval = usual_interval(as.double(rows$time)),
    peak = 1024 * max_known(most("rss"), most("pss")),
    mean_memory = 1024 * first_known(
      time_mean(rows$pss, rows$time), prmon_metric(summary, "Avg", "pss")
    ),
    cpu_seconds = most("utime") + most("stime"),
    read_bytes = most("read_bytes"), write_bytes = most("write_bytes")
  )
}
