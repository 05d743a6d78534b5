/* Running Resize. Each axis gets a table, in the workspace, of what each output position reads. A
 * line of the result, along the last axis, is a blend of whole input lines, and is then resampled.
 */
#include "kernels/ops/common/moves.h"
#include "kernels/ops/image/resize.h"

#include <math.h>

enum {
    OUTSIDE = -1
};

typedef struct tap {
    int64_t index; /* or OUTSIDE, in all taps of a position that is cropped from beyond the input */
    double weight;
    float narrow_weight;
} tap;

typedef struct table {
    leat_resize_axis asked;
    size_t input, output;
    bool is_kept;
    size_t taps;  /* for each position */
    tap *entries; /* position by position */
} table;

typedef struct resizer {
    const leat_resize_params *params;
    const leat_array *x, *y;
    int last;
    table tables[LEAT_MAX_RANK];
    void *blended, *spare; /* lines in scratch: of the input's length, and of either's */
} resizer;

/* ---- Tables ---- */

static size_t count_taps(const leat_resize_params *params, double scale) {
    if (params->interpolation == LEAT_NEAREST)
        return 1;
    double radius = params->interpolation == LEAT_CUBIC ? 2 : 1;
    return 2 * (size_t)ceil(params->antialias && scale < 1 ? radius / scale : radius);
}

/* From the shapes alone. However a size was rounded, its scale is more than the one below. */
static size_t most_entries(const leat_call *call, int axis) {
    double input = (double)call->inputs[0]->dims[axis];
    size_t output = (size_t)call->outputs[0]->dims[axis];
    double least_scale = ((double)output - 0.5) / input * (1 - 0x1p-20);
    return leat_saturating_mul(output, count_taps(call->params, least_scale));
}

static float locate(const leat_resize_params *params, const table *axis, size_t position) {
    float at = (float)position, scale = axis->asked.scale;
    float input = (float)axis->input, output = (float)axis->output;
    float centred = (at + 0.5F) / scale - 0.5F;
    float start = axis->asked.start, end = axis->asked.end;

    switch (params->coordinates) {
    case LEAT_HALF_PIXEL:
        break;
    case LEAT_HALF_PIXEL_SYMMETRIC:
        return input / 2 * (1 - output / (scale * input)) + centred;
    case LEAT_PYTORCH_HALF_PIXEL:
        return output > 1 ? centred : 0;
    case LEAT_ALIGN_CORNERS:
        return output > 1 ? at * (input - 1) / (output - 1) : 0;
    case LEAT_ASYMMETRIC:
        return at / scale;
    case LEAT_TF_HALF_PIXEL:
        return (at + 0.5F) / scale;
    case LEAT_TF_CROP:
        return output > 1 ? start * (input - 1) + at * (end - start) * (input - 1) / (output - 1)
                          : (start + end) / 2 * (input - 1);
    }
    return centred;
}

static double nearest(leat_rounding rounding, double at, float scale) {
    const double half = 0.5 + 1e-6; /* so that a tie stays one, though its scale was rounded */
    if (rounding == LEAT_HALVES_DOWN)
        return ceil(at - half);
    if (rounding == LEAT_HALVES_UP)
        return floor(at + half);
    bool goes_up = rounding == LEAT_ROUND_UP || (rounding == LEAT_UP_IF_SHRUNK && scale < 1);
    return goes_up ? ceil(at) : floor(at);
}

static int64_t clamp_index(const table *axis, double index) {
    return index < 0 ? 0 : (int64_t)leat_min_size((size_t)index, axis->input - 1);
}

static void weigh_taps(const leat_resize_params *params, const table *axis, double at, tap *taps) {
    double squeeze = params->antialias ? fmin(axis->asked.scale, 1) : 1, total = 0;
    double first = floor(at) + 1 - (double)axis->taps / 2;
    for (size_t i = 0; i < axis->taps; i++) {
        double index = first + (double)i, distance = fabs(index - at) * squeeze;
        taps[i].index = clamp_index(axis, index);
        taps[i].weight = params->interpolation == LEAT_CUBIC
                             ? leat_cubic_weight(distance, params->cubic_a)
                             : fmax(1 - distance, 0);
        if (params->excludes_outside && (double)taps[i].index != index)
            taps[i].weight = 0;
        total += taps[i].weight;
    }

    for (size_t i = 0; i < axis->taps && total != 0; i++)
        taps[i].weight /= total;
}

static void tabulate(const leat_resize_params *params, const table *axis) {
    for (size_t position = 0; position < axis->output; position++) {
        tap *taps = axis->entries + position * axis->taps;
        double at = locate(params, axis, position);
        bool is_inside = at >= 0 && at <= (double)(axis->input - 1);

        if (axis->is_kept)
            *taps = (tap){.index = (int64_t)position, .weight = 1};
        else if (params->coordinates == LEAT_TF_CROP && !is_inside)
            for (size_t i = 0; i < axis->taps; i++)
                taps[i] = (tap){.index = OUTSIDE};
        else if (params->interpolation == LEAT_NEAREST)
            taps->index = clamp_index(axis, nearest(params->rounding, at, axis->asked.scale));
        else
            weigh_taps(params, axis, at, taps);

        for (size_t i = 0; i < axis->taps && params->interpolation != LEAT_NEAREST; i++)
            taps[i].narrow_weight = (float)taps[i].weight;
    }
}

static resizer resizer_of(const leat_call *call) {
    resizer r = {call->params, call->inputs[0], call->outputs[0],
                 .last = call->inputs[0]->rank - 1};
    leat_resize_axis asked[LEAT_MAX_RANK];
    leat_resize_axes(call, asked);

    tap *entries = call->workspace;
    for (int i = 0; i <= r.last; entries += most_entries(call, i++)) {
        table *axis = &r.tables[i];
        *axis = (table){asked[i], (size_t)r.x->dims[i], (size_t)r.y->dims[i], .entries = entries};
        axis->is_kept = axis->input == axis->output && asked[i].scale == 1 && asked[i].start == 0 &&
                        asked[i].end == 1;
        axis->taps = axis->is_kept ? 1 : count_taps(r.params, asked[i].scale);
    }
    return r;
}

static const tap *taps_at(const table *axis, size_t position) {
    return axis->entries + position * axis->taps;
}

/* ---- Nearest lines, of any type ---- */

static inline void pick_each(const table *axis, const char *from, char *to, size_t bytes) {
    const tap *entries = axis->entries;
    for (size_t i = 0, count = axis->output; i < count; i++)
        if (entries[i].index != OUTSIDE)
            memcpy(to + i * bytes, from + entries[i].index * bytes, bytes);
}

/* `previous` is the input line of the output line before, if this thread made that. */
static void pick_line(const resizer *r, const leat_cursor *line, char *to, size_t *previous) {
    size_t source = 0, bytes = leat_dtype_size(r->y->dtype);
    for (int i = 0; i < r->last; i++)
        source = source * r->tables[i].input + (size_t)taps_at(&r->tables[i], line->at[i])->index;

    const table *axis = &r->tables[r->last];
    const char *from = leat_element_at(r->x, source * axis->input);
    if (axis->is_kept || source == *previous)
        memcpy(to, axis->is_kept ? from : to - axis->output * bytes, axis->output * bytes);
    else if (bytes == sizeof(float))
        pick_each(axis, from, to, sizeof(float));
    else
        pick_each(axis, from, to, bytes);
    *previous = source;
}

/* ---- Interpolated lines: in float32 for that type, and in float64 for the others ---- */

static void add_line(const resizer *r, size_t source, double weight, void *sums) {
    size_t count = r->tables[r->last].input;
    const void *from = leat_element_at(r->x, source * count);
    if (r->x->dtype == LEAT_FLOAT32) {
        const float factor = (float)weight, *line = from;
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            ((float *)sums)[i] += factor * line[i];
        return;
    }

    leat_convert(LEAT_FLOAT64, r->spare, r->x->dtype, from, count);
    for (size_t i = 0; i < count; i++)
        ((double *)sums)[i] += weight * ((const double *)r->spare)[i];
}

/* Adds the input lines under every combination of the taps from `depth` on. */
static void blend(const resizer *r, const leat_cursor *line, int depth, size_t source,
                  double weight, void *sums) {
    if (depth == r->last) {
        add_line(r, source, weight, sums);
        return;
    }
    const table *axis = &r->tables[depth];
    const tap *taps = taps_at(axis, line->at[depth]);
    for (size_t i = 0; i < axis->taps; i++)
        if (taps[i].weight != 0)
            blend(r, line, depth + 1, source * axis->input + (size_t)taps[i].index,
                  weight * taps[i].weight, sums);
}

static inline void resample_floats(const table *axis, const float *from, float *to, size_t count) {
    const tap *taps = axis->entries;
    for (size_t position = 0; position < axis->output; position++, taps += count) {
        if (taps->index == OUTSIDE)
            continue;
        float sum = taps->narrow_weight * from[taps->index];
        for (size_t i = 1; i < count; i++)
            sum += taps[i].narrow_weight * from[taps[i].index];
        to[position] = sum;
    }
}

static void interpolate_floats(const resizer *r, const leat_cursor *line, float *to) {
    const table *axis = &r->tables[r->last];
    float *sums = memset(axis->is_kept ? to : r->blended, 0, axis->input * sizeof *sums);
    blend(r, line, 0, 0, 1, sums);

    if (axis->taps == 2) /* the usual count, which as a constant unrolls */
        resample_floats(axis, sums, to, 2);
    else if (!axis->is_kept)
        resample_floats(axis, sums, to, axis->taps);
}

/* A cubic may overshoot the range of an integer type. */
static double to_integer(leat_dtype dtype, double value) {
    bool is_signed = leat_dtype_in(dtype, LEAT_SIGNED);
    double bound = ldexp(1, (int)leat_dtype_size(dtype) * CHAR_BIT - is_signed);
    return fmin(fmax(nearbyint(value), is_signed ? -bound : 0), bound - 1);
}

static void interpolate_doubles(const resizer *r, const leat_cursor *line, void *to) {
    const table *axis = &r->tables[r->last];
    double *sums = memset(r->blended, 0, axis->input * sizeof *sums), *results = r->spare;
    blend(r, line, 0, 0, 1, sums);

    for (size_t position = 0; position < axis->output; position++) {
        const tap *taps = taps_at(axis, position);
        double sum = taps->index == OUTSIDE ? r->params->extrapolation : 0;
        for (size_t i = 0; i < axis->taps && taps->index != OUTSIDE; i++)
            sum += taps[i].weight * sums[taps[i].index];
        results[position] =
            leat_dtype_in(r->y->dtype, LEAT_FLOATS) ? sum : to_integer(r->y->dtype, sum);
    }
    leat_convert(r->y->dtype, to, LEAT_FLOAT64, results, axis->output);
}

/* ---- Tiles ---- */

/* Fills a line with the value for what is outside. True if all of it is. */
static bool extrapolate(const resizer *r, const leat_cursor *line, void *to) {
    uint64_t value;
    leat_store_double(r->y->dtype, &value, 0, r->params->extrapolation);
    leat_fill(to, &value, leat_dtype_size(r->y->dtype), r->tables[r->last].output);

    for (int i = 0; i < r->last; i++)
        if (taps_at(&r->tables[i], line->at[i])->index == OUTSIDE)
            return true;
    return false;
}

static void sample(const resizer *r, const leat_work *work) {
    size_t length = (size_t)r->y->dims[r->last], previous = SIZE_MAX;
    leat_span lines = leat_work_rows(work, r->y, length);
    leat_cursor line = leat_cursor_in(r->y, r->last, lines.begin);

    for (size_t index = lines.begin; index < lines.end; index++, leat_cursor_advance(&line)) {
        void *to = leat_element_at(r->y, index * length);
        if (r->params->coordinates == LEAT_TF_CROP && extrapolate(r, &line, to))
            previous = SIZE_MAX;
        else if (r->params->interpolation == LEAT_NEAREST)
            pick_line(r, &line, to, &previous);
        else if (r->y->dtype == LEAT_FLOAT32)
            interpolate_floats(r, &line, to);
        else
            interpolate_doubles(r, &line, to);
    }
}

static size_t line_bytes(const leat_call *call) {
    const leat_array *x = call->inputs[0], *y = call->outputs[0];
    return leat_saturating_mul(leat_max_size(x->dims[x->rank - 1], y->dims[y->rank - 1]),
                               sizeof(double));
}

void leat_resize_choose(const leat_call *call, leat_choice *choice) {
    size_t entries = 0;
    for (int axis = 0; axis < call->inputs[0]->rank; axis++)
        entries = leat_saturating_add(entries, most_entries(call, axis));
    choice->workspace_bytes = leat_saturating_mul(entries, sizeof(tap));
    choice->scratch_bytes = leat_saturating_mul(line_bytes(call), 2);
}

size_t leat_resize_tiles(const leat_call *call, int phase) {
    return phase == LEAT_RESIZE_TABULATE ? 1 : leat_tiles_of_output(call, phase);
}

leat_status leat_resize_run(const leat_call *call, const leat_work *work) {
    resizer r = resizer_of(call);
    r.blended = work->scratch;
    r.spare = (char *)work->scratch + line_bytes(call);

    if (work->phase == LEAT_RESIZE_SAMPLE)
        sample(&r, work);
    else
        for (int axis = 0; axis <= r.last; axis++)
            tabulate(r.params, &r.tables[axis]);
    return LEAT_OK;
}
