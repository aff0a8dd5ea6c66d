# The flame graph: each function under its caller, as wide as its share of the
# time or of the growth of memory.

flame_measures <- list(
  time = list(column = "seconds", kind = "seconds", title = "Time"),
  memory = list(
    column = "resident_growth", kind = "bytes", title = "Memory growth"
  )
)

flame_colours <- list(
  time = c("#A9CBEA", "#BFDAF0", "#A8DCE0", "#C3CFF0", "#B7E2D3"),
  memory = c("#F6C98A", "#F8DCA0", "#F4BC98", "#F1E2A4", "#F7CDB4")
)

# The tree of `stacks`, from profile_stacks(). `frames` has a row for each
# function under each chain of callers, the callers first: its `parent`'s row,
# its `value` with all that it called, and `from`, where it starts on an axis of
# values. The first row is the whole. Frames below `least` of it are left out,
# as are those deeper than `deepest`, and `hidden` counts them.
flame_data <- function(stacks, measure, least = 0.001, deepest = 40L) {
  value <- stacks[[flame_measures[[measure]]$column]]
  # A stack in which memory fell has no width to draw.
  counted <- which(value > 0)
  value <- value[counted]
  calls <- split_calls(stacks$call[counted])
  levels <- list(list(
    name = "all", depth = 0L, parent = NA_integer_, from = 0, value = sum(value)
  ))
  node <- rep(1L, length(calls))
  rows <- 0L
  hidden <- 0L
  for (depth in seq_len(max(lengths(calls), 0L))) {
    node[lengths(calls) < depth] <- NA
    going <- which(!is.na(node))
    if (length(going) == 0L) break
    name <- vapply(calls[going], `[`, character(1L), depth)
    groups <- new_groups(list(node[going], name))
    total <- group_sum(value[going], groups)
    parent <- node[going][groups$first]
    kept <- order(parent, -total)
    kept <- kept[total[kept] >= least * sum(value) & depth <= deepest]
    hidden <- hidden + groups$size - length(kept)
    callers <- levels[[depth]]
    before <- cumulate_by(total[kept], parent[kept], cumsum) - total[kept]
    levels[[depth + 1L]] <- list(
      name = name[groups$first][kept], depth = rep(depth, length(kept)),
      parent = rows + parent[kept], from = callers$from[parent[kept]] + before,
      value = total[kept]
    )
    rows <- rows + length(callers$name)
    node[going] <- match(groups$id, kept)
  }
  frames <- keep_rows(stack_tables(levels), length(value) > 0L)
  frames$name <- valid_text(frames$name)
  frames$colour <- flame_palette(frames, flame_colours[[measure]])
  list(
    frames = frames, measure = measure, samples = sum(stacks$samples),
    hidden = hidden
  )
}

# A function keeps its colour wherever it appears.
flame_palette <- function(frames, colours) {
  number <- match(frames$name, unique(frames$name))
  colour <- colours[number %% length(colours) + 1L]
  replace(colour, frames$depth == 0L, "#D9DCE1")
}

# What a flame graph rests on, or why there is none.
flame_notes <- function(data) {
  if (data$samples == 0) {
    return("No call stacks are on record")
  }
  if (nrow(data$frames) == 0L) {
    return(c(time = "No time is on record", memory = "Memory did not grow")[[
      data$measure
    ]])
  }
  format <- if (data$measure == "time") format_seconds else format_bytes
  c(
    paste(
      format(data$frames$value[1L]), "in",
      format_plural(data$samples, "sample"), "of the call stack"
    ),
    if (data$hidden > 0L) {
      paste(format_plural(data$hidden, "small or deep call"), "left out")
    }
  )
}

calls_data <- function(scene, measure) {
  log <- scene$log
  if (!scene$whole) {
    run <- match(log$stacks$run, scene$runs$run)
    time <- as.double(log$stacks$time) - scene$runs$origin[run]
    seen <- time >= scene$range[1L] & time <= scene$range[2L]
    log$stacks <- keep_rows(log$stacks, seen)
  }
  flame_data(profile_stacks(log), measure)
}

draw_calls <- function(canvas, scene, data, main) {
  line <- canvas$line
  frames <- data$frames
  title <- paste(flame_measures[[data$measure]]$title, "by function")
  if (nrow(frames) == 0L) {
    top <- draw_heading(canvas, main %||% title, scene_subject(scene))
    notice <- paste0(flame_notes(data), ".")
    return(draw_notice(c(0, canvas$width), c(0, top), notice))
  }
  rows <- max(1, (canvas$height - 3.5 * line) %/% (0.95 * line))
  # Thin towers end a little below the last frame that is wide enough to name.
  wide <- frames$value >= frames$value[1L] / 25
  rows <- min(rows, max(frames$depth[wide]) + 3)
  data$hidden <- data$hidden + sum(frames$depth >= rows)
  frames <- frames[frames$depth < rows, ]
  parts <- c(scene_subject(scene), flame_notes(data))
  top <- draw_heading(canvas, main %||% title, parts)
  height <- max(top - line / 2, line) / (max(frames$depth) + 1L)
  x <- c(line / 2, canvas$width - line / 2)
  left <- rescale(frames$from, c(0, frames$value[1L]), x)
  right <- rescale(frames$from + frames$value, c(0, frames$value[1L]), x)
  upper <- top - frames$depth * height
  graphics::rect(
    left, upper - height, right, upper,
    col = frames$colour, border = ifelse(right - left > 0.03, "white", NA),
    lwd = canvas$pen
  )
  name_frames(canvas, frames, data$measure, left, right, upper, height)
}

# A frame's amount goes under its name in a tall row, and else after it.
name_frames <- function(canvas, frames, measure, left, right, upper, height) {
  line <- canvas$line
  format <- if (measure == "time") format_seconds else format_bytes
  amount <- format(frames$value)
  room <- right - left - 0.5 * line
  name <- fit_text(frames$name, room, cex = 0.9)
  x <- left + 0.3 * line
  y <- upper - height / 2
  tall <- height > 2.1 * line
  offset <- if (tall) 0 else text_width(name, cex = 0.9) + 0.5 * line
  fits <- nzchar(name) & offset + text_width(amount, cex = 0.85) <= room
  shift <- 0.45 * line * (tall & fits)
  put_text(x, y + shift, name, cex = 0.9)
  put_text(
    (x + offset)[fits], (y - shift)[fits], amount[fits],
    col = "#4A4A4A", cex = 0.85
  )
}
