/* Asks the kernel where the pages that a slice works on really lie. Like pages.c, it is run by
 * scripts/test-numa in a guest that has two packages, each with a node. */
#include "tests/batch/probe.h"
#include "tests/support/folder.h"

#include <leat/job.h>

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    NODE_COUNT = 2,
    RECORD_COUNT = 96,
    LENGTH_OF_RECORD = 4096, /* 256 KiB, which is a slice */
    CALL_US = 20000,
};

typedef enum kind {
    FRAME,
    BUFFER,
    WEIGHTS,
    KIND_COUNT
} kind;

/* By the node of the worker that looked: all pages, and those that lie there. */
static atomic_size_t seen[KIND_COUNT][NODE_COUNT], near[KIND_COUNT][NODE_COUNT];
static _Thread_local bool is_caller;

static void look_at(kind what, const void *address) {
    unsigned cpu, node;
    int found = -1;
    void *page = (char *)address - (uintptr_t)address % (size_t)getpagesize();
    (void)*(const volatile char *)address;
    getcpu(&cpu, &node);
    syscall(SYS_move_pages, 0, 1, &page, NULL, &found, 0);
    seen[what][node]++;
    near[what][node] += found == (int)node;
}

/* The application's own thread is not pinned. A step that is shared has another worker's frame. */
static void watch(const leat_call *call, const leat_work *work) {
    size_t middle = leat_array_bytes(call->inputs[0]) / 2;
    if (!is_caller && work->end - work->begin == probe_row_count(call)) {
        ((char *)call->outputs[0]->data)[middle] = 0;
        look_at(FRAME, (char *)call->outputs[0]->data + middle);
        look_at(BUFFER, (const char *)call->inputs[0]->data + middle);
        look_at(WEIGHTS, call->packed);
    }
    usleep(CALL_US);
}

static void a_job_has_its_frames_buffers_and_weights_on_its_workers_nodes(void **state) {
    static const char *const names[] = {"frames", "buffers", "weights"};
    leat_model *model = probe_model((leat_model_options){0}, false, watch);
    leat_job_options options = {sizeof options, (const char *[]){"x.npy"}, 1, .output = "y.npy"};
    probe_write_records("x.npy", RECORD_COUNT, LENGTH_OF_RECORD);
    is_caller = true;
    assert_ok(leat_job_run(model, &options, NULL, &test_error));

    for (size_t what = 0; what < KIND_COUNT; what++)
        for (size_t node = 0; node < NODE_COUNT; node++)
            print_message("%s: %zu of the %zu that workers of node %zu used lie there\n",
                          names[what], (size_t)near[what][node], (size_t)seen[what][node], node);
    for (size_t what = 0; what < KIND_COUNT; what++) {
        for (size_t node = 0; node < NODE_COUNT; node++) {
            assert_true(seen[what][node] > 0);
            assert_int_equal(near[what][node], seen[what][node]);
        }
    }
    leat_model_destroy(model);
    (void)state;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(a_job_has_its_frames_buffers_and_weights_on_its_workers_nodes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
