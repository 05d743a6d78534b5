#include "tests/support/faults.h"

#include "base/alloc.h"
#include "tests/support/test.h"

#include <stdatomic.h>

static atomic_size_t asked_count, first_refused, last_refused;

static bool grant(size_t size_bytes) {
    (void)size_bytes;
    size_t index = asked_count++;
    return index < first_refused || index > last_refused;
}

void faults_count(void) {
    faults_fail(SIZE_MAX, false);
}

void faults_fail(size_t index, bool for_good) {
    asked_count = 0;
    first_refused = index;
    last_refused = for_good ? SIZE_MAX : index;
    leat_set_alloc_hook(grant);
}

size_t faults_stop(void) {
    leat_set_alloc_hook(NULL);
    return asked_count;
}

/* Gives the number of calls that failed. */
static size_t sweep(faults_attempt_fn *attempt, void *context, bool for_good) {
    size_t failure_count = 0;
    for (size_t index = 0;; index++) {
        test_error = (leat_error){0};
        faults_fail(index, for_good);
        leat_status status = attempt(context, &test_error);
        if (faults_stop() <= index) {
            assert_ok(status);
            return failure_count;
        }

        if (status != LEAT_OK) {
            assert_fails(status, LEAT_OUT_OF_MEMORY, "memory");
            failure_count++;
        }
    }
}

void faults_sweep(faults_attempt_fn *attempt, void *context) {
    size_t failure_count = sweep(attempt, context, false);
    failure_count += sweep(attempt, context, true);
    assert_true(failure_count > 0);
}
