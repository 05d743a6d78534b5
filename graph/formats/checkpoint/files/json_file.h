/* JSON files as Python writes and reads them. */
#ifndef LEAT_GRAPH_FORMATS_CHECKPOINT_FILES_JSON_FILE_H
#define LEAT_GRAPH_FORMATS_CHECKPOINT_FILES_JSON_FILE_H

#include "graph/formats/common/json.h"
#include "graph/ir/graph.h"

/* The file holds one object, and becomes one of the graph's. An infinity is read as such, and NaN
 * as a string. Free `*object` with cJSON_Delete, whether or not reading succeeds. */
leat_status leat_read_json_file(leat_graph *graph, const char *path, cJSON **object,
                                leat_error *error);

/* The last member of that name, which is the one that Python keeps; or NULL. Accepts NULL. */
const cJSON *leat_json_last_member(const cJSON *object, const char *key);

#endif
