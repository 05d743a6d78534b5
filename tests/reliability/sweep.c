#include "tests/reliability/sweep.h"

#include "tests/support/test.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

typedef struct sweeper {
    const fault_kind *kind;
    const sweep_steps *steps;
    void *context;
} sweeper;

bool sweep_is_full(void) {
    return getenv("LEAT_TEST_FULL") != NULL;
}

/* From the environment; 1 if it is not there. */
static size_t number_named(const char *name) {
    const char *text = getenv(name);
    return text ? strtoul(text, NULL, 10) : 1;
}

static size_t descriptor_count(void) {
    DIR *folder = opendir("/proc/self/fd");
    size_t count = 0;
    while (folder && readdir(folder))
        count++;
    assert_true(folder && closedir(folder) == 0);
    return count;
}

/* Gives the number of calls that were made. */
static size_t take_steps(const sweeper *how, size_t index, bool for_good) {
    const fault_kind *kind = how->kind;
    if (how->steps->prepare)
        how->steps->prepare(how->context);

    leat_error error = {0};
    kind->start(index, for_good);
    leat_status status = how->steps->attempt(how->context, &error);
    size_t call_count = kind->stop();

    bool names_fault = call_count > index && status == kind->status && error.status == status &&
                       strstr(error.message, kind->words);
    if (status != LEAT_OK && !names_fault)
        fail_msg("%s, with %s %zu failing %s: status %d, \"%s\"", how->steps->name, kind->name,
                 index, for_good ? "for good" : "once", status, error.message);
    how->steps->conclude(how->context, status);
    return call_count;
}

void sweep(const fault_kind *kind, const sweep_steps *steps, void *context, size_t sample_count) {
    const sweeper how = {kind, steps, context};
    size_t call_count = take_steps(&how, SIZE_MAX, false);
    size_t open_count = descriptor_count();
    assert_true(call_count > 0);

    size_t part = number_named("LEAT_TEST_PART"), part_count = number_named("LEAT_TEST_PART_COUNT");
    assert_in_range(part, 1, part_count);
    size_t stride = sweep_is_full() ? part_count : (call_count + sample_count - 1) / sample_count;
    size_t first = sweep_is_full() ? part - 1 : stride / 2;

    /* With several workers the calls vary in number, so it goes on until one is not reached. */
    for (size_t index = first; take_steps(&how, index, false) > index; index += stride)
        take_steps(&how, index, true);

    assert_int_equal(descriptor_count(), open_count);
    if (sweep_is_full())
        print_message("%s: %zu %ss\n", steps->name, call_count, kind->name);
}
