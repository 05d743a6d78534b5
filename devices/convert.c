/* Conversion goes by blocks through one of three carriers, double, int64 or uint64, each of which
 * holds its source exactly. So a value is rounded once, and N types need 3N loops, not N * N. */
#include "devices/dtype.h"

#include "base/sizes.h"

#include <math.h>
#include <string.h>

enum {
    BLOCK_LENGTH = 256
};

typedef union block {
    double reals[BLOCK_LENGTH];
    int64_t integers[BLOCK_LENGTH];
    uint64_t naturals[BLOCK_LENGTH];
} block;

/* ---- The two 16-bit formats, which differ only in where the exponent ends. ---- */

enum {
    FLOAT16_FRACTION_BITS = 10,
    BFLOAT16_FRACTION_BITS = 7,
    SHORT_SIGN = 0x8000,
    SHORT_MAGNITUDE = 0x7fff,
    DOUBLE_FRACTION_BITS = 52,
    DOUBLE_BIAS = 1023
};

static double power_of_two(int exponent) {
    uint64_t bits = (uint64_t)(exponent + DOUBLE_BIAS) << DOUBLE_FRACTION_BITS;
    double power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

static inline double from_short(uint16_t bits, int fraction_bits) {
    const int top_exponent = SHORT_MAGNITUDE >> fraction_bits;
    const int bias = top_exponent / 2;
    int exponent = (bits & SHORT_MAGNITUDE) >> fraction_bits;
    int fraction = bits & ((1 << fraction_bits) - 1);

    double magnitude;
    if (exponent == top_exponent)
        magnitude = fraction ? NAN : INFINITY;
    else if (exponent == 0)
        magnitude = fraction * power_of_two(1 - bias - fraction_bits);
    else
        magnitude = (fraction | 1 << fraction_bits) * power_of_two(exponent - bias - fraction_bits);
    return bits & SHORT_SIGN ? -magnitude : magnitude;
}

static inline uint16_t to_short(double value, int fraction_bits) {
    const int top_exponent = SHORT_MAGNITUDE >> fraction_bits;
    const int bias = top_exponent / 2;
    const int infinity = top_exponent << fraction_bits;
    int sign = signbit(value) ? SHORT_SIGN : 0;
    double magnitude = fabs(value);

    if (isnan(value))
        return (uint16_t)(sign | infinity | 1 << (fraction_bits - 1));
    if (magnitude >= power_of_two(bias + 1))
        return (uint16_t)(sign | infinity);

    /* The significand's leading bit adds one to the exponent field, and so does a carry out of it.
     */
    int exponent = magnitude < power_of_two(1 - bias) ? 1 - bias : ilogb(magnitude);
    int significand = (int)rint(magnitude * power_of_two(fraction_bits - exponent));
    return (uint16_t)(sign | (((exponent + bias - 1) << fraction_bits) + significand));
}

/* ---- The same into float32, without branches, since whole models are read so. ---- */

enum {
    FLOAT_FRACTION_BITS = 23,
    FLOAT_BIAS = 127,
    FLOAT_INFINITY = 0x7f800000,
    FLOAT16_BIAS = 15,
    FLOAT16_INFINITY = 0x7c00
};

static inline uint32_t float16_to_float_bits(uint16_t bits) {
    const int32_t magnitude = bits & SHORT_MAGNITUDE;
    const float tiny = (float)magnitude * 0x1p-24f; /* as a denormal, it counts these steps */
    uint32_t denormal;
    memcpy(&denormal, &tiny, sizeof denormal);

    uint32_t normal = (uint32_t)magnitude << (FLOAT_FRACTION_BITS - FLOAT16_FRACTION_BITS);
    normal += (FLOAT_BIAS - FLOAT16_BIAS) << FLOAT_FRACTION_BITS;
    normal |= magnitude >= FLOAT16_INFINITY ? FLOAT_INFINITY : 0;

    uint32_t is_normal = -(uint32_t)(magnitude >> FLOAT16_FRACTION_BITS != 0);
    return (uint32_t)(bits & SHORT_SIGN) << 16 | (normal & is_normal) | (denormal & ~is_normal);
}

/* ---- Into a carrier and out of it. ---- */

static uint64_t truncate_real(double value, bool to_unsigned) {
    if (isnan(value))
        return 0;
    if (value <= -0x1p63)
        return (uint64_t)INT64_MIN;
    if (value < 0x1p63)
        return (uint64_t)(int64_t)value;
    if (!to_unsigned)
        return INT64_MAX;
    return value < 0x1p64 ? (uint64_t)value : UINT64_MAX;
}

#define EACH(statement)                                                                            \
    for (size_t i = 0; i < count; i++)                                                             \
    statement

static void widen(block *wide, leat_dtype from, const void *input, size_t count) {
    switch (from) {
    case LEAT_FLOAT16:
        EACH(wide->reals[i] = from_short(((const uint16_t *)input)[i], FLOAT16_FRACTION_BITS));
        break;
    case LEAT_BFLOAT16:
        EACH(wide->reals[i] = from_short(((const uint16_t *)input)[i], BFLOAT16_FRACTION_BITS));
        break;
    case LEAT_FLOAT32:
        EACH(wide->reals[i] = ((const float *)input)[i]);
        break;
    case LEAT_INT4: /* its top bit counts -8 */
        EACH(wide->integers[i] = ((((const uint8_t *)input)[i] & LEAT_NIBBLE_MASK) ^ 8) - 8);
        break;
    case LEAT_UINT4:
        EACH(wide->naturals[i] = ((const uint8_t *)input)[i] & LEAT_NIBBLE_MASK);
        break;
    case LEAT_INT8:
        EACH(wide->integers[i] = (int64_t)((const int8_t *)input)[i]);
        break;
    case LEAT_INT16:
        EACH(wide->integers[i] = ((const int16_t *)input)[i]);
        break;
    case LEAT_INT32:
        EACH(wide->integers[i] = ((const int32_t *)input)[i]);
        break;
    case LEAT_BOOL:
        EACH(wide->naturals[i] = ((const uint8_t *)input)[i] != 0);
        break;
    case LEAT_UINT8:
        EACH(wide->naturals[i] = ((const uint8_t *)input)[i]);
        break;
    case LEAT_UINT16:
        EACH(wide->naturals[i] = ((const uint16_t *)input)[i]);
        break;
    case LEAT_UINT32:
        EACH(wide->naturals[i] = ((const uint32_t *)input)[i]);
        break;
    default:
        memcpy(wide, input, count * sizeof(uint64_t));
    }
}

static void narrow_reals(leat_dtype to, void *output, const double *reals, size_t count) {
    switch (to) {
    case LEAT_FLOAT16:
        EACH(((uint16_t *)output)[i] = to_short(reals[i], FLOAT16_FRACTION_BITS));
        break;
    case LEAT_BFLOAT16:
        EACH(((uint16_t *)output)[i] = to_short(reals[i], BFLOAT16_FRACTION_BITS));
        break;
    case LEAT_FLOAT32:
        EACH(((float *)output)[i] = (float)reals[i]);
        break;
    case LEAT_BOOL:
        EACH(((uint8_t *)output)[i] = reals[i] != 0);
        break;
    default:
        memcpy(output, reals, count * sizeof *reals);
    }
}

static void narrow_integers(leat_dtype to, void *output, const uint64_t *bits, size_t count) {
    if (to == LEAT_BOOL)
        EACH(((uint8_t *)output)[i] = bits[i] != 0);
    else if (leat_dtype_in(to, LEAT_NIBBLES))
        EACH(((uint8_t *)output)[i] = bits[i] & LEAT_NIBBLE_MASK);
    else if (leat_dtype_size(to) == sizeof(uint8_t))
        EACH(((uint8_t *)output)[i] = (uint8_t)bits[i]);
    else if (leat_dtype_size(to) == sizeof(uint16_t))
        EACH(((uint16_t *)output)[i] = (uint16_t)bits[i]);
    else if (leat_dtype_size(to) == sizeof(uint32_t))
        EACH(((uint32_t *)output)[i] = (uint32_t)bits[i]);
    else
        memcpy(output, bits, count * sizeof *bits);
}

static void integers_to_floats(leat_dtype to, void *output, block *wide, bool is_signed,
                               size_t count) {
    /* Directly, since going through a double would round a large integer twice. */
    if (to == LEAT_FLOAT32) {
        EACH(((float *)output)[i] =
                 is_signed ? (float)wide->integers[i] : (float)wide->naturals[i]);
        return;
    }
    EACH(wide->reals[i] = is_signed ? (double)wide->integers[i] : (double)wide->naturals[i]);
    narrow_reals(to, output, wide->reals, count);
}

static void shorts_to_floats(void *output, leat_dtype from, const uint16_t *input, size_t count) {
    uint32_t bits[BLOCK_LENGTH];
    if (from == LEAT_BFLOAT16)
        EACH(bits[i] = (uint32_t)input[i] << 16);
    else
        EACH(bits[i] = float16_to_float_bits(input[i]));
    memcpy(output, bits, count * sizeof *bits);
}

static void convert_block(leat_dtype to, void *output, leat_dtype from, const void *input,
                          size_t count) {
    if (to == LEAT_FLOAT32 && (from == LEAT_FLOAT16 || from == LEAT_BFLOAT16)) {
        shorts_to_floats(output, from, input, count);
        return;
    }

    bool from_float = leat_dtype_in(from, LEAT_FLOATS);
    block wide;
    widen(&wide, from, input, count);

    if (from_float && leat_dtype_in(to, LEAT_NIBBLES))
        EACH(wide.reals[i] = round(wide.reals[i]));
    if (from_float && leat_dtype_in(to, LEAT_INTEGERS | LEAT_NIBBLES)) {
        EACH(wide.naturals[i] = truncate_real(wide.reals[i], to == LEAT_UINT64));
        narrow_integers(to, output, wide.naturals, count);
    } else if (from_float) {
        narrow_reals(to, output, wide.reals, count);
    } else if (leat_dtype_in(to, LEAT_FLOATS)) {
        integers_to_floats(to, output, &wide, leat_dtype_is_signed(from), count);
    } else {
        narrow_integers(to, output, wide.naturals, count);
    }
}

void leat_convert(leat_dtype to, void *output, leat_dtype from, const void *input, size_t count) {
    size_t to_bytes = leat_dtype_size(to);
    size_t from_bytes = leat_dtype_size(from);
    if (to == from && count > 0) {
        memmove(output, input, count * to_bytes);
        return;
    }

    for (size_t done = 0; done < count; done += BLOCK_LENGTH)
        convert_block(to, (char *)output + done * to_bytes, from,
                      (const char *)input + done * from_bytes,
                      leat_min_size(count - done, BLOCK_LENGTH));
}

double leat_load_double(leat_dtype dtype, const void *array, size_t index) {
    double value = 0;
    leat_convert(LEAT_FLOAT64, &value, dtype, (const char *)array + index * leat_dtype_size(dtype),
                 1);
    return value;
}

int64_t leat_load_int64(leat_dtype dtype, const void *array, size_t index) {
    int64_t value = 0;
    leat_convert(LEAT_INT64, &value, dtype, (const char *)array + index * leat_dtype_size(dtype),
                 1);
    return value;
}

void leat_store_double(leat_dtype dtype, void *array, size_t index, double value) {
    leat_convert(dtype, (char *)array + index * leat_dtype_size(dtype), LEAT_FLOAT64, &value, 1);
}

void leat_store_int64(leat_dtype dtype, void *array, size_t index, int64_t value) {
    leat_convert(dtype, (char *)array + index * leat_dtype_size(dtype), LEAT_INT64, &value, 1);
}
