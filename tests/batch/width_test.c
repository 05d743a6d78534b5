/* A record that would outlast the rest is shared among workers. */
#include "tests/batch/probe.h"

#include <unistd.h>

enum {
    WORKER_COUNT = 2,
    LONG = 1 << 16,
    SHORT = 8,
    CALL_US = 2000,
    MOST_TRIES = 200,
};

/* Whether two threads have computed rows of one long record. */
static _Atomic(const void *) records_seen[WORKER_COUNT * 2];
static atomic_size_t thread_count;
static atomic_bool is_shared;
static _Thread_local size_t own_index;

static void watch(const leat_call *call, const leat_work *work) {
    const void *record = call->outputs[0]->data;
    own_index = own_index ? own_index : ++thread_count;
    if (probe_row_count(call) < LONG)
        return;

    size_t own = own_index % LEAT_COUNT_OF(records_seen);
    records_seen[own] = record;
    for (size_t i = 0; i < LEAT_COUNT_OF(records_seen); i++)
        if (i != own && records_seen[i] == record)
            is_shared = true;
    usleep(CALL_US);
    (void)work;
}

static void run_masked(leat_model *model, const int64_t *lengths, size_t count) {
    leat_named_tensor inputs[] = {{"x", filled_tensor(1, DIMS((int64_t)count, LONG, PROBE_WIDTH))},
                                  {"mask", filled_tensor(0, DIMS((int64_t)count, LONG))}};
    for (size_t i = 0; i < count; i++)
        ((float *)inputs[1].tensor->array.data)[i * LONG + (size_t)lengths[i] - 1] = 1;

    leat_tensor *outputs[2];
    leat_model_run_options options = {.size = sizeof options, .mask = "mask"};
    assert_ok(leat_model_run(model, inputs, 2, outputs, &options, &test_error));
    const float *y = outputs[0]->array.data;
    for (size_t i = 0; i < count * LONG * PROBE_WIDTH; i++)
        if (y[i] !=
            (i / PROBE_WIDTH % LONG < (size_t)lengths[i / PROBE_WIDTH / LONG] ? 2.0F : 0.0F))
            fail();
    for (size_t i = 0; i < 2; i++) {
        leat_tensor_release(inputs[i].tensor);
        leat_tensor_release(outputs[i]);
    }
}

static void assert_is_shared(const int64_t *lengths, size_t count) {
    leat_model *model = probe_model((leat_model_options){.threads = WORKER_COUNT}, true, watch);
    is_shared = false;
    for (size_t try = 0; !is_shared; try++) {
        assert_true(try < MOST_TRIES);
        for (size_t i = 0; i < LEAT_COUNT_OF(records_seen); i++)
            records_seen[i] = NULL;
        run_masked(model, lengths, count);
    }
    leat_model_destroy(model);
}

static void a_lone_masked_record_is_shared(void **state) {
    (void)state;
    assert_is_shared(DIMS(LONG));
}

static void so_is_a_long_one_among_short_ones(void **state) {
    (void)state;
    assert_is_shared(DIMS(SHORT, SHORT, LONG, SHORT));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lone_masked_record_is_shared),
        cmocka_unit_test(so_is_a_long_one_among_short_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
