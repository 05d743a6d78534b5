/* A 3x3 convolution by Winograd's method: a block of patches is transformed into planes, each plane
 * is multiplied by weights of its own, and the sums are transformed back. That takes 4 times fewer
 * multiplications with patches of 4 on a side, and 2.25 with patches of 2.
 *
 * The transforms mix all the pixels of a patch, so an infinity, a NaN or the rounding of a huge
 * number would spread beyond the windows that hold it. A patch whose sums show one of these is
 * computed again, directly. */
#include "kernels/ops/conv/winograd_weights.h"

enum {
    WINDOW = LEAT_WINOGRAD_WINDOW,
    TAPS = LEAT_WINOGRAD_TAPS,
    STRIPE = LEAT_WINOGRAD_COLUMNS,
    STRETCH = LEAT_WINOGRAD_PACKED_FLOATS
};

typedef struct tiling {
    leat_winograd_shape s;
    leat_patch_grid grid;
    leat_plane_strides of_input, of_sums;
} tiling;

static tiling tiling_of(const leat_call *call) {
    tiling t = {leat_winograd_shape_of(call),
                .grid = leat_patch_grid_of(call, call->cpu->f32, leat_winograd_packed_bytes(call))};
    t.of_input = leat_plane_strides_of(&t.grid, t.s.depth);
    t.of_sums = leat_plane_strides_of(&t.grid, STRIPE);
    return t;
}

/* The planes of the input, those of the sums, and a list of the patches that are spoilt. */
static size_t scratch_bytes(const leat_call *call) {
    tiling t = tiling_of(call);
    return t.s.planes * (t.of_input.plane + t.of_sums.plane) * sizeof(float) +
           t.grid.block_patches * sizeof(size_t);
}

static size_t tiles(const leat_call *call) {
    tiling t = tiling_of(call);
    return t.grid.blocks * t.s.stripes;
}

/* ---- By the transforms ---- */

/* Sets where a patch lies in the input or the output, and gives its first pixel's offset. */
static size_t locate(const tiling *t, size_t index, bool is_input, leat_patch *patch) {
    const leat_window_axis *across = &t->grid.window.axes[1];
    patch->side = t->s.side;
    patch->place = (is_input ? leat_input_place : leat_output_place)(&t->grid, index);
    patch->pixel_stride = is_input ? t->s.depth : t->s.columns;
    patch->line_stride = (size_t)(is_input ? across->input : across->output) * patch->pixel_stride;
    return patch->place.first_pixel * patch->pixel_stride;
}

static void spread_block(const leat_call *call, const tiling *t, leat_span block, float *planes) {
    leat_patch patch = {.channels = t->s.depth, .plane_stride = t->of_input.plane};
    for (size_t index = block.begin; index < block.end; index++, planes += t->of_input.row) {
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
                            .a_stride = t->of_input.row,
                            .b = (const float *)call->packed + leat_stripe_offset(&t->s, stripe) +
                                 STRIPE,
                            .panel_stride = t->s.depth * call->cpu->f32->panel_columns,
                            .c = sums,
                            .c_stride = t->of_sums.row};
    for (size_t plane = 0; plane < t->s.planes; plane++) {
        gemm.next_b = gemm.b + b_stride;
        call->cpu->f32->multiply(&gemm);
        gemm.a = (const float *)gemm.a + t->of_input.plane;
        gemm.b += b_stride;
        gemm.c += t->of_sums.plane;
    }
}

/* Lists the patches that are spoilt, and gives their count. */
static size_t gather_block(const leat_call *call, const tiling *t, leat_span block, size_t stripe,
                           float *sums, size_t *spoilt) {
    size_t spoilt_count = 0;
    const float *residual = leat_fused_input(call, LEAT_PRODUCT_RESIDUAL);
    leat_patch patch = {.channels = leat_stripe_columns(&t->s, stripe),
                        .plane_stride = t->of_sums.plane,
                        .bias = (const float *)call->packed + leat_stripe_offset(&t->s, stripe),
                        .activation = ((const leat_epilogue *)call->params)->activation};
    for (size_t index = block.begin; index < block.end; index++, sums += t->of_sums.row) {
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
            bool is_inside = leat_is_in_image(&in->place, down, across);
            *runs++ = is_inside ? in->pixels + (down - in->place.first_line) * in->line_stride +
                                      (across - in->place.first_column) * in->pixel_stride + channel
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
        .rows = out.place.end_column,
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

    for (size_t line = 0; line < out.place.end_line; line++, offset += out.line_stride) {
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
    float *planes = work->scratch, *sums = planes + t.s.planes * t.of_input.plane;
    size_t *spoilt = (size_t *)(sums + t.s.planes * t.of_sums.plane);

    for (size_t tile = work->begin; tile < work->end; tile++) {
        leat_span block = leat_patch_block(&t.grid, tile / t.s.stripes);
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
