#include "sched/cgroup.h"

#include "base/sizes.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    NUMBERS_BYTES = 64,      /* a file of one or two numbers */
    MEMBERSHIP_BYTES = 16384 /* a line for each of a dozen hierarchies */
};

/* The limit that one group sets, or SIZE_MAX. */
typedef size_t limit_fn(const char *group_folder);

/* A file that cannot be read is empty. */
static void read_text(const char *folder, const char *name, char *text, size_t capacity) {
    char path[PATH_MAX];
    bool fits = (size_t)snprintf(path, sizeof path, "%s/%s", folder, name) < sizeof path;
    int descriptor = fits ? open(path, O_RDONLY | O_CLOEXEC) : -1;

    ssize_t length = 0;
    if (descriptor >= 0) {
        length = read(descriptor, text, capacity - 1);
        close(descriptor);
    }
    text[length > 0 ? length : 0] = '\0';
}

/* No quota is spelt "max" in version 2, and "-1" in version 1. */
static size_t whole_cpus(const char *quota_text, const char *period_text) {
    long long quota = strtoll(quota_text, NULL, 10);
    long long period = strtoll(period_text, NULL, 10);
    return quota > 0 && period > 0 ? leat_max_size((size_t)(quota / period), 1) : SIZE_MAX;
}

static size_t quota_v1(const char *group_folder) {
    char quota[NUMBERS_BYTES];
    char period[NUMBERS_BYTES];
    read_text(group_folder, "cpu.cfs_quota_us", quota, sizeof quota);
    read_text(group_folder, "cpu.cfs_period_us", period, sizeof period);
    return whole_cpus(quota, period);
}

static size_t quota_v2(const char *group_folder) {
    char both[NUMBERS_BYTES];
    read_text(group_folder, "cpu.max", both, sizeof both);
    return whole_cpus(both, both + strcspn(both, " "));
}

/* No limit is spelt "max" in version 2, and as a huge number in version 1. */
static size_t bytes_in(const char *group_folder, const char *name) {
    char text[NUMBERS_BYTES];
    read_text(group_folder, name, text, sizeof text);
    long long bytes = strtoll(text, NULL, 10);
    return bytes > 0 ? (size_t)bytes : SIZE_MAX;
}

static size_t memory_v1(const char *group_folder) {
    return bytes_in(group_folder, "memory.limit_in_bytes");
}

static size_t memory_v2(const char *group_folder) {
    return bytes_in(group_folder, "memory.max");
}

typedef struct controller {
    const char *name;
    limit_fn *v1, *v2;
} controller;

/* Folders may be missing on the way up: a container is told its group's path on the host, and has
 * that group mounted as the top of the hierarchy. */
static size_t least_limit(const char *root, const char *hierarchy, const char *group,
                          limit_fn *limit) {
    char folder[PATH_MAX];
    size_t length =
        (size_t)snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s", root, hierarchy, group);
    if (length >= sizeof folder)
        return SIZE_MAX;

    char *below_top = folder + length - strlen(group);
    size_t least = limit(folder);
    for (char *slash; (slash = strrchr(below_top, '/'));) {
        *slash = '\0';
        least = leat_min_size(least, limit(folder));
    }
    return least;
}

static bool lists(const char *controllers, const char *name) {
    for (const char *rest = controllers; *rest; rest += *rest == ',') {
        size_t length = strcspn(rest, ",");
        if (length == strlen(name) && memcmp(rest, name, length) == 0)
            return true;
        rest += length;
    }
    return false;
}

/* A line is "number:controllers:group", where version 2 lists no controllers. */
static size_t limit_of_membership(const char *root, char *line, const controller *wanted) {
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":");
    const char *group = line;
    if (!group)
        return SIZE_MAX;
    if (!*controllers)
        return least_limit(root, "", group, wanted->v2);
    if (!lists(controllers, wanted->name))
        return SIZE_MAX;

    /* Mounted under the names of all its controllers, or under each one's, or both. */
    return leat_min_size(least_limit(root, controllers, group, wanted->v1),
                         least_limit(root, wanted->name, group, wanted->v1));
}

static size_t limit_of_process(const char *root, const controller *wanted) {
    char memberships[MEMBERSHIP_BYTES];
    read_text(root, "proc/self/cgroup", memberships, sizeof memberships);

    size_t least = SIZE_MAX;
    for (char *rest = memberships, *line; (line = strsep(&rest, "\n"));)
        least = leat_min_size(least, limit_of_membership(root, line, wanted));
    return least;
}

size_t leat_cgroup_cpu_quota(const char *root) {
    return limit_of_process(root, &(controller){"cpu", quota_v1, quota_v2});
}

size_t leat_cgroup_memory_limit(const char *root) {
    return limit_of_process(root, &(controller){"memory", memory_v1, memory_v2});
}
