/* A run's length is made up by moving its start, so nothing here depends on the machine's speed
 * unless a pause of seconds falls between two lines. */
#include "sched/graph/pace.h"

#include "base/clock.h"
#include "tests/support/test.h"

/* So many that a fine run takes 100 seconds. */
#define TASK_COUNT ((size_t)100 * LEAT_NS_PER_SECOND / LEAT_FINE_TASK_NS)

static leat_stopwatch start_ago(leat_pace *pace, uint64_t seconds) {
    leat_stopwatch watch;
    pace->expiry_ns = LEAT_NEVER;
    leat_stopwatch_start(&watch, pace, TASK_COUNT);
    watch.start_ns -= seconds * LEAT_NS_PER_SECOND; /* it may wrap, and so do differences */
    return watch;
}

/* Gives whether the run went alone. */
static bool run_for(leat_pace *pace, uint64_t seconds) {
    leat_stopwatch watch = start_ago(pace, seconds);
    leat_stopwatch_stop(&watch, !watch.goes_alone);
    return watch.goes_alone;
}

static void share_quickly(leat_pace *pace, int run_count) {
    for (int i = 0; i < run_count; i++)
        assert_false(run_for(pace, i == run_count - 2 ? 50 : 80));
}

static void coarse_tasks_are_always_shared(void **state) {
    (void)state;
    leat_pace pace = {0};
    for (int i = 0; i < 3 * LEAT_TINY_STREAK; i++)
        assert_false(run_for(&pace, i % LEAT_TINY_STREAK == 0 ? 120 : 80));
}

static void fine_tasks_stay_alone_while_that_beats_the_best_shared_run(void **state) {
    (void)state;
    leat_pace pace = {0};
    share_quickly(&pace, LEAT_TINY_STREAK);
    for (int i = 0; i < 100; i++)
        assert_true(run_for(&pace, 30));

    leat_stopwatch watch = start_ago(&pace, 10);
    assert_true(leat_stopwatch_is_late(&watch, 1 << 20));
    assert_false(leat_stopwatch_is_late(&watch, 1 << 29));

    assert_true(run_for(&pace, 60));
    assert_false(run_for(&pace, 80));
}

static void the_longer_a_run_that_went_alone_the_later_the_next(void **state) {
    (void)state;
    leat_pace pace = {0};
    share_quickly(&pace, LEAT_TINY_STREAK);
    for (int times = 1; times <= 100; times *= 10) {
        assert_true(run_for(&pace, 50 * times + 25));
        share_quickly(&pace, times + LEAT_RUNS_BETWEEN_TRIALS + LEAT_TINY_STREAK);
    }
    assert_true(run_for(&pace, 30));
}

static void an_old_measure_is_taken_again(void **state) {
    (void)state;
    leat_pace pace = {0};
    share_quickly(&pace, LEAT_TINY_STREAK);
    leat_stopwatch watch = start_ago(&pace, 30);
    pace.expiry_ns = 0;
    leat_stopwatch_stop(&watch, false);
    assert_false(run_for(&pace, 30));
}

static void a_minute_run_is_late_once_the_coarse_clock_ticks(void **state) {
    (void)state;
    leat_pace pace = {.streak = LEAT_TINY_STREAK, .is_minute = true};
    leat_stopwatch watch = start_ago(&pace, 0);
    assert_true(watch.is_coarse);
    watch.tick_ns--;
    assert_true(leat_stopwatch_is_late(&watch, 2));
    watch.start_ns -= LEAT_NS_PER_SECOND;
    leat_stopwatch_stop(&watch, true);
    assert_false(run_for(&pace, 0));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(coarse_tasks_are_always_shared),
        cmocka_unit_test(fine_tasks_stay_alone_while_that_beats_the_best_shared_run),
        cmocka_unit_test(the_longer_a_run_that_went_alone_the_later_the_next),
        cmocka_unit_test(an_old_measure_is_taken_again),
        cmocka_unit_test(a_minute_run_is_late_once_the_coarse_clock_ticks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
