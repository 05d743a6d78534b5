/* Deciding where a table's columns go, from their names and types. */
#include "jobs/arrow/batch.h"
#include "jobs/arrow/metadata.h"
#include "jobs/arrow/pandas.h"
#include "jobs/feed/digest.h"

#define REFUSE(error, ...) LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, __VA_ARGS__)

/* ---- Fields ---- */

/* An extension type may store anything as an integer, as pandas does a month. */
static bool is_numeric(const leat_arrow_type *type) {
    if (leat_arrow_extension(type).chars[0] && !leat_arrow_is_extension(type, "arrow.bool8"))
        return false;
    return type->kind == LEAT_ARROW_NUMBER || type->kind == LEAT_ARROW_BOOL ||
           type->kind == LEAT_ARROW_DECIMAL;
}

static leat_content content_of(const leat_arrow_type *type) {
    int depth;
    const leat_arrow_type *leaf = leat_arrow_leaf(type, &depth);
    if (leaf->kind == LEAT_ARROW_NULL)
        return LEAT_HOLDS_NOTHING;
    if (!is_numeric(leaf))
        return LEAT_HOLDS_TEXT;
    return depth > 0 ? LEAT_HOLDS_LISTS : LEAT_HOLDS_NUMBERS;
}

static leat_status add_fields(leat_layout *layout, const bool *are_keys, leat_error *error) {
    for (size_t i = 0; i < layout->table->child_count; i++) {
        const leat_arrow_type *type = &layout->table->children[i];
        LEAT_TRY(leat_layout_add(layout, type->name, strlen(type->name), content_of(type), error));
        layout->fields.items[i].is_key = are_keys && are_keys[i];
        layout->fields.items[i].is_string = leat_arrow_decoded(type)->kind == LEAT_ARROW_STRING;
    }
    return leat_pandas_mark_index(layout, error);
}

/* ---- Their types ---- */

/* NULL if the type will do. A string may spell a number, as a cell of CSV does. */
static const char *find_lack(const leat_feed *feed, const leat_field *field,
                             const leat_arrow_type *type) {
    if (leat_takes_files(feed->options))
        return leat_arrow_has_files(type) ? NULL : "paths or bytes";

    int depth;
    const leat_arrow_type *leaf = leat_arrow_leaf(type, &depth);
    bool takes_strings = leat_feed_takes_strings(feed, field->input);
    bool takes_one = field->position != LEAT_NONE || feed->options->encoder;
    bool suits = leaf->kind == LEAT_ARROW_NULL || leaf->kind == LEAT_ARROW_STRING ||
                 (takes_strings ? leaf->kind == LEAT_ARROW_BINARY : is_numeric(leaf));
    if (suits && depth <= (takes_one ? 0 : LEAT_MAX_RANK))
        return NULL;
    if (takes_one)
        return takes_strings ? "a string" : "a number";
    return takes_strings ? "strings" : "numbers";
}

static leat_status check_like_earlier(const leat_field *field, const leat_arrow_type *type,
                                      const leat_layout *earlier, bool has_files,
                                      leat_error *error) {
    const leat_field *model = earlier && earlier->table
                                  ? leat_layout_find(earlier, field->name, strlen(field->name), 0)
                                  : NULL;
    if (!model || model->content == LEAT_HOLDS_NOTHING || field->content == LEAT_HOLDS_NOTHING)
        return LEAT_OK;
    if (model->content == field->content && (!has_files || model->is_string == field->is_string))
        return LEAT_OK;
    return REFUSE(
        error, "column \"%s\" is of type %s; expected %s, as in \"%s\"", field->name,
        leat_arrow_type_phrase(type).chars,
        leat_arrow_type_phrase(&earlier->table->children[model - earlier->fields.items]).chars,
        earlier->path);
}

static leat_status check_type(leat_layout *layout, const leat_feed *feed,
                              const leat_layout *earlier, size_t index, leat_error *error) {
    const leat_field *field = &layout->fields.items[index];
    leat_arrow_type *type = &layout->table->children[index];
    if (field->kept != LEAT_NONE && !leat_arrow_is_known(type))
        return LEAT_FAIL(error, LEAT_UNSUPPORTED,
                         "column \"%s\" is of type %s, which Leat cannot keep", field->name,
                         leat_arrow_type_phrase(type).chars);
    if (field->input == LEAT_NONE)
        return LEAT_OK;

    LEAT_TRY(check_like_earlier(field, type, earlier, leat_takes_files(feed->options), error));
    const char *lack = find_lack(feed, field, type);
    if (lack)
        return REFUSE(error, "column \"%s\" is of type %s; expected %s", field->name,
                      leat_arrow_type_phrase(type).chars, lack);
    return leat_arrow_read_tensor_shape(type, &layout->shared.region, error);
}

/* ---- Both ---- */

/* A layout is noted once for each hash, and the output has to know all the kept types. */
static uint64_t hash_type(const leat_arrow_type *type, uint64_t hash) {
    hash = leat_hash_term(type->format, strlen(type->format), (size_t)type->flags, hash);
    hash = leat_hash_term(type->name, strlen(type->name), type->child_count, hash);
    for (size_t i = 0; i < type->child_count; i++)
        hash = hash_type(&type->children[i], hash);
    return hash;
}

leat_status leat_arrow_survey(leat_layout *layout, const leat_feed *feed,
                              const leat_layout *earlier, const bool *are_keys, leat_error *error) {
    if (layout->table->kind != LEAT_ARROW_STRUCT)
        return REFUSE(error, "it is one column of %s; expected a table",
                      leat_arrow_type_phrase(layout->table).chars);

    layout->format = LEAT_FORMAT_TABLE;
    LEAT_TRY(add_fields(layout, are_keys, error));
    if (leat_takes_files(feed->options))
        layout->paths = leat_arrow_inner_paths(layout, feed->ports[0].name);
    LEAT_TRY(leat_layout_assign(layout, feed, earlier, error));

    layout->hash = leat_layout_hash(layout);
    for (size_t i = 0; i < layout->fields.count; i++) {
        LEAT_TRY(check_type(layout, feed, earlier, i, error));
        if (layout->fields.items[i].kept != LEAT_NONE)
            layout->hash = hash_type(&layout->table->children[i], layout->hash);
    }
    if (layout->kept_paths != LEAT_NONE)
        layout->hash = hash_type(layout->paths.type, layout->hash);
    return LEAT_OK;
}
