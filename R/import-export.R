# Our own exports as text. JSON Lines holds every table, and loads. CSV and the
# trace do not, and are refused by name so that they never pass for empty logs.

export_kind <- function(text) {
  first <- sub("(?s)\n.*", "", text, perl = TRUE, useBytes = TRUE)
  tables <- paste(names(table_columns), collapse = "|")
  row <- paste0("^\\{\"table\": ?\"(", tables, ")\", ?\"run\":")
  if (found_in(first, row)) {
    "jsonl"
  } else if (found_in(first, "^\\{\"traceEvents\":\\[$")) {
    "trace"
  } else if (is_export_header(first)) {
    "csv"
  } else {
    NA_character_
  }
}

is_export_header <- function(line) {
  names <- if (found_in(line, "^\"?run\\W")) strsplit(line, "\\W+")[[1L]]
  names <- names[nzchar(names)]
  length(names) >= 5L && any(vapply(table_columns, function(types) {
    identical(names, names(types)[seq_along(names)])
  }, NA))
}

refuse_export <- function(file, kind) {
  refuse_file(
    file, "it is ", c(csv = "one table", trace = "a trace")[[kind]],
    " from log_export(), which is for other programs. Load the log itself, ",
    "or export it as SQLite or JSON Lines."
  )
}

import_jsonl <- function(file) {
  rows <- parse_objects(read_text_utf8(file), file)
  table <- json_column(rows, "table", as.character)
  table <- factor(table, names(table_columns))
  if (!"runs" %in% table) {
    refuse_file(
      file, "it is an export without the table \"runs\". Export all tables."
    )
  }
  do.call(new_log, Map(jsonl_table, split(rows, table), table_columns))
}

jsonl_table <- function(rows, types) {
  Map(names(types), types, f = function(name, type) {
    cells <- lapply(rows, `[[`, name)
    cells[lengths(cells) != 1L] <- NA
    switch(type,
      time = iso_seconds(as.character(unlist(cells))),
      # "NaN" and "Inf" are strings, beside which unlist() would cut digits.
      double = vapply(cells, as.double, double(1L)),
      as.vector(unlist(cells), type)
    )
  })
}
