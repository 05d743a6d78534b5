#include "tests/support/folder.h"

#include "tests/support/test.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MOST_OPEN_FOLDERS = 16
};

int folder_setup(void **state) {
    static leat_phrase folder;
    const char *parent = getenv("TMPDIR");
    folder = folder_path(parent ? parent : "/tmp", "leat-test-XXXXXX");
    *state = mkdtemp(folder.chars);
    return *state ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk) {
    (void)facts, (void)kind, (void)walk;
    return remove(path);
}

int folder_teardown(void **state) {
    return nftw(*state, remove_entry, MOST_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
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

    FILE *file = fopen(path.chars, "w");
    assert_non_null(file);
    assert_true(fputs(text, file) >= 0);
    assert_int_equal(fclose(file), 0);
    return path;
}
