load_table <- function(lines, frame = parent.frame()) {
  log_load(put_lines(lines, local_folder(frame), "prmon.txt"))
}

test_that("each line is a sample, in bytes and seconds", {
  log <- load_table(table_lines(prmon_frame()))
  expect_identical(log$samples$resident, c(1500, 4500, 2500) * 1024)
  expect_identical(log$samples$tree_memory, c(1000, 3000, 2000) * 1024)
  expect_identical(log$samples$tree_cpu_seconds, c(0, 10, 40))
  expect_identical(log$samples$core, c(NA, 100, 150))
  expect_identical(log$system$net_in, c(NA, 100, 200))
  expected <- list(
    format = "prmon", start = as_time(fixture_start), ended = FALSE,
    end = as_time(fixture_start + 31), peak = 4500 * 1024, cpu_seconds = 40,
    mean_memory = 1024 * (2000 * 10 + 2500 * 20) / 30, read_bytes = 8192
  )
  expect_equal(as.list(log$runs[names(expected)]), expected)
})

test_that("columns go by name, and absent ones and empty cells are missing", {
  frame <- rev(prmon_frame())
  frame$vmem <- NULL
  frame[2L, c("nthreads", "utime", "rss")] <- NA
  frame[c("ngpus", "gpusmpct", "gpufbmem")] <- list(2, 150, 1000)
  log <- expect_silent(load_table(table_lines(frame)))
  expect_identical(log$samples$resident, c(1500, NA, 2500) * 1024)
  expect_identical(log$samples$virtual, rep(NA_real_, 3L))
  expect_equal(log$samples$core, c(NA, NA, 400 / 3))
  expect_identical(log$system$gpu_busy, rep(75, 3L))
  expect_identical(log$system$gpu_memory, rep(1024000, 3L))
})

test_that("a table saved again reads the same", {
  frame <- prmon_frame()
  lines <- table_lines(frame)
  grouped <- function(mark) {
    lapply(frame, function(x) gsub("\\B(?=(\\d{3})+$)", mark, x, perl = TRUE))
  }
  in_quotes <- lapply(grouped(","), function(x) paste0("\"", x, "\""))
  variants <- list(
    table_lines(frame, ","), table_lines(frame, "  "), toupper(lines),
    table_lines(grouped("."), ";"), table_lines(in_quotes, ","),
    c("Run time of job 7\t\t", "", lines[1:2], "\t\t\t", lines[3:4], ""),
    chartr("_", " ", lines), paste0(lines, "\t\t"),
    lines[c(1L, 4:2)], lines[c(1:2, 1L, 3:4)],
    c(lines[1:2], table_lines(rev(frame)[-1L, ])),
    sub("\t9000\t", "\t9000.0\t", lines), sub("\t9000\t", "\t9e+03\t", lines)
  )
  expected <- contents(load_table(lines))
  for (variant in variants) {
    expect_identical(contents(expect_silent(load_table(variant))), expected)
  }
})

test_that("a bad line costs that line, and the warning names the cause", {
  lines <- table_lines(prmon_frame())
  torn <- replace(lines, 4L, substr(lines[4L], 1L, 20L))
  log <- expect_skipped(load_table(torn), "prmon.txt.*line 4 has 4 cells")
  expect_identical(nrow(log$samples), 2L)
  dirty <- sub("\t4500\t", "\t4.5 MB\t", lines)
  log <- expect_skipped(load_table(dirty), "line 3 has \"4.5 MB\" for rss")
  expect_identical(log$runs$peak, 2500 * 1024)
})

test_that("times that a spreadsheet rounded or rescaled are refused", {
  lines <- table_lines(prmon_frame())
  expect_refused(load_table(sub("^\\d+", "1.72841E+09", lines)), "1.72841E")
  expect_refused(load_table(sub("^(\\d+)", "\\1000", lines)), "seconds since")
  expect_refused(load_table(sub("swap", "rss", lines)), "\"rss\" twice")
})

test_that("joined files give a run for each job, and a header alone one", {
  later <- prmon_frame()
  later$Time <- later$Time + 100
  log <- load_table(c(table_lines(prmon_frame()), table_lines(later)))
  expect_identical(log$runs$start, as_time(fixture_start + c(0, 100)))
  expect_identical(log$samples$run, rep(log$runs$run, each = 3L))
  log <- load_table(table_lines(later)[1L])
  expect_identical(log$runs$peak, NA_real_)
})

test_that("a table and its summary are one run, by either name", {
  skip_if_not_installed("jsonlite")
  folder <- local_folder()
  text <- put_lines(table_lines(prmon_frame()), folder, "prmon.txt")
  json <- put_lines(prmon_json(rss = 5000), folder, "prmon.json")
  log <- log_load(folder)
  expected <- list(
    ended = TRUE, peak = 5000 * 1024, version = "3.2.0", gpus = "A100",
    cores = 16, memory_limit = 1024e6, limit_source = "node"
  )
  expect_identical(as.list(log$runs[names(expected)]), expected)
  expect_identical(log_load(text), log)
  expect_identical(log_load(json), log)
  file.rename(json, paste0(json, "_snapshot"))
  expect_false(log_load(folder)$runs$ended)
})

test_that("the summary of an earlier job is not taken for this one's", {
  skip_if_not_installed("jsonlite")
  folder <- local_folder()
  text <- put_lines(table_lines(prmon_frame()), folder, "prmon.txt")
  json <- put_lines(prmon_json(wtime = 900, rss = 7000), folder, "prmon.json")
  both <- log_load(folder)$runs
  expect_identical(both$peak, c(4500, 7000) * 1024)
  expect_identical(both$ended, c(FALSE, TRUE))
  expect_identical(
    c(log_load(text)$runs$run, log_load(json)$runs$run), both$run
  )
  expect_false(both$run[1L] == both$run[2L])
})

test_that("a summary alone gives the totals, without Avg's wrong rates", {
  skip_if_not_installed("jsonlite")
  summary <- log_summary(
    put_lines(prmon_json(), local_folder(), "p.json"), "run"
  )
  expected <- list(
    seconds = 31, cpu_seconds = 40, peak = 4500 * 1024, read_bytes = 8192,
    mean_memory = 2000 * 1024
  )
  expect_identical(as.list(summary)[names(expected)], expected)
  old <- to_json(list(Max = list(pss = 5, rss = 7), Avg = list(pss = 3)))
  runs <- log_load(put_lines(old, local_folder(), "p.json"))$runs
  expect_identical(c(runs$peak, runs$mean_memory), c(7, 3) * 1024)
})

test_that("a damaged line far down a long table costs only that line", {
  frame <- prmon_frame()[rep(1L, 30000L), ]
  frame$wtime <- seq_len(nrow(frame))
  frame$Time <- fixture_start + frame$wtime
  lines <- table_lines(frame)
  lines[20150L] <- paste0(lines[20150L], lines[20150L])
  lines[25150L] <- sub("\t", "\t\"", lines[25150L])
  log <- expect_skipped(load_table(lines), "1 damaged.*line 20,150 has 27")
  expect_identical(nrow(log$samples), 29999L)
})
