/* Operators on strings. Those that they make are in the run's store. */
#include "kernels/elementwise.h"
#include "kernels/ops/text/letters.h"
#include "kernels/ops/text/ngrams.h"
#include "kernels/ops/text/regex.h"
#include "kernels/rules.h"

#include <string.h>

static const char **strings_of(const leat_array *array) {
    return array->data;
}

static leat_status expect_strings(leat_inference *node) {
    for (size_t i = 0; i < node->input_count; i++)
        LEAT_TRY(leat_expect_dtype(node, i, LEAT_ONLY(LEAT_STRING)));
    return LEAT_OK;
}

/* ---- StringConcat ---- */

static leat_status concat_shape(leat_inference *node) {
    LEAT_TRY(expect_strings(node));
    return leat_output_broadcast(node, LEAT_STRING);
}

static leat_status concat_run(const leat_call *call, const leat_work *work) {
    const leat_array *output = call->outputs[0];
    leat_operand lefts = leat_operand_of(call->inputs[0], output);
    leat_operand rights = leat_operand_of(call->inputs[1], output);
    leat_span span = leat_elementwise_span(call, work);

    for (size_t i = span.begin; i < span.end; i++) {
        const char *left = *(const char *const *)leat_operand_stretch(&lefts, i).first;
        const char *right = *(const char *const *)leat_operand_stretch(&rights, i).first;
        char *joined = leat_work_string(work, strlen(left) + strlen(right));
        if (!joined)
            return leat_out_of_memory(work->error);
        stpcpy(stpcpy(joined, left), right);
        strings_of(output)[i] = joined;
    }
    return LEAT_OK;
}

/* ---- StringSplit ---- */

static const char white_space[] = " \t\n\v\f\r";

typedef struct split_params {
    const char *delimiter; /* empty for any run of white space */
    int64_t most_cuts;     /* negative for no limit */
} split_params;

typedef struct splitter {
    const split_params *params;
    const char *rest; /* NULL after the last part */
    int64_t count;
    const char *part;
    size_t length;
} splitter;

static leat_status split_configure(leat_config *config) {
    *(split_params *)config->params = (split_params){leat_config_string(config, "delimiter", ""),
                                                     leat_config_int(config, "maxsplit", -1)};
    return LEAT_OK;
}

static splitter start_splitting(const split_params *params, const char *string) {
    return (splitter){params, .rest = *string ? string : NULL};
}

static bool take_word(splitter *state, bool is_last) {
    state->part = state->rest + strspn(state->rest, white_space);
    state->length = is_last ? strlen(state->part) : strcspn(state->part, white_space);
    state->rest = is_last ? NULL : state->part + state->length;
    while (state->length > 0 && strchr(white_space, state->part[state->length - 1]))
        state->length--;
    return state->length > 0;
}

static bool take_part(splitter *state) {
    const char *delimiter = state->params->delimiter;
    bool is_last = state->count == state->params->most_cuts;
    if (!state->rest || (!*delimiter && !take_word(state, is_last)))
        return false;

    if (*delimiter) {
        const char *end = is_last ? NULL : strstr(state->rest, delimiter);
        state->part = state->rest;
        state->length = end ? (size_t)(end - state->part) : strlen(state->part);
        state->rest = end ? end + strlen(delimiter) : NULL;
    }
    state->count++;
    return true;
}

static leat_dim count_most_parts(const split_params *params, const leat_type *input) {
    if (!input->data)
        return leat_dim_unknown();

    int64_t most = 0, count = leat_type_count(input).number;
    for (int64_t i = 0; i < count; i++) {
        splitter state = start_splitting(params, ((const char *const *)input->data)[i]);
        while (take_part(&state))
            most = state.count > most ? state.count : most;
    }
    return leat_dim_of(most);
}

static leat_status split_shape(leat_inference *node) {
    const leat_type *input = node->inputs[0];
    LEAT_TRY(expect_strings(node));
    LEAT_TRY(leat_expect_output_rank(node, input->rank + 1));

    leat_output_like(node, 0);
    if (node->output_count > 1) {
        node->outputs[1] = node->outputs[0];
        node->outputs[1].dtype = LEAT_INT64;
    }
    node->outputs[0].dims[node->outputs[0].rank++] = count_most_parts(node->params, input);
    return LEAT_OK;
}

static leat_status split_run(const leat_call *call, const leat_work *work) {
    const leat_array *input = call->inputs[0];
    size_t width = (size_t)call->outputs[0]->dims[input->rank];
    leat_array_blank(call->outputs[0]);

    for (size_t i = 0; i < input->count; i++) {
        const char **next = strings_of(call->outputs[0]) + i * width;
        splitter state = start_splitting(call->params, strings_of(input)[i]);
        for (; take_part(&state); next++) {
            *next = leat_store_text(work->store, state.part, state.length);
            if (!*next)
                return leat_out_of_memory(work->error);
        }
        if (call->output_count > 1)
            ((int64_t *)call->outputs[1]->data)[i] = state.count;
    }
    return LEAT_OK;
}

/* ---- StringNormalizer ---- */

enum {
    KEEP_CASE,
    TO_LOWER,
    TO_UPPER
};

typedef struct normalizer_params {
    int action;
    bool is_case_sensitive;
    leat_strings stop_words;
} normalizer_params;

static leat_status normalizer_configure(leat_config *config) {
    static const char *const actions[] = {"NONE", "LOWER", "UPPER", NULL};
    *(normalizer_params *)config->params = (normalizer_params){
        leat_config_word(config, "case_change_action", actions),
        leat_config_int(config, "is_case_sensitive", 0) != 0,
        leat_config_strings(config, "stopwords"),
    };

    /* These two have a dotless i; all other languages agree on single characters. */
    const char *locale = leat_config_string(config, "locale", "");
    if (strncmp(locale, "tr", 2) == 0 || strncmp(locale, "az", 2) == 0)
        return LEAT_FAIL(config->error, LEAT_UNSUPPORTED, "locale \"%s\" is not supported", locale);
    return leat_check_cases(config->error);
}

static bool same_letters(const char *a, const char *b) {
    while (*a && *b)
        if (leat_change_case(leat_take_character(&a), false) !=
            leat_change_case(leat_take_character(&b), false))
            return false;
    return *a == *b;
}

static bool is_stop_word(const normalizer_params *params, const char *word) {
    for (size_t i = 0; i < params->stop_words.count; i++)
        if (params->is_case_sensitive ? strcmp(word, params->stop_words.items[i]) == 0
                                      : same_letters(word, params->stop_words.items[i]))
            return true;
    return false;
}

/* Where no word is left, there is one empty string. */
static leat_status normalizer_shape(leat_inference *node) {
    const normalizer_params *params = node->params;
    const leat_type *input = node->inputs[0];
    LEAT_TRY(expect_strings(node));
    LEAT_TRY(leat_expect_rank(node, 0, 1, 2));
    if (input->rank == 2 && leat_dim_differs(input->dims[0], leat_dim_of(1)))
        return LEAT_REFUSE(node, "input 0 has shape %s; expected one row",
                           leat_shape_phrase(input).chars);

    leat_dim length = input->dims[input->rank - 1], kept = length;
    if (params->stop_words.count > 0 && !input->data)
        kept = leat_dim_unknown();
    for (int64_t i = 0; input->data && i < length.number; i++)
        kept.number -= is_stop_word(params, ((const char *const *)input->data)[i]);

    leat_output_like(node, 0);
    node->outputs[0].dims[input->rank - 1] = leat_dim_max(kept, leat_dim_of(1));
    return LEAT_OK;
}

/* A character's length may change with its case. With a NULL `to` this only measures. */
static size_t write_in_case(char *to, const char *word, bool to_upper) {
    size_t length = 0;
    for (char spare[LEAT_LONGEST_CHARACTER]; *word;) {
        char *at = to ? to + length : spare;
        uint32_t character = leat_change_case(leat_take_character(&word), to_upper);
        length += (size_t)(leat_put_character(at, character) - at);
    }
    return length;
}

static leat_status normalizer_run(const leat_call *call, const leat_work *work) {
    const normalizer_params *params = call->params;
    const char **next = strings_of(call->outputs[0]);
    *next = "";

    for (size_t i = 0; i < call->inputs[0]->count; i++) {
        const char *word = strings_of(call->inputs[0])[i];
        if (is_stop_word(params, word))
            continue;
        if (params->action != KEEP_CASE) {
            bool to_upper = params->action == TO_UPPER;
            char *changed = leat_work_string(work, write_in_case(NULL, word, to_upper));
            if (!changed)
                return leat_out_of_memory(work->error);
            write_in_case(changed, word, to_upper);
            word = changed;
        }
        *next++ = word;
    }
    return LEAT_OK;
}

/* ---- RegexFullMatch ---- */

static leat_status match_configure(leat_config *config) {
    leat_config_require(config, "pattern");
    return leat_regex_compile(config->params, leat_config_string(config, "pattern", ""),
                              config->error);
}

static leat_status match_shape(leat_inference *node) {
    LEAT_TRY(expect_strings(node));
    return leat_output_broadcast(node, LEAT_BOOL);
}

static void match_choose(const leat_call *call, leat_choice *choice) {
    (void)call;
    choice->scratch_bytes = leat_regex_scratch_bytes();
}

static leat_status match_run(const leat_call *call, const leat_work *work) {
    uint8_t *matches = call->outputs[0]->data;
    leat_span span = leat_elementwise_span(call, work);
    for (size_t i = span.begin; i < span.end; i++)
        matches[i] =
            leat_regex_matches(call->params, strings_of(call->inputs[0])[i], work->scratch);
    return LEAT_OK;
}

#define ON_STRINGS(first_opset, input_count)                                                       \
    .since = (first_opset), .min_inputs = (input_count), .max_inputs = (input_count),              \
    .facts = LEAT_OP_PURE | LEAT_OP_STRINGS

const leat_op leat_strings_ops[] = {
    {"StringConcat", ON_STRINGS(20, 2), .shape = concat_shape, .records = leat_records_broadcast,
     .tiles = leat_tiles_of_output, .run = concat_run},
    {"StringSplit", ON_STRINGS(20, 1), .max_outputs = 2, .params_bytes = sizeof(split_params),
     .configure = split_configure, .shape = split_shape, .run = split_run},
    {"StringNormalizer", ON_STRINGS(10, 1), .params_bytes = sizeof(normalizer_params),
     .configure = normalizer_configure, .shape = normalizer_shape, .run = normalizer_run},
    {"RegexFullMatch", ON_STRINGS(20, 1), .params_bytes = sizeof(leat_regex),
     .configure = match_configure, .shape = match_shape, .records = leat_records_broadcast,
     .choose = match_choose, .tiles = leat_tiles_of_output, .run = match_run},
    {"TfIdfVectorizer", ON_STRINGS(9, 1), .params_bytes = sizeof(leat_ngram_params),
     .configure = leat_ngrams_configure, .shape = leat_ngrams_shape,
     .records = leat_records_before_last_axis, .choose = leat_ngrams_choose,
     .packed_bytes = leat_ngrams_packed_bytes, .pack = leat_ngrams_pack, .tiles = leat_ngrams_tiles,
     .run = leat_ngrams_run},
    {0},
};
