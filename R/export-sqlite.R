# An SQLite table for each table. R/import-sqlite.R reads them back.

write_sqlite <- function(log, tables, path) {
  database <- DBI::dbConnect(
    RSQLite::SQLite(), normalizePath(path),
    synchronous = "full"
  )
  on.exit(DBI::dbDisconnect(database))
  # A draft that fails is thrown away, so it needs no journal.
  DBI::dbGetQuery(database, "PRAGMA journal_mode = OFF")
  DBI::dbExecute(database, "BEGIN")
  marks <- c(
    application_id = export_application_id, user_version = export_version
  )
  for (mark in sprintf("PRAGMA %s = %d", names(marks), marks)) {
    DBI::dbExecute(database, mark)
  }
  for (table in union("runs", tables %||% names(log))) {
    write_sqlite_table(database, table, log[[table]])
  }
  DBI::dbExecute(database, "COMMIT")
}

write_sqlite_table <- function(database, table, frame) {
  run <- function(sql, ..., params = NULL) {
    DBI::dbExecute(database, sprintf(sql, table, ...), params = params)
  }
  names <- paste0("\"", names(frame), "\"")
  types <- sql_types[table_columns[[table]]]
  run("CREATE TABLE \"%s\" (%s)", toString(paste(names, types)))
  columns <- lapply(unname(as.list(frame)), function(column) {
    if (is.character(column)) export_text(column) else as.vector(column)
  })
  places <- toString(rep("?", length(columns)))
  if (nrow(frame) > 0L) {
    run("INSERT INTO \"%s\" VALUES (%s)", places, params = columns)
  }
  # SQLite would store NaN as NULL.
  for (index in which(types == "REAL")) {
    rows <- which(is.nan(columns[[index]]))
    if (length(rows) > 0L) {
      sql <- "UPDATE \"%s\" SET %s = 'NaN' WHERE rowid = ?"
      run(sql, names[index], params = list(rows))
    }
  }
}
