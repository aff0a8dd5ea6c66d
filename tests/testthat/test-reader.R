append_text <- function(path, ...) {
  connection <- file(path, "ab")
  on.exit(close(connection))
  writeBin(charToRaw(paste0(c(...), collapse = "")), connection)
}

updated_times <- function(reader, path) {
  reader_update(reader, path)
  record_time(reader_log(reader)$samples$time)
}

test_that("a half-written line waits for its rest", {
  path <- local_log_path()
  lines <- paste0(number_records(sample_line(1:2, cpu = 0)), "\n")
  reader <- new_reader()
  expect_false(reader_update(reader, path))
  append_text(path, lines[1L], substr(lines[2L], 1L, 50L))
  expect_identical(updated_times(reader, path), 1)
  expect_false(reader_update(reader, path))
  append_text(path, substring(lines[2L], 51L))
  expect_true(reader_update(reader, path))
  expect_identical(reader_log(reader), log_load(path))
  expect_identical(reader$damaged, 0)
})

test_that("new, rotated and truncated files are followed", {
  ours <- number_records(sample_line(1:9, cpu = 0))
  for (lines in list(ours, original_line(1:9))) {
    lines <- paste0(lines, "\n")
    folder <- withr::local_tempdir()
    path <- file.path(folder, "a.log")
    reader <- new_reader()
    append_text(path, lines[1:2])
    expect_equal(updated_times(reader, folder), 1:2)
    append_text(path, lines[3L])
    file.rename(path, paste0(path, ".1"))
    append_text(path, lines[4:7])
    expect_equal(updated_times(reader, folder), 1:7)
    file.create(path)
    append_text(path, lines[8L])
    expect_equal(updated_times(reader, folder), 1:8)
    connection <- gzfile(file.path(folder, "b.gz"), "wb")
    writeLines(lines[9L], connection, sep = "")
    close(connection)
    expect_equal(updated_times(reader, folder), 1:9)
  }
})

test_that("another tool's file is followed too", {
  folder <- withr::local_tempdir()
  path <- file.path(folder, "prmon.txt")
  write_records(sample_line(9, cpu = 0), path = file.path(folder, "ours.log"))
  row <- function(time) paste0(record_epoch + time, "\t1\t5\t6\t7\t0\t0\t0\n")
  reader <- new_reader()
  append_text(path, "Ti")
  expect_equal(updated_times(reader, folder), 9)
  append_text(path, "me\twtime\tpss\trss\tvmem\tswap\tutime\tstime\n", row(1))
  expect_equal(updated_times(reader, folder), c(9, 1))
  append_text(path, row(2), "17981")
  expect_equal(expect_silent(updated_times(reader, folder)), c(9, 1, 2))
  expect_false(reader_update(reader, folder))
})
