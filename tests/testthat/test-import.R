skip_if_not_installed("jsonlite")

format_of <- function(path) {
  detect_format(path, read_decompressed(path, 4096L))
}

our_line <- "__AUTOMETRIC__|0.1.2|7|w|0|1728412620|1.0|0.5|9|9|a|__AUTOMETRIC__"

test_that("what only resembles another tool's file is not claimed", {
  folder <- local_folder()
  prmon <- table_lines(prmon_frame())
  usage <- duct_usage_lines()
  others <- list(
    c(prmon, our_line), c(prmon, rep(prmon[2L], 200L), our_line),
    c(to_json(duct_info()), our_line), c(profile_lines(), our_line),
    to_json(list(events = list(list(timestamp = 1, message = usage[1L])))),
    c("timestamp,message", paste0("1,\"", gsub("\"", "\"\"", usage), "\"")),
    to_json(list(autometric = "1.0.0", command = "ls", execution_summary = 1)),
    to_json(list(Max = 3, Avg = 2)), c("time,rss,pss", "1,2,3"),
    "The time in wtime is longer than utime and stime together", " ",
    character()
  )
  for (lines in others) {
    expect_identical(format_of(put_lines(lines, folder, "x")), NA_character_)
  }
  binary <- file.path(folder, "x")
  for (bytes in list(c(255, 254, 0:255), c(0, 0, 254, 255, 9), rep(0, 5000L))) {
    writeBin(as.raw(bytes), binary)
    expect_identical(format_of(binary), NA_character_)
  }
  skip_without_sqlite()
  tables <- list(runs = data.frame(run = 1), EventInfo = data.frame(id = 1))
  expect_identical(format_of(put_database(tables, folder)), NA_character_)
})

test_that("encodings, line ends and compression change nothing", {
  folder <- local_folder()
  path <- file.path(folder, "file")
  files <- list(
    table_lines(prmon_frame()), prmon_json(), duct_usage_lines(pretty = TRUE),
    to_json(duct_info()), profile_lines()
  )
  for (lines in files) {
    expected <- log_load(put_lines(lines, folder, "file"))
    expect_identical(nrow(expected$runs), 1L)
    text <- enc2utf8(paste(lines, collapse = "\n"))
    encode <- function(to, mark = "", ending = "\r\n") {
      text <- paste0(mark, gsub("\n", ending, text))
      iconv(text, "UTF-8", to, toRaw = TRUE)[[1L]]
    }
    variants <- list(
      encode("UTF-8", "\ufeff"), encode("UTF-8", ending = "\r"),
      encode("UTF-16LE", "\ufeff"), encode("UTF-16BE", "\ufeff"),
      encode("UTF-16LE"), encode("UTF-32LE", "\ufeff"), encode("latin1"),
      c(encode("UTF-8"), raw(100L)), memCompress(encode("UTF-8"), "bzip2")
    )
    for (bytes in variants) {
      writeBin(bytes, path)
      expect_identical(log_load(path), expected)
    }
  }
})

test_that("a folder can mix formats, and a bad file costs only itself", {
  folder <- local_folder()
  put_duct(folder)
  put_lines(table_lines(prmon_frame()), folder, "prmon.txt")
  put_lines(our_line, folder, "worker.log")
  bad <- put_lines(profile_lines(21L), folder, "profile.log")
  log <- expect_skipped(log_load(folder), "profile.log.*21 fields", "format")
  expect_setequal(log$runs$format, c("duct", "prmon", "original"))
  expect_identical(nrow(log$samples), 7L)
  expect_refused(log_load(bad), "profile.log.*21 fields")
  both <- c(bad, file.path(folder, "worker.log"))
  log <- expect_skipped(log_load(both), "profile.log", "format")
  expect_identical(log$runs$format, "original")
})

test_that("ids differ between files and not between ways to name one", {
  folder <- local_folder()
  for (name in c("a", "b")) {
    dir.create(file.path(folder, name))
    put_duct(file.path(folder, name), prefix = "")
  }
  runs <- log_load(folder)$runs
  expect_identical(runs$name, c("a", "b"))
  expect_false(runs$run[1L] == runs$run[2L])
  withr::local_dir(file.path(folder, "b"))
  ways <- c("info.json", "../b/usage.jsonl", "./info.json")
  expect_identical(log_load(ways)$runs$run, runs$run[2L])
})

test_that("format overrides, and says why a file is not in that format", {
  folder <- local_folder()
  lines <- c(rep("starting", 30L), table_lines(prmon_frame()))
  path <- put_lines(lines, folder, "job.out")
  expect_identical(nrow(log_load(path, format = "prmon")$samples), 3L)
  expect_refused(log_load(path, format = "duct"), "job.out.*neither")
  expect_refused(log_load(path, format = "profilemyjobs"), "job.out.*Log for")
  skip_without_sqlite()
  expect_refused(log_load(path, format = "art"), "job.out.*not an SQLite")
  path <- put_database(art_time_tables(), folder)
  expect_refused(log_load(path, format = "sqlite"), "no table \"runs\"")
})

test_that("JSON that is too deep or too large is refused", {
  folder <- local_folder()
  front <- "{\"command\":\"x\",\"duct_version\":\"1\",\"env\":"
  path <- put_lines(paste0(front, strrep("[", 1e6)), folder, "info.json")
  expect_refused(log_load(path), "nested more than 32")
  # Brackets in a string are not nesting.
  info <- duct_info(env = list(SLURM_X = strrep("[{\"", 100L)))
  put_lines(to_json(info), folder, "info.json")
  expect_identical(log_load(path)$runs$exit_code, 3L)
  skip_on_os("windows")
  sparse <- file(path, "r+b")
  seek(sparse, 256e6, rw = "write")
  writeBin(as.raw(10L), sparse)
  close(sparse)
  expect_refused(log_load(path), "more than 256 MB")
})
