/* Each node that moves to channels last is followed by a Transpose back, so the graph is right
 * after every step. The next node to move reaches past that Transpose for the value's twin, and in
 * the end only those at the borders are still used. */
#include "graph/passes/layout.h"

#include "graph/passes/match.h"
#include "graph/passes/passes.h"
#include "kernels/ops/common/strided.h"
#include "kernels/ops/conv/conv.h"
#include "kernels/ops/image/resize.h"
#include "kernels/rules.h"
#include "kernels/tuning.h"

#include <string.h>

bool leat_is_image_rank(int rank) {
    return rank > 2 && rank <= 2 + LEAT_MAX_TUNED_SPATIAL_AXES;
}

/* Where an axis of [N, C, spatial...] lies in [N, spatial..., C]. */
static int64_t twin_axis(int axis, int rank) {
    return axis == 0 ? 0 : axis == 1 ? rank - 1 : axis - 1;
}

leat_value *leat_emit_channels_first(leat_editor *editor, leat_value *x, int rank) {
    int64_t perm[LEAT_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        perm[axis] = twin_axis(axis, rank);
    return x ? leat_emit_transpose(editor, x, perm, rank) : NULL;
}

leat_value *leat_emit_channels_last(leat_editor *editor, leat_value *x, int rank) {
    int64_t perm[LEAT_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        perm[twin_axis(axis, rank)] = axis;
    return x ? leat_emit_transpose(editor, x, perm, rank) : NULL;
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

    twin = leat_emit_channels_last(editor, value, rank);
    if (twin && !leat_table_put(&editor->notes, &value->id, sizeof value->id, twin))
        leat_edit_ok(editor, leat_out_of_memory(editor->error));
    return twin;
}

/* ---- Windows, which are always faster in channels last ---- */

/* Weights are packed even if x has no type yet, and so before the shape rule has checked them. */
static bool can_pack(const leat_node *node) {
    const leat_conv_params *params = node->params;
    const leat_value *weights = node->inputs[1], *bias = leat_node_input(node, 2);
    const leat_dim *dims = weights->type.dims;
    if (!leat_is_constant(weights) || weights->type.dtype != LEAT_FLOAT32 ||
        !leat_is_image_rank(weights->type.rank) || dims[0].number % params->groups != 0)
        return false;

    leat_dim filters =
        params->window.transposed ? leat_dim_mul(dims[1], leat_dim_of(params->groups)) : dims[0];
    return !bias || (leat_is_constant(bias) && bias->type.dtype == LEAT_FLOAT32 &&
                     leat_dim_equal(leat_type_count(&bias->type), filters));
}

static leat_value *move_convolution(leat_editor *editor, const leat_node *node) {
    leat_value *weights = node->inputs[1], *bias = leat_node_input(node, 2);
    int rank = weights->type.rank;
    if (!can_pack(node))
        return NULL;

    leat_value *x = make_twin(editor, node->inputs[0], rank);
    leat_value *twin = leat_emit(editor, "ChannelsLastConv", LEAT_VALUES(x, weights, bias),
                                 node->attributes, node->attribute_count);
    return leat_emit_channels_first(editor, twin, rank);
}

/* A pointwise convolution that gives what each pixel spreads over a ConvTranspose's window. */
static leat_value *emit_patches(leat_editor *editor, leat_value *x, leat_value *weights,
                                int64_t groups) {
    const leat_type *given = &weights->type;
    int64_t depth = given->dims[0].number / groups, columns = given->dims[1].number;
    int64_t taps = leat_dim_product(&given->dims[2], given->rank - 2).number;
    leat_type type = {LEAT_FLOAT32, given->rank,
                      .dims = {leat_dim_of(groups * taps * columns), leat_dim_of(depth)}};
    for (int axis = 2; axis < type.rank; axis++)
        type.dims[axis] = leat_dim_of(1);

    const float *from = leat_constant_floats(editor, weights);
    leat_value *filters = leat_emit_constant(editor, &type);
    if (!filters)
        return NULL;

    leat_copy copy = {from, filters->tensor->array.data, .element_bytes = sizeof *from};
    leat_copy_add_axis(&copy, groups, depth * columns * taps);
    leat_copy_add_axis(&copy, taps, 1);
    leat_copy_add_axis(&copy, columns, taps);
    leat_copy_add_axis(&copy, depth, columns * taps);
    leat_copy_share(&copy, (leat_span){0, filters->tensor->array.count});
    return leat_emit(editor, "ChannelsLastConv", LEAT_VALUES(x, filters),
                     LEAT_ATTRIBUTES(leat_int_attribute("group", groups)));
}

/* Depthwise weights that leave a ConvTranspose's patches as they are. */
static leat_value *emit_ones(leat_editor *editor, leat_type type, int64_t groups) {
    type.dims[0] = leat_dim_of(type.dims[1].number * groups);
    type.dims[1] = leat_dim_of(1);
    leat_value *ones = leat_emit_constant(editor, &type);
    if (ones)
        leat_fill(ones->tensor->array.data, &(float){1}, sizeof(float), ones->tensor->array.count);
    return ones;
}

static leat_value *move_transposed(leat_editor *editor, const leat_node *node) {
    leat_value *weights = node->inputs[1], *bias = leat_node_input(node, 2);
    const leat_type *type = &weights->type;
    if (!can_pack(node) || leat_dim_is(leat_type_count(type), 0))
        return NULL;

    leat_conv_params params = *(const leat_conv_params *)node->params;
    params.window.channels_last = true;
    params.has_patches = type->dims[0].number != params.groups || type->dims[1].number != 1;

    leat_value *x = make_twin(editor, node->inputs[0], type->rank);
    if (params.has_patches) {
        x = emit_patches(editor, x, weights, params.groups);
        weights = emit_ones(editor, *type, params.groups);
    }
    leat_value *twin = leat_emit_with(editor, "OverlapAdd", LEAT_VALUES(x, weights, bias), &params);
    return leat_emit_channels_first(editor, twin, type->rank);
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
    if (type->dtype != LEAT_FLOAT32 || !leat_is_image_rank(type->rank) ||
        (node->output_count > 1 && node->outputs[1]->use_count > 0))
        return NULL;

    leat_value *x = make_twin(editor, node->inputs[0], type->rank);
    leat_value *twin =
        leat_emit(editor, twin_pool(node), LEAT_VALUES(x), node->attributes, node->attribute_count);
    return leat_emit_channels_first(editor, twin, type->rank);
}

/* ---- Nodes that follow their inputs ---- */

/* A mean over all spatial axes, as exporters write a global pool. */
static leat_value *move_mean(leat_editor *editor, const leat_node *node) {
    const leat_type *type = &node->inputs[0]->type;
    if (type->dtype != LEAT_FLOAT32 || !leat_is_image_rank(type->rank) ||
        !leat_type_is_known(type) || leat_reduced_axes(node) != (1u << type->rank) - (1u << 2))
        return NULL;

    leat_value *x = find_twin(editor, node->inputs[0], type->rank);
    if (!x)
        return NULL;
    leat_value *twin =
        leat_emit(editor, "ChannelsLastGlobalAveragePool", LEAT_VALUES(x), LEAT_NO_ATTRIBUTES);
    return leat_node_int(node, "keepdims", 1) ? leat_emit_channels_first(editor, twin, type->rank)
                                              : leat_emit_reshape(editor, twin, type->dims, 2);
}

/* In channels last it works on a pixel at a time, so it needs enough channels to repay each. */
static leat_value *move_resize(leat_editor *editor, const leat_node *node) {
    const leat_type *type = &node->inputs[0]->type;
    leat_resize_params params = *(const leat_resize_params *)node->params;
    if (!leat_is_image_rank(type->rank) || params.channels_last ||
        !leat_dim_at_most(leat_dim_of(LEAT_SHORTEST_STRETCH), type->dims[1]))
        return NULL;

    leat_value *inputs[LEAT_RESIZE_INPUT_COUNT] = {find_twin(editor, node->inputs[0], type->rank)};
    if (!inputs[0])
        return NULL;
    for (size_t i = 1; i < node->input_count; i++)
        inputs[i] = node->inputs[i];

    params.channels_last = true;
    leat_node model = *node;
    model.params = &params;
    model.has_own_params = true;
    leat_value *twin = leat_emit_like(editor, &model, inputs, node->input_count);
    return leat_emit_channels_first(editor, twin, type->rank);
}

/* Where a constant list of axes lies in channels last; or NULL. No list stands for all axes. */
static leat_value *twin_axes(leat_editor *editor, const leat_value *axes, int rank) {
    if (axes && !(leat_is_constant(axes) && axes->type.data))
        return NULL;

    leat_dim moved[LEAT_MAX_RANK];
    leat_dim count = axes ? leat_type_count(&axes->type) : leat_dim_of(rank);
    if (count.number > rank)
        return NULL;
    for (int64_t i = 0; i < count.number; i++) {
        int64_t axis = axes ? leat_type_element(&axes->type, (size_t)i).number : i;
        if (axis < -rank || axis >= rank)
            return NULL;
        moved[i] = leat_dim_of(twin_axis(leat_resolve_axis(axis, rank), rank));
    }
    return leat_emit_known(
        editor, &(leat_type){axes ? axes->type.dtype : LEAT_INT64, 1, {count}, .elements = moved});
}

/* A Slice that names its axes, or a Pad whose pads are an input. Both have their axes fourth. */
static leat_value *move_along_axes(leat_editor *editor, const leat_node *node) {
    enum {
        AXES = 3,
        MOST_INPUTS = 5
    };
    int rank = node->inputs[0]->type.rank;
    leat_value *inputs[MOST_INPUTS] = {find_twin(editor, node->inputs[0], rank)};
    if (!leat_is_image_rank(rank) || !inputs[0] ||
        !leat_node_input(node, leat_node_is(node, "Slice") ? AXES : 1))
        return NULL;

    for (size_t i = 1; i < node->input_count; i++)
        inputs[i] = node->inputs[i];
    inputs[AXES] = twin_axes(editor, inputs[AXES], rank);
    if (!inputs[AXES])
        return NULL;
    leat_value *twin = leat_emit(editor, node->op->name, inputs, MOST_INPUTS, node->attributes,
                                 node->attribute_count);
    return leat_emit_channels_first(editor, twin, rank);
}

static void move_split(leat_editor *editor, const leat_node *node) {
    int rank = node->inputs[0]->type.rank;
    leat_value *inputs[] = {find_twin(editor, node->inputs[0], rank), leat_node_input(node, 1)};
    if (!leat_is_image_rank(rank) || !inputs[0] || !node->outputs[0]->type.dtype)
        return;

    int axis = leat_resolve_axis(leat_node_int(node, "axis", 0), rank);
    leat_attribute attributes[LEAT_MAX_ATTRIBUTES + 1] = {
        leat_int_attribute("axis", twin_axis(axis, rank))};
    leat_node_spec spec = {node->op,
                           node->opset,
                           node->name,
                           inputs,
                           LEAT_COUNT_OF(inputs),
                           attributes,
                           1,
                           .output_count = node->output_count};
    for (size_t i = 0; i < node->attribute_count; i++)
        if (strcmp(node->attributes[i].name, "axis") != 0)
            attributes[spec.attribute_count++] = node->attributes[i];

    leat_node *twin;
    if (leat_edit_ok(editor, leat_graph_insert_node(editor->graph, &spec, editor->node, &twin,
                                                    editor->error)))
        for (size_t i = 0; i < node->output_count; i++)
            leat_replace(editor, node->outputs[i],
                         leat_emit_channels_first(editor, twin->outputs[i], rank));
}

/* A mask of pixels or a gate of channels, whose twin has the same bytes. */
static bool is_own_twin(const leat_type *type, int rank) {
    return type->rank == rank && (leat_dim_is(type->dims[1], 1) ||
                                  leat_dim_is(leat_dim_product(&type->dims[2], rank - 2), 1));
}

/* Folding later computes what this adds to a constant. */
static leat_value *twin_operand(leat_editor *editor, leat_value *value, int rank) {
    if (!leat_is_constant(value))
        return value ? make_twin(editor, value, rank) : NULL;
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
        if (!input || leat_is_constant(input))
            continue;
        if (find_twin(editor, input, rank))
            twin_count++;
        else if (!is_own_twin(&input->type, rank))
            return false;
    }
    return twin_count > 0;
}

/* An element-wise node, or a Concat. */
static leat_value *move_follower(leat_editor *editor, const leat_node *node) {
    int rank = node->outputs[0]->type.rank;
    if (!leat_is_image_rank(rank) || node->output_count > 1 ||
        !inputs_have_twins(editor, node, rank))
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
    return leat_emit_channels_first(editor, twin, rank);
}

void leat_choose_layout(leat_editor *editor, const leat_node *node) {
    leat_value *moved = NULL;
    if (leat_node_is(node, "Conv"))
        moved = move_convolution(editor, node);
    else if (leat_node_is(node, "ConvTranspose"))
        moved = move_transposed(editor, node);
    else if (leat_node_is(node, "Resize") || leat_node_is(node, "Upsample"))
        moved = move_resize(editor, node);
    else if (leat_node_is(node, "Slice") || leat_node_is(node, "Pad"))
        moved = move_along_axes(editor, node);
    else if (leat_node_is(node, "Split"))
        move_split(editor, node);
    else if (twin_pool(node))
        moved = move_pool(editor, node);
    else if (leat_node_is(node, "ReduceMean"))
        moved = move_mean(editor, node);
    else if (node->op->facts & LEAT_OP_ELEMENT_WISE || leat_node_is(node, "Concat"))
        moved = move_follower(editor, node);
    leat_replace(editor, node->outputs[0], moved);
}
