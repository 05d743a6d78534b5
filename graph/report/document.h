/* Building the JSON of reports, checkpoints and manifests. A document remembers running out of
 * memory, so only its end needs checking. */
#ifndef LEAT_GRAPH_REPORT_DOCUMENT_H
#define LEAT_GRAPH_REPORT_DOCUMENT_H

#include "graph/formats/common/json.h"

#include <stdint.h>

/* A zeroed one is whole. Free its root with cJSON_Delete. */
typedef struct leat_document {
    cJSON *root;
    bool failed;
} leat_document;

/* These add to an object, or with no key to an array. The first takes the item and gives it, or
 * NULL; it accepts NULL for both the parent and the item. */
cJSON *leat_add_item(leat_document *document, cJSON *parent, const char *key, cJSON *item);
void leat_add_count(leat_document *document, cJSON *parent, const char *key, size_t count);
void leat_add_hash(leat_document *document, cJSON *parent, const char *key, uint64_t hash);
void leat_add_text(leat_document *document, cJSON *parent, const char *key, const char *text);
void leat_add_texts(leat_document *document, cJSON *parent, const char *key,
                    const char *const *texts, size_t count);

/* Whether an item is what leat_add_hash makes of this one. Accepts NULL. */
bool leat_is_hash(const cJSON *item, uint64_t hash);

static inline leat_status leat_document_check(const leat_document *document, leat_error *error) {
    return document->failed || !document->root ? leat_out_of_memory(error) : LEAT_OK;
}

/* Free `*text` with leat_free. */
leat_status leat_document_print(const leat_document *document, char **text, leat_error *error);

#endif
