#include "jobs/tensors/array_reader.h"

#include "tests/support/folder.h"
#include "tests/support/test.h"

#include <stdio.h>
#include <sys/stat.h>

enum {
    SHARD_COUNT = 3 * LEAT_MOST_LENT_SHARDS
};

/* Each shard is the next float of one file. */
static void few_files_stay_open_however_many_reads_are_unfinished(void **state) {
    (void)state;
    float stored[SHARD_COUNT], found[SHARD_COUNT] = {0};
    for (size_t i = 0; i < SHARD_COUNT; i++)
        stored[i] = (float)i;
    FILE *file = fopen("shards", "wb");
    assert_int_equal(fwrite(stored, sizeof stored, 1, file), 1);
    assert_int_equal(fclose(file), 0);

    struct stat facts;
    assert_int_equal(stat("shards", &facts), 0);
    leat_source source = {"shards", .kind = LEAT_FILE_NPY, .size_bytes = sizeof stored,
                          .modified_ns = facts.st_mtim.tv_sec * 1000000000 + facts.st_mtim.tv_nsec,
                          .id = {facts.st_dev, facts.st_ino}};
    leat_array_reader reader = {0};
    for (size_t i = 0; i < SHARD_COUNT; i++) {
        leat_stored_array shard = {&source, .offset = i * sizeof *stored};
        shard.layout.array =
            (leat_array){.count = 1, .dtype = LEAT_FLOAT32, .rank = 1, .dims = {1}};
        assert_true(LEAT_APPEND(reader.arrays, shard));
    }

    leat_array_read reads[SHARD_COUNT];
    for (size_t i = 0; i < SHARD_COUNT; i++) {
        assert_ok(leat_array_reader_claim(&reader, 1, &found[i], &reads[i], &test_error));
        assert_int_equal(reads[i].tape.file != NULL, i < LEAT_MOST_LENT_SHARDS);
    }
    for (size_t i = 0; i < SHARD_COUNT; i++)
        assert_ok(leat_array_read_finish(&reads[i], &test_error));

    assert_memory_equal(found, stored, sizeof stored);
    leat_array_reader_deinit(&reader);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(few_files_stay_open_however_many_reads_are_unfinished),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
