# Runs a seeded mix of endings, each in a fork of this process and a cgroup of
# its own, with its output thrown away. plan.csv says what each NAME.log should
# give.
library(autometric)
source("/guest/mix-endings.R")
v2 <- Sys.getenv("GUEST_CGROUPS") == "v2"
set.seed(as.integer(commandArgs(trailingOnly = TRUE)) + v2)

# Every ending comes once, and the rest are drawn.
count <- 54L
kinds <- c(names(endings), sample(names(endings), count - length(endings)))
plan <- do.call(rbind, lapply(endings[kinds], function(ending) {
  limits <- ending$limits %||% c("own", "ancestor", "none")
  data.frame(
    verdict = ending$verdict, faults = ending$faults %||% 0L,
    kills = ending$kills %||% FALSE,
    limit = limits[sample.int(length(limits), 1L)],
    megabytes = ending$megabytes %||% sample(70:100, 1L),
    seconds = sample(c(0.5, 1, 5), 1L)
  )
}))
plan$kind <- kinds
plan$name <- sprintf("%02d-%s", seq_along(kinds), kinds)

top <- if (v2) "/sys/fs/cgroup" else "/sys/fs/cgroup/memory"
group_of <- function(case) {
  file.path(top, case$name, if (case$limit == "ancestor") "task" else ".")
}

make_group <- function(case) {
  limited <- file.path(top, case$name)
  dir.create(limited)
  if (case$limit != "none") {
    file <- if (v2) "memory.max" else "memory.limit_in_bytes"
    cat(paste0(case$megabytes, "M"), file = file.path(limited, file))
  }
  if (case$limit == "ancestor") {
    if (v2) cat("+memory", file = file.path(limited, "cgroup.subtree_control"))
    dir.create(group_of(case))
  }
}

members <- function(case) {
  as.integer(readLines(file.path(group_of(case), "cgroup.procs")))
}

kernel_kills <- function(case) {
  file <- if (v2) "memory.events" else "memory.oom_control"
  lines <- readLines(file.path(group_of(case), file))
  as.integer(sub(".* ", "", grep("^oom_kill ", lines, value = TRUE)))
}

# The fork is not inside any handler, so an error halts it as it would a script.
start <- function(case) {
  make_group(case)
  child <- parallel:::mcfork(estranged = TRUE)
  is_fork <- inherits(child, "masterProcess")
  pid <- if (is_fork) Sys.getpid() else child$pid
  # Both move it, so that neither goes on before it is there.
  cat(pid, file = file.path(group_of(case), "cgroup.procs"))
  if (!is_fork) {
    return(pid)
  }
  parallel:::closeStdout(TRUE)
  parallel:::closeStderr(TRUE)
  # nolint start: object_usage_linter. mix-endings.R defines `endings`.
  endings[[case$kind]]$run(case)
  # nolint end
  quit("no")
}

# What fills the node, or half of it, must not meet the others.
plan$alone <- plan$limit == "none" & plan$kills | plan$megabytes > 100
plan$counted <- NA_integer_
cases <- lapply(seq_len(count), function(row) as.list(plan[row, ]))
running <- integer()
reap <- function(most) {
  while (length(running) > most) {
    Sys.sleep(0.3)
    for (row in as.integer(names(running))) {
      left <- members(cases[[row]])
      if (running[[as.character(row)]] %in% left) next
      plan$counted[row] <<- kernel_kills(cases[[row]])
      tools::pskill(left, tools::SIGKILL)
      running <<- running[names(running) != row]
      utils::write.csv(plan, "plan.csv", row.names = FALSE)
    }
  }
}

# What is loaded here once need not be loaded by every fork. No run is started
# here, since a fork would take the cgroup that this process had found.
invisible(lapply(c("parallel", "tools", "utils"), loadNamespace))
invisible(c(tools::pskill, tools::SIGKILL, utils::write.csv))
invisible(eapply(asNamespace("autometric"), is.null))
invisible(c(system2("true"), gc()))

for (row in order(plan$alone, stats::runif(count))) {
  reap(if (plan$alone[row]) 0L else 2L)
  running[as.character(row)] <- start(cases[[row]])
}
reap(0L)
