#include "kernels/elementwise.h"

#include <string.h>

/* ---- Shapes. ---- */

leat_status leat_output_broadcast(leat_inference *node, leat_dtype dtype) {
    leat_output_like(node, 0);
    node->outputs[0].dtype = dtype;

    for (size_t input = 1; input < node->input_count; input++) {
        const leat_type *type = node->inputs[input];
        LEAT_TRY(leat_broadcast(node, &node->outputs[0], type->dims, type->rank));
    }
    return LEAT_OK;
}

/* A type's dimension on an axis of a shape that it is broadcast to. */
static leat_dim aligned_dim(const leat_type *type, const leat_type *shape, int axis) {
    int own_axis = axis + type->rank - shape->rank;
    return own_axis >= 0 ? type->dims[own_axis] : leat_dim_of(1);
}

leat_status leat_expect_broadcast_to_first(leat_inference *node, size_t input) {
    const leat_type *first = node->inputs[0];
    const leat_type *type = leat_input_type(node, input);
    if (!type)
        return LEAT_OK;

    bool fits = type->rank <= first->rank;
    for (int axis = 0; fits && axis < first->rank; axis++) {
        leat_dim dim = aligned_dim(type, first, axis);
        fits = !leat_dim_differs(dim, leat_dim_of(1)) || !leat_dim_differs(dim, first->dims[axis]);
    }
    if (fits)
        return LEAT_OK;
    return LEAT_REFUSE(node, "input %zu has shape %s; expected one that broadcasts to %s", input,
                       leat_shape_phrase(type).chars, leat_shape_phrase(first).chars);
}

int leat_records_broadcast_to_first(const leat_inference *node, size_t input, int axis) {
    const leat_type *first = node->inputs[0];
    const int output_axis = leat_records_broadcast(node, input, axis);

    /* The output's shape does not show an input that ties the records to a number of its own. */
    for (size_t other = 1; other < node->input_count; other++) {
        if (!node->inputs[other])
            continue;
        leat_dim dim = aligned_dim(node->inputs[other], first, output_axis);
        if (!leat_dim_is(dim, 1) && !leat_dim_equal(dim, first->dims[output_axis]))
            return LEAT_MIXES;
    }
    return output_axis;
}

leat_dim leat_broadcast_element(const leat_inference *node, size_t input, int64_t index) {
    const leat_type *output = &node->outputs[0];
    const leat_type *type = node->inputs[input];
    if (!leat_type_is_static(type))
        return leat_dim_unknown();

    int64_t offset = 0;
    int64_t stride = 1;
    for (int axis = output->rank - 1; axis >= 0; axis--) {
        int64_t size = aligned_dim(type, output, axis).number;
        offset += index % size * stride;
        stride *= size;
        index /= output->dims[axis].number;
    }
    return leat_type_element(type, (size_t)offset);
}

leat_dim leat_fit_element(leat_dim value, leat_dtype dtype) {
    if (dtype == LEAT_INT64)
        return value;

    if (leat_dim_is_number(value)) {
        union {
            uint8_t byte;
            uint16_t half;
            uint32_t word;
            uint64_t whole;
        } stored;
        leat_store_int64(dtype, &stored, 0, value.number);
        return leat_type_element(&(leat_type){.dtype = dtype, .data = &stored}, 0);
    }

    const bool is_signed = leat_dtype_in(dtype, LEAT_SIGNED);
    const size_t bits = leat_dtype_size(dtype) * CHAR_BIT - is_signed;
    const int64_t most = dtype == LEAT_UINT64 ? INT64_MAX : ((int64_t)1 << bits) - 1;
    bool fits = leat_dim_at_most(leat_dim_of(is_signed ? -most - 1 : 0), value) &&
                (dtype == LEAT_UINT64 || leat_dim_at_most(value, leat_dim_of(most)));
    return fits ? value : leat_dim_unknown();
}

static void follow_elements(leat_inference *node, const leat_recipe *recipe) {
    leat_dim *elements = leat_track_output(node);
    if (!elements)
        return;

    const int64_t count = leat_type_count(&node->outputs[0]).number;
    for (int64_t index = 0; index < count; index++) {
        leat_dim value = leat_broadcast_element(node, 0, index);
        if (recipe->follow_unary)
            value = recipe->follow_unary(value);
        for (size_t input = 1; recipe->follow && input < node->input_count; input++)
            value = recipe->follow(value, leat_broadcast_element(node, input, index));
        elements[index] = leat_fit_element(value, node->outputs[0].dtype);
    }
}

leat_status leat_recipe_infer(leat_inference *node, const leat_recipe *recipe) {
    for (size_t input = 0; input < node->input_count; input++) {
        LEAT_TRY(leat_expect_dtype(node, input, recipe->dtypes));
        if (!recipe->mixes_dtypes)
            LEAT_TRY(leat_expect_same_dtype(node, input, 0));
    }
    LEAT_TRY(leat_output_broadcast(node, recipe->gives_bool ? LEAT_BOOL : node->inputs[0]->dtype));

    if (recipe->follow || recipe->follow_unary)
        follow_elements(node, recipe);
    return LEAT_OK;
}

leat_status leat_recipe_shape(leat_inference *node) {
    return leat_recipe_infer(node, node->op->variant);
}

/* ---- Runs. ---- */

static leat_dtype working_dtype(const leat_call *call, const leat_recipe *recipe) {
    return recipe->working_dtype ? recipe->working_dtype(call)
                                 : leat_dtype_wide(call->inputs[0]->dtype);
}

static const void *read_input(const leat_chunk *chunk, size_t input, size_t position,
                              leat_chunk_buffer *buffer) {
    leat_operand operand = leat_operand_of(chunk->call->inputs[input], chunk->call->outputs[0]);
    return leat_operand_read(&operand, position, chunk->count, chunk->dtype, buffer);
}

/* Runs the kernel into the output: through `buffer`, if it gives another type. */
static void finish_chunk(leat_chunk *chunk, const leat_recipe *recipe, size_t position,
                         leat_chunk_buffer *buffer) {
    const leat_array *output = chunk->call->outputs[0];
    void *target = leat_element_at(output, position);
    const bool is_direct = recipe->gives_bool || chunk->dtype == output->dtype;

    chunk->y = is_direct ? target : buffer;
    recipe->kernel(chunk);
    if (!is_direct)
        leat_convert(output->dtype, target, chunk->dtype, buffer, chunk->count);
}

void leat_recipe_map(const leat_call *call, const leat_work *work, const leat_recipe *recipe) {
    const leat_span span = leat_elementwise_span(call, work);
    leat_chunk chunk = {.call = call, .dtype = working_dtype(call, recipe)};
    leat_chunk_buffer buffer;

    /* Only the buffer limits a chunk, and an array of the working type needs none. */
    const bool is_direct = chunk.dtype == call->inputs[0]->dtype;
    const size_t longest = is_direct ? SIZE_MAX : LEAT_CHUNK_ELEMENTS;

    for (size_t position = span.begin; position < span.end; position += chunk.count) {
        chunk.count = leat_min_size(span.end - position, longest);
        chunk.a = chunk.b = read_input(&chunk, 0, position, &buffer);
        finish_chunk(&chunk, recipe, position, &buffer);
    }
}

static bool has_zero(const uint64_t *integers, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (integers[i] == 0)
            return true;
    return false;
}

/* The output is written only with the last input, since it may have the bytes of any of them. */
static leat_status fold_chunk(const leat_call *call, const leat_work *work, size_t position,
                              size_t count) {
    const leat_recipe *recipe = call->op->variant;
    leat_chunk_buffer left, right;
    leat_chunk chunk = {.call = call, .dtype = working_dtype(call, recipe), .count = count};
    chunk.a = read_input(&chunk, 0, position, &left);

    for (size_t input = 1; input < call->input_count; input++) {
        chunk.b = read_input(&chunk, input, position, &right);
        chunk.is_last = input + 1 == call->input_count;
        if (recipe->divides && !leat_chunk_is_real(&chunk) && has_zero(chunk.b, count))
            return LEAT_REFUSE(work, "integer division by zero: input %zu holds a 0", input);

        if (chunk.is_last) {
            finish_chunk(&chunk, recipe, position, &left);
        } else {
            chunk.y = &left;
            recipe->kernel(&chunk);
            chunk.a = &left;
        }
    }
    return LEAT_OK;
}

static void copy_input(const leat_call *call, leat_span span) {
    const leat_array *output = call->outputs[0];
    memmove(leat_element_at(output, span.begin), leat_element_at(call->inputs[0], span.begin),
            (span.end - span.begin) * leat_dtype_size(output->dtype));
}

leat_status leat_recipe_run(const leat_call *call, const leat_work *work) {
    const leat_span span = leat_elementwise_span(call, work);

    if (call->op->max_inputs == 1) {
        leat_recipe_map(call, work, call->op->variant);
    } else if (call->input_count == 1) {
        copy_input(call, span);
    } else {
        for (size_t first = span.begin; first < span.end; first += LEAT_CHUNK_ELEMENTS)
            LEAT_TRY(fold_chunk(call, work, first,
                                leat_min_size(span.end - first, LEAT_CHUNK_ELEMENTS)));
    }
    return LEAT_OK;
}
