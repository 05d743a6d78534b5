/* MatMul and Gemm. Both are a batch of products, each scaled and shifted: float32 goes through the
 * tuned driver, and other types through plain loops in double precision or 64-bit integers. */
#include "kernels/ops/product/product.h"
#include "kernels/tuning.h"

#include <string.h>

enum {
    INPUT_A,
    INPUT_B,
    INPUT_C,
};

typedef struct matmul_params {
    bool transposes_a, transposes_b;
    float alpha, beta;
} matmul_params;

static leat_status configure_matmul(leat_config *config) {
    matmul_params *params = config->params;
    params->alpha = 1;
    return LEAT_OK;
}

static leat_status configure_gemm(leat_config *config) {
    matmul_params *params = config->params;
    params->transposes_a = leat_config_int(config, "transA", 0) != 0;
    params->transposes_b = leat_config_int(config, "transB", 0) != 0;
    params->alpha = leat_config_float(config, "alpha", 1);
    params->beta = leat_config_float(config, "beta", 1);
    return LEAT_OK;
}

/* Shapes. An operand's matrices lie on its last two axes; a vector has only the depth. */

static int batch_rank(int rank) {
    return rank > 2 ? rank - 2 : 0;
}

static int depth_axis(const matmul_params *params, size_t input, int rank) {
    bool is_last = input == INPUT_A ? !params->transposes_a : params->transposes_b;
    return is_last ? rank - 1 : batch_rank(rank);
}

/* The axis of A's rows or B's columns, for an operand that is no vector. */
static int kept_axis(const matmul_params *params, size_t input, int rank) {
    return depth_axis(params, input, rank) == rank - 1 ? rank - 2 : rank - 1;
}

static leat_status shape_matmul(leat_inference *node) {
    LEAT_TRY(leat_expect_dtype(node, INPUT_A, LEAT_NUMBERS));
    LEAT_TRY(leat_expect_same_dtype(node, INPUT_B, INPUT_A));
    LEAT_TRY(leat_expect_rank(node, INPUT_A, 1, LEAT_MAX_RANK));
    LEAT_TRY(leat_expect_rank(node, INPUT_B, 1, LEAT_MAX_RANK));

    const leat_type *a = node->inputs[INPUT_A];
    const leat_type *b = node->inputs[INPUT_B];
    leat_dim a_depth = a->dims[depth_axis(node->params, INPUT_A, a->rank)];
    leat_dim b_depth = b->dims[depth_axis(node->params, INPUT_B, b->rank)];
    if (leat_dim_differs(a_depth, b_depth))
        return LEAT_REFUSE(
            node, "shapes %s and %s do not multiply; expected equal inner sizes, not %s and %s",
            leat_shape_phrase(a).chars, leat_shape_phrase(b).chars, leat_dim_phrase(a_depth).chars,
            leat_dim_phrase(b_depth).chars);

    leat_type *y = &node->outputs[0];
    y->dtype = a->dtype;
    LEAT_TRY(leat_broadcast(node, y, a->dims, batch_rank(a->rank)));
    LEAT_TRY(leat_broadcast(node, y, b->dims, batch_rank(b->rank)));
    if (a->rank > 1)
        y->dims[y->rank++] = a->dims[kept_axis(node->params, INPUT_A, a->rank)];
    if (b->rank > 1)
        y->dims[y->rank++] = b->dims[kept_axis(node->params, INPUT_B, b->rank)];
    return LEAT_OK;
}

static leat_status shape_gemm(leat_inference *node) {
    LEAT_TRY(leat_expect_rank(node, INPUT_B, 2, 2));
    LEAT_TRY(leat_expect_same_dtype(node, INPUT_C, INPUT_A));
    LEAT_TRY(shape_matmul(node));

    const leat_type *c = leat_input_type(node, INPUT_C);
    const leat_type *y = &node->outputs[0];
    LEAT_TRY(leat_expect_rank(node, INPUT_C, 0, y->rank));
    for (int back = 1; c && back <= c->rank; back++) {
        leat_dim size = c->dims[c->rank - back];
        if (leat_dim_differs(size, y->dims[y->rank - back]) &&
            leat_dim_differs(size, leat_dim_of(1)))
            return LEAT_REFUSE(node, "input 2 has shape %s; expected one that broadcasts to %s",
                               leat_shape_phrase(c).chars, leat_shape_phrase(y).chars);
    }
    return LEAT_OK;
}

static int records_matmul(const leat_inference *node, size_t input, int axis) {
    int rank = node->inputs[input]->rank;
    if (axis == depth_axis(node->params, input, rank))
        return LEAT_MIXES;

    int output_rank = node->outputs[0].rank;
    int output_batch_rank =
        output_rank - (node->inputs[INPUT_A]->rank > 1) - (node->inputs[INPUT_B]->rank > 1);
    if (axis < batch_rank(rank))
        return axis + output_batch_rank - batch_rank(rank);
    return input == INPUT_A ? output_batch_rank : output_rank - 1;
}

static int records_gemm(const leat_inference *node, size_t input, int axis) {
    if (input == INPUT_C)
        return leat_records_broadcast(node, input, axis);

    int kept = records_matmul(node, input, axis);
    const leat_type *c = leat_input_type(node, INPUT_C);
    const leat_type *y = &node->outputs[0];
    if (kept == LEAT_MIXES || !c || kept < y->rank - c->rank)
        return kept;

    /* C must be the same for all records, or be cut along with them. */
    leat_dim size = c->dims[kept - (y->rank - c->rank)];
    bool follows = leat_dim_is(size, 1) || leat_dim_equal(size, y->dims[kept]);
    return follows ? kept : LEAT_MIXES;
}

/* The batch of products. */

typedef struct strides {
    size_t row, column;
} strides;

typedef struct batch {
    const leat_call *call;
    const matmul_params *params;
    int rank;
    size_t count;
    size_t rows, columns, depth;
    strides a, b;
    const leat_array *addend; /* C; or NULL if there is none to add */
} batch;

static size_t kept_size(const leat_call *call, size_t input) {
    const leat_array *operand = call->inputs[input];
    return operand->rank > 1 ? operand->dims[kept_axis(call->params, input, operand->rank)] : 1;
}

static batch batch_of(const leat_call *call) {
    const matmul_params *params = call->params;
    const leat_array *a = call->inputs[INPUT_A];
    const leat_array *b = call->inputs[INPUT_B];

    batch all = {
        .call = call,
        .params = params,
        .rank = batch_rank(a->rank > b->rank ? a->rank : b->rank),
        .rows = kept_size(call, INPUT_A),
        .columns = kept_size(call, INPUT_B),
        .depth = a->dims[depth_axis(params, INPUT_A, a->rank)],
        .addend = params->beta == 0 ? NULL : leat_input(call, INPUT_C),
    };
    all.count = leat_array_span(call->outputs[0], 0, all.rank);
    all.a = params->transposes_a ? (strides){1, all.rows} : (strides){all.depth, 1};
    all.b = params->transposes_b ? (strides){1, all.depth} : (strides){all.columns, 1};

    /* With one B for all, the matrices of A are one tall matrix. */
    if (leat_array_span(b, 0, batch_rank(b->rank)) == 1 && !params->transposes_a) {
        all.rows *= all.count;
        all.count = 1;
    }
    return all;
}

/* Maps a flat index over y's first `y_rank` axes to one over the operand's first `rank`. */
static size_t broadcast_index(const leat_array *operand, int rank, const leat_array *y, int y_rank,
                              size_t index) {
    size_t mapped = 0;
    size_t step = 1;
    for (int back = 1; back <= rank; back++) {
        size_t size = y->dims[y_rank - back];
        if (operand->dims[rank - back] != 1) {
            mapped += index % size * step;
            step *= size;
        }
        index /= size;
    }
    return mapped;
}

/* Where, in elements, an operand has its matrix for one product of the batch. */
static size_t matrix_start(const batch *all, size_t input, size_t matrix) {
    const leat_array *operand = all->call->inputs[input];
    int rank = batch_rank(operand->rank);
    return broadcast_index(operand, rank, all->call->outputs[0], all->rank, matrix) *
           leat_array_span(operand, rank, operand->rank);
}

static bool has_epilogue(const batch *all) {
    return all->addend || all->params->alpha != 1;
}

static size_t addend_index(const batch *all, size_t index) {
    const leat_array *y = all->call->outputs[0];
    return broadcast_index(all->addend, all->addend->rank, y, y->rank, index);
}

/* The result for one element of the output. */
static double scale_and_shift(const batch *all, double sum, size_t index) {
    const leat_array *c = all->addend;
    double scaled = all->params->alpha * sum;
    if (!c)
        return scaled;
    return scaled +
           all->params->beta * leat_load_double(c->dtype, c->data, addend_index(all, index));
}

/* float32. Gemm scales and shifts in a second phase. */

static bool is_tuned(const leat_call *call) {
    return call->outputs[0]->dtype == LEAT_FLOAT32;
}

/* The product's shape, without its data. */
static leat_product product_of(const batch *all) {
    return (leat_product){
        .cpu = all->call->cpu,
        .rows = all->rows,
        .size = {.groups = 1, .columns = all->columns, .taps = 1, .depth = all->depth},
        .a = {.row_stride = all->a.row, .column_stride = all->a.column},
        .b = {.row_stride = all->b.row, .column_stride = all->b.column},
    };
}

static void run_tuned(const batch *all, const leat_work *work) {
    const float *a = all->call->inputs[INPUT_A]->data;
    const float *b = all->call->inputs[INPUT_B]->data;
    float *y = all->call->outputs[0]->data;
    leat_product product = product_of(all);
    size_t per_matrix = leat_product_tiles(&product);

    for (size_t tile = work->begin; tile < work->end;) {
        size_t matrix = tile / per_matrix;
        size_t first = tile % per_matrix;
        size_t count = leat_min_size(per_matrix - first, work->end - tile);

        product.a.data = a + matrix_start(all, INPUT_A, matrix);
        product.b.data = b + matrix_start(all, INPUT_B, matrix);
        product.c = y + matrix * all->rows * all->columns;
        leat_product_run(&product, (leat_span){first, first + count}, work->scratch);
        tile += count;
    }
}

static void finish_tuned(const batch *all, const leat_work *work) {
    float *y = all->call->outputs[0]->data;
    leat_span elements = leat_work_span(work, LEAT_TILE_ELEMENTS, all->call->outputs[0]->count);
    if (!all->addend) {
        for (size_t i = elements.begin; i < elements.end; i++)
            y[i] *= all->params->alpha;
        return;
    }

    /* Along a row C has neighbouring elements, or one for all. */
    const leat_array *c = all->addend;
    const size_t step = c->rank > 0 && c->dims[c->rank - 1] > 1;
    const double alpha = all->params->alpha, beta = all->params->beta;
    for (size_t i = elements.begin; i < elements.end;) {
        const float *shift = (const float *)c->data + addend_index(all, i);
        size_t end = leat_min_size(i - i % all->columns + all->columns, elements.end);
        for (; i < end; i++, shift += step)
            y[i] = (float)(alpha * y[i] + beta * *shift);
    }
}

/* Other types. Integers wrap, so signed ones too are summed without a sign. */

enum {
    PLAIN_ROWS = 32,
    PLAIN_COLUMNS = 64,
};

_Static_assert(PLAIN_ROWS <= PLAIN_COLUMNS, "a wide row also holds a column of A");

typedef union wide_row {
    double reals[PLAIN_COLUMNS];
    uint64_t integers[PLAIN_COLUMNS];
} wide_row;

typedef struct plain_tile {
    size_t matrix;
    size_t first_row, rows;
    size_t first_column, columns;
    wide_row sums[PLAIN_ROWS];
} plain_tile;

static size_t plain_tiles(const batch *all) {
    return all->count * leat_divide_up(all->rows, PLAIN_ROWS) *
           leat_divide_up(all->columns, PLAIN_COLUMNS);
}

static void start_tile(const batch *all, size_t index, plain_tile *tile) {
    size_t across = leat_divide_up(all->columns, PLAIN_COLUMNS);
    size_t down = leat_divide_up(all->rows, PLAIN_ROWS);

    tile->matrix = index / across / down;
    tile->first_row = index / across % down * PLAIN_ROWS;
    tile->first_column = index % across * PLAIN_COLUMNS;
    tile->rows = leat_min_size(PLAIN_ROWS, all->rows - tile->first_row);
    tile->columns = leat_min_size(PLAIN_COLUMNS, all->columns - tile->first_column);
    memset(tile->sums, 0, tile->rows * sizeof *tile->sums);
}

static void load_wide(const leat_array *array, size_t start, size_t stride, size_t count,
                      wide_row *wide) {
    bool is_real = leat_dtype_in(array->dtype, LEAT_FLOATS);
    for (size_t i = 0; i < count; i++) {
        if (is_real)
            wide->reals[i] = leat_load_double(array->dtype, array->data, start + i * stride);
        else
            wide->integers[i] = leat_load_int64(array->dtype, array->data, start + i * stride);
    }
}

static void sum_tile(const batch *all, plain_tile *tile) {
    const leat_array *a = all->call->inputs[INPUT_A];
    const leat_array *b = all->call->inputs[INPUT_B];
    size_t a_start = matrix_start(all, INPUT_A, tile->matrix) + tile->first_row * all->a.row;
    size_t b_start = matrix_start(all, INPUT_B, tile->matrix) + tile->first_column * all->b.column;
    size_t columns = tile->columns;

    wide_row a_column = {0};
    wide_row b_row = {0};
    for (size_t step = 0; step < all->depth; step++) {
        load_wide(a, a_start + step * all->a.column, all->a.row, tile->rows, &a_column);
        load_wide(b, b_start + step * all->b.row, all->b.column, columns, &b_row);

        for (size_t row = 0; row < tile->rows; row++) {
            wide_row *sums = &tile->sums[row];
            if (leat_dtype_in(a->dtype, LEAT_FLOATS))
                for (size_t i = 0; i < columns; i++)
                    sums->reals[i] += a_column.reals[row] * b_row.reals[i];
            else
                for (size_t i = 0; i < columns; i++)
                    sums->integers[i] += a_column.integers[row] * b_row.integers[i];
        }
    }
}

/* Integers pass through floating point only where a factor makes them. */
static void store_sum(const batch *all, const plain_tile *tile, size_t row, size_t column) {
    const leat_array *y = all->call->outputs[0];
    const leat_array *c = all->addend;
    double real = tile->sums[row].reals[column];
    uint64_t integer = tile->sums[row].integers[column];

    size_t y_row = tile->matrix * all->rows + tile->first_row + row;
    size_t index = y_row * all->columns + tile->first_column + column;

    if (leat_dtype_in(y->dtype, LEAT_INTEGERS)) {
        if (all->params->alpha == 1 && (!c || all->params->beta == 1)) {
            integer += c ? leat_load_int64(c->dtype, c->data, addend_index(all, index)) : 0;
            leat_store_int64(y->dtype, y->data, index, (int64_t)integer);
            return;
        }
        real = leat_dtype_in(y->dtype, LEAT_SIGNED) ? (double)(int64_t)integer : (double)integer;
    }
    leat_store_double(y->dtype, y->data, index, scale_and_shift(all, real, index));
}

static void run_plain(const batch *all, const leat_work *work) {
    plain_tile *tile = work->scratch;
    for (size_t index = work->begin; index < work->end; index++) {
        start_tile(all, index, tile);
        sum_tile(all, tile);
        for (size_t row = 0; row < tile->rows; row++)
            for (size_t column = 0; column < tile->columns; column++)
                store_sum(all, tile, row, column);
    }
}

/* The descriptors. */

static void choose(const leat_call *call, leat_choice *choice) {
    batch all = batch_of(call);
    leat_product product = product_of(&all);
    choice->scratch_bytes = is_tuned(call)
                                ? leat_product_scratch_bytes(&product, all.params->transposes_a)
                                : sizeof(plain_tile);
}

static size_t tiles(const leat_call *call, int phase) {
    batch all = batch_of(call);
    if (phase > 0) {
        bool finishes = is_tuned(call) && has_epilogue(&all);
        return finishes ? leat_divide_up(call->outputs[0]->count, LEAT_TILE_ELEMENTS) : 0;
    }

    leat_product product = product_of(&all);
    return is_tuned(call) ? all.count * leat_product_tiles(&product) : plain_tiles(&all);
}

static leat_status run(const leat_call *call, const leat_work *work) {
    batch all = batch_of(call);
    if (work->phase > 0)
        finish_tuned(&all, work);
    else if (is_tuned(call))
        run_tuned(&all, work);
    else
        run_plain(&all, work);
    return LEAT_OK;
}

#define PRODUCT                                                                                    \
    .min_inputs = 2, .facts = LEAT_OP_PURE | LEAT_OP_FLUSHES,                                      \
    .params_bytes = sizeof(matmul_params), .choose = choose, .tiles = tiles, .run = run

const leat_op leat_matmul_ops[] = {
    {
        .name = "MatMul",
        .max_inputs = 2,
        .configure = configure_matmul,
        .shape = shape_matmul,
        .records = records_matmul,
        PRODUCT,
    },
    {
        .name = "Gemm",
        .max_inputs = 3,
        .phase_count = 2,
        .configure = configure_gemm,
        .shape = shape_gemm,
        .records = records_gemm,
        PRODUCT,
    },
    {0},
};
