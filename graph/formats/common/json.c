#include "graph/formats/common/json.h"

leat_status leat_json_check_depth(const char *text, const char *end, leat_error *error) {
    int depth = 0;
    bool is_quoted = false;
    for (const char *at = text; at <= end && *at; at++) {
        if (is_quoted && *at == '\\' && at[1])
            at++;
        else if (*at == '"')
            is_quoted = !is_quoted;
        else if (!is_quoted)
            depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
    }
    return depth > CJSON_NESTING_LIMIT
               ? LEAT_FAIL(error, LEAT_UNSUPPORTED,
                           "its JSON is nested past the limit of %d levels", CJSON_NESTING_LIMIT)
               : LEAT_OK;
}

bool leat_json_whole(const cJSON *item, size_t *number) {
    double real = cJSON_GetNumberValue(item);
    bool is_whole = real >= 0 && real < 0x1p53 && real == (double)(size_t)real;
    *number = is_whole ? (size_t)real : 0;
    return is_whole;
}
