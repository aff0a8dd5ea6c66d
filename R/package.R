#' @keywords internal
#' @useDynLib autometric, .registration = TRUE
"_PACKAGE"

# The label of time spent outside any phase.
default_phase <- "__DEFAULT__"

# The label that collects folded phases once there are too many names to keep.
overflow_phase <- "__OTHER__"

`%||%` <- function(x, y) if (is.null(x)) y else x

# data.table is loaded on first use, so NAMESPACE cannot import it.
.datatable.aware <- TRUE # nolint: object_name_linter.
