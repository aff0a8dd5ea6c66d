local_log_dir <- function(frame = parent.frame()) {
  skip_unless_recording()
  dir <- withr::local_tempdir(.local_envir = frame)
  withr::defer(log_stop(), envir = frame)
  dir
}

test_that("each call is a phase, and nothing is logged before the first", {
  dir <- local_log_dir()
  double <- function(x) 2 * x
  task <- log_wrap(double, dir, seconds = 9)
  expect_false(log_active())
  expect_identical(vapply(1:3, task, 0), c(2, 4, 6))
  expect_identical(log_phase_get(), "__DEFAULT__")
  expect_error(log_wrap(function() stop("no"), dir)(), "^no$")
  expect_equal(log_wrap(stats::median, dir)(1:3), 2)
  log_stop()
  log <- log_load(dir)
  tasks <- log$phases[log$phases$depth == 1L, ]
  expect_identical(tasks$phase, c(rep("double", 3), "task", "median"))
  expect_identical(tasks$completed, c(TRUE, TRUE, TRUE, FALSE, TRUE))
  expect_equal(log$runs$interval, 9)
})

test_that("arguments reach the function as they would unwrapped", {
  dir <- local_log_dir()
  hidden <- 7
  fun <- function(x, fun, name = local * hidden, ..., dir = NULL, options) {
    local <- 2
    list(
      missing(x), missing(fun), missing(name), missing(options), name, dir,
      list(...), nargs(), if (!missing(x)) x
    )
  }
  task <- log_wrap(fun, dir)
  expect_identical(formals(task), formals(fun))
  callers <- list(
    function(f) f(),
    function(f) f(1, 2, 3, 4, b = 5, dir = 6),
    function(f) f(na = NULL, 1),
    function(f) f(quote(symbol), stop("never needed")),
    function(f) (function(...) f(...))(1, d = 2, fu = 3),
    function(f) (function(absent) f(absent))(),
    function(f) (function(default = 3) f(name = default))(),
    function(f) do.call(f, list(options = 1, x = quote(quote(a + b)))),
    function(f) Map(f, 1:2, dir = c("a", "b"))
  )
  for (caller in callers) {
    expect_identical(caller(task), caller(fun))
  }
  expect_identical(log_wrap(sum, dir)(1, NA, na.rm = TRUE), 1)
  expect_identical(log_wrap(`-`, dir)(5, 3), 2)
  expect_identical(log_wrap(log_wrap(rev, dir), dir)(1:2), 2:1)
})

test_that("visibility is kept", {
  dir <- local_log_dir()
  expect_invisible(log_wrap(function(x) invisible(x), dir)(1))
  expect_visible(log_wrap(function(x) x, dir)(1))
})

test_that("a function of the arguments names the phase", {
  dir <- local_log_dir()
  named <- function(name, ...) {
    fun <- function(size, kind = "plain", ...) log_phase_get()
    log_wrap(fun, dir, name)(...)
  }
  expect_identical(named(function(size) size, 5, "odd", 1), "5")
  expect_identical(named(function(kind) kind, 5), "plain")
  expect_identical(named(function(i) i, 5, "odd"), "5")
  expect_identical(named(function(i, j) paste(i, j), kind = "k", 5), "5 k")
  expect_identical(named(function(kind, i) paste(i, kind), 5, "k"), "5 k")
  expect_identical(named(paste, 5, "odd", "more"), "5 odd more")
  expect_identical(named(as.character, factor("level")), "level")
  expect_identical(named(function() "none", 5), "none")
  expect_identical(
    log_wrap(function(...) log_phase_get(), dir, function(a, b) b)(1, 2), "2"
  )
  expect_bad_argument(named(function(size) size, 1:2), "name")
  expect_bad_argument(named(function(size) NA, 1), "name")
})

test_that("an argument is evaluated once", {
  dir <- local_log_dir()
  times <- 0
  task <- log_wrap(function(x) x, dir, function(x) x)
  expect_identical(task(times <- times + 1), 1)
  expect_identical(times, 1)
})

test_that("the wrapper runs where the package is not attached", {
  skip_if_not_installed("callr")
  dir <- local_log_dir()
  withr::local_dir(dir)
  fun <- eval(quote(function(x, by = 2) x * by), globalenv())
  wrap_beside_data <- function(data = double(1e6)) {
    force(data)
    log_wrap(fun, "logs", "scale")
  }
  task <- wrap_beside_data()
  expect_lt(length(serialize(task, NULL)), 1e6)
  result <- callr::r(
    function(task) list(task(4), "package:autometric" %in% search()),
    list(task),
    wd = tempdir()
  )
  expect_identical(result, list(8, FALSE))
  expect_true("scale" %in% log_summary("logs")$phase)
})

test_that("forks that end normally are no deaths, and a killed one is", {
  skip_on_os("windows")
  dir <- local_log_dir()
  expect_worker_passes(dir = dir, quote({
    task <- log_wrap(
      function(i) if (i == 3) tools::pskill(Sys.getpid(), tools::SIGKILL),
      dir, function(i) paste("item", i),
      seconds = 0.05
    )
    log_worker(dir)
    log_phase(
      "map", parallel::mclapply(1:4, task, mc.cores = 2, mc.preschedule = FALSE)
    )
  }))
  expect_length(list.files(dir), 5L)
  diagnosis <- settled_diagnosis(dir)
  expect_identical(
    sort(diagnosis$verdict), c(rep("ended idle", 3), "finished", "unknown")
  )
  expect_match(diagnosis$phase[diagnosis$verdict == "unknown"], "item 3$")
})

test_that("mistakes are found before any worker starts", {
  expect_bad_argument(log_wrap("sum", "logs"), "fun")
  expect_bad_argument(log_wrap(sum, ""), "dir")
  expect_bad_argument(log_wrap(sum, "logs", name = 1), "name")
  expect_bad_argument(log_wrap(sum, "logs", secnds = 1), "...")
  expect_bad_argument(log_wrap(sum, "logs", seconds = -1), "seconds")
})

test_that("a task runs although its log cannot start", {
  skip_unless_recording()
  file <- withr::local_tempfile(lines = "")
  task <- log_wrap(function(x) x + 1, file)
  expect_warning(value <- task(1), class = "autometric_start_warning")
  expect_identical(c(value, expect_silent(task(2))), c(2, 3))
  withr::local_options(warn = 2L)
  task <- log_wrap(function(x) x + 1, file.path(file, "below"))
  expect_message(value <- task(3), "not being logged")
  expect_identical(value, 4)
})
