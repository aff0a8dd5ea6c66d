#' Measure a command
#'
#' Runs any program under the package's native runner, which records the
#' program's whole process tree from outside, and returns the loaded log.
#'
#' No shell is involved: `args` reach the program as they are. Its output goes
#' to the standard streams of the R process, which a graphical console may not
#' show; use `capture` to keep it.
#'
#' A command that fails is not an error: see `runs$exit_code`, which is 128 + n
#' after signal n, 127 if the program was not found and 126 if it could not be
#' run. If the log cannot be written, the command still runs, with a warning.
#'
#' If R is interrupted or killed, every process of the tree gets `SIGTERM`, and
#' `SIGKILL` two seconds later. (Windows ends them at once. On macOS, a process
#' whose parent exited earlier is out of reach.)
#'
#' @param command The program: a path, or a name to look up on the `PATH`.
#' @param args Its arguments.
#' @param path The log, which is appended to. An info JSON and any captured
#'   output are written beside it, with `.info.json`, `.stdout` or `.stderr` in
#'   place of `.log`. Missing folders are created.
#' @param seconds,poll,metrics As in [log_start()].
#' @param name,message,capture,echo,before,after,wait,quiet The runner's options
#'   of these names, which `autometric run --help` describes. `capture` and
#'   `echo` take `"all"`, `"stdout"`, `"stderr"` or `"none"`.
#' @param input A file for the program's standard input. By default it is empty.
#' @param private Whether to record the program without `args` and `message`.
#'   Secrets in them are masked in any case: see `vignette("secrets")`. The
#'   default is taken from the option `autometric_private`, else from the
#'   variable `AUTOMETRIC_PRIVATE`.
#' @return An `autometric_log` of this one run: see [log_load()].
#' @seealso [log_link()] and `vignette("commands")` for the same from a shell.
#' @export
#' @examples
#' if (log_support()) {
#'   rscript <- file.path(R.home("bin"), "Rscript")
#'   log <- log_run(rscript, c("-e", "x <- numeric(1e7)"))
#'   log$runs[c("exit_code", "peak", "cpu_seconds")]
#' }
log_run <- function(command, args = character(),
                    path = tempfile("autometric-", fileext = ".log"),
                    seconds = 1, poll = NULL, metrics = NULL, name = NULL,
                    message = NULL, capture = "none", echo = "all",
                    input = NULL, before = 0, after = 0, wait = FALSE,
                    quiet = TRUE, private = FALSE) {
  if (missing(private)) private <- recording_default("private", FALSE)
  check_string(command)
  if (!is.null(args) && (!is.character(args) || anyNA(args))) {
    raise_argument("args", "strings, none missing", args)
  }
  streams <- c("all", "stdout", "stderr", "none")
  groups <- c("system", "user", "gpu", "all")
  options <- list(
    log = path.expand(check_string(path)),
    seconds = seconds_text(seconds, shortest_seconds),
    poll = if (!is.null(poll)) seconds_text(poll, shortest_seconds, Inf),
    metrics = if (length(metrics) > 0L) {
      paste(check_choice(metrics, groups, several = TRUE), collapse = ",")
    },
    name = if (!is.null(name)) check_string(name),
    message = if (!is.null(message)) check_string(message, empty = TRUE),
    capture = check_choice(capture, streams),
    echo = check_choice(echo, streams),
    input = if (is.null(input)) nullfile() else check_input(input),
    before = seconds_text(before, min = 0),
    after = seconds_text(after, min = 0),
    wait = as.character(check_flag(wait)),
    quiet = as.character(check_flag(quiet)),
    private = as.character(check_flag(private))
  )
  options <- options[lengths(options) > 0L]
  flags <- paste0("--", names(options), "=", unlist(options))
  reply <- call_runner(c(flags, "--", path.expand(command), args))
  for (text in reply$warnings) warn("file", as_sentence(text))
  load_reply(reply, command)
}

# The runner reads a decimal point, whatever OutDec and LC_NUMERIC are.
seconds_text <- function(x, min, max = longest_seconds,
                         arg = deparse(substitute(x))) {
  check_number(x, min = min, max = max, arg = arg)
  sprintf("%.0fe-6", pmin(x, longest_seconds) * 1e6)
}

check_input <- function(input) {
  check_string(input)
  if (!file.exists(input) || dir.exists(input)) {
    raise_argument("input", "a file that exists", input)
  }
  path.expand(input)
}

as_sentence <- function(text) {
  text <- iconv(text, "UTF-8", "UTF-8", sub = "byte")
  paste0(toupper(substr(text, 1L, 1L)), sub("[.]?$", ".", substring(text, 2L)))
}

# Whatever became of the log, the exit code is known.
load_reply <- function(reply, command) {
  is_file <- !is_stream(reply$log) && isTRUE(file.size(reply$log) > 0)
  log <- if (is_file) log_load(reply$log, runs = reply$run)
  if (NROW(log$runs) == 0L) {
    log <- new_log(runs = list(
      run = if (nzchar(reply$run)) reply$run else "unlogged",
      name = basename(mask_secrets(command)), format = "autometric"
    ))
  }
  log$runs$ended <- TRUE
  log$runs$ending <- "command"
  log$runs$exit_code <- reply$status
  log
}
