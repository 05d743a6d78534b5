/* A channels-first convolution of any type and rank, be it ordinary, transposed or deformable,
 * whose weights need not be constant. A tile is some filters of one group by some pixels of one
 * image.
 *
 * A *term* is one tap of one input channel. Each is unfolded into a row of the tile's pixels. Rows
 * of float32 go to the GEMM microkernel; those of other types are summed in double precision. */
#include "kernels/ops/conv/conv.h"

#include "kernels/ops/common/lanes.h"
#include "kernels/ops/common/strided.h"
#include "kernels/tuning.h"

#include <math.h>

enum {
    TILE_FILTERS = LEAT_UNFOLDED_FILTERS,
    TILE_PIXELS = LEAT_UNFOLDED_PIXELS,
    BLOCK_TERMS = LEAT_UNFOLDED_TERMS,
    CORNERS = 4 /* of the pixels around a deformed tap */
};

typedef struct convolution {
    const leat_cpu *cpu;
    const leat_array *x, *weights, *bias, *y;
    const leat_array *offsets, *mask; /* of a deformable one */
    size_t offset_groups, corners;
    leat_window window;
    leat_product_size size;
    size_t filter_tiles; /* in a group */
    size_t pixel_tiles;  /* in an image */
} convolution;

/* For each pixel of a tile, one that it reads from a plane, or -1. Only deformed taps weigh it. */
typedef struct sources {
    int64_t pixels[TILE_PIXELS];
    double weights[TILE_PIXELS];
} sources;

typedef struct tile {
    size_t image, group;
    size_t first_column, filters;
    size_t first_pixel, pixels;
    union {
        double sums[TILE_FILTERS][TILE_PIXELS];
        struct {
            float rows[BLOCK_TERMS][TILE_PIXELS];
            float panels[BLOCK_TERMS * TILE_PIXELS];
            float weights[TILE_FILTERS][BLOCK_TERMS];
        };
    };
    sources taps[]; /* each with its corners */
} tile;

static convolution convolution_of(const leat_call *call) {
    const leat_conv_params *params = call->params;
    convolution conv = {
        .cpu = call->cpu,
        .x = call->inputs[LEAT_PRODUCT_X],
        .weights = call->inputs[LEAT_PRODUCT_WEIGHTS],
        .bias = leat_input(call, LEAT_PRODUCT_BIAS),
        .y = call->outputs[0],
        .offset_groups = (size_t)params->offset_groups,
        .corners = params->offset_groups ? CORNERS : 1,
        .window = leat_conv_window(call),
        .size = leat_conv_size(call),
    };
    if (conv.offset_groups) {
        conv.offsets = call->inputs[LEAT_DEFORM_OFFSETS];
        conv.bias = leat_input(call, LEAT_DEFORM_BIAS);
        conv.mask = leat_input(call, LEAT_DEFORM_MASK);
    }
    conv.filter_tiles = leat_divide_up(conv.size.columns, TILE_FILTERS);
    conv.pixel_tiles = leat_divide_up(conv.window.output_pixels, TILE_PIXELS);
    return conv;
}

/* ---- Unfolding ---- */

static void find_sources(const convolution *conv, tile *part) {
    const leat_window *window = &conv->window;
    for (size_t tap = 0; tap < conv->size.taps; tap++)
        for (size_t pixel = 0; pixel < part->pixels; pixel++)
            part->taps[tap].pixels[pixel] =
                leat_window_source(window, window->axis_count, part->first_pixel + pixel, tap);
}

/* `plane` is the tap's in the mask; its offsets have two. */
static void deform_tap(const convolution *conv, size_t plane, size_t tap, size_t pixel,
                       tile *part) {
    const leat_window_axis *down = &conv->window.axes[0], *across = &conv->window.axes[1];
    size_t place = part->first_pixel + pixel, step = conv->window.output_pixels;
    double y = (double)leat_window_reach(down, place / across->output, tap / across->kernel) +
               leat_real_at(conv->offsets, 2 * plane * step + place);
    double x = (double)leat_window_reach(across, place % across->output, tap % across->kernel) +
               leat_real_at(conv->offsets, (2 * plane + 1) * step + place);
    double factor = conv->mask ? leat_real_at(conv->mask, plane * step + place) : 1;

    for (int corner = 0; corner < CORNERS; corner++) {
        double line = floor(y) + (corner >> 1), column = floor(x) + (corner & 1);
        bool inside = line >= 0 && line < (double)down->input && column >= 0 &&
                      column < (double)across->input;
        sources *found = &part->taps[tap * CORNERS + corner];
        found->pixels[pixel] = inside ? (int64_t)line * across->input + (int64_t)column : -1;
        found->weights[pixel] = factor * (1 - fabs(y - line)) * (1 - fabs(x - column));
    }
}

/* Terms are unfolded in order, so a tap moves only where the channels' offsets change. */
static void unfold_deformed(const convolution *conv, size_t term, tile *part, double *row) {
    size_t taps = conv->size.taps, tap = term % taps, channels = (size_t)conv->x->dims[1];
    size_t channel = part->group * conv->size.depth + term / taps;
    size_t sharing = channels / conv->offset_groups;
    size_t offset_plane = (part->image * conv->offset_groups + channel / sharing) * taps + tap;
    if (term < taps || channel % sharing == 0)
        for (size_t pixel = 0; pixel < part->pixels; pixel++)
            deform_tap(conv, offset_plane, tap, pixel, part);

    size_t plane = (part->image * channels + channel) * conv->window.input_pixels;
    const sources *corners = &part->taps[tap * CORNERS];
    for (size_t pixel = 0; pixel < part->pixels; pixel++) {
        double sum = 0;
        for (const sources *from = corners; from < corners + CORNERS; from++)
            if (from->pixels[pixel] >= 0)
                sum += from->weights[pixel] * leat_real_at(conv->x, plane + from->pixels[pixel]);
        row[pixel] = sum;
    }
}

static size_t input_plane(const convolution *conv, const tile *part, size_t term) {
    size_t group = part->image * conv->size.groups + part->group;
    return (group * conv->size.depth + term / conv->size.taps) * conv->window.input_pixels;
}

static void unfold_doubles(const convolution *conv, size_t term, tile *part, double *row) {
    if (conv->offsets) {
        unfold_deformed(conv, term, part, row);
        return;
    }
    size_t plane = input_plane(conv, part, term);
    const int64_t *from = part->taps[term % conv->size.taps].pixels;
    for (size_t pixel = 0; pixel < part->pixels; pixel++)
        row[pixel] = from[pixel] < 0 ? 0 : leat_real_at(conv->x, plane + from[pixel]);
}

static void unfold_floats(const convolution *conv, size_t term, tile *part, float *row) {
    if (conv->offsets) {
        double wide[TILE_PIXELS];
        unfold_deformed(conv, term, part, wide);
        leat_convert(LEAT_FLOAT32, row, LEAT_FLOAT64, wide, part->pixels);
        return;
    }
    const float *plane = (const float *)conv->x->data + input_plane(conv, part, term);
    const int64_t *from = part->taps[term % conv->size.taps].pixels;
    for (size_t pixel = 0; pixel < part->pixels; pixel++)
        row[pixel] = from[pixel] < 0 ? 0 : plane[from[pixel]];
}

/* ---- Sums ---- */

static size_t term_count(const convolution *conv) {
    return conv->size.depth * conv->size.taps;
}

static size_t first_filter(const convolution *conv, const tile *part) {
    return part->group * conv->size.columns + part->first_column;
}

/* The index of a term's weight in the tile's first filter. */
static size_t weight_index(const convolution *conv, const tile *part, size_t term) {
    leat_product_size size = conv->size;
    if (!conv->window.transposed)
        return first_filter(conv, part) * term_count(conv) + term;
    size_t channel = part->group * size.depth + term / size.taps;
    return (channel * size.columns + part->first_column) * size.taps + term % size.taps;
}

static size_t filter_stride(const convolution *conv) {
    return conv->window.transposed ? conv->size.taps : term_count(conv);
}

static double bias_of(const convolution *conv, const tile *part, size_t filter) {
    return conv->bias ? leat_real_at(conv->bias, first_filter(conv, part) + filter) : 0;
}

static void *output_row(const convolution *conv, const tile *part, size_t filter) {
    size_t plane = part->image * (size_t)conv->y->dims[1] + first_filter(conv, part) + filter;
    return leat_element_at(conv->y, plane * conv->window.output_pixels + part->first_pixel);
}

/* A transposed convolution's tap falls on only some pixels, and the zeros that stand for it at the
 * others must not meet a weight that is not finite. */
static void add_where_tap_falls(const tile *part, size_t tap, double weight, const double *row,
                                double *sums) {
    for (size_t pixel = 0; pixel < part->pixels; pixel++)
        if (part->taps[tap].pixels[pixel] >= 0)
            sums[pixel] += weight * row[pixel];
}

static void sum_doubles(const convolution *conv, tile *part) {
    for (size_t filter = 0; filter < part->filters; filter++)
        for (size_t pixel = 0; pixel < part->pixels; pixel++)
            part->sums[filter][pixel] = bias_of(conv, part, filter);

    for (size_t term = 0; term < term_count(conv); term++) {
        double row[TILE_PIXELS] = {0};
        unfold_doubles(conv, term, part, row);
        size_t index = weight_index(conv, part, term);
        for (size_t filter = 0; filter < part->filters; filter++, index += filter_stride(conv)) {
            double weight = leat_real_at(conv->weights, index);
            if (conv->window.transposed && !isfinite(weight))
                add_where_tap_falls(part, term % conv->size.taps, weight, row, part->sums[filter]);
            else
                for (size_t pixel = 0; pixel < part->pixels; pixel++)
                    part->sums[filter][pixel] += weight * row[pixel];
        }
    }

    for (size_t filter = 0; filter < part->filters; filter++)
        leat_convert(conv->y->dtype, output_row(conv, part, filter), LEAT_FLOAT64,
                     part->sums[filter], part->pixels);
}

/* Sets `gemm` to the weights of its terms, copied if they do not lie side by side. False if they
 * are of a transposed convolution, and one is not finite. */
static bool try_find_weights(const convolution *conv, size_t first, tile *part,
                             leat_gemm_block *gemm) {
    const float *weights = conv->weights->data;
    if (!conv->window.transposed) {
        gemm->a = weights + weight_index(conv, part, first);
        gemm->a_stride = filter_stride(conv);
        return true;
    }

    bool are_finite = true;
    for (size_t k = 0; k < gemm->depth; k++) {
        const float *from = weights + weight_index(conv, part, first + k);
        for (size_t filter = 0; filter < part->filters; filter++) {
            part->weights[filter][k] = from[filter * filter_stride(conv)];
            are_finite &= isfinite(part->weights[filter][k]);
        }
    }
    gemm->a = part->weights[0];
    gemm->a_stride = BLOCK_TERMS;
    return are_finite;
}

static bool try_sum_floats(const convolution *conv, tile *part) {
    for (size_t filter = 0; filter < part->filters; filter++)
        leat_fill(output_row(conv, part, filter), &(float){(float)bias_of(conv, part, filter)},
                  sizeof(float), part->pixels);

    size_t width = conv->cpu->f32->panel_columns;
    leat_gemm_block gemm = {part->filters,
                            part->pixels,
                            .taps = 1,
                            .b = part->panels,
                            .panel_stride = BLOCK_TERMS * width,
                            .c = output_row(conv, part, 0),
                            .c_stride = conv->window.output_pixels,
                            .resume = true};
    for (size_t first = 0; first < term_count(conv); first += BLOCK_TERMS) {
        gemm.depth = leat_min_size(BLOCK_TERMS, term_count(conv) - first);
        for (size_t k = 0; k < gemm.depth; k++)
            unfold_floats(conv, first + k, part, part->rows[k]);
        for (size_t pixel = 0; pixel < part->pixels; pixel += width)
            conv->cpu->f32->pack(part->rows[0] + pixel, TILE_PIXELS,
                                 leat_min_size(width, part->pixels - pixel), gemm.depth,
                                 part->panels + pixel * BLOCK_TERMS);
        if (!try_find_weights(conv, first, part, &gemm))
            return false;
        conv->cpu->f32->multiply(&gemm);
    }
    return true;
}

/* ---- Tiles. Those of the same pixels follow each other, and share their sources. ---- */

static void start_tile(const convolution *conv, size_t index, tile *part) {
    part->first_column = index % conv->filter_tiles * TILE_FILTERS;
    part->filters = leat_min_size(TILE_FILTERS, conv->size.columns - part->first_column);
    index /= conv->filter_tiles;
    part->group = index % conv->size.groups;
    index /= conv->size.groups;
    part->first_pixel = index % conv->pixel_tiles * TILE_PIXELS;
    part->pixels = leat_min_size(TILE_PIXELS, conv->window.output_pixels - part->first_pixel);
    part->image = index / conv->pixel_tiles;
}

static size_t scratch_bytes(const leat_call *call) {
    convolution conv = convolution_of(call);
    return leat_saturating_add(sizeof(tile),
                               leat_saturating_mul(conv.size.taps, conv.corners * sizeof(sources)));
}

static size_t tiles(const leat_call *call) {
    convolution conv = convolution_of(call);
    return (size_t)conv.y->dims[0] * conv.size.groups * conv.filter_tiles * conv.pixel_tiles;
}

static void run(const leat_call *call, const leat_work *work) {
    convolution conv = convolution_of(call);
    tile *part = work->scratch;

    for (size_t index = work->begin; index < work->end; index++) {
        start_tile(&conv, index, part);
        if (!conv.offsets && (index == work->begin || part->group + part->first_column == 0))
            find_sources(&conv, part);
        if (conv.y->dtype != LEAT_FLOAT32 || !try_sum_floats(&conv, part))
            sum_doubles(&conv, part);
    }
}

const leat_conv_method leat_conv_plain = {
    .scratch_bytes = scratch_bytes,
    .tiles = tiles,
    .run = run,
};
