# crew and targets name their tasks themselves. This only adds the cause to
# crew's error about a task that has crashed too often.

auto_hook_crew <- function() {
  auto_wrap("crew", "crew_error", "message", auto_around_crew_error)
}

auto_around_crew_error <- function(proceed, frame, caller) {
  message <- frame$message
  if (is_string(message) && grepl("crashes_max argument", message)) {
    frame$message <- paste(c(message, auto_explanation()), collapse = "\n")
  }
  proceed
}
