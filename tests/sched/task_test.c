#include "tests/sched/fixtures.h"

static leat_status fail_with_message(leat_task *task, void *context) {
    (void)context;
    return leat_task_fail(task, LEAT_NOT_FOUND, "no row %d", 7);
}

static leat_status fail_in_silence(leat_task *task, void *context) {
    (void)task, (void)context;
    return LEAT_OUT_OF_MEMORY;
}

static leat_status fail_and_deny_it(leat_task *task, void *context) {
    (void)context;
    return leat_task_fail(task, LEAT_OK, "oh");
}

/* Between a task that must run and one that must not. */
static void assert_failure(const char *name, leat_task_fn *function, leat_status status,
                           const char *message) {
    leat_taskgraph *graph = make_graph();
    leat_task_id last = leat_taskgraph_add(graph, "last", count_call, NULL);
    leat_task_id failing = leat_taskgraph_add(graph, name, function, NULL);
    leat_taskgraph_precede(graph, leat_taskgraph_add(graph, "first", count_call, NULL), failing);
    leat_taskgraph_precede(graph, failing, last);
    assert_ok(leat_taskgraph_seal(graph, &test_error));

    for (size_t threads = 1; threads <= 2; threads++) {
        leat_pool *pool = make_pool(threads);
        atomic_size_t call_count = 0;
        assert_int_equal(run_with(graph, pool, &call_count), status);
        assert_string_equal(test_error.message, message);
        assert_int_equal(call_count, 1);

        leat_run_options options = {.size = sizeof options, .argument = &call_count};
        assert_int_equal(leat_taskgraph_run(graph, pool, &options, NULL), status);
        leat_pool_destroy(pool);
    }
    leat_taskgraph_destroy(graph);
}

static void a_failure_names_its_task(void **state) {
    (void)state;
    assert_failure("load", fail_with_message, LEAT_NOT_FOUND, "task \"load\": no row 7");
    assert_failure("a\nb", fail_in_silence, LEAT_OUT_OF_MEMORY, "task \"a\\x0ab\": out of memory");
    assert_failure(NULL, fail_and_deny_it, LEAT_FAILED, "task 1: oh");
}

static leat_status meet_and_fail(leat_task *task, void *context) {
    meet(task, context);
    return fail_with_message(task, NULL);
}

static void of_failures_at_once_one_is_kept_whole(void **state) {
    (void)state;
    meeting place = {.expected_count = 4};
    leat_pool *pool = make_pool(4);
    leat_taskgraph *graph = make_flat_graph(100, meet_and_fail, &place);
    assert_int_equal(run_with(graph, pool, NULL), LEAT_NOT_FOUND);
    assert_string_equal(test_error.message, "task \"each\": no row 7");
    assert_int_equal(place.arrived_count, 4);
    leat_taskgraph_destroy(graph);
    leat_pool_destroy(pool);
}

static leat_status note_scratch(leat_task *task, void *context) {
    void **last = context;
    *last = leat_task_scratch(task, 1000);
    return *last && !leat_task_scratch(task, SIZE_MAX) ? LEAT_OK : LEAT_FAILED;
}

static void scratch_is_given_back_after_each_call(void **state) {
    (void)state;
    void *addresses[3];
    leat_pool *pool = make_pool(1);
    leat_taskgraph *graph = make_graph();
    for (size_t i = 0; i < LEAT_COUNT_OF(addresses); i++)
        leat_taskgraph_add(graph, NULL, note_scratch, &addresses[i]);
    assert_ok(leat_taskgraph_seal(graph, &test_error));

    assert_ok(run_with(graph, pool, NULL));
    assert_ptr_equal(addresses[1], addresses[2]);
    leat_taskgraph_destroy(graph);
    leat_pool_destroy(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failure_names_its_task),
        cmocka_unit_test(of_failures_at_once_one_is_kept_whole),
        cmocka_unit_test(scratch_is_given_back_after_each_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
