#include "graph/ir/node.h"

#include "graph/tuning.h"
#include "kernels/indirect.h"

#include <string.h>

leat_status leat_node_blame(const leat_node *node, leat_status status, leat_error *error) {
    if (status != LEAT_OK)
        leat_error_prefix(error, "node \"%s\" (%s)", node->name, node->op->name);
    return status;
}

leat_status leat_node_report(const leat_node *node, leat_status status, const leat_error *own,
                             leat_error *error) {
    if (status != LEAT_OK)
        leat_error_set(error, status, "%s",
                       own->message[0] ? own->message : leat_status_name(status));
    return leat_node_blame(node, status, error);
}

bool leat_node_is(const leat_node *node, const char *op_name) {
    return node && !(node->op->facts & (LEAT_OP_FOREIGN | LEAT_OP_STAND_IN)) &&
           strcmp(node->op->name, op_name) == 0;
}

bool leat_node_is_any(const leat_node *node, const char *const *op_names) {
    while (*op_names && !leat_node_is(node, *op_names))
        op_names++;
    return *op_names != NULL;
}

leat_call leat_node_call(const leat_node *node, const leat_cpu *cpu, leat_array *const *operands) {
    return (leat_call){
        .op = node->op,
        .params = node->params,
        .cpu = cpu,
        .inputs = (const leat_array *const *)operands,
        .input_count = node->input_count,
        .outputs = (const leat_array *const *)operands + node->input_count,
        .output_count = node->output_count,
        .workspace_limit = LEAT_DEFAULT_WORKSPACE_BYTES,
    };
}

/* ---- Attributes. Configuring the node has checked their kinds. ---- */

const leat_attribute *leat_node_attribute(const leat_node *node, const char *name) {
    for (size_t i = 0; i < node->attribute_count; i++)
        if (strcmp(node->attributes[i].name, name) == 0)
            return &node->attributes[i];
    return NULL;
}

int64_t leat_node_int(const leat_node *node, const char *name, int64_t fallback) {
    const leat_attribute *found = leat_node_attribute(node, name);
    return found ? found->integer : fallback;
}

float leat_node_float(const leat_node *node, const char *name, float fallback) {
    const leat_attribute *found = leat_node_attribute(node, name);
    return found ? found->real : fallback;
}

/* ---- Types ---- */

static bool same_dims(const leat_dim *a, const leat_dim *b, size_t count) {
    return memcmp(a, b, count * sizeof *a) == 0;
}

bool leat_type_same_knowledge(const leat_type *a, const leat_type *b) {
    if (a->dtype != b->dtype || a->rank != b->rank || a->data != b->data ||
        !same_dims(a->dims, b->dims, (size_t)a->rank))
        return false;
    if (!a->elements || !b->elements)
        return a->elements == b->elements;
    return same_dims(a->elements, b->elements, leat_static_count(a));
}

/* ---- Queries ---- */

leat_status leat_query_open(leat_query *query, const leat_node *node, leat_error *error) {
    size_t count = node->input_count + node->output_count;
    if (!leat_reserve(&query->inputs, &query->type_capacity, count, sizeof *query->inputs) ||
        !leat_reserve(&query->pointers, &query->pointer_capacity, count, sizeof *query->pointers))
        return leat_out_of_memory(error);

    query->node = node;
    query->outputs = query->inputs + node->input_count;
    for (size_t i = 0; i < node->input_count; i++) {
        query->inputs[i] = node->inputs[i] ? node->inputs[i]->type : (leat_type){0};
        query->pointers[i] = node->inputs[i] ? &query->inputs[i] : NULL;
    }
    for (size_t i = 0; i < node->output_count; i++)
        query->outputs[i] = node->outputs[i]->type;

    query->inference = (leat_inference){
        .op = node->op,
        .params = node->params,
        .inputs = query->pointers,
        .input_count = node->input_count,
        .outputs = query->outputs,
        .output_count = node->output_count,
        .error = error,
        .is_sizing = query->options.is_sizing,
        .workspace_limit = query->options.limit,
    };
    return LEAT_OK;
}

void leat_query_deinit(leat_query *query) {
    leat_free(query->inputs);
    leat_free(query->pointers);
}

/* A user's rule may be wrong. */
static leat_status check_result(const leat_type *type, leat_error *error) {
    bool has_dtype = type->dtype == LEAT_DTYPE_UNKNOWN || leat_dtype_size(type->dtype) > 0;
    if (has_dtype && type->rank >= 0 && type->rank <= LEAT_MAX_RANK)
        return LEAT_OK;
    return LEAT_FAIL(
        error, LEAT_UNSUPPORTED,
        "its rule gives element type %d and rank %d; expected a leat_dtype, and 0 to %d",
        (int)type->dtype, type->rank, LEAT_MAX_RANK);
}

/* Its fixed sizes are those of a tensor that could exist, so a rule may add them, and multiply
 * them by each other, unchecked. */
static leat_status check_sizes(const leat_type *type, leat_error *error) {
    int64_t sizes[LEAT_MAX_RANK];
    int count = 0;
    for (int axis = 0; axis < type->rank; axis++)
        if (leat_dim_is_number(type->dims[axis]))
            sizes[count++] = type->dims[axis].number;

    leat_status status = leat_array_init(&(leat_array){0}, LEAT_BOOL, count, sizes, error);
    if (status != LEAT_OK && count < type->rank)
        leat_error_prefix(error, "even without its free sizes");
    return status;
}

static leat_status check_types(const leat_node *node, const char *role, const leat_type *types,
                               size_t count, leat_error *error) {
    for (size_t i = 0; i < count; i++)
        if (leat_dtype_is_indirect(types[i].dtype))
            LEAT_TRY(leat_node_blame(
                node, leat_check_indirect(node->op, role, i, types[i].dtype, error), error));
    return LEAT_OK;
}

leat_status leat_query_shape(leat_query *query, leat_region *region) {
    const leat_node *node = query->node;
    leat_error *error = query->inference.error;

    memset(query->outputs, 0, node->output_count * sizeof *query->outputs);
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && query->inputs[i].dtype == LEAT_DTYPE_UNKNOWN)
            return LEAT_OK;
    LEAT_TRY(check_types(node, "input", query->inputs, node->input_count, error));
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i])
            LEAT_TRY(leat_node_blame(node, check_sizes(&query->inputs[i], error), error));

    leat_error own;
    query->inference.error = leat_error_clear(&own);
    leat_status status = node->op->shape(&query->inference);
    query->inference.error = error;
    LEAT_TRY(leat_node_report(node, status, &own, error));
    LEAT_TRY(check_types(node, "output", query->outputs, node->output_count, error));

    for (leat_type *type = query->outputs; type < query->outputs + node->output_count; type++) {
        LEAT_TRY(leat_node_blame(node, check_result(type, error), error));
        const leat_dim *elements = type->elements;
        type->data = NULL;
        type->elements = NULL;
        if (!elements || !region)
            continue;

        size_t count = leat_static_count(type);
        type->elements = leat_region_copy(region, elements, count, sizeof *elements);
        if (!type->elements)
            return leat_out_of_memory(error);
    }
    return LEAT_OK;
}

int leat_query_records(const leat_query *query, size_t input, int axis) {
    const leat_op *op = query->node->op;
    return op->records ? op->records(&query->inference, input, axis) : LEAT_MIXES;
}

static leat_status settle(leat_query *query, const leat_node *node, const leat_array *const *inputs,
                          leat_array *const *outputs, leat_error *error) {
    LEAT_TRY(leat_query_open(query, node, error));
    for (size_t i = 0; i < node->input_count; i++)
        if (inputs[i])
            query->inputs[i] = leat_type_of_array(inputs[i]);

    LEAT_TRY(leat_query_shape(query, NULL));
    for (size_t i = 0; i < node->output_count; i++)
        LEAT_TRY(leat_node_blame(node, leat_array_of_type(&query->outputs[i], outputs[i], error),
                                 error));
    return LEAT_OK;
}

leat_status leat_node_settle(const leat_node *node, size_t workspace_limit,
                             const leat_array *const *inputs, leat_array *const *outputs,
                             leat_error *error) {
    leat_query query = {.options.limit = workspace_limit};
    leat_status status = settle(&query, node, inputs, outputs, error);
    leat_query_deinit(&query);
    return status;
}

static bool is_stale(const leat_node *node) {
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && node->inputs[i]->revision > node->revision)
            return true;
    return node->revision == 0;
}

static leat_status infer(leat_query *query, leat_graph *graph, leat_node *node, leat_error *error) {
    LEAT_TRY(leat_query_open(query, node, error));
    LEAT_TRY(leat_query_shape(query, &graph->region));

    node->revision = ++graph->clock;
    for (size_t i = 0; i < node->output_count; i++) {
        leat_value *output = node->outputs[i];
        if (!leat_type_same_knowledge(&output->type, &query->outputs[i]))
            output->revision = graph->clock;
        output->type = query->outputs[i];
    }
    return graph->algebra.out_of_memory ? leat_out_of_memory(error) : LEAT_OK;
}

leat_status leat_node_refresh(leat_graph *graph, leat_node *node, leat_error *error) {
    bool is_sizing = graph->memory_mode != LEAT_MEMORY_NO_REUSE;
    leat_query query = {.options = {is_sizing, is_sizing ? 0 : LEAT_DEFAULT_WORKSPACE_BYTES}};
    leat_status status = is_stale(node) ? infer(&query, graph, node, error) : LEAT_OK;
    leat_query_deinit(&query);
    return status;
}
