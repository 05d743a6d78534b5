/* Not getopt_long: it takes any unique prefix of a flag, so each new flag could break a script. */
#include "cli/flags.h"

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_SECONDS = 2,
    HELP_COLUMN = 30,
};

/* ---- The table ---- */

typedef struct cli_flag {
    unsigned group;
    const char *name;
    const char *value_name; /* NULL for a switch, whose field is a bool */
    value_reader *read;     /* likewise */
    size_t field_offset;    /* in a cli_request */
    const char *help;
    char letter; /* or 0 */
} cli_flag;

#define SWITCH(field) NULL, NULL, offsetof(cli_request, field)
#define VALUE(name, read, field) name, read, offsetof(cli_request, field)

/* In the order of --help. */
static const cli_flag flags[] = {
    {OUTPUT_FLAGS, "--output", VALUE("OUTPUT", read_word, job.output), .help = "the file to write",
     .letter = 'o'},
    {COLUMN_FLAGS, "--columns", VALUE("[NAME=]A,B", read_words, columns),
     .help = "the columns that feed an input, in order"},
    {RECORD_FLAGS, "--header", SWITCH(has_header), .help = "CSV files have a header"},
    {RECORD_FLAGS, "--no-header", SWITCH(has_no_header), .help = "they have none"},
    {RECORD_FLAGS, "--records", SWITCH(job.records),
     .help = "run each record of tensor files as if alone"},
    {TASK_FLAGS, "--column", VALUE("NAME", read_word, column),
     .help = "the column of records (default: text, or image)"},
    {EMBED_FLAGS, "--images", SWITCH(has_images), .help = "for CLIP: the records are pictures"},
    {EMBED_FLAGS, "--texts", SWITCH(has_texts), .help = "or they are texts"},
    {RERANK_FLAGS, "--query", VALUE("TEXT", read_word, query), .help = "the query of all texts"},
    {RERANK_FLAGS, "--query-column", VALUE("NAME", read_word, query_column),
     .help = "or the column of queries (default: query)"},
    {JOB_FLAGS, "--encoding", VALUE("NAME", read_word, job.encoding),
     .help = "of text files, such as cp1252 (default: UTF-8)"},
    {JOB_FLAGS, "--keep", VALUE("COLUMNS", read_names, kept_columns),
     .help = "columns to copy to the output, such as id,url"},
    {JOB_FLAGS, "--keep-going", SWITCH(job.keep_going),
     .help = "go on past bad records, and list them"},
    {JOB_FLAGS, "--max-failures", VALUE("N", read_count, job.max_failures),
     .help = "go on past N bad records, but no more"},
    {JOB_FLAGS, "--shard", VALUE("I/N", read_shard, shard),
     .help = "take only share I of N, counted from 0"},
    {JOB_FLAGS, "--restart", SWITCH(job.restart),
     .help = "discard the checkpoint, and start again"},
    {JOB_FLAGS, "--resume", SWITCH(job.resume),
     .help = "refuse a pipe, which could not be resumed"},
    {JOB_FLAGS, "--checkpoint-seconds", VALUE("S", read_interval, job.checkpoint_seconds),
     .help = "time between checkpoints (default: 1 rising to 30)"},
    {JOB_FLAGS, "--timeout", VALUE("S", read_interval, job.timeout_seconds),
     .help = "stop after S seconds, with a checkpoint"},
    {JOB_FLAGS, "--manifest", VALUE("FILE", read_word, job.manifest),
     .help = "write what was run, and the counts, as JSON"},
    {JOB_FLAGS, "--trace", VALUE("FILE", read_word, job.trace_file),
     .help = "write each worker's tasks, for Perfetto"},
    {JOB_FLAGS, "--quiet", SWITCH(quiet), .help = "print only failures"},

    {REPORT_FLAGS, "--json", SWITCH(json), .help = "print JSON"},
    {REPORT_FLAGS, "--dot", SWITCH(dot), .help = "print the optimised graph, for Graphviz"},
    {TIMING_FLAGS, "--seconds", VALUE("S", read_duration, seconds),
     .help = "how long to measure for (default: 2)"},
    {TIMING_FLAGS, "--scaling", SWITCH(scaling), .help = "measure on 1, 2, 4, ... workers"},
    {SAMPLE_FLAGS, "--dim", VALUE("NAME=SIZE", read_dim, dims),
     .help = "a free dimension of made-up inputs; may repeat"},

    {SOURCE_FLAGS, "--file", VALUE("FILE", read_word, file),
     .help = "which of the models in a folder, or on the hub"},
    {TASK_FLAGS, "--onnx", VALUE("FILE", read_word, file),
     .help = "the same, a path, or another MODEL that has it"},
    {SOURCE_FLAGS, "--revision", VALUE("NAME", read_word, revision),
     .help = "a branch, tag or commit on the hub"},
    {POOL_FLAGS, "--threads", VALUE("N", read_threads, model.threads),
     .help = "workers (default: one for each usable CPU)"},
    {SOURCE_FLAGS, "--memory", VALUE("SIZE", read_size, model.memory_bytes),
     .help = "a budget for weights and runs, such as 2G"},
    {MODEL_FLAGS, "--mask", VALUE("NAME", read_word, job.mask),
     .help = "the input that is 0 at padding, which is skipped"},
    {MODEL_FLAGS, "--outputs", VALUE("A,B", read_names, outputs),
     .help = "the values to compute, inner ones too"},
    {MODEL_FLAGS, "--weights", VALUE("FILE", read_words, weight_files),
     .help = "a .safetensors or TVM .params file; may repeat"},
    {MODEL_FLAGS, "--plugin", VALUE("FILE", read_words, plugins),
     .help = "a shared library of operators; may repeat"},
    {SOURCE_FLAGS, "--precision", VALUE("f32|int16|bf16|int8", read_precision, precision),
     .help = "of a float model's products; default f32"},
    {MODEL_FLAGS, "--keep-denormals", SWITCH(model.keep_denormals),
     .help = "keep tiny floats in products too; may be slow"},
    {MODEL_FLAGS, "--disable-passes", VALUE("A,B", read_word, model.disabled_passes),
     .help = "optimisations to do without, such as winograd"},

    {MODEL_FLAGS, "--device", VALUE("DEVICE", read_word, model.device),
     .help = "such as opencl:0; it gets the nodes that it can run"},
    {MODEL_FLAGS, "--place", VALUE("NODES=DEVICE", read_setting, placements),
     .help = "a node's name, or a pattern; may repeat"},
    {MODEL_FLAGS, "--kernel", VALUE("OP=FILE", read_setting, kernel_files),
     .help = "the source of a device kernel; may repeat"},
    {MODEL_FLAGS, "--tvm-library", VALUE("FILE", read_words, tvm_libraries),
     .help = "a TVM graph's compiled functions; may repeat"},
    {MODEL_FLAGS, "--tvm-function", VALUE("NAME=OP", read_setting, tvm_functions),
     .help = "an operator in a function's place; may repeat"},

    {TASK_FLAGS, "--max-length", VALUE("N", read_count, max_length),
     .help = "the most tokens that the model is given at once"},
    {TAG_FLAGS, "--stride", VALUE("N", read_count, stride),
     .help = "tokens that a long text's windows share"},
    {EMBED_FLAGS | RERANK_FLAGS, "--prompt", VALUE("TEXT", read_word, prompt),
     .help = "to put before each record, such as \"query: \""},
    {EMBED_FLAGS | RERANK_FLAGS, "--prompt-name", VALUE("NAME", read_word, prompt_name),
     .help = "or one of the model's own prompts, such as query"},
    {MODEL_FLAGS | EMBED_FLAGS, "--pool", VALUE("mean|first|last|max", read_pooling, model.pooling),
     .help = "pool the first output over its tokens"},
    {MODEL_FLAGS | EMBED_FLAGS, "--dimensions", VALUE("N", read_count, model.dimensions),
     .help = "then keep its first N elements"},
    {MODEL_FLAGS | EMBED_FLAGS, "--normalize", SWITCH(model.normalize),
     .help = "then scale it to an L2 norm of 1"},
    {EMBED_FLAGS, "--no-normalize", SWITCH(no_normalize), .help = "or do not"},
    {MODEL_FLAGS | CLASSIFY_FLAGS, "--softmax", SWITCH(model.softmax),
     .help = "then take its softmax"},
    {MODEL_FLAGS | RERANK_FLAGS | CLASSIFY_FLAGS, "--sigmoid", SWITCH(model.sigmoid),
     .help = "then take the sigmoid, from 0 to 1"},
    {RERANK_FLAGS, "--no-sigmoid", SWITCH(no_sigmoid), .help = "or leave the logits"},
    {MODEL_FLAGS, "--squeeze", SWITCH(model.squeeze),
     .help = "then drop its last axis, of length 1"},
    {MODEL_FLAGS, "--top-k", VALUE("K", read_count, model.top_k),
     .help = "then keep its K largest, and their indices"},
    {CLASSIFY_FLAGS, "--top-k", VALUE("K", read_count, model.top_k),
     .help = "give each record's K best labels, as lists"},
    {MODEL_FLAGS, "--float16", SWITCH(model.float16), .help = "give float outputs as float16"},
    {MODEL_FLAGS, "--image-mean", VALUE("A,B,C", read_numbers, image_mean),
     .help = "take uint8 images; subtract this from x / 255"},
    {MODEL_FLAGS, "--image-std", VALUE("A,B,C", read_numbers, image_deviation),
     .help = "take uint8 images; then divide by this"},
    {MODEL_FLAGS, "--channels-last", SWITCH(model.channels_last),
     .help = "take uint8 images as [height, width, channels]"},

    {HELP_FLAGS, "--help", SWITCH(help), .help = "print this text", .letter = 'h'},
};

static bool takes(const cli_command *command, const cli_flag *flag) {
    return ((command->flag_groups | HELP_FLAGS) & flag->group) != 0;
}

void print_flags(const cli_command *command) {
    for (const cli_flag *flag = flags; flag < flags + COUNT_OF(flags); flag++) {
        if (!takes(command, flag))
            continue;
        int width = flag->letter ? printf("  -%c, ", flag->letter) : printf("      ");
        width += printf("%s %s", flag->name, flag->value_name ? flag->value_name : "");
        if (width >= HELP_COLUMN) {
            putchar('\n');
            width = 0;
        }
        printf("%*s%s\n", HELP_COLUMN - width, "", flag->help);
    }
}

/* ---- Options in messages ---- */

static bool is_flag_of(const char *flag, const char *option, size_t length) {
    for (size_t i = 0; i < length; i++)
        if (flag[strlen("--") + i] != (option[i] == '_' ? '-' : option[i]))
            return false;
    return !flag[strlen("--") + length];
}

/* NULL if there is none. Most are spelt alike. */
static const char *flag_of(const char *option, size_t length) {
    static const leat_setting others[] = {
        {"--header", "--header or --no-header"},
        {"--pooling", "--pool"},
        {"--pooling-mask", "--mask"},
    };
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (is_flag_of(others[i].name, option, length))
            return others[i].value;
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (is_flag_of(flags[i].name, option, length))
            return flags[i].name;
    return NULL;
}

void print_with_flags(const char *message) {
    static const char start[] = "the option \"";
    for (const char *found; (found = strstr(message, start));) {
        const char *option = found + strlen(start), *end = strchr(option, '"');
        const char *flag = end ? flag_of(option, (size_t)(end - option)) : NULL;
        fprintf(stderr, "%.*s%s", (int)((flag ? found : option) - message), message,
                flag ? flag : "");
        message = flag ? end + 1 : option;
    }
    fputs(message, stderr);
}

/* ---- One flag ---- */

/* The flag that `word` spells, or NULL. `value` is what is joined to it: --name=value, -nvalue. */
static const cli_flag *find_flag(const cli_command *command, char *word, char **value) {
    for (const cli_flag *flag = flags; flag < flags + COUNT_OF(flags); flag++) {
        if (!takes(command, flag))
            continue;
        if (word[1] == flag->letter) {
            *value = word[2] ? word + 2 : NULL;
            return flag;
        }
        size_t length = strlen(flag->name);
        if (strncmp(word, flag->name, length) == 0 && (!word[length] || word[length] == '=')) {
            *value = word[length] ? word + length + 1 : NULL;
            return flag;
        }
    }
    return NULL;
}

static leat_status refuse_flag(const cli_command *command, char *word, leat_error *error) {
    const char *names[COUNT_OF(flags)];
    size_t count = 0;
    for (const cli_flag *flag = flags; flag < flags + COUNT_OF(flags); flag++)
        if (takes(command, flag))
            names[count++] = flag->name;

    word[strcspn(word, "=")] = '\0';
    const char *nearest = leat_job_nearest_name(word, names, count);
    if (!nearest)
        return WRONG_USAGE(error, "%s has no flag \"%s\"", command->name, word);
    return WRONG_USAGE(error, "%s has no flag \"%s\"; did you mean %s?", command->name, word,
                       nearest);
}

/* Reads the flag at `*next` with its value, and moves past them. */
static leat_status take_flag(const cli_command *command, char ***next, cli_request *request,
                             leat_error *error) {
    char *word = *(*next)++;
    char *value;
    const cli_flag *flag = find_flag(command, word, &value);
    if (!flag)
        return refuse_flag(command, word, error);

    void *field = (char *)request + flag->field_offset;
    if (!flag->read) {
        *(bool *)field = true;
        return value ? WRONG_USAGE(error, "%s takes no value", flag->name) : LEAT_OK;
    }
    if (!value && !**next)
        return WRONG_USAGE(error, "%s needs its %s", flag->name, flag->value_name);
    return flag->read(flag->name, value ? value : *(*next)++, field, error);
}

/* ---- The whole line ---- */

static leat_status take_operands(const cli_command *command, char *const *operands, size_t count,
                                 cli_request *request, leat_error *error) {
    if (!(command->flag_groups & SOURCE_FLAGS))
        return count ? WRONG_USAGE(error, "%s has no use for \"%s\"", command->name, operands[0])
                     : LEAT_OK;
    if (count == 0)
        return WRONG_USAGE(error, "%s needs a MODEL", command->name);

    if (count > 1 && !(command->flag_groups & INPUT_FLAGS))
        return WRONG_USAGE(error, "%s has no use for \"%s\"", command->name, operands[1]);

    if (count == 1 && command->flag_groups & TASK_FLAGS)
        return WRONG_USAGE(error, "%s needs an INPUT", command->name);

    request->model_path = operands[0];
    request->job.inputs = (const char *const *)operands + 1;
    request->job.input_count = count - 1;
    return LEAT_OK;
}

static leat_status check_rivals(const cli_request *request, leat_error *error) {
    const struct {
        bool are_both_given;
        const char *choice;
    } rivals[] = {
        {request->has_header && request->has_no_header, "--header or --no-header"},
        {request->job.resume && request->job.restart, "--resume or --restart"},
        {request->query && request->query_column, "--query or --query-column"},
        {request->prompt && request->prompt_name, "--prompt or --prompt-name"},
        {request->has_images && request->has_texts, "--images or --texts"},
        {request->model.normalize && request->no_normalize, "--normalize or --no-normalize"},
        {request->model.sigmoid && request->no_sigmoid, "--sigmoid or --no-sigmoid"},
        {request->json && request->dot, "--json or --dot"},
        {request->dims.count > 0 && request->job.input_count > 0, "inputs or --dim"},
    };
    for (size_t i = 0; i < COUNT_OF(rivals); i++)
        if (rivals[i].are_both_given)
            return WRONG_USAGE(error, "give %s, not both", rivals[i].choice);
    return LEAT_OK;
}

static leat_status check_flags(const cli_command *command, const cli_request *request,
                               leat_error *error) {
    if (command->flag_groups & OUTPUT_FLAGS && !request->job.output)
        return WRONG_USAGE(error, "%s needs --output OUTPUT", command->name);
    if (command == &pack_command && strcmp(request->job.output, "-") == 0)
        return WRONG_USAGE(error, "a pack cannot go to standard output; expected a file");
    bool pools_by_mask =
        request->model.pooling != LEAT_POOLING_NONE && request->model.pooling != LEAT_POOLING_FIRST;
    if (command == &pack_command && request->job.mask && !pools_by_mask)
        return WRONG_USAGE(error, "a pack has a use for --mask only with --pool mean, last or max");
    if (command != &bench_command && request->precision.is_all)
        return WRONG_USAGE(
            error,
            "--precision all is for `leat bench`, which compares them; %s takes one precision",
            command->name);
    if (request->job.trace_file && strcmp(request->job.trace_file, request->job.output) == 0)
        return WRONG_USAGE(error, "\"%s\" is both the output and the trace", request->job.output);
    if (command == &classify_command && request->model.softmax && request->model.sigmoid)
        return WRONG_USAGE(error, "give --softmax or --sigmoid, not both");
    return check_rivals(request, error);
}

static void complete_options(cli_request *request) {
    leat_job_model_options *model = &request->model;
    model->size = sizeof *model;
    model->plugins = request->plugins.items;
    model->plugin_count = request->plugins.count;
    model->weight_files = request->weight_files.items;
    model->weight_file_count = request->weight_files.count;
    model->outputs = request->outputs.items;
    model->output_count = request->outputs.count;
    model->precision = request->precision.one;
    model->pooling_mask = request->job.mask;
    model->image_mean = request->image_mean.items;
    model->image_mean_count = request->image_mean.count;
    model->image_deviation = request->image_deviation.items;
    model->image_deviation_count = request->image_deviation.count;
    model->placements = request->placements.items;
    model->placement_count = request->placements.count;
    model->kernel_files = request->kernel_files.items;
    model->kernel_file_count = request->kernel_files.count;
    model->tvm_libraries = request->tvm_libraries.items;
    model->tvm_library_count = request->tvm_libraries.count;
    model->tvm_functions = request->tvm_functions.items;
    model->tvm_function_count = request->tvm_functions.count;

    leat_job_options *job = &request->job;
    job->size = sizeof *job;
    job->kept_columns = request->kept_columns.items;
    job->kept_column_count = request->kept_columns.count;
    job->header = request->has_header      ? LEAT_HEADER_PRESENT
                  : request->has_no_header ? LEAT_HEADER_ABSENT
                                           : LEAT_HEADER_UNKNOWN;
    job->keep_going |= job->max_failures > 0;
    job->shard_index = request->shard.index;
    job->shard_count = request->shard.count;
}

leat_status parse_request(const cli_command *command, char **words, cli_request *request,
                          leat_error *error) {
    request->seconds = DEFAULT_SECONDS;
    size_t operand_count = 0; /* they gather at the front of `words` */
    bool flags_ended = false;
    leat_status status = LEAT_OK;

    for (char **next = words; status == LEAT_OK && *next;) {
        const char *word = *next;
        if (flags_ended || word[0] != '-' || !word[1]) {
            words[operand_count++] = *next++;
        } else if (strcmp(word, "--") == 0) {
            flags_ended = true;
            next++;
        } else {
            status = take_flag(command, &next, request, error);
        }
    }
    if (status != LEAT_OK || request->help)
        return status;

    complete_options(request);
    status = take_operands(command, words, operand_count, request, error);
    return status == LEAT_OK ? check_flags(command, request, error) : status;
}

void request_deinit(cli_request *request) {
    free(request->outputs.items);
    free(request->weight_files.items);
    free(request->plugins.items);
    free(request->tvm_libraries.items);
    free(request->placements.items);
    free(request->kernel_files.items);
    free(request->tvm_functions.items);
    free(request->columns.items);
    free(request->kept_columns.items);
}
