# What the system and the scheduler say about a process.

# The job that a scheduler's variables describe: this process's, or those in a
# named character vector. Sizes are in bytes and times in seconds.
scheduler_job <- function(variables = NULL) {
  known <- variables[!is.na(variables)]
  names <- if (!is.null(variables)) as.character(names(known))
  fields <- core_value(core_scheduler_job, names, as.character(known))
  fields[!nzchar(fields)] <- NA
  numbers <- as.double(fields[5:8])
  list(
    scheduler = fields[1L], job = fields[2L], array_job = fields[3L],
    array_task = fields[4L], cores_requested = numbers[1L],
    memory_requested = numbers[2L], time_limit = numbers[3L] / 1e6,
    deadline = numbers[4L] / 1e6
  )
}

# For each run, whether its process is alive; NA where this host cannot tell.
process_state <- function(runs, here = cpp_host_identity(),
                          now = as.double(Sys.time())) {
  alive <- rep(NA, nrow(runs))
  if (!log_support() || nrow(runs) == 0L) {
    return(alive)
  }
  column <- function(name) runs[[name]] %||% rep(NA, nrow(runs))
  boot <- column("boot")
  namespace <- column("pid_namespace")
  start <- column("process_start")
  same_name <- runs$host %in% here$host
  knows_boot <- !is.na(boot) & nzchar(here$boot)
  # A container has the kernel's boot id, whatever its host name.
  local <- ifelse(knows_boot, boot %in% here$boot, same_name) & !is.na(runs$pid)
  nested <- local & (namespace != here$pid_namespace) %in% TRUE

  # Another machine can have our name, but then its log goes on.
  rebooted <- same_name & !local & as.double(runs$end) < now - here$uptime
  alive[which(rebooted & knows_boot)] <- FALSE
  at <- which(local & !nested)
  alive[at] <- process_is_alive(
    runs$pid[at], start[at], now - as.double(runs$start[at])
  )
  if (any(nested)) {
    alive[nested] <- nested_process_is_alive(
      runs$pid[nested], start[nested], namespace[nested], here$sees_all
    )
  }
  alive
}

# Older logs have no start time. There, a process that is younger than the run
# has only been given the same id.
process_is_alive <- function(pid, start, run_age) {
  found <- vapply(pid, cpp_find_process, double(3L))
  is_same <- ifelse(
    is.na(start), found[3L, ] >= run_age - 2, found[2L, ] == start
  )
  found[1L, ] == 1 & is_same
}

# A process in another pid namespace shows here under another id, if at all.
# When one process of its namespace shows, all do.
nested_process_is_alive <- function(pid, start, namespace, sees_all) {
  seen <- matrix(cpp_nested_processes(), nrow = 3L)
  key <- function(pid, start) sprintf("%.0f %.0f", as.double(pid), start)
  match <- match(key(pid, start), key(seen[1L, ], seen[2L, ]))
  is_known <- !is.na(start) & (sees_all | namespace %in% seen[3L, ])
  ifelse(!is.na(match), TRUE, ifelse(is_known, FALSE, NA))
}
