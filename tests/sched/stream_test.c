#include "tests/sched/fixtures.h"

enum {
    MOST_SLOTS = 16
};

/* The argument of a run. The slots and the counts of the serial stages are plain memory. */
typedef struct line {
    size_t item_count, capacity;
    size_t failing; /* the item on which the parallel stage fails, or SIZE_MAX */
    size_t slots[MOST_SLOTS];
    size_t made_count, numbered_count, sunk_count;
    atomic_size_t in_flight_count;
    atomic_size_t fault_count;
} line;

static leat_status make(leat_task *task, void *context, size_t index, size_t slot) {
    line *state = leat_task_argument(task);
    (void)context;
    state->fault_count += index != state->made_count || slot >= state->capacity;
    if (index == state->item_count)
        return LEAT_END;

    state->fault_count += ++state->in_flight_count > state->capacity;
    state->slots[slot] = state->made_count++;
    return LEAT_OK;
}

static leat_status triple(leat_task *task, void *context, size_t index, size_t slot) {
    line *state = leat_task_argument(task);
    uint64_t seed = index;
    (void)context;
    if (test_random_below(&seed, 16) == 0)
        sleep_us(test_random_below(&seed, 200));
    state->slots[slot] *= 3;
    return index == state->failing ? leat_task_fail(task, LEAT_FAILED, "item %zu", index) : LEAT_OK;
}

static leat_status number(leat_task *task, void *context, size_t index, size_t slot) {
    line *state = leat_task_argument(task);
    (void)context, (void)index;
    state->slots[slot] += state->numbered_count++;
    return LEAT_OK;
}

static leat_status sink(leat_task *task, void *context, size_t index, size_t slot) {
    line *state = leat_task_argument(task);
    (void)context;
    state->fault_count += index != state->sunk_count++ || state->slots[slot] != 12 * index;
    state->in_flight_count--;
    return LEAT_OK;
}

static leat_taskgraph *make_stream(size_t capacity) {
    leat_taskgraph *stream;
    assert_ok(leat_taskgraph_create_stream(capacity, &stream, &test_error));
    return stream;
}

static leat_taskgraph *make_line(size_t capacity) {
    leat_taskgraph *stream = make_stream(capacity);
    leat_taskgraph_add_stage(stream, "make", LEAT_STAGE_SERIAL, make, NULL);
    leat_taskgraph_add_stage(stream, "triple", LEAT_STAGE_PARALLEL, triple, NULL);
    leat_taskgraph_add_stage(stream, "number", LEAT_STAGE_SERIAL, number, NULL);
    leat_taskgraph_add_stage(stream, "again", LEAT_STAGE_PARALLEL, triple, NULL);
    leat_taskgraph_add_stage(stream, "sink", LEAT_STAGE_SERIAL, sink, NULL);
    assert_ok(leat_taskgraph_seal(stream, &test_error));
    return stream;
}

typedef struct works {
    leat_pool *pool;
    leat_taskgraph *stream;
    size_t capacity;
} works;

/* A failure leaves the sink with no gap; with keep-going, with every item before the bad one. */
static leat_status run_lines(void *context, size_t caller) {
    const works *plant = context;
    uint64_t seed = caller + plant->capacity;
    for (size_t i = 0; i < 12; i++) {
        line state = {i < 3 ? i : test_random_below(&seed, 100) + 1, plant->capacity,
                      .failing = SIZE_MAX};
        if (i >= 3 && i % 3 != 0)
            state.failing = test_random_below(&seed, state.item_count);

        leat_run_options options = {.argument = &state, .keep_going = i % 3 == 1};
        leat_status status = run_as(plant->stream, plant->pool, options);
        size_t most = leat_min_size(state.failing, state.item_count);
        bool is_whole = status == LEAT_OK || options.keep_going;
        if (status != (state.failing == SIZE_MAX ? LEAT_OK : LEAT_FAILED) ||
            state.fault_count > 0 || state.sunk_count > most ||
            (is_whole && state.sunk_count < most))
            return LEAT_FAIL(&test_error, LEAT_FAILED, "run %zu sank %zu of %zu", i,
                             state.sunk_count, most);
    }
    return LEAT_OK;
}

static void items_arrive_in_order_and_few_are_in_flight(void **state) {
    (void)state;
    static const size_t capacities[] = {1, 2, 3, MOST_SLOTS}, worker_counts[] = {1, 2, 7};
    for (size_t i = 0; i < LEAT_COUNT_OF(worker_counts); i++) {
        leat_pool *pool = make_pool(worker_counts[i]);
        for (size_t k = 0; k < LEAT_COUNT_OF(capacities); k++) {
            works plant = {pool, make_line(capacities[k]), capacities[k]};
            call_from_threads(3, run_lines, &plant);
            leat_taskgraph_destroy(plant.stream);
        }
        assert_true(worker_counts[i] > 1 || started_thread_count(pool) == 0);
        leat_pool_destroy(pool);
    }
}

static leat_status attend(leat_task *task, void *place, size_t index, size_t slot) {
    (void)index, (void)slot;
    return meet(task, place);
}

static void a_parallel_stage_has_as_many_items_at_once_as_fit(void **state) {
    (void)state;
    meeting place = {.expected_count = 4};
    line four = {4, 4, .failing = SIZE_MAX};
    leat_pool *pool = make_pool(4);
    leat_taskgraph *stream = make_stream(4);
    leat_taskgraph_add_stage(stream, "make", LEAT_STAGE_SERIAL, make, NULL);
    leat_taskgraph_add_stage(stream, "meet", LEAT_STAGE_PARALLEL, attend, &place);
    assert_ok(leat_taskgraph_seal(stream, &test_error));

    assert_ok(run_with(stream, pool, &four));
    assert_int_equal(place.arrived_count, 4);
    leat_taskgraph_destroy(stream);
    leat_pool_destroy(pool);
}

static void an_endless_stream_can_be_stopped(void **state) {
    (void)state;
    line endless = {SIZE_MAX, 3, .failing = SIZE_MAX};
    leat_pool *pool = make_pool(2);
    leat_taskgraph *stream = make_line(3);
    leat_run_options options = {.argument = &endless, .timeout_seconds = 0.01};
    assert_fails(run_as(stream, pool, options), LEAT_TIMED_OUT, "deadline");
    assert_int_equal(endless.fault_count, 0);
    leat_taskgraph_destroy(stream);
    leat_pool_destroy(pool);
}

static void assert_refused(leat_taskgraph *graph, leat_status status, const char *words) {
    assert_fails(leat_taskgraph_seal(graph, &test_error), status, words);
    leat_taskgraph_destroy(graph);
}

static void a_stream_has_a_serial_source_and_nothing_but_stages(void **state) {
    (void)state;
    const leat_status invalid = LEAT_INVALID_ARGUMENT;
    leat_taskgraph *graph;
    assert_fails(leat_taskgraph_create_stream(0, &graph, &test_error), invalid, "capacity is 0");
    assert_refused(make_stream(1), invalid, "no stage");

    leat_taskgraph_add_stage(graph = make_stream(1), "a", LEAT_STAGE_PARALLEL, make, NULL);
    assert_refused(graph, invalid, "task \"a\": the first stage is the source");
    leat_taskgraph_add(graph = make_stream(1), "b", do_nothing, NULL);
    assert_refused(graph, invalid, "task \"b\": it was added to a stream");
    leat_taskgraph_precede(graph = make_stream(1), 0, 0);
    assert_refused(graph, invalid, "edges were added to a stream");
    leat_taskgraph_add_stage(graph = make_graph(), "c", LEAT_STAGE_SERIAL, make, NULL);
    assert_refused(graph, invalid, "task \"c\": it is a stage");
    leat_taskgraph_add_stage(graph = make_stream(SIZE_MAX), "d", LEAT_STAGE_SERIAL, make, NULL);
    assert_refused(graph, LEAT_UNSUPPORTED, "past the limit");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(items_arrive_in_order_and_few_are_in_flight),
        cmocka_unit_test(a_parallel_stage_has_as_many_items_at_once_as_fit),
        cmocka_unit_test(an_endless_stream_can_be_stopped),
        cmocka_unit_test(a_stream_has_a_serial_source_and_nothing_but_stages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
