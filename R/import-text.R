# Text and tables as other tools write them, and as editors and spreadsheets
# save them again.

found_in <- function(text, pattern) {
  grepl(pattern, text, perl = TRUE, useBytes = TRUE)
}

split_lines <- function(text) {
  strsplit(text, "\n", fixed = TRUE)[[1L]]
}

# Tables ----------------------------------------------------------------------

# A spreadsheet saves an empty row as its separators.
is_blank_row <- function(lines) {
  found_in(lines, "^[\\s,;|\"]*(#|$)")
}

# A matrix of text with a row for each line, and NA past the end of a line.
read_cells <- function(lines) {
  if (length(lines) == 0L) {
    return(matrix(character(), 0L, 0L))
  }
  # fread() fills a short row with empty cells, so each line's end is marked.
  marked <- sub("(\"?) *$", "\001\\1", lines)
  unpaired <- !found_in(lines, "^(?:[^\"]*+\"[^\"]*+\")*+[^\"]*+$")
  marked[unpaired] <- chartr("\"", "'", marked[unpaired])
  # It takes the number of columns from a sample, which has the first lines.
  widest <- which.max(nchar(gsub("[[:alnum:]]", "", marked), "bytes"))
  cells <- as.matrix(suppressWarnings(data.table::fread(
    text = c(marked[c(1L, widest)], marked, ""),
    header = FALSE, colClasses = "character", fill = TRUE,
    skip = 0L, na.strings = NULL, blank.lines.skip = TRUE, encoding = "UTF-8",
    showProgress = FALSE
  )))[-(1:2), , drop = FALSE]
  is_last <- array(endsWith(cells, "\001") %in% TRUE, dim(cells))
  cells[is_last] <- sub("\001$", "", cells[is_last])
  cells[col(cells) > max.col(is_last, "last")] <- NA
  unname(cells)
}

bare_cells <- function(cells) {
  gsub("^[\\h\"']+|[\\h\"']+$", "", cells, perl = TRUE)
}

# Reports the lines that were left out. `problems` says what is wrong with each,
# and is NA for a good one. If none is good, the file cannot be read.
report_lines <- function(file, numbers, problems) {
  bad <- which(!is.na(problems))
  if (length(bad) == 0L) {
    return(invisible())
  }
  first <- paste("line", format_count(numbers[bad[1L]]), problems[bad[1L]])
  if (length(bad) == length(problems)) {
    refuse_file(file, first, ".")
  }
  warn(
    "damaged", "Skipped ", format_plural(length(bad), "damaged record"), " in ",
    quoted(file), ": ", first, "."
  )
}
