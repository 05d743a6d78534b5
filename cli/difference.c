#include "cli/difference.h"

#include <math.h>
#include <string.h>

/* ---- Elements ---- */

static double from_float16(uint16_t bits) {
    int exponent = (bits >> 10) & 0x1f, fraction = bits & 0x3ff;
    double sign = bits >> 15 ? -1 : 1;
    if (exponent == 0x1f)
        return fraction ? NAN : sign * INFINITY;
    return sign * (exponent ? ldexp(0x400 + fraction, exponent - 25) : ldexp(fraction, -24));
}

static double from_bfloat16(uint16_t bits) {
    uint32_t widened = (uint32_t)bits << 16;
    float value;
    memcpy(&value, &widened, sizeof value);
    return value;
}

static double float_at(const leat_tensor *tensor, size_t index) {
    const void *data = leat_tensor_data(tensor);
    switch (leat_tensor_dtype(tensor)) {
    case LEAT_FLOAT16:
        return from_float16(((const uint16_t *)data)[index]);
    case LEAT_BFLOAT16:
        return from_bfloat16(((const uint16_t *)data)[index]);
    case LEAT_FLOAT64:
        return ((const double *)data)[index];
    default:
        return ((const float *)data)[index];
    }
}

bool holds_floats(const leat_tensor *tensor) {
    leat_dtype dtype = leat_tensor_dtype(tensor);
    return dtype == LEAT_FLOAT32 || dtype == LEAT_FLOAT64 || dtype == LEAT_FLOAT16 ||
           dtype == LEAT_BFLOAT16;
}

bool have_same_shape(const leat_tensor *ours, const leat_tensor *exact) {
    int rank = leat_tensor_rank(exact);
    return leat_tensor_rank(ours) == rank && memcmp(leat_tensor_dims(ours), leat_tensor_dims(exact),
                                                    (size_t)rank * sizeof(int64_t)) == 0;
}

size_t count_differing(const leat_tensor *ours, const leat_tensor *exact) {
    const void *a = leat_tensor_data(ours), *b = leat_tensor_data(exact);
    size_t size = leat_dtype_size(leat_tensor_dtype(ours)), count = 0;
    for (size_t i = 0; i < leat_tensor_element_count(ours); i++) {
        if (leat_tensor_dtype(ours) == LEAT_STRING)
            count += strcmp(((char *const *)a)[i], ((char *const *)b)[i]) != 0;
        else
            count += memcmp((const char *)a + i * size, (const char *)b + i * size, size) != 0;
    }
    return count;
}

/* ---- Floats ---- */

typedef struct record_sums {
    double product, our_square, exact_square, error_square;
    double largest_error;
} record_sums;

/* Unlike fmax and fmin, these keep a NaN. */
static double larger(double a, double b) {
    return a > b || isnan(a) ? a : b;
}

static double smaller(double a, double b) {
    return a < b || isnan(a) ? a : b;
}

/* An infinity or a NaN that both sides have is no error, and is left out. */
static record_sums sum_record(const leat_tensor *ours, const leat_tensor *exact, size_t start,
                              size_t length) {
    record_sums sums = {0};
    for (size_t i = start; i < start + length; i++) {
        double a = float_at(ours, i), b = float_at(exact, i);
        if (!isfinite(b) && (a == b || (isnan(a) && isnan(b))))
            continue;

        sums.product += a * b;
        sums.our_square += a * a;
        sums.exact_square += b * b;
        sums.error_square += (a - b) * (a - b);
        sums.largest_error = larger(sums.largest_error, fabs(a - b));
    }
    return sums;
}

static double cosine_of(record_sums sums) {
    double lengths = sqrt(sums.our_square * sums.exact_square);
    return lengths == 0 ? sums.our_square == sums.exact_square : sums.product / lengths;
}

static size_t record_length(const leat_tensor *tensor, size_t record_count) {
    bool has_records = record_count > 0 && leat_tensor_rank(tensor) > 0 &&
                       (size_t)leat_tensor_dims(tensor)[0] == record_count;
    return leat_tensor_element_count(tensor) / (has_records ? record_count : 1);
}

float_difference compare_floats(const leat_tensor *ours, const leat_tensor *exact,
                                size_t record_count) {
    size_t length = record_length(exact, record_count);
    float_difference found = {.worst_cosine = 1, .has_cosine = length > 1};
    double error_square = 0, exact_square = 0;

    for (size_t start = 0; start < leat_tensor_element_count(exact); start += length) {
        record_sums sums = sum_record(ours, exact, start, length);
        found.largest = larger(found.largest, sums.largest_error);
        found.worst_cosine = smaller(found.worst_cosine, cosine_of(sums));
        error_square += sums.error_square;
        exact_square += sums.exact_square;
    }
    found.relative_l2 = error_square == 0 ? 0 : sqrt(error_square / exact_square);
    return found;
}
