/* Small models that between them take most passes. Each has the float input "x" and the output "y",
 * and ends with a product by the weight "w". */
#ifndef LEAT_TESTS_RELIABILITY_SPECIMENS_H
#define LEAT_TESTS_RELIABILITY_SPECIMENS_H

#include "tests/reliability/onnx_writer.h"

#include <leat/job.h>

#include <semaphore.h>

typedef struct specimen {
    const char *name;                     /* of its file too */
    void (*describe)(onnx_writer *graph); /* up to the value "features"; NULL for the text graph */
    size_t rank;
    int64_t dims[4];       /* of x */
    const char *operators; /* some of those that it has once it is optimised, apart by spaces */
    leat_precision precision;
} specimen;

/* NULL if there is none. */
const specimen *specimen_at(size_t index);
const specimen *specimen_named(const char *name);

/* Into the current folder. */
void specimen_write(const specimen *subject);

/* It sets the options' size, precision and weights. For bfloat16, which few CPUs have, it sets
 * LEAT_ISA meanwhile: no other thread may be loading. */
leat_status specimen_load(const specimen *subject, leat_job_model_options options,
                          leat_model **model, leat_error *error);

/* Likewise, for a pack that was made of it. */
leat_status specimen_load_pack(const specimen *subject, const char *path,
                               leat_job_model_options options, leat_model **model,
                               leat_error *error);

/* `length` is for a specimen that has one. */
leat_tensor *specimen_input(const specimen *subject, int64_t batch, int64_t length, uint64_t seed);

/* For "w". The files have that of seed 0. */
leat_tensor *specimen_weight(uint64_t seed);

bool have_same_bytes(const leat_tensor *a, const leat_tensor *b);

/* A call that has been submitted. */
typedef struct promise {
    sem_t is_kept;
    leat_status status;
    leat_error error;
    leat_tensor *y;
} promise;

/* If the first succeeds, the second waits, and gives what leat_model_run would. */
leat_status promise_submit(promise *call, leat_model *model, leat_tensor *x,
                           const leat_model_run_options *options, leat_error *error);
leat_status promise_await(promise *call, leat_tensor **y, leat_error *error);

#endif
