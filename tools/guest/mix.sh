# shellcheck shell=bash
# In a guest: a seeded mix of endings, as mix.R plans them.
export R_DEFAULT_PACKAGES=NULL OPENBLAS_NUM_THREADS=1
# Page faults are dear to emulate, and a fork that collects garbage copies the
# whole heap.
export R_VSIZE=1G
echo always >/sys/kernel/mm/transparent_hugepage/enabled
[[ $GUEST_CGROUPS == v1 ]] || echo +memory >/sys/fs/cgroup/cgroup.subtree_control
Rscript /guest/mix.R "$(<seed)"
