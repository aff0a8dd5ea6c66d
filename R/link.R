#' Put the shell command on the PATH
#'
#' Makes a symbolic link to `autometric`, the shell command that is installed
#' with the package. `autometric run` measures any command without starting R;
#' the other subcommands read logs. See `autometric --help` and
#' `vignette("commands")`.
#'
#' The link keeps working when the package is updated in the same library. On
#' Windows, where the command needs a POSIX shell such as Git Bash, a two-line
#' script takes the place of the link.
#'
#' @param dir The folder for the link. It is created if it is missing.
#' @param overwrite Whether to replace another file named `autometric`. A link
#'   to any installation of this package is always replaced.
#' @param native Whether to link to the native program instead of the shell
#'   script. It has the same subcommands, and `run` starts a little
#'   sooner, but the link cannot be given to `sh` as a script.
#' @return The path of the link, invisibly.
#' @export
#' @examples
#' link <- log_link(file.path(tempdir(), "bin"))
#' unlink(link)
log_link <- function(dir = "~/.local/bin", overwrite = FALSE, native = FALSE) {
  check_string(dir)
  check_flag(overwrite)
  script <- system.file("exec", "autometric", package = "autometric")
  if (check_flag(native) && !on_windows()) script <- runner_path()
  dir.create(dir, recursive = TRUE, showWarnings = FALSE)
  link <- file.path(normalizePath(dir, "/", mustWork = FALSE), "autometric")
  make_room(link, script, overwrite)
  if (!suppressWarnings(make_link(script, link))) {
    raise("file", "Cannot create ", quoted(link), ".")
  }
  on_path <- strsplit(Sys.getenv("PATH"), .Platform$path.sep, fixed = TRUE)
  if (!dirname(link) %in% normalizePath(on_path[[1L]], "/", mustWork = FALSE)) {
    message("Add ", quoted(dirname(link)), " to your PATH to use `autometric`.")
  }
  invisible(link)
}

make_room <- function(link, script, overwrite) {
  target <- Sys.readlink(link)
  is_link <- !is.na(target) && nzchar(target)
  if (!is_link && !file.exists(link)) {
    return(invisible())
  }
  if (!is_link) check_not_precious(link, script)
  ours <- paste0("/autometric/", c("exec/autometric", "bin/autometric-run"))
  if (!overwrite && !any(endsWith(target, ours))) {
    raise("file", quoted(link), " exists. `overwrite = TRUE` replaces it.")
  }
  file.remove(link)
}

check_not_precious <- function(path, script) {
  if (dir.exists(path) || normalizePath(path) == normalizePath(script)) {
    raise("file", "Cannot replace ", quoted(path), ". Choose another `dir`.")
  }
}

make_link <- function(script, link) {
  if (!on_windows()) {
    return(file.symlink(script, link))
  }
  text <- paste0("#!/bin/sh\nexec sh ", shQuote(script, "sh"), " \"$@\"\n")
  file.create(link) && is.null(writeBin(charToRaw(enc2utf8(text)), link))
}
