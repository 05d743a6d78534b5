#include "base/sizes.h"
#include "base/text.h"
#include "tests/support/devices.h"
#include "tests/support/test.h"

#include <leat/job.h>

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PAGE_COUNT = 16,
    PIN_COUNT = 8,
    NOBODY = 65534
};

static size_t page_bytes;
static char *pages;

/* Sanitizers have an mlock that does nothing. */
static bool locks_for_real(void) {
    return leat_device_count("cuda") == 0 && !dlsym(RTLD_DEFAULT, "__interceptor_mlock");
}

static size_t locked_pages(void) {
    char line[256];
    size_t kibibytes = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "VmLck:", strlen("VmLck:")) == 0)
            kibibytes = strtoul(line + strlen("VmLck:"), NULL, 10);
    fclose(status);
    return kibibytes * 1024 / page_bytes;
}

/* What the system says, or else the double of CUDA, which can tell only whether any is held. */
static void assert_pages_held(size_t count) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    size_t (*registered_bytes)(void) = driver ? dlsym(driver, "double_registered_bytes") : NULL;
    if (registered_bytes)
        assert_int_equal(registered_bytes() > 0, count > 0);
    if (locks_for_real())
        assert_int_equal(locked_pages(), count);
}

static leat_tensor *bytes_at(size_t offset, size_t count) {
    leat_tensor *tensor;
    assert_ok(leat_tensor_wrap(LEAT_UINT8, 1, (int64_t[]){(int64_t)count}, pages + offset, NULL,
                               NULL, &tensor, &test_error));
    return tensor;
}

static bool is_pinned_at(size_t offset, size_t count) {
    leat_tensor *tensor = bytes_at(offset, count);
    bool is_pinned = leat_tensor_is_pinned(tensor);
    leat_tensor_release(tensor);
    return is_pinned;
}

static leat_status pin_at(size_t offset, size_t count, leat_pin **pin) {
    leat_tensor *tensor = bytes_at(offset, count);
    leat_status status = leat_pin_create(tensor, pin, &test_error);
    leat_tensor_release(tensor);
    return status;
}

static void destroying_the_pin_unpins(void **state) {
    (void)state;
    for (int round = 0; round < 10; round++) {
        leat_pin *pin;
        assert_false(is_pinned_at(0, 3 * page_bytes));
        assert_ok(pin_at(0, 3 * page_bytes, &pin));
        assert_true(is_pinned_at(0, 3 * page_bytes));
        assert_pages_held(3);
        leat_pin_destroy(pin);
        assert_pages_held(0);
    }
}

static void views_must_start_with_their_storage_or_be_empty(void **state) {
    leat_tensor *whole = bytes_at(0, 100), *head, *middle, *inner, *empty;
    leat_pin *pin;
    (void)state;
    assert_ok(leat_tensor_view(whole, 0, 10, &head, &test_error));
    assert_ok(leat_tensor_view(whole, 10, 20, &middle, &test_error));
    assert_ok(leat_tensor_view(middle, 0, 5, &inner, &test_error));
    assert_ok(leat_tensor_view(whole, 10, 10, &empty, &test_error));
    assert_fails(leat_tensor_view(whole, 99, 101, &(leat_tensor *){0}, &test_error),
                 LEAT_INVALID_ARGUMENT, "[100]");

    assert_fails(leat_pin_create(middle, &pin, &test_error), LEAT_INVALID_ARGUMENT,
                 "starts inside");
    assert_fails(leat_pin_create(inner, &pin, &test_error), LEAT_INVALID_ARGUMENT, "starts inside");
    assert_ok(leat_pin_create(empty, &pin, &test_error));
    assert_false(leat_tensor_is_pinned(empty));
    assert_pages_held(0);
    leat_pin_destroy(pin);

    assert_ok(leat_pin_create(head, &pin, &test_error));
    assert_true(leat_tensor_is_pinned(head));
    assert_false(leat_tensor_is_pinned(whole));
    leat_pin_destroy(pin);

    leat_tensor *all[] = {whole, head, middle, inner, empty};
    for (size_t i = 0; i < LEAT_COUNT_OF(all); i++)
        leat_tensor_release(all[i]);
}

/* Against a plain count for each quarter of a page. */
static void releasing_one_pin_never_unpins_another(void **state) {
    struct {
        leat_pin *pin;
        size_t begin, end;
    } held[PIN_COUNT] = {0};
    int counts[4 * PAGE_COUNT] = {0};
    size_t unit = page_bytes / 4;
    uint64_t seed = 1;
    (void)state;

    for (size_t round = 0; round < 300 + PIN_COUNT; round++) {
        size_t k = round < 300 ? test_random_below(&seed, PIN_COUNT) : round - 300;
        int change = held[k].pin ? -1 : round < 300;
        leat_pin_destroy(held[k].pin);
        held[k].pin = NULL;
        if (change > 0) {
            held[k].begin = test_random_below(&seed, LEAT_COUNT_OF(counts));
            held[k].end = leat_min_size(held[k].begin + 1 + test_random_below(&seed, 20),
                                        LEAT_COUNT_OF(counts));
            assert_ok(
                pin_at(held[k].begin * unit, (held[k].end - held[k].begin) * unit, &held[k].pin));
        }
        for (size_t i = held[k].begin; i < held[k].end; i++)
            counts[i] += change;

        size_t page_count = 0;
        for (size_t i = 0; i < LEAT_COUNT_OF(counts); i++) {
            assert_int_equal(is_pinned_at(i * unit, unit), counts[i] > 0);
            page_count +=
                i % 4 == 0 && counts[i] + counts[i + 1] + counts[i + 2] + counts[i + 3] > 0;
        }
        assert_pages_held(page_count);
    }
}

static leat_bundle *two_pages_as_a_bundle(void) {
    leat_bundle *bundle;
    assert_ok(leat_bundle_create(&bundle, &test_error));
    for (size_t i = 0; i < 2; i++) {
        leat_tensor *tensor = bytes_at(i * page_bytes, page_bytes);
        assert_ok(leat_bundle_add(bundle, i ? "b" : "a", tensor, &test_error));
        leat_tensor_release(tensor);
    }
    return bundle;
}

static void a_bundle_pins_its_members_but_not_their_replacements(void **state) {
    leat_bundle *bundle = two_pages_as_a_bundle();
    leat_tensor *other = bytes_at(2 * page_bytes, page_bytes);
    (void)state;
    assert_false(leat_bundle_is_pinned(bundle));
    assert_ok(leat_bundle_pin(bundle, &test_error));
    assert_true(is_pinned_at(0, 2 * page_bytes));

    assert_ok(leat_bundle_replace(bundle, "a", other, &test_error));
    assert_ptr_equal(leat_bundle_find(bundle, "a"), other);
    assert_false(is_pinned_at(0, 1));
    assert_false(leat_tensor_is_pinned(other));
    assert_true(leat_tensor_is_pinned(leat_bundle_find(bundle, "b")));
    assert_true(leat_bundle_is_pinned(bundle));
    assert_pages_held(1);

    leat_bundle_unpin(bundle);
    assert_false(leat_bundle_is_pinned(bundle));
    assert_pages_held(0);
    assert_ok(leat_bundle_pin(bundle, &test_error));
    assert_pages_held(2);

    leat_bundle_destroy(bundle);
    leat_tensor_release(other);
    assert_pages_held(0);
}

static void a_failure_leaves_nothing_half_pinned(void **state) {
    leat_bundle *bundle = two_pages_as_a_bundle();
    leat_pin *middle, *around;
    (void)state;
    devices_fail(1, true);
    assert_fails(leat_bundle_pin(bundle, &test_error), LEAT_FAILED, "\"b\"");
    devices_stop();
    assert_false(leat_bundle_is_pinned(bundle));
    assert_pages_held(0);
    leat_bundle_destroy(bundle);

    assert_ok(pin_at(page_bytes, page_bytes, &middle));
    devices_fail(1, true);
    assert_fails(pin_at(0, 3 * page_bytes, &around), LEAT_FAILED, "");
    devices_stop();
    assert_pages_held(1);
    leat_pin_destroy(middle);
    assert_pages_held(0);
}

/* Root gives up its capabilities with its name. */
static bool is_refused_past_the_limit(void) {
    struct rlimit limit = {4 * page_bytes, 4 * page_bytes};
    leat_phrase figure = {0};
    leat_phrase_append(&figure, "RLIMIT_MEMLOCK is %zu bytes", 4 * page_bytes);
    leat_pin *small, *large;
    return setrlimit(RLIMIT_MEMLOCK, &limit) == 0 && (getuid() != 0 || setuid(NOBODY) == 0) &&
           !is_pinned_at(0, 1) && pin_at(page_bytes, page_bytes, &small) == LEAT_OK &&
           pin_at(0, PAGE_COUNT * page_bytes, &large) == LEAT_OUT_OF_MEMORY &&
           strstr(test_error.message, figure.chars) && locked_pages() == 1 && !is_pinned_at(0, 1);
}

static void a_child_inherits_no_pin_and_is_told_its_limit(void **state) {
    (void)state;
    if (!locks_for_real())
        skip();
    leat_pin *parents;
    assert_ok(pin_at(0, 1, &parents));

    int status;
    pid_t child = fork();
    if (child == 0)
        _exit(!is_refused_past_the_limit());
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    leat_pin_destroy(parents);
}

int main(void) {
    page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    pages = mmap(NULL, PAGE_COUNT * page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
                 -1, 0);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(destroying_the_pin_unpins),
        cmocka_unit_test(views_must_start_with_their_storage_or_be_empty),
        cmocka_unit_test(releasing_one_pin_never_unpins_another),
        cmocka_unit_test(a_bundle_pins_its_members_but_not_their_replacements),
        cmocka_unit_test(a_failure_leaves_nothing_half_pinned),
        cmocka_unit_test(a_child_inherits_no_pin_and_is_told_its_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
