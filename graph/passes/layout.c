/* Each node that moves to channels last is followed by a Transpose back, so the graph is right
 * after every step. The next node to move reaches past that Transpose for the value's twin, and in
 * the end only those at the borders are still used. */
#include "graph/passes/match.h"
#include "graph/passes/passes.h"
#include "kernels/ops/fused.h"
#include "kernels/rules.h"

static bool is_image_rank(int rank) {
    return rank > 2 && rank <= 2 + LEAT_MAX_TUNED_SPATIAL_AXES;
}

/* Where an axis of [N, C, spatial...] lies in [N, spatial..., C]. */
static int64_t twin_axis(int axis, int rank) {
    return axis == 0 ? 0 : axis == 1 ? rank - 1 : axis - 1;
}

static leat_value *to_channels_first(leat_editor *editor, leat_value *twin, int rank) {
    int64_t perm[LEAT_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        perm[axis] = twin_axis(axis, rank);
    return twin ? leat_emit_transpose(editor, twin, perm, rank) : NULL;
}

/* The value in channels-last order, if the graph has that already. */
static leat_value *find_twin(leat_editor *editor, const leat_value *value, int rank) {
    int64_t perm[LEAT_MAX_RANK];
    int perm_rank;
    bool undoes = leat_match_transpose(value->producer, perm, &perm_rank) && perm_rank == rank;
    for (int axis = 0; undoes && axis < rank; axis++)
        undoes = perm[axis] == twin_axis(axis, rank);
    if (undoes)
        return value->producer->inputs[0];

    leat_value *noted = leat_table_find(&editor->notes, &value->id, sizeof value->id);
    return noted && noted->use_count > 0 && noted->type.rank == rank ? noted : NULL;
}

static leat_value *make_twin(leat_editor *editor, leat_value *value, int rank) {
    leat_value *twin = find_twin(editor, value, rank);
    if (twin)
        return twin;

    int64_t perm[LEAT_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        perm[twin_axis(axis, rank)] = axis;
    twin = leat_emit_transpose(editor, value, perm, rank);

    if (twin && !leat_table_put(&editor->notes, &value->id, sizeof value->id, twin))
        leat_edit_ok(editor, leat_out_of_memory(editor->error));
    return twin;
}

/* ---- Windows, which are always faster in channels last ---- */

static leat_value *move_convolution(leat_editor *editor, const leat_node *node) {
    leat_value *weights = node->inputs[1], *bias = leat_node_input(node, 2);
    int rank = weights->type.rank;
    if (!leat_is_constant(weights) || weights->type.dtype != LEAT_FLOAT32 || !is_image_rank(rank) ||
        (bias && !leat_is_constant(bias)))
        return NULL;

    leat_value *x = make_twin(editor, node->inputs[0], rank);
    leat_value *twin = leat_emit(editor, "ChannelsLastConv", LEAT_VALUES(x, weights, bias),
                                 node->attributes, node->attribute_count);
    return to_channels_first(editor, twin, rank);
}

static const char *twin_pool(const leat_node *node) {
    static const char *const pools[][2] = {
        {"MaxPool", "ChannelsLastMaxPool"},
        {"AveragePool", "ChannelsLastAveragePool"},
        {"GlobalMaxPool", "ChannelsLastGlobalMaxPool"},
        {"GlobalAveragePool", "ChannelsLastGlobalAveragePool"},
    };
    for (size_t i = 0; i < LEAT_COUNT_OF(pools); i++)
        if (leat_node_is(node, pools[i][0]))
            return pools[i][1];
    return NULL;
}

static leat_value *move_pool(leat_editor *editor, const leat_node *node) {
    const leat_type *type = &node->inputs[0]->type;
    if (type->dtype != LEAT_FLOAT32 || !is_image_rank(type->rank) ||
        (node->output_count > 1 && node->outputs[1]->use_count > 0))
        return NULL;

    leat_value *x = make_twin(editor, node->inputs[0], type->rank);
    leat_value *twin =
        leat_emit(editor, twin_pool(node), LEAT_VALUES(x), node->attributes, node->attribute_count);
    return to_channels_first(editor, twin, type->rank);
}

/* ---- Nodes that follow their inputs ---- */

/* A mean over all spatial axes, as exporters write a global pool. */
static leat_value *move_mean(leat_editor *editor, const leat_node *node) {
    const leat_type *type = &node->inputs[0]->type;
    if (type->dtype != LEAT_FLOAT32 || !is_image_rank(type->rank) || !leat_type_is_known(type) ||
        leat_reduced_axes(node) != (1u << type->rank) - (1u << 2))
        return NULL;

    leat_value *x = find_twin(editor, node->inputs[0], type->rank);
    if (!x)
        return NULL;
    leat_value *twin =
        leat_emit(editor, "ChannelsLastGlobalAveragePool", LEAT_VALUES(x), LEAT_NO_ATTRIBUTES);
    return leat_node_int(node, "keepdims", 1) ? to_channels_first(editor, twin, type->rank)
                                              : leat_emit_reshape(editor, twin, type->dims, 2);
}

/* Folding later computes what this adds. */
static leat_value *twin_operand(leat_editor *editor, leat_value *value, int rank) {
    if (!leat_is_constant(value))
        return value ? find_twin(editor, value, rank) : NULL;
    if (value->type.rank == 0)
        return value;

    leat_dim dims[LEAT_MAX_RANK];
    int added = rank - value->type.rank;
    for (int axis = 0; axis < rank; axis++)
        dims[axis] = axis < added ? leat_dim_of(1) : value->type.dims[axis - added];
    leat_value *widened = leat_emit_reshape(editor, value, dims, rank);
    return widened ? make_twin(editor, widened, rank) : NULL;
}

static bool inputs_have_twins(leat_editor *editor, const leat_node *node, int rank) {
    size_t twin_count = 0;
    for (size_t i = 0; i < node->input_count; i++) {
        const leat_value *input = node->inputs[i];
        if (input && !leat_is_constant(input)) {
            if (!find_twin(editor, input, rank))
                return false;
            twin_count++;
        }
    }
    return twin_count > 0;
}

/* An element-wise node, or a Concat. */
static leat_value *move_follower(leat_editor *editor, const leat_node *node) {
    int rank = node->outputs[0]->type.rank;
    if (!is_image_rank(rank) || node->output_count > 1 || !inputs_have_twins(editor, node, rank))
        return NULL;

    leat_value **inputs = leat_alloc(node->input_count, sizeof *inputs);
    if (!inputs) {
        leat_edit_ok(editor, leat_out_of_memory(editor->error));
        return NULL;
    }
    for (size_t i = 0; i < node->input_count; i++)
        inputs[i] = twin_operand(editor, node->inputs[i], rank);

    leat_value *twin;
    if (leat_node_is(node, "Concat")) {
        int axis = leat_resolve_axis(leat_node_int(node, "axis", 0), rank);
        twin = leat_emit(editor, "Concat", inputs, node->input_count,
                         LEAT_ATTRIBUTES(leat_int_attribute("axis", twin_axis(axis, rank))));
    } else {
        twin = leat_emit_like(editor, node, inputs, node->input_count);
    }
    leat_free(inputs);
    return to_channels_first(editor, twin, rank);
}

void leat_choose_layout(leat_editor *editor, const leat_node *node) {
    leat_value *moved = NULL;
    if (leat_node_is(node, "Conv"))
        moved = move_convolution(editor, node);
    else if (twin_pool(node))
        moved = move_pool(editor, node);
    else if (leat_node_is(node, "ReduceMean"))
        moved = move_mean(editor, node);
    else if (node->op->facts & LEAT_OP_ELEMENT_WISE || leat_node_is(node, "Concat"))
        moved = move_follower(editor, node);
    leat_replace(editor, node->outputs[0], moved);
}
