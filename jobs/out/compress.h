/* Compressing a spool on all workers. Its blocks become gzip members or zstd frames, which every
 * reader joins. They are of a fixed size, so the bytes do not depend on how the job was cut. */
#ifndef LEAT_JOBS_OUT_COMPRESS_H
#define LEAT_JOBS_OUT_COMPRESS_H

#include "jobs/files/kinds.h"
#include "jobs/out/staging.h"

leat_status leat_compress(leat_spool *to, const leat_spool *from, leat_compression compression,
                          leat_pool *pool, const leat_run_limits *limits, leat_error *error);

#endif
