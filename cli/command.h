/* The subcommands of `leat`, and what a command line asks of one. */
#ifndef LEAT_CLI_COMMAND_H
#define LEAT_CLI_COMMAND_H

#include "cli/values.h"

#include <leat/leat.h>

#include <stdbool.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef enum exit_status {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_WRONG_USAGE = 2,
    EXIT_FAILED_RECORDS = 3,
} exit_status;

/* A command takes flags by the group. */
enum flag_group {
    HELP_FLAGS = 1 << 0, /* every command takes these */
    POOL_FLAGS = 1 << 1,
    SOURCE_FLAGS = 1 << 2, /* a command with these has a MODEL as its first operand */
    MODEL_FLAGS = 1 << 3,  /* and with these it is given that model, loaded */
    INPUT_FLAGS = 1 << 4,  /* a command with these has inputs after its MODEL */
    OUTPUT_FLAGS = 1 << 5,
    COLUMN_FLAGS = 1 << 6,
    RECORD_FLAGS = 1 << 7,
    JOB_FLAGS = 1 << 8,
    SAMPLE_FLAGS = 1 << 9,
    REPORT_FLAGS = 1 << 10,
    TIMING_FLAGS = 1 << 11,
    EMBED_FLAGS = 1 << 12,
    RERANK_FLAGS = 1 << 13,
    CLASSIFY_FLAGS = 1 << 14,
    TAG_FLAGS = 1 << 15,
    TASK_FLAGS = EMBED_FLAGS | RERANK_FLAGS | CLASSIFY_FLAGS | TAG_FLAGS,
};

/* The strings are the command line's own. Flags fill the library's options where they can; the
 * lists are put there once the line has been read. */
typedef struct cli_request {
    const struct cli_host *host;
    const char *verb;

    const char *model_path, *file, *revision;
    leat_job_model_options model;
    word_list outputs, weight_files, plugins, tvm_libraries;
    setting_list placements, kernel_files, tvm_functions;
    number_list image_mean, image_deviation;
    precision_setting precision;

    leat_job_options job; /* its inputs and mask serve every command */
    word_list columns, kept_columns;
    shard_setting shard;
    bool has_header, has_no_header;

    const char *column, *query, *query_column, *prompt, *prompt_name;
    size_t max_length, stride;
    bool no_normalize, no_sigmoid, has_images, has_texts;

    dim_list dims;
    double seconds;
    bool scaling, json, dot, quiet, help;
} cli_request;

/* What a command has to say besides its status. */
typedef struct cli_outcome {
    leat_error error;
    const char *advice; /* to follow the error's message, or NULL */
    bool has_failed_records;
} cli_outcome;

typedef struct cli_command {
    const char *name;
    const char *operands; /* as the usage line spells them */
    const char *summary;
    const char *details, *examples; /* whole lines, for its --help */
    unsigned flag_groups;

    /* `model` is NULL for a command without MODEL_FLAGS. */
    leat_status (*run)(const cli_request *request, leat_model *model, cli_outcome *outcome);
} cli_command;

extern const cli_command run_command;
extern const cli_command embed_command;
extern const cli_command rerank_command;
extern const cli_command classify_command;
extern const cli_command tag_command;
extern const cli_command info_command;
extern const cli_command bench_command;
extern const cli_command pack_command;
extern const cli_command devices_command;

#endif
