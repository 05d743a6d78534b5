/* The trace of a job, as a file. It may be a pipe, so it is written in place. */
#ifndef LEAT_JOBS_REPORT_TRACE_FILE_H
#define LEAT_JOBS_REPORT_TRACE_FILE_H

#include <leat/sched.h>

leat_status leat_trace_save(const leat_trace *trace, const char *path, leat_error *error);

#endif
