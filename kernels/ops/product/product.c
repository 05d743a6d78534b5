#include "kernels/ops/product/product.h"

#include "kernels/tuning.h"

/* Part of a product. Panels are numbered across the groups, and `depth` is within each tap. */
typedef struct block {
    leat_span rows, panels, taps, depth;
} block;

static const leat_product_kernels *kernels_of(const leat_product *product) {
    return leat_kernels_for(product->cpu, product->size);
}

static size_t panel_width(const leat_product *product) {
    return kernels_of(product)->panel_columns;
}

leat_span leat_panel_columns(const leat_cpu *cpu, leat_product_size size, leat_span panels) {
    size_t per_group = leat_group_panels(cpu, size);
    size_t width = leat_kernels_for(cpu, size)->panel_columns;
    size_t group_start = panels.begin / per_group * size.columns;
    return leat_span_from(group_start + panels.begin % per_group * width,
                          leat_span_length(panels) * width, group_start + size.columns);
}

/* ---- Blocks. One of B stays in the cache while all the rows of A pass it. ---- */

size_t leat_product_block_rows(const leat_product_kernels *kernels) {
    return leat_min_size(LEAT_BLOCK_ROW_TILES * kernels->tile_rows, LEAT_MOST_BLOCK_ROWS);
}

static size_t narrowest_block(const leat_product *product) {
    return leat_round_up(LEAT_BLOCK_MIN_COLUMNS, panel_width(product));
}

/* The most rows that a block of B has, over all its taps. */
static size_t deepest_block(const leat_product *product) {
    size_t words = product->cpu->l2_bytes / 100 * LEAT_BLOCK_L2_PERCENT / LEAT_WORD_BYTES;
    return leat_max_size(words / narrowest_block(product), LEAT_BLOCK_MIN_DEPTH);
}

static size_t b_scratch_floats(const leat_product *product) {
    size_t columns = leat_round_up(product->size.columns, panel_width(product));
    size_t whole = leat_saturating_mul(columns, product->size.depth);
    return leat_min_size(whole, deepest_block(product) * narrowest_block(product));
}

size_t leat_product_scratch_bytes(const leat_product *product, bool a_is_transposed) {
    size_t depth = leat_min_size(product->size.depth, deepest_block(product));
    size_t a_floats = a_is_transposed ? depth * leat_product_block_rows(kernels_of(product)) : 0;
    return (b_scratch_floats(product) + a_floats) * sizeof(float);
}

static size_t packed_panel_words(const leat_product *product) {
    return leat_panel_words(kernels_of(product), product->size.taps * product->size.depth);
}

static const float *packed_b(const leat_product *product, const block *part) {
    size_t panel_count = product->size.groups * leat_group_panels(product->cpu, product->size);
    size_t row = part->taps.begin * product->size.depth + part->depth.begin;
    return product->packed + (panel_count + row) * panel_width(product) +
           part->panels.begin * packed_panel_words(product);
}

/* Sets `gemm` to the B of the block's first panel. */
static void find_b(const leat_product *product, const block *part, float *scratch,
                   leat_gemm_block *gemm) {
    if (product->packed) {
        gemm->panel_stride = packed_panel_words(product);
        gemm->b = packed_b(product, part);
        return;
    }

    gemm->panel_stride = leat_span_length(part->depth) * panel_width(product);
    gemm->b = scratch;
    leat_weights weights = {.first_tap = product->b};
    for (size_t panel = part->panels.begin; panel < part->panels.end; panel++) {
        leat_span columns =
            leat_panel_columns(product->cpu, product->size, (leat_span){panel, panel + 1});
        leat_pack_floats(product->cpu, &weights, columns, 0, part->depth, scratch);
        scratch += gemm->panel_stride;
    }
}

/* Sets `gemm` to the A of the first group. */
static void find_a(const leat_product *product, const block *part, float *scratch,
                   leat_gemm_block *gemm) {
    const leat_matrix *a = &product->a;
    gemm->rows = leat_span_length(part->rows);

    if (product->find_runs) {
        gemm->a_runs = product->find_runs(product->context, part->rows, part->taps);
        gemm->a_stride = gemm->taps;
        gemm->a_offset = part->depth.begin;
        return;
    }

    const float *corner =
        a->data + part->rows.begin * a->row_stride + part->depth.begin * a->column_stride;
    if (a->column_stride == 1) {
        gemm->a = corner;
        gemm->a_stride = a->row_stride;
        return;
    }

    float *copy = scratch + b_scratch_floats(product);
    for (size_t row = 0; row < gemm->rows; row++)
        for (size_t k = 0; k < gemm->depth; k++)
            copy[row * gemm->depth + k] = corner[row * a->row_stride + k * a->column_stride];
    gemm->a = copy;
    gemm->a_stride = gemm->depth;
}

static bool ends_sum(const leat_product *product, const block *part) {
    return part->taps.end == product->size.taps && part->depth.end == product->size.depth;
}

static void multiply_into_c(const leat_product *product, leat_gemm_block *gemm, leat_corner at,
                            bool is_last) {
    size_t offset = at.row * gemm->c_stride + at.column;
    gemm->c = product->c + offset;
    gemm->residual = product->residual && is_last ? product->residual + offset : NULL;
    kernels_of(product)->multiply(gemm);
}

static void multiply_groups(const leat_product *product, const block *part,
                            const leat_gemm_block *shared, void *scratch) {
    size_t per_group = leat_group_panels(product->cpu, product->size);
    for (size_t panel = part->panels.begin; panel < part->panels.end;) {
        size_t group = panel / per_group;
        leat_span panels = {panel, leat_min_size((group + 1) * per_group, part->panels.end)};
        leat_span columns = leat_panel_columns(product->cpu, product->size, panels);
        leat_corner at = {part->rows.begin, columns.begin, panel * panel_width(product)};

        leat_gemm_block gemm = *shared;
        gemm.columns = leat_span_length(columns);
        gemm.b += (panel - part->panels.begin) * gemm.panel_stride;
        if (panels.end < part->panels.end)
            gemm.next_b = gemm.b + leat_span_length(panels) * gemm.panel_stride;
        if (gemm.a_runs)
            gemm.a_offset += group * product->size.depth;
        else
            gemm.a = (const float *)gemm.a + group * product->size.depth;
        if (product->packed)
            gemm.bias = product->packed + at.packed_column;

        if (product->produce)
            product->produce(product, &gemm, at, scratch);
        else
            multiply_into_c(product, &gemm, at, ends_sum(product, part));
        panel = panels.end;
    }
}

static void multiply_block(const leat_product *product, block part, const float *next_b,
                           float *all_scratch) {
    const leat_product_kernels *kernels = kernels_of(product);
    float *scratch = leat_scratch_after(kernels, all_scratch);
    leat_gemm_block gemm = {
        .scratch = all_scratch,
        .taps = leat_span_length(part.taps),
        .depth = leat_span_length(part.depth),
        .c_stride = product->size.groups * product->size.columns,
        .resume = part.taps.begin > 0 || part.depth.begin > 0,
    };
    if (ends_sum(product, &part))
        gemm.activation = product->activation;
    find_b(product, &part, scratch, &gemm);

    leat_span rows = part.rows;
    size_t step =
        leat_round_up(leat_even_step(leat_span_length(rows), leat_product_block_rows(kernels)),
                      kernels->tile_rows);
    for (size_t row = rows.begin; row < rows.end; row += step) {
        part.rows = leat_span_from(row, step, rows.end);
        gemm.next_b = part.rows.end == rows.end ? next_b : NULL;
        find_a(product, &part, scratch, &gemm);
        multiply_groups(product, &part, &gemm, scratch);
    }
}

/* The panels that are never parted. */
static size_t tile_panels(const leat_product *product) {
    return leat_max_size(product->produced_columns / panel_width(product), 1);
}

typedef struct block_steps {
    size_t panels, taps, depth;
} block_steps;

/* A sum that is too deep is cut between taps, or else within each, but never within a step. */
static block_steps steps_for(const leat_product *product, size_t panels) {
    const leat_product_kernels *kernels = kernels_of(product);
    leat_product_size size = product->size;
    bool steps_may_span_taps = size.taps > 1 && size.depth % kernels->step_words != 0;
    size_t deepest = product->produce || steps_may_span_taps ? SIZE_MAX : deepest_block(product);

    block_steps steps = {.taps = 1, .depth = leat_max_size(leat_even_step(size.depth, deepest), 1)};
    if (size.depth <= deepest)
        steps.taps = leat_even_step(size.taps, deepest / steps.depth);
    else if (size.lowered)
        steps.depth = leat_round_up(steps.depth, leat_depth_words(kernels, LEAT_STRETCH_DEPTH));

    size_t widest = deepest_block(product) * narrowest_block(product) / (steps.taps * steps.depth);
    steps.panels = leat_even_step(panels, leat_max_size(widest / kernels->panel_columns, 1));
    steps.panels = leat_round_up(steps.panels, tile_panels(product));
    return steps;
}

/* Moves a span on by a step; or, from the end, back to the start, and returns true. */
static bool wraps(leat_span *span, size_t step, size_t end) {
    bool at_end = span->end == end;
    *span = leat_span_from(at_end ? 0 : span->end, step, end);
    return at_end;
}

/* Computes a rectangle of C. */
static void multiply(const leat_product *product, leat_span rows, leat_span panels,
                     float *scratch) {
    leat_product_size size = product->size;
    block_steps steps = steps_for(product, leat_span_length(panels));
    block next = {
        .rows = rows,
        .panels = leat_span_from(panels.begin, steps.panels, panels.end),
        .taps = leat_span_from(0, steps.taps, size.taps),
        .depth = leat_span_from(0, steps.depth, size.depth),
    };

    for (bool is_last = false; !is_last;) {
        block part = next;
        is_last = wraps(&next.depth, steps.depth, size.depth) &&
                  wraps(&next.taps, steps.taps, size.taps) &&
                  wraps(&next.panels, steps.panels, panels.end);

        const float *next_b = product->packed && !is_last ? packed_b(product, &next) : NULL;
        multiply_block(product, part, next_b, scratch);
    }
}

/* ---- Tiles ---- */

static leat_tiling tiling_of(const leat_product *product) {
    return leat_tile_product(product->rows, product->size, kernels_of(product)->tile_rows,
                             tile_panels(product) * panel_width(product));
}

/* Such a product takes less time than cutting it up would. */
static bool is_one_call(const leat_product *product) {
    return product->packed && !product->find_runs && !product->produce &&
           product->size.groups == 1 &&
           leat_saturating_mul(product->rows, product->size.depth * product->size.columns) <=
               LEAT_TILE_MULTIPLY_ADDS;
}

static void multiply_at_once(const leat_product *product, void *scratch) {
    size_t columns = product->size.columns;
    kernels_of(product)->multiply(&(leat_gemm_block){
        product->rows, columns, 1, product->size.depth, product->a.data,
        .a_stride = product->a.row_stride,
        .b = product->packed + leat_round_up(columns, panel_width(product)),
        .panel_stride = packed_panel_words(product), .c = product->c, .c_stride = columns,
        .bias = product->packed, .residual = product->residual, .activation = product->activation,
        .scratch = scratch});
}

static void multiply_tiles(const leat_product *product, leat_span tiles, void *scratch) {
    size_t panel_count = product->size.groups * leat_group_panels(product->cpu, product->size);
    size_t each = tile_panels(product);
    leat_tiling grid = tiling_of(product);
    for (leat_span rows, across; leat_take_rectangle(&grid, &tiles, &rows, &across);)
        multiply(product, rows,
                 leat_span_from(across.begin * each, leat_span_length(across) * each, panel_count),
                 scratch);
}

size_t leat_product_tiles(const leat_product *product) {
    if (is_one_call(product))
        return 1;
    leat_tiling grid = tiling_of(product);
    return grid.bands * grid.panels;
}

void leat_product_run(const leat_product *product, leat_span tiles, void *scratch) {
    leat_enter_products(kernels_of(product));
    if (is_one_call(product))
        multiply_at_once(product, scratch);
    else
        multiply_tiles(product, tiles, scratch);
    leat_leave_products(kernels_of(product));
}
