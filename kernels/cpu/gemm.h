/* The matrix product. Each panel of B stays in the L2 cache while the rows of A pass it, a register
 * tile at a time. What comes next is fetched a line at a time between the multiply-adds: a burst
 * would fill the core's few miss buffers, and stall the loads of B.
 *
 * It only moves the words of A and B. What they hold is known to `vec_dot(a, b, sums)`, which is
 * defined before this is included. */
#ifndef LEAT_KERNELS_CPU_GEMM_H
#define LEAT_KERNELS_CPU_GEMM_H

#include "kernels/cpu/activation.h"

#include <stdint.h>

enum {
    /* For each step of the depth. More than one core gets from memory would only stall it. */
    FASTEST_FETCH_BYTES = 32,

    LONE_ROW_PANELS = 4
};

typedef struct tile {
    vec sums[TILE_ROWS][TILE_VECTORS];
} tile;

/* A tile's size. `rows` and `vectors` are constants wherever it is used. */
typedef struct tile_shape {
    size_t rows, vectors;
    size_t last_lanes; /* of each row's last vector */
} tile_shape;

/* The columns of a block that one panel of B makes. */
typedef struct panel {
    const leat_gemm_block *block;
    const float *b;
    size_t column, columns;

    /* How far the next panel has been fetched; not a pointer, since it may overshoot. */
    uintptr_t next_b;
    size_t next_b_step; /* bytes for each step of the depth */
} panel;

INLINE size_t lanes_of(tile_shape shape, size_t vector) {
    return vector + 1 < shape.vectors ? LANES : shape.last_lanes;
}

/* Runs the statement for each vector of a tile. */
#define FOR_EACH_SUM(r, v, shape)                                                                  \
    UNROLLED for (size_t r = 0; (r) < (shape).rows; (r)++)                                         \
        UNROLLED for (size_t v = 0; (v) < (shape).vectors; (v)++)

INLINE void start_tile(tile *t, tile_shape shape, const panel *p, size_t row) {
    static const float no_bias[TILE_COLUMNS];
    const leat_gemm_block *block = p->block;

    if (block->resume) {
        const float *c = block->c + row * block->c_stride + p->column;
        FOR_EACH_SUM (r, v, shape)
            t->sums[r][v] = vec_load(c + r * block->c_stride + v * LANES, lanes_of(shape, v));
    } else {
        const float *bias = block->bias ? block->bias + p->column : no_bias;
        FOR_EACH_SUM (r, v, shape)
            t->sums[r][v] = vec_load(bias + v * LANES, LANES);
    }
}

INLINE void add_step(tile *t, tile_shape shape, const float *const *a, size_t k, const float *b) {
    vec weights[TILE_VECTORS];
    UNROLLED
    for (size_t v = 0; v < shape.vectors; v++)
        weights[v] = vec_load(b + v * LANES, LANES);

    FOR_EACH_SUM (r, v, shape)
        t->sums[r][v] = vec_dot(vec_splat(a[r][k]), weights[v], t->sums[r][v]);
}

INLINE const float *run_of_a(const leat_gemm_block *block, size_t row, size_t tap) {
    if (block->a_runs)
        return block->a_runs[row * block->a_stride + tap] + block->a_offset;
    return block->a + row * block->a_stride;
}

/* The first steps each fetch one vector of the tile's C and residual. Returns their count. */
INLINE size_t add_first_steps(tile *t, tile_shape shape, const panel *p, size_t row,
                              const float *const *a) {
    const leat_gemm_block *block = p->block;
    size_t count = shape.rows * shape.vectors;
    if (block->depth < count)
        return 0;

    uintptr_t c = (uintptr_t)(block->c + row * block->c_stride + p->column);
    uintptr_t to_residual = block->residual ? (uintptr_t)block->residual - (uintptr_t)block->c : 0;
    size_t to_next_row = block->c_stride * sizeof(float) - (shape.vectors - 1) * sizeof(vec);

    ROLLED
    for (size_t k = 0; k < count; k++) {
        prefetch_to_l1(c);
        prefetch_to_l1(c + to_residual);
        c += (k + 1) % shape.vectors ? sizeof(vec) : to_next_row;
        add_step(t, shape, a, k, p->b + k * TILE_COLUMNS);
    }
    return count;
}

INLINE void add_products(tile *t, tile_shape shape, panel *p, size_t row) {
    const leat_gemm_block *block = p->block;
    const size_t depth = block->depth;
    uintptr_t next_b = p->next_b;

    for (size_t tap = 0; tap < block->taps; tap++) {
        const float *a[TILE_ROWS];
        UNROLLED
        for (size_t r = 0; r < shape.rows; r++)
            a[r] = run_of_a(block, row + r, tap);

        size_t k = tap == 0 ? add_first_steps(t, shape, p, row, a) : 0;
        const float *b = p->b + (tap * depth + k) * TILE_COLUMNS;
        UNROLLED_TWICE
        for (; k < depth; k++, b += TILE_COLUMNS) {
            add_step(t, shape, a, k, b);
            prefetch_to_l2(next_b);
            next_b += p->next_b_step;
        }
    }
    p->next_b = next_b;
}

INLINE void finish_tile(tile *t, tile_shape shape, const panel *p, size_t row) {
    const leat_gemm_block *block = p->block;
    const leat_activation activation = block->activation;
    const size_t stride = block->c_stride;
    float *c = block->c + row * stride + p->column;

    if (block->residual) {
        const float *residual = block->residual + row * stride + p->column;
        FOR_EACH_SUM (r, v, shape)
            t->sums[r][v] += vec_load(residual + r * stride + v * LANES, lanes_of(shape, v));
    }
    if (activation.kind == LEAT_CLAMP) {
        FOR_EACH_SUM (r, v, shape)
            t->sums[r][v] = vec_clamp(t->sums[r][v], activation.alpha, activation.beta);
    }

    FOR_EACH_SUM (r, v, shape)
        vec_store(c + r * stride + v * LANES, t->sums[r][v], lanes_of(shape, v));
    activate_stored(activation, c, shape.rows, p->columns, stride);
}

INLINE void multiply_tile(panel *p, size_t row, size_t rows, size_t vectors) {
    tile_shape shape = {rows, vectors, p->columns - (vectors - 1) * LANES};
    tile t;
    start_tile(&t, shape, p, row);
    add_products(&t, shape, p, row);
    finish_tile(&t, shape, p, row);
}

INLINE void multiply_rows(panel *p, size_t row, size_t rows) {
    if (p->columns > (TILE_VECTORS - 1) * LANES)
        multiply_tile(p, row, rows, TILE_VECTORS);
    else if (TILE_VECTORS > 3 && p->columns > 2 * LANES)
        multiply_tile(p, row, rows, 3);
    else if (TILE_VECTORS > 2 && p->columns > LANES)
        multiply_tile(p, row, rows, 2);
    else
        multiply_tile(p, row, rows, 1);
}

/* Most of a product's tiles are whole, of a matrix, and the first block of their sums. A loop that
 * knows so has little to do between one and the next, which counts where the depth is small. */
NOT_INLINE void multiply_plain_tiles(panel *given, size_t row_count) {
    leat_gemm_block block = *given->block;
    block.a_runs = NULL;
    block.taps = 1;
    block.resume = false;

    panel p = *given;
    p.block = &block;
    p.columns = TILE_COLUMNS;
    for (size_t row = 0; row < row_count; row += TILE_ROWS)
        multiply_tile(&p, row, TILE_ROWS, TILE_VECTORS);
    given->next_b = p.next_b;
}

/* One row has too few sums in a panel to keep the multipliers busy, so it takes several at once. */
static void multiply_lone_row(const leat_gemm_block *block, size_t column) {
    const tile_shape shape = {LONE_ROW_PANELS, TILE_VECTORS, LANES}; /* a panel for each row */
    const float *b = block->b + column / TILE_COLUMNS * block->panel_stride;
    tile t;
    FOR_EACH_SUM (r, v, shape)
        t.sums[r][v] = vec_load(block->bias + column + r * TILE_COLUMNS + v * LANES, LANES);

    for (size_t k = 0; k < block->depth; k++, b += TILE_COLUMNS) {
        FOR_EACH_SUM (r, v, shape)
            t.sums[r][v] =
                vec_dot(vec_splat(block->a[k]),
                        vec_load(b + r * block->panel_stride + v * LANES, LANES), t.sums[r][v]);
    }

    leat_gemm_block stacked = *block;
    stacked.c_stride = TILE_COLUMNS;
    finish_tile(&t, shape, &(panel){&stacked, .column = column, .columns = TILE_COLUMNS}, 0);
}

static void multiply_1(panel *p, size_t row) {
    multiply_rows(p, row, 1);
}

static void multiply_2(panel *p, size_t row) {
    multiply_rows(p, row, 2);
}

static void multiply_3(panel *p, size_t row) {
    multiply_rows(p, row, 3);
}

static void multiply_4(panel *p, size_t row) {
    multiply_rows(p, row, 4);
}

static void multiply_5(panel *p, size_t row) {
    multiply_rows(p, row, 5);
}

static void multiply_6(panel *p, size_t row) {
    multiply_rows(p, row, 6);
}

static void (*const MULTIPLY_BY_ROWS[TILE_ROWS + 1])(panel *p, size_t row) = {
    NULL, multiply_1, multiply_2, multiply_3, multiply_4, multiply_5, multiply_6};

/* A tile of few rows waits for B, so the last two tiles share their rows evenly. */
INLINE size_t next_tile_rows(size_t rows_left) {
    if (rows_left <= TILE_ROWS)
        return rows_left;
    return leat_min_size(TILE_ROWS, (rows_left + 1) / 2);
}

static void gemm(const leat_gemm_block *block) {
    if (block->rows == 0)
        return;

    /* Paced so that the next panel has just arrived when this one's last tile ends. */
    size_t tiles = leat_divide_up(block->rows, TILE_ROWS);
    size_t pace = leat_divide_up(TILE_COLUMNS * sizeof(float), tiles);
    panel p = {.block = block};
    bool is_plain = !block->a_runs && !block->resume;
    size_t plain_rows = is_plain && block->rows >= TILE_ROWS
                            ? (tiles - (block->rows % TILE_ROWS ? 2 : 0)) * TILE_ROWS
                            : 0;

    const size_t lone_columns = LONE_ROW_PANELS * TILE_COLUMNS;
    for (; is_plain && block->rows == 1 && block->bias && p.column + lone_columns <= block->columns;
         p.column += lone_columns)
        multiply_lone_row(block, p.column);

    for (; p.column < block->columns; p.column += TILE_COLUMNS) {
        p.b = block->b + p.column / TILE_COLUMNS * block->panel_stride;
        p.columns = leat_min_size(TILE_COLUMNS, block->columns - p.column);

        bool is_last = p.column + TILE_COLUMNS >= block->columns;
        const float *next_b = is_last ? block->next_b : p.b + block->panel_stride;
        p.next_b = (uintptr_t)(next_b ? next_b : p.b);
        p.next_b_step = next_b ? leat_min_size(pace, FASTEST_FETCH_BYTES) : 0;

        size_t row = p.columns == TILE_COLUMNS ? plain_rows : 0;
        if (row > 0)
            multiply_plain_tiles(&p, row);
        for (size_t rows; row < block->rows; row += rows) {
            rows = next_tile_rows(block->rows - row);
            MULTIPLY_BY_ROWS[rows](&p, row);
        }
    }
}

/* Each sum starts from a volatile and ends in it, so that the compiler can drop none of them. */
static double peak(size_t rounds) {
    const tile_shape shape = {TILE_ROWS, TILE_VECTORS, LANES};
    volatile float opaque = 1e-15F;
    const vec tiny = vec_splat(opaque);

    tile t;
    FOR_EACH_SUM (r, v, shape)
        t.sums[r][v] = vec_splat(opaque);
    for (size_t round = 0; round < rounds; round++) {
        FOR_EACH_SUM (r, v, shape)
            t.sums[r][v] = vec_dot(t.sums[r][v], tiny, t.sums[r][v]);
    }
    FOR_EACH_SUM (r, v, shape)
        opaque = vec_sum_of_lanes(t.sums[r][v]);

    return 2.0 * TILE_ROWS * TILE_COLUMNS * (double)rounds;
}

#endif
