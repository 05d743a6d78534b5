#include "graph/model/ports.h"

#include "base/spelling.h"

#include <inttypes.h>
#include <string.h>

/* ---- Describing ---- */

/* A symbol that the reader made up starts with '?', and is no name to show. */
static bool describe_port(leat_region *region, const leat_terminal *terminal, int batch_axis,
                          leat_port *port) {
    const leat_type *type = &terminal->value->type;
    bool has_rank = type->dtype != LEAT_DTYPE_UNKNOWN;
    *port = (leat_port){
        .name = terminal->name,
        .dtype = has_rank ? type->dtype : terminal->dtype,
        .rank = has_rank ? type->rank : LEAT_UNKNOWN_RANK,
        .batch_axis = batch_axis,
    };

    for (int axis = 0; axis < type->rank; axis++) {
        leat_dim dim = type->dims[axis];
        leat_phrase phrase = leat_dim_phrase(dim);
        const char *name = leat_dim_symbol_name(dim) ? leat_dim_symbol_name(dim) : phrase.chars;

        port->dims[axis] = leat_dim_is_number(dim) ? dim.number : LEAT_FREE_DIM;
        if (leat_dim_is_number(dim) || strchr(name, '?'))
            continue;
        port->dim_names[axis] = leat_region_string(region, name, strlen(name));
        if (!port->dim_names[axis])
            return false;
    }
    return true;
}

static bool index_inputs(leat_model *model) {
    for (leat_port *port = model->inputs; port < model->inputs + model->recipe.inputs.count; port++)
        if (!leat_table_put(&model->inputs_by_name, port->name, strlen(port->name), port))
            return false;
    return true;
}

const leat_port *leat_model_find_input(const leat_model *model, const char *name) {
    return name ? leat_table_find(&model->inputs_by_name, name, strlen(name)) : NULL;
}

leat_status leat_ports_describe(leat_model *model, const leat_program *program, leat_error *error) {
    const leat_recipe *recipe = &model->recipe;
    leat_region *region = &model->region;
    model->inputs = leat_region_alloc(region, recipe->inputs.count, sizeof(leat_port));
    model->outputs = leat_region_alloc(region, recipe->outputs.count, sizeof(leat_port));

    bool whole = model->inputs && model->outputs;
    for (size_t i = 0; whole && i < recipe->inputs.count; i++)
        whole = describe_port(region, &recipe->inputs.items[i],
                              program ? program->batch_axes[i] : LEAT_NO_AXIS, &model->inputs[i]);
    for (size_t i = 0; whole && i < recipe->outputs.count; i++)
        whole = program ? describe_port(region, &program->graph->outputs.items[i],
                                        program->slots[program->outputs[i]].record_axis,
                                        &model->outputs[i])
                        : describe_port(region, &recipe->outputs.items[i], LEAT_NO_AXIS,
                                        &model->outputs[i]);
    return whole && index_inputs(model) ? LEAT_OK : leat_out_of_memory(error);
}

leat_status leat_ports_check(const leat_model *model, const leat_program *program,
                             leat_error *error) {
    for (size_t i = 0; i < program->output_count; i++) {
        const leat_port *port = &model->outputs[i];
        const leat_type *type = &program->graph->outputs.items[i].value->type;
        bool holds = port->rank == LEAT_UNKNOWN_RANK || port->rank == type->rank;
        for (int axis = 0; holds && axis < port->rank; axis++)
            holds = port->dims[axis] == LEAT_FREE_DIM ||
                    leat_dim_is(type->dims[axis], port->dims[axis]);
        if (!holds)
            return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                             "these weights give output \"%s\" the shape %s; expected %s",
                             port->name, leat_shape_phrase(type).chars,
                             leat_port_phrase(port).chars);
    }
    return LEAT_OK;
}

static leat_phrase shape_phrase(const leat_port *port) {
    leat_phrase phrase = {"["};
    for (int axis = 0; axis < port->rank; axis++) {
        leat_phrase_append(&phrase, "%s", axis ? ", " : "");
        if (port->dims[axis] == LEAT_FREE_DIM)
            leat_phrase_append(&phrase, "%s", port->dim_names[axis] ? port->dim_names[axis] : "?");
        else
            leat_phrase_append(&phrase, "%" PRId64, port->dims[axis]);
    }
    leat_phrase_append(&phrase, "%s]", port->rank == LEAT_UNKNOWN_RANK ? "..." : "");
    return phrase;
}

leat_phrase leat_port_phrase(const leat_port *port) {
    leat_phrase phrase = {0};
    leat_phrase_append(&phrase, "%s %s", leat_dtype_name(port->dtype), shape_phrase(port).chars);
    return phrase;
}

/* ---- Checking ---- */

leat_status leat_ports_allow_mask(const leat_model *model, leat_error *error) {
    if (!model->recipe.needs_samples)
        return LEAT_OK;
    return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                     "the model does not declare its inputs' shapes, so a mask cannot say which "
                     "axes to trim");
}

/* Callers mostly give inputs in order, so `likely` is tried first. */
static size_t find_input(const leat_model *model, const char *name, size_t likely) {
    if (likely < model->recipe.inputs.count && strcmp(model->inputs[likely].name, name) == 0)
        return likely;
    const leat_port *port = leat_model_find_input(model, name);
    return port ? (size_t)(port - model->inputs) : LEAT_NONE;
}

static leat_status refuse_name(const leat_model *model, const char *name, leat_error *error) {
    leat_choices choices = {.given = name};
    for (size_t i = 0; i < model->recipe.inputs.count; i++)
        leat_choices_add(&choices, model->inputs[i].name);
    return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "the model has no input \"%s\"; %s", name,
                     leat_choices_phrase(&choices).chars);
}

static leat_status check_input(const leat_port *port, const leat_array *array, leat_error *error) {
    if (array->dtype == LEAT_DTYPE_UNKNOWN)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "input \"%s\" is missing; expected %s",
                         port->name, leat_port_phrase(port).chars);
    if (port->dtype != LEAT_DTYPE_UNKNOWN && array->dtype != port->dtype)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "input \"%s\" is %s; expected %s",
                         port->name, leat_dtype_name(array->dtype), leat_dtype_name(port->dtype));

    bool fits = port->rank == LEAT_UNKNOWN_RANK || port->rank == array->rank;
    for (int axis = 0; fits && axis < port->rank; axis++)
        fits = port->dims[axis] == LEAT_FREE_DIM || port->dims[axis] == array->dims[axis];
    if (fits)
        return LEAT_OK;
    return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "input \"%s\" has shape %s; expected %s",
                     port->name, leat_dims_phrase(array->rank, array->dims).chars,
                     shape_phrase(port).chars);
}

static leat_status check_ties(const leat_model *model, const leat_array *arrays,
                              leat_error *error) {
    const leat_tie *tie = leat_ties_find_broken(&model->recipe.ties, arrays);
    if (!tie)
        return LEAT_OK;

    const leat_port *port = &model->inputs[tie->other.input];
    const leat_array *array = &arrays[tie->other.input];
    const leat_type *first = &model->recipe.inputs.items[tie->first.input].value->type;
    return LEAT_FAIL(
        error, LEAT_INVALID_ARGUMENT,
        "input \"%s\" has shape %s; expected %s, where %s is %" PRId64 " as in input \"%s\"",
        port->name, leat_dims_phrase(array->rank, array->dims).chars, shape_phrase(port).chars,
        leat_dim_phrase(first->dims[tie->first.axis]).chars,
        arrays[tie->first.input].dims[tie->first.axis], model->inputs[tie->first.input].name);
}

void leat_ports_blame_ties(const leat_model *model, const leat_array *arrays, leat_status status,
                           leat_error *error) {
    leat_error broken;
    if (status == LEAT_INVALID_ARGUMENT && check_ties(model, arrays, &broken) != LEAT_OK)
        leat_error_prefix(error, "%s", broken.message);
}

/* An input that the chosen outputs do not need may still be given. */
static bool is_pruned(const leat_model *model, const char *name) {
    const leat_value *value = leat_graph_lookup(model->recipe.source, name);
    return value && value->kind == LEAT_VALUE_INPUT;
}

leat_status leat_ports_arrange(leat_array *arrays, const leat_model *model,
                               const leat_named_tensor *inputs, size_t input_count,
                               leat_error *error) {
    for (size_t i = 0; i < input_count; i++) {
        if (!inputs[i].name || !inputs[i].tensor)
            return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "input %zu has no %s", i,
                             inputs[i].name ? "tensor" : "name");

        size_t index = find_input(model, inputs[i].name, i);
        if (index == LEAT_NONE && is_pruned(model, inputs[i].name))
            continue;
        if (index == LEAT_NONE)
            return refuse_name(model, inputs[i].name, error);
        if (arrays[index].dtype != LEAT_DTYPE_UNKNOWN)
            return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "input \"%s\" is given twice",
                             inputs[i].name);
        LEAT_TRY(leat_expect_host(inputs[i].tensor, "input", inputs[i].name, error));
        arrays[index] = inputs[i].tensor->array;
    }

    static const leat_sequence *const nothing = &leat_empty_sequence;
    for (size_t i = 0; i < model->recipe.inputs.count; i++) /* an optional may be left out */
        if (model->inputs[i].dtype == LEAT_OPTIONAL && arrays[i].dtype == LEAT_DTYPE_UNKNOWN)
            arrays[i] = (leat_array){(void *)&nothing, 1, .dtype = LEAT_OPTIONAL};
    return LEAT_OK;
}

leat_status leat_arguments_reserve(leat_arguments *arguments, size_t count, leat_error *error) {
    leat_array *arrays = arguments->arrays =
        count <= LEAT_INLINE_INPUTS ? arguments->inline_arrays : leat_alloc(count, sizeof *arrays);
    if (!arrays)
        return leat_out_of_memory(error);
    memset(arrays, 0, count * sizeof *arrays);
    return LEAT_OK;
}

leat_status leat_ports_check_inputs(const leat_model *model, const leat_array *arrays,
                                    leat_error *error) {
    for (size_t i = 0; i < model->recipe.inputs.count; i++)
        LEAT_TRY(check_input(&model->inputs[i], &arrays[i], error));
    return LEAT_OK;
}

leat_status leat_ports_check_tied_inputs(const leat_model *model, const leat_array *arrays,
                                         leat_error *error) {
    LEAT_TRY(leat_ports_check_inputs(model, arrays, error));
    return check_ties(model, arrays, error);
}

leat_status leat_arguments_init(leat_arguments *arguments, const leat_model *model,
                                const leat_named_tensor *inputs, size_t input_count,
                                leat_error *error) {
    LEAT_TRY(leat_arguments_reserve(arguments, model->recipe.inputs.count, error));
    LEAT_TRY(leat_ports_arrange(arguments->arrays, model, inputs, input_count, error));
    return leat_ports_check_inputs(model, arguments->arrays, error);
}

void leat_arguments_deinit(leat_arguments *arguments) {
    if (arguments->arrays != arguments->inline_arrays)
        leat_free(arguments->arrays);
}
