#include "tests/support/test.h"

#include <leat/job.h>

#include <stdio.h>

static void count_release(void *count) {
    ++*(int *)count;
}

static void keeps_order_names_and_references(void **state) {
    (void)state;
    enum {
        COUNT = 100
    };
    float value = 0;
    int release_count = 0;
    leat_tensor *tensor;
    leat_bundle *bundle;
    assert_ok(leat_tensor_wrap(LEAT_FLOAT32, 0, NULL, &value, count_release, &release_count,
                               &tensor, &test_error));
    assert_ok(leat_bundle_create(&bundle, &test_error));

    char name[16];
    for (int i = 0; i < COUNT; i++) {
        snprintf(name, sizeof name, "%d", COUNT - i);
        assert_ok(leat_bundle_add(bundle, name, tensor, &test_error));
    }
    assert_fails(leat_bundle_add(bundle, "7", tensor, &test_error), LEAT_INVALID_ARGUMENT,
                 "\"7\" is given twice");
    assert_fails(leat_bundle_add(bundle, "x", NULL, &test_error), LEAT_INVALID_ARGUMENT, "tensor");

    assert_int_equal(leat_bundle_count(bundle), COUNT);
    assert_string_equal(leat_bundle_tensors(bundle)[0].name, "100");
    assert_string_equal(leat_bundle_tensors(bundle)[COUNT - 1].name, "1");
    assert_ptr_equal(leat_bundle_find(bundle, "42"), tensor);
    assert_null(leat_bundle_find(bundle, "0"));

    leat_tensor_release(tensor);
    assert_int_equal(release_count, 0);
    leat_bundle_destroy(bundle);
    assert_int_equal(release_count, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(keeps_order_names_and_references)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
