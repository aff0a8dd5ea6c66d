# R runs this in src/ instead of copying the shared library itself.

install_files <- function(files, folder) {
  folder <- file.path(get("R_PACKAGE_DIR"), folder)
  dir.create(folder, recursive = TRUE, showWarnings = FALSE)
  stopifnot(all(file.copy(files, folder, overwrite = TRUE)))
}

# R CMD check reads symbols.rds to tell our calls from the C++ library's.
install_files(
  c(paste0("autometric", get("SHLIB_EXT")), Sys.glob("symbols.rds")),
  paste0("libs", get("R_ARCH"))
)
install_files(
  paste0("autometric-run", if (.Platform$OS.type == "windows") ".exe"),
  "bin"
)

# For exec/autometric: the R that the package was built for, and the libraries
# in which it found its dependencies.
writeLines(
  c(R.home("bin"), paste(.libPaths(), collapse = .Platform$path.sep)),
  file.path(get("R_PACKAGE_DIR"), "bin", "built-with")
)

# R moves the package out of a temporary folder when all is installed.
installed <- file.path(
  sub("/00LOCK[^/]*/00new/", "/", get("R_PACKAGE_DIR")), "exec", "autometric"
)
script <- readLines("runner/autometric.sh")
blank <- script == "autometric_installed_="
script[blank] <- paste0(script[blank], shQuote(installed, "sh"))
path <- file.path(get("R_PACKAGE_DIR"), "exec", "autometric")
dir.create(dirname(path), showWarnings = FALSE)
writeBin(charToRaw(paste0(script, "\n", collapse = "")), path)
Sys.chmod(path, "755", use_umask = FALSE)

# The package that inst/auto/forward.R describes. Any R may load it.
forwarder <- file.path(get("R_PACKAGE_DIR"), "auto", "autometric")
for (folder in c("Meta", "R")) {
  dir.create(file.path(forwarder, folder), FALSE, recursive = TRUE)
}
fields <- read.dcf("../DESCRIPTION", c("Package", "Version"))
write.dcf(fields, file.path(forwarder, "DESCRIPTION"))
built <- list(R = R_system_version("4.0.0"), Platform = "")
saveRDS(
  list(DESCRIPTION = fields[1L, ], Built = built),
  file.path(forwarder, "Meta", "package.rds")
)
stopifnot(
  file.create(file.path(forwarder, "NAMESPACE")),
  file.copy(
    "../inst/auto/forward.R", file.path(forwarder, "R", "autometric"),
    overwrite = TRUE
  )
)
