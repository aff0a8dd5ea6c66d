# Generates small parallel programs, whose tasks look at all that is around
# them. Each call of an engine combines an input, a task and a way to fail.

program_inputs <- alist(
  1:4, c(a = 1, b = 2, c = 3), list(1, "two", NULL, 4), c("u", "v", "w"), 2,
  list(), list(quote(level), quote(level * 100)), expression(level, 2),
  data.frame(a = 1:2, b = 3:4), factor(c("x", "y", "x")),
  as.Date("2020-01-01") + 0:2, structure(list(1, 2), class = "odd")
)

# Bodies of function(x, k).
program_tasks <- alist(
  x,
  stats::runif(1L),
  ls(parent.frame(), all.names = TRUE, sorted = TRUE),
  sort(names(parent.env(parent.frame())), method = "radix"),
  environmentName(topenv(parent.frame())),
  substr(deparse(sys.call())[1L], 1L, 60L),
  substr(deparse(substitute(x))[1L], 1L, 60L),
  lapply(sys.calls(), function(call) substr(deparse(call[[1L]])[1L], 1L, 20L)),
  sys.parents(),
  lapply(c("level", "values", "labels", "job"), function(name) {
    class(get0(name, parent.frame(3L)))
  }),
  if (is.language(x)) eval(x, parent.frame()),
  eval(quote(for (turn in 1:3) values <- turn), parent.frame()),
  eval(quote(for (i in 1:2) NULL), parent.frame()),
  withr::defer(NULL, parent.frame()),
  do.call(on.exit, list(NULL), envir = parent.frame()),
  list(k, k),
  missing(k),
  length(grepRaw("autometric", serialize(environment(), NULL), fixed = TRUE)),
  parallel::mclapply(1:2, function(y) ls(parent.frame()), mc.cores = 1L),
  tryCatch(stop("caught"), error = function(error) ls(parent.frame(4L))),
  c(search(), .libPaths(), getOption("defaultPackages")),
  cat("printed\n")
)

# What a task does first, if its element is the second.
program_failures <- alist(
  NULL, NULL, NULL,
  stop("failed"),
  warning("warned"),
  message("told"),
  log("a"),
  stop(errorCondition("odd", class = "odd")),
  signalCondition(simpleCondition("signalled")),
  local({
    before <- options(expressions = 300L)
    on.exit(options(before))
    (function() Recall())()
  })
)

program_deaths <- alist(
  tools::pskill(Sys.getpid(), tools::SIGKILL),
  tools::pskill(Sys.getpid(), tools::SIGTERM)
)

# Each has `needs`, a `setup`, and `calls` in which INPUT, TASK and ARGUMENT are
# filled in. One worker keeps the order of what is printed. Those whose workers
# `can_die` get through a death in the same way each time.
program_engines <- list(
  forks = list(
    needs = "parallel", can_die = 1:2, setup = quote(library(parallel)),
    calls = alist(
      mclapply(INPUT, TASK, k = ARGUMENT, mc.silent = TRUE),
      mclapply(INPUT, TASK, mc.preschedule = FALSE, mc.silent = TRUE),
      mclapply(INPUT, TASK, k = ARGUMENT, mc.cores = 1L),
      mcmapply(TASK, INPUT, MoreArgs = list(k = ARGUMENT), mc.silent = TRUE),
      pvec(INPUT, TASK, k = 1, mc.silent = TRUE),
      unname(mccollect(mcparallel(TASK(INPUT, ARGUMENT))))
    )
  ),
  clusters = list(
    needs = "parallel",
    setup = quote({
      library(parallel)
      cluster <- makeCluster(2L, master = "127.0.0.1")
      clusterExport(cluster, "level")
      clusterSetRNGStream(cluster, 1L)
    }),
    calls = alist(
      parLapply(cluster, INPUT, TASK, k = ARGUMENT),
      parSapply(cluster, INPUT, TASK),
      parLapplyLB(cluster[1L], INPUT, TASK, k = ARGUMENT),
      clusterApply(cluster, INPUT, TASK, k = ARGUMENT),
      clusterApplyLB(cluster[1L], INPUT, TASK),
      clusterMap(cluster, TASK, INPUT, MoreArgs = list(k = ARGUMENT)),
      parRapply(cluster, cbind(1:4), TASK, k = ARGUMENT)
    )
  ),
  new_clusters = list(
    needs = "parallel", can_die = 1L, setup = quote(library(parallel)),
    calls = alist(parLapply(makeForkCluster(1L), INPUT, TASK, k = ARGUMENT))
  ),
  foreach = list(
    needs = "doParallel",
    setup = quote({
      suppressMessages(library(doParallel))
      cluster <- makeCluster(1L, master = "127.0.0.1")
      clusterSetRNGStream(cluster, 1L)
      on <- function(...) registerDoParallel(...)
      chunked <- list(preschedule = TRUE)
    }),
    calls = alist(
      foreach(y = c(on(cores = 2L), INPUT)) %dopar% TASK(y, 1),
      foreach(y = c(on(cluster), INPUT), .errorhandling = "pass") %dopar%
        TASK(y, 1),
      foreach(y = c(on(cluster), INPUT), .options.snow = chunked) %dopar%
        TASK(y, 1)
    )
  ),
  future = list(
    needs = c("future.apply", "furrr", "doFuture"),
    setup = quote({
      suppressMessages(library(doFuture))
      plan(PLAN)
      in_one <- list(seed = 1L, scheduling = 0)
      whole <- do.call(furrr::furrr_options, in_one)
    }),
    plans = alist(
      sequential, tweak(multicore, workers = 2L),
      tweak(multisession, workers = 2L)
    ),
    calls = alist(
      value(future(TASK(INPUT, 1), seed = 1L)),
      future.apply::future_lapply(
        INPUT, TASK,
        k = ARGUMENT, future.seed = 1L, future.scheduling = 0
      ),
      future.apply::future_mapply(
        TASK, INPUT,
        future.seed = 1L, future.scheduling = 0
      ),
      furrr::future_map(INPUT, TASK, k = ARGUMENT, .options = whole),
      furrr::future_pmap(list(INPUT, 1), TASK, .options = whole),
      foreach(y = INPUT, .options.future = in_one) %dofuture% TASK(y, 1)
    )
  ),
  BiocParallel = list(
    needs = c("BiocParallel", "snow"),
    setup = quote({
      library(BiocParallel)
      host <- "127.0.0.1"
      serial <- SerialParam(RNGseed = 1L)
      forks <- MulticoreParam(
        2L,
        RNGseed = 1L, stop.on.error = FALSE, manager.hostname = host
      )
      snow <- bpstart(SnowParam(1L, RNGseed = 1L, manager.hostname = host))
    }),
    calls = alist(
      bplapply(INPUT, TASK, k = ARGUMENT, BPPARAM = serial),
      bptry(bplapply(INPUT, TASK, k = ARGUMENT, BPPARAM = forks)),
      bpmapply(TASK, INPUT, BPPARAM = snow)
    )
  ),
  mirai = list(
    needs = "mirai",
    setup = quote({
      mirai::daemons(1L, seed = 1L)
      cluster <- mirai::make_cluster(1L)
      parallel::clusterSetRNGStream(cluster, 1L)
    }),
    calls = alist(
      mirai::mirai_map(INPUT, TASK, .args = list(k = ARGUMENT))[],
      mirai::mirai(task(x, 1), task = TASK, x = INPUT)[],
      parallel::parLapply(cluster, INPUT, TASK, k = ARGUMENT)
    )
  ),
  clustermq = list(
    needs = "clustermq",
    setup = quote({
      options(clustermq.scheduler = "multicore", clustermq.host = "127.0.0.1")
    }),
    calls = alist(
      clustermq::Q(TASK, x = INPUT, k = 1, n_jobs = 0L, verbose = FALSE),
      clustermq::Q(
        TASK,
        x = INPUT, const = list(k = ARGUMENT), n_jobs = 1L, verbose = FALSE
      )
    )
  ),
  batchtools = list(
    needs = "batchtools",
    setup = quote({
      options(batchtools.verbose = FALSE, batchtools.progress = FALSE)
    }),
    calls = alist(batchtools::btlapply(
      INPUT, TASK,
      k = ARGUMENT, n.chunks = 1L,
      reg = batchtools::makeRegistry(NA, conf.file = NA, seed = 1L)
    ))
  ),
  callr = list(
    needs = "callr", can_die = 1L, setup = NULL,
    calls = alist(callr::r(function(task, ...) {
      set.seed(1L)
      task(...)
    }, list(TASK, INPUT, ARGUMENT)))
  )
)

# `side()` shows how often an argument is evaluated in the parent.
program_prelude <- quote({
  level <- 0.95
  values <- mtcars
  parent <- Sys.getpid()
  side <- function() {
    if (Sys.getpid() == parent) cat("evaluated\n")
    1
  }
  names.odd <- function(x) {
    if (Sys.getpid() == parent) cat("named\n")
    NextMethod()
  }
  conditionMessage.odd <- function(c) { # nolint: object_name_linter.
    if (Sys.getpid() == parent) cat("asked\n")
    "its own message"
  }
})

pick <- function(choices) choices[[sample.int(length(choices), 1L)]]

fill_in <- function(code, ...) do.call(substitute, list(code, list(...)))

random_call <- function(engine) {
  which <- sample.int(length(engine$calls), 1L)
  input <- pick(program_inputs)
  failure <- pick(program_failures)
  if (which %in% engine$can_die && stats::runif(1L) < 0.15) {
    # With fewer elements, the task may run in the parent.
    input <- quote(1:4)
    failure <- pick(program_deaths)
  }
  task <- bquote(function(x, k) {
    if (any(vapply(list(2L, 2, "v", "two", 1:4), identical, NA, x))) .(failure)
    .(pick(program_tasks))
  })
  fill_in(
    engine$calls[[which]],
    INPUT = input, TASK = task, ARGUMENT = quote(side())
  )
}

# The last call is not protected, and may halt the script.
random_program <- function(engine, calls) {
  plan <- if (!is.null(engine$plans)) pick(engine$plans)
  shown <- lapply(seq_len(calls), function(i) {
    call("{", call("cat", "call", i, "\n"), call("show", random_call(engine)))
  })
  as.call(c(
    as.list(program_prelude),
    call("invisible", fill_in(engine$setup, PLAN = plan)),
    shown, quote(print(.Random.seed)), call("invisible", random_call(engine))
  ))
}
