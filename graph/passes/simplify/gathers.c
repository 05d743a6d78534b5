/* Gathers and scatters whose indices only count become operators that leave the first axis alone.
 */
#include "graph/passes/emit.h"
#include "graph/passes/passes.h"
#include "graph/passes/simplify/counting.h"

#include <string.h>

/* Whether the indices go from 0 to `count` - 1 over their axes from `*axis` on, which is moved past
 * those, and do not change along any other. */
static bool counts_to(const leat_value *indices, leat_dim count, int *axis) {
    const leat_type *type = &indices->type;
    leat_counting found;
    if (!leat_match_counting(indices, &found) || !leat_dim_is(found.first, 0))
        return false;

    int first = *axis;
    while (*axis < type->rank &&
           !leat_dim_equal(leat_dim_product(type->dims + first, *axis - first), count))
        ++*axis;

    bool counts = leat_dim_equal(leat_dim_product(type->dims + first, *axis - first), count);
    for (int i = 0; counts && i < type->rank; i++)
        counts = leat_dim_is(type->dims[i], 1) ||
                 leat_dim_equal(found.slopes[i],
                                i >= first && i < *axis
                                    ? leat_dim_product(type->dims + i + 1, *axis - i - 1)
                                    : leat_dim_of(0));
    return counts;
}

/* ---- All of the data, in order ---- */

static bool takes_all(const leat_node *node, const leat_node *tuples) {
    const leat_type *data = &node->inputs[0]->type;
    int axis = 0;
    bool takes = leat_dim_equal(leat_type_count(&node->outputs[0]->type), leat_type_count(data));
    if (!tuples)
        return takes && counts_to(node->inputs[1], data->dims[0], &axis);

    for (size_t i = 0; takes && i < tuples->input_count; i++)
        takes = counts_to(tuples->inputs[i], data->dims[i], &axis);
    return takes;
}

/* ---- The same columns of each row ---- */

static leat_value *emit_scalar(leat_editor *editor, leat_dim number) {
    return leat_emit_known(editor, &(leat_type){LEAT_INT64, .elements = &number});
}

/* Where the indices move along one axis after their first, that one; else 0. */
static int find_column_axis(const leat_type *type, const leat_counting *counting) {
    int found = 0;
    for (int axis = 1; axis < type->rank; axis++) {
        if (leat_dim_is(type->dims[axis], 1))
            continue;
        if (found || !leat_dim_is(counting->slopes[axis], 1))
            return 0;
        found = axis;
    }
    return found;
}

/* `rows` is the data with an axis of rows and one of columns. */
static leat_value *take_columns(leat_editor *editor, leat_value *rows, leat_dim first,
                                leat_dim count) {
    leat_value *columns = LEAT_APPLY(editor, "Range", emit_scalar(editor, first),
                                     emit_scalar(editor, leat_dim_add(first, count)),
                                     emit_scalar(editor, leat_dim_of(1)));
    return LEAT_ALONG(editor, "Gather", 1, rows, columns);
}

/* The data is flat, and an index is row * width + column. A column past the width is out of bounds
 * in the last row, so both forms fail on it. */
static leat_value *gather_from_flat(leat_editor *editor, const leat_node *node) {
    const leat_type *data = &node->inputs[0]->type, *indices = &node->inputs[1]->type;
    leat_counting counting;
    int axis =
        leat_match_counting(node->inputs[1], &counting) ? find_column_axis(indices, &counting) : 0;
    if (axis == 0 || data->rank == LEAT_MAX_RANK ||
        !leat_dim_at_most(leat_dim_of(0), counting.first) ||
        !leat_dim_at_most(leat_dim_of(0), counting.slopes[0]) ||
        !leat_dim_equal(leat_dim_mul(indices->dims[0], counting.slopes[0]), data->dims[0]))
        return NULL;

    leat_dim dims[LEAT_MAX_RANK] = {indices->dims[0], counting.slopes[0]};
    memcpy(dims + 2, data->dims + 1, (size_t)(data->rank - 1) * sizeof *dims);
    leat_value *rows = leat_emit_reshape(editor, node->inputs[0], dims, data->rank + 1);
    return take_columns(editor, rows, counting.first, indices->dims[axis]);
}

static leat_value *gather_by_tuples(leat_editor *editor, const leat_node *node,
                                    const leat_node *tuples) {
    leat_counting counting;
    int row_axes = 0;
    if (tuples->input_count != 2 ||
        !counts_to(tuples->inputs[0], node->inputs[0]->type.dims[0], &row_axes) || row_axes != 1 ||
        !leat_match_counting(tuples->inputs[1], &counting) || !leat_dim_is(counting.slopes[0], 0))
        return NULL;

    const leat_type *indices = &tuples->inputs[1]->type;
    int axis = find_column_axis(indices, &counting);
    return axis ? take_columns(editor, node->inputs[0], counting.first, indices->dims[axis]) : NULL;
}

/* ---- Writing over the start of one axis ---- */

static leat_value *scatter_to_start(leat_editor *editor, const leat_node *node,
                                    const leat_node *tuples) {
    leat_value *data = node->inputs[0], *updates = node->inputs[2];
    const leat_attribute *reduction = leat_node_attribute(node, "reduction");
    if ((reduction && strcmp(reduction->string, "none") != 0) ||
        updates->type.rank != data->type.rank || !leat_type_is_known(&updates->type))
        return NULL;

    int shorter = -1;
    for (int i = 0, axis = 0; i < data->type.rank; i++, axis = i) {
        leat_dim count = updates->type.dims[i], size = data->type.dims[i];
        if ((size_t)i < tuples->input_count && !counts_to(tuples->inputs[i], count, &axis))
            return NULL;
        if (leat_dim_equal(count, size))
            continue;
        if (shorter >= 0 || (size_t)i >= tuples->input_count || !leat_dim_at_most(count, size))
            return NULL;
        shorter = i;
    }
    if (shorter < 0)
        return updates;

    leat_value *rest =
        leat_emit_slice(editor, data, shorter, leat_emit_size(editor, updates, shorter), NULL);
    return LEAT_ALONG(editor, "Concat", shorter, updates, rest);
}

/* With the result's elements, in any shape. */
static leat_value *simpler_form(leat_editor *editor, const leat_node *node) {
    if (leat_node_is(node, "Gather") && leat_node_int(node, "axis", 0) == 0)
        return takes_all(node, NULL) ? node->inputs[0] : gather_from_flat(editor, node);

    bool gathers = leat_node_is(node, "GatherND") && leat_node_int(node, "batch_dims", 0) == 0;
    const leat_node *tuples =
        gathers || leat_node_is(node, "ScatterND") ? leat_match_tuples(node->inputs[1]) : NULL;
    if (!tuples)
        return NULL;
    if (!gathers)
        return scatter_to_start(editor, node, tuples);
    return takes_all(node, tuples) ? node->inputs[0] : gather_by_tuples(editor, node, tuples);
}

void leat_simplify_gather(leat_editor *editor, const leat_node *node) {
    const leat_type *output = &node->outputs[0]->type;
    leat_value *simpler = leat_type_is_known(output) ? simpler_form(editor, node) : NULL;
    if (simpler)
        leat_replace(editor, node->outputs[0],
                     leat_emit_reshape(editor, simpler, output->dims, output->rank));
}
