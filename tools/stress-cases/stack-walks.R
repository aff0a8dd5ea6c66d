# Reads R's stack a million times while R does its worst, and stops if any stack
# could not have been. It needs no package, so any R can run it from here:
#
#   Rscript stack-walks.R [WALKS]
walks <- as.double(c(commandArgs(trailingOnly = TRUE), 1e6)[1L])

library <- tempfile(fileext = ".so")
stopifnot(system2("c++", shQuote(c(
  "-std=c++17", "-O2", "-shared", "-fPIC", "-pthread", "-I../../src",
  paste0("-I", R.home("include")), "stack_walks.cpp", "-o", library
))) == 0L)
dyn.load(library)
invisible(compiler::enableJIT(0L))
probe <- function() .Call("locate", call, srcref)
call <- quote(probe())
srcref <- structure(rep(1L, 6L), class = "srcref")
stopifnot(eval(structure(call("{", call), srcref = list(srcref, srcref))))

# Chains of functions, one on each line of a file: f1 calls f2, and so on. They
# take turns on the same stack addresses, so a stale frame shows as a call from
# one chain into another. The first is interpreted and the rest are compiled.
depth <- 150L
bodies <- c(
  f = "NEXT(n - 1L)", g = "NEXT(n - 1L)", h = 'do.call("NEXT", list(n - 1L))',
  e = "NEXT(n - 1L)"
)
chain <- rep(names(bodies), each = depth)
level <- rep(seq_len(depth), length(bodies))
names <- paste0(chain, level)
callees <- paste0(chain, level + 1L)
file <- file.path(tempdir(), "chains.R")
writeLines(con = file, sprintf(
  "%s <- function(n) { if (n > 1L) %s else %s }", names,
  mapply(sub, "NEXT", callees, bodies[chain]),
  ifelse(chain == "e", 'stop("last")', "0")
))
source(file, keep.source = TRUE)
for (name in names[chain != "f"]) assign(name, compiler::cmpfun(get(name)))

recurse <- function(n) c(f1(n), g1(n), h1(n))
fail <- function(n) tryCatch(e1(n), error = function(error) NULL)
work <- function(depths, step) {
  while (.Call("is_walking")) for (n in depths) step(n)
}

is_impossible <- function(pairs) {
  parts <- matrix(unlist(strsplit(pairs, "|", fixed = TRUE)), 3L)
  caller <- match(parts[1L, ], names)
  callee <- parts[3L, ]
  expected <- ifelse(chain == "h", "do.call", callees)[caller]
  may_follow <- callee == expected | callee == "..." |
    chain[caller] == "e" & callee == "stop"
  entries <- c(step = "[fgh]1$", doTryCatch = "e1$", do.call = "h", ... = "")
  may_enter <- mapply(grepl, paste0("^", entries[parts[1L, ]]), callee)
  pairs[ifelse(is.na(caller),
    callee %in% names & !may_enter,
    !may_follow | parts[2L, ] != paste0("chains.R:", caller)
  )]
}

trial <- function(label, share, code) {
  .Call("start_walks", walks * share)
  force(code)
  pairs <- .Call("finish_walks")
  wrong <- is_impossible(pairs)
  cat(sprintf(
    "%-9s %6.0f walks, %6d changed, %4d failed; %3d calls, %d impossible\n",
    label, walks * share, attr(pairs, "changes"), attr(pairs, "failures"),
    length(pairs), length(wrong)
  ))
  if (length(wrong) > 0L) stop("Impossible: ", toString(utils::head(wrong)))
  stopifnot(grepl("chains.R", toString(pairs)))
  stopifnot(attr(pairs, "failures") < walks * share / 4)
}

depths <- c(1:12, 40L, depth)
trial("recursion", 0.3, work(depths, recurse))
trial("errors", 0.2, work(depths, fail))
trial("Rprof", 0.2, {
  Rprof(tempfile(), interval = 0.01, line.profiling = TRUE)
  work(depths, recurse)
  Rprof(NULL)
})
trial("gctorture", 0.3, {
  gctorture(TRUE)
  work(3L, recurse)
  gctorture(FALSE)
})
