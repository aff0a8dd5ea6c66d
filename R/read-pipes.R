# A pipe can be read only once, and recognising a format takes more than one
# look, so a pipe that `path` names is first copied to a temporary file.

# Calls `read` with the files behind `path`, as find_files() gives them, and the
# `name` by which the user knows each.
with_files <- function(path, hidden, read) {
  check_paths_exist(path)
  pipes <- unique(path[may_be_pipe(path)])
  copies <- character()
  on.exit(unlink(copies))
  for (pipe in pipes) {
    copies[[pipe]] <- tempfile("pipe", tempdir(check = TRUE))
    copy_pipe(pipe, copies[[pipe]])
  }
  copied <- copies[file.size(copies) > 0]
  files <- find_files(c(setdiff(path, names(copied)), unname(copied)), hidden)
  files$name <- coalesce(
    as.character(names(copied))[match(files$path, copied)], files$path
  )
  read(files)
}

# R cannot tell a FIFO from an empty file, and reading the latter does no harm.
# Devices, such as a terminal or /dev/zero, may never end.
may_be_pipe <- function(path) {
  inherited <- "^/dev/(stdin|fd/[0-9]+)$"
  maybe <- grepl(inherited, path, useBytes = TRUE) | file.size(path) %in% 0
  real <- normalizePath(path[maybe], mustWork = FALSE)
  is_device <- grepl("^/dev/(?!shm/)", real, perl = TRUE, useBytes = TRUE) &
    !grepl(inherited, real, useBytes = TRUE)
  replace(maybe, maybe, !is_device & !dir.exists(real))
}

copy_pipe <- function(pipe, copy) {
  # Standard input may be a socket, which cannot be opened by name.
  name <- if (pipe == "/dev/stdin") "stdin" else literal_path(pipe)
  refuse <- function() {
    raise("file", "Cannot copy ", quoted(pipe), " to ", quoted(copy), ".")
  }
  output <- try_quietly(file(copy, "wb")) %||% refuse()
  on.exit(close(output))
  input <- try_quietly(file(name, "rb", raw = TRUE))
  if (is.null(input)) {
    return(warn_of_damage(pipe, damaged = 0, whole = FALSE))
  }
  on.exit(close(input), add = TRUE)
  while (length(block <- readBin(input, "raw", block_bytes)) > 0L) {
    try_quietly(writeBin(block, output), on_warning = function() name <<- NULL)
    if (is.null(name)) refuse()
  }
}
