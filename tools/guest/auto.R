# A job that knows nothing of the package. Its third element needs 800 MB.
fit <- function(x) {
  build_matrix <- function(rows) sum(matrix(x, rows, 1000L))
  build_matrix(if (x == 3) 1e5 else 10)
}
sizes <- c(1, 2, 3, 4)

switch(commandArgs(trailingOnly = TRUE),
  parallel = parallel::mclapply(sizes, fit, mc.cores = 2L),
  foreach = {
    library(foreach)
    cluster <- parallel::makeCluster(2L, master = "127.0.0.1")
    doParallel::registerDoParallel(cluster)
    foreach(size = sizes) %dopar% fit(size)
  },
  mirai = {
    mirai::daemons(2L)
    mirai::mirai_map(sizes, fit)[]
  }
)
