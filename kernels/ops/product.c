#include "kernels/ops/product.h"

#include "kernels/tuning.h"

#include <string.h>

/* Part of a product. Panels are numbered across the groups, and `depth` is within each tap. */
typedef struct block {
    leat_span rows, panels, taps, depth;
} block;

static size_t length(leat_span span) {
    return span.end - span.begin;
}

/* The first `step` items of [begin, end), or all of them. */
static leat_span take(size_t begin, size_t step, size_t end) {
    return (leat_span){begin, leat_min_size(begin + step, end)};
}

/* The step that cuts `total` into as few pieces as `most` does, but nearly equal ones. */
static size_t even_step(size_t total, size_t most) {
    return total <= most ? total : leat_divide_up(total, leat_divide_up(total, most));
}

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
    return take(begin, length(panels) * cpu->gemm_columns, group_start + size.columns);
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
    size_t count = length(columns);
    const float *from =
        b->data + tap + depth.begin * b->row_stride + columns.begin * b->column_stride;
    if (b->column_stride == 1) {
        cpu->pack_rows(from, b->row_stride, count, length(depth), to);
    } else if (b->row_stride == 1) {
        cpu->pack_columns(from, b->column_stride, count, length(depth), to);
    } else {
        memset(to, 0, length(depth) * cpu->gemm_columns * sizeof *to);
        for (size_t row = 0; row < length(depth); row++)
            copy_strided(to + row * cpu->gemm_columns, from + row * b->row_stride, b->column_stride,
                         count);
    }

    for (size_t row = 0; row < length(depth); row++, to += cpu->gemm_columns)
        if (weights->scale)
            cpu->arithmetic(LEAT_MUL, to, 1, weights->scale + columns.begin, 1, to, count);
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
            memcpy(bias, weights->bias + columns.begin, length(columns) * sizeof *bias);

        for (size_t tap = 0; tap < size.taps; tap++)
            to = pack_rows(cpu, weights, columns, tap, (leat_span){0, size.depth}, to);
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

    gemm->panel_stride = length(part->depth) * cpu->gemm_columns;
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
    gemm->rows = length(part->rows);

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
        gemm.columns = length(columns);
        gemm.b += (panel - part->panels.begin) * gemm.panel_stride;
        if (panels.end < part->panels.end)
            gemm.next_b = gemm.b + length(panels) * gemm.panel_stride;
        gemm.c = product->c + corner;
        if (gemm.a_runs)
            gemm.a_offset += group * product->size.depth;
        else
            gemm.a += group * product->size.depth;
        if (product->packed)
            gemm.bias = product->packed + panel * cpu->gemm_columns;
        if (product->residual && ends_sum(product, part))
            gemm.residual = product->residual + corner;

        cpu->gemm(&gemm);
        panel = panels.end;
    }
}

static void multiply_block(const leat_product *product, block part, const float *next_b,
                           float *scratch) {
    const leat_cpu *cpu = product->cpu;
    leat_gemm_block gemm = {
        .taps = length(part.taps),
        .depth = length(part.depth),
        .c_stride = product->size.groups * product->size.columns,
        .resume = part.taps.begin > 0 || part.depth.begin > 0,
    };
    if (ends_sum(product, &part))
        gemm.activation = product->activation;
    find_b(product, &part, scratch, &gemm);

    leat_span rows = part.rows;
    size_t step =
        leat_round_up(even_step(length(rows), leat_product_block_rows(cpu)), cpu->gemm_rows);
    for (size_t row = rows.begin; row < rows.end; row += step) {
        part.rows = take(row, step, rows.end);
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

    block_steps steps = {.taps = 1, .depth = leat_max_size(even_step(size.depth, deepest), 1)};
    if (size.depth <= deepest)
        steps.taps = even_step(size.taps, deepest / steps.depth);

    size_t widest = deepest * narrowest_block(cpu) / (steps.taps * steps.depth);
    steps.panels = even_step(panels, widest / cpu->gemm_columns);
    return steps;
}

/* Moves a span on by a step; or, from the end, back to the start, and returns true. */
static bool wraps(leat_span *span, size_t step, size_t end) {
    bool at_end = span->end == end;
    *span = take(at_end ? 0 : span->end, step, end);
    return at_end;
}

/* Computes a rectangle of C. */
static void multiply(const leat_product *product, leat_span rows, leat_span panels,
                     float *scratch) {
    leat_product_size size = product->size;
    block_steps steps = steps_for(product, length(panels));
    block next = {
        .rows = rows,
        .panels = take(panels.begin, steps.panels, panels.end),
        .taps = take(0, steps.taps, size.taps),
        .depth = take(0, steps.depth, size.depth),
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

/* Tiles. Each is a band of rows by one panel. */

typedef struct tiling {
    size_t band_rows, bands, panels;
    bool by_band; /* they are numbered band by band, not panel by panel */
} tiling;

static tiling tiling_of(const leat_product *product) {
    const leat_cpu *cpu = product->cpu;
    leat_product_size size = product->size;

    size_t depth = leat_max_size(size.taps * size.depth, 1);
    size_t least_rows = leat_max_size(LEAT_TILE_MULTIPLY_ADDS / cpu->gemm_columns / depth,
                                      LEAT_TILE_MIN_ROW_TILES * cpu->gemm_rows);
    size_t rows = product->rows;
    size_t most_bands = leat_max_size(rows / least_rows, 1);
    size_t band_rows = leat_round_up(leat_divide_up(rows, most_bands), cpu->gemm_rows);

    /* Workers with a range each all read one operand, and split the other: the larger. */
    return (tiling){
        .band_rows = band_rows,
        .bands = leat_divide_up(rows, band_rows),
        .panels = panel_count(cpu, size),
        .by_band = rows / size.taps >= size.columns,
    };
}

/* Such a product takes less time than cutting it up would. */
static bool is_one_call(const leat_product *product) {
    return product->packed && !product->find_runs && product->size.groups == 1 &&
           leat_saturating_mul(product->rows, product->size.depth * product->size.columns) <=
               LEAT_TILE_MULTIPLY_ADDS;
}

static void multiply_at_once(const leat_product *product) {
    size_t width = product->cpu->gemm_columns, columns = product->size.columns;
    product->cpu->gemm(&(leat_gemm_block){
        product->rows, columns, 1, product->size.depth, product->a.data,
        .a_stride = product->a.row_stride, .b = product->packed + leat_round_up(columns, width),
        .panel_stride = packed_panel_floats(product), .c = product->c, .c_stride = columns,
        .bias = product->packed, .residual = product->residual, .activation = product->activation});
}

size_t leat_product_tiles(const leat_product *product) {
    if (is_one_call(product))
        return 1;
    tiling grid = tiling_of(product);
    return grid.bands * grid.panels;
}

/* A range of tiles is at most three rectangles: the end of a line, whole lines, and a start. */
void leat_product_run(const leat_product *product, leat_span tiles, void *scratch) {
    if (is_one_call(product)) {
        multiply_at_once(product);
        return;
    }

    tiling grid = tiling_of(product);
    size_t line_length = grid.by_band ? grid.panels : grid.bands;

    while (tiles.begin < tiles.end) {
        leat_span along = take(tiles.begin % line_length, length(tiles), line_length);
        size_t line = tiles.begin / line_length;
        size_t line_count = length(along) == line_length ? length(tiles) / line_length : 1;
        leat_span lines = {line, line + line_count};

        leat_span bands = grid.by_band ? lines : along;
        leat_span rows =
            take(bands.begin * grid.band_rows, length(bands) * grid.band_rows, product->rows);
        multiply(product, rows, grid.by_band ? along : lines, scratch);
        tiles.begin += line_count * length(along);
    }
}
