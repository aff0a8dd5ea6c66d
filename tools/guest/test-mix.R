# Judges the logs that mix.sh left in the folders mix-v1 and mix-v2.
folders <- file.path(Sys.getenv("GUEST_RESULTS"), c("mix-v1", "mix-v2"))

mix <- do.call(rbind, lapply(folders, function(folder) {
  plan <- utils::read.csv(file.path(folder, "plan.csv"))
  paths <- file.path(folder, paste0(plan$name, ".log"))
  # The guest has gone, so none of these logs is still being written.
  Sys.setFileTime(paths, Sys.time() - 3600)
  found <- do.call(rbind, lapply(paths, function(path) {
    as.data.frame(log_diagnose(path))[
      c("verdict", "certain", "phase", "faults")
    ]
  }))
  data.frame(case = file.path(basename(folder), plan$name), plan, found = found)
}))
right <- mix$found.verdict == mix$verdict

test_that("the kernel killed where the plan says, and nowhere else", {
  expect_gte(nrow(mix), 100L)
  expect_setequal(mix$limit, c("own", "ancestor", "none"))
  expect_identical(mix$case[(mix$counted > 0L) != mix$kills], character())
})

test_that("at least 95% are right, and no wrong one is certain or finished", {
  cat(sum(right), "of", nrow(mix), "verdicts are right.\n")
  columns <- c("case", "limit", "verdict", "found.verdict", "found.certain")
  if (!all(right)) print(mix[!right, columns], row.names = FALSE)
  expect_gte(mean(right), 0.95)
  worst <- !right & (mix$found.certain | mix$found.verdict == "finished")
  expect_identical(mix$case[worst], character())
})

test_that("R's deaths are in the right phase", {
  dead <- right & mix$verdict != "finished" & !startsWith(mix$kind, "shell_")
  expect_identical(unique(mix$found.phase[dead]), "fit")
})

test_that("a child's kill is a fault, and a neighbour's is not", {
  wrong <- which(right & mix$faults != mix$found.faults)
  if (length(wrong) > 0L) print(mix[wrong, c("case", "faults", "found.faults")])
  expect_lte(length(wrong), 0.05 * nrow(mix))
})
