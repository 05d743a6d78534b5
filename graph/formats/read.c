#include "graph/formats/read.h"

#include "graph/formats/checkpoint/checkpoint.h"
#include "graph/formats/common/paths.h"
#include "graph/formats/onnx/onnx.h"
#include "graph/formats/pack/pack.h"
#include "graph/formats/safetensors/safetensors.h"
#include "graph/formats/text/text.h"
#include "graph/formats/tvm/tvm.h"

#include <string.h>

typedef leat_status reader_fn(leat_graph *graph, leat_file *file, leat_error *error);

/* What was read from a file that changed meanwhile may be a mixture. */
static leat_status check_unchanged(const leat_graph *graph, size_t first_file, leat_error *error) {
    for (size_t i = first_file; i < graph->files.count; i++)
        if (!leat_file_is_unchanged(graph->files.items[i]))
            return LEAT_FAIL(error, LEAT_IO_ERROR, "\"%s\" was written to while it was read",
                             graph->files.items[i]->path);
    return LEAT_OK;
}

/* The file is mapped while it is read; only a pack stays so. */
static leat_status read_file(leat_graph *graph, const char *path, reader_fn *read,
                             leat_error *error) {
    leat_file *file;
    size_t first_file = graph->files.count;
    LEAT_TRY(leat_file_open(path, &file, error));
    LEAT_TRY(leat_graph_adopt_file(graph, file, error));
    LEAT_TRY(leat_file_map(file, error));

    leat_status status = read(graph, file, error);
    if (status != LEAT_OK && status != LEAT_OUT_OF_MEMORY)
        leat_error_prefix(error, "\"%s\"", path);
    if (!leat_is_pack((leat_bytes){file->bytes, file->size_bytes}))
        leat_file_unmap(file);
    LEAT_TRY(check_unchanged(graph, first_file, error));
    return status;
}

static leat_status read_model(leat_graph *graph, leat_file *file, leat_error *error) {
    leat_bytes bytes = {file->bytes, file->size_bytes};
    if (leat_is_pack(bytes))
        return leat_read_pack(graph, file, error);
    if (leat_is_shared_library(bytes))
        return leat_read_tvm_library(graph, file->path, error);
    if (leat_is_tvm_graph(bytes))
        return leat_read_tvm_graph(graph, bytes, error);
    return leat_is_text_graph(bytes) ? leat_read_text_graph(graph, bytes, error)
                                     : leat_read_onnx(graph, file, error);
}

static leat_status read_weights(leat_graph *graph, leat_file *file, leat_error *error) {
    return leat_is_tvm_params((leat_bytes){file->bytes, file->size_bytes})
               ? leat_bind_tvm_params(graph, file, error)
               : leat_bind_safetensors(graph, file, error);
}

leat_status leat_read_weights(leat_graph *graph, const char *path, leat_error *error) {
    return read_file(graph, path, read_weights, error);
}

/* ---- From a path to a model's file ---- */

static leat_status read_checkpoint(leat_graph *graph, const char *config_path,
                                   const char *weights_path, leat_error *error) {
    leat_status status = leat_read_checkpoint(graph, config_path, weights_path, error);
    LEAT_TRY(check_unchanged(graph, 0, error));
    return status;
}

static bool has_ending(const char *path, const char *ending) {
    const char *dot = strrchr(path, '.');
    return dot && strcmp(dot, ending) == 0;
}

static leat_status read_named(leat_graph *graph, const char *path, leat_error *error) {
    if (strcmp(basename(path), LEAT_CHECKPOINT_CONFIG) == 0)
        return read_checkpoint(graph, path, NULL, error);

    if (has_ending(path, ".safetensors")) {
        const char *config = leat_path_beside(&graph->region, path, LEAT_CHECKPOINT_CONFIG);
        if (!config)
            return leat_out_of_memory(error);
        if (leat_path_exists(config))
            return read_checkpoint(graph, config, path, error);
    }
    return read_file(graph, path, read_model, error);
}

static leat_status read_path(leat_graph *graph, const char *path, leat_error *error) {
    static const char *const names[] = {"onnx/model.onnx", "model.onnx", LEAT_CHECKPOINT_CONFIG};
    struct stat facts;
    if (stat(path, &facts) != 0 || !S_ISDIR(facts.st_mode))
        return read_named(graph, path, error);

    for (size_t i = 0; i < LEAT_COUNT_OF(names); i++) {
        const char *inner = leat_path_in(&graph->region, path, names[i]);
        if (!inner)
            return leat_out_of_memory(error);
        if (leat_path_exists(inner))
            return read_named(graph, inner, error);
    }
    return LEAT_FAIL(error, LEAT_IO_ERROR,
                     "cannot open \"%s\": it is a directory, and has no %s, %s or %s", path,
                     names[0], names[1], names[2]);
}

/* ---- Graphs ---- */

static leat_status keep_if_whole(leat_graph **graph, leat_status status) {
    if (status != LEAT_OK) {
        leat_graph_destroy(*graph);
        *graph = NULL;
    }
    return status;
}

leat_status leat_graph_read(const char *path, const leat_graph_options *options, leat_graph **graph,
                            leat_error *error) {
    *graph = NULL;
    if (!path)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "the model's path is NULL");
    LEAT_TRY(leat_graph_create(options, graph, error));
    return keep_if_whole(graph, read_path(*graph, path, error));
}

leat_status leat_graph_parse(const char *text, const leat_graph_options *options,
                             leat_graph **graph, leat_error *error) {
    *graph = NULL;
    if (!text)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "the graph's text is NULL");
    LEAT_TRY(leat_graph_create(options, graph, error));

    leat_bytes bytes = {(const uint8_t *)text, strlen(text)};
    return keep_if_whole(graph, leat_read_text_graph(*graph, bytes, error));
}
