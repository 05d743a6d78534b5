/* Traces, read back with cJSON; counters; and Graphviz output. */
#include "tests/sched/fixtures.h"

#include <cjson/cJSON.h>
#include <string.h>

static const char odd_name[] = "a \"b\"\\\nc\t&amp; \xc3\xa9";

static cJSON *read_back(leat_trace *trace) {
    char *text;
    assert_ok(leat_trace_json(trace, &text, &test_error));
    cJSON *json = cJSON_ParseWithOpts(text, NULL, true);
    assert_non_null(json);
    leat_string_free(text);
    leat_trace_destroy(trace);
    return json;
}

static const char *string_at(const cJSON *object, const char *key) {
    const char *string = cJSON_GetStringValue(cJSON_GetObjectItem(object, key));
    return string ? string : "";
}

static double number_at(const cJSON *object, const char *key) {
    return cJSON_GetNumberValue(cJSON_GetObjectItem(object, key));
}

/* `*last` may be NULL. */
static size_t count_events(const cJSON *json, const char *phase, const char *name,
                           const cJSON **last) {
    size_t count = 0;
    const cJSON *event;
    cJSON_ArrayForEach(event, cJSON_GetObjectItem(json, "traceEvents")) {
        if (strcmp(string_at(event, "ph"), phase) != 0 ||
            strcmp(string_at(event, "name"), name) != 0)
            continue;
        count++;
        if (last)
            *last = event;
    }
    return count;
}

static uint64_t total(const leat_pool *pool, leat_counter counter) {
    uint64_t sum = 0;
    for (size_t worker = 0; worker <= leat_pool_worker_count(pool); worker++)
        sum += leat_pool_counter(pool, worker, counter);
    return sum;
}

static leat_status spawn_one(leat_task *task, void *context) {
    leat_task_spawn(task, "child", do_nothing, context);
    return LEAT_OK;
}

static void a_trace_shows_calls_workers_and_steals_after_the_graph_is_gone(void **state) {
    (void)state;
    meeting place = {.expected_count = 4};
    leat_pool *pool = make_described_pool("numa:2 pu:2");
    leat_taskgraph *inner = make_flat_graph(4, meet, &place);
    leat_taskgraph *graph = make_graph();
    leat_taskgraph_add_graph(graph, "inner", inner);
    leat_taskgraph_add(graph, odd_name, spawn_one, NULL);
    leat_taskgraph_add(graph, "\xff", do_nothing, NULL);
    leat_taskgraph_add(graph, NULL, do_nothing, NULL);
    assert_ok(leat_taskgraph_seal(graph, &test_error));

    leat_trace *trace;
    assert_ok(leat_trace_create(pool, NULL, &trace, &test_error));
    assert_ok(run_as(graph, pool, (leat_run_options){.trace = trace}));
    leat_taskgraph_destroy(graph);
    leat_taskgraph_destroy(inner);

    const cJSON *parent = NULL, *child = NULL;
    cJSON *json = read_back(trace);
    assert_int_equal(count_events(json, "X", "each", NULL), 4);
    assert_int_equal(count_events(json, "X", "\\xff", NULL), 1);
    assert_int_equal(count_events(json, "X", "task 3", NULL), 1);
    assert_int_equal(count_events(json, "b", "inner", NULL), 1);
    assert_int_equal(count_events(json, "e", "inner", NULL), 1);
    assert_int_equal(count_events(json, "M", "process_name", NULL), 2);
    assert_true(count_events(json, "M", "thread_name", NULL) >= 4);

    assert_int_equal(count_events(json, "X", odd_name, &parent), 1);
    assert_int_equal(count_events(json, "X", "child", &child), 1);
    assert_true(number_at(parent, "ts") <= number_at(child, "ts"));
    assert_true(number_at(parent, "dur") >= number_at(child, "dur"));

    assert_true(total(pool, LEAT_COUNTER_STEALS) >= 3);
    assert_int_equal(count_events(json, "i", "steal", NULL), total(pool, LEAT_COUNTER_STEALS));
    assert_int_equal(total(pool, LEAT_COUNTER_CALLS), 9);
    await_rest(pool);
    assert_true(total(pool, LEAT_COUNTER_SLEEPS) >= 3);
    assert_int_equal(total(pool, (leat_counter)99), 0);
    cJSON_Delete(json);
    leat_pool_destroy(pool);
}

static void a_full_trace_counts_what_it_loses(void **state) {
    (void)state;
    leat_pool *pool = make_pool(1), *other = make_pool(1);
    leat_taskgraph *graph = make_flat_graph(25, do_nothing, NULL);
    leat_trace *trace;
    leat_trace_options options = {.size = sizeof options, .event_limit = 10};
    assert_ok(leat_trace_create(pool, &options, &trace, &test_error));
    assert_ok(run_as(graph, pool, (leat_run_options){.trace = trace}));
    assert_fails(run_as(graph, other, (leat_run_options){.trace = trace}), LEAT_INVALID_ARGUMENT,
                 "another pool");
    leat_pool_destroy(other);
    leat_pool_destroy(pool);

    cJSON *json = read_back(trace);
    assert_int_equal(count_events(json, "X", "each", NULL), 10);
    assert_int_equal(number_at(cJSON_GetObjectItem(json, "otherData"), "lost_events"), 15);
    cJSON_Delete(json);
    leat_taskgraph_destroy(graph);
}

static void assert_drawn(leat_taskgraph *graph, const char *expected) {
    char *text;
    assert_fails(leat_taskgraph_dot(graph, &text, &test_error), LEAT_INVALID_ARGUMENT,
                 "not sealed");
    assert_ok(leat_taskgraph_seal(graph, &test_error));
    assert_ok(leat_taskgraph_dot(graph, &text, &test_error));
    assert_string_equal(text, expected);
    leat_string_free(text);
    leat_taskgraph_destroy(graph);
}

static leat_status end_at_once(leat_task *task, void *context, size_t index, size_t slot) {
    (void)task, (void)context, (void)index, (void)slot;
    return LEAT_END;
}

static void graphs_and_streams_are_drawn_with_their_names_as_text(void **state) {
    (void)state;
    leat_taskgraph *graph = make_graph();
    leat_task_id last = leat_taskgraph_add(graph, NULL, do_nothing, NULL);
    leat_taskgraph_precede(graph, leat_taskgraph_add(graph, odd_name, do_nothing, NULL), last);
    assert_drawn(
        graph, "digraph tasks {\n"
               "  task1 [shape=box, label=\"a \\\"b\\\"\\\\\\\\x0ac\\\\x09&amp;amp; \xc3\xa9\"];\n"
               "  task1 -> task0;\n"
               "  task0 [shape=box, label=\"task 0\"];\n"
               "}\n");

    assert_ok(leat_taskgraph_create_stream(3, &graph, &test_error));
    leat_taskgraph_add_stage(graph, "read", LEAT_STAGE_SERIAL, end_at_once, NULL);
    leat_taskgraph_add_stage(graph, "parse", LEAT_STAGE_PARALLEL, end_at_once, NULL);
    assert_drawn(graph, "digraph tasks {\n"
                        "  task0 [shape=box, label=\"read\"];\n"
                        "  task0 -> task1;\n"
                        "  task1 [shape=box3d, label=\"parse\"];\n"
                        "}\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_trace_shows_calls_workers_and_steals_after_the_graph_is_gone),
        cmocka_unit_test(a_full_trace_counts_what_it_loses),
        cmocka_unit_test(graphs_and_streams_are_drawn_with_their_names_as_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
