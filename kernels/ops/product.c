#include "kernels/ops/product.h"

#include "kernels/tuning.h"

#include <string.h>

/* Part of a product. Panels are numbered across the groups, and `depth` is within each tap. */
typedef struct block {
    leat_span rows, panels, taps, depth;
} block;

static size_t panels_per_group(const leat_cpu *cpu, leat_product_size size) {
    return leat_divide_up(size.columns, cpu->gemm_columns);
}

static size_t panel_count(const leat_cpu *cpu, leat_product_size size) {
    return size.groups * panels_per_group(cpu, size);
}

/* The columns of C that some panels of one group cover. */
static leat_span columns_of(const leat_cpu *cpu, leat_product_size size, leat_span panels) {
    size_t per_group = panels_per_group(cpu, size);
    size_t group_start = panels.begin / per_group * size.columns;
    size_t begin = group_start + panels.begin % per_group * cpu->gemm_columns;
    return leat_span_from(begin, leat_span_length(panels) * cpu->gemm_columns,
                          group_start + size.columns);
}

/* Packing. The bias comes first, a panel's width at a time, and then the panels. */

size_t leat_product_packed_bytes(const leat_cpu *cpu, leat_product_size size) {
    size_t columns = leat_saturating_mul(panel_count(cpu, size), cpu->gemm_columns);
    size_t column_bytes = leat_saturating_mul(size.taps * size.depth + 1, sizeof(float));
    return leat_saturating_mul(columns, column_bytes);
}

static void copy_strided(float *to, const float *from, size_t stride, size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] = from[i * stride];
}

/* Writes one panel's rows for a tap, and returns where they end. */
static float *pack_rows(const leat_cpu *cpu, const leat_weights *weights, leat_span columns,
                        size_t tap, leat_span depth, float *to) {
    const leat_matrix *b = &weights->first_tap;
    size_t count = leat_span_length(columns);
    const float *from =
        b->data + tap + depth.begin * b->row_stride + columns.begin * b->column_stride;
    if (b->column_stride == 1) {
        cpu->pack_rows(from, b->row_stride, count, leat_span_length(depth), to);
    } else if (b->row_stride == 1) {
        cpu->pack_columns(from, b->column_stride, count, leat_span_length(depth), to);
    } else {
        memset(to, 0, leat_span_length(depth) * cpu->gemm_columns * sizeof *to);
        for (size_t row = 0; row < leat_span_length(depth); row++)
            copy_strided(to + row * cpu->gemm_columns, from + row * b->row_stride, b->column_stride,
                         count);
    }

    for (size_t row = 0; row < leat_span_length(depth); row++, to += cpu->gemm_columns)
        if (weights->scale)
            cpu->arithmetic(LEAT_MUL, to, 1, weights->scale + columns.begin, 1, to, count);
    return to;
}

/* The same for all of a tap, as words of bfloat16s. */
static float *pack_words(const leat_cpu *cpu, const leat_weights *weights, leat_span columns,
                         size_t tap, size_t depth, float *to) {
    const size_t width = cpu->gemm_columns;
    float rows[LEAT_NARROWED_ROWS * LEAT_WIDEST_PANEL], pairs[2 * LEAT_WIDEST_PANEL];

    for (size_t first = 0; first < depth; first += LEAT_NARROWED_ROWS) {
        leat_span part = leat_span_from(first, LEAT_NARROWED_ROWS, depth);
        const float *end = pack_rows(cpu, weights, columns, tap, part, rows);
        for (const float *row = rows; row < end; row += 2 * width, to += width) {
            for (size_t i = 0; i < width; i++) {
                pairs[2 * i] = row[i];
                pairs[2 * i + 1] = row + width < end ? row[width + i] : 0;
            }
            cpu->bf16->narrow(pairs, to, 2 * width);
        }
    }
    return to;
}

void leat_product_pack_part(const leat_cpu *cpu, leat_product_size size,
                            const leat_weights *weights, size_t first_column, size_t all_columns,
                            float *packed) {
    float *to = packed + all_columns + first_column * size.taps * size.depth;
    for (size_t panel = 0; panel < panel_count(cpu, size); panel++) {
        leat_span columns = columns_of(cpu, size, (leat_span){panel, panel + 1});
        float *bias = packed + first_column + panel * cpu->gemm_columns;
        memset(bias, 0, cpu->gemm_columns * sizeof *bias);
        if (weights->bias)
            memcpy(bias, weights->bias + columns.begin, leat_span_length(columns) * sizeof *bias);

        for (size_t tap = 0; tap < size.taps; tap++)
            to = size.bf16_depth
                     ? pack_words(cpu, weights, columns, tap, size.bf16_depth, to)
                     : pack_rows(cpu, weights, columns, tap, (leat_span){0, size.depth}, to);
    }
}

void leat_product_pack(const leat_cpu *cpu, leat_product_size size, const leat_weights *weights,
                       float *packed) {
    leat_product_pack_part(cpu, size, weights, 0, panel_count(cpu, size) * cpu->gemm_columns,
                           packed);
}

/* Blocks. One of B stays in the cache while all the rows of A pass it. */

size_t leat_product_block_rows(const leat_cpu *cpu) {
    return LEAT_BLOCK_ROW_TILES * cpu->gemm_rows;
}

static size_t narrowest_block(const leat_cpu *cpu) {
    return leat_round_up(LEAT_BLOCK_MIN_COLUMNS, cpu->gemm_columns);
}

/* The most rows that a block of B has, over all its taps. */
static size_t deepest_block(const leat_cpu *cpu) {
    size_t floats = cpu->l2_bytes / 100 * LEAT_BLOCK_L2_PERCENT / sizeof(float);
    return leat_max_size(floats / narrowest_block(cpu), LEAT_BLOCK_MIN_DEPTH);
}

static size_t b_scratch_floats(const leat_product *product) {
    const leat_cpu *cpu = product->cpu;
    size_t columns = leat_round_up(product->size.columns, cpu->gemm_columns);
    size_t whole = leat_saturating_mul(columns, product->size.depth);
    return leat_min_size(whole, deepest_block(cpu) * narrowest_block(cpu));
}

size_t leat_product_scratch_bytes(const leat_product *product, bool a_is_transposed) {
    size_t depth = leat_min_size(product->size.depth, deepest_block(product->cpu));
    size_t a_floats = a_is_transposed ? depth * leat_product_block_rows(product->cpu) : 0;
    return (b_scratch_floats(product) + a_floats) * sizeof(float);
}

static size_t packed_panel_floats(const leat_product *product) {
    return product->size.taps * product->size.depth * product->cpu->gemm_columns;
}

static const float *packed_b(const leat_product *product, const block *part) {
    const leat_cpu *cpu = product->cpu;
    const float *panels = product->packed + panel_count(cpu, product->size) * cpu->gemm_columns;
    size_t row = part->taps.begin * product->size.depth + part->depth.begin;
    return panels + part->panels.begin * packed_panel_floats(product) + row * cpu->gemm_columns;
}

/* Sets `gemm` to the B of the block's first panel. */
static void find_b(const leat_product *product, const block *part, float *scratch,
                   leat_gemm_block *gemm) {
    const leat_cpu *cpu = product->cpu;
    if (product->packed) {
        gemm->panel_stride = packed_panel_floats(product);
        gemm->b = packed_b(product, part);
        return;
    }

    gemm->panel_stride = leat_span_length(part->depth) * cpu->gemm_columns;
    gemm->b = scratch;
    leat_weights weights = {.first_tap = product->b};
    for (size_t panel = part->panels.begin; panel < part->panels.end; panel++) {
        leat_span columns = columns_of(cpu, product->size, (leat_span){panel, panel + 1});
        scratch = pack_rows(cpu, &weights, columns, 0, part->depth, scratch);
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
        copy_strided(copy + row * gemm->depth, corner + row * a->row_stride, a->column_stride,
                     gemm->depth);
    gemm->a = copy;
    gemm->a_stride = gemm->depth;
}

static bool ends_sum(const leat_product *product, const block *part) {
    return part->taps.end == product->size.taps && part->depth.end == product->size.depth;
}

static void multiply_groups(const leat_product *product, const block *part,
                            const leat_gemm_block *shared) {
    const leat_cpu *cpu = product->cpu;
    size_t per_group = panels_per_group(cpu, product->size);

    for (size_t panel = part->panels.begin; panel < part->panels.end;) {
        size_t group = panel / per_group;
        leat_span panels = {panel, leat_min_size((group + 1) * per_group, part->panels.end)};
        leat_span columns = columns_of(cpu, product->size, panels);
        size_t corner = part->rows.begin * shared->c_stride + columns.begin;

        leat_gemm_block gemm = *shared;
        gemm.columns = leat_span_length(columns);
        gemm.b += (panel - part->panels.begin) * gemm.panel_stride;
        if (panels.end < part->panels.end)
            gemm.next_b = gemm.b + leat_span_length(panels) * gemm.panel_stride;
        gemm.c = product->c + corner;
        if (gemm.a_runs)
            gemm.a_offset += group * product->size.depth;
        else
            gemm.a += group * product->size.depth;
        if (product->packed)
            gemm.bias = product->packed + panel * cpu->gemm_columns;
        if (product->residual && ends_sum(product, part))
            gemm.residual = product->residual + corner;

        leat_gemm_for(cpu, product->size)(&gemm);
        panel = panels.end;
    }
}

static void multiply_block(const leat_product *product, block part, const float *next_b,
                           float *scratch) {
    const leat_cpu *cpu = product->cpu;
    leat_gemm_block gemm = {
        .taps = leat_span_length(part.taps),
        .depth = leat_span_length(part.depth),
        .c_stride = product->size.groups * product->size.columns,
        .resume = part.taps.begin > 0 || part.depth.begin > 0,
    };
    if (ends_sum(product, &part))
        gemm.activation = product->activation;
    find_b(product, &part, scratch, &gemm);

    leat_span rows = part.rows;
    size_t step = leat_round_up(
        leat_even_step(leat_span_length(rows), leat_product_block_rows(cpu)), cpu->gemm_rows);
    for (size_t row = rows.begin; row < rows.end; row += step) {
        part.rows = leat_span_from(row, step, rows.end);
        gemm.next_b = part.rows.end == rows.end ? next_b : NULL;
        find_a(product, &part, scratch, &gemm);
        multiply_groups(product, &part, &gemm);
    }
}

typedef struct block_steps {
    size_t panels, taps, depth;
} block_steps;

/* A sum that is too deep is cut between taps, or else within each. */
static block_steps steps_for(const leat_product *product, size_t panels) {
    const leat_cpu *cpu = product->cpu;
    leat_product_size size = product->size;
    size_t deepest = deepest_block(cpu);

    block_steps steps = {.taps = 1, .depth = leat_max_size(leat_even_step(size.depth, deepest), 1)};
    if (size.depth <= deepest)
        steps.taps = leat_even_step(size.taps, deepest / steps.depth);

    size_t widest = deepest * narrowest_block(cpu) / (steps.taps * steps.depth);
    steps.panels = leat_even_step(panels, widest / cpu->gemm_columns);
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

/* Tiles. */

static leat_tiling tiling_of(const leat_product *product) {
    const leat_cpu *cpu = product->cpu;
    return leat_tile_product(product->rows, product->size, cpu->gemm_rows, cpu->gemm_columns);
}

/* Such a product takes less time than cutting it up would. */
static bool is_one_call(const leat_product *product) {
    return product->packed && !product->find_runs && product->size.groups == 1 &&
           leat_saturating_mul(product->rows, product->size.depth * product->size.columns) <=
               LEAT_TILE_MULTIPLY_ADDS;
}

static void multiply_at_once(const leat_product *product) {
    size_t width = product->cpu->gemm_columns, columns = product->size.columns;
    leat_gemm_for(product->cpu, product->size)(&(leat_gemm_block){
        product->rows, columns, 1, product->size.depth, product->a.data,
        .a_stride = product->a.row_stride, .b = product->packed + leat_round_up(columns, width),
        .panel_stride = packed_panel_floats(product), .c = product->c, .c_stride = columns,
        .bias = product->packed, .residual = product->residual, .activation = product->activation});
}

size_t leat_product_tiles(const leat_product *product) {
    if (is_one_call(product))
        return 1;
    leat_tiling grid = tiling_of(product);
    return grid.bands * grid.panels;
}

void leat_product_run(const leat_product *product, leat_span tiles, void *scratch) {
    if (is_one_call(product)) {
        multiply_at_once(product);
        return;
    }

    leat_tiling grid = tiling_of(product);
    for (leat_span rows, panels; leat_take_rectangle(&grid, &tiles, &rows, &panels);)
        multiply(product, rows, panels, scratch);
}
