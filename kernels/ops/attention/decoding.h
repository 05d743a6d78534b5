/* Leat's own operators for what a decoder does around its attention. Passes make their nodes, with
 * these params. Their operands are float32. */
#ifndef LEAT_KERNELS_OPS_ATTENTION_DECODING_H
#define LEAT_KERNELS_OPS_ATTENTION_DECODING_H

#include "kernels/ops/attention/attention.h"

/* Rotate turns pairs of each head's first elements by the angles of their position, and copies the
 * rest. The cosines and sines are [batch or 1, length or 1, pairs]. */
enum leat_rotate_input {
    LEAT_ROTATE_X,
    LEAT_ROTATE_COSINES,
    LEAT_ROTATE_SINES,
    LEAT_ROTATE_INPUT_COUNT
};

typedef struct leat_rotate_params {
    /* Where x is [batch, length, width]: the heads side by side in it, or 0 if each is just its
     * pairs; and how many of the last do not turn. */
    int64_t head_count, still_count;
    bool is_interleaved; /* an element's partner is its neighbour, not half the pairs further on */
} leat_rotate_params;

/* ExtendCache gives [batch, heads, length, depth]. Each record has the first `kept` rows of its
 * past and then its new rows, less the first `dropped` of all those; zeros fill the rest. The past
 * and `dropped` may be left out. Its params are the leat_heads of the new rows. */
enum leat_cache_input {
    LEAT_CACHE_NEW,
    LEAT_CACHE_KEPT,
    LEAT_CACHE_LENGTH,
    LEAT_CACHE_PAST,
    LEAT_CACHE_DROPPED,
    LEAT_CACHE_INPUT_COUNT
};

/* KeysSeen gives bools, as [batch, 1, 1, keys], given those two sizes. Its vector has where each
 * record's keys end. If it has twice as many items, the rest are where they start; ONNX Runtime's
 * form of 3 * batch + 2 items has nothing more that matters. */
enum leat_keys_seen_input {
    LEAT_SEEN_BOUNDS,
    LEAT_SEEN_BATCH,
    LEAT_SEEN_KEYS,
    LEAT_SEEN_INPUT_COUNT
};

#endif
