/* What the caller of a run asks for beside its result. A zeroed one asks for nothing. */
#ifndef LEAT_GRAPH_RUN_LIMITS_H
#define LEAT_GRAPH_RUN_LIMITS_H

#include <leat/sched.h>

#include <stdatomic.h>

/* Nanoseconds, for each step. Relaxed: they are only read between runs. */
typedef atomic_uint_least64_t leat_step_time;

typedef struct leat_run_limits {
    const leat_cancel_token *cancel_token;
    uint64_t deadline_ns; /* 0 for none */
    leat_trace *trace;
    leat_step_time *times;

    /* Of the run that this one is a part of, or NULL. With it, the outputs' elements may point into
     * it, the inputs or the program. */
    struct leat_store *store;

    /* If the inputs are a single record whatever their sizes, as a body's are: where that comes
     * from. NULL for a batch, whose records are numbered from 0. */
    const struct leat_origin *origin;
} leat_run_limits;

/* Sets the deadline that far from now; 0 sets none. */
leat_status leat_limits_set_timeout(leat_run_limits *limits, double seconds, leat_error *error);

/* For one of the scheduler's runs, of which a run of a model may make several. */
leat_run_options leat_limits_options(const leat_run_limits *limits, void *argument);

/* LEAT_OK until the token is cancelled or the deadline has passed. */
leat_status leat_limits_check(const leat_run_limits *limits, leat_error *error);

static inline bool leat_is_interruption(leat_status status) {
    return status == LEAT_CANCELLED || status == LEAT_TIMED_OUT;
}

#endif
