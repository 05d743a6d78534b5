/* Einsum. The operands are taken from the left, two at a time, and a label is summed over as soon
 * as neither the output nor a later operand has it. */
#include "graph/passes/expand/expand.h"

#include "kernels/ops/composite/einsum.h"

typedef struct operand {
    leat_value *value;
    leat_subscripts axes;
} operand;

static int axis_of(const leat_subscripts *axes, int label) {
    int axis = 0;
    while (axis < axes->rank && axes->labels[axis] != label)
        axis++;
    return axis;
}

/* Appends those of `from` that are in the set, in their order. */
static void append(leat_subscripts *to, const leat_subscripts *from, leat_labels set) {
    for (int axis = 0; axis < from->rank; axis++)
        if (set & leat_label(from->labels[axis]))
            to->labels[to->rank++] = from->labels[axis];
}

static leat_value *size_of(leat_editor *editor, operand x, int label) {
    return leat_emit_size(editor, x.value, axis_of(&x.axes, label));
}

/* ---- One operand ---- */

/* `order` has each of its labels, and may have others. */
static operand arranged(leat_editor *editor, operand x, const leat_subscripts *order) {
    operand y = {0};
    append(&y.axes, order, leat_labels_of(&x.axes));

    int64_t perm[LEAT_MAX_RANK];
    bool moves = false;
    for (int axis = 0; axis < y.axes.rank; axis++) {
        perm[axis] = axis_of(&x.axes, y.axes.labels[axis]);
        moves |= perm[axis] != axis;
    }
    y.value = moves ? leat_emit_transpose(editor, x.value, perm, y.axes.rank) : x.value;
    return y;
}

/* The two axes go last and become one, in which the diagonal is evenly spaced. */
static operand diagonal(leat_editor *editor, operand x, int first, int second) {
    operand y = {0};
    int64_t perm[LEAT_MAX_RANK];
    leat_value *sizes[LEAT_MAX_RANK];
    for (int axis = 0; axis < x.axes.rank; axis++) {
        if (axis == first || axis == second)
            continue;
        perm[y.axes.rank] = axis;
        sizes[y.axes.rank] = leat_emit_size(editor, x.value, axis);
        y.axes.labels[y.axes.rank++] = x.axes.labels[axis];
    }

    leat_value *side = leat_emit_size(editor, x.value, first);
    perm[y.axes.rank] = first;
    perm[y.axes.rank + 1] = second;
    sizes[y.axes.rank] = LEAT_APPLY(editor, "Mul", side, side);
    y.axes.labels[y.axes.rank++] = x.axes.labels[first];

    leat_value *flat = leat_emit_transpose(editor, x.value, perm, x.axes.rank);
    flat = leat_emit_shaped(editor, flat, sizes, (size_t)y.axes.rank);
    leat_value *step = LEAT_APPLY(editor, "Add", side, leat_emit_int(editor, 1));
    leat_value *picks = LEAT_APPLY(editor, "Mul", leat_emit_positions(editor, side), step);
    y.value = LEAT_ALONG(editor, "Gather", -1, flat, picks);
    return y;
}

static operand without_repeats(leat_editor *editor, operand x) {
    for (int axis = 0; axis < x.axes.rank; axis++) {
        int first = axis_of(&x.axes, x.axes.labels[axis]);
        if (first < axis)
            return without_repeats(editor, diagonal(editor, x, first, axis));
    }
    return x;
}

static operand summed_to(leat_editor *editor, operand x, leat_labels kept) {
    int64_t axes[LEAT_MAX_RANK];
    size_t count = 0;
    for (int axis = 0; axis < x.axes.rank; axis++)
        if (!(kept & leat_label(x.axes.labels[axis])))
            axes[count++] = axis;
    if (count == 0)
        return x;

    operand y = {.value = leat_emit_reduced(editor, "ReduceSum", x.value,
                                            leat_emit_ints(editor, axes, count))};
    append(&y.axes, &x.axes, kept);
    return y;
}

/* ---- Two operands ---- */

/* MatMul does not broadcast what it sums over, so that is done first wherever it may be needed. */
static operand stretched(leat_editor *editor, operand x, operand other, leat_labels inner) {
    leat_value *sizes[LEAT_MAX_RANK];
    bool may_grow = false;
    for (int axis = 0; axis < x.axes.rank; axis++) {
        int label = x.axes.labels[axis];
        bool may_differ =
            inner & leat_label(label) &&
            !leat_dim_equal(leat_type_of(x.value)->dims[axis],
                            leat_type_of(other.value)->dims[axis_of(&other.axes, label)]);
        sizes[axis] = may_differ ? size_of(editor, other, label) : leat_emit_int(editor, 1);
        may_grow |= may_differ;
    }

    leat_attribute along = leat_int_attribute("axis", 0);
    if (may_grow)
        x.value = LEAT_APPLY(editor, "Expand", x.value,
                             leat_emit(editor, "Concat", sizes, (size_t)x.axes.rank, &along, 1));
    return x;
}

/* As [batch..., rows, columns], where the last two each stand for any number of axes. */
static leat_value *as_matrices(leat_editor *editor, operand x, const leat_subscripts *batch,
                               const leat_subscripts *rows, const leat_subscripts *columns) {
    leat_subscripts order = *batch;
    append(&order, rows, UINT64_MAX);
    append(&order, columns, UINT64_MAX);

    leat_value *sizes[LEAT_MAX_RANK];
    for (int axis = 0; axis < batch->rank; axis++)
        sizes[axis] = size_of(editor, x, order.labels[axis]);
    sizes[batch->rank] = sizes[batch->rank + 1] = leat_emit_int(editor, 1);
    for (int axis = batch->rank; axis < order.rank; axis++) {
        leat_value **size = &sizes[batch->rank + (axis >= batch->rank + rows->rank)];
        *size = LEAT_APPLY(editor, "Mul", *size, size_of(editor, x, order.labels[axis]));
    }
    return leat_emit_shaped(editor, arranged(editor, x, &order).value, sizes,
                            (size_t)batch->rank + 2);
}

static operand contracted(leat_editor *editor, operand a, operand b, leat_labels summed) {
    leat_labels in_a = leat_labels_of(&a.axes), in_b = leat_labels_of(&b.axes);
    leat_subscripts batch = {0}, rows = {0}, inner = {0}, columns = {0};
    append(&batch, &a.axes, in_b & ~summed);
    append(&rows, &a.axes, ~in_b);
    append(&inner, &a.axes, summed);
    append(&columns, &b.axes, ~in_a);

    leat_value *left = as_matrices(editor, stretched(editor, a, b, summed), &batch, &rows, &inner);
    leat_value *right =
        as_matrices(editor, stretched(editor, b, a, summed), &batch, &inner, &columns);
    operand y = {LEAT_APPLY(editor, "MatMul", left, right), batch};
    append(&y.axes, &rows, UINT64_MAX);
    append(&y.axes, &columns, UINT64_MAX);

    leat_value *sizes[LEAT_MAX_RANK];
    for (int axis = 0; axis < y.axes.rank; axis++) {
        int label = y.axes.labels[axis];
        sizes[axis] = size_of(editor,
                              axis < batch.rank          ? y
                              : in_a & leat_label(label) ? a
                                                         : b,
                              label);
    }
    y.value = leat_emit_shaped(editor, y.value, sizes, (size_t)y.axes.rank);
    return y;
}

/* With an axis of size 1 for each label of `order` that it lacks. */
static leat_value *lined_up(leat_editor *editor, operand x, const leat_subscripts *order) {
    int64_t lacking[LEAT_MAX_RANK];
    size_t count = 0;
    for (int axis = 0; axis < order->rank; axis++)
        if (axis_of(&x.axes, order->labels[axis]) == x.axes.rank)
            lacking[count++] = axis;

    leat_value *value = arranged(editor, x, order).value;
    return count ? LEAT_APPLY(editor, "Unsqueeze", value, leat_emit_ints(editor, lacking, count))
                 : value;
}

static operand combined(leat_editor *editor, operand a, operand b, leat_labels kept) {
    a = summed_to(editor, a, kept | leat_labels_of(&b.axes));
    b = summed_to(editor, b, kept | leat_labels_of(&a.axes));

    leat_labels in_a = leat_labels_of(&a.axes), in_b = leat_labels_of(&b.axes);
    leat_labels summed = in_a & in_b & ~kept;
    if (__builtin_popcountll((in_a | in_b) & kept) > LEAT_MAX_RANK ||
        (summed && __builtin_popcountll(in_a & in_b & kept) + 2 > LEAT_MAX_RANK))
        return (operand){
            .value = leat_decline(editor, "a step of it has more than %d axes", LEAT_MAX_RANK)};
    if (summed)
        return contracted(editor, a, b, summed);

    operand y = {.axes = a.axes};
    append(&y.axes, &b.axes, ~in_a);
    leat_value *left = lined_up(editor, a, &y.axes);
    y.value = LEAT_APPLY(editor, "Mul", left, lined_up(editor, b, &y.axes));
    return y;
}

static leat_value *expand_einsum(leat_editor *editor, const leat_node *node) {
    leat_equation equation = {0};
    for (size_t i = 0; i < node->input_count; i++)
        equation.inputs[i].rank = node->inputs[i]->type.rank;
    const char *text = leat_composite_setting(node->params, "equation")->string;
    leat_edit_ok(editor, leat_equation_parse(&equation, text, node->input_count, editor->error));

    operand result = {0};
    for (size_t i = 0; i < node->input_count && editor->status == LEAT_OK; i++) {
        leat_labels kept = leat_labels_of(&equation.output);
        for (size_t later = i + 1; later < node->input_count; later++)
            kept |= leat_labels_of(&equation.inputs[later]);

        operand next = without_repeats(editor, (operand){node->inputs[i], equation.inputs[i]});
        result = i == 0 ? summed_to(editor, next, kept) : combined(editor, result, next, kept);
    }
    return arranged(editor, result, &equation.output).value;
}

const leat_expansion leat_einsum_expansions[] = {
    {"Einsum", .expand = expand_einsum},
    {0},
};
