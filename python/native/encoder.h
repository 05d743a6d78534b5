/* A Python callable as a job's encoder. Workers call it, and take the GIL for that. */
#ifndef LEAT_PYTHON_ENCODER_H
#define LEAT_PYTHON_ENCODER_H

#include "python/native/native.h"

typedef struct leat_py_encoder {
    leat_job_encoder encoder;
    const leat_model *model;
    PyObject *encode;
} leat_py_encoder;

/* `fields` are a leat._job.Encoder, and are borrowed. False with an exception set. Deinit it
 * whatever the result; that accepts a zeroed one. */
bool leat_py_encoder_init(leat_py_encoder *own, const leat_model *model, PyObject *fields);
void leat_py_encoder_deinit(leat_py_encoder *own);

#endif
