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

bool leat_json_shape(const cJSON *list, leat_dtype dtype, leat_array *shape) {
    int64_t dims[LEAT_MAX_RANK];
    int rank = 0;
    const cJSON *item;
    cJSON_ArrayForEach(item, list) {
        size_t size;
        if (rank == LEAT_MAX_RANK || !leat_json_whole(item, &size))
            return false;
        dims[rank++] = (int64_t)size;
    }
    return cJSON_IsArray(list) && leat_array_init(shape, dtype, rank, dims, NULL) == LEAT_OK;
}
