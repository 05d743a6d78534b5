/* The pool's n-grams are packed as a hash table. A tile is a row of the input. */
#include "kernels/ops/text/ngrams.h"

#include "kernels/rules.h"

#include <inttypes.h>
#include <string.h>

typedef struct entry {
    uint64_t hash;
    size_t start, length; /* in the pool; the length is 0 in an entry that is free */
    size_t column;
    float weight;
} entry;

/* Where the n-grams of that length end. */
static int64_t section_end(const leat_ngram_params *params, size_t length) {
    return length < params->starts.count ? params->starts.items[length]
                                         : (int64_t)params->pool_count;
}

/* ---- Attributes and shapes ---- */

static leat_status check_pool(leat_ngram_params *params, leat_error *error) {
    size_t count = 0;
    for (size_t length = 1; length <= params->starts.count; length++) {
        int64_t start = params->starts.items[length - 1], end = section_end(params, length);
        if (start < 0 || end < start || (size_t)(end - start) % length != 0)
            return LEAT_FAIL(
                error, LEAT_MALFORMED,
                "attribute \"ngram_counts\" does not cut the pool into whole %zu-grams", length);
        count += (size_t)(end - start) / length;
    }
    if (count != params->columns.count)
        return LEAT_FAIL(error, LEAT_MALFORMED, "it has %zu ngram_indexes; expected %zu",
                         params->columns.count, count);

    if (params->weights.count > 0 && params->weights.count != count)
        return LEAT_FAIL(error, LEAT_MALFORMED, "it has %zu weights; expected %zu",
                         params->weights.count, count);

    for (size_t i = 0; i < count; i++) {
        int64_t column = params->columns.items[i];
        if (column < 0 || column > INT32_MAX)
            return LEAT_FAIL(error, LEAT_MALFORMED,
                             "ngram_indexes has %" PRId64 "; expected 0 to %d", column, INT32_MAX);
        params->column_count = leat_max_size(params->column_count, (size_t)column + 1);
    }
    return LEAT_OK;
}

leat_status leat_ngrams_configure(leat_config *config) {
    static const char *const required[] = {"mode",           "min_gram_length", "max_gram_length",
                                           "max_skip_count", "ngram_counts",    "ngram_indexes"};
    for (size_t i = 0; i < LEAT_COUNT_OF(required); i++)
        leat_config_require(config, required[i]);

    int64_t least = leat_config_int(config, "min_gram_length", 1);
    int64_t most = leat_config_int(config, "max_gram_length", 1);
    int64_t skip = leat_config_int(config, "max_skip_count", 0);
    leat_strings strings = leat_config_strings(config, "pool_strings");
    leat_ints numbers = leat_config_ints(config, "pool_int64s");
    leat_ngram_params *params = config->params;
    *params = (leat_ngram_params){
        leat_config_word(config, "mode", (const char *const[]){"TF", "IDF", "TFIDF", NULL}),
        (size_t)least,
        (size_t)most,
        (size_t)skip,
        leat_config_ints(config, "ngram_counts"),
        leat_config_ints(config, "ngram_indexes"),
        leat_config_floats(config, "weights"),
        .has_strings = strings.count > 0,
        .pool = strings.count > 0 ? (const void *)strings.items : numbers.items,
        .pool_count = strings.count > 0 ? strings.count : numbers.count,
    };
    LEAT_TRY(config->status);

    if (least < 1 || most < least || skip < 0)
        return LEAT_FAIL(config->error, LEAT_MALFORMED,
                         "it counts n-grams of lengths %" PRId64 " to %" PRId64
                         " and skips %" PRId64 "; expected lengths from 1 up, and no negative skip",
                         least, most, skip);
    params->most_length = leat_min_size(params->most_length, params->starts.count);
    return check_pool(params, config->error);
}

leat_status leat_ngrams_shape(leat_inference *node) {
    const leat_ngram_params *params = node->params;
    LEAT_TRY(
        leat_expect_dtype(node, 0, params->has_strings ? LEAT_ONLY(LEAT_STRING) : LEAT_INDICES));
    LEAT_TRY(leat_expect_rank(node, 0, 1, 2));

    leat_output_like(node, 0);
    node->outputs[0].dtype = LEAT_FLOAT32;
    node->outputs[0].dims[node->outputs[0].rank - 1] = leat_dim_of((int64_t)params->column_count);
    return LEAT_OK;
}

/* ---- The table ---- */

static uint64_t extend_hash(uint64_t hash, uint64_t key) {
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    hash = (hash + key + 1) * golden_ratio;
    return hash ^ hash >> 32;
}

/* A number is its own key, so only strings need comparing too. */
static uint64_t key_of(leat_dtype dtype, const void *tokens, size_t index) {
    if (dtype != LEAT_STRING)
        return dtype == LEAT_INT64 ? (uint64_t)((const int64_t *)tokens)[index]
                                   : (uint64_t)((const int32_t *)tokens)[index];
    uint64_t hash = 0;
    for (const char *at = ((const char *const *)tokens)[index]; *at; at++)
        hash = extend_hash(hash, (uint8_t)*at);
    return hash;
}

/* A power of two, and at most half full. */
static size_t table_size(const leat_ngram_params *params) {
    size_t size = 1;
    while (size <= 2 * params->columns.count)
        size *= 2;
    return size;
}

size_t leat_ngrams_packed_bytes(const leat_call *call) {
    return table_size(call->params) * sizeof(entry);
}

void leat_ngrams_pack(const leat_call *call, void *packed) {
    const leat_ngram_params *params = call->params;
    leat_dtype dtype = params->has_strings ? LEAT_STRING : LEAT_INT64;
    bool is_weighted = params->mode != LEAT_TF && params->weights.count > 0;
    entry *table = memset(packed, 0, leat_ngrams_packed_bytes(call));
    size_t mask = table_size(params) - 1;

    for (size_t length = 1, number = 0; length <= params->starts.count; length++) {
        for (size_t start = (size_t)params->starts.items[length - 1];
             start < (size_t)section_end(params, length); start += length, number++) {
            entry added = {0, start, length, (size_t)params->columns.items[number],
                           is_weighted ? params->weights.items[number] : 1};
            for (size_t i = 0; i < length; i++)
                added.hash = extend_hash(added.hash, key_of(dtype, params->pool, start + i));

            size_t place = added.hash & mask;
            while (table[place].length > 0)
                place = (place + 1) & mask;
            table[place] = added;
        }
    }
}

/* ---- Counting ---- */

typedef struct row {
    const leat_ngram_params *params;
    const entry *table;
    size_t mask;
    const void *tokens;
    uint64_t *keys;
    size_t length;
    float *counts;
} row;

/* The table may come from a pack, so it is trusted neither to be in range nor to have a gap. */
static bool is_in_range(const leat_ngram_params *params, const entry *gram) {
    return gram->column < params->column_count && gram->start <= params->pool_count &&
           gram->length <= params->pool_count - gram->start;
}

/* Tokens are short, and calling strcmp would cost more than comparing them. */
static inline bool same_token(const char *a, const char *b) {
    for (; *a == *b; a++, b++)
        if (!*a)
            return true;
    return false;
}

static bool is_at(const row *text, const entry *gram, size_t first, size_t step) {
    const leat_ngram_params *params = text->params;
    if (!is_in_range(params, gram))
        return false;
    for (size_t i = 0, at = first; i < gram->length; i++, at += step)
        if (params->has_strings
                ? !same_token(((const char *const *)params->pool)[gram->start + i],
                              ((const char *const *)text->tokens)[at])
                : ((const uint64_t *)params->pool)[gram->start + i] != text->keys[at])
            return false;
    return true;
}

/* Those that start at `first`, and have their tokens `step` apart. A lone token counts only once.
 */
static void count_from(const row *text, size_t first, size_t step) {
    uint64_t hash = 0;
    for (size_t length = 1, at = first; length <= text->params->most_length && at < text->length;
         length++, at += step) {
        hash = extend_hash(hash, text->keys[at]);
        if (length < text->params->least_length || (length == 1 && step > 1))
            continue;

        for (size_t probe = 0; probe <= text->mask; probe++) {
            const entry *gram = &text->table[(hash + probe) & text->mask];
            if (gram->length == 0)
                break;
            if (gram->hash == hash && gram->length == length && is_at(text, gram, first, step)) {
                float *count = &text->counts[gram->column];
                *count = gram->weight + (text->params->mode == LEAT_IDF ? 0 : *count);
                break;
            }
        }
    }
}

static void count_row(const row *text, leat_dtype dtype) {
    const leat_ngram_params *params = text->params;
    for (size_t i = 0; i < text->length; i++)
        text->keys[i] = key_of(dtype, text->tokens, i);

    memset(text->counts, 0, params->column_count * sizeof *text->counts);
    for (size_t step = 1; step - 1 <= params->most_skip && step <= text->length; step++)
        for (size_t first = 0; first < text->length; first++)
            count_from(text, first, step);
}

static size_t row_length(const leat_call *call) {
    return (size_t)call->inputs[0]->dims[call->inputs[0]->rank - 1];
}

void leat_ngrams_choose(const leat_call *call, leat_choice *choice) {
    choice->scratch_bytes = row_length(call) * sizeof(uint64_t);
}

size_t leat_ngrams_tiles(const leat_call *call, int phase) {
    (void)phase;
    return leat_array_span(call->inputs[0], 0, call->inputs[0]->rank - 1);
}

leat_status leat_ngrams_run(const leat_call *call, const leat_work *work) {
    const leat_ngram_params *params = call->params;
    row text = {params, call->packed, table_size(params) - 1, .keys = work->scratch,
                .length = row_length(call)};
    for (size_t index = work->begin; index < work->end; index++) {
        text.tokens = leat_element_at(call->inputs[0], index * text.length);
        text.counts = leat_element_at(call->outputs[0], index * params->column_count);
        count_row(&text, call->inputs[0]->dtype);
    }
    return LEAT_OK;
}

/* ---- From whole strings ---- */

leat_status leat_text_ngrams_shape(leat_inference *node) {
    const leat_ngram_params *params = node->params;
    LEAT_TRY(leat_expect_dtype(node, 0, LEAT_ONLY(LEAT_STRING)));
    leat_dim width = leat_dim_of((int64_t)params->column_count);
    node->outputs[0] = (leat_type){
        .dtype = LEAT_FLOAT32, .rank = 2, .dims = {leat_type_count(node->inputs[0]), width}};
    return LEAT_OK;
}

void leat_text_ngrams_choose(const leat_call *call, leat_choice *choice) {
    const leat_text_ngram_params *params = call->params;
    leat_token_reader_choose(&params->tokenizer, call, choice);
}

leat_status leat_text_ngrams_run(const leat_call *call, const leat_work *work) {
    const leat_text_ngram_params *params = call->params;
    row text = {&params->ngrams, call->packed, .mask = table_size(&params->ngrams) - 1};
    leat_token_reader reader;
    leat_token_reader_init(&reader, &params->tokenizer, work);

    for (size_t i = work->begin; i < work->end; i++) {
        LEAT_TRY(leat_read_tokens(&reader, ((const char *const *)call->inputs[0]->data)[i]));
        text.tokens = reader.tokens;
        text.keys = reader.spare;
        text.length = reader.count;
        text.counts = leat_element_at(call->outputs[0], i * params->ngrams.column_count);
        count_row(&text, LEAT_STRING);
    }
    return LEAT_OK;
}
