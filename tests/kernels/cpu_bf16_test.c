/* The bfloat16 kernels, against plain loops in double precision. cpu_gemm_test.c has the epilogues
 * and taps, which are the same code. */
#include "tests/kernels/cpu_support.h"

static const leat_product_kernels *kernels;

static float widened(const void *words, size_t index) {
    uint16_t half;
    memcpy(&half, (const uint16_t *)words + index, sizeof half);
    uint32_t bits = (uint32_t)half << 16;
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

static double plain_narrowed(float x) {
    int exponent;
    double fraction = frexpf(x, &exponent);
    return fabsf(x) < FLT_MIN ? 0 : ldexp(rint(fraction * 256), exponent - 8);
}

static void narrow(const float *x, float *words, size_t count) {
    kernels->prepare(&(leat_plain_rows){1, count, x, .y = words});
}

static void narrowing_rounds_to_the_nearest(void **state) {
    static const float edges[] = {1 + 0x1p-8F, 1 + 0x3p-8F, 1 + 0x1.01p-8F, FLT_MAX,
                                  -INFINITY,   NAN,         FLT_MIN / 2,    FLT_MIN};
    (void)state;
    for (size_t count = 1; count < 100; count++) {
        float *x = guarded_floats(count), *words = guarded_floats((count + 1) / 2);
        x[test_random_below(&cpu_test_seed, count)] = edges[count % LEAT_COUNT_OF(edges)];
        narrow(x, words, count);
        for (size_t i = 0; i < count + count % 2; i++)
            assert_near(widened(words, i), i < count ? plain_narrowed(x[i]) : 0, 0);
        release_guarded();
    }
}

static void a_panel_has_the_words_of_its_columns(void **state) {
    size_t width = kernels->panel_columns;
    (void)state;
    for (size_t count = 1; count <= width; count++) {
        size_t depth = 1 + test_random_below(&cpu_test_seed, 9), steps = (depth + 1) / 2;
        float *x = guarded_floats(depth * count), *panel = guarded_floats(steps * width);
        kernels->pack(x, count, count, depth, panel);
        for (size_t k = 0; k < 2 * steps; k++)
            for (size_t c = 0; c < width; c++)
                assert_near(widened(panel + k / 2 * width + c, k % 2),
                            k < depth && c < count ? plain_narrowed(x[k * count + c]) : 0, 0);
        release_guarded();
    }
}

static float *random_words(size_t count) {
    float *words = guarded_floats(count);
    narrow(guarded_floats(2 * count), words, 2 * count);
    return words;
}

static void check_product(size_t rows, size_t columns, size_t depth) {
    size_t width = tested_cpu->f32->panel_columns, padded = leat_round_up(columns, width);
    leat_gemm_block block = {rows,
                             columns,
                             1,
                             depth,
                             random_words(rows * depth),
                             .a_stride = depth,
                             .b = random_words(padded * depth),
                             .panel_stride = width * depth,
                             .c = guarded_floats(rows * columns),
                             .c_stride = columns,
                             .bias = guarded_floats(padded)};
    kernels->multiply(&block);

    for (size_t r = 0; r < rows; r++) {
        for (size_t c = 0; c < columns; c++) {
            const float *b = block.b + c / width * block.panel_stride + c % width;
            double sum = block.bias[c];
            for (size_t k = 0; k < 2 * depth; k++)
                sum +=
                    (double)widened(block.a, 2 * r * depth + k) * widened(b + k / 2 * width, k % 2);
            assert_near(block.c[r * columns + c], sum, 1e-5);
        }
    }
    release_guarded();
}

static void products_around_the_tile(void **state) {
    size_t width = tested_cpu->f32->panel_columns;
    const size_t widths[] = {1, width - 1, width, 4 * width + 3};
    (void)state;
    for (size_t rows = 1; rows <= 2 * tested_cpu->f32->tile_rows + 1; rows++)
        for (size_t i = 0; i < LEAT_COUNT_OF(widths); i++)
            for (size_t depth = 1; depth < 40; depth += 9)
                check_product(rows, widths[i], depth);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(narrowing_rounds_to_the_nearest),
        cmocka_unit_test(a_panel_has_the_words_of_its_columns),
        cmocka_unit_test(products_around_the_tile),
    };
    int failures = 0;
    while (next_tested_cpu())
        if ((kernels = leat_bf16_available(tested_cpu)))
            failures += cmocka_run_group_tests(tests, NULL, NULL);
    return failures;
}
