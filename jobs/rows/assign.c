/* Deciding where a file's columns go. A wrong feature gives a plausible result, so whatever
 * would be a guess is refused. */
#include "jobs/rows/layout.h"

#include <string.h>

#define REFUSE(error, ...) LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, __VA_ARGS__)
#define COLUMNS_ADVICE                                                                             \
    "name the features in order with the option \"columns\", or the other columns with the "       \
    "option \"keep\""

static const char *input_name(const leat_feed *feed, size_t input) {
    return feed->ports[input].name;
}

/* ---- Columns by name ---- */

static bool has_foreign_header(const leat_layout *layout) {
    for (size_t i = 0; i < layout->fields.count; i++)
        if (layout->fields.items[i].name && !leat_is_utf8(layout->fields.items[i].name))
            return true;
    return false;
}

static leat_status refuse_missing(const leat_layout *layout, const char *name, const char *purpose,
                                  leat_error *error) {
    leat_choices choices = {.given = name};
    for (size_t i = 0; i < layout->fields.count; i++)
        if (layout->fields.items[i].name)
            leat_choices_add(&choices, layout->fields.items[i].name);

    leat_phrase found = {0};
    if (has_foreign_header(layout))
        leat_phrase_append(&found, "its header is not UTF-8; " LEAT_ENCODING_ADVICE);
    else if (choices.nearest)
        found = leat_choices_phrase(&choices);
    else
        leat_phrase_append(&found, "it has %s",
                           choices.list.chars[0] ? choices.list.chars : "no header that names any");
    return REFUSE(error, "it has no column \"%s\" %s; %s", name, purpose, found.chars);
}

/* LEAT_NONE if there is none. A name that matches only loosely yields to one that is exact. */
static leat_status find_only(const leat_layout *layout, const char *name, size_t *column,
                             leat_error *error) {
    const leat_namesakes *found = leat_names_find(&layout->names, name, strlen(name));
    *column = found ? found->first : LEAT_NONE;
    if (found && found->second != LEAT_NONE)
        return REFUSE(error, "columns \"%s\" and \"%s\" could both be \"%s\"; rename one",
                      layout->fields.items[found->first].name,
                      layout->fields.items[found->second].name, name);
    return LEAT_OK;
}

/* The inner paths stand in for a column "path" that the table lacks. */
static leat_status keep_absent(leat_layout *layout, const leat_feed *feed, size_t kept,
                               leat_error *error) {
    const char *name = feed->options->kept_columns[kept];
    if (!layout->paths.type || !leat_names_match(name, strlen(name), LEAT_PATH_COLUMN))
        return refuse_missing(layout, name, "to keep", error);
    if (layout->kept_paths != LEAT_NONE)
        return REFUSE(error, "column \"%s\" is kept twice", name);
    layout->kept_paths = kept;
    return LEAT_OK;
}

static leat_status assign_kept(leat_layout *layout, const leat_feed *feed, leat_error *error) {
    for (size_t i = 0; i < feed->options->kept_column_count; i++) {
        size_t column;
        LEAT_TRY(find_only(layout, feed->options->kept_columns[i], &column, error));
        if (column == LEAT_NONE) {
            LEAT_TRY(keep_absent(layout, feed, i, error));
            continue;
        }

        leat_field *field = &layout->fields.items[column];
        if (field->kept != LEAT_NONE)
            return REFUSE(error, "column \"%s\" is kept twice", field->name);
        field->kept = i;
    }
    return LEAT_OK;
}

/* `position` is LEAT_NONE if the field holds all of the input. */
static leat_status give(const leat_feed *feed, leat_field *field, size_t input, size_t position,
                        leat_error *error) {
    if (field->input != LEAT_NONE)
        return REFUSE(error, "column \"%s\" could be for input \"%s\" or \"%s\"; rename it",
                      field->name, input_name(feed, field->input), input_name(feed, input));
    field->input = input;
    field->position = position;
    return LEAT_OK;
}

/* What might be done about a number of features that is not the input's. */
static leat_phrase advise_on_width(const leat_layout *layout, bool has_too_many) {
    leat_phrase advice = {0}, others = {0};
    size_t count = 0;
    for (size_t i = 0; layout->table && i < layout->fields.count; i++) {
        const leat_field *field = &layout->fields.items[i];
        if (field->content == LEAT_HOLDS_TEXT && field->kept == LEAT_NONE && !field->is_key) {
            leat_list_name(&others, field->name);
            count++;
        }
    }

    if (has_too_many)
        leat_phrase_append(&advice, ", so " COLUMNS_ADVICE);
    else if (count > 0)
        leat_phrase_append(&advice, ", and %s %s not numeric", others.chars,
                           count > 1 ? "are" : "is");
    return advice;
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
    return REFUSE(error, "it has %zu numeric columns%s%s; expected %zu for input \"%s\"%s",
                  layout->widths[input], names.chars[0] ? ": " : "", names.chars, width,
                  input_name(feed, input),
                  advise_on_width(layout, layout->widths[input] > width && names.chars[0]).chars);
}

static leat_status assign_chosen(leat_layout *layout, const leat_feed *feed, size_t input,
                                 leat_error *error) {
    leat_strings names = leat_feed_columns(feed, input);
    bool is_whole = names.count == 1; /* so it may hold a list */
    for (size_t i = 0; i < names.count; i++) {
        size_t column;
        LEAT_TRY(find_only(layout, names.items[i], &column, error));
        if (column == LEAT_NONE)
            return refuse_missing(layout, names.items[i], "for the model's input", error);
        LEAT_TRY(give(feed, &layout->fields.items[column], input, is_whole ? LEAT_NONE : i, error));
    }
    layout->widths[input] = is_whole ? 0 : names.count;
    return is_whole ? LEAT_OK : check_width(layout, feed, input, error);
}

/* ---- Columns NAME_0, NAME_1 and so on ---- */

/* The model may have learnt from them in the file's order, or in that of their numbers. */
static leat_status refuse_order(const leat_field *first, const leat_field *second,
                                leat_error *error) {
    return REFUSE(error,
                  "column \"%s\" comes before \"%s\", so the order of the features is not "
                  "clear; " COLUMNS_ADVICE,
                  first->name, second->name);
}

static size_t number_of(const leat_layout *layout, size_t column, const char *name) {
    const leat_field *field = &layout->fields.items[column];
    return field->name && !field->is_key ? leat_name_number(field->name, name) : LEAT_NONE;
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
            return REFUSE(error, "column \"%s\" has the same number as an earlier one; rename it",
                          layout->fields.items[i].name);
        is_taken[number - least] = true;
        LEAT_TRY(give(feed, &layout->fields.items[i], input, number - least, error));
    }
    layout->is_inferred = true;
    return check_width(layout, feed, input, error);
}

static leat_status check_numbered(const leat_layout *layout, size_t input, leat_error *error) {
    const leat_field *last = NULL;
    for (size_t i = 0; i < layout->fields.count; i++) {
        const leat_field *field = &layout->fields.items[i];
        if (field->input != input)
            continue;
        if (last && last->position > field->position)
            return refuse_order(last, field, error);
        last = field;
    }
    return LEAT_OK;
}

/* A column of one name would be another feature in each shard. */
static leat_status check_first_number(const leat_layout *earlier, const char *name, size_t least,
                                      leat_error *error) {
    size_t earlier_least;
    if (count_numbered(earlier, name, &earlier_least) == 0 || earlier_least == least)
        return LEAT_OK;
    return REFUSE(error, "its columns are numbered from %zu; expected %zu, as in the first shard",
                  least, earlier_least);
}

/* ---- All numeric columns, for a model of one input ---- */

static void mark_row_numbers(leat_layout *layout) {
    static const char unnamed[] = "Unnamed: "; /* what pandas makes of no name, when it reads */
    for (size_t i = 0; leat_layout_has_names(layout) && i < layout->fields.count; i++) {
        leat_field *field = &layout->fields.items[i];
        if (field->name[0] && strncmp(field->name, unnamed, strlen(unnamed)) != 0)
            return;
        field->is_row_number = !field->is_margin && field->content != LEAT_HOLDS_NOTHING;
    }
}

/* A column whose first values are all missing may well be one of numbers. */
static bool is_spare(const leat_field *field, leat_content content) {
    leat_content own = field->content == LEAT_HOLDS_NOTHING ? LEAT_HOLDS_NUMBERS : field->content;
    return own == content && field->kept == LEAT_NONE && !field->is_margin &&
           !field->is_row_number && !field->is_key;
}

static size_t count_spare(const leat_layout *layout, leat_content content) {
    size_t count = 0;
    for (size_t i = 0; i < layout->fields.count; i++)
        count += is_spare(&layout->fields.items[i], content);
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

/* The last column so far of each stem. */
typedef struct series {
    leat_table lasts;
    leat_region region;
} series;

static leat_status check_feature(const leat_field *field, series *known, leat_error *error) {
    if (leat_is_no_feature(field->name))
        return REFUSE(error,
                      "column \"%s\" is named like an identifier or an answer, and would be taken "
                      "for a feature; " COLUMNS_ADVICE,
                      field->name);

    leat_numbered_name name = leat_split_name(field->name);
    if (name.number == LEAT_NONE || leat_is_fraction(name))
        return LEAT_OK;
    const char *stem = leat_plain_name(&known->region, name.stem, name.stem_length);
    if (!stem)
        return leat_out_of_memory(error);

    const leat_field *last = leat_table_find(&known->lasts, stem, name.stem_length);
    if (last && leat_split_name(last->name).number > name.number)
        return refuse_order(last, field, error);
    return leat_table_put(&known->lasts, stem, name.stem_length, (void *)field)
               ? LEAT_OK
               : leat_out_of_memory(error);
}

static leat_status check_features(const leat_layout *layout, size_t input, leat_error *error) {
    series known = {0};
    leat_status status = LEAT_OK;
    for (size_t i = 0; status == LEAT_OK && i < layout->fields.count; i++)
        if (layout->fields.items[i].input == input && layout->fields.items[i].name)
            status = check_feature(&layout->fields.items[i], &known, error);
    leat_table_deinit(&known.lasts);
    leat_region_deinit(&known.region);
    return status;
}

static leat_status assign_matrix(leat_layout *layout, const leat_feed *feed, size_t input,
                                 leat_error *error) {
    size_t number_count = count_spare(layout, LEAT_HOLDS_NUMBERS);
    size_t list_count = count_spare(layout, LEAT_HOLDS_LISTS);
    if (number_count > 0 ? list_count > 0 : list_count != 1)
        return refuse_missing(
            layout, input_name(feed, input),
            "for the model's input, which the option \"columns\" can feed from others", error);

    for (size_t i = 0; i < layout->fields.count; i++) {
        leat_field *field = &layout->fields.items[i];
        if (is_spare(field, LEAT_HOLDS_LISTS))
            LEAT_TRY(give(feed, field, input, LEAT_NONE, error));
        if (is_spare(field, LEAT_HOLDS_NUMBERS))
            LEAT_TRY(give(feed, field, input, layout->widths[input]++, error));
    }
    layout->is_inferred = list_count == 0;
    if (list_count == 0)
        LEAT_TRY(check_width(layout, feed, input, error));
    return check_features(layout, input, error);
}

/* Where a shard has no names to go by, it must at least have as many features as the first. */
static leat_status check_like_earlier(const leat_layout *layout, const leat_layout *earlier,
                                      size_t input, leat_error *error) {
    size_t width = layout->widths[input], earlier_width = earlier ? earlier->widths[input] : 0;
    if (width == 0 || earlier_width == 0 || width == earlier_width)
        return LEAT_OK;
    return REFUSE(error, "it has %zu numeric columns; expected %zu, as the first shard has", width,
                  earlier_width);
}

/* ---- Choosing among those ---- */

/* In a table of x, y and z, the column x need not be all of a matrix that is called x too. */
static bool may_be_one_of_many(const leat_layout *layout, const leat_feed *feed,
                               const leat_field *field, size_t input) {
    return layout->only_input == input && !leat_feed_takes_strings(feed, input) &&
           field->content == LEAT_HOLDS_NUMBERS && is_spare(field, LEAT_HOLDS_NUMBERS) &&
           feed->ports[input].rank > 0 && leat_record_width(feed, input) != 1 &&
           count_spare(layout, LEAT_HOLDS_NUMBERS) > 1;
}

static const char *purpose_of_input(const leat_job_options *options) {
    if (leat_takes_files(options))
        return "to take pictures from";
    return options->encoder ? "to take texts from" : "for the model's input";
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
        return REFUSE(
            error,
            "input \"%s\" could be its column alone, or all numeric columns; " COLUMNS_ADVICE,
            name);

    size_t least, count = count_numbered(layout, name, &least);
    if (count > 0 && !feed->options->encoder && (count >= width || layout->only_input != input)) {
        layout->widths[input] = count;
        LEAT_TRY(assign_numbered(layout, feed, input, least, error));
        return leat_layout_has_names(earlier) ? check_first_number(earlier, name, least, error)
                                              : check_numbered(layout, input, error);
    }
    if (layout->only_input != input || leat_feed_takes_strings(feed, input))
        return refuse_missing(layout, name, purpose_of_input(feed->options), error);
    if (leat_layout_has_names(earlier) && leat_layout_has_names(layout))
        return follow_earlier(layout, feed, earlier, input, error);

    LEAT_TRY(assign_matrix(layout, feed, input, error));
    return check_like_earlier(layout, earlier, input, error);
}

leat_status leat_layout_assign(leat_layout *layout, const leat_feed *feed,
                               const leat_layout *earlier, leat_error *error) {
    mark_row_numbers(layout);
    LEAT_TRY(assign_kept(layout, feed, error));
    for (size_t i = 0; i < feed->port_count; i++) {
        if (leat_feed_is_shared(feed, i))
            continue;
        LEAT_TRY(leat_feed_columns(feed, i).count > 0
                     ? assign_chosen(layout, feed, i, error)
                     : assign_input(layout, feed, earlier, i, error));
    }
    return LEAT_OK;
}
