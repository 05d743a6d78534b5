/* RoiAlign and MaxRoiPool, which cut regions of images into bins and pool each. A tile is one
 * region. Only RoiAlign has a list of images; MaxRoiPool's regions each start with theirs. */
#include "kernels/ops/common/lanes.h"
#include "kernels/ops/image/sampling.h"
#include "kernels/rules.h"

#include <inttypes.h>
#include <math.h>

enum {
    REGIONS = 1,
    IMAGES,
    CORNER_COORDINATES = 4,
    MOST_SAMPLES = 1 << 12 /* along a side of a bin, so that no region takes for ever */
};

static leat_status expect_bins(leat_config *config, const leat_roi_params *params) {
    if (params->height < 1 || params->width < 1)
        return LEAT_FAIL(config->error, LEAT_MALFORMED,
                         "it has %" PRId64 " by %" PRId64 " bins; expected at least 1 by 1",
                         params->height, params->width);
    return LEAT_OK;
}

leat_status leat_roi_align_configure(leat_config *config) {
    static const char *const modes[] = {"avg", "max", NULL};
    static const char *const origins[] = {"half_pixel", "output_half_pixel", NULL};
    leat_roi_params *params = config->params;
    params->height = leat_config_int(config, "output_height", 1);
    params->width = leat_config_int(config, "output_width", 1);
    params->samples = leat_config_int(config, "sampling_ratio", 0);
    params->scale = leat_config_float(config, "spatial_scale", 1);
    params->takes_greatest = leat_config_word(config, "mode", modes);
    params->half_pixel = config->opset >= 16 &&
                         leat_config_word(config, "coordinate_transformation_mode", origins) == 0;
    return expect_bins(config, params);
}

leat_status leat_roi_pool_configure(leat_config *config) {
    leat_roi_params *params = config->params;
    leat_ints bins = leat_config_ints(config, "pooled_shape");
    if (bins.count != 2)
        return LEAT_FAIL(config->error, LEAT_MALFORMED,
                         "attribute \"pooled_shape\" has %zu values; expected 2", bins.count);
    params->height = bins.items[0];
    params->width = bins.items[1];
    params->scale = leat_config_float(config, "spatial_scale", 1);
    return expect_bins(config, params);
}

leat_status leat_roi_shape(leat_inference *node) {
    const leat_roi_params *params = node->params;
    LEAT_TRY(leat_expect_dtype(node, 0, LEAT_FLOATS));
    LEAT_TRY(leat_expect_same_dtype(node, REGIONS, 0));
    LEAT_TRY(leat_expect_dtype(node, IMAGES, LEAT_INDICES));
    LEAT_TRY(leat_expect_rank(node, 0, 4, 4));
    LEAT_TRY(leat_expect_rank(node, REGIONS, 2, 2));

    const leat_type *x = node->inputs[0];
    leat_dim count = node->inputs[REGIONS]->dims[0];
    leat_dim columns = leat_dim_of(CORNER_COORDINATES + !leat_input_type(node, IMAGES));
    node->outputs[0] = (leat_type){
        x->dtype, 4,
        .dims = {count, x->dims[1], leat_dim_of(params->height), leat_dim_of(params->width)}};
    LEAT_TRY(leat_expect_shape(node, REGIONS, &(leat_type){x->dtype, 2, .dims = {count, columns}}));
    return leat_expect_shape(node, IMAGES, &(leat_type){LEAT_INT64, 1, .dims = {count}});
}

/* A region along one axis, in pixels. */
typedef struct side {
    float start, bin;
    int64_t samples, pixels;
} side;

typedef struct region {
    const leat_roi_params *params;
    const leat_array *x;
    size_t channels, plane_pixels, first_element;
    side down, across;
    double *results; /* of one bin, for each channel; in scratch */
} region;

/* Takes one pixel of every channel into the results. */
static void pool_pixel(const region *r, int64_t line, int64_t column, double weight,
                       bool takes_greatest) {
    size_t at = r->first_element + (size_t)(line * r->across.pixels + column);
    for (size_t channel = 0; channel < r->channels; channel++, at += r->plane_pixels) {
        double value = weight * leat_real_at(r->x, at), *result = &r->results[channel];
        *result = !takes_greatest ? *result + value : value <= *result ? *result : value;
    }
}

static void start_bin(const region *r, double value) {
    for (size_t channel = 0; channel < r->channels; channel++)
        r->results[channel] = value;
}

/* ---- RoiAlign ---- */

static bool align_side(const leat_roi_params *params, float from, float to, int64_t bins,
                       side *found) {
    float shift = params->half_pixel ? 0.5F : 0;
    found->start = from * params->scale - shift;
    float length = to * params->scale - shift - found->start;
    found->bin = (params->half_pixel ? length : fmaxf(length, 1)) / (float)bins;

    float samples = params->samples > 0 ? (float)params->samples : ceilf(found->bin);
    found->samples = (int64_t)fminf(fmaxf(samples, 0), MOST_SAMPLES);
    return isfinite(length) && samples <= MOST_SAMPLES;
}

static float sample_at(const side *along, int64_t bin, size_t sample) {
    return along->start + (float)bin * along->bin +
           ((float)sample + 0.5F) * along->bin / (float)along->samples;
}

/* The others count as zeros, so the work does not grow with a region's reach beyond the image. */
static leat_span samples_near_image(const side *along, int64_t bin) {
    leat_span near = {0, 0};
    for (size_t sample = 0; along->pixels > 0 && sample < (size_t)along->samples; sample++) {
        float at = sample_at(along, bin, sample);
        if (at >= -1 && at <= (float)along->pixels)
            near = (leat_span){near.end ? near.begin : sample, sample + 1};
    }
    return near;
}

/* The pixel before a sample, or the one after it. */
static double weigh_neighbour(const side *along, int64_t bin, size_t neighbour, int64_t *pixel) {
    double last = (double)(along->pixels - 1);
    double inside = fmin(fmax(sample_at(along, bin, neighbour / 2), 0), last);
    double before = floor(inside);
    *pixel = (int64_t)fmin(before + (double)(neighbour % 2), last);
    return neighbour % 2 ? inside - before : 1 - (inside - before);
}

static void align_bin(const region *r, int64_t row, int64_t column) {
    bool takes_greatest = r->params->takes_greatest;
    leat_span down = samples_near_image(&r->down, row);
    leat_span across = samples_near_image(&r->across, column);
    size_t samples = (size_t)(r->down.samples * r->across.samples);
    bool has_zeros = !samples || (down.end - down.begin) * (across.end - across.begin) < samples;
    start_bin(r, takes_greatest && !has_zeros ? -INFINITY : 0);

    for (size_t i = 2 * down.begin; i < 2 * down.end && samples; i++) {
        int64_t y, x;
        double share = weigh_neighbour(&r->down, row, i, &y);
        share /= takes_greatest ? 1 : (double)samples;
        for (size_t j = 2 * across.begin; j < 2 * across.end; j++) {
            double weight = share * weigh_neighbour(&r->across, column, j, &x);
            pool_pixel(r, y, x, weight, takes_greatest);
        }
    }
}

/* ---- MaxRoiPool ---- */

static bool pool_side(const leat_roi_params *params, float from, float to, int64_t bins,
                      side *found) {
    found->start = roundf(from * params->scale);
    float length = roundf(to * params->scale) - found->start + 1;
    found->bin = fmaxf(length, 1) / (float)bins;
    return isfinite(length);
}

static int64_t pixel_within(const side *along, float offset) {
    return (int64_t)fmin(fmax(along->start + offset, 0), (double)along->pixels);
}

static void pool_bin(const region *r, int64_t row, int64_t column) {
    int64_t top = pixel_within(&r->down, floorf((float)row * r->down.bin));
    int64_t bottom = pixel_within(&r->down, ceilf((float)(row + 1) * r->down.bin));
    int64_t left = pixel_within(&r->across, floorf((float)column * r->across.bin));
    int64_t right = pixel_within(&r->across, ceilf((float)(column + 1) * r->across.bin));

    start_bin(r, top < bottom && left < right ? -INFINITY : 0);
    for (int64_t y = top; y < bottom; y++)
        for (int64_t x = left; x < right; x++)
            pool_pixel(r, y, x, 1, true);
}

/* ---- Tiles ---- */

static leat_status find_region(const leat_call *call, const leat_work *work, size_t index,
                               region *r) {
    const leat_array *regions = call->inputs[REGIONS], *images = leat_input(call, IMAGES);
    size_t end = (index + 1) * (size_t)regions->dims[1], first = end - CORNER_COORDINATES;
    double image = images ? leat_real_at(images, index) : leat_real_at(regions, first - 1);
    if (!(image >= 0 && image < (double)r->x->dims[0]))
        return LEAT_REFUSE(work, "region %zu is of image %g, but there are %" PRId64, index, image,
                           r->x->dims[0]);
    r->first_element = (size_t)image * r->channels * r->plane_pixels;

    float at[CORNER_COORDINATES];
    leat_convert(LEAT_FLOAT32, at, regions->dtype, leat_element_at(regions, first),
                 CORNER_COORDINATES);
    bool (*find_side)(const leat_roi_params *, float, float, int64_t, side *) =
        images ? align_side : pool_side;
    if (!find_side(r->params, at[0], at[2], r->params->width, &r->across) ||
        !find_side(r->params, at[1], at[3], r->params->height, &r->down))
        return LEAT_REFUSE(work,
                           "region %zu is not finite, or has more than %d samples across a bin",
                           index, MOST_SAMPLES);
    return LEAT_OK;
}

void leat_roi_choose(const leat_call *call, leat_choice *choice) {
    choice->scratch_bytes = leat_saturating_mul(call->outputs[0]->dims[1], sizeof(double));
}

size_t leat_roi_tiles(const leat_call *call, int phase) {
    (void)phase;
    return (size_t)call->outputs[0]->dims[0];
}

leat_status leat_roi_run(const leat_call *call, const leat_work *work) {
    const leat_array *x = call->inputs[0], *y = call->outputs[0];
    region r = {call->params,
                x,
                (size_t)x->dims[1],
                leat_array_span(x, 2, 4),
                .down.pixels = x->dims[2],
                .across.pixels = x->dims[3],
                .results = work->scratch};
    int64_t width = r.params->width, bins = r.params->height * width;

    for (size_t index = work->begin; index < work->end; index++) {
        LEAT_TRY(find_region(call, work, index, &r));
        for (int64_t bin = 0; bin < bins; bin++) {
            (leat_input(call, IMAGES) ? align_bin : pool_bin)(&r, bin / width, bin % width);
            for (size_t channel = 0; channel < r.channels; channel++)
                leat_store_double(y->dtype, y->data, (index * r.channels + channel) * bins + bin,
                                  r.results[channel]);
        }
    }
    return LEAT_OK;
}
