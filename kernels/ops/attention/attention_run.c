/* Attention, a band of one head's queries at a time. The head's keys and values are packed for the
 * GEMM microkernel, and the band's scores never leave the cache. */
#include "kernels/ops/attention/attention.h"
#include "kernels/tuning.h"

#include <math.h>
#include <string.h>

enum {
    BATCH,
    HEAD,
    ROW,
    KEY,
    RANK
};

/* Strides count elements; those of a mask are 0 where it is broadcast. */
typedef struct operand {
    void *data;
    size_t heads, length, depth;
    size_t strides[RANK];
} operand;

typedef struct attention {
    const leat_cpu *cpu;
    const leat_attention_params *params;
    const leat_product_kernels *kernels;
    operand q, k, v, y, bias, selection;
    float scale;
    size_t band_rows, bands;

    /* In scratch. */
    void *of_kernels;
    size_t row_floats; /* of the scores */
    float *keys, *values, *scores;
    float *per_row;     /* a band's largest scores, and then the inverses of their sums */
    float *spare;       /* keys, values or a band's words, on the way to a product */
    float *value_sizes; /* by key; or NULL. See pack_values */
} attention;

/* ---- Operands ---- */

static operand heads_first(const leat_array *array) {
    size_t heads = (size_t)array->dims[1], length = (size_t)array->dims[2],
           depth = (size_t)array->dims[3];
    return (operand){
        array->data, heads, length, depth, {heads * length * depth, length * depth, depth, 1}};
}

static operand heads_last(const leat_array *array, leat_heads heads) {
    size_t length = (size_t)array->dims[1], width = leat_array_span(array, 2, array->rank);
    size_t depth = heads.depth > 0 ? (size_t)heads.depth : width / (size_t)heads.count;
    return (operand){array->data ? (float *)array->data + heads.offset : NULL,
                     (size_t)heads.count,
                     length,
                     depth,
                     {length * width, depth, width, 1}};
}

static operand input_operand(const leat_call *call, size_t input) {
    const leat_attention_params *params = call->params;
    const leat_array *array = call->inputs[input];
    return array->rank == RANK ? heads_first(array) : heads_last(array, params->heads[input]);
}

static operand mask_operand(const leat_call *call, leat_dtype dtype) {
    operand mask = {0};
    for (size_t input = LEAT_FIRST_MASK; input < call->input_count; input++) {
        const leat_array *array = call->inputs[input];
        if (!array || array->dtype != dtype)
            continue;
        mask.data = array->data;
        for (int axis = 0; axis < array->rank; axis++)
            mask.strides[RANK - array->rank + axis] =
                array->dims[axis] == 1 ? 0 : leat_array_span(array, axis + 1, array->rank);
    }
    return mask;
}

static size_t offset_of(const operand *o, const size_t at[RANK]) {
    return at[BATCH] * o->strides[BATCH] + at[HEAD] * o->strides[HEAD] + at[ROW] * o->strides[ROW];
}

static attention attention_of(const leat_call *call) {
    const leat_attention_params *params = call->params;
    attention a = {call->cpu,
                   params,
                   call->cpu->f32,
                   input_operand(call, LEAT_ATTENTION_Q),
                   input_operand(call, LEAT_ATTENTION_K),
                   input_operand(call, LEAT_ATTENTION_V),
                   .bias = mask_operand(call, LEAT_FLOAT32),
                   .selection = mask_operand(call, LEAT_BOOL)};

    const leat_array *mask = leat_input(call, LEAT_FIRST_MASK);
    if (mask && mask->rank > 0 && !params->broadcasts_keys)
        a.k.length = a.v.length = (size_t)mask->dims[mask->rank - 1];

    const leat_array *y = call->outputs[0];
    a.y = params->is_fused || y->rank < RANK
              ? heads_last(y, (leat_heads){.count = (int64_t)a.q.heads})
              : heads_first(y);
    a.scale = params->has_scale ? params->scale : 1 / sqrtf((float)a.q.depth);

    /* The count of queries has no say, so that a query's result is the same without the others. */
    if (params->lowered && a.k.length >= params->lowered->least_keys && a.k.depth > 0)
        a.kernels = params->lowered;

    a.band_rows = leat_min_size(a.q.length, LEAT_ATTENTION_ROWS);
    a.bands = leat_divide_up(a.q.length, a.band_rows);

    /* An odd number of cache lines, so that a tile's rows never share a set. */
    const size_t line_floats = LEAT_CACHE_LINE / sizeof(float);
    a.row_floats = (leat_divide_up(a.k.length, line_floats) | 1) * line_floats;
    return a;
}

static size_t panel_words(const attention *a, size_t depth) {
    return leat_panel_words(a->kernels, leat_depth_words(a->kernels, depth));
}

static size_t key_words(const attention *a) {
    return leat_divide_up(a->k.length, a->kernels->panel_columns) * panel_words(a, a->k.depth);
}

static size_t value_words(const attention *a) {
    return leat_divide_up(a->v.depth, a->kernels->panel_columns) * panel_words(a, a->v.length);
}

static size_t size_count(const attention *a) {
    return a->kernels->tail_words > 0 ? a->v.length : 0;
}

static size_t spare_words(const attention *a) {
    if (!a->kernels->prepare)
        return 0;
    size_t row_words = leat_depth_words(a->kernels, leat_max_size(a->k.length, a->k.depth));
    size_t floats =
        leat_max_size(a->k.depth * a->cpu->f32->panel_columns, size_count(a) * a->v.depth);
    return leat_max_size(a->band_rows * row_words, floats);
}

void leat_attention_choose(const leat_call *call, leat_choice *choice) {
    attention a = attention_of(call);
    choice->scratch_bytes = a.kernels->scratch_bytes +
                            LEAT_WORD_BYTES * (key_words(&a) + value_words(&a) + spare_words(&a) +
                                               size_count(&a) + a.band_rows * (a.row_floats + 1));
}

size_t leat_attention_tiles(const leat_call *call, int phase) {
    attention a = attention_of(call);
    (void)phase;
    return (size_t)call->outputs[0]->dims[BATCH] * a.q.heads * a.bands;
}

/* ---- Scores ---- */

static void select_scores(const attention *a, const size_t at[RANK], float *scores) {
    const uint8_t *selection = (const uint8_t *)a->selection.data + offset_of(&a->selection, at);
    const uint8_t filled = a->params->fills_where_true;
    const float fill = a->params->fill;
    if (a->selection.strides[KEY] == 0) {
        for (size_t key = 0; *selection == filled && key < a->k.length; key++)
            scores[key] = fill;
        return;
    }

#pragma omp simd
    for (size_t key = 0; key < a->k.length; key++)
        scores[key] = selection[key] == filled ? fill : scores[key];
}

static const float *bias_at(const attention *a, const size_t at[RANK]) {
    return a->bias.data ? (const float *)a->bias.data + offset_of(&a->bias, at) : NULL;
}

static void mask_row(const attention *a, const size_t at[RANK], float *scores) {
    const leat_attention_params *params = a->params;
    size_t count = a->k.length;
    if (a->selection.data && params->fills_before_bias)
        select_scores(a, at, scores);
    if (a->bias.data)
        a->cpu->arithmetic(LEAT_ADD, scores, 1, bias_at(a, at), a->bias.strides[KEY], scores,
                           count);
    if (a->selection.data && !params->fills_before_bias)
        select_scores(a, at, scores);
    for (size_t key = at[ROW] + 1; params->is_causal && key < count; key++)
        scores[key] = -INFINITY;
}

/* Each step by itself, for all but a bias that has every key. */
static void shape_scores(const attention *a, const size_t first[RANK], const leat_scores *band) {
    const float softcap = a->params->softcap;
    a->cpu->scale_scores(band, softcap > 0 ? a->scale / softcap : a->scale, NULL, 0);
    for (size_t r = 0; softcap > 0 && r < band->rows; r++) {
        float *row = band->x + r * band->stride;
        a->cpu->activate(&(leat_activation){.kind = LEAT_TANH}, row, row, band->count);
        a->cpu->arithmetic(LEAT_MUL, row, 1, &softcap, 0, row, band->count);
    }

    for (size_t r = 0; r < band->rows; r++)
        mask_row(a, (size_t[RANK]){first[BATCH], first[HEAD], first[ROW] + r},
                 band->x + r * band->stride);
    a->cpu->scale_scores(band, 1, NULL, 0);
}

static bool is_all_masked(const float *scores, size_t count) {
    size_t key = 0;
    while (key < count && scores[key] == -INFINITY)
        key++;
    return key == count;
}

/* Finds the largest of each row too. */
static void find_scores(const attention *a, const size_t first[RANK], const leat_scores *band) {
    const leat_attention_params *params = a->params;
    if (a->selection.data || params->is_causal || params->softcap > 0 ||
        (a->bias.data && a->bias.strides[KEY] != 1))
        shape_scores(a, first, band);
    else
        a->cpu->scale_scores(band, a->scale, bias_at(a, first), a->bias.strides[ROW]);
}

/* Leaves the weights unscaled, and finds the inverses of their sums. A row that holds a NaN or
 * +inf, or nothing but -inf, has a NaN in that sum. The last kind has a sum of 0 once it is shifted
 * by 0. */
static void weigh_scores(const attention *a, const leat_scores *band) {
    const leat_row_guard guard = a->params->guard;
    float *per_row = band->per_row;
    for (size_t r = 0; guard == LEAT_ZERO_IF_ALL_MASKED && r < band->rows; r++)
        if (per_row[r] == -INFINITY && is_all_masked(band->x + r * band->stride, band->count))
            per_row[r] = 0;

    a->cpu->exp_scores(band, a->value_sizes);
    for (size_t r = 0; r < band->rows; r++) {
        bool is_empty = per_row[r] == 0 || (guard == LEAT_ZERO_FOR_NAN && isnan(per_row[r]));
        per_row[r] = is_empty ? 1 : 1 / per_row[r];
        if (is_empty)
            memset(band->x + r * band->stride, 0, band->count * sizeof *band->x);
    }
}

/* ---- Heads and bands ---- */

static void pack_keys(const attention *a, const float *k, size_t count, float *panel) {
    float *floats = a->kernels->prepare ? a->spare : panel;
    a->cpu->pack_columns(k, a->k.strides[ROW], count, a->k.depth, floats);
    if (floats != panel)
        a->kernels->pack(floats, a->cpu->f32->panel_columns, count, a->k.depth, panel);
}

/* Where a column's values share a scale, a large one would cost the others their digits, even for
 * the queries from which it is hidden. So each key's values are brought to one size first, and its
 * weights make up for that. */
static void pack_values(const attention *a, float *v) {
    const size_t width = a->kernels->panel_columns;
    size_t stride = a->v.strides[ROW];
    if (a->value_sizes) {
        a->cpu->level_rows(&(leat_scores){a->v.length, a->v.depth, v, stride, a->value_sizes},
                           a->spare);
        v = a->spare;
        stride = a->v.depth;
    }

    for (size_t column = 0; column < a->v.depth; column += width)
        a->kernels->pack(v + column, stride, leat_min_size(width, a->v.depth - column), a->v.length,
                         a->values + column / width * panel_words(a, a->v.length));
}

static void pack_head(const attention *a, size_t batch, size_t head) {
    const size_t at[RANK] = {batch, head}, width = a->kernels->panel_columns;
    const float *k = (const float *)a->k.data + offset_of(&a->k, at);
    for (size_t key = 0; key < a->k.length; key += width)
        pack_keys(a, k + key * a->k.strides[ROW], leat_min_size(width, a->k.length - key),
                  a->keys + key / width * panel_words(a, a->k.depth));
    pack_values(a, (float *)a->v.data + offset_of(&a->v, at));
}

/* The block's A is floats, and its depth counts them. */
static void multiply(const attention *a, leat_gemm_block block) {
    block.panel_stride = panel_words(a, block.depth);
    block.scratch = a->of_kernels;
    if (a->kernels->prepare) {
        size_t words = leat_depth_words(a->kernels, block.depth);
        a->kernels->prepare(
            &(leat_plain_rows){block.rows, block.depth, block.a, block.a_stride, a->spare, words});
        block.a = a->spare;
        block.a_stride = block.depth = words;
    }
    a->kernels->multiply(&block);
}

static void run_band(const attention *a, size_t batch, size_t head, size_t band) {
    size_t at[RANK] = {batch, head, band * a->band_rows};
    size_t rows = leat_min_size(a->band_rows, a->q.length - at[ROW]);
    const float *q = (const float *)a->q.data + offset_of(&a->q, at);
    float *y = (float *)a->y.data + offset_of(&a->y, at);

    multiply(a,
             (leat_gemm_block){rows, a->k.length, 1, a->q.depth, q, .a_stride = a->q.strides[ROW],
                               .b = a->keys, .c = a->scores, .c_stride = a->row_floats});
    const leat_scores scores = {rows, a->k.length, a->scores, a->row_floats, a->per_row};
    find_scores(a, at, &scores);
    weigh_scores(a, &scores);

    multiply(a, (leat_gemm_block){rows, a->v.depth, 1, a->v.length, a->scores,
                                  .a_stride = a->row_floats, .b = a->values, .c = y,
                                  .c_stride = a->y.strides[ROW]});
    a->cpu->scale_rows(&(leat_scores){rows, a->v.depth, y, a->y.strides[ROW], a->per_row});
}

/* A node of other types has been expanded, unless they were not known by then. */
static leat_status expect_float32(const leat_call *call, const leat_work *work) {
    for (size_t i = 0; i < call->input_count; i++) {
        const leat_array *input = call->inputs[i];
        if (input && input->dtype != LEAT_FLOAT32 && input->dtype != LEAT_BOOL)
            return LEAT_FAIL(work->error, LEAT_UNSUPPORTED,
                             "input %zu is %s; expected float32 where a rank depends on data", i,
                             leat_dtype_name(input->dtype));
    }
    return LEAT_OK;
}

leat_status leat_attention_run(const leat_call *call, const leat_work *work) {
    LEAT_TRY(expect_float32(call, work));
    attention a = attention_of(call);
    a.of_kernels = work->scratch;
    a.keys = leat_scratch_after(a.kernels, work->scratch);
    a.values = a.keys + key_words(&a);
    a.scores = a.values + value_words(&a);
    a.spare = a.scores + a.band_rows * a.row_floats;
    a.per_row = a.spare + spare_words(&a);
    a.value_sizes = size_count(&a) > 0 ? a.per_row + a.band_rows : NULL;

    size_t group = a.q.heads / a.k.heads; /* of query heads that share their keys */
    leat_enter_products(a.kernels);
    for (size_t tile = work->begin; tile < work->end; tile++) {
        size_t band = tile % a.bands, head = tile / a.bands % a.q.heads,
               batch = tile / a.bands / a.q.heads;
        if (tile == work->begin || (band == 0 && head % group == 0))
            pack_head(&a, batch, head / group);
        run_band(&a, batch, head, band);
    }
    leat_leave_products(a.kernels);
    return LEAT_OK;
}
