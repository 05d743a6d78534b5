/* Where a job's results go. Any thread may format a chunk. One at a time gives them their places,
 * in order; any may then write what has been placed.
 *
 * A failed record keeps its place as a filler of the others' shape. So those that fail before any
 * has succeeded are held back until one does. */
#ifndef LEAT_JOBS_OUT_SINK_H
#define LEAT_JOBS_OUT_SINK_H

#include "jobs/feed/chunk.h"
#include "jobs/feed/feed.h"
#include "jobs/out/staging.h"

#include <leat/arrow.h>

enum {
    /* How an output's records are joined, where it is not along an axis that they have. */
    LEAT_JOIN_END_TO_END = -3, /* along their first axis, whose length varies */
    LEAT_JOIN_ON_NEW_AXIS = -2,
    LEAT_JOIN_AS_ONE = LEAT_NO_AXIS, /* all have the same value */

    LEAT_FAILURES_SPOOL = 0,
    LEAT_FIRST_OUTPUT_SPOOL = 1,
};

typedef struct leat_outlet {
    const char *name;
    size_t port;
    int join;
    leat_array shape; /* of each record, once one has succeeded */

    const leat_job_field *field; /* of the decoder's, or NULL */
    size_t label_width;          /* in NumPy's files its labels are a last axis of UTF-32; else 0 */
} leat_outlet;

typedef struct leat_sink leat_sink;

typedef struct leat_sink_kind {
    /* Both may be NULL. The first is asked before any file is changed; the second whether a record
     * of that shape may follow the outlet's first. */
    leat_status (*check)(const leat_sink *sink, const leat_feed *feed, leat_error *error);
    bool (*suits)(const leat_sink *sink, const leat_outlet *outlet, const leat_array *shape);

    /* NULL for tensors. */
    leat_status (*format)(const leat_sink *sink, leat_chunk *chunk, leat_error *error);

    /* The first, which may be NULL, is called once the shapes are known. The last stands in for one
     * failed record, whose row starts with `kept`; without it, `place` is given failed groups too.
     */
    leat_status (*begin)(leat_sink *sink, leat_error *error);
    leat_status (*place)(leat_sink *sink, const leat_chunk *chunk, size_t group,
                         leat_spool_parts *later, leat_error *error);
    leat_status (*fill)(leat_sink *sink, const char *kept, leat_error *error);

    /* Makes the final file in the staging folder, and gives its path. */
    leat_status (*finish)(leat_sink *sink, const leat_feed *feed, leat_path *path,
                          leat_error *error);
} leat_sink_kind;

struct leat_sink {
    const leat_job_options *options;
    const leat_engine *engine;
    leat_job_watch watch;

    const leat_sink_kind *kind;
    leat_file_kind file_kind;
    leat_compression compression;
    bool has_file;           /* or else there is no staging folder */
    bool is_standard_output; /* then there are no spools either */
    leat_staging staging;
    struct ArrowArrayStream table; /* the results in memory, until they are published */
    LEAT_LIST_OF(leat_outlet) outlets;
    const char **kept_names; /* as they are written, once the sink is held */
    leat_region region;
    size_t total_count; /* of records, if it is known */
    bool has_shards;    /* the input is several files */

    bool is_shaped;
    size_t record_count, failed_count; /* the first leaves out the held */
    leat_text held;                    /* for each, the start of its row, terminated */
    size_t guarded_count, incomplete_count, cut_count; /* as in leat_job_summary */
    leat_text scratch;
};

/* Set the first group of fields, and zero the rest. It refuses what could never be written, and
 * changes no file. Close it whether or not this succeeds. */
leat_status leat_sink_open(leat_sink *sink, leat_error *error);
void leat_sink_close(leat_sink *sink);

/* Takes the folder in which results gather, unless another job has it. The feed is open. */
leat_status leat_sink_hold(leat_sink *sink, const leat_feed *feed, leat_error *error);

/* After the feed has started, and any checkpoint has been read. */
leat_status leat_sink_start(leat_sink *sink, const leat_feed *feed, leat_error *error);

leat_status leat_sink_format(const leat_sink *sink, leat_chunk *chunk, leat_error *error);

/* What it leaves to `later` is borrowed from the chunk. Standard output is written at once. */
leat_status leat_sink_place(leat_sink *sink, const leat_chunk *chunk, leat_spool_parts *later,
                            leat_error *error);

/* Whether a checkpoint could say all that there is to say. */
static inline bool leat_sink_is_settled(const leat_sink *sink) {
    return sink->has_file && sink->is_shaped;
}

/* The first makes the final form; the second gives it, and the list of failures, their names. */
leat_status leat_sink_finish(leat_sink *sink, const leat_feed *feed, leat_path *path,
                             leat_error *error);
leat_status leat_sink_publish(leat_sink *sink, const leat_feed *feed, const leat_path *path,
                              leat_error *error);

/* ---- For the kinds ---- */

extern const leat_sink_kind leat_tensor_sink, leat_json_sink, leat_csv_sink, leat_table_sink;

/* If the outlets are the fields of a list of items, its name; else NULL. */
static inline const char *leat_sink_list(const leat_sink *sink) {
    return sink->options->decoder ? sink->options->decoder->list_name : NULL;
}

bool leat_has_first_shape(const leat_sink *sink, const leat_outlet *outlet,
                          const leat_array *shape);

static inline leat_status leat_sink_copy(const leat_sink *sink, leat_spool *spool,
                                         const leat_spool *from, size_t offset, leat_error *error) {
    return leat_spool_copy(spool, from, offset, sink->engine->model->pool, &sink->watch.limits,
                           error);
}

/* Adds the cells that start a failed record's row to the held text. */
void leat_hold_kept_cells(leat_sink *sink, const leat_chunk *chunk, size_t record);

/* An output names no file, so that its bytes do not depend on where the inputs lie. */
void leat_put_failure_line(const leat_sink *sink, const leat_chunk *chunk, size_t record,
                           bool names_file, const char *message, leat_text *text);

#endif
