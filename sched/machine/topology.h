/* The CPUs that the process may use, and what they share. All that knows hwloc is behind this. */
#ifndef LEAT_SCHED_MACHINE_TOPOLOGY_H
#define LEAT_SCHED_MACHINE_TOPOLOGY_H

#include <leat/sched.h>

#include <stdbool.h>

/* What CPUs may share, nearest first. */
typedef enum leat_level {
    LEAT_LEVEL_L3,
    LEAT_LEVEL_NODE,
    LEAT_LEVEL_PACKAGE,
    LEAT_LEVEL_MACHINE,
    LEAT_LEVEL_COUNT
} leat_level;

/* A hardware thread. */
typedef struct leat_hardware_thread {
    unsigned os_index;
    unsigned os_node;                   /* the system's number for the nearest usable NUMA node */
    unsigned domains[LEAT_LEVEL_COUNT]; /* equal for the CPUs that share one */
} leat_hardware_thread;

typedef struct leat_topology {
    struct hwloc_topology *hwloc;
    bool is_real; /* not if the caller or hwloc's environment variables describe a machine */
    size_t allowed_cpu_count; /* of the real machine, in either case */
    leat_machine machine;
    leat_hardware_thread *cpus; /* machine.cpu_count of them; those of a domain are adjacent */
} leat_topology;

/* `description` is as in leat_pool_options. NULL is this machine, cut down to the process's
 * affinity mask. Call leat_topology_deinit whatever the result. */
leat_status leat_topology_init(leat_topology *topology, const char *description, leat_error *error);

/* Accepts a zeroed topology. */
void leat_topology_deinit(leat_topology *topology);

/* The index in `cpus` of the one that the calling thread is on, or 0. Only a hint. */
size_t leat_topology_current_cpu(const leat_topology *topology);

/* Confines the calling thread to cpus[cpu]. False if the system refuses. */
bool leat_topology_pin(const leat_topology *topology, size_t cpu);

/* Gives the calling thread the process's affinity mask, in place of its creator's. */
void leat_unpin_thread(void);

bool leat_topology_has_node(const leat_topology *topology, size_t os_node);

/* Has the system take those pages from that node, which exists. False if it refuses. */
bool leat_topology_bind_memory(const leat_topology *topology, size_t os_node, void *pages,
                               size_t size_bytes);

#endif
