# What the samples say: how near memory was to its limit, whom the kernel
# killed, and whether the process was doing anything.

# Memory polling writes within a sixth of the headroom, so a real kill is logged
# well above this share of the limit.
near_share <- 0.85

# A workstation's memory is often that full without any harm.
near_node_share <- 0.95

# A sample this full shows who was using up the memory before a kill.
filling_share <- 0.6

# The main process's samples by run and time, with the memory of its tree
# (`own`), what counts against its limit (`use`), and the node's (`node_use`).
main_samples <- function(log) {
  samples <- log$samples
  id <- match(samples$run, log$runs$run)
  pid <- log$runs$pid[id]
  rows <- which(
    !is.na(id) & (is.na(pid) | is.na(samples$pid) | samples$pid == pid)
  )
  rows <- rows[order(id[rows], samples$time[rows], method = "radix")]
  id <- id[rows]
  column <- function(name) unclass(samples[[name]])[rows]
  own <- pmax(column("tree_memory"), column("resident"), na.rm = TRUE)
  # A cgroup is charged for what the kernel cannot reclaim, which is what kills.
  in_group <- log$runs$limit_source %in% c("cgroup", "job object")
  list(
    id = id, size = nrow(log$runs), column = column, time = column("time"),
    own = own, alive = column("status") %in% c(0L, NA),
    use = coalesce(replace(column("cgroup_memory"), !in_group[id], NA), own),
    node_use = log$runs$node_memory[id] - column("node_available")
  )
}

sample_evidence <- function(log) {
  main <- main_samples(log)
  live <- which(main$alive & !is.na(main$use))
  last_of <- function(rows) {
    as.integer(group_last(rows, regroup(main, main$id[rows])))
  }
  last <- last_of(live)
  before <- last_of(live[live != last[main$id[live]]])
  pace <- function(x) {
    ratio(x[last] - x[before], main$time[last] - main$time[before])
  }
  list(
    use = main$use[last],
    own = main$own[last],
    node_use = main$node_use[last],
    most_use = group_max(main$use[live], regroup(main, main$id[live])),
    use_pace = pace(main$use),
    own_pace = pace(main$own),
    node_pace = pace(main$node_use),
    sampled_at = main$time[last],
    sampled_phase = main$column("phase")[last],
    active_at = last_activity(main, live, log$runs$interval),
    vanished = group_any(!main$alive, main)
  )
}

# When each run last used CPU or did I/O, beyond what recording itself takes. NA
# if its samples do not say.
last_activity <- function(main, live, interval) {
  cpu <- coalesce(main$column("tree_cpu_seconds"), main$column("cpu_seconds"))
  live <- live[!is.na(cpu[live])]
  rise <- function(x) x[live] - lag(x[live])
  seconds <- rise(main$time)
  ticks <- pmax(seconds / interval[main$id[live]], 1, na.rm = TRUE)
  bytes <- rise(main$column("read_bytes") + main$column("write_bytes"))
  quiet <- rise(main$id) == 0L & rise(cpu) <= 0.02 * seconds + 0.002 * ticks &
    !(bytes > 1e4 * pmax(seconds, ticks)) %in% TRUE
  active <- live[!quiet %in% TRUE]
  group_max(main$time[active], regroup(main, main$id[active]))
}

# A row for each rise in a count of kills: the `run` (a row of `runs`) that saw
# it, `time`, `phase`, `count`, whether it is the node's count (`on_node`), and
# whether the process killed can have been one of the run's (`own`).
memory_kills <- function(log) {
  runs <- log$runs
  main <- main_samples(log)
  rises <- function(name) {
    count <- main$column(name)
    rows <- which(!is.na(count))
    earlier <- replace(lag(count[rows]), !duplicated(main$id[rows]), 0)
    replace(numeric(length(count)), rows, pmax(count[rows] - earlier, 0))
  }
  in_cgroup <- rises("oom_kills")
  on_node <- rises("node_oom_kills")
  # The end record has the final count.
  unseen <- runs$oom_kills - coalesce(group_sum(in_cgroup, main), 0)
  late <- which(unseen > 0 & !run_omits(runs, c("end", "samples")))
  rows <- which(in_cgroup > 0 | on_node > 0)
  kills <- new_frame(list(
    run = c(main$id[rows], late),
    time = c(main$time[rows], as.double(runs$end[late])),
    phase = c(main$column("phase")[rows], rep(NA_character_, length(late))),
    count = c(ifelse(in_cgroup > 0, in_cgroup, on_node)[rows], unseen[late]),
    on_node = c(in_cgroup[rows] == 0, logical(length(late)))
  ))
  if (nrow(kills) == 0L) {
    return(c(kills, list(own = logical())))
  }

  # The fullest moment since the kill before shows who held the memory.
  is_node <- !is.na(main$node_use)
  full <- ifelse(is_node, main$node_use, main$use)
  room <- ifelse(is_node, runs$node_memory[main$id], runs$memory_limit[main$id])
  kill <- last_before(kills$run, -kills$time, main$id, -main$time)
  ranked <- order(full, na.last = NA)
  fullest <- function(rows) {
    as.integer(group_last(rows, list(id = kill[rows], size = nrow(kills))))
  }
  # In the sample that counts a kill, the victim has left the tree while its
  # pages may still be charged. A sample is not read in an instant, so the one
  # before can show that too.
  descendants <- main$own - main$column("resident")
  left_when_full <- lag(main$id) == main$id &
    lag(full) >= filling_share * room &
    lag(descendants) - descendants >= 0.1 * room
  before_count <- intersect(rows - 1L, which(left_when_full))
  top <- fullest(setdiff(ranked, c(rows, before_count)))
  share <- function(bytes) bytes[top] / room[top]
  # Shared libraries, and the pages that a fork began with, may be charged to
  # another cgroup.
  first <- match(main$id, replace(main$id, is.na(full - main$own), NA))
  others <- full - main$own + pmax(main$own - full, 0)[first]
  held_by_others <- share(full) >= filling_share & share(others) >= 0.25 &
    share(descendants) < 0.1 & !is.na(main$column("tree_memory")[top])
  children_cpu <- main$column("tree_cpu_seconds") - main$column("cpu_seconds")
  childless <- children_cpu[rows][seq_len(nrow(kills))] < 0.005
  kills$own <- !(held_by_others | childless) %in% TRUE
  # The node's count includes kills under the limits of other cgroups.
  was_full <- (full / room)[fullest(ranked)] >= near_share
  kills <- take_rows(kills, which(!kills$on_node | was_full))
  as.list(take_rows(kills, order(kills$run, kills$time)))
}

add_kill_evidence <- function(evidence) {
  kills <- evidence$kills
  runs <- list(id = kills$run, size = length(evidence$run))
  last <- as.integer(group_last(seq_along(kills$run), runs))
  evidence$killed_at <- kills$time[last]
  evidence$killed_on_node <- kills$on_node[last] %in% TRUE
  evidence$child_killed_at <- group_max(
    replace(kills$time, !kills$own, NA), runs
  )
  evidence
}

# Adds `near`, whether the run's memory alone suggests a kill; `on_node`,
# whether it is the node's that was short; and `killed_at_end`, whether the
# kernel killed just as the run stopped.
add_memory_pressure <- function(e) {
  growth <- ifelse(e$sampled_at >= e$phase_start, e$own - e$phase_resident, NA)
  is_near <- function(use, limit, pace, share) {
    seconds_left <- ifelse(pace > 0, (limit - use) / pace, Inf)
    # At this pace the headroom goes before the next poll or two.
    full <- use >= share * limit |
      use >= (share - 0.1) * limit & seconds_left < 0.05
    # The kernel kills the largest process, so others' memory is not enough.
    at_fault <- e$own >= 0.5 * use | growth > 0.05 * limit |
      seconds_left < 1 & (e$own_pace > 0 | is.na(e$job) & is.na(e$parent))
    (full & at_fault) %in% TRUE
  }
  node_full <- is_near(e$node_use, e$node_memory, e$node_pace, near_node_share)
  limit_full <- is_near(e$use, e$memory_limit, e$use_pace, near_share)
  # R keeps its garbage between tasks, so a worker can rest near the limit.
  e$resting <- e$between_tasks & !(growth > 0.05 * e$memory_limit) %in% TRUE
  e$share <- e$use / e$memory_limit
  e$near <- (limit_full | node_full) & !e$resting
  e$on_node <- e$limit_source %in% "node" | e$killed_on_node |
    node_full & !limit_full
  # A large process takes seconds to be torn down.
  grace <- ifelse((e$own >= 0.5 * e$memory_limit) %in% TRUE, 10, 3)
  e$killed_at_end <- (e$end - e$killed_at <= grace) %in% TRUE
  idle_since <- pmax(e$active_at, e$phase_start, na.rm = TRUE)
  e$idle_seconds <- e$sampled_at - idle_since
  e$idle_seconds[is.na(e$active_at)] <- NA
  e
}

# A process cannot log its own kill, but one that outlives it in the same cgroup
# can. Adds `witnessed` (a kill was counted as the run stopped), `by_parent`
# (its parent counted that) and `spared` (a count shows that it was not killed).
add_witnesses <- function(e) {
  kills <- e$kills
  rows <- seq_along(e$run)
  # A fork that is past its task is still at work, on its result.
  silent <- !e$ended & e$records_end & (!e$resting | e$fork) &
    !e$signal_is_fatal
  first_kill_after <- function(kill_group, group) {
    kill <- last_before(kill_group, -kills$time, group, 0.5 - e$end)
    due <- e$end + e$interval + e$interval[kills$run[kill]] + 2
    fits <- silent & kills$run[kill] != rows & kills$time[kill] <= due
    replace(kill, !fits %in% TRUE, NA)
  }
  cgroup <- paste(e$host, e$job, e$memory_limit)
  parent <- replace(e$parent_row, which(cgroup[e$parent_row] != cgroup), NA)
  by_parent <- first_kill_after(kills$run, parent)
  kill <- coalesce(by_parent, first_kill_after(cgroup[kills$run], cgroup))

  # Of the runs that stopped then, the kernel killed the largest.
  ranked <- order(kill, -e$own)
  rank <- (rows - match(kill[ranked], kill[ranked]) + 1L)[order(ranked)]
  e$witnessed <- (rank <= kills$count[kill]) %in% TRUE
  alone <- tabulate(kill, length(kills$run))[kill] <= kills$count[kill]
  e$by_parent <- e$witnessed & !is.na(by_parent) & (e$near | alone)
  e$on_node <- e$on_node | e$witnessed & kills$on_node[kill] %in% TRUE
  outlived <- e$end[parent] > e$end + ifelse(e$ended[parent], 0, e$interval + 1)
  counted_none <- silent & outlived & !is.na(e$oom_kills[parent]) & is.na(kill)
  outranked <- !is.na(by_parent) & !e$witnessed
  # The runner outlives its command.
  own_count <- e$ended & !is.na(e$oom_kills) & !e$killed_at_end
  # Only the kernel's kills are counted, and a scheduler may do its own.
  e$spared <- (counted_none | outranked | own_count) %in% TRUE &
    !e$limit_source %in% "scheduler"
  e
}
