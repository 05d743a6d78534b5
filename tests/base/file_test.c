#include "base/file.h"

#include "tests/support/faults.h"
#include "tests/support/folder.h"
#include "tests/support/test.h"

#include <sys/stat.h>
#include <unistd.h>

static void a_file_is_mapped_or_read(void **state) {
    const char *folder = *state;
    leat_file *file;
    assert_ok(leat_file_open(folder_write(folder, "a", "millrace").chars, &file, &test_error));
    assert_int_equal(file->size_bytes, 8);
    assert_ok(leat_file_map(file, &test_error));
    assert_memory_equal(file->bytes, "millrace", 8);
    leat_file_unmap(file);
    assert_null(file->bytes);

    char word[4];
    assert_ok(leat_file_read(file, 4, word, sizeof word, &test_error));
    assert_memory_equal(word, "race", sizeof word);

    assert_int_equal(truncate(file->path, 6), 0);
    assert_fails(leat_file_read(file, 4, word, sizeof word, &test_error), LEAT_IO_ERROR, "shrunk");
    leat_file_close(file);
}

static void an_empty_file_maps_to_nothing(void **state) {
    const char *folder = *state;
    leat_file *file;
    assert_ok(leat_file_open(folder_write(folder, "empty", "").chars, &file, &test_error));
    assert_ok(leat_file_map(file, &test_error));
    assert_null(file->bytes);
    leat_file_close(file);
}

static void only_regular_files_open(void **state) {
    const char *folder = *state;
    leat_file *file;
    leat_phrase path = folder_path(folder, "pipe");
    assert_fails(leat_file_open(path.chars, &file, &test_error), LEAT_NOT_FOUND, path.chars);
    assert_fails(leat_file_open(folder, &file, &test_error), LEAT_IO_ERROR, "it is a directory");
    assert_int_equal(mkfifo(path.chars, S_IRWXU), 0);
    assert_fails(leat_file_open(path.chars, &file, &test_error), LEAT_IO_ERROR, "it is a pipe");
    assert_null(file);
}

static leat_status open_and_close(void *path, leat_error *error) {
    leat_file *file;
    leat_status status = leat_file_open(path, &file, error);
    leat_file_close(file);
    return status;
}

static void any_allocation_may_fail(void **state) {
    const char *folder = *state;
    leat_phrase path = folder_write(folder, "a", "a");
    faults_sweep(open_and_close, path.chars);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(a_file_is_mapped_or_read),
        folder_test(an_empty_file_maps_to_nothing),
        folder_test(only_regular_files_open),
        folder_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
