#' Compare two logs
#'
#' Sets two logs, or two folders of them, side by side, and says which changes
#' are larger than the spread between calls or runs.
#'
#' Times are the mean of one call, or of one run, so the two sides need not
#' have done the same number. Peaks are the largest. Calls that never ended are
#' left out.
#'
#' A change is beyond the spread if Welch's t-test on the calls gives p < 0.01.
#' Where only one side has several calls, its spread stands for both. A change
#' under 5%, or under 10 ms or 5 MB, never counts.
#'
#' @param before,after Each a path, or the result of [log_load()].
#' @param by What a row stands for: a `"phase"`, or all the `"run"`s of a name.
#' @param rollup Which labels are the same phase: see [log_summary()].
#' @param threshold A ratio such as 1.2, above which a rise in time or memory is
#'   a `regression`, unless it is known to be within the spread.
#' @return A data frame with `phase` or `name`, `count_before`, `count_after`
#'   and five columns for each of `seconds`, `cpu_seconds`, `peak` and
#'   `peak_added`. For `seconds` these are:
#'
#' * `seconds_before`, `seconds_after`: `NA` on a side that lacks the row.
#' * `seconds_difference`, `seconds_ratio`: of `after` to `before`.
#' * `seconds_changed`: whether that is beyond the spread, or `NA` if each side
#'   has one call.
#'
#' The last column is `regression`, which is `NA` without a `threshold`.
#' @seealso [log_summary()], `vignette("packages")`.
#' @export
#' @examples
#' if (log_support()) {
#'   record <- function(seconds) {
#'     path <- tempfile()
#'     log_start(path)
#'     for (i in 1:3) log_phase("wait", Sys.sleep(seconds))
#'     log_stop()
#'     path
#'   }
#'   comparison <- log_compare(record(0.05), record(0.1), threshold = 1.2)
#'   print(comparison)
#'   plot(comparison)
#' }
log_compare <- function(before, after, by = c("phase", "run"), rollup = TRUE,
                        threshold = NULL) {
  by <- check_choice(by, c("phase", "run"))
  roll <- as_rollup(rollup, without_branches)
  if (!is.null(threshold)) check_number(threshold, min = 1)
  sides <- list(
    before = compared_rows(before, by, roll, "before"),
    after = compared_rows(after, by, roll, "after")
  )
  keys <- unique(c(sides$after$key, sides$before$key))
  groups <- lapply(sides, function(side) {
    list(id = match(side$key, keys), size = length(keys))
  })
  counts <- Map(function(side, by) group_sum(side$count, by), sides, groups)
  table <- list(keys, coalesce(counts$before, 0), coalesce(counts$after, 0))
  names(table) <- c(
    if (by == "run") "name" else "phase", "count_before", "count_after"
  )
  regression <- logical(length(keys))
  for (metric in names(least_change)) {
    statistics <- Map(compared_statistics, sides, groups, metric)
    columns <- compare_metric(statistics$before, statistics$after, metric)
    rose <- columns$after > (threshold %||% NA) * columns$before &
      !columns$changed %in% FALSE
    regression <- regression | rose %in% TRUE
    table[paste(metric, names(columns), sep = "_")] <- columns
  }
  table$regression <- replace(regression, is.null(threshold), NA)
  cost <- pmax(
    table$seconds_before * table$count_before,
    table$seconds_after * table$count_after,
    na.rm = TRUE
  )
  structure(
    take_rows(table, order(-cost)),
    class = c("autometric_comparison", "data.frame")
  )
}

# Less than this is within what two runs of the same code differ by.
least_change <- c(
  seconds = 0.01, cpu_seconds = 0.01, peak = 5e6, peak_added = 5e6
)
least_relative_change <- 0.05

# A row for each call, aggregate of calls, or run, under the `key` to match by.
compared_rows <- function(x, by, roll, arg) {
  log <- as_jobs(x, needs = "phases", arg = arg)
  if (nrow(log$runs) == 0L) {
    raise("file", "No run was found in `", arg, "`.")
  }
  if (by == "run") {
    runs <- log$runs
    return(new_frame(list(
      key = coalesce(runs$name, ""), count = rep(1, nrow(runs)),
      seconds = as.double(runs$end) - as.double(runs$start),
      cpu_seconds = runs$cpu_seconds, peak = runs$peak,
      peak_added = rep(NA_real_, nrow(runs))
    )))
  }
  phases <- log$phases
  phases$key <- roll(phases$phase)
  phases$count <- coalesce(phases$count, 1)
  phases$cpu_seconds <- coalesce(phases$tree_cpu_seconds, phases$cpu_seconds)
  # The gaps between phases are no work to compare.
  is_gap <- phases$phase %in% default_phase &
    phases$run %in% phases$run[!phases$phase %in% default_phase]
  ended <- !phases$open %in% TRUE | phases$estimated %in% TRUE
  take_rows(phases, which(ended & !is_gap))
}

compared_statistics <- function(rows, groups, metric) {
  is_peak <- startsWith(metric, "peak")
  count <- if (is_peak) rep(1, nrow(rows)) else rows$count
  spread <- if (metric == "seconds") rows[["seconds_sd"]]
  found <- group_distribution(
    rows[[metric]], groups, count,
    spread = spread %||% NA
  )
  list(
    value = if (is_peak) found$max else found$mean, mean = found$mean,
    sd = found$sd, n = group_sum(count * !is.na(rows[[metric]]), groups)
  )
}

compare_metric <- function(before, after, metric) {
  difference <- after$value - before$value
  least <- pmax(least_change[[metric]], least_relative_change * before$value)
  list(
    before = before$value, after = after$value, difference = difference,
    ratio = ratio(after$value, before$value),
    changed = abs(difference) >= least & differs_by_welch(before, after)
  )
}

differs_by_welch <- function(a, b) {
  variance_a <- coalesce(a$sd, b$sd)^2 / a$n
  variance_b <- coalesce(b$sd, a$sd)^2 / b$n
  variance <- variance_a + variance_b
  freedom <- variance^2 / (variance_a^2 / (a$n - 1) + variance_b^2 / (b$n - 1))
  freedom <- pmax(freedom, 1, na.rm = TRUE)
  one_sided <- which(pmin(a$n, b$n) == 1)
  freedom[one_sided] <- pmax(a$n, b$n, 2)[one_sided] - 1
  abs(b$mean - a$mean) > stats::qt(0.995, freedom) * sqrt(variance)
}
