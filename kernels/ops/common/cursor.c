#include "kernels/ops/common/cursor.h"

void leat_cursor_seek(leat_cursor *cursor, size_t index) {
    for (int axis = cursor->rank; axis-- > 0;) {
        cursor->at[axis] = index % cursor->sizes[axis];
        index /= cursor->sizes[axis];
    }
}

leat_cursor leat_cursor_in(const leat_array *array, int rank, size_t index) {
    leat_cursor cursor = {.rank = rank};
    for (int axis = 0; axis < rank; axis++)
        cursor.sizes[axis] = (size_t)array->dims[axis];
    leat_cursor_seek(&cursor, index);
    return cursor;
}
