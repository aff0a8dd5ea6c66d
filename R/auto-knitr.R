# knitr, and so rmarkdown: each document and each chunk is a phase. Chunk hooks
# are not used, since they are reset for each document and change its cache.

auto_hook_knitr <- function() {
  auto_hook("knitr", "process_file", before = function(frame) {
    if (!isTRUE(knitr::opts_knit$get("tangle"))) {
      begin_document(frame, knitr::current_input())
    }
  })
  auto_hook("knitr", "call_block", "block", function(frame) {
    collect_after_growth()
    auto_begin_task(frame, auto_tasks(frame$block$params$label))
  })
}

begin_document <- function(frame, file) {
  label <- basename(file)
  if (is_between_check_steps()) {
    label <- paste0("vignettes/", label)
    Sys.setenv(AUTOMETRIC_CHECK = label)
    auto_on_exit(frame, function(frame) Sys.setenv(AUTOMETRIC_CHECK = "check"))
  }
  auto_begin_task(frame, auto_tasks(label))
}
