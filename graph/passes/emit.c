#include "graph/passes/emit.h"

#include <string.h>

const leat_type *leat_type_of(const leat_value *value) {
    static const leat_type unknown;
    return value ? &value->type : &unknown;
}

leat_attribute leat_float_attribute(const char *name, float real) {
    return (leat_attribute){name, LEAT_ATTRIBUTE_FLOAT, .real = real};
}

const leat_node *leat_emit_twin(leat_editor *editor, leat_value *const *inputs) {
    const leat_node *model = editor->node;
    leat_node_spec spec = {model->op,
                           model->opset,
                           model->name,
                           inputs,
                           model->input_count,
                           model->attributes,
                           model->attribute_count,
                           model->output_count,
                           model->params};
    return leat_emit_node(editor, &spec);
}

leat_value *leat_emit_cast(leat_editor *editor, leat_value *x, leat_dtype dtype) {
    if (!x || x->type.dtype == dtype)
        return x;
    return leat_emit(editor, "Cast", &x, 1, LEAT_ATTRIBUTES(leat_int_attribute("to", dtype)));
}

leat_value *leat_emit_add(leat_editor *editor, leat_value *x, leat_value *optional) {
    return optional ? LEAT_APPLY(editor, "Add", x, optional) : x;
}

leat_value *leat_emit_scaled(leat_editor *editor, leat_value *x, float factor) {
    return x && factor != 1 ? LEAT_APPLY(editor, "Mul", x, leat_emit_number(editor, x, factor)) : x;
}

/* ---- Constants ---- */

leat_value *leat_emit_number(leat_editor *editor, const leat_value *like, double number) {
    leat_dtype dtype = leat_type_of(like)->dtype;
    leat_value *scalar = leat_emit_constant(editor, &(leat_type){.dtype = dtype});
    if (scalar)
        leat_store_double(dtype, scalar->tensor->array.data, 0, number);
    return scalar;
}

leat_value *leat_emit_ints(leat_editor *editor, const int64_t *items, size_t count) {
    leat_type type = {LEAT_INT64, 1, .dims = {leat_dim_of((int64_t)count)}};
    leat_value *list = leat_emit_constant(editor, &type);
    if (list && count > 0)
        memcpy(list->tensor->array.data, items, count * sizeof *items);
    return list;
}

/* ---- Sizes and shapes ---- */

leat_value *leat_emit_size(leat_editor *editor, leat_value *x, int axis) {
    return leat_emit(editor, "Shape", &x, 1,
                     LEAT_ATTRIBUTES(leat_int_attribute("start", axis),
                                     leat_int_attribute("end", axis == -1 ? INT64_MAX : axis + 1)));
}

leat_value *leat_emit_positions(leat_editor *editor, leat_value *size) {
    leat_value *zero = leat_emit_number(editor, size, 0), *one = leat_emit_number(editor, size, 1);
    return LEAT_APPLY(editor, "Range", zero, leat_emit_shaped(editor, size, NULL, 0), one);
}

static leat_value *reshape(leat_editor *editor, leat_value *x, leat_value *shape) {
    return leat_emit(editor, "Reshape", LEAT_VALUES(x, shape),
                     LEAT_ATTRIBUTES(leat_int_attribute("allowzero", 1)));
}

leat_value *leat_emit_shaped(leat_editor *editor, leat_value *x, leat_value *const *sizes,
                             size_t rank) {
    leat_attribute axis = leat_int_attribute("axis", 0);
    return reshape(editor, x,
                   rank > 0 ? leat_emit(editor, "Concat", sizes, rank, &axis, 1)
                            : leat_emit_ints(editor, NULL, 0));
}

leat_value *leat_emit_shaped_like(leat_editor *editor, leat_value *x, leat_value *model) {
    return reshape(editor, x, LEAT_APPLY(editor, "Shape", model));
}

leat_value *leat_emit_column(leat_editor *editor, leat_value *x, int count) {
    static const int64_t last_axes[LEAT_MAX_RANK] = {-1, -2, -3, -4, -5, -6, -7, -8};
    if (!x || count <= 0)
        return x;
    return LEAT_APPLY(editor, "Unsqueeze", x, leat_emit_ints(editor, last_axes, (size_t)count));
}

leat_value *leat_emit_slice(leat_editor *editor, leat_value *x, int axis, leat_value *start,
                            leat_value *end) {
    end = end ? end : leat_emit_int(editor, INT64_MAX);
    return LEAT_APPLY(editor, "Slice", x, start, end, leat_emit_int(editor, axis));
}

leat_value *leat_emit_checked(leat_editor *editor, leat_value *indices, leat_value *x, int axis) {
    indices = leat_emit_cast(editor, indices, LEAT_INT64);
    return LEAT_APPLY(editor, "CheckIndices", indices, leat_emit_size(editor, x, axis));
}

leat_value *leat_emit_rows(leat_editor *editor, leat_value *table, leat_value *ids) {
    return LEAT_APPLY(editor, "Gather", table, leat_emit_checked(editor, ids, table, 0));
}

leat_value *leat_emit_reduced(leat_editor *editor, const char *op_name, leat_value *x,
                              leat_value *axes) {
    return leat_emit(editor, op_name, LEAT_VALUES(x, axes),
                     LEAT_ATTRIBUTES(leat_int_attribute("keepdims", 0)));
}
