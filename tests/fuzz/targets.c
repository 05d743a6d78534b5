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
    {"onnx", fuzz_onnx},       {"text", fuzz_text},       {"tvm_graph", fuzz_tvm_graph},
    {"weights", fuzz_weights}, {"pack", fuzz_pack},       {"npy", fuzz_npy},
    {"npz", fuzz_npz},         {"jsonl", fuzz_jsonl},     {"safetensors", fuzz_safetensors},
    {"csv", fuzz_csv},         {"arrow", fuzz_arrow},     {"packed_rows", fuzz_packed_rows},
    {"config", fuzz_config},   {"pattern", fuzz_pattern},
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

leat_model *fuzz_create_copier(const fuzz_input *inputs, size_t most_count) {
    static const char *const dim_names[FUZZ_MOST_AXES] = {"batch"};
    leat_graph *graph;
    fuzz_require(leat_graph_create(NULL, &graph, NULL) == LEAT_OK, "a graph can be made");
    for (const fuzz_input *in = inputs; in < inputs + most_count && in->name; in++)
        leat_graph_add_output(
            graph, leat_graph_add_input(graph, in->name, in->dtype, in->rank, in->dims, dim_names));

    leat_model *model = NULL;
    leat_model_options options = {sizeof options, .memory_bytes = FUZZ_MEMORY_BYTES};
    fuzz_require(leat_graph_seal(graph, NULL) == LEAT_OK &&
                     leat_model_create(graph, &options, &model, NULL) == LEAT_OK,
                 "a model can be made");
    leat_graph_destroy(graph);
    return model;
}
