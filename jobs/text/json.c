#include "jobs/text/text_formats.h"

#include "jobs/tuning.h"

#include <string.h>

static size_t length_of(leat_json text) {
    return (size_t)(text.end - text.at);
}

/* Most keys have no escape, and are not copied. */
static leat_json plain_key(leat_json key, leat_text *scratch) {
    if (!memchr(key.at, '\\', length_of(key)))
        return key;
    scratch->length = 0;
    leat_json_unescape(key, scratch);
    return scratch->failed
               ? key
               : (leat_json){scratch->chars, scratch->chars, scratch->chars + scratch->length};
}

/* ---- The survey ---- */

typedef struct survey {
    leat_layout *layout;
    leat_text scratch;
    size_t record_count, object_count, other_count; /* the last two leave out broken ones */
} survey;

static leat_content content_of(leat_json value) {
    leat_number number;
    size_t quote_count = *value.at == '"', length = length_of(value) - 2 * quote_count;
    if (*value.at == '[')
        return LEAT_HOLDS_LISTS;
    if (leat_cell_is_missing(value.at + quote_count, length))
        return LEAT_HOLDS_NOTHING;
    return leat_read_cell(value.at + quote_count, length, '.', &number) ? LEAT_HOLDS_NUMBERS
                                                                        : LEAT_HOLDS_TEXT;
}

static leat_status note_member(void *context, leat_json key, leat_json *json, leat_error *error) {
    survey *state = context;
    leat_json value = *json;
    LEAT_TRY(leat_json_skip(json, error));
    value.end = json->at;

    key = plain_key(key, &state->scratch);
    leat_field *known = (leat_field *)leat_layout_find(state->layout, key.at, length_of(key), 0);
    if (!known || strncmp(known->name, key.at, length_of(key)) != 0 || known->name[length_of(key)])
        return leat_layout_add(state->layout, key.at, length_of(key), content_of(value), error);
    if (known->content <= LEAT_HOLDS_TEXT && content_of(value) > known->content)
        known->content = content_of(value);
    return LEAT_OK;
}

/* It goes on until every name has been met, since the first records may be bad ones. */
static leat_status note_records(survey *state, const leat_feed *feed,
                                leat_record_splitter *splitter, leat_error *error) {
    for (size_t i = 0; i < LEAT_SAMPLED_ROWS && !leat_layout_is_complete(state->layout, feed);
         i++) {
        if (splitter->next.offset > LEAT_LOOK_AHEAD_BYTES && state->object_count > 0)
            break;
        leat_cut cut;
        leat_status status = leat_record_splitter_next(splitter, i == 0, &cut, error);
        if (status != LEAT_OK)
            return status == LEAT_END || status == LEAT_PENDING ? LEAT_OK : status;

        leat_json json = {cut.chars, cut.chars, cut.chars + cut.length};
        bool is_object = leat_json_peek(&json) == '{';
        leat_error fault;
        status = is_object ? leat_json_members(&json, note_member, state, &fault)
                           : leat_json_skip(&json, &fault);
        if (status == LEAT_OUT_OF_MEMORY || state->scratch.failed)
            return leat_out_of_memory(error);
        state->record_count++;
        state->object_count += status == LEAT_OK && is_object;
        state->other_count += status == LEAT_OK && !is_object;
        if (state->other_count > state->object_count && state->layout->only_input != LEAT_NONE)
            break;
    }
    return LEAT_OK;
}

/* Where the first records name nothing, the rest are to have the names that the model has. */
static leat_status expect_names(leat_layout *layout, const leat_feed *feed, leat_error *error) {
    layout->fields.count = 0;
    leat_names_deinit(&layout->names);
    for (size_t i = 0; i < feed->port_count; i++) {
        const char *name = feed->ports[i].name;
        LEAT_TRY(leat_layout_add(layout, name, strlen(name), LEAT_HOLDS_LISTS, error));
    }
    for (size_t i = 0; i < feed->options->kept_column_count; i++) {
        const char *name = feed->options->kept_columns[i];
        if (!leat_layout_find(layout, name, strlen(name), 0))
            LEAT_TRY(leat_layout_add(layout, name, strlen(name), LEAT_HOLDS_TEXT, error));
    }
    return LEAT_OK;
}

leat_status leat_json_survey(leat_layout *layout, const leat_feed *feed, const leat_layout *earlier,
                             leat_record_splitter *splitter, leat_error *error) {
    int rank =
        layout->only_input == LEAT_NONE ? LEAT_UNKNOWN_RANK : feed->ports[layout->only_input].rank;
    bool has_batch_axis = rank > 0 && leat_feed_record_axis(feed, layout->only_input) >= 0;
    leat_record_splitter_choose_json(splitter,
                                     rank == LEAT_UNKNOWN_RANK ? 1 : rank - has_batch_axis);

    survey state = {.layout = layout};
    leat_text_place start = splitter->next;
    leat_status status = note_records(&state, feed, splitter, error);
    leat_free(state.scratch.chars);
    leat_record_splitter_move(splitter, start);
    LEAT_TRY(status);

    if (state.record_count == 0)
        return LEAT_OK;
    if (state.object_count == 0)
        LEAT_TRY(expect_names(layout, feed, error));
    return leat_layout_assign(layout, feed, earlier, error);
}

/* ---- Records ---- */

typedef struct parser {
    leat_assembly *assembly;
    size_t likely_field;
} parser;

/* Had the first records had such a key, it might have been a feature. */
static leat_status pass_new_member(const leat_layout *layout, leat_json key, leat_json *json,
                                   leat_error *error) {
    leat_json value = *json;
    LEAT_TRY(leat_json_skip(json, error));
    value.end = json->at;
    if (!layout->is_inferred || content_of(value) != LEAT_HOLDS_NUMBERS)
        return LEAT_OK;
    return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                     "it has a number in \"%.*s\", which the first records lack; name the features "
                     "with the option \"columns\"",
                     (int)length_of(key), key.at);
}

static leat_status take_member(void *context, leat_json key, leat_json *json, leat_error *error) {
    parser *state = context;
    leat_assembly *assembly = state->assembly;
    key = plain_key(key, &assembly->scratch);
    const leat_field *field =
        leat_layout_find(assembly->layout, key.at, length_of(key), state->likely_field);
    if (!field)
        return pass_new_member(assembly->layout, key, json, error);
    if (field->input == LEAT_NONE && field->kept == LEAT_NONE)
        return leat_json_skip(json, error);

    size_t index = (size_t)(field - assembly->layout->fields.items);
    state->likely_field = index + 1;
    if (assembly->is_given[index])
        return LEAT_FAIL(error, LEAT_MALFORMED, "it has \"%s\" twice", field->name);
    assembly->is_given[index] = true;

    const char *start = json->at;
    if (field->input == LEAT_NONE || !leat_assembly_take_json(assembly, field, json)) {
        json->at = start;
        LEAT_TRY(leat_json_skip(json, error));
    }
    if (field->kept != LEAT_NONE)
        leat_assembly_keep(assembly, field, start, (size_t)(json->at - start));
    return LEAT_OK;
}

static leat_status take_object(leat_assembly *assembly, leat_json *json, leat_error *error) {
    const leat_layout *layout = assembly->layout;
    LEAT_TRY(leat_json_members(json, take_member, &(parser){.assembly = assembly}, error));
    for (size_t i = 0; i < layout->fields.count; i++)
        if (layout->fields.items[i].input != LEAT_NONE && !assembly->is_given[i])
            return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "it has no \"%s\"",
                             layout->fields.items[i].name);
    return LEAT_OK;
}

static leat_status take_record(leat_assembly *assembly, leat_json *json, leat_error *error) {
    size_t input = assembly->layout->only_input;
    if (leat_json_peek(json) == '{' || input == LEAT_NONE || assembly->layout->widths[input] > 0) {
        LEAT_TRY(take_object(assembly, json, error));
    } else {
        leat_field whole = {assembly->feed->ports[input].name, LEAT_HOLDS_LISTS, .input = input,
                            .position = LEAT_NONE, .kept = LEAT_NONE};
        leat_assembly_take_json(assembly, &whole, json);
    }

    /* Records that were cut from an array by hand keep their commas. */
    leat_json_take(json, ',');
    leat_json_peek(json);
    return json->at == json->end ? LEAT_OK : leat_json_refuse(json, "the record's end", error);
}

leat_status leat_json_parse(leat_assembly *assembly, leat_error *error) {
    const leat_chunk *chunk = assembly->chunk;
    for (const leat_text_span *span = chunk->spans.items; span < chunk->spans.items + chunk->count;
         span++) {
        const char *start = chunk->text.chars + span->offset;
        leat_json json = {start, start, start + span->length};
        leat_error fault;
        LEAT_TRY(leat_assembly_begin(assembly, error));
        if (take_record(assembly, &json, &fault) != LEAT_OK && assembly->fault.status == LEAT_OK)
            assembly->fault = fault;
        LEAT_TRY(leat_assembly_end(assembly, error));
    }
    return LEAT_OK;
}
