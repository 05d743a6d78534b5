#include "sched/machine/topology.h"

#include "base/sizes.h"
#include "tests/sched/fixtures.h"
#include "tests/support/folder.h"
#include "tests/support/test.h"

#include <hwloc.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

static void assert_counts(const leat_machine *machine, size_t packages, size_t nodes, size_t cores,
                          size_t cpus) {
    assert_int_equal(machine->package_count, packages);
    assert_int_equal(machine->numa_node_count, nodes);
    assert_int_equal(machine->core_count, cores);
    assert_int_equal(machine->cpu_count, cpus);
}

static void a_synthetic_machine_is_described(void **state) {
    (void)state;
    leat_topology topology;
    assert_ok(leat_topology_init(
        &topology,
        "pack:2 numa:2 l3:3(size=8388608) l2:2(size=1048576) l1d:1(size=49152) core:1 pu:2",
        &test_error));
    assert_false(topology.is_real);
    assert_counts(&topology.machine, 2, 4, 24, 48);
    assert_int_equal(topology.machine.l1_bytes, 49152);
    assert_int_equal(topology.machine.l2_bytes, 1048576);
    assert_int_equal(topology.machine.l3_bytes, 8388608);

    for (unsigned i = 0; i < 48; i++) {
        assert_int_equal(topology.cpus[i].domains[LEAT_LEVEL_L3], i / 4);
        assert_int_equal(topology.cpus[i].domains[LEAT_LEVEL_NODE], i / 12);
        assert_int_equal(topology.cpus[i].domains[LEAT_LEVEL_PACKAGE], i / 24);
    }
    leat_topology_deinit(&topology);
}

static void missing_levels_have_defaults(void **state) {
    (void)state;
    leat_topology topology;
    assert_ok(leat_topology_init(&topology, "pu:3", &test_error));
    assert_counts(&topology.machine, 1, 1, 3, 3);
    assert_int_equal(topology.machine.l3_bytes, 0);
    assert_string_equal(topology.machine.cpu_name, "unknown CPU");
    leat_topology_deinit(&topology);
}

static void cpus_are_listed_by_node_however_they_are_numbered(void **state) {
    (void)state;
    static const unsigned os_indices[] = {0, 2, 4, 1, 3, 5};
    leat_topology topology;
    assert_ok(
        leat_topology_init(&topology, "numa:2 core:3 pu:1(indexes=0,2,4,1,3,5)", &test_error));
    for (unsigned i = 0; i < 6; i++) {
        assert_int_equal(topology.cpus[i].os_index, os_indices[i]);
        assert_int_equal(topology.cpus[i].domains[LEAT_LEVEL_NODE], os_indices[i] % 2);
    }
    leat_topology_deinit(&topology);
}

static void an_uneven_machine_is_read_from_xml(void **state) {
    leat_phrase path = write_uneven_machine(*state);
    leat_topology topology;
    assert_ok(leat_topology_init(&topology, path.chars, &test_error));
    assert_counts(&topology.machine, 1, 3, 8, 8);
    for (unsigned i = 0; i < 8; i++)
        assert_int_equal(topology.cpus[i].domains[LEAT_LEVEL_NODE], i / 3);
    leat_topology_deinit(&topology);
}

/* As under cpuset.mems, which leaves the CPUs of the other nodes usable. */
static void a_cpu_without_memory_takes_the_nearest_node(void **state) {
    leat_phrase path = folder_path(*state, "two_nodes.xml");
    hwloc_topology_t hwloc;
    hwloc_bitmap_t nodes = hwloc_bitmap_alloc();
    assert_int_equal(hwloc_bitmap_list_sscanf(nodes, "1,5"), 0);
    assert_int_equal(hwloc_topology_init(&hwloc), 0);
    assert_int_equal(hwloc_topology_set_synthetic(hwloc, "pack:3 numa:2 pu:1"), 0);
    assert_int_equal(hwloc_topology_load(hwloc), 0);
    assert_int_equal(hwloc_topology_restrict(hwloc, nodes, HWLOC_RESTRICT_FLAG_BYNODESET), 0);
    assert_int_equal(hwloc_topology_export_xml(hwloc, path.chars, 0), 0);
    hwloc_topology_destroy(hwloc);
    hwloc_bitmap_free(nodes);

    static const unsigned os_nodes[] = {1, 1, 1, 1, 5, 5};
    leat_topology topology;
    assert_ok(leat_topology_init(&topology, path.chars, &test_error));
    assert_counts(&topology.machine, 3, 2, 6, 6);
    for (unsigned i = 0; i < 6; i++)
        assert_int_equal(topology.cpus[i].os_node, os_nodes[i]);
    leat_topology_deinit(&topology);
}

static void assert_refused(const char *description, leat_status status, const char *words) {
    leat_topology topology;
    assert_fails(leat_topology_init(&topology, description, &test_error), status, words);
    leat_topology_deinit(&topology);
}

static void bad_descriptions_are_refused(void **state) {
    const char *folder = *state;
    assert_refused("two sockets", LEAT_INVALID_ARGUMENT, "\"two sockets\" is not understood");
    assert_refused("", LEAT_INVALID_ARGUMENT, "is not understood");
    assert_refused(folder_path(folder, "absent.xml").chars, LEAT_NOT_FOUND, "absent.xml");
    assert_refused(folder_write(folder, "junk.xml", "junk").chars, LEAT_MALFORMED,
                   "is not a topology");
}

static void this_machine_is_cut_down_to_the_affinity_mask(void **state) {
    (void)state;
    cpu_set_t all;
    cpu_set_t one;
    int cpu = sched_getcpu();
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    assert_int_equal(sched_getaffinity(0, sizeof all, &all), 0);

    leat_topology topology;
    assert_ok(leat_topology_init(&topology, NULL, &test_error));
    assert_true(topology.is_real);
    assert_int_equal(topology.machine.cpu_count, CPU_COUNT(&all));
    leat_topology_deinit(&topology);

    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_ok(leat_topology_init(&topology, NULL, &test_error));
    assert_int_equal(sched_setaffinity(0, sizeof all, &all), 0);
    assert_counts(&topology.machine, 1, 1, 1, 1);
    assert_int_equal(topology.cpus[0].os_index, cpu);
    leat_topology_deinit(&topology);
}

/* hwloc then takes the machine for another, and says that the process may use all of it. */
static void a_machine_from_the_environment_does_not_hide_the_mask(void **state) {
    (void)state;
    static const char *const machines[] = {"pack:4 core:8 pu:2", "pu:2(indexes=9000,9001)"};
    cpu_set_t all;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_getaffinity(0, sizeof all, &all), 0);
    unsetenv("LEAT_THREADS");

    for (size_t i = 0; i < LEAT_COUNT_OF(machines); i++) {
        leat_pool *pool;
        setenv("HWLOC_SYNTHETIC", machines[i], 1);
        assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
        leat_status status = leat_pool_create(NULL, &pool, &test_error);
        assert_int_equal(sched_setaffinity(0, sizeof all, &all), 0);
        unsetenv("HWLOC_SYNTHETIC");

        assert_ok(status);
        assert_int_equal(leat_pool_worker_count(pool), 1);
        assert_string_equal(leat_pool_worker_reason(pool), "the affinity mask");
        leat_pool_destroy(pool);
    }
}

static leat_status read_own_mask(leat_task *task, void *mask) {
    (void)task;
    return sched_getaffinity(0, sizeof(cpu_set_t), mask) == 0 ? LEAT_OK : LEAT_FAILED;
}

/* Like another pool's pinned worker. A timed wait leaves the task to the thread that it starts. */
static void *submit_from_one_cpu(void *mask) {
    leat_pool_options options = {.size = sizeof options, .topology = "pu:1"};
    leat_pool *pool;
    leat_run *run = NULL;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);

    if (leat_pool_create(&options, &pool, NULL) == LEAT_OK &&
        leat_pool_submit(pool, NULL, read_own_mask, mask, NULL, &run, NULL) == LEAT_OK)
        leat_run_wait_for(run, INFINITY, NULL);
    leat_run_destroy(run);
    leat_pool_destroy(pool);
    return NULL;
}

static void a_thread_of_a_described_machine_gets_the_real_mask(void **state) {
    (void)state;
    cpu_set_t all;
    cpu_set_t seen;
    pthread_t thread;
    CPU_ZERO(&seen);
    assert_int_equal(pthread_create(&thread, NULL, submit_from_one_cpu, &seen), 0);
    pthread_join(thread, NULL);

    assert_int_equal(sched_getaffinity(0, sizeof all, &all), 0);
    assert_true(CPU_EQUAL(&seen, &all));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_synthetic_machine_is_described),
        cmocka_unit_test(missing_levels_have_defaults),
        cmocka_unit_test(cpus_are_listed_by_node_however_they_are_numbered),
        folder_test(an_uneven_machine_is_read_from_xml),
        folder_test(a_cpu_without_memory_takes_the_nearest_node),
        folder_test(bad_descriptions_are_refused),
        cmocka_unit_test(this_machine_is_cut_down_to_the_affinity_mask),
        cmocka_unit_test(a_machine_from_the_environment_does_not_hide_the_mask),
        cmocka_unit_test(a_thread_of_a_described_machine_gets_the_real_mask),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
