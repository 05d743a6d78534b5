#include "graph/formats/safetensors/safetensors.h"

#include "graph/formats/common/matching.h"
#include "graph/formats/safetensors/header.h"
#include "graph/formats/text/scanner.h"
#include "graph/ir/constant.h"

#include <string.h>

typedef struct reader {
    leat_graph *graph;
    const leat_file *file;
    leat_safetensors header;
    leat_error *error;
} reader;

static leat_status bind(const reader *in, const cJSON *entry, leat_value *value) {
    leat_array array;
    size_t offset;
    LEAT_TRY(leat_safetensors_locate(&in->header, entry, &array, &offset, in->error));
    if (value->stored && value->stored->file == in->file)
        return LEAT_FAIL(in->error, LEAT_INVALID_ARGUMENT,
                         "another tensor of the file goes to \"%s\" too", value->name);
    LEAT_TRY(leat_check_weight(value, &array, in->error));
    return leat_constant_set_stored(in->graph, value, &array, in->file, offset, in->error);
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

static leat_status bind_all(const reader *in) {
    leat_matching matching = leat_matching_of(in->graph);
    const cJSON *entry;
    cJSON_ArrayForEach(entry, in->header.entries) {
        leat_value *value = NULL;
        if (strcmp(entry->string, LEAT_SAFETENSORS_METADATA) == 0)
            continue;
        LEAT_TRY(find_value(in, entry->string, &value));
        leat_bytes name = {(const uint8_t *)entry->string, strlen(entry->string)};
        leat_matching_add(&matching, name, value);
        if (!value)
            continue;

        leat_status status = bind(in, entry, value);
        if (status != LEAT_OK)
            leat_error_prefix(in->error, "tensor \"%s\"", entry->string);
        LEAT_TRY(status);
    }

    LEAT_TRY(leat_safetensors_check_whole(&in->header, in->error));
    LEAT_TRY(leat_matching_finish(&matching, in->file->path, in->error));
    return matching.match_count > 0
               ? LEAT_OK
               : LEAT_FAIL(in->error, LEAT_INVALID_ARGUMENT, "it holds no tensor");
}

leat_status leat_bind_safetensors(leat_graph *graph, const leat_file *file, leat_error *error) {
    reader in = {.graph = graph, .file = file, .error = error};
    leat_status status = leat_safetensors_read(&in.header, file, error);
    if (status == LEAT_OK)
        status = bind_all(&in);
    cJSON_Delete(in.header.entries);
    return status;
}
