/* What every door to a model holds: one version of its weights, the program that runs records, and
 * the mask. Once it is set up, any thread may use it. */
#ifndef LEAT_BATCH_ENGINE_H
#define LEAT_BATCH_ENGINE_H

#include "batch/mask.h"
#include "batch/record_batch.h"
#include "graph/model/version.h"

typedef struct leat_engine {
    leat_model *model; /* with the version, NULL for a body of control flow */
    leat_model_version *version;
    size_t input_count, output_count;

    /* NULL if the model does not declare its inputs' types, until leat_engine_settle gives them. */
    leat_runner *runner;

    bool has_mask;
    leat_mask mask;

    /* NULL, or by input: what every record has, in place of a column; else zeroed. Borrowed. */
    leat_array *shared;
} leat_engine;

/* `mask` may be NULL. Deinit the engine whether or not this succeeds; that accepts a zeroed one. */
leat_status leat_engine_init(leat_engine *engine, leat_model *model, const char *mask,
                             leat_error *error);
void leat_engine_deinit(leat_engine *engine);

/* Checks the element types and shapes of one record, or of a batch. */
leat_status leat_engine_check_inputs(const leat_engine *engine, const leat_array *inputs,
                                     leat_error *error);

/* The same, and makes the runner for those inputs the engine's own. */
leat_status leat_engine_settle(leat_engine *engine, const leat_array *inputs, leat_error *error);

/* The same for any thread, which gives the runner back to the second function. That accepts NULL.
 */
leat_status leat_engine_find_runner(const leat_engine *engine, const leat_array *inputs,
                                    leat_runner **runner, leat_error *error);
void leat_engine_release_runner(const leat_engine *engine, leat_runner *runner);

static inline leat_pool *leat_engine_pool(const leat_engine *engine) {
    return engine->model ? engine->model->pool : engine->runner->pool;
}

/* Fails if the model's pack has been written over. Ask before and after its weights are used. */
leat_status leat_engine_check_weights(const leat_engine *engine, leat_error *error);

/* ---- For those who make record batches ---- */

/* Of an input, as in leat_program; 0 where its rank is not declared. */
int leat_engine_record_axis(const leat_engine *engine, size_t input);

/* Gives the array its batch axis, if it has one axis fewer than the input. True if it did. */
bool leat_engine_fit(const leat_engine *engine, size_t input, leat_array *array);

/* Copies a caller's record into the batch, as a failed one if it does not suit the model. `arrays`
 * has room for the inputs, and is left with them. */
leat_status leat_engine_put(const leat_engine *engine, const leat_named_tensor *inputs,
                            size_t input_count, leat_array *arrays, leat_record_batch *batch,
                            leat_error *error);

/* The same for arrays that are in the model's order. */
leat_status leat_engine_put_arrays(const leat_engine *engine, leat_array *arrays,
                                   leat_record_batch *batch, leat_error *error);

static inline bool leat_engine_shares(const leat_engine *engine, size_t input) {
    return engine->shared && engine->shared[input].dtype != LEAT_DTYPE_UNKNOWN;
}

/* The arrays of one record of an owned group, with those that are shared. */
void leat_engine_inputs(const leat_engine *engine, const leat_record_batch *batch, size_t group,
                        size_t record, leat_array *inputs);

#endif
