#include "jobs/rows/layout.h"

#include "graph/model/columns.h"
#include "jobs/feed/digest.h"

#include <string.h>
#include <xxhash.h>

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
    layout->kept_paths = LEAT_NONE;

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

void leat_layout_clear(leat_layout *layout, const leat_feed *feed) {
    deinit(layout);
    memset(layout->widths, 0, feed->port_count * sizeof *layout->widths);
    *layout = (leat_layout){
        layout->shared,       .widths = layout->widths, .only_input = layout->only_input,
        .path = layout->path, .takes_point = true,      .kept_paths = LEAT_NONE};
}

leat_status leat_layout_add(leat_layout *layout, const char *name, size_t length,
                            leat_content content, leat_error *error) {
    leat_field field = {name ? leat_region_string(&layout->shared.region, name, length) : NULL,
                        content, .input = LEAT_NONE, .position = LEAT_NONE, .kept = LEAT_NONE};
    bool is_named =
        field.name && leat_names_add(&layout->names, field.name, length, layout->fields.count);
    return (is_named || !name) && LEAT_APPEND(layout->fields, field) ? LEAT_OK
                                                                     : leat_out_of_memory(error);
}

uint64_t leat_layout_hash(const leat_layout *layout) {
    uint64_t hash =
        leat_hash_three((uint8_t)layout->delimiter, layout->takes_point, layout->takes_comma);
    for (size_t i = 0; i < layout->fields.count; i++) {
        const leat_field *field = &layout->fields.items[i];
        uint64_t name = field->name ? XXH3_64bits(field->name, strlen(field->name)) : 0;
        size_t position = field->position == LEAT_NONE ? 0 : field->position;
        hash = leat_hash_three(hash, name, leat_hash_three(field->input, position, field->kept));
    }
    return hash;
}

/* ---- Records ---- */

size_t leat_record_width(const leat_feed *feed, size_t input) {
    return leat_port_width(&feed->ports[input], leat_feed_record_axis(feed, input));
}

bool leat_record_fit(const leat_feed *feed, size_t input, size_t width, leat_array *shape) {
    const leat_port *port = &feed->ports[input];
    if (shape->rank <= 1 && shape->count > 0 && shape->count == width) {
        int record_axis = leat_feed_record_axis(feed, input);
        shape->rank = port->rank;
        for (int axis = 0; axis < port->rank; axis++)
            shape->dims[axis] = axis == record_axis ? 1 : port->dims[axis];
        return record_axis != LEAT_NO_AXIS;
    }
    if (shape->rank == 0 && port->rank > 1)
        leat_insert_axis(shape, 0);
    return leat_feed_fit(feed, input, shape);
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

/* Those of the columns that an input is first sought in. */
static leat_strings sought_names(const leat_feed *feed, size_t input) {
    leat_strings chosen = leat_feed_columns(feed, input);
    return chosen.count > 0 ? chosen : (leat_strings){&feed->ports[input].name, 1};
}

bool leat_layout_wants(const leat_feed *feed, const char *name) {
    for (size_t i = 0; i < feed->options->kept_column_count; i++)
        if (leat_names_match(name, strlen(name), feed->options->kept_columns[i]))
            return true;
    for (size_t i = 0; i < feed->port_count; i++)
        if (leat_names_match(name, strlen(name), sought_names(feed, i).items[0]))
            return true;
    return false;
}

static bool has_all(const leat_layout *layout, leat_strings names) {
    for (size_t i = 0; i < names.count; i++)
        if (!leat_names_find(&layout->names, names.items[i], strlen(names.items[i])))
            return false;
    return true;
}

bool leat_layout_is_complete(const leat_layout *layout, const leat_feed *feed) {
    const leat_job_options *options = feed->options;
    for (size_t i = 0; i < feed->port_count; i++)
        if (!leat_feed_is_shared(feed, i) && !has_all(layout, sought_names(feed, i)))
            return false;
    return has_all(layout, (leat_strings){options->kept_columns, options->kept_column_count});
}
