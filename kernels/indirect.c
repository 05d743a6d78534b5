#include "kernels/indirect.h"

leat_status leat_check_indirect(const leat_op *op, const char *role, size_t index, leat_dtype dtype,
                                leat_error *error) {
    if (!leat_dtype_is_indirect(dtype) || op->facts & (LEAT_OP_CONTAINERS | LEAT_OP_STAND_IN))
        return LEAT_OK;
    if (dtype != LEAT_STRING)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "%s %zu is of type %s; expected a tensor",
                         role, index, leat_dtype_name(dtype));
    return op->facts & (LEAT_OP_STRINGS | LEAT_OP_FOREIGN)
               ? LEAT_OK
               : LEAT_FAIL(error, LEAT_UNSUPPORTED, "%s %zu is string; expected numbers", role,
                           index);
}

char *leat_work_string(const leat_work *work, size_t length) {
    char *string = leat_store_alloc(work->store, leat_saturating_add(length, 1), 1);
    if (string)
        string[length] = '\0';
    return string;
}
