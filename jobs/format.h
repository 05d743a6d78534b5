/* Formats of files that hold tensors. */
#ifndef LEAT_JOBS_FORMAT_H
#define LEAT_JOBS_FORMAT_H

#include "base/file.h"
#include "jobs/draft.h"

#include <leat/job.h>

#include <stdbool.h>

/* Chooses among a file's arrays. Those that it passes over are not read, so they may be of any size
 * or type, such as the texts that are often saved beside their tokens. */
typedef struct leat_picker {
    /* The name under which to keep one of the file's `array_count` arrays, or NULL. */
    const char *(*pick)(void *context, const char *name, size_t array_count);
    void *context;
} leat_picker;

typedef struct leat_format {
    const char *extension; /* with its dot */
    const char *magic;     /* the bytes that its files start with */
    bool has_names;        /* if not, a file holds one tensor, whose name is "" */

    leat_status (*check_dtype)(leat_dtype dtype, leat_error *error);

    leat_status (*read)(const leat_file *file, const leat_picker *picker, leat_bundle *tensors,
                        leat_error *error);

    /* Gets only tensors that leat_format_check_count and `check_dtype` accept. */
    leat_status (*write)(const leat_draft *draft, const leat_bundle *tensors, leat_error *error);
} leat_format;

extern const leat_format leat_npy_format;
extern const leat_format leat_npz_format;

/* The format in which to write `path`, by its extension. */
leat_status leat_format_for_output(const char *path, const leat_format **format, leat_error *error);

/* Whether a file can hold `count` tensors, and one of `dtype`. `path` and `name` are for messages.
 */
leat_status leat_format_check_count(const leat_format *format, const char *path, size_t count,
                                    leat_error *error);
leat_status leat_format_check_dtype(const leat_format *format, const char *path, const char *name,
                                    leat_dtype dtype, leat_error *error);

/* Adds the picked arrays to `tensors`. The content decides the format, whatever the extension. */
leat_status leat_read_tensors(const char *path, const leat_picker *picker, leat_bundle *tensors,
                              leat_error *error);

/* Writes the whole file, or changes nothing. */
leat_status leat_write_tensors(const char *path, const leat_bundle *tensors, leat_error *error);

#endif
