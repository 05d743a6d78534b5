#include "graph/run/spares.h"

#include "base/alloc.h"
#include "base/error.h"
#include "base/handover.h"
#include "base/poison.h"
#include "base/shared.h"
#include "graph/tuning.h"

typedef struct block {
    leat_spares *owner; /* a reference, while a tensor has the block */
    size_t output, size_bytes;
    char *data;
} block;

/* All is sequentially consistent. A giver fills a slot and then reads the limit, and the destroyer
 * lowers the limit and then empties the slots, so one of them frees the block. */
struct leat_spares {
    leat_shared shared;
    atomic_size_t most_bytes, kept_bytes;
    size_t output_count;
    _Atomic(block *) slots[];
};

static void free_block(block *unwanted) {
    if (unwanted)
        leat_free(unwanted->data);
    leat_free(unwanted);
}

/* Either may be NULL. */
static block *swap(leat_spares *spares, size_t output, block *given) {
    atomic_fetch_add(&spares->kept_bytes, given ? given->size_bytes : 0);
    leat_hand_over(&spares->slots[output]);
    block *taken = atomic_exchange(&spares->slots[output], given);
    leat_take_over(&spares->slots[output]);
    atomic_fetch_sub(&spares->kept_bytes, taken ? taken->size_bytes : 0);
    return taken;
}

static void give_back(void *context) {
    block *spare = context;
    leat_spares *spares = spare->owner;
    size_t output = spare->output;
    LEAT_POISON(spare->data, spare->size_bytes);

    free_block(swap(spares, output, spare));
    if (atomic_load(&spares->kept_bytes) > atomic_load(&spares->most_bytes))
        free_block(swap(spares, output, NULL));
    leat_shared_release(spares);
}

/* An output that has outgrown its block is likely to go on growing. */
static block *take(leat_spares *spares, size_t output, size_t size_bytes) {
    block *spare = swap(spares, output, NULL);
    if (spare && spare->size_bytes >= size_bytes && spare->size_bytes / 2 <= size_bytes)
        return spare;
    if (spare && spare->size_bytes < size_bytes)
        size_bytes += size_bytes / LEAT_OUTPUT_BYTES_PER_SPARE_BYTE;
    free_block(spare);

    block *made = leat_alloc(1, sizeof *made);
    if (made)
        *made = (block){spares, output, size_bytes, leat_alloc_aligned(size_bytes)};
    if (made && made->data)
        return made;
    free_block(made);
    return NULL;
}

leat_status leat_spares_make_output(leat_spares *spares, size_t output, const leat_array *like,
                                    leat_tensor **tensor, leat_error *error) {
    size_t size_bytes = leat_array_bytes(like);
    bool is_worth_keeping = size_bytes >= LEAT_LEAST_SPARE_OUTPUT_BYTES &&
                            size_bytes <= LEAT_LARGEST_SPARE_OUTPUT_BYTES &&
                            size_bytes <= atomic_load(&spares->most_bytes) &&
                            !leat_dtype_is_indirect(like->dtype);
    if (!is_worth_keeping) {
        if (atomic_load(&spares->slots[output]))
            free_block(swap(spares, output, NULL));
        return leat_tensor_create(like->dtype, like->rank, like->dims, tensor, error);
    }

    block *taken = take(spares, output, size_bytes);
    if (!taken)
        return leat_out_of_memory(error);
    LEAT_POISON(taken->data, taken->size_bytes);
    LEAT_UNPOISON(taken->data, size_bytes);

    leat_array array = *like;
    array.data = taken->data;
    leat_shared_retain(spares);
    leat_status status = leat_tensor_adopt(&array, give_back, taken, tensor, error);
    if (status != LEAT_OK)
        give_back(taken);
    return status;
}

size_t leat_spares_bytes(const leat_spares *spares) {
    return atomic_load(&spares->kept_bytes);
}

void leat_spares_trim(leat_spares *spares) {
    for (size_t output = 0; output < spares->output_count; output++)
        free_block(swap(spares, output, NULL));
}

leat_spares *leat_spares_create(size_t output_count, size_t most_bytes) {
    leat_spares *spares = leat_shared_create(sizeof *spares + output_count * sizeof *spares->slots);
    if (spares) {
        spares->output_count = output_count;
        atomic_init(&spares->most_bytes, most_bytes);
    }
    return spares;
}

void leat_spares_destroy(leat_spares *spares) {
    if (!spares)
        return;
    atomic_store(&spares->most_bytes, 0);
    leat_spares_trim(spares);
    leat_shared_release(spares);
}
