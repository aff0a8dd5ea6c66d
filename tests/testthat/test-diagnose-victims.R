# Whose process the kernel killed, as the samples around a kill show it.

fails_after <- function(...) {
  c(
    in_fit(), ..., "Error in f() : no result", "Execution halted",
    ended(exit_code = 1, oom_kills = 1)
  )
}

test_that("a killed child's pages that are still charged are not another's", {
  lines <- fails_after(at_share(
    c(1, 6, 6.1, 6.2), c(0.1, 0.97, 0.99, 0.1),
    own = 0.1, tree_memory = c(1e5, 97e4, 1e5, 1e5), oom_kills = c(0, 0, 1, 1)
  ))
  expect_verdict(lines, "out of memory", FALSE)
})

test_that("a child may leave the tree one sample before its kill is counted", {
  for (before in c(0.7, 0.97)) {
    lines <- fails_after(at_share(
      c(1, 6, 6.01, 6.02), c(0.1, before, 0.99, 0.1),
      own = 0.1, tree_memory = c(1e5, before * 1e6, 1e5, 1e5),
      oom_kills = c(0, 0, 0, 1)
    ))
    expect_verdict(lines, "out of memory", FALSE)
  }
})

test_that("a child that left while there was room does not hide a neighbour", {
  lines <- fails_after(at_share(
    c(1, 5, 6, 6.1), c(0.1, 0.4, 0.99, 0.1),
    own = 0.1, tree_memory = c(1e5, 4e5, 1e5, 1e5), oom_kills = c(0, 0, 0, 1)
  ))
  expect_verdict(lines, "failed", TRUE)
})

test_that("pages charged to another cgroup do not hide a neighbour", {
  lines <- fails_after(at_share(
    c(1, 6, 6.1), c(0.1, 0.99, 0.1),
    own = 0.8, tree_memory = 8e5, oom_kills = c(0, 0, 1)
  ))
  expect_verdict(lines, "failed", TRUE)
  expect_identical(diagnose(lines)$faults, 0L)
})
