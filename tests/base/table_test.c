#include "base/table.h"

#include "tests/support/faults.h"
#include "tests/support/test.h"

enum {
    KEY_COUNT = 3000
};

static void a_table_agrees_with_an_array(void **state) {
    (void)state;
    static size_t keys[KEY_COUNT];
    static void *items[KEY_COUNT];
    leat_table table = {0};
    uint64_t seed = 1;
    size_t count = 0;

    for (size_t step = 0; step < 3 * KEY_COUNT; step++) {
        size_t key = test_random_below(&seed, KEY_COUNT);
        assert_ptr_equal(leat_table_find(&table, &key, sizeof key), items[key]);

        count += !items[key];
        keys[key] = key;
        items[key] = &keys[step % KEY_COUNT];
        assert_true(leat_table_put(&table, &keys[key], sizeof key, items[key]));
        assert_int_equal(table.count, count);
    }
    leat_table_deinit(&table);
}

static void prefixes_are_other_keys_and_survive_a_refusal(void **state) {
    (void)state;
    static char letters[] = "abcdefghijklmnopqrstuvwxyz";
    leat_table table = {0};
    size_t length = 0;

    faults_fail(1, true);
    while (leat_table_put(&table, letters, length, letters + length))
        length++;
    faults_stop();

    assert_true(length > 1);
    assert_null(leat_table_find(&table, letters, length));
    while (length-- > 0)
        assert_ptr_equal(leat_table_find(&table, letters, length), letters + length);
    leat_table_deinit(&table);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_agrees_with_an_array),
        cmocka_unit_test(prefixes_are_other_keys_and_survive_a_refusal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
