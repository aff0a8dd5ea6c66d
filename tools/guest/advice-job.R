# A task of an array, whose memory grows with its input, or else one allocation
# of five times the first limit.
autometric::log_start("/dev/stdout")
index <- as.integer(Sys.getenv("SLURM_ARRAY_TASK_ID"))
if (is.na(index)) {
  autometric::log_phase("fit", numbers <- rep(1, 5 * 120 * 2^20 / 8))
} else {
  cells <- 250 * 2^index
  autometric::log_value(cells = cells)
  autometric::log_phase("load", counts <- rep(1, 1250 * cells))
  autometric::log_phase("normalise", normalised <- counts / 2)
  autometric::log_phase("scale", scaled <- normalised - 1)
}
