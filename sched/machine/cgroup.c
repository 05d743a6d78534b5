#include "sched/machine/cgroup.h"

#include "base/sizes.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    NUMBERS_BYTES = 64, /* a file of one or two numbers */
    STATISTICS_BYTES = 4096,
    ESCAPE_DIGITS = 3,
    FIELDS_BEFORE_TOP = 3
};

/* ---- One group ---- */

/* The limit that one group sets, or SIZE_MAX. */
typedef size_t limit_fn(const char *group_folder);

/* False if it does not fit. `below` may start with a slash. */
static bool join(char path[PATH_MAX], const char *folder, const char *below) {
    return (size_t)snprintf(path, PATH_MAX, "%s/%s", folder, below + (*below == '/')) < PATH_MAX;
}

/* A file that cannot be read is empty. */
static void read_text(const char *folder, const char *name, char *text, size_t capacity) {
    char path[PATH_MAX];
    int descriptor = join(path, folder, name) ? open(path, O_RDONLY | O_CLOEXEC) : -1;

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
static size_t whole_bytes(const char *text) {
    long long bytes = strtoll(text, NULL, 10);
    return bytes > 0 ? (size_t)bytes : SIZE_MAX;
}

static size_t bytes_in(const char *group_folder, const char *name) {
    char text[NUMBERS_BYTES];
    read_text(group_folder, name, text, sizeof text);
    return whole_bytes(text);
}

/* The statistics also tell of parents that a container cannot see. */
static size_t memory_v1(const char *group_folder) {
    static const char key[] = "hierarchical_memory_limit ";
    char statistics[STATISTICS_BYTES];
    read_text(group_folder, "memory.stat", statistics, sizeof statistics);
    const char *line = strstr(statistics, key);
    return leat_min_size(bytes_in(group_folder, "memory.limit_in_bytes"),
                         line ? whole_bytes(line + strlen(key)) : SIZE_MAX);
}

/* Past the first a process is killed; past the second it is slowed almost to a stop. */
static size_t memory_v2(const char *group_folder) {
    return leat_min_size(bytes_in(group_folder, "memory.max"),
                         bytes_in(group_folder, "memory.high"));
}

/* ---- A group and its parents ---- */

typedef struct search {
    const char *root;
    const char *controller;
    limit_fn *v1, *v2;

    /* The process's place in the hierarchy that is being looked for. */
    const char *group;
    bool is_v2;
} search;

/* Whether `path` is `start`, or lies under it. */
static bool starts_at(const char *path, const char *start) {
    size_t length = strlen(start);
    return strncmp(path, start, length) == 0 && (path[length] == '/' || !path[length]);
}

/* The way down from one group to another: steps whose names are hidden, and then a path. */
typedef struct way {
    size_t hidden_count;
    const char *rest;
} way;

/* Takes the steps up from the start of a path. */
static size_t take_ups(const char **path) {
    size_t count = 0;
    for (; starts_at(*path, "/.."); *path += strlen("/.."))
        count++;
    return count;
}

/* False if `group` does not lie under `top`. Both are paths from the root of the process's cgroup
 * namespace, so that root's parents are known only as "/..", "/../.." and so on. */
static bool find_way_down(const char *top, const char *group, way *found) {
    size_t top_ups = take_ups(&top);
    size_t group_ups = take_ups(&group);
    if (!*top || strcmp(top, "/") == 0) {
        *found = (way){top_ups - group_ups, group};
        return top_ups >= group_ups;
    }

    if (top_ups != group_ups || !starts_at(group, top))
        return false;
    *found = (way){0, group + strlen(top)};
    return true;
}

static bool lists_process(const char *folder, const char *name) {
    char path[PATH_MAX];
    FILE *file = join(path, folder, name) ? fopen(path, "re") : NULL;
    if (!file)
        return false;

    const long own_id = getpid();
    char line[NUMBERS_BYTES];
    bool is_listed = false;
    while (!is_listed && fgets(line, sizeof line, file))
        is_listed = strtol(line, NULL, 10) == own_id;
    fclose(file);
    return is_listed;
}

/* A threaded group lists only threads, of which the main one has the process's number. */
static bool holds_process(const char *folder) {
    return lists_process(folder, "cgroup.procs") || lists_process(folder, "cgroup.threads");
}

static bool is_subgroup(const struct dirent *entry) {
    return entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
           strcmp(entry->d_name, "..") != 0;
}

/* Tries every name for the hidden steps, to find the group that holds this process. */
static bool find_own_group(const char *folder, way down, char found[PATH_MAX]) {
    if (down.hidden_count == 0)
        return join(found, folder, down.rest) && holds_process(found);

    DIR *entries = opendir(folder);
    if (!entries)
        return false;

    const way further = {down.hidden_count - 1, down.rest};
    char below[PATH_MAX];
    bool is_found = false;
    for (const struct dirent *entry; !is_found && (entry = readdir(entries));)
        is_found = is_subgroup(entry) && join(below, folder, entry->d_name) &&
                   find_own_group(below, further, found);
    closedir(entries);
    return is_found;
}

/* Where the process's group cannot be found, the top is still one of its parents. */
static size_t least_on_way(const search *wanted, const char *mount_point, way down) {
    char top[PATH_MAX];
    char folder[PATH_MAX];
    if (!join(top, wanted->root, mount_point))
        return SIZE_MAX;

    limit_fn *limit = wanted->is_v2 ? wanted->v2 : wanted->v1;
    if (!(down.hidden_count > 0 ? find_own_group(top, down, folder) : join(folder, top, down.rest)))
        return limit(top);

    size_t least = limit(folder);
    for (char *slash; (slash = strrchr(folder + strlen(top), '/'));) {
        *slash = '\0';
        least = leat_min_size(least, limit(folder));
    }
    return least;
}

/* ---- The files in /proc ---- */

typedef size_t line_fn(search wanted, char *line);

static size_t least_of_lines(search wanted, const char *name, line_fn *limit_of) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/proc/self/%s", wanted.root, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return SIZE_MAX;

    char *line = NULL;
    size_t least = SIZE_MAX, capacity = 0;
    while (getline(&line, &capacity, file) > 0) {
        line[strcspn(line, "\n")] = '\0';
        least = leat_min_size(least, limit_of(wanted, line));
    }
    free(line);
    fclose(file);
    return least;
}

static bool lists(const char *names, const char *name) {
    for (const char *rest = names; *rest; rest += *rest == ',') {
        size_t length = strcspn(rest, ",");
        if (length == strlen(name) && memcmp(rest, name, length) == 0)
            return true;
        rest += length;
    }
    return false;
}

/* Empty at the line's end. A blank or a backslash within a field is written in octal, as \040. */
static const char *take_field(char **line) {
    char *field = strsep(line, " ");
    if (!field)
        return "";

    for (char *at = field; (at = strchr(at, '\\')); at++) {
        char digits[ESCAPE_DIGITS + 1] = {0};
        if (strspn(at + 1, "01234567") < ESCAPE_DIGITS)
            continue;
        *at = (char)strtol(memcpy(digits, at + 1, ESCAPE_DIGITS), NULL, 8);
        memmove(at + 1, at + 1 + ESCAPE_DIGITS, strlen(at + 1 + ESCAPE_DIGITS) + 1);
    }
    return field;
}

/* A line is "id parent device top mount-point options... - type source options". The top is the
 * group that the mount shows; in a container, that is often the container's own. */
static size_t limit_of_mount(search wanted, char *line) {
    char *tail = strstr(line, " - ");
    if (!tail)
        return SIZE_MAX;
    *tail = '\0';
    tail += strlen(" - ");

    const char *type = take_field(&tail);
    take_field(&tail);
    if (strcmp(type, wanted.is_v2 ? "cgroup2" : "cgroup") != 0 ||
        (!wanted.is_v2 && !lists(take_field(&tail), wanted.controller)))
        return SIZE_MAX;

    for (int i = 0; i < FIELDS_BEFORE_TOP; i++)
        take_field(&line);
    way down;
    return find_way_down(take_field(&line), wanted.group, &down)
               ? least_on_way(&wanted, take_field(&line), down)
               : SIZE_MAX;
}

/* A line is "number:controllers:group", where version 2 lists no controllers. */
static size_t limit_of_membership(search wanted, char *line) {
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":");
    if (!line || (*controllers && !lists(controllers, wanted.controller)))
        return SIZE_MAX;

    wanted.group = line;
    wanted.is_v2 = !*controllers;
    return least_of_lines(wanted, "mountinfo", limit_of_mount);
}

size_t leat_cgroup_cpu_quota(const char *root) {
    search wanted = {root, "cpu", .v1 = quota_v1, .v2 = quota_v2};
    return least_of_lines(wanted, "cgroup", limit_of_membership);
}

size_t leat_cgroup_memory_limit(const char *root) {
    search wanted = {root, "memory", .v1 = memory_v1, .v2 = memory_v2};
    return least_of_lines(wanted, "cgroup", limit_of_membership);
}
