# shellcheck shell=bash
# In a guest: a seeded mix of endings, as mix.R plans them.
export R_DEFAULT_PACKAGES=NULL OPENBLAS_NUM_THREADS=1
[[ $GUEST_CGROUPS == v1 ]] || echo +memory >/sys/fs/cgroup/cgroup.subtree_control
Rscript /guest/mix.R "$(<seed)"
