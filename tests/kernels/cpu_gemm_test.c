/* The matrix product, against a plain loop in double precision. */
#include "tests/kernels/cpu_support.h"

enum {
    MOST_ROWS = 20,
    MOST_TAPS = 4,
    GAP = 3 /* floats between rows, and between panels */
};

typedef struct problem {
    leat_gemm_block block;
    const void *runs[MOST_ROWS * MOST_TAPS];
    float *a;
    size_t a_count, c_count;
} problem;

static size_t pick(size_t bound) {
    return test_random_below(&cpu_test_seed, bound);
}

static size_t place_in_b(const leat_gemm_block *block, size_t step, size_t column) {
    size_t width = tested_cpu->f32->panel_columns;
    return column / width * block->panel_stride + step * width + column % width;
}

static void make_a(problem *p, bool indirect) {
    leat_gemm_block *block = &p->block;
    p->a_count = block->rows * (block->depth + GAP) - GAP;
    p->a = guarded_floats(p->a_count);
    if (!indirect) {
        block->a = p->a;
        block->a_stride = block->depth + GAP;
        return;
    }

    block->a_runs = p->runs;
    block->a_stride = MOST_TAPS;
    block->a_offset = pick(p->a_count - block->depth + 1);
    for (size_t i = 0; i < block->rows * MOST_TAPS; i++)
        p->runs[i] = p->a + pick(p->a_count - block->depth - block->a_offset + 1);
}

static void make_b(leat_gemm_block *block) {
    size_t width = tested_cpu->f32->panel_columns, steps = block->taps * block->depth;
    size_t panels = leat_divide_up(block->columns, width);
    block->panel_stride = steps * width + GAP;

    float *b = guarded_floats(panels * block->panel_stride - GAP);
    for (size_t step = 0; step < steps; step++)
        for (size_t column = block->columns; column < panels * width; column++)
            b[place_in_b(block, step, column)] = 0;
    block->b = b;
    block->bias = pick(2) ? guarded_floats(panels * width) : NULL;
}

/* With a random epilogue. No taps means a plain matrix. */
static void make_problem(problem *p, size_t rows, size_t columns, size_t taps, size_t depth) {
    leat_gemm_block *block = &p->block;
    *block = (leat_gemm_block){
        .rows = rows, .columns = columns, .taps = taps ? taps : 1, .depth = depth};
    make_a(p, taps > 0);
    make_b(block);

    block->c_stride = columns + GAP;
    p->c_count = rows * block->c_stride - GAP;
    block->c = guarded_floats(p->c_count);
    block->residual = pick(2) ? guarded_floats(p->c_count) : NULL;
    block->activation = test_activation(pick(2) ? pick(TEST_ACTIVATION_COUNT) : pick(2));
}

/* `size` receives the sum of the terms' magnitudes, which bounds the rounding error. */
static double plain_element(const leat_gemm_block *block, size_t row, size_t column, float old,
                            double *size) {
    double total = block->bias ? block->bias[column] : 0;
    if (block->resume)
        total = old;
    *size = 2;

    for (size_t tap = 0; tap < block->taps; tap++) {
        const float *a = block->a_runs ? (const float *)block->a_runs[row * block->a_stride + tap] +
                                             block->a_offset
                                       : (const float *)block->a + row * block->a_stride;
        for (size_t k = 0; k < block->depth; k++) {
            double term =
                (double)a[k] * block->b[place_in_b(block, tap * block->depth + k, column)];
            total += term;
            *size += isfinite(term) ? fabs(term) : 0;
        }
    }
    if (block->residual)
        total += block->residual[row * block->c_stride + column];
    return plain_activation(block->activation, total);
}

static void check_problem(const problem *p) {
    const leat_gemm_block *block = &p->block;
    const float *before = guarded_copy(block->c, p->c_count);
    tested_cpu->f32->multiply(block);

    for (size_t i = 0; i < p->c_count; i++) {
        size_t row = i / block->c_stride, column = i % block->c_stride;
        double size = 0, expected = before[i];
        if (column < block->columns)
            expected = plain_element(block, row, column, before[i], &size);
        double slope = block->activation.kind == LEAT_EXP ? expected : 1;
        assert_near(block->c[i], expected, size > 0 ? 3 * FLT_EPSILON * size * slope : 0);
    }
    release_guarded();
}

static void every_size_of_tile_matches_a_plain_loop(void **state) {
    (void)state;
    for (size_t rows = 1; rows <= 2 * tested_cpu->f32->tile_rows + 2; rows++) {
        for (size_t columns = 1; columns <= 2 * tested_cpu->f32->panel_columns + 1; columns++) {
            problem p;
            make_problem(&p, rows, columns, pick(2) * pick(MOST_TAPS + 1), pick(12));
            p.block.resume = pick(2);
            check_problem(&p);
        }
    }
}

static void for_random_problems(void (*check)(problem *p)) {
    for (int round = 0; round < 150; round++) {
        problem p;
        make_problem(&p, 1 + pick(MOST_ROWS), 1 + pick(3 * tested_cpu->f32->panel_columns),
                     pick(2) * pick(MOST_TAPS + 1), 1 + pick(70));
        check(&p);
        release_guarded();
    }
}

static void check_with_extreme_values(problem *p) {
    p->a[pick(p->a_count)] = NAN;
    p->a[pick(p->a_count)] = INFINITY;
    check_problem(p);
}

static void infinities_and_nans_stay_in_their_rows(void **state) {
    (void)state;
    for_random_problems(check_with_extreme_values);
}

/* The block, to be computed again into a copy of C as it was; C itself gets the result. */
static leat_gemm_block run_and_copy(const problem *p) {
    leat_gemm_block again = p->block;
    again.c = guarded_copy(again.c, p->c_count);
    tested_cpu->f32->multiply(&p->block);
    return again;
}

static void check_rows_alone(problem *p) {
    leat_gemm_block again = run_and_copy(p);
    for (size_t row = 0; row < again.rows; row++) {
        leat_gemm_block one = again;
        one.rows = 1;
        one.c += row * one.c_stride;
        if (one.residual)
            one.residual += row * one.c_stride;
        if (one.a_runs)
            one.a_runs += row * one.a_stride;
        else
            one.a = p->a + row * one.a_stride;
        tested_cpu->f32->multiply(&one);
    }
    assert_same_floats(again.c, p->block.c, p->c_count);
}

static void one_row_gives_the_bytes_of_many(void **state) {
    (void)state;
    for_random_problems(check_rows_alone);
}

/* Cuts between taps if there are several, and otherwise inside the one run. */
static void check_resumed(problem *p) {
    leat_gemm_block second = run_and_copy(p);
    leat_gemm_block first = second;
    first.residual = NULL;
    first.activation.kind = LEAT_IDENTITY;

    if (first.taps > 1) {
        first.taps = 1 + pick(first.taps - 1);
        second.taps -= first.taps;
        second.a_runs += first.taps;
    } else {
        first.depth = pick(first.depth + 1);
        second.depth -= first.depth;
        if (second.a_runs)
            second.a_offset += first.depth;
        else
            second.a = p->a + first.depth;
    }
    second.b += first.taps * first.depth * tested_cpu->f32->panel_columns;
    second.resume = true;

    tested_cpu->f32->multiply(&first);
    tested_cpu->f32->multiply(&second);
    assert_same_floats(second.c, p->block.c, p->c_count);
}

static void a_resumed_depth_gives_the_bytes_of_one_block(void **state) {
    (void)state;
    for_random_problems(check_resumed);
}

static void an_empty_block_touches_nothing(void **state) {
    (void)state;
    float *guard = guarded_floats(0);
    leat_gemm_block block = {.taps = 1, .depth = 5, .a = guard, .b = guard, .c = guard};
    block.rows = 3;
    tested_cpu->f32->multiply(&block);

    block.rows = 0;
    block.columns = 3;
    tested_cpu->f32->multiply(&block);
    release_guarded();
}

static void a_panel_is_packed_from_rows_or_columns(void **state) {
    (void)state;
    size_t width = tested_cpu->f32->panel_columns;
    for (size_t count = 1; count <= width; count++) {
        size_t depth = 1 + test_random_below(&cpu_test_seed, 13);
        const float *x = guarded_floats(count * depth);
        float *of_rows = guarded_floats(depth * width), *of_columns = guarded_floats(depth * width);
        tested_cpu->f32->pack(x, count, count, depth, of_rows);
        tested_cpu->pack_columns(x, depth, count, depth, of_columns);

        for (size_t i = 0; i < depth * width; i++) {
            size_t k = i / width, column = i % width;
            assert_near(of_rows[i], column < count ? x[k * count + column] : 0, 0);
            assert_near(of_columns[i], column < count ? x[column * depth + k] : 0, 0);
        }
        release_guarded();
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_size_of_tile_matches_a_plain_loop),
        cmocka_unit_test(infinities_and_nans_stay_in_their_rows),
        cmocka_unit_test(one_row_gives_the_bytes_of_many),
        cmocka_unit_test(a_resumed_depth_gives_the_bytes_of_one_block),
        cmocka_unit_test(a_panel_is_packed_from_rows_or_columns),
        cmocka_unit_test(an_empty_block_touches_nothing),
    };
    int failures = 0;
    while (next_tested_cpu())
        failures += cmocka_run_group_tests(tests, NULL, NULL);
    return failures;
}
