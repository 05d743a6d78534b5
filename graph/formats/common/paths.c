#include "graph/formats/common/paths.h"

#include <string.h>
#include <sys/stat.h>

static const char *join(leat_region *region, const char *folder, size_t length, const char *name) {
    char *path = leat_region_alloc(region, length + strlen(name) + sizeof "/", 1);
    if (!path)
        return NULL;

    char *end = mempcpy(path, folder, length);
    if (length > 0 && end[-1] != '/')
        *end++ = '/';
    stpcpy(end, name);
    return path;
}

const char *leat_path_in(leat_region *region, const char *folder, const char *name) {
    return join(region, folder, strlen(folder), name);
}

const char *leat_path_beside(leat_region *region, const char *file, const char *name) {
    return join(region, file, (size_t)(basename(file) - file), name);
}

bool leat_path_exists(const char *path) {
    struct stat facts;
    return lstat(path, &facts) == 0;
}
