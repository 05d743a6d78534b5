#include "tests/jobs/folder.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char folder_path[PATH_MAX];

/* Counts the entries, and passes each to `visit`, which may be NULL. */
static size_t visit_entries(int (*visit)(const char *name)) {
    struct dirent **entries;
    int entry_count = scandir(folder_path, &entries, NULL, NULL);
    assert_true(entry_count >= 0);

    size_t count = 0;
    for (int i = 0; i < entry_count; i++) {
        const char *name = entries[i]->d_name;
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0) {
            assert_true(!visit || visit(name) == 0);
            count++;
        }
        free(entries[i]);
    }
    free(entries);
    return count;
}

int folder_enter(void **state) {
    (void)state;
    const char *parent = getenv("TMPDIR");
    snprintf(folder_path, sizeof folder_path, "%s/leat-test-XXXXXX", parent ? parent : P_tmpdir);
    return mkdtemp(folder_path) ? chdir(folder_path) : -1;
}

int folder_leave(void **state) {
    (void)state;
    visit_entries(remove);
    return chdir("/") || rmdir(folder_path);
}

size_t folder_entry_count(void) {
    return visit_entries(NULL);
}

void folder_write(const char *name, const void *bytes, size_t size_bytes) {
    FILE *stream = fopen(name, "w");
    assert_non_null(stream);
    assert_int_equal(fwrite(bytes, 1, size_bytes, stream), size_bytes);
    assert_int_equal(fclose(stream), 0);
}

size_t folder_read(const char *name, void *bytes, size_t capacity) {
    FILE *stream = fopen(name, "r");
    assert_non_null(stream);
    size_t size_bytes = fread(bytes, 1, capacity, stream);
    fclose(stream);
    assert_true(size_bytes < capacity);
    return size_bytes;
}
