/* What runs take of memory: dynamic values, budgets, frames, and the caller's outputs. */
#include "base/alloc.h"
#include "tests/graph/builder.h"
#include "tests/support/faults.h"

#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MIB = 1 << 20,
    BOOKKEEPING_BYTES = 128 << 10, /* the allocator's headers and pages; bindings and lanes */
    CALLER_COUNT = 6
};

/* ---- The heap's peak ---- */

/* A sanitizer replaces the allocator, and has this. */
size_t sanitizer_bytes(void) __asm__("__sanitizer_get_current_allocated_bytes")
    __attribute__((weak));

static size_t heap_bytes(void) {
    if (sanitizer_bytes)
        return sanitizer_bytes();
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static size_t start_bytes, peak_bytes;

/* The heap is summed arena by arena, so no other allocation may start meanwhile. */
static bool note_peak(size_t size_bytes) {
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&turn);
    peak_bytes = leat_max_size(peak_bytes, heap_bytes() + size_bytes);
    pthread_mutex_unlock(&turn);
    return true;
}

static void watch_heap(void) {
    peak_bytes = start_bytes = heap_bytes();
    leat_set_alloc_hook(note_peak);
}

static size_t heap_growth(void) {
    leat_set_alloc_hook(NULL);
    return peak_bytes - start_bytes;
}

/* ---- Chains. Each link has 1 MiB for a record, and none can work in place. ---- */

static leat_model *build_chain(size_t length, leat_model_options options) {
    leat_graph *graph = build_graph();
    leat_value *x = build_input(graph, "x", DIMS(BATCH, MIB / sizeof(float)));
    leat_value *ones = build_ints(graph, DIMS(1, 1));
    for (size_t i = 0; i < length; i++)
        x = build_node(graph, "Tile", LEAT_VALUES(x, ones));
    build_output(graph, x);
    return build_model_with(graph, options);
}

static leat_tensor *chain_input(int64_t record_count) {
    return random_tensor(1, DIMS(record_count, MIB / sizeof(float)));
}

static leat_status run_into(leat_model *model, leat_tensor *x, leat_tensor *y, leat_error *error) {
    leat_tensor *output;
    leat_model_run_options options = {.size = sizeof options, .into = &y};
    leat_status status =
        leat_model_run(model, &(leat_named_tensor){"x", x}, 1, &output, &options, error);
    leat_tensor_release(output);
    return status;
}

static void a_dynamic_value_is_freed_when_its_last_consumer_ends(void **state) {
    (void)state;
    leat_tensor *x = chain_input(1);
    for (size_t threads = 1; threads <= 2; threads++) {
        leat_model *model = build_chain(
            100, (leat_model_options){.threads = threads, .memory_mode = LEAT_MEMORY_DYNAMIC});
        leat_tensor_release(run_once(model, x));
        assert_true(leat_model_memory(model, LEAT_MODEL_IDLE_FRAME_BYTES) < BOOKKEEPING_BYTES);

        watch_heap();
        leat_tensor *y = run_once(model, x);
        assert_in_range(heap_growth(), 2 * MIB - BOOKKEEPING_BYTES, 2 * MIB + BOOKKEEPING_BYTES);
        assert_same_array(&y->array, &x->array);
        leat_tensor_release(y);
        leat_model_destroy(model);
    }
    leat_tensor_release(x);
}

/* ---- Budgets ---- */

static void an_impossible_budget_is_refused_with_the_bytes_needed(void **state) {
    (void)state;
    leat_tensor *x = chain_input(3), *y;
    leat_model *model = build_chain(4, (leat_model_options){.threads = 2, .memory_bytes = MIB});

    watch_heap();
    assert_fails(leat_model_run(model, &(leat_named_tensor){"x", x}, 1, &y, NULL, &test_error),
                 LEAT_OVER_BUDGET, "need ");
    assert_true(heap_growth() < BOOKKEEPING_BYTES);
    leat_model_destroy(model);

    size_t needed = strtoull(strstr(test_error.message, "need ") + strlen("need "), NULL, 10);
    for (size_t lack = 0; lack < 2; lack++) {
        model = build_chain(4, (leat_model_options){.threads = 2, .memory_bytes = needed - lack});
        assert_int_equal(leat_model_run(model, &(leat_named_tensor){"x", x}, 1, &y, NULL, NULL),
                         lack ? LEAT_OVER_BUDGET : LEAT_OK);
        leat_tensor_release(y);
        leat_model_destroy(model);
    }
    leat_tensor_release(x);
}

typedef struct caller {
    pthread_t thread;
    leat_model *model;
    leat_tensor *x, *y;
    leat_status status;
    size_t most_frames;
} caller;

static void *call_often(void *context) {
    caller *self = context;
    for (int i = 0; i < 4 && self->status == LEAT_OK; i++) {
        self->status = run_into(self->model, self->x, self->y, NULL);
        self->most_frames = leat_max_size(self->most_frames,
                                          leat_model_memory(self->model, LEAT_MODEL_FRAME_COUNT));
    }
    return NULL;
}

/* Batches of 1 to 3 records from many threads at once. Gives the heap's growth. */
static size_t crowd(leat_model_options options, size_t most_frames) {
    caller callers[CALLER_COUNT];
    leat_model *model = build_chain(4, options);
    for (int64_t i = 0; i < CALLER_COUNT; i++)
        callers[i] = (caller){.model = model,
                              .x = chain_input(1 + i % 3),
                              .y = filled_tensor(0, DIMS(1 + i % 3, MIB / sizeof(float)))};

    watch_heap();
    for (caller *each = callers; each < callers + CALLER_COUNT; each++)
        assert_int_equal(pthread_create(&each->thread, NULL, call_often, each), 0);
    for (caller *each = callers; each < callers + CALLER_COUNT; each++)
        pthread_join(each->thread, NULL);
    size_t growth = heap_growth();

    for (caller *each = callers; each < callers + CALLER_COUNT; each++) {
        assert_int_equal(each->status, LEAT_OK);
        assert_in_range(each->most_frames, 1, most_frames);
        assert_same_array(&each->y->array, &each->x->array);
        leat_tensor_release(each->x);
        leat_tensor_release(each->y);
    }
    leat_model_destroy(model);
    return growth;
}

static void runs_wait_for_each_other_under_a_budget(void **state) {
    (void)state;
    size_t budget = (size_t)5 * MIB;
    assert_in_range(crowd((leat_model_options){.threads = 4, .memory_bytes = budget}, 2), 2 * MIB,
                    budget);
}

static void frames_are_no_more_than_their_limit(void **state) {
    (void)state;
    crowd((leat_model_options){.threads = 4, .frame_limit = 1}, 1);
    crowd((leat_model_options){.threads = 1, .frame_limit = 2}, 2);
}

/* ---- Idle frames ---- */

static void trimming_frees_idle_frames(void **state) {
    (void)state;
    leat_model *model = build_chain(4, (leat_model_options){.threads = 1});
    leat_tensor *x = chain_input(1);
    for (int round = 0; round < 2; round++) {
        leat_tensor_release(run_once(model, x));
        assert_in_range(leat_model_memory(model, LEAT_MODEL_IDLE_FRAME_BYTES), 2 * MIB,
                        2 * MIB + BOOKKEEPING_BYTES);

        assert_int_equal(leat_model_memory(model, LEAT_MODEL_SPARE_OUTPUT_BYTES), MIB);

        size_t before = heap_bytes();
        leat_model_trim(model);
        assert_true(heap_bytes() + (size_t)3 * MIB <= before);
        assert_int_equal(leat_model_memory(model, LEAT_MODEL_SPARE_OUTPUT_BYTES), 0);
        assert_int_equal(leat_model_memory(model, LEAT_MODEL_FRAME_COUNT), 0);
    }
    leat_tensor_release(x);
    leat_model_destroy(model);
}

static void a_frame_that_lies_idle_is_freed_by_a_later_run(void **state) {
    (void)state;
    leat_model *model = build_chain(1, (leat_model_options){.threads = 1, .idle_seconds = 1e-3});
    leat_frame_pool *frames = &runner_of(model)->frames;
    leat_slice slice = {.width = LEAT_NARROW};
    leat_worker_frame *first, *second;
    assert_ok(leat_frame_pool_take(frames, &slice, 0, &first, &test_error));
    assert_ok(leat_frame_pool_take(frames, &slice, 0, &second, &test_error));

    leat_frame_pool_give(frames, first);
    assert_int_equal(leat_model_memory(model, LEAT_MODEL_FRAME_COUNT), 2);
    nanosleep(&(struct timespec){.tv_nsec = 50000000},
              NULL); /* several ticks of the coarse clock */
    leat_frame_pool_give(frames, second);
    assert_int_equal(leat_model_memory(model, LEAT_MODEL_FRAME_COUNT), 1);
    leat_model_destroy(model);
}

/* ---- The caller's outputs ---- */

/* As one loop, and as one task graph or slices. Another worker's first share of a run warms it. */
static void a_warm_run_into_the_callers_outputs_allocates_nothing(void **state) {
    (void)state;
    const int64_t shapes[][3] = {
        {1, 4, ENCODER_WIDTH}, {1, 300, ENCODER_WIDTH}, {11, 90, ENCODER_WIDTH}};
    leat_model *alone = build_model(build_encoder(false), 1),
               *shared = build_model(build_encoder(false), 2);
    for (size_t i = 0; i < LEAT_COUNT_OF(shapes); i++) {
        leat_tensor *x = random_tensor(i, shapes[i], 3), *y = filled_tensor(0, shapes[i], 3);
        leat_tensor *expected = run_once(alone, x);
        faults_count();
        assert_ok(run_into(alone, x, y, &test_error));
        assert_int_equal(faults_stop(), 0);
        assert_same_array(&y->array, &expected->array);

        size_t cold_count = 0;
        for (int run = 0; run < 40; run++) {
            faults_count();
            assert_ok(run_into(shared, x, y, &test_error));
            cold_count += faults_stop() > 0;
        }
        assert_in_range(cold_count, 1, 8);
        assert_same_array(&y->array, &expected->array);

        leat_tensor_release(expected);
        leat_tensor_release(x);
        leat_tensor_release(y);
    }
    leat_model_destroy(alone);
    leat_model_destroy(shared);
}

static void an_output_of_the_wrong_shape_or_over_an_input_is_refused(void **state) {
    (void)state;
    leat_model *model = build_chain(2, (leat_model_options){.threads = 1});
    leat_tensor *x = chain_input(1), *large = chain_input(2);
    assert_fails(run_into(model, x, large, &test_error), LEAT_INVALID_ARGUMENT, "[2, 262144]");
    assert_fails(run_into(model, x, x, &test_error), LEAT_INVALID_ARGUMENT, "overlap");
    assert_int_equal(x->references, 1);
    leat_tensor_release(x);
    leat_tensor_release(large);
    leat_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dynamic_value_is_freed_when_its_last_consumer_ends),
        cmocka_unit_test(an_impossible_budget_is_refused_with_the_bytes_needed),
        cmocka_unit_test(runs_wait_for_each_other_under_a_budget),
        cmocka_unit_test(frames_are_no_more_than_their_limit),
        cmocka_unit_test(trimming_frees_idle_frames),
        cmocka_unit_test(a_frame_that_lies_idle_is_freed_by_a_later_run),
        cmocka_unit_test(a_warm_run_into_the_callers_outputs_allocates_nothing),
        cmocka_unit_test(an_output_of_the_wrong_shape_or_over_an_input_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
