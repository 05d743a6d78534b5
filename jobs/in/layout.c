#include "jobs/in/layout.h"

#include "jobs/in/cutter.h"

#include <stdlib.h>
#include <string.h>

#define FOR_EACH_FIELD(field, layout)                                                              \
    for (leat_field * (field) = (layout)->fields.items;                                            \
         (field) != NULL && (field) < (layout)->fields.items + (layout)->fields.count; (field)++)

static const char *input_name(const leat_feed *feed, size_t input) {
    return feed->mapper->model->inputs[input].name;
}

/* ---- Making ---- */

static void deinit(void *layout) {
    leat_free(((leat_layout *)layout)->fields.items);
}

leat_layout *leat_layout_create(const leat_feed *feed) {
    leat_layout *layout = leat_shared_create(sizeof *layout);
    if (!layout)
        return NULL;
    layout->shared.deinit = deinit;
    layout->takes_point = true;

    size_t count = 0;
    for (size_t i = 0; i < feed->mapper->input_count; i++)
        if (!leat_feed_is_shared(feed, i))
            layout->only_input = count++ == 0 ? i : LEAT_NONE;

    layout->widths =
        leat_region_alloc(&layout->shared.region, feed->mapper->input_count, sizeof(size_t));
    if (layout->widths)
        return layout;
    leat_shared_release(layout);
    return NULL;
}

leat_status leat_layout_add(leat_layout *layout, const char *name, size_t length,
                            leat_content content, leat_error *error) {
    leat_field field = {name ? leat_region_string(&layout->shared.region, name, length) : NULL,
                        content, LEAT_NONE, LEAT_NONE, LEAT_NONE};
    return (field.name || !name) && LEAT_APPEND(layout->fields, field) ? LEAT_OK
                                                                       : leat_out_of_memory(error);
}

size_t leat_record_width(const leat_feed *feed, size_t input) {
    const leat_port *port = &feed->mapper->model->inputs[input];
    size_t width = port->rank != LEAT_UNKNOWN_RANK;
    for (int axis = 0; axis < port->rank; axis++)
        if (axis != leat_mapper_record_axis(feed->mapper, input))
            width = port->dims[axis] < 0 ? 0 : leat_saturating_mul(width, (size_t)port->dims[axis]);
    return width;
}

/* ---- Names ---- */

static char plain_letter(char c) {
    return (char)(c == ' ' || c == '-' ? '_' : c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

/* Takes off spaces, and the no-break ones that spreadsheets leave. */
static void trim(const char **name, size_t *length) {
    static const char no_break[] = "\xc2\xa0";
    for (size_t before = SIZE_MAX; *length > 0 && *length < before;) {
        before = *length;
        size_t front = *length >= 2 && memcmp(*name, no_break, 2) == 0 ? 2 : leat_is_space(**name);
        *name += front;
        *length -= front;
        if (*length >= 2 && memcmp(*name + *length - 2, no_break, 2) == 0)
            *length -= 2;
        else if (*length > 0)
            *length -= leat_is_space((*name)[*length - 1]);
    }
}

bool leat_names_match(const char *name, size_t length, const char *wanted) {
    size_t wanted_length = strlen(wanted), i = 0;
    trim(&name, &length);
    trim(&wanted, &wanted_length);
    while (length == wanted_length && i < length &&
           plain_letter(name[i]) == plain_letter(wanted[i]))
        i++;
    return length == wanted_length && i == length;
}

const leat_field *leat_layout_find(const leat_layout *layout, const char *name, size_t length,
                                   size_t likely) {
    for (size_t i = 0; i < layout->fields.count; i++) {
        const leat_field *field = &layout->fields.items[(likely + i) % layout->fields.count];
        if (field->name && strlen(field->name) == length && memcmp(field->name, name, length) == 0)
            return field;
    }
    FOR_EACH_FIELD(field, layout)
    if (field->name && leat_names_match(name, length, field->name))
        return field;
    return NULL;
}

/* The number in NAME_3, NAME3, NAME.3 or NAME[3]; else LEAT_NONE. */
static size_t numbered_as(const char *column, const char *name) {
    size_t length = strlen(column);
    trim(&column, &length);
    length -= length > 0 && column[length - 1] == ']';
    size_t end = length;
    while (length > 0 && column[length - 1] >= '0' && column[length - 1] <= '9')
        length--;

    bool has_joint = length > 0 && strchr("_.[ -", column[length - 1]);
    if (length == end || !(leat_names_match(column, length, name) ||
                           leat_names_match(column, length - has_joint, name)))
        return LEAT_NONE;
    return leat_min_size(strtoull(column + length, NULL, 10), LEAT_NONE - 1);
}

bool leat_layout_wants(const leat_feed *feed, const char *name) {
    for (size_t i = 0; i < feed->options->kept_column_count; i++)
        if (leat_names_match(name, strlen(name), feed->options->kept_columns[i]))
            return true;
    for (size_t i = 0; i < feed->mapper->input_count; i++)
        if (leat_names_match(name, strlen(name), input_name(feed, i)) ||
            numbered_as(name, input_name(feed, i)) != LEAT_NONE)
            return true;
    return false;
}

static leat_field *named(const leat_layout *layout, const char *name) {
    return (leat_field *)leat_layout_find(layout, name, strlen(name), 0);
}

bool leat_layout_is_complete(const leat_layout *layout, const leat_feed *feed) {
    bool is_complete = true;
    for (size_t i = 0; i < feed->options->kept_column_count; i++)
        is_complete &= named(layout, feed->options->kept_columns[i]) != NULL;
    for (size_t i = 0; i < feed->mapper->input_count; i++)
        is_complete &= leat_feed_is_shared(feed, i) || named(layout, input_name(feed, i));
    return is_complete;
}

/* ---- Assigning ---- */

static leat_status refuse_missing(const leat_layout *layout, const char *name, const char *purpose,
                                  leat_error *error) {
    leat_choices choices = {.given = name};
    FOR_EACH_FIELD(field, layout)
    if (field->name)
        leat_choices_add(&choices, field->name);

    leat_phrase found = {0};
    if (choices.nearest)
        found = leat_choices_phrase(&choices);
    else
        leat_phrase_append(&found, "it has %s",
                           choices.list.chars[0] ? choices.list.chars : "no header that names any");
    return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "it has no column \"%s\" %s; %s", name, purpose,
                     found.chars);
}

/* NULL if there is none. A name that matches only loosely yields to one that is exact. */
static leat_status find_only(const leat_layout *layout, const char *name, leat_field **found,
                             leat_error *error) {
    *found = named(layout, name);
    bool is_exact = *found && strcmp((*found)->name, name) == 0;
    FOR_EACH_FIELD(field, layout)
    if (*found && field != *found && field->name &&
        (is_exact ? strcmp(field->name, name) == 0
                  : leat_names_match(field->name, strlen(field->name), name)))
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "columns \"%s\" and \"%s\" could both be \"%s\"; rename one",
                         (*found)->name, field->name, name);
    return LEAT_OK;
}

static leat_status assign_kept(leat_layout *layout, const leat_feed *feed, leat_error *error) {
    for (size_t i = 0; i < feed->options->kept_column_count; i++) {
        leat_field *field;
        LEAT_TRY(find_only(layout, feed->options->kept_columns[i], &field, error));
        if (!field)
            return refuse_missing(layout, feed->options->kept_columns[i], "to keep", error);
        if (field->kept != LEAT_NONE)
            return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "column \"%s\" is kept twice",
                             field->name);
        field->kept = i;
    }
    return LEAT_OK;
}

/* Takes the columns only if their numbers run on from 0 or 1, and they are enough. */
static void assign_numbered(leat_layout *layout, const leat_feed *feed, size_t input) {
    size_t count = 0, least = LEAT_NONE, most = 0, sum = 0;
    FOR_EACH_FIELD(field, layout) {
        size_t number = field->name ? numbered_as(field->name, input_name(feed, input)) : LEAT_NONE;
        if (number == LEAT_NONE)
            continue;
        count++;
        sum += number;
        least = leat_min_size(least, number);
        most = leat_max_size(most, number);
    }
    size_t width = leat_record_width(feed, input);
    if (least > 1 || most - least + 1 != count || 2 * sum != count * (least + most) ||
        (width > count && layout->only_input == input))
        return;

    layout->widths[input] = count;
    FOR_EACH_FIELD(field, layout) {
        size_t number = field->name ? numbered_as(field->name, input_name(feed, input)) : LEAT_NONE;
        field->input = number != LEAT_NONE ? input : field->input;
        field->position = number != LEAT_NONE ? number - least : field->position;
    }
}

/* pandas and R write their row numbers as a first column without a name. */
static bool is_row_number(const leat_layout *layout, const leat_field *field) {
    return field == layout->fields.items && field->name &&
           (!field->name[0] || strcmp(field->name, "Unnamed: 0") == 0);
}

static leat_status check_width(const leat_layout *layout, const leat_feed *feed, size_t input,
                               leat_error *error) {
    size_t width = leat_record_width(feed, input);
    if (width == 0 || width == layout->widths[input])
        return LEAT_OK;

    leat_phrase names = {0};
    FOR_EACH_FIELD(field, layout)
    if (field->input == input && field->name)
        leat_list_name(&names, field->name);
    return LEAT_FAIL(
        error, LEAT_INVALID_ARGUMENT,
        "it has %zu numeric columns%s%s; expected %zu for input \"%s\"%s", layout->widths[input],
        names.chars[0] ? ": " : "", names.chars, width, input_name(feed, input),
        layout->widths[input] > width && names.chars[0] ? ", so name the others with --keep" : "");
}

/* A later shard's columns may be in another order. */
static leat_status follow_earlier(leat_layout *layout, const leat_layout *earlier, size_t input,
                                  leat_error *error) {
    layout->widths[input] = earlier->widths[input];
    FOR_EACH_FIELD(model, earlier) {
        leat_field *field = NULL;
        if (model->input != input)
            continue;
        LEAT_TRY(find_only(layout, model->name, &field, error));
        if (!field)
            return refuse_missing(layout, model->name, "as the first shard has", error);
        field->input = input;
        field->position = model->position;
    }
    return LEAT_OK;
}

static bool has_header(const leat_layout *layout) {
    return layout && layout->fields.count > 0 && layout->fields.items[0].name;
}

static leat_status assign_matrix(leat_layout *layout, const leat_feed *feed, size_t input,
                                 leat_error *error) {
    leat_field *list = NULL;
    size_t list_count = 0;
    FOR_EACH_FIELD(field, layout) {
        if (field->kept != LEAT_NONE || is_row_number(layout, field))
            continue;
        list = field->content == LEAT_HOLDS_LISTS ? field : list;
        list_count += field->content == LEAT_HOLDS_LISTS;
        if (field->content == LEAT_HOLDS_NUMBERS) {
            field->input = input;
            field->position = layout->widths[input]++;
        }
    }

    if (list_count == 1 && layout->widths[input] == 0) {
        list->input = input;
        return LEAT_OK;
    }
    if (list_count > 0 || layout->widths[input] == 0)
        return refuse_missing(layout, input_name(feed, input), "for the model's input", error);
    return check_width(layout, feed, input, error);
}

static leat_status assign_input(leat_layout *layout, const leat_feed *feed,
                                const leat_layout *earlier, size_t input, leat_error *error) {
    /* In a table of x, y and z, the column x is not all of a matrix that is called x too. */
    leat_field *field;
    LEAT_TRY(find_only(layout, input_name(feed, input), &field, error));
    if (field && (field->content != LEAT_HOLDS_NUMBERS || layout->only_input != input ||
                  leat_record_width(feed, input) <= 1)) {
        field->input = input;
        field->position = LEAT_NONE;
        return LEAT_OK;
    }

    assign_numbered(layout, feed, input);
    if (layout->widths[input] > 0)
        return check_width(layout, feed, input, error);
    if (layout->only_input != input)
        return refuse_missing(layout, input_name(feed, input), "for the model's input", error);
    return has_header(earlier) && has_header(layout) ? follow_earlier(layout, earlier, input, error)
                                                     : assign_matrix(layout, feed, input, error);
}

leat_status leat_layout_assign(leat_layout *layout, const leat_feed *feed,
                               const leat_layout *earlier, leat_error *error) {
    LEAT_TRY(assign_kept(layout, feed, error));
    for (size_t i = 0; i < feed->mapper->input_count; i++)
        if (!leat_feed_is_shared(feed, i))
            LEAT_TRY(assign_input(layout, feed, earlier, i, error));
    return LEAT_OK;
}
