/* Failing each call of one kind in turn. */
#ifndef LEAT_TESTS_RELIABILITY_SWEEP_H
#define LEAT_TESTS_RELIABILITY_SWEEP_H

#include "tests/reliability/fault_kinds.h"

/* Only `attempt` meets faults. It asserts nothing, and gives LEAT_MALFORMED for a wrong result. */
typedef struct sweep_steps {
    const char *name;
    void (*prepare)(void *context); /* may be NULL */
    leat_status (*attempt)(void *context, leat_error *error);
    void (*conclude)(void *context, leat_status status); /* checks what is left, and frees it */
} sweep_steps;

/* Whether LEAT_TEST_FULL is set. */
bool sweep_is_full(void);

/* Takes the steps with call N failing, once and then for good: for every N in a full sweep, and
 * otherwise for `sample_count` of them, evenly spread. Asserts that there is a call to fail, that
 * each attempt succeeds or names the fault, and that no descriptor stays open. Leaks of memory are
 * LeakSanitizer's to find.
 *
 * LEAT_TEST_PART_COUNT processes can share a full sweep. They take the values of N in turn, each by
 * its LEAT_TEST_PART, which counts from 1. */
void sweep(const fault_kind *kind, const sweep_steps *steps, void *context, size_t sample_count);

#endif
