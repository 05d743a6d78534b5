/* What a job shows on standard error: a bar or a line now and then, and a summary. */
#ifndef LEAT_CLI_PROGRESS_H
#define LEAT_CLI_PROGRESS_H

#include <leat/leat.h>

typedef struct progress_display {
    const char *output;
    bool is_bar, is_drawn;
    double next_seconds; /* into the job; nothing is shown before it */
} progress_display;

/* Has the job report to `display`, unless its records go to a terminal as well. */
void progress_watch(progress_display *display, leat_job_options *job);

/* Leaves the line empty. It accepts a zeroed display. */
void progress_clear(const progress_display *display);

void print_summary(const char *output, const leat_job_summary *summary, size_t worker_count);

#endif
