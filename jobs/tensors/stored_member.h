/* A member of a zip archive that is not compressed, as numpy.savez writes them. Any number of
 * threads may read its parts straight from the file, and work out its checksum between them. */
#ifndef LEAT_JOBS_TENSORS_STORED_MEMBER_H
#define LEAT_JOBS_TENSORS_STORED_MEMBER_H

#include "jobs/tensors/stored.h"

/* Gives the tape the member's start in its file, and a checksum; unless it is not such a member. */
leat_status leat_find_stored_member(leat_tape *tape, size_t index, leat_error *error);

/* Reads at the tape's position. Each byte is to be read once, by some tape; whichever is the last
 * fails if the checksum is wrong. */
leat_status leat_read_stored_member(const leat_tape *tape, void *into, size_t size_bytes,
                                    leat_error *error);

#endif
