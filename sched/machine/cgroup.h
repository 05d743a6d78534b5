/* The limits that Linux control groups, version 1 or 2, put on this process. */
#ifndef LEAT_SCHED_MACHINE_CGROUP_H
#define LEAT_SCHED_MACHINE_CGROUP_H

#include <stddef.h>

/* The least CPU quota of the process's group and its parents, in whole CPUs and at least 1; or
 * SIZE_MAX if there is none. `root` is put before every path: "" for the real ones. */
size_t leat_cgroup_cpu_quota(const char *root);

/* The same for memory, in bytes. */
size_t leat_cgroup_memory_limit(const char *root);

#endif
