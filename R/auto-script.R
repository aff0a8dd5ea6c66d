# A plain script: src/bind_script.cpp names the time outside any phase after
# each top-level expression.

auto_hook_script <- function() {
  if (nzchar(Sys.getenv("AUTOMETRIC_CHECK"))) {
    return(auto_hook_check_process())
  }
  file <- script_file()
  is_worker <- !is.null(auto_state$engine)
  # A pipe has no size, and can be read only once.
  if (!is_worker && isTRUE(file.size(file) > 0)) {
    core_follow_script(basename(file), if (!is_starting()) system_path(file))
    auto_on_undo(function() core_follow_script(NULL, NULL))
  }
}
