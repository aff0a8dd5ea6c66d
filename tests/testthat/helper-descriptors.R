# Code for a worker: while `code` runs, files of the job's own have the
# descriptors in `numbers`. They are made in `folder`. It fails if anything else
# writes to one of them or closes it. R reads its script from descriptor 3.
local_descriptor_job <- function(code, numbers = 4:300, folder = NULL,
                                 frame = parent.frame()) {
  testthat::skip_on_os("windows")
  if (is.null(folder)) folder <- withr::local_tempdir(.local_envir = frame)
  flags <- c("-shared", "-fPIC")
  library <- local_program("descriptors.c", "descriptors.so", flags, frame)
  bquote({
    dyn.load(.(library))
    invisible(.C("take_descriptors", .(folder), .(numbers), .(length(numbers))))
    .(code)
    invisible(.C("sign_descriptors", .(numbers), .(length(numbers))))
    for (number in as.character(.(numbers))) {
      found <- readLines(file.path(.(folder), number))
      if (!identical(found, number)) stop(number, " has ", deparse(found))
    }
  })
}
