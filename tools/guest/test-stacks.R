# Judges the logs that stacks.sh left in the folder stacks.
folder <- file.path(Sys.getenv("GUEST_RESULTS"), "stacks")

test_that("a real kill names the function that it came in", {
  names <- sub("[.]kernel$", "", dir(folder, "[.]kernel$"))
  found <- do.call(rbind, lapply(names, function(name) {
    kernel <- file.path(folder, paste0(name, ".kernel"))
    diagnosis <- log_diagnose(file.path(folder, name))
    data.frame(
      name,
      kills = utils::read.table(kernel, row.names = 1L)["oom_kill", 1L],
      verdict = diagnosis$verdict, call = diagnosis$call
    )
  }))
  print(found, row.names = FALSE, right = FALSE)
  expect_identical(nrow(found), 20L)
  expect_true(all(found$kills > 0L))
  frames <- strsplit(found$call, " > ", fixed = TRUE)
  is_named <- mapply(`%in%`, found$name, frames)
  expect_gte(sum(is_named), 19L)
  expect_true(all(is_named | found$call %in% c(NA, "", "run")))
})
