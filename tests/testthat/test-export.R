files_in <- function(folder) {
  dir(folder, all.files = TRUE, recursive = TRUE)
}

expect_unwritable <- function(code, pattern) {
  testthat::expect_error(code, pattern, class = "autometric_file_error")
}

test_that("SQLite is read back unchanged", {
  skip_without_sqlite()
  for (log in list(as_log(awkward_log()), new_log())) {
    back <- log_load(export_as(log, "log.sqlite"))
    # waldo does not tell NA from NaN.
    expect_true(identical(back, log))
  }
})

test_that("a recorded log comes back from SQLite, and once from two copies", {
  skip_without_sqlite()
  skip_unless_recording()
  path <- local_log_path()
  log_start(path, seconds = 0.01)
  log_phase("fit", log_value(loss = 1 / 3))
  log_stop()
  folder <- local_folder()
  log_export(path, file.path(folder, "a.db"))
  expect_identical(log_load(folder), log_load(path))
  log_export(path, file.path(folder, "b"), format = "sqlite")
  expect_identical(log_load(folder), log_load(path))
  expect_identical(nrow(log_load(c(folder, path))$values), 1L)
})

test_that("SQLite has a table each, and a later version's is refused", {
  skip_without_sqlite()
  path <- export_as(awkward_log(), "log.db", tables = "phases")
  database <- DBI::dbConnect(RSQLite::SQLite(), path)
  withr::defer(DBI::dbDisconnect(database))
  expect_setequal(DBI::dbListTables(database), c("runs", "phases"))
  DBI::dbExecute(database, "PRAGMA application_id = 0")
  expect_identical(log_load(path)$phases, awkward_log()$phases)
  DBI::dbExecute(database, "PRAGMA user_version = 2")
  expect_refused(log_load(path), "later version")
})

test_that("a file is replaced only when asked, and keeps its mode", {
  folder <- local_folder()
  path <- put_lines("precious", folder, "log.csv")
  Sys.chmod(path, "600")
  mode <- file.mode(path)
  expect_unwritable(log_export(new_log(), path), "overwrite = TRUE")
  expect_identical(readLines(path), "precious")
  expect_identical(log_export(new_log(), path, overwrite = TRUE), path)
  expect_match(readLines(path), "^run,time,")
  expect_identical(file.mode(path), mode)
  expect_identical(files_in(folder), "log.csv")
})

test_that("the log itself is never replaced", {
  path <- put_lines(table_lines(prmon_frame()), local_folder(), "prmon.csv")
  expect_unwritable(log_export(path, path, overwrite = TRUE), "log itself")
  expect_identical(readLines(path), table_lines(prmon_frame()))
})

test_that("a failure while writing leaves everything as it was", {
  folder <- local_folder()
  paths <- c(put_lines("old", folder, "a"), file.path(folder, "b"))
  for (fail in list(stop, warning)) {
    write <- function(index, path) {
      writeLines("new", path)
      if (index == 2L) fail("No space left")
    }
    expect_unwritable(write_whole(paths, TRUE, write), "b\": No space left")
    expect_identical(files_in(folder), "a")
    expect_identical(readLines(paths[1L]), "old")
  }
})

test_that("a file that appears during the export is not replaced", {
  path <- file.path(local_folder(), "a")
  write <- function(index, draft) writeLines("theirs", path)
  expect_unwritable(write_whole(path, FALSE, write), "exists")
  expect_identical(readLines(path), "theirs")
})

test_that("a link is followed, and a FIFO is left alone", {
  skip_on_os("windows")
  folder <- local_folder()
  real <- put_lines("old", folder, "real")
  link <- file.path(folder, "link.csv")
  file.symlink(real, link)
  log_export(new_log(), link, overwrite = TRUE)
  expect_match(readLines(real), "^run,")
  pipe <- file.path(folder, "pipe.csv")
  close(fifo(pipe, "w+"))
  expect_unwritable(log_export(new_log(), pipe, overwrite = TRUE), "ordinary")
})

test_that("bad arguments are named, and nothing is written", {
  folder <- local_folder()
  csv <- file.path(folder, "a.csv")
  log <- new_log()
  expect_bad_argument(log_export(1, csv), "x")
  expect_bad_argument(log_export(log, NA), "file")
  expect_bad_argument(log_export(log, file.path(folder, "a.xlsx")), "file")
  expect_bad_argument(log_export(log, csv, "xml"), "format")
  expect_bad_argument(log_export(log, csv, overwrite = "yes"), "overwrite")
  expect_bad_argument(log_export(log, csv, tables = "nodes"), "tables")
  expect_bad_argument(
    log_export(log, csv, tables = c("runs", "phases")), "file"
  )
  expect_unwritable(log_export(log, folder, "csv", TRUE), "ordinary")
  expect_identical(files_in(folder), character())
  below_file <- file.path(put_lines("", folder, "file"), "a.csv")
  expect_unwritable(log_export(log, below_file), "Cannot write")
})
