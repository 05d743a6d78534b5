#include "kernels/indirect.h"

#include <string.h>

/* Those that see to strings; or copy elements, and never fill with zeros; or look only at shapes.
 */
static const char *const movers[] = {
    "Compress",       "Concat",   "DepthToSpace", "Expand",       "Flatten",   "Gather",
    "GatherElements", "GatherND", "Identity",     "OneHot",       "Reshape",   "ReverseSequence",
    "Shape",          "Size",     "Slice",        "SpaceToDepth", "Split",     "Squeeze",
    "Cast",           "CastLike", "Equal",        "Tile",         "Transpose", "Unsqueeze",
    "Where",
};

static bool takes_strings(const leat_op *op) {
    if (op->facts & (LEAT_OP_STRINGS | LEAT_OP_FOREIGN) ||
        (op->domain && strcmp(op->domain, "ai.onnx.ml") == 0))
        return true;
    for (size_t i = 0; i < LEAT_COUNT_OF(movers); i++)
        if (strcmp(op->name, movers[i]) == 0)
            return true;
    return false;
}

leat_status leat_check_indirect(const leat_op *op, const char *role, size_t index, leat_dtype dtype,
                                leat_error *error) {
    if (!leat_dtype_is_indirect(dtype) || op->facts & (LEAT_OP_CONTAINERS | LEAT_OP_STAND_IN))
        return LEAT_OK;
    if (dtype != LEAT_STRING)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "%s %zu is of type %s; expected a tensor",
                         role, index, leat_dtype_name(dtype));
    return takes_strings(op) ? LEAT_OK
                             : LEAT_FAIL(error, LEAT_UNSUPPORTED,
                                         "%s %zu is string; expected numbers", role, index);
}

char *leat_work_string(const leat_work *work, size_t length) {
    char *string = leat_store_alloc(work->store, leat_saturating_add(length, 1), 1);
    if (string)
        string[length] = '\0';
    return string;
}
