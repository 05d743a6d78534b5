#include "graph/formats/common/matching.h"

#include "graph/ir/constant.h"

#include <stdlib.h>

void leat_matching_add(leat_matching *matching, leat_bytes name, const leat_value *value) {
    matching->match_count += value != NULL;
    matching->replaces |= leat_is_constant(value);
    if (!value)
        leat_phrase_append(&matching->spare, "%s\"%s\"", matching->spare.chars[0] ? ", " : "",
                           leat_bytes_phrase(name).chars);
}

static int compare_ids(const void *value, const void *input) {
    size_t a = ((const leat_value *)value)->id, b = ((const leat_terminal *)input)->value->id;
    return a < b ? -1 : a > b;
}

/* Until the graph is sealed, its inputs include those that have been given weights. They are in the
 * order of their ids. */
static bool was_input(const leat_graph *graph, const leat_value *value) {
    return graph->inputs.count > 0 && bsearch(value, graph->inputs.items, graph->inputs.count,
                                              sizeof *graph->inputs.items, compare_ids);
}

/* A file that only fills inputs is one shard, and is not meant for what the others have filled. */
static bool is_left_over(const leat_matching *matching, const leat_value *value) {
    return leat_is_constant(value) && value->revision <= matching->start &&
           (matching->replaces || !was_input(matching->graph, value));
}

static int64_t element_count(const leat_value *weight) {
    return leat_dim_product(weight->type.dims, weight->type.rank).number;
}

/* NULL if there is none. */
static const leat_value *largest_left_over(const leat_matching *matching) {
    const leat_value *largest = NULL;
    for (size_t id = 0; id < matching->graph->values.count; id++) {
        const leat_value *value = matching->graph->values.items[id];
        if (is_left_over(matching, value) &&
            (!largest || element_count(value) > element_count(largest)))
            largest = value;
    }
    return largest;
}

leat_status leat_matching_finish(const leat_matching *matching, const char *path,
                                 leat_error *error) {
    const char *spare = matching->spare.chars;
    if (!spare[0])
        return LEAT_OK;
    if (matching->match_count == 0)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "it holds %s; expected tensors named for the graph's inputs or weights",
                         spare);

    const leat_value *kept = largest_left_over(matching);
    if (kept)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "the graph has no place for %s, and would keep its own \"%s\" among the "
                         "new weights; rename those tensors, or take them out of the file",
                         spare, kept->name);
    return leat_graph_warn(matching->graph, error, "\"%s\" has tensors that the graph does not: %s",
                           path, spare);
}
