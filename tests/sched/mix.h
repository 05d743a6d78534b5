/* Random programs that nest every kind of work that the scheduler has.
 *
 * They use only the public header, so that they can be built against an installed library. All
 * their data is plain, so ThreadSanitizer sees any order that is missing. */
#ifndef LEAT_TESTS_SCHED_MIX_H
#define LEAT_TESTS_SCHED_MIX_H

#include <leat/sched.h>

typedef enum mix_ending {
    MIX_SUCCEEDS,
    MIX_IS_CANCELLED, /* by one of its tasks */
    MIX_FAILS,
    MIX_KEEPS_GOING, /* it fails, and its graphs go on */
    MIX_ENDING_COUNT
} mix_ending;

typedef struct mix_plan {
    uint64_t seed;
    mix_ending ending;

    /* One semaphore for all its graphs, and not one each. That needs a thread for each that waits.
     */
    bool shares_semaphore;
} mix_plan;

/* LEAT_OK if the program ends as it should, with the result that a plain recursion gives. Otherwise
 * its own failure, or LEAT_MALFORMED for a wrong result. Any thread. */
leat_status mix_run(leat_pool *pool, mix_plan plan, leat_error *error);

#endif
