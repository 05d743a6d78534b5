#include "jobs/report/findings.h"

#include "jobs/rows/layout.h"

/* Without a header, columns are numbered from 1. */
static void add_column(leat_document *document, cJSON *list, const leat_layout *layout,
                       size_t column) {
    const char *name = layout->fields.items[column].name;
    if (name)
        leat_add_text(document, list, NULL, name);
    else
        leat_add_count(document, list, NULL, column + 1);
}

/* In the order of the input's elements. */
static void add_features(leat_document *document, cJSON *list, const leat_layout *layout,
                         size_t input) {
    size_t count = leat_max_size(layout->widths[input], 1);
    size_t *columns = leat_alloc(count, sizeof *columns);
    document->failed |= !columns;
    for (size_t i = 0; columns && i < layout->fields.count; i++) {
        const leat_field *field = &layout->fields.items[i];
        if (field->input == input)
            columns[field->position == LEAT_NONE ? 0 : field->position] = i;
    }
    for (size_t i = 0; columns && i < count; i++)
        add_column(document, list, layout, columns[i]);
    leat_free(columns);
}

static void add_table(leat_document *document, cJSON *table, const leat_feed *feed,
                      const leat_layout *layout) {
    leat_add_text(document, table, "path", layout->path);
    leat_add_item(document, table, "header",
                  layout->delimiter ? cJSON_CreateBool(leat_layout_has_names(layout))
                                    : cJSON_CreateNull());

    cJSON *inputs = leat_add_item(document, table, "inputs", cJSON_CreateArray());
    for (size_t i = 0; i < feed->port_count; i++) {
        if (leat_feed_is_shared(feed, i))
            continue;
        cJSON *input = leat_add_item(document, inputs, NULL, cJSON_CreateObject());
        leat_add_text(document, input, "name", feed->ports[i].name);
        add_features(document, leat_add_item(document, input, "columns", cJSON_CreateArray()),
                     layout, i);
    }

    cJSON *kept = leat_add_item(document, table, "kept", cJSON_CreateArray());
    cJSON *left_out = leat_add_item(document, table, "left_out", cJSON_CreateArray());
    for (size_t i = 0; i < layout->fields.count; i++) {
        const leat_field *field = &layout->fields.items[i];
        if (field->kept != LEAT_NONE)
            add_column(document, kept, layout, i);
        else if (field->input == LEAT_NONE && !field->is_margin)
            add_column(document, left_out, layout, i);
    }
}

void leat_add_findings(leat_document *document, const leat_feed *feed) {
    cJSON *tables = leat_add_item(document, document->root, "tables", cJSON_CreateArray());
    for (size_t i = 0; i < feed->layouts.count; i++)
        if (feed->layouts.items[i]->format != LEAT_FORMAT_LINES &&
            feed->layouts.items[i]->format != LEAT_FORMAT_MEMBERS)
            add_table(document, leat_add_item(document, tables, NULL, cJSON_CreateObject()), feed,
                      feed->layouts.items[i]);
    leat_add_texts(document, document->root, "passed_over", feed->sources.passed.items,
                   feed->sources.passed.count);
}
