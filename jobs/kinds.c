#include "jobs/kinds.h"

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

leat_file_kind leat_kind_by_name(const char *path, leat_compression *compression) {
    size_t length = strlen(path);
    leat_compression found = LEAT_UNCOMPRESSED;
    if (take_ending(path, &length, ".gz"))
        found = LEAT_GZIP;
    else if (take_ending(path, &length, ".zst") || take_ending(path, &length, ".zstd"))
        found = LEAT_ZSTD;
    if (compression)
        *compression = found;

    for (size_t i = 0; i < LEAT_COUNT_OF(kinds); i++)
        if (take_ending(path, &length, kinds[i].extension))
            return kinds[i].kind;
    return strcmp(path, LEAT_STANDARD_STREAM) == 0 ? LEAT_FILE_JSON_LINES : LEAT_FILE_UNKNOWN;
}
