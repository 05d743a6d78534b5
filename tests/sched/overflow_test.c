#include "sched/overflow.h"

#include "sched/run.h"
#include "tests/support/test.h"

enum {
    TASK_COUNT = 8
};

static leat_overflow overflow;
static leat_backlog_link links[2][TASK_COUNT];
static leat_run first = {.backlog.links = links[0]};
static leat_run second = {.backlog.links = links[1]};

static void begin(void) {
    leat_lock_init(&overflow.lock);
    leat_overflow_reset(&overflow);
}

static void end(void) {
    leat_item item;
    assert_int_equal(leat_overflow_take(&overflow, NULL, &item, 1), 0);
    assert_int_equal(overflow.count, 0);
    leat_lock_deinit(&overflow.lock);
}

static void assert_next(leat_run *only, leat_item expected) {
    leat_item item;
    assert_int_equal(leat_overflow_take(&overflow, only, &item, 1), 1);
    assert_memory_equal(&item, &expected, sizeof item);
}

static void runs_take_turns_and_keep_their_order(void **state) {
    (void)state;
    begin();
    leat_overflow_push(&overflow, (leat_item){&first, 5, 0});
    leat_overflow_push(&overflow, (leat_item){&first, 2, 0});
    leat_overflow_push(&overflow, (leat_item){&second, 5, 0});

    assert_next(NULL, (leat_item){&first, 5, 0});
    assert_next(NULL, (leat_item){&second, 5, 0});
    assert_next(NULL, (leat_item){&first, 2, 0});
    end();
}

static void a_waiter_gets_only_its_own_run(void **state) {
    (void)state;
    leat_item items[TASK_COUNT];
    begin();
    for (uint32_t task = 0; task < TASK_COUNT; task++)
        leat_overflow_push(&overflow, (leat_item){task == 3 ? &second : &first, task, 0});

    assert_next(&second, (leat_item){&second, 3, 0});
    assert_int_equal(leat_overflow_take(&overflow, &second, items, TASK_COUNT), 0);
    assert_int_equal(leat_overflow_take(&overflow, &first, items, TASK_COUNT), TASK_COUNT - 1);
    end();
}

static void invitations_to_one_task_merge(void **state) {
    (void)state;
    begin();
    leat_overflow_push(&overflow, (leat_item){&first, 1, 3});
    leat_overflow_push(&overflow, (leat_item){&first, 1, 4});
    assert_next(NULL, (leat_item){&first, 1, 7});

    leat_overflow_push(&overflow, (leat_item){&first, 1, 2});
    assert_next(NULL, (leat_item){&first, 1, 2});
    end();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_take_turns_and_keep_their_order),
        cmocka_unit_test(a_waiter_gets_only_its_own_run),
        cmocka_unit_test(invitations_to_one_task_merge),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
