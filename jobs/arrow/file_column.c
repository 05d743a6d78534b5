/* A table's column of files: paths, bytes, or a struct of both as Hugging Face's datasets have. */
#include "jobs/arrow/batch.h"
#include "jobs/arrow/convert.h"

static const char *const member_names[] = {"bytes", LEAT_PATH_COLUMN}; /* the first prevails */

/* LEAT_NONE if the type has no such member, or that is neither bytes nor a string. */
static size_t find_member(const leat_arrow_type *type, const char *name) {
    for (size_t i = 0; type->kind == LEAT_ARROW_STRUCT && i < type->child_count; i++)
        if (strcmp(type->children[i].name, name) == 0 &&
            leat_arrow_is_bytes(leat_arrow_decoded(&type->children[i])))
            return i;
    return LEAT_NONE;
}

bool leat_arrow_has_files(const leat_arrow_type *type) {
    type = leat_arrow_decoded(type);
    for (size_t i = 0; i < LEAT_COUNT_OF(member_names); i++)
        if (find_member(type, member_names[i]) != LEAT_NONE)
            return leat_arrow_is_known(type);
    return leat_arrow_is_bytes(type) || type->kind == LEAT_ARROW_NULL;
}

leat_inner_paths leat_arrow_inner_paths(const leat_layout *layout, const char *column) {
    const leat_field *files = leat_layout_find(layout, column, strlen(column), 0);
    if (!files)
        return (leat_inner_paths){0};

    size_t field = (size_t)(files - layout->fields.items);
    const leat_arrow_type *type = &layout->table->children[field];
    for (size_t i = 0; type->kind == LEAT_ARROW_STRUCT && i < type->child_count; i++) {
        const leat_arrow_type *member = &type->children[i];
        bool has_text = member->kind == LEAT_ARROW_STRING || member->kind == LEAT_ARROW_NULL;
        if (has_text && strcmp(member->name, LEAT_PATH_COLUMN) == 0)
            return (leat_inner_paths){member, field, i};
    }
    return (leat_inner_paths){0};
}

/* Follows the row to its path or bytes. False if it has neither. */
static bool find_file(leat_arrow_column *column, size_t *index) {
    if (!leat_arrow_find(column, index))
        return false;
    if (column->type->kind != LEAT_ARROW_STRUCT)
        return true;

    const leat_arrow_column whole = *column;
    const size_t place = leat_arrow_place(whole, *index);
    for (size_t i = 0; i < LEAT_COUNT_OF(member_names); i++) {
        size_t member = find_member(whole.type, member_names[i]);
        if (member == LEAT_NONE)
            continue;
        *column = leat_arrow_child(whole, member);
        *index = place;
        if (leat_arrow_find(column, index))
            return true;
    }
    return false;
}

static leat_status take_file(leat_record_batch *files, leat_arrow_column column, size_t index,
                             leat_error *error) {
    const char *name = column.type->name;
    leat_error fault;
    if (!find_file(&column, &index)) {
        leat_error_set(&fault, LEAT_INVALID_ARGUMENT,
                       "column \"%s\" has a null; expected a path or bytes", name);
        return leat_record_batch_fail(files, 1, &fault, error);
    }

    if (column.type->kind == LEAT_ARROW_BINARY) {
        leat_array bytes = {.dtype = LEAT_UINT8, .rank = 1};
        bytes.data = (void *)leat_arrow_bytes(column, index, &bytes.count);
        bytes.dims[0] = (int64_t)bytes.count;
        return leat_record_batch_put(files, &bytes, false, error);
    }

    const char *path;
    leat_conversion conversion = {name, LEAT_STRING, (char *)&path, .stride_bytes = sizeof path,
                                  .store = &files->store};
    leat_status status =
        leat_arrow_convert(&conversion, column, (leat_arrow_range){index, index + 1}, &fault);
    if (status == LEAT_OUT_OF_MEMORY)
        return leat_out_of_memory(error);
    return status == LEAT_OK
               ? leat_record_batch_put(files, &(leat_array){(void *)&path, 1, .dtype = LEAT_STRING},
                                       false, error)
               : leat_record_batch_fail(files, 1, &fault, error);
}

leat_status leat_arrow_gather_files(leat_chunk *chunk, leat_error *error) {
    const leat_layout *layout = chunk->layout;
    size_t field = 0;
    while (layout->fields.items[field].input == LEAT_NONE)
        field++;

    for (size_t i = 0; i < chunk->count; i++)
        LEAT_TRY(
            take_file(&chunk->stored, chunk->table->columns[field], chunk->table_index + i, error));
    return LEAT_OK;
}
