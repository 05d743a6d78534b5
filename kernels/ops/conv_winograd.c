/* A 3x3 convolution by Winograd's method: a block of patches is transformed into planes, each plane
 * is multiplied by weights of its own, and the sums are transformed back. That takes 4 times fewer
 * multiplications with patches of 4 on a side, and 2.25 with patches of 2.
 *
 * Weights are packed a stripe of output channels at a time: its bias, then each plane's panels. */
#include "kernels/ops/conv.h"
#include "kernels/tuning.h"

#include <string.h>

enum {
    TAPS = 3,
    STRIPE = LEAT_WINOGRAD_COLUMNS,
    LINE_FLOATS = LEAT_CACHE_LINE / sizeof(float)
};

typedef struct shape {
    size_t side, span, planes; /* of an output patch; of an input patch; places in that */
    size_t depth, columns, stripes;
} shape;

static shape shape_of(const leat_call *call) {
    size_t side = ((const leat_conv_params *)call->params)->patch_side, span = side + TAPS - 1;
    leat_product_size size = leat_conv_size(call);
    return (shape){side,       span,         span * span,
                   size.depth, size.columns, leat_divide_up(size.columns, STRIPE)};
}

static size_t stripe_columns(const shape *s, size_t stripe) {
    return leat_min_size(STRIPE, s->columns - stripe * STRIPE);
}

/* Of one plane's weights in a stripe. */
static size_t plane_floats(const leat_cpu *cpu, const shape *s, size_t stripe) {
    return leat_round_up(stripe_columns(s, stripe), cpu->gemm_columns) * s->depth;
}

static size_t stripe_offset(const shape *s, size_t stripe) {
    return stripe * STRIPE * (1 + s->planes * s->depth);
}

/* ---- Packing ---- */

static size_t packed_bytes(const leat_call *call) {
    shape s = shape_of(call);
    size_t last = s.stripes - 1;
    return (stripe_offset(&s, last) + STRIPE + s.planes * plane_floats(call->cpu, &s, last)) *
           sizeof(float);
}

/* For each point, what three taps are multiplied by: its powers, divided by its distances from the
 * other points. */
static void find_factors(size_t side, float factors[LEAT_LARGEST_PATCH][TAPS]) {
    const double near = side == 2 ? 1 : LEAT_WINOGRAD_NEAR, far = LEAT_WINOGRAD_FAR;
    const double points[] = {0, near, -near, far, -far};
    for (size_t i = 0; i <= side; i++) {
        double factor = 1;
        for (size_t other = 0; other <= side; other++)
            factor /= other == i ? 1 : points[i] - points[other];
        for (size_t tap = 0; tap < TAPS; tap++, factor *= points[i])
            factors[i][tap] = (float)factor;
    }
    memcpy(factors[side + 1], (float[TAPS]){0, 0, 1}, sizeof factors[0]);
}

static void mix_taps(const float factors[TAPS], const float *taps, size_t tap_stride, float *to,
                     size_t count) {
    const float first = factors[0], second = factors[1], third = factors[2];
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): all taps are set
        to[i] = first * taps[i] + second * taps[tap_stride + i] + third * taps[2 * tap_stride + i];
}

/* One panel's rows for a few input channels: as many as make a stretch worth a vector loop. */
static void pack_stretch(const leat_call *call, const shape *s, size_t column, leat_span depth,
                         float *to, size_t plane_stride) {
    enum {
        STRETCH = LEAT_WINOGRAD_PACKED_FLOATS
    };
    const float *weights = leat_fused_input(call, LEAT_PRODUCT_WEIGHTS),
                *scale = leat_fused_input(call, LEAT_PRODUCT_SCALE);
    size_t width = call->cpu->gemm_columns, count = leat_min_size(width, s->columns - column);
    size_t floats = (depth.end - depth.begin) * width;

    float turned[TAPS * TAPS * STRETCH], taps[TAPS * TAPS * STRETCH], half[TAPS * STRETCH];
    call->cpu->pack_columns(weights + (column * s->depth + depth.begin) * TAPS * TAPS,
                            s->depth * TAPS * TAPS, count, (depth.end - depth.begin) * TAPS * TAPS,
                            turned);
    for (size_t row = 0; row < floats / width * TAPS * TAPS; row++) {
        float *place = taps + row % (TAPS * TAPS) * STRETCH + row / (TAPS * TAPS) * width;
        memcpy(place, turned + row * width, width * sizeof *place);
        if (scale)
            call->cpu->arithmetic(LEAT_MUL, place, 1, scale + column, 1, place, count);
    }

    float factors[LEAT_LARGEST_PATCH][TAPS];
    find_factors(s->side, factors);
    for (size_t line = 0; line < s->span; line++) {
        for (size_t tap = 0; tap < TAPS; tap++)
            mix_taps(factors[line], taps + tap * STRETCH, TAPS * STRETCH, half + tap * STRETCH,
                     floats);
        for (size_t place = 0; place < s->span; place++, to += plane_stride)
            mix_taps(factors[place], half, STRETCH, to, floats);
    }
}

static void pack(const leat_call *call, float *packed) {
    const float *bias = leat_fused_input(call, LEAT_PRODUCT_BIAS);
    shape s = shape_of(call);
    size_t width = call->cpu->gemm_columns, step = LEAT_WINOGRAD_PACKED_FLOATS / width;

    for (size_t stripe = 0; stripe < s.stripes; stripe++) {
        float *start = memset(packed + stripe_offset(&s, stripe), 0, STRIPE * sizeof *packed);
        if (bias)
            memcpy(start, bias + stripe * STRIPE, stripe_columns(&s, stripe) * sizeof *bias);

        for (size_t column = 0; column < stripe_columns(&s, stripe); column += width)
            for (size_t k = 0; k < s.depth; k += step)
                pack_stretch(call, &s, stripe * STRIPE + column,
                             (leat_span){k, leat_min_size(k + step, s.depth)},
                             start + STRIPE + column * s.depth + k * width,
                             plane_floats(call->cpu, &s, stripe));
    }
}

/* ---- Blocks of patches, which are numbered on from one image to the next ---- */

typedef struct tiling {
    shape s;
    leat_window window;
    size_t across, per_image, patches; /* in a row of an image; in an image; in all */
    size_t block_patches, blocks;
} tiling;

static size_t most_block_patches(const leat_call *call) {
    return call->cpu->gemm_rows * (packed_bytes(call) > LEAT_WINOGRAD_NEAR_BYTES
                                       ? LEAT_WINOGRAD_DEEP_ROW_TILES
                                       : LEAT_WINOGRAD_ROW_TILES);
}

static tiling tiling_of(const leat_call *call) {
    tiling t = {shape_of(call), .window = leat_conv_window(call)};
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

static size_t scratch_bytes(const leat_call *call) {
    tiling t = tiling_of(call);
    return t.s.planes * (plane_stride(&t, t.s.depth) + plane_stride(&t, STRIPE)) * sizeof(float);
}

static size_t tiles(const leat_call *call) {
    tiling t = tiling_of(call);
    return t.blocks * t.s.stripes;
}

/* ---- Running ---- */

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
    size_t b_stride = plane_floats(call->cpu, &t->s, stripe);
    leat_gemm_block gemm = {rows,
                            stripe_columns(&t->s, stripe),
                            1,
                            t->s.depth,
                            .a = planes,
                            .a_stride = spread(t->s.depth),
                            .b =
                                (const float *)call->packed + stripe_offset(&t->s, stripe) + STRIPE,
                            .panel_stride = t->s.depth * call->cpu->gemm_columns,
                            .c = sums,
                            .c_stride = spread(STRIPE)};
    for (size_t plane = 0; plane < t->s.planes; plane++) {
        gemm.next_b = gemm.b + b_stride;
        call->cpu->gemm(&gemm);
        gemm.a += plane_stride(t, t->s.depth);
        gemm.b += b_stride;
        gemm.c += plane_stride(t, STRIPE);
    }
}

static void gather_block(const leat_call *call, const tiling *t, leat_span block, size_t stripe,
                         float *sums) {
    const float *residual = leat_fused_input(call, LEAT_PRODUCT_RESIDUAL);
    leat_patch patch = {.channels = stripe_columns(&t->s, stripe),
                        .plane_stride = plane_stride(t, STRIPE),
                        .bias = (const float *)call->packed + stripe_offset(&t->s, stripe),
                        .activation = ((const leat_epilogue *)call->params)->activation};
    for (size_t index = block.begin; index < block.end; index++, sums += spread(STRIPE)) {
        size_t offset = locate(t, index, false, &patch) + stripe * STRIPE;
        patch.planes = sums;
        patch.pixels = (float *)call->outputs[0]->data + offset;
        patch.residual = residual ? residual + offset : NULL;
        call->cpu->from_planes(&patch);
    }
}

static void run(const leat_call *call, const leat_work *work) {
    tiling t = tiling_of(call);
    float *planes = work->scratch, *sums = planes + t.s.planes * plane_stride(&t, t.s.depth);
    for (size_t tile = work->begin; tile < work->end; tile++) {
        leat_span block = block_of(&t, tile / t.s.stripes);
        size_t stripe = tile % t.s.stripes;
        if (tile == work->begin || stripe == 0)
            spread_block(call, &t, block, planes);
        multiply_planes(call, &t, block.end - block.begin, stripe, planes, sums);
        gather_block(call, &t, block, stripe, sums);
    }
}

const leat_conv_method leat_conv_winograd = {scratch_bytes, packed_bytes, pack, tiles, run};
