/* Files in which each line is a text or a path, for an encoder or a model of one string. */
#include "jobs/text/text_formats.h"

#include <string.h>

static size_t count_of(const leat_text *text, char wanted) {
    size_t count = 0;
    for (size_t i = 0; i < text->length; i++)
        count += text->chars[i] == wanted;
    return count;
}

/* Only a name such as "a.txt" says that such lines are meant as they are. */
static bool may_be_json(const leat_record_splitter *splitter) {
    const leat_text *start = &splitter->buffer;
    return !leat_is_named_as_lines(splitter->reader.source->path) && start->length >= 2 &&
           memcmp(start->chars, "{\"", 2) == 0;
}

leat_status leat_lines_survey(leat_layout *layout, const leat_feed *feed,
                              const leat_layout *earlier, leat_record_splitter *splitter,
                              leat_error *error) {
    if (may_be_json(splitter))
        return LEAT_FAIL(
            error, LEAT_INVALID_ARGUMENT,
            "it could be JSON Lines or lines of text; give the option \"column\", or name the file "
            ".jsonl or " LEAT_LINES_EXTENSION);

    /* Scraped text has stray carriage returns, in its first line too. */
    if (count_of(&splitter->buffer, '\n') >= count_of(&splitter->buffer, '\r'))
        splitter->line_end = '\n';
    splitter->keeps_blanks = !leat_takes_files(feed->options); /* no path is blank */

    const char *name = feed->ports[0].name;
    LEAT_TRY(leat_layout_add(layout, name, strlen(name), LEAT_HOLDS_TEXT, error));
    return leat_layout_assign(layout, feed, earlier, error);
}

leat_status leat_lines_parse(leat_assembly *assembly, leat_error *error) {
    const leat_chunk *chunk = assembly->chunk;
    const leat_field *field = assembly->layout->fields.items;
    bool has_paths = leat_takes_files(assembly->feed->options);
    for (size_t i = 0; i < chunk->count; i++) {
        leat_text_span span = chunk->spans.items[i];
        while (has_paths && span.length > 0 &&
               leat_is_space(chunk->text.chars[span.offset + span.length - 1]))
            span.length--;
        LEAT_TRY(leat_assembly_begin(assembly, error));
        leat_assembly_take_cell(assembly, field, chunk->text.chars + span.offset, span.length);
        if (field->kept != LEAT_NONE)
            leat_assembly_keep(assembly, field, chunk->text.chars + span.offset, span.length);
        LEAT_TRY(leat_assembly_end(assembly, error));
    }
    return LEAT_OK;
}
