#include "jobs/files/kinds.h"

#include "base/sizes.h"

#include <string.h>
#include <strings.h>

static const struct {
    const char *extension;
    leat_file_kind kind;
} kinds[] = {
    {".npy", LEAT_FILE_NPY},
    {".npz", LEAT_FILE_NPZ},
    {".safetensors", LEAT_FILE_SAFETENSORS},
    {".parquet", LEAT_FILE_PARQUET},
    {".pq", LEAT_FILE_PARQUET},
    {".arrow", LEAT_FILE_ARROW},
    {".feather", LEAT_FILE_ARROW},
    {".ipc", LEAT_FILE_ARROW},
    {".arrows", LEAT_FILE_ARROW_STREAM},
    {".jsonl", LEAT_FILE_JSON_LINES},
    {".ndjson", LEAT_FILE_JSON_LINES},
    {".json", LEAT_FILE_JSON},
    {".csv", LEAT_FILE_CSV},
    {".tsv", LEAT_FILE_TSV},
};

/* Shortens `*length` if the path ends so. */
static bool take_ending(const char *path, size_t *length, const char *ending) {
    size_t ending_length = strlen(ending);
    if (*length < ending_length ||
        strncasecmp(path + *length - ending_length, ending, ending_length) != 0)
        return false;
    *length -= ending_length;
    return true;
}

static leat_compression take_compression(const char *path, size_t *length) {
    if (take_ending(path, length, ".gz"))
        return LEAT_GZIP;
    if (take_ending(path, length, ".zst") || take_ending(path, length, ".zstd"))
        return LEAT_ZSTD;
    return LEAT_UNCOMPRESSED;
}

bool leat_has_extension(const char *path, const char *extension) {
    return take_ending(path, &(size_t){strlen(path)}, extension);
}

bool leat_is_named_as_lines(const char *path) {
    size_t length = strlen(path);
    take_compression(path, &length);
    return take_ending(path, &length, LEAT_LINES_EXTENSION);
}

bool leat_is_named_as_member(const leat_job_options *job, const char *path) {
    if (!leat_takes_files(job) || !job->encoder->takes_lines)
        return false;
    for (size_t i = 0; i < job->encoder->extension_count; i++)
        if (leat_has_extension(path, job->encoder->extensions[i]))
            return true;
    return false;
}

leat_file_kind leat_kind_by_name(const char *path, leat_compression *compression) {
    size_t length = strlen(path);
    leat_compression found = take_compression(path, &length);
    if (compression)
        *compression = found;

    for (size_t i = 0; i < LEAT_COUNT_OF(kinds); i++)
        if (take_ending(path, &length, kinds[i].extension))
            return kinds[i].kind;
    return strcmp(path, LEAT_STANDARD_STREAM) == 0 ? LEAT_FILE_JSON_LINES : LEAT_FILE_UNKNOWN;
}
