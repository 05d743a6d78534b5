/* Reading with cJSON, which gives NULL alike for bad text, deep nesting and a lack of memory. */
#ifndef LEAT_GRAPH_FORMATS_COMMON_JSON_H
#define LEAT_GRAPH_FORMATS_COMMON_JSON_H

#include "base/error.h"
#include "devices/tensor.h"

#include <cJSON.h>
#include <errno.h>

/* It fails only for memory. For text that is not JSON to its end, `*root` is NULL, and `end`, which
 * may be NULL, receives the place. */
static inline leat_status leat_json_read_tree(const char *text, cJSON **root, const char **end,
                                              leat_error *error) {
    errno = 0;
    *root = cJSON_ParseWithOpts(text, end, true);
    return !*root && errno == ENOMEM ? leat_out_of_memory(error) : LEAT_OK;
}

/* For text whose parsing stopped at `end`: fails if its depth was the cause. */
leat_status leat_json_check_depth(const char *text, const char *end, leat_error *error);

/* NULL if there is none. Accepts NULL. */
static inline const cJSON *leat_json_member(const cJSON *object, const char *key) {
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

/* False, with a `*number` of 0, unless it is a whole number from 0 to below 2^53: a larger one may
 * have been rounded. Accepts NULL. */
bool leat_json_whole(const cJSON *item, size_t *number);

/* False unless it is a list of such numbers that an array of that type could have as its shape. */
bool leat_json_shape(const cJSON *list, leat_dtype dtype, leat_array *shape);

#endif
