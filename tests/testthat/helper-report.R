local_report_path <- function(frame = parent.frame()) {
  testthat::skip_if_not_installed("htmltools")
  file.path(withr::local_tempdir(.local_envir = frame), "report.html")
}

read_page <- function(file) {
  paste(readLines(file, encoding = "UTF-8"), collapse = "\n")
}

# The page without its scripts, and with its white space evened out.
read_markup <- function(file) {
  page <- read_page(file)
  body <- regmatches(page, regexpr("(?s)<main>.*</main>", page, perl = TRUE))
  gsub("\\s+", " ", body)
}

read_report_data <- function(file) {
  lines <- readLines(file, encoding = "UTF-8")
  jsonlite::fromJSON(lines[grep("id=\"data\"", lines) + 1L])
}

# The text of one column of a table in the report's data.
report_text <- function(columns, title) {
  columns$text[[match(title, columns$title)]]
}
