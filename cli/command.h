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
    MODEL_FLAGS = 1 << 2, /* a command with these has a MODEL as its first operand */
    JOB_FLAGS = 1 << 3,
    SAMPLE_FLAGS = 1 << 4,
    REPORT_FLAGS = 1 << 5,
    TIMING_FLAGS = 1 << 6,
    OUTPUT_FLAGS = 1 << 7,
    INPUT_FLAGS = 1 << 8, /* a command with these has inputs after its MODEL */
};

/* The strings are the command line's own. Flags fill the library's options where they can; the
 * lists are put there once the line has been read. */
typedef struct cli_request {
    const char *model_path;
    leat_job_model_options model;
    word_list outputs, weight_files, plugins, tvm_libraries;
    setting_list placements, kernel_files, tvm_functions;
    number_list image_mean, image_deviation;
    precision_setting precision;

    leat_job_options job; /* its inputs and mask serve every command */
    word_list columns, kept_columns;
    shard_setting shard;
    bool has_header, has_no_header;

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

    /* `model` is loaded if the command takes one, and NULL otherwise. */
    leat_status (*run)(const cli_request *request, leat_model *model, cli_outcome *outcome);
} cli_command;

extern const cli_command run_command;
extern const cli_command info_command;
extern const cli_command bench_command;
extern const cli_command pack_command;
extern const cli_command devices_command;

#endif
