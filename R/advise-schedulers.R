# How to write a request for each scheduler. A value that is NA is left out, so
# that the job script keeps its own.

format_whole <- function(x) {
  sprintf("%.0f", ceiling(x))
}

# `text` with `value` for its %s, or nothing.
if_known <- function(text, value, format = format_whole) {
  if (!is.na(value)) sprintf(text, format(value))
}

format_clock <- function(minutes) {
  sprintf("%02.0f:%02.0f", minutes %/% 60, minutes %% 60)
}

format_gibibytes <- function(mebibytes) {
  sub("[.]?0+$", "", sprintf("%.2f", round_up(mebibytes / 1024, 0.01)))
}

# Each scheduler has the `prefix` of its directives and the `options` that
# follow it, the arguments of its `crew` options, the name of a job's `output`
# in a folder, and a command to `submit` the `array` ranges that it accepts.
# Without a name, it takes the folder. M, mb and MB are 2^20 bytes to all four.
# crew.cluster pastes its numbers into the script, where PBS and LSF take only
# whole ones.
schedulers <- list(
  slurm = list(
    prefix = "#SBATCH", submit = "sbatch %s job.sh", output = "slurm-%j.out",
    array = function(from, to) {
      paste0("--array=", paste(format_ranges(from, to), collapse = ","))
    },
    options = function(mebibytes, cores, minutes) {
      c(
        if_known("--mem=%sM", mebibytes),
        if_known("--cpus-per-task=%s", cores),
        if_known("--time=%s:00", minutes, format_clock)
      )
    },
    crew = function(mebibytes, cores, minutes) {
      c(
        if_known("memory_gigabytes_required = %s", mebibytes, format_gibibytes),
        if_known("cpus_per_task = %s", cores),
        if_known("time_minutes = %s", minutes)
      )
    }
  ),
  pbs = list(
    prefix = "#PBS", submit = "qsub %s job.sh",
    # A range must end above its start, so one index takes a step past the end.
    array = function(from, to) {
      ifelse(
        from < to, sprintf("-J %d-%d", from, to),
        sprintf("-J %d-%d:2", from, from + 1L)
      )
    },
    options = function(mebibytes, cores, minutes) {
      chunk <- c(if_known(":ncpus=%s", cores), if_known(":mem=%smb", mebibytes))
      c(
        if (length(chunk) > 0L) paste(c("-l select=1", chunk), collapse = ""),
        if_known("-l walltime=%s:00", minutes, format_clock)
      )
    },
    # crew.cluster's `cores` becomes Torque's ppn, which OpenPBS refuses.
    crew = function(mebibytes, cores, minutes) {
      c(
        if_known("memory_gigabytes_required = %s", mebibytes / 1024),
        if_known("walltime_hours = %s", minutes / 60),
        script_lines(if_known("#PBS -l ncpus=%s", cores))
      )
    }
  ),
  lsf = list(
    prefix = "#BSUB", submit = "bsub %s < job.sh", output = "lsf-%J.out",
    array = function(from, to) {
      sprintf("-J \"job[%s]\"", paste(format_ranges(from, to), collapse = ","))
    },
    options = function(mebibytes, cores, minutes) {
      c(
        if_known("-M %sMB", mebibytes),
        if_known("-R \"rusage[mem=%sMB]\"", mebibytes),
        if_known("-n %s", cores),
        if (isTRUE(cores > 1)) "-R \"span[hosts=1]\"",
        if_known("-W %s", minutes, format_clock)
      )
    },
    crew = function(mebibytes, cores, minutes) {
      c(
        if_known("memory_gigabytes_limit = %s", mebibytes / 1024),
        if_known("memory_gigabytes_required = %s", mebibytes / 1024),
        if_known("cores = %s", cores),
        script_lines(
          if (isTRUE(cores > 1)) "#BSUB -R 'span[hosts=1]'",
          if_known("#BSUB -W %s", minutes, format_clock)
        )
      )
    }
  ),
  # Grid Engine multiplies memory by the slots. Its h_vmem limits address space,
  # and m_mem_free, which crew.cluster asks for, is not in the open-source ones.
  sge = list(
    prefix = "#$", submit = "qsub %s job.sh",
    array = function(from, to) paste("-t", format_ranges(from, to)),
    options = function(mebibytes, cores, minutes) {
      slot <- mebibytes / coalesce(cores, 1)
      c(
        if_known("-l mem_free=%sM", slot), if_known("-l h_rss=%sM", slot),
        if (isTRUE(cores > 1)) if_known("-pe smp %s", cores),
        if_known("-l h_rt=%s:00", minutes, format_clock)
      )
    },
    crew = function(mebibytes, cores, minutes) {
      slot <- mebibytes / coalesce(cores, 1)
      c(
        if_known("memory_gigabytes_limit = %s", slot, format_gibibytes),
        if (isTRUE(cores > 1)) if_known("cores = %s", cores),
        script_lines(
          if_known("#$ -l mem_free=%sM", slot),
          if_known("#$ -l h_rt=%s:00", minutes, format_clock)
        )
      )
    }
  )
)

script_lines <- function(...) {
  lines <- c(...)
  if (length(lines) > 1L) {
    sprintf("script_lines = c(%s)", toString(quoted(lines)))
  } else if (length(lines) == 1L) {
    paste("script_lines =", quoted(lines))
  }
}

format_ranges <- function(from, to) {
  ifelse(from == to, sprintf("%d", from), sprintf("%d-%d", from, to))
}

# Calls a scheduler's `options` or `crew` with one row of requests.
spell_request <- function(scheduler, part, request) {
  as.character(schedulers[[scheduler]][[part]](
    ceiling(request$memory / mebibyte),
    if (isFALSE(request$cores_known)) NA else request$cores,
    if (isFALSE(request$seconds_known)) NA else ceiling(request$seconds / 60)
  ))
}

# The schedulers to write for: those asked for, or the one that ran the jobs.
advice_schedulers <- function(advice, scheduler = NULL) {
  ran <- c(stats::na.omit(advice[["scheduler"]]), "slurm")
  check_choice(
    scheduler %||% attr(advice, "print_for") %||% ran[1L],
    names(schedulers),
    several = TRUE
  )
}

# One request that suits every row of `requests`.
widest_request <- function(requests) {
  list(
    memory = largest(requests$memory), cores = largest(requests$cores),
    seconds = largest(requests$seconds),
    cores_known = !FALSE %in% requests$cores_known,
    seconds_known = !FALSE %in% requests$seconds_known
  )
}

# The lines to paste into a job script, which suit every row of `advice`.
advice_directives <- function(advice, scheduler = NULL) {
  lines <- lapply(advice_schedulers(advice, scheduler), function(name) {
    options <- spell_request(name, "options", widest_request(advice))
    sprintf("%s %s", schedulers[[name]]$prefix, options)
  })
  unlist(lines)
}

# A call of an R function, with an argument on each line. An argument can be
# several lines itself.
format_call <- function(name, arguments) {
  arguments <- as.list(arguments)
  lines <- lapply(seq_along(arguments), function(i) {
    lines <- paste0("  ", arguments[[i]])
    last <- length(lines)
    replace(lines, last, paste0(lines[last], if (i < length(arguments)) ","))
  })
  c(paste0(name, "("), unlist(lines), ")")
}
