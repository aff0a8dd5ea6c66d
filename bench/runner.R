# What the native runner costs: time added to a command, its own memory, and CPU
# per sample beside prmon on the same tree. Linux only.
#
#   Rscript bench/runner.R
#
# prmon is taken from the PATH or the tool folder, and skipped if absent.

source("bench/trials.R")
# R's own search path would slow the start of every program.
Sys.unsetenv("LD_LIBRARY_PATH")
script <- system.file("exec", "autometric", package = "autometric")
runner <- system.file("bin", "autometric-run", package = "autometric")
folder <- tempfile("bench-")
dir.create(folder)
setwd(folder)

find_prmon <- function() {
  cache <- Sys.getenv("XDG_CACHE_HOME", "~/.cache")
  tools <- Sys.getenv("AUTOMETRIC_TOOLS", file.path(cache, "autometric-tools"))
  found <- c(Sys.which("prmon"), file.path(tools, "conda", "bin", "prmon"))
  path.expand(found[file.exists(found)][1L])
}

# A trial of `calls` runs of /bin/true behind `prefix`, in milliseconds each.
calls_behind <- function(prefix, calls = 20L) {
  loop <- sprintf("for i in $(seq %d); do %s /bin/true; done", calls, prefix)
  function() {
    on.exit(unlink(".autometric", recursive = TRUE))
    1000 * time_of(system(loop)) / calls # nolint: object_usage_linter.
  }
}

report_added_time <- function() {
  link <- suppressMessages(autometric::log_link(folder, native = TRUE))
  ways <- list(
    bare = calls_behind(""),
    "native link" = calls_behind(paste(shQuote(link), "run -q")),
    "script" = calls_behind(paste(shQuote(script), "run -q"))
  )
  times <- paired_trials(ways, 15L, TRUE) # nolint: object_usage_linter.
  for (way in rownames(times)[-1L]) {
    added <- times[way, ] - times["bare", ]
    cat(sprintf(
      "%-11s adds %.1f ms (%.1f ms of CPU) to a command that takes %.1f ms\n",
      way, added[["seconds"]], added[["cpu_seconds"]], times["bare", "seconds"]
    ))
  }
}

# All threads of the process, from the scheduler's nanosecond counts.
cpu_seconds <- function(pid) {
  files <- Sys.glob(sprintf("/proc/%d/task/*/schedstat", pid))
  sum(vapply(files, scan, numeric(1L), n = 1L, quiet = TRUE)) / 1e9
}

peak_megabytes <- function(pid) {
  status <- readLines(sprintf("/proc/%d/status", pid))
  line <- grep("^VmHWM", status, value = TRUE)
  1024 * as.double(gsub("\\D", "", line)) / 1e6
}

# R processes that hold 40 MB each and wake ten times a second, so that no
# monitor can skip them as idle.
start_tree <- function(workers) {
  code <- "x <- numeric(5e6) + 1; repeat Sys.sleep(0.1)"
  loop <- "for i in $(seq $2); do \"$0\" -e \"$1\" & done; wait"
  tree <- processx::process$new(
    "sh", c("-c", loop, file.path(R.home("bin"), "Rscript"), code, workers),
    cleanup_tree = TRUE
  )
  Sys.sleep(2 + workers / 4)
  tree
}

# Both monitors watch the one tree at the same time. Start-up is left out.
watch_tree <- function(workers, prmon, seconds = 15) {
  tree <- start_tree(workers)
  on.exit(tree$kill_tree())
  pid <- tree$get_pid()
  name <- paste0(c("ours", "prmon", "prmon-fast"), workers, ".txt")
  commands <- list(
    autometric = c(runner, "-q", "--log", name[1L], "--pid", pid),
    prmon = c(prmon, "-i", "1", "-f", name[2L], "-p", pid),
    "prmon -m" = c(prmon, "-i", "1", "-m", "-f", name[3L], "-p", pid)
  )
  if (is.na(prmon)) commands <- commands[1L]
  monitors <- lapply(commands, function(words) {
    processx::process$new(words[1L], words[-1L])
  })
  on.exit(for (monitor in monitors) monitor$kill(), add = TRUE)
  pids <- vapply(monitors, function(monitor) monitor$get_pid(), integer(1L))
  read_costs <- function() {
    count <- function(file) sum(grepl("^(__AUTO|[0-9])", readLines(file)))
    rbind(
      cpu = vapply(pids, cpu_seconds, numeric(1L)),
      samples = vapply(name[seq_along(pids)], count, numeric(1L))
    )
  }
  Sys.sleep(3.5)
  before <- read_costs()
  Sys.sleep(seconds)
  used <- read_costs() - before
  list(
    ms = 1000 * used["cpu", ] / used["samples", ],
    megabytes = vapply(pids, peak_megabytes, numeric(1L))
  )
}

report_own_memory <- function() {
  process <- processx::process$new(
    runner, c("-s", "0.1", "-c", "all", "sh", "-c", "seq 1000000; sleep 9"),
    cleanup_tree = TRUE
  )
  on.exit(process$kill_tree())
  Sys.sleep(2)
  cat(sprintf(
    "The runner peaks at %.1f MB while capturing output\n",
    peak_megabytes(process$get_pid())
  ))
}

report_added_time()
report_own_memory()
for (workers in c(1L, 16L)) {
  cost <- watch_tree(workers, find_prmon())
  cat(sprintf("A shell and %d R processes:\n", workers))
  cat(sprintf(
    "  %-10s %6.2f ms of CPU a sample (%4.1f times ours), peak %.1f MB\n",
    names(cost$megabytes), cost$ms, cost$ms / cost$ms[1L], cost$megabytes
  ), sep = "")
}
