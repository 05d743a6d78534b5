#include "jobs/files/shards.h"

#include "base/error.h"
#include "base/sizes.h"
#include "jobs/files/kinds.h"
#include "jobs/files/search.h"

#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

/* ---- Names ---- */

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
    const char *name = leat_file_name(path), *end = name + strcspn(name, ".");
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

static leat_status find_unreadable(leat_search *state, size_t first_shard, size_t first_passed,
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
        if (!leat_is_hidden(leat_file_name(path)) &&
            (goes_on || has_ending_of_data(leat_file_name(path))))
            *unreadable = path;
    }
    return LEAT_OK;
}

static leat_status check_passed(leat_search *state, size_t first_shard, size_t first_passed) {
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

/* ---- Files that are each a record ---- */

/* Among pictures, a file without an extension may well be one too. */
static bool may_be_member(const leat_job_options *job, const char *path) {
    const char *name = leat_file_name(path);
    if (strchr(name, '.'))
        return name[0] != '.' && leat_is_named_as_member(job, name);
    return !leat_is_hidden(name) && has_ending_of_data(name);
}

/* Moves to `to` those paths from `first` on that are members, or those that are not. */
static leat_status move_paths(leat_search *state, leat_paths *from, size_t first, leat_paths *to,
                              bool are_members) {
    size_t end = from->count;
    from->count = first;
    for (size_t i = first; i < end; i++) {
        bool moves = may_be_member(state->job, from->items[i]) == are_members;
        LEAT_TRY(leat_search_add(state, moves ? to : from, from->items[i]));
    }
    return LEAT_OK;
}

/* Pictures often have their captions or labels beside them, which are then passed over. But a
 * folder of tables may have a picture in it too. */
static leat_status prefer_members(leat_search *state, const char *path, size_t first_shard,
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
    LEAT_TRY(leat_search_hidden_folders(state, first_passed));
    LEAT_TRY(move_paths(state, state->passed, first_passed, state->shards, true));
    return move_paths(state, state->shards, first_shard, state->passed, false);
}

/* ---- Finding ---- */

static int by_bytes(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void sort_from(leat_paths *paths, size_t first) {
    if (paths->count > first)
        qsort(paths->items + first, paths->count - first, sizeof *paths->items, by_bytes);
}

static const char *expected_files(const leat_job_options *job) {
    if (leat_takes_files(job) && job->encoder->takes_lines)
        return "picture, text or Parquet";
    return job->encoder ? "text or Parquet" : LEAT_EXTENSIONS;
}

static leat_status find(leat_search *state, const char *path) {
    size_t first_shard = state->shards->count, first_passed = state->passed->count;
    LEAT_TRY(leat_search_run(state, path));

    LEAT_TRY(prefer_members(state, path, first_shard, first_passed));
    sort_from(state->shards, first_shard);
    sort_from(state->passed, first_passed);
    if (state->has_members) /* each result has its path, so none is missed or repeated unseen */
        return LEAT_OK;

    LEAT_TRY(check_passed(state, first_shard, first_passed));
    if (state->shards->count > first_shard)
        return leat_search_check_links(state, first_shard);
    if (state->folders.count == 0 || state->ending)
        return LEAT_FAIL(state->error, LEAT_NOT_FOUND, "no file matches \"%s\"", path);
    return LEAT_FAIL(state->error, LEAT_NOT_FOUND,
                     "the folder \"%s\" has no shard; expected %s files", path,
                     expected_files(state->job));
}

leat_status leat_find_shards(const char *folder_or_glob, const leat_job_options *job,
                             leat_region *region, leat_paths *shards, leat_paths *passed,
                             bool *are_members, leat_error *error) {
    leat_search state = {job, region, shards, passed, .error = error};
    leat_status status = find(&state, folder_or_glob);
    *are_members = state.has_members;
    leat_search_deinit(&state);
    return status;
}
