/* Consecutive records of one file, on their way through a job. Each stage fills its own part. */
#ifndef LEAT_JOBS_FEED_CHUNK_H
#define LEAT_JOBS_FEED_CHUNK_H

#include "batch/record_batch.h"
#include "jobs/tensors/array_reader.h"

/* A text record. */
typedef struct leat_text_span {
    size_t offset, length;
    size_t line;      /* from 1 */
    bool is_doubtful; /* it may be no record: an empty row, or else one of totals */
} leat_text_span;

/* A value that a row lacks, and that NaN stands for. */
typedef struct leat_gap {
    size_t record;    /* within the chunk */
    const char *name; /* of its column, or NULL */
    size_t column;
} leat_gap;

/* A record that goes to the model as several. */
typedef struct leat_split {
    size_t record; /* within the chunk */
    size_t part_count;
} leat_split;

enum {
    LEAT_MOST_GAPS = 8 /* of a record, that a message names */
};

typedef struct leat_chunk {
    /* Read. */
    size_t first, count;
    size_t input_bytes;
    double share_done; /* with it; or -1 */
    const char *path;  /* of a file of rows; else NULL */
    void *layout;      /* a reference to how that file's records are to be parsed */
    leat_text text;
    LEAT_LIST_OF(leat_text_span) spans;
    struct leat_arrow_batch *table; /* a reference to the rows, in place of spans; or NULL */
    size_t table_index, file_index; /* of its first row, in that batch and in its file */
    leat_record_batch stored;       /* of tensor files, in their element types; or for an encoder */
    LEAT_LIST_OF(leat_array_read) reads; /* that are yet to fill it */

    /* Fetched and parsed. */
    uint64_t hash; /* see jobs/feed/digest.h */
    leat_record_batch inputs;
    LEAT_LIST_OF(leat_gap) gaps;     /* in the order of their records */
    size_t incomplete_count;         /* of records with a gap, or with a blank text to encode */
    size_t cut_count;                /* of records that the encoder has shortened */
    LEAT_LIST_OF(leat_split) splits; /* in the order of their records */
    leat_text kept_text;             /* each value is terminated */
    LEAT_LIST_OF(size_t) kept;       /* offsets, by record and kept column; SIZE_MAX for no value */
    bool kept_is_json;

    /* Computed. */
    leat_record_batch computed; /* by the model, for each part, if a decoder makes the outputs */
    leat_record_batch outputs;

    /* Formatted. */
    leat_text lines;
    LEAT_LIST_OF(size_t) group_ends; /* in `lines` */
    size_t guarded_count;            /* of its cells */
} leat_chunk;

/* The ports of each of its batches. */
typedef struct leat_chunk_ports {
    size_t stored_count, input_count, computed_count, output_count;
} leat_chunk_ports;

/* Deinit it whether or not this succeeds; that accepts a zeroed one. Clearing keeps its memory. */
leat_status leat_chunk_init(leat_chunk *chunk, leat_chunk_ports ports, leat_error *error);
void leat_chunk_deinit(leat_chunk *chunk);
void leat_chunk_clear(leat_chunk *chunk);

/* Finishes its reads, on any thread. */
leat_status leat_chunk_finish_reads(leat_chunk *chunk, leat_error *error);

/* Of its file, or the row of a table; from 1. The chunk has a path. */
static inline size_t leat_chunk_line(const leat_chunk *chunk, size_t record) {
    return chunk->table ? chunk->file_index + record + 1 : chunk->spans.items[record].line;
}

/* Such as `record 7 (line 9 of "a.csv")`, for an index within the chunk. */
leat_phrase leat_chunk_place(const leat_chunk *chunk, size_t record);

#endif
