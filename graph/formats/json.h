/* Parsing with cJSON, which gives NULL both for bad text and for a lack of memory. */
#ifndef LEAT_GRAPH_FORMATS_JSON_H
#define LEAT_GRAPH_FORMATS_JSON_H

#include "base/error.h"

#include <cJSON.h>
#include <errno.h>

/* It fails only for memory. For text that is not JSON to its end, `*root` is NULL, and `end`, which
 * may be NULL, receives the place. */
static inline leat_status leat_json_parse(const char *text, cJSON **root, const char **end,
                                          leat_error *error) {
    errno = 0;
    *root = cJSON_ParseWithOpts(text, end, true);
    return !*root && errno == ENOMEM ? leat_out_of_memory(error) : LEAT_OK;
}

#endif
