#include "tests/support/folder.h"

#include "tests/support/test.h"

#include <dirent.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_OPEN_FOLDERS = 16
};

int folder_setup(void **state) {
    static leat_phrase folder;
    const char *parent = getenv("TMPDIR");
    folder = folder_path(parent ? parent : "/tmp", "leat-test-XXXXXX");
    *state = mkdtemp(folder.chars);
    return *state ? chdir(*state) : -1;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk) {
    (void)facts, (void)kind, (void)walk;
    return remove(path);
}

int folder_teardown(void **state) {
    return chdir("/") || nftw(*state, remove_entry, MOST_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

leat_phrase folder_path(const char *folder, const char *name) {
    leat_phrase path = {0};
    leat_phrase_append(&path, "%s/%s", folder, name);
    return path;
}

leat_phrase folder_write(const char *folder, const char *name, const char *text) {
    leat_phrase path = folder_path(folder, name);
    for (char *slash = path.chars + strlen(folder); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path.chars, S_IRWXU);
        *slash = '/';
    }

    folder_write_bytes(path.chars, text, strlen(text));
    return path;
}

void folder_write_bytes(const char *path, const void *bytes, size_t size_bytes) {
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size_bytes, file), size_bytes);
    assert_int_equal(fclose(file), 0);
}

size_t folder_read_bytes(const char *path, void *bytes, size_t capacity) {
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    size_t size_bytes = fread(bytes, 1, capacity, file);
    fclose(file);
    assert_true(size_bytes < capacity);
    return size_bytes;
}

size_t folder_entry_count(void) {
    DIR *folder = opendir(".");
    size_t count = 0;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        count += strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
    assert_true(folder && closedir(folder) == 0);
    return count;
}
