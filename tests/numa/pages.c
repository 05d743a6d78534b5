/* Asks the kernel where pages really lie, on a machine with two NUMA nodes or more. It is no part
 * of CTest: scripts/test-numa runs it in a guest that has two. */
#include "tests/sched/fixtures.h"

#include <sched.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    PAGE_COUNT = 1024
};

static size_t size_bytes(void) {
    return PAGE_COUNT * (size_t)getpagesize();
}

static size_t count_pages_on(char *memory, size_t node) {
    void *pages[PAGE_COUNT];
    int nodes[PAGE_COUNT];
    for (size_t i = 0; i < PAGE_COUNT; i++)
        pages[i] = memory + i * (size_t)getpagesize();
    if (syscall(SYS_move_pages, 0, PAGE_COUNT, pages, NULL, nodes, 0) != 0)
        return 0;

    size_t count = 0;
    for (size_t i = 0; i < PAGE_COUNT; i++)
        count += nodes[i] == (int)node;
    return count;
}

static size_t current_node(void) {
    unsigned cpu, node;
    getcpu(&cpu, &node);
    return node;
}

typedef struct probe {
    char *bound; /* to the other node */
    size_t ran_on, bound_count, scratch_count;
    size_t other_node;
} probe;

static leat_status touch(leat_task *task, void *context) {
    probe *seen = context;
    size_t page_bytes = (size_t)getpagesize();
    char *scratch = leat_task_scratch(task, size_bytes() + page_bytes);
    if (!scratch)
        return LEAT_OUT_OF_MEMORY;
    scratch += page_bytes - (uintptr_t)scratch % page_bytes; /* its first page is the heap's too */

    seen->ran_on = current_node();
    seen->scratch_count = count_pages_on(memset(scratch, 1, size_bytes()), seen->ran_on);
    seen->bound_count = count_pages_on(memset(seen->bound, 1, size_bytes()), seen->other_node);
    return LEAT_OK;
}

static void probe_from(leat_pool *pool, size_t node, size_t other_node) {
    void *bound;
    assert_ok(leat_numa_alloc(pool, other_node, size_bytes(), &bound, &test_error));
    probe seen = {bound, .other_node = other_node};

    leat_run *run;
    leat_run_options options = {.size = sizeof options, .has_numa_node = true, .numa_node = node};
    await_rest(pool);
    assert_ok(leat_pool_submit(pool, "touch", touch, &seen, &options, &run, &test_error));
    assert_ok(leat_run_wait_for(run, 60, &test_error));
    leat_run_destroy(run);

    print_message("hint %zu: ran on node %zu; of %d pages each, %zu of scratch lie there, and %zu "
                  "bound to node %zu lie on that\n",
                  node, seen.ran_on, PAGE_COUNT, seen.scratch_count, seen.bound_count, other_node);
    assert_int_equal(seen.ran_on, node);
    assert_int_equal(seen.scratch_count, PAGE_COUNT);
    assert_int_equal(seen.bound_count, PAGE_COUNT);
    leat_numa_free(bound, size_bytes());
}

static void tasks_and_scratch_follow_hints_and_bound_pages_stay_put(void **state) {
    (void)state;
    leat_pool *pool = make_pool(0);
    size_t first = leat_pool_worker_numa_node(pool, 0);
    size_t last = leat_pool_worker_numa_node(pool, leat_pool_worker_count(pool) - 1);
    assert_int_not_equal(first, last);

    probe_from(pool, first, last);
    probe_from(pool, last, first);
    assert_int_equal(leat_pool_warning_count(pool), 0);
    leat_pool_destroy(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tasks_and_scratch_follow_hints_and_bound_pages_stay_put),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
