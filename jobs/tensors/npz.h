/* The .npz side of stored.h. */
#ifndef LEAT_JOBS_TENSORS_NPZ_H
#define LEAT_JOBS_TENSORS_NPZ_H

#include "jobs/tensors/stored.h"

leat_status leat_npz_list(const leat_source *source, const leat_picker *picker, leat_error *error);

/* The tape has the archive open as its file. */
leat_status leat_npz_open_tape(leat_tape *tape, size_t member, bool jumps, leat_error *error);
leat_status leat_npz_read_tape(leat_tape *tape, size_t offset, void *into, size_t size_bytes,
                               leat_error *error);
void leat_npz_close_tape(leat_tape *tape);

#endif
