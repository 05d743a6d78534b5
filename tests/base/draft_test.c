#include "base/draft.h"

#include "tests/support/folder.h"
#include "tests/support/test.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool interrupts_a_flush;
static struct stat last_flushed;

/* In place of the C library's. */
int fsync(int fd) {
    if (!interrupts_a_flush)
        return fstat(fd, &last_flushed);
    interrupts_a_flush = false;
    errno = EINTR;
    return -1;
}

static void assert_holds(const char *name, const char *text) {
    char found[16] = {0};
    folder_read_bytes(name, found, sizeof found);
    assert_string_equal(found, text);
}

static mode_t mode_of(const char *name) {
    struct stat facts;
    assert_int_equal(lstat(name, &facts), 0);
    return facts.st_mode;
}

static void write_draft(const char *name, const char *text, bool commit) {
    leat_draft draft;
    assert_ok(leat_draft_init(&draft, name, &test_error));
    folder_write_bytes(draft.path, text, strlen(text));
    if (commit)
        assert_ok(leat_draft_commit(&draft, &test_error));
    leat_draft_deinit(&draft);
}

static void only_a_commit_changes_anything(void **state) {
    (void)state;
    write_draft("out", "first", false);
    assert_int_equal(folder_entry_count(), 0);

    write_draft("out", "second", true);
    write_draft("out", "third", false);
    assert_holds("out", "second");

    write_draft("out", "fourth", true);
    assert_holds("out", "fourth");
    assert_int_equal(folder_entry_count(), 1);
}

static void permissions_come_from_the_umask_or_the_old_file(void **state) {
    (void)state;
    mode_t old_umask = umask(027);
    write_draft("out", "new", true);
    umask(old_umask);
    assert_int_equal(mode_of("out") & ACCESSPERMS, 0640);

    assert_int_equal(chmod("out", 0604), 0);
    write_draft("out", "newer", true);
    assert_int_equal(mode_of("out") & ACCESSPERMS, 0604);
}

static void a_link_survives(void **state) {
    (void)state;
    folder_write_bytes("target", "old", 3);
    assert_int_equal(symlink("target", "link"), 0);
    write_draft("link", "new", true);
    assert_true(S_ISLNK(mode_of("link")));
    assert_holds("target", "new");
}

static void so_do_links_to_a_file_that_is_yet_to_be(void **state) {
    (void)state;
    assert_int_equal(mkdir("folder", ACCESSPERMS), 0);
    assert_int_equal(symlink("folder/inner", "link"), 0);
    assert_int_equal(symlink("target", "folder/inner"), 0);
    write_draft("link", "new", true);
    assert_true(S_ISLNK(mode_of("link")));
    assert_holds("folder/target", "new");
}

static void a_commit_ends_by_flushing_the_folder(void **state) {
    (void)state;
    static const char *const cases[][2] = {{"out", "."}, {"folder/out", "folder"}};
    assert_int_equal(mkdir("folder", ACCESSPERMS), 0);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct stat folder;
        interrupts_a_flush = true;
        write_draft(cases[i][0], "new", true);
        assert_int_equal(stat(cases[i][1], &folder), 0);
        assert_int_equal(last_flushed.st_ino, folder.st_ino);
    }
}

static void refuses_what_is_no_place_for_a_file(void **state) {
    (void)state;
    leat_draft draft;
    assert_int_equal(mkdir("folder", ACCESSPERMS), 0);
    assert_int_equal(mkfifo("pipe", DEFFILEMODE), 0);

    assert_fails(leat_draft_init(&draft, "folder", &test_error), LEAT_IO_ERROR, "a directory");
    assert_fails(leat_draft_init(&draft, "pipe", &test_error), LEAT_IO_ERROR, "a pipe");
    assert_fails(leat_draft_init(&draft, "absent/out", &test_error), LEAT_NOT_FOUND,
                 "its folder does not exist");
    assert_int_equal(folder_entry_count(), 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(only_a_commit_changes_anything),
        folder_test(permissions_come_from_the_umask_or_the_old_file),
        folder_test(a_link_survives),
        folder_test(so_do_links_to_a_file_that_is_yet_to_be),
        folder_test(a_commit_ends_by_flushing_the_folder),
        folder_test(refuses_what_is_no_place_for_a_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
