#include "tests/fuzz/targets.h"

#include "base/alloc.h"
#include "base/sizes.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

double fuzz_timeout_seconds;

static const struct {
    const char *name;
    fuzz_fn *target;
} targets[] = {
    {"onnx", fuzz_onnx},       {"text", fuzz_text},   {"tvm_graph", fuzz_tvm_graph},
    {"weights", fuzz_weights}, {"pack", fuzz_pack},   {"npy", fuzz_npy},
    {"npz", fuzz_npz},         {"jsonl", fuzz_jsonl}, {"safetensors", fuzz_safetensors},
    {"csv", fuzz_csv},
};

fuzz_fn *fuzz_find(const char *name) {
    for (size_t i = 0; i < LEAT_COUNT_OF(targets); i++)
        if (strcmp(targets[i].name, name) == 0)
            return targets[i].target;
    return NULL;
}

static bool is_modest(size_t size_bytes) {
    return size_bytes <= FUZZ_MEMORY_BYTES;
}

leat_status fuzz_call(fuzz_fn *target, leat_bytes file, leat_error *error) {
    *error = (leat_error){0};
    leat_set_alloc_hook(is_modest);
    leat_status status = target(file, error);
    leat_set_alloc_hook(NULL);

    fuzz_require(status == LEAT_OK || error->message[0], "a refusal has a message");
    return status;
}

/* Each is a new file, since some file systems flush one that is overwritten. */
void fuzz_write(const char *path, leat_bytes bytes) {
    unlink(path);
    FILE *file = fopen(path, "wb");
    fuzz_require(file && fwrite(bytes.data, 1, bytes.size, file) == bytes.size && fclose(file) == 0,
                 "the current folder can be written to");
}
