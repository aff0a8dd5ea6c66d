# shellcheck shell=bash
# In a v2 guest: runs auto.R for each engine under the switch and a real memory
# limit. The folder ENGINE gets the logs, and ENGINE.out what R printed.
export OPENBLAS_NUM_THREADS=1 R_DEFAULT_PACKAGES=NULL
# An emulated R takes that long to read the logs.
export AUTOMETRIC_EXPLAIN_SECONDS=180
autometric=$(Rscript -e 'cat(system.file("exec", "autometric", package = "autometric"))')
echo +memory >/sys/fs/cgroup/cgroup.subtree_control

for engine in parallel foreach mirai; do
  group=/sys/fs/cgroup/$engine
  mkdir "$group"
  echo 500M >"$group/memory.max"
  (
    echo $BASHPID >"$group/cgroup.procs"
    exec "$autometric" run --auto "$engine" -- Rscript /guest/auto.R "$engine"
  ) >"$engine.out" 2>&1
  # The workers that survive end by themselves once their parent has gone.
  while grep -q 'populated 1' "$group/cgroup.events"; do sleep 0.2; done
done
