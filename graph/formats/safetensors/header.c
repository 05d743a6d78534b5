#include "graph/formats/safetensors/header.h"

#include "base/alloc.h"
#include "base/error.h"
#include "base/sizes.h"
#include "graph/formats/common/json.h"
#include "graph/formats/common/sniff.h"

#include <stdlib.h>
#include <string.h>

enum {
    LENGTH_BYTES = LEAT_SAFETENSORS_LENGTH_BYTES,
    MOST_HEADER_BYTES = 100000000, /* the format's own limit */
    SNIFFED_BYTES = 64
};

static const struct {
    const char *name;
    leat_dtype dtype;
} dtypes[] = {
    {"F64", LEAT_FLOAT64}, {"F32", LEAT_FLOAT32}, {"F16", LEAT_FLOAT16}, {"BF16", LEAT_BFLOAT16},
    {"I64", LEAT_INT64},   {"I32", LEAT_INT32},   {"I16", LEAT_INT16},   {"I8", LEAT_INT8},
    {"U64", LEAT_UINT64},  {"U32", LEAT_UINT32},  {"U16", LEAT_UINT16},  {"U8", LEAT_UINT8},
    {"BOOL", LEAT_BOOL},
};

const char *leat_safetensors_dtype_name(leat_dtype dtype) {
    for (size_t i = 0; i < LEAT_COUNT_OF(dtypes); i++)
        if (dtypes[i].dtype == dtype)
            return dtypes[i].name;
    return "";
}

/* ---- The header ---- */

static leat_status read_length(const leat_file *file, size_t *length, leat_error *error) {
    uint8_t start[SNIFFED_BYTES] = {0};
    size_t start_bytes = leat_min_size(file->size_bytes, sizeof start);
    LEAT_TRY(leat_file_read(file, 0, start, start_bytes, error));

    uint64_t stated = 0;
    for (int i = LENGTH_BYTES; i-- > 0;)
        stated = stated << 8 | start[i];
    if (stated > MOST_HEADER_BYTES && stated < file->size_bytes && start[LENGTH_BYTES] == '{')
        return LEAT_FAIL(error, LEAT_UNSUPPORTED, "its header is past the limit of %d bytes",
                         MOST_HEADER_BYTES);
    if (stated > MOST_HEADER_BYTES || start[LENGTH_BYTES] != '{') {
        const char *kind = leat_sniff((leat_bytes){start, start_bytes});
        return LEAT_FAIL(error, LEAT_MALFORMED, "it looks like %s; expected a safetensors file",
                         kind ? kind : "another kind of file");
    }

    *length = (size_t)stated;
    if (*length > file->size_bytes - LENGTH_BYTES)
        return LEAT_FAIL(error, LEAT_MALFORMED,
                         "the file is truncated: it has %zu bytes; expected at least %zu",
                         file->size_bytes, LENGTH_BYTES + *length);
    return LEAT_OK;
}

static leat_status parse(const char *text, cJSON **entries, leat_error *error) {
    const char *end;
    LEAT_TRY(leat_json_read_tree(text, entries, &end, error));
    if (*entries)
        return LEAT_OK;
    LEAT_TRY(leat_json_check_depth(text, end, error));
    return LEAT_FAIL(error, LEAT_MALFORMED, "its header is not JSON");
}

leat_status leat_safetensors_read(leat_safetensors *header, const leat_file *file,
                                  leat_error *error) {
    *header = (leat_safetensors){.file = file};
    size_t length;
    LEAT_TRY(read_length(file, &length, error));
    header->data_offset = LENGTH_BYTES + length;
    char *text = leat_alloc(length + 1, 1);
    if (!text)
        return leat_out_of_memory(error);

    leat_status status = leat_file_read(file, LENGTH_BYTES, text, length, error);
    if (status == LEAT_OK)
        status = parse(text, &header->entries, error);
    leat_free(text);
    return status;
}

/* ---- One tensor ---- */

/* Gives the number of them, or -1 if it is not a list of at most `capacity` sizes. */
static int read_sizes(const cJSON *list, int64_t *sizes, int capacity) {
    int count = 0;
    const cJSON *item;
    cJSON_ArrayForEach(item, list) {
        size_t number;
        if (count == capacity || !leat_json_whole(item, &number))
            return -1;
        sizes[count++] = (int64_t)number;
    }
    return cJSON_IsArray(list) ? count : -1;
}

typedef struct span {
    int64_t begin, end;
} span;

static bool read_span(const cJSON *entry, span *found) {
    int64_t offsets[2] = {0};
    int count = read_sizes(leat_json_member(entry, "data_offsets"), offsets, 2);
    *found = (span){offsets[0], offsets[1]};
    return count == 2 && found->begin <= found->end;
}

static leat_status check_within(const leat_safetensors *header, int64_t end, leat_error *error) {
    if ((size_t)end > header->file->size_bytes - header->data_offset)
        return LEAT_FAIL(error, LEAT_MALFORMED,
                         "the file is truncated: it has %zu bytes; expected at least %zu",
                         header->file->size_bytes, header->data_offset + (size_t)end);
    return LEAT_OK;
}

static leat_status read_type(const cJSON *entry, leat_array *array, leat_error *error) {
    const char *name = cJSON_GetStringValue(leat_json_member(entry, "dtype"));
    int64_t dims[LEAT_MAX_RANK];
    int rank = read_sizes(leat_json_member(entry, "shape"), dims, LEAT_MAX_RANK);
    if (!name || rank < 0)
        return LEAT_FAIL(error, LEAT_MALFORMED, "expected a dtype, and a shape of up to %d sizes",
                         LEAT_MAX_RANK);

    for (size_t i = 0; i < LEAT_COUNT_OF(dtypes); i++)
        if (strcmp(name, dtypes[i].name) == 0)
            return leat_array_init(array, dtypes[i].dtype, rank, dims, error);
    return LEAT_FAIL(error, LEAT_UNSUPPORTED, "element type %s is not supported", name);
}

leat_status leat_safetensors_locate(const leat_safetensors *header, const cJSON *entry,
                                    leat_array *array, size_t *offset, leat_error *error) {
    span place;
    LEAT_TRY(read_type(entry, array, error));
    if (!read_span(entry, &place) || place.end - place.begin != (int64_t)leat_array_bytes(array))
        return LEAT_FAIL(error, LEAT_MALFORMED, "expected data_offsets that are %zu bytes apart",
                         leat_array_bytes(array));

    *offset = header->data_offset + (size_t)place.begin;
    return check_within(header, place.end, error);
}

/* ---- All of them ---- */

static int compare_spans(const void *left, const void *right) {
    const span *a = left, *b = right;
    return a->begin != b->begin ? (a->begin > b->begin) - (a->begin < b->begin)
                                : (a->end > b->end) - (a->end < b->end);
}

/* `spans` has room for each entry's. */
static leat_status check_spans(const leat_safetensors *header, span *spans, leat_error *error) {
    size_t count = 0;
    const cJSON *entry;
    cJSON_ArrayForEach(entry, header->entries) {
        if (strcmp(entry->string, LEAT_SAFETENSORS_METADATA) != 0 &&
            !read_span(entry, &spans[count++]))
            return LEAT_FAIL(error, LEAT_MALFORMED,
                             "tensor \"%s\": expected data_offsets with a start and an end",
                             entry->string);
    }
    qsort(spans, count, sizeof *spans, compare_spans);

    int64_t end = 0;
    for (size_t i = 0; i < count; end = spans[i++].end)
        if (spans[i].begin != end)
            return LEAT_FAIL(
                error, LEAT_MALFORMED, "the file is damaged: its tensors %s at byte %zu",
                spans[i].begin < end ? "overlap" : "leave a gap",
                header->data_offset + leat_min_size((size_t)spans[i].begin, (size_t)end));

    LEAT_TRY(check_within(header, end, error));
    if (header->data_offset + (size_t)end < header->file->size_bytes)
        return LEAT_FAIL(error, LEAT_MALFORMED,
                         "the file is damaged: it has %zu bytes; expected %zu",
                         header->file->size_bytes, header->data_offset + (size_t)end);
    return LEAT_OK;
}

leat_status leat_safetensors_check_whole(const leat_safetensors *header, leat_error *error) {
    span *spans = leat_alloc((size_t)cJSON_GetArraySize(header->entries), sizeof *spans);
    leat_status status = spans ? check_spans(header, spans, error) : leat_out_of_memory(error);
    leat_free(spans);
    return status;
}
