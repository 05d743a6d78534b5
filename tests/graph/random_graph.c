#include "tests/graph/random_graph.h"

#include <stdio.h>
#include <stdlib.h>

static leat_status like_input(leat_inference *node) {
    leat_output_like(node, 0);
    return LEAT_OK;
}

static void choose_detour(const leat_call *call, leat_choice *choice) {
    choice->workspace_bytes = leat_array_bytes(call->inputs[0]);
}

/* Adds its input to a reversed copy, so that all three buffers are needed at once. */
static leat_status run_detour(const leat_call *call, const leat_work *work) {
    const float *x = call->inputs[0]->data;
    float *reversed = call->workspace, *y = call->outputs[0]->data;
    size_t count = call->inputs[0]->count;
    for (size_t i = 0; i < count; i++) {
        if (work->phase == 0)
            reversed[count - 1 - i] = x[i];
        else
            y[count - 1 - i] = reversed[i] + x[i];
    }
    return LEAT_OK;
}

static const leat_op detour = {
    .name = "Detour",
    .min_inputs = 1,
    .max_inputs = 1,
    .phase_count = 2,
    .shape = like_input,
    .choose = choose_detour,
    .run = run_detour,
};

static leat_value *add_detour(leat_graph *graph, const leat_value *input) {
    char name[32];
    snprintf(name, sizeof name, "detour%zu", graph->values.count);
    leat_value_id id =
        leat_graph_add_node(graph, name, "Detour", IDS((leat_value_id)input->id), NULL);
    assert_int_not_equal(id, LEAT_NO_VALUE);
    return graph->values.items[id];
}

leat_graph *random_graph(uint64_t seed, size_t node_count, size_t reach) {
    leat_graph *graph = build_graph_with(&detour, LEAT_MEMORY_DEFAULT);
    leat_value **made = calloc(node_count + 1, sizeof *made);
    made[0] = build_input(graph, "x", DIMS(BATCH, 16));

    for (size_t count = 1; count <= node_count; count++) {
        leat_value *a = made[count - 1 - test_random_below(&seed, leat_min_size(count, reach))];
        leat_value *b = made[count - 1 - test_random_below(&seed, leat_min_size(count, reach))];
        leat_value *zero = build_ints(graph, DIMS(0));
        switch (test_random_below(&seed, 7)) {
        case 0:
            made[count] = build_node(graph, "Neg", LEAT_VALUES(a));
            break;
        case 1:
            made[count] = build_node(graph, "ReduceMax", LEAT_VALUES(a, zero));
            break;
        case 2:
            a = build_node(graph, "Unsqueeze", LEAT_VALUES(a, zero));
            a = build_node(graph, "Max", LEAT_VALUES(a, b));
            made[count] = build_node(graph, "Squeeze", LEAT_VALUES(a, zero));
            break;
        case 3:
            a = build_node(graph, "Tile", LEAT_VALUES(a, build_ints(graph, DIMS(1, 3))));
            made[count] =
                build_node(graph, "MatMul", LEAT_VALUES(a, build_weight(graph, DIMS(48, 16))));
            break;
        case 4:
            made[count] = add_detour(graph, a);
            break;
        default:
            made[count] = build_node(graph, "Sub", LEAT_VALUES(a, b));
        }
        if (count == node_count || test_random_below(&seed, 12) == 0)
            build_output(graph, made[count]);
    }
    free(made);
    return graph;
}
