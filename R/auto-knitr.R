# knitr, and so rmarkdown: each document and each chunk is a phase. Chunk hooks
# are not used, since they are reset for each document and change its cache.

auto_hook_knitr <- function() {
  auto_wrap("knitr", "process_file", "text", function(proceed, ...) {
    is_tangling <- isTRUE(auto_try(knitr::opts_knit$get("tangle")))
    input <- if (!is_tangling) auto_try(knitr::current_input())
    if (is_string(input)) document_phase(input, proceed) else proceed
  })
  auto_wrap("knitr", "call_block", "block", function(proceed, frame, ...) {
    chunk_phase(frame$block$params$label, proceed)
  })
}

document_phase <- function(file, code) {
  if (is_between_check_steps()) {
    check_step_phase(paste0("vignettes/", basename(file)), code)
  } else {
    log_phase(basename(file), code)
  }
}

chunk_phase <- function(label, code) {
  collect_after_growth()
  if (is_string(label)) log_phase(label, code) else code
}
