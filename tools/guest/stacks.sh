# shellcheck shell=bash
# In a v2 guest: has each function of stacks.R killed under a real memory limit.
# For each, the folder NAME has our logs, and NAME.kernel the kernel's count of
# kills. crew and data.table must be in R_LIBS.
export R_DEFAULT_PACKAGES=NULL OPENBLAS_NUM_THREADS=1
echo +memory >/sys/fs/cgroup/cgroup.subtree_control

kill_each() {
  local limit=$1 name group
  for name in "${@:2}"; do
    group=/sys/fs/cgroup/$name
    mkdir "$group"
    echo "$limit" >"$group/memory.max"
    (echo $BASHPID >"$group/cgroup.procs" && exec Rscript /guest/stacks.R "$name")
    cat "$group/memory.events" >"$name.kernel"
  done >>output 2>&1
}

# R's own files are cached here first, so that no limit is charged for them.
read -ra names < <(Rscript /guest/stacks.R)
{
  kill_each 400M in_crew
  kill_each 200M "${names[@]:0:6}"
} &
kill_each 200M "${names[@]:6}"
wait
