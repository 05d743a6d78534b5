#include "graph/run/limits.h"

#include "base/clock.h"
#include "base/error.h"

leat_status leat_terms_set_timeout(leat_run_terms *terms, double seconds, leat_error *error) {
    if (!(seconds >= 0))
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "the timeout is %g seconds; expected a positive time, or 0 for none",
                         seconds);
    terms->deadline_ns = seconds > 0 ? leat_ns_from_now(seconds) : 0;
    return LEAT_OK;
}

leat_run_options leat_terms_options(const leat_run_terms *terms, void *argument) {
    leat_run_options options = {.size = sizeof options,
                                .argument = argument,
                                .cancel_token = terms->cancel_token,
                                .trace = terms->trace};
    if (terms->deadline_ns > 0) {
        uint64_t now_ns = leat_now_ns();
        uint64_t left_ns = terms->deadline_ns > now_ns ? terms->deadline_ns - now_ns : 1;
        options.timeout_seconds = (double)left_ns / LEAT_NS_PER_SECOND;
    }
    return options;
}

leat_status leat_terms_check(const leat_run_terms *terms, leat_error *error) {
    if (terms->cancel_token && leat_cancel_token_is_cancelled(terms->cancel_token))
        return LEAT_FAIL(error, LEAT_CANCELLED, "the run was cancelled");
    if (terms->deadline_ns > 0 && leat_now_ns() >= terms->deadline_ns)
        return LEAT_FAIL(error, LEAT_TIMED_OUT, "the run's deadline passed");
    return LEAT_OK;
}
