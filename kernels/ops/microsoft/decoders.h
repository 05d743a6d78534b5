/* The inputs and params of ONNX Runtime's operators for decoders. */
#ifndef LEAT_KERNELS_OPS_MICROSOFT_DECODERS_H
#define LEAT_KERNELS_OPS_MICROSOFT_DECODERS_H

#include "kernels/ops/attention/attention.h"

enum leat_rotary_input {
    LEAT_ROTARY_X,
    LEAT_ROTARY_POSITIONS,
    LEAT_ROTARY_COSINES,
    LEAT_ROTARY_SINES,
    LEAT_ROTARY_INPUT_COUNT
};

/* GroupQueryAttention, after its queries, keys and values. The first has all three, side by side,
 * where the other two are left out. */
enum leat_grouped_input {
    LEAT_GROUPED_PAST_KEYS = 3,
    LEAT_GROUPED_PAST_VALUES,
    LEAT_GROUPED_LAST_POSITIONS, /* of each record, once it has its new tokens */
    LEAT_GROUPED_TOTAL_LENGTH,   /* at least that of the longest */
    LEAT_GROUPED_COSINES,
    LEAT_GROUPED_SINES,
    LEAT_GROUPED_POSITIONS,
    LEAT_GROUPED_SCORE_BIAS,
    LEAT_GROUPED_SINKS, /* for each head, a score that takes weight and gives nothing */
    LEAT_GROUPED_KEY_SCALE,
    LEAT_GROUPED_VALUE_SCALE,
    LEAT_GROUPED_QUERY_NORM,
    LEAT_GROUPED_KEY_NORM,
    LEAT_GROUPED_QUERY_COUNTS, /* of each record's new tokens that are not padding */
    LEAT_GROUPED_INPUT_COUNT
};

typedef struct leat_grouped_params {
    int64_t query_heads, key_heads;
    float scale, softcap; /* or 0 */
    int64_t window;       /* the keys that a query sees, its own among them; or 0 for all */
    bool is_causal, is_rotary, is_interleaved;
    bool is_smooth;     /* without sinks, it has one of 0 */
    bool caches_window; /* its caches keep their length, and drop their oldest rows */
} leat_grouped_params;

#endif
