/* What a job writes beside its output: the failed records, and the paths that tensors cannot hold.
 */
#ifndef LEAT_JOBS_OUT_SIDE_FILES_H
#define LEAT_JOBS_OUT_SIDE_FILES_H

#include "jobs/out/sink.h"

/* The output is complete, at `path`. An earlier job's lists would mislead, so they are removed. */
leat_status leat_publish_side_files(leat_sink *sink, const leat_feed *feed, const leat_path *path,
                                    leat_error *error);

#endif
