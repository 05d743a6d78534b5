/* The sizes by which jobs read, write and keep their place, and the limits on their inputs. */
#ifndef LEAT_JOBS_TUNING_H
#define LEAT_JOBS_TUNING_H

enum {
    /* The most records in a batch for an encoder. It may cut texts short, so their bytes can say
     * little of their cost. Lower makes small slices of short texts; higher lets the texts after a
     * very long one all go to one worker. */
    LEAT_MOST_ENCODED_RECORDS = 256,

    /* A chunk has more than one slice only while its records and results take less than this. Lower
     * gives the serial stages more turns; higher falls out of the cache. */
    LEAT_SMALL_CHUNK_BYTES = 512 << 10,

    /* The text that a byte of output is taken to become, when a budget is shared out. */
    LEAT_TEXT_PER_BYTE = 4,

    /* One read of a text file. Lower makes more system calls; higher falls out of the cache. */
    LEAT_READ_BYTES = 128 << 10,

    /* One worker's share of a file that is copied. Lower makes more system calls; higher falls out
     * of the cache. */
    LEAT_COPIED_BLOCK_BYTES = 512 << 10,

    /* What is written before the disk is asked to start on it. Lower makes small requests; higher
     * leaves more to wait for at a checkpoint. */
    LEAT_WRITE_BEHIND_BYTES = 4 << 20,

    /* Records read ahead from an array in which they do not lie end to end. Lower makes many short
     * reads; higher takes memory. */
    LEAT_STRIDED_WINDOW_BYTES = 16 << 20,

    /* Unless a chunk's own share of each stretch is this long: its worker then reads it. Lower
     * makes many short reads; higher leaves more to the serial stage. */
    LEAT_LEAST_STRIDED_READ_BYTES = 1 << 10,

    /* Shards of one input that workers may be reading at once. Lower leaves small shards to the
     * serial stage; higher keeps more files open. */
    LEAT_MOST_LENT_SHARDS = 32,

    /* The most text that is read ahead to learn how a file is laid out. Lower decides from fewer
     * rows; higher holds more text in memory. */
    LEAT_LOOK_AHEAD_BYTES = 8 << 20,

    /* Rows from which a CSV file's delimiter, header and decimal mark are told. */
    LEAT_SAMPLED_ROWS = 200,

    /* Rows of a table that are converted together, a column at a time. Lower spends more on each
     * column; higher falls out of the cache. */
    LEAT_GATHERED_ROWS = 256,

    /* The most in a batch of a table that is written, which becomes a row group of Parquet. Lower
     * makes files slow to read; higher takes memory. */
    LEAT_TABLE_BATCH_ROWS = 1 << 17,
    LEAT_TABLE_BATCH_BYTES = 32 << 20,

    /* The values that a kept dictionary may have before it becomes a plain column. Each batch
     * repeats them, so higher takes time and memory. */
    LEAT_MOST_DICTIONARY_BYTES = 4 << 20,

    /* How often a read that waits for a pipe looks whether the job has stopped. */
    LEAT_POLL_MS = 50,

    /* Seconds to the first checkpoint, and the most between two. Lower spends time flushing to the
     * disk; higher loses more work to a crash. */
    LEAT_FIRST_CHECKPOINT_SECONDS = 1,
    LEAT_MOST_CHECKPOINT_SECONDS = 30,
};

enum {
    /* Text that is compressed by itself, so that workers can share the work. It changes a file's
     * bytes, but not what it holds. */
    LEAT_COMPRESSED_BLOCK_BYTES = 1 << 20,

    /* Stated limits. */
    LEAT_MOST_RECORD_BYTES = 256 << 20, /* of a text record */
    LEAT_MOST_ROW_BYTES = 1 << 30,      /* of a table that is written */
    LEAT_MOST_TYPE_DEPTH = 64,          /* of a table's lists and structs */
    LEAT_MOST_EXPANSION = 2000,      /* of an array over its archive; deflate cannot pass 1,032 */
    LEAT_MOST_ZSTD_WINDOW_BITS = 27, /* as in the zstd command */
    LEAT_DEFAULT_MAX_FAILURES = 1000,
};

#endif
