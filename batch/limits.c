#include "batch/limits.h"

#include "base/clock.h"
#include "base/error.h"

leat_status leat_limits_set_timeout(leat_run_limits *limits, double seconds, leat_error *error) {
    if (!(seconds >= 0))
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "the timeout is %g seconds; expected a positive time, or 0 for none",
                         seconds);
    limits->deadline_ns = seconds > 0 ? leat_ns_from_now(seconds) : 0;
    return LEAT_OK;
}

leat_run_options leat_limits_options(const leat_run_limits *limits) {
    leat_run_options options = {
        .size = sizeof options, .cancel_token = limits->cancel_token, .trace = limits->trace};
    if (limits->deadline_ns > 0) {
        uint64_t now_ns = leat_now_ns();
        uint64_t left_ns = limits->deadline_ns > now_ns ? limits->deadline_ns - now_ns : 1;
        options.timeout_seconds = (double)left_ns / LEAT_NS_PER_SECOND;
    }
    return options;
}

leat_status leat_limits_check(const leat_run_limits *limits, leat_error *error) {
    if (limits->cancel_token && leat_cancel_token_is_cancelled(limits->cancel_token))
        return LEAT_FAIL(error, LEAT_CANCELLED, "the run was cancelled");
    if (limits->deadline_ns > 0 && leat_now_ns() >= limits->deadline_ns)
        return LEAT_FAIL(error, LEAT_TIMED_OUT, "the run's deadline passed");
    return LEAT_OK;
}
