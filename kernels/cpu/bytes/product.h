/* The product of bytes. One of dots.h and pairs.h is included before this. */
#ifndef LEAT_KERNELS_CPU_BYTES_PRODUCT_H
#define LEAT_KERNELS_CPU_BYTES_PRODUCT_H

#include "kernels/cpu/bytes/finish.h"
#include "kernels/cpu/gemm/tile.h"

_Static_assert(STRIP_ROWS % TILE_HEIGHT == 0, "a strip is of whole tiles");

/* ---- From bytes to bytes, with the same terms for all rows. That is most of a quantised
 * convolutional network, whose sums are too shallow to repay a strip. ---- */

typedef struct requantizer {
    vec starts[TILE_VECTORS];                       /* of the sums, for the zero of A */
    vec scales[TILE_VECTORS], biases[TILE_VECTORS]; /* in units of the result's scale */
    rounding how;
    adder by;
    uint8_t *y;
    const uint8_t *addend; /* or NULL */
    size_t stride;
} requantizer;

static bool requantizes(const leat_byte_product *product) {
    const leat_byte_output *out = &product->output;
    return out->dtype == LEAT_UINT8 && !out->residual && !product->b_zeros &&
           product->a_terms_stride == 0 &&
           (out->activation.kind == LEAT_IDENTITY || out->activation.kind == LEAT_CLAMP);
}

INLINE void aim_requantizer(requantizer *q, const leat_byte_product *product, size_t column) {
    const leat_byte_output *out = &product->output;
    const uint32_t zero = (uint32_t)product->a_terms->zero - A_OFFSET;
    const float inverse = 1 / out->terms.scale;
    for (size_t v = 0, at = column; v < TILE_VECTORS; v++, at += LANES) {
        q->starts[v] = (vec)(load_words(product->b_totals + at, LANES) * -zero);
        q->scales[v] = vec_load(out->scales + at, LANES) * product->a_terms->scale * inverse;
        q->biases[v] = vec_load(out->biases + at, LANES) * inverse;
    }
    q->y = (uint8_t *)out->data + column;
    q->addend = out->addend ? out->addend + column : NULL;
}

INLINE void requantize_tile(const tile *t, tile_shape shape, const requantizer *q, size_t row,
                            bool adds) {
    const rounding how = q->how;
    const adder by = q->by;
    const size_t stride = q->stride;
    const uint8_t *addend = q->addend;
    uint8_t *y = q->y;

    UNROLLED
    for (size_t r = 0, at = row * stride; r < shape.rows; r++, at += stride) {
        words bytes[TILE_VECTORS];
        UNROLLED
        for (size_t v = 0; v < shape.vectors; v++) {
            vec scaled = vec_fma(to_floats((words)t->sums[r][v]), q->scales[v], q->biases[v]);
            bytes[v] = adds ? added(&by, plus_rounder(how, scaled) - ROUNDER,
                                    addend + at + v * LANES, lanes_of(shape, v))
                            : rounded(how, scaled);
        }
        store_byte_row(y + at, bytes, shape.vectors,
                       (shape.vectors - 1) * LANES + shape.last_lanes);
    }
}

/* ---- Any other goes through a strip ---- */

static uint32_t total_of(const leat_gemm_block *block, size_t row) {
    const size_t run_bytes = block->bytes->run_bytes;
    uint32_t total = 0;
    for (size_t tap = 0; tap < block->taps; tap++) {
        const uint8_t *a = (const uint8_t *)run_of_a(block, row, tap);
#pragma omp simd reduction(+ : total)
        for (size_t k = 0; k < run_bytes; k++)
            total += a[k];
    }
    return total - (uint32_t)(block->taps * run_bytes) * A_OFFSET;
}

static void find_row_terms(const leat_gemm_block *block, row_terms *terms) {
    const leat_byte_product *product = block->bytes;
    for (size_t r = 0; r < block->rows; r++) {
        leat_terms given = product->a_terms[r * product->a_terms_stride];
        terms[r] = (row_terms){
            .zero = (uint32_t)given.zero - A_OFFSET,
            .total = product->b_zeros ? total_of(block, r) : 0,
            .scale = given.scale,
        };
    }
}

INLINE void empty_strip(strip *s, const leat_byte_output *out) {
    finish_strip(s, out);
    s->row += s->rows;
    s->terms += s->rows;
    s->rows = 0;
}

INLINE void add_to_strip(const tile *t, tile_shape shape, strip *s, const leat_byte_output *out) {
    words(*sums)[TILE_VECTORS] = s->sums + s->rows;
    FOR_EACH_SUM (r, v, shape)
        sums[r][v] = (words)t->sums[r][v];
    s->rows += shape.rows;
    if (s->rows + TILE_HEIGHT > STRIP_ROWS)
        empty_strip(s, out);
}

/* ---- Tiles ---- */

/* A panel's context. */
typedef struct ending {
    requantizer q; /* whose starts are zeros if there is a strip */
    strip *s;      /* or NULL */
} ending;

INLINE void multiply_tile(panel *p, tile_shape shape, size_t row) {
    const ending *end = p->context;
    tile t;
    FOR_EACH_SUM (r, v, shape)
        t.sums[r][v] = end->q.starts[v];
    add_products(&t, shape, p, row);

    if (end->s)
        add_to_strip(&t, shape, end->s, &p->block->bytes->output);
    else if (end->q.addend)
        requantize_tile(&t, shape, &end->q, row, true);
    else
        requantize_tile(&t, shape, &end->q, row, false);
}

#include "kernels/cpu/gemm/walk.h"

static void multiply_to_bytes(const leat_gemm_block *block) {
    const leat_byte_output *out = &block->bytes->output;
    ending end = {.q = {.how = bounds_of(out).of_bytes, .stride = out->stride}};
    if (out->addend)
        end.q.by = adder_of(out->sum);

    for (size_t column = 0; column < block->columns; column += TILE_COLUMNS) {
        panel p = panel_at(block, column, TILE_HEIGHT);
        p.context = &end;
        aim_requantizer(&end.q, block->bytes, column);
        multiply_panel(&p);
    }
}

static void multiply_by_strips(const leat_gemm_block *block) {
    const leat_byte_product *product = block->bytes;
    row_terms terms[LEAT_MOST_BYTE_ROWS];
    find_row_terms(block, terms);

    strip s;
    ending end = {.s = &s};
    s.ends = bounds_of(&product->output);
    for (s.column = 0; s.column < block->columns; s.column += TILE_COLUMNS) {
        panel p = panel_at(block, s.column, TILE_HEIGHT);
        p.context = &end;
        s.row = s.rows = 0;
        s.columns = p.columns;
        s.terms = terms;
        s.zeros = product->b_zeros ? product->b_zeros + s.column : NULL;
        s.totals = product->b_totals + s.column;

        multiply_panel(&p);
        if (s.rows > 0)
            empty_strip(&s, &product->output);
    }
}

static void multiply(const leat_gemm_block *block) {
    if (block->rows > 0)
        (requantizes(block->bytes) ? multiply_to_bytes : multiply_by_strips)(block);
}

#endif
