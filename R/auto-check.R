# The phases of R CMD check, which runs each step in an R process of its own.
# log_check() sets AUTOMETRIC_CHECK to "check". The process of a step puts the
# step's label there, so that whatever it starts in turn is not another step.

is_between_check_steps <- function() {
  Sys.getenv("AUTOMETRIC_CHECK") == "check"
}

# The label of the step that this process is part of, or NULL.
check_step <- function() {
  step <- Sys.getenv("AUTOMETRIC_CHECK")
  if (!step %in% c("", "check")) step
}

begin_check_step <- function(label) {
  Sys.setenv(AUTOMETRIC_CHECK = label)
  log_phase_set(label)
}

check_step_phase <- function(label, code) {
  if (!is_between_check_steps()) {
    return(code)
  }
  Sys.setenv(AUTOMETRIC_CHECK = label)
  on.exit(Sys.setenv(AUTOMETRIC_CHECK = "check"))
  log_phase(label, code)
}

auto_hook_check_process <- function() {
  if (identical(check_step(), "tests") && !is.na(script_file())) {
    begin_check_step(paste0("tests/", basename(script_file())))
  } else if (is_between_check_steps()) {
    after_each_expression(follow_examples)
  }
}

# The script of all examples has cleanEx() and nameEx("topic") before each.
follow_examples <- function(code) {
  name <- if (is.call(code)) code_name(code[[1L]])
  if (identical(name, "cleanEx")) {
    log_phase_reset()
  } else if (identical(name, "nameEx") && length(code) == 2L) {
    collect_after_growth()
    begin_check_step(paste0("examples/", code[[2L]]))
  }
}

auto_hook_tools <- function() {
  if (!is_between_check_steps()) {
    return(invisible())
  }
  auto_wrap("tools", ".install_packages", "args", function(proceed, ...) {
    check_step_phase("install", proceed)
  })
  auto_wrap("tools", ".runPackageTests", "use_gct", function(proceed, ...) {
    write_tests_startup()
    Sys.setenv(AUTOMETRIC_CHECK = "tests")
    proceed
  })
  auto_wrap(
    "tools", ".run_one_vignette", "vig_name",
    function(proceed, frame, ...) document_phase(frame$vig_name, proceed)
  )
}

# The tests start with this file in place of ours, and R keeps one that exists.
write_tests_startup <- function(file = "startup.Rs") {
  file.copy(file.path(R.home("share"), "R", "tests-startup.R"), file)
  ours <- bquote(
    if (Sys.getenv("R_TESTS") == .(file)) source(.(auto_startup_file()))
  )
  cat("", deparse(ours), "", file = file, sep = "\n", append = TRUE)
}

auto_hook_sweave <- function() {
  if (!is_between_check_steps()) {
    return(invisible())
  }
  auto_wrap("utils", "Sweave", "file", function(proceed, frame, caller) {
    is_tangling <- identical(frame_answer(caller, sys.function), utils::Stangle)
    if (is_tangling) proceed else document_phase(frame$file, proceed)
  })
  auto_wrap(
    "utils", "RweaveLatexRuncode", "options",
    function(proceed, frame, ...) {
      label <- frame$options$label %||% paste("chunk", frame$options$chunknr)
      chunk_phase(label, proceed)
    }
  )
}

# Garbage that an earlier example or test left would be freed during this one,
# and hide what this one adds. Collecting only after growth keeps a check fast.
collect_after_growth <- function(bytes = 10e6) {
  if (!nzchar(Sys.getenv("AUTOMETRIC_CHECK"))) {
    return(invisible())
  }
  resident <- resident_bytes()
  if (isTRUE(resident > (auto_state$collected %||% resident) + bytes)) {
    gc(verbose = FALSE)
    auto_state$collected <- resident_bytes()
  }
  auto_state$collected <- min(auto_state$collected, resident)
}
