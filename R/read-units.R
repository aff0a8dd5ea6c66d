# The units of a log_read() frame, and keeping them with it.

# How many percent, bytes or seconds make each unit. The first is the default.
read_units <- list(
  cpu = c(percentage = 1, fraction = 100),
  memory = c(megabytes = 1e6, bytes = 1, kilobytes = 1e3, gigabytes = 1e9),
  time = c(seconds = 1, minutes = 60, hours = 3600, days = 86400)
)

default_units <- vapply(read_units, function(x) names(x)[1L], character(1L))

# NULL is the default, as it is for match.arg().
check_unit <- function(unit, kind) {
  choices <- names(read_units[[kind]])
  check_choice(unit %||% choices, choices, arg = paste0("units_", kind))
}

unit_sizes <- function(units) {
  Map(`[[`, read_units, units[names(read_units)])
}

# The units of a log_read() frame, named cpu, memory and time.
frame_units <- function(frame) {
  attr(frame, "autometric_units") %||% default_units
}

with_units <- function(frame, units, origin) {
  structure(frame, autometric_units = units, autometric_origin = origin)
}

# subset() and merge() drop a data frame's attributes, and log_read() must give
# a plain one. So it notes the outline of the latest frames that it gave in
# other units than the default, by which a part of one can be known again.
frames_given <- new.env(parent = emptyenv())

note_frame <- function(frame) {
  if (!identical(frame_units(frame), default_units)) {
    note <- frame_outline(frame)
    note$units <- frame_units(frame)
    note$origin <- attr(frame, "autometric_origin")
    notes <- unique(c(list(note), frames_given$notes))
    frames_given$notes <- utils::head(notes, 32L)
  }
  frame
}

# A column that is absent or missing throughout has the range from Inf to -Inf.
frame_outline <- function(frame) {
  columns <- lapply(c("time", "core", "resident", "virtual"), function(name) {
    as.double(frame[[name]])
  })
  list(
    pids = unique(frame[["pid"]]),
    low = vapply(columns, min, 0, Inf, na.rm = TRUE),
    high = vapply(columns, max, 0, -Inf, na.rm = TRUE)
  )
}

# Gives a frame back the units that it has lost, or refuses it if they may not
# have been the default and cannot be told.
restore_units <- function(frame, arg) {
  if (!is.null(attr(frame, "autometric_units")) || nrow(frame) == 0L) {
    return(frame)
  }
  part <- frame_outline(frame)
  notes <- Filter(function(whole) {
    all(part$pids %in% whole$pids) &&
      all(part$low >= whole$low, part$high <= whole$high)
  }, frames_given$notes)
  units <- unique(lapply(notes, `[[`, "units"))
  # A frame in the default units might fit too, unless the memory is in others.
  if (length(units) == 1L && units[[1L]][["memory"]] != "megabytes") {
    return(with_units(frame, units[[1L]], notes[[1L]]$origin))
  }
  if (length(units) > 0L || has_other_units(frame)) {
    message <- paste0(
      "`", arg, "` has lost the attribute \"autometric_units\", and does not ",
      "seem to be in the default units. Copy that attribute from the result ",
      "of log_read(), or read the log in the default units."
    )
    stop(new_condition("argument", "error", message, argument = arg))
  }
  frame
}

# A log holds whole pages of memory, and thousandths of a second and of a
# percent. Numbers that are such multiples only in another unit are in that one.
has_other_units <- function(frame) {
  is_multiple <- function(x, step) {
    all(abs(x / step - round(x / step)) < 1e-3, na.rm = TRUE)
  }
  memory <- unique(as.double(c(frame[["resident"]], frame[["virtual"]])))
  memory <- memory[is.finite(memory) & memory > 0]
  has_pages <- function(unit) {
    bytes <- memory * read_units$memory[[unit]]
    length(bytes) > 1L && is_multiple(bytes, 4096)
  }
  only_in_other_unit <- function(x, sizes) {
    fits <- vapply(sizes, function(size) is_multiple(x * size, 1e-3), NA)
    !fits[1L] && any(fits)
  }
  any(
    has_pages("gigabytes") && !is_multiple(memory, 1e-6),
    has_pages("kilobytes") && !is_multiple(memory, 1),
    has_pages("bytes") && min(memory) > 1e5,
    has_pages("megabytes") && !is_multiple(memory, 1) && (
      only_in_other_unit(as.double(frame[["time"]]), read_units$time) ||
        only_in_other_unit(as.double(frame[["core"]]), read_units$cpu)
    )
  )
}
