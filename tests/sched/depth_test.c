/* Recursions that are deeper than a stack. */
#include "base/thread.h"
#include "tests/sched/fixtures.h"

#include <string.h>

enum {
    STACK_BYTES = 2 << 20,
    DEEP = 20000
};

typedef struct descent {
    size_t levels_left;
    leat_status last_status;
    leat_pool *pools[2];
    leat_task_fn *function;
    leat_status status;
    leat_error error;
} descent;

static leat_status by_children(leat_task *task, void *context) {
    descent *own = context;
    if (--own->levels_left == 0)
        return own->last_status;
    leat_task_spawn(task, "level", by_children, own);
    return leat_task_await_children(task);
}

static leat_status by_loops(leat_task *task, void *context, size_t begin, size_t end) {
    descent *own = context;
    (void)task, (void)begin, (void)end;
    if (--own->levels_left == 0)
        return own->last_status;
    return leat_parallel_for(own->pools[own->levels_left % 2], "level", 1, by_loops, own, NULL,
                             NULL);
}

static leat_status by_handles(leat_task *task, void *context) {
    descent *own = context;
    leat_run *run;
    if (--own->levels_left == 0)
        return own->last_status;
    LEAT_TRY(leat_pool_submit(leat_task_pool(task), "level", by_handles, own, NULL, &run, NULL));
    leat_status status = leat_run_wait(run, NULL);
    leat_run_cancel(run);
    leat_run_destroy(run);
    return status;
}

static leat_status begin_loops(leat_task *task, void *context) {
    return by_loops(task, context, 0, 1);
}

static void *run_descent(void *context) {
    descent *own = context;
    leat_taskgraph *graph = make_flat_graph(1, own->function, own);
    own->status = leat_taskgraph_run(graph, own->pools[0], NULL, &own->error);
    leat_taskgraph_destroy(graph);
    return NULL;
}

/* From a thread whose stack is as small as the pool's, whatever the system's limit. */
static leat_status descend(descent *own) {
    pthread_t thread;
    assert_true(leat_thread_try_start(&thread, STACK_BYTES, run_descent, own));
    pthread_join(thread, NULL);
    test_error = own->error;
    return own->status;
}

static leat_task_fn *const ways[] = {by_children, begin_loops, by_handles};

static leat_pool *make_small_pool(size_t threads) {
    return make_pool_as((leat_pool_options){.threads = threads, .stack_bytes = STACK_BYTES});
}

static void other_threads_take_a_deep_recursion_on_and_a_failure_comes_back(void **state) {
    (void)state;
    for (size_t round = 0; round < 2 * LEAT_COUNT_OF(ways); round++) {
        leat_pool *pool = make_small_pool(1 + round % 2);
        descent own = {DEEP, LEAT_OK, {pool, pool}, .function = ways[round / 2]};
        assert_ok(descend(&own));
        assert_int_equal(own.levels_left, 0);

        own.levels_left = DEEP;
        own.last_status = LEAT_IO_ERROR;
        assert_fails(descend(&own), LEAT_IO_ERROR, "");
        leat_pool_destroy(pool);
    }
}

static void a_recursion_may_go_back_and_forth_between_two_pools(void **state) {
    (void)state;
    descent own = {
        3000, LEAT_OK, {make_small_pool(1), make_small_pool(1)}, .function = begin_loops};
    assert_ok(descend(&own));
    leat_pool_destroy(own.pools[0]);
    leat_pool_destroy(own.pools[1]);
}

static void without_other_threads_it_fails_and_the_pool_stays_usable(void **state) {
    (void)state;
    leat_pool *pool = make_pool_as((leat_pool_options){.threads = 2, .hosted = true});
    for (size_t i = 0; i < LEAT_COUNT_OF(ways); i++) {
        descent own = {DEEP, LEAT_OK, {pool, pool}, .function = ways[i]};
        assert_int_equal(descend(&own), ways[i] == by_handles ? LEAT_FAILED : LEAT_UNSUPPORTED);
        assert_true(i > 0 || strstr(test_error.message, "more deeply than the stacks"));

        /* That is more than half of the stack, where other threads would have taken over. */
        own.levels_left = (DEEP - own.levels_left) * 9 / 10;
        assert_ok(descend(&own));
    }
    leat_pool_destroy(pool);
}

static void an_endless_recursion_fails_before_memory_does(void **state) {
    (void)state;
    leat_pool *pool = make_pool_as((leat_pool_options){.threads = 2, .stack_bytes = 256 << 10});
    descent own = {SIZE_MAX, LEAT_OK, {pool, pool}, .function = by_children};
    assert_fails(descend(&own), LEAT_UNSUPPORTED, "more deeply than the stacks");
    leat_pool_destroy(pool);
}

static leat_status fail_at_the_bottom(leat_task *task, void *context) {
    (void)context;
    return leat_task_fail(task, LEAT_NOT_FOUND, "the bottom");
}

static void graphs_within_graphs_need_no_stack_and_keep_the_cause(void **state) {
    (void)state;
    static leat_taskgraph *graphs[DEEP];
    graphs[0] = make_flat_graph(1, fail_at_the_bottom, NULL);
    for (size_t i = 1; i < DEEP; i++) {
        graphs[i] = make_graph();
        leat_taskgraph_add_graph(graphs[i], "inner", graphs[i - 1]);
        leat_taskgraph_add_join(graphs[i], "beside");
        assert_ok(leat_taskgraph_seal(graphs[i], &test_error));
    }

    leat_pool *pool = make_pool_as((leat_pool_options){.threads = 1, .hosted = true});
    assert_fails(run_with(graphs[DEEP - 1], pool, NULL), LEAT_NOT_FOUND,
                 "task \"inner\": task \"each\": the bottom");
    leat_pool_destroy(pool);
    for (size_t i = 0; i < DEEP; i++)
        leat_taskgraph_destroy(graphs[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(other_threads_take_a_deep_recursion_on_and_a_failure_comes_back),
        cmocka_unit_test(a_recursion_may_go_back_and_forth_between_two_pools),
        cmocka_unit_test(without_other_threads_it_fails_and_the_pool_stays_usable),
        cmocka_unit_test(an_endless_recursion_fails_before_memory_does),
        cmocka_unit_test(graphs_within_graphs_need_no_stack_and_keep_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
