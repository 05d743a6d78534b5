#include "graph/formats/safetensors.h"

#include "graph/formats/sniff.h"
#include "graph/formats/text/scanner.h"
#include "graph/ir/constant.h"

#include <cJSON.h>
#include <inttypes.h>
#include <string.h>

enum {
    LENGTH_BYTES = 8,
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

typedef struct reader {
    leat_graph *graph;
    const leat_file *file;
    size_t data_offset;
    leat_error *error;
} reader;

/* ---- The header ---- */

static leat_status read_length(const reader *in, size_t *length) {
    uint8_t start[SNIFFED_BYTES] = {0};
    size_t start_bytes = leat_min_size(in->file->size_bytes, sizeof start);
    LEAT_TRY(leat_file_read(in->file, 0, start, start_bytes, in->error));

    uint64_t stated = 0;
    for (int i = LENGTH_BYTES; i-- > 0;)
        stated = stated << 8 | start[i];
    if (stated > MOST_HEADER_BYTES || start[LENGTH_BYTES] != '{') {
        const char *kind = leat_sniff((leat_bytes){start, start_bytes});
        return LEAT_FAIL(in->error, LEAT_MALFORMED, "it looks like %s; expected a safetensors file",
                         kind ? kind : "another kind of file");
    }

    *length = (size_t)stated;
    if (*length > in->file->size_bytes - LENGTH_BYTES)
        return LEAT_FAIL(in->error, LEAT_MALFORMED,
                         "the file is truncated: it has %zu bytes; expected at least %zu",
                         in->file->size_bytes, LENGTH_BYTES + *length);
    return LEAT_OK;
}

static leat_status read_header(reader *in, cJSON **header) {
    size_t length;
    LEAT_TRY(read_length(in, &length));
    in->data_offset = LENGTH_BYTES + length;
    char *text = leat_alloc(length + 1, 1);
    if (!text)
        return leat_out_of_memory(in->error);

    leat_status status = leat_file_read(in->file, LENGTH_BYTES, text, length, in->error);
    *header = status == LEAT_OK ? cJSON_ParseWithOpts(text, NULL, true) : NULL;
    leat_free(text);
    if (status == LEAT_OK && !*header)
        return LEAT_FAIL(in->error, LEAT_MALFORMED, "its header is not JSON");
    return status;
}

/* ---- One tensor ---- */

/* Gives the number of them, or -1 if it is not a list of at most `capacity` sizes. */
static int read_sizes(const cJSON *list, int64_t *sizes, int capacity) {
    const double exact_limit = 9007199254740992.0; /* 2^53: a larger one may have been rounded */
    int count = 0;
    const cJSON *item;
    cJSON_ArrayForEach(item, list) {
        double number = cJSON_GetNumberValue(item);
        if (count == capacity || !(number >= 0 && number < exact_limit) ||
            number != (double)(int64_t)number)
            return -1;
        sizes[count++] = (int64_t)number;
    }
    return cJSON_IsArray(list) ? count : -1;
}

static leat_status read_type(const reader *in, const cJSON *entry, leat_array *array) {
    const char *name = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(entry, "dtype"));
    int64_t dims[LEAT_MAX_RANK];
    int rank = read_sizes(cJSON_GetObjectItemCaseSensitive(entry, "shape"), dims, LEAT_MAX_RANK);
    if (!name || rank < 0)
        return LEAT_FAIL(in->error, LEAT_MALFORMED,
                         "expected a dtype, and a shape of up to %d sizes", LEAT_MAX_RANK);

    for (size_t i = 0; i < LEAT_COUNT_OF(dtypes); i++)
        if (strcmp(name, dtypes[i].name) == 0)
            return leat_array_init(array, dtypes[i].dtype, rank, dims, in->error);
    return LEAT_FAIL(in->error, LEAT_UNSUPPORTED, "element type %s is not supported", name);
}

static leat_status bind(const reader *in, const cJSON *entry, leat_value *value) {
    leat_array array;
    int64_t span[2];
    LEAT_TRY(read_type(in, entry, &array));
    if (read_sizes(cJSON_GetObjectItemCaseSensitive(entry, "data_offsets"), span, 2) != 2 ||
        span[1] - span[0] != (int64_t)leat_array_bytes(&array))
        return LEAT_FAIL(in->error, LEAT_MALFORMED,
                         "expected data_offsets that are %zu bytes apart",
                         leat_array_bytes(&array));
    if ((size_t)span[1] > in->file->size_bytes - in->data_offset)
        return LEAT_FAIL(in->error, LEAT_MALFORMED,
                         "the file is truncated: it has %zu bytes; expected at least %zu",
                         in->file->size_bytes, in->data_offset + (size_t)span[1]);

    if (value->stored && value->stored->file == in->file)
        return LEAT_FAIL(in->error, LEAT_INVALID_ARGUMENT,
                         "another tensor of the file goes to \"%s\" too", value->name);
    LEAT_TRY(leat_check_weight(value, &array, in->error));
    return leat_constant_set_stored(in->graph, value, &array, in->file,
                                    in->data_offset + (size_t)span[0], in->error);
}

/* ---- Names ---- */

static leat_value *find_bindable(const leat_graph *graph, const char *name) {
    leat_value *value = leat_graph_lookup(graph, name);
    return value && value->kind != LEAT_VALUE_RESULT ? value : NULL;
}

/* torch.export writes _ for a dot, and puts p_ before a parameter and b_ before a buffer. */
static leat_status find_value(const reader *in, const char *name, leat_value **value) {
    char *spelt;
    leat_text text = {0};
    leat_text_append(&text, "p_%s", name);
    LEAT_TRY(leat_text_finish(&text, &spelt, in->error));
    for (char *at = spelt; *(at += strspn(at, LEAT_WORD_CHARACTERS));)
        *at = '_';

    *value = find_bindable(in->graph, name);
    *value = *value ? *value : find_bindable(in->graph, spelt + strlen("p_"));
    *value = *value ? *value : find_bindable(in->graph, spelt);
    spelt[0] = 'b';
    *value = *value ? *value : find_bindable(in->graph, spelt);
    leat_free(spelt);
    return LEAT_OK;
}

static leat_status bind_all(const reader *in, const cJSON *header) {
    leat_phrase unused = {0};
    size_t bound_count = 0;
    const cJSON *entry;
    cJSON_ArrayForEach(entry, header) {
        leat_value *value = NULL;
        if (strcmp(entry->string, "__metadata__") == 0)
            continue;
        LEAT_TRY(find_value(in, entry->string, &value));
        if (!value) {
            leat_phrase_append(&unused, "%s\"%s\"", unused.chars[0] ? ", " : "", entry->string);
            continue;
        }

        leat_status status = bind(in, entry, value);
        if (status != LEAT_OK)
            leat_error_prefix(in->error, "tensor \"%s\"", entry->string);
        LEAT_TRY(status);
        bound_count++;
    }

    if (bound_count == 0)
        return LEAT_FAIL(in->error, LEAT_INVALID_ARGUMENT,
                         "it holds %s; expected tensors named for the graph's inputs or weights",
                         unused.chars[0] ? unused.chars : "no tensor");
    return unused.chars[0] ? leat_graph_warn(in->graph, in->error,
                                             "\"%s\" has tensors that the graph does not: %s",
                                             in->file->path, unused.chars)
                           : LEAT_OK;
}

leat_status leat_bind_safetensors(leat_graph *graph, const char *path, leat_error *error) {
    leat_file *file;
    LEAT_TRY(leat_file_open(path, &file, error));
    LEAT_TRY(leat_graph_adopt_file(graph, file, error));

    reader in = {.graph = graph, .file = file, .error = error};
    cJSON *header = NULL;
    leat_status status = read_header(&in, &header);
    if (status == LEAT_OK)
        status = bind_all(&in, header);
    cJSON_Delete(header);

    if (status != LEAT_OK && status != LEAT_OUT_OF_MEMORY)
        leat_error_prefix(error, "\"%s\"", path);
    return status;
}
