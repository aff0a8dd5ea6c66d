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

auto_hook_check_process <- function() {
  if (identical(check_step(), "tests") && !is.na(script_file())) {
    begin_check_step(paste0("tests/", basename(script_file())))
  } else if (is_between_check_steps()) {
    auto_watch_package("tools", "auto_hook_tools")
    auto_watch_package("utils", "auto_hook_sweave")
    addTaskCallback(name = "autometric", function(code, ...) {
      auto_call(follow_examples, code)
      TRUE
    })
    auto_on_undo(function() removeTaskCallback("autometric"))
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
  auto_hook("tools", ".install_packages", before = function(frame) {
    if (is_between_check_steps()) begin_check_step("install")
  })
  auto_hook("tools", ".runPackageTests", before = function(frame) {
    write_tests_startup()
    Sys.setenv(AUTOMETRIC_CHECK = "tests")
  })
  auto_hook("tools", ".run_one_vignette", "vig_name", function(frame) {
    begin_document(frame, frame$vig_name)
  })
}

# R CMD check sets its own default packages, so there R_TESTS is the way in.
auto_startup_file <- function() {
  system.file("auto", "startup.R", package = "autometric")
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
  # Both Sweave() and the function that runs a chunk replace their on.exit(). So
  # a document ends with the caller of the first, and a chunk with the next.
  chunk <- 0L
  end_chunk <- function(...) {
    phase_pop(chunk)
    chunk <<- 0L
    NULL
  }
  auto_hook("utils", "SweaveReadFile", "file", function(frame) {
    sweave <- frame_caller(frame)
    owner <- frame_caller(sweave)
    is_weaving <- frame_has(sweave, "driver") &&
      !identical(owner, globalenv()) &&
      !identical(frame_function(owner), utils::Stangle)
    if (is_weaving) {
      chunk <<- 0L
      begin_document(owner, frame$file)
      auto_on_return(owner, end_chunk)
    }
  })
  auto_hook("utils", "RweaveLatexRuncode", "options", function(frame) {
    end_chunk()
    collect_after_growth()
    options <- frame$options
    chunk <<- phase_push(options$label %||% paste("chunk", options$chunknr))
  })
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
