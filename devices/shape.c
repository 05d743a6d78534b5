/* Comparing shapes, and changing their ranks. */
#include "devices/tensor.h"

bool leat_same_shape(const leat_array *a, const leat_array *b) {
    bool is_same = a->dtype == b->dtype && a->rank == b->rank;
    for (int axis = 0; is_same && axis < a->rank; axis++)
        is_same = a->dims[axis] == b->dims[axis];
    return is_same;
}

void leat_insert_axis(leat_array *array, int axis) {
    for (int i = array->rank++; i > axis; i--)
        array->dims[i] = array->dims[i - 1];
    array->dims[axis] = 1;
}

void leat_remove_axis(leat_array *array, int axis) {
    if (axis < 0 || axis >= array->rank || array->dims[axis] != 1)
        return;
    array->rank--;
    for (int i = axis; i < array->rank; i++)
        array->dims[i] = array->dims[i + 1];
}
