/* An array, read as if it had been broadcast to a larger shape. Nothing is copied until asked. */
#ifndef LEAT_KERNELS_OPERAND_H
#define LEAT_KERNELS_OPERAND_H

#include "devices/tensor.h"

/* Neighbouring axes that the array has, or that it lacks, count as one. The innermost is first. */
typedef struct leat_operand {
    const char *data;
    leat_dtype dtype;
    size_t element_bytes;

    int rank; /* 1 or more */
    size_t sizes[LEAT_MAX_RANK];
    size_t strides[LEAT_MAX_RANK]; /* in elements; 0 where it repeats */
    size_t period;                 /* positions after which all of it repeats */
} leat_operand;

/* `array` must broadcast to the dimensions of `shape`, which must not be empty. */
leat_operand leat_operand_of(const leat_array *array, const leat_array *shape);

/* For an array with an element for each of the equal parts of every shape[n], such as its channels.
 * Only its count matters, not its dimensions. */
leat_operand leat_operand_of_channels(const leat_array *array, const leat_array *shape);

/* Positions that are evenly spaced in the array. */
typedef struct leat_stretch {
    const void *first;
    size_t step; /* 1, or 0 where one element repeats */
    size_t count;
} leat_stretch;

/* The longest one that starts at `position`. */
leat_stretch leat_operand_stretch(const leat_operand *operand, size_t position);

/* The elements at `count` positions, as a dense array of `dtype`: in the array itself if they are
 * there in that form, and otherwise in `buffer`. */
const void *leat_operand_read(const leat_operand *operand, size_t position, size_t count,
                              leat_dtype dtype, void *buffer);

#endif
