#include "jobs/files/shards.h"

#include "base/error.h"
#include "base/file.h"
#include "base/sizes.h"
#include "base/table.h"
#include "jobs/files/kinds.h"

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define DIGITS "0123456789"

typedef struct search {
    const leat_job_options *job;
    leat_region *region;
    leat_paths *shards, *passed;
    leat_paths folders; /* that are yet to be listed */
    leat_paths links;   /* among the shards */
    leat_table met;     /* the paths of listed folders and of other shards, by their leat_file_id */
    bool has_members;
    leat_error *error;
} search;

static leat_status add_to(search *state, leat_paths *list, const char *path) {
    return path && LEAT_APPEND(*list, path) ? LEAT_OK : leat_out_of_memory(state->error);
}

/* ---- Names ---- */

static const char *name_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Spark and others leave _SUCCESS, _temporary and .part-0.crc beside their shards; but _day=2 is a
 * partition. */
static bool is_hidden(const char *name) {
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

/* Of tables, archives and unfinished downloads; or none at all, unless it is like README. */
static bool has_ending_of_data(const char *name) {
    static const char *const endings[] = {
        ".7z",     ".avro", ".br",   ".bz2",  ".crdownload", ".dat", ".deflate", ".gz",
        ".h5",     ".hdf5", ".lz4",  ".lzma", ".lzo",        ".ods", ".orc",     ".part",
        ".pickle", ".pkl",  ".psv",  ".rar",  ".snappy",     ".tab", ".tar",     ".tfrecord",
        ".tgz",    ".xls",  ".xlsx", ".xz",   ".z",          ".zip", ".zst",     ".zstd",
    };
    for (size_t i = 0; i < LEAT_COUNT_OF(endings); i++)
        if (leat_has_extension(name, endings[i]))
            return true;

    const char *dot = strrchr(name, '.');
    if (dot)
        return dot[1] && !dot[1 + strspn(dot + 1, DIGITS)]; /* as split numbers its parts */
    return strpbrk(name, DIGITS) || name[0] < 'A' || name[0] > 'Z';
}

/* ---- Files that go on with the shards' numbers, as part-7.txt does after part-6.csv ---- */

/* The path up to its name's first dot, and that without the name's digits. */
typedef struct stem {
    const char *path, *series;
    size_t length, series_length;
} stem;

static bool find_stem(leat_region *region, const char *path, stem *found) {
    const char *name = name_of(path), *end = name + strcspn(name, ".");
    char *series = leat_region_string(region, path, (size_t)(end - path));
    *found = (stem){path, series, (size_t)(end - path), (size_t)(name - path)};
    for (const char *at = name; series && at < end; at++)
        if (!strchr(DIGITS, *at))
            series[found->series_length++] = *at;
    return series != NULL;
}

typedef struct stems {
    leat_table whole, series;
    leat_region region;
} stems;

static leat_status find_unreadable(search *state, size_t first_shard, size_t first_passed,
                                   stems *known, const char **unreadable) {
    stem own;
    for (size_t i = first_shard; i < state->shards->count; i++)
        if (!find_stem(&known->region, state->shards->items[i], &own) ||
            !leat_table_put(&known->whole, own.path, own.length, known) ||
            !leat_table_put(&known->series, own.series, own.series_length, known))
            return leat_out_of_memory(state->error);

    for (size_t i = first_passed; !*unreadable && i < state->passed->count; i++) {
        const char *path = state->passed->items[i];
        if (!find_stem(&known->region, path, &own))
            return leat_out_of_memory(state->error);
        bool goes_on = own.series_length < own.length &&
                       leat_table_find(&known->series, own.series, own.series_length) &&
                       !leat_table_find(&known->whole, own.path, own.length);
        if (!is_hidden(name_of(path)) && (goes_on || has_ending_of_data(name_of(path))))
            *unreadable = path;
    }
    return LEAT_OK;
}

static leat_status check_passed(search *state, size_t first_shard, size_t first_passed) {
    stems known = {0};
    const char *unreadable = NULL;
    leat_status status = find_unreadable(state, first_shard, first_passed, &known, &unreadable);
    leat_table_deinit(&known.whole);
    leat_table_deinit(&known.series);
    leat_region_deinit(&known.region);
    if (!unreadable)
        return status;
    return LEAT_FAIL(state->error, LEAT_UNSUPPORTED,
                     "\"%s\" looks like a shard, but its name gives no format that this job reads; "
                     "convert or rename it, or choose the shards with a glob",
                     unreadable);
}

/* ---- Folders ---- */

static bool is_folder(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

/* Delta Lake, Hudi and Iceberg keep the files of rows that have been changed or deleted. */
static bool is_log_of_versions(const char *name) {
    return strcmp(name, "_delta_log") == 0 || strcmp(name, ".hoodie") == 0 ||
           leat_has_extension(name, ".metadata.json");
}

static leat_status add_entry(search *state, const char *folder, const char *name) {
    if (is_log_of_versions(name))
        return LEAT_FAIL(state->error, LEAT_UNSUPPORTED,
                         "\"%s\" has \"%s\", so it is a table with versions, whose files hold "
                         "deleted rows too; export one version, or choose the shards with a glob",
                         folder, name);
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0 ||
        leat_has_extension(name, LEAT_STAGING_SUFFIX))
        return LEAT_OK;

    char *path = leat_region_alloc(state->region, strlen(folder) + strlen(name) + sizeof "/", 1);
    if (!path)
        return leat_out_of_memory(state->error);
    char *end = stpcpy(path, folder);
    stpcpy(end[-1] == '/' ? end : stpcpy(end, "/"), name);

    bool is_from_camera = name[0] == '_' && leat_is_named_as_member(state->job, name); /* _DSC1 */
    if (is_hidden(name) && !is_from_camera)
        return add_to(state, state->passed, path);
    if (is_folder(path))
        return add_to(state, &state->folders, path);
    return add_to(state, is_readable(state->job, path) ? state->shards : state->passed, path);
}

/* A link to a part of the tree would repeat its records, perhaps for ever. */
static leat_status check_is_new(const search *state, const struct stat *facts, const char *path) {
    leat_file_id id = leat_file_id_of(facts);
    const char *other = leat_table_find(&state->met, &id, sizeof id);
    if (!other)
        return LEAT_OK;
    return LEAT_FAIL(state->error, LEAT_INVALID_ARGUMENT,
                     "\"%s\" and \"%s\" are one %s, whose records would be read twice; choose the "
                     "shards with a glob",
                     other, path, S_ISDIR(facts->st_mode) ? "folder" : "file");
}

static leat_status note_path(search *state, const struct stat *facts, const char *path) {
    leat_file_id *id = leat_region_alloc(state->region, 1, sizeof *id);
    if (id)
        *id = leat_file_id_of(facts);
    return id && leat_table_put(&state->met, id, sizeof *id, (void *)path)
               ? LEAT_OK
               : leat_out_of_memory(state->error);
}

static leat_status note_listing(search *state, DIR *folder, const char *path) {
    struct stat facts;
    if (fstat(dirfd(folder), &facts) != 0)
        return leat_file_error(state->error, errno, "read", path);
    LEAT_TRY(check_is_new(state, &facts, path));
    return note_path(state, &facts, path);
}

static leat_status list_folder(search *state, const char *path) {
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

/* ---- Globs ---- */

/* Left to itself, glob passes over a folder that it cannot read, and so over its records. */
static int stops_glob(const char *folder, int errno_value) {
    (void)folder;
    return errno_value != ENOENT && errno_value != ENOTDIR;
}

static leat_status add_match(search *state, const char *match) {
    const char *path = leat_region_string(state->region, match, strlen(match));
    if (!is_folder(match))
        return add_to(state, state->shards, path);
    if (leat_has_extension(match, LEAT_STAGING_SUFFIX))
        return LEAT_OK;
    return add_to(state, is_hidden(name_of(match)) ? state->passed : &state->folders, path);
}

static leat_status add_matches(search *state, const char *pattern) {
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

/* ---- Both ---- */

static int by_bytes(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void sort_from(leat_paths *paths, size_t first) {
    if (paths->count > first)
        qsort(paths->items + first, paths->count - first, sizeof *paths->items, by_bytes);
}

/* As latest.csv may lead to part-3.csv. Two links to one file elsewhere are how a cache keeps two
 * shards that happen to be equal. */
static leat_status check_links(search *state, size_t first_shard) {
    struct stat facts;
    leat_paths *links = &state->links;
    for (size_t i = first_shard; i < state->shards->count; i++) {
        const char *path = state->shards->items[i];
        if (lstat(path, &facts) == 0)
            LEAT_TRY(S_ISLNK(facts.st_mode) ? add_to(state, links, path)
                                            : note_path(state, &facts, path));
    }

    for (size_t i = 0; i < links->count; i++)
        if (stat(links->items[i], &facts) == 0)
            LEAT_TRY(check_is_new(state, &facts, links->items[i]));
    return LEAT_OK;
}

/* Among pictures, a file without an extension may well be one too. */
static bool may_be_member(const leat_job_options *job, const char *path) {
    const char *name = name_of(path);
    if (strchr(name, '.'))
        return name[0] != '.' && leat_is_named_as_member(job, name);
    return !is_hidden(name) && has_ending_of_data(name);
}

/* Moves to `to` those paths from `first` on that are members, or those that are not. */
static leat_status move_paths(search *state, leat_paths *from, size_t first, leat_paths *to,
                              bool are_members) {
    size_t end = from->count;
    from->count = first;
    for (size_t i = first; i < end; i++) {
        bool moves = may_be_member(state->job, from->items[i]) == are_members;
        LEAT_TRY(add_to(state, moves ? to : from, from->items[i]));
    }
    return LEAT_OK;
}

/* Pictures often have their captions or labels beside them, which are then passed over. But a
 * folder of tables may have a picture in it too. */
static leat_status prefer_members(search *state, const char *path, size_t first_shard,
                                  size_t first_passed) {
    size_t member_count = 0, table_count = 0;
    for (size_t i = first_shard; i < state->shards->count; i++) {
        member_count += leat_is_named_as_member(state->job, state->shards->items[i]);
        table_count += leat_kind_is_table(leat_kind_by_name(state->shards->items[i], NULL));
    }

    state->has_members = member_count > 0;
    if (!state->has_members)
        return LEAT_OK;
    if (table_count >= member_count)
        return LEAT_FAIL(state->error, LEAT_INVALID_ARGUMENT,
                         "the records of \"%s\" could be its pictures or the rows of its tables; "
                         "choose with a glob, or give the option \"column\"",
                         path);
    LEAT_TRY(move_paths(state, state->passed, first_passed, state->shards, true));
    return move_paths(state, state->shards, first_shard, state->passed, false);
}

static const char *expected_files(const leat_job_options *job) {
    if (leat_takes_files(job) && job->encoder->takes_lines)
        return "picture, text or Parquet";
    return job->encoder ? "text or Parquet" : LEAT_EXTENSIONS;
}

static leat_status find(search *state, const char *path) {
    size_t first_shard = state->shards->count, first_passed = state->passed->count;
    LEAT_TRY(is_folder(path) ? add_to(state, &state->folders, path) : add_matches(state, path));
    for (size_t i = 0; i < state->folders.count; i++)
        LEAT_TRY(list_folder(state, state->folders.items[i]));

    LEAT_TRY(prefer_members(state, path, first_shard, first_passed));
    sort_from(state->shards, first_shard);
    sort_from(state->passed, first_passed);
    if (state->has_members) /* each result has its path, so none is missed or repeated unseen */
        return LEAT_OK;

    LEAT_TRY(check_passed(state, first_shard, first_passed));
    if (state->shards->count > first_shard)
        return check_links(state, first_shard);
    if (state->folders.count == 0)
        return LEAT_FAIL(state->error, LEAT_NOT_FOUND, "no file matches \"%s\"", path);
    return LEAT_FAIL(state->error, LEAT_NOT_FOUND,
                     "the folder \"%s\" has no shard; expected %s files", path,
                     expected_files(state->job));
}

leat_status leat_find_shards(const char *folder_or_glob, const leat_job_options *job,
                             leat_region *region, leat_paths *shards, leat_paths *passed,
                             bool *are_members, leat_error *error) {
    search state = {job, region, shards, passed, .error = error};
    leat_status status = find(&state, folder_or_glob);
    *are_members = state.has_members;
    leat_free(state.folders.items);
    leat_free(state.links.items);
    leat_table_deinit(&state.met);
    return status;
}
