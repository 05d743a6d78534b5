#include "sched/machine/topology.h"

#include "base/alloc.h"
#include "base/error.h"
#include "base/file.h"

#include <hwloc.h>
#include <limits.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

/* ---- The affinity mask. Not through hwloc, whose binding calls only pretend on a described
 * machine, which HWLOC_XMLFILE or HWLOC_SYNTHETIC can put in the place of this one. ---- */

enum {
    MOST_CPUS = 8192 /* that Linux can be built for */
};

typedef struct cpu_mask {
    cpu_set_t sets[MOST_CPUS / CPU_SETSIZE];
} cpu_mask;

/* The main thread's, which is what taskset shows. The calling thread may be some pool's pinned
 * worker, and the union over all threads would count those that started before the mask shrank. */
static bool try_read_mask(cpu_mask *mask) {
    return sched_getaffinity(getpid(), sizeof mask->sets, mask->sets) == 0;
}

static size_t count_allowed_cpus(void) {
    cpu_mask mask;
    if (try_read_mask(&mask))
        return (size_t)CPU_COUNT_S(sizeof mask.sets, mask.sets);
    long online_count = sysconf(_SC_NPROCESSORS_ONLN);
    return online_count > 0 ? (size_t)online_count : 1;
}

/* A machine that has none of the mask's CPUs stays whole. False when memory runs out. */
static bool cut_down_to_mask(hwloc_topology_t hwloc) {
    cpu_mask mask;
    if (!try_read_mask(&mask))
        return true;

    hwloc_bitmap_t allowed = hwloc_bitmap_alloc();
    bool has_memory = allowed != NULL;
    for (unsigned cpu = 0; has_memory && cpu < MOST_CPUS; cpu++)
        if (CPU_ISSET_S(cpu, sizeof mask.sets, mask.sets))
            has_memory = hwloc_bitmap_set(allowed, cpu) == 0;

    if (has_memory && hwloc_bitmap_intersects(allowed, hwloc_topology_get_topology_cpuset(hwloc)))
        has_memory = hwloc_topology_restrict(hwloc, allowed, 0) == 0;
    hwloc_bitmap_free(allowed);
    return has_memory;
}

/* ---- Loading ---- */

static leat_status load_this_machine(hwloc_topology_t hwloc, leat_error *error) {
    /* That component moves the calling thread to each CPU in turn. Linux tells as much without. */
    hwloc_topology_set_components(hwloc, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    if (hwloc_topology_load(hwloc) != 0)
        return LEAT_FAIL(error, LEAT_FAILED, "hwloc cannot read this machine's topology");
    return cut_down_to_mask(hwloc) ? LEAT_OK : leat_out_of_memory(error);
}

static leat_status load_xml(hwloc_topology_t hwloc, const char *path, leat_error *error) {
    leat_file *file; /* opened for the message alone: hwloc gives no reasons */
    LEAT_TRY(leat_file_open(path, &file, error));
    leat_file_close(file);

    if (hwloc_topology_set_xml(hwloc, path) != 0 || hwloc_topology_load(hwloc) != 0)
        return LEAT_FAIL(error, LEAT_MALFORMED,
                         "\"%s\" is not a topology; expected the XML that lstopo writes", path);
    return LEAT_OK;
}

static leat_status load(hwloc_topology_t hwloc, const char *description, leat_error *error) {
    if (!description)
        return load_this_machine(hwloc, error);

    const char *extension = strrchr(description, '.');
    if (extension && strcmp(extension, ".xml") == 0)
        return load_xml(hwloc, description, error);

    if (hwloc_topology_set_synthetic(hwloc, description) != 0 || hwloc_topology_load(hwloc) != 0)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "topology \"%s\" is not understood; expected the path of an .xml file, or "
                         "levels such as \"pack:2 core:4 pu:2\"",
                         description);
    return LEAT_OK;
}

/* ---- Describing ---- */

/* Memory hangs beside the tree of CPUs. Of several kinds in one place, the first is the usual. */
static hwloc_obj_t own_node(hwloc_obj_t object) {
    while (object && !object->memory_first_child)
        object = object->parent;
    while (object && object->type != HWLOC_OBJ_NUMANODE)
        object = object->memory_first_child;
    return object;
}

/* A CPU may have no node of its own: one without memory, or outside the cgroup's cpuset.mems, is
 * not in the topology. The machine always has some. */
static unsigned nearest_os_node(hwloc_obj_t object) {
    hwloc_obj_t node = own_node(object);
    if (node)
        return node->os_index;
    while (object->parent && hwloc_bitmap_iszero(object->nodeset))
        object = object->parent;
    return (unsigned)hwloc_bitmap_first(object->nodeset);
}

static unsigned domain_of(hwloc_obj_t object) {
    return object ? object->logical_index : UINT_MAX;
}

static leat_hardware_thread describe_cpu(hwloc_topology_t hwloc, hwloc_obj_t unit) {
    hwloc_obj_t l3 = hwloc_get_ancestor_obj_by_type(hwloc, HWLOC_OBJ_L3CACHE, unit);
    hwloc_obj_t package = hwloc_get_ancestor_obj_by_type(hwloc, HWLOC_OBJ_PACKAGE, unit);
    return (leat_hardware_thread){
        .os_index = unit->os_index,
        .os_node = nearest_os_node(unit),
        .domains = {[LEAT_LEVEL_L3] = domain_of(l3),
                    [LEAT_LEVEL_NODE] = domain_of(own_node(unit)),
                    [LEAT_LEVEL_PACKAGE] = domain_of(package)},
    };
}

/* Those that have a CPU of the process's; `otherwise` where hwloc knows none. */
static size_t count_objects(hwloc_topology_t hwloc, hwloc_obj_type_t type, size_t otherwise) {
    size_t count = 0;
    for (hwloc_obj_t object = NULL; (object = hwloc_get_next_obj_by_type(hwloc, type, object));)
        count += !hwloc_bitmap_iszero(object->cpuset);
    return count > 0 ? count : otherwise;
}

static size_t cache_bytes(hwloc_topology_t hwloc, hwloc_obj_type_t type, hwloc_obj_t unit) {
    hwloc_obj_t cache = hwloc_get_ancestor_obj_by_type(hwloc, type, unit);
    return cache ? (size_t)cache->attr->cache.size : 0;
}

static const char *cpu_name(hwloc_obj_t unit) {
    for (hwloc_obj_t object = unit; object; object = object->parent) {
        const char *name = hwloc_obj_get_info_by_name(object, "CPUModel");
        if (name)
            return name;
    }
    return "unknown CPU";
}

static leat_machine describe_machine(hwloc_topology_t hwloc) {
    hwloc_obj_t first = hwloc_get_obj_by_type(hwloc, HWLOC_OBJ_PU, 0);
    size_t cpu_count = (size_t)hwloc_get_nbobjs_by_type(hwloc, HWLOC_OBJ_PU);
    return (leat_machine){
        .cpu_name = cpu_name(first),
        .package_count = count_objects(hwloc, HWLOC_OBJ_PACKAGE, 1),
        .numa_node_count = count_objects(hwloc, HWLOC_OBJ_NUMANODE, 1),
        .core_count = count_objects(hwloc, HWLOC_OBJ_CORE, cpu_count),
        .cpu_count = cpu_count,
        .l1_bytes = cache_bytes(hwloc, HWLOC_OBJ_L1CACHE, first),
        .l2_bytes = cache_bytes(hwloc, HWLOC_OBJ_L2CACHE, first),
        .l3_bytes = cache_bytes(hwloc, HWLOC_OBJ_L3CACHE, first),
    };
}

leat_status leat_topology_init(leat_topology *topology, const char *description,
                               leat_error *error) {
    *topology = (leat_topology){0};
    hwloc_topology_t hwloc;
    if (hwloc_topology_init(&hwloc) != 0)
        return leat_out_of_memory(error);
    topology->hwloc = hwloc;
    LEAT_TRY(load(hwloc, description, error));

    topology->is_real = !description && hwloc_topology_is_thissystem(hwloc);
    topology->machine = describe_machine(hwloc);
    topology->allowed_cpu_count =
        topology->is_real ? topology->machine.cpu_count : count_allowed_cpus();
    topology->cpus = leat_alloc(topology->machine.cpu_count, sizeof *topology->cpus);
    if (!topology->cpus)
        return leat_out_of_memory(error);

    for (unsigned i = 0; i < topology->machine.cpu_count; i++)
        topology->cpus[i] = describe_cpu(hwloc, hwloc_get_obj_by_type(hwloc, HWLOC_OBJ_PU, i));
    return LEAT_OK;
}

void leat_topology_deinit(leat_topology *topology) {
    if (topology->hwloc)
        hwloc_topology_destroy(topology->hwloc);
    leat_free(topology->cpus);
}

/* ---- Threads and CPUs ---- */

size_t leat_topology_current_cpu(const leat_topology *topology) {
    unsigned os_index = (unsigned)sched_getcpu();
    for (size_t i = 0; i < topology->machine.cpu_count; i++)
        if (topology->cpus[i].os_index == os_index)
            return i;
    return 0;
}

bool leat_topology_pin(const leat_topology *topology, size_t cpu) {
    hwloc_obj_t unit = hwloc_get_obj_by_type(topology->hwloc, HWLOC_OBJ_PU, (unsigned)cpu);
    return hwloc_set_cpubind(topology->hwloc, unit->cpuset, HWLOC_CPUBIND_THREAD) == 0;
}

void leat_unpin_thread(void) {
    cpu_mask mask;
    if (try_read_mask(&mask))
        sched_setaffinity(0, sizeof mask.sets, mask.sets);
}

/* ---- Memory ---- */

static hwloc_obj_t find_node(const leat_topology *topology, size_t os_node) {
    return os_node < UINT_MAX
               ? hwloc_get_numanode_obj_by_os_index(topology->hwloc, (unsigned)os_node)
               : NULL;
}

bool leat_topology_has_node(const leat_topology *topology, size_t os_node) {
    return find_node(topology, os_node) != NULL;
}

/* Without HWLOC_MEMBIND_STRICT a full node spills over, instead of having the process killed. */
bool leat_topology_bind_memory(const leat_topology *topology, size_t os_node, void *pages,
                               size_t size_bytes) {
    return !topology->is_real ||
           hwloc_set_area_membind(topology->hwloc, pages, size_bytes,
                                  find_node(topology, os_node)->nodeset, HWLOC_MEMBIND_BIND,
                                  HWLOC_MEMBIND_BYNODESET) == 0;
}
