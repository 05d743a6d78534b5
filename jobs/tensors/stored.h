/* Arrays in .npy, .npz and .safetensors files: finding them, and reading their bytes. */
#ifndef LEAT_JOBS_TENSORS_STORED_H
#define LEAT_JOBS_TENSORS_STORED_H

#include "base/file.h"
#include "jobs/files/npy_header.h"
#include "jobs/files/sources.h"

typedef struct leat_stored_array {
    const leat_source *source;
    size_t member; /* of a .npz file */
    size_t offset; /* of the elements, in the file or the member */
    leat_npy_layout layout;
} leat_stored_array;

/* Chooses among a file's arrays. Those that it passes over are not looked at, so they may be of any
 * type, such as the texts that are often saved beside their tokens. A .npy file's is called "". */
typedef struct leat_picker {
    bool (*wants)(void *context, const char *name, size_t array_count);
    leat_status (*take)(void *context, const leat_stored_array *array, leat_error *error);
    void *context;
} leat_picker;

leat_status leat_list_arrays(const leat_source *source, const leat_picker *picker,
                             leat_error *error);

/* The bytes of a file or of a member. A zeroed one is closed. For one thread at a time. */
typedef struct leat_tape {
    const leat_source *source;
    size_t size_bytes;

    /* Where they lie as they are. A member has a checksum too, until all of it has been read. */
    leat_file *file;
    size_t start;
    struct leat_checksum *checksum;

    /* Or else, for a member that is compressed: */
    struct zip *archive;
    struct zip_file *member;

    size_t position; /* in a member */
} leat_tape;

/* Close it whether or not this succeeds. A member can only be read forwards, unless it `jumps`: it
 * is then checked first, and if it is compressed, unpacked into a temporary file. */
leat_status leat_tape_open(leat_tape *tape, const leat_stored_array *array, bool jumps,
                           leat_error *error);
void leat_tape_close(leat_tape *tape);

leat_status leat_tape_read(leat_tape *tape, size_t offset, void *into, size_t size_bytes,
                           leat_error *error);

/* For a tape that has a file: a second one, for another thread to read that stretch from, and to
 * close. Without a checksum, it may read any. */
leat_status leat_tape_lend(leat_tape *tape, size_t offset, size_t size_bytes, leat_tape *lent,
                           leat_error *error);

/* Reads the header of a tape that holds a .npy array, and checks that its elements fill the rest.
 */
leat_status leat_tape_read_npy(leat_tape *tape, leat_stored_array *array, leat_error *error);

#endif
