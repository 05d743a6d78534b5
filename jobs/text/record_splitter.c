#include "jobs/text/record_splitter.h"

#include "base/sizes.h"
#include "graph/formats/common/sniff.h"
#include "jobs/text/quotes.h"
#include "jobs/tuning.h"

#include <string.h>
#include <strings.h>

#define PARQUET_START "PAR1\x15"

enum {
    SNIFFED_BYTES = 1024
};

static const char *start_of(const leat_cutter *cutter) {
    return cutter->buffer.chars + cutter->next.offset;
}

static size_t left_bytes(const leat_cutter *cutter) {
    return cutter->buffer.length - cutter->next.offset;
}

static const char *past_spaces(const char *at, const char *end) {
    while (at < end && leat_is_space(*at))
        at++;
    return at;
}

void leat_cutter_move(leat_cutter *cutter, leat_text_place place) {
    cutter->next = place;
    cutter->state = (struct leat_cut_state){0};
    cutter->has_closed = false;
}

/* Makes the next `length` bytes a cut, and passes them and `gap` more. */
static void take(leat_cutter *cutter, size_t length, size_t gap, leat_cut *cut) {
    *cut = (leat_cut){start_of(cutter), length, .line = cutter->next.line};
    leat_cutter_move(cutter, (leat_text_place){cutter->next.offset + length + gap,
                                               cutter->next.line + cutter->state.line_count});
}

/* ---- Lines and rows. Each finder is false if it needs more text. ---- */

/* A CSV file that ends within quotes has most likely been cut short. TSV is often written without
 * any quoting, so there such a quote is a character. */
static bool may_leave_quotes_open(const leat_cutter *cutter) {
    return strchr(cutter->delimiters, '\t') || cutter->inflow.source->kind == LEAT_FILE_TSV;
}

/* What follows a closing quote, but for padding and the first half of a line's end. */
static const char *find_sequel(const leat_cutter *cutter, const char *closing, const char *end) {
    const char *sequel = leat_past_padding(closing + 1, end, cutter->delimiters), *at = sequel;
    while (at < end && *at == '\r' && cutter->line_end != '\r')
        at++;
    return at == end || *at == cutter->line_end ? at : sequel;
}

/* Passes the quote at `opening`; with all that it encloses, if its closing quote ends the cell. */
static bool pass_quote(leat_cutter *cutter) {
    struct leat_cut_state *state = &cutter->state;
    const char *start = start_of(cutter), *end = start + left_bytes(cutter);
    const char *closing = leat_find_closing_quote(start + state->scanned, end);
    const char *sequel = closing ? find_sequel(cutter, closing, end) : end;
    bool is_last_chance = cutter->inflow.has_ended || left_bytes(cutter) > LEAT_MOST_RECORD_BYTES;

    state->scanned = (size_t)((closing ? closing : end) - start);
    if (closing ? sequel == end && !cutter->inflow.has_ended
                : !is_last_chance || !may_leave_quotes_open(cutter))
        return false;

    bool is_quoted = closing && (sequel == end || *sequel == cutter->line_end ||
                                 leat_is_delimiter(*sequel, cutter->delimiters));
    state->scanned = (is_quoted ? state->scanned : state->opening) + 1;
    state->is_quoted = false;
    for (; state->searched < state->scanned; state->searched++)
        state->line_count += start[state->searched] == cutter->line_end;
    return true;
}

/* Leaves `searched` at the end of the present line. */
static bool find_line_end(leat_cutter *cutter) {
    size_t *searched = &cutter->state.searched;
    const char *start = start_of(cutter);
    const char *stop = memchr(start + *searched, cutter->line_end, left_bytes(cutter) - *searched);
    *searched = stop ? (size_t)(stop - start) : left_bytes(cutter);
    return stop || (cutter->inflow.has_ended && left_bytes(cutter) > 0);
}

/* Whether a cell in the rest of the present line starts with a quote. */
static bool meet_quote(leat_cutter *cutter) {
    struct leat_cut_state *state = &cutter->state;
    const char *start = start_of(cutter);
    const char *opening = leat_find_opening_quote(start, start + state->scanned,
                                                  start + state->searched, cutter->delimiters);
    if (!opening)
        return false;

    state->opening = (size_t)(opening - start);
    state->scanned = state->opening + 1;
    state->is_quoted = true;
    return true;
}

static bool find_line(leat_cutter *cutter, leat_cut *cut) {
    struct leat_cut_state *state = &cutter->state;
    do {
        if ((state->is_quoted && !pass_quote(cutter)) || !find_line_end(cutter))
            return false;
    } while (cutter->syntax == LEAT_SYNTAX_ROWS && meet_quote(cutter));

    state->line_count++;
    take(cutter, state->searched, state->searched < left_bytes(cutter), cut);
    while (cut->length > 0 && cut->chars[cut->length - 1] == '\r')
        cut->length--;
    return true;
}

/* DOS may end a file with Ctrl-Z. No spreadsheet quotes an empty cell, so "" makes a record. */
static bool is_blank(const leat_cutter *cutter, const leat_cut *cut) {
    for (const char *at = cut->chars; at < cut->chars + cut->length; at++) {
        bool is_filler = cutter->syntax == LEAT_SYNTAX_ROWS &&
                         (*at == '"' ? cutter->empty_rows == LEAT_EMPTY_ROWS_PASSED
                                     : leat_is_delimiter(*at, cutter->delimiters));
        if (!leat_is_space(*at) && *at != '\x1a' && !is_filler)
            return false;
    }
    return true;
}

static bool is_labelled_total(const leat_cutter *cutter, const leat_cut *cut) {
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
        after = leat_past_padding(after, end, cutter->delimiters);
        return after < end && leat_is_delimiter(*after, cutter->delimiters);
    }
    return false;
}

/* As far as the text has been read. */
static bool is_last_row(const leat_cutter *cutter) {
    return is_blank(cutter, &(leat_cut){start_of(cutter), .length = left_bytes(cutter)});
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

static void pass_separators(leat_cutter *cutter) {
    bool is_array = cutter->syntax == LEAT_SYNTAX_JSON_ARRAY;
    for (; left_bytes(cutter) > 0; cutter->next.offset++) {
        char c = *start_of(cutter);
        if (is_array && c == ']' && !cutter->has_closed)
            cutter->has_closed = true;
        else if (!leat_is_space(c) && (c != ',' || cutter->has_closed))
            return;
        cutter->next.line += c == cutter->line_end;
    }
}

static bool find_value(leat_cutter *cutter, leat_cut *cut) {
    struct leat_cut_state *state = &cutter->state;
    if (state->scanned == 0)
        pass_separators(cutter);

    const char *start = start_of(cutter);
    while (!cutter->has_closed && state->scanned < left_bytes(cutter)) {
        char c = start[state->scanned];
        bool ends_word = state->scanned > 0 && state->depth == 0 && !state->is_quoted &&
                         (c == ',' || c == ']' || leat_is_space(c));
        state->scanned += !ends_word;
        state->line_count += !ends_word && c == cutter->line_end;
        if (ends_word || follow_json(state, c)) {
            take(cutter, state->scanned, 0, cut);
            return true;
        }
    }
    return false;
}

/* ---- Cutting ---- */

static leat_status check_end(const leat_cutter *cutter, leat_error *error) {
    if (cutter->syntax == LEAT_SYNTAX_ROWS && cutter->state.is_quoted)
        return LEAT_FAIL(error, LEAT_MALFORMED, "a quote in the row at line %zu is never closed",
                         cutter->next.line);
    if (left_bytes(cutter) > 0 || (cutter->syntax == LEAT_SYNTAX_JSON_ARRAY && !cutter->has_closed))
        return LEAT_FAIL(error, LEAT_MALFORMED,
                         "it is truncated: its JSON has no end, after line %zu", cutter->next.line);
    return LEAT_END;
}

static leat_status refill(leat_cutter *cutter, leat_error *error) {
    if (left_bytes(cutter) > LEAT_MOST_RECORD_BYTES)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED,
                         "the record at line %zu is past the limit of %d bytes%s",
                         cutter->next.line, LEAT_MOST_RECORD_BYTES,
                         cutter->state.is_quoted ? "; a quote in it may never be closed" : "");

    if (!cutter->keeps_all && cutter->next.offset > 0) {
        size_t length = left_bytes(cutter);
        memmove(cutter->buffer.chars, start_of(cutter), length);
        cutter->buffer.length = length;
        cutter->next.offset = 0;
    }
    return leat_inflow_read(&cutter->inflow, &cutter->buffer, error);
}

static void note_blank(leat_cutter *cutter, const leat_cut *cut) {
    bool has_cells = cutter->empty_rows == LEAT_EMPTY_ROWS_BLANK ||
                     memchr(cut->chars, cutter->delimiters[0], cut->length);
    if (cutter->empty_rows != LEAT_EMPTY_ROWS_PASSED && has_cells && cutter->empty_count++ == 0)
        cutter->empty_line = cut->line;
}

static leat_status find_record(leat_cutter *cutter, bool may_wait, leat_cut *cut,
                               leat_error *error) {
    for (leat_text_place start = cutter->next;;) {
        if (cutter->syntax <= LEAT_SYNTAX_ROWS ? find_line(cutter, cut) : find_value(cutter, cut)) {
            if (cutter->keeps_blanks || !is_blank(cutter, cut))
                return LEAT_OK;
            if (cutter->keeps_all && cutter->next.offset - start.offset > LEAT_MOST_RECORD_BYTES)
                return LEAT_FAIL(error, LEAT_UNSUPPORTED,
                                 "the blank lines from line %zu are past the limit of %d bytes",
                                 start.line, LEAT_MOST_RECORD_BYTES);
            note_blank(cutter, cut);
            continue;
        }
        if (cutter->has_closed && left_bytes(cutter) > 0)
            return LEAT_FAIL(error, LEAT_MALFORMED, "more follows its JSON array, at line %zu",
                             cutter->next.line);
        if (cutter->inflow.has_ended)
            return check_end(cutter, error);
        if (!may_wait && leat_inflow_would_wait(&cutter->inflow))
            return LEAT_PENDING;
        LEAT_TRY(refill(cutter, error));
    }
}

static leat_text_place place_of(const leat_cutter *cutter, const leat_cut *cut) {
    return (leat_text_place){(size_t)(cut->chars - cutter->buffer.chars), cut->line};
}

/* Whether a row of totals is the last may show only with more text, which moves the row. */
static leat_status find_judged_record(leat_cutter *cutter, bool may_wait, leat_cut *cut,
                                      leat_error *error) {
    for (;;) {
        LEAT_TRY(find_record(cutter, may_wait, cut, error));
        cut->is_doubtful =
            cutter->doubts_totals && is_labelled_total(cutter, cut) && is_last_row(cutter);
        if (!cut->is_doubtful || cutter->inflow.has_ended || left_bytes(cutter) > LEAT_READ_BYTES)
            return LEAT_OK;

        leat_cutter_move(cutter, place_of(cutter, cut));
        LEAT_TRY(refill(cutter, error));
    }
}

leat_status leat_cutter_next(leat_cutter *cutter, bool may_wait, leat_cut *cut, leat_error *error) {
    if (!cutter->has_passed_empty_rows) {
        leat_status status = find_judged_record(cutter, may_wait, cut, error);
        cutter->are_last = status == LEAT_END && cutter->empty_rows != LEAT_EMPTY_ROWS_BLANK;
        if (cutter->empty_count == 0 || (status != LEAT_OK && !cutter->are_last))
            return status;
        if (status == LEAT_OK)
            leat_cutter_move(cutter, place_of(cutter, cut));
    }

    bool is_doubtful = cutter->are_last || cutter->empty_rows != LEAT_EMPTY_ROWS_PLACED;
    *cut = (leat_cut){"", 0, cutter->empty_line++, is_doubtful};
    cutter->has_passed_empty_rows = --cutter->empty_count > 0;
    return LEAT_OK;
}

/* ---- The start of the text ---- */

char leat_cutter_first_character(const leat_cutter *cutter) {
    const char *end = start_of(cutter) + left_bytes(cutter),
               *at = past_spaces(start_of(cutter), end);
    return (char)(at < end ? *at : '\0');
}

/* Whether the first line is a whole value, and another follows. */
static bool has_whole_lines(const leat_cutter *cutter, const char *at, const char *end) {
    struct leat_cut_state state = {0};
    for (; at < end && *at != cutter->line_end; at++)
        if (follow_json(&state, *at))
            return past_spaces(at + 1, end) < end;
    return false;
}

void leat_cutter_choose_json(leat_cutter *cutter, int record_rank) {
    const char *start = start_of(cutter), *end = start + left_bytes(cutter);
    const char *first = past_spaces(start, end), *inner = first;
    int depth = 0;
    for (; inner < end && *inner == '[' && depth <= LEAT_MAX_RANK; depth++)
        inner = past_spaces(inner + 1, end);

    bool holds_objects = depth == 1 && inner < end && *inner == '{';
    bool is_empty = depth == 1 && inner < end && *inner == ']';
    bool is_one_array = (depth > record_rank || is_empty) && !has_whole_lines(cutter, first, end);
    const char *second = first < end ? past_spaces(first + 1, end) : end;

    cutter->syntax = LEAT_SYNTAX_LINES;
    if (holds_objects || is_one_array) {
        cutter->syntax = LEAT_SYNTAX_JSON_ARRAY;
        for (; start <= first; start++, cutter->next.offset++)
            cutter->next.line += *start == cutter->line_end;
    } else if (first < end && (*first == '{' || *first == '[') &&
               memchr(first, cutter->line_end, (size_t)(second - first))) {
        cutter->syntax = LEAT_SYNTAX_JSON_VALUES;
    }
}

static leat_status check_is_text(const leat_cutter *cutter, leat_error *error) {
    leat_bytes start = {(const uint8_t *)cutter->buffer.chars,
                        leat_min_size(cutter->buffer.length, SNIFFED_BYTES)};
    const char *kind = leat_sniff(start);
    char first = leat_cutter_first_character(cutter);
    if (start.size >= strlen(PARQUET_START) &&
        memcmp(start.data, PARQUET_START, strlen(PARQUET_START)) == 0)
        kind = "a Parquet file";

    /* In a file that is named as lines, a null byte fails only its own record. */
    const leat_source *source = cutter->inflow.source;
    bool is_lines = source->kind == LEAT_FILE_LINES;
    bool has_null =
        memchr(start.data, '\0', start.size) && !(is_lines && leat_is_named_as_lines(source->path));
    if (!has_null && (!kind || first == '{' || first == '\0' || (is_lines && first == '<')))
        return LEAT_OK;
    return LEAT_FAIL(error, LEAT_MALFORMED, "it is %s; expected %s",
                     kind ? kind : "not text that Leat knows, as it holds a null byte",
                     is_lines ? "lines of text in UTF-8 or UTF-16"
                              : "JSON Lines or CSV in UTF-8 or UTF-16, or a .npy, .npz or "
                                ".safetensors file that is not compressed");
}

/* A pipe's writer may send no more until it has an answer, so one line has to do. */
static bool has_enough(const leat_cutter *cutter) {
    const char *end = cutter->buffer.chars + cutter->buffer.length;
    const char *first = past_spaces(cutter->buffer.chars, end);
    const char *line_end = memchr(first, '\n', (size_t)(end - first));
    if (cutter->inflow.has_ended || cutter->buffer.length > LEAT_MOST_PARCEL_BYTES)
        return true;
    return line_end &&
           (past_spaces(line_end, end) < end || leat_inflow_would_wait(&cutter->inflow));
}

leat_status leat_cutter_open(leat_cutter *cutter, const leat_source *source,
                             const leat_job_watch *watch, leat_error *error) {
    *cutter = (leat_cutter){.next.line = 1, .delimiters = "", .keeps_all = true};
    LEAT_TRY(leat_inflow_open(&cutter->inflow, source, watch, error));
    if (!leat_text_extend(&cutter->buffer, 0))
        return leat_out_of_memory(error);
    while (!has_enough(cutter))
        LEAT_TRY(refill(cutter, error));

    const leat_text *buffer = &cutter->buffer;
    const char *feed = memchr(buffer->chars, '\n', buffer->length);
    const char *carriage = memchr(buffer->chars, '\r', buffer->length);
    bool is_old_mac = carriage && (!feed || (carriage < feed && feed[-1] != '\r'));
    cutter->line_end = is_old_mac ? '\r' : '\n';
    return check_is_text(cutter, error);
}

void leat_cutter_close(leat_cutter *cutter) {
    leat_inflow_close(&cutter->inflow);
    leat_free(cutter->buffer.chars);
    *cutter = (leat_cutter){0};
}
