/* The .npy, .npz or .safetensors file that is made of a sink's spools, each of which is a .npy. */
#ifndef LEAT_JOBS_OUT_TENSOR_FILE_H
#define LEAT_JOBS_OUT_TENSOR_FILE_H

#include "jobs/files/npy_header.h"
#include "jobs/out/sink.h"

static inline leat_spool *leat_outlet_spool(const leat_sink *sink, size_t index) {
    return &sink->staging.spools[LEAT_FIRST_OUTPUT_SPOOL + index];
}

/* For the records so far. Its length never changes. */
leat_npy_header leat_outlet_header(const leat_sink *sink, size_t index);

/* As a kind's `check` and `finish`. */
leat_status leat_check_tensor_file(const leat_sink *sink, const leat_feed *feed, leat_error *error);
leat_status leat_make_tensor_file(leat_sink *sink, leat_path *path, leat_error *error);

#endif
