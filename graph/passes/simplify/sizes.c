/* A window that does not fit its image is an error, so it sets a least size for an input. With
 * that, the shape rules can tell that `height - 1` is not negative, or that the last row of an
 * image is one row; and so they follow the arithmetic that exporters write around such sizes. */
#include "graph/passes/passes.h"
#include "graph/tuning.h"

#include <string.h>

typedef struct free_size {
    leat_dim symbol;
    int64_t least;
} free_size;

typedef LEAT_LIST_OF(free_size) size_list;

static bool list_sizes(const leat_graph *graph, size_list *sizes) {
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const leat_type *type = &graph->inputs.items[i].value->type;
        for (int axis = 0; axis < type->rank; axis++)
            if (leat_dim_symbol_name(type->dims[axis]) &&
                !LEAT_APPEND(*sizes, ((free_size){type->dims[axis], 0})))
                return false;
    }
    return true;
}

static bool needs_room(const leat_node *node) {
    const leat_attribute *padding = leat_node_attribute(node, "auto_pad");
    return (leat_node_is(node, "Conv") || leat_node_is(node, "MaxPool") ||
            leat_node_is(node, "AveragePool")) &&
           !(padding && strncmp(padding->string, "SAME", strlen("SAME")) == 0);
}

/* Passes over each size for which `positions` is certainly below 1. */
static bool raise_least(free_size *size, leat_dim positions) {
    int64_t before = size->least;
    for (; size->least < LEAT_MOST_LEAST_SIZE; size->least++) {
        leat_dim count =
            leat_dim_substitute(positions, &size->symbol, &(leat_dim){size->least, NULL}, 1);
        if (!leat_dim_is_number(count) || count.number >= 1)
            break;
    }
    return size->least > before;
}

static bool start_again(leat_graph *graph, const size_list *sizes) {
    leat_algebra_restart(&graph->algebra);
    for (size_t i = 0; i < sizes->count; i++)
        leat_dim_symbol_from(&graph->algebra, leat_dim_symbol_name(sizes->items[i].symbol),
                             sizes->items[i].least);

    LEAT_FOR_EACH_NODE (node, graph)
        node->revision = 0;
    for (size_t id = 0; id < graph->values.count; id++)
        if (!leat_graph_import_type(graph, &graph->values.items[id]->type))
            return false;
    return !graph->algebra.out_of_memory;
}

static leat_status bound_sizes(leat_graph *graph, size_list *sizes, leat_error *error) {
    bool has_raised = false;
    LEAT_FOR_EACH_NODE (node, graph) {
        LEAT_TRY(leat_node_refresh(graph, node, error));
        const leat_type *output = &node->outputs[0]->type;
        for (int axis = 2; needs_room(node) && axis < output->rank; axis++)
            for (size_t i = 0; i < sizes->count && !leat_dim_is_number(output->dims[axis]); i++)
                has_raised |= raise_least(&sizes->items[i], output->dims[axis]);
    }
    return !has_raised || start_again(graph, sizes) ? LEAT_OK : leat_out_of_memory(error);
}

leat_status leat_bound_sizes(leat_graph *graph, leat_error *error) {
    size_list sizes = {0};
    leat_status status =
        list_sizes(graph, &sizes) ? bound_sizes(graph, &sizes, error) : leat_out_of_memory(error);
    leat_free(sizes.items);
    return status;
}
