#include "jobs/text/record_splitter.h"

#include "base/sizes.h"
#include "base/text.h"
#include "graph/formats/common/sniff.h"
#include "jobs/text/quotes.h"
#include "jobs/tuning.h"

#include <string.h>
#include <strings.h>

enum {
    SNIFFED_BYTES = 1024
};

static const char *start_of(const leat_record_splitter *splitter) {
    return splitter->buffer.chars + splitter->next.offset;
}

static size_t left_bytes(const leat_record_splitter *splitter) {
    return splitter->buffer.length - splitter->next.offset;
}

static const char *past_spaces(const char *at, const char *end) {
    while (at < end && leat_is_space(*at))
        at++;
    return at;
}

void leat_record_splitter_move(leat_record_splitter *splitter, leat_text_place place) {
    splitter->next = place;
    splitter->state = (struct leat_cut_state){0};
    splitter->has_closed = false;
}

/* Makes the next `length` bytes a cut, and passes them and `gap` more. */
static void take(leat_record_splitter *splitter, size_t length, size_t gap, leat_cut *cut) {
    *cut = (leat_cut){start_of(splitter), length, .line = splitter->next.line};
    leat_record_splitter_move(splitter,
                              (leat_text_place){splitter->next.offset + length + gap,
                                                splitter->next.line + splitter->state.line_count});
}

/* ---- Lines and rows. Each finder is false if it needs more text. ---- */

/* A CSV file that ends within quotes has most likely been cut short. TSV is often written without
 * any quoting, so there such a quote is a character. */
static bool may_leave_quotes_open(const leat_record_splitter *splitter) {
    return strchr(splitter->delimiters, '\t') || splitter->reader.source->kind == LEAT_FILE_TSV;
}

/* What follows a closing quote, but for padding and the first half of a line's end. */
static const char *find_sequel(const leat_record_splitter *splitter, const char *closing,
                               const char *end) {
    const char *sequel = leat_past_padding(closing + 1, end, splitter->delimiters), *at = sequel;
    while (at < end && *at == '\r' && splitter->line_end != '\r')
        at++;
    return at == end || *at == splitter->line_end ? at : sequel;
}

/* Passes the quote at `opening`; with all that it encloses, if its closing quote ends the cell. */
static bool pass_quote(leat_record_splitter *splitter) {
    struct leat_cut_state *state = &splitter->state;
    const char *start = start_of(splitter), *end = start + left_bytes(splitter);
    const char *closing = leat_find_closing_quote(start + state->scanned, end);
    const char *sequel = closing ? find_sequel(splitter, closing, end) : end;
    bool is_last_chance =
        splitter->reader.has_ended || left_bytes(splitter) > LEAT_MOST_RECORD_BYTES;

    state->scanned = (size_t)((closing ? closing : end) - start);
    if (closing ? sequel == end && !splitter->reader.has_ended
                : !is_last_chance || !may_leave_quotes_open(splitter))
        return false;

    bool is_quoted = closing && (sequel == end || *sequel == splitter->line_end ||
                                 leat_is_delimiter(*sequel, splitter->delimiters));
    state->scanned = (is_quoted ? state->scanned : state->opening) + 1;
    state->is_quoted = false;
    for (; state->searched < state->scanned; state->searched++)
        state->line_count += start[state->searched] == splitter->line_end;
    return true;
}

/* Leaves `searched` at the end of the present line. */
static bool find_line_end(leat_record_splitter *splitter) {
    size_t *searched = &splitter->state.searched;
    const char *start = start_of(splitter);
    const char *stop =
        memchr(start + *searched, splitter->line_end, left_bytes(splitter) - *searched);
    *searched = stop ? (size_t)(stop - start) : left_bytes(splitter);
    return stop || (splitter->reader.has_ended && left_bytes(splitter) > 0);
}

/* Whether a cell in the rest of the present line starts with a quote. */
static bool meet_quote(leat_record_splitter *splitter) {
    struct leat_cut_state *state = &splitter->state;
    const char *start = start_of(splitter);
    const char *opening = leat_find_opening_quote(start, start + state->scanned,
                                                  start + state->searched, splitter->delimiters);
    if (!opening)
        return false;

    state->opening = (size_t)(opening - start);
    state->scanned = state->opening + 1;
    state->is_quoted = true;
    return true;
}

static bool find_line(leat_record_splitter *splitter, leat_cut *cut) {
    struct leat_cut_state *state = &splitter->state;
    do {
        if ((state->is_quoted && !pass_quote(splitter)) || !find_line_end(splitter))
            return false;
    } while (splitter->syntax == LEAT_SYNTAX_ROWS && meet_quote(splitter));

    state->line_count++;
    take(splitter, state->searched, state->searched < left_bytes(splitter), cut);
    while (cut->length > 0 && cut->chars[cut->length - 1] == '\r')
        cut->length--;
    return true;
}

/* DOS may end a file with Ctrl-Z. No spreadsheet quotes an empty cell, so "" makes a record. */
static bool is_blank(const leat_record_splitter *splitter, const leat_cut *cut) {
    for (const char *at = cut->chars; at < cut->chars + cut->length; at++) {
        bool is_filler = splitter->syntax == LEAT_SYNTAX_ROWS &&
                         (*at == '"' ? splitter->empty_rows == LEAT_EMPTY_ROWS_PASSED
                                     : leat_is_delimiter(*at, splitter->delimiters));
        if (!leat_is_space(*at) && *at != '\x1a' && !is_filler)
            return false;
    }
    return true;
}

static bool is_labelled_total(const leat_record_splitter *splitter, const leat_cut *cut) {
    static const char *const labels[] = {"totals", "total", "grand total"};
    const char *at = cut->chars, *end = at + cut->length;
    at += *at == '"';
    for (size_t i = 0; i < LEAT_COUNT_OF(labels); i++) {
        size_t length = strlen(labels[i]);
        if (at + length >= end || strncasecmp(at, labels[i], length) != 0)
            continue;

        const char *after = at + length;
        while (after + 1 < end && (*after == ':' || *after == '"'))
            after++;
        after = leat_past_padding(after, end, splitter->delimiters);
        return after < end && leat_is_delimiter(*after, splitter->delimiters);
    }
    return false;
}

/* As far as the text has been read. */
static bool is_last_row(const leat_record_splitter *splitter) {
    return is_blank(splitter, &(leat_cut){start_of(splitter), .length = left_bytes(splitter)});
}

/* ---- JSON values ---- */

/* True for the bracket that closes a value. */
static bool follow_json(struct leat_cut_state *state, char c) {
    if (state->is_quoted) {
        state->is_quoted = c != '"' || state->is_escaped;
        state->is_escaped = c == '\\' && !state->is_escaped;
        return false;
    }
    state->is_quoted = c == '"';
    state->depth += c == '[' || c == '{';
    return (c == ']' || c == '}') && state->depth > 0 && --state->depth == 0;
}

static void pass_separators(leat_record_splitter *splitter) {
    bool is_array = splitter->syntax == LEAT_SYNTAX_JSON_ARRAY;
    for (; left_bytes(splitter) > 0; splitter->next.offset++) {
        char c = *start_of(splitter);
        if (is_array && c == ']' && !splitter->has_closed)
            splitter->has_closed = true;
        else if (!leat_is_space(c) && (c != ',' || splitter->has_closed))
            return;
        splitter->next.line += c == splitter->line_end;
    }
}

static bool find_value(leat_record_splitter *splitter, leat_cut *cut) {
    struct leat_cut_state *state = &splitter->state;
    if (state->scanned == 0)
        pass_separators(splitter);

    const char *start = start_of(splitter);
    while (!splitter->has_closed && state->scanned < left_bytes(splitter)) {
        char c = start[state->scanned];
        bool ends_word = state->scanned > 0 && state->depth == 0 && !state->is_quoted &&
                         (c == ',' || c == ']' || leat_is_space(c));
        state->scanned += !ends_word;
        state->line_count += !ends_word && c == splitter->line_end;
        if (ends_word || follow_json(state, c)) {
            take(splitter, state->scanned, 0, cut);
            return true;
        }
    }
    return false;
}

/* ---- Cutting ---- */

static leat_status check_end(const leat_record_splitter *splitter, leat_error *error) {
    if (splitter->syntax == LEAT_SYNTAX_ROWS && splitter->state.is_quoted)
        return LEAT_FAIL(error, LEAT_MALFORMED, "a quote in the row at line %zu is never closed",
                         splitter->next.line);
    if (left_bytes(splitter) > 0 ||
        (splitter->syntax == LEAT_SYNTAX_JSON_ARRAY && !splitter->has_closed))
        return LEAT_FAIL(error, LEAT_MALFORMED,
                         "it is truncated: its JSON has no end, after line %zu",
                         splitter->next.line);
    return LEAT_END;
}

static leat_status refill(leat_record_splitter *splitter, leat_error *error) {
    if (left_bytes(splitter) > LEAT_MOST_RECORD_BYTES)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED,
                         "the record at line %zu is past the limit of %d bytes%s",
                         splitter->next.line, LEAT_MOST_RECORD_BYTES,
                         splitter->state.is_quoted ? "; a quote in it may never be closed" : "");

    if (!splitter->keeps_all && splitter->next.offset > 0) {
        size_t length = left_bytes(splitter);
        memmove(splitter->buffer.chars, start_of(splitter), length);
        splitter->buffer.length = length;
        splitter->next.offset = 0;
    }
    return leat_text_reader_read(&splitter->reader, &splitter->buffer, error);
}

static void note_blank(leat_record_splitter *splitter, const leat_cut *cut) {
    bool has_cells = splitter->empty_rows == LEAT_EMPTY_ROWS_BLANK ||
                     memchr(cut->chars, splitter->delimiters[0], cut->length);
    if (splitter->empty_rows != LEAT_EMPTY_ROWS_PASSED && has_cells && splitter->empty_count++ == 0)
        splitter->empty_line = cut->line;
}

static leat_status find_record(leat_record_splitter *splitter, bool may_wait, leat_cut *cut,
                               leat_error *error) {
    for (leat_text_place start = splitter->next;;) {
        if (splitter->syntax <= LEAT_SYNTAX_ROWS ? find_line(splitter, cut)
                                                 : find_value(splitter, cut)) {
            if (splitter->keeps_blanks || !is_blank(splitter, cut))
                return LEAT_OK;
            if (splitter->keeps_all &&
                splitter->next.offset - start.offset > LEAT_MOST_RECORD_BYTES)
                return LEAT_FAIL(error, LEAT_UNSUPPORTED,
                                 "the blank lines from line %zu are past the limit of %d bytes",
                                 start.line, LEAT_MOST_RECORD_BYTES);
            note_blank(splitter, cut);
            continue;
        }
        if (splitter->has_closed && left_bytes(splitter) > 0)
            return LEAT_FAIL(error, LEAT_MALFORMED, "more follows its JSON array, at line %zu",
                             splitter->next.line);
        if (splitter->reader.has_ended)
            return check_end(splitter, error);
        if (!may_wait && leat_text_reader_would_wait(&splitter->reader))
            return LEAT_PENDING;
        LEAT_TRY(refill(splitter, error));
    }
}

static leat_text_place place_of(const leat_record_splitter *splitter, const leat_cut *cut) {
    return (leat_text_place){(size_t)(cut->chars - splitter->buffer.chars), cut->line};
}

/* Whether a row of totals is the last may show only with more text, which moves the row. */
static leat_status find_judged_record(leat_record_splitter *splitter, bool may_wait, leat_cut *cut,
                                      leat_error *error) {
    for (;;) {
        LEAT_TRY(find_record(splitter, may_wait, cut, error));
        cut->is_doubtful =
            splitter->doubts_totals && is_labelled_total(splitter, cut) && is_last_row(splitter);
        if (!cut->is_doubtful || splitter->reader.has_ended ||
            left_bytes(splitter) > LEAT_READ_BYTES)
            return LEAT_OK;

        leat_record_splitter_move(splitter, place_of(splitter, cut));
        LEAT_TRY(refill(splitter, error));
    }
}

leat_status leat_record_splitter_next(leat_record_splitter *splitter, bool may_wait, leat_cut *cut,
                                      leat_error *error) {
    if (!splitter->has_passed_empty_rows) {
        leat_status status = find_judged_record(splitter, may_wait, cut, error);
        splitter->are_last = status == LEAT_END && splitter->empty_rows != LEAT_EMPTY_ROWS_BLANK;
        if (splitter->empty_count == 0 || (status != LEAT_OK && !splitter->are_last))
            return status;
        if (status == LEAT_OK)
            leat_record_splitter_move(splitter, place_of(splitter, cut));
    }

    bool is_doubtful = splitter->are_last || splitter->empty_rows != LEAT_EMPTY_ROWS_PLACED;
    *cut = (leat_cut){"", 0, splitter->empty_line++, is_doubtful};
    splitter->has_passed_empty_rows = --splitter->empty_count > 0;
    return LEAT_OK;
}

/* ---- The start of the text ---- */

char leat_record_splitter_first_character(const leat_record_splitter *splitter) {
    const char *end = start_of(splitter) + left_bytes(splitter),
               *at = past_spaces(start_of(splitter), end);
    return (char)(at < end ? *at : '\0');
}

/* Whether the first line is a whole value, and another follows. */
static bool has_whole_lines(const leat_record_splitter *splitter, const char *at, const char *end) {
    struct leat_cut_state state = {0};
    for (; at < end && *at != splitter->line_end; at++)
        if (follow_json(&state, *at))
            return past_spaces(at + 1, end) < end;
    return false;
}

void leat_record_splitter_choose_json(leat_record_splitter *splitter, int record_rank) {
    const char *start = start_of(splitter), *end = start + left_bytes(splitter);
    const char *first = past_spaces(start, end), *inner = first;
    int depth = 0;
    for (; inner < end && *inner == '[' && depth <= LEAT_MAX_RANK; depth++)
        inner = past_spaces(inner + 1, end);

    bool holds_objects = depth == 1 && inner < end && *inner == '{';
    bool is_empty = depth == 1 && inner < end && *inner == ']';
    bool is_one_array = (depth > record_rank || is_empty) && !has_whole_lines(splitter, first, end);
    const char *second = first < end ? past_spaces(first + 1, end) : end;

    splitter->syntax = LEAT_SYNTAX_LINES;
    if (holds_objects || is_one_array) {
        splitter->syntax = LEAT_SYNTAX_JSON_ARRAY;
        for (; start <= first; start++, splitter->next.offset++)
            splitter->next.line += *start == splitter->line_end;
    } else if (first < end && (*first == '{' || *first == '[') &&
               memchr(first, splitter->line_end, (size_t)(second - first))) {
        splitter->syntax = LEAT_SYNTAX_JSON_VALUES;
    }
}

static leat_status check_is_text(const leat_record_splitter *splitter, leat_error *error) {
    leat_bytes start = {(const uint8_t *)splitter->buffer.chars,
                        leat_min_size(splitter->buffer.length, SNIFFED_BYTES)};
    const char *kind = leat_sniff(start);
    char first = leat_record_splitter_first_character(splitter);
    if (start.size >= strlen(LEAT_PARQUET_START) &&
        memcmp(start.data, LEAT_PARQUET_START, strlen(LEAT_PARQUET_START)) == 0)
        kind = "a Parquet file, compressed or in a pipe";

    /* In a file that is named as lines, a null byte fails only its own record. */
    const leat_source *source = splitter->reader.source;
    bool is_lines = source->kind == LEAT_FILE_LINES;
    bool has_null =
        memchr(start.data, '\0', start.size) && !(is_lines && leat_is_named_as_lines(source->path));
    if (!has_null && (!kind || first == '{' || first == '\0' || (is_lines && first == '<')))
        return LEAT_OK;
    if (!kind)
        return LEAT_FAIL(error, LEAT_MALFORMED,
                         "it is not text, as it holds a null byte; " LEAT_WIDE_ENCODING_ADVICE);
    return LEAT_FAIL(error, LEAT_MALFORMED, "it is %s; expected %s", kind,
                     is_lines ? "lines of text"
                              : "JSON Lines or CSV, or a .npy, .npz or .safetensors file that is "
                                "not compressed");
}

/* A pipe's writer may send no more until it has an answer, so one line has to do. */
static bool has_enough(const leat_record_splitter *splitter) {
    const char *end = splitter->buffer.chars + splitter->buffer.length;
    const char *first = past_spaces(splitter->buffer.chars, end);
    const char *line_end = memchr(first, '\n', (size_t)(end - first));
    if (splitter->reader.has_ended || splitter->buffer.length > LEAT_LOOK_AHEAD_BYTES)
        return true;
    return line_end &&
           (past_spaces(line_end, end) < end || leat_text_reader_would_wait(&splitter->reader));
}

leat_status leat_record_splitter_open(leat_record_splitter *splitter, const leat_source *source,
                                      const leat_job_watch *watch, leat_error *error) {
    *splitter = (leat_record_splitter){.next.line = 1, .delimiters = "", .keeps_all = true};
    LEAT_TRY(leat_text_reader_open(&splitter->reader, source, watch, error));
    if (!leat_text_extend(&splitter->buffer, 0))
        return leat_out_of_memory(error);
    while (!has_enough(splitter))
        LEAT_TRY(refill(splitter, error));

    const leat_text *buffer = &splitter->buffer;
    const char *feed = memchr(buffer->chars, '\n', buffer->length);
    const char *carriage = memchr(buffer->chars, '\r', buffer->length);
    bool is_old_mac = carriage && (!feed || (carriage < feed && feed[-1] != '\r'));
    splitter->line_end = is_old_mac ? '\r' : '\n';
    return check_is_text(splitter, error);
}

void leat_record_splitter_close(leat_record_splitter *splitter) {
    leat_text_reader_close(&splitter->reader);
    leat_free(splitter->buffer.chars);
    *splitter = (leat_record_splitter){0};
}
