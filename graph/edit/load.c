/* From the names of files and values to a model. */
#include "base/alloc.h"
#include "base/encoding.h"
#include "base/error.h"
#include "base/options.h"
#include "base/spelling.h"
#include "graph/edit/steps.h"
#include "graph/ir/graph.h"
#include "kernels/users.h"

#include <leat/model.h>

static leat_status add_kernel_file(leat_registry *registry, leat_setting kernel,
                                   leat_error *error) {
    leat_file *file;
    char *source = NULL;
    if (!kernel.value)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "the path of a kernel is NULL");
    LEAT_TRY(leat_registry_open(registry, kernel.value, &file, error));

    leat_status status = leat_file_map(file, error);
    if (status == LEAT_OK &&
        (status = leat_decode_text(file->bytes, file->size_bytes, &source, error)) != LEAT_OK)
        leat_error_prefix(error, "\"%s\"", kernel.value);
    if (status == LEAT_OK)
        status = leat_registry_add_kernel(registry, kernel.name, source, error);
    leat_free(source);
    leat_file_unmap(file);
    return status;
}

static leat_status make_registry(const leat_job_model_options *options, leat_registry **registry,
                                 leat_error *error) {
    LEAT_TRY(leat_registry_create(registry, error));
    for (size_t i = 0; i < options->plugin_count; i++)
        LEAT_TRY(leat_registry_load(*registry, options->plugins[i], error));

    for (size_t i = 0; i < options->kernel_count; i++)
        LEAT_TRY(leat_registry_add_kernel(*registry, options->kernels[i].name,
                                          options->kernels[i].value, error));
    for (size_t i = 0; i < options->kernel_file_count; i++)
        LEAT_TRY(add_kernel_file(*registry, options->kernel_files[i], error));

    for (size_t i = 0; i < options->tvm_library_count; i++)
        LEAT_TRY(leat_registry_load_tvm(*registry, options->tvm_libraries[i], error));
    for (size_t i = 0; i < options->tvm_function_count; i++)
        LEAT_TRY(leat_registry_map_function(*registry, options->tvm_functions[i].name,
                                            options->tvm_functions[i].value, error));
    return LEAT_OK;
}

static leat_status read_graph(const char *path, const leat_job_model_options *options,
                              leat_graph **graph, leat_error *error) {
    leat_graph_options graph_options = {.size = sizeof graph_options};
    leat_status status = make_registry(options, &graph_options.registry, error);
    if (status == LEAT_OK)
        status = leat_graph_read(path, &graph_options, graph, error);
    leat_registry_destroy(graph_options.registry);
    return status;
}

/* ---- Editing. The graph keeps the failure. ---- */

static leat_status refuse_output(leat_graph *graph, const char *name) {
    leat_choices choices = {.given = name};
    for (size_t id = 0; id < graph->values.count; id++)
        leat_choices_add(&choices, graph->values.items[id]->name);

    return LEAT_FAIL(&graph->failure, LEAT_INVALID_ARGUMENT,
                     "the model has no value \"%s\" to give as an output; %s", name,
                     choices.nearest
                         ? leat_choices_phrase(&choices).chars
                         : "expected the name of an input, a weight or a node's result");
}

static leat_status choose_outputs(leat_graph *graph, const leat_job_model_options *options) {
    for (; graph->outputs.count > 0; graph->outputs.count--)
        graph->outputs.items[graph->outputs.count - 1].value->use_count--;

    for (size_t i = 0; i < options->output_count; i++) {
        leat_value_id id = leat_graph_find(graph, options->outputs[i]);
        if (id == LEAT_NO_VALUE)
            return refuse_output(graph, options->outputs[i] ? options->outputs[i] : "");
        leat_graph_add_output(graph, id);
        LEAT_TRY(graph->failure.status);
    }
    return LEAT_OK;
}

static leat_status edit(leat_graph *graph, const leat_job_model_options *options) {
    for (size_t i = 0; i < options->weight_file_count; i++)
        leat_graph_bind_weights_from(graph, options->weight_files[i]);
    LEAT_TRY(graph->failure.status);

    if (options->output_count > 0)
        LEAT_TRY(choose_outputs(graph, options));
    LEAT_TRY(leat_add_image_steps(graph, options));
    LEAT_TRY(leat_add_output_steps(graph, options));
    for (size_t i = 0; i < options->placement_count; i++)
        leat_graph_place(graph, options->placements[i].name, options->placements[i].value);
    return graph->failure.status;
}

/* ---- Compiling ---- */

/* Chosen outputs are named to the model too, so that it drops the inputs that they do not need. */
static leat_status compile(leat_graph *graph, const leat_job_model_options *options,
                           leat_model **model, leat_error *error) {
    size_t chosen_count = options->output_count > 0 ? leat_graph_output_count(graph) : 0;
    leat_value_id *outputs = leat_alloc(chosen_count, sizeof *outputs);
    if (!outputs)
        return leat_out_of_memory(error);
    for (size_t i = 0; i < chosen_count; i++)
        outputs[i] = leat_graph_output(graph, i);

    leat_model_options model_options = {
        .size = sizeof model_options,
        .threads = options->threads,
        .outputs = chosen_count > 0 ? outputs : NULL,
        .output_count = chosen_count,
        .memory_bytes = options->memory_bytes,
        .keep_denormals = options->keep_denormals,
        .disabled_passes = options->disabled_passes,
        .device = options->device,
        .precision = options->precision,
    };
    leat_status status = leat_model_create(graph, &model_options, model, error);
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
    if (status == LEAT_OK) {
        edit(graph, &own);
        status = leat_graph_seal(graph, error);
    }
    if (status == LEAT_OK)
        status = compile(graph, &own, model, error);
    leat_graph_destroy(graph);
    return status;
}
