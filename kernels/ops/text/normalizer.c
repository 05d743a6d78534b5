#include "kernels/ops/text/normalizer.h"

#include "kernels/ops/text/letters.h"
#include "kernels/rules.h"
#include "kernels/tuning.h"

#include <stdlib.h>
#include <string.h>

enum {
    KEEP_CASE,
    TO_LOWER,
    TO_UPPER
};

/* ---- Cases ---- */

static inline char ascii_in_case(char c, bool to_upper) {
    return (char)((uint8_t)(c - (to_upper ? 'a' : 'A')) <= 'z' - 'a' ? c ^ ' ' : c);
}

static uint32_t take_in_case(const leat_normalizer *params, const char **word, bool to_upper) {
    uint32_t character = leat_take_character(word);
    return character <= INT8_MAX ? (uint8_t)ascii_in_case((char)character, to_upper)
           : params->is_ascii    ? character
                                 : leat_change_case(character, to_upper);
}

/* A byte that is not ASCII may become three: a stray one does. */
static size_t most_length_in_case(const char *word) {
    size_t length = strlen(word), others = 0;
#pragma omp simd reduction(+ : others)
    for (size_t i = 0; i < length; i++)
        others += (uint8_t)word[i] >> 7;
    return length + 2 * others;
}

static char *write_in_case(const leat_normalizer *params, char *start, const char *word,
                           bool to_upper) {
    if (!start)
        return NULL;
    char *to = start;
    while (*word) {
        if ((uint8_t)*word <= INT8_MAX)
            *to++ = ascii_in_case(*word++, to_upper);
        else
            to = leat_put_character(to, take_in_case(params, &word, to_upper));
    }
    *to = '\0';
    return start;
}

/* ---- Stop words ---- */

static int compare_words(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static leat_status sort_stop_words(leat_config *config, leat_strings given) {
    leat_normalizer *params = config->params;
    const char **words = leat_config_alloc(config, given.count, sizeof *words);
    if (!words)
        return leat_out_of_memory(config->error);

    for (size_t i = 0; i < given.count; i++) {
        words[i] = given.items[i];
        if (!params->is_case_sensitive)
            words[i] = write_in_case(
                params, leat_config_alloc(config, most_length_in_case(words[i]) + 1, 1), words[i],
                false);
        if (!words[i])
            return leat_out_of_memory(config->error);
    }
    qsort(words, given.count, sizeof *words, compare_words);
    params->stop_words = (leat_strings){words, given.count};
    return LEAT_OK;
}

typedef struct sought_word {
    const leat_normalizer *params;
    const char *word;
} sought_word;

/* UTF-8's bytes sort as its characters do. */
static int compare_sought(const void *key, const void *item) {
    const sought_word *sought = key;
    const char *word = sought->word, *stop_word = *(const char *const *)item;
    if (sought->params->is_case_sensitive)
        return strcmp(word, stop_word);

    for (;;) {
        uint32_t a = take_in_case(sought->params, &word, false);
        uint32_t b = leat_take_character(&stop_word);
        if (a != b || a == 0)
            return (a > b) - (a < b);
    }
}

static bool is_stop_word(const leat_normalizer *params, const char *word) {
    return bsearch(&(sought_word){params, word}, params->stop_words.items, params->stop_words.count,
                   sizeof word, compare_sought);
}

/* ---- The operators ---- */

leat_status leat_normalizer_configure(leat_config *config) {
    static const char *const actions[] = {"NONE", "LOWER", "UPPER", NULL};
    const char *locale = leat_config_string(config, "locale", "");
    *(leat_normalizer *)config->params = (leat_normalizer){
        leat_config_word(config, "case_change_action", actions),
        leat_config_int(config, "is_case_sensitive", 0) != 0,
        .is_ascii = strcmp(locale, "C") == 0 || strcmp(locale, "POSIX") == 0,
    };

    /* These two have a dotless i; all other languages agree on single characters. */
    if (strncmp(locale, "tr", 2) == 0 || strncmp(locale, "az", 2) == 0)
        return LEAT_FAIL(config->error, LEAT_UNSUPPORTED, "locale \"%s\" is not supported", locale);
    return sort_stop_words(config, leat_config_strings(config, "stopwords"));
}

static bool drops_words(const leat_normalizer *params) {
    return params->stop_words.count > 0;
}

/* Where stop words leave none, there is one empty string. */
leat_status leat_normalizer_shape(leat_inference *node) {
    const leat_type *input = node->inputs[0];
    LEAT_TRY(leat_expect_dtype(node, 0, LEAT_ONLY(LEAT_STRING)));
    LEAT_TRY(leat_expect_rank(node, 0, 1, 2));
    if (input->rank == 2 && leat_dim_differs(input->dims[0], leat_dim_of(1)))
        return LEAT_REFUSE(node, "input 0 has shape %s; expected one row",
                           leat_shape_phrase(input).chars);

    leat_output_like(node, 0);
    if (!drops_words(node->params))
        return LEAT_OK;

    leat_dim length = input->dims[input->rank - 1],
             kept = input->data ? length : leat_dim_unknown();
    for (int64_t i = 0; input->data && i < length.number; i++)
        kept.number -= is_stop_word(node->params, ((const char *const *)input->data)[i]);
    node->outputs[0].dims[input->rank - 1] = leat_dim_max(kept, leat_dim_of(1));
    return LEAT_OK;
}

/* A row is refused where there are two, so it cannot be a record among others. */
int leat_normalizer_records(const leat_inference *node, size_t input, int axis) {
    return !drops_words(node->params) && axis == node->inputs[input]->rank - 1 ? axis : LEAT_MIXES;
}

void leat_normalizer_choose(const leat_call *call, leat_choice *choice) {
    choice->work = leat_saturating_mul(call->inputs[0]->count, LEAT_NORMALIZING_WORK);
}

size_t leat_normalizer_tiles(const leat_call *call, int phase) {
    (void)phase;
    return drops_words(call->params) ? 1 : call->inputs[0]->count;
}

static leat_status normalize(const leat_normalizer *params, const char *word, const char **result,
                             const leat_work *work) {
    *result = params->action == KEEP_CASE
                  ? word
                  : write_in_case(params, leat_work_string(work, most_length_in_case(word)), word,
                                  params->action == TO_UPPER);
    return *result ? LEAT_OK : leat_out_of_memory(work->error);
}

leat_status leat_normalize_each_run(const leat_call *call, const leat_work *work) {
    const char *const *words = call->inputs[0]->data;
    const char **results = call->outputs[0]->data;
    for (size_t i = work->begin; i < work->end; i++)
        LEAT_TRY(normalize(call->params, is_stop_word(call->params, words[i]) ? "" : words[i],
                           &results[i], work));
    return LEAT_OK;
}

leat_status leat_normalizer_run(const leat_call *call, const leat_work *work) {
    if (!drops_words(call->params))
        return leat_normalize_each_run(call, work);

    const char *const *words = call->inputs[0]->data;
    const char **next = call->outputs[0]->data;
    *next = "";
    for (size_t i = 0; i < call->inputs[0]->count; i++)
        if (!is_stop_word(call->params, words[i]))
            LEAT_TRY(normalize(call->params, words[i], next++, work));
    return LEAT_OK;
}
