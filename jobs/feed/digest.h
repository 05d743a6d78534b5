/* Knowing an input by the records that have been consumed. Its hash is a sum, with a term for each
 * record that covers its bytes, its number and how it is read. So workers can share the work, and
 * where chunks end makes no difference. Checkpoints store it, so it must never change. */
#ifndef LEAT_JOBS_FEED_DIGEST_H
#define LEAT_JOBS_FEED_DIGEST_H

#include "batch/engine.h"

/* `reading` stands for how the bytes are read. */
uint64_t leat_hash_term(const void *bytes, size_t size_bytes, size_t record, uint64_t reading);

/* The terms of a batch's good records, the first of which has that number. */
uint64_t leat_hash_batch(const leat_record_batch *batch, size_t first);

/* Those of the inputs that all records share. */
uint64_t leat_hash_shared(const leat_engine *engine);

uint64_t leat_hash_three(uint64_t a, uint64_t b, uint64_t c);

#endif
