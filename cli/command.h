/* The subcommands of `leat`, and what a command line asks of one. */
#ifndef LEAT_CLI_COMMAND_H
#define LEAT_CLI_COMMAND_H

#include <leat/leat.h>

#include <stdbool.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* A set of these says which flags a command takes, or which were given. */
enum flag_bit {
    FLAG_OUTPUT = 1 << 0,
    FLAG_THREADS = 1 << 1,
    FLAG_DIM = 1 << 2,
    FLAG_SECONDS = 1 << 3,
    FLAG_JSON = 1 << 4,
    FLAG_DOT = 1 << 5,
    FLAG_HELP = 1 << 6,
    FLAG_MEMORY = 1 << 7,
    FLAG_OUTPUTS = 1 << 8,
    FLAG_WEIGHTS = 1 << 9,
    FLAG_PLUGIN = 1 << 10,

    /* Those that say how to load a model. */
    MODEL_FLAGS = FLAG_THREADS | FLAG_MEMORY | FLAG_OUTPUTS | FLAG_WEIGHTS | FLAG_PLUGIN,
};

enum {
    MOST_DIM_SETTINGS = 64
};

/* One --dim NAME=SIZE. */
typedef struct dim_setting {
    const char *name;
    int64_t size;
} dim_setting;

/* The values of a flag that may repeat. */
typedef struct word_list {
    const char **items;
    size_t count;
} word_list;

/* The strings are the command line's own. */
typedef struct cli_request {
    unsigned flags;
    const char *model;
    const char *const *inputs;
    size_t input_count;
    const char *output;
    size_t threads;      /* 0 for the default */
    size_t memory_bytes; /* likewise */
    word_list outputs;
    word_list weight_files;
    word_list plugins;
    double seconds;
    dim_setting dims[MOST_DIM_SETTINGS];
    size_t dim_count;
} cli_request;

typedef struct cli_command {
    const char *name;
    const char *operands; /* as the usage line spells them */
    const char *summary;
    const char *details; /* whole lines, for its --help */
    unsigned flags;      /* all but FLAG_HELP, which every command takes */
    unsigned required_flags;
    bool takes_model;

    /* `model` is loaded if the command takes one, and NULL otherwise. */
    leat_status (*run)(const cli_request *request, leat_model *model, leat_error *error);
} cli_command;

extern const cli_command run_command;
extern const cli_command info_command;
extern const cli_command bench_command;
extern const cli_command devices_command;

#endif
