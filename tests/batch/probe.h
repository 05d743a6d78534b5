/* A model whose one operator lets a test watch its slices. */
#ifndef LEAT_TESTS_BATCH_PROBE_H
#define LEAT_TESTS_BATCH_PROBE_H

#include "tests/graph/builder.h"

enum {
    PROBE_WIDTH = 16
};

/* Called on the worker, before a range of rows is computed. */
typedef void probe_fn(const leat_call *call, const leat_work *work);

/* y = x + w, for an x of [batch, length, PROBE_WIDTH] and a packed weight "w" of 1. A negative x is
 * refused. The rows of a slice go through one call, with a tile for each. With `has_mask` there is
 * also an input "mask" of [batch, length], which is an output too. One hook, or NULL, serves all
 * models. */
leat_model *probe_model(leat_model_options options, bool has_mask, probe_fn *hook);

/* The work that it declares for each row, beside its bytes. */
extern size_t probe_row_work;

static inline size_t probe_row_count(const leat_call *call) {
    return call->inputs[0]->count / PROBE_WIDTH;
}

/* Whether each element is that. */
bool is_filled_with(const leat_tensor *tensor, float value);

/* Writes a .npy file of records for it, all of ones. */
void probe_write_records(const char *path, size_t record_count, size_t length);

#endif
