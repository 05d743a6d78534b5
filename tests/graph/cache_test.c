#include "graph/plan/cache.h"

#include "graph/tuning.h"
#include "tests/support/test.h"

#include <pthread.h>

enum {
    THREAD_COUNT = 4,
    STEP_COUNT = 50000,
    KEY_COUNT = 3 * LEAT_CACHE_PLACES,
};

typedef struct item {
    leat_shared shared;
    uint64_t key;
} item;

static atomic_size_t live_count;

static void count_gone(void *object) {
    (void)object;
    live_count--;
}

static bool has_key(const void *object, const void *key) {
    return ((const item *)object)->key == *(const uint64_t *)key;
}

/* Keys share hashes in pairs. */
static void add(leat_cache *cache, uint64_t key) {
    item *made = leat_shared_create(sizeof *made);
    made->shared.deinit = count_gone;
    made->key = key;
    live_count++;
    leat_cache_add(cache, key / 2, made);
    leat_shared_release(made);
}

static bool has(leat_cache *cache, uint64_t key) {
    item *found = leat_cache_find(cache, key / 2, has_key, &key);
    bool is_there = found != NULL;
    leat_shared_release(found);
    return is_there;
}

static void a_full_cache_drops_what_has_gone_unused_for_longest(void **state) {
    (void)state;
    leat_cache cache = {0};
    assert_true(leat_cache_init(&cache, LEAT_CACHE_PLACES));
    for (uint64_t key = 0; key < LEAT_CACHE_PLACES; key++)
        add(&cache, key);
    assert_true(has(&cache, 0));

    add(&cache, LEAT_CACHE_PLACES);
    assert_int_equal(live_count, LEAT_CACHE_PLACES);
    for (uint64_t key = 0; key <= LEAT_CACHE_PLACES; key++)
        assert_int_equal(has(&cache, key), key != 1);

    leat_cache_clear(&cache);
    assert_int_equal(live_count, 0);
    assert_null(leat_cache_next(&cache, &(size_t){0}));
    leat_cache_deinit(&cache);
}

static void a_large_cache_takes_its_memory_only_once_it_has_many_objects(void **state) {
    (void)state;
    leat_cache cache = {0};
    assert_true(leat_cache_init(&cache, LEAT_MOST_BINDINGS));
    for (uint64_t key = 0; key < KEY_COUNT; key++) {
        add(&cache, 4 * key);
        assert_int_equal(cache.rest != NULL, key >= LEAT_CACHE_PLACES);
    }
    for (uint64_t key = 0; key < KEY_COUNT; key++)
        assert_true(has(&cache, 4 * key));

    leat_cache_clear(&cache);
    assert_int_equal(live_count, 0);
    leat_cache_deinit(&cache);
}

static void *use_at_random(void *cache) {
    static atomic_uint seeds;
    uint64_t seed = seeds++;
    for (size_t i = 0; i < STEP_COUNT; i++) {
        uint64_t key = test_random_below(&seed, KEY_COUNT);
        if (!has(cache, key))
            add(cache, key);
        if (test_random_below(&seed, 1000) == 0)
            leat_cache_clear(cache);
    }
    return NULL;
}

static void threads_may_find_add_and_clear_at_once(void **state) {
    (void)state;
    leat_cache cache = {0};
    pthread_t threads[THREAD_COUNT];
    const size_t capacity = LEAT_CACHE_PLACES + LEAT_CACHE_PLACES / 2;
    assert_true(leat_cache_init(&cache, capacity));
    for (size_t i = 0; i < THREAD_COUNT; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, use_at_random, &cache), 0);
    for (size_t i = 0; i < THREAD_COUNT; i++)
        pthread_join(threads[i], NULL);

    assert_true(live_count <= capacity);
    leat_cache_deinit(&cache);
    assert_int_equal(live_count, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_cache_drops_what_has_gone_unused_for_longest),
        cmocka_unit_test(a_large_cache_takes_its_memory_only_once_it_has_many_objects),
        cmocka_unit_test(threads_may_find_add_and_clear_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
