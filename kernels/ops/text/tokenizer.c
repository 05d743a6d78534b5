/* ONNX has no text for this operator, so it does what ONNX Runtime's does. */
#include "kernels/ops/text/tokenizer.h"

#include "base/alloc.h"
#include "kernels/ops/text/letters.h"
#include "kernels/rules.h"
#include "kernels/tuning.h"

#include <inttypes.h>
#include <string.h>

enum {
    MOST_SEPARATORS = 1024,
    MARK_COUNT = 2
};

static const char start_mark[] = "\x02", end_mark[] = "\x03";

/* ---- Attributes ---- */

static leat_status compile_patterns(leat_config *config, leat_strings sources) {
    leat_tokenizer *tokenizer = config->params;
    if (sources.count > MOST_SEPARATORS)
        return LEAT_FAIL(config->error, LEAT_UNSUPPORTED, "it has %zu separators; the limit is %d",
                         sources.count, MOST_SEPARATORS);
    leat_regex *patterns = leat_config_alloc(config, sources.count, sizeof *patterns);
    if (!patterns)
        return leat_out_of_memory(config->error);

    for (size_t i = 0; i < sources.count; i++) {
        LEAT_TRY(leat_regex_compile(config, sources.items[i], &patterns[i]));
        tokenizer->largest_size = leat_max_size(tokenizer->largest_size, patterns[i].size);
    }
    tokenizer->patterns = patterns;
    tokenizer->pattern_count = sources.count;
    return LEAT_OK;
}

leat_status leat_tokenizer_configure(leat_config *config) {
    leat_config_require(config, "mark");
    leat_config_require(config, "mincharnum");
    leat_config_require(config, "pad_value");
    int64_t least = leat_config_int(config, "mincharnum", 1);
    const char *expression = leat_config_string(config, "tokenexp", "");
    leat_strings sources = leat_config_strings(config, "separators");
    leat_tokenizer *tokenizer = config->params;
    *tokenizer = (leat_tokenizer){
        .separates = leat_config_has(config, "separators"),
        .least_length = (size_t)least,
        .marks = leat_config_int(config, "mark", 0) != 0,
        .padding = leat_config_string(config, "pad_value", ""),
    };
    LEAT_TRY(config->status);

    if (!tokenizer->separates)
        sources = (leat_strings){&expression, *expression != '\0'};
    if (sources.count == 0)
        return LEAT_FAIL(config->error, LEAT_MALFORMED,
                         "it has no pattern; expected \"separators\" or \"tokenexp\"");

    bool by_characters =
        sources.count == 1 && strcmp(sources.items[0], tokenizer->separates ? "" : ".") == 0;
    if (least < 1 || (by_characters && least > 1))
        return LEAT_FAIL(config->error, LEAT_MALFORMED,
                         "attribute \"mincharnum\" is %" PRId64 "; expected %s", least,
                         by_characters ? "1, since each character is a token" : "at least 1");
    return by_characters ? LEAT_OK : compile_patterns(config, sources);
}

/* ---- Finding tokens. No two overlap and none is empty, so a character has room for one. ---- */

typedef struct span_list {
    leat_span *items;
    size_t count;
} span_list;

static bool keep_if_long(const leat_token_reader *reader, span_list *list, leat_span span) {
    bool is_long = span.end - span.begin >= reader->tokenizer->least_length;
    if (is_long)
        list->items[list->count++] = span;
    return is_long;
}

static leat_status find_matches(leat_token_reader *reader, span_list *found) {
    leat_span all = {0, reader->matcher.length}, match;
    for (size_t from = 0; from < all.end;) {
        LEAT_TRY(
            leat_matcher_search(&reader->matcher, reader->tokenizer->patterns, all, from, &match));
        if (match.begin >= all.end)
            break;
        from = keep_if_long(reader, found, match) ? match.end : match.begin + 1;
    }
    return LEAT_OK;
}

/* An empty separator takes the character after it. */
static leat_status cut(leat_token_reader *reader, const leat_regex *separator, leat_span piece,
                       span_list *parts) {
    leat_span match;
    for (size_t from = piece.begin; from < piece.end;) {
        LEAT_TRY(leat_matcher_search(&reader->matcher, separator, piece, from, &match));
        size_t end = leat_min_size(match.begin, piece.end);
        keep_if_long(reader, parts, (leat_span){from, end});
        from = leat_max_size(match.end, end + 1);
    }
    return LEAT_OK;
}

static leat_status find_parts(leat_token_reader *reader, span_list *found, leat_span *other) {
    keep_if_long(reader, found, (leat_span){0, reader->matcher.length});
    for (size_t i = 0; i < reader->tokenizer->pattern_count; i++) {
        span_list pieces = *found;
        *found = (span_list){other, 0};
        other = pieces.items;
        for (size_t piece = 0; piece < pieces.count; piece++)
            LEAT_TRY(cut(reader, &reader->tokenizer->patterns[i], pieces.items[piece], found));
    }
    return LEAT_OK;
}

static leat_status find_tokens(leat_token_reader *reader, span_list *found, leat_span *other) {
    if (reader->tokenizer->pattern_count > 0)
        return reader->tokenizer->separates ? find_parts(reader, found, other)
                                            : find_matches(reader, found);
    for (; found->count < reader->matcher.length; found->count++)
        found->items[found->count] = (leat_span){found->count, found->count + 1};
    return LEAT_OK;
}

/* ---- The reader ---- */

/* For each character: two spans, a token, and its bytes with a terminator. */
enum {
    BUFFER_ITEM_BYTES = 2 * sizeof(leat_span) + sizeof(char *) + LEAT_LONGEST_CHARACTER + 1
};

static size_t scratch_bytes(const leat_tokenizer *tokenizer) {
    return leat_matcher_scratch_bytes(tokenizer->largest_size) +
           (size_t)LEAT_SCRATCH_CHARACTERS * BUFFER_ITEM_BYTES;
}

void leat_token_reader_choose(const leat_tokenizer *tokenizer, const leat_call *call,
                              leat_choice *choice) {
    choice->scratch_bytes = scratch_bytes(tokenizer);
    choice->work = leat_saturating_mul(call->inputs[0]->count, LEAT_TOKENIZING_WORK);
}

void leat_token_reader_init(leat_token_reader *reader, const leat_tokenizer *tokenizer,
                            const leat_work *work) {
    char *rest = (char *)work->scratch + leat_matcher_scratch_bytes(tokenizer->largest_size);
    *reader = (leat_token_reader){tokenizer,
                                  .buffer = {rest, LEAT_SCRATCH_CHARACTERS, BUFFER_ITEM_BYTES}};
    leat_matcher_init(&reader->matcher, tokenizer->largest_size, work);
}

static void spell_tokens(leat_token_reader *reader, span_list found, char *text) {
    const uint32_t *characters = reader->matcher.characters.items;
    bool marks = reader->tokenizer->marks && found.count > 0;
    const char **next = reader->tokens;
    if (marks)
        *next++ = start_mark;
    for (const leat_span *span = found.items; span < found.items + found.count; span++) {
        *next++ = text;
        for (size_t i = span->begin; i < span->end; i++)
            text = leat_put_character(text, characters[i]);
        *text++ = '\0';
    }
    if (marks)
        *next++ = end_mark;
    reader->count = (size_t)(next - reader->tokens);
}

leat_status leat_read_tokens(leat_token_reader *reader, const char *string) {
    LEAT_TRY(leat_matcher_read(&reader->matcher, string));
    size_t most = reader->matcher.length + MARK_COUNT;
    LEAT_TRY(leat_text_buffer_fit(&reader->buffer, most, reader->matcher.work));

    leat_span *spans = reader->buffer.items;
    span_list found = {spans, 0};
    LEAT_TRY(find_tokens(reader, &found, spans + most));

    reader->tokens = (const char **)(spans + 2 * most);
    spell_tokens(reader, found, (char *)(reader->tokens + most));
    reader->spare = reader->buffer.items;
    return LEAT_OK;
}

/* ---- The operator: a row of tokens for each string, padded to the longest ---- */

static leat_status count_most_tokens(const leat_inference *node, const leat_work *work,
                                     size_t *most) {
    const char *const *strings = node->inputs[0]->data;
    int64_t count = leat_type_count(node->inputs[0]).number;
    if (!work->scratch)
        return leat_out_of_memory(node->error);

    leat_token_reader reader;
    leat_token_reader_init(&reader, node->params, work);
    for (int64_t i = 0; i < count; i++) {
        LEAT_TRY(leat_read_tokens(&reader, strings[i]));
        *most = leat_max_size(*most, reader.count);
    }
    return LEAT_OK;
}

/* A shape rule is given no memory, so this one has its own for a while. */
static leat_status find_width(const leat_inference *node, leat_dim *width) {
    leat_store store = {0};
    leat_work work = {.scratch = leat_alloc_aligned(scratch_bytes(node->params)),
                      .error = node->error,
                      .store = &store};
    size_t most = 0;
    leat_status status = count_most_tokens(node, &work, &most);
    *width = leat_dim_of((int64_t)most);
    leat_free(work.scratch);
    leat_store_deinit(&store);
    return status;
}

leat_status leat_tokenizer_shape(leat_inference *node) {
    const leat_type *input = node->inputs[0];
    LEAT_TRY(leat_expect_dtype(node, 0, LEAT_ONLY(LEAT_STRING)));
    LEAT_TRY(leat_expect_rank(node, 0, 1, 2));

    leat_output_like(node, 0);
    leat_dim *width = &node->outputs[0].dims[node->outputs[0].rank++];
    *width = leat_dim_is(leat_type_count(input), 0) ? leat_dim_of(0) : leat_dim_unknown();
    return input->data ? find_width(node, width) : LEAT_OK;
}

void leat_tokenizer_choose(const leat_call *call, leat_choice *choice) {
    leat_token_reader_choose(call->params, call, choice);
}

size_t leat_tiles_of_strings(const leat_call *call, int phase) {
    (void)phase;
    return call->inputs[0]->count;
}

static leat_status write_row(const leat_token_reader *reader, const char **row, size_t width) {
    const leat_work *work = reader->matcher.work;
    for (size_t i = 0; i < width; i++) {
        row[i] = i < reader->count
                     ? leat_store_text(work->store, reader->tokens[i], strlen(reader->tokens[i]))
                     : reader->tokenizer->padding;
        if (!row[i])
            return leat_out_of_memory(work->error);
    }
    if (reader->count == 0 && reader->tokenizer->marks) {
        row[0] = start_mark;
        row[1] = end_mark;
    }
    return LEAT_OK;
}

leat_status leat_tokenizer_run(const leat_call *call, const leat_work *work) {
    const leat_array *output = call->outputs[0];
    size_t width = (size_t)output->dims[output->rank - 1];
    leat_token_reader reader;
    leat_token_reader_init(&reader, call->params, work);

    for (size_t i = work->begin; i < work->end; i++) {
        LEAT_TRY(leat_read_tokens(&reader, ((const char *const *)call->inputs[0]->data)[i]));
        LEAT_TRY(write_row(&reader, leat_element_at(output, i * width), width));
    }
    return LEAT_OK;
}
