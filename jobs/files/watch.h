/* For work that is long or waits, to ask now and then whether its job has stopped. */
#ifndef LEAT_JOBS_FILES_WATCH_H
#define LEAT_JOBS_FILES_WATCH_H

#include "base/error.h"
#include "batch/limits.h"

/* A zeroed one never stops. */
typedef struct leat_job_watch {
    leat_run_limits limits;
    const leat_task *task; /* that does the work, or NULL */
} leat_job_watch;

static inline leat_status leat_watch_check(const leat_job_watch *watch, leat_error *error) {
    LEAT_TRY(leat_limits_check(&watch->limits, error));
    if (watch->task && leat_task_should_stop(watch->task))
        return LEAT_FAIL(error, LEAT_CANCELLED, "the job was stopped");
    return LEAT_OK;
}

#endif
