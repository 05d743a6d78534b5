/* Exporters spell unbind, chunk and split as a sequence that is taken apart at once. Taking each
 * item from where it came keeps its type known, and so lets what follows be fused and planned. */
#include "graph/passes/passes.h"
#include "kernels/rules.h"

/* The part is [begin, end) along the axis. */
typedef struct stretch {
    leat_dim begin, end;
} stretch;

static leat_value *emit_number(leat_editor *editor, leat_dim number, int rank) {
    return leat_emit_known(editor,
                           &(leat_type){LEAT_INT64, rank, {leat_dim_of(1)}, .elements = &number});
}

/* A position may count from the end. False if it is outside, which the run is left to report. */
static bool resolve(int64_t *position, int64_t count) {
    *position += *position < 0 ? count : 0;
    return *position >= 0 && *position < count;
}

static bool find_even_part(leat_dim size, leat_dim length, int64_t position, stretch *part) {
    leat_dim count = leat_dim_div_up(length, size);
    if (!leat_dim_is_number(size) || size.number < 1 || !leat_dim_is_number(count) ||
        !resolve(&position, count.number))
        return false;
    part->begin = leat_dim_mul(size, leat_dim_of(position));
    part->end = leat_dim_add(part->begin, size);
    return leat_dim_is_known(part->end);
}

static bool find_listed_part(const leat_type *sizes, leat_dim length, int64_t position,
                             stretch *part) {
    if (!leat_type_is_trackable(sizes) || !resolve(&position, sizes->dims[0].number))
        return false;

    leat_dim total = leat_dim_of(0);
    for (int64_t i = 0; i < sizes->dims[0].number; i++) {
        leat_dim size = leat_type_element(sizes, (size_t)i), begin = total;
        if (!leat_dim_at_most(leat_dim_of(0), size))
            return false;
        total = leat_dim_add(total, size);
        if (i == position)
            *part = (stretch){begin, total};
    }
    return leat_dim_equal(total, length);
}

/* NULL if only a run can tell which part it is. */
static leat_value *take_part(leat_editor *editor, const leat_node *split, int64_t position) {
    leat_value *whole = split->inputs[0], *given = leat_node_input(split, 1);
    int axis = leat_resolve_axis(leat_node_int(split, "axis", 0), whole->type.rank);
    if (!given || (given->type.rank == 0 && leat_dim_is(leat_type_element(&given->type, 0), 1))) {
        int rank = leat_node_int(split, "keepdims", 1) != 0;
        return leat_emit(editor, "Gather",
                         LEAT_VALUES(whole, emit_number(editor, leat_dim_of(position), rank)),
                         LEAT_ATTRIBUTES(leat_int_attribute("axis", axis)));
    }

    stretch part = {0};
    const leat_type *sizes = &given->type;
    leat_dim length = whole->type.dims[axis];
    if (!(sizes->rank == 0 ? find_even_part(leat_type_element(sizes, 0), length, position, &part)
                           : find_listed_part(sizes, length, position, &part)))
        return NULL;

    leat_value *begin = emit_number(editor, part.begin, 1);
    leat_value *end = emit_number(editor, part.end, 1);
    leat_value *axes = emit_number(editor, leat_dim_of(axis), 1);
    return leat_emit(editor, "Slice", LEAT_VALUES(whole, begin, end, axes), LEAT_NO_ATTRIBUTES);
}

void leat_trace_item(leat_editor *editor, const leat_node *node) {
    if (!leat_node_is(node, "SequenceAt") || node->inputs[0]->type.dtype != LEAT_SEQUENCE)
        return;
    leat_dim position = leat_type_element(&node->inputs[1]->type, 0);
    if (!leat_dim_is_number(position))
        return;

    const leat_node *maker = node->inputs[0]->producer;
    if (leat_node_is(maker, "SplitToSequence"))
        leat_replace(editor, node->outputs[0], take_part(editor, maker, position.number));
    else if (leat_node_is(maker, "SequenceConstruct") &&
             resolve(&position.number, (int64_t)maker->input_count))
        leat_replace(editor, node->outputs[0], maker->inputs[position.number]);
}
