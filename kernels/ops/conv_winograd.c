/* A 3x3 convolution by Winograd's method: a block of patches is transformed into planes, each plane
 * is multiplied by weights of its own, and the sums are transformed back. That takes 4 times fewer
 * multiplications with patches of 4 on a side, and 2.25 with patches of 2.
 *
 * The transforms mix all the pixels of a patch, so an infinity, a NaN or the rounding of a huge
 * number would spread beyond the windows that hold it. A patch whose sums show one of these is
 * computed again, directly. */
#include "kernels/ops/winograd_weights.h"

enum {
    WINDOW = LEAT_WINOGRAD_WINDOW,
    TAPS = LEAT_WINOGRAD_TAPS,
    STRIPE = LEAT_WINOGRAD_COLUMNS,
    STRETCH = LEAT_WINOGRAD_PACKED_FLOATS,
    LINE_FLOATS = LEAT_CACHE_LINE / sizeof(float)
};

/* ---- Blocks of patches, which are numbered on from one image to the next ---- */

typedef struct tiling {
    leat_winograd_shape s;
    leat_window window;
    size_t across, per_image, patches; /* in a row of an image; in an image; in all */
    size_t block_patches, blocks;
} tiling;

static size_t most_block_patches(const leat_call *call) {
    return call->cpu->f32->tile_rows * (leat_winograd_packed_bytes(call) > LEAT_WINOGRAD_NEAR_BYTES
                                            ? LEAT_WINOGRAD_DEEP_ROW_TILES
                                            : LEAT_WINOGRAD_ROW_TILES);
}

static tiling tiling_of(const leat_call *call) {
    tiling t = {leat_winograd_shape_of(call), .window = leat_conv_window(call)};
    t.across = leat_divide_up((size_t)t.window.axes[1].output, t.s.side);
    t.per_image = t.across * leat_divide_up((size_t)t.window.axes[0].output, t.s.side);
    t.patches = t.per_image * (size_t)call->outputs[0]->dims[0];
    t.blocks = leat_divide_up(t.patches, most_block_patches(call));
    t.block_patches = leat_divide_up(t.patches, t.blocks);
    return t;
}

static leat_span block_of(const tiling *t, size_t block) {
    return (leat_span){block * t->patches / t->blocks, (block + 1) * t->patches / t->blocks};
}

/* An odd number of cache lines, so that planes and rows are spread over the cache's sets. */
static size_t spread(size_t floats) {
    return (leat_divide_up(floats, LINE_FLOATS) | 1) * LINE_FLOATS;
}

static size_t plane_stride(const tiling *t, size_t channels) {
    return spread(t->block_patches * spread(channels));
}

/* The planes of the input, those of the sums, and a list of the patches that are spoilt. */
static size_t scratch_bytes(const leat_call *call) {
    tiling t = tiling_of(call);
    return t.s.planes * (plane_stride(&t, t.s.depth) + plane_stride(&t, STRIPE)) * sizeof(float) +
           t.block_patches * sizeof(size_t);
}

static size_t tiles(const leat_call *call) {
    tiling t = tiling_of(call);
    return t.blocks * t.s.stripes;
}

/* ---- By the transforms ---- */

/* Of `count` places from `start` on, those within [0, size), counted from the start. */
static leat_span inside(int64_t start, size_t count, int64_t size) {
    int64_t begin = start < 0 ? -start : 0,
            end = size - start < (int64_t)count ? size - start : (int64_t)count;
    return begin < end ? (leat_span){(size_t)begin, (size_t)end} : (leat_span){0, 0};
}

/* Sets where a patch lies in the input or the output, and gives its first pixel's offset. */
static size_t locate(const tiling *t, size_t index, bool is_input, leat_patch *patch) {
    const leat_window_axis *down = &t->window.axes[0], *across = &t->window.axes[1];
    int64_t height = is_input ? down->input : down->output,
            width = is_input ? across->input : across->output;
    int64_t top =
        (int64_t)(index % t->per_image / t->across * t->s.side) - (is_input ? down->pad_before : 0);
    int64_t left = (int64_t)(index % t->across * t->s.side) - (is_input ? across->pad_before : 0);
    leat_span lines = inside(top, is_input ? t->s.span : t->s.side, height);
    leat_span columns = inside(left, is_input ? t->s.span : t->s.side, width);

    patch->side = t->s.side;
    patch->pixel_stride = is_input ? t->s.depth : t->s.columns;
    patch->line_stride = (size_t)width * patch->pixel_stride;
    patch->first_line = lines.begin;
    patch->end_line = lines.end;
    patch->first_column = columns.begin;
    patch->end_column = columns.end;
    if (lines.end == 0 || columns.end == 0)
        return 0;
    return (index / t->per_image * (size_t)height + (size_t)top + lines.begin) *
               patch->line_stride +
           ((size_t)left + columns.begin) * patch->pixel_stride;
}

static void spread_block(const leat_call *call, const tiling *t, leat_span block, float *planes) {
    leat_patch patch = {.channels = t->s.depth, .plane_stride = plane_stride(t, t->s.depth)};
    for (size_t index = block.begin; index < block.end; index++, planes += spread(t->s.depth)) {
        patch.planes = planes;
        patch.pixels = (float *)call->inputs[LEAT_PRODUCT_X]->data + locate(t, index, true, &patch);
        call->cpu->to_planes(&patch);
    }
}

static void multiply_planes(const leat_call *call, const tiling *t, size_t rows, size_t stripe,
                            const float *planes, float *sums) {
    size_t b_stride = leat_plane_floats(&t->s, stripe);
    leat_gemm_block gemm = {rows,
                            leat_stripe_columns(&t->s, stripe),
                            1,
                            t->s.depth,
                            .a = planes,
                            .a_stride = spread(t->s.depth),
                            .b = (const float *)call->packed + leat_stripe_offset(&t->s, stripe) +
                                 STRIPE,
                            .panel_stride = t->s.depth * call->cpu->f32->panel_columns,
                            .c = sums,
                            .c_stride = spread(STRIPE)};
    for (size_t plane = 0; plane < t->s.planes; plane++) {
        gemm.next_b = gemm.b + b_stride;
        call->cpu->f32->multiply(&gemm);
        gemm.a = (const float *)gemm.a + plane_stride(t, t->s.depth);
        gemm.b += b_stride;
        gemm.c += plane_stride(t, STRIPE);
    }
}

/* Lists the patches that are spoilt, and gives their count. */
static size_t gather_block(const leat_call *call, const tiling *t, leat_span block, size_t stripe,
                           float *sums, size_t *spoilt) {
    size_t spoilt_count = 0;
    const float *residual = leat_fused_input(call, LEAT_PRODUCT_RESIDUAL);
    leat_patch patch = {.channels = leat_stripe_columns(&t->s, stripe),
                        .plane_stride = plane_stride(t, STRIPE),
                        .bias = (const float *)call->packed + leat_stripe_offset(&t->s, stripe),
                        .activation = ((const leat_epilogue *)call->params)->activation};
    for (size_t index = block.begin; index < block.end; index++, sums += spread(STRIPE)) {
        size_t offset = locate(t, index, false, &patch) + stripe * STRIPE;
        patch.planes = sums;
        patch.pixels = (float *)call->outputs[0]->data + offset;
        patch.residual = residual ? residual + offset : NULL;
        if (!call->cpu->from_planes(&patch))
            spoilt[spoilt_count++] = index;
    }
    return spoilt_count;
}

/* ---- Directly ---- */

/* Lists the taps of each pixel in a line of the output patch, from that input channel on. */
static void find_runs(const leat_patch *in, size_t line, size_t channel, const void **runs) {
    static const float padding[STRETCH];
    for (size_t pixel = 0; pixel < in->side; pixel++) {
        for (size_t tap = 0; tap < TAPS; tap++) {
            size_t down = line + tap / WINDOW, across = pixel + tap % WINDOW;
            bool is_inside = down >= in->first_line && down < in->end_line &&
                             across >= in->first_column && across < in->end_column;
            *runs++ = is_inside ? in->pixels + (down - in->first_line) * in->line_stride +
                                      (across - in->first_column) * in->pixel_stride + channel
                                : padding;
        }
    }
}

/* Adds what a stretch of unpacked weights gives to a patch's sums, which the last one finishes. */
static void add_stretch(const leat_call *call, const tiling *t, size_t index, size_t column,
                        leat_span depth, const float *panel) {
    leat_patch in, out;
    in.pixels = (float *)call->inputs[LEAT_PRODUCT_X]->data + locate(t, index, true, &in);
    size_t offset = locate(t, index, false, &out) + column;

    bool is_last = depth.end == t->s.depth;
    const float *residual = is_last ? leat_fused_input(call, LEAT_PRODUCT_RESIDUAL) : NULL;
    const void *runs[LEAT_LARGEST_PATCH * TAPS];
    leat_gemm_block gemm = {
        .rows = out.end_column,
        .columns = leat_min_size(t->s.panel_columns, t->s.columns - column),
        .taps = TAPS,
        .depth = leat_span_length(depth),
        .a_runs = runs,
        .a_stride = TAPS,
        .b = panel,
        .c_stride = out.pixel_stride,
        .resume = depth.begin > 0,
        .bias = (const float *)call->packed + leat_stripe_offset(&t->s, column / STRIPE) +
                column % STRIPE,
    };
    if (is_last)
        gemm.activation = ((const leat_epilogue *)call->params)->activation;

    for (size_t line = 0; line < out.end_line; line++, offset += out.line_stride) {
        find_runs(&in, line, depth.begin, runs);
        gemm.c = (float *)call->outputs[0]->data + offset;
        gemm.residual = residual ? residual + offset : NULL;
        call->cpu->f32->multiply(&gemm);
    }
}

static void convolve_directly(const leat_call *call, const tiling *t, size_t stripe,
                              const size_t *patches, size_t patch_count) {
    const leat_winograd_shape *s = &t->s;
    leat_span columns = leat_span_from(stripe * STRIPE, STRIPE, s->columns);
    float panel[TAPS * STRETCH];

    for (size_t column = columns.begin; column < columns.end; column += s->panel_columns) {
        for (size_t k = 0; k < s->depth; k += leat_stretch_depth(s)) {
            leat_span depth = leat_span_from(k, leat_stretch_depth(s), s->depth);
            leat_winograd_unpack(s, call->packed, column, depth, panel);
            for (size_t i = 0; i < patch_count; i++)
                add_stretch(call, t, patches[i], column, depth, panel);
        }
    }
}

/* ---- Running ---- */

static void run(const leat_call *call, const leat_work *work) {
    tiling t = tiling_of(call);
    float *planes = work->scratch, *sums = planes + t.s.planes * plane_stride(&t, t.s.depth);
    size_t *spoilt = (size_t *)(sums + t.s.planes * plane_stride(&t, STRIPE));

    for (size_t tile = work->begin; tile < work->end; tile++) {
        leat_span block = block_of(&t, tile / t.s.stripes);
        size_t stripe = tile % t.s.stripes;
        if (tile == work->begin || stripe == 0)
            spread_block(call, &t, block, planes);
        multiply_planes(call, &t, block.end - block.begin, stripe, planes, sums);

        size_t spoilt_count = gather_block(call, &t, block, stripe, sums, spoilt);
        if (spoilt_count > 0)
            convolve_directly(call, &t, stripe, spoilt, spoilt_count);
    }
}

const leat_conv_method leat_conv_winograd = {scratch_bytes, leat_winograd_packed_bytes,
                                             leat_winograd_pack, tiles, run};
