# How many percent, bytes or seconds make each unit of log_read(). The first is
# the default.
read_units <- list(
  cpu = c(percentage = 1, fraction = 100),
  memory = c(megabytes = 1e6, bytes = 1, kilobytes = 1e3, gigabytes = 1e9),
  time = c(seconds = 1, minutes = 60, hours = 3600, days = 86400)
)

no_samples <- list(
  version = character(), phase = character(), pid = integer(),
  name = character(), status = integer(), time = double(), core = double(),
  cpu = double(), resident = double(), virtual = double()
)

#' Read the samples of a log
#'
#' Reads the samples in log files into one data frame, in the order in which
#' they stand. [log_load()] reads everything else that a log holds too.
#'
#' @section What can be read:
#' Records are picked out of any other text, such as the output of a job. They
#' may come from any version of the package and from several writers, with
#' `srun --label` or time prefixes, colours, any line ending, in UTF-8 or
#' UTF-16, compressed with gzip, bzip2 or xz, or in a CSV or JSON export from
#' CloudWatch. FIFOs, devices and broken links are passed over.
#'
#' A damaged record is skipped and costs nothing else. One warning, of class
#' `autometric_damaged_warning`, gives the count and the files. A path that
#' does not exist is a warning too, and an error if none does.
#'
#' @param path Files and folders. Folders are searched recursively.
#' @param units_cpu Unit of `core` and `cpu`.
#' @param units_memory Unit of `resident` and `virtual`, in powers of ten.
#' @param units_time Unit of `time`.
#' @param hidden Whether to read files and folders whose names begin with a dot
#'   when searching a folder.
#' @return A data frame with a row for each sample. Copies are not dropped.
#'
#'   | Column | Meaning |
#'   |---|---|
#'   | `version` | Version of the package that wrote the sample. |
#'   | `phase` | Label of the phase, or `"__DEFAULT__"` outside any. |
#'   | `pid`, `name` | The process, and the name that it was given. |
#'   | `status` | 0 for a live process. Otherwise its figures are missing. |
#'   | `time` | Time since the earliest sample of all. |
#'   | `core` | CPU use as a share of one core: above 100% with threads. |
#'   | `cpu` | `core` divided by the machine's logical cores. |
#'   | `resident` | Memory of that one process that is in RAM. |
#'   | `virtual` | Address space that it has reserved, used or not. |
#'
#'   The attributes `autometric_units` and `autometric_origin` hold the units
#'   and the time of the earliest sample. Other functions of the package convert
#'   by them, and assume the default units if they are gone.
#' @export
#' @examples
#' path <- tempfile()
#' writeLines(
#'   c(
#'     "Any other output is passed over.",
#'     paste0(
#'       "__AUTOMETRIC__|0.1.2|4120|local|0|", 1798179449:1798179451,
#'       ".000|85.000|42.500|264217088|318423552|fit|__AUTOMETRIC__"
#'     )
#'   ),
#'   path
#' )
#' log_read(path, units_memory = "gigabytes")
#' unlink(path)
log_read <- function(
    path,
    units_cpu = c("percentage", "fraction"),
    units_memory = c("megabytes", "bytes", "kilobytes", "gigabytes"),
    units_time = c("seconds", "minutes", "hours", "days"),
    hidden = FALSE) {
  check_strings(path)
  units <- c(
    cpu = check_unit(units_cpu, "cpu"),
    memory = check_unit(units_memory, "memory"),
    time = check_unit(units_time, "time")
  )
  check_flag(hidden)
  check_paths_exist(path)
  reader <- cpp_new_sample_reader()
  on.exit(cpp_reader_close(reader))
  read_files(reader, find_files(path, hidden))
  size <- unit_sizes(units)
  read <- cpp_reader_samples(reader, size$cpu, size$memory, size$time)
  frame <- new_frame(if (length(read$columns)) read$columns else no_samples)
  attr(frame, "autometric_units") <- units
  attr(frame, "autometric_origin") <- as_time(
    if (is.na(read$origin)) NA else read$origin
  )
  frame
}

# NULL is the default, as it is for match.arg().
check_unit <- function(unit, kind) {
  choices <- names(read_units[[kind]])
  check_choice(unit %||% choices, choices, arg = paste0("units_", kind))
}

unit_sizes <- function(units) {
  Map(`[[`, read_units, units[names(read_units)])
}

# The units of a log_read() frame, named cpu, memory and time.
frame_units <- function(frame, arg = "x") {
  attr(frame, "autometric_units") %||%
    vapply(read_units, function(sizes) names(sizes)[1L], character(1L))
}
