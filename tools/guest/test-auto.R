# Judges the logs that auto.sh left.
for (engine in c("parallel", "foreach", "mirai")) {
  test_that(paste("a memory kill under", engine, "is pinned on its element"), {
    dir <- file.path(Sys.getenv("GUEST_RESULTS"), "auto", engine)
    log <- log_load(dir)
    diagnosis <- print(log_diagnose(log))
    of_engine <- log$runs$run[!is.na(log$runs$engine)]
    workers <- diagnosis[diagnosis$run %in% of_engine, ]
    harmless <- c("finished", "ended idle", "cancelled")
    blamed <- workers[!workers$verdict %in% harmless, ]
    expect_identical(nrow(workers), 2L)
    expect_identical(blamed$verdict, "out of memory")
    expect_identical(blamed$phase, "fit[3]")
    expect_match(blamed$call, "build_matrix")
    expect_identical(sum(diagnosis$verdict == "out of memory"), 1L)

    output <- readLines(paste0(dir, ".out"))
    said <- grep("^autometric: .*fit\\[3\\]", output, value = TRUE)
    writeLines(said)
    expect_match(said[1L], "out of memory.*build_matrix.*Request at least")
    expect_gte(log_advise(log)$memory, 800e6)
  })
}
