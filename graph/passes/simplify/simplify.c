#include "graph/passes/emit.h"
#include "graph/passes/match.h"
#include "graph/passes/passes.h"

#include <math.h>

enum {
    RANGE_INPUT_COUNT = 3,

    /* They hold the sizes of real inputs exactly. */
    SIZE_DTYPES = LEAT_ONLY(LEAT_INT32) | LEAT_ONLY(LEAT_FLOAT32) | LEAT_ONLY(LEAT_FLOAT64)
};

static bool all_elements_known(const leat_type *type) {
    if (!type->elements)
        return false;
    for (int64_t i = 0; i < leat_type_count(type).number; i++)
        if (!leat_dim_is_known(type->elements[i]))
            return false;
    return true;
}

static bool does_nothing(const leat_node *node) {
    const leat_type *input = &node->inputs[0]->type, *output = &node->outputs[0]->type;
    if (leat_node_is(node, "Identity"))
        return true;
    if (leat_node_is(node, "Dropout")) /* a third input could ask for training */
        return node->input_count < 3;
    if (leat_node_is(node, "Cast") || leat_node_is(node, "CastLike"))
        return input->dtype == output->dtype && input->dtype != LEAT_DTYPE_UNKNOWN;
    return (node->op->facts & LEAT_OP_VIEW || leat_node_is(node, "Expand")) &&
           leat_type_same_shape(input, output);
}

static leat_dim whole_number_of(const leat_value *value) {
    const leat_value *size = leat_match_cast_size(value);
    if (size)
        return leat_type_element(&size->type, 0);

    const leat_type *type = leat_type_of(value);
    double number = type->data ? leat_load_double(type->dtype, type->data, 0) : NAN;
    bool is_whole = fabs(number) <= INT32_MAX && number == floor(number);
    return is_whole ? leat_dim_of((int64_t)number) : leat_dim_unknown();
}

/* A Range over positions has a length that only a run can tell, unless it counts in int64. */
static leat_value *count_in_int64(leat_editor *editor, const leat_node *node) {
    const leat_type *output = &node->outputs[0]->type;
    leat_dim numbers[RANGE_INPUT_COUNT];
    bool is_whole = leat_dtype_in(output->dtype, SIZE_DTYPES) && !leat_type_is_known(output);
    for (size_t i = 0; is_whole && i < RANGE_INPUT_COUNT; i++) {
        numbers[i] = whole_number_of(node->inputs[i]);
        is_whole = leat_dim_is_known(numbers[i]);
    }
    if (!is_whole)
        return NULL;

    leat_value *inputs[RANGE_INPUT_COUNT];
    for (size_t i = 0; i < RANGE_INPUT_COUNT; i++)
        inputs[i] = leat_emit_known(editor, &(leat_type){LEAT_INT64, .elements = &numbers[i]});
    leat_value *range = leat_emit(editor, "Range", inputs, RANGE_INPUT_COUNT, LEAT_NO_ATTRIBUTES);
    return leat_emit_cast(editor, range, output->dtype);
}

void leat_simplify(leat_editor *editor, const leat_node *node) {
    leat_value *output = node->outputs[0];
    leat_value *viewed = leat_match_view(leat_match_view(output)); /* one view may undo another */
    if (leat_node_input(node, 0) && does_nothing(node))
        leat_replace(editor, output, node->inputs[0]);
    else if (viewed && leat_type_same_shape(&viewed->type, &output->type))
        leat_replace(editor, output, viewed);
    else if (node->op->facts & LEAT_OP_PURE && all_elements_known(&output->type))
        leat_replace(editor, output, leat_emit_known(editor, &output->type));
    else if (leat_node_is(node, "Range"))
        leat_replace(editor, output, count_in_int64(editor, node));
}
