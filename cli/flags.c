/* Not getopt_long: it takes any unique prefix of a flag, so each new flag could break a script. */
#include "cli/flags.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WRONG_USAGE(error, ...) leat_error_set(error, LEAT_INVALID_ARGUMENT, __VA_ARGS__)

enum {
    DEFAULT_SECONDS = 2,
    MOST_SECONDS = 86400,
    HELP_COLUMN = 24,
};

/* ---- Values ---- */

static bool parse_whole(const char *text, int64_t least, int64_t most, int64_t *number) {
    char *end;
    errno = 0;
    *number = strtoll(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && !errno && *number >= least && *number <= most;
}

static leat_status set_output(cli_request *request, char *value, leat_error *error) {
    if (request->output)
        return WRONG_USAGE(error, "--output is given twice; a .npz file takes all the outputs");
    request->output = value;
    return LEAT_OK;
}

static leat_status set_threads(cli_request *request, char *value, leat_error *error) {
    int64_t count;
    if (!parse_whole(value, 1, LEAT_MAX_THREADS, &count))
        return WRONG_USAGE(error, "--threads is \"%s\"; expected a whole number from 1 to %d",
                           value, LEAT_MAX_THREADS);
    request->threads = (size_t)count;
    return LEAT_OK;
}

static leat_status set_memory(cli_request *request, char *value, leat_error *error) {
    return leat_job_parse_size("--memory", value, &request->memory_bytes, error);
}

static leat_status append(word_list *list, const char *word, leat_error *error) {
    const char **items = realloc(list->items, (list->count + 1) * sizeof *items);
    if (!items)
        return leat_error_set(error, LEAT_OUT_OF_MEMORY, "out of memory");
    list->items = items;
    list->items[list->count++] = word;
    return LEAT_OK;
}

static leat_status add_outputs(cli_request *request, char *value, leat_error *error) {
    if (!value[0] || value[0] == ',' || value[strlen(value) - 1] == ',' || strstr(value, ",,"))
        return WRONG_USAGE(error, "--outputs is \"%s\"; expected names of values, such as a,b",
                           value);

    leat_status status = LEAT_OK;
    while (status == LEAT_OK && value)
        status = append(&request->outputs, strsep(&value, ","), error);
    return status;
}

static leat_status add_weights(cli_request *request, char *value, leat_error *error) {
    return append(&request->weight_files, value, error);
}

static leat_status add_plugin(cli_request *request, char *value, leat_error *error) {
    return append(&request->plugins, value, error);
}

static leat_status add_dim(cli_request *request, char *value, leat_error *error) {
    char *equals = strrchr(value, '=');
    int64_t size;
    if (!equals || equals == value || !parse_whole(equals + 1, 0, INT64_MAX, &size))
        return WRONG_USAGE(error, "--dim is \"%s\"; expected NAME=SIZE, such as batch=64", value);
    if (request->dim_count == MOST_DIM_SETTINGS)
        return WRONG_USAGE(error, "--dim is given more than %d times", MOST_DIM_SETTINGS);

    *equals = '\0';
    request->dims[request->dim_count++] = (dim_setting){value, size};
    return LEAT_OK;
}

static leat_status set_seconds(cli_request *request, char *value, leat_error *error) {
    char *end;
    request->seconds = strtod(value, &end);
    if (end != value && !*end && request->seconds >= 0 && request->seconds <= MOST_SECONDS)
        return LEAT_OK;
    return WRONG_USAGE(error, "--seconds is \"%s\"; expected a number from 0 to %d", value,
                       MOST_SECONDS);
}

/* ---- Flags ---- */

typedef struct cli_flag {
    unsigned bit;
    char letter; /* or 0 */
    const char *name;
    const char *value_name; /* NULL for a switch, which has no `set` either */
    leat_status (*set)(cli_request *request, char *value, leat_error *error);
    const char *help;
} cli_flag;

static const cli_flag flags[] = {
    {FLAG_OUTPUT, 'o', "--output", "OUTPUT", set_output, "the .npy or .npz file to write"},
    {FLAG_THREADS, 0, "--threads", "N", set_threads, "workers (default: one for each usable CPU)"},
    {FLAG_MEMORY, 0, "--memory", "SIZE", set_memory, "a budget for weights and runs, such as 2G"},
    {FLAG_OUTPUTS, 0, "--outputs", "A,B", add_outputs, "the values to compute, inner ones too"},
    {FLAG_WEIGHTS, 0, "--weights", "FILE", add_weights, "a .safetensors file; may repeat"},
    {FLAG_PLUGIN, 0, "--plugin", "FILE", add_plugin, "a shared library of operators; may repeat"},
    {FLAG_DIM, 0, "--dim", "NAME=SIZE", add_dim, "a free dimension of made-up inputs; may repeat"},
    {FLAG_SECONDS, 0, "--seconds", "S", set_seconds, "how long to measure for (default: 2)"},
    {FLAG_JSON, 0, "--json", NULL, NULL, "print JSON"},
    {FLAG_DOT, 0, "--dot", NULL, NULL, "print the optimised graph, for Graphviz"},
    {FLAG_HELP, 'h', "--help", NULL, NULL, "print this text"},
};

static bool takes(const cli_command *command, const cli_flag *flag) {
    return ((command->flags | FLAG_HELP) & flag->bit) != 0;
}

void print_flags(const cli_command *command) {
    for (const cli_flag *flag = flags; flag < flags + COUNT_OF(flags); flag++) {
        if (!takes(command, flag))
            continue;
        int width = flag->letter ? printf("  -%c, ", flag->letter) : printf("      ");
        width += printf("%s %s", flag->name, flag->value_name ? flag->value_name : "");
        printf("%*s%s\n", HELP_COLUMN - width, "", flag->help);
    }
}

/* The flag that `word` spells, or NULL. `value` is what is joined to it: --name=value, -nvalue. */
static const cli_flag *find_flag(char *word, char **value) {
    for (const cli_flag *flag = flags; flag < flags + COUNT_OF(flags); flag++) {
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

/* Reads the flag at `*next` with its value, and moves past them. */
static leat_status take_flag(const cli_command *command, char ***next, cli_request *request,
                             leat_error *error) {
    char *word = *(*next)++;
    char *value;
    const cli_flag *flag = find_flag(word, &value);
    if (!flag || !takes(command, flag))
        return WRONG_USAGE(error, "%s has no flag \"%s\"", command->name, word);

    request->flags |= flag->bit;
    if (!flag->set)
        return value ? WRONG_USAGE(error, "%s takes no value", flag->name) : LEAT_OK;
    if (!value && !**next)
        return WRONG_USAGE(error, "%s needs its %s", flag->name, flag->value_name);
    return flag->set(request, value ? value : *(*next)++, error);
}

static leat_status check_flags(const cli_command *command, const cli_request *request,
                               leat_error *error) {
    for (const cli_flag *flag = flags; flag < flags + COUNT_OF(flags); flag++)
        if (command->required_flags & ~request->flags & flag->bit)
            return WRONG_USAGE(error, "%s needs %s %s", command->name, flag->name,
                               flag->value_name);

    if (request->flags & FLAG_JSON && request->flags & FLAG_DOT)
        return WRONG_USAGE(error, "give --json or --dot, not both");
    if (request->dim_count > 0 && request->input_count > 0)
        return WRONG_USAGE(error, "give inputs or --dim, not both");
    return LEAT_OK;
}

/* ---- The whole line ---- */

static leat_status take_operands(const cli_command *command, char *const *operands, size_t count,
                                 cli_request *request, leat_error *error) {
    if (!command->takes_model)
        return count ? WRONG_USAGE(error, "%s has no use for \"%s\"", command->name, operands[0])
                     : LEAT_OK;
    if (count == 0)
        return WRONG_USAGE(error, "%s needs a MODEL", command->name);

    request->model = operands[0];
    request->inputs = (const char *const *)operands + 1;
    request->input_count = count - 1;
    return LEAT_OK;
}

leat_status parse_request(const cli_command *command, char **words, cli_request *request,
                          leat_error *error) {
    *request = (cli_request){.seconds = DEFAULT_SECONDS};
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
    if (status != LEAT_OK || request->flags & FLAG_HELP)
        return status;

    status = take_operands(command, words, operand_count, request, error);
    return status == LEAT_OK ? check_flags(command, request, error) : status;
}

void request_deinit(cli_request *request) {
    free(request->outputs.items);
    free(request->weight_files.items);
    free(request->plugins.items);
}
