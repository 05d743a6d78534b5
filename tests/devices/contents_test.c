/* Tensors of strings, sequences and optionals, and the store that runs keep them in. */
#include "devices/tensor.h"

#include "base/error.h"
#include "base/sizes.h"
#include "tests/support/faults.h"
#include "tests/support/test.h"

#include <pthread.h>
#include <string.h>

static const char *string_at(const leat_tensor *tensor, size_t index) {
    return ((const char *const *)leat_tensor_data(tensor))[index];
}

enum {
    WORDS,
    SEQUENCE,
    OPTIONAL,
    COPY,
    MADE_COUNT
};

static leat_status make_nest(leat_tensor **made, leat_error *error) {
    char word[] = "leat";
    LEAT_TRY(leat_tensor_create(LEAT_STRING, 1, (int64_t[]){2}, &made[WORDS], error));
    LEAT_TRY(leat_tensor_set_string(made[WORDS], 1, word, error));
    word[0] = 'n';

    leat_tensor *items[] = {made[WORDS], made[WORDS]};
    LEAT_TRY(leat_tensor_create_sequence(items, 2, &made[SEQUENCE], error));
    LEAT_TRY(leat_tensor_create_optional(made[SEQUENCE], &made[OPTIONAL], error));
    assert_ptr_equal(leat_tensor_item(made[SEQUENCE], 1), made[WORDS]);
    return leat_tensor_of_array(&made[OPTIONAL]->array, &made[COPY], error);
}

static leat_status copy_and_check(void *context, leat_error *error) {
    (void)context;
    leat_tensor *made[MADE_COUNT] = {0};
    leat_status status = make_nest(made, error);
    for (size_t i = 0; i < COPY; i++)
        leat_tensor_release(made[i]);
    LEAT_TRY(status);

    const leat_tensor *sequence = leat_tensor_item(made[COPY], 0);
    assert_int_equal(leat_tensor_dtype(made[COPY]), LEAT_OPTIONAL);
    assert_int_equal(leat_tensor_item_count(sequence), 2);
    assert_null(leat_tensor_item(sequence, 2));
    assert_string_equal(string_at(leat_tensor_item(sequence, 1), 0), "");
    assert_string_equal(string_at(leat_tensor_item(sequence, 1), 1), "leat");
    leat_tensor_release(made[COPY]);
    return LEAT_OK;
}

static void a_copy_is_whole_and_outlives_its_original(void **state) {
    (void)state;
    faults_sweep(copy_and_check, NULL);
}

static void what_cannot_be_held_is_refused(void **state) {
    (void)state;
    leat_tensor *word, *number, *none, *made;
    assert_ok(leat_tensor_create(LEAT_STRING, 0, NULL, &word, &test_error));
    assert_ok(leat_tensor_create(LEAT_INT8, 0, NULL, &number, &test_error));
    assert_ok(leat_tensor_create_optional(NULL, &none, &test_error));
    assert_int_equal(leat_tensor_item_count(none), 0);
    assert_int_equal(leat_tensor_item_count(number), 0);

    const leat_status wrong = LEAT_INVALID_ARGUMENT;
    assert_fails(leat_tensor_set_string(number, 0, "a", &test_error), wrong, "is int8");
    assert_fails(leat_tensor_set_string(word, 1, "a", &test_error), wrong, "no element 1");
    assert_fails(leat_tensor_set_string(word, 0, NULL, &test_error), wrong, "NULL");
    assert_fails(leat_tensor_set_string(word, 0, "\xe9", &test_error), wrong, "expected UTF-8");

    leat_tensor *mixed[] = {word, number};
    assert_fails(leat_tensor_create_sequence(mixed, 2, &made, &test_error), wrong,
                 "item 1 is int8");
    assert_fails(leat_tensor_create_sequence(NULL, 1, &made, &test_error), wrong, "item 0 is NULL");
    assert_fails(leat_tensor_create_sequence(&none, 1, &made, &test_error), LEAT_UNSUPPORTED,
                 "no sequence can hold");
    assert_fails(leat_tensor_create(LEAT_SEQUENCE, 1, (int64_t[]){2}, &made, &test_error), wrong,
                 "expected 0");
    assert_fails(leat_tensor_wrap(LEAT_SEQUENCE, 0, NULL, mixed, NULL, NULL, &made, &test_error),
                 wrong, "no elements to wrap");

    leat_tensor_release(word);
    leat_tensor_release(number);
    leat_tensor_release(none);
}

enum {
    THREAD_COUNT = 3,
    PIECE_COUNT = 2000,
    LONGEST_PIECE = 300
};

typedef struct filler {
    leat_store *store;
    char mark;
    char *pieces[PIECE_COUNT];
} filler;

static void *fill(void *context) {
    filler *own = context;
    for (size_t i = 0; i < PIECE_COUNT; i++)
        own->pieces[i] = memset(leat_store_alloc(own->store, i % LONGEST_PIECE, 1), own->mark,
                                i % LONGEST_PIECE);
    return NULL;
}

static void threads_get_pieces_of_their_own_up_to_the_limit(void **state) {
    (void)state;
    static filler fillers[THREAD_COUNT];
    leat_store store = {0};
    pthread_t threads[THREAD_COUNT];
    for (size_t i = 0; i < THREAD_COUNT; i++) {
        fillers[i] = (filler){&store, .mark = (char)i};
        assert_int_equal(pthread_create(&threads[i], NULL, fill, &fillers[i]), 0);
    }
    for (size_t i = 0; i < THREAD_COUNT; i++)
        pthread_join(threads[i], NULL);

    size_t wrong_count = 0;
    for (const filler *own = fillers; own < fillers + THREAD_COUNT; own++)
        for (size_t i = 0; i < PIECE_COUNT; i++)
            for (size_t at = 0; at < i % LONGEST_PIECE; at++)
                wrong_count += own->pieces[i][at] != own->mark;
    assert_int_equal(wrong_count, 0);

    assert_null(leat_store_alloc(&store, SIZE_MAX, 2));
    store.most_bytes = leat_store_bytes(&store);
    assert_null(leat_store_alloc(&store, store.most_bytes, 1));
    leat_store_deinit(&store);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copy_is_whole_and_outlives_its_original),
        cmocka_unit_test(what_cannot_be_held_is_refused),
        cmocka_unit_test(threads_get_pieces_of_their_own_up_to_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
