#include "graph/passes/growth.h"

#include "graph/ir/body.h"
#include "graph/ir/constant.h"
#include "graph/tuning.h"

size_t leat_weight_bytes(const leat_graph *graph) {
    size_t total = 0;
    for (size_t id = 0; id < graph->values.count; id++) {
        const leat_value *value = graph->values.items[id];
        if (leat_is_constant(value) && value->use_count > 0)
            total += leat_static_count(&value->type) * leat_dtype_size(value->type.dtype);
    }
    return total;
}

/* NULL past its last. */
static leat_graph *body_of(const leat_node *node, size_t index) {
    const leat_control *control = node->params;
    bool exists = leat_node_is_control(node) && index < control->body_count;
    return exists ? (leat_graph *)control->bodies[index] : NULL;
}

static size_t weight_bytes_with_bodies(const leat_graph *graph) {
    size_t total = leat_weight_bytes(graph);
    LEAT_FOR_EACH_NODE (node, graph)
        for (size_t i = 0; body_of(node, i); i++)
            total = leat_saturating_add(total, weight_bytes_with_bodies(body_of(node, i)));
    return total;
}

size_t leat_most_folded_bytes(const leat_graph *graph) {
    if (graph->most_folded_bytes > 0)
        return graph->most_folded_bytes;
    size_t given_bytes = weight_bytes_with_bodies(graph);
    return leat_saturating_add(leat_saturating_mul(given_bytes, LEAT_FOLD_TOTAL_FACTOR),
                               LEAT_FOLD_TOTAL_GROWTH_BYTES);
}

/* One without weights may still make a mask or a table. */
static double claim_of(const leat_graph *body) {
    return (double)weight_bytes_with_bodies(body) * LEAT_FOLD_TOTAL_FACTOR + LEAT_FOLD_GROWTH_BYTES;
}

void leat_share_folding(leat_graph *graph, size_t room_bytes) {
    double total = 0;
    LEAT_FOR_EACH_NODE (node, graph)
        for (size_t i = 0; body_of(node, i); i++)
            total += claim_of(body_of(node, i));

    /* As a double, SIZE_MAX rounds up past what a size holds. */
    double room = (double)leat_min_size(room_bytes, SIZE_MAX / 2);
    LEAT_FOR_EACH_NODE (node, graph) {
        for (size_t i = 0; body_of(node, i); i++) {
            leat_graph *body = body_of(node, i);
            body->most_folded_bytes = leat_max_size((size_t)(room * claim_of(body) / total), 1);
        }
    }
}
