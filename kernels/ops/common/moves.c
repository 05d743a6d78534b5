#include "kernels/ops/common/moves.h"

#include <inttypes.h>

/* ---- Shape rules ---- */

leat_status leat_configure_axis(leat_config *config) {
    leat_axis_params *params = config->params;
    params->axis = leat_config_int(config, "axis", 0);
    return LEAT_OK;
}

void leat_output_unsized(leat_inference *node) {
    leat_output_like(node, 0);
    for (int axis = 0; axis < node->outputs[0].rank; axis++)
        node->outputs[0].dims[axis] = leat_dim_unknown();
}

leat_status leat_grow_size(leat_inference *node, leat_dim (*operation)(leat_dim, leat_dim),
                           leat_dim *size, leat_dim operand) {
    bool of_numbers = leat_dim_is_number(*size) && leat_dim_is_number(operand);
    *size = operation(*size, operand);
    if (of_numbers && !leat_dim_is_number(*size))
        return LEAT_REFUSE(node, "a dimension of the result does not fit 64 bits");
    return LEAT_OK;
}

int leat_records_where_size_is_kept(const leat_inference *node, size_t input, int axis) {
    bool kept =
        input == 0 && leat_dim_equal(node->inputs[0]->dims[axis], node->outputs[0].dims[axis]);
    return kept ? axis : LEAT_MIXES;
}

/* ---- Following elements ---- */

enum {
    MOST_OPERANDS = 2 * LEAT_MAX_RANK,
    MOST_STAND_INS = 4 * LEAT_MAX_TRACKED,
};

/* A call on int64 arrays, in which each element that moves is its own index in `meanings`. */
typedef struct rehearsal {
    leat_array arrays[MOST_OPERANDS];
    const leat_array *operands[MOST_OPERANDS]; /* the inputs, then the outputs */
    int64_t numbers[MOST_STAND_INS];
    leat_dim meanings[MOST_STAND_INS];
    size_t used;
} rehearsal;

static bool add_operand(rehearsal *stage, size_t index, const leat_type *type) {
    if (index >= MOST_OPERANDS || !leat_type_is_trackable(type))
        return false;

    int64_t dims[LEAT_MAX_RANK];
    for (int axis = 0; axis < type->rank; axis++)
        dims[axis] = type->dims[axis].number;
    leat_array *array = &stage->arrays[index];
    if (leat_array_init(array, LEAT_INT64, type->rank, dims, NULL) != LEAT_OK ||
        array->count > MOST_STAND_INS - stage->used)
        return false;

    array->data = stage->numbers + stage->used;
    stage->used += array->count;
    stage->operands[index] = array;
    return true;
}

static bool add_input(rehearsal *stage, size_t index, const leat_type *type, bool moves) {
    size_t first = stage->used;
    if (!add_operand(stage, index, type))
        return false;

    for (size_t at = first; at < stage->used; at++) {
        leat_dim element = leat_type_element(type, at - first);
        if (!moves && !leat_dim_is_number(element))
            return false;
        stage->meanings[at] = element;
        stage->numbers[at] = moves ? (int64_t)at : element.number;
    }
    return true;
}

static bool add_inputs(rehearsal *stage, const leat_inference *node, size_t moved_count) {
    bool has_elements = false;
    for (size_t i = 0; i < node->input_count; i++) {
        const leat_type *type = node->inputs[i];
        bool moves = i < moved_count;
        if (!type || (!moves && node->op->shape_inputs & LEAT_INPUT(i)))
            continue;
        if (!add_input(stage, i, type, moves))
            return false;
        has_elements |= moves && (type->elements || type->data);
    }
    return has_elements;
}

leat_status leat_track_moves(leat_inference *node, size_t moved_count) {
    if (!leat_type_is_trackable(&node->outputs[0]))
        return LEAT_OK;

    rehearsal stage = {0};
    if (!add_inputs(&stage, node, moved_count))
        return LEAT_OK;
    size_t first_result = stage.used;
    for (size_t i = 0; i < node->output_count; i++)
        if (!add_operand(&stage, node->input_count + i, &node->outputs[i]))
            return LEAT_OK;
    if (stage.used == first_result || stage.used - first_result > LEAT_MAX_TRACKED)
        return LEAT_OK;

    leat_call call = {.op = node->op,
                      .params = node->params,
                      .inputs = stage.operands,
                      .input_count = node->input_count,
                      .outputs = stage.operands + node->input_count,
                      .output_count = node->output_count};
    LEAT_TRY(node->op->run(&call, &(leat_work){.end = 1, .error = node->error}));

    for (size_t at = first_result; at < stage.used; at++)
        node->tracked[at - first_result] = stage.meanings[stage.numbers[at]];
    for (size_t i = 0, first = 0; i < node->output_count; first += call.outputs[i++]->count)
        node->outputs[i].elements = node->tracked + first;
    return LEAT_OK;
}

/* ---- Runs ---- */

void leat_copy_tiles(const leat_work *work, const leat_array *from, const leat_array *to) {
    leat_span span = leat_work_elements(work, to);
    if (from->data != to->data)
        memcpy(leat_element_at(to, span.begin), leat_element_at(from, span.begin),
               (span.end - span.begin) * leat_dtype_size(to->dtype));
}

void leat_fill_tiles(const leat_work *work, const void *value, const leat_array *to) {
    leat_span span = leat_work_elements(work, to);
    leat_fill(leat_element_at(to, span.begin), value, leat_dtype_size(to->dtype),
              span.end - span.begin);
}

void leat_set_index_error(const leat_work *work, int64_t index, int64_t size) {
    if (size == 0)
        (void)LEAT_REFUSE(work, "index %" PRId64 " is into an empty axis", index);
    else
        (void)LEAT_REFUSE(work, "index %" PRId64 " is outside %" PRId64 "..%" PRId64, index, -size,
                          size - 1);
}
