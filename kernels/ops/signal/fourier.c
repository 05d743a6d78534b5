/* A power of 2 is halved again and again. Any other length goes by Bluestein's method: since 2jk is
 * j^2 + k^2 - (j - k)^2, its transform is a convolution with a chirp, which may have any room. */
#include "kernels/ops/signal/fourier.h"

#include "base/sizes.h"

#include <math.h>
#include <string.h>

static leat_complex times(leat_complex a, leat_complex b) {
    return (leat_complex){a.real * b.real - a.imaginary * b.imaginary,
                          a.real * b.imaginary + a.imaginary * b.real};
}

static leat_complex conjugate(leat_complex a) {
    return (leat_complex){a.real, -a.imaginary};
}

/* The unit that is so many half turns clockwise. */
static leat_complex turned(size_t numerator, size_t denominator) {
    double angle = M_PI * (double)numerator / (double)denominator;
    return (leat_complex){cos(angle), -sin(angle)};
}

size_t leat_fourier_value_bytes(size_t most_length) {
    return leat_saturating_mul(most_length, 4 * sizeof(leat_complex));
}

size_t leat_fourier_table_bytes(size_t most_length) {
    return leat_saturating_mul(leat_fourier_value_bytes(most_length), 2);
}

leat_fourier leat_fourier_of(size_t length, void *tables) {
    size_t least = length & (length - 1) ? 2 * length - 1 : length, size = 1;
    while (size < least)
        size *= 2;
    leat_complex *roots = tables;
    return (leat_fourier){length, size, roots, roots + size / 2, roots + size / 2 + length};
}

static void reverse_bits(leat_complex *values, size_t size) {
    for (size_t i = 1, mirror = 0; i < size; i++) {
        size_t bit = size / 2;
        for (; mirror & bit; bit /= 2)
            mirror ^= bit;
        mirror |= bit;
        if (i < mirror) {
            leat_complex held = values[i];
            values[i] = values[mirror];
            values[mirror] = held;
        }
    }
}

static void transform_by_halves(const leat_fourier *plan, leat_complex *values) {
    reverse_bits(values, plan->size);
    for (size_t half = 1, step = plan->size / 2; step > 0; half *= 2, step /= 2) {
        for (leat_complex *pair = values; pair < values + plan->size; pair += 2 * half) {
            for (size_t i = 0; i < half; i++) {
                leat_complex even = pair[i], odd = times(pair[half + i], plan->roots[i * step]);
                pair[i] = (leat_complex){even.real + odd.real, even.imaginary + odd.imaginary};
                pair[half + i] =
                    (leat_complex){even.real - odd.real, even.imaginary - odd.imaginary};
            }
        }
    }
}

void leat_fourier_fill_tables(const leat_fourier *plan) {
    size_t length = plan->length, size = plan->size;
    for (size_t i = 0; i < size / 2; i++)
        plan->roots[i] = turned(i, size / 2);
    if (size == length)
        return;

    /* The filter is divided by the size, which the transform back would have to do. */
    memset(plan->filter, 0, size * sizeof *plan->filter);
    for (size_t i = 0, square = 0; i < length; square = (square + 2 * i + 1) % (2 * length), i++) {
        plan->chirp[i] = turned(square, length);
        plan->filter[i] = plan->filter[(size - i) % size] =
            times(conjugate(plan->chirp[i]), (leat_complex){1 / (double)size, 0});
    }
    transform_by_halves(plan, plan->filter);
}

static void transform_by_chirp(const leat_fourier *plan, leat_complex *values) {
    for (size_t i = 0; i < plan->size; i++)
        values[i] = i < plan->length ? times(values[i], plan->chirp[i]) : (leat_complex){0};
    transform_by_halves(plan, values);

    /* A transform of conjugates is the conjugate of the transform back. */
    for (size_t i = 0; i < plan->size; i++)
        values[i] = conjugate(times(values[i], plan->filter[i]));
    transform_by_halves(plan, values);
    for (size_t i = 0; i < plan->length; i++)
        values[i] = times(conjugate(values[i]), plan->chirp[i]);
}

/* Whether each is the conjugate of its mirror image, so that the transform is real. */
static bool is_hermitian(const leat_complex *values, size_t length) {
    for (size_t i = 0; 2 * i <= length; i++) {
        leat_complex mirror = values[(length - i) % length];
        if (values[i].real != mirror.real || values[i].imaginary != -mirror.imaginary)
            return false;
    }
    return true;
}

/* Of every other value, from the `first` on. */
static leat_complex sum_alternate(const leat_complex *values, size_t first, size_t length) {
    leat_complex sum = {0};
    for (size_t i = first; i < length; i += 2)
        sum = (leat_complex){sum.real + values[i].real, sum.imaginary + values[i].imaginary};
    return sum;
}

/* What rounding leaves in place of an imaginary part of zero would decide between the phases of pi
 * and -pi. So bin 0 and the middle bin, whose roots are all 1 or -1, are summed without any. */
void leat_fourier_transform(const leat_fourier *plan, leat_complex *values) {
    size_t length = plan->length;
    leat_complex even = sum_alternate(values, 0, length), odd = sum_alternate(values, 1, length);
    bool is_real = is_hermitian(values, length);

    if (plan->size == length)
        transform_by_halves(plan, values);
    else
        transform_by_chirp(plan, values);

    values[0] = (leat_complex){even.real + odd.real, even.imaginary + odd.imaginary};
    if (length % 2 == 0)
        values[length / 2] = (leat_complex){even.real - odd.real, even.imaginary - odd.imaginary};
    for (size_t i = 0; is_real && i < length; i++)
        values[i].imaginary = 0;
}
