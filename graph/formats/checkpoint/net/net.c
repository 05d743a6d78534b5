#include "graph/formats/checkpoint/net/net.h"

#include "graph/ir/constant.h"
#include "graph/ir/target.h"

#include <inttypes.h>
#include <string.h>

bool leat_net_keep(leat_net *net, leat_status status) {
    if (leat_net_ok(net))
        net->status = status;
    return leat_net_ok(net);
}

void leat_net_refuse(leat_net *net, leat_status status, const char *format, ...) {
    if (!leat_net_ok(net))
        return;
    net->status = status;
    net->is_refused = true;

    va_list arguments;
    va_start(arguments, format);
    leat_error_set_list(net->error, status, format, arguments);
    va_end(arguments);
}

/* A copy that lasts as long as the graph. */
static const void *keep_items(leat_net *net, const void *items, size_t count, size_t item_bytes) {
    const void *copy = leat_region_copy(&net->graph->region, items, count, item_bytes);
    if (!copy && leat_net_ok(net))
        net->status = leat_out_of_memory(net->error);
    return copy;
}

/* ---- Scopes ---- */

void leat_net_enter_base(leat_net *net, const char *root) {
    leat_net_enter_head(net);
    for (size_t i = 0; i < net->shards.tensors.count; i++)
        if (strncmp(net->shards.tensors.items[i]->entry->string, root, strlen(root)) == 0)
            net->root = root;
}

void leat_net_enter_layer(leat_net *net, const char *list, int64_t index) {
    leat_net_leave_layer(net);
    leat_phrase_append(&net->scope, "%s.%" PRId64 ".", list, index);
}

void leat_net_leave_layer(leat_net *net) {
    net->scope = (leat_phrase){0};
}

void leat_net_enter_head(leat_net *net) {
    net->root = "";
    leat_net_leave_layer(net);
}

/* ---- Nodes ---- */

/* Such as "bert.encoder.layer.3.Gemm_412", where the number is the next value's. */
static const char *make_name(leat_net *net, const char *kind) {
    leat_phrase name = {0};
    leat_phrase_append(&name, "%s%s%s_%zu", net->root, net->scope.chars, kind,
                       net->graph->values.count);
    return keep_items(net, name.chars, strlen(name.chars) + 1, 1);
}

static leat_status add_node(leat_graph *graph, const char *op, leat_node_spec *spec,
                            leat_value **result, leat_error *error) {
    leat_node *node;
    LEAT_TRY(leat_resolve_target(graph, op, spec, error));
    LEAT_TRY(leat_graph_insert_node(graph, spec, NULL, &node, error));
    *result = node->outputs[0];
    return leat_graph_name_value(graph, *result, error);
}

leat_value *leat_net_node(leat_net *net, const char *name, const char *op,
                          const leat_attribute *attributes, leat_value *const *inputs,
                          size_t input_count) {
    leat_attribute kept[LEAT_MAX_ATTRIBUTES];
    leat_node_spec spec = {.name = name ? name : make_name(net, op),
                           .inputs = inputs,
                           .input_count = input_count,
                           .attributes = kept,
                           .output_count = 1};
    for (; attributes && attributes->name; attributes++) {
        leat_attribute *copy = &kept[spec.attribute_count++];
        *copy = *attributes;
        if (copy->kind == LEAT_ATTRIBUTE_INTS)
            copy->ints.items = keep_items(net, copy->ints.items, copy->ints.count, sizeof(int64_t));
    }

    leat_value *result = NULL;
    if (leat_net_ok(net))
        net->status = add_node(net->graph, op, &spec, &result, net->error);
    return leat_net_ok(net) ? result : NULL;
}

leat_value *leat_net_name(leat_net *net, const char *name, leat_value *x) {
    return leat_net_node(net, name, "Identity", NULL, &x, 1);
}

int64_t leat_width_of(const leat_value *x) {
    return x && x->type.rank > 0 ? x->type.dims[x->type.rank - 1].number : 1;
}

/* ---- Constants ---- */

static leat_value *add_constant(leat_net *net, leat_dtype dtype, int rank, int64_t count,
                                const void *items) {
    const char *name = make_name(net, "Constant");
    leat_tensor *tensor = NULL;
    leat_value *value = NULL;
    if (leat_net_ok(net) &&
        leat_net_keep(net, leat_tensor_create(dtype, rank, &count, &tensor, net->error))) {
        memcpy(leat_tensor_data(tensor), items, leat_tensor_size_bytes(tensor));
        net->status = leat_graph_insert_constant(net->graph, name, tensor, &value, net->error);
    }
    leat_tensor_release(tensor);
    return leat_net_ok(net) &&
                   leat_net_keep(net, leat_graph_name_value(net->graph, value, net->error))
               ? value
               : NULL;
}

leat_value *leat_net_vector(leat_net *net, leat_dtype dtype, const void *items, size_t count) {
    return add_constant(net, dtype, 1, (int64_t)count, items);
}

leat_value *leat_net_integer(leat_net *net, int64_t number) {
    return add_constant(net, LEAT_INT64, 0, 1, &number);
}

leat_value *leat_net_float(leat_net *net, float number) {
    return add_constant(net, LEAT_FLOAT32, 0, 1, &number);
}

/* ---- Inputs and outputs ---- */

leat_dim leat_net_symbol(leat_net *net, const char *name) {
    return leat_dim_symbol(&net->graph->algebra, name);
}

leat_value *leat_net_input(leat_net *net, const char *name, leat_type type) {
    leat_value *value = NULL;
    if (leat_net_ok(net))
        net->status =
            leat_graph_insert_input(net->graph, name, type.dtype, &type, &value, net->error);
    if (leat_net_ok(net))
        net->status = leat_graph_name_value(net->graph, value, net->error);
    return leat_net_ok(net) ? value : NULL;
}

void leat_net_output(leat_net *net, leat_value *x) {
    if (x && leat_net_ok(net))
        net->status = leat_graph_insert_output(net->graph, x->name, x->type.dtype, x, net->error);
}
