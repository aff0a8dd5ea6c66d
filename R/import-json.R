# JSON from other tools: one object or a stream of them, in any layout.

max_json_depth <- 32L

# Whether JSON text has every one of `keys`. A key inside a string, as in an
# export of a job's output, has escaped quotes and does not count.
has_keys <- function(text, keys) {
  for (key in keys) {
    if (!found_in(text, paste0("\"(?:", key, ")\"\\s*:"))) {
      return(FALSE)
    }
  }
  TRUE
}

# Whether an object opens a line near the top, and not inside a CSV cell.
opens_json <- function(text) {
  found_in(text, "\\A\\s*+(?:[^\\n{]*\\n){0,8}?[\\s[]*+\\{\\s*+\"")
}

# The objects in a stream of JSON, however it is laid out. A damaged one costs
# only itself.
parse_objects <- function(text, file) {
  bytes <- charToRaw(text)
  # A file of nothing but brackets is refused before all of them are found.
  json_levels(utils::head(bytes, 65536L), file)
  pieces <- json_pieces(bytes, file)
  values <- Map(
    function(from, to) parse_piece(rawToChar(bytes[from:to])),
    pieces$from, pieces$to
  )
  parsed <- vapply(values, is.list, NA)
  if (!all(parsed)) {
    breaks <- grepRaw("\n", bytes, fixed = TRUE, all = TRUE)
    report_lines(
      file, findInterval(pieces$from, breaks) + 1L,
      ifelse(parsed, NA, "starts JSON that is cut short or not valid")
    )
  }
  objects <- lapply(values[parsed], function(value) {
    if (is.null(names(value))) Filter(is.list, value) else list(value)
  })
  unlist(objects, recursive = FALSE)
}

parse_piece <- function(text) {
  Encoding(text) <- "UTF-8"
  tryCatch(jsonlite::parse_json(text), error = function(error) NULL)
}

# The start of a pattern whose rest matches only outside JSON's strings.
outside_strings <- "\"(?:[^\"\\\\\\n]++|\\\\.)*+\"?(*SKIP)(*FAIL)|"

# Where each bracket outside a string is, and the depth after it.
json_levels <- function(bytes, file) {
  brackets <- paste0(outside_strings, "[][{}]")
  at <- gregexpr(brackets, rawToChar(bytes), perl = TRUE, useBytes = TRUE)[[1L]]
  at <- at[at > 0L]
  opens <- bytes[at] == charToRaw("{") | bytes[at] == charToRaw("[")
  depth <- cumsum(2L * opens - 1L)
  if (any(depth > max_json_depth)) {
    refuse_file(file, "its JSON is nested more than ", max_json_depth, " deep.")
  }
  list(at = at, opens = opens, depth = depth)
}

# The first and last byte of each top-level value. Where brackets do not match,
# a record is torn, and values are taken to start with a brace in column one.
json_pieces <- function(bytes, file) {
  levels <- json_levels(bytes, file)
  from <- levels$at[levels$opens & levels$depth == 1L]
  to <- levels$at[!levels$opens & levels$depth == 0L]
  if (length(from) != length(to) || any(levels$depth < 0L)) {
    from <- c(1L, grepRaw("\n{", bytes, fixed = TRUE, all = TRUE) + 1L)
    to <- c(from[-1L] - 1L, length(bytes))
  }
  list(from = from, to = to)
}

# What lies at a path of keys, or NULL. Unlike `$`, it matches whole keys only.
json_at <- function(x, ...) {
  for (key in c(...)) {
    x <- if (is.list(x)) x[[key]]
  }
  x
}

json_string <- function(x, ...) {
  value <- json_at(x, ...)
  if (is_number(value)) {
    sprintf("%.15g", value)
  } else if (is_string(value) && nzchar(value)) {
    value
  } else {
    NA_character_
  }
}

json_number <- function(x, ...) {
  value <- json_at(x, ...)
  if (is_number(value) || is_string(value)) plain_number(value) else NA_real_
}

# The value at a path of keys in each of many objects, as `convert` makes it.
json_column <- function(objects, keys, convert = plain_number) {
  for (key in keys) {
    objects[!vapply(objects, is.list, NA)] <- list(NULL)
    objects <- lapply(objects, `[[`, key)
  }
  objects[lengths(objects) == 0L | vapply(objects, is.list, NA)] <- NA
  convert(unlist(objects, use.names = FALSE))
}

plain_number <- function(x) {
  number <- if (is.numeric(x)) as.double(x) else suppressWarnings(as.double(x))
  replace(number, !is.finite(number), NA)
}
