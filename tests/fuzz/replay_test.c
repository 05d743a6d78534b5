/* The fuzzer's findings, and a sound file for each target, through the fuzzer's entry points. */
#include "base/file.h"
#include "base/sizes.h"
#include "tests/fuzz/targets.h"
#include "tests/support/folder.h"
#include "tests/support/test.h"

#include <string.h>

enum {
    TABLE_COUNT = 300,
    RECIPE_BYTES = 400,
};

/* A file's extension names its target. */
typedef struct replay {
    const char *file;
    const char *words; /* of its refusal; NULL for none */
} replay;

static const replay replays[] = {
    {"sound.onnx", NULL},
    {"sound.text", NULL},
    {"sound.tvm_graph", NULL},
    {"sound.weights", NULL},
    {"sound.config", NULL},
    {"sound.pack", NULL},
    {"sound.npy", NULL},
    {"sound.npz", NULL},
    {"sound.safetensors", NULL},
    {"sound.jsonl", NULL},
    {"sound.csv", NULL},
    {"sound.arrow", NULL},
    {"sound.packed_rows", NULL},
    {"sound.pattern", NULL},
    {"cast_to_type_32.onnx", "is ONNX's type 32"},
    {"empty.csv", NULL},
    {"endless_list_of_sizes.onnx", "sizes has length 4294967295"},
    {"false_output_type.pack", "is declared as"},
    {"huge_declared_size.onnx", "is past the limit"},
    {"other_pads_in_image.pack", NULL},
    {"sharded.config", NULL},
    {"wild_ngram_table.pack", NULL},
};

static bool goes_as_listed(const replay *listed) {
    leat_file *file;
    fuzz_fn *target = fuzz_find(strrchr(listed->file, '.') + 1);
    assert_non_null(target);
    assert_ok(leat_file_open(folder_path(CASES, listed->file).chars, &file, &test_error));
    assert_ok(leat_file_map(file, &test_error));

    leat_error error;
    leat_status status = fuzz_call(target, (leat_bytes){file->bytes, file->size_bytes}, &error);
    leat_file_close(file);
    if (listed->words ? status != LEAT_OK && strstr(error.message, listed->words)
                      : status == LEAT_OK)
        return true;
    print_error("%s gives: %s\n", listed->file, status == LEAT_OK ? "no refusal" : error.message);
    return false;
}

static void each_case_goes_as_listed(void **state) {
    (void)state;
    size_t wrong_count = 0;
    for (size_t i = 0; i < LEAT_COUNT_OF(replays); i++)
        wrong_count += !goes_as_listed(&replays[i]);
    assert_int_equal(wrong_count, 0);
}

/* The target checks its own results. */
static void random_tables_are_run_or_refused(void **state) {
    (void)state;
    uint64_t seed = 0;
    size_t run_count = 0, refused_count = 0;
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        uint8_t bytes[RECIPE_BYTES];
        for (size_t k = 0; k < sizeof bytes; k++)
            bytes[k] = (uint8_t)test_random(&seed);
        leat_status status = fuzz_call(fuzz_arrow, (leat_bytes){bytes, sizeof bytes}, &test_error);
        run_count += status == LEAT_OK;
        refused_count += status == LEAT_MALFORMED;
    }
    assert_true(run_count > TABLE_COUNT / 10 && refused_count > TABLE_COUNT / 50);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(each_case_goes_as_listed),
        folder_test(random_tables_are_run_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
