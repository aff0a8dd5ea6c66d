# Every release must open this log whole. Never rewrite it or its snapshot to
# make a change pass; new columns are simply not compared.
test_that("a log of version 1 keeps opening", {
  log <- expect_silent(log_load(test_path("fixtures", "version-1.log")))
  columns <- list(
    runs = c("name", "host", "job", "ended", "memory_limit", "cores", "peak"),
    samples = c("phase", "core", "cpu_seconds", "resident", "tree_memory"),
    phases = c("phase", "seconds", "resident_after", "completed", "count"),
    children = c("command", "resident"),
    system = c("cpu", "load1", "memory_available"),
    values = c("phase", "name", "value")
  )
  withr::local_options(digits = 10L, scipen = 20L)
  expect_snapshot(Map(`[`, log[names(columns)], columns))
})

# Each release wrote everything in its folder: logs with each kind of record,
# its export of them, and lists of its arguments and columns. Never edit them.
releases <- list(
  "1.0.0" = c(functions = 32L, results = 18L, tables = 7L),
  "1.1.0" = c(functions = 43L, results = 21L, tables = 9L)
)

for (release in names(releases)) {
  counts <- releases[[release]]
  tables <- seq_len(counts[["tables"]])
  released <- function(...) {
    test_path("fixtures", paste0("release-", release), ...)
  }
  released_list <- function(file) {
    entries <- read.dcf(released(file))
    stats::setNames(strsplit(entries[, 2L], "\\s+"), entries[, 1L])
  }

  test_that(paste("functions keep the arguments of", release, "in order"), {
    # Those of 0.1.2 are the first of these.
    arguments <- released_list("arguments.dcf")
    expect_length(arguments, counts[["functions"]])
    for (name in names(arguments)) {
      f <- if (startsWith(name, "log_")) {
        getExportedValue("autometric", name)
      } else {
        utils::getS3method(sub("[.].*", "", name), sub(".*[.]", "", name))
      }
      now <- utils::head(names(formals(f)), length(arguments[[name]]))
      expect_identical(as.character(now), arguments[[name]], label = name)
    }
  })

  test_that(paste("results keep the columns and types of", release), {
    folder <- released("logs")
    log <- log_load(folder)
    columns <- released_list("columns.dcf")
    expect_length(columns, counts[["results"]])
    for (call in names(columns)) {
      result <- eval(str2lang(call))
      types <- vapply(result, function(column) class(column)[1L], "")
      now <- paste0(names(result), ":", types)[seq_along(columns[[call]])]
      expect_identical(now, columns[[call]], label = call)
    }
    expect_named(
      log[tables], sub("log$", "", names(columns)[tables], fixed = TRUE)
    )
  })

  test_that(paste("logs of", release, "give what it read and exported"), {
    skip_without_sqlite()
    exported <- expect_silent(log_load(released("export.sqlite")))
    log <- expect_silent(withr::with_dir(released("logs"), log_load(dir())))
    columns <- released_list("columns.dcf")
    for (table in names(log)[tables]) {
      names <- sub(":.*", "", columns[[paste0("log$", table)]])
      expect_gt(nrow(log[[table]]), 0L)
      expect_equal(log[[table]][names], exported[[table]][names], label = table)
    }
    expect_identical(exported$phases$peak_added, log$phases$peak_added)
    expect_identical(exported$runs$records_end, log$runs$records_end)
    expect_false(anyNA(c(exported$samples$tick, exported$children$tick)))
  })
}

test_that("the stacks in a log of 1.1.0 show none of its own frames", {
  logs <- test_path("fixtures", "release-1.1.0", "logs")
  diagnosis <- log_diagnose(logs)
  crashed <- diagnosis[diagnosis$verdict == "crashed", ]
  expect_identical(crashed$phase, "fit[\"kidney\"]")
  expect_match(crashed$call, "pskill$")
  expect_false(any(grepl("autometric|run_as_phase", diagnosis$call)))
})
