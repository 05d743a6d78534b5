/* If, Loop, Scan and SequenceMap. Their bodies are graphs, of which this layer knows nothing: a
 * pass works out their results' types and writes them in an attribute, and graph/run runs them. */
#ifndef LEAT_KERNELS_OPS_CONTROL_CONTROL_H
#define LEAT_KERNELS_OPS_CONTROL_CONTROL_H

#include "kernels/op.h"

typedef enum leat_control_kind {
    LEAT_IF,
    LEAT_LOOP,
    LEAT_SCAN,
    LEAT_SEQUENCE_MAP
} leat_control_kind;

/* A Loop's first inputs. Its body's are the count so far, and the condition. */
enum {
    LEAT_LOOP_LIMIT,
    LEAT_LOOP_CONDITION,
    LEAT_LOOP_OWN_INPUTS
};

enum {
    LEAT_MOST_BODIES = 2
};

/* Of a Scan's inputs, or of its outputs. A list is empty where all are 0. */
typedef struct leat_scan_ways {
    leat_ints axes, directions;
} leat_scan_ways;

typedef struct leat_control {
    const struct leat_graph *bodies[LEAT_MOST_BODIES]; /* an If's are for true, then for false */
    size_t body_count;
    size_t scanned_count;
    leat_scan_ways inputs, outputs;
    leat_ints forecast; /* empty until the pass has run */
} leat_control;

static inline leat_control_kind leat_kind_of_control(const leat_op *op) {
    return *(const leat_control_kind *)op->variant;
}

static inline int64_t leat_item_or_zero(leat_ints list, size_t index) {
    return index < list.count ? list.items[index] : 0;
}

/* ---- The forecast: for each output its dtype, its rank, and LEAT_MAX_RANK sizes ---- */

#define LEAT_FORECAST_ATTRIBUTE "leat.forecast"

enum {
    LEAT_FORECAST_LENGTH = 2 + LEAT_MAX_RANK
};

/* Writes one output's numbers. A size is kept if it is a number, or is also one of an input's. */
void leat_forecast_write(int64_t *numbers, const leat_type *output, const leat_type *const *inputs,
                         size_t input_count);

#endif
