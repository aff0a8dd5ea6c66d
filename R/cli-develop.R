# The subcommands of exec/autometric for package authors.

command_compare <- function() {
  cli_command(
    "Compare two logs, or two folders of logs", cli_compare,
    list(
      by = cli_option("phase or run. Default: phase", "text", "NAME"),
      threshold = cli_option(
        "The ratio of time or memory, such as 1.2, above which to exit with 1.",
        "number", "N"
      )
    ),
    output_option("Also draw it, in a .png, .pdf or .svg file."),
    common_options("top", "json", "overwrite"),
    details = "A rise that is within the spread passes any threshold.",
    paths = "BEFORE AFTER"
  )
}

cli_compare <- function(paths, given) {
  if (length(paths) != 2L) raise_usage("give two logs or folders")
  file <- given[["output"]]
  write_picture <- if (!is.null(file)) picture_writer(file, given)
  comparison <- call_with(
    log_compare, given, c("by", "threshold"), paths[1L], paths[2L]
  )
  show_table(comparison, given)
  if (!is.null(file)) write_picture(plot(comparison))
  as.integer(TRUE %in% comparison$regression)
}

command_check <- function() {
  cli_command(
    "Run R CMD check, and show what each example, test and chunk cost",
    cli_check,
    list(dir = cli_option(
      "Where the check and its logs go. Default: a folder in .autometric",
      "text", "FOLDER"
    )),
    details = paste(
      "PACKAGE is a folder or a tarball, by default the current folder. The",
      "exit status is the check's."
    ),
    paths = "[PACKAGE] [-- CHECK OPTIONS]"
  )
}

cli_check <- function(paths, given) {
  is_option <- startsWith(paths, "-")
  package <- paths[seq_along(paths) == 1L & !is_option]
  args <- paths[seq_along(paths) > length(package)]
  if (length(args) > 0L && !startsWith(args[1L], "-")) {
    raise_usage("give one package")
  }
  dir <- given[["dir"]] %||%
    file.path(".autometric", format(Sys.time(), "check-%Y%m%dT%H%M%S"))
  log <- log_check(
    c(package, ".")[1L], dir, if (length(args) > 0L) args else "--no-manual"
  )
  attr(log, "status")
}
