/* The reader of rows for text files. */
#include "jobs/feed/digest.h"
#include "jobs/rows/row_file.h"
#include "jobs/text/text_formats.h"

#include <string.h>

static const struct {
    leat_status (*survey)(leat_layout *layout, const leat_feed *feed, const leat_layout *earlier,
                          leat_record_splitter *splitter, leat_error *error);
    leat_status (*parse)(leat_assembly *assembly, leat_error *error);
} formats[] = {
    [LEAT_FORMAT_JSON] = {leat_json_survey, leat_json_parse},
    [LEAT_FORMAT_CSV] = {leat_csv_survey, leat_csv_parse},
    [LEAT_FORMAT_PROSE] = {leat_prose_survey, leat_csv_parse},
    [LEAT_FORMAT_LINES] = {leat_lines_survey, leat_lines_parse},
};

typedef struct text_file {
    leat_record_splitter splitter;
    size_t cut_bytes;
} text_file;

/* It is named as lines, the model takes one string, and no option speaks of columns. */
static bool may_be_lines(const leat_row_file *file) {
    const leat_feed *feed = file->feed;
    return !feed->options->encoder && !file->source->is_pipe &&
           leat_is_named_as_lines(file->source->path) && leat_feed_takes_one_string(feed) &&
           leat_feed_columns(feed, 0).count == 0 && feed->options->kept_column_count == 0 &&
           feed->options->header != LEAT_HEADER_PRESENT;
}

/* As in "[Update] It works". */
static bool starts_with_tag(const leat_record_splitter *splitter) {
    const leat_text *start = &splitter->buffer;
    return start->length >= 2 && start->chars[0] == '[' && !strchr("\"[{] \t\r\n", start->chars[1]);
}

static leat_row_format find_format(const leat_row_file *file,
                                   const leat_record_splitter *splitter) {
    leat_file_kind kind = file->source->kind;
    char first = leat_record_splitter_first_character(splitter);
    if (kind == LEAT_FILE_LINES || (may_be_lines(file) && starts_with_tag(splitter)))
        return LEAT_FORMAT_LINES;
    if (kind == LEAT_FILE_JSON_LINES || kind == LEAT_FILE_JSON || first == '{' ||
        (first == '[' && kind == LEAT_FILE_UNKNOWN))
        return LEAT_FORMAT_JSON;
    return file->feed->options->encoder ? LEAT_FORMAT_PROSE : LEAT_FORMAT_CSV;
}

static leat_status survey(leat_row_file *file, const leat_layout *earlier, bool as_lines,
                          leat_error *error) {
    leat_record_splitter *splitter = &((text_file *)file->state)->splitter;
    leat_layout *layout = file->layout;
    LEAT_TRY(leat_record_splitter_open(splitter, file->source, &file->feed->watch, error));
    layout->format = as_lines ? LEAT_FORMAT_LINES : find_format(file, splitter);
    LEAT_TRY(formats[layout->format].survey(layout, file->feed, earlier, splitter, error));
    splitter->keeps_all = false;
    layout->hash = leat_layout_hash(layout);
    return LEAT_OK;
}

static void close_file(leat_row_file *file) {
    leat_record_splitter_close(&((text_file *)file->state)->splitter);
}

/* Then the file is a table, however it is damaged further on. */
static bool first_line_names_input(const leat_row_file *file) {
    const leat_text *text = &((const text_file *)file->state)->splitter.buffer;
    const char *name = file->feed->engine->model->inputs[0].name;
    for (size_t start = 0, at = 0; at <= text->length; at++) {
        bool ends_line = at == text->length || text->chars[at] == '\n' || text->chars[at] == '\r';
        if (!ends_line && !strchr(",;|\t\"", text->chars[at]))
            continue;
        if (at > start && leat_names_match(text->chars + start, at - start, name))
            return true;
        if (ends_line)
            break;
        start = at + 1;
    }
    return false;
}

/* A file that may be lines of text is so unless it has the input's column. Its shards follow the
 * first. */
static leat_status open_file(leat_row_file *file, const leat_layout *earlier, leat_error *error) {
    if (!may_be_lines(file))
        return survey(file, earlier, false, error);
    if (earlier)
        return survey(file, earlier, earlier->format == LEAT_FORMAT_LINES, error);

    leat_status status = survey(file, NULL, false, error);
    if ((status != LEAT_INVALID_ARGUMENT && status != LEAT_MALFORMED) ||
        file->layout->format == LEAT_FORMAT_JSON || first_line_names_input(file))
        return status;
    close_file(file);
    leat_layout_clear(file->layout, file->feed);
    return survey(file, NULL, true, error);
}

static leat_status skip(leat_row_file *file, size_t *count, leat_error *error) {
    text_file *state = file->state;
    for (leat_cut cut; *count > 0; --*count) {
        leat_status status = leat_record_splitter_next(&state->splitter, true, &cut, error);
        if (status != LEAT_OK)
            return status == LEAT_END ? LEAT_OK : status;
    }
    return LEAT_OK;
}

/* What has been read of a file is ahead of what has been cut, by the text in the buffer. */
static double share_done(const leat_row_file *file) {
    const text_file *state = file->state;
    const leat_record_splitter *splitter = &state->splitter;
    double cut_bytes = (double)state->cut_bytes;
    double cut_share =
        cut_bytes / (cut_bytes + (double)(splitter->buffer.length - splitter->next.offset));
    double used_bytes = (double)(splitter->reader.read_bytes -
                                 (splitter->reader.raw.length - splitter->reader.raw_start));
    return used_bytes * cut_share / (double)leat_max_size(file->source->size_bytes, 1);
}

/* It waits for a pipe only while the chunk is empty. */
static leat_status read_chunk(leat_row_file *file, leat_chunk *chunk, size_t most_count,
                              size_t wanted_bytes, leat_error *error) {
    text_file *state = file->state;
    while (chunk->count < most_count && chunk->input_bytes < wanted_bytes) {
        leat_cut cut = {0};
        leat_status status =
            leat_record_splitter_next(&state->splitter, chunk->count == 0, &cut, error);
        if (status == LEAT_END || status == LEAT_PENDING)
            break;
        LEAT_TRY(status);

        leat_text_span span = {chunk->text.length, cut.length, cut.line, cut.is_doubtful};
        leat_text_add(&chunk->text, cut.chars, cut.length);
        if (chunk->text.failed || !LEAT_APPEND(chunk->spans, span))
            return leat_out_of_memory(error);
        chunk->count++;
        chunk->input_bytes += cut.length + 1; /* with its line's end, so never 0 */
    }

    state->cut_bytes += chunk->input_bytes;
    chunk->kept_is_json = file->layout->format == LEAT_FORMAT_JSON;
    chunk->share_done = chunk->count > 0 ? share_done(file) : 1;
    return LEAT_OK;
}

static leat_status fetch_chunk(const leat_feed *feed, leat_chunk *chunk, leat_error *error) {
    const leat_layout *layout = chunk->layout;
    (void)feed, (void)error;
    chunk->hash = 0;
    for (size_t i = 0; i < chunk->count; i++) {
        const leat_text_span *span = &chunk->spans.items[i];
        chunk->hash += leat_hash_term(chunk->text.chars + span->offset, span->length,
                                      chunk->first + i, layout->hash);
    }
    return LEAT_OK;
}

static leat_status parse_chunk(const leat_feed *feed, leat_chunk *chunk, leat_error *error) {
    leat_assembly assembly;
    leat_status status = leat_assembly_init(&assembly, feed, chunk, error);
    if (status == LEAT_OK)
        status = formats[assembly.layout->format].parse(&assembly, error);
    leat_assembly_deinit(&assembly);
    return status;
}

const leat_row_reader leat_text_rows = {
    sizeof(text_file), open_file, close_file, skip, read_chunk, fetch_chunk, parse_chunk,
};
