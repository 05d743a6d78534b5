#include "jobs/files/sources.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/sizes.h"
#include "base/spelling.h"
#include "base/table.h"
#include "graph/formats/common/sniff.h"
#include "jobs/files/npy_header.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ARROW_START "ARROW1"

enum {
    SNIFFED_BYTES = 64
};

typedef struct collector {
    leat_sources *sources;
    const leat_model *model;
    const leat_job_options *job;
    const char *input;
    leat_table arguments; /* so far */
    leat_error *error;
} collector;

/* ---- NAME=FILE ---- */

static bool is_pattern(const char *path) {
    return strpbrk(path, "*?[") && access(path, F_OK) != 0;
}

static bool exists(const char *path) {
    return access(path, F_OK) == 0 || strcmp(path, LEAT_STANDARD_STREAM) == 0;
}

/* The '=' after the longest input name that starts `argument`, or NULL. Names may hold '=' too. */
static const char *after_input_name(const leat_model *model, const char *argument) {
    const char *found = NULL;
    for (size_t i = 0; i < leat_model_input_count(model); i++) {
        const char *name = leat_model_input(model, i)->name;
        size_t length = strlen(name);
        if (strncmp(argument, name, length) == 0 && argument[length] == '=' &&
            (!found || argument + length > found))
            found = argument + length;
    }
    return found;
}

/* The '=' of NAME=FILE, or NULL for a plain path, which may hold '=' ("day=7/x.npy"). Where neither
 * reading can succeed, this picks the one whose error names the likelier mistake. */
static const char *find_separator(const leat_model *model, const char *argument) {
    const char *equals = after_input_name(model, argument);
    if (equals)
        return exists(equals + 1) || !exists(argument) ? equals : NULL;

    equals = strchr(argument, '=');
    return equals && exists(equals + 1) && !exists(argument) ? equals : NULL;
}

static leat_status find_input(collector *state, const char *name) {
    leat_choices choices = {.given = name};
    for (size_t i = 0; i < leat_model_input_count(state->model); i++) {
        state->input = leat_model_input(state->model, i)->name;
        if (strcmp(name, state->input) == 0)
            return LEAT_OK;
        leat_choices_add(&choices, state->input);
    }
    return LEAT_FAIL(state->error, LEAT_INVALID_ARGUMENT, "the model has no input \"%s\"; %s", name,
                     leat_choices_phrase(&choices).chars);
}

/* ---- One file ---- */

static leat_file_kind kind_by_content(const uint8_t *start) {
    if (memcmp(start, LEAT_NPY_MAGIC, strlen(LEAT_NPY_MAGIC)) == 0)
        return LEAT_FILE_NPY;
    if (memcmp(start, "PK", 2) == 0 && start[2] < '\t')
        return LEAT_FILE_NPZ;
    if (memcmp(start, LEAT_PARQUET_START, strlen(LEAT_PARQUET_START)) == 0)
        return LEAT_FILE_PARQUET;
    if (memcmp(start, ARROW_START, sizeof ARROW_START) == 0)
        return LEAT_FILE_ARROW;
    return memcmp(start + 4, "\0\0\0\0{", 5) == 0 ? LEAT_FILE_SAFETENSORS : LEAT_FILE_UNKNOWN;
}

static leat_status recognise(leat_source *source, leat_error *error) {
    uint8_t start[SNIFFED_BYTES] = {0};
    size_t start_bytes = leat_min_size(source->size_bytes, sizeof start);
    leat_file *file;
    LEAT_TRY(leat_file_open(source->path, &file, error));
    leat_status status = leat_file_read(file, 0, start, start_bytes, error);
    leat_file_close(file);
    LEAT_TRY(status);

    if (kind_by_content(start) != LEAT_FILE_UNKNOWN && !source->converter) {
        source->kind = kind_by_content(start);
        return LEAT_OK;
    }
    if (!leat_kind_is_tensors(source->kind))
        return LEAT_OK;

    const char *kind = leat_sniff((leat_bytes){start, start_bytes});
    return LEAT_FAIL(error, LEAT_MALFORMED,
                     "cannot read \"%s\": it is %s; expected a .npy, .npz or .safetensors file",
                     source->path,
                     start_bytes == 0 ? "empty"
                     : kind           ? kind
                                      : "of another format");
}

static const leat_job_converter *find_converter(const collector *state, const char *path) {
    const leat_job_converter *converter = state->job->converter;
    return converter && leat_has_extension(path, converter->extension) ? converter : NULL;
}

static bool takes_lines(const collector *state) {
    return state->job->encoder && state->job->encoder->takes_lines;
}

static leat_file_kind kind_by_name(const collector *state, const char *path) {
    if (find_converter(state, path))
        return LEAT_FILE_JSON_LINES;
    leat_file_kind kind = leat_kind_by_name(path, NULL);
    bool says_nothing = kind == LEAT_FILE_UNKNOWN || strcmp(path, LEAT_STANDARD_STREAM) == 0;
    if (!says_nothing || !state->job->encoder)
        return kind;
    return takes_lines(state) ? LEAT_FILE_LINES : LEAT_FILE_UNKNOWN;
}

static leat_status add_member(collector *state, const char *path) {
    return LEAT_APPEND(state->sources->members, path) ? LEAT_OK : leat_out_of_memory(state->error);
}

static leat_status add_file(collector *state, const char *path) {
    leat_source source = {leat_region_string(&state->sources->region, path, strlen(path)),
                          state->input,
                          kind_by_name(state, path),
                          .is_pipe = true,
                          .converter = find_converter(state, path),
                          .encoding = state->job->encoding};
    if (!source.path)
        return leat_out_of_memory(state->error);

    struct stat facts = {0};
    bool is_standard_input = strcmp(path, LEAT_STANDARD_STREAM) == 0;
    if ((is_standard_input ? fstat(STDIN_FILENO, &facts) : stat(path, &facts)) != 0)
        return leat_file_error(state->error, errno, "open", path);
    if (S_ISREG(facts.st_mode))
        source.id = leat_file_id_of(&facts);

    if (!is_standard_input && (S_ISREG(facts.st_mode) || S_ISDIR(facts.st_mode))) {
        source.is_pipe = false;
        source.size_bytes = (size_t)facts.st_size;
        source.modified_ns = facts.st_mtim.tv_sec * LEAT_NS_PER_SECOND + facts.st_mtim.tv_nsec;
        LEAT_TRY(recognise(&source, state->error));
        if (leat_takes_files(state->job) && source.kind == LEAT_FILE_LINES &&
            !leat_is_named_as_lines(path))
            return add_member(state, source.path);
    } else if (leat_kind_is_tensors(source.kind) || leat_kind_is_table(source.kind) ||
               source.converter) {
        return LEAT_FAIL(state->error, LEAT_IO_ERROR,
                         "cannot open \"%s\": it is a pipe or device; expected a regular file",
                         path);
    }
    return LEAT_APPEND(state->sources->files, source) ? LEAT_OK : leat_out_of_memory(state->error);
}

/* ---- Arguments ---- */

static leat_status add_path(collector *state, const char *path) {
    struct stat facts;
    bool is_folder = stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
    if (!is_folder && !is_pattern(path))
        return add_file(state, path);

    leat_paths shards = {0};
    bool are_members;
    leat_status status = leat_find_shards(path, state->job, &state->sources->region, &shards,
                                          &state->sources->passed, &are_members, state->error);
    for (size_t i = 0; status == LEAT_OK && i < shards.count; i++)
        status = (are_members ? add_member : add_file)(state, shards.items[i]);
    leat_free(shards.items);
    return status;
}

static leat_status add_argument(collector *state, const char *argument) {
    if (leat_table_find(&state->arguments, argument, strlen(argument)))
        return LEAT_FAIL(state->error, LEAT_INVALID_ARGUMENT, "\"%s\" is given twice", argument);
    if (!leat_table_put(&state->arguments, argument, strlen(argument), state))
        return leat_out_of_memory(state->error);

    const char *equals = state->job->encoder ? NULL : find_separator(state->model, argument);
    state->input = NULL;
    if (!equals)
        return add_path(state, argument);

    const char *name =
        leat_region_string(&state->sources->region, argument, (size_t)(equals - argument));
    LEAT_TRY(name ? find_input(state, name) : leat_out_of_memory(state->error));
    return add_path(state, equals + 1);
}

/* Its size is their count, and its path the first argument. */
static leat_status list_members(leat_sources *sources, const char *path, leat_error *error) {
    if (sources->files.count > 0)
        return LEAT_FAIL(
            error, LEAT_INVALID_ARGUMENT,
            "\"%s\" is one record, and \"%s\" has rows; expected files of one kind, so "
            "give a folder or a narrower glob",
            sources->members.items[0], sources->files.items[0].path);
    leat_source list = {path, .kind = LEAT_FILE_MEMBERS, .size_bytes = sources->members.count};
    return LEAT_APPEND(sources->files, list) ? LEAT_OK : leat_out_of_memory(error);
}

leat_status leat_sources_init(leat_sources *sources, const leat_model *model,
                              const leat_job_options *job, leat_error *error) {
    *sources = (leat_sources){0};
    collector state = {sources, model, job, .error = error};
    leat_source table = {LEAT_TABLE_NAME, .kind = LEAT_FILE_ARROW_STREAM, .is_pipe = true,
                         .table = job->input_table};
    if (table.table && !LEAT_APPEND(sources->files, table))
        return leat_out_of_memory(error);

    leat_status status = LEAT_OK;
    for (size_t i = 0; status == LEAT_OK && i < job->input_count; i++)
        status = job->inputs && job->inputs[i] ? add_argument(&state, job->inputs[i])
                                               : LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                                                           "input %zu is NULL; expected a path", i);
    leat_table_deinit(&state.arguments);
    LEAT_TRY(status);
    return sources->members.count > 0 ? list_members(sources, job->inputs[0], error) : LEAT_OK;
}

void leat_sources_deinit(leat_sources *sources) {
    leat_free(sources->files.items);
    leat_free(sources->members.items);
    leat_free(sources->passed.items);
    leat_region_deinit(&sources->region);
}

leat_status leat_blame_source(const leat_source *source, leat_status status, leat_error *error) {
    if (status != LEAT_OK && status != LEAT_CANCELLED && status != LEAT_TIMED_OUT)
        leat_error_prefix(error, "cannot read \"%s\"", source->path);
    return status;
}
