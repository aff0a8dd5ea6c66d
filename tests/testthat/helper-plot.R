# 2023-11-14 22:00:00 UTC.
plot_epoch <- 1699999200

# A made-up run of `size` samples a second apart, through the phases load, fit
# (with two nested steps) and save. Memory climbs from 100 to 900 MB. If it is
# `killed`, that is for memory, in fit.
made_up_run <- function(run = "a", size = 60L, start = 0, killed = FALSE,
                        top = 9e8, limit = 1e9) {
  start <- plot_epoch + start
  time <- seq_len(size)
  span <- max(size, 1L)
  memory <- function(time) 1e8 + (top - 1e8) * (time / span)^2
  from <- span * c(0, 0.25, 0.3, 0.5, 0.9)
  to <- span * c(0.25, if (killed) 1 else 0.9, 0.5, 0.7, 1)
  calls <- seq_len(if (killed) 4L else 5L)
  names <- c("load", "fit", "fit/warm up", "fit/sample", "save")
  open <- killed & names == "fit"
  new_log(
    runs = list(
      run = run, name = paste0("worker_", run), pid = 100L, host = "node7",
      start = start, end = start + span, ended = !killed,
      ending = if (killed) NA else "stop", format = "autometric",
      memory_limit = limit, limit_source = "cgroup", cores = 2, node_cores = 8,
      interval = 1, peak = top
    ),
    samples = list(
      run = run, time = start + time, pid = 100L, status = 0L,
      name = paste0("worker_", run),
      phase = names[c(1L, 2L, 5L)][1L + (time > to[1L]) + (time > to[2L])],
      core = 50, cpu_seconds = time / 2, tree_cpu_seconds = time / 2,
      resident = memory(time), tree_memory = memory(time), peak = memory(time),
      virtual = 2e9, read_bytes = 0, write_bytes = 0, threads = 2L
    ),
    phases = lapply(list(
      run = rep(run, 5L), phase = names, start = start + from,
      seconds = to - from, depth = c(1L, 1L, 2L, 2L, 1L), count = rep(1, 5L),
      resident_before = memory(from), resident_after = memory(to),
      open = open, completed = !open
    ), `[`, calls),
    messages = if (killed) {
      list(run = run, kind = "oom", text = "Detected 1 oom-kill event(s)")
    }
  )
}

made_up_fleet <- function(count, killed = integer(), size = 20L) {
  bind_logs(lapply(seq_len(count), function(i) {
    made_up_run(paste0("r", i), size, start = i %% 7L, killed = i %in% killed)
  }))
}

# Many copies of one run, the first `killed` of them dead. Peaks rise with the
# run's number.
made_up_copies <- function(count, size = 20L, killed = 0L) {
  alive <- made_up_run(size = size)
  dead <- made_up_run(size = size, killed = TRUE)
  copy <- function(table, numbers) {
    number <- rep(numbers, each = nrow(table))
    table <- take_rows(table, rep(seq_len(nrow(table)), length(numbers)))
    table$run <- sprintf("r%d", number)
    if (!is.null(table$name)) table$name <- sprintf("worker_r%d", number)
    sizes <- grep("^(resident|tree_memory|peak$)", names(table))
    table[sizes] <- lapply(table[sizes], `*`, 0.5 + number / count / 2)
    table
  }
  do.call(new_log, Map(alive, dead, f = function(alive, dead) {
    Map(c, copy(dead, seq_len(killed)), copy(alive, (killed + 1L):count))
  }))
}

# A reading of the stack each second of a made-up run of 60: 15 s in read_data,
# 30 s in lm, which grows by 300 MB, and 15 s in predict.
with_stacks <- function(log, run = "a") {
  calls <- c("read_data", "fit_model > lm", "fit_model > predict")
  log$stacks <- new_table("stacks", list(
    run = run, time = log$runs$start[log$runs$run == run] + 1:60,
    call = rep(paste("main >", calls), c(15L, 30L, 15L)),
    resident = 1e8 + 1e7 * cumsum(rep(c(0, 1, 0), c(15L, 30L, 15L)))
  ))
  log
}

# A made-up run that goes on after its first task is refused memory, at 15 s.
made_up_fault <- function() {
  log <- made_up_run()
  log$phases$completed[1L] <- FALSE
  log$events <- new_table("events", list(
    run = "a", time = plot_epoch + 15, phase = "load", kind = "allocation",
    fatal = FALSE, bytes = 3e9, resource = "memory",
    message = "cannot allocate vector of size 2.8 Gb"
  ))
  log
}

# A shell that runs `sort | gzip`.
made_up_pipeline <- function() {
  log <- made_up_run(size = 10L)
  log$samples$tick <- 1:10
  log$samples$tree_memory <- log$samples$resident + 6e8
  log$samples$tree_cpu_seconds <- 1.75 * 1:10
  log$children <- new_table("children", list(
    run = "a", time = plot_epoch + rep(1:10, each = 2L), pid = 7:8,
    tick = rep(1:10, each = 2L), parent = 100L, command = c("sort", "gzip"),
    resident = c(5e8, 1e8), core = c(100, 25),
    cpu_seconds = rep(1:10, each = 2L) * c(1, 0.25)
  ))
  log
}

hostile_labels <- c(
  "</script><script>window.hacked = 1</script>",
  "<img src=x onerror=\"window.hacked = 1\">",
  "it's \"q\" & \\ %s <!-- a\nb \u4e2d\u00e9 \u2028"
)

local_device <- function(width = 7, height = 6, frame = parent.frame()) {
  grDevices::pdf(NULL, width, height)
  device <- grDevices::dev.cur()
  withr::defer(grDevices::dev.off(device), envir = frame)
}

# The strings that `code` draws, read back from an uncompressed PDF.
drawn_text <- function(code, width = 9, height = 7) {
  file <- withr::local_tempfile(fileext = ".pdf")
  grDevices::pdf(file, width, height, compress = FALSE, useKerning = FALSE)
  tryCatch(code, finally = grDevices::dev.off())
  lines <- iconv(readLines(file, warn = FALSE), "latin1", "UTF-8")
  text <- sub("^.* Tm \\((.*)\\) Tj$", "\\1", grep(" Tj$", lines, value = TRUE))
  gsub("\\\\(.)", "\\1", text)
}

expect_drawn <- function(code, text, ...) {
  missing <- setdiff(text, drawn_text(code, ...))
  testthat::expect_identical(missing, character())
}

# The points of one line of dashboard_data().
line_points <- function(data, panel, label) {
  lines <- data$lines
  id <- lines$line[lines$panel == panel & lines$label == label]
  data$points[data$points$line %in% id, ]
}
