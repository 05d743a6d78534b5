/* Sums, softmax and layer normalisation, against plain loops in double precision. */
#include "tests/kernels/cpu_support.h"

static const float EPSILON = 1e-5F;

/* Every length up to a few vectors; then those around the blocks that are summed apart, and one
 * long enough to show an error that grows with the row. */
static void for_each_length(void (*check)(size_t count)) {
    const size_t long_ones[] = {128, 255, 256, 257, 384, 511, 512, 513, 1023, 1024, 1025, 300007};
    for (size_t i = 0; i < 70 + LEAT_COUNT_OF(long_ones); i++) {
        check(i < 70 ? i + 1 : long_ones[i - 70]);
        release_guarded();
    }
}

static float *floats_around(float centre, float width, size_t count) {
    float *x = guarded_floats(count);
    for (size_t i = 0; i < count; i++)
        x[i] = centre + width * x[i];
    return x;
}

static double plain_sum(const float *x, size_t count) {
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += x[i];
    return total;
}

static void check_sum(size_t count) {
    float *x = floats_around(1, 1, count);
    double expected = plain_sum(x, count);
    assert_near(tested_cpu->sum(x, count), expected, 3 * FLT_EPSILON * expected);

    x[count - 1] = INFINITY;
    assert_near(tested_cpu->sum(x, count), INFINITY, 0);
}

static void sums_are_accurate(void **state) {
    (void)state;
    assert_near(tested_cpu->sum(NULL, 0), 0, 0);
    for_each_length(check_sum);
}

/* The differences are rounded to floats here too: that error is in the nature of the input. */
static void check_softmax_of(float *x, size_t count) {
    float most = -INFINITY;
    for (size_t i = 0; i < count; i++)
        most = fmaxf(most, x[i]);
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += exp((double)(x[i] - most));

    float *y = guarded_floats(count);
    tested_cpu->softmax(x, y, count);
    for (size_t i = 0; i < count; i++) {
        double expected = exp((double)(x[i] - most)) / total;
        assert_near(y[i], expected, 5 * FLT_EPSILON * expected + FLT_TRUE_MIN);
    }

    tested_cpu->softmax(x, x, count);
    assert_same_floats(x, y, count);
}

static void check_softmax(size_t count) {
    check_softmax_of(floats_around(0, 5, count), count);
    check_softmax_of(floats_around(-1000, 100, count), count);
    check_softmax_of(floats_around(1000, 1, count), count);
}

static void softmax_is_accurate(void **state) {
    (void)state;
    tested_cpu->softmax(NULL, NULL, 0);
    for_each_length(check_softmax);
}

static void check_extreme_softmax(size_t count) {
    const float extremes[] = {-FLT_MAX, -INFINITY, INFINITY, NAN};
    for (size_t i = 0; i < LEAT_COUNT_OF(extremes); i++) {
        float *x = guarded_floats(count);
        x[test_random_below(&cpu_test_seed, count)] = extremes[i];
        check_softmax_of(x, count);
        check_softmax_of(floats_around(extremes[i], 0, count), count);
    }
}

static void softmax_takes_masks_and_extreme_values(void **state) {
    (void)state;
    for_each_length(check_extreme_softmax);
}

static void check_layer_norm_of(float *x, const float *bias, size_t count) {
    double mean = plain_sum(x, count) / (double)count, squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += (x[i] - mean) * (x[i] - mean);
    double inverse = 1 / sqrt(squares / (double)count + EPSILON);

    float *scale = guarded_floats(count), *y = guarded_floats(count);
    float moments[2];
    tested_cpu->layer_norm(x, scale, bias, EPSILON, y, count, moments);
    assert_near(moments[0], mean, FLT_EPSILON * (1 + fabs(mean)));
    assert_near(moments[1], inverse, 3 * FLT_EPSILON * inverse);
    for (size_t i = 0; i < count; i++)
        assert_near(y[i], (x[i] - mean) * inverse * scale[i] + (bias ? bias[i] : 0),
                    6 * FLT_EPSILON);

    tested_cpu->layer_norm(x, scale, bias, EPSILON, x, count, moments);
    assert_same_floats(x, y, count);
}

static void check_layer_norm(size_t count) {
    check_layer_norm_of(guarded_floats(count), guarded_floats(count), count);
    check_layer_norm_of(floats_around(1e5F, 1, count), NULL, count);
    check_layer_norm_of(floats_around(1234.567F, 0, count), NULL, count);
}

static void layer_norm_is_accurate_whatever_the_mean(void **state) {
    (void)state;
    for_each_length(check_layer_norm);
}

static void check_extreme_layer_norm(size_t count) {
    const float extremes[] = {-INFINITY, NAN};
    for (size_t i = 0; i < LEAT_COUNT_OF(extremes); i++) {
        float *x = guarded_floats(count);
        x[count - 1] = extremes[i];
        check_layer_norm_of(x, NULL, count);
    }
}

static void layer_norm_spreads_a_nan(void **state) {
    (void)state;
    for_each_length(check_extreme_layer_norm);
}

static void check_scores(size_t count) {
    float *x = floats_around(0, 8, count), *scores = guarded_copy(x, count);
    const float *bias = count % 2 ? floats_around(-1, 1, count) : NULL;
    float largest = tested_cpu->scale_scores(scores, 0.25F, bias, count), most = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        x[i] = x[i] * 0.25F + (bias ? bias[i] : 0);
        most = fmaxf(most, x[i]);
    }
    assert_same_floats(scores, x, count);
    assert_near(largest, most, 0);

    scores[0] = x[0] = count > 1 ? -INFINITY : x[0];
    float total = tested_cpu->exp_scores(scores, most, count);
    for (size_t i = 0; i < count; i++)
        assert_near(scores[i], exp((double)(x[i] - most)),
                    8 * FLT_EPSILON * exp((double)(x[i] - most)));
    assert_near(total, plain_sum(scores, count), 8 * FLT_EPSILON * total);

    scores[count - 1] = NAN;
    assert_true(isnan(tested_cpu->exp_scores(scores, 1, count)));
}

static void scores_become_weights(void **state) {
    (void)state;
    for_each_length(check_scores);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_are_accurate),
        cmocka_unit_test(softmax_is_accurate),
        cmocka_unit_test(softmax_takes_masks_and_extreme_values),
        cmocka_unit_test(scores_become_weights),
        cmocka_unit_test(layer_norm_is_accurate_whatever_the_mean),
        cmocka_unit_test(layer_norm_spreads_a_nan),
    };
    int failures = 0;
    while (next_tested_cpu())
        failures += cmocka_run_group_tests(tests, NULL, NULL);
    return failures;
}
