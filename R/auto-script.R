# A plain script: each top-level expression names the time outside any phase.
# R tells of an expression only after it has run, which is too late for one that
# dies, so the script is parsed to know which comes next.

max_script_bytes <- 2e6

auto_hook_script <- function() {
  if (nzchar(Sys.getenv("AUTOMETRIC_CHECK"))) {
    return(auto_hook_check_process())
  }
  file <- script_file()
  is_worker <- !is.null(auto_state$engine)
  if (is_worker || !isTRUE(file.size(file) > 0) ||
    file.size(file) > max_script_bytes) {
    return(invisible())
  }
  script <- parse_script(file)
  done <- 0L
  suggest_next <- function() {
    has_more <- done < length(script$code)
    phase_suggest(if (has_more) script_label(script, done + 1L))
  }
  # A profile runs before the script, and log_auto() somewhere within it.
  is_known <- !"package:stats" %in% search()
  if (is_known) suggest_next()
  after_each_expression(function(code) {
    done <<- if (is_known) done + 1L else position_in_script(code, script)
    is_known <<- TRUE
    suggest_next()
  })
  auto_on_undo(function() phase_suggest(NULL))
}

parse_script <- function(file) {
  old <- options(keep.parse.data = FALSE)
  on.exit(options(old))
  code <- suppressWarnings(parse(file, keep.source = TRUE))
  list(
    file = basename(file), code = code,
    line = vapply(attr(code, "srcref"), `[`, integer(1L), 1L)
  )
}

# Past the end if it is not there, as when the script has changed since.
position_in_script <- function(code, script) {
  wanted <- deparse(code)
  Position(
    function(other) identical(deparse(other), wanted), script$code,
    nomatch = length(script$code)
  )
}

script_label <- function(script, position) {
  paste0(
    script$file, ":", script$line[position], " ",
    code_outline(script$code[[position]])
  )
}

# Such as `fit <- lm()`. Arguments are left out, since logs get shared.
code_outline <- function(code) {
  if (!is.call(code)) {
    return(if (is.name(code)) as.character(code) else "...")
  }
  name <- code_name(code[[1L]]) %||% "..."
  if (name %in% c("<-", "=", "<<-")) {
    target <- c(all.vars(code[[2L]]), "...")[1L]
    paste(target, "<-", code_outline(code[[3L]]))
  } else if (name %in% c("(", "invisible", "print") && length(code) > 1L) {
    code_outline(code[[2L]])
  } else if (name == make.names(name)) {
    paste0(name, "()")
  } else {
    name
  }
}

# Calls `action` with each top-level expression of this process that has run.
after_each_expression <- function(action) {
  name <- "autometric"
  addTaskCallback(name = name, function(code, ...) {
    auto_try(action(code))
    TRUE
  })
  auto_on_undo(function() removeTaskCallback(name))
}
