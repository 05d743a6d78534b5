/* A regular file: mapped to walk through it, or read and written by offset. */
#ifndef LEAT_BASE_FILE_H
#define LEAT_BASE_FILE_H

#include "base/guard.h"
#include "base/refcount.h"

#include <leat/status.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

/* The same for all of a file's names, links included. A zeroed one is of no file. */
typedef struct leat_file_id {
    uint64_t device, inode;
} leat_file_id;

static inline leat_file_id leat_file_id_of(const struct stat *facts) {
    return (leat_file_id){facts->st_dev, facts->st_ino};
}

typedef struct leat_file {
    leat_refcount references;
    char *path;
    int descriptor;
    size_t size_bytes;    /* when it was opened */
    int64_t modified_ns;  /* likewise */
    const uint8_t *bytes; /* while it is mapped; NULL for an empty file */
    leat_guard guard;
} leat_file;

leat_status leat_file_open(const char *path, leat_file **file, leat_error *error);

/* These two are for writing too. The first keeps what the file has, or makes it. The second makes
 * one in TMPDIR that has no name. */
leat_status leat_file_create(const char *path, leat_file **file, leat_error *error);
leat_status leat_file_create_temporary(leat_file **file, leat_error *error);

/* The same in memory. Messages call it `name`. */
leat_status leat_file_create_in_memory(const char *name, leat_file **file, leat_error *error);

/* Returns its argument. Any thread may call this and the next. */
leat_file *leat_file_retain(const leat_file *file);

/* Drops a reference; the last one unmaps and closes it. Accepts NULL. */
void leat_file_close(leat_file *file);

/* Its size and date as they are now. */
leat_status leat_file_look(const leat_file *file, size_t *size_bytes, int64_t *modified_ns,
                           leat_error *error);

/* False if it has been written to since it was opened. */
bool leat_file_is_unchanged(const leat_file *file);

leat_status leat_file_map(leat_file *file, leat_error *error);
void leat_file_unmap(leat_file *file);

/* For a mapping that outlasts a call: if the file is cut short, it reads as zeros. */
void leat_file_guard(leat_file *file);

/* Reads exactly `size_bytes`, from any thread. Unlike the mapping, this leaves no page resident,
 * and gives an error rather than a signal if the file has shrunk. */
leat_status leat_file_read(const leat_file *file, size_t offset, void *into, size_t size_bytes,
                           leat_error *error);

leat_status leat_file_write(const leat_file *file, size_t offset, const void *bytes,
                            size_t size_bytes, leat_error *error);

#endif
