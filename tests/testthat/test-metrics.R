# The system table, from the real node under known loads. Other programs may add
# to the node's metrics, so most bounds are lower ones.

# A rate, added up over the run.
total <- function(log, column) {
  system <- log$system[!is.na(log$system[[column]]), ]
  sum(system[[column]] * diff(as.double(c(log$runs$start, system$time))))
}

test_that("nothing is recorded of groups that are not chosen", {
  skip_unless_linux()
  expect_identical(nrow(measure(NULL, character())$system), 0L)
  system <- measure(NULL, "user")$system
  expect_true(any(system$user_processes >= 2))
  expect_true(all(is.na(system[c("cpu", "load1", "net_in", "tmp_full")])))
})

test_that("the node's levels agree with other tools", {
  skip_on_cran()
  skip_unless_linux()
  log <- measure(quote(burn(0.5)), c("system", "user"))
  system <- log$system
  node_memory <- stats::na.omit(system$memory_used + system$memory_available)
  expect_identical(unique(as.vector(node_memory)), log$runs$node_memory)
  df <- system2("df", c("-P", shQuote(tempdir())), stdout = TRUE)[2]
  percent <- as.double(sub(".* ([0-9]+)% .*", "\\1", df))
  expect_lt(abs(stats::median(system$tmp_full, na.rm = TRUE) - percent), 3)
  expect_gt(total(log, "cpu") / 100 * log$runs$node_cores, 0.3)
  expect_gt(total(log, "user_cores"), 0.3)
})

test_that("500 MB written to a disk show for the node and the user", {
  skip_on_cran()
  skip_unless_linux()
  device <- system2("df", c("-P", shQuote(tempdir())), stdout = TRUE)[2]
  skip_if_not(startsWith(device, "/dev/"), "tempdir() is not on a local disk")
  log <- measure(metrics = c("system", "user"), quote({
    path <- tempfile()
    connection <- file(path, "wb")
    for (block in 1:100) {
      writeBin(raw(5e6), connection)
      Sys.sleep(0.01)
    }
    close(connection)
    system2("sync", path)
  }))
  skip_if(is.na(log$runs$write_bytes), "the kernel keeps no I/O counts")
  expect_gt(total(log, "user_write"), 350e6)
  expect_gt(total(log, "disk_write"), 350e6)
  expect_gt(max(log$system$disk_busy_max, na.rm = TRUE), 0)
  expect_gte(max(log$system$user_io_processes, na.rm = TRUE), 1)
})

test_that("500 MB sent over loopback show on that interface", {
  skip_on_cran()
  skip_unless_linux()
  send <- call("system2", local_program("loopback.c", "loopback"))
  log <- measure(bquote(stopifnot(.(send) == 0L)), "system", interface = "lo")
  expect_gt(total(log, "net_in"), 350e6)
  expect_equal(total(log, "net_in"), total(log, "net_out"), tolerance = 0.01)
})

test_that("an interface that does not exist is an error at the start", {
  skip_unless_linux()
  expect_error(
    log_start(local_log_path(), metrics = "system", interface = "absent0"),
    "no network interface \"absent0\"",
    class = "autometric_error"
  )
  expect_false(log_active())
})

test_that("no thread that reads the node makes malloc reserve an arena", {
  skip_on_cran()
  skip_unless_linux()
  expect_worker_passes(path = local_log_path(), quote({
    # An arena is 64 MB, most of it mapped without access.
    reserves <- function() sum(grepl(" ---p 00000000 00:00 0", large_maps()))
    large_maps <- function() {
      maps <- readLines("/proc/self/maps")
      address <- function(part) {
        as.double(sub("^(\\w+)-(\\w+) .*", paste0("0x", part), maps))
      }
      maps[address("\\2") - address("\\1") > 60e6]
    }
    before <- reserves()
    log_start(path, seconds = 0.1, metrics = c("system", "user"))
    wait_for(log_status()$ticks >= 3)
    stopifnot(reserves() == before)
  }))
})
