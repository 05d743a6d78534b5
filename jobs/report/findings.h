/* What a job has found out about its files, for its summary and its manifest.
 * docs/reference/jobs.md describes the members. */
#ifndef LEAT_JOBS_REPORT_FINDINGS_H
#define LEAT_JOBS_REPORT_FINDINGS_H

#include "graph/report/document.h"
#include "jobs/feed/feed.h"

/* Adds `tables` and `passed_over` to the document's root. */
void leat_add_findings(leat_document *document, const leat_feed *feed);

#endif
