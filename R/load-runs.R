# Columns of `runs` that come straight from the start and end records: text, and
# numbers with the factor that gives bytes, seconds or cores.
text_fields <- c(
  "host", "job", "scheduler", "array_job", "array_task", "limit_source",
  "command", "message", "gpus", "ending", "last_error"
)
number_fields <- c(
  memory_limit = 1024, memory_requested = 1024, node_memory = 1024,
  virtual_limit = 1024, cores = 1e-3, cores_requested = 1, node_cores = 1,
  time_limit = 1e-6, deadline = 1e-6, exit_code = 1, signal = 1, fork = 1,
  dropped = 1
)

run_columns <- function(runs, fields) {
  if (length(runs) == 0L) {
    return(list())
  }
  row <- match(fields$run, runs$run)
  field <- function(key) {
    given <- which(fields$key == key)
    unknown <- rep(NA_character_, length(runs$run))
    replace(unknown, row[given], fields$text[given])
  }
  number <- function(key, factor) {
    value <- suppressWarnings(as.double(field(key)))
    if (factor < 1) value / round(1 / factor) else value * factor
  }
  runs[text_fields] <- lapply(text_fields, field)
  runs[names(number_fields)] <- Map(number, names(number_fields), number_fields)
  runs$format <- ifelse(runs$original, "original", "autometric")
  runs$fork[!runs$original & is.na(runs$fork) & !is.na(runs$host)] <- 0
  runs$records_end <- !runs$original
  runs$original <- NULL
  runs
}
