/* Turns batches of inputs into batches of outputs, with one version of a model's weights. Once it
 * is set up, any thread may use it. */
#ifndef LEAT_BATCH_MAPPER_H
#define LEAT_BATCH_MAPPER_H

#include "batch/mask.h"
#include "batch/record_batch.h"
#include "graph/model/version.h"

typedef struct leat_mapper {
    leat_model *model;
    leat_model_version *version;
    size_t input_count, output_count;

    /* NULL if the model does not declare its inputs' types, until leat_mapper_settle gives them. */
    leat_runner *runner;

    bool has_mask;
    leat_mask mask;

    /* By input: what every record has, in place of a column; else zeroed. The data is borrowed. */
    leat_array *shared;
} leat_mapper;

/* `mask` may be NULL. Deinit the mapper whether or not this succeeds; that accepts a zeroed one. */
leat_status leat_mapper_init(leat_mapper *mapper, leat_model *model, const char *mask,
                             leat_error *error);
void leat_mapper_deinit(leat_mapper *mapper);

/* Promises that all records have the element types and ranks of these. */
leat_status leat_mapper_settle(leat_mapper *mapper, const leat_array *inputs, leat_error *error);

/* Of an input, as in leat_program; 0 where its rank is not declared. */
int leat_mapper_record_axis(const leat_mapper *mapper, size_t input);

/* Gives the array its batch axis, if it has one axis fewer than the input. True if it did. */
bool leat_mapper_fit(const leat_mapper *mapper, size_t input, leat_array *array);

/* Copies a caller's record into the batch, as a failed one if it does not suit the model. `arrays`
 * has room for the inputs, and is left with them. */
leat_status leat_mapper_put(const leat_mapper *mapper, const leat_named_tensor *inputs,
                            size_t input_count, leat_array *arrays, leat_record_batch *batch,
                            leat_error *error);

typedef struct leat_forecast {
    double slice_count;  /* that the record is worth; mostly a fraction */
    size_t output_bytes; /* as far as they are known */
} leat_forecast;

/* For one record of these shapes. `outputs`, which may be NULL, receives the shapes of its outputs,
 * with their batch axes; zeroed where they depend on data. False if the record would fail. */
bool leat_mapper_forecast(const leat_mapper *mapper, const leat_array *inputs,
                          leat_forecast *forecast, leat_array *outputs);

/* These refuse what the budget has no room for, so that it need not be read: that many bytes, or a
 * batch of these shapes that is to run as one. Until the mapper is settled, the first refuses
 * nothing and the second may not be called. */
leat_status leat_mapper_check_bytes(const leat_mapper *mapper, size_t size_bytes,
                                    leat_error *error);
leat_status leat_mapper_check_whole(const leat_mapper *mapper, const leat_array *inputs,
                                    leat_error *error);

/* The bytes that records in flight may take. */
size_t leat_mapper_waiting_room(const leat_mapper *mapper);

/* The arrays of one record of a group, with those that are shared. */
void leat_mapper_inputs(const leat_mapper *mapper, const leat_record_batch *batch, size_t group,
                        size_t record, leat_array *inputs);

typedef struct leat_mapping {
    const leat_record_batch *inputs;
    leat_record_batch *outputs; /* it gets a result or a failure for each record */
    size_t first_number;        /* of its first record, among all of the map's or the job's */
    bool is_alone;      /* other workers are idle, so a lone record may be shared among them */
    double slice_count; /* is set to what the records were worth */
} leat_mapping;

/* Runs on the calling task. It fails only if that should stop, memory runs out, or the model's pack
 * has been written over. */
leat_status leat_mapper_run(const leat_mapper *mapper, leat_mapping *mapping, leat_task *task,
                            leat_error *error);

#endif
