/* Reading a .npy array, from a file of its own or from an archive. */
#ifndef LEAT_JOBS_NPY_H
#define LEAT_JOBS_NPY_H

#include <leat/tensor.h>

/* Bytes that are read once, in order. */
typedef struct leat_source {
    /* Reads exactly `size_bytes`, which is never more than is left. */
    leat_status (*read)(const struct leat_source *source, void *into, size_t size_bytes,
                        leat_error *error);
    void *context;
    size_t offset; /* of the next byte */
    size_t size_bytes;
} leat_source;

/* Reads all of `source` as one array, and gives it row-major and in this machine's byte order. */
leat_status leat_npy_read(leat_source *source, leat_tensor **tensor, leat_error *error);

#endif
