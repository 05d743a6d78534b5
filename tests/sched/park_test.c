#include "sched/machine/park.h"

#include "base/clock.h"
#include "sched/tuning.h"
#include "tests/sched/fixtures.h"

enum {
    ROUND_COUNT = 500
};

static void a_spin_ends_but_not_early(void **state) {
    (void)state;
    for (int yields = 0; yields < 2; yields++) {
        uint64_t start_ns = leat_now_ns();
        leat_spin spin = {.yields = yields};
        while (leat_spin_again(&spin))
            continue;
        assert_true(leat_now_ns() - start_ns >= LEAT_SPIN_NS);
    }
}

typedef struct rally {
    leat_parker parkers[2];
    size_t stroke_count; /* plain, since only one thread is ever awake */
} rally;

static leat_status play(void *context, size_t side) {
    rally *shared = context;
    bool was_in_turn = true;
    for (size_t round = 0; round < ROUND_COUNT; round++) {
        leat_park(&shared->parkers[side]);
        was_in_turn &= shared->stroke_count++ == 2 * round + side;
        leat_unpark(&shared->parkers[1 - side]);
    }
    return was_in_turn ? LEAT_OK : LEAT_FAILED;
}

static void two_threads_take_turns(void **state) {
    (void)state;
    rally shared = {0};
    leat_unpark(&shared.parkers[0]);
    call_from_threads(2, play, &shared);
    assert_int_equal(shared.stroke_count, 2 * ROUND_COUNT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_spin_ends_but_not_early),
        cmocka_unit_test(two_threads_take_turns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
