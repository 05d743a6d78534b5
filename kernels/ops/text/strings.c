/* Operators on strings. Those that they make are in the run's store. */
#include "kernels/elementwise.h"
#include "kernels/ops/microsoft/microsoft.h"
#include "kernels/ops/text/ngrams.h"
#include "kernels/ops/text/normalizer.h"
#include "kernels/ops/text/regex.h"
#include "kernels/registry.h"
#include "kernels/rules.h"
#include "kernels/tuning.h"

#include <string.h>

static const char **strings_of(const leat_array *array) {
    return array->data;
}

static leat_status expect_strings(leat_inference *node) {
    for (size_t i = 0; i < node->input_count; i++)
        LEAT_TRY(leat_expect_dtype(node, i, LEAT_ONLY(LEAT_STRING)));
    return LEAT_OK;
}

static leat_status broadcast_shape(leat_inference *node) {
    LEAT_TRY(expect_strings(node));
    return leat_output_broadcast(node, LEAT_STRING);
}

/* ---- StringConcat ---- */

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

/* ---- RegexFullMatch ---- */

static leat_status match_configure(leat_config *config) {
    leat_config_require(config, "pattern");
    return leat_regex_compile(config, leat_config_string(config, "pattern", ""), config->params);
}

static leat_status match_shape(leat_inference *node) {
    LEAT_TRY(expect_strings(node));
    return leat_output_broadcast(node, LEAT_BOOL);
}

static void match_choose(const leat_call *call, leat_choice *choice) {
    choice->scratch_bytes = leat_matcher_scratch_bytes(((const leat_regex *)call->params)->size);
    choice->work = leat_saturating_mul(call->inputs[0]->count, LEAT_MATCHING_WORK);
}

static leat_status match_run(const leat_call *call, const leat_work *work) {
    const leat_regex *regex = call->params;
    bool *matches = call->outputs[0]->data;
    leat_matcher matcher;
    leat_matcher_init(&matcher, regex->size, work);

    for (size_t i = work->begin; i < work->end; i++) {
        LEAT_TRY(leat_matcher_read(&matcher, strings_of(call->inputs[0])[i]));
        LEAT_TRY(leat_matcher_matches_all(&matcher, regex, &matches[i]));
    }
    return LEAT_OK;
}

#define ON_STRINGS(first_opset, input_count)                                                       \
    .since = (first_opset), .min_inputs = (input_count), .max_inputs = (input_count),              \
    .facts = LEAT_OP_PURE | LEAT_OP_STRINGS

const leat_op leat_strings_ops[] = {
    {"StringConcat", ON_STRINGS(20, 2), .shape = broadcast_shape, .records = leat_records_broadcast,
     .tiles = leat_tiles_of_output, .run = concat_run},
    {"StringSplit", ON_STRINGS(20, 1), .max_outputs = 2, .params_bytes = sizeof(split_params),
     .configure = split_configure, .shape = split_shape, .run = split_run},
    {"StringNormalizer", ON_STRINGS(10, 1), .params_bytes = sizeof(leat_normalizer),
     .configure = leat_normalizer_configure, .shape = leat_normalizer_shape,
     .records = leat_normalizer_records, .choose = leat_normalizer_choose,
     .tiles = leat_normalizer_tiles, .run = leat_normalizer_run},
    {"NormalizeEach", LEAT_OWN_DOMAIN, ON_STRINGS(0, 1), .params_bytes = sizeof(leat_normalizer),
     .configure = leat_normalizer_configure, .shape = broadcast_shape,
     .records = leat_records_broadcast, .choose = leat_normalizer_choose,
     .tiles = leat_tiles_of_strings, .run = leat_normalize_each_run},
    {"RegexFullMatch", ON_STRINGS(20, 1), .params_bytes = sizeof(leat_regex),
     .configure = match_configure, .shape = match_shape, .records = leat_records_broadcast,
     .choose = match_choose, .tiles = leat_tiles_of_strings, .run = match_run},
    {"Tokenizer", LEAT_MICROSOFT_DOMAIN, ON_STRINGS(1, 1), .params_bytes = sizeof(leat_tokenizer),
     .configure = leat_tokenizer_configure, .shape = leat_tokenizer_shape,
     .choose = leat_tokenizer_choose, .tiles = leat_tiles_of_strings, .run = leat_tokenizer_run},
    {"TextNgrams", LEAT_OWN_DOMAIN, ON_STRINGS(0, 1),
     .params_bytes = sizeof(leat_text_ngram_params), .shape = leat_text_ngrams_shape,
     .records = leat_records_first_axis, .choose = leat_text_ngrams_choose,
     .packed_bytes = leat_ngrams_packed_bytes, .pack = leat_ngrams_pack,
     .tiles = leat_tiles_of_strings, .run = leat_text_ngrams_run},
    {"TfIdfVectorizer", ON_STRINGS(9, 1), .params_bytes = sizeof(leat_ngram_params),
     .configure = leat_ngrams_configure, .shape = leat_ngrams_shape,
     .records = leat_records_before_last_axis, .choose = leat_ngrams_choose,
     .packed_bytes = leat_ngrams_packed_bytes, .pack = leat_ngrams_pack, .tiles = leat_ngrams_tiles,
     .run = leat_ngrams_run},
    {0},
};
