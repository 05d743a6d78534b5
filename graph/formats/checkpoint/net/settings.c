#include "graph/formats/checkpoint/net/settings.h"

#include "graph/formats/checkpoint/files/json_file.h"

#include <float.h>
#include <string.h>

enum {
    MOST_SHOWN_ITEMS = 8
};

const cJSON *leat_net_setting(const leat_net *net, const char *key) {
    const cJSON *item = leat_json_last_member(net->config, key);
    return cJSON_IsNull(item) ? NULL : item;
}

bool leat_is_null_setting(const leat_net *net, const char *key) {
    return cJSON_IsNull(leat_json_last_member(net->config, key));
}

/* ---- Refusing ---- */

static void append_scalar(leat_phrase *phrase, const cJSON *item) {
    if (cJSON_IsString(item))
        leat_phrase_append(phrase, "\"%s\"", item->valuestring);
    else if (cJSON_IsNumber(item))
        leat_phrase_append(phrase, "%.15g", item->valuedouble);
    else if (cJSON_IsBool(item))
        leat_phrase_append(phrase, "%s", cJSON_IsTrue(item) ? "true" : "false");
    else
        leat_phrase_append(phrase, "%s", item && !cJSON_IsNull(item) ? "set" : "unset");
}

static leat_phrase describe(const cJSON *item) {
    leat_phrase phrase = {0};
    if (!cJSON_IsArray(item)) {
        append_scalar(&phrase, item);
        return phrase;
    }

    leat_phrase_append(&phrase, "[");
    const cJSON *each = item->child;
    for (int shown = 0; each && shown < MOST_SHOWN_ITEMS; shown++, each = each->next) {
        append_scalar(&phrase, each);
        leat_phrase_append(&phrase, "%s", each->next ? ", " : "");
    }
    leat_phrase_append(&phrase, "%s]", each ? "..." : "");
    return phrase;
}

void leat_refuse_setting(leat_net *net, const char *key, const char *expected) {
    const char *part = net->config ? net->config->string : NULL;
    leat_net_refuse(net, LEAT_UNSUPPORTED, "\"%s%s%s\" is %s; expected %s", part ? part : "",
                    part ? "." : "", key, describe(leat_net_setting(net, key)).chars, expected);
}

/* The setting, if it is there and `is_right`. */
static const cJSON *find(leat_net *net, const char *key, bool (*is_right)(const cJSON *),
                         const char *expected) {
    const cJSON *item = leat_net_setting(net, key);
    if (!item || is_right(item))
        return item;
    leat_refuse_setting(net, key, expected);
    return NULL;
}

/* ---- Numbers ---- */

static bool is_whole(const cJSON *item) {
    double number = cJSON_GetNumberValue(item);
    return number >= INT32_MIN && number <= INT32_MAX && number == (int32_t)number;
}

static bool is_size(const cJSON *item) {
    return is_whole(item) && item->valuedouble >= 1;
}

static bool is_real(const cJSON *item) {
    double number = cJSON_GetNumberValue(item);
    return number >= 0 && number <= FLT_MAX;
}

int64_t leat_whole_setting(leat_net *net, const char *key, int64_t fallback) {
    const cJSON *item = find(net, key, is_whole, "a whole number within 32 bits");
    return item ? item->valueint : fallback;
}

int64_t leat_size_setting(leat_net *net, const char *key, int64_t fallback) {
    const cJSON *item = find(net, key, is_size, "a whole number from 1 to 2147483647");
    return item ? item->valueint : fallback;
}

size_t leat_sizes_setting(leat_net *net, const char *key, int64_t *sizes, size_t capacity) {
    const cJSON *list = leat_net_setting(net, key);
    if (!list)
        return 0;
    if (!cJSON_IsArray(list)) {
        sizes[0] = leat_size_setting(net, key, sizes[0]);
        return 1;
    }

    size_t count = 0;
    const cJSON *item = list->child;
    for (; item && is_size(item) && count < capacity; item = item->next)
        sizes[count++] = item->valueint;
    if (item || count == 0) {
        leat_phrase expected = {0};
        leat_phrase_append(&expected, "a list of 1 to %zu sizes", capacity);
        leat_refuse_setting(net, key, expected.chars);
    }
    return count;
}

double leat_real_setting(leat_net *net, const char *key, double fallback) {
    const cJSON *item = find(net, key, is_real, "a finite number that is not negative");
    return item ? item->valuedouble : fallback;
}

/* ---- The other kinds ---- */

static bool is_flag(const cJSON *item) {
    return cJSON_IsBool(item);
}

static bool is_word(const cJSON *item) {
    return cJSON_IsString(item);
}

static bool is_part(const cJSON *item) {
    return cJSON_IsObject(item);
}

bool leat_flag_setting(leat_net *net, const char *key, bool fallback) {
    const cJSON *item = find(net, key, is_flag, "true or false");
    return item ? cJSON_IsTrue(item) : fallback;
}

const char *leat_word_setting(leat_net *net, const char *key, const char *fallback) {
    const cJSON *item = find(net, key, is_word, "a string");
    return item ? item->valuestring : fallback;
}

bool leat_choice_setting(leat_net *net, const char *key, const char *fallback, const char *other) {
    const char *word = leat_word_setting(net, key, fallback);
    leat_phrase expected = {0};
    leat_phrase_append(&expected, "\"%s\" or \"%s\"", fallback, other);
    if (strcmp(word, fallback) != 0 && strcmp(word, other) != 0)
        leat_refuse_setting(net, key, expected.chars);
    return strcmp(word, other) == 0;
}

bool leat_setting_lists(leat_net *net, const char *key, const char *word) {
    static const char separators[] = "| ";
    const cJSON *item, *list = leat_net_setting(net, key);
    cJSON_ArrayForEach(item, list) {
        if (is_word(item) && strcmp(item->valuestring, word) == 0)
            return true;
    }

    const char *at = cJSON_IsArray(list) ? "" : leat_word_setting(net, key, "");
    for (; *(at += strspn(at, separators)); at += strcspn(at, separators))
        if (strcspn(at, separators) == strlen(word) && strncasecmp(at, word, strlen(word)) == 0)
            return true;
    return false;
}

const cJSON *leat_part_setting(leat_net *net, const char *key) {
    const cJSON *item = find(net, key, is_part, "an object");
    return item && item->child ? item : NULL;
}

int64_t leat_label_count(leat_net *net) {
    const cJSON *labels = leat_part_setting(net, "id2label");
    return leat_size_setting(net, "num_labels", labels ? cJSON_GetArraySize(labels) : 2);
}

/* ---- What is not followed ---- */

void leat_require_flag(leat_net *net, const char *key, bool expected) {
    if (leat_flag_setting(net, key, expected) != expected)
        leat_refuse_setting(net, key, expected ? "true" : "false");
}

void leat_require_word(leat_net *net, const char *key, const char *expected) {
    leat_phrase quoted = {0};
    leat_phrase_append(&quoted, "\"%s\"", expected);
    if (strcmp(leat_word_setting(net, key, expected), expected) != 0)
        leat_refuse_setting(net, key, quoted.chars);
}

void leat_require_unset(leat_net *net, const char *key) {
    const cJSON *item = leat_net_setting(net, key);
    if (item && (!cJSON_IsObject(item) || item->child))
        leat_refuse_setting(net, key, "none");
}
