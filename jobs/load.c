/* From the names of files and values to a model. */
#include "base/alloc.h"
#include "base/error.h"
#include "base/options.h"

#include <leat/job.h>

static leat_status load_plugins(const leat_job_model_options *options, leat_registry **registry,
                                leat_error *error) {
    LEAT_TRY(leat_registry_create(registry, error));
    for (size_t i = 0; i < options->plugin_count; i++)
        LEAT_TRY(leat_registry_load(*registry, options->plugins[i], error));
    return LEAT_OK;
}

static leat_status read_graph(const char *path, const leat_job_model_options *options,
                              leat_graph **graph, leat_error *error) {
    leat_graph_options graph_options = {.size = sizeof graph_options};
    leat_status status = load_plugins(options, &graph_options.registry, error);
    if (status == LEAT_OK)
        status = leat_graph_read(path, &graph_options, graph, error);
    leat_registry_destroy(graph_options.registry);
    if (status != LEAT_OK)
        return status;

    for (size_t i = 0; i < options->weight_file_count; i++)
        leat_graph_bind_weights_from(*graph, options->weight_files[i]);
    return leat_graph_seal(*graph, error);
}

static leat_status find_outputs(const leat_graph *graph, const leat_job_model_options *options,
                                leat_value_id *outputs, leat_error *error) {
    for (size_t i = 0; i < options->output_count; i++) {
        outputs[i] = leat_graph_find(graph, options->outputs[i]);
        if (outputs[i] == LEAT_NO_VALUE)
            return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                             "the model has no value \"%s\" to give as an output; expected the "
                             "name of an input, a weight or a node's result",
                             options->outputs[i] ? options->outputs[i] : "");
    }
    return LEAT_OK;
}

static leat_status compile(leat_graph *graph, const leat_job_model_options *options,
                           leat_model **model, leat_error *error) {
    leat_value_id *outputs = leat_alloc(options->output_count, sizeof *outputs);
    if (!outputs)
        return leat_out_of_memory(error);

    leat_model_options model_options = {
        .size = sizeof model_options,
        .threads = options->threads,
        .outputs = options->output_count > 0 ? outputs : NULL,
        .output_count = options->output_count,
        .memory_bytes = options->memory_bytes,
        .keep_denormals = options->keep_denormals,
    };
    leat_status status = find_outputs(graph, options, outputs, error);
    if (status == LEAT_OK)
        status = leat_model_create(graph, &model_options, model, error);
    leat_free(outputs);
    return status;
}

leat_status leat_job_load_model(const char *path, const leat_job_model_options *options,
                                leat_model **model, leat_error *error) {
    *model = NULL;
    leat_job_model_options own;
    LEAT_TRY(leat_options_read(&own, sizeof own, options, error));

    leat_graph *graph = NULL;
    leat_status status = read_graph(path, &own, &graph, error);
    if (status == LEAT_OK)
        status = compile(graph, &own, model, error);
    leat_graph_destroy(graph);
    return status;
}
