#include "graph/report/document.h"

#include "base/alloc.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>

cJSON *leat_add_item(leat_document *document, cJSON *parent, const char *key, cJSON *item) {
    if (key ? cJSON_AddItemToObject(parent, key, item) : cJSON_AddItemToArray(parent, item))
        return item;
    cJSON_Delete(item);
    document->failed = true;
    return NULL;
}

void leat_add_count(leat_document *document, cJSON *parent, const char *key, size_t count) {
    leat_add_item(document, parent, key, cJSON_CreateNumber((double)count));
}

static leat_phrase digits_of(uint64_t hash) {
    leat_phrase digits = {0};
    leat_phrase_append(&digits, "%016" PRIx64, hash);
    return digits;
}

void leat_add_hash(leat_document *document, cJSON *parent, const char *key, uint64_t hash) {
    leat_add_text(document, parent, key, digits_of(hash).chars);
}

bool leat_is_hash(const cJSON *item, uint64_t hash) {
    return cJSON_IsString(item) && strcmp(item->valuestring, digits_of(hash).chars) == 0;
}

/* A name need not be UTF-8, but JSON must. */
static cJSON *create_text(const char *string) {
    if (!string)
        return cJSON_CreateNull();
    if (leat_is_utf8(string))
        return cJSON_CreateString(string);

    leat_text text = {0};
    leat_text_escape(&text, string, LEAT_DIALECT_LINE);
    cJSON *item = text.failed ? NULL : cJSON_CreateString(text.chars);
    leat_free(text.chars);
    return item;
}

void leat_add_text(leat_document *document, cJSON *parent, const char *key, const char *text) {
    leat_add_item(document, parent, key, create_text(text));
}

void leat_add_texts(leat_document *document, cJSON *parent, const char *key,
                    const char *const *texts, size_t count) {
    cJSON *list = leat_add_item(document, parent, key, cJSON_CreateArray());
    for (size_t i = 0; i < count; i++)
        leat_add_text(document, list, NULL, texts[i]);
}

leat_status leat_document_print(const leat_document *document, char **text, leat_error *error) {
    *text = NULL;
    LEAT_TRY(leat_document_check(document, error));
    char *printed = cJSON_Print(document->root);
    *text = printed ? leat_copy_string(printed) : NULL;
    cJSON_free(printed);
    return *text ? LEAT_OK : leat_out_of_memory(error);
}
