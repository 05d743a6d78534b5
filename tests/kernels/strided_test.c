#include "kernels/ops/common/strided.h"

#include "tests/support/test.h"

#include <stdlib.h>

enum {
    TRIAL_COUNT = 3000,
    MOST_AXES = 5,
    MOST_ELEMENTS = 20000,
    UNTOUCHED = 0xAA,
};

/* A copy, and the extent of each view in elements. Neither buffer has a byte to spare. */
typedef struct trial {
    leat_copy copy;
    size_t count, from_extent, from_start, to_extent;
} trial;

/* Mostly tiny, and now and then across the edge of a block. */
static size_t random_size(uint64_t *seed, size_t most) {
    static const size_t bounds[] = {2, 4, 9, 70, 5000};
    size_t bound = bounds[test_random_below(seed, LEAT_COUNT_OF(bounds))];
    return 1 + test_random_below(seed, leat_min_size(bound, most));
}

static bool one_in(uint64_t *seed, size_t odds) {
    return test_random_below(seed, odds) == 0;
}

/* The source has its axes in any order; some are reversed, repeated or have gaps. */
static void lay_out_source(uint64_t *seed, trial *made) {
    int rank = made->copy.rank, order[MOST_AXES] = {0};
    bool shuffles = one_in(seed, 2);
    for (int i = 0; i < rank; i++) {
        size_t other = shuffles ? test_random_below(seed, (size_t)i + 1) : (size_t)i;
        order[i] = order[other];
        order[other] = i;
    }

    for (int i = rank - 1; i >= 0; i--) {
        leat_copy_axis *axis = &made->copy.axes[order[i]];
        size_t stride = one_in(seed, 6) ? 0 : made->from_extent + one_in(seed, 5);
        bool reversed = one_in(seed, 6);
        axis->from_stride = reversed ? -(ptrdiff_t)stride : (ptrdiff_t)stride;
        made->from_start += reversed ? stride * (axis->size - 1) : 0;
        made->from_extent += stride * (axis->size - 1);
    }
}

static trial random_trial(uint64_t *seed) {
    trial made = {.count = 1, .from_extent = 1, .to_extent = 1};
    made.copy.element_bytes = one_in(seed, 2) ? sizeof(float) : 1U << test_random_below(seed, 4);
    made.copy.rank = (int)test_random_below(seed, MOST_AXES + 1);

    for (int i = made.copy.rank - 1; i >= 0; i--) {
        size_t size = random_size(seed, MOST_ELEMENTS / made.count);
        size_t stride = made.to_extent + one_in(seed, 8);
        made.copy.axes[i] = (leat_copy_axis){.size = size, .to_stride = (ptrdiff_t)stride};
        made.count *= size;
        made.to_extent += stride * (size - 1);
    }
    lay_out_source(seed, &made);
    return made;
}

static void copy_plainly(const leat_copy *copy, int first_axis, const char *from, char *to) {
    if (first_axis == copy->rank) {
        memcpy(to, from, copy->element_bytes);
        return;
    }

    leat_copy_axis axis = copy->axes[first_axis];
    ptrdiff_t bytes = (ptrdiff_t)copy->element_bytes;
    for (ptrdiff_t i = 0; i < (ptrdiff_t)axis.size; i++)
        copy_plainly(copy, first_axis + 1, from + i * axis.from_stride * bytes,
                     to + i * axis.to_stride * bytes);
}

static unsigned char *untouched_bytes(size_t size_bytes) {
    unsigned char *bytes = malloc(size_bytes);
    assert_non_null(bytes);
    return memset(bytes, UNTOUCHED, size_bytes);
}

/* Each share goes to a buffer of its own, to show that no two of them write one byte. */
static void copy_in_shares(uint64_t *seed, trial made, unsigned char *result) {
    size_t size_bytes = made.to_extent * made.copy.element_bytes;
    for (leat_span share = {0, 0}; share.end < made.count;) {
        share.begin = share.end;
        share.end =
            leat_min_size(share.begin + 1 + test_random_below(seed, made.count), made.count);
        unsigned char *written = untouched_bytes(size_bytes);
        made.copy.to = written;
        leat_copy_share(&made.copy, share);

        size_t twice_count = 0;
        for (size_t i = 0; i < size_bytes; i++) {
            twice_count += written[i] != UNTOUCHED && result[i] != UNTOUCHED;
            result[i] = written[i] != UNTOUCHED ? written[i] : result[i];
        }
        assert_int_equal(twice_count, 0);
        free(written);
    }
}

static void shares_together_make_the_copy_once(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < TRIAL_COUNT; round++) {
        trial made = random_trial(&seed);
        size_t bytes = made.copy.element_bytes;
        unsigned char *source = untouched_bytes(made.from_extent * bytes);
        for (size_t i = 0; i < made.from_extent * bytes; i++)
            source[i] = (unsigned char)test_random_below(&seed, UNTOUCHED);
        made.copy.from = source + made.from_start * bytes;

        unsigned char *expected = untouched_bytes(made.to_extent * bytes);
        unsigned char *actual = untouched_bytes(made.to_extent * bytes);
        copy_plainly(&made.copy, 0, made.copy.from, (char *)expected);
        copy_in_shares(&seed, made, actual);
        assert_memory_equal(actual, expected, made.to_extent * bytes);

        free(source);
        free(expected);
        free(actual);
    }
}

static void an_empty_copy_touches_nothing(void **state) {
    (void)state;
    const float source = 1;
    float destination = 2;
    leat_copy copy = {&source, &destination, .element_bytes = sizeof(float)};
    leat_copy_add_axis(&copy, 0, 3);
    leat_copy_add_axis(&copy, 3, 1);

    leat_copy_share(&copy, (leat_span){0, 3});
    assert_true(destination == 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shares_together_make_the_copy_once),
        cmocka_unit_test(an_empty_copy_touches_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
