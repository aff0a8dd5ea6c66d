# The tables of an autometric_log: each column's name and type, in order. Every
# reader and importer builds its result through new_log(), so all formats give
# the same columns. ?log_load says what each one means.

columns_of <- function(type, names) {
  stats::setNames(rep(type, length(names)), names)
}

table_columns <- list(
  runs = c(
    run = "character", name = "character", pid = "integer",
    host = "character", job = "character", start = "time", end = "time",
    ended = "logical", memory_limit = "double", cores = "double",
    exit_code = "integer", file = "character", format = "character",
    signal = "integer", ending = "character", fork = "logical",
    columns_of("character", c(
      "version", "scheduler", "array_job", "array_task", "limit_source",
      "command", "message", "gpus", "last_error"
    )),
    columns_of("double", c(
      "virtual_limit", "time_limit", "memory_requested", "cores_requested",
      "node_memory", "node_cores", "interval"
    )),
    deadline = "time",
    columns_of("double", c(
      "peak", "mean_memory", "cpu_seconds", "read_bytes", "write_bytes",
      "oom_kills", "dropped"
    ))
  ),
  samples = c(
    run = "character", time = "time", pid = "integer", phase = "character",
    columns_of("double", c(
      "core", "cpu_seconds", "resident", "virtual", "peak", "tree_memory",
      "tree_cpu_seconds", "read_bytes", "write_bytes", "swap"
    )),
    threads = "integer", major_faults = "double", cgroup_memory = "double",
    oom_kills = "integer", name = "character", status = "integer"
  ),
  phases = c(
    run = "character", phase = "character", start = "time",
    columns_of("double", c(
      "seconds", "cpu_seconds", "resident_before", "resident_after",
      "virtual_before", "virtual_after", "peak"
    )),
    peak_exact = "logical", completed = "logical", count = "double",
    depth = "integer", open = "logical", estimated = "logical",
    columns_of("double", c(
      "resident_growth", "virtual_growth", "seconds_min", "seconds_max",
      "seconds_sd", "heap_before", "heap_after", "malloc_before", "malloc_after"
    )),
    step = "character",
    columns_of("double", c("event_run", "subrun", "event"))
  ),
  children = c(
    run = "character", time = "time", pid = "integer", parent = "integer",
    command = "character", core = "double", resident = "double",
    cpu_seconds = "double"
  ),
  system = c(
    run = "character", time = "time",
    columns_of("double", c(
      "cpu", "iowait", "load1", "load5", "load15", "runnable", "tasks",
      "memory_used", "memory_available", "swap_used", "swap_in", "swap_out",
      "pressure_cpu", "pressure_memory", "pressure_io", "tmp_full", "log_full",
      "disk_read", "disk_write", "disk_busy_mean", "disk_busy_max",
      "net_in", "net_out", "rdma_in", "rdma_out",
      "user_processes", "user_cores", "user_resident", "user_swap",
      "user_read", "user_write", "user_io_processes",
      "gpu_busy", "gpu_memory", "gpu_memory_used"
    ))
  ),
  values = c(
    run = "character", time = "time", phase = "character", name = "character",
    value = "double"
  ),
  messages = c(
    run = "character", file = "character", kind = "character",
    text = "character", last = "logical"
  )
)

as_time <- function(seconds) {
  .POSIXct(as.double(seconds))
}

as_column <- function(values, type) {
  if (type != "time") {
    as.vector(values, type)
  } else if (inherits(values, "POSIXct") && is.null(attr(values, "tzone"))) {
    values
  } else {
    as_time(values)
  }
}

new_frame <- function(columns, rows = max(0L, lengths(columns))) {
  structure(columns, class = "data.frame", row.names = .set_row_names(rows))
}

# One table from a list of some of its columns. A single value is repeated, and
# a column that is not given is missing throughout. Columns that already have
# their type and length are not copied.
new_table <- function(table, columns = list()) {
  types <- table_columns[[table]]
  stopifnot(all(names(columns) %in% names(types)))
  sizes <- lengths(columns)
  rows <- if (all(sizes > 0L)) max(0L, sizes) else 0L
  filled <- lapply(stats::setNames(nm = names(types)), function(name) {
    values <- as_column(columns[[name]] %||% NA, types[[name]])
    if (length(values) == rows) values else rep(values, length.out = rows)
  })
  new_frame(filled, rows)
}

# An autometric_log from any of its tables, each a list of columns.
new_log <- function(...) {
  given <- list(...)
  stopifnot(all(names(given) %in% names(table_columns)))
  tables <- lapply(stats::setNames(nm = names(table_columns)), function(table) {
    new_table(table, given[[table]] %||% list())
  })
  structure(tables, class = "autometric_log")
}
