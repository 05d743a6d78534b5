#include "jobs/files/search.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "graph/formats/common/paths.h"
#include "jobs/files/kinds.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>

leat_status leat_search_add(leat_search *state, leat_paths *list, const char *path) {
    return path && LEAT_APPEND(*list, path) ? LEAT_OK : leat_out_of_memory(state->error);
}

/* ---- Names ---- */

const char *leat_file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Spark and others leave _SUCCESS, _temporary and .part-0.crc beside their shards; but _day=2 is a
 * partition. */
bool leat_is_hidden(const char *name) {
    return name[0] == '.' || (name[0] == '_' && !strchr(name, '=')) ||
           leat_has_extension(name, LEAT_FAILURES_SUFFIX) ||
           leat_has_extension(name, LEAT_PATHS_SUFFIX);
}

static bool is_readable(const leat_job_options *job, const char *path) {
    return leat_kind_by_name(path, NULL) != LEAT_FILE_UNKNOWN ||
           leat_is_named_as_member(job, path) ||
           (job->converter && leat_has_extension(path, job->converter->extension)) ||
           (job->encoder && job->encoder->takes_lines && leat_is_named_as_lines(path));
}

/* ---- Folders ---- */

static bool is_folder(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

/* Delta Lake, Hudi and Iceberg keep the files of rows that have been changed or deleted. */
static bool is_log_of_versions(const leat_job_options *job, const char *name) {
    static const char ending[] = ".metadata.json";
    if (!leat_has_extension(name, ending))
        return strcmp(name, "_delta_log") == 0 || strcmp(name, ".hoodie") == 0;

    leat_phrase described = {0}; /* a picture may have such a file of its own */
    leat_phrase_append(&described, "%.*s", (int)(strlen(name) - strlen(ending)), name);
    return !leat_is_named_as_member(job, described.chars);
}

/* Whether the path's last steps match the pattern. */
static bool ends_like(const char *path, const char *pattern) {
    for (const char *at = path; at; at = strchr(at, '/')) {
        at += *at == '/';
        if (fnmatch(pattern, at, FNM_PATHNAME | FNM_PERIOD) == 0)
            return true;
    }
    return false;
}

static leat_status add_entry(leat_search *state, const char *folder, const char *name) {
    if (is_log_of_versions(state->job, name))
        return LEAT_FAIL(state->error, LEAT_UNSUPPORTED,
                         "\"%s\" has \"%s\", so it is a table with versions, whose files hold "
                         "deleted rows too; export one version, or choose the shards with a glob",
                         folder, name);
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0 ||
        leat_has_extension(name, LEAT_STAGING_SUFFIX))
        return LEAT_OK;

    const char *path = leat_path_in(state->region, folder, name);
    if (!path)
        return leat_out_of_memory(state->error);

    /* Among pictures an underscore hides nothing: cameras give names such as _DSC1.JPG. */
    bool is_shown =
        !leat_is_hidden(name) ||
        (name[0] == '_' && (state->has_members || leat_is_named_as_member(state->job, name)));
    if (is_shown && is_folder(path))
        return leat_search_add(state, &state->folders, path);
    if (is_shown && state->ending)
        return ends_like(path, state->ending) ? leat_search_add(state, state->shards, path)
                                              : LEAT_OK;
    return leat_search_add(
        state, is_shown && is_readable(state->job, path) ? state->shards : state->passed, path);
}

/* A link to a part of the tree would repeat its records, perhaps for ever. */
static leat_status check_is_new(const leat_search *state, const struct stat *facts,
                                const char *path) {
    leat_file_id id = leat_file_id_of(facts);
    const char *other = leat_table_find(&state->met, &id, sizeof id);
    if (!other)
        return LEAT_OK;
    return LEAT_FAIL(state->error, LEAT_INVALID_ARGUMENT,
                     "\"%s\" and \"%s\" are one %s, whose records would be read twice; choose the "
                     "shards with a glob",
                     other, path, S_ISDIR(facts->st_mode) ? "folder" : "file");
}

static leat_status note_path(leat_search *state, const struct stat *facts, const char *path) {
    leat_file_id *id = leat_region_alloc(state->region, 1, sizeof *id);
    if (id)
        *id = leat_file_id_of(facts);
    return id && leat_table_put(&state->met, id, sizeof *id, (void *)path)
               ? LEAT_OK
               : leat_out_of_memory(state->error);
}

static leat_status note_listing(leat_search *state, DIR *folder, const char *path) {
    struct stat facts;
    if (fstat(dirfd(folder), &facts) != 0)
        return leat_file_error(state->error, errno, "read", path);
    LEAT_TRY(check_is_new(state, &facts, path));
    return note_path(state, &facts, path);
}

static leat_status list_folder(leat_search *state, const char *path) {
    DIR *folder = opendir(path);
    if (!folder)
        return leat_file_error(state->error, errno, "open", path);

    leat_status status = note_listing(state, folder, path);
    const struct dirent *entry;
    while (status == LEAT_OK && (errno = 0, entry = readdir(folder)))
        status = add_entry(state, path, entry->d_name);
    if (status == LEAT_OK && errno != 0)
        status = leat_file_error(state->error, errno, "read", path);
    closedir(folder);
    return status;
}

static leat_status list_folders(leat_search *state, size_t first) {
    for (size_t i = first; i < state->folders.count; i++)
        LEAT_TRY(list_folder(state, state->folders.items[i]));
    return LEAT_OK;
}

/* ---- Globs ---- */

/* Left to itself, glob passes over a folder that it cannot read, and so over its records. */
static int stops_glob(const char *folder, int errno_value) {
    (void)folder;
    return errno_value != ENOENT && errno_value != ENOTDIR;
}

static leat_status add_match(leat_search *state, const char *match) {
    const char *path = leat_region_string(state->region, match, strlen(match));
    if (!is_folder(match))
        return leat_search_add(state, state->shards, path);
    if (leat_has_extension(match, LEAT_STAGING_SUFFIX))
        return LEAT_OK;
    return leat_search_add(
        state, leat_is_hidden(leat_file_name(match)) ? state->passed : &state->folders, path);
}

static leat_status add_matches(leat_search *state, const char *pattern) {
    glob_t matches = {0};
    int result = glob(pattern, GLOB_NOSORT, stops_glob, &matches);
    leat_status status = result == GLOB_NOSPACE ? leat_out_of_memory(state->error) : LEAT_OK;
    if (result == GLOB_ABORTED)
        status = leat_file_error(state->error, errno, "read a folder of", pattern);
    for (size_t i = 0; status == LEAT_OK && i < matches.gl_pathc; i++)
        status = add_match(state, matches.gl_pathv[i]);
    globfree(&matches);
    return status;
}

/* Two stars as a whole step stand for any number of folders, where glob would take them for one. */
static const char *find_two_stars(const char *pattern) {
    for (const char *at = pattern; (at = strstr(at, "**")); at++)
        if ((at == pattern || at[-1] == '/') && (at[2] == '/' || !at[2]))
            return at;
    return NULL;
}

static leat_status add_pattern(leat_search *state, const char *pattern) {
    const char *stars = find_two_stars(pattern);
    if (!stars)
        return add_matches(state, pattern);

    const char *ending = stars + strlen("**") + (stars[2] == '/');
    if (find_two_stars(ending))
        return LEAT_FAIL(state->error, LEAT_UNSUPPORTED,
                         "\"%s\" has ** more than once; expected it once at most", pattern);
    state->ending = *ending ? ending : NULL;

    const char *start = stars > pattern
                            ? leat_region_string(state->region, pattern, (size_t)(stars - pattern))
                            : "./";
    return start ? add_matches(state, start) : leat_out_of_memory(state->error);
}

/* ---- Both ---- */

leat_status leat_search_run(leat_search *state, const char *folder_or_glob) {
    LEAT_TRY(is_folder(folder_or_glob) ? leat_search_add(state, &state->folders, folder_or_glob)
                                       : add_pattern(state, folder_or_glob));
    return list_folders(state, 0);
}

leat_status leat_search_hidden_folders(leat_search *state, size_t first_passed) {
    leat_paths *passed = state->passed;
    size_t first_folder = state->folders.count, end = passed->count;
    passed->count = first_passed;
    for (size_t i = first_passed; i < end; i++) {
        const char *path = passed->items[i];
        bool is_shown = leat_file_name(path)[0] == '_' && is_folder(path);
        LEAT_TRY(leat_search_add(state, is_shown ? &state->folders : passed, path));
    }
    return list_folders(state, first_folder);
}

/* As latest.csv may lead to part-3.csv. Two links to one file elsewhere are how a cache keeps two
 * shards that happen to be equal. */
leat_status leat_search_check_links(leat_search *state, size_t first_shard) {
    struct stat facts;
    leat_paths *links = &state->links;
    for (size_t i = first_shard; i < state->shards->count; i++) {
        const char *path = state->shards->items[i];
        if (lstat(path, &facts) == 0)
            LEAT_TRY(S_ISLNK(facts.st_mode) ? leat_search_add(state, links, path)
                                            : note_path(state, &facts, path));
    }

    for (size_t i = 0; i < links->count; i++)
        if (stat(links->items[i], &facts) == 0)
            LEAT_TRY(check_is_new(state, &facts, links->items[i]));
    return LEAT_OK;
}

void leat_search_deinit(leat_search *state) {
    leat_free(state->folders.items);
    leat_free(state->links.items);
    leat_table_deinit(&state->met);
}
