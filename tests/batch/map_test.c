#include "tests/graph/builder.h"
#include "tests/support/faults.h"

#include <leat/job.h>

#include <string.h>

enum {
    KIND_COUNT = 12, /* of records; neighbours in threes have one length */
    BAD_KIND = 7,
    MOST_OUTPUTS = 2,
    LONG_COUNT = 3000,
};

typedef struct fixture {
    leat_model *model;
    leat_tensor *inputs[KIND_COUNT];
    leat_tensor *expected[KIND_COUNT][MOST_OUTPUTS];
    size_t record_count;
    size_t full_count; /* pushes that were turned away */
} fixture;

static fixture set_up(bool late, leat_model_options options, size_t record_count) {
    fixture made = {build_model_with(build_encoder(late), options), .record_count = record_count};
    for (size_t i = 0; i < KIND_COUNT; i++) {
        made.inputs[i] =
            random_tensor(i, DIMS(1, 1 + 5 * (int64_t)(i / 3), ENCODER_WIDTH + (i == BAD_KIND)));
        if (i != BAD_KIND)
            assert_ok(leat_model_run(made.model, &(leat_named_tensor){"x", made.inputs[i]}, 1,
                                     made.expected[i], NULL, &test_error));
    }
    return made;
}

static void tear_down(fixture *made) {
    for (size_t i = 0; i < KIND_COUNT; i++) {
        leat_tensor_release(made->inputs[i]);
        for (size_t output = 0; output < MOST_OUTPUTS; output++)
            leat_tensor_release(made->expected[i][output]);
    }
    leat_model_destroy(made->model);
}

static leat_status push(const fixture *made, leat_map *map, size_t number, leat_error *error) {
    return leat_map_push(map, &(leat_named_tensor){"x", made->inputs[number % KIND_COUNT]}, 1,
                         error);
}

/* Fails only for a lack of memory. */
static leat_status receive(const fixture *made, leat_map *map, size_t number, leat_error *error) {
    leat_tensor *outputs[MOST_OUTPUTS];
    leat_status status = leat_map_receive(map, outputs, error);
    if (status != LEAT_OK) {
        leat_phrase place = {0};
        leat_phrase_append(&place, "record %zu: ", number);
        assert_non_null(strstr(error->message, place.chars));
        assert_null(outputs[0]);
    }
    if (status == LEAT_OUT_OF_MEMORY)
        return status;

    assert_int_equal(status, number % KIND_COUNT == BAD_KIND ? LEAT_INVALID_ARGUMENT : LEAT_OK);
    for (size_t i = 0; status == LEAT_OK && i < leat_model_output_count(made->model); i++) {
        assert_same_array(&outputs[i]->array, &made->expected[number % KIND_COUNT][i]->array);
        leat_tensor_release(outputs[i]);
    }
    return LEAT_OK;
}

/* After a failure it goes on, to see that no other record is lost or shifted. */
static leat_status pass_all(fixture *made, leat_map *map, leat_error *error) {
    leat_status result = LEAT_OK;
    size_t pushed = 0, end = made->record_count;
    for (size_t received = 0; received < end;) {
        leat_error own;
        leat_status status = pushed < end ? push(made, map, pushed, &own) : LEAT_END;
        made->full_count += status == LEAT_FULL;
        if (status == LEAT_OK)
            pushed++;
        else if (status == LEAT_OUT_OF_MEMORY)
            end = pushed;
        else
            status = receive(made, map, received++, &own);

        if (status != LEAT_OK)
            result = leat_error_set(error, status, "%s", own.message);
    }

    leat_tensor *outputs[MOST_OUTPUTS];
    assert_int_equal(leat_map_receive(map, outputs, NULL), LEAT_END);
    return result;
}

static leat_status map_all(void *context, leat_error *error) {
    fixture *made = context;
    leat_map *map;
    leat_status status = leat_map_create(made->model, NULL, &map, error);
    if (status == LEAT_OK)
        status = pass_all(made, map, error);
    leat_map_destroy(map);
    return status;
}

static void a_full_map_turns_records_away_and_loses_none(void **state) {
    (void)state;
    const leat_model_options settings[] = {
        {.threads = 1},
        {.threads = 2},
        {.threads = 3, .frame_limit = 1},
        {.threads = 3, .memory_bytes = 256 << 10},
        {.threads = 2, .memory_mode = LEAT_MEMORY_DYNAMIC},
    };
    for (size_t i = 0; i < 2 * LEAT_COUNT_OF(settings); i++) {
        fixture made = set_up(i % 2, settings[i / 2], LONG_COUNT);
        assert_ok(map_all(&made, &test_error));
        assert_true(made.full_count > 0);
        tear_down(&made);
    }
}

static void receiving_runs_a_partial_slice_and_the_end_is_not_for_good(void **state) {
    (void)state;
    for (size_t threads = 1; threads <= 2; threads++) {
        fixture made = set_up(false, (leat_model_options){.threads = threads}, 0);
        leat_map *map;
        assert_ok(leat_map_create(made.model, NULL, &map, &test_error));
        for (size_t i = 0; i < (size_t)2 * KIND_COUNT; i++) {
            leat_map_flush(map);
            assert_true(leat_map_wait_for(map, 0));
            assert_ok(pass_all(&made, map, &test_error));

            assert_ok(push(&made, map, i, &test_error));
            while (i >= KIND_COUNT && !leat_map_wait_for(map, 1))
                continue;
            assert_ok(receive(&made, map, i, &test_error));
        }
        leat_map_destroy(map);
        tear_down(&made);
    }
}

/* No thread has joined the pool, so nothing can be started ahead. */
static void a_pool_without_threads_computes_on_the_receiver(void **state) {
    (void)state;
    leat_pool *pool;
    leat_pool_options options = {.size = sizeof options, .threads = 2, .hosted = true};
    assert_ok(leat_pool_create(&options, &pool, &test_error));
    fixture made = set_up(false, (leat_model_options){.pool = pool}, LONG_COUNT);
    assert_ok(map_all(&made, &test_error));
    tear_down(&made);
    leat_pool_destroy(pool);
}

static void a_map_may_be_destroyed_with_records_in_flight(void **state) {
    (void)state;
    fixture made = set_up(true, (leat_model_options){.threads = 2}, KIND_COUNT);
    leat_map *map;
    assert_ok(leat_map_create(made.model, NULL, &map, &test_error));
    for (size_t i = 0; push(&made, map, i, NULL) == LEAT_OK; i++)
        assert_true(i < LONG_COUNT);
    leat_map_destroy(map);

    assert_ok(map_all(&made, &test_error));
    tear_down(&made);
}

static void a_failed_allocation_fails_records_in_their_places(void **state) {
    (void)state;
    const size_t record_counts[] = {1, KIND_COUNT};
    for (size_t i = 0; i < 2 * LEAT_COUNT_OF(record_counts); i++) {
        fixture made = set_up(i % 2, (leat_model_options){.threads = 2}, record_counts[i / 2]);
        faults_sweep(map_all, &made);
        tear_down(&made);
    }
}

/* ---- Masks ---- */

typedef struct masked {
    leat_model *model;
    leat_named_tensor x;
    leat_tensor *expected;
} masked;

static leat_status check_masked(const masked *made, leat_status status, leat_tensor *y) {
    if (status == LEAT_OK)
        assert_same_array(&y->array, &made->expected->array);
    else
        assert_null(y);
    leat_tensor_release(y);
    return status;
}

static leat_status run_masked(void *context, leat_error *error) {
    masked *made = context;
    leat_tensor *y;
    leat_model_run_options options = {.size = sizeof options, .mask = "x"};
    leat_model_trim(made->model);
    leat_status status = leat_model_run(made->model, &made->x, 1, &y, &options, error);
    return check_masked(made, status, y);
}

static leat_status map_masked(void *context, leat_error *error) {
    masked *made = context;
    leat_map *map;
    leat_tensor *y = NULL;
    leat_map_options options = {.size = sizeof options, .mask = "x"};
    leat_model_trim(made->model);
    leat_status status = leat_map_create(made->model, &options, &map, error);
    if (status == LEAT_OK)
        status = leat_map_push(map, &made->x, 1, error);
    if (status == LEAT_OK)
        status = leat_map_receive(map, &y, error);
    leat_map_destroy(map);
    return check_masked(made, status, y);
}

/* exp(0) is 1, so a zero in the result is padding. */
static void masked_runs_and_maps_survive_failed_allocations(void **state) {
    (void)state;
    leat_graph *graph = build_graph();
    leat_value *x = build_input(graph, "x", DIMS(BATCH, LENGTH));
    build_output(graph, build_node(graph, "Exp", LEAT_VALUES(x)));
    masked made = {build_model(graph, 2), {"x", filled_tensor(0, DIMS(3, 4))}, NULL};

    float *elements = made.x.tensor->array.data;
    elements[2] = elements[4 + 2] = elements[8 + 2] = 1;
    made.expected = run_once(made.model, made.x.tensor);
    for (size_t row = 0; row < 3; row++)
        ((float *)made.expected->array.data)[4 * row + 3] = 0;

    faults_sweep(run_masked, &made);
    faults_sweep(map_masked, &made);
    leat_tensor_release(made.x.tensor);
    leat_tensor_release(made.expected);
    leat_model_destroy(made.model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_map_turns_records_away_and_loses_none),
        cmocka_unit_test(receiving_runs_a_partial_slice_and_the_end_is_not_for_good),
        cmocka_unit_test(a_pool_without_threads_computes_on_the_receiver),
        cmocka_unit_test(a_map_may_be_destroyed_with_records_in_flight),
        cmocka_unit_test(a_failed_allocation_fails_records_in_their_places),
        cmocka_unit_test(masked_runs_and_maps_survive_failed_allocations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
