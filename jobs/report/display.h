/* What a command shows of a job on standard error: a bar or a line now and then, and a summary. The
 * text goes to the job's `display`, which does the printing. */
#ifndef LEAT_JOBS_REPORT_DISPLAY_H
#define LEAT_JOBS_REPORT_DISPLAY_H

#include <leat/job.h>

#include <cJSON.h>

typedef struct leat_display {
    const leat_job_options *options;
    bool is_bar, is_drawn;
    double next_seconds; /* into the job; no progress is shown before it */
} leat_display;

/* The options are borrowed. */
void leat_display_init(leat_display *display, const leat_job_options *options);

void leat_display_progress(leat_display *display, const leat_job_summary *so_far);

/* Leaves the line empty. */
void leat_display_clear(const leat_display *display);

/* Of a job that has ended well, with what jobs/report/findings.h says of it. */
void leat_display_summary(const leat_display *display, const leat_job_summary *summary,
                          const cJSON *findings, size_t worker_count);

#endif
