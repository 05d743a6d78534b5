/* Records from the rows of text files and tables, one file after the other. */
#include "jobs/rows/encode.h"
#include "jobs/rows/files.h"
#include "jobs/rows/row_file.h"
#include "jobs/tuning.h"

typedef struct row_feed {
    size_t index;               /* among the sources: of the file that is open, or the next */
    leat_row_file file;         /* zeroed while none is open */
    leat_table known;           /* the feed's layouts, by their hashes */
    const leat_layout *leading; /* which later shards follow: the first with names, or the first */

    size_t total_bytes; /* of all files; 0 with a pipe among them */
    size_t closed_bytes;
} row_feed;

static const leat_row_reader *reader_of(const leat_source *source) {
    if (source->kind == LEAT_FILE_MEMBERS)
        return &leat_member_rows;
    return leat_kind_is_table(source->kind) ? &leat_table_rows : &leat_text_rows;
}

/* ---- Files ---- */

static leat_status note_layout(leat_feed *feed, leat_layout *layout, leat_error *error) {
    row_feed *state = feed->state;
    leat_table *known = &state->known;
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

static leat_status lay_out(leat_feed *feed, const leat_source *source, leat_error *error) {
    row_feed *state = feed->state;
    const leat_row_reader *reader = reader_of(source);
    leat_row_file *file = &state->file;
    LEAT_TRY(leat_watch_check(&feed->watch, error));
    *file =
        (leat_row_file){feed, source, leat_layout_create(feed), leat_alloc(1, reader->state_bytes)};
    if (!file->layout || !file->state)
        return leat_out_of_memory(error);

    file->layout->path = source->path;
    return leat_blame_source(source, reader->open(file, state->leading, error), error);
}

static leat_status open_file(leat_feed *feed, const leat_source *source, leat_error *error) {
    LEAT_TRY(lay_out(feed, source, error));
    return note_layout(feed, ((row_feed *)feed->state)->file.layout, error);
}

static void close_file(leat_row_file *file) {
    if (file->state)
        reader_of(file->source)->close(file);
    leat_free(file->state);
    leat_shared_release(file->layout);
    *file = (leat_row_file){0};
}

/* The file that is open, or is to be; NULL after the last. */
static const leat_source *find_source(leat_feed *feed) {
    row_feed *state = feed->state;
    for (; state->index < feed->sources.files.count; state->index++)
        if (!leat_kind_is_tensors(feed->sources.files.items[state->index].kind))
            return &feed->sources.files.items[state->index];
    return NULL;
}

static leat_status keep_open(leat_feed *feed, const leat_source *source, leat_error *error) {
    return ((row_feed *)feed->state)->file.source ? LEAT_OK : open_file(feed, source, error);
}

static void leave_file(row_feed *state) {
    state->closed_bytes += state->file.source->size_bytes;
    state->index++;
    close_file(&state->file);
}

/* ---- The kind ---- */

/* Takes what it has passed from `*count`. */
static leat_status pass_records(leat_feed *feed, size_t *count, leat_error *error) {
    row_feed *state = feed->state;
    for (const leat_source *source; *count > 0 && (source = find_source(feed));) {
        LEAT_TRY(keep_open(feed, source, error));
        LEAT_TRY(
            leat_blame_source(source, reader_of(source)->skip(&state->file, count, error), error));
        if (*count > 0)
            leave_file(state);
    }
    return LEAT_OK;
}

static leat_status count_records(leat_feed *feed, size_t *count, leat_error *error) {
    row_feed *state = feed->state;
    for (size_t i = 0; i < feed->sources.files.count; i++)
        if (feed->sources.files.items[i].is_pipe)
            return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                             "\"%s\" can be read only once, so its records cannot be counted for "
                             "shards",
                             feed->sources.files.items[i].path);

    size_t left_count = SIZE_MAX;
    state->index = 0;
    LEAT_TRY(pass_records(feed, &left_count, error));
    *count = SIZE_MAX - left_count;
    state->index = state->closed_bytes = 0;
    return LEAT_OK;
}

/* A fault in the first file's columns is found before the job changes any file. */
static leat_status skip(leat_feed *feed, size_t count, leat_error *error) {
    const leat_source *first = find_source(feed);
    if (first && !first->is_pipe)
        LEAT_TRY(keep_open(feed, first, error));
    LEAT_TRY(pass_records(feed, &count, error));
    return count == 0 ? LEAT_OK
                      : LEAT_FAIL(error, LEAT_IO_ERROR, "the input has fewer records than it had");
}

static leat_status read_chunk(leat_feed *feed, leat_chunk *chunk, size_t most_count,
                              size_t wanted_bytes, leat_error *error) {
    row_feed *state = feed->state;
    if (feed->options->encoder)
        most_count = leat_min_size(most_count, LEAT_MOST_ENCODED_RECORDS);

    for (const leat_source *source; (source = find_source(feed)); leave_file(state)) {
        LEAT_TRY(keep_open(feed, source, error));
        leat_status status =
            reader_of(source)->read(&state->file, chunk, most_count, wanted_bytes, error);
        LEAT_TRY(leat_blame_source(source, status, error));
        if (chunk->count == 0)
            continue;

        double done_bytes =
            (double)state->closed_bytes + chunk->share_done * (double)source->size_bytes;
        chunk->share_done = state->total_bytes > 0 ? done_bytes / (double)state->total_bytes : -1;
        chunk->path = source->table || source->kind == LEAT_FILE_MEMBERS ? NULL : source->path;
        chunk->layout = leat_shared_retain(state->file.layout);
        break;
    }
    return LEAT_OK;
}

static const leat_row_reader *maker_of(const leat_chunk *chunk) {
    if (((const leat_layout *)chunk->layout)->format == LEAT_FORMAT_MEMBERS)
        return &leat_member_rows;
    return chunk->table ? &leat_table_rows : &leat_text_rows;
}

static leat_status parse_rows(const leat_feed *feed, leat_chunk *chunk, leat_error *error) {
    return maker_of(chunk)->parse ? maker_of(chunk)->parse(feed, chunk, error) : LEAT_OK;
}

/* The hash is of the files that rows name too, so those rows are parsed for it. */
static leat_status fetch_chunk(const leat_feed *feed, leat_chunk *chunk, leat_error *error) {
    LEAT_TRY(maker_of(chunk)->fetch(feed, chunk, error));
    if (!leat_takes_files(feed->options))
        return LEAT_OK;
    LEAT_TRY(parse_rows(feed, chunk, error));
    return leat_hash_named_files(chunk, error);
}

static leat_status parse_chunk(const leat_feed *feed, leat_chunk *chunk, leat_error *error) {
    if (!leat_takes_files(feed->options))
        LEAT_TRY(parse_rows(feed, chunk, error));
    return feed->options->encoder ? leat_encode_chunk(feed, chunk, error) : LEAT_OK;
}

static void destroy(void *object) {
    row_feed *state = object;
    close_file(&state->file);
    leat_table_deinit(&state->known);
    leat_free(state);
}

static const leat_feed_kind kind = {count_records, skip,        read_chunk,
                                    fetch_chunk,   parse_chunk, destroy};

/* ---- Opening ---- */

/* Beside rows, tensor files give the inputs that all records share. */
static leat_status share_tensors(leat_feed *feed, const leat_source *rows, leat_error *error) {
    size_t shared_count = 0;
    for (size_t i = 0; i < feed->input_arrays.count; i++) {
        const leat_array_reader *reader = &feed->input_arrays.items[i];
        const leat_port *port = &feed->engine->model->inputs[i];
        if (reader->arrays.count == 0)
            continue;
        if (port->batch_axis != LEAT_NO_AXIS || ++shared_count == feed->input_arrays.count)
            return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                             "records come from both \"%s\" and \"%s\"; expected files of rows or "
                             "tensor files, not both",
                             rows->path, reader->arrays.items[0].source->path);
        LEAT_TRY(leat_feed_share(feed, i, error));
    }

    if (feed->input_arrays.count == 0)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "\"%s\" is given, but the model has no inputs", rows->path);
    if (rows->input && feed->input_arrays.count - shared_count > 1)
        return LEAT_FAIL(
            error, LEAT_INVALID_ARGUMENT,
            "\"%s\" is given for input \"%s\" alone; expected a file of rows to have all "
            "of a record's inputs, in columns of their names",
            rows->path, rows->input);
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
                             "expected files of one kind, so give a glob or the option \"column\"",
                             first->path, source->path);
    }
    return LEAT_OK;
}

/* The file's layout says whether that column has the records' paths. */
static leat_status try_file_column(leat_feed *feed, const leat_source *source, const char *column,
                                   leat_error *error) {
    leat_row_file *file = &((row_feed *)feed->state)->file;
    LEAT_TRY(leat_take_files_from(feed, column, error));
    leat_status status = lay_out(feed, source, error);
    if (status == LEAT_OK)
        status = leat_keep_paths(feed, file->layout, error);
    close_file(file);
    return status;
}

/* If the first file lacks both columns, the message is about the encoder's own. */
static leat_status find_file_column(leat_feed *feed, const leat_source *first, leat_error *error) {
    const leat_job_encoder *encoder = feed->options->encoder;
    bool has_only_paths = first->kind == LEAT_FILE_MEMBERS || first->kind == LEAT_FILE_LINES;
    if (has_only_paths)
        LEAT_TRY(leat_take_files_from(feed, LEAT_PATH_COLUMN, error));
    if (has_only_paths || (first->is_pipe && !first->table))
        return leat_keep_paths(feed, NULL, error);

    leat_status status = try_file_column(feed, first, encoder->columns[0], error);
    if (status != LEAT_INVALID_ARGUMENT || !encoder->takes_lines)
        return status;

    leat_error other;
    leat_status second = try_file_column(feed, first, LEAT_PATH_COLUMN, &other);
    if (second == LEAT_OK || second == LEAT_INVALID_ARGUMENT)
        return second;
    return LEAT_FAIL(error, second, "%s", other.message);
}

/* A table says at once what it holds, so one that is cut short or disagrees with the others stops
 * the job before any work. */
static leat_status survey_files(leat_feed *feed, leat_error *error) {
    row_feed *state = feed->state;
    for (const leat_source *source; (source = find_source(feed)); state->index++) {
        if (!source->is_pipe)
            LEAT_TRY(open_file(feed, source, error));
        close_file(&state->file);
    }
    state->index = 0;
    return LEAT_OK;
}

leat_status leat_row_feed_open(leat_feed *feed, leat_error *error) {
    feed->kind = &kind;
    feed->mode = LEAT_FEED_RECORDS;
    row_feed *state = feed->state = leat_alloc(1, sizeof *state);
    if (!state)
        return leat_out_of_memory(error);

    const leat_source *last = NULL;
    bool has_pipe = false, has_table = false;
    for (; find_source(feed); state->index++) {
        last = find_source(feed);
        has_pipe |= last->is_pipe;
        has_table |= leat_kind_is_table(last->kind);
        state->total_bytes += last->size_bytes;
    }
    state->total_bytes = has_pipe ? 0 : state->total_bytes;
    state->index = 0;

    if (feed->options->encoder)
        LEAT_TRY(check_for_encoder(&feed->sources, error));
    else if (last)
        LEAT_TRY(share_tensors(feed, last, error));
    if (last && leat_takes_files(feed->options))
        LEAT_TRY(find_file_column(feed, feed->sources.files.items, error));
    return has_table ? survey_files(feed, error) : LEAT_OK;
}
