/* Records from the lines of text files. */
#include "jobs/feed/digest.h"
#include "jobs/text/encode.h"
#include "jobs/text/text_formats.h"
#include "jobs/tuning.h"

#include <string.h>
#include <xxhash.h>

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

typedef struct text_feed {
    size_t file; /* among the sources: the one that is open, or the next */
    leat_record_splitter splitter;
    leat_layout *layout;        /* of the open file; else NULL */
    leat_table known;           /* the feed's layouts, by their hashes */
    const leat_layout *leading; /* which later shards follow: the first with names, or the first */

    size_t total_bytes; /* of all files; 0 with a pipe among them */
    size_t closed_bytes;
    size_t cut_bytes; /* of text in the open file */
} text_feed;

static const leat_source *source_of(const leat_feed *feed) {
    return &feed->sources.files.items[((const text_feed *)feed->state)->file];
}

/* ---- Files ---- */

static leat_text_format find_format(const leat_feed *feed, const leat_record_splitter *splitter) {
    leat_file_kind kind = source_of(feed)->kind;
    char first = leat_record_splitter_first_character(splitter);
    if (kind == LEAT_FILE_LINES)
        return LEAT_FORMAT_LINES;
    if (kind == LEAT_FILE_JSON_LINES || kind == LEAT_FILE_JSON || first == '{' ||
        (first == '[' && kind == LEAT_FILE_UNKNOWN))
        return LEAT_FORMAT_JSON;
    return feed->options->encoder ? LEAT_FORMAT_PROSE : LEAT_FORMAT_CSV;
}

static uint64_t hash_layout(const leat_layout *layout) {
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

static leat_status note_layout(leat_feed *feed, leat_layout *layout, leat_error *error) {
    text_feed *state = feed->state;
    leat_table *known = &state->known;
    layout->hash = hash_layout(layout);
    if (layout->fields.count == 0 || leat_table_find(known, &layout->hash, sizeof layout->hash))
        return LEAT_OK;

    if (!LEAT_APPEND(feed->layouts, layout))
        return leat_out_of_memory(error);
    leat_shared_retain(layout);
    if (!state->leading ||
        (leat_layout_has_names(layout) && !leat_layout_has_names(state->leading)))
        state->leading = layout;
    return leat_table_put(known, &layout->hash, sizeof layout->hash, layout)
               ? LEAT_OK
               : leat_out_of_memory(error);
}

static leat_status open_file(leat_feed *feed, leat_error *error) {
    text_feed *state = feed->state;
    const leat_source *source = source_of(feed);
    state->layout = leat_layout_create(feed);
    if (!state->layout)
        return leat_out_of_memory(error);
    LEAT_TRY(leat_record_splitter_open(&state->splitter, source, &feed->watch, error));

    leat_layout *layout = state->layout;
    layout->path = source->path;
    layout->format = find_format(feed, &state->splitter);
    LEAT_TRY(formats[layout->format].survey(layout, feed, state->leading, &state->splitter, error));
    state->splitter.keeps_all = false;
    return note_layout(feed, layout, error);
}

static void close_file(text_feed *state) {
    leat_record_splitter_close(&state->splitter);
    leat_shared_release(state->layout);
    state->layout = NULL;
    state->cut_bytes = 0;
}

/* With `stays`, it neither waits nor goes on to another file, but gives LEAT_PENDING. */
static leat_status next_record(leat_feed *feed, bool stays, leat_cut *cut, leat_error *error) {
    text_feed *state = feed->state;
    for (; state->file < feed->sources.files.count; state->file++) {
        const leat_source *source = source_of(feed);
        if (leat_kind_is_tensors(source->kind))
            continue;

        leat_status status = state->layout ? LEAT_OK : open_file(feed, error);
        if (status == LEAT_OK)
            status = leat_record_splitter_next(&state->splitter, !stays, cut, error);
        if (status == LEAT_PENDING || (status == LEAT_END && stays))
            return LEAT_PENDING;
        if (status != LEAT_END)
            return leat_blame_source(source, status, error);

        close_file(state);
        state->closed_bytes += source->size_bytes;
    }
    return LEAT_END;
}

/* ---- The kind ---- */

static leat_status count_records(leat_feed *feed, size_t *count, leat_error *error) {
    text_feed *state = feed->state;
    for (size_t i = 0; i < feed->sources.files.count; i++)
        if (feed->sources.files.items[i].is_pipe)
            return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                             "\"%s\" can be read only once, so its records cannot be counted for "
                             "shards",
                             feed->sources.files.items[i].path);

    leat_cut cut;
    leat_status status;
    state->file = 0;
    for (*count = 0; (status = next_record(feed, false, &cut, error)) == LEAT_OK;)
        ++*count;
    state->file = state->closed_bytes = 0;
    return status == LEAT_END ? LEAT_OK : status;
}

/* A fault in the first file's columns is found before the job changes any file. */
static leat_status open_first(leat_feed *feed, leat_error *error) {
    text_feed *state = feed->state;
    while (leat_kind_is_tensors(source_of(feed)->kind))
        state->file++;
    const leat_source *source = source_of(feed);
    return source->is_pipe ? LEAT_OK : leat_blame_source(source, open_file(feed, error), error);
}

static leat_status skip(leat_feed *feed, size_t count, leat_error *error) {
    if (leat_feed_has_text(feed))
        LEAT_TRY(open_first(feed, error));
    for (leat_cut cut; count > 0; count--) {
        leat_status status = next_record(feed, false, &cut, error);
        if (status == LEAT_END)
            return LEAT_FAIL(error, LEAT_IO_ERROR, "the input has fewer records than it had");
        LEAT_TRY(status);
    }
    return LEAT_OK;
}

/* What has been read of a file is ahead of what has been cut, by the text in the buffer. */
static double share_done(const text_feed *state) {
    const leat_record_splitter *splitter = &state->splitter;
    double cut_bytes = (double)state->cut_bytes;
    double cut_share =
        cut_bytes / (cut_bytes + (double)(splitter->buffer.length - splitter->next.offset));
    double used_bytes = (double)(splitter->reader.read_bytes -
                                 (splitter->reader.raw.length - splitter->reader.raw_start));
    return state->total_bytes == 0 ? -1
                                   : ((double)state->closed_bytes + used_bytes * cut_share) /
                                         (double)state->total_bytes;
}

static leat_status read_chunk(leat_feed *feed, leat_chunk *chunk, size_t most_count,
                              size_t wanted_bytes, leat_error *error) {
    text_feed *state = feed->state;
    if (feed->options->encoder)
        most_count = leat_min_size(most_count, LEAT_MOST_ENCODED_RECORDS);
    while (chunk->count < most_count && chunk->input_bytes < wanted_bytes) {
        leat_cut cut = {0};
        leat_status status = next_record(feed, chunk->count > 0, &cut, error);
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
    if (chunk->count == 0)
        return LEAT_OK;

    state->cut_bytes += chunk->input_bytes;
    chunk->path = source_of(feed)->path;
    chunk->layout = leat_shared_retain(state->layout);
    chunk->layout_hash = state->layout->hash;
    chunk->kept_is_json = state->layout->format == LEAT_FORMAT_JSON;
    chunk->share_done = share_done(state);
    return LEAT_OK;
}

static leat_status parse_chunk(const leat_feed *feed, leat_chunk *chunk, leat_error *error) {
    leat_assembly assembly;
    leat_status status = leat_assembly_init(&assembly, feed, chunk, error);
    if (status == LEAT_OK)
        status = formats[assembly.layout->format].parse(&assembly, error);
    leat_assembly_deinit(&assembly);
    LEAT_TRY(status);
    return feed->options->encoder ? leat_encode_chunk(feed, chunk, error) : LEAT_OK;
}

static void destroy(void *object) {
    text_feed *state = object;
    close_file(state);
    leat_table_deinit(&state->known);
    leat_free(state);
}

static const leat_feed_kind text = {count_records, skip, read_chunk, parse_chunk, destroy};

/* ---- Opening ---- */

/* Beside text, tensor files give the inputs that all records share. */
static leat_status share_tensors(leat_feed *feed, const leat_source *text_source,
                                 leat_error *error) {
    size_t shared_count = 0;
    for (size_t i = 0; i < feed->input_arrays.count; i++) {
        const leat_array_reader *reader = &feed->input_arrays.items[i];
        const leat_port *port = &feed->engine->model->inputs[i];
        if (reader->arrays.count == 0)
            continue;
        if (port->batch_axis != LEAT_NO_AXIS || ++shared_count == feed->input_arrays.count)
            return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                             "records come from both \"%s\" and \"%s\"; expected text files or "
                             "tensor files, not both",
                             text_source->path, reader->arrays.items[0].source->path);
        LEAT_TRY(leat_feed_share(feed, i, error));
    }

    if (feed->input_arrays.count == 0)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "\"%s\" is given, but the model has no inputs", text_source->path);
    if (text_source->input && feed->input_arrays.count - shared_count > 1)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "\"%s\" is given for input \"%s\" alone; expected a text file to have all "
                         "of a record's inputs, in columns of their names",
                         text_source->path, text_source->input);
    return LEAT_OK;
}

/* A folder of tables may well have a README.txt, whose lines would move the rows of the rest. */
static leat_status check_for_encoder(const leat_sources *sources, leat_error *error) {
    for (size_t i = 0; i < sources->files.count; i++) {
        const leat_source *source = &sources->files.items[i], *first = sources->files.items;
        if (leat_kind_is_tensors(source->kind))
            return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                             "cannot read \"%s\": it is an archive or holds tensors; expected text",
                             source->path);
        if ((source->kind == LEAT_FILE_LINES) != (first->kind == LEAT_FILE_LINES))
            return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                             "one of \"%s\" and \"%s\" has lines of text, and the other columns; "
                             "expected files of one kind, so give a glob or --column",
                             first->path, source->path);
    }
    return LEAT_OK;
}

leat_status leat_text_feed_open(leat_feed *feed, leat_error *error) {
    feed->kind = &text;
    feed->mode = LEAT_FEED_RECORDS;
    text_feed *state = feed->state = leat_alloc(1, sizeof *state);
    if (!state)
        return leat_out_of_memory(error);

    const leat_source *last = NULL;
    bool has_pipe = false;
    for (size_t i = 0; i < feed->sources.files.count; i++) {
        const leat_source *source = &feed->sources.files.items[i];
        if (leat_kind_is_tensors(source->kind))
            continue;
        last = source;
        has_pipe |= source->is_pipe;
        state->total_bytes += source->size_bytes;
    }
    state->total_bytes = has_pipe ? 0 : state->total_bytes;
    if (feed->options->encoder)
        return check_for_encoder(&feed->sources, error);
    return last ? share_tensors(feed, last, error) : LEAT_OK;
}
