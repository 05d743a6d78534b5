/* From the model's outputs to the results that are written, by the job's decoder. */
#ifndef LEAT_JOBS_OUT_DECODE_H
#define LEAT_JOBS_OUT_DECODE_H

#include "jobs/out/sink.h"

/* For a sink that has chosen its kind. A list's shape is that of no items. */
size_t leat_decoded_outlet_count(const leat_sink *sink);
leat_outlet leat_decoded_outlet(const leat_sink *sink, size_t index);

/* Fills `chunk->outputs` from `chunk->computed`, on any thread. A record fails if a part has. */
leat_status leat_decode_chunk(const leat_sink *sink, leat_chunk *chunk, leat_error *error);

#endif
