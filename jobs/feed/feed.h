/* A job's records, a chunk at a time. One thread at a time reads; any may parse meanwhile. */
#ifndef LEAT_JOBS_FEED_FEED_H
#define LEAT_JOBS_FEED_FEED_H

#include "batch/forecast.h"
#include "jobs/feed/chunk.h"
#include "jobs/files/watch.h"
#include "jobs/tensors/input_arrays.h"

#include <leat/job.h>

typedef enum leat_feed_mode {
    LEAT_FEED_RECORDS, /* each gets what a map gives */
    LEAT_FEED_BATCH,   /* the same, but results are joined along their batch axes */
    LEAT_FEED_WHOLE,   /* records may mix, so they all go as one */
} leat_feed_mode;

typedef struct leat_feed leat_feed;

typedef struct leat_feed_kind {
    /* Before any reading. */
    leat_status (*count)(leat_feed *feed, size_t *count, leat_error *error);
    leat_status (*skip)(leat_feed *feed, size_t count, leat_error *error);

    /* Up to `most_count` records, and no more than reach `wanted_bytes`; none at the end. */
    leat_status (*read)(leat_feed *feed, leat_chunk *chunk, size_t most_count, size_t wanted_bytes,
                        leat_error *error);

    /* As the two functions of those names below. */
    leat_status (*fetch)(const leat_feed *feed, leat_chunk *chunk, leat_error *error);
    leat_status (*parse)(const leat_feed *feed, leat_chunk *chunk, leat_error *error);

    void (*destroy)(void *state);
} leat_feed_kind;

struct leat_feed {
    leat_engine *engine;
    leat_job_options *options; /* opening may add a column to keep */
    leat_job_watch watch;

    /* What the files give: the model's inputs, or the encoder's columns as lone strings. */
    const leat_port *ports;
    size_t port_count;
    leat_terminal *terminals; /* the model's inputs, with the columns that are chosen for them */

    leat_sources sources;
    leat_input_arrays input_arrays;
    leat_region region; /* for what records share */
    const leat_feed_kind *kind;
    void *state; /* the kind's */

    leat_feed_mode mode;
    size_t whole_count;       /* of the records in a whole batch */
    const leat_array *sample; /* the shapes of a record, if they are known without one */
    size_t first, next, end;  /* records; the last is SIZE_MAX where it is unknown */
    size_t record_bytes;      /* of the last chunk, on average */

    /* References to the layouts of the files of rows that have been opened, one of each kind. */
    LEAT_LIST_OF(struct leat_layout *) layouts;

    /* A reference to the first batch that was read, if a column to keep has a dictionary. */
    struct leat_arrow_batch *first_table;
};

/* Set the first group of fields, and zero the rest. It sets the engine's shared inputs. Close it
 * whether or not this succeeds. */
leat_status leat_feed_open(leat_feed *feed, leat_error *error);
void leat_feed_close(leat_feed *feed);

leat_chunk_ports leat_feed_chunk_ports(const leat_feed *feed);

/* Of text or tables. */
bool leat_feed_has_rows(const leat_feed *feed);

/* Once, before any reading: finds the shard, and goes to its start. Text that is to be sharded may
 * have been read to its end first. */
leat_status leat_feed_start(leat_feed *feed, leat_error *error);

/* LEAT_END if there are no more records. Those of tensor files are mostly only claimed, and are
 * there once leat_feed_fetch has been called. */
leat_status leat_feed_read(leat_feed *feed, leat_chunk *chunk, size_t wanted_bytes,
                           leat_error *error);

/* The same, but it stops before the record `end`. */
leat_status leat_feed_read_until(leat_feed *feed, size_t end, leat_chunk *chunk,
                                 size_t wanted_bytes, leat_error *error);

/* Any thread may call these, in this order, for a chunk that has been read. The first gives it its
 * hash, and the second its inputs. A bad record is a failure among those, and not of the call. */
static inline leat_status leat_feed_fetch(const leat_feed *feed, leat_chunk *chunk,
                                          leat_error *error) {
    return feed->kind->fetch(feed, chunk, error);
}

static inline leat_status leat_feed_parse(const leat_feed *feed, leat_chunk *chunk,
                                          leat_error *error) {
    return feed->kind->parse(feed, chunk, error);
}

/* An estimate, or SIZE_MAX. */
size_t leat_feed_left_bytes(const leat_feed *feed);

/* ---- For the kinds ---- */

leat_status leat_tensor_feed_open(leat_feed *feed, leat_error *error);
leat_status leat_row_feed_open(leat_feed *feed, leat_error *error);

/* Reads an input's array, for all records to share. */
leat_status leat_feed_share(leat_feed *feed, size_t input, leat_error *error);

static inline bool leat_feed_is_shared(const leat_feed *feed, size_t input) {
    return !feed->options->encoder && leat_engine_shares(feed->engine, input);
}

/* Those that the user or a pack has named for it; mostly there are none. */
static inline leat_strings leat_feed_columns(const leat_feed *feed, size_t input) {
    return feed->options->encoder ? (leat_strings){0} : feed->terminals[input].columns;
}

static inline int leat_feed_record_axis(const leat_feed *feed, size_t input) {
    return feed->options->encoder ? LEAT_NO_AXIS : leat_engine_record_axis(feed->engine, input);
}

/* leat_engine_fit; but an input that declares no rank gets a batch axis too. */
bool leat_feed_fit(const leat_feed *feed, size_t input, leat_array *array);

#endif
