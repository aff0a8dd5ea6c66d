# shellcheck shell=bash
# In a v1 guest: an array and a single large allocation run out of memory under
# a real SLURM, and are then submitted again exactly as the advice says.
# shellcheck source=tools/guest/start-slurm.sh
source /guest/start-slurm.sh
export R_DEFAULT_PACKAGES=NULL OPENBLAS_NUM_THREADS=1 R_ENABLE_JIT=0

# job_script DIRECTIVES
job_script() {
  printf '#!/bin/sh\n%s\nexec Rscript /guest/advice-job.R\n' "$1"
}

wait_for_jobs() {
  while [[ -n $(squeue --noheader) ]]; do sleep 1; done
}

# R's own files are cached here first, so that no limit is charged for them.
Rscript -e 'autometric::log_start(tempfile())'

mkdir -p {first,second}/{array,single}
job_script '#SBATCH --mem=120M' >job.sh
(cd first/array && sbatch --array=1-6 ../../job.sh)
(cd first/single && sbatch ../../job.sh)
wait_for_jobs

Rscript -e '
  for (job in c("array", "single")) {
    advice <- autometric::log_advise(file.path("first", job))
    writeLines(utils::capture.output(advice), paste0(job, ".txt"))
  }
'
cp job.sh second/array
(cd second/array && sed -n '/^# Resubmit/,/^# The other/p' ../../array.txt | sh)
(cd second/single && job_script "$(grep '^#SBATCH' ../../single.txt)" | sbatch)
wait_for_jobs
