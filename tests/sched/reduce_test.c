#include "tests/sched/fixtures.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The floats round differently in each order, and the hash tells any two orders apart. */
typedef struct value {
    float sum;
    uint32_t hash, power;
} value;

typedef struct series {
    size_t count;
    float *numbers;
    value *running;
    size_t bad_tile;
} series;

static const value identity = {0, 0, 1};

static value join(value a, value b) {
    return (value){a.sum + b.sum, a.hash * b.power + b.hash, a.power * b.power};
}

static value add_tiles(const series *data, size_t begin, size_t end, value so_far, value *running) {
    for (size_t i = begin; i < end; i++) {
        so_far = join(so_far, (value){data->numbers[i], (uint32_t)i, 31});
        if (running)
            running[i] = so_far;
    }
    return so_far;
}

static leat_status fold(leat_task *task, void *context, size_t begin, size_t end, void *so_far) {
    const series *data = context;
    *(value *)so_far = add_tiles(data, begin, end, *(value *)so_far, NULL);
    bool is_bad = begin <= data->bad_tile && data->bad_tile < end;
    return is_bad ? leat_task_fail(task, LEAT_MALFORMED, "a bad tile") : LEAT_OK;
}

static leat_status combine(leat_task *task, void *context, void *so_far, const void *next) {
    (void)task, (void)context;
    *(value *)so_far = join(*(value *)so_far, *(const value *)next);
    return LEAT_OK;
}

static leat_status write_running(leat_task *task, void *context, size_t begin, size_t end,
                                 void *before) {
    const series *data = context;
    (void)task;
    add_tiles(data, begin, end, *(value *)before, data->running);
    return LEAT_OK;
}

static series make_series(size_t count) {
    series data = {count, calloc(count + 1, sizeof(float)), calloc(count + 1, sizeof(value)),
                   SIZE_MAX};
    uint64_t seed = count;
    for (size_t i = 0; i < count; i++)
        data.numbers[i] = ldexpf(test_random_float(&seed), (int)test_random_below(&seed, 20));
    return data;
}

static void free_series(series *data) {
    free(data->numbers);
    free(data->running);
}

static leat_reduction describe(series *data, size_t tiles_per_block) {
    return (leat_reduction){sizeof(leat_reduction), sizeof identity, &identity, fold, combine, data,
                            tiles_per_block};
}

/* What the header promises, as a plain loop. */
static value reduce_plainly(const series *data, size_t tiles_per_block, value *running) {
    value total = identity;
    for (size_t begin = 0; begin < data->count; begin += tiles_per_block) {
        size_t end = leat_min_size(begin + tiles_per_block, data->count);
        add_tiles(data, begin, end, total, running);
        total = join(total, add_tiles(data, begin, end, identity, NULL));
    }
    return total;
}

static void assert_as_plain(leat_pool *pool, size_t count, size_t tiles_per_block, bool is_scan) {
    series data = make_series(count), plain = make_series(count);
    size_t length =
        tiles_per_block ? tiles_per_block : leat_tiles_per_block(count, sizeof identity, is_scan);
    value actual, expected = reduce_plainly(&plain, length, is_scan ? plain.running : NULL);

    leat_reduction reduction = describe(&data, tiles_per_block);
    assert_ok(
        is_scan ? leat_parallel_scan(pool, NULL, count, &reduction, write_running, &actual, NULL,
                                     &test_error)
                : leat_parallel_reduce(pool, NULL, count, &reduction, &actual, NULL, &test_error));
    assert_memory_equal(&actual, &expected, sizeof actual);
    assert_memory_equal(data.running, plain.running, (count + 1) * sizeof(value));
    assert_int_equal(actual.hash, add_tiles(&plain, 0, count, identity, NULL).hash);
    free_series(&plain);
    free_series(&data);
}

static void results_have_the_same_bytes_for_any_number_of_workers(void **state) {
    (void)state;
    static const size_t counts[] = {0, 1, 63, 64, 65, 1000, 100003};
    for (size_t threads = 1; threads <= 8; threads += threads < 3 ? 1 : 5) {
        leat_pool *pool = make_pool(threads);
        for (size_t i = 0; i < 2 * LEAT_COUNT_OF(counts); i++) {
            assert_as_plain(pool, counts[i / 2], 0, i % 2);
            assert_as_plain(pool, counts[i / 2], 7, i % 2);
        }
        leat_pool_destroy(pool);
    }
}

static void a_failure_or_a_deadline_leaves_the_result_alone(void **state) {
    (void)state;
    series data = make_series(5000);
    leat_reduction reduction = describe(&data, 0);
    leat_pool *pool = make_pool(3);
    value result = {.hash = 7};

    leat_run_options late = {.size = sizeof late, .timeout_seconds = 1e-9};
    assert_fails(
        leat_parallel_reduce(pool, "sum", data.count, &reduction, &result, &late, &test_error),
        LEAT_TIMED_OUT, "deadline");

    data.bad_tile = 2500;
    assert_int_equal(
        leat_parallel_reduce(pool, "sum", data.count, &reduction, &result, NULL, &test_error),
        LEAT_MALFORMED);
    assert_string_equal(test_error.message, "task \"sum\": a bad tile");
    assert_fails(leat_parallel_scan(pool, "sums", data.count, &reduction, write_running, &result,
                                    NULL, &test_error),
                 LEAT_MALFORMED, "task \"sums\": a bad tile");
    assert_int_equal(result.hash, 7);
    leat_pool_destroy(pool);
    free_series(&data);
}

static void a_reduction_that_lacks_a_part_or_the_memory_is_refused(void **state) {
    (void)state;
    leat_pool *pool = make_pool(1);
    leat_reduction reduction = describe(NULL, 1);
    value result;
    assert_fails(leat_parallel_reduce(pool, NULL, SIZE_MAX, &reduction, &result, NULL, &test_error),
                 LEAT_OUT_OF_MEMORY, "memory");
    assert_fails(leat_parallel_scan(pool, NULL, 1, &reduction, NULL, NULL, NULL, &test_error),
                 LEAT_INVALID_ARGUMENT, "`write` is NULL");
    reduction.combine = NULL;
    assert_fails(leat_parallel_reduce(pool, NULL, 1, &reduction, &result, NULL, &test_error),
                 LEAT_INVALID_ARGUMENT, "incomplete");
    leat_pool_destroy(pool);
}

typedef struct handed {
    size_t *sum, count;
} handed;

static leat_status add_handed(leat_task *task, void *context) {
    memset(leat_task_scratch(task, sizeof(handed)), 0, sizeof(handed));
    const handed *given = context;
    *given->sum += given->count;
    return LEAT_OK;
}

static leat_status fold_by_child(leat_task *task, void *context, size_t begin, size_t end,
                                 void *sum) {
    handed *given = leat_task_scratch(task, sizeof *given);
    (void)context;
    *given = (handed){sum, end - begin};
    leat_task_spawn(task, NULL, add_handed, given);
    return LEAT_OK;
}

static leat_status add_by_child(leat_task *task, void *context, void *sum, const void *next) {
    return fold_by_child(task, context, 0, *(const size_t *)next, sum);
}

static void the_children_of_a_callback_may_write_its_value_from_its_scratch(void **state) {
    (void)state;
    size_t none = 0, sum = 0;
    leat_reduction reduction = {sizeof reduction, sizeof none, &none, fold_by_child,
                                .combine = add_by_child};
    leat_pool *pool = make_pool(2);
    assert_ok(leat_parallel_reduce(pool, NULL, 1000, &reduction, &sum, NULL, &test_error));
    assert_int_equal(sum, 1000);
    leat_pool_destroy(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_have_the_same_bytes_for_any_number_of_workers),
        cmocka_unit_test(a_failure_or_a_deadline_leaves_the_result_alone),
        cmocka_unit_test(the_children_of_a_callback_may_write_its_value_from_its_scratch),
        cmocka_unit_test(a_reduction_that_lacks_a_part_or_the_memory_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
