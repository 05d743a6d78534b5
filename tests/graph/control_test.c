/* A model with bodies, a function, strings and sequences, for sanitizers to see it meet mutations,
 * threads, a cancel and each allocation failing. tests/python has what its operators mean. */
#include "base/error.h"
#include "base/sizes.h"
#include "tests/graph/protobuf.h"
#include "tests/support/faults.h"
#include "tests/support/folder.h"

#include <leat/leat.h>

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#define PATH "model.onnx"
#define PACK_PATH "model.leat"

/* ---- The model ---- */

#define NODE(op, output, ...) NEST(1, text(4, op), text(2, output), __VA_ARGS__)
#define IN(name) text(1, name)
#define INPUT(name) NEST(11, text(1, name))
#define OUTPUT(name) NEST(12, text(1, name))
#define BODY(name, ...) NEST(5, text(1, name), NEST(6, __VA_ARGS__), number(20, 5))
#define INTEGER(name, value) NEST(5, text(1, name), number(3, value), number(20, 2))

static message scalar_input(const char *name, leat_dtype dtype) {
    return NEST(11, text(1, name), NEST(2, NEST(1, number(1, dtype), text(2, ""))));
}

/* Each turn appends a word to a sequence: the count in the first, and then "!" and the count. */
static message loop(void) {
    message digits = NODE("Cast", "digits", IN("i"), INTEGER("to", LEAT_STRING));
    message later = NODE("Cast", "later", IN("i"), INTEGER("to", LEAT_BOOL));
    message choice =
        NODE("If", "word", IN("later"),
             BODY("then_branch", NODE("Join", "t", IN("mark"), IN("digits"), text(7, "own")),
                  OUTPUT("t")),
             BODY("else_branch", OUTPUT("digits")));
    message body = BODY("body", INPUT("i"), INPUT("going"), INPUT("old"), digits, later, choice,
                        NODE("SequenceInsert", "new", IN("old"), IN("word")), OUTPUT("going"),
                        OUTPUT("new"), OUTPUT("i"));
    return NODE("Loop", "words", text(2, "counts"), IN("n"), IN(""), IN("given"), body);
}

static message model(void) {
    message mark = NEST(5, number(2, LEAT_STRING), text(6, "!"), text(8, "mark"));
    message given = NEST(11, text(1, "given"), NEST(2, text(4, "")));
    message doubled =
        NODE("SequenceMap", "doubled", IN("words"),
             BODY("body", INPUT("w"), NODE("StringConcat", "ww", IN("w"), IN("w")), OUTPUT("ww")));
    message negated =
        NODE("Scan", "negated", IN("counts"), INTEGER("num_scan_inputs", 1),
             BODY("body", INPUT("c"), NODE("Neg", "minus", IN("c")), OUTPUT("minus")));
    message graph = NEST(7, loop(), doubled, negated, mark, scalar_input("n", LEAT_INT64), given,
                         OUTPUT("doubled"), OUTPUT("negated"));

    message function =
        NEST(25, text(1, "Join"), text(10, "own"), text(4, "a"), text(4, "b"), text(5, "c"),
             NEST(7, text(4, "StringConcat"), IN("a"), IN("b"), text(2, "c")));
    return JOIN(number(1, 10), graph, NEST(8, number(2, 21)), function);
}

static void save(const message *file) {
    remove(PATH); /* overwriting would wait for the disk */
    folder_write_bytes(PATH, file->bytes, file->size);
}

static leat_status load(const char *path, size_t threads, leat_model **loaded, leat_error *error) {
    leat_model_options options = {.size = sizeof options, .threads = threads};
    return leat_model_load(path, &options, loaded, error);
}

/* ---- Running it ---- */

enum {
    MOST_OUTPUTS = 8, /* of a mutant */
    TURN_COUNT = 3
};

static leat_status run(leat_model *loaded, int64_t turn_count, leat_model_run_options options,
                       leat_tensor **outputs, leat_error *error) {
    leat_named_tensor inputs[] = {{.name = "n"}, {.name = "given"}};
    options.size = sizeof options;
    leat_status status =
        leat_tensor_wrap(LEAT_INT64, 0, NULL, &turn_count, NULL, NULL, &inputs[0].tensor, error);
    if (status == LEAT_OK)
        status = leat_tensor_create_sequence(NULL, 0, &inputs[1].tensor, error);
    if (status == LEAT_OK)
        status = leat_model_run(loaded, inputs, LEAT_COUNT_OF(inputs), outputs, &options, error);
    leat_tensor_release(inputs[0].tensor);
    leat_tensor_release(inputs[1].tensor);
    return status;
}

static void release_all(leat_tensor **outputs) {
    for (size_t i = 0; i < MOST_OUTPUTS; i++)
        leat_tensor_release(outputs[i]);
}

static void check_and_release(leat_tensor **outputs) {
    static const char *const words[TURN_COUNT] = {"00", "!1!1", "!2!2"};
    static const int64_t negated[TURN_COUNT] = {0, -1, -2};
    assert_int_equal(leat_tensor_item_count(outputs[0]), TURN_COUNT);
    for (size_t i = 0; i < TURN_COUNT; i++)
        assert_string_equal(*(char **)leat_tensor_data(leat_tensor_item(outputs[0], i)), words[i]);
    assert_memory_equal(leat_tensor_data(outputs[1]), negated, sizeof negated);
    release_all(outputs);
}

/* The outputs are read once the model has gone. */
static leat_status load_and_run(void *path, leat_error *error) {
    leat_model *loaded;
    leat_tensor *outputs[MOST_OUTPUTS] = {0};
    LEAT_TRY(load(path, 1, &loaded, error));
    leat_status status = run(loaded, TURN_COUNT, (leat_model_run_options){0}, outputs, error);
    leat_model_destroy(loaded);
    if (status == LEAT_OK)
        check_and_release(outputs);
    return status;
}

static leat_model *load_whole(size_t threads) {
    leat_model *loaded;
    message file = model();
    save(&file);
    assert_ok(load(PATH, threads, &loaded, &test_error));
    return loaded;
}

/* ---- Tests ---- */

static leat_status pack(void *loaded, leat_error *error) {
    return leat_model_pack(loaded, PACK_PATH, error);
}

static leat_status read_pack(void *context, leat_error *error) {
    (void)context;
    leat_graph *graph;
    LEAT_TRY(leat_graph_read(PACK_PATH, NULL, &graph, error));
    leat_graph_destroy(graph);
    return LEAT_OK;
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    leat_model *loaded = load_whole(1);
    faults_sweep(load_and_run, PATH);
    faults_sweep(pack, loaded);
    faults_sweep(read_pack, NULL);
    assert_ok(load_and_run(PACK_PATH, &test_error));
    leat_model_destroy(loaded);
}

static void mutants_run_or_are_refused(void **state) {
    (void)state;
    const message whole = model();
    uint64_t seed = 1;
    size_t run_count = 0;
    for (size_t at = 0; at < whole.size; at++) {
        message mutant = whole;
        mutant.bytes[at] ^= (uint8_t)(1 << test_random_below(&seed, 7));
        save(&mutant);

        leat_model *loaded;
        leat_tensor *outputs[MOST_OUTPUTS] = {0};
        leat_model_run_options options = {.timeout_seconds = 0.05};
        if (load(PATH, 1, &loaded, &test_error) != LEAT_OK)
            continue;
        run_count += run(loaded, TURN_COUNT, options, outputs, &test_error) == LEAT_OK;
        release_all(outputs);
        leat_model_destroy(loaded);
    }
    assert_in_range(run_count, 1, whole.size - 1);
}

typedef struct caller {
    leat_model *loaded;
    int64_t turn_count;
    leat_cancel_token *token;
    pthread_t thread;
    leat_status status;
    leat_tensor *outputs[MOST_OUTPUTS];
} caller;

static void *call(void *context) {
    caller *own = context;
    leat_model_run_options options = {.cancel_token = own->token};
    own->status = run(own->loaded, own->turn_count, options, own->outputs, NULL);
    return NULL;
}

/* The SequenceMap's body is compiled by whichever runs come to it first. */
static void threads_share_the_bodies_and_a_cancel_ends_one_loop(void **state) {
    (void)state;
    leat_model *loaded = load_whole(2);
    caller callers[4], *endless = &callers[LEAT_COUNT_OF(callers) - 1];
    for (caller *own = callers; own <= endless; own++)
        *own = (caller){loaded, .turn_count = own == endless ? INT64_MAX : TURN_COUNT};
    assert_ok(leat_cancel_token_create(&endless->token, &test_error));
    for (caller *own = callers; own <= endless; own++)
        assert_int_equal(pthread_create(&own->thread, NULL, call, own), 0);

    usleep(20000);
    leat_cancel_token_cancel(endless->token);
    for (caller *own = callers; own <= endless; own++) {
        pthread_join(own->thread, NULL);
        assert_int_equal(own->status, own == endless ? LEAT_CANCELLED : LEAT_OK);
        if (own != endless)
            check_and_release(own->outputs);
    }

    assert_true(leat_model_memory(loaded, LEAT_MODEL_FRAME_COUNT) > LEAT_COUNT_OF(callers));
    leat_model_trim(loaded);
    assert_int_equal(leat_model_memory(loaded, LEAT_MODEL_FRAME_COUNT), 0);
    leat_cancel_token_destroy(endless->token);
    leat_model_destroy(loaded);
}

static void a_sequence_of_the_callers_is_filled_or_left_empty(void **state) {
    (void)state;
    leat_model *loaded = load_whole(1);
    leat_tensor *into[2] = {0}, *outputs[MOST_OUTPUTS] = {0};
    leat_model_run_options options = {.into = into};
    assert_ok(leat_tensor_create(LEAT_SEQUENCE, 0, NULL, &into[0], &test_error));
    assert_ok(leat_tensor_create(LEAT_INT64, 1, (int64_t[]){TURN_COUNT}, &into[1], &test_error));

    assert_ok(run(loaded, TURN_COUNT, options, outputs, &test_error));
    assert_ptr_equal(outputs[0], into[0]);
    check_and_release(outputs);
    assert_fails(run(loaded, 1, options, outputs, &test_error), LEAT_INVALID_ARGUMENT, "negated");
    assert_int_equal(leat_tensor_item_count(into[0]), 0);

    leat_tensor_release(into[0]);
    leat_tensor_release(into[1]);
    leat_model_destroy(loaded);
}

static void every_memory_mode_gives_the_same(void **state) {
    (void)state;
    message file = model();
    save(&file);
    for (leat_memory_mode mode = LEAT_MEMORY_PLANNED; mode <= LEAT_MEMORY_DYNAMIC; mode++) {
        leat_model *loaded;
        leat_model_options options = {
            .size = sizeof options, .memory_mode = mode, .frame_limit = 1};
        assert_ok(leat_model_load(PATH, &options, &loaded, &test_error));
        for (int round = 0; round < 2; round++) {
            leat_tensor *outputs[MOST_OUTPUTS] = {0};
            assert_ok(run(loaded, TURN_COUNT, (leat_model_run_options){0}, outputs, &test_error));
            check_and_release(outputs);
        }
        leat_model_destroy(loaded);
    }
}

static void text_cannot_hold_a_body(void **state) {
    (void)state;
    char *printed;
    leat_model *loaded = load_whole(1);
    assert_fails(leat_graph_print(leat_model_graph(loaded), &printed, &test_error),
                 LEAT_UNSUPPORTED, "attribute \"body\" cannot be written as text");
    leat_model_destroy(loaded);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(any_allocation_may_fail),
        folder_test(mutants_run_or_are_refused),
        folder_test(threads_share_the_bodies_and_a_cancel_ends_one_loop),
        folder_test(a_sequence_of_the_callers_is_filled_or_left_empty),
        folder_test(every_memory_mode_gives_the_same),
        folder_test(text_cannot_hold_a_body),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
