/* The arithmetic of the Reduce operators: each output folds one set of the input's elements. */
#ifndef LEAT_KERNELS_OPS_REDUCE_REDUCTION_H
#define LEAT_KERNELS_OPS_REDUCE_REDUCTION_H

#include "kernels/op.h"

typedef enum leat_reduction_term {
    LEAT_TERM_PLAIN,
    LEAT_TERM_MAGNITUDE,
    LEAT_TERM_SQUARE,
    LEAT_TERM_EXP,
} leat_reduction_term;

typedef enum leat_reduction_fold {
    LEAT_FOLD_SUM,
    LEAT_FOLD_PRODUCT,
    LEAT_FOLD_MAX, /* these two keep a NaN */
    LEAT_FOLD_MIN,
} leat_reduction_fold;

typedef enum leat_reduction_finish {
    LEAT_FINISH_PLAIN,
    LEAT_FINISH_MEAN,
    LEAT_FINISH_ROOT,
    LEAT_FINISH_LOG,
} leat_reduction_finish;

/* output = finish(fold of term(x) over the set) */
typedef struct leat_reduction {
    leat_reduction_term term;
    leat_reduction_fold fold;
    leat_reduction_finish finish;
} leat_reduction;

/* Some of an array's axes, counted through in row-major order. */
typedef struct leat_axis_group {
    int rank;
    size_t sizes[LEAT_MAX_RANK];
    size_t strides[LEAT_MAX_RANK]; /* in elements */
    size_t count;                  /* of positions */
} leat_axis_group;

static inline size_t leat_axis_group_offset(const leat_axis_group *group, size_t position) {
    size_t offset = 0;
    for (int axis = group->rank - 1; axis > 0; axis--) {
        offset += position % group->sizes[axis] * group->strides[axis];
        position /= group->sizes[axis];
    }
    return offset + position * group->strides[0];
}

/* Member m of output o's set lies at the offset of o in `kept` plus that of m in `folded`. */
typedef struct leat_sets {
    leat_axis_group kept, folded;
    bool adjacent; /* the last axis is folded, so a set lies in runs; if not, sets lie side by side
                    */
    size_t run;    /* the elements of the last axes that are all folded, or all kept */
} leat_sets;

/* `folded_axes` has a bit for each. */
leat_sets leat_find_sets(int rank, const int64_t *dims, unsigned folded_axes);

/* Those of a Reduce operator's call. */
unsigned leat_folded_axes(const leat_call *call);

size_t leat_reduction_tiles(const leat_sets *sets);

/* From input 0 to output 0, which is not empty. */
void leat_reduce(const leat_reduction *reduction, const leat_sets *sets, const leat_call *call,
                 const leat_work *work);

#endif
