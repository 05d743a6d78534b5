#include "graph/plan/recipe.h"

#include "graph/passes/passes.h"
#include "graph/passes/prune.h"
#include "kernels/users.h"

#include <string.h>

enum {
    MOST_LISTED_OPERATORS = 32
};

leat_phrase leat_budget_phrase(leat_memory_budget budget) {
    leat_phrase phrase = {0};
    leat_phrase_append(&phrase, "%s %zu bytes",
                       budget.is_given ? "the memory budget is" : "the process may use",
                       budget.bytes);
    return phrase;
}

void leat_recipe_inherit(leat_recipe *recipe, const leat_recipe *outer, leat_graph *body) {
    *recipe = (leat_recipe){
        .source = leat_graph_retain(body),
        .pool = outer->pool,
        .has_one_copy = outer->has_one_copy,
        .cpu = outer->cpu,
        .precision = outer->precision,
        .disabled_passes = outer->disabled_passes,
        .memory_mode = outer->memory_mode,
        .budget = outer->budget,
    };
}

/* ---- Choosing ---- */

static leat_status add_output(leat_recipe *recipe, leat_terminal output, leat_error *error) {
    if (output.value->is_list)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED, "output \"%s\" is a list; expected a tensor",
                         output.name);
    return LEAT_APPEND(recipe->outputs, output) ? LEAT_OK : leat_out_of_memory(error);
}

static leat_status choose_outputs(leat_recipe *recipe, const leat_value_id *chosen, size_t count,
                                  leat_error *error) {
    const leat_graph *source = recipe->source;
    for (size_t i = 0; count == 0 && i < source->outputs.count; i++)
        LEAT_TRY(add_output(recipe, source->outputs.items[i], error));

    for (size_t i = 0; i < count; i++) {
        if (!chosen || chosen[i] >= source->values.count)
            return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                             "chosen output %zu is no value; expected a number below %zu", i,
                             source->values.count);
        leat_value *value = source->values.items[chosen[i]];
        leat_terminal output = {value->name, value->type.dtype, .value = value};
        LEAT_TRY(add_output(recipe, output, error));
    }

    if (recipe->outputs.count == 0)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "the graph has no outputs, and none is chosen");
    return LEAT_OK;
}

static bool is_needed(const leat_node *node, const bool *is_wanted) {
    for (size_t i = 0; i < node->output_count; i++)
        if (is_wanted[node->outputs[i]->id])
            return true;
    return false;
}

static void mark_wanted(const leat_recipe *recipe, bool *is_wanted) {
    for (size_t i = 0; i < recipe->outputs.count; i++)
        is_wanted[recipe->outputs.items[i].value->id] = true;

    for (const leat_node *node = recipe->source->last; node; node = node->previous) {
        bool needed = is_needed(node, is_wanted);
        for (size_t i = 0; needed && i < node->input_count; i++)
            if (node->inputs[i])
                is_wanted[node->inputs[i]->id] = true;
    }
}

static leat_status check_operators(const leat_graph *source, const bool *is_wanted,
                                   leat_error *error) {
    const leat_op *unknown[MOST_LISTED_OPERATORS];
    size_t node_counts[MOST_LISTED_OPERATORS + 1] = {0}, count = 0;
    LEAT_FOR_EACH_NODE (node, source) {
        if (!leat_node_is_unknown(node) || !is_needed(node, is_wanted))
            continue;
        size_t index = 0;
        while (index < count && unknown[index] != node->op)
            index++;
        if (index == count && count < MOST_LISTED_OPERATORS)
            unknown[count++] = node->op;
        node_counts[index]++;
    }
    if (count == 0)
        return LEAT_OK;

    bool is_tvm = strncmp(unknown[0]->name, LEAT_TVM_DOMAIN ".", sizeof LEAT_TVM_DOMAIN) == 0;
    leat_error list;
    leat_error_set(&list, LEAT_UNSUPPORTED, "%s%s%zu unsupported operator%s",
                   is_tvm ? "a TVM function needs its library, a kernel or a mapping; " : "",
                   node_counts[MOST_LISTED_OPERATORS] ? "more than " : "", count,
                   count > 1 ? "s" : "");
    for (size_t i = 0; i < count; i++)
        leat_error_set(&list, LEAT_UNSUPPORTED, "%s%s %.100s (%zu node%s)", list.message,
                       i ? "," : ":", unknown[i]->name, node_counts[i],
                       node_counts[i] > 1 ? "s" : "");
    return LEAT_FAIL(error, LEAT_UNSUPPORTED, "%s", list.message);
}

/* A graph's own inputs stay, used or not, unless its outputs are chosen. */
static leat_status choose_inputs(leat_recipe *recipe, const bool *is_wanted, bool keeps_all,
                                 leat_error *error) {
    for (size_t i = 0; i < recipe->source->inputs.count; i++) {
        leat_terminal input = recipe->source->inputs.items[i];
        if (!keeps_all && !is_wanted[input.value->id])
            continue;
        if (!LEAT_APPEND(recipe->inputs, input))
            return leat_out_of_memory(error);
        recipe->needs_samples |= input.value->type.dtype == LEAT_DTYPE_UNKNOWN;
    }
    return LEAT_OK;
}

leat_status leat_recipe_choose(leat_recipe *recipe, const leat_value_id *chosen,
                               size_t chosen_count, leat_error *error) {
    LEAT_TRY(choose_outputs(recipe, chosen, chosen_count, error));
    bool *is_wanted = leat_alloc(recipe->source->values.count, sizeof *is_wanted);
    if (!is_wanted)
        return leat_out_of_memory(error);

    mark_wanted(recipe, is_wanted);
    leat_status status = check_operators(recipe->source, is_wanted, error);
    if (status == LEAT_OK)
        status = choose_inputs(recipe, is_wanted, chosen_count == 0, error);
    leat_free(is_wanted);
    if (status != LEAT_OK || recipe->is_body)
        return status;
    return leat_ties_init(&recipe->ties, recipe->inputs.items, recipe->inputs.count, error);
}

void leat_recipe_deinit(leat_recipe *recipe) {
    leat_ties_deinit(&recipe->ties);
    leat_free(recipe->inputs.items);
    leat_free(recipe->outputs.items);
    leat_graph_destroy(recipe->source);
}

/* ---- Applying ---- */

/* Only the element type and rank are taken, so that the program serves all sizes. */
static void declare_like(leat_graph *graph, leat_value *input, const leat_array *sample) {
    input->type = (leat_type){.dtype = sample->dtype, .rank = sample->rank};
    for (int axis = 0; axis < sample->rank; axis++)
        input->type.dims[axis] = leat_unnamed_dim(graph, input->name, axis);
    input->revision = ++graph->clock;
}

static void set_inputs(const leat_recipe *recipe, const leat_array *samples, leat_graph *graph) {
    graph->inputs.count = recipe->inputs.count;
    for (size_t i = 0; i < recipe->inputs.count; i++) {
        leat_terminal *input = &graph->inputs.items[i];
        *input = recipe->inputs.items[i];
        input->value = graph->values.items[input->value->id];
        if (input->value->type.dtype == LEAT_DTYPE_UNKNOWN)
            declare_like(graph, input->value, &samples[i]);
    }
}

static leat_status set_outputs(const leat_recipe *recipe, leat_graph *graph, leat_error *error) {
    for (; graph->outputs.count > 0; graph->outputs.count--)
        graph->outputs.items[graph->outputs.count - 1].value->use_count--;

    for (size_t i = 0; i < recipe->outputs.count; i++) {
        leat_terminal output = recipe->outputs.items[i];
        LEAT_TRY(leat_graph_insert_output(graph, output.name, output.dtype,
                                          graph->values.items[output.value->id], error));
    }
    return LEAT_OK;
}

leat_status leat_recipe_apply(const leat_recipe *recipe, leat_tensor *const *weights,
                              const leat_array *samples, leat_graph **graph, leat_error *error) {
    LEAT_TRY(leat_graph_copy(recipe->source, graph, error));
    (*graph)->memory_mode = recipe->memory_mode;
    for (size_t id = 0; weights && id < recipe->source->values.count; id++)
        if (weights[id])
            leat_constant_set(*graph, (*graph)->values.items[id], weights[id]);

    set_inputs(recipe, samples, *graph);
    return set_outputs(recipe, *graph, error);
}

static leat_status infer_with_sizes(leat_graph *graph, const leat_array *inputs,
                                    leat_error *error) {
    for (size_t i = 0; i < graph->inputs.count; i++) {
        leat_value *input = graph->inputs.items[i].value;
        input->type = leat_type_of_array(&inputs[i]);
        input->type.data = NULL;
        input->revision = ++graph->clock;
    }

    leat_prune(graph);
    LEAT_FOR_EACH_NODE (node, graph)
        LEAT_TRY(leat_node_refresh(graph, node, error));
    return LEAT_OK;
}

leat_status leat_recipe_try(const leat_recipe *recipe, leat_tensor *const *weights,
                            const leat_array *inputs, leat_error *error) {
    leat_graph *graph;
    leat_status status = leat_recipe_apply(recipe, weights, inputs, &graph, error);
    if (status == LEAT_OK)
        status = infer_with_sizes(graph, inputs, error);
    leat_graph_destroy(graph);
    return status;
}
