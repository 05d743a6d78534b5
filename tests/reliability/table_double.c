#include "tests/reliability/table_double.h"

#include "base/alloc.h"
#include "jobs/arrow/spell.h"
#include "tests/jobs/recipe.h"
#include "tests/support/folder.h"
#include "tests/support/test.h"

typedef struct made_table {
    struct ArrowSchema schema;
    struct ArrowArray array;
} made_table;

static recipe table_memory;

static made_table make_array(const char *format, const char *name, int64_t length,
                             const void *values, made_table *children, int64_t child_count) {
    made_table made;
    recipe_make_table(&table_memory, &made.schema, &made.array);
    made.schema.format = format;
    made.schema.name = name;
    made.schema.n_children = made.array.n_children = child_count;
    made.array.length = length;
    made.array.n_buffers = 1 + (values != NULL);
    made.array.buffers[1] = values;
    for (int64_t i = 0; i < child_count; i++) {
        *made.schema.children[i] = children[i].schema;
        *made.array.children[i] = children[i].array;
    }
    return made;
}

static made_table make_rows(int row_count, int width, int bad_row) {
    int32_t *offsets = recipe_alloc(&table_memory, ((size_t)row_count + 1) * sizeof *offsets);
    double *numbers =
        recipe_alloc(&table_memory, (size_t)row_count * (size_t)width * sizeof *numbers);
    int8_t *codes = recipe_alloc(&table_memory, (size_t)row_count);
    uint64_t seed = 1;
    for (int i = 0; i < row_count * width; i++)
        numbers[i] = test_random_float(&seed);
    for (int i = 0; i < row_count; i++) {
        offsets[i + 1] = offsets[i] + width - (i == bad_row);
        codes[i] = (int8_t)(i % 3);
    }

    made_table items = make_array("g", "item", offsets[row_count], numbers, NULL, 0);
    made_table values = make_array("g", "", 3, numbers, NULL, 0);
    made_table columns[] = {make_array("c", "id", row_count, codes, &values, 1),
                            make_array("+l", "x", row_count, offsets, &items, 1)};
    columns->schema.dictionary = columns->schema.children[--columns->schema.n_children];
    columns->array.dictionary = columns->array.children[--columns->array.n_children];
    return make_array("+s", "", row_count, NULL, columns, 2);
}

static leat_status prepare_tables(void *rows, const char *const *paths, size_t count,
                                  leat_error *error) {
    (void)rows, (void)paths, (void)count, (void)error;
    return LEAT_OK;
}

static leat_status describe_table(void *rows, const char *path, leat_table_facts *facts,
                                  leat_error *error) {
    (void)path, (void)error;
    *facts = (leat_table_facts){((made_table *)rows)->schema,
                                .row_count = (size_t)((made_table *)rows)->array.length};
    return LEAT_OK;
}

static leat_status read_table(void *rows, const char *path, const size_t *columns, size_t count,
                              size_t first_row, struct ArrowArrayStream *stream,
                              leat_error *error) {
    (void)path, (void)columns, (void)count, (void)first_row, (void)error;
    *stream =
        recipe_stream(&table_memory, ((made_table *)rows)->schema, ((made_table *)rows)->array);
    return LEAT_OK;
}

static leat_status write_table(void *rows, const char *path, leat_table_format format,
                               struct ArrowArrayStream *stream, leat_error *error) {
    (void)rows, (void)format;
    leat_region region = {0};
    leat_arrow_type type;
    struct ArrowSchema schema;
    if (stream->get_schema(stream, &schema) != 0)
        return LEAT_FAILED;
    leat_status status = leat_arrow_type_import(&schema, &region, &type, error);
    schema.release(&schema);

    leat_text text = {0};
    struct ArrowArray batch;
    while (status == LEAT_OK && stream->get_next(stream, &batch) == 0 && batch.release) {
        for (int64_t i = 0; i < batch.length; i++)
            leat_arrow_spell((leat_arrow_column){&type, &batch}, (size_t)i, &text);
        batch.release(&batch);
    }
    if (text.length > 0)
        folder_write_bytes(path, text.chars, text.length);
    leat_free(text.chars);
    leat_region_deinit(&region);
    return text.failed ? leat_error_set(error, LEAT_OUT_OF_MEMORY, "out of memory") : status;
}

leat_job_tables table_double_init(int row_count, int width, int bad_row) {
    made_table *rows = recipe_alloc(&table_memory, sizeof *rows);
    *rows = make_rows(row_count, width, bad_row);
    return (leat_job_tables){
        sizeof(leat_job_tables), prepare_tables, describe_table, read_table, write_table, rows};
}

void table_double_deinit(void) {
    recipe_deinit(&table_memory);
    table_memory = (recipe){0};
}
