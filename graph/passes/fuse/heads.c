#include "graph/passes/fuse/heads.h"

#include "graph/passes/match.h"
#include "kernels/rules.h"

#include <math.h>

enum {
    BATCH,
    HEAD,
    LENGTH,
    DEPTH,
    ROLE_COUNT,
    NO_ROLE = -1
};

/* The operand, as a part of some value that it is made from by moving elements. */
typedef struct trail {
    leat_value *value;
    int roles[LEAT_MAX_RANK];      /* of its axes */
    int64_t starts[LEAT_MAX_RANK]; /* along them */
    float scale;
} trail;

leat_value *leat_match_factor(const leat_value *value, float *factor) {
    const leat_node *node = value->producer;
    bool divides = leat_node_is(node, "Div");
    for (size_t side = 0; side < (divides ? 1 : leat_node_is(node, "Mul") ? 2 : 0); side++) {
        if (!leat_match_scalar(node->inputs[1 - side], factor) ||
            node->inputs[side]->type.rank != value->type.rank)
            continue;
        *factor = divides ? 1 / *factor : *factor;
        return isnormal(*factor) ? node->inputs[side] : NULL;
    }
    return NULL;
}

/* ---- Going back a node. Each is false if it is not of that kind. ---- */

/* `axes` has, for each of the present value's, the one of `x` that it is, or -1. */
static bool move_to(trail *at, leat_value *x, const int *axes) {
    trail before = {x, .scale = at->scale};
    for (int axis = 0; axis < x->type.rank; axis++)
        before.roles[axis] = NO_ROLE;
    for (int axis = 0; axis < at->value->type.rank; axis++) {
        if (axes[axis] < 0)
            continue;
        before.roles[axes[axis]] = at->roles[axis];
        before.starts[axes[axis]] = at->starts[axis];
    }
    *at = before;
    return true;
}

static bool undo_transpose(trail *at) {
    int64_t perm[LEAT_MAX_RANK];
    int rank, axes[LEAT_MAX_RANK];
    if (!leat_match_transpose(at->value->producer, perm, &rank))
        return false;
    for (int axis = 0; axis < LEAT_MAX_RANK; axis++)
        axes[axis] = axis < rank ? (int)perm[axis] : -1;
    return move_to(at, at->value->producer->inputs[0], axes);
}

static bool undo_gather(trail *at) {
    const leat_node *node = leat_made_by(at->value, "Gather");
    if (!node || node->inputs[1]->type.rank != 0)
        return false;

    leat_value *x = node->inputs[0];
    int along = leat_resolve_axis(leat_node_int(node, "axis", 0), x->type.rank),
        axes[LEAT_MAX_RANK];
    leat_dim index = leat_type_element(&node->inputs[1]->type, 0), size = x->type.dims[along];
    if (!leat_dim_is_number(index) || !leat_dim_is_number(size) || index.number < 0 ||
        index.number >= size.number)
        return false;

    for (int axis = 0; axis < LEAT_MAX_RANK; axis++)
        axes[axis] = axis + (axis >= along);
    move_to(at, x, axes);
    at->starts[along] = index.number;
    return true;
}

static bool go_back(trail *at, bool takes_factors) {
    int axis, axes[LEAT_MAX_RANK];
    int64_t start;
    float factor;
    leat_value *x;
    if (takes_factors && (x = leat_match_factor(at->value, &factor))) {
        at->scale *= factor;
        at->value = x;
        return true;
    }
    if ((x = leat_match_cut(at->value, &axis, &start))) {
        at->starts[axis] += start;
        at->value = x;
        return true;
    }
    if ((x = leat_match_squeezing(at->value, axes)))
        return move_to(at, x, axes);
    return undo_transpose(at) || undo_gather(at);
}

/* ---- Heads side by side ---- */

/* Whether the value is [batch, length, width] once reshaped, with the heads among its columns. */
static bool has_heads_last(const trail *at, const leat_dim sizes[ROLE_COUNT], leat_heads *heads,
                           int64_t *width) {
    const leat_type *type = &at->value->type;
    leat_dim row = leat_dim_div(leat_type_count(type), leat_dim_mul(sizes[BATCH], sizes[LENGTH]));
    leat_dim strides[ROLE_COUNT] = {leat_dim_mul(sizes[LENGTH], row), sizes[DEPTH], row,
                                    leat_dim_of(1)};
    leat_dim offset = leat_dim_of(0);

    for (int axis = 0; axis < type->rank; axis++) {
        leat_dim stride = leat_dim_product(type->dims + axis + 1, type->rank - axis - 1);
        int role = at->roles[axis];
        if (role != NO_ROLE && !leat_dim_is(sizes[role], 1) &&
            !leat_dim_equal(stride, strides[role]))
            return false;
        offset = leat_dim_add(offset, leat_dim_mul(stride, leat_dim_of(at->starts[axis])));
    }

    leat_dim end = leat_dim_add(offset, leat_dim_mul(sizes[HEAD], sizes[DEPTH]));
    if (!leat_dim_is_number(sizes[HEAD]) || !leat_dim_is_number(sizes[DEPTH]) ||
        !leat_dim_is_number(row) || !leat_dim_is_number(end) || end.number > row.number ||
        end.number == offset.number ||
        !leat_dim_equal(leat_dim_mul(strides[BATCH], sizes[BATCH]), leat_type_count(type)))
        return false;

    *heads = (leat_heads){sizes[HEAD].number, offset.number, sizes[DEPTH].number};
    *width = row.number;
    return true;
}

/* From there on, the columns stay columns through any view, and a cut among them. */
static leat_value *widen(leat_value *value, leat_heads *heads, int64_t *width) {
    for (;;) {
        int axis;
        int64_t start;
        leat_value *x = leat_match_view(value);
        if (!x) {
            x = leat_match_cut(value, &axis, &start);
            if (!x || axis + 1 < x->type.rank || !leat_dim_is(value->type.dims[axis], *width))
                return value;
            heads->offset += start;
            *width = x->type.dims[axis].number;
        }
        value = x;
    }
}

static leat_value *emit_as(leat_editor *editor, leat_value *value, leat_type type) {
    return !value || leat_type_same_shape(&value->type, &type)
               ? value
               : leat_emit_reshape(editor, value, type.dims, type.rank);
}

leat_value *leat_emit_heads(leat_editor *editor, leat_value *value, bool is_turned,
                            leat_heads *heads, float *scale) {
    int rank = value->type.rank;
    trail at = {value, {BATCH, HEAD}, .scale = 1}, found = {0};
    at.roles[rank - 2] = is_turned ? DEPTH : LENGTH;
    at.roles[rank - 1] = is_turned ? LENGTH : DEPTH;
    leat_dim sizes[ROLE_COUNT] = {[HEAD] = leat_dim_of(1)};
    for (int axis = 0; axis < rank; axis++)
        sizes[at.roles[axis]] = value->type.dims[axis];

    int64_t width = 0;
    *heads = (leat_heads){0};
    do
        found = has_heads_last(&at, sizes, heads, &width) ? at : found;
    while (go_back(&at, scale != NULL));

    if (found.value) {
        if (scale)
            *scale *= found.scale;
        value = widen(found.value, heads, &width);
        return emit_as(editor, value,
                       (leat_type){LEAT_FLOAT32, 3,
                                   .dims = {sizes[BATCH], sizes[LENGTH], leat_dim_of(width)}});
    }

    float factor;
    for (leat_value *x; scale && (x = leat_match_factor(value, &factor)); value = x)
        *scale *= factor;
    if (is_turned)
        value = leat_emit_transpose(
            editor, value, rank == ROLE_COUNT ? (int64_t[]){0, 1, 3, 2} : (int64_t[]){0, 2, 1},
            rank);
    return emit_as(editor, value,
                   (leat_type){LEAT_FLOAT32, ROLE_COUNT,
                               .dims = {sizes[BATCH], sizes[HEAD], sizes[LENGTH], sizes[DEPTH]}});
}
