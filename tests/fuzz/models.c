/* The targets for files that hold a model, or its weights. */
#include "tests/fuzz/targets.h"

#include "base/error.h"
#include "base/sizes.h"
#include "graph/formats/pack/format.h"
#include "tests/reliability/checkpoint_writer.h"

#include <leat/job.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#define MODEL_PATH "model"
#define WEIGHTS_PATH "weights"
#define REPACKED_PATH "repacked.leat"

static leat_status load(leat_job_model_options options, leat_model **model, leat_error *error) {
    options.size = sizeof options;
    options.memory_bytes = FUZZ_MEMORY_BYTES;
    return leat_job_load_model(MODEL_PATH, &options, model, error);
}

static leat_status load_and_run(leat_bytes file, leat_job_model_options options,
                                leat_error *error) {
    leat_model *model;
    fuzz_write(MODEL_PATH, file);
    LEAT_TRY(load(options, &model, error));
    leat_status status = fuzz_exercise(model, error);
    leat_model_destroy(model);
    return status;
}

/* Each value has an allocation of its own, so ASan sees an overrun that an arena would hide. */
static leat_status run_without_arena(const char *path, leat_precision precision,
                                     leat_error *error) {
    leat_model *model;
    leat_model_options options = {sizeof options, .memory_bytes = FUZZ_MEMORY_BYTES,
                                  .memory_mode = LEAT_MEMORY_DYNAMIC, .precision = precision};
    LEAT_TRY(leat_model_load(path, &options, &model, error));
    leat_status status = fuzz_exercise(model, error);
    leat_model_destroy(model);
    return status;
}

/* The file's size picks the settings: one in eight has its float products in bytes, and two in
 * three have no arena. */
leat_status fuzz_onnx(leat_bytes file, leat_error *error) {
    leat_precision precision = file.size % 8 == 0 ? LEAT_PRECISION_INT8 : LEAT_PRECISION_F32;
    if (file.size % 3 == 0)
        return load_and_run(file, (leat_job_model_options){.precision = precision}, error);
    fuzz_write(MODEL_PATH, file);
    return run_without_arena(MODEL_PATH, precision, error);
}

/* ---- Text graphs ---- */

static void check_printing(const leat_graph *graph) {
    char *text;
    if (leat_graph_print(graph, &text, NULL) != LEAT_OK)
        return;

    leat_graph *parsed;
    leat_status status = leat_graph_parse(text, NULL, &parsed, NULL);
    fuzz_require(status == LEAT_OK || status == LEAT_OUT_OF_MEMORY, "what is printed parses");
    leat_graph_destroy(parsed);
    leat_string_free(text);
}

leat_status fuzz_text(leat_bytes file, leat_error *error) {
    leat_graph *graph;
    fuzz_write(MODEL_PATH, file);
    LEAT_TRY(leat_graph_read(MODEL_PATH, NULL, &graph, error));
    check_printing(graph);
    leat_graph_destroy(graph);
    return load_and_run(file, (leat_job_model_options){0}, error);
}

/* ---- TVM's graphs, and files of weights ---- */

leat_status fuzz_tvm_graph(leat_bytes file, leat_error *error) {
    static const leat_setting functions[] = {{"elemwise_add", "Add"},
                                             {"elemwise_add0", "Add"},
                                             {"elemwise_add1", "Add"},
                                             {"elemwise_sub", "Sub"}};
    leat_job_model_options options = {.tvm_functions = functions,
                                      .tvm_function_count = LEAT_COUNT_OF(functions)};
    return load_and_run(file, options, error);
}

/* TVM's .params, or safetensors. The inputs take any type, and have the names that tests use. */
leat_status fuzz_weights(leat_bytes file, leat_error *error) {
    static const char graph[] = "graph(%x, %w, %b, %B, %fc_weight):\n"
                                "%y = Add(A=%w, B=%B)\n"
                                "return(%x, %y, %b, %fc_weight)\n";
    const char *path = WEIGHTS_PATH;
    fuzz_write(path, file);
    return load_and_run((leat_bytes){(const uint8_t *)graph, sizeof graph - 1},
                        (leat_job_model_options){.weight_files = &path, .weight_file_count = 1},
                        error);
}

/* ---- Checkpoints ---- */

/* A config, which gets the weights that it asks for. What follows a null is an index of shards. The
 * file's size picks the weights' type. */
leat_status fuzz_config(leat_bytes file, leat_error *error) {
    static const leat_dtype dtypes[] = {LEAT_FLOAT32, LEAT_FLOAT16, LEAT_BFLOAT16};
    const uint8_t *null = memchr(file.data, '\0', file.size);
    size_t config_bytes = null ? (size_t)(null - file.data) : file.size;
    fuzz_write(CHECKPOINT_CONFIG, (leat_bytes){file.data, config_bytes});
    unlink(CHECKPOINT_WEIGHTS);
    if (null)
        fuzz_write(CHECKPOINT_INDEX, (leat_bytes){null + 1, file.size - config_bytes - 1});
    LEAT_TRY(checkpoint_write_weights(null ? "shard" : CHECKPOINT_WEIGHTS,
                                      dtypes[file.size % LEAT_COUNT_OF(dtypes)], error));
    return run_without_arena(CHECKPOINT_CONFIG, LEAT_PRECISION_F32, error);
}

/* ---- Packs. The header is forged, so that no size, checksum or key shields what follows. ---- */

static void forge(uint8_t *bytes, size_t size_bytes, uint64_t image_key) {
    leat_pack_header header;
    memcpy(&header, bytes, sizeof header);
    header.size_bytes = size_bytes;
    header.image_key = image_key;

    size_t image = header.image_offset;
    if (image >= LEAT_PACK_ALIGNMENT && image <= size_bytes) {
        header.source_checksum =
            XXH3_64bits(bytes + LEAT_PACK_ALIGNMENT, image - LEAT_PACK_ALIGNMENT);
        header.image_checksum = XXH3_64bits(bytes + image, size_bytes - image);
    }
    memcpy(bytes, &header, sizeof header);
}

/* The key under which this build takes the image: that of the model when it is packed again. */
static leat_status find_image_key(leat_bytes file, uint64_t *key, leat_error *error) {
    leat_model *model;
    fuzz_write(MODEL_PATH, file);
    LEAT_TRY(load((leat_job_model_options){0}, &model, error));
    leat_status status = leat_model_pack(model, REPACKED_PATH, error);
    leat_model_destroy(model);
    LEAT_TRY(status);

    leat_pack_header header;
    FILE *repacked = fopen(REPACKED_PATH, "rb");
    fuzz_require(repacked && fread(&header, sizeof header, 1, repacked) == 1,
                 "a pack has a header");
    fclose(repacked);
    unlink(REPACKED_PATH);
    *key = header.image_key;
    return LEAT_OK;
}

leat_status fuzz_pack(leat_bytes file, leat_error *error) {
    if (file.size < sizeof(leat_pack_header))
        return load_and_run(file, (leat_job_model_options){0}, error);

    uint8_t *bytes = malloc(file.size);
    fuzz_require(bytes != NULL, "a file fits in memory");
    leat_bytes forged = {memcpy(bytes, file.data, file.size), file.size};

    uint64_t key;
    forge(bytes, file.size, 0);
    leat_status status = find_image_key(forged, &key, error);
    if (status == LEAT_OK) {
        forge(bytes, file.size, key);
        status = load_and_run(forged, (leat_job_model_options){0}, error);
    }
    free(bytes);
    return status;
}
