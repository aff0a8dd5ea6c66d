# What a job calls to record must leave its session as it was.
skip_unless_recording()

every_call <- quote({
  refused <- function(code) {
    stopifnot(inherits(tryCatch(code, error = identity), "autometric_error"))
  }
  Sys.setenv(AUTOMETRIC_SECONDS = " 0.01 ", AUTOMETRIC_METRICS = "system, user")
  log_stop(summary = TRUE)
  log_print(tempfile(), 0.001)
  log_worker(tempfile())
  log_auto(tempfile())
  log_auto(NULL)
  log_stop()
  log_start(tempfile(), gc = TRUE)
  tryCatch(log_start(tempfile()), warning = conditionMessage)
  log_phase_set("caf\u00e9\n")
  log_phase("outer", log_phase("inner", log_value(n = 1)))
  log_phase_reset()
  try(log_phase("failing", stop("no")), silent = TRUE)
  log_wrap(function(x) x, tempfile(), name = function(i) i)(1)
  print(log_status())
  print(log_measure(numeric(1e5)))
  log_stop(summary = TRUE)
  log_start(tempfile())
  for (i in 1:1200) log_phase("often", NULL)
  log_stop(summary = TRUE)
  log_start(tempfile())
  log_stop(summary = TRUE)
  refused(log_start(tempdir()))
  refused(log_start(tempfile(), seconds = "\t"))
  refused(log_start(tempfile(), pids = NULL))
  refused(log_start(tempfile(), metrics = "none"))
  refused(log_print(tempfile(), -1))
  refused(log_stop("yes"))
  refused(log_phase(1, 1))
  refused(log_phase_set(NA))
  refused(log_value(a = "b"))
  refused(log_measure())
})

# Runs `code` in an R with no package but base attached, and gives its output.
expect_no_footprint <- function(code, setup = NULL) {
  expect_worker_passes(env = c(R_DEFAULT_PACKAGES = "NULL"), bquote({
    .(setup)
    pages <- function() {
      statm <- "/proc/self/statm"
      if (file.exists(statm)) scan(statm, quiet = TRUE)[1L] else 0
    }
    before <- list(loaded = loadedNamespaces(), pages = pages())
    .(code)
    added <- setdiff(loadedNamespaces(), before$loaded)
    if (length(added) > 0L) stop("Loaded ", toString(added))
    # The first Perl-style regular expression reserves 64 MB.
    stopifnot((pages() - before$pages) * 4096 < 48e6)
  }))$output
}

test_that("no call, print or error loads a namespace or starts PCRE", {
  output <- expect_no_footprint(
    every_call,
    setup = quote(stopifnot(!c("stats", "utils") %in% loadedNamespaces()))
  )
  expect_match(output, "^often +1,200 ", all = FALSE)
  expect_match(output, "^1 call did not complete[.]$", all = FALSE)
})

test_that("the summary at the stop has the calls that the log has", {
  path <- local_log_path()
  output <- expect_no_footprint(bquote({
    log_start(.(path))
    for (i in 1:3) log_phase("fit", for (j in 1:2) log_phase("step", NULL))
    log_stop(summary = TRUE)
  }))
  counts <- function(lines) {
    sort(regmatches(lines, regexpr("^fit\\S* +\\d+", lines)))
  }
  expect_length(counts(output), 2L)
  expect_identical(
    counts(output), counts(utils::capture.output(print(log_summary(path))))
  )
})

test_that("text is wrapped and trimmed as base R does it", {
  notes <- c("One.", "Time includes nested phases; share does not.")
  for (width in 1:50) {
    expect_identical(wrap_words(notes, width), strwrap(notes, width))
  }
  text <- c(" a b\t\n", "", " ", "c", NA)
  expect_identical(trim_spaces(text), trimws(text))
})
