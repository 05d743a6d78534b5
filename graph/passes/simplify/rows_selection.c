/* Finding a selection of rows, and making the same one from another value. */
#include "graph/passes/emit.h"
#include "graph/passes/simplify/rows.h"
#include "graph/tuning.h"
#include "kernels/rules.h"

/* A Slice's lists: the inputs after its data or, in old opsets, attributes. */
enum {
    STARTS = 1,
    ENDS,
    AXES,
    STEPS
};

static const char *const list_names[] = {
    [STARTS] = "starts", [ENDS] = "ends", [AXES] = "axes", [STEPS] = "steps"};

/* ---- Matching ---- */

static bool match_gather(const leat_node *node, leat_selection *found) {
    found->axis = leat_resolve_axis(leat_node_int(node, "axis", 0), node->inputs[0]->type.rank);
    found->indices = node->inputs[1];
    found->count = leat_type_count(&found->indices->type);
    return leat_dim_is_number(found->count);
}

static leat_dim list_length(const leat_node *node, size_t list) {
    const leat_attribute *attribute = leat_node_attribute(node, list_names[list]);
    const leat_value *input = leat_node_input(node, list);
    return input ? leat_type_count(&input->type)
                 : leat_dim_of(attribute ? (int64_t)attribute->ints.count : 0);
}

static leat_dim list_item(const leat_node *node, size_t list, int64_t index, int64_t fallback) {
    const leat_attribute *attribute = leat_node_attribute(node, list_names[list]);
    if (leat_dim_is(list_length(node, list), 0))
        return leat_dim_of(fallback);
    return attribute ? leat_dim_of(attribute->ints.items[index])
                     : leat_type_element(&node->inputs[list]->type, (size_t)index);
}

/* It may name other axes too, if it leaves them whole. Its output's shape is known, and so are its
 * lists. */
static bool match_slice(const leat_node *node, leat_selection *found) {
    const leat_type *x = &node->inputs[0]->type, *y = &node->outputs[0]->type;
    int cut_count = 0;
    for (int64_t i = 0; i < list_length(node, STARTS).number; i++) {
        int axis = leat_resolve_axis(list_item(node, AXES, i, i).number, x->rank);
        leat_dim step = list_item(node, STEPS, i, 1);
        if (leat_dim_is(step, 1) && leat_dim_equal(x->dims[axis], y->dims[axis]))
            continue;

        cut_count++;
        *found =
            (leat_selection){axis, .count = y->dims[axis], .start = list_item(node, STARTS, i, 0),
                             .end = list_item(node, ENDS, i, 0), .step = step};
    }
    return cut_count == 1;
}

static void make_typical(leat_dim symbol, void *context) {
    leat_dim *dim = context;
    *dim = leat_dim_substitute(*dim, symbol, leat_dim_of(LEAT_TYPICAL_FREE_SIZE));
}

/* With a typical number for each free size. */
static leat_dim typical(leat_dim dim) {
    leat_dim_visit_symbols(dim, make_typical, &dim);
    return dim;
}

static bool keeps_few(const leat_selection *selection) {
    leat_dim count = typical(selection->count), size = typical(selection->size);
    return leat_dim_is_number(count) && leat_dim_is_number(size) && count.number > 0 &&
           count.number <= size.number / LEAT_LEAST_ROWS_PER_SELECTED;
}

bool leat_match_selection(const leat_node *node, leat_selection *found) {
    bool gathers = leat_node_is(node, "Gather");
    if (!(gathers || leat_node_is(node, "Slice")) || !leat_type_is_known(&node->outputs[0]->type))
        return false;

    *found = (leat_selection){0};
    if (!(gathers ? match_gather(node, found) : match_slice(node, found)))
        return false;
    found->size = node->inputs[0]->type.dims[found->axis];
    return keeps_few(found);
}

/* ---- Selecting ---- */

leat_dim leat_selected_size(const leat_selection *selection, leat_dim size) {
    if (leat_dim_equal(size, selection->size))
        return selection->count;

    leat_dim groups = leat_dim_div(size, selection->size);
    return leat_dim_equal(leat_dim_mul(groups, selection->size), size)
               ? leat_dim_mul(groups, selection->count)
               : leat_dim_unknown();
}

static leat_value *emit_list(leat_editor *editor, leat_dim item) {
    return leat_emit_known(editor,
                           &(leat_type){LEAT_INT64, 1, {leat_dim_of(1)}, .elements = &item});
}

static leat_value *emit_index_list(leat_editor *editor, const leat_selection *selection) {
    const leat_type *type = &selection->indices->type;
    if (type->rank == 1)
        return selection->indices;
    if (type->rank == 0 && leat_dim_is_known(leat_type_element(type, 0)))
        return emit_list(editor, leat_type_element(type, 0));
    return leat_emit_reshape(editor, selection->indices, &selection->count, 1);
}

/* The rows are all of that axis. */
static leat_value *emit_along(leat_editor *editor, const leat_selection *selection, leat_value *x,
                              int axis) {
    if (selection->indices)
        return LEAT_ALONG(editor, "Gather", axis, x, emit_index_list(editor, selection));

    leat_value *start = emit_list(editor, selection->start);
    leat_value *end = emit_list(editor, selection->end);
    leat_value *step = emit_list(editor, selection->step);
    return LEAT_APPLY(editor, "Slice", x, start, end, leat_emit_int(editor, axis), step);
}

leat_value *leat_emit_as_selected(leat_editor *editor, const leat_selection *selection,
                                  leat_value *x, leat_type whole, int axis) {
    whole.dims[axis] = leat_selected_size(selection, whole.dims[axis]);
    return leat_emit_reshape(editor, x, whole.dims, whole.rank);
}

leat_value *leat_emit_selected(leat_editor *editor, const leat_selection *selection, leat_value *x,
                               int axis) {
    if (!x || leat_dim_equal(x->type.dims[axis], selection->size))
        return emit_along(editor, selection, x, axis);

    leat_dim parted[LEAT_MAX_RANK];
    for (int i = 0; i < x->type.rank; i++)
        parted[i + (i > axis)] = x->type.dims[i];
    parted[axis] = leat_dim_div(x->type.dims[axis], selection->size);
    parted[axis + 1] = selection->size;

    leat_value *rows = leat_emit_reshape(editor, x, parted, x->type.rank + 1);
    rows = emit_along(editor, selection, rows, axis + 1);
    return leat_emit_as_selected(editor, selection, rows, x->type, axis);
}
