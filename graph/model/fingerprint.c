#include "graph/model/fingerprint.h"

#include "graph/ir/constant.h"
#include "kernels/users.h"

#include <string.h>
#include <xxhash.h>

enum {
    BLOCK_BYTES = 256 << 10 /* weights are hashed in pieces, so that none is in memory twice */
};

static void mix(uint64_t *hash, const void *bytes, size_t size_bytes) {
    *hash = XXH3_64bits_withSeed(bytes, size_bytes, *hash);
}

static void mix_number(uint64_t *hash, uint64_t number) {
    mix(hash, &number, sizeof number);
}

static void mix_string(uint64_t *hash, const char *string) {
    mix(hash, string ? string : "", string ? strlen(string) : 0);
}

static void mix_strings(uint64_t *hash, const char *const *strings, size_t count) {
    for (size_t i = 0; i < count; i++)
        mix_string(hash, strings[i]);
}

static void mix_attribute(uint64_t *hash, const leat_attribute *attribute) {
    mix_string(hash, attribute->name);
    switch (attribute->kind) {
    case LEAT_ATTRIBUTE_INT:
        mix_number(hash, (uint64_t)attribute->integer);
        break;
    case LEAT_ATTRIBUTE_FLOAT:
        mix(hash, &attribute->real, sizeof attribute->real);
        break;
    case LEAT_ATTRIBUTE_STRING:
        mix_string(hash, attribute->string);
        break;
    case LEAT_ATTRIBUTE_INTS:
        mix(hash, attribute->ints.items, attribute->ints.count * sizeof(int64_t));
        break;
    case LEAT_ATTRIBUTE_FLOATS:
        mix(hash, attribute->floats.items, attribute->floats.count * sizeof(float));
        break;
    case LEAT_ATTRIBUTE_TENSOR:
        if (attribute->tensor->dtype == LEAT_STRING)
            mix_strings(hash, attribute->tensor->data, attribute->tensor->count);
        else
            mix(hash, attribute->tensor->data, leat_array_bytes(attribute->tensor));
        break;
    case LEAT_ATTRIBUTE_STRINGS:
        mix_strings(hash, attribute->strings.items, attribute->strings.count);
        break;
    case LEAT_ATTRIBUTE_GRAPH: /* it is among its graph's bodies */
    case LEAT_ATTRIBUTE_OTHER:
        break;
    }
}

static void mix_node(uint64_t *hash, const leat_node *node, const leat_registry *registry) {
    mix_string(hash, node->op->domain);
    mix_string(hash, node->op->name);
    mix_number(hash, (uint64_t)node->opset);
    mix_string(hash, node->wish.device);
    mix_string(hash, leat_registry_kernel_for(registry, node->op));
    for (size_t i = 0; i < node->attribute_count; i++)
        mix_attribute(hash, &node->attributes[i]);
    for (size_t i = 0; i < node->input_count; i++)
        mix_number(hash, node->inputs[i] ? node->inputs[i]->id : LEAT_NONE);
    for (size_t i = 0; i < node->output_count; i++)
        mix_number(hash, node->outputs[i]->id);
}

typedef struct hasher {
    uint64_t hash;
    bool takes_inner_types;
    char *block;
    leat_error *error;
} hasher;

static leat_status mix_stored(hasher *state, const leat_stored *stored, size_t size_bytes) {
    const leat_file *file = stored->file;
    if (!leat_file_is_unchanged(file))
        return LEAT_FAIL(state->error, LEAT_IO_ERROR,
                         "\"%s\" has changed since the model was loaded", file->path);
    if (!state->block && !(state->block = leat_alloc_aligned(BLOCK_BYTES)))
        return leat_out_of_memory(state->error);

    for (size_t done = 0; done < size_bytes; done += BLOCK_BYTES) {
        size_t block_bytes = leat_min_size(size_bytes - done, BLOCK_BYTES);
        LEAT_TRY(leat_stored_read(stored, done, state->block, block_bytes, state->error));
        mix(&state->hash, state->block, block_bytes);
    }
    return LEAT_OK;
}

/* `tensor` has the elements, or is NULL if they are in the value's file. */
static leat_status mix_weight(hasher *state, const leat_value *value, const leat_tensor *tensor) {
    leat_array array;
    LEAT_TRY(leat_array_of_type(&value->type, &array, state->error));
    size_t size_bytes = leat_array_bytes(&array);
    if (!tensor)
        return mix_stored(state, value->stored, leat_bytes_in_file(&array));
    if (array.dtype == LEAT_STRING) {
        mix_strings(&state->hash, tensor->array.data, array.count);
        return LEAT_OK;
    }

    for (size_t done = 0; done < size_bytes; done += BLOCK_BYTES)
        mix(&state->hash, (const char *)tensor->array.data + done,
            leat_min_size(size_bytes - done, BLOCK_BYTES));
    return LEAT_OK;
}

static leat_status mix_values(hasher *state, const leat_graph *graph, leat_tensor *const *weights) {
    for (size_t id = 0; id < graph->values.count; id++) {
        const leat_value *value = graph->values.items[id];
        const leat_tensor *tensor = weights && weights[id] ? weights[id] : value->tensor;
        if (value->kind == LEAT_VALUE_RESULT && !state->takes_inner_types)
            continue;

        mix_number(&state->hash, value->type.dtype);
        mix_string(&state->hash, leat_shape_phrase(&value->type).chars);
        if (leat_is_constant(value) && (tensor || value->stored))
            LEAT_TRY(mix_weight(state, value, tensor));
    }
    return LEAT_OK;
}

static leat_status mix_graph(hasher *state, const leat_graph *graph, leat_tensor *const *weights) {
    LEAT_FOR_EACH_NODE (node, graph)
        mix_node(&state->hash, node, graph->registry);
    for (size_t i = 0; i < graph->bodies.count; i++) {
        const leat_graph *body = graph->bodies.items[i];
        for (size_t k = 0; k < body->outputs.count; k++)
            mix_number(&state->hash, body->outputs.items[k].value->id);
        LEAT_TRY(mix_graph(state, body, NULL));
    }
    return mix_values(state, graph, weights);
}

static leat_status mix_model(hasher *state, const leat_recipe *recipe,
                             const leat_model_version *version) {
    for (size_t i = 0; i < recipe->inputs.count; i++)
        mix_string(&state->hash, recipe->inputs.items[i].name);
    for (size_t i = 0; i < recipe->outputs.count; i++) {
        mix_string(&state->hash, recipe->outputs.items[i].name);
        mix_number(&state->hash, recipe->outputs.items[i].value->id);
    }
    return mix_graph(state, recipe->source, version->weights->tensors);
}

static leat_status mix_plugins(hasher *state, const leat_registry *registry) {
    for (; registry; registry = registry->first)
        for (size_t i = 0; i < registry->files.count; i++)
            LEAT_TRY(mix_stored(state, &(leat_stored){.file = registry->files.items[i]},
                                registry->files.items[i]->size_bytes));
    return LEAT_OK;
}

static leat_status finish(hasher *state, leat_status status, uint64_t *fingerprint) {
    *fingerprint = state->hash;
    leat_free(state->block);
    return status;
}

leat_status leat_model_fingerprint(const leat_model *model, const leat_model_version *version,
                                   uint64_t *fingerprint, leat_error *error) {
    hasher state = {.error = error};
    return finish(&state, mix_model(&state, &model->recipe, version), fingerprint);
}

leat_status leat_plugin_fingerprint(const leat_model *model, uint64_t *fingerprint,
                                    leat_error *error) {
    hasher state = {.error = error};
    return finish(&state, mix_plugins(&state, model->recipe.source->registry), fingerprint);
}

leat_status leat_compiled_fingerprint(const leat_model *model, const leat_model_version *version,
                                      leat_precision precision, int most_weight,
                                      uint64_t *fingerprint, leat_error *error) {
    const leat_recipe *recipe = &model->recipe;
    hasher state = {recipe->disabled_passes, .takes_inner_types = true, .error = error};
    mix_number(&state.hash, precision);
    if (precision == LEAT_PRECISION_INT8)
        mix_number(&state.hash, (uint64_t)most_weight);
    mix_string(&state.hash, recipe->device ? leat_device_name(recipe->device) : "cpu");
    return finish(&state, mix_model(&state, recipe, version), fingerprint);
}
