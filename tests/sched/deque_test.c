#include "sched/pool/deque.h"

#include "tests/sched/fixtures.h"

enum {
    ITEM_COUNT = 200000,
    THIEF_COUNT = 3
};

static bool try_pop(leat_deque *deque, leat_item *item) {
    return leat_deque_try_peek(deque, item) && leat_deque_try_pop(deque);
}

static bool try_steal(leat_deque *deque, leat_item *item) {
    int64_t position;
    return leat_deque_try_spy(deque, item, &position) && leat_deque_try_steal(deque, position);
}

static void the_owner_takes_the_newest_and_a_thief_the_oldest(void **state) {
    (void)state;
    static leat_deque deque;
    leat_item item;
    for (int lap = 0; lap < 3; lap++) {
        for (uint32_t i = 0; i < LEAT_DEQUE_CAPACITY; i++)
            assert_true(leat_deque_try_push(&deque, leat_task_item(NULL, i, 0)));
        assert_false(leat_deque_try_push(&deque, leat_task_item(NULL, 0, 0)));
        assert_int_equal(leat_deque_count(&deque), LEAT_DEQUE_CAPACITY);

        for (uint32_t i = 0; i < LEAT_DEQUE_CAPACITY / 2; i++) {
            assert_true(try_steal(&deque, &item));
            assert_int_equal(item.task, i);
            assert_true(try_pop(&deque, &item));
            assert_int_equal(item.task, LEAT_DEQUE_CAPACITY - 1 - i);
        }
        assert_false(try_pop(&deque, &item));
        assert_false(try_steal(&deque, &item));
    }
}

static void an_item_that_two_have_seen_goes_to_the_first_to_take_it(void **state) {
    (void)state;
    static leat_deque deque;
    leat_item item;
    int64_t position = 0;
    for (int owner_is_first = 0; owner_is_first < 2; owner_is_first++) {
        leat_deque_try_push(&deque, (leat_item){.task = 1});
        assert_true(leat_deque_try_peek(&deque, &item));
        assert_true(leat_deque_try_spy(&deque, &item, &position));

        assert_true(owner_is_first ? leat_deque_try_pop(&deque)
                                   : leat_deque_try_steal(&deque, position));
        assert_false(owner_is_first ? leat_deque_try_steal(&deque, position)
                                    : leat_deque_try_pop(&deque));
        assert_int_equal(leat_deque_count(&deque), 0);
    }
}

typedef struct race {
    leat_deque deque;
    atomic_bool is_over;
    unsigned char marks[ITEM_COUNT]; /* 1 from the owner, and 1 more from each taker */
} race;

/* A torn item adds 2. */
static void mark(race *shared, leat_item item) {
    shared->marks[item.task] += item.invited_count == ~item.task ? 1 : 2;
}

static void own(race *shared) {
    uint64_t seed = 1;
    leat_item item;
    for (uint32_t i = 0; i < ITEM_COUNT; i++) {
        shared->marks[i] = 1;
        item = leat_task_item(NULL, i, ~i);
        if (!leat_deque_try_push(&shared->deque, item))
            mark(shared, item);
        if (test_random_below(&seed, 2) == 0 && try_pop(&shared->deque, &item))
            mark(shared, item);
    }
    while (try_pop(&shared->deque, &item))
        mark(shared, item);
    shared->is_over = true;
}

static leat_status own_or_steal(void *context, size_t index) {
    race *shared = context;
    if (index == THIEF_COUNT)
        own(shared);
    for (leat_item item; !shared->is_over;)
        if (try_steal(&shared->deque, &item))
            mark(shared, item);
    return LEAT_OK;
}

static void in_a_race_each_item_is_taken_once_and_whole(void **state) {
    (void)state;
    static race shared;
    call_from_threads(THIEF_COUNT + 1, own_or_steal, &shared);
    for (size_t i = 0; i < ITEM_COUNT; i++)
        assert_int_equal(shared.marks[i], 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_owner_takes_the_newest_and_a_thief_the_oldest),
        cmocka_unit_test(an_item_that_two_have_seen_goes_to_the_first_to_take_it),
        cmocka_unit_test(in_a_race_each_item_is_taken_once_and_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
