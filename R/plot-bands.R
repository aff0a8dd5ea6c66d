# Phases as named bands along a time axis.

band_colours <- c(
  "#77AADD", "#EEDD88", "#44BB99", "#FFAABB", "#99DDFF", "#BBCC33", "#BBAADD"
)
band_greys <- c("#B5B5B5", "#D0D0D0")

new_stays <- function(phase, from, to, depth = 1L, count = 1, open = FALSE) {
  size <- length(phase)
  new_frame(list(
    phase = phase, from = as.double(from), to = as.double(to),
    depth = rep_len(depth, size), count = rep_len(count, size),
    open = rep_len(open, size)
  ))
}

# The stays of a table of phases, in seconds since `origin`.
stays_of_phases <- function(phases, origin) {
  from <- as.double(phases$start) - origin
  known <- which(
    !is.na(from) & !is.na(phases$seconds) & phases$phase != default_phase
  )
  new_stays(
    phases$phase[known], from[known], from[known] + phases$seconds[known],
    depth = pmax(phases$depth[known], 1L, na.rm = TRUE),
    count = pmax(phases$count[known], 1, na.rm = TRUE),
    open = phases$open[known] %in% TRUE
  )
}

# Stays as far as samples show them: each change is put halfway between two,
# except after the positions in `breaks`, where the samples do not follow on.
stays_of_samples <- function(time, phase, breaks = length(time)) {
  phase <- fill_in(as.character(phase), default_phase)
  size <- length(phase)
  last <- sort(union(which(phase[-1L] != phase[-size]), breaks[size > 0L]))
  first <- c(1L, last + 1L)[seq_along(last)]
  before <- first - !(first - 1L) %in% c(0L, breaks)
  after <- last + !last %in% breaks
  stays <- new_stays(
    phase[last],
    (time[before] + time[first]) / 2, (time[last] + time[after]) / 2
  )
  stays[stays$phase != default_phase, ]
}

# The bands that show `stays` within `range`. Neighbours that are folded, or
# narrower than one of `slots` slices, share a band, whose `phase` is NA if
# they have several names. A fold's stays lie within `interval` seconds.
phase_bands <- function(stays, range, slots, interval = NA) {
  stays <- stays[stays$depth <= 3L, ]
  stays <- stays[order(stays$depth, stays$from), ]
  least <- diff(range) / slots
  fold_gap <- max(least, interval, 1, na.rm = TRUE)
  levels <- split(stays, stays$depth)
  levels <- lapply(levels, merge_stays, range, least, fold_gap)
  bands <- do.call(rbind, c(list(stays[0L, ]), unname(levels)))
  bands$from <- pmax(bands$from, range[1L])
  bands$to <- pmin(bands$to, range[2L])
  bands$label <- band_labels(bands)
  bands$colour <- band_palette(bands)
  rownames(bands) <- NULL
  bands
}

merge_stays <- function(stays, range, least, fold_gap) {
  seconds <- stays$to - stays$from
  folded <- stays$count > 1
  # Folds of several names overlap, but the stays in them follow one another.
  spent <- cumsum(seconds * folded)
  queued <- spent + cummax(stays$from - (spent - seconds * folded))
  stays$to[folded] <- queued[folded]
  seen <- stays$to >= range[1L] & stays$from <= range[2L]
  small <- ((folded | seconds < least) & !stays$open)[seen]
  stays <- stays[seen, ]
  size <- nrow(stays)
  if (size == 0L) {
    return(stays)
  }
  reach <- cummax(stays$to)
  near <- stays$from[-1L] - reach[-size] <
    ifelse(stays$count[-size] > 1, fold_gap, least)
  starts <- c(TRUE, !(small[-1L] & small[-size] & near))
  band <- cumsum(starts)
  bands <- stays[starts, ]
  bands$to <- reach[c(starts[-1L], TRUE)]
  bands$count <- as.vector(rowsum(stays$count, band))
  bands$phase[band[stays$phase != bands$phase[band]]] <- NA
  bands
}

band_labels <- function(bands) {
  label <- valid_text(plot_phase_label(bands$phase))
  nested <- bands$depth > 1L
  label[nested] <- sub("^.*/(.)", "\\1", label[nested])
  many <- bands$count > 1
  count <- format_count(bands$count[many])
  label[many] <- ifelse(
    is.na(label[many]),
    paste(count, "short phases"), paste0(label[many], " (", count, " times)")
  )
  label
}

# A colour stands for one name. The longest phases get one, the rest are grey.
band_palette <- function(bands) {
  names <- unique(bands$phase[!is.na(bands$phase)])
  seconds <- tapply(bands$to - bands$from, match(bands$phase, names), sum)
  longest <- utils::head(order(-as.double(seconds)), length(band_colours))
  colour <- band_colours[match(bands$phase, names[sort(longest)])]
  plain <- is.na(colour)
  colour[plain] <- rep_len(band_greys, sum(plain))
  colour
}

# The functions below take `left` and `right` in the device's user coordinates.

shade_bands <- function(bands, left, right, y) {
  outer <- bands$depth == 1L
  if (any(outer)) {
    graphics::rect(
      left[outer], y[1L], right[outer], y[2L],
      col = tint(bands$colour[outer], 0.17), border = NA
    )
  }
}

# Gives whether each band had room for its name.
name_bands <- function(bands, left, right, bottom, top, cex = 0.9) {
  if (nrow(bands) == 0L) {
    return(logical())
  }
  letter <- abs(graphics::strwidth("n", cex = cex))
  graphics::rect(
    left, bottom, pmax(right, left + letter / 6), top,
    col = tint(bands$colour, 0.75), border = NA, xpd = TRUE
  )
  parted <- right - left > letter
  graphics::segments(
    left, bottom, left, top,
    col = ifelse(parted, "white", NA), lend = 1L, xpd = TRUE
  )
  label <- fit_text(bands$label, right - left - letter / 2, cex = cex)
  put_text(
    (left + right) / 2, (bottom + top) / 2, label, 0.5,
    cex = cex, xpd = TRUE
  )
  nzchar(label)
}
