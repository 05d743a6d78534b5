/* The discrete Fourier transform of any length, in O(n log n) and double precision. */
#ifndef LEAT_KERNELS_OPS_SIGNAL_FOURIER_H
#define LEAT_KERNELS_OPS_SIGNAL_FOURIER_H

#include <leat/op.h>

#include <stddef.h>

typedef struct leat_complex {
    double real, imaginary;
} leat_complex;

typedef struct leat_fourier {
    size_t length;
    size_t size; /* a power of 2: the length, or room for a convolution that stands for it */
    leat_complex *roots, *chirp, *filter;
} leat_fourier;

/* The room for the values of a transform, and for its tables, at any length up to this. */
size_t leat_fourier_value_bytes(size_t most_length);
size_t leat_fourier_table_bytes(size_t most_length);

/* The length is not 0. One thread fills the tables before any transforms. */
leat_fourier leat_fourier_of(size_t length, void *tables);
void leat_fourier_fill_tables(const leat_fourier *plan);

/* Forwards and in place, on the first `length` values. A result that is real by symmetry has an
 * imaginary part of exactly zero. */
void leat_fourier_transform(const leat_fourier *plan, leat_complex *values);

/* The count of frequencies that say all about a real signal. */
static inline leat_dim leat_one_side_of(leat_dim length) {
    return leat_dim_add(leat_dim_div(length, leat_dim_of(2)), leat_dim_of(1));
}

#endif
