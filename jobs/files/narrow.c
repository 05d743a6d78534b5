#include "jobs/files/narrow.h"

#include "base/error.h"
#include "base/sizes.h"
#include "jobs/files/numbers.h"

#include <limits.h>
#include <math.h>

enum {
    BLOCK_LENGTH = 256
};

/* Elements in the widest type of their kind. A long double holds each of those exactly. */
typedef struct wide_block {
    leat_dtype dtype;
    union {
        double reals[BLOCK_LENGTH];
        int64_t integers[BLOCK_LENGTH];
        uint64_t naturals[BLOCK_LENGTH];
    };
} wide_block;

static void widen(wide_block *block, leat_dtype dtype, const void *elements, size_t first,
                  size_t count) {
    block->dtype = leat_dtype_in(dtype, LEAT_FLOATS) ? LEAT_FLOAT64 : leat_dtype_wide(dtype);
    leat_convert(block->dtype, block->reals, dtype,
                 (const char *)elements + first * leat_dtype_size(dtype), count);
}

static long double element_of(const wide_block *block, size_t index) {
    if (block->dtype == LEAT_FLOAT64)
        return block->reals[index];
    return block->dtype == LEAT_INT64 ? (long double)block->integers[index]
                                      : (long double)block->naturals[index];
}

static bool always_holds(leat_dtype to, leat_dtype from) {
    bool is_wider = leat_dtype_size(to) > leat_dtype_size(from);
    if (leat_dtype_in(from, LEAT_FLOATS))
        return is_wider && leat_dtype_in(to, LEAT_FLOATS);
    if (leat_dtype_is_signed(from) && leat_dtype_in(to, LEAT_UNSIGNED))
        return false;
    return is_wider || from == LEAT_BOOL;
}

static size_t find_overflow(const float *output, const double *input, size_t count) {
    size_t index = 0;
    while (index < count && (!isinf(output[index]) || isinf(input[index])))
        index++;
    return index;
}

size_t leat_narrow(leat_dtype to, void *output, leat_dtype from, const void *input, size_t count) {
    leat_convert(to, output, from, input, count);
    if (to == from || always_holds(to, from))
        return count;
    if (from == LEAT_FLOAT64 && to == LEAT_FLOAT32)
        return find_overflow(output, input, count);

    for (size_t first = 0; first < count; first += BLOCK_LENGTH) {
        size_t length = leat_min_size(count - first, BLOCK_LENGTH);
        wide_block before, after;
        widen(&before, from, input, first, length);
        widen(&after, to, output, first, length);
        for (size_t i = 0; i < length; i++) {
            long double was = element_of(&before, i), is = element_of(&after, i);
            if (was != is && !(isnan(was) && isnan(is)))
                return first + i;
        }
    }
    return count;
}

leat_status leat_refuse_narrowing(const char *name, leat_dtype to, leat_dtype from,
                                  const void *input, size_t index, leat_error *error) {
    char number[LEAT_LONGEST_NUMBER + 1];
    *leat_put_element(number, from, input, index) = '\0';
    return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                     "input \"%s\" holds the %s %s; expected values that %s holds exactly", name,
                     leat_dtype_name(from), number, leat_dtype_name(to));
}

static bool narrow_whole(leat_dtype to, void *output, const leat_number *number) {
    int bits = to == LEAT_BOOL ? 1 : (int)leat_dtype_bits(to);
    bool is_signed = leat_dtype_is_signed(to), is_negative = number->real < 0;
    uint64_t most = UINT64_MAX >> (64 - bits + is_signed);
    if (!number->is_whole || (is_negative && !is_signed) || number->magnitude - is_negative > most)
        return false;

    uint64_t value = is_negative ? -number->magnitude : number->magnitude;
    if (bits == 64)
        *(uint64_t *)output = value;
    else
        leat_convert(to, output, LEAT_UINT64, &value, 1);
    return true;
}

bool leat_narrow_number(leat_dtype to, void *output, const leat_number *number) {
    if (!leat_dtype_in(to, LEAT_FLOATS))
        return narrow_whole(to, output, number);

    /* An integer that even a double would round is most likely an identifier. */
    if (number->is_integer && number->is_whole && number->magnitude >> 53 != 0 &&
        fabsl(number->real) != (long double)number->magnitude)
        return false;

    if (to == LEAT_FLOAT32)
        return !isinf(*(float *)output = (float)number->real) || isinf(number->real);
    leat_store_double(to, output, 0, number->real);
    return !isinf(leat_load_double(to, output, 0)) || isinf(number->real);
}
