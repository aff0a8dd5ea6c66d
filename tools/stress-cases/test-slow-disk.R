test_that("a local disk that turns slow is handed to a forwarder", {
  path <- local_log_path()
  expect_worker_copes(path = path, quote({
    log_start(path, seconds = 0.05)
    # At this delay the loop would take over an hour.
    .C("delay_log_writes", 500000L)
    for (i in 1:4000) log_phase("task", NULL)
    log_stop()
  }))
  expect_whole_runs(path, 1)
  expect_identical(sum(log_load(path)$phases$phase == "task"), 4000L)
})
