/* Finding a model's other files. Paths are taken as they are given: in a Hugging Face cache the
 * files are links in one folder, to blobs that have other names. */
#ifndef LEAT_GRAPH_FORMATS_COMMON_PATHS_H
#define LEAT_GRAPH_FORMATS_COMMON_PATHS_H

#include "base/region.h"

#include <stdbool.h>

/* The path of `name` in a folder, or in the folder that has `file`. NULL when memory runs out. */
const char *leat_path_in(leat_region *region, const char *folder, const char *name);
const char *leat_path_beside(leat_region *region, const char *file, const char *name);

/* True for a broken link too, whose opening will say what is wrong. */
bool leat_path_exists(const char *path);

#endif
