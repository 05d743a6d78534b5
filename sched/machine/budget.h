/* How many workers a pool has, and why. */
#ifndef LEAT_SCHED_MACHINE_BUDGET_H
#define LEAT_SCHED_MACHINE_BUDGET_H

#include <leat/status.h>

#include <stddef.h>

typedef struct leat_budget {
    size_t worker_count; /* 1..LEAT_MAX_THREADS */
    const char *reason;  /* static */
} leat_budget;

/* `threads` is the caller's option, or 0. `cpu_count` counts the affinity mask, and `cgroup_root`
 * is as for leat_cgroup_cpu_quota. For a machine that is only described, `cgroup_root` is NULL:
 * then all its CPUs count, whatever share of the real one the process has. */
leat_status leat_budget_decide(size_t threads, size_t cpu_count, const char *cgroup_root,
                               leat_budget *budget, leat_error *error);

#endif
