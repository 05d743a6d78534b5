/* Counting the library's allocations, on all threads, and making them fail. */
#ifndef LEAT_TESTS_SUPPORT_FAULTS_H
#define LEAT_TESTS_SUPPORT_FAULTS_H

#include <leat/status.h>

#include <stdbool.h>
#include <stddef.h>

/* Each starts a count from zero. The second refuses allocation `index`, and with `for_good` all
 * that follow it. */
void faults_count(void);
void faults_fail(size_t index, bool for_good);

/* Ends the count, and gives the allocations that were asked for, refused ones too. */
size_t faults_stop(void);

/* Frees all that it allocates, whatever its result, and reports failure in `error`. */
typedef leat_status faults_attempt_fn(void *context, leat_error *error);

/* Calls `attempt` with allocation 0 refused, then 1, and so on, each once and then for good, until
 * it needs no more than it is granted. Asserts that every call gives LEAT_OK, or LEAT_OUT_OF_MEMORY
 * with a message; that the last succeeds; and that some call failed. Leaks are LeakSanitizer's to
 * find. */
void faults_sweep(faults_attempt_fn *attempt, void *context);

#endif
