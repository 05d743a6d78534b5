/* After a flag, in a cache line of its own, come four vectors, and then the panels. Last is room
 * for one in its plain form, which only packing uses. */
#include "kernels/ops/integer/weights.h"

#include "kernels/ops/integer/winograd.h"
#include "kernels/ops/product/epilogue.h"

#include <math.h>
#include <string.h>

enum {
    VECTOR_COUNT = 4
};

leat_product_size leat_byte_product_size(const leat_product_kernels *kernels,
                                         const leat_byte_weights *weights) {
    leat_product_size size = weights->size;
    size.taps /= weights->run_taps;
    size.depth *= weights->run_taps;
    return leat_lowered_size(size, kernels);
}

/* A step is a word of the depth. */
static size_t step_count(const leat_product_kernels *kernels, const leat_byte_weights *weights) {
    leat_product_size size = leat_byte_product_size(kernels, weights);
    return size.taps * size.depth;
}

static size_t panel_bytes(const leat_product_kernels *kernels, const leat_byte_weights *weights) {
    if (weights->of_planes)
        return leat_byte_planes_bytes(weights);
    return leat_saturating_mul(leat_panel_words(kernels, step_count(kernels, weights)),
                               LEAT_WORD_BYTES);
}

static size_t panel_count(const leat_product_kernels *kernels, leat_product_size size) {
    return size.groups * leat_divide_up(size.columns, kernels->panel_columns);
}

static size_t vector_bytes(const leat_product_kernels *kernels, leat_product_size size) {
    return leat_saturating_mul(panel_count(kernels, size),
                               kernels->panel_columns * sizeof(int32_t));
}

static size_t plain_bytes(const leat_product_kernels *kernels, const leat_byte_weights *weights) {
    return leat_saturating_mul(step_count(kernels, weights),
                               kernels->panel_columns * LEAT_WORD_BYTES);
}

size_t leat_byte_weights_size(const leat_product_kernels *kernels,
                              const leat_byte_weights *weights) {
    leat_product_size size = weights->size;
    size_t head = leat_saturating_add(
        LEAT_CACHE_LINE, leat_saturating_mul(VECTOR_COUNT, vector_bytes(kernels, size)));
    if (weights->is_depthwise)
        return leat_saturating_add(head, size.taps * size.columns * sizeof(int32_t));

    size_t panels = leat_saturating_mul(panel_count(kernels, size), panel_bytes(kernels, weights));
    return leat_saturating_add(leat_saturating_add(head, panels), plain_bytes(kernels, weights));
}

leat_packed_bytes leat_byte_weights_in(const leat_product_kernels *kernels,
                                       const leat_byte_weights *weights, const void *packed) {
    char *vectors = (char *)packed + LEAT_CACHE_LINE;
    size_t each = vector_bytes(kernels, weights->size);
    return (leat_packed_bytes){
        .has_zeros = (bool *)packed,
        .zeros = (int32_t *)vectors,
        .totals = (int32_t *)(vectors + each),
        .scales = (float *)(vectors + 2 * each),
        .biases = (float *)(vectors + 3 * each),
        .body = vectors + VECTOR_COUNT * each,
        .panel_bytes = panel_bytes(kernels, weights),
    };
}

/* ---- Packing. Unsigned weights and their zeros have their signs flipped alike. ---- */

/* Some columns of the weights, and their place in the vectors. */
typedef struct columns {
    size_t first, count, place;
} columns;

static int8_t signed_at(const leat_array *bytes, size_t index) {
    uint8_t flip = bytes->dtype == LEAT_UINT8 ? LEAT_SIGN_FLIP : 0;
    return (int8_t)(((const uint8_t *)bytes->data)[index] ^ flip);
}

static void pack_vectors(const leat_call *call, columns some, const leat_packed_bytes *to) {
    const leat_array *zeros = leat_input(call, LEAT_PRODUCT_WEIGHT_ZEROS);
    const leat_array *scales = leat_input(call, LEAT_PRODUCT_SCALE);
    const float *biases = leat_fused_input(call, LEAT_PRODUCT_BIAS);
    int usual_zero = call->inputs[LEAT_PRODUCT_WEIGHTS]->dtype == LEAT_UINT8 ? -LEAT_SIGN_FLIP : 0;

    for (size_t c = some.first, at = some.place; c < some.first + some.count; c++, at++) {
        to->zeros[at] = zeros ? signed_at(zeros, zeros->count > 1 ? c : 0) : usual_zero;
        to->scales[at] = scales ? ((const float *)scales->data)[scales->count > 1 ? c : 0] : 1;
        to->biases[at] = biases ? biases[c] : 0;
        *to->has_zeros |= to->zeros[at] != 0;
    }
}

/* These two put the columns' weights at one place along the depth into a plain panel. */
static void read_bytes(const leat_array *given, size_t first, size_t stride, size_t count,
                       int8_t *step) {
    for (size_t c = 0; c < count; c++)
        step[c * LEAT_WORD_BYTES] = signed_at(given, first + c * stride);
}

static void read_floats(const float *first, size_t stride, size_t count, const float *factors,
                        int8_t *step) {
    for (size_t c = 0; c < count; c++) {
        float scaled = first[c * stride] * factors[c];
        step[c * LEAT_WORD_BYTES] = (int8_t)(isfinite(scaled) ? lrintf(scaled) : 0);
    }
}

/* Gives what takes each column of a Dense's floats to bytes, and multiplies the inverse into its
 * scale. A NaN or an infinity makes NaNs of its column's results. */
static void find_factors(const leat_call *call, const leat_byte_weights *weights, columns some,
                         float *scales, float *factors) {
    const float *first =
        leat_fused_input(call, LEAT_PRODUCT_WEIGHTS) + some.first * weights->column_stride;
    float largest[LEAT_WIDEST_PANEL] = {0};
    for (size_t k = 0; k < weights->size.depth; k++) {
        for (size_t c = 0; c < some.count; c++) {
            float size = fabsf(first[k * weights->depth_stride + c * weights->column_stride]);
            largest[c] = size > largest[c] || isnan(size) ? size : largest[c];
        }
    }

    float most = (float)call->cpu->int8->most_weight;
    for (size_t c = 0; c < some.count; c++) {
        factors[c] = most / largest[c];
        scales[c] *= isfinite(largest[c]) ? largest[c] / most : NAN;
    }
}

static void fill_plain(const leat_call *call, const leat_byte_weights *weights, columns some,
                       const leat_packed_bytes *to, int8_t *plain) {
    const leat_array *given = call->inputs[LEAT_PRODUCT_WEIGHTS];
    const size_t step_bytes = call->cpu->int8->panel_columns * LEAT_WORD_BYTES;
    float factors[LEAT_WIDEST_PANEL];
    if (given->dtype == LEAT_FLOAT32)
        find_factors(call, weights, some, to->scales + some.place, factors);

    for (size_t tap = 0, k = 0; tap < weights->size.taps; tap++) {
        k = tap % weights->run_taps == 0 ? leat_round_up(k, LEAT_WORD_BYTES) : k;
        for (size_t d = 0; d < weights->size.depth; d++, k++) {
            int8_t *step = plain + k / LEAT_WORD_BYTES * step_bytes + k % LEAT_WORD_BYTES;
            size_t first = tap + d * weights->depth_stride + some.first * weights->column_stride;
            if (given->dtype == LEAT_FLOAT32)
                read_floats((const float *)given->data + first, weights->column_stride, some.count,
                            factors, step);
            else
                read_bytes(given, first, weights->column_stride, some.count, step);
        }
    }
}

/* The `b_totals` of one panel, from its plain form of so many steps, which has `depth` weights in
 * each column. */
static void total_columns(const leat_product_kernels *kernels, const int8_t *plain, size_t steps,
                          size_t depth, const int32_t *zeros, int32_t *totals) {
    const size_t step_bytes = kernels->panel_columns * LEAT_WORD_BYTES;
    uint32_t sums[LEAT_WIDEST_PANEL * LEAT_WORD_BYTES] = {0};
    for (size_t step = 0; step < steps; step++, plain += step_bytes) {
#pragma omp simd
        for (size_t i = 0; i < step_bytes; i++)
            sums[i] += (uint32_t)plain[i];
    }

    for (size_t c = 0; c < kernels->panel_columns; c++) {
        uint32_t total = -(uint32_t)zeros[c] * (uint32_t)depth;
        for (size_t i = 0; i < LEAT_WORD_BYTES; i++)
            total += sums[c * LEAT_WORD_BYTES + i];
        totals[c] = (int32_t)total;
    }
}

static void pack_runs(const leat_product_kernels *kernels, leat_product_size size,
                      const float *plain, float *panel) {
    const size_t width = kernels->panel_columns;
    for (size_t run = 0, at = 0; run < size.taps; run++, at += size.depth * width)
        kernels->pack(plain + at, width, width, size.depth * LEAT_WORD_BYTES, panel + at);
}

static void pack_panels(const leat_call *call, const leat_byte_weights *weights,
                        const leat_packed_bytes *to) {
    const leat_product_kernels *kernels = call->cpu->int8;
    leat_product_size size = weights->size;
    size_t width = kernels->panel_columns, panels = panel_count(kernels, size);
    size_t steps = step_count(kernels, weights);
    int8_t *plain = (int8_t *)to->body + panels * to->panel_bytes;

    for (size_t panel = 0, per_group = panels / size.groups; panel < panels; panel++) {
        size_t column = panel % per_group * width;
        columns some = {panel / per_group * size.columns + column,
                        leat_min_size(width, size.columns - column), panel * width};
        pack_vectors(call, some, to);

        memset(plain, 0, plain_bytes(kernels, weights));
        fill_plain(call, weights, some, to, plain);
        total_columns(kernels, plain, steps, size.taps * size.depth, to->zeros + some.place,
                      to->totals + some.place);

        float *packed = (float *)(to->body + panel * to->panel_bytes);
        if (weights->of_planes)
            leat_byte_planes_pack(weights, plain, to->zeros + some.place, packed);
        else
            pack_runs(kernels, leat_byte_product_size(kernels, weights), (const float *)plain,
                      packed);
    }
}

static void pack_filters(const leat_call *call, leat_product_size size,
                         const leat_packed_bytes *to) {
    int32_t *filters = (int32_t *)to->body;
    pack_vectors(call, (columns){0, size.columns, 0}, to);
    for (size_t c = 0; c < size.columns; c++)
        for (size_t tap = 0; tap < size.taps; tap++)
            filters[tap * size.columns + c] =
                signed_at(call->inputs[LEAT_PRODUCT_WEIGHTS], c * size.taps + tap) - to->zeros[c];
}

void leat_byte_weights_pack(const leat_call *call, const leat_byte_weights *weights, void *packed) {
    memset(packed, 0, leat_byte_weights_size(call->cpu->int8, weights));
    leat_packed_bytes to = leat_byte_weights_in(call->cpu->int8, weights, packed);
    if (weights->is_depthwise)
        pack_filters(call, weights->size, &to);
    else
        pack_panels(call, weights, &to);
}

bool leat_byte_weights_are_sound(const leat_product_kernels *kernels,
                                 const leat_byte_weights *weights, const void *packed) {
    leat_packed_bytes in = leat_byte_weights_in(kernels, weights, packed);
    bool has_offsets = kernels->is_sound && !weights->is_depthwise && !weights->of_planes;
    size_t panels = has_offsets ? panel_count(kernels, weights->size) : 0;
    for (size_t panel = 0; panel < panels; panel++)
        if (!kernels->is_sound(in.body + panel * in.panel_bytes, step_count(kernels, weights)))
            return false;
    return *(const uint8_t *)in.has_zeros <= 1;
}
