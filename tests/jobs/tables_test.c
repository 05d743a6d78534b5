/* Jobs on Arrow streams: what they borrow, what they give, and malformed arrays. */
#include "jobs/arrow/batch.h"
#include "tests/jobs/negation.h"
#include "tests/jobs/recipe.h"
#include "tests/support/folder.h"
#include "tests/support/test.h"

#include <unistd.h>

enum {
    ROW_COUNT = 3
};

/* x is float32, and k a list of strings: ["a"], [], ["bc", "d"]. */
typedef struct table {
    recipe memory;
    struct ArrowSchema schema, fields[3], *field_list[3];
    struct ArrowArray array, columns[3], *column_list[3];
    const void *buffers[3][4];
    int32_t *list_offsets, *string_offsets;
} table;

enum {
    X,
    K,
    STRINGS
};

static void *copy_exactly(table *t, const void *bytes, size_t size_bytes) {
    return memcpy(recipe_alloc(&t->memory, size_bytes), bytes, size_bytes);
}

static void init_table(table *t) {
    *t = (table){0};
    recipe_make_table(&t->memory, &t->schema, &t->array);
    t->list_offsets = copy_exactly(t, (int32_t[]){0, 1, 1, 3}, 4 * sizeof(int32_t));
    t->string_offsets = copy_exactly(t, (int32_t[]){0, 1, 3, 4}, 4 * sizeof(int32_t));
    t->buffers[X][1] = copy_exactly(t, (float[]){1, 2, 3}, ROW_COUNT * sizeof(float));
    t->buffers[K][1] = t->list_offsets;
    t->buffers[STRINGS][1] = t->string_offsets;
    t->buffers[STRINGS][2] = copy_exactly(t, "abcd", 4);

    static const char *const formats[] = {"f", "+l", "u"}, *const names[] = {"x", "k", "item"};
    for (int i = X; i <= STRINGS; i++) {
        t->fields[i] = (struct ArrowSchema){formats[i], names[i], .n_children = i == K,
                                            .children = &t->field_list[STRINGS]};
        t->columns[i] =
            (struct ArrowArray){ROW_COUNT, .n_buffers = 2 + (i == STRINGS), .n_children = i == K,
                                .buffers = t->buffers[i], .children = &t->column_list[STRINGS]};
        t->field_list[i] = &t->fields[i];
        t->column_list[i] = &t->columns[i];
    }
    t->schema.children = t->field_list;
    t->array.children = t->column_list;
    t->array.length = ROW_COUNT;
}

/* It ends the table. Without `results` they go to out.jsonl. */
static leat_status run(table *t, struct ArrowArrayStream *results) {
    struct ArrowArrayStream rows = recipe_stream(&t->memory, t->schema, t->array);
    leat_job_options options = {sizeof options,
                                .output = results ? NULL : "out.jsonl",
                                .kept_columns = (const char *const[]){"k"},
                                .kept_column_count = 1,
                                .input_table = &rows,
                                .output_table = results};
    leat_model *model = negation_load();
    leat_status status = leat_job_run(model, &options, NULL, &test_error);
    leat_model_destroy(model);
    recipe_deinit(&t->memory);
    assert_int_equal(access("out.jsonl", F_OK) == 0, status == LEAT_OK && !results);
    return status;
}

static void results_outlive_their_job_and_their_parents(void **state) {
    (void)state;
    table t;
    struct ArrowArrayStream results;
    struct ArrowSchema schema;
    struct ArrowArray batch, end;
    init_table(&t);
    assert_ok(run(&t, &results));
    assert_int_equal(results.get_schema(&results, &schema), 0);
    assert_int_equal(results.get_next(&results, &batch), 0);
    assert_int_equal(results.get_next(&results, &end), 0);
    assert_null(end.release);
    results.release(&results);

    assert_int_equal(schema.n_children, 2);
    assert_string_equal(schema.children[0]->children[0]->format, "u");
    assert_string_equal(schema.children[1]->name, "y");
    assert_memory_equal(batch.children[0]->buffers[1], ((int32_t[]){0, 1, 1, 3}),
                        4 * sizeof(int32_t));
    assert_memory_equal(batch.children[0]->children[0]->buffers[2], "abcd", 4);
    schema.release(&schema);

    struct ArrowArray y = *batch.children[1];
    batch.children[1]->release = NULL;
    batch.release(&batch);
    assert_memory_equal(y.buffers[1], ((float[]){-1, -2, -3}), ROW_COUNT * sizeof(float));
    y.release(&y);
}

static void offsets_add_up_through_the_levels(void **state) {
    (void)state;
    table t;
    init_table(&t);
    t.array.offset = t.columns[X].offset = t.columns[K].offset = t.array.length = 1;
    t.columns[X].length = t.columns[K].length = 2;
    assert_ok(run(&t, NULL));

    char text[64] = {0};
    folder_read_bytes("out.jsonl", text, sizeof text);
    assert_string_equal(text, "{\"k\":[\"bc\",\"d\"],\"y\":-3.0}\n");
}

static void a_column_of_the_inputs_type_is_not_copied(void **state) {
    (void)state;
    table t;
    init_table(&t);
    struct ArrowArrayStream rows = recipe_stream(&t.memory, t.schema, t.array);
    leat_job_options options = {sizeof options, .output = "-", .input_table = &rows};
    leat_model *model = negation_load();
    leat_engine engine;
    leat_chunk chunk;
    leat_feed feed = {&engine, .options = &options};
    assert_ok(leat_engine_init(&engine, model, NULL, &test_error));
    assert_ok(leat_chunk_init(&chunk, (leat_chunk_ports){1, 1, 0, 1}, &test_error));
    assert_ok(leat_feed_open(&feed, &test_error));
    assert_ok(leat_feed_start(&feed, &test_error));

    for (size_t i = 0; i < ROW_COUNT; i++) {
        assert_ok(leat_feed_read(&feed, &chunk, 1, &test_error));
        assert_ok(leat_feed_fetch(&feed, &chunk, &test_error));
        assert_ptr_equal(leat_record_batch_array(&chunk.inputs, 0, 0, 0).data,
                         (const float *)t.buffers[X][1] + i);
    }
    leat_chunk_deinit(&chunk);
    leat_feed_close(&feed);
    leat_engine_deinit(&engine);
    leat_model_destroy(model);
    recipe_deinit(&t.memory);
}

#define assert_refused(damage, words)                                                              \
    do {                                                                                           \
        table t;                                                                                   \
        init_table(&t);                                                                            \
        (damage);                                                                                  \
        assert_fails(run(&t, NULL), LEAT_MALFORMED, words);                                        \
    } while (0)

static void offsets_out_of_range_are_refused(void **state) {
    (void)state;
    assert_refused(t.list_offsets[0] = -1, "column \"k\" breaks Arrow's rules: offset 0 is -1");
    assert_refused(t.list_offsets[1] = 2, "offset 2 is 1; expected 2 to 3");
    assert_refused(t.list_offsets[3] = 4, "reaches 4 in an array of length 3");
    assert_refused(t.list_offsets[3] = INT32_MIN, "offset 0");
    assert_refused(t.string_offsets[1] = INT32_MAX, "offset 1 is 2147483647");
    assert_refused(t.string_offsets[2] = 0, "offset 2 is 0");
}

static void wrong_lengths_and_missing_parts_are_refused(void **state) {
    (void)state;
    assert_refused(t.array.length = ROW_COUNT + 1, "column \"x\"");
    assert_refused(t.array.offset = 1, "column \"x\"");
    assert_refused(t.array.length = -1, "the length -1");
    assert_refused(t.columns[X].offset = -1, "the offset -1");
    assert_refused(t.columns[K].offset = INT64_MAX, "column \"k\"");
    assert_refused(t.array.n_children = 1, "lacks the 2 columns");
    assert_refused(t.column_list[X] = NULL, "no array");
    assert_refused(t.column_list[STRINGS] = NULL, "lacks the buffers or the children");
    assert_refused(t.columns[X].null_count = 1, "lacks the buffers");
    assert_refused(t.columns[STRINGS].n_buffers = 2, "lacks the buffers");
    assert_refused(t.buffers[X][1] = NULL, "lacks the buffers");
    assert_refused(t.buffers[STRINGS][2] = NULL, "no bytes");
}

static void malformed_schemas_are_refused(void **state) {
    (void)state;
    assert_refused(t.fields[X].format = NULL, "its schema breaks Arrow's rules at \"x\"");
    assert_refused(t.fields[K].n_children = 0, "at \"k\"");
    assert_refused(t.fields[X].dictionary = &t.fields[STRINGS], "at \"x\"");
    assert_refused(t.fields[X].metadata = "\1\0\0\0\xff\xff\xff\xff", "at \"x\"");

    table t;
    init_table(&t);
    t.field_list[STRINGS] = &t.fields[K];
    assert_fails(run(&t, NULL), LEAT_UNSUPPORTED, "nested more than 64 deep");
}

static void use_codes(table *t, int32_t last) {
    t->fields[K] = (struct ArrowSchema){"i", "k", .dictionary = &t->fields[STRINGS]};
    t->columns[K].dictionary = &t->columns[STRINGS];
    t->list_offsets[ROW_COUNT - 1] = last;
}

/* The last string is a view of a buffer of 13 bytes. */
static void use_views(table *t, leat_arrow_view last) {
    t->fields[STRINGS].format = "vu";
    t->columns[STRINGS].n_buffers = 4;
    t->buffers[STRINGS][1] =
        copy_exactly(t, (leat_arrow_view[ROW_COUNT]){[2] = last}, ROW_COUNT * sizeof last);
    t->buffers[STRINGS][2] = copy_exactly(t, "thirteen long", 13);
    t->buffers[STRINGS][3] = copy_exactly(t, &(int64_t){13}, sizeof(int64_t));
}

static void indices_and_views_out_of_range_are_refused(void **state) {
    (void)state;
    assert_refused(use_codes(&t, 3), "reaches 4 in an array of length 3");
    assert_refused(use_codes(&t, -1), "negative");
    assert_refused(use_views(&t, (leat_arrow_view){.length = 14}), "outside its buffers");
    assert_refused(use_views(&t, (leat_arrow_view){.length = -1}), "outside its buffers");
    assert_refused(use_views(&t, (leat_arrow_view){13, .offset = 1}), "outside its buffers");
    assert_refused(use_views(&t, (leat_arrow_view){13, .buffer = 1}), "outside its buffers");

    table t;
    init_table(&t);
    use_views(&t, (leat_arrow_view){.length = 13});
    assert_ok(run(&t, NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(results_outlive_their_job_and_their_parents),
        folder_test(offsets_add_up_through_the_levels),
        folder_test(a_column_of_the_inputs_type_is_not_copied),
        folder_test(offsets_out_of_range_are_refused),
        folder_test(wrong_lengths_and_missing_parts_are_refused),
        folder_test(malformed_schemas_are_refused),
        folder_test(indices_and_views_out_of_range_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
