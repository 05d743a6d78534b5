/* LinearAttention. Each head has a state of [key depth, value depth], in float32. At each position
 * it decays, takes in the outer product of a key and a value, and is read by the queries. A tile is
 * one state. */
#include "kernels/ops/attention/linear_attention.h"

#include "kernels/cpu/cpu.h"
#include "kernels/ops/composite/composite.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum input {
    QUERIES,
    KEYS,
    VALUES,
    PAST,
    DECAYS,
    RATES /* at which the delta rule corrects the state */
};

enum output {
    Y,
    PRESENT,
    TRAJECTORY
};

/* Where heads are fewer, each serves several that are next to each other. */
typedef struct head_counts {
    int64_t queries, keys, states, outputs;
} head_counts;

static head_counts heads_of(const void *params) {
    int64_t queries = leat_composite_setting(params, "q_num_heads")->integer;
    int64_t keys = leat_composite_setting(params, "kv_num_heads")->integer;
    int64_t values = leat_composite_setting(params, "v_num_heads")->integer;
    return (head_counts){queries, keys, values ? values : keys, values ? values : queries};
}

/* ---- Rules ---- */

static leat_status check_attributes(leat_inference *node) {
    static const char *const rules[] = {"gated_delta", "gated", "delta", "linear", NULL};
    LEAT_TRY(leat_expect_word(node, "update_rule", rules));
    LEAT_TRY(leat_expect_at_least(node, "q_num_heads", 1));
    LEAT_TRY(leat_expect_at_least(node, "kv_num_heads", 1));
    LEAT_TRY(leat_expect_at_least(node, "v_num_heads", 0));

    head_counts heads = heads_of(node->params);
    if (heads.queries % heads.keys || heads.states % heads.keys || heads.outputs % heads.queries ||
        heads.outputs % heads.states)
        return LEAT_REFUSE(node, "its counts of heads do not divide each other");

    const char *rule = leat_composite_setting(node->params, "update_rule")->string;
    bool decays = strstr(rule, "gated"), corrects = strstr(rule, "delta");
    if (decays != !!leat_input_type(node, DECAYS) || corrects != !!leat_input_type(node, RATES))
        return LEAT_REFUSE(node, "its inputs do not suit the rule \"%s\", which takes %s and %s",
                           rule, decays ? "a decay" : "no decay", corrects ? "a beta" : "no beta");
    return LEAT_OK;
}

/* An input of [batch, length, width], with either width. */
static leat_status expect_rows(leat_inference *node, size_t input, leat_dim width, leat_dim other) {
    const leat_type *type = leat_input_type(node, input);
    leat_type expected = *node->inputs[QUERIES];
    LEAT_TRY(leat_expect_rank(node, input, 3, 3));
    expected.dims[2] = type && leat_dim_differs(type->dims[2], other) ? width : other;
    return leat_expect_shape(node, input, &expected);
}

static leat_status expect_heads(leat_inference *node, size_t input, int64_t count, leat_dim depth) {
    leat_dim width = leat_dim_mul(leat_dim_of(count), depth);
    if (leat_dim_is(depth, 0) || (leat_dim_is_number(depth) && !leat_dim_is_number(width)))
        return LEAT_REFUSE(node, "input %zu has shape %s; expected room for %" PRId64 " heads",
                           input, leat_shape_phrase(node->inputs[input]).chars, count);
    return expect_rows(node, input, width, width);
}

leat_status leat_linear_attention_shape(leat_inference *node) {
    LEAT_TRY(check_attributes(node));
    for (size_t input = 0; input < node->input_count; input++)
        LEAT_TRY(leat_expect_dtype(node, input, LEAT_FLOATS & ~LEAT_ONLY(LEAT_FLOAT64)));
    LEAT_TRY(leat_expect_rank(node, QUERIES, 3, 3));
    LEAT_TRY(leat_expect_rank(node, VALUES, 3, 3));

    const leat_type *q = node->inputs[QUERIES], *past = leat_input_type(node, PAST);
    head_counts heads = heads_of(node->params);
    leat_dim states = leat_dim_of(heads.states);
    leat_dim key_depth = leat_dim_div(q->dims[2], leat_dim_of(heads.queries));
    leat_dim value_depth = leat_dim_div(node->inputs[VALUES]->dims[2], states);
    leat_type state = {past ? past->dtype : q->dtype, 4,
                       .dims = {q->dims[0], states, key_depth, value_depth}};
    LEAT_TRY(expect_heads(node, QUERIES, heads.queries, key_depth));
    LEAT_TRY(expect_heads(node, KEYS, heads.keys, key_depth));
    LEAT_TRY(expect_heads(node, VALUES, heads.states, value_depth));
    LEAT_TRY(leat_expect_shape(node, PAST, &state));
    LEAT_TRY(expect_rows(node, DECAYS, states, leat_dim_mul(states, key_depth)));
    LEAT_TRY(expect_rows(node, RATES, states, leat_dim_of(1)));

    leat_output_like(node, QUERIES);
    node->outputs[Y].dims[2] = leat_dim_mul(leat_dim_of(heads.outputs), value_depth);
    leat_output_optional(node, PRESENT, state);
    leat_output_optional(
        node, TRAJECTORY,
        (leat_type){state.dtype, 5,
                    .dims = {q->dims[0], q->dims[1], states, key_depth, value_depth}});
    return LEAT_OK;
}

/* ---- Running ---- */

typedef struct recurrence {
    const leat_call *call;
    head_counts heads;
    size_t length, key_depth, value_depth, state_floats;
    float scale;

    /* In scratch. The first vector has the key's depth, and the others the value's. */
    float *state, *key, *value, *sums;
} recurrence;

static recurrence recurrence_of(const leat_call *call) {
    recurrence r = {call, heads_of(call->params), .length = (size_t)call->inputs[QUERIES]->dims[1]};
    r.key_depth = (size_t)(call->inputs[KEYS]->dims[2] / r.heads.keys);
    r.value_depth = (size_t)(call->inputs[VALUES]->dims[2] / r.heads.states);
    r.state_floats = leat_saturating_mul(r.key_depth, r.value_depth);

    float scale = leat_composite_setting(call->params, "scale")->real;
    r.scale = scale != 0 ? scale : 1 / sqrtf((float)r.key_depth);
    return r;
}

void leat_linear_attention_choose(const leat_call *call, leat_choice *choice) {
    recurrence r = recurrence_of(call);
    size_t floats = leat_saturating_add(r.state_floats, r.key_depth + 2 * r.value_depth);
    choice->scratch_bytes = leat_saturating_mul(floats, sizeof(float));
}

size_t leat_linear_attention_tiles(const leat_call *call, int phase) {
    (void)phase;
    return (size_t)call->inputs[QUERIES]->dims[0] * (size_t)heads_of(call->params).states;
}

/* These take the array as a list of vectors of `count` elements. */
static void load(const leat_array *array, size_t index, size_t count, float *vector) {
    leat_convert(LEAT_FLOAT32, vector, array->dtype, leat_element_at(array, index * count), count);
}

static void store(const leat_array *array, size_t index, size_t count, const float *vector) {
    leat_convert(array->dtype, leat_element_at(array, index * count), LEAT_FLOAT32, vector, count);
}

static void add_scaled(float *sums, const float *terms, float factor, size_t count) {
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        sums[i] += terms[i] * factor;
}

/* sums = key * state */
static void read_state(const recurrence *r) {
    memset(r->sums, 0, r->value_depth * sizeof *r->sums);
    for (size_t i = 0; i < r->key_depth; i++)
        add_scaled(r->sums, r->state + i * r->value_depth, r->key[i], r->value_depth);
}

/* In these, `at` counts the states' heads through all positions of the batch. */
static void decay(const recurrence *r, const leat_array *decays, size_t at) {
    const leat_cpu *cpu = r->call->cpu;
    size_t count = (size_t)(decays->dims[2] / r->heads.states);
    size_t width = r->state_floats / count;
    load(decays, at, count, r->key);
    cpu->activate(&(leat_activation){.kind = LEAT_EXP}, r->key, r->key, count);
    for (size_t i = 0; i < count; i++)
        cpu->arithmetic(LEAT_MUL, r->state + i * width, 1, &r->key[i], 0, r->state + i * width,
                        width);
}

static void write_state(const recurrence *r, size_t at) {
    const leat_array *rates = leat_input(r->call, RATES);
    load(r->call->inputs[KEYS], at / (size_t)(r->heads.states / r->heads.keys), r->key_depth,
         r->key);
    load(r->call->inputs[VALUES], at, r->value_depth, r->value);
    if (rates) {
        float rate;
        load(rates, at / (size_t)(r->heads.states / rates->dims[2]), 1, &rate);
        read_state(r);
        for (size_t i = 0; i < r->value_depth; i++)
            r->value[i] = (r->value[i] - r->sums[i]) * rate;
    }
    for (size_t i = 0; i < r->key_depth; i++)
        add_scaled(r->state + i * r->value_depth, r->value, r->key[i], r->value_depth);
}

static void answer_queries(const recurrence *r, size_t at) {
    size_t group = (size_t)(r->heads.outputs / r->heads.states);
    for (size_t output = at * group; output < (at + 1) * group; output++) {
        load(r->call->inputs[QUERIES], output / (size_t)(r->heads.outputs / r->heads.queries),
             r->key_depth, r->key);
        read_state(r);
        r->call->cpu->arithmetic(LEAT_MUL, r->sums, 1, &r->scale, 0, r->sums, r->value_depth);
        store(r->call->outputs[Y], output, r->value_depth, r->sums);
    }
}

static void run_state(const recurrence *r, size_t tile) {
    const leat_call *call = r->call;
    const leat_array *past = leat_input(call, PAST), *decays = leat_input(call, DECAYS);
    if (past)
        load(past, tile, r->state_floats, r->state);
    else
        memset(r->state, 0, r->state_floats * sizeof *r->state);

    size_t heads = (size_t)r->heads.states;
    for (size_t position = 0; position < r->length; position++) {
        size_t at = (tile / heads * r->length + position) * heads + tile % heads;
        if (decays)
            decay(r, decays, at);
        write_state(r, at);
        answer_queries(r, at);
        if (call->output_count > TRAJECTORY)
            store(call->outputs[TRAJECTORY], at, r->state_floats, r->state);
    }
    if (call->output_count > PRESENT)
        store(call->outputs[PRESENT], tile, r->state_floats, r->state);
}

leat_status leat_linear_attention_run(const leat_call *call, const leat_work *work) {
    recurrence r = recurrence_of(call);
    r.state = work->scratch;
    r.key = r.state + r.state_floats;
    r.value = r.key + r.key_depth;
    r.sums = r.value + r.value_depth;

    for (size_t tile = work->begin; tile < work->end; tile++)
        run_state(&r, tile);
    return LEAT_OK;
}
