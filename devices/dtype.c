#include "devices/dtype.h"

#include "base/sizes.h"

static const struct {
    const char *name;
    size_t size_bytes;
} dtypes[] = {
    [LEAT_FLOAT32] = {"float32", 4},
    [LEAT_UINT8] = {"uint8", 1},
    [LEAT_INT8] = {"int8", 1},
    [LEAT_UINT16] = {"uint16", 2},
    [LEAT_INT16] = {"int16", 2},
    [LEAT_INT32] = {"int32", 4},
    [LEAT_INT64] = {"int64", 8},
    [LEAT_BOOL] = {"bool", 1},
    [LEAT_FLOAT16] = {"float16", 2},
    [LEAT_FLOAT64] = {"float64", 8},
    [LEAT_UINT32] = {"uint32", 4},
    [LEAT_UINT64] = {"uint64", 8},
    [LEAT_BFLOAT16] = {"bfloat16", 2},
    [LEAT_UINT4] = {"uint4", 1},
    [LEAT_INT4] = {"int4", 1},
    [LEAT_STRING] = {"string", sizeof(void *)},
    [LEAT_SEQUENCE] = {"sequence", sizeof(void *)},
    [LEAT_OPTIONAL] = {"optional", sizeof(void *)},
};

size_t leat_dtype_size(leat_dtype dtype) {
    return (size_t)dtype < LEAT_COUNT_OF(dtypes) ? dtypes[dtype].size_bytes : 0;
}

const char *leat_dtype_name(leat_dtype dtype) {
    return leat_dtype_size(dtype) > 0 ? dtypes[dtype].name : "unknown";
}

leat_phrase leat_dtypes_phrase(leat_dtypes set) {
    leat_phrase phrase = {0};
    for (size_t dtype = 0; dtype < sizeof set * CHAR_BIT; dtype++) {
        if (!leat_dtype_in((leat_dtype)dtype, set))
            continue;
        set &= ~LEAT_ONLY(dtype);
        const char *separator = set ? ", " : " or ";
        leat_phrase_append(&phrase, "%s%s", phrase.chars[0] ? separator : "",
                           leat_dtype_name((leat_dtype)dtype));
    }
    return phrase;
}

leat_dtype leat_dtype_wide(leat_dtype dtype) {
    if (dtype == LEAT_STRING)
        return dtype;
    if (leat_dtype_in(dtype, LEAT_FLOATS))
        return dtype == LEAT_FLOAT64 ? LEAT_FLOAT64 : LEAT_FLOAT32;
    return leat_dtype_is_signed(dtype) ? LEAT_INT64 : LEAT_UINT64;
}

size_t leat_bytes_in_file(const leat_array *array) {
    return leat_dtype_in(array->dtype, LEAT_NIBBLES) ? leat_divide_up(array->count, 2)
                                                     : array->count * leat_dtype_size(array->dtype);
}

void leat_pair_nibbles(const uint8_t *nibbles, size_t count, uint8_t *pairs) {
    for (size_t i = 0; i < count; i += 2) {
        unsigned second = i + 1 < count ? nibbles[i + 1] : 0;
        pairs[i / 2] = (uint8_t)((nibbles[i] & LEAT_NIBBLE_MASK) | second << LEAT_NIBBLE_BITS);
    }
}

void leat_settle_from_file(const leat_array *array) {
    uint8_t *bytes = array->data;
    if (array->dtype == LEAT_BOOL) /* a file may hold any byte for true */
        leat_convert(LEAT_BOOL, bytes, LEAT_UINT8, bytes, array->count);
    if (leat_dtype_in(array->dtype, LEAT_NIBBLES))
        for (size_t i = array->count; i-- > 0;)
            bytes[i] = bytes[i / 2] >> (i % 2 * LEAT_NIBBLE_BITS) & LEAT_NIBBLE_MASK;
}
