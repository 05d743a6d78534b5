#include "graph/formats/checkpoint/files/json_file.h"

#include "base/encoding.h"
#include "graph/formats/common/sniff.h"

#include <string.h>

enum {
    MOST_BYTES = 16 << 20 /* a config with 20,000 labels has 2 MB */
};

static void replace_word(char *at, const char *word, const char *same_length) {
    size_t length = strlen(word);
    if (strncmp(at, word, length) == 0)
        memcpy(at, same_length, length);
}

static void respell_constants(char *text) {
    bool is_quoted = false;
    for (char *at = text; *at; at++) {
        if (!is_quoted) {
            replace_word(at, "NaN", "\"?\"");
            replace_word(at, "Infinity", "1e999999");
        }
        if (is_quoted && *at == '\\' && at[1])
            at++;
        else if (*at == '"')
            is_quoted = !is_quoted;
    }
}

static size_t line_at(const char *text, const char *end) {
    size_t line = 1;
    for (; text < end; text++)
        line += *text == '\n';
    return line;
}

static leat_status parse(char *text, cJSON **object, leat_error *error) {
    const char *end;
    respell_constants(text);
    LEAT_TRY(leat_json_read_tree(text, object, &end, error));
    if (cJSON_IsObject(*object))
        return LEAT_OK;

    const char *kind = leat_sniff((leat_bytes){(const uint8_t *)text, strlen(text)});
    if (!kind || strcmp(kind, "JSON") != 0)
        return LEAT_FAIL(error, LEAT_MALFORMED, "it looks like %s; expected a JSON object",
                         kind ? kind : "another kind of file");
    LEAT_TRY(leat_json_check_depth(text, end, error));
    return LEAT_FAIL(error, LEAT_MALFORMED, "line %zu is not JSON", line_at(text, end));
}

static leat_status read_text(const leat_file *file, char **text, leat_error *error) {
    if (file->size_bytes > MOST_BYTES)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED, "it is past the limit of %d bytes", MOST_BYTES);
    uint8_t *bytes = leat_alloc(file->size_bytes, 1);
    if (!bytes)
        return leat_out_of_memory(error);

    leat_status status = leat_file_read(file, 0, bytes, file->size_bytes, error);
    if (status == LEAT_OK)
        status = leat_decode_text(bytes, file->size_bytes, text, error);
    leat_free(bytes);
    return status;
}

leat_status leat_read_json_file(leat_graph *graph, const char *path, cJSON **object,
                                leat_error *error) {
    leat_file *file;
    *object = NULL;
    LEAT_TRY(leat_file_open(path, &file, error));
    LEAT_TRY(leat_graph_adopt_file(graph, file, error));

    char *text = NULL;
    leat_status status = read_text(file, &text, error);
    if (status == LEAT_OK)
        status = parse(text, object, error);
    if (status != LEAT_OK && status != LEAT_OUT_OF_MEMORY)
        leat_error_prefix(error, "\"%s\"", path);
    leat_free(text);
    return status;
}

const cJSON *leat_json_last_member(const cJSON *object, const char *key) {
    const cJSON *member, *found = NULL;
    cJSON_ArrayForEach(member, object) {
        if (member->string && strcmp(member->string, key) == 0)
            found = member;
    }
    return found;
}
