/* Python callables as a job's encoder and decoder. Workers call them, and take the GIL for that. */
#ifndef LEAT_PYTHON_ENCODER_H
#define LEAT_PYTHON_ENCODER_H

#include "python/native/native.h"

typedef struct leat_py_decoder {
    leat_job_decoder decoder; /* its size is 0 if there is none */
    size_t text_count, output_count;
    PyObject *decode;
} leat_py_decoder;

typedef struct leat_py_encoder {
    leat_job_encoder encoder;
    leat_py_decoder decoding;
    const char *output_name; /* or NULL */
    const leat_model *model;
    PyObject *encode;
} leat_py_encoder;

/* `fields` are a leat._job.Encoder, and are borrowed. False with an exception set. Deinit it
 * whatever the result; that accepts a zeroed one. */
bool leat_py_encoder_init(leat_py_encoder *own, const leat_model *model, PyObject *fields);
void leat_py_encoder_deinit(leat_py_encoder *own);

static inline const leat_job_decoder *leat_py_decoder_of(const leat_py_encoder *own) {
    return own->decoding.decoder.size > 0 ? &own->decoding.decoder : NULL;
}

/* Likewise for a leat._job.Decoder, once the two counts are set. */
bool leat_py_decoder_init(leat_py_decoder *own, PyObject *fields);
void leat_py_decoder_deinit(leat_py_decoder *own);

/* A tuple of str. */
PyObject *leat_py_texts(const char *const *texts, size_t count);

#endif
