read_back <- function(path) {
  utils::read.csv(path, colClasses = "character", encoding = "UTF-8")
}

test_that("CSV holds the samples, with exact numbers and times in UTC", {
  log <- awkward_log()
  back <- read_back(export_as(log, "new/folder/log.CSV"))
  expect_named(back, names(log$samples))
  expect_true(identical(as.double(back$resident), log$samples$resident))
  expect_identical(back$pid[1:3], c("0", "", "100000"))
  expect_identical(
    back$time[1:3],
    c("2024-10-08T18:37:00.000001Z", "2024-10-08T18:37:00.999999Z", "")
  )
  expect_identical(back$phase[4:5], log$samples$phase[4:5])
})

test_that("text that would be a formula stays text, and numbers stay numbers", {
  risky <- c("=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "'quoted")
  log <- new_log(phases = list(
    run = "r", phase = c(risky, "a=1"), resident_growth = -5
  ))
  back <- read_back(export_as(log, "log.csv"))
  expect_identical(back$phase, c(paste0("'", risky), "a=1"))
  expect_identical(unique(back$resident_growth), "-5")
})

test_that("{table} gives a file for each table", {
  paths <- export_as(awkward_log(), "log-{table}.csv")
  expect_identical(basename(paths), sprintf("log-%s.csv", names(table_columns)))
  expect_named(read_back(paths[7L]), names(table_columns$messages))
})

test_that("JSON Lines has an object for each row of each table", {
  skip_if_not_installed("jsonlite")
  log <- awkward_log()
  rows <- lapply(read_utf8(export_as(log, "log.jsonl")), jsonlite::parse_json)
  tables <- vapply(rows, `[[`, "", "table")
  expect_identical(tables, rep(names(log), each = 8L))
  field <- function(name) lapply(rows[tables == "phases"], `[[`, name)
  expect_identical(unlist(field("phase")), log$phases$phase[-6L])
  expect_equal(
    field("seconds"),
    list(0, NULL, "NaN", "Inf", "-Inf", 0.1 + 0.2, 2^53, -1e-300),
    tolerance = 0
  )
  expect_identical(field("open")[1:3], list(TRUE, FALSE, NULL))
})

test_that("a table longer than a block is written whole", {
  log <- new_log(values = list(run = "r", name = "n", value = 1:20001))
  lines <- readLines(export_as(log, "log.csv"))
  expect_identical(as.integer(sub(".*,", "", lines[-1L])), 1:20001)
})

test_that("text in other encodings becomes UTF-8", {
  latin1 <- iconv("caf\u00e9", "UTF-8", "latin1")
  invalid <- rawToChar(as.raw(c(0x61, 0xff)))
  expect_identical(export_text(c(latin1, NA)), c("caf\u00e9", NA))
  expect_true(validUTF8(export_text(invalid)))
})

test_that("files do not depend on options, time zone or locale", {
  log <- awkward_log()
  sums <- function() {
    names <- c("log.csv", "log.jsonl", "log.json")
    paths <- vapply(names, export_as, "", log = log, frame = environment())
    unname(tools::md5sum(paths))
  }
  expected <- sums()
  expect_false(anyNA(expected))
  withr::local_options(OutDec = ",", scipen = -5L, digits = 3L)
  withr::local_timezone("Asia/Kolkata")
  withr::local_locale(c(LC_CTYPE = "C"))
  expect_identical(sums(), expected)
  local_comma_locale()
  withr::defer(suppressWarnings(Sys.setlocale("LC_NUMERIC", "C")))
  suppressWarnings(Sys.setlocale("LC_NUMERIC", "comma"))
  expect_identical(Sys.localeconv()[["decimal_point"]], ",")
  expect_identical(sums(), expected)
})

test_that("JSON Lines loads again, and other exports say that they do not", {
  log <- as_log(new_log(
    runs = list(
      run = "r", name = "caf\u00e9", start = fixture_start, ended = TRUE,
      end = fixture_start + 2.000001, format = "autometric"
    ),
    samples = list(run = "r", time = fixture_start + 1:2, resident = c(NA, 9)),
    values = list(
      run = "r", time = fixture_start, name = "x", value = c(0.1 + 0.2, Inf)
    )
  ))
  expect_identical(log_load(export_as(log, "log.jsonl")), log)
  expect_refused(log_load(export_as(log, "log.csv")), "log.csv.*one table")
  expect_refused(log_load(export_as(log, "log.json")), "log.json.*a trace")
  expect_refused(
    log_load(export_as(log, "part.jsonl", tables = "values")), "without"
  )
})
