#include "sched/pool/pool_state.h"
#include "sched/run/run.h"
#include "tests/sched/fixtures.h"

enum {
    TASK_COUNT = 8
};

/* Runs that are opened and never started: two strangers, and a part of the second. */
typedef struct bench {
    leat_pool *pool;
    leat_taskgraph *graph;
    leat_run *first, *second, *part;
} bench;

static const leat_route route = {.urgency = 4, .group = LEAT_ANY_GROUP};

static int begin(void **state) {
    static bench made;
    const leat_run_options options = {0};
    made.pool = make_pool(1);
    made.graph = make_flat_graph(TASK_COUNT, do_nothing, NULL);
    made.first = leat_run_open(made.pool, made.graph, &options, NULL);
    made.second = leat_run_open(made.pool, made.graph, &options, NULL);
    made.part = leat_run_open(made.pool, made.graph, &options, &made.second->scope);
    *state = &made;
    return 0;
}

static int end(void **state) {
    bench *made = *state;
    bool is_empty = leat_overflow_top_tier(&made->pool->overflow) == LEAT_NO_TIER &&
                    !leat_scope_has_backlog_from(&made->second->scope, 0);
    leat_taskgraph_destroy(made->graph);
    leat_pool_destroy(made->pool);
    return is_empty ? 0 : -1;
}

static void push(leat_run *run, uint32_t task, uint32_t invited_count) {
    leat_item item = leat_task_item(run, task, invited_count);
    leat_overflow_push(&run->pool->overflow, route, &item, 1);
}

static void assert_next(leat_scope *within, leat_item expected) {
    leat_item item;
    assert_int_equal(leat_overflow_take(&expected.run->pool->overflow, route, within, &item, 1), 1);
    assert_memory_equal(&item, &expected, sizeof item);
}

static void runs_take_turns_and_keep_their_order(void **state) {
    bench *runs = *state;
    push(runs->first, 5, 0);
    push(runs->first, 2, 0);
    push(runs->second, 5, 0);

    assert_next(NULL, leat_task_item(runs->first, 5, 0));
    assert_next(NULL, leat_task_item(runs->second, 5, 0));
    assert_next(NULL, leat_task_item(runs->first, 2, 0));
}

static void a_waiter_gets_only_its_run_and_the_parts_of_it(void **state) {
    bench *runs = *state;
    leat_overflow *overflow = &runs->pool->overflow;
    leat_item items[TASK_COUNT];
    push(runs->part, 1, 0);
    for (uint32_t task = 0; task < TASK_COUNT; task++)
        push(task == 3 ? runs->second : runs->first, task, 0);

    assert_next(&runs->second->scope, leat_task_item(runs->second, 3, 0));
    assert_next(&runs->second->scope, leat_task_item(runs->part, 1, 0));
    assert_int_equal(leat_overflow_take(overflow, route, &runs->second->scope, items, TASK_COUNT),
                     0);

    push(runs->second, 3, 0);
    assert_int_equal(leat_overflow_take(overflow, route, &runs->part->scope, items, TASK_COUNT), 0);
    assert_int_equal(leat_overflow_take(overflow, route, &runs->first->scope, items, TASK_COUNT),
                     TASK_COUNT - 1);
    assert_next(NULL, leat_task_item(runs->second, 3, 0));
}

static void invitations_to_one_task_merge(void **state) {
    bench *runs = *state;
    push(runs->first, 1, 3);
    push(runs->first, 1, 4);
    assert_next(NULL, leat_task_item(runs->first, 1, 7));

    push(runs->first, 1, 2);
    assert_next(NULL, leat_task_item(runs->first, 1, 2));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(runs_take_turns_and_keep_their_order, begin, end),
        cmocka_unit_test_setup_teardown(a_waiter_gets_only_its_run_and_the_parts_of_it, begin, end),
        cmocka_unit_test_setup_teardown(invitations_to_one_task_merge, begin, end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
