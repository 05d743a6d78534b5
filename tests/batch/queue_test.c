/* Calls that meet while the model's only worker is held: they share a slice, and each keeps its own
 * errors, limits and weights. */
#include "batch/tuning.h"
#include "tests/batch/probe.h"

#include <leat/map.h>

#include <pthread.h>
#include <string.h>
#include <unistd.h>

enum {
    CALL_COUNT = 5,
    ALL_ROWS = CALL_COUNT * (CALL_COUNT + 1) / 2, /* call i has i + 1 */
    HOLDING_VALUE = 1000,
    STEP_US = 200,
    SETTLING_US = 5000, /* for a thread to get from the start of its call to the queue */
    MOST_TRIES = 200,
};

/* ---- The worker is held by a record of HOLDING_VALUE ---- */

static atomic_bool is_held, is_holding;
static atomic_size_t most_rows;
static _Atomic(leat_cancel_token *) cancel_in_company;

static void watch(const leat_call *call, const leat_work *work) {
    (void)work;
    if (*(const float *)call->inputs[0]->data == HOLDING_VALUE) {
        for (is_holding = true; is_held;)
            usleep(STEP_US);
        return;
    }
    most_rows = leat_max_size(most_rows, probe_row_count(call));
    if (probe_row_count(call) == ALL_ROWS && cancel_in_company)
        leat_cancel_token_cancel(cancel_in_company);
}

static void wait_until(atomic_bool *condition) {
    while (!*condition)
        usleep(STEP_US);
}

/* ---- Calls ---- */

typedef struct call {
    leat_model *model;
    leat_named_tensor x;
    leat_model_run_options options;
    uint64_t version;
    pthread_t thread;
    atomic_bool has_begun, has_ended;

    leat_status status;
    leat_error error;
    leat_tensor *y;
} call;

static void call_init(call *own, leat_model *model, float value, size_t length) {
    *own = (call){model,
                  {"x", filled_tensor(value, DIMS(1, (int64_t)length, PROBE_WIDTH))},
                  .options = {.size = sizeof own->options, .weight_version = &own->version}};
}

static void keep_result(void *context, leat_status status, const char *message,
                        leat_tensor *const *outputs) {
    call *own = context;
    own->status = status == LEAT_OK ? LEAT_OK : leat_error_set(&own->error, status, "%s", message);
    own->y = outputs ? leat_tensor_retain(outputs[0]) : NULL;
    own->has_ended = true;
}

static leat_status try_submit(call *own) {
    return leat_model_submit(own->model, &own->x, 1, &own->options, keep_result, own, &test_error);
}

static void submit(call *own) {
    assert_ok(try_submit(own));
}

static void *run(void *context) {
    call *own = context;
    own->has_begun = true;
    own->status = leat_model_run(own->model, &own->x, 1, &own->y, &own->options, &own->error);
    own->has_ended = true;
    return NULL;
}

static void *map(void *context) {
    call *own = context;
    leat_map *records;
    leat_map_options options = {.size = sizeof options,
                                .timeout_seconds = own->options.timeout_seconds,
                                .cancel_token = own->options.cancel_token};
    own->status = leat_map_create(own->model, &options, &records, &own->error);
    own->version = leat_model_weight_version(own->model);
    if (own->status == LEAT_OK)
        own->status = leat_map_push(records, &own->x, 1, &own->error);
    leat_map_flush(records);

    own->has_begun = true;
    while (own->status == LEAT_OK && !leat_map_wait_for(records, STEP_US * 1e-6))
        continue;
    if (own->status == LEAT_OK)
        own->status = leat_map_receive(records, &own->y, &own->error);
    leat_map_destroy(records);
    own->has_ended = true;
    return NULL;
}

static void start_thread(call *own, void *(*function)(void *)) {
    assert_int_equal(pthread_create(&own->thread, NULL, function, own), 0);
    wait_until(&own->has_begun);
    usleep(SETTLING_US);
}

static void start_run(call *own) {
    start_thread(own, run);
}

static void start_map(call *own) {
    start_thread(own, map);
}

static void call_deinit(call *own) {
    wait_until(&own->has_ended);
    if (own->has_begun)
        pthread_join(own->thread, NULL);
    leat_tensor_release(own->x.tensor);
    leat_tensor_release(own->y);
}

/* Version v of the weight is v + 1. */
static void assert_right(call *own) {
    wait_until(&own->has_ended);
    assert_int_equal(own->status, LEAT_OK);
    assert_true(leat_same_shape(&own->y->array, &own->x.tensor->array));
    assert_true(is_filled_with(own->y, first_element(own->x.tensor) + (float)own->version + 1));
}

static void assert_failed(call *own, leat_status status, const char *words) {
    wait_until(&own->has_ended);
    test_error = own->error;
    assert_fails(own->status, status, words);
    assert_null(own->y);
}

/* ---- Meetings ---- */

typedef struct meeting {
    leat_model *model;
    void (*start)(call *own);
    call holder, calls[CALL_COUNT];
    leat_cancel_token *token;
} meeting;

static void hold(meeting *all, void (*start)(call *)) {
    *all = (meeting){probe_model((leat_model_options){.threads = 1}, false, watch), .start = start};
    assert_ok(leat_cancel_token_create(&all->token, &test_error));
    for (size_t i = 0; i < CALL_COUNT; i++)
        call_init(&all->calls[i], all->model, (float)i, i + 1);

    is_held = true;
    is_holding = false;
    most_rows = 0;
    call_init(&all->holder, all->model, HOLDING_VALUE, 1);
    submit(&all->holder);
    wait_until(&is_holding);
}

static void start_all(meeting *all) {
    for (size_t i = 0; i < CALL_COUNT; i++)
        all->start(&all->calls[i]);
}

/* All calls but one, which may be none, must be right. */
static void disperse(meeting *all, size_t other) {
    is_held = false;
    for (size_t i = 0; i < CALL_COUNT; i++) {
        if (i != other)
            assert_right(&all->calls[i]);
        call_deinit(&all->calls[i]);
    }
    call_deinit(&all->holder);
    cancel_in_company = NULL;
    leat_cancel_token_destroy(all->token);
    leat_model_destroy(all->model);
}

/* A thread that the system holds up may miss the slice, so the meeting is held until none has. */
static void meet(void (*start)(call *), size_t other, void (*events)(meeting *, call *other),
                 size_t shared_rows) {
    most_rows = 0;
    for (size_t try = 0; most_rows != shared_rows; try++) {
        assert_true(try < MOST_TRIES);
        meeting all;
        hold(&all, start);
        events(&all, other < CALL_COUNT ? &all.calls[other] : NULL);
        disperse(&all, other);
    }
}

static void (*const doors[])(call *) = {start_run, start_map, submit};

/* ---- Tests ---- */

static void just_start(meeting *all, call *other) {
    (void)other;
    start_all(all);
}

static void waiting_calls_share_one_slice(void **state) {
    (void)state;
    for (size_t i = 0; i < LEAT_COUNT_OF(doors); i++)
        meet(doors[i], CALL_COUNT, just_start, ALL_ROWS);
}

static void calls_with_much_work_go_alone(void **state) {
    (void)state;
    size_t usual_work = probe_row_work;
    probe_row_work = 2 * (size_t)LEAT_BRIEF_WORK;
    for (size_t i = 0; i < LEAT_COUNT_OF(doors); i++)
        meet(doors[i], CALL_COUNT, just_start, CALL_COUNT);
    probe_row_work = usual_work;
}

static void give_a_bad_record(meeting *all, call *other) {
    *(float *)other->x.tensor->array.data = -1;
    start_all(all);
    is_held = false;
    assert_failed(other, LEAT_INVALID_ARGUMENT, "x is negative");
}

static void a_bad_record_fails_its_own_call_alone(void **state) {
    (void)state;
    for (size_t i = 0; i < 2 * LEAT_COUNT_OF(doors); i++)
        meet(doors[i / 2], i % 2 * 3, give_a_bad_record, ALL_ROWS);
}

/* A caller that waits is told while the worker is still held; a callback needs the worker. */
static void assert_stopped(const meeting *all, call *other, leat_status status) {
    if (all->start == submit)
        is_held = false;
    assert_failed(other, status, "");
}

static void cancel_while_waiting(meeting *all, call *other) {
    other->options.cancel_token = all->token;
    start_all(all);
    leat_cancel_token_cancel(all->token);
    assert_stopped(all, other, LEAT_CANCELLED);
}

static void time_out_while_waiting(meeting *all, call *other) {
    other->options.timeout_seconds = 4 * SETTLING_US * 1e-6;
    start_all(all);
    usleep(4 * SETTLING_US);
    assert_stopped(all, other, LEAT_TIMED_OUT);
}

static void a_call_that_stops_while_it_waits_leaves_the_rest_their_slice(void **state) {
    (void)state;
    for (size_t i = 0; i < LEAT_COUNT_OF(doors); i++) {
        meet(doors[i], 2, cancel_while_waiting, ALL_ROWS - 3);
        meet(doors[i], 2, time_out_while_waiting, ALL_ROWS - 3);
    }
}

static void cancel_first(meeting *all, call *other) {
    other->options.cancel_token = all->token;
    start_all(all);
    leat_cancel_token_cancel(all->token);
    is_held = false;
    assert_failed(other, LEAT_CANCELLED, "");
}

/* Callers who wait go by themselves if the one who was to run their slice has stopped. */
static void the_call_that_opened_a_slice_may_stop(void **state) {
    (void)state;
    meet(start_run, 0, cancel_first, CALL_COUNT);
    meet(start_map, 0, cancel_first, ALL_ROWS - 1);
    meet(submit, 0, cancel_first, ALL_ROWS - 1);
}

static void cancel_while_running(meeting *all, call *other) {
    other->options.cancel_token = all->token;
    cancel_in_company = all->token;
    start_all(all);
    is_held = false;
    wait_until(&other->has_ended);
    if (most_rows == ALL_ROWS)
        assert_failed(other, LEAT_CANCELLED, "");
}

static void a_call_that_stops_in_a_shared_slice_touches_no_other(void **state) {
    (void)state;
    for (size_t i = 0; i < 2 * LEAT_COUNT_OF(doors); i++)
        meet(doors[i / 2], i % 2 * 3, cancel_while_running, ALL_ROWS);
}

static void change_weights_between(meeting *all, call *other) {
    leat_named_tensor w = {"w", filled_tensor(2, DIMS(1))};
    for (call *each = all->calls; each < all->calls + CALL_COUNT; each++) {
        if (each == all->calls + 3)
            assert_ok(leat_model_set_weights(all->model, &w, 1, &test_error));
        all->start(each);
    }
    leat_tensor_release(w.tensor);
    (void)other;
}

static void each_call_keeps_the_weights_that_it_began_with(void **state) {
    (void)state;
    for (size_t i = 0; i < LEAT_COUNT_OF(doors); i++)
        meet(doors[i], CALL_COUNT, change_weights_between, 4 + 5);
}

static void a_full_queue_refuses_a_call_until_one_has_ended(void **state) {
    (void)state;
    meeting all;
    static call calls[LEAT_SUBMITTED_CALLS_PER_WORKER];
    hold(&all, submit);
    for (size_t i = 0; i < LEAT_COUNT_OF(calls); i++) {
        call_init(&calls[i], all.model, (float)i, 1);
        if (i + 1 < LEAT_COUNT_OF(calls)) /* the holder is one */
            submit(&calls[i]);
    }

    call *last = &calls[LEAT_COUNT_OF(calls) - 1];
    assert_fails(try_submit(last), LEAT_FULL, "queue is full");
    is_held = false;
    wait_until(&all.holder.has_ended);
    submit(last);
    for (size_t i = 0; i < LEAT_COUNT_OF(calls); i++) {
        assert_right(&calls[i]);
        call_deinit(&calls[i]);
    }
    start_all(&all);
    disperse(&all, CALL_COUNT);
}

static void submit_next(void *context, leat_status status, const char *message,
                        leat_tensor *const *outputs) {
    call *own = context;
    leat_named_tensor x = {"x", outputs ? outputs[0] : NULL};
    if (status != LEAT_OK || first_element(x.tensor) == 100 ||
        leat_model_submit(own->model, &x, 1, NULL, submit_next, own, NULL) != LEAT_OK)
        keep_result(own, status, message, outputs);
}

static void a_callback_may_submit_its_outputs(void **state) {
    (void)state;
    call chain;
    call_init(&chain, probe_model((leat_model_options){.threads = 2}, false, watch), 0, 3);
    assert_ok(leat_model_submit(chain.model, &chain.x, 1, NULL, submit_next, &chain, &test_error));
    wait_until(&chain.has_ended);
    assert_true(is_filled_with(chain.y, 100));
    call_deinit(&chain);
    leat_model_destroy(chain.model);
}

/* The linker sends the library's calls here, so that a thread can be held once its call is off. */
__typeof__(leat_pool_submit) __real_leat_pool_submit, __wrap_leat_pool_submit;
static _Thread_local bool lingers;
static atomic_bool may_return;

leat_status __wrap_leat_pool_submit(leat_pool *pool, const char *name, leat_task_fn *function,
                                    void *context, const leat_run_options *options, leat_run **run,
                                    leat_error *error) {
    leat_status status =
        __real_leat_pool_submit(pool, name, function, context, options, run, error);
    if (lingers)
        wait_until(&may_return);
    return status;
}

static void *submit_and_linger(void *context) {
    call *own = context;
    lingers = true;
    own->has_begun = true;
    if (try_submit(own) != LEAT_OK)
        keep_result(own, LEAT_FAILED, test_error.message, NULL);
    return NULL;
}

/* The sanitizers see what the thread touches afterwards. */
static void the_model_may_go_before_submit_has_returned(void **state) {
    (void)state;
    call last;
    call_init(&last, probe_model((leat_model_options){.threads = 1}, false, watch), 0, 3);
    start_thread(&last, submit_and_linger);
    assert_right(&last);
    leat_model_destroy(last.model);
    may_return = true;
    call_deinit(&last);
}

static void a_call_that_is_refused_gets_no_callback(void **state) {
    (void)state;
    call wrong;
    call_init(&wrong, probe_model((leat_model_options){.threads = 1}, false, watch), 0, 3);
    assert_fails(leat_model_submit(wrong.model, &wrong.x, 1, NULL, NULL, NULL, &test_error),
                 LEAT_INVALID_ARGUMENT, "callback is NULL");
    wrong.x.name = "z";
    assert_fails(try_submit(&wrong), LEAT_INVALID_ARGUMENT, "no input \"z\"");
    leat_model_destroy(wrong.model);

    assert_false(wrong.has_ended);
    assert_int_equal(wrong.x.tensor->references, 1);
    leat_tensor_release(wrong.x.tensor);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waiting_calls_share_one_slice),
        cmocka_unit_test(calls_with_much_work_go_alone),
        cmocka_unit_test(a_bad_record_fails_its_own_call_alone),
        cmocka_unit_test(a_call_that_stops_while_it_waits_leaves_the_rest_their_slice),
        cmocka_unit_test(the_call_that_opened_a_slice_may_stop),
        cmocka_unit_test(a_call_that_stops_in_a_shared_slice_touches_no_other),
        cmocka_unit_test(each_call_keeps_the_weights_that_it_began_with),
        cmocka_unit_test(a_full_queue_refuses_a_call_until_one_has_ended),
        cmocka_unit_test(a_callback_may_submit_its_outputs),
        cmocka_unit_test(the_model_may_go_before_submit_has_returned),
        cmocka_unit_test(a_call_that_is_refused_gets_no_callback),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
