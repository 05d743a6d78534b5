/* A call on whole tensors, as leat_model_run and leat_model_submit make. */
#ifndef LEAT_BATCH_CALL_H
#define LEAT_BATCH_CALL_H

#include "batch/queue.h"

/* It points into itself, so it must not move. */
typedef struct leat_model_call {
    leat_engine engine;
    leat_record_group group;
    leat_record_batch records;
    leat_request request;
    leat_request_queue *queue;
    uint64_t *weight_version; /* the caller's, or NULL */
} leat_model_call;

/* Takes the model's present weights. Close the call whether or not this succeeds. */
leat_status leat_model_call_open(leat_model_call *call, leat_model *model,
                                 const leat_model_run_options *options, leat_error *error);

/* Checks the inputs, which are in the model's order, and prepares the request. Of `outputs`, those
 * that are NULL are made. Both lists are borrowed until the call is closed. */
leat_status leat_model_call_prepare(leat_model_call *call, const leat_array *inputs,
                                    leat_tensor **outputs, const leat_model_run_options *options,
                                    leat_error *error);

/* Gives the call's result. After a failure, some outputs may be left to release. */
leat_status leat_model_call_close(leat_model_call *call, leat_status status, leat_error *error);

#endif
