/* What warm slices do without: locks, on a described machine of 128 workers and 4 nodes; and new
 * bindings. The linker sends every lock of the library through this file. */
#include "sched/pool/presence.h"
#include "tests/batch/probe.h"
#include "tests/sched/fixtures.h"
#include "tests/support/folder.h"

#include <leat/job.h>

enum {
    WORKER_COUNT = 128,
    NODE_COUNT = 4,
    ALL_NODES = (1 << NODE_COUNT) - 1,
    RECORD_COUNT = 8192,
    LONGEST = 96,
    EARLY_SLICES = 4 * WORKER_COUNT, /* of a run, which has more than five for each worker */
    LEAST_SPANS = 2 * WORKER_COUNT,
};

/* ---- Counting. A span goes from one slice's operator to the next one's on the same worker, so it
 * has all that lies between: results, the frame, the next claim, bindings and the plan. A run's
 * last slices are left out: they widen, and so wake workers under the pool's lock. ---- */

static _Thread_local size_t own_lock_count, own_call;
static _Thread_local bool is_caller;
static atomic_size_t lock_count, span_count, warm_lock_count, call_number, slice_count;
static atomic_size_t seen_nodes; /* a bit for each */

/* A stream wakes workers for its next stages, under the pool's own locks; those may be left out. */
static leat_pool *pool;
static atomic_bool skips_pool;

__typeof__(pthread_mutex_lock) __real_pthread_mutex_lock, __wrap_pthread_mutex_lock;

int __wrap_pthread_mutex_lock(pthread_mutex_t *mutex) {
    bool is_pools = skips_pool && (uintptr_t)mutex - (uintptr_t)pool < sizeof *pool;
    own_lock_count += !is_pools;
    lock_count += !is_pools;
    return __real_pthread_mutex_lock(mutex);
}

/* A warm worker waits until each node has one, so the rest of the records must go to the others.
 * Else a few workers would keep up with a slow caller, and most would never be woken. */
static void watch(const leat_call *call, const leat_work *work) {
    (void)call, (void)work;
    bool is_warm = own_call == call_number;
    bool counts = skips_pool ? !is_caller : slice_count++ < EARLY_SLICES;
    if (counts && is_warm) {
        span_count++;
        warm_lock_count += own_lock_count;
        seen_nodes |= 1U << leat_pool_worker_numa_node(pool, leat_current_seat(pool)->place->seat);
    }
    own_call = call_number;
    own_lock_count = 0;
    if (is_warm)
        await_count(&seen_nodes, ALL_NODES);
}

static leat_model *create_model(bool has_mask, size_t memory_bytes) {
    leat_pool_options options = {.size = sizeof options,
                                 .threads = WORKER_COUNT,
                                 .topology = "pack:4 numa:1 l2:32(size=64KB) core:1 pu:1"};
    assert_ok(leat_pool_create(&options, &pool, &test_error));
    assert_int_equal(leat_pool_machine(pool)->numa_node_count, NODE_COUNT);
    leat_model *model = probe_model(
        (leat_model_options){.pool = pool, .memory_bytes = memory_bytes}, has_mask, watch);
    leat_pool_destroy(pool);
    return model;
}

/* It takes the model. The first slice of each worker is cold, and shows that locks are counted. */
static void assert_takes_no_lock(leat_model *model, void (*call)(leat_model *), bool is_stream) {
    lock_count = 0;
    span_count = 0;
    warm_lock_count = 0;
    seen_nodes = 0;
    is_caller = true;
    skips_pool = is_stream;
    probe_row_work = is_stream ? 0 : 1 << 10;
    slice_count = 0;
    call_number++;
    call(model);

    skips_pool = false;
    probe_row_work = 0;
    print_message("%zu locks in %zu warm slices; %zu in all\n", (size_t)warm_lock_count,
                  (size_t)span_count, (size_t)lock_count);
    assert_int_equal(seen_nodes, ALL_NODES);
    assert_true(span_count >= LEAST_SPANS);
    assert_true(lock_count >= NODE_COUNT);
    assert_int_equal(warm_lock_count, 0);
    leat_model_destroy(model);
}

/* ---- The doors ---- */

static void run(leat_model *model) {
    leat_tensor *x = filled_tensor(1, DIMS(RECORD_COUNT, LONGEST, PROBE_WIDTH));
    leat_tensor *y = run_once(model, x);
    assert_true(is_filled_with(y, 2));
    leat_tensor_release(x);
    leat_tensor_release(y);
}

static void run_ragged(leat_model *model, size_t record_count, size_t longest) {
    leat_named_tensor inputs[] = {
        {"x", filled_tensor(1, DIMS((int64_t)record_count, (int64_t)longest, PROBE_WIDTH))},
        {"mask", filled_tensor(0, DIMS((int64_t)record_count, (int64_t)longest))}};
    for (size_t i = 0; i < record_count; i++)
        ((float *)inputs[1].tensor->array.data)[i * longest + i % longest] = 1;

    leat_tensor *outputs[2];
    leat_model_run_options options = {.size = sizeof options, .mask = "mask"};
    assert_ok(leat_model_run(model, inputs, 2, outputs, &options, &test_error));
    for (size_t i = 0; i < 2; i++) {
        leat_tensor_release(inputs[i].tensor);
        leat_tensor_release(outputs[i]);
    }
}

static void run_masked(leat_model *model) {
    run_ragged(model, RECORD_COUNT, LONGEST);
}

static void map(leat_model *model) {
    leat_map *records;
    assert_ok(leat_map_create(model, NULL, &records, &test_error));
    for (size_t pushed = 0, received = 0; received < RECORD_COUNT;) {
        leat_named_tensor x = {"x", filled_tensor(1, DIMS(1 + pushed % LONGEST, PROBE_WIDTH))};
        leat_tensor *y = NULL;
        if (pushed < RECORD_COUNT && leat_map_push(records, &x, 1, NULL) == LEAT_OK) {
            pushed++;
        } else {
            assert_ok(leat_map_receive(records, &y, &test_error));
            received++;
        }
        leat_tensor_release(x.tensor);
        leat_tensor_release(y);
    }
    leat_map_destroy(records);
}

static void run_job(leat_model *model) {
    leat_job_options options = {sizeof options, (const char *[]){"x.npy"}, 1, .output = "y.npy"};
    assert_ok(leat_job_run(model, &options, NULL, &test_error));
}

static void the_slices_of_a_run_take_no_lock(void **state) {
    (void)state;
    assert_takes_no_lock(create_model(false, 0), run, false);
    assert_takes_no_lock(create_model(true, 0), run_masked, false);
}

static void nor_do_they_under_a_budget_that_has_room_for_all(void **state) {
    (void)state;
    assert_takes_no_lock(create_model(false, 1 << 30), run, false);
}

static void those_of_maps_and_jobs_take_none_beside_the_schedulers(void **state) {
    (void)state;
    assert_takes_no_lock(create_model(false, 0), map, true);
    probe_write_records("x.npy", RECORD_COUNT, LONGEST);
    assert_takes_no_lock(create_model(false, 0), run_job, true);
}

/* ---- Bindings ---- */

static void a_thousand_lengths_are_each_bound_once(void **state) {
    (void)state;
    const size_t length_count = 1000;
    leat_model *model = probe_model((leat_model_options){.threads = 1}, true, NULL);
    const leat_cache *bindings = &program_of(model)->bindings;
    for (int round = 0; round < 2; round++) {
        run_ragged(model, length_count, length_count);
        assert_int_equal(bindings->added_count, length_count);
    }
    leat_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_slices_of_a_run_take_no_lock),
        cmocka_unit_test(nor_do_they_under_a_budget_that_has_room_for_all),
        folder_test(those_of_maps_and_jobs_take_none_beside_the_schedulers),
        cmocka_unit_test(a_thousand_lengths_are_each_bound_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
