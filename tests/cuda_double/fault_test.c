/* What is left of a device after a kernel's fault. */
#include "base/alloc.h"
#include "devices/queue.h"
#include "kernels/gpu/gpu.h"
#include "tests/support/test.h"

#include <sched.h>
#include <unistd.h>

enum {
    DELAY_MICROSECONDS = 50000
};

static atomic_bool has_faulted, is_late_notice_over;

/* Keeps its queue from going on until well after the fault. */
static void linger(leat_notice *notice, const char *failure) {
    (void)notice, (void)failure;
    while (!has_faulted)
        sched_yield();
    usleep(DELAY_MICROSECONDS);
    is_late_notice_over = true;
}

static void cause_a_fault(leat_device *device) {
    char *source;
    void *kernel;
    leat_gpu_kernel trapping = {&(leat_gpu_op){0}, .user_source = "LEAT_KERNEL { __trap(); }"};
    leat_gpu_node node = {.types = &(leat_inference){0}};
    assert_ok(leat_gpu_source(&trapping, &node, &source, &test_error));
    assert_ok(leat_device_compile(device, source, &kernel, &test_error));
    leat_free(source);

    leat_queue queue;
    assert_ok(leat_queue_init(&queue, device, &test_error));
    assert_ok(leat_queue_launch(&queue, kernel, &(leat_launch){.group_count = 1}, &test_error));
    assert_fails(leat_queue_finish(&queue, LEAT_OK, &test_error), LEAT_FAILED, "a new process");
    leat_queue_deinit(&queue);
    has_faulted = true;
}

static void a_finish_that_fails_still_outlasts_the_copies_callbacks(void **state) {
    leat_device *device;
    leat_block *block;
    leat_queue queue;
    leat_notice late = {linger};
    char byte = 0;
    (void)state;
    assert_ok(leat_device_find("cuda:0", &device, &test_error));
    assert_string_equal(leat_device_description(device), "Double 0");
    assert_ok(leat_block_create(device, sizeof byte, &block, &test_error));
    assert_ok(leat_queue_init_staged(&queue, device, &test_error));

    leat_address address = {block->memory, 0};
    assert_ok(leat_queue_notify(&queue, &late, &test_error));
    assert_ok(leat_queue_download(&queue, &byte, address, sizeof byte, &test_error));
    cause_a_fault(device);

    leat_status status = leat_queue_download(&queue, &byte, address, sizeof byte, &test_error);
    assert_fails(leat_queue_finish(&queue, status, &test_error), LEAT_FAILED, "a new process");
    assert_true(is_late_notice_over);
    assert_int_equal(byte, 0);
    leat_queue_deinit(&queue);
    leat_block_destroy(block);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_finish_that_fails_still_outlasts_the_copies_callbacks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
