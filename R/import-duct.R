# con-duct: an info file with the summary of a command, and a usage file with a
# record for each window of samples.

is_duct <- function(text) {
  opens_json(text) && (
    has_keys(text, c("duct_version", "command")) ||
      has_keys(text, c("totals", "pcpu", "pmem", "rss|rss_kb", "vsz|vsz_kb"))
  )
}

may_be_duct <- function(text) {
  opens_json(text) && has_keys(text, "command|pcpu")
}

# `files` are those of one prefix, of which the user `asked` for some.
import_duct <- function(files, asked) {
  parts <- read_each(files, asked, "duct", read_duct)
  if (length(parts) == 0L) {
    return(NULL)
  }
  infos <- unique(unlist(lapply(parts, `[[`, "infos"), recursive = FALSE))
  if (length(infos) > 1L) {
    refuse_file(
      asked[1L], "it comes with the summaries of ", length(infos),
      " commands. Keep each command's files under a prefix of their own."
    )
  }
  info <- if (length(infos) == 1L) infos[[1L]]
  records <- unlist(lapply(parts, `[[`, "records"), recursive = FALSE)
  usage <- duct_usage(as.list(records))
  sizes <- lengths(lapply(parts, `[[`, "records"))
  main <- names(parts)[order(-sizes, basename(names(parts)))[1L]]
  run <- import_id(main, "duct")
  columns <- c(duct_totals(info, usage), duct_setting(info))
  runs <- run_row(run, main, "duct", columns)
  new_log(
    runs = runs,
    phases = clockless_phase(runs, duct_metric(info, "wall_clock_time")),
    samples = of_run(run, usage$samples),
    children = of_run(run, usage$children)
  )
}

read_duct <- function(file) {
  text <- read_text_utf8(file)
  objects <- parse_objects(text, file)
  having <- function(key) Filter(function(x) is.list(x[[key]]), objects)
  infos <- having("execution_summary")
  records <- having("totals")
  if (length(infos) + length(records) == 0L && found_in(text, "\\S")) {
    refuse_file(file, "it has neither a summary nor a usage record of duct.")
  }
  times <- iso_seconds(vapply(records, duct_timestamp, ""))
  if (anyNA(times)) {
    bad <- which(is.na(times))[1L]
    refuse_file(
      file, "usage record ", bad, " has the time ",
      quoted(duct_timestamp(records[[bad]])),
      ", which is not ISO 8601 with an offset from UTC."
    )
  }
  list(infos = infos, records = Map(c, unname(records), .time = times))
}

# duct 0.0.1 has its processes beside the totals, and times only on them.
duct_processes <- function(record) {
  processes <- record[["processes"]] %||% record
  as.list(processes)[found_in(names(processes), "^[0-9]{1,9}$")]
}

duct_timestamp <- function(record) {
  stamp <- json_string(record, "timestamp")
  if (is.na(stamp)) {
    stamps <- vapply(duct_processes(record), json_string, "", "timestamp")
    stamp <- c(stamps[which.max(iso_seconds(stamps))], stamps, NA)[1L]
  }
  as.character(stamp)
}

iso_seconds <- function(text) {
  shape <- paste0(
    "^(\\d{4}-\\d\\d-\\d\\d)[T ](\\d\\d:\\d\\d:\\d\\d)(\\.\\d+)? ?",
    "(?:Z|([+-])(\\d\\d):?(\\d\\d)?)$"
  )
  text[!found_in(text, shape)] <- NA
  part <- function(which) sub(shape, which, text, perl = TRUE)
  number <- function(which) plain_number(paste0("0", part(which)))
  clock <- as.POSIXct(part("\\1 \\2"), "UTC", format = "%Y-%m-%d %H:%M:%S")
  offset <- (number("\\5") * 60 + number("\\6")) * 60
  as.double(clock) + number("\\3") - ifelse(part("\\4") == "-", -offset, offset)
}

# ps gives a process's age as [[days-]hours:]minutes:seconds.
etime_seconds <- function(text) {
  distinct <- unique(text)
  seconds <- vapply(strsplit(distinct, "[-:]"), function(parts) {
    sum(rev(plain_number(parts)) * c(1, 60, 3600, 86400)[seq_along(parts)])
  }, 0)
  seconds[match(text, distinct)]
}

duct_usage <- function(records) {
  time <- vapply(records, `[[`, 0, ".time")
  kept <- order(time)[!duplicated(sort(time))]
  records <- records[kept]
  time <- time[kept]
  if (length(records) == 0L) {
    return(list())
  }
  field <- function(...) json_column(records, c(...))
  # Only the key tells the unit: schema 0.1.0 is in bytes, duct 0.1.0 in KiB.
  unit <- ifelse(is.na(field("totals", "rss_kb")), 1, 1024)
  total <- function(key) {
    coalesce(1024 * field("totals", paste0(key, "_kb")), field("totals", key))
  }
  core <- coalesce(field("averages", "pcpu"), field("totals", "pcpu"))
  children <- duct_children(records, time, unit)
  cpu <- duct_cpu(children, time, core)
  first <- which(children$record == children$record[1L])
  root <- first[order(-children$age[first], children$pid[first])[1L]]
  list(
    samples = list(
      time = time, pid = children$pid[root], core = core,
      resident = total("rss"), virtual = total("vsz"),
      tree_memory = total("rss"), tree_cpu_seconds = cpu$tree, status = 0L
    ),
    children = c(
      children[c("time", "pid", "core", "resident")],
      list(command = program_name(children$cmd), cpu_seconds = cpu$each)
    ),
    command = children$cmd[root],
    mean_memory = stats::weighted.mean(
      unit * field("averages", "rss"), field("averages", "num_samples"),
      na.rm = TRUE
    )
  )
}

duct_children <- function(records, time, unit) {
  nested <- lapply(records, duct_processes)
  record <- rep(seq_along(records), lengths(nested))
  processes <- as.list(unlist(unname(nested), recursive = FALSE))
  text <- function(key) json_column(processes, key, as.character)
  seen <- iso_seconds(text("timestamp"))
  list(
    record = record, time = time[record], pid = as.integer(names(processes)),
    seen = ifelse(is.na(seen), time[record], seen),
    core = json_column(processes, "pcpu"),
    resident = json_column(processes, "rss") * unit[record],
    age = etime_seconds(text("etime")),
    cmd = text("cmd")
  )
}

# As in our own logs, descendants go by program: arguments hold secrets.
program_name <- function(command) {
  sub("^[^[]*/", "", sub("\\s.*", "", command))
}

# duct has no CPU time, only ps's mean load over a process's life, so load times
# age estimates it. The load is a window's largest, which makes each estimate an
# upper bound: a later, lower one corrects it, and a first one cannot exceed
# what the whole tree used in that window.
duct_cpu <- function(children, time, core) {
  if (length(children$pid) == 0L) {
    return(list(tree = NA, each = double()))
  }
  rows <- order(children$pid, children$record)
  own <- lapply(children, `[`, rows)
  reborn <- c(FALSE, diff(own$seen - own$age) > 2) %in% TRUE
  first <- c(TRUE, diff(own$pid) != 0L) | reborn
  process <- cumsum(first)
  opened <- c(time[1L], time)[own$record]
  age <- ifelse(is.na(own$age), own$seen - opened[first][process], own$age)
  used <- pmax(own$core * age / 100, 0, na.rm = TRUE)
  window <- core[own$record] * pmax(own$time - opened, age) / 100
  used[first] <- pmin(used, window, na.rm = TRUE)[first]
  used <- stats::ave(used, process, FUN = function(x) rev(cummin(rev(x))))
  added <- ifelse(first, used, c(0, diff(used)))
  by_record <- split(added, factor(own$record, seq_along(time)))
  list(
    tree = unname(cumsum(vapply(by_record, sum, 0))), each = used[order(rows)]
  )
}

# Before duct 0.2.0, metrics were text with a unit, or "unknown".
duct_metric <- function(info, key) {
  value <- json_at(info, "execution_summary", key)
  if (!is_string(value)) {
    return(json_number(value))
  }
  number <- plain_number(sub("\\s*(KiB|sec|%)\\s*$", "", value))
  if (grepl("KiB", value, fixed = TRUE)) 1024 * number else number
}

duct_totals <- function(info, usage) {
  metric <- function(key) duct_metric(info, key)
  samples <- usage$samples
  wall <- metric("wall_clock_time")
  start <- first_known(metric("start_time"), samples$time)
  # Before 0.3, death by signal n was stored as -n.
  code <- metric("exit_code")
  code <- if (isTRUE(code < 0)) 128 - code else code
  list(
    pid = samples$pid, start = start,
    end = max_known(
      first_known(metric("end_time"), start + wall), samples$time
    ),
    records_end = TRUE, ended = !is.null(info),
    ending = if (!is.null(info)) "command",
    exit_code = code, signal = exit_status_meaning(code, NA)$signal,
    command = first_known(json_string(info, "command"), usage$command),
    interval = usual_interval(as.double(samples$time)),
    peak = max_known(metric("peak_rss"), samples$tree_memory),
    mean_memory = first_known(
      metric("average_rss"), usage$mean_memory,
      time_mean(samples$tree_memory, samples$time)
    ),
    cpu_seconds = first_known(
      rev(samples$tree_cpu_seconds), metric("average_pcpu") * wall / 100
    )
  )
}

# The node, and the job as far as the scheduler's variables tell.
duct_setting <- function(info) {
  variables <- vapply(as.list(json_at(info, "env")), json_string, "")
  job <- scheduler_job(variables)
  node_memory <- json_number(info, "system", "memory_total")
  node_cores <- json_number(info, "system", "cpu_total")
  limits <- c(scheduler = job$memory_requested, node = node_memory)
  c(job, list(
    host = json_string(info, "system", "hostname"),
    version = json_string(info, "duct_version"),
    message = json_string(info, "message"),
    gpus = gpu_names(json_at(info, "gpu")),
    node_memory = node_memory, node_cores = node_cores,
    memory_limit = first_known(limits),
    limit_source = names(limits)[!is.na(limits)][1L],
    cores = first_known(job$cores_requested, node_cores)
  ))
}
