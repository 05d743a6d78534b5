/* The steps of a tiled Cholesky factorisation, A = L L^T, as plain loops. A tile is `side` by
 * `side` doubles, row after row. Only the lower triangle of a diagonal tile means anything. */
#ifndef LEAT_EXAMPLES_CHOLESKY_TILES_H
#define LEAT_EXAMPLES_CHOLESKY_TILES_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

static inline double tile_dot(const double *a, const double *b, size_t count) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* The first `count` elements of `row` become those of row L^-T. */
static inline void tile_solve_row(double *row, const double *l, size_t count, size_t side) {
    for (size_t j = 0; j < count; j++)
        row[j] = (row[j] - tile_dot(row, &l[j * side], j)) / l[j * side + j];
}

/* a = L. False if `a` is not positive definite. */
static inline bool tile_factor(double *a, size_t side) {
    for (size_t i = 0; i < side; i++) {
        double *row = &a[i * side];
        tile_solve_row(row, a, i, side);

        double square = row[i] - tile_dot(row, row, i);
        if (!(square > 0))
            return false;
        row[i] = sqrt(square);
    }
    return true;
}

/* b = b L^-T. */
static inline void tile_solve(double *b, const double *l, size_t side) {
    for (size_t i = 0; i < side; i++)
        tile_solve_row(&b[i * side], l, side, side);
}

/* c -= a b^T. */
static inline void tile_update(double *c, const double *a, const double *b, size_t side) {
    for (size_t i = 0; i < side; i++)
        for (size_t j = 0; j < side; j++)
            c[i * side + j] -= tile_dot(&a[i * side], &b[j * side], side);
}

/* Step k's work on tile (i, j), where k <= j <= i: it reads (i, k) and (j, k). `tiles` has `count`
 * rows of `count`. False if the matrix is not positive definite. */
static inline bool tile_step(double *tiles, size_t count, size_t side, size_t k, size_t i,
                             size_t j) {
    double *own = &tiles[(i * count + j) * side * side];
    const double *left = &tiles[(i * count + k) * side * side];
    const double *above = &tiles[(j * count + k) * side * side];
    if (i == k)
        return tile_factor(own, side);

    if (j == k)
        tile_solve(own, above, side);
    else
        tile_update(own, left, above, side);
    return true;
}

/* Fills the tiles with the matrix min(row, column) + 1, whose factor is all ones. */
static inline void tile_fill(double *tiles, size_t count, size_t side) {
    for (size_t tile = 0; tile < count * count; tile++) {
        for (size_t i = 0; i < side * side; i++) {
            size_t row = tile / count * side + i / side, column = tile % count * side + i % side;
            *tiles++ = (double)(row < column ? row : column) + 1;
        }
    }
}

/* The elements of the lower triangle that are not 1. */
static inline size_t tile_count_errors(const double *tiles, size_t count, size_t side) {
    size_t error_count = 0;
    for (size_t tile = 0; tile < count * count; tile++) {
        for (size_t i = 0; i < side * side; i++, tiles++) {
            size_t row = tile / count * side + i / side, column = tile % count * side + i % side;
            error_count += column <= row && *tiles != 1;
        }
    }
    return error_count;
}

#endif
