#include "graph/run/spares.h"

#include "tests/support/test.h"

#include <pthread.h>
#include <string.h>

enum {
    KIB = 1 << 10,
    SIZE = 64 * KIB,
    ROOM = 16 * SIZE,
    THREAD_COUNT = 4,
    ROUND_COUNT = 2000
};

static leat_tensor *make(leat_spares *spares, size_t output, int64_t size_bytes) {
    leat_array like;
    leat_tensor *tensor;
    assert_ok(leat_array_init(&like, LEAT_UINT8, 1, &size_bytes, NULL));
    assert_ok(leat_spares_make_output(spares, output, &like, &tensor, NULL));
    memset(tensor->array.data, 1, (size_t)size_bytes);
    return tensor;
}

static void a_released_output_serves_the_next_run_but_one_in_use_does_not(void **state) {
    (void)state;
    leat_spares *spares = leat_spares_create(1, ROOM);
    leat_tensor *first = make(spares, 0, SIZE), *second = make(spares, 0, SIZE);
    const void *memory = first->array.data;
    assert_ptr_not_equal(second->array.data, memory);

    leat_tensor_release(first);
    assert_int_equal(leat_spares_bytes(spares), SIZE);
    leat_tensor *third = make(spares, 0, SIZE - 1);
    assert_ptr_equal(third->array.data, memory);
    assert_int_equal(leat_spares_bytes(spares), 0);

    leat_tensor_release(second);
    leat_tensor_release(third);
    assert_int_equal(leat_spares_bytes(spares), SIZE);
    leat_spares_trim(spares);
    assert_int_equal(leat_spares_bytes(spares), 0);
    leat_spares_destroy(spares);
}

static void a_block_follows_its_outputs_size(void **state) {
    (void)state;
    leat_spares *spares = leat_spares_create(1, ROOM);
    size_t move_count = 0;
    for (int64_t size = SIZE; size < (int64_t)SIZE * 4; size += KIB) {
        size_t before = leat_spares_bytes(spares);
        leat_tensor_release(make(spares, 0, size));
        move_count += leat_spares_bytes(spares) != before;
    }
    assert_in_range(move_count, 2, 5);

    leat_tensor_release(make(spares, 0, SIZE));
    assert_int_equal(leat_spares_bytes(spares), SIZE);
    leat_tensor_release(make(spares, 0, 1));
    assert_int_equal(leat_spares_bytes(spares), 0);
    leat_spares_destroy(spares);
}

static void no_more_is_kept_than_the_limit(void **state) {
    (void)state;
    leat_spares *spares = leat_spares_create(3, (size_t)SIZE * 2);
    for (size_t output = 0; output < 3; output++)
        leat_tensor_release(make(spares, output, SIZE));
    assert_int_equal(leat_spares_bytes(spares), 2 * SIZE);
    leat_spares_destroy(spares);
}

static void *make_and_release(void *spares) {
    for (int round = 0; round < ROUND_COUNT; round++)
        leat_tensor_release(make(spares, 0, SIZE + round % 3 * SIZE));
    return NULL;
}

/* The sanitizers see a block that two threads hold, or that nobody frees. */
static void threads_share_them_and_an_output_outlasts_them(void **state) {
    (void)state;
    leat_spares *spares = leat_spares_create(1, ROOM);
    leat_tensor *last = make(spares, 0, SIZE);
    pthread_t threads[THREAD_COUNT];
    for (size_t i = 0; i < THREAD_COUNT; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, make_and_release, spares), 0);
    for (size_t i = 0; i < THREAD_COUNT; i++)
        pthread_join(threads[i], NULL);

    assert_in_range(leat_spares_bytes(spares), SIZE, 5 * SIZE);
    leat_spares_destroy(spares);
    assert_int_equal(((const uint8_t *)last->array.data)[SIZE - 1], 1);
    leat_tensor_release(last);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_released_output_serves_the_next_run_but_one_in_use_does_not),
        cmocka_unit_test(a_block_follows_its_outputs_size),
        cmocka_unit_test(no_more_is_kept_than_the_limit),
        cmocka_unit_test(threads_share_them_and_an_output_outlasts_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
