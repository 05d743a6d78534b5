#include "jobs/in/sources.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/sizes.h"
#include "base/spelling.h"
#include "base/table.h"
#include "graph/formats/sniff.h"
#include "jobs/npy_header.h"

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SNIFFED_BYTES = 64
};

typedef struct collector {
    leat_sources *sources;
    const leat_model *model;
    const leat_job_options *job;
    const char *input;
    struct stat output;   /* zeroed if there is none */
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

    if (kind_by_content(start) != LEAT_FILE_UNKNOWN) {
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
    return says_nothing && takes_lines(state) ? LEAT_FILE_LINES : kind;
}

static leat_status add_file(collector *state, const char *path, bool is_shard) {
    leat_source source = {leat_region_string(&state->sources->region, path, strlen(path)),
                          state->input, kind_by_name(state, path), .is_pipe = true,
                          .converter = find_converter(state, path)};
    if (!source.path)
        return leat_out_of_memory(state->error);

    struct stat facts = {0};
    if (strcmp(path, LEAT_STANDARD_STREAM) != 0 && stat(path, &facts) != 0)
        return leat_file_error(state->error, errno, "open", path);
    if (is_shard && facts.st_ino == state->output.st_ino && facts.st_dev == state->output.st_dev)
        return LEAT_FAIL(state->error, LEAT_INVALID_ARGUMENT,
                         "the output \"%s\" is among the shards of the input; write it elsewhere",
                         path);

    if (S_ISREG(facts.st_mode) || S_ISDIR(facts.st_mode)) {
        source.is_pipe = false;
        source.size_bytes = (size_t)facts.st_size;
        source.modified_ns = facts.st_mtim.tv_sec * LEAT_NS_PER_SECOND + facts.st_mtim.tv_nsec;
        LEAT_TRY(recognise(&source, state->error));
    } else if (leat_kind_is_tensors(source.kind) || source.converter) {
        return LEAT_FAIL(state->error, LEAT_IO_ERROR,
                         "cannot open \"%s\": it is a pipe or device; expected a regular file",
                         path);
    }
    return LEAT_APPEND(state->sources->files, source) ? LEAT_OK : leat_out_of_memory(state->error);
}

/* ---- Shards ---- */

static int by_path(const void *a, const void *b) {
    return strcmp(((const leat_source *)a)->path, ((const leat_source *)b)->path);
}

/* Spark and others leave files such as _SUCCESS and .part-0.crc beside their shards. */
static leat_status add_entry(collector *state, const char *folder, const char *name) {
    leat_file_kind kind = kind_by_name(state, name);
    if (name[0] == '.' || name[0] == '_' || name[0] == '-' || kind == LEAT_FILE_UNKNOWN ||
        (kind == LEAT_FILE_LINES && !leat_is_named_as_lines(name)))
        return LEAT_OK;

    char *path;
    leat_text text = {0};
    leat_text_append(&text, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name);
    LEAT_TRY(leat_text_finish(&text, &path, state->error));
    leat_status status = add_file(state, path, true);
    leat_free(path);
    return status;
}

static leat_status add_folder(collector *state, const char *path) {
    DIR *folder = opendir(path);
    if (!folder)
        return leat_file_error(state->error, errno, "open", path);

    leat_status status = LEAT_OK;
    const struct dirent *entry;
    while (status == LEAT_OK && (errno = 0, entry = readdir(folder)))
        status = add_entry(state, path, entry->d_name);
    if (status == LEAT_OK && errno != 0)
        status = leat_file_error(state->error, errno, "read", path);
    closedir(folder);
    return status;
}

/* Left to itself, glob passes over a folder that it cannot read, and so over its records. */
static int stops_glob(const char *folder, int errno_value) {
    (void)folder;
    return errno_value != ENOENT && errno_value != ENOTDIR;
}

static leat_status add_matches(collector *state, const char *pattern) {
    glob_t matches = {0};
    int result = glob(pattern, GLOB_NOSORT, stops_glob, &matches);
    leat_status status = result == GLOB_NOSPACE ? leat_out_of_memory(state->error) : LEAT_OK;
    if (result == GLOB_ABORTED)
        status = leat_file_error(state->error, errno, "read a folder of", pattern);
    for (size_t i = 0; status == LEAT_OK && i < matches.gl_pathc; i++)
        status = add_file(state, matches.gl_pathv[i], true);
    globfree(&matches);
    return status;
}

static leat_status add_path(collector *state, const char *path) {
    struct stat facts;
    bool is_folder = stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
    if (!is_folder && !is_pattern(path))
        return add_file(state, path, false);

    size_t first = state->sources->files.count;
    LEAT_TRY(is_folder ? add_folder(state, path) : add_matches(state, path));
    size_t count = state->sources->files.count - first;
    if (count == 0 && is_folder)
        return LEAT_FAIL(state->error, LEAT_NOT_FOUND,
                         "the folder \"%s\" has no shard; expected %s files", path,
                         state->job->encoder ? "text" : LEAT_EXTENSIONS);
    if (count == 0)
        return LEAT_FAIL(state->error, LEAT_NOT_FOUND, "no file matches \"%s\"", path);

    qsort(state->sources->files.items + first, count, sizeof(leat_source), by_path);
    return LEAT_OK;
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

leat_status leat_sources_init(leat_sources *sources, const leat_model *model,
                              const leat_job_options *job, leat_error *error) {
    *sources = (leat_sources){0};
    collector state = {sources, model, job, .error = error};
    if (job->output && stat(job->output, &state.output) != 0)
        state.output = (struct stat){0};

    leat_status status = LEAT_OK;
    for (size_t i = 0; status == LEAT_OK && i < job->input_count; i++)
        status = job->inputs && job->inputs[i] ? add_argument(&state, job->inputs[i])
                                               : LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                                                           "input %zu is NULL; expected a path", i);
    leat_table_deinit(&state.arguments);
    return status;
}

void leat_sources_deinit(leat_sources *sources) {
    leat_free(sources->files.items);
    leat_region_deinit(&sources->region);
}
