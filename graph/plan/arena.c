#include "graph/plan/arena.h"

#include "base/alloc.h"
#include "base/sizes.h"
#include "graph/tuning.h"

#include <stdlib.h>
#include <string.h>

static size_t last_step(const leat_buffer *buffer) {
    return buffer->ender_count ? buffer->enders[buffer->ender_count - 1] : SIZE_MAX;
}

static size_t end_offset(const leat_buffer *buffer) {
    return leat_saturating_add(buffer->offset, buffer->size_bytes);
}

/* ---- Packing: largest first, each into the tightest gap among those that are alive with it.
 * Lifetimes are intervals, so this is for serial runs only. ---- */

static int larger_first(const void *a, const void *b) {
    const leat_buffer *x = *(leat_buffer *const *)a, *y = *(leat_buffer *const *)b;
    if (x->size_bytes != y->size_bytes)
        return x->size_bytes > y->size_bytes ? -1 : 1;
    return x < y ? -1 : x > y;
}

/* `placed` are in the order of their offsets. */
static size_t tightest_gap(const leat_buffer *buffer, leat_buffer *const *placed, size_t count) {
    size_t start = 0, best = 0, best_bytes = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        const leat_buffer *other = placed[i];
        if (last_step(other) < buffer->writer || last_step(buffer) < other->writer)
            continue;

        size_t gap_bytes = other->offset > start ? other->offset - start : 0;
        if (gap_bytes >= buffer->size_bytes && gap_bytes < best_bytes) {
            best = start;
            best_bytes = gap_bytes;
        }
        start = leat_max_size(start, end_offset(other));
    }
    return best_bytes < SIZE_MAX ? best : start;
}

/* Places them in the order of `queue`, and gives the position there of the one that ends highest.
 * `placed` is room for as many. */
static size_t pack_in_turn(leat_buffer *const *queue, leat_buffer **placed, size_t count) {
    size_t highest = 0;
    for (size_t i = 0; i < count; i++) {
        leat_buffer *buffer = queue[i];
        buffer->offset = tightest_gap(buffer, placed, i);
        highest = end_offset(buffer) > end_offset(queue[highest]) ? i : highest;

        size_t place = i;
        for (; place > 0 && placed[place - 1]->offset > buffer->offset; place--)
            placed[place] = placed[place - 1];
        placed[place] = buffer;
    }
    return highest;
}

/* While the arena is above its lower bound, the buffer that sticks out most jumps the queue. */
static bool pack(leat_buffer *buffers, size_t count, size_t peak_bytes) {
    size_t best_bytes = SIZE_MAX;
    leat_buffer **queue = leat_alloc(3 * count, sizeof *queue);
    if (!queue)
        return false;

    leat_buffer **placed = queue + count, **best = placed + count;
    for (size_t i = 0; i < count; i++)
        queue[i] = &buffers[i];
    qsort(queue, count, sizeof *queue, larger_first);

    for (size_t tries = 0; count > 0 && tries < LEAT_PACKING_TRIES; tries++) {
        size_t position = pack_in_turn(queue, placed, count);
        leat_buffer *highest = queue[position];
        if (end_offset(highest) <= best_bytes) {
            best_bytes = end_offset(highest);
            memcpy(best, queue, count * sizeof *best);
        }
        if (best_bytes <= peak_bytes)
            break;
        memmove(queue + 1, queue, position * sizeof *queue);
        queue[0] = highest;
    }
    if (best_bytes > peak_bytes && count > 0)
        pack_in_turn(best, placed, count);
    leat_free(queue);
    return true;
}

/* ---- Sharing blocks: in the order of the run, each buffer takes a block whose last tenant is
 * certainly gone, and so by transitivity are all earlier ones. Linear, and sound in parallel. ----
 */

typedef struct block {
    size_t size_bytes;
    size_t offset;
    const leat_buffer *tenant;
    struct block *next; /* among those vacated by the same step; afterwards, among the vacant */
} block;

typedef struct sharing {
    const leat_order *order;
    block *blocks;
    size_t block_count;
    block **vacated_by; /* per step */
    block *vacant;      /* most recent first */
} sharing;

static bool is_gone(const leat_buffer *tenant, const leat_order *order, size_t step) {
    return leat_order_all_precede(order, tenant->enders, tenant->ender_count, step);
}

/* The smallest that is large enough; failing that the largest, which has to grow least. */
static bool suits_better(size_t offered_bytes, size_t held_bytes, size_t wanted_bytes) {
    if (held_bytes < wanted_bytes)
        return offered_bytes > held_bytes;
    return offered_bytes >= wanted_bytes && offered_bytes < held_bytes;
}

static block *take_block(sharing *state, const leat_buffer *buffer) {
    block **best = NULL, **link = &state->vacant;
    for (size_t i = 0; *link && i < LEAT_CANDIDATE_BLOCKS; i++, link = &(*link)->next)
        if ((*link)->size_bytes / LEAT_BLOCK_SLACK < buffer->size_bytes &&
            (!best || suits_better((*link)->size_bytes, (*best)->size_bytes, buffer->size_bytes)) &&
            is_gone((*link)->tenant, state->order, buffer->writer))
            best = link;
    if (!best)
        return &state->blocks[state->block_count++];

    block *taken = *best;
    *best = taken->next;
    return taken;
}

static void push(block **list, block *item) {
    item->next = *list;
    *list = item;
}

/* Leaves each buffer's block number in its `offset`. */
static void assign_blocks(sharing *state, leat_buffer *buffers, size_t count) {
    size_t step = 0;
    for (leat_buffer *buffer = buffers; buffer < buffers + count; buffer++) {
        for (; step < buffer->writer; step++) {
            for (block *freed = state->vacated_by[step], *next; freed; freed = next) {
                next = freed->next;
                push(&state->vacant, freed);
            }
        }

        block *home = take_block(state, buffer);
        home->size_bytes = leat_max_size(home->size_bytes, buffer->size_bytes);
        home->tenant = buffer;
        buffer->offset = (size_t)(home - state->blocks);
        if (buffer->ender_count > 0)
            push(&state->vacated_by[last_step(buffer)], home);
    }
}

static bool share_blocks(leat_buffer *buffers, size_t count, const leat_order *order) {
    sharing state = {
        .order = order,
        .blocks = leat_alloc(count, sizeof *state.blocks),
        .vacated_by = leat_alloc(order->step_count, sizeof *state.vacated_by),
    };
    bool ready = state.blocks && state.vacated_by;
    if (ready) {
        assign_blocks(&state, buffers, count);
        for (size_t i = 1; i < state.block_count; i++)
            state.blocks[i].offset =
                leat_saturating_add(state.blocks[i - 1].offset, state.blocks[i - 1].size_bytes);
        for (size_t i = 0; i < count; i++)
            buffers[i].offset = state.blocks[buffers[i].offset].offset;
    }
    leat_free(state.blocks);
    leat_free(state.vacated_by);
    return ready;
}

bool leat_place_buffers(leat_buffer *buffers, size_t count, const leat_order *order,
                        size_t peak_bytes, size_t *arena_bytes) {
    bool packs = !order->ancestors && count <= LEAT_MOST_PACKED_BUFFERS;
    if (!(packs ? pack(buffers, count, peak_bytes) : share_blocks(buffers, count, order)))
        return false;

    *arena_bytes = 0;
    for (size_t i = 0; i < count; i++)
        *arena_bytes = leat_max_size(*arena_bytes, end_offset(&buffers[i]));
    return true;
}

bool leat_peak_of_buffers(const leat_buffer *buffers, size_t count, size_t step_count,
                          size_t *peak_bytes) {
    size_t *freed_by = leat_alloc(step_count, sizeof *freed_by);
    if (!freed_by)
        return false;

    size_t live_bytes = 0, step = 0;
    *peak_bytes = 0;
    for (const leat_buffer *buffer = buffers; buffer < buffers + count; buffer++) {
        for (; step < buffer->writer; step++)
            live_bytes -= freed_by[step];
        live_bytes += buffer->size_bytes;
        *peak_bytes = leat_max_size(*peak_bytes, live_bytes);
        if (buffer->ender_count > 0)
            freed_by[last_step(buffer)] += buffer->size_bytes;
    }
    leat_free(freed_by);
    return true;
}
