#include "jobs/arrow/pandas.h"

#include "graph/formats/common/json.h"
#include "jobs/arrow/metadata.h"

#define NOTES_KEY "pandas"

/* NULL unless it is the name of one. */
static leat_field *find_field(const leat_layout *layout, const cJSON *name) {
    const char *text = cJSON_GetStringValue(name);
    const leat_namesakes *found = text ? leat_names_find(&layout->names, text, strlen(text)) : NULL;
    leat_field *field = found ? &layout->fields.items[found->first] : NULL;
    return field && strcmp(field->name, text) == 0 ? field : NULL;
}

leat_status leat_pandas_mark_index(leat_layout *layout, leat_error *error) {
    cJSON *notes;
    const cJSON *name;
    LEAT_TRY(leat_arrow_read_entry(layout->table, NOTES_KEY, &notes, error));
    cJSON_ArrayForEach(name, leat_json_member(notes, "index_columns")) {
        leat_field *field = find_field(layout, name);
        if (field)
            field->is_key = true;
    }
    cJSON_Delete(notes);
    return LEAT_OK;
}

/* It takes the column. False when memory runs out. */
static bool add_renamed(cJSON *columns, cJSON *column, const char *name) {
    cJSON_DeleteItemFromObjectCaseSensitive(column, "name");
    cJSON_DeleteItemFromObjectCaseSensitive(column, "field_name");
    return cJSON_AddItemToArray(columns, column) && cJSON_AddStringToObject(column, "name", name) &&
           cJSON_AddStringToObject(column, "field_name", name);
}

/* For cJSON_free; NULL when memory runs out. */
static char *print_kept(const cJSON *notes, const leat_layout *layout,
                        const leat_arrow_type *results) {
    cJSON *kept = cJSON_CreateObject(), *columns = cJSON_AddArrayToObject(kept, "columns");
    bool is_whole = columns && cJSON_AddArrayToObject(kept, "index_columns") &&
                    cJSON_AddArrayToObject(kept, "column_indexes");

    const cJSON *column;
    cJSON_ArrayForEach(column, leat_json_member(notes, "columns")) {
        const leat_field *field = find_field(layout, leat_json_member(column, "field_name"));
        if (is_whole && field && field->kept != LEAT_NONE)
            is_whole = add_renamed(columns, cJSON_Duplicate(column, true),
                                   results->children[field->kept].name);
    }

    char *text = is_whole ? cJSON_PrintUnformatted(kept) : NULL;
    cJSON_Delete(kept);
    return text;
}

leat_status leat_pandas_pass_on(const leat_layout *layout, leat_arrow_type *results,
                                leat_region *region, leat_error *error) {
    cJSON *notes;
    LEAT_TRY(leat_arrow_read_entry(layout->table, NOTES_KEY, &notes, error));
    if (!notes)
        return LEAT_OK;

    char *text = print_kept(notes, layout, results);
    bool is_noted = text && leat_arrow_set_entry(results, NOTES_KEY, text, region);
    cJSON_free(text);
    cJSON_Delete(notes);
    return is_noted ? LEAT_OK : leat_out_of_memory(error);
}
