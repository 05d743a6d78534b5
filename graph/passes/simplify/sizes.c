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

typedef struct size_search {
    leat_region region;
    LEAT_LIST_OF(free_size *) sizes; /* of the inputs, each once */
    leat_table by_name;
    leat_dim positions; /* of the window that is being looked at, along one axis */
    bool has_raised;
} size_search;

static free_size *find_size(const size_search *search, const char *name) {
    return leat_table_find(&search->by_name, name, strlen(name));
}

static bool add_size(size_search *search, leat_dim dim) {
    const char *name = leat_dim_symbol_name(dim);
    if (!name || find_size(search, name))
        return true;

    free_size *size = leat_region_copy(&search->region, &(free_size){dim, 0}, 1, sizeof *size);
    return size && LEAT_APPEND(search->sizes, size) &&
           leat_table_put(&search->by_name, name, strlen(name), size);
}

static bool list_sizes(const leat_graph *graph, size_search *search) {
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const leat_type *type = &graph->inputs.items[i].value->type;
        for (int axis = 0; axis < type->rank; axis++)
            if (!add_size(search, type->dims[axis]))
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

/* Passes over each size for which the count of positions is certainly below 1. */
static void raise_least(leat_dim symbol, void *context) {
    size_search *search = context;
    free_size *size = find_size(search, leat_dim_symbol_name(symbol));
    for (; size && size->least < LEAT_MOST_LEAST_SIZE; size->least++) {
        leat_dim count =
            leat_dim_substitute(search->positions, size->symbol, leat_dim_of(size->least));
        if (!leat_dim_is_number(count) || count.number >= 1)
            break;
        search->has_raised = true;
    }
}

static bool start_again(leat_graph *graph, const size_search *search) {
    leat_algebra_restart(&graph->algebra);
    for (size_t i = 0; i < search->sizes.count; i++) {
        const free_size *size = search->sizes.items[i];
        leat_dim_symbol_from(&graph->algebra, leat_dim_symbol_name(size->symbol), size->least);
    }

    LEAT_FOR_EACH_NODE (node, graph)
        node->revision = 0;
    for (size_t id = 0; id < graph->values.count; id++)
        if (!leat_graph_import_type(graph, &graph->values.items[id]->type))
            return false;
    return !graph->algebra.out_of_memory;
}

static leat_status bound_sizes(leat_graph *graph, size_search *search, leat_error *error) {
    LEAT_FOR_EACH_NODE (node, graph) {
        LEAT_TRY(leat_node_refresh(graph, node, error));
        const leat_type *output = &node->outputs[0]->type;
        for (int axis = 2; needs_room(node) && axis < output->rank; axis++) {
            search->positions = output->dims[axis];
            leat_dim_visit_symbols(search->positions, raise_least, search);
        }
    }
    return !search->has_raised || start_again(graph, search) ? LEAT_OK : leat_out_of_memory(error);
}

leat_status leat_bound_sizes(leat_graph *graph, leat_error *error) {
    size_search search = {0};
    leat_status status =
        list_sizes(graph, &search) ? bound_sizes(graph, &search, error) : leat_out_of_memory(error);
    leat_table_deinit(&search.by_name);
    leat_free(search.sizes.items);
    leat_region_deinit(&search.region);
    return status;
}
