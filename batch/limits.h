/* When a call is to stop, and where it is traced. A zeroed one never stops. */
#ifndef LEAT_BATCH_LIMITS_H
#define LEAT_BATCH_LIMITS_H

#include <leat/sched.h>

typedef struct leat_run_limits {
    const leat_cancel_token *cancel_token;
    uint64_t deadline_ns; /* 0 for none */
    leat_trace *trace;
} leat_run_limits;

/* Sets the deadline that far from now; 0 sets none. */
leat_status leat_limits_set_timeout(leat_run_limits *limits, double seconds, leat_error *error);

/* For one of the scheduler's runs, of which a run of a model may make several. */
leat_run_options leat_limits_options(const leat_run_limits *limits);

/* LEAT_OK until the token is cancelled or the deadline has passed. */
leat_status leat_limits_check(const leat_run_limits *limits, leat_error *error);

static inline bool leat_is_interruption(leat_status status) {
    return status == LEAT_CANCELLED || status == LEAT_TIMED_OUT;
}

#endif
