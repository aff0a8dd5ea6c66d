# Runs out of memory in the function that its argument names, with a tick every
# five seconds and no phases. Without an argument, lists those functions.
library(autometric)
name <- commandArgs(trailingOnly = TRUE)

# Runs first, and takes memory without being the cause.
innocent <- function() length(numeric(5e6))

# A saved vector of zeros that takes no time to write.
write_zeros <- function(path, count) {
  header <- utils::head(serialize(numeric(), NULL, xdr = FALSE), -4L)
  writeBin(c(header, writeBin(as.integer(count), raw())), path)
  system2("truncate", c("--size", sprintf("+%.0f", 8 * count), path))
}

planted <- list(
  one_vector = function() numeric(4e7),
  invert = function() solve(diag(3200)),
  bind_rows = function() {
    rows <- NULL
    repeat rows <- rbind(rows, matrix(0, 2000, 1000))
  },
  read_saved = function() {
    write_zeros("zeros.rds", 4e7)
    readRDS("zeros.rds")
  },
  join_tables = function() {
    table <- data.table::data.table(id = rep(1L, 5000), x = 0)
    table[table, on = "id", allow.cartesian = TRUE]
  },
  in_fork = function() numeric(4e7),
  outer_product = function() outer(1:6000, 1:6000, "+"),
  distances = function() stats::dist(numeric(9000)),
  fit_model = function() {
    stats::lm(y ~ g, data.frame(y = 0, g = factor(rep(1:1000, 40))))
  },
  all_pairs = function() expand.grid(a = 1:6000, b = 1:6000),
  long_text = function() strrep("x", 3e8),
  keep_results = function() lapply(1:400, function(i) numeric(125000)),
  combine_parts = function() do.call(cbind, rep(list(numeric(1e6)), 40)),
  flatten = function() unlist(rep(list(numeric(1e6)), 40)),
  cross_product = function() tcrossprod(numeric(7000)),
  count_pairs = function() table(1:8000, 1:8000),
  descend = function() list(numeric(5e5), descend()),
  modify_copy = function() {
    x <- y <- numeric(1e7)
    y[1L] <- 1
    x + y
  },
  pack = function() serialize(rep(list(numeric(1e6)), 40), NULL)
)

run <- function(name) {
  log_start(file.path(name, "worker.log"), seconds = 5)
  innocent()
  gc()
  do.call(name, list())
}

run_in_crew <- function() {
  controller <- crew::crew_controller_local(
    host = "127.0.0.1", seconds_launch = 300, seconds_timeout = 300,
    options_metrics = crew::crew_options_metrics("in_crew", 5)
  )
  controller$start()
  controller$push(
    {
      innocent()
      do.call("in_crew", list())
    },
    data = list(innocent = innocent, in_crew = function() numeric(8e7))
  )
  events <- "/sys/fs/cgroup/in_crew/memory.events"
  deadline <- Sys.time() + 150
  while ("oom_kill 0" %in% readLines(events) && Sys.time() < deadline) {
    controller$scale()
    Sys.sleep(1)
  }
  controller$terminate()
}

invisible(list2env(planted, globalenv()))
if (length(name) == 0L) {
  invisible(lapply(c("data.table", "parallel", "stats"), loadNamespace))
  cat(names(planted), "\n")
} else if (name == "in_crew") {
  run_in_crew()
} else if (name == "in_fork") {
  parallel::mccollect(parallel::mcparallel(run(name)))
} else {
  run(name)
}
