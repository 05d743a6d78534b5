/* Reading the values of flags. */
#ifndef LEAT_CLI_VALUES_H
#define LEAT_CLI_VALUES_H

#include <leat/leat.h>

#define WRONG_USAGE(error, ...) leat_error_set(error, LEAT_INVALID_ARGUMENT, __VA_ARGS__)

enum {
    MOST_DIM_SETTINGS = 64,
    MOST_LISTED_NUMBERS = 64,
};

typedef struct word_list {
    const char **items; /* free it */
    size_t count;
} word_list;

typedef struct setting_list {
    leat_setting *items; /* free it */
    size_t count;
} setting_list;

typedef struct number_list {
    float items[MOST_LISTED_NUMBERS];
    size_t count;
} number_list;

typedef struct dim_setting {
    const char *name;
    int64_t size;
} dim_setting;

typedef struct dim_list {
    dim_setting items[MOST_DIM_SETTINGS];
    size_t count;
} dim_list;

typedef struct precision_setting {
    leat_precision one; /* float32 if `is_all` */
    bool is_all;
} precision_setting;

typedef struct shard_setting {
    size_t index, count;
} shard_setting;

/* Reads `text`, which it may cut and keep, into `field`. Messages call it by `flag`. */
typedef leat_status value_reader(const char *flag, char *text, void *field, leat_error *error);

/* Beside each is the type of its field. */
value_reader read_word;      /* const char *, given once */
value_reader read_words;     /* word_list, one at a time */
value_reader read_names;     /* word_list, between commas */
value_reader read_setting;   /* setting_list, one NAME=VALUE at a time */
value_reader read_count;     /* size_t, from 1 */
value_reader read_threads;   /* size_t */
value_reader read_size;      /* size_t, of bytes */
value_reader read_duration;  /* double, of seconds from 0 */
value_reader read_interval;  /* double, of seconds above 0 */
value_reader read_numbers;   /* number_list */
value_reader read_dim;       /* dim_list */
value_reader read_shard;     /* shard_setting */
value_reader read_pooling;   /* leat_pooling */
value_reader read_precision; /* precision_setting */

#endif
