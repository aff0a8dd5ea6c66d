# Recognises and opens SQLite files, and reads our own export.

# "AMet", in the four bytes that SQLite keeps for the application's id.
export_application_id <- 0x414d6574L
export_version <- 1L

is_sqlite <- function(head) {
  identical(head[1:16], c(charToRaw("SQLite format 3"), as.raw(0L)))
}

# Goes by the text of the schema, which is in the first pages, so that no
# package is needed and nobody's unrelated database is opened.
sqlite_format <- function(file, head) {
  id <- readBin(head[69:72], "integer", endian = "big")
  if (id %in% export_application_id) {
    return("sqlite")
  }
  bytes <- read_decompressed(file, 2^19)
  text <- rawToChar(bytes[bytes != as.raw(0L)])
  creates <- function(pattern) {
    found_in(text, paste0("(?i)CREATE TABLE (IF NOT EXISTS )?\\W?", pattern))
  }
  if (creates("runs\\W[^;]{0,999}?\\blimit_source\\b")) {
    "sqlite"
  } else if (creates(art_schema)) {
    "art"
  } else {
    NA_character_
  }
}

# Calls `read` with a connection that cannot change `file`.
with_database <- function(file, read) {
  need_package(c("DBI", "RSQLite"), "Reading SQLite")
  head <- read_decompressed(file, 100L)
  if (!is_sqlite(head)) {
    refuse_file(file, "it is not an SQLite database.")
  }
  # Recovering a killed writer's journal, and reading in WAL mode (a 2 in byte
  # 19), both write beside the file. They are done on a copy.
  sides <- c("-journal", "-wal")
  sides <- sides[file.exists(paste0(file, sides))]
  packed <- !is_sqlite(readBin(file, "raw", 16L))
  flags <- RSQLite::SQLITE_RO
  path <- normalizePath(file)
  if (packed || length(sides) > 0L || head[19L] == as.raw(2L)) {
    path <- tempfile()
    on.exit(unlink(paste0(path, c("", "-journal", "-wal", "-shm"))))
    unpack_file(file, path)
    for (side in sides) {
      file.copy(paste0(file, side), paste0(path, side), copy.mode = FALSE)
    }
    flags <- RSQLite::SQLITE_RW
  }
  database <- DBI::dbConnect(
    RSQLite::SQLite(), path,
    flags = flags, synchronous = NULL, bigint = "numeric",
    loadable.extensions = FALSE
  )
  on.exit(DBI::dbDisconnect(database), add = TRUE, after = FALSE)
  DBI::dbGetQuery(database, "PRAGMA busy_timeout = 2000")
  read(database)
}

unpack_file <- function(from, to) {
  input <- gzfile(from, "rb")
  on.exit(close(input))
  output <- file(to, "wb")
  on.exit(close(output), add = TRUE)
  while (length(block <- readBin(input, "raw", 2^20)) > 0L) {
    writeBin(block, output)
  }
}

database_tables <- function(database) {
  query <- "SELECT lower(name) FROM sqlite_master WHERE type = 'table'"
  DBI::dbGetQuery(database, query)[[1L]]
}

database_columns <- function(database, table) {
  query <- "SELECT lower(name) FROM pragma_table_info(?)"
  DBI::dbGetQuery(database, query, params = list(table))[[1L]]
}

# The columns of `table` that `types` names and that exist, as those SQL types,
# in the order written. Both names come from our code, never from the file.
select_columns <- function(database, table, types) {
  types <- types[names(types) %in% database_columns(database, table)]
  if (length(types) == 0L) {
    return(list())
  }
  casts <- sprintf("CAST(\"%1$s\" AS %2$s) AS \"%1$s\"", names(types), types)
  query <- sprintf(
    "SELECT %s FROM \"%s\" ORDER BY rowid", toString(casts), table
  )
  columns <- as.list(DBI::dbGetQuery(database, query))
  modes <- c(TEXT = "character", REAL = "double", INTEGER = "integer")
  Map(as.vector, columns, modes[types])
}

sql_types <- c(
  character = "TEXT", double = "REAL", time = "REAL", integer = "INTEGER",
  logical = "INTEGER"
)

import_export <- function(file) {
  with_database(file, function(database) {
    present <- intersect(names(table_columns), database_tables(database))
    if (!"runs" %in% present) {
      refuse_file(file, "it has no table \"runs\", as log_export() writes.")
    }
    version <- DBI::dbGetQuery(database, "PRAGMA user_version")[[1L]]
    if (version > export_version) {
      refuse_file(file, "a later version of autometric wrote it. Update.")
    }
    tables <- lapply(stats::setNames(nm = present), exported_table, database)
    do.call(new_log, tables)
  })
}

exported_table <- function(table, database) {
  types <- table_columns[[table]]
  types[] <- sql_types[types]
  columns <- select_columns(database, table, types)
  # SQLite has no NaN, so the export holds it as text.
  for (name in intersect(names(columns), names(types)[types == "REAL"])) {
    if (any(columns[[name]] == 0, na.rm = TRUE)) {
      query <- "SELECT \"%s\" IS 'NaN' FROM \"%s\" ORDER BY rowid"
      flags <- DBI::dbGetQuery(database, sprintf(query, name, table))[[1L]]
      columns[[name]][flags == 1L] <- NaN
    }
  }
  columns
}
