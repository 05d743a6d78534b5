#include "tests/reliability/checkpoint_writer.h"

#include "base/error.h"
#include "base/sizes.h"
#include "devices/dtype.h"
#include "graph/formats/safetensors/header.h"

#include <leat/graph.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_HEADER_BYTES = 16 << 10,
    MOST_ELEMENTS = 1 << 16,
    LONGEST_ENTRY = 1 << 10,
    CYCLE = 11
};

typedef struct writer {
    leat_dtype dtype;
    char entries[MOST_HEADER_BYTES]; /* each with a comma before it */
    size_t element_count;
    float data[MOST_ELEMENTS];
} writer;

static leat_status save(const writer *out, const char *path, leat_error *error) {
    static const char start[] = "{\"" LEAT_SAFETENSORS_METADATA "\":{}";
    uint64_t length = strlen(start) + strlen(out->entries) + strlen("}");
    unlink(path);
    FILE *file = fopen(path, "wb");
    if (!file)
        return LEAT_FAIL(error, LEAT_IO_ERROR, "cannot create \"%s\"", path);

    fwrite(&length, sizeof length, 1, file);
    fprintf(file, "%s%s}", start, out->entries);
    fwrite(out->data, leat_dtype_size(out->dtype), out->element_count, file);
    return fclose(file) == 0 ? LEAT_OK
                             : LEAT_FAIL(error, LEAT_IO_ERROR, "cannot write \"%s\"", path);
}

/* `shape` is such as "[2, 3]". */
static size_t count_elements(const char *shape) {
    size_t count = 1;
    for (char *at = (char *)shape; *at != ']' && at[1] != ']';)
        count = leat_saturating_mul(count, strtoull(at + 1, &at, 10));
    return count;
}

static bool try_add_missing(writer *out, const char *message) {
    static const char refusal[] = "\"" CHECKPOINT_CONFIG "\": weight \"%255[^\"]\" is missing; "
                                  "expected one of shape %255[^.]";
    char name[256], shape[256];
    size_t length = strlen(out->entries);
    if (sscanf(message, refusal, name, shape) != 2 || length + LONGEST_ENTRY > MOST_HEADER_BYTES)
        return false;

    size_t begin = out->element_count, end = leat_saturating_add(begin, count_elements(shape));
    if (end > MOST_ELEMENTS)
        return false;
    for (; out->element_count < end; out->element_count++)
        leat_store_double(out->dtype, out->data, out->element_count,
                          (double)(out->element_count % CYCLE + 1) / CYCLE);

    size_t element_bytes = leat_dtype_size(out->dtype);
    snprintf(out->entries + length, LONGEST_ENTRY,
             ",\"%s\":{\"dtype\":\"%s\",\"shape\":%s,\"data_offsets\":[%zu,%zu]}", name,
             leat_safetensors_dtype_name(out->dtype), shape, begin * element_bytes,
             end * element_bytes);
    return true;
}

leat_status checkpoint_write_weights(const char *path, leat_dtype dtype, leat_error *error) {
    static writer out;
    out.dtype = dtype;
    out.entries[0] = '\0';
    out.element_count = 0;

    leat_status status;
    do {
        leat_graph *graph;
        LEAT_TRY(save(&out, path, error));
        status = leat_graph_read(CHECKPOINT_CONFIG, NULL, &graph, error);
        leat_graph_destroy(graph);
    } while (status != LEAT_OK && try_add_missing(&out, error->message));
    return status;
}
