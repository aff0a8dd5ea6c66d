# crew and targets name their tasks themselves. This only gives the cause after
# crew's error about a task that has crashed too often.

auto_hook_crew <- function() {
  auto_hook("crew", "crew_error", "message", function(frame) {
    if (grepl("crashes_max argument", frame$message, fixed = TRUE)) {
      auto_lose_worker(frame)
    }
  })
}
