#include "jobs/chunk_pool.h"

#include "tests/support/faults.h"
#include "tests/support/test.h"

enum {
    SLOT_COUNT = 6,
    NODE_COUNT = 4,
    STEP_COUNT = 200
};

static leat_status fill_at_random(leat_chunk_pool *pool, leat_error *error) {
    uint64_t seed = 0;
    LEAT_TRY(leat_chunk_pool_reserve(pool, SLOT_COUNT, error));
    for (size_t step = 0; step < STEP_COUNT; step++) {
        size_t slot = step % SLOT_COUNT, node = test_random_below(&seed, NODE_COUNT);
        LEAT_TRY(leat_chunk_pool_fill(pool, slot, node, error));

        /* Its buffer remembers the node that first touched it. */
        leat_text *buffer = &pool->slots.items[slot]->chunk.text;
        if (buffer->length == 0)
            leat_text_add(buffer, &(char){(char)node}, 1);
        if (buffer->failed)
            return leat_out_of_memory(error);
        assert_int_equal(buffer->chars[0], node);
        assert_true(pool->spares.count <= SLOT_COUNT / 2);
        for (size_t other = 0; other < SLOT_COUNT; other++)
            assert_true(other == slot || pool->slots.items[other] != pool->slots.items[slot]);
    }
    return LEAT_OK;
}

static leat_status use_pool(void *context, leat_error *error) {
    leat_engine engine = {.input_count = 1, .output_count = 1};
    leat_feed feed = {&engine, &(leat_job_options){0}, .port_count = 1};
    leat_chunk_pool pool = {.feed = &feed};
    leat_status status = fill_at_random(&pool, error);
    leat_chunk_pool_deinit(&pool);
    (void)context;
    return status;
}

static void a_slot_always_has_a_chunk_of_its_workers_node(void **state) {
    (void)state;
    assert_ok(use_pool(NULL, &test_error));
    faults_sweep(use_pool, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slot_always_has_a_chunk_of_its_workers_node),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
