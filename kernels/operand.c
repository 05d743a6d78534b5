#include "kernels/operand.h"

#include "base/sizes.h"

#include <string.h>

leat_operand leat_operand_of(const leat_array *array, const leat_array *shape) {
    leat_operand operand = {
        .data = array->data,
        .dtype = array->dtype,
        .element_bytes = leat_dtype_size(array->dtype),
        .sizes = {1},
        .period = 1,
    };

    size_t stride = 1;
    size_t positions = 1;
    for (int back = 1; back <= shape->rank; back++) {
        size_t size = (size_t)shape->dims[shape->rank - back];
        if (size == 1)
            continue;

        bool moves = back <= array->rank && array->dims[array->rank - back] != 1;
        if (operand.rank > 0 && moves == (operand.strides[operand.rank - 1] != 0)) {
            operand.sizes[operand.rank - 1] *= size;
        } else {
            operand.sizes[operand.rank] = size;
            operand.strides[operand.rank++] = moves ? stride : 0;
        }

        positions *= size;
        if (moves) {
            stride *= size;
            operand.period = positions;
        }
    }

    if (operand.rank == 0)
        operand.rank = 1;
    return operand;
}

leat_operand leat_operand_of_channels(const leat_array *array, const leat_array *shape) {
    const int64_t channels = (int64_t)array->count;
    const int64_t inner = (int64_t)leat_array_span(shape, 1, shape->rank) / channels;

    const leat_array column = {
        .data = array->data, .dtype = array->dtype, .rank = 2, .dims = {channels, 1}};
    const leat_array whole = {.rank = 3, .dims = {shape->dims[0], channels, inner}};
    return leat_operand_of(&column, &whole);
}

leat_stretch leat_operand_stretch(const leat_operand *operand, size_t position) {
    const int outermost = operand->rank - 1;
    size_t inner_index = position;
    size_t offset = 0;

    for (int axis = 0; axis < outermost; axis++) {
        size_t index = position % operand->sizes[axis];
        position /= operand->sizes[axis];
        offset += index * operand->strides[axis];
        if (axis == 0)
            inner_index = index;
    }
    offset += position * operand->strides[outermost];

    return (leat_stretch){
        .first = operand->data + offset * operand->element_bytes,
        .step = operand->strides[0],
        .count = operand->sizes[0] - inner_index,
    };
}

/* Fills a buffer with copies of its start. */
static void repeat(char *buffer, size_t filled_bytes, size_t total_bytes) {
    for (; filled_bytes < total_bytes; filled_bytes *= 2)
        memcpy(buffer + filled_bytes, buffer,
               leat_min_size(filled_bytes, total_bytes - filled_bytes));
}

const void *leat_operand_read(const leat_operand *operand, size_t position, size_t count,
                              leat_dtype dtype, void *buffer) {
    leat_stretch stretch = leat_operand_stretch(operand, position);
    if (dtype == operand->dtype && stretch.step == 1 && stretch.count >= count)
        return stretch.first;

    const size_t element_bytes = leat_dtype_size(dtype);
    const size_t distinct = leat_min_size(count, operand->period);
    for (size_t done = 0; done < distinct; done += stretch.count) {
        stretch = leat_operand_stretch(operand, position + done);
        stretch.count = leat_min_size(stretch.count, distinct - done);

        char *target = (char *)buffer + done * element_bytes;
        size_t converted = stretch.step ? stretch.count : 1;
        leat_convert(dtype, target, operand->dtype, stretch.first, converted);
        repeat(target, converted * element_bytes, stretch.count * element_bytes);
    }

    repeat(buffer, distinct * element_bytes, count * element_bytes);
    return buffer;
}
