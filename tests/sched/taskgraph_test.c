#include "tests/sched/fixtures.h"

#include <string.h>

/* Also destroys the graph. */
static void assert_refused(leat_taskgraph *graph, leat_status status, const char *words) {
    leat_pool *pool = make_pool(1);
    assert_fails(leat_taskgraph_seal(graph, &test_error), status, words);
    assert_int_equal(leat_taskgraph_seal(graph, NULL), status);
    assert_fails(run_with(graph, pool, NULL), status, words);
    leat_pool_destroy(pool);
    leat_taskgraph_destroy(graph);
}

/* A task for each letter of `names`, and an edge for each pair of letters in `edges`. */
static leat_taskgraph *make_lettered(const char *names, const char *edges) {
    leat_taskgraph *graph = make_graph();
    for (const char *letter = names; *letter; letter++)
        leat_taskgraph_add(graph, (char[]){*letter, '\0'}, count_call, NULL);
    for (const char *pair = edges; *pair; pair += pair[2] ? 3 : 2)
        leat_taskgraph_precede(graph, (leat_task_id)(strchr(names, pair[0]) - names),
                               (leat_task_id)(strchr(names, pair[1]) - names));
    return graph;
}

static void a_cycle_is_named_without_the_tasks_around_it(void **state) {
    (void)state;
    assert_refused(make_lettered("zyabcd", "da ab bc ca cy yz"), LEAT_MALFORMED,
                   "the tasks form a cycle: \"a\" -> \"b\" -> \"c\" -> \"a\"");
    assert_refused(make_lettered("ab", "ba ab"), LEAT_MALFORMED, ": \"a\" -> \"b\" -> \"a\"");
    assert_refused(make_lettered("abc", "ab bb bc"), LEAT_MALFORMED, ": \"b\" -> \"b\"");
}

static void a_long_cycle_is_cut_short(void **state) {
    (void)state;
    enum {
        LENGTH = 100000
    };
    leat_taskgraph *graph = make_graph();
    for (size_t i = 0; i < LENGTH; i++)
        leat_taskgraph_add(graph, NULL, do_nothing, NULL);
    for (leat_task_id i = 0; i < LENGTH; i++)
        leat_taskgraph_precede(graph, i, (i + 1) % LENGTH);
    assert_refused(graph, LEAT_MALFORMED, "14 -> 15 -> (99984 more) -> 0");
}

static void the_builder_keeps_its_first_failure(void **state) {
    (void)state;
    leat_taskgraph *graph = make_lettered("ab", "");
    leat_taskgraph_precede(graph, 0, 2);
    assert_int_equal(leat_taskgraph_add(graph, "late", NULL, NULL), LEAT_NO_TASK);
    assert_refused(graph, LEAT_INVALID_ARGUMENT, "task 0 to task 2; expected numbers below 2");

    graph = make_lettered("ab", "");
    leat_taskgraph_precede(graph, 0, leat_taskgraph_add(graph, "idle", NULL, NULL));
    assert_refused(graph, LEAT_INVALID_ARGUMENT, "task \"idle\": a function is NULL");

    graph = make_lettered("ab", "");
    leat_taskgraph_add_range(graph, NULL, NULL, NULL, NULL);
    assert_refused(graph, LEAT_INVALID_ARGUMENT, "task 2: a function is NULL");
}

static void a_sealed_graph_takes_nothing_more(void **state) {
    (void)state;
    leat_taskgraph *graph = make_flat_graph(2, do_nothing, NULL);
    assert_int_equal(leat_taskgraph_add(graph, "late", do_nothing, NULL), LEAT_NO_TASK);
    assert_refused(graph, LEAT_INVALID_ARGUMENT, "tasks were added to a sealed graph");

    graph = make_flat_graph(2, do_nothing, NULL);
    leat_taskgraph_precede(graph, 0, 1);
    assert_refused(graph, LEAT_INVALID_ARGUMENT, "edges were added to a sealed graph");
}

static void a_graph_runs_once_it_is_sealed(void **state) {
    (void)state;
    leat_pool *pool = make_pool(2);
    leat_taskgraph *graph = make_lettered("abc", "ab ab cb");
    atomic_size_t call_count = 0;
    assert_fails(run_with(graph, pool, &call_count), LEAT_INVALID_ARGUMENT, "is not sealed");

    assert_ok(leat_taskgraph_seal(graph, &test_error));
    assert_ok(leat_taskgraph_seal(graph, &test_error));
    assert_ok(run_with(graph, pool, &call_count));
    assert_int_equal(call_count, 3);
    leat_taskgraph_destroy(graph);
    leat_pool_destroy(pool);
}

static void a_graph_may_be_empty(void **state) {
    (void)state;
    leat_pool *pool = make_pool(2);
    leat_taskgraph *graph = make_flat_graph(0, NULL, NULL);
    assert_ok(leat_taskgraph_run(graph, pool, NULL, NULL));
    leat_taskgraph_destroy(graph);
    leat_taskgraph_destroy(NULL);
    leat_pool_destroy(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cycle_is_named_without_the_tasks_around_it),
        cmocka_unit_test(a_long_cycle_is_cut_short),
        cmocka_unit_test(the_builder_keeps_its_first_failure),
        cmocka_unit_test(a_sealed_graph_takes_nothing_more),
        cmocka_unit_test(a_graph_runs_once_it_is_sealed),
        cmocka_unit_test(a_graph_may_be_empty),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
