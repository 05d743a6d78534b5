/* Memory that is bound to a NUMA node. It is mapped afresh, since a policy is set for whole pages
 * and moves none that have been touched. */
#include "base/error.h"
#include "sched/pool/pool_state.h"

#include <sys/mman.h>

leat_status leat_numa_alloc(leat_pool *pool, size_t node, size_t size_bytes, void **memory,
                            leat_error *error) {
    *memory = NULL;
    if (!leat_topology_has_node(&pool->topology, node))
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "the process may use no NUMA node %zu; expected one such as %zu", node,
                         leat_pool_worker_numa_node(pool, 0));

    size_bytes = leat_max_size(size_bytes, 1);
    void *pages =
        mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return LEAT_FAIL(error, LEAT_OUT_OF_MEMORY, "out of memory for %zu bytes", size_bytes);

    if (!leat_topology_bind_memory(&pool->topology, node, pages, size_bytes))
        leat_pool_note(pool, LEAT_TROUBLE_MEMORY_BINDING);
    *memory = pages;
    return LEAT_OK;
}

void leat_numa_free(void *memory, size_t size_bytes) {
    if (memory)
        munmap(memory, leat_max_size(size_bytes, 1));
}
