# Whether a run that has no end on record is still going. This is the one step
# of a diagnosis that looks beyond the log: at the processes, the clock and the
# file.

# How many seconds a live run's last record can lag. A network file system shows
# another host's writes only once that host flushes them, every half minute.
allowed_silence <- function(interval, remote = FALSE) {
  3 * interval + ifelse(remote, 60, 10)
}

# The longest that a diagnosis waits to see whether a file grows.
longest_wait_seconds <- 6

# Adds `alive`, which is NA where the process cannot be seen from here, and
# `fresh`, whether such a run's log is still being written.
add_liveness <- function(e, runs, now = as.double(Sys.time())) {
  # A process is still there while it dumps its core.
  open <- !e$ended & !e$vanished & !e$signal_is_fatal & !is.na(e$end)
  e$alive <- rep(NA, length(open))
  e$alive[open] <- process_state(take_rows(runs, which(open)))
  said_dead <- e$lines$killed$sure | e$lines$cancelled$found |
    e$lines$time_limit$found | e$lines$memory_limit$found | e$recorded_error
  rows <- which(open & is.na(e$alive) & !said_dead)
  e$fresh <- logical(length(open))
  e$fresh[rows] <- is_fresh(
    lapply(e[c("file", "end", "interval", "near", "records_end")], `[`, rows),
    now
  )
  e
}

is_fresh <- function(runs, now) {
  files <- new_groups(list(runs$file))
  written <- as.double(file.mtime(runs$file[files$first]))[files$id]
  # The writer's clock may be ahead of ours.
  silence <- now - pmin(runs$end, written, na.rm = TRUE)
  remote <- silence < allowed_silence(runs$interval, remote = TRUE)
  remote[remote] <- is_on_network(runs$file[remote])
  fresh <- silence < allowed_silence(runs$interval, remote)

  # The next tick settles two doubts. A file that was just written, yet holds
  # old times, is a copy or comes from a clock that is behind. And a fresh log
  # may be that of a run that has only just died.
  behind <- !fresh & runs$records_end & now - written < runs$interval + 0.5 &
    runs$end == group_max(runs$end, files)[files$id]
  failing <- fresh & !remote & !is.na(written) &
    runs$interval < longest_wait_seconds &
    (silence > runs$interval + 0.5 | runs$near)
  doubtful <- which(behind | failing)
  due <- ifelse(silence < runs$interval, runs$interval - silence, 0)
  due[which(behind)] <- runs$interval[which(behind)]
  fresh[doubtful] <- files_grow(
    runs$file[doubtful], max(due[doubtful], 0) + 0.5
  )
  fresh
}

files_grow <- function(files, seconds) {
  before <- file.size(files)
  grown <- logical(length(files))
  deadline <- Sys.time() + min(seconds, longest_wait_seconds)
  while (!all(grown) && Sys.time() < deadline) {
    Sys.sleep(0.05)
    grown <- (file.size(files) > before) %in% TRUE
  }
  grown
}

# Where the mounts are not known, any file may be.
is_on_network <- function(files, mounts = "/proc/self/mounts") {
  if (!file.exists(mounts)) {
    return(rep(TRUE, length(files)))
  }
  fields <- strsplit(readLines(mounts, warn = FALSE), " ", useBytes = TRUE)
  points <- sub("/?$", "/", vapply(fields, `[`, "", 2L), useBytes = TRUE)
  types <- vapply(fields, `[`, "", 3L)
  shared <- grepl("^(nfs|lustre|gpfs|beegfs|ceph|cifs|smb|panfs|weka)", types)
  paths <- normalizePath(coalesce(files, ""), mustWork = FALSE)
  remote <- logical(length(files))
  # The innermost mount decides.
  for (mount in order(nchar(points, "bytes"))) {
    remote[startsWith(paths, points[mount])] <- shared[mount]
  }
  remote
}
