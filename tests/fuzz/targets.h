/* The entry points that libFuzzer and the replay of its findings share. Each takes a file's bytes
 * as far as they go, and gives the first refusal. Files are written in the current folder. */
#ifndef LEAT_TESTS_FUZZ_TARGETS_H
#define LEAT_TESTS_FUZZ_TARGETS_H

#include "graph/formats/common/wire.h"

#include <leat/model.h>

#include <stdio.h>
#include <stdlib.h>

enum {
    /* The budget of a model, and the largest allocation: a valid file may ask for any amount. */
    FUZZ_MEMORY_BYTES = 16 << 20,

    FUZZ_MOST_AXES = 3,
};

/* The deadline of each run or job, since a valid one may never end. By default there is none. */
extern double fuzz_timeout_seconds;

typedef leat_status fuzz_fn(leat_bytes file, leat_error *error);

fuzz_fn fuzz_onnx, fuzz_text, fuzz_tvm_graph, fuzz_weights, fuzz_pack, fuzz_config;
fuzz_fn fuzz_npy, fuzz_npz, fuzz_safetensors, fuzz_jsonl, fuzz_csv;
fuzz_fn fuzz_arrow, fuzz_packed_rows, fuzz_pattern;

/* NULL for a name that scripts/fuzz does not list. */
fuzz_fn *fuzz_find(const char *name);

/* Calls the target with allocations capped, and aborts if a refusal has no message. */
leat_status fuzz_call(fuzz_fn *target, leat_bytes file, leat_error *error);

/* ---- For the targets ---- */

/* A broken promise is a finding, as a crash is. */
static inline void fuzz_require(bool holds, const char *promise) {
    if (holds)
        return;
    fprintf(stderr, "SUMMARY: it is not so that %s\n", promise);
    abort();
}

void fuzz_write(const char *path, leat_bytes bytes);

typedef struct fuzz_input {
    const char *name;
    leat_dtype dtype;
    int rank;
    int64_t dims[FUZZ_MOST_AXES];
} fuzz_input;

/* A model whose outputs are its inputs. Those end at one without a name, if there is any. */
leat_model *fuzz_create_copier(const fuzz_input *inputs, size_t most_count);

/* Reports on the model and runs it, on inputs of its own making. */
leat_status fuzz_exercise(leat_model *model, leat_error *error);

#endif
