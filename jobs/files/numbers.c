#include "jobs/files/numbers.h"

#include <float.h>
#include <string.h>

static const leat_float_format formats[] = {
    [LEAT_FLOAT16] = {11, -13},
    [LEAT_BFLOAT16] = {8, FLT_MIN_EXP},
    [LEAT_FLOAT32] = {FLT_MANT_DIG, FLT_MIN_EXP},
    [LEAT_FLOAT64] = {DBL_MANT_DIG, DBL_MIN_EXP},
};

char *leat_put_element(char *to, leat_dtype dtype, const void *elements, size_t index) {
    if (dtype == LEAT_FLOAT32)
        return leat_put_float(to, ((const float *)elements)[index], formats[dtype]);
    if (leat_dtype_in(dtype, LEAT_FLOATS))
        return leat_put_float(to, leat_load_double(dtype, elements, index), formats[dtype]);
    if (dtype == LEAT_BOOL)
        return stpcpy(to, ((const uint8_t *)elements)[index] ? "true" : "false");

    int64_t integer = dtype == LEAT_INT64 ? ((const int64_t *)elements)[index]
                                          : leat_load_int64(dtype, elements, index);
    bool is_negative = integer < 0 && dtype != LEAT_UINT64;
    return leat_put_whole(to, is_negative ? -(uint64_t)integer : (uint64_t)integer, is_negative);
}
