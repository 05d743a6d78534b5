#include "jobs/overwrite.h"

#include "base/draft.h"
#include "kernels/users.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* A file that the job will write or remove. */
typedef struct target {
    const char *role, *path;
    leat_file_id id;      /* of the file; or, while there is none, of its folder */
    const char *new_name; /* within that folder; or NULL */
} target;

typedef struct inquiry {
    LEAT_LIST_OF(target) targets;
    leat_region region;
    leat_error *error;
} inquiry;

static bool are_one(leat_file_id a, leat_file_id b) {
    return a.device == b.device && a.inode == b.inode;
}

/* NULL when memory runs out. */
static char *join(inquiry *state, const char *start, const char *ending) {
    char *path = leat_region_alloc(&state->region, strlen(start) + strlen(ending) + 1, 1);
    if (path)
        stpcpy(stpcpy(path, start), ending);
    return path;
}

/* ---- What is written ---- */

static leat_status add(inquiry *state, target added) {
    for (size_t i = 0; i < state->targets.count; i++) {
        const target *other = &state->targets.items[i];
        if (are_one(other->id, added.id) &&
            (!added.new_name || (other->new_name && strcmp(other->new_name, added.new_name) == 0)))
            return LEAT_FAIL(state->error, LEAT_INVALID_ARGUMENT, "\"%s\" is both %s and %s",
                             added.path, other->role, added.role);
    }
    return LEAT_APPEND(state->targets, added) ? LEAT_OK : leat_out_of_memory(state->error);
}

/* A pipe or device loses nothing, and whoever writes a bad path will say what is wrong with it. */
static leat_status add_path(inquiry *state, const char *role, const char *path) {
    struct stat facts;
    leat_draft draft;
    if (stat(path, &facts) == 0)
        return S_ISREG(facts.st_mode)
                   ? add(state, (target){role, path, .id = leat_file_id_of(&facts)})
                   : LEAT_OK;
    if (leat_draft_aim(&draft, path, NULL) != LEAT_OK)
        return LEAT_OK;

    char *slash = strrchr(draft.target, '/'), *start = slash ? slash + 1 : draft.target;
    const char *name = join(state, start, "");
    if (!name)
        return leat_out_of_memory(state->error);
    *start = '\0';
    return stat(slash ? draft.target : ".", &facts) == 0
               ? add(state, (target){role, path, leat_file_id_of(&facts), name})
               : LEAT_OK;
}

/* What an earlier job left there will be overwritten or removed. */
static leat_status add_staged(inquiry *state, const char *output) {
    leat_draft draft;
    if (leat_draft_aim(&draft, output, NULL) != LEAT_OK)
        return LEAT_OK;
    const char *path = join(state, draft.target, LEAT_STAGING_SUFFIX);
    if (!path)
        return leat_out_of_memory(state->error);

    DIR *folder = opendir(path);
    leat_status status = LEAT_OK;
    for (const struct dirent *entry; status == LEAT_OK && folder && (entry = readdir(folder));) {
        struct stat facts;
        if (fstatat(dirfd(folder), entry->d_name, &facts, 0) == 0 && S_ISREG(facts.st_mode))
            status = add(state, (target){"a file in", path, .id = leat_file_id_of(&facts)});
    }
    if (folder)
        closedir(folder);
    return status;
}

static leat_status add_output(inquiry *state, const leat_job_options *options) {
    const char *output = options->output;
    struct stat facts;
    if (strcmp(output, LEAT_STANDARD_STREAM) == 0)
        return fstat(STDOUT_FILENO, &facts) == 0 && S_ISREG(facts.st_mode)
                   ? add(state, (target){"the output", output, .id = leat_file_id_of(&facts)})
                   : LEAT_OK;

    const char *failures = join(state, output, LEAT_FAILURES_SUFFIX);
    const char *paths = join(state, output, LEAT_PATHS_SUFFIX);
    if (!failures || !paths)
        return leat_out_of_memory(state->error);
    LEAT_TRY(add_path(state, "the output", output));
    LEAT_TRY(add_path(state, "the list of failed records", failures));
    if (leat_lists_paths(options))
        LEAT_TRY(add_path(state, "the list of paths", paths));
    return add_staged(state, output);
}

/* ---- What is read ---- */

static leat_status check(const inquiry *state, leat_file_id id, const char *role,
                         const char *path) {
    for (size_t i = 0; i < state->targets.count; i++) {
        const target *written = &state->targets.items[i];
        if (!written->new_name && are_one(written->id, id))
            return LEAT_FAIL(state->error, LEAT_INVALID_ARGUMENT,
                             "cannot write %s \"%s\": it is %s \"%s\", which the job reads; write "
                             "it elsewhere",
                             written->role, written->path, role, path);
    }
    return LEAT_OK;
}

static leat_status check_open(const inquiry *state, leat_file *const *files, size_t count,
                              const char *role) {
    struct stat facts;
    for (size_t i = 0; i < count; i++)
        if (fstat(files[i]->descriptor, &facts) == 0)
            LEAT_TRY(check(state, leat_file_id_of(&facts), role, files[i]->path));
    return LEAT_OK;
}

static leat_status check_paths(const inquiry *state, const char *const *paths, size_t count,
                               const char *role) {
    struct stat facts;
    for (size_t i = 0; i < count; i++)
        if (stat(paths[i], &facts) == 0)
            LEAT_TRY(check(state, leat_file_id_of(&facts), role, paths[i]));
    return LEAT_OK;
}

static leat_status check_graph(const inquiry *state, const leat_graph *graph) {
    for (size_t i = 0; i < graph->bodies.count; i++)
        LEAT_TRY(check_graph(state, graph->bodies.items[i]));
    return check_open(state, graph->files.items, graph->files.count, "the model's file");
}

static leat_status check_all(inquiry *state, const leat_feed *feed) {
    const leat_job_options *options = feed->options;
    if (!options->output_table)
        LEAT_TRY(add_output(state, options));
    if (options->manifest)
        LEAT_TRY(add_path(state, "the manifest", options->manifest));
    if (options->trace_file)
        LEAT_TRY(add_path(state, "the trace", options->trace_file));

    for (size_t i = 0; i < feed->sources.files.count; i++) {
        const leat_source *source = &feed->sources.files.items[i];
        LEAT_TRY(check(state, source->id, "the input", source->path));
    }

    const leat_paths *members = &feed->sources.members;
    LEAT_TRY(check_paths(state, members->items, members->count, "the input"));
    if (options->encoder)
        LEAT_TRY(check_paths(state, options->encoder->files, options->encoder->file_count,
                             "the model's file"));

    const leat_graph *graph = feed->engine->model->recipe.source;
    for (const leat_registry *registry = graph->registry; registry; registry = registry->first)
        LEAT_TRY(check_open(state, registry->files.items, registry->files.count, "the plugin"));
    return check_graph(state, graph);
}

leat_status leat_check_overwriting(const leat_feed *feed, leat_error *error) {
    inquiry state = {.error = error};
    leat_status status = check_all(&state, feed);
    leat_free(state.targets.items);
    leat_region_deinit(&state.region);
    return status;
}
