#include "jobs/chunk_pool.h"

leat_status leat_chunk_pool_reserve(leat_chunk_pool *pool, size_t slot_count, leat_error *error) {
    pool->slots.items = leat_alloc(slot_count, sizeof *pool->slots.items);
    pool->slots.count = pool->slots.items ? slot_count : 0;
    return pool->slots.items ? LEAT_OK : leat_out_of_memory(error);
}

/* Accepts NULL. */
static void destroy(leat_chunk_in_flight *item) {
    if (!item)
        return;
    leat_chunk_deinit(&item->chunk);
    leat_free(item->parts.items);
    leat_free(item);
}

void leat_chunk_pool_deinit(leat_chunk_pool *pool) {
    for (size_t i = 0; i < pool->slots.count; i++)
        destroy(pool->slots.items[i]);
    for (size_t i = 0; i < pool->spares.count; i++)
        destroy(pool->spares.items[i]);
    leat_free(pool->slots.items);
    leat_free(pool->spares.items);
}

static leat_chunk_in_flight *try_take_spare(leat_chunk_pool *pool, size_t node) {
    for (size_t i = pool->spares.count; i-- > 0;) {
        leat_chunk_in_flight *spare = pool->spares.items[i];
        if (spare->node != node)
            continue;
        pool->spares.items[i] = pool->spares.items[--pool->spares.count];
        return spare;
    }
    return NULL;
}

/* Spares may take half as much again as the slots. */
leat_status leat_chunk_pool_fill(leat_chunk_pool *pool, size_t slot, size_t node,
                                 leat_error *error) {
    leat_chunk_in_flight *old = pool->slots.items[slot];
    if (old && old->node == node)
        return LEAT_OK;

    leat_chunk_in_flight *item = pool->slots.items[slot] = try_take_spare(pool, node);
    if (old && (pool->spares.count >= pool->slots.count / 2 || !LEAT_APPEND(pool->spares, old)))
        destroy(old);
    if (item)
        return LEAT_OK;

    item = pool->slots.items[slot] = leat_alloc(1, sizeof *item);
    if (!item)
        return leat_out_of_memory(error);
    item->node = node;
    return leat_chunk_init(&item->chunk, leat_feed_chunk_ports(pool->feed), error);
}
