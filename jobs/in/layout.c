#include "jobs/in/layout.h"

#include <string.h>

static const char *input_name(const leat_feed *feed, size_t input) {
    return feed->ports[input].name;
}

/* ---- Making ---- */

static void deinit(void *layout) {
    leat_names_deinit(&((leat_layout *)layout)->names);
    leat_free(((leat_layout *)layout)->fields.items);
}

leat_layout *leat_layout_create(const leat_feed *feed) {
    leat_layout *layout = leat_shared_create(sizeof *layout);
    if (!layout)
        return NULL;
    layout->shared.deinit = deinit;
    layout->takes_point = true;

    size_t count = 0;
    for (size_t i = 0; i < feed->port_count; i++)
        if (!leat_feed_is_shared(feed, i))
            layout->only_input = count++ == 0 ? i : LEAT_NONE;

    layout->widths = leat_region_alloc(&layout->shared.region, feed->port_count, sizeof(size_t));
    if (layout->widths)
        return layout;
    leat_shared_release(layout);
    return NULL;
}

leat_status leat_layout_add(leat_layout *layout, const char *name, size_t length,
                            leat_content content, leat_error *error) {
    leat_field field = {name ? leat_region_string(&layout->shared.region, name, length) : NULL,
                        content, LEAT_NONE, LEAT_NONE, LEAT_NONE};
    bool is_named =
        field.name && leat_names_add(&layout->names, field.name, length, layout->fields.count);
    return (is_named || !name) && LEAT_APPEND(layout->fields, field) ? LEAT_OK
                                                                     : leat_out_of_memory(error);
}

size_t leat_record_width(const leat_feed *feed, size_t input) {
    const leat_port *port = &feed->ports[input];
    size_t width = port->rank != LEAT_UNKNOWN_RANK;
    for (int axis = 0; axis < port->rank; axis++)
        if (axis != leat_feed_record_axis(feed, input))
            width = port->dims[axis] < 0 ? 0 : leat_saturating_mul(width, (size_t)port->dims[axis]);
    return width;
}

/* ---- Names ---- */

const leat_field *leat_layout_find(const leat_layout *layout, const char *name, size_t length,
                                   size_t likely) {
    const char *guess = likely < layout->fields.count ? layout->fields.items[likely].name : NULL;
    if (guess && strncmp(guess, name, length) == 0 && !guess[length])
        return &layout->fields.items[likely];
    const leat_namesakes *found = leat_names_find(&layout->names, name, length);
    return found ? &layout->fields.items[found->first] : NULL;
}

bool leat_layout_wants(const leat_feed *feed, const char *name) {
    for (size_t i = 0; i < feed->options->kept_column_count; i++)
        if (leat_names_match(name, strlen(name), feed->options->kept_columns[i]))
            return true;
    for (size_t i = 0; i < feed->port_count; i++)
        if (leat_names_match(name, strlen(name), input_name(feed, i)))
            return true;
    return false;
}

static const leat_namesakes *named(const leat_layout *layout, const char *name) {
    return leat_names_find(&layout->names, name, strlen(name));
}

bool leat_layout_is_complete(const leat_layout *layout, const leat_feed *feed) {
    bool is_complete = true;
    for (size_t i = 0; i < feed->options->kept_column_count; i++)
        is_complete &= named(layout, feed->options->kept_columns[i]) != NULL;
    for (size_t i = 0; i < feed->port_count; i++)
        is_complete &= leat_feed_is_shared(feed, i) || named(layout, input_name(feed, i));
    return is_complete;
}

/* ---- Assigning ---- */

static leat_status refuse_missing(const leat_layout *layout, const char *name, const char *purpose,
                                  leat_error *error) {
    leat_choices choices = {.given = name};
    for (size_t i = 0; i < layout->fields.count; i++)
        if (layout->fields.items[i].name)
            leat_choices_add(&choices, layout->fields.items[i].name);

    leat_phrase found = {0};
    if (choices.nearest)
        found = leat_choices_phrase(&choices);
    else
        leat_phrase_append(&found, "it has %s",
                           choices.list.chars[0] ? choices.list.chars : "no header that names any");
    return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "it has no column \"%s\" %s; %s", name, purpose,
                     found.chars);
}

/* LEAT_NONE if there is none. A name that matches only loosely yields to one that is exact. */
static leat_status find_only(const leat_layout *layout, const char *name, size_t *column,
                             leat_error *error) {
    const leat_namesakes *found = named(layout, name);
    *column = found ? found->first : LEAT_NONE;
    if (found && found->second != LEAT_NONE)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "columns \"%s\" and \"%s\" could both be \"%s\"; rename one",
                         layout->fields.items[found->first].name,
                         layout->fields.items[found->second].name, name);
    return LEAT_OK;
}

static leat_status assign_kept(leat_layout *layout, const leat_feed *feed, leat_error *error) {
    for (size_t i = 0; i < feed->options->kept_column_count; i++) {
        size_t column;
        LEAT_TRY(find_only(layout, feed->options->kept_columns[i], &column, error));
        if (column == LEAT_NONE)
            return refuse_missing(layout, feed->options->kept_columns[i], "to keep", error);

        leat_field *field = &layout->fields.items[column];
        if (field->kept != LEAT_NONE)
            return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "column \"%s\" is kept twice",
                             field->name);
        field->kept = i;
    }
    return LEAT_OK;
}

/* `position` is LEAT_NONE if the field holds all of the input. */
static leat_status give(const leat_feed *feed, leat_field *field, size_t input, size_t position,
                        leat_error *error) {
    if (field->input != LEAT_NONE)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "column \"%s\" could be for input \"%s\" or \"%s\"; rename it",
                         field->name, input_name(feed, field->input), input_name(feed, input));
    field->input = input;
    field->position = position;
    return LEAT_OK;
}

static leat_status check_width(const leat_layout *layout, const leat_feed *feed, size_t input,
                               leat_error *error) {
    size_t width = leat_record_width(feed, input);
    if (width == 0 || width == layout->widths[input])
        return LEAT_OK;

    leat_phrase names = {0};
    for (size_t i = 0; i < layout->fields.count; i++)
        if (layout->fields.items[i].input == input && layout->fields.items[i].name)
            leat_list_name(&names, layout->fields.items[i].name);
    return LEAT_FAIL(
        error, LEAT_INVALID_ARGUMENT,
        "it has %zu numeric columns%s%s; expected %zu for input \"%s\"%s", layout->widths[input],
        names.chars[0] ? ": " : "", names.chars, width, input_name(feed, input),
        layout->widths[input] > width && names.chars[0] ? ", so name the others with --keep" : "");
}

/* ---- Columns NAME_0, NAME_1 and so on ---- */

static size_t number_of(const leat_layout *layout, size_t column, const char *name) {
    const leat_field *field = &layout->fields.items[column];
    return field->name ? leat_name_number(field->name, name) : LEAT_NONE;
}

/* How many there are, if their numbers run on from 0 or 1; else 0. */
static size_t count_numbered(const leat_layout *layout, const char *name, size_t *least) {
    size_t count = 0, most = 0;
    *least = LEAT_NONE;
    for (size_t i = 0; i < layout->fields.count; i++) {
        size_t number = number_of(layout, i, name);
        if (number == LEAT_NONE)
            continue;
        count++;
        *least = leat_min_size(*least, number);
        most = leat_max_size(most, number);
    }
    return *least <= 1 && most - *least + 1 == count ? count : 0;
}

static leat_status assign_numbered(leat_layout *layout, const leat_feed *feed, size_t input,
                                   size_t least, leat_error *error) {
    bool *is_taken = leat_region_alloc(&layout->shared.region, layout->widths[input], sizeof(bool));
    if (!is_taken)
        return leat_out_of_memory(error);

    for (size_t i = 0; i < layout->fields.count; i++) {
        size_t number = number_of(layout, i, input_name(feed, input));
        if (number == LEAT_NONE)
            continue;
        if (is_taken[number - least])
            return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                             "column \"%s\" has the same number as an earlier one; rename it",
                             layout->fields.items[i].name);
        is_taken[number - least] = true;
        LEAT_TRY(give(feed, &layout->fields.items[i], input, number - least, error));
    }
    return check_width(layout, feed, input, error);
}

/* ---- All numeric columns, for a model of one input ---- */

/* pandas and R write their row numbers as a first column without a name. */
static bool is_spare(const leat_layout *layout, const leat_field *field, leat_content content) {
    bool is_row_number = field == layout->fields.items && field->name &&
                         (!field->name[0] || strcmp(field->name, "Unnamed: 0") == 0);
    return field->content == content && field->kept == LEAT_NONE && !is_row_number;
}

static size_t count_spare(const leat_layout *layout, leat_content content) {
    size_t count = 0;
    for (size_t i = 0; i < layout->fields.count; i++)
        count += is_spare(layout, &layout->fields.items[i], content);
    return count;
}

/* A later shard's columns may be in another order. */
static leat_status follow_earlier(leat_layout *layout, const leat_feed *feed,
                                  const leat_layout *earlier, size_t input, leat_error *error) {
    layout->widths[input] = earlier->widths[input];
    for (size_t i = 0; i < earlier->fields.count; i++) {
        const leat_field *model = &earlier->fields.items[i];
        size_t column;
        if (model->input != input)
            continue;
        LEAT_TRY(find_only(layout, model->name, &column, error));
        if (column == LEAT_NONE)
            return refuse_missing(layout, model->name, "as the first shard has", error);
        LEAT_TRY(give(feed, &layout->fields.items[column], input, model->position, error));
    }
    return LEAT_OK;
}

static bool has_header(const leat_layout *layout) {
    return layout && layout->fields.count > 0 && layout->fields.items[0].name;
}

/* A column whose first values are all missing may well be one of numbers, so it is left out only if
 * the others are known to be enough. */
static leat_status assign_matrix(leat_layout *layout, const leat_feed *feed, size_t input,
                                 leat_error *error) {
    size_t number_count = count_spare(layout, LEAT_HOLDS_NUMBERS);
    size_t list_count = count_spare(layout, LEAT_HOLDS_LISTS);
    size_t width = leat_record_width(feed, input);
    if (number_count > 0 ? list_count > 0 : list_count != 1)
        return refuse_missing(layout, input_name(feed, input), "for the model's input", error);

    bool takes_missing = list_count == 0 && (width == 0 || number_count < width);
    for (size_t i = 0; i < layout->fields.count; i++) {
        leat_field *field = &layout->fields.items[i];
        if (is_spare(layout, field, LEAT_HOLDS_LISTS))
            return give(feed, field, input, LEAT_NONE, error);
        if (is_spare(layout, field, LEAT_HOLDS_NUMBERS) ||
            (takes_missing && is_spare(layout, field, LEAT_HOLDS_NOTHING)))
            LEAT_TRY(give(feed, field, input, layout->widths[input]++, error));
    }
    return check_width(layout, feed, input, error);
}

/* ---- Choosing among those ---- */

/* In a table of x, y and z, the column x need not be all of a matrix that is called x too. */
static bool may_be_one_of_many(const leat_layout *layout, const leat_feed *feed,
                               const leat_field *field, size_t input) {
    return layout->only_input == input && !leat_feed_takes_strings(feed, input) &&
           is_spare(layout, field, LEAT_HOLDS_NUMBERS) && feed->ports[input].rank > 0 &&
           leat_record_width(feed, input) != 1 && count_spare(layout, LEAT_HOLDS_NUMBERS) > 1;
}

static leat_status assign_input(leat_layout *layout, const leat_feed *feed,
                                const leat_layout *earlier, size_t input, leat_error *error) {
    const char *name = input_name(feed, input);
    size_t width = leat_record_width(feed, input);
    size_t column;
    LEAT_TRY(find_only(layout, name, &column, error));
    if (column != LEAT_NONE &&
        !may_be_one_of_many(layout, feed, &layout->fields.items[column], input))
        return give(feed, &layout->fields.items[column], input, LEAT_NONE, error);
    if (column != LEAT_NONE && width == 0)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "input \"%s\" could be its column alone, or all numeric columns; rename "
                         "that one, or name the others with --keep",
                         name);

    size_t least, count = count_numbered(layout, name, &least);
    if (count > 0 && !feed->options->encoder && (count >= width || layout->only_input != input)) {
        layout->widths[input] = count;
        return assign_numbered(layout, feed, input, least, error);
    }
    if (layout->only_input != input || leat_feed_takes_strings(feed, input))
        return refuse_missing(
            layout, name, feed->options->encoder ? "to take texts from" : "for the model's input",
            error);
    return has_header(earlier) && has_header(layout)
               ? follow_earlier(layout, feed, earlier, input, error)
               : assign_matrix(layout, feed, input, error);
}

leat_status leat_layout_assign(leat_layout *layout, const leat_feed *feed,
                               const leat_layout *earlier, leat_error *error) {
    LEAT_TRY(assign_kept(layout, feed, error));
    for (size_t i = 0; i < feed->port_count; i++)
        if (!leat_feed_is_shared(feed, i))
            LEAT_TRY(assign_input(layout, feed, earlier, i, error));
    return LEAT_OK;
}
