/* Changing a config a value at a time, so that it stays JSON. */
#include "tests/fuzz/mutator.h"

#include "base/sizes.h"

#include <cJSON.h>
#include <stdlib.h>
#include <string.h>

enum {
    SMALL_NUMBERS = 13
};

static const char *const odd_values[] = {
    "null",       "true", "false", "-1",          "-2147483648", "2147483647", "2147483648",
    "1073741824", "0.5",  "1e-50", "3e38",        "65536",       "[]",         "[1]",
    "[3, 2]",     "{}",   "\"\"",  "[[1], \"\"]", "{\"a\": 1}",  "\"relu\"",
};

static cJSON *make_value(unsigned *seed) {
    if (rand_r(seed) % 2 == 0)
        return cJSON_CreateNumber(rand_r(seed) % SMALL_NUMBERS);
    return cJSON_Parse(odd_values[(size_t)rand_r(seed) % LEAT_COUNT_OF(odd_values)]);
}

static void mutate(cJSON *parent, unsigned *seed) {
    cJSON *item = cJSON_GetArrayItem(parent, rand_r(seed) % cJSON_GetArraySize(parent));
    if (item->child && rand_r(seed) % 8 != 0) {
        mutate(item, seed);
        return;
    }

    cJSON_DetachItemViaPointer(parent, item);
    if (rand_r(seed) % 8 != 0)
        cJSON_AddItemToObject(parent, item->string ? item->string : "", make_value(seed));
    cJSON_Delete(item);
}

bool fuzz_try_mutate_json(leat_bytes text, unsigned *seed, leat_text *changed) {
    cJSON *root = cJSON_ParseWithLength((const char *)text.data, text.size);
    char *printed = NULL;
    if (root && root->child) {
        mutate(root, seed);
        printed = cJSON_PrintUnformatted(root);
    }
    if (printed)
        leat_text_add(changed, printed, strlen(printed));
    cJSON_free(printed);
    cJSON_Delete(root);
    return changed->length > 0;
}
