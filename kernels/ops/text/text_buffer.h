/* Memory for working on one string after another. It is in the scratch until a string is too long
 * for that, and then in the run's store. */
#ifndef LEAT_KERNELS_OPS_TEXT_TEXT_BUFFER_H
#define LEAT_KERNELS_OPS_TEXT_TEXT_BUFFER_H

#include "devices/store.h"
#include "kernels/op.h"

typedef struct leat_text_buffer {
    void *items;
    size_t capacity, item_bytes;
} leat_text_buffer;

/* What it held may be lost. */
static inline leat_status leat_text_buffer_fit(leat_text_buffer *buffer, size_t count,
                                               const leat_work *work) {
    if (count <= buffer->capacity)
        return LEAT_OK;
    buffer->capacity = leat_max_size(count, 2 * buffer->capacity);
    buffer->items = leat_store_alloc(work->store, buffer->capacity, buffer->item_bytes);
    return buffer->items ? LEAT_OK : leat_out_of_memory(work->error);
}

#endif
