/* Sets are folded in lanes of doubles or 64-bit integers. Sets that lie side by side get a lane
 * each; a set that lies in runs is spread over all the lanes, which are then folded in halves. */
#include "kernels/ops/reduce/reduction.h"

#include "kernels/cpu/cpu.h"
#include "kernels/ops/common/lanes.h"
#include "kernels/tuning.h"

#include <math.h>

/* How many float32 terms are added as float32 before they join a double, which bounds the rounding
 * error however long the axis is. The run is further shared among the lanes of a vector. */
enum {
    FLOAT_RUN_LENGTH = 1024,
    FLOAT_ROW_COUNT = 16,
};

/* ---- Where the sets lie ---- */

/* Axes of size 1 count like any other: a batch of one must be summed in the order of any batch. */
leat_sets leat_find_sets(int rank, const int64_t *dims, unsigned folded_axes) {
    leat_sets sets = {.kept.count = 1, .folded.count = 1, .run = 1};
    for (int axis = 0; axis < rank; axis++) {
        bool folded = folded_axes >> axis & 1;
        leat_axis_group *group = folded ? &sets.folded : &sets.kept;
        if (axis == 0 || folded != sets.adjacent) /* else it merges with the axis before */
            group->sizes[group->rank++] = 1;

        size_t size = (size_t)dims[axis];
        for (int outer = 0; outer < LEAT_MAX_RANK; outer++) {
            sets.kept.strides[outer] *= size;
            sets.folded.strides[outer] *= size;
        }
        group->strides[group->rank - 1] = 1;
        group->count *= size;
        sets.run = group->sizes[group->rank - 1] *= size;
        sets.adjacent = folded;
    }
    return sets;
}

/* The outputs, as rows that are cut into blocks. A block is computed at once. */
typedef struct output_blocks {
    size_t row_length, width, per_row;
    size_t count, per_tile;
} output_blocks;

static output_blocks cut_outputs(const leat_sets *sets) {
    size_t outputs_per_tile =
        leat_divide_up(LEAT_TILE_ELEMENTS, leat_max_size(sets->folded.count, 1));
    output_blocks blocks = {
        .row_length = sets->adjacent ? sets->kept.count : sets->run,
        .width = leat_min_size(LEAT_LANE_COUNT, sets->adjacent ? outputs_per_tile : sets->run),
    };
    blocks.per_row = leat_divide_up(blocks.row_length, blocks.width);
    blocks.count = sets->kept.count / blocks.row_length * blocks.per_row;
    blocks.per_tile = leat_divide_up(outputs_per_tile, blocks.width);
    return blocks;
}

size_t leat_reduction_tiles(const leat_sets *sets) {
    output_blocks blocks = cut_outputs(sets);
    return leat_divide_up(blocks.count, blocks.per_tile);
}

/* ---- Lanes ---- */

typedef struct reducer {
    leat_reduction reduction;
    const leat_sets *sets;
    const leat_array *input;
    const leat_cpu *cpu;
    leat_dtype carrier;   /* float64, int64 or uint64 */
    const double *shifts; /* for LEAT_TERM_EXP: one for each output of the block */
} reducer;

/* What an empty set gives. */
static void start_lanes(const reducer *r, leat_lanes *lanes, size_t count) {
    int bits = CHAR_BIT * (int)leat_dtype_size(r->input->dtype);
    uint64_t most = UINT64_MAX >> (r->carrier == LEAT_INT64 ? 65 - bits : 0);
    uint64_t least = r->carrier == LEAT_INT64 ? ~most : 0;
    const struct {
        double real;
        uint64_t natural;
    } starts[] = {
        [LEAT_FOLD_SUM] = {0, 0},
        [LEAT_FOLD_PRODUCT] = {1, 1},
        [LEAT_FOLD_MAX] = {-INFINITY, least},
        [LEAT_FOLD_MIN] = {INFINITY, most},
    };

    if (r->carrier == LEAT_FLOAT64)
        LEAT_EACH_LANE(lanes->reals[i] = starts[r->reduction.fold].real);
    else
        LEAT_EACH_LANE(lanes->naturals[i] = starts[r->reduction.fold].natural);
}

/* The terms of `count` elements. The first is of the block's output `output`, and so are the rest
 * where sets lie in runs. */
static void load_terms(const reducer *r, leat_lanes *terms, size_t offset, size_t count,
                       size_t output) {
    leat_load_lanes(r->carrier, terms, r->input, offset, count);
    double *reals = terms->reals;
    uint64_t *naturals = terms->naturals;
    leat_reduction_term term = r->reduction.term;

    if (term == LEAT_TERM_EXP)
        LEAT_EACH_LANE(reals[i] = exp(reals[i] - r->shifts[r->sets->adjacent ? output : i]));
    else if (term == LEAT_TERM_SQUARE && r->carrier == LEAT_FLOAT64)
        LEAT_EACH_LANE(reals[i] *= reals[i]);
    else if (term == LEAT_TERM_SQUARE)
        LEAT_EACH_LANE(naturals[i] *= naturals[i]);
    else if (term == LEAT_TERM_MAGNITUDE && r->carrier == LEAT_FLOAT64)
        LEAT_EACH_LANE(reals[i] = fabs(reals[i]));
    else if (term == LEAT_TERM_MAGNITUDE && r->carrier == LEAT_INT64)
        LEAT_EACH_LANE(naturals[i] = terms->integers[i] < 0 ? -naturals[i] : naturals[i]);
}

static void fold_reals(leat_reduction_fold fold, double *restrict a, const double *restrict b,
                       size_t count) {
    if (fold == LEAT_FOLD_SUM)
        LEAT_EACH_LANE(a[i] += b[i]);
    else if (fold == LEAT_FOLD_PRODUCT)
        LEAT_EACH_LANE(a[i] *= b[i]);
    else if (fold == LEAT_FOLD_MAX)
        LEAT_EACH_LANE(a[i] = b[i] > a[i] || isnan(b[i]) ? b[i] : a[i]);
    else
        LEAT_EACH_LANE(a[i] = b[i] < a[i] || isnan(b[i]) ? b[i] : a[i]);
}

/* Signed numbers compare as unsigned ones do once `sign` has flipped their top bits. */
static void fold_integers(leat_reduction_fold fold, uint64_t sign, uint64_t *restrict a,
                          const uint64_t *restrict b, size_t count) {
    if (fold == LEAT_FOLD_SUM)
        LEAT_EACH_LANE(a[i] += b[i]);
    else if (fold == LEAT_FOLD_PRODUCT)
        LEAT_EACH_LANE(a[i] *= b[i]);
    else if (fold == LEAT_FOLD_MAX)
        LEAT_EACH_LANE(a[i] = (b[i] ^ sign) > (a[i] ^ sign) ? b[i] : a[i]);
    else
        LEAT_EACH_LANE(a[i] = (b[i] ^ sign) < (a[i] ^ sign) ? b[i] : a[i]);
}

/* Folds `count` lanes of `terms`, from lane `first`, into the first of `totals`. */
static void fold_lanes(const reducer *r, leat_lanes *totals, const leat_lanes *terms, size_t first,
                       size_t count) {
    if (r->carrier == LEAT_FLOAT64)
        fold_reals(r->reduction.fold, totals->reals, terms->reals + first, count);
    else
        fold_integers(r->reduction.fold, r->carrier == LEAT_INT64 ? LEAT_LANE_SIGN : 0,
                      totals->naturals, terms->naturals + first, count);
}

static void finish_lanes(const reducer *r, leat_lanes *totals, size_t count) {
    leat_reduction_finish finish = r->reduction.finish;
    size_t set_size = r->sets->folded.count;
    double *reals = totals->reals;

    if (finish == LEAT_FINISH_ROOT)
        LEAT_EACH_LANE(reals[i] = sqrt(reals[i]));
    else if (finish == LEAT_FINISH_LOG)
        LEAT_EACH_LANE(reals[i] = log(reals[i]) + (r->shifts ? r->shifts[i] : 0));
    else if (finish == LEAT_FINISH_MEAN && r->carrier == LEAT_FLOAT64)
        LEAT_EACH_LANE(reals[i] /= (double)set_size);
    else if (finish == LEAT_FINISH_MEAN && set_size > 0 && r->carrier == LEAT_INT64)
        LEAT_EACH_LANE(totals->integers[i] /= (int64_t)set_size);
    else if (finish == LEAT_FINISH_MEAN && set_size > 0)
        LEAT_EACH_LANE(totals->naturals[i] /= set_size);
}

/* ---- Sets, each given by the offset of its first member ---- */

static size_t member_offset(const reducer *r, size_t set, size_t member) {
    return set + leat_axis_group_offset(&r->sets->folded, member);
}

/* The total, as the bits of a lane. */
static uint64_t fold_runs(const reducer *r, size_t set, size_t output) {
    size_t run = r->sets->run;
    size_t width = leat_min_size(run, LEAT_LANE_COUNT);
    leat_lanes totals, terms;
    start_lanes(r, &totals, width);

    for (size_t member = 0; member < r->sets->folded.count; member += run) {
        for (size_t done = 0; done < run; done += width) {
            size_t count = leat_min_size(width, run - done);
            load_terms(r, &terms, member_offset(r, set, member) + done, count, output);
            fold_lanes(r, &totals, &terms, 0, count);
        }
    }
    for (; width > 1; width -= width / 2)
        fold_lanes(r, &totals, &totals, width - width / 2, width / 2);
    return totals.naturals[0];
}

static void fold_rows(const reducer *r, size_t set, size_t count, leat_lanes *totals) {
    leat_lanes terms;
    for (size_t member = 0; member < r->sets->folded.count; member++) {
        load_terms(r, &terms, member_offset(r, set, member), count, 0);
        fold_lanes(r, totals, &terms, 0, count);
    }
}

static double sum_float_runs(const reducer *r, size_t set) {
    size_t run = r->sets->run;
    double total = 0;
    for (size_t member = 0; member < r->sets->folded.count; member += run) {
        const float *x = (const float *)r->input->data + member_offset(r, set, member);
        for (size_t done = 0; done < run; done += FLOAT_RUN_LENGTH)
            total += r->cpu->sum(x + done, leat_min_size(FLOAT_RUN_LENGTH, run - done));
    }
    return total;
}

static void sum_float_rows(const reducer *r, size_t set, size_t count, leat_lanes *totals) {
    const float *x = r->input->data;
    float partial[LEAT_LANE_COUNT];

    for (size_t member = 0; member < r->sets->folded.count;) {
        size_t end = leat_min_size(member + FLOAT_ROW_COUNT, r->sets->folded.count);
        const float *sums = x + member_offset(r, set, member++);
        for (; member < end; member++, sums = partial)
            r->cpu->arithmetic(LEAT_ADD, sums, 1, x + member_offset(r, set, member), 1, partial,
                               count);
        LEAT_EACH_LANE(totals->reals[i] += sums[i]);
    }
}

/* ---- Blocks of `count` outputs, from output `first` ---- */

static bool sums_floats(const reducer *r) {
    return r->input->dtype == LEAT_FLOAT32 && r->reduction.fold == LEAT_FOLD_SUM &&
           r->reduction.term == LEAT_TERM_PLAIN;
}

static void fold_one_by_one(const reducer *r, size_t first, size_t count, leat_lanes *totals) {
    for (size_t i = 0; i < count; i++) {
        size_t set = leat_axis_group_offset(&r->sets->kept, first + i);
        if (sums_floats(r))
            totals->reals[i] = sum_float_runs(r, set);
        else
            totals->naturals[i] = fold_runs(r, set, i);
    }
}

static void fold_block(const reducer *r, size_t first, size_t count, leat_lanes *totals) {
    start_lanes(r, totals, count);
    if (r->sets->folded.count == 0)
        return;

    size_t first_set = leat_axis_group_offset(&r->sets->kept, first);
    if (r->sets->adjacent)
        fold_one_by_one(r, first, count, totals);
    else if (sums_floats(r))
        sum_float_rows(r, first_set, count, totals);
    else
        fold_rows(r, first_set, count, totals);
}

/* Exponentials are taken relative to their set's maximum, so that none overflows. */
static void find_shifts(const reducer *r, size_t first, size_t count, leat_lanes *shifts) {
    reducer maximum = *r;
    maximum.reduction = (leat_reduction){.fold = LEAT_FOLD_MAX};
    fold_block(&maximum, first, count, shifts);
    LEAT_EACH_LANE(shifts->reals[i] = isfinite(shifts->reals[i]) ? shifts->reals[i] : 0);
}

static void reduce_block(reducer r, const leat_array *output, size_t first, size_t count) {
    leat_lanes shifts, totals;
    if (r.reduction.term == LEAT_TERM_EXP) {
        find_shifts(&r, first, count, &shifts);
        r.shifts = shifts.reals;
    }
    fold_block(&r, first, count, &totals);
    finish_lanes(&r, &totals, count);
    leat_store_lanes(r.carrier, &totals, output, first, count);
}

void leat_reduce(const leat_reduction *reduction, const leat_sets *sets, const leat_call *call,
                 const leat_work *work) {
    const leat_array *input = call->inputs[0];
    bool needs_reals =
        reduction->finish == LEAT_FINISH_ROOT || reduction->finish == LEAT_FINISH_LOG;
    reducer r = {
        .reduction = *reduction,
        .sets = sets,
        .input = input,
        .cpu = call->cpu,
        .carrier = needs_reals ? LEAT_FLOAT64 : leat_lane_dtype(input->dtype),
    };

    output_blocks blocks = cut_outputs(sets);
    leat_span span = leat_work_span(work, blocks.per_tile, blocks.count);
    for (size_t block = span.begin; block < span.end; block++) {
        size_t column = block % blocks.per_row * blocks.width;
        reduce_block(r, call->outputs[0], block / blocks.per_row * blocks.row_length + column,
                     leat_min_size(blocks.width, blocks.row_length - column));
    }
}
