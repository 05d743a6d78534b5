/* Tables for jobs, through Apache Arrow's C data and stream interfaces. Those are an ABI, so Leat
 * links no Arrow library. docs/reference/tables.md describes the columns that a job takes and
 * gives. */
#ifndef LEAT_ARROW_H
#define LEAT_ARROW_H

#include <leat/status.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- The ABI. Arrow fixes these guards, so that any library may declare it too. ---- */

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format;
    const char *name;
    const char *metadata;
    int64_t flags;
    int64_t n_children;
    struct ArrowSchema **children;
    struct ArrowSchema *dictionary;
    void (*release)(struct ArrowSchema *schema);
    void *private_data;
};

struct ArrowArray {
    int64_t length;
    int64_t null_count;
    int64_t offset;
    int64_t n_buffers;
    int64_t n_children;
    const void **buffers;
    struct ArrowArray **children;
    struct ArrowArray *dictionary;
    void (*release)(struct ArrowArray *array);
    void *private_data;
};

#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *stream, struct ArrowSchema *schema);
    int (*get_next)(struct ArrowArrayStream *stream, struct ArrowArray *array);
    const char *(*get_last_error)(struct ArrowArrayStream *stream);
    void (*release)(struct ArrowArrayStream *stream);
    void *private_data;
};

#endif

/* ---- Parquet and Arrow files, which the caller's own Arrow library reads and writes ---- */

typedef enum leat_table_format {
    LEAT_TABLE_PARQUET = 0,
    LEAT_TABLE_ARROW_FILE = 1,   /* IPC, which is also called Feather */
    LEAT_TABLE_ARROW_STREAM = 2, /* IPC without a footer */
} leat_table_format;

typedef struct leat_table_facts {
    struct ArrowSchema schema; /* a struct of all the columns; the job releases it */
    size_t row_count;

    /* NULL, or for each column whether it is a partition's key, as `day` is in day=2/. Those feed
     * an input only where they are named. It is borrowed until the next call. */
    const bool *are_keys;
} leat_table_facts;

/* Calls, those of the streams too, come from one thread at a time, but not always the same. Any
 * thread may release a stream's arrays. */
typedef struct leat_job_tables {
    size_t size; /* sizeof(leat_job_tables) */

    /* Called first, if the job reads or writes any table, with all those that it reads. */
    leat_status (*prepare)(void *context, const char *const *paths, size_t path_count,
                           leat_error *error);

    leat_status (*describe)(void *context, const char *path, leat_table_facts *facts,
                            leat_error *error);

    /* Fills `rows`, which the job releases, with the file's rows from `first_row` on. They have
     * only `columns`, which are rising indices among those that were described. */
    leat_status (*read)(void *context, const char *path, const size_t *columns, size_t column_count,
                        size_t first_row, struct ArrowArrayStream *rows, leat_error *error);

    /* Writes all of `rows` to `path`, which the job then renames. If it moves the stream, it
     * releases it too. */
    leat_status (*write)(void *context, const char *path, leat_table_format format,
                         struct ArrowArrayStream *rows, leat_error *error);
    void *context;
} leat_job_tables;

#ifdef __cplusplus
}
#endif

#endif
