#' @rdname log_advise
#' @export
print.autometric_advice <- function(x, scheduler = NULL, ...) {
  needed <- outer(c("memory", "cores", "seconds"), advice_columns, paste0)
  if (nrow(x) == 0L) {
    writeLines("No runs to base advice on.")
    return(invisible(x))
  }
  if (nrow(x) > 1L || !all(c(needed, "runs", "margin") %in% names(x))) {
    return(print(as.data.frame(x), ...))
  }
  scheduler <- check_choice(
    scheduler %||% attr(x, "print_for") %||%
      fill_in(x[["scheduler"]] %||% NA, "slurm"),
    names(directives),
    several = TRUE
  )
  heading <- sprintf(
    "%s, from %s, with a margin of %s on memory and time:",
    if (isTRUE(x[["lower_bound"]])) "Request at least this" else "Request this",
    format_plural(x$runs, "run"), format_percent(x$margin)
  )
  requests <- lapply(scheduler, function(name) {
    format_request(name, x$memory, x$cores, x$seconds)
  })
  writeLines(c(
    heading, "", format_advice_table(x),
    if (length(attr(x, "notes")) > 0L) {
      c("", strwrap(attr(x, "notes"), getOption("width")))
    },
    unlist(requests)
  ))
  invisible(x)
}

advice_columns <- c(
  advice = "", used = "_used", requested = "_requested", wasted = "_wasted"
)

# Schedulers count in powers of two, so a request of 4G reads as 4 GiB.
format_binary <- function(x) {
  units <- c(MiB = 2^20, GiB = 2^30, TiB = 2^40)
  unit <- units[max(findInterval(x, units), 1L)]
  if (is.na(x)) "-" else paste(format_count(signif(x / unit, 3L)), names(unit))
}

format_advice_table <- function(x) {
  cells <- lapply(advice_columns, function(suffix) {
    figures <- unlist(x[paste0(c("memory", "cores", "seconds"), suffix)])
    if (all(is.na(figures))) {
      NULL
    } else if (suffix == "_wasted") {
      format_percent(figures)
    } else {
      c(
        format_binary(figures[1L]), format_figure(round(figures[2L], 1L)),
        format_seconds(figures[3L])
      )
    }
  })
  columns <- c(list(` ` = c("memory", "cores", "time")), Filter(length, cells))
  format_columns(columns, left = seq_along(columns) == 1L)
}

# The directives of one scheduler and the call for crew.cluster, each after a
# blank line. What the logs could not tell is left out.
format_request <- function(scheduler, memory, cores, seconds) {
  request <- directives[[scheduler]](
    mebibytes = ceiling(memory / mebibyte), cores = cores,
    minutes = ceiling(seconds / 60)
  )
  known <- function(text) text[!grepl("NA", text, fixed = TRUE)]
  options <- known(paste(" ", names(request$crew), "=", request$crew))
  c(
    "", known(request$lines), "",
    paste0("crew.cluster::crew_options_", scheduler, "("),
    paste0(options, ifelse(seq_along(options) < length(options), ",", "")),
    ")"
  )
}

format_whole <- function(x) {
  sprintf("%.0f", ceiling(x))
}

format_clock <- function(minutes) {
  sprintf("%02.0f:%02.0f", minutes %/% 60, minutes %% 60)
}

format_gibibytes <- function(mebibytes) {
  sprintf("%g", round_up(mebibytes / 1024, 0.01))
}

# M, mb and MB are 2^20 bytes to all four. crew.cluster pastes its gigabytes and
# hours into the script, where PBS and LSF take only whole numbers, and has no
# option for time under LSF or Grid Engine.
directives <- list(
  slurm = function(mebibytes, cores, minutes) {
    list(
      lines = c(
        paste0("#SBATCH --mem=", format_whole(mebibytes), "M"),
        paste0("#SBATCH --cpus-per-task=", format_whole(cores)),
        paste0("#SBATCH --time=", format_clock(minutes), ":00")
      ),
      crew = c(
        memory_gigabytes_required = format_gibibytes(mebibytes),
        cpus_per_task = format_whole(cores),
        time_minutes = format_whole(minutes)
      )
    )
  },
  pbs = function(mebibytes, cores, minutes) {
    chunk <- c(
      if (!is.na(cores)) paste0(":ncpus=", format_whole(cores)),
      if (!is.na(mebibytes)) paste0(":mem=", format_whole(mebibytes), "mb")
    )
    list(
      lines = c(
        paste(c("#PBS -l select=1", chunk), collapse = ""),
        paste0("#PBS -l walltime=", format_clock(minutes), ":00")
      ),
      crew = c(
        memory_gigabytes_required = format_whole(mebibytes / 1024),
        cores = format_whole(cores),
        walltime_hours = format_whole(minutes / 60)
      )
    )
  },
  lsf = function(mebibytes, cores, minutes) {
    memory <- paste0(format_whole(mebibytes), "MB")
    time <- paste("#BSUB -W", format_clock(minutes))
    list(
      lines = c(
        paste("#BSUB -M", memory),
        paste0("#BSUB -R \"rusage[mem=", memory, "]\""),
        paste("#BSUB -n", format_whole(cores)),
        if (isTRUE(cores > 1)) "#BSUB -R \"span[hosts=1]\"",
        time
      ),
      crew = c(
        memory_gigabytes_limit = format_whole(mebibytes / 1024),
        memory_gigabytes_required = format_whole(mebibytes / 1024),
        cores = format_whole(cores),
        script_lines = quoted(time)
      )
    )
  },
  # Grid Engine multiplies memory by the slots. Its h_vmem limits address space.
  sge = function(mebibytes, cores, minutes) {
    slot <- mebibytes / fill_in(cores, 1)
    time <- paste0("#$ -l h_rt=", format_clock(minutes), ":00")
    list(
      lines = c(
        paste0("#$ -l ", c("m_mem_free=", "h_rss="), format_whole(slot), "M"),
        if (isTRUE(cores > 1)) paste("#$ -pe smp", format_whole(cores)),
        time
      ),
      crew = c(
        memory_gigabytes_limit = format_gibibytes(slot),
        memory_gigabytes_required = format_gibibytes(slot),
        cores = if (isTRUE(cores > 1)) format_whole(cores),
        script_lines = quoted(time)
      )
    )
  }
)

# The lines to paste into a job script, for the first row of `advice`.
advice_directives <- function(advice, scheduler = NULL) {
  scheduler <- scheduler %||% fill_in(advice$scheduler[1L], "slurm")
  lines <- directives[[scheduler]](
    ceiling(advice$memory[1L] / mebibyte), advice$cores[1L],
    ceiling(advice$seconds[1L] / 60)
  )$lines
  lines[!grepl("NA", lines, fixed = TRUE)]
}

# One sentence for each row of `advice`.
advice_sentence <- function(advice) {
  sprintf(
    "Request %s%s of memory.", ifelse(advice$lower_bound, "at least ", ""),
    vapply(advice$memory, format_binary, "")
  )
}
