/* What NonMaxSuppression and Unique share with selection.c, which has their descriptors.
 *
 * The size of their results depends on their data, so their shape rules go through the work once to
 * count, in memory that they allocate and free. Both times keep denormals, whatever the thread
 * does otherwise, or the two might disagree. */
#ifndef LEAT_KERNELS_OPS_REDUCE_SELECTION_H
#define LEAT_KERNELS_OPS_REDUCE_SELECTION_H

#include "kernels/cpu/cpu.h"
#include "kernels/op.h"

#define LEAT_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Indices, which it gives up in order. */
typedef struct leat_heap {
    size_t *items, count;
    int (*compare)(const void *context, size_t a, size_t b); /* of equals, the lower comes first */
    const void *context;
} leat_heap;

void leat_heapify(leat_heap *h);

/* It also leaves the index just past the heap's new end. */
size_t leat_heap_take(leat_heap *h);

/* An array for an input, if that has its data or needs none. */
bool leat_array_of_input(const leat_type *type, leat_array *array);

enum {
    LEAT_SUPPRESSION_INPUTS = 5,
    LEAT_UNIQUE_OUTPUTS = 4
};

typedef struct leat_suppression_params {
    bool is_centred;
} leat_suppression_params;

leat_status leat_suppression_configure(leat_config *config);
leat_status leat_suppression_shape(leat_inference *node);
void leat_suppression_choose(const leat_call *call, leat_choice *choice);
leat_status leat_suppression_run(const leat_call *call, const leat_work *work);

typedef struct leat_unique_params {
    int64_t axis;
    bool flattens, sorts;
} leat_unique_params;

leat_status leat_unique_configure(leat_config *config);
leat_status leat_unique_shape(leat_inference *node);
void leat_unique_choose(const leat_call *call, leat_choice *choice);
leat_status leat_unique_run(const leat_call *call, const leat_work *work);

#endif
