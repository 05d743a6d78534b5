/* Blocks of elements of any type, widened to 64 bits, for the operators that work along an axis. */
#ifndef LEAT_KERNELS_OPS_COMMON_LANES_H
#define LEAT_KERNELS_OPS_COMMON_LANES_H

#include "kernels/op.h"
#include "kernels/tuning.h"

#include <math.h>

enum {
    LEAT_LANE_COUNT = 256
};

#define LEAT_LANE_SIGN ((uint64_t)1 << 63)

/* Runs `statement` for each lane `i` below `count`. */
#define LEAT_EACH_LANE(statement)                                                                  \
    for (size_t i = 0; i < count; i++)                                                             \
    statement

typedef union leat_lanes {
    double reals[LEAT_LANE_COUNT];
    int64_t integers[LEAT_LANE_COUNT];
    uint64_t naturals[LEAT_LANE_COUNT];
} leat_lanes;

/* float64, int64 or uint64. */
static inline leat_dtype leat_lane_dtype(leat_dtype dtype) {
    return leat_dtype_in(dtype, LEAT_FLOATS) ? LEAT_FLOAT64 : leat_dtype_wide(dtype);
}

/* One element, without a call where it is a float32. */
static inline double leat_real_at(const leat_array *array, size_t index) {
    return array->dtype == LEAT_FLOAT32 ? ((const float *)array->data)[index]
                                        : leat_load_double(array->dtype, array->data, index);
}

/* As an integer a NaN is 0, which must not pass for an index or a category. */
static inline bool leat_is_nan_at(const leat_array *array, size_t index) {
    return leat_dtype_in(array->dtype, LEAT_FLOATS) && isnan(leat_real_at(array, index));
}

static inline void leat_load_lanes(leat_dtype carrier, leat_lanes *lanes, const leat_array *array,
                                   size_t offset, size_t count) {
    if (array->dtype == LEAT_FLOAT32) /* whose carrier is float64 */
        LEAT_EACH_LANE(lanes->reals[i] = ((const float *)array->data)[offset + i]);
    else
        leat_convert(carrier, lanes, array->dtype, leat_element_at(array, offset), count);
}

static inline void leat_store_lanes(leat_dtype carrier, const leat_lanes *lanes,
                                    const leat_array *array, size_t offset, size_t count) {
    leat_convert(array->dtype, leat_element_at(array, offset), carrier, lanes, count);
}

/* An array as [outer, length, inner] around one axis. A line runs along that axis, and a strip is
 * up to LEAT_LANE_COUNT lines that lie side by side. */
typedef struct leat_strips {
    size_t length, inner;
    size_t width;         /* the lines in a full strip */
    size_t rows_per_load; /* a narrow strip's rows follow one another, so several fit the lanes */
    size_t per_outer, count, per_tile;
} leat_strips;

typedef struct leat_strip {
    size_t offset;     /* of its first element */
    size_t first_line; /* among all outer * inner of them */
    size_t width;
} leat_strip;

/* For an array that is not empty. */
static inline leat_strips leat_cut_strips(const leat_array *array, int axis) {
    leat_strips strips = {
        .length = (size_t)array->dims[axis],
        .inner = leat_array_span(array, axis + 1, array->rank),
    };
    strips.width = leat_min_size(strips.inner, LEAT_LANE_COUNT);
    strips.rows_per_load = LEAT_LANE_COUNT / strips.width;
    strips.per_outer = leat_divide_up(strips.inner, strips.width);
    strips.count = leat_array_span(array, 0, axis) * strips.per_outer;
    strips.per_tile = leat_divide_up(LEAT_TILE_ELEMENTS, strips.length * strips.width);
    return strips;
}

static inline size_t leat_strip_tiles(const leat_array *array, int axis) {
    leat_strips strips = leat_cut_strips(array, axis);
    return leat_divide_up(strips.count, strips.per_tile);
}

static inline leat_strip leat_strip_at(const leat_strips *strips, size_t index) {
    size_t outer = index / strips->per_outer;
    size_t column = index % strips->per_outer * strips->width;
    return (leat_strip){
        .offset = outer * strips->length * strips->inner + column,
        .first_line = outer * strips->inner + column,
        .width = leat_min_size(strips->width, strips->inner - column),
    };
}

#endif
