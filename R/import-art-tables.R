# Reads the tables of art's MemoryTracker and TimeTracker, old and new, as
# calls: lists of columns with a row for each Pre/Post pair or timing row.

art_schema <- paste0(
  "(Time(Source|Event|Module)|(Event|Module|Other)Info)\\W",
  "[^)]*\\b(SubRun|Vsize)\\b|CREATE TABLE \\W?PeakUsage\\W+Name\\W"
)

art_columns <- c(
  step = "TEXT", modulelabel = "TEXT", moduletype = "TEXT", name = "TEXT",
  pathmoduleid = "TEXT", processstep = "TEXT", moduleid = "TEXT",
  run = "REAL", subrun = "REAL", event = "REAL", time = "REAL", value = "REAL",
  vsize = "REAL", rss = "REAL", deltavsize = "REAL", deltarss = "REAL",
  uordblks = "REAL", hblkhd = "REAL", evtrowid = "REAL", modrowid = "REAL"
)

art_tables <- c(
  "peakusage", "otherinfo", "summary", "eventinfo", "moduleinfo",
  "eventmallocinfo", "modulemallocinfo",
  "timesource", "timeevent", "timemodule"
)

# Brackets cannot occur in a module's label.
art_event <- "[event]"
art_source <- "[source]"

# The jobs in a file, each with its calls in `memory` and `timing`, by table.
read_art <- function(file) {
  tables <- with_database(file, function(database) {
    present <- intersect(art_tables, database_tables(database))
    lapply(stats::setNames(nm = present), function(table) {
      select_columns(database, table, art_columns)
    })
  })
  check_art_tables(tables, file)
  unit <- art_unit(tables)
  peak <- tables[["peakusage"]]
  memory <- list(
    other = art_memory(tables[["otherinfo"]], NULL, unit),
    summary = art_memory(tables[["summary"]], NULL, unit),
    event = art_memory(
      tables[["eventinfo"]], tables[["eventmallocinfo"]], unit
    ),
    module = art_memory(
      tables[["moduleinfo"]], tables[["modulemallocinfo"]], unit
    )
  )
  timing <- list(
    source = art_timing(tables[["timesource"]], "ReadEvent"),
    event = art_timing(tables[["timeevent"]], "ProcessEvent"),
    module = art_timing(tables[["timemodule"]], "ProcessModule")
  )
  split_art_jobs(list(
    file = file, memory = memory[lengths(memory) > 0L],
    timing = timing[lengths(timing) > 0L], closed = art_closed(tables),
    peak = max_known(round(peak$value[peak$name %in% "VmHWM"] * unit))
  ))
}

check_art_tables <- function(tables, file) {
  event <- c("run", "subrun", "event")
  module <- "modulelabel|pathmoduleid"
  wanted <- list(
    peakusage = c("name", "value"),
    otherinfo = c("step", "modulelabel", "vsize", "rss"),
    summary = c("processstep", "moduleid", "deltavsize", "deltarss"),
    eventinfo = c(event, "step|deltarss", "vsize", "rss"),
    moduleinfo = c(event, "step|deltarss", module, "vsize", "rss"),
    timesource = c(event, "time"), timeevent = c(event, "time"),
    timemodule = c(event, module, "time")
  )
  present <- intersect(names(wanted), names(tables))
  if (length(present) == 0L) {
    refuse_file(file, "it has no table of art's MemoryTracker or TimeTracker.")
  }
  for (table in present) {
    for (column in strsplit(wanted[[table]], "|", fixed = TRUE)) {
      if (!any(column %in% names(tables[[table]]))) {
        refuse_file(
          file, "its table ", table, " lacks the column ", column[1L], "."
        )
      }
    }
  }
}

# Up to art 2.06 sizes are MiB, later MB, in part under the same tables. Memory
# comes in pages, so only the right unit makes every size a multiple of 4,096.
art_unit <- function(tables) {
  sizes <- unlist(
    lapply(tables, `[`, c("rss", "vsize", "value")), use.names = FALSE
  )
  paged <- function(unit) {
    pages <- sizes * unit / 4096
    all(abs(pages - round(pages)) < 1e-3, na.rm = TRUE)
  }
  old <- any(vapply(tables, function(table) "deltarss" %in% names(table), NA))
  if (old || paged(2^20) && !paged(1e6)) 2^20 else 1e6
}

# Whether the job shut down. MemoryTracker then writes its peaks. TimeTracker
# has no such mark, but until then it writes only whole thousands of rows. An
# exception leaves an event that was read and never finished.
art_closed <- function(tables) {
  rows <- vapply(tables, function(table) max(0L, lengths(table)), 0L)
  if ("peakusage" %in% names(rows)) {
    rows[["peakusage"]] > 0L
  } else {
    cut_short <- isTRUE(rows["timesource"] > rows["timeevent"])
    any(rows %% 1000L != 0L) && !cut_short
  }
}

# What a table's rows are about: label, path, event and, where given, step.
art_subjects <- function(table, step) {
  # Old tables have path:label:type or label:type, and a type can hold colons.
  id <- table[["pathmoduleid"]] %||% table[["moduleid"]]
  with_path <- !is.null(table[["pathmoduleid"]])
  label <- if (!is.null(id)) {
    sub(":.*", "", if (with_path) sub("^[^:]*:", "", id) else id)
  }
  label <- table[["modulelabel"]] %||% label %||% art_event
  rows <- max(lengths(table))
  step <- rep_len(step, rows)
  type <- table[["moduletype"]] %||% id %||% ""
  step[endsWith(type, "(write)")] <- "WriteEvent"
  label <- replace(rep_len(label, rows), step == "ReadEvent", art_source)
  lapply(
    list(
      phase = label, step = step, event_run = table[["run"]] %||% NA_real_,
      subrun = table[["subrun"]] %||% NA_real_,
      event = table[["event"]] %||% NA_real_
    ),
    rep_len, rows
  )
}

art_timing <- function(table, step) {
  if (any(lengths(table) > 0L)) {
    c(art_subjects(table, step), list(seconds = table$time, completed = TRUE))
  }
}

art_memory <- function(table, malloc, unit) {
  if (!any(lengths(table) > 0L)) {
    return(NULL)
  }
  for (name in grep("rss|vsize", names(table), value = TRUE)) {
    table[[name]] <- round(table[[name]] * unit)
  }
  table$malloc <- art_malloc(table, malloc)
  if (is.null(table[["step"]])) art_differences(table) else art_pairs(table)
}

# Bytes in use for each row of `table`. mallinfo() counts in signed 32 bits,
# which can be undone only while the process is smaller than 4 GiB.
art_malloc <- function(table, malloc) {
  used <- malloc$uordblks %% 2^32 + malloc$hblkhd %% 2^32
  owner <- malloc[["evtrowid"]] %||% malloc[["modrowid"]]
  rows <- seq_len(max(lengths(table)))
  if (!is.null(owner)) {
    rows <- match(rows, owner)
  } else if (!identical(malloc$step, table$step[seq_along(used)])) {
    # The two tables are not of the same jobs.
    used <- double()
  }
  replace(used[rows], which(table[["vsize"]] >= 2^32), NA)
}

# Before art 2.04, a row has the sizes after a call and how much they grew.
art_differences <- function(table) {
  step <- if (!is.null(table[["processstep"]])) {
    steps <- c(
      construction = "ModuleConstruction", beginjob = "BeginJob",
      beginrun = "BeginRun", beginsubrun = "BeginSubRun",
      endsubrun = "EndSubRun", endrun = "EndRun", endjob = "EndJob",
      source = "ReadEvent"
    )
    known <- steps[tolower(sub(".* ", "", table$processstep))]
    ifelse(is.na(known), table$processstep, known)
  } else if (is.null(table[["pathmoduleid"]])) {
    "ProcessEvent"
  } else {
    "ProcessModule"
  }
  resident <- table[["rss"]] %||% NA_real_
  virtual <- table[["vsize"]] %||% NA_real_
  c(art_subjects(table, step), list(
    resident_before = resident - table$deltarss, resident_after = resident,
    virtual_before = virtual - table$deltavsize, virtual_after = virtual,
    resident_growth = table$deltarss, virtual_growth = table$deltavsize,
    malloc_after = table$malloc, completed = TRUE
  ))
}

# A Post closes the Pre just before it among the rows about the same thing.
art_pairs <- function(table) {
  post <- startsWith(table$step, "Post") %in% TRUE
  subjects <- art_subjects(table, sub("^(Pre|Post)", "", table$step))
  subject <- row_ids(subjects)
  rows <- order(subject)
  following <- c(rows[-1L], NA)[order(rows)]
  closed <- (!post & post[following] & subject[following] == subject) %in% TRUE
  first <- setdiff(seq_along(post), following[closed])
  before <- replace(first, post[first], NA)
  after <- ifelse(post[first], first, replace(following, !closed, NA)[first])
  c(lapply(subjects, `[`, first), list(
    resident_before = table$rss[before], resident_after = table$rss[after],
    virtual_before = table$vsize[before], virtual_after = table$vsize[after],
    resident_growth = table$rss[after] - table$rss[before],
    virtual_growth = table$vsize[after] - table$vsize[before],
    malloc_before = table$malloc[before], malloc_after = table$malloc[after],
    completed = !is.na(after)
  ))
}

# Numbers the rows of `columns` so that equal rows get equal numbers, which rise
# in order of first appearance.
row_ids <- function(columns) {
  id <- 0
  for (column in columns) {
    id <- as.double(id) * (length(column) + 1) + match(column, column)
    id <- match(id, id)
  }
  id
}

# How many times each id has occurred so far.
occurrence <- function(id) {
  rows <- order(id)
  sequence(rle(id[rows])$lengths)[order(rows)]
}

call_key <- c("event_run", "subrun", "event", "phase", "step")

pick_calls <- function(calls, rows) {
  size <- length(calls$phase)
  lapply(calls, function(column) rep_len(column, size)[rows])
}

# art appends to an existing file, with nothing between the jobs. A job starts
# where modules are constructed again or the first event comes round again, and
# the file is divided if its tables agree on how many jobs there are.
split_art_jobs <- function(whole) {
  starts <- function(calls) {
    built <- calls$step == "ModuleConstruction"
    if (is.na(calls$event[1L])) {
      again <- built & !c(TRUE, built[-length(built)])
    } else {
      again <- c(FALSE, row_ids(calls[call_key])[-1L] == 1L)
    }
    1L + cumsum(again %in% TRUE)
  }
  kinds <- c(memory = "memory", timing = "timing")
  job <- lapply(whole[kinds], lapply, starts)
  counts <- vapply(unlist(job, recursive = FALSE), max, 0L)
  if (length(unique(counts)) != 1L) {
    if (isTRUE(counts["memory.other"] > 1L)) {
      warn(
        "format", quoted(whole$file), " holds ", counts[["memory.other"]],
        " jobs whose events cannot be told apart. They are loaded as one run."
      )
    }
    return(list(c(whole, part = 1L)))
  }
  lapply(seq_len(counts[[1L]]), function(part) {
    own <- lapply(kinds, function(kind) {
      Map(
        function(x, job) pick_calls(x, job == part), whole[[kind]], job[[kind]]
      )
    })
    # The peaks are rebuilt for each job.
    last <- part == counts[[1L]]
    c(own, list(
      file = whole$file, part = part, closed = whole$closed || !last,
      peak = if (last) whole$peak else NA_real_
    ))
  })
}
