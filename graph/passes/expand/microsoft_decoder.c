/* ONNX Runtime's RotaryEmbedding and GroupQueryAttention. What follows from the lengths alone is
 * written out for each layer, and the `repeats` pass then keeps one copy of it. */
#include "graph/passes/expand/attention.h"
#include "graph/passes/match.h"
#include "kernels/ops/attention/axes.h"
#include "kernels/ops/attention/decoding.h"
#include "kernels/ops/microsoft/decoders.h"

#include <math.h>

typedef struct angles {
    leat_value *cosines, *sines;
} angles;

static angles angles_at(leat_editor *editor, leat_value *const tables[2], leat_value *positions) {
    leat_value *cosines = leat_emit_rows(editor, tables[0], positions);
    return (angles){cosines, leat_emit_rows(editor, tables[1], positions)};
}

static leat_value *rotated(leat_editor *editor, leat_value *x, angles by,
                           leat_rotate_params params) {
    return leat_emit_with(editor, "Rotate", LEAT_VALUES(x, by.cosines, by.sines), &params);
}

/* As [1, count]. */
static leat_value *positions_from(leat_editor *editor, leat_value *first, leat_value *count) {
    first = leat_emit_cast(editor, first, LEAT_INT64);
    leat_value *positions = LEAT_APPLY(editor, "Add", first, leat_emit_positions(editor, count));
    return leat_emit_shaped(editor, positions, LEAT_VALUES(leat_emit_int(editor, 1), count));
}

/* ---- RotaryEmbedding ---- */

/* Where whole heads turn, the tables say how deep they are. */
static leat_value *expand_rotary(leat_editor *editor, const leat_node *node) {
    leat_value *x = node->inputs[LEAT_ROTARY_X], *positions = node->inputs[LEAT_ROTARY_POSITIONS];
    if (positions->type.rank < 2)
        positions = positions_from(editor, positions, leat_emit_size(editor, x, -2));

    bool turns_all = leat_int_setting(node, "rotary_embedding_dim") == 0;
    leat_rotate_params params = {turns_all ? 0 : leat_int_setting(node, "num_heads"),
                                 .is_interleaved = leat_int_setting(node, "interleaved") != 0};
    angles by = angles_at(editor, node->inputs + LEAT_ROTARY_COSINES, positions);
    return rotated(editor, x, by, params);
}

/* ---- GroupQueryAttention ---- */

typedef struct grouped {
    leat_editor *editor;
    const leat_node *node;
    const leat_grouped_params *params;

    leat_value *new_count, *total; /* sizes */
    leat_value *ends, *starts;     /* by record: its tokens in all, and before the new ones */
    angles angles;                 /* of the new tokens, if heads turn */

    /* The new queries, keys and values, and where their heads lie. */
    leat_value *rows[LEAT_FIRST_MASK];
    leat_heads heads[LEAT_FIRST_MASK];

    /* The keys that the queries meet: how many, and by record how many of them are old. */
    leat_value *key_count, *kept;
} grouped;

static leat_value *flat_counts(const grouped *g, size_t input, leat_value *size) {
    leat_value *counts = leat_match_cast_size(g->node->inputs[input]);
    if (!counts)
        counts = leat_emit_cast(g->editor, g->node->inputs[input], LEAT_INT64);
    return leat_emit_shaped(g->editor, counts, &size, 1);
}

static void count_tokens(grouped *g) {
    leat_editor *editor = g->editor;
    leat_value *q = g->node->inputs[LEAT_ATTENTION_Q], *one = leat_emit_int(editor, 1);
    leat_value *batch = leat_emit_size(editor, q, 0);
    g->new_count = leat_emit_size(editor, q, 1);
    g->total = flat_counts(g, LEAT_GROUPED_TOTAL_LENGTH, one);

    leat_value *last = flat_counts(g, LEAT_GROUPED_LAST_POSITIONS, batch);
    g->ends = LEAT_APPLY(editor, "Add", LEAT_APPLY(editor, "CheckIndices", last, g->total), one);

    /* A first prompt is padded at its end, so a record may have fewer tokens than there are new. */
    leat_value *added = LEAT_APPLY(editor, "Min", g->ends, g->new_count);
    if (leat_node_input(g->node, LEAT_GROUPED_QUERY_COUNTS))
        added = LEAT_APPLY(editor, "CheckIndices", flat_counts(g, LEAT_GROUPED_QUERY_COUNTS, batch),
                           LEAT_APPLY(editor, "Add", g->new_count, one));
    g->starts = LEAT_APPLY(editor, "Sub", g->ends, added);
}

/* As [batch, new tokens], from each record's first. */
static leat_value *count_from(const grouped *g, leat_value *firsts) {
    return LEAT_APPLY(g->editor, "Add", leat_emit_column(g->editor, firsts, 1),
                      leat_emit_positions(g->editor, g->new_count));
}

/* Of positions that are given, a first prompt uses only the very first. */
static leat_value *find_positions(const grouped *g) {
    leat_editor *editor = g->editor;
    leat_value *given = leat_node_input(g->node, LEAT_GROUPED_POSITIONS);
    leat_value *zero = leat_emit_int(editor, 0), *one = leat_emit_int(editor, 1);
    if (!given) /* padding must not run off the tables */
        return LEAT_APPLY(editor, "Min", count_from(g, g->starts),
                          LEAT_APPLY(editor, "Sub", g->total, one));
    if (leat_node_input(g->node, LEAT_GROUPED_QUERY_COUNTS))
        return given;

    given = leat_emit_cast(editor, given, LEAT_INT64);
    leat_value *first =
        leat_emit_slice(editor, leat_emit_slice(editor, given, 0, zero, one), 1, zero, one);
    return LEAT_APPLY(editor, "Where", LEAT_APPLY(editor, "Equal", g->new_count, g->total),
                      positions_from(editor, first, g->new_count), given);
}

static leat_value *turn_heads(const grouped *g, leat_value *x, int64_t count, int64_t still_count) {
    if (!g->params->is_rotary)
        return x;
    return rotated(g->editor, x, g->angles,
                   (leat_rotate_params){count, still_count, g->params->is_interleaved});
}

static void find_new_rows(grouped *g) {
    leat_value *const *inputs = g->node->inputs;
    const int64_t counts[] = {g->params->query_heads, g->params->key_heads, g->params->key_heads};
    if (inputs[LEAT_ATTENTION_K]) {
        for (size_t i = 0; i < LEAT_FIRST_MASK; i++) {
            g->rows[i] = i == LEAT_ATTENTION_V ? inputs[i] : turn_heads(g, inputs[i], counts[i], 0);
            g->heads[i].count = counts[i];
        }
        return;
    }

    int64_t count = counts[LEAT_ATTENTION_Q] + counts[LEAT_ATTENTION_K] + counts[LEAT_ATTENTION_V];
    leat_value *all = turn_heads(g, inputs[LEAT_ATTENTION_Q], count, counts[LEAT_ATTENTION_V]);
    leat_dim depth = leat_dim_div(inputs[LEAT_ATTENTION_Q]->type.dims[2], leat_dim_of(count));
    for (int64_t i = 0, first = 0; i < LEAT_FIRST_MASK; first += counts[i++]) {
        if (i != LEAT_ATTENTION_Q && leat_dim_is_number(depth) && depth.number > 0) {
            g->rows[i] = all; /* it is read where it lies */
            g->heads[i] = (leat_heads){counts[i], first * depth.number, depth.number};
        } else {
            g->rows[i] = leat_emit_head_columns(g->editor, all, count, first, counts[i]);
            g->heads[i].count = counts[i];
        }
    }
}

static leat_value *extended(const grouped *g, size_t operand, leat_value *length,
                            leat_value *dropped) {
    leat_value *past = g->node->inputs[LEAT_GROUPED_PAST_KEYS + operand - LEAT_ATTENTION_K];
    return leat_emit_with(g->editor, "ExtendCache",
                          LEAT_VALUES(g->rows[operand], g->kept, length, past, dropped),
                          &g->heads[operand]);
}

static void grow_caches(grouped *g, leat_attention_parts *parts) {
    leat_value *past = g->node->inputs[LEAT_GROUPED_PAST_KEYS], *length = g->total;
    if (past)
        length = LEAT_APPLY(g->editor, "Max", leat_emit_size(g->editor, past, LENGTH), length);

    g->key_count = g->total;
    g->kept = g->starts;
    parts->k = extended(g, LEAT_ATTENTION_K, length, NULL);
    parts->v = extended(g, LEAT_ATTENTION_V, length, NULL);
    leat_give(g->editor, LEAT_PRESENT_KEYS, parts->k);
    leat_give(g->editor, LEAT_PRESENT_VALUES, parts->v);
}

/* Of each record's keys, those that are not padding. */
static leat_value *count_held(const grouped *g) {
    return LEAT_APPLY(g->editor, "Add", g->kept, LEAT_APPLY(g->editor, "Sub", g->ends, g->starts));
}

/* The rows that a sliding cache holds after that many tokens. When it is full, it drops all but
 * what the next query needs. */
static leat_value *count_resident(const grouped *g, leat_value *tokens, leat_value *capacity) {
    leat_editor *editor = g->editor;
    leat_value *needed = leat_emit_int(editor, g->params->window - 1);
    leat_value *one = leat_emit_int(editor, 1), *zero = leat_emit_int(editor, 0);
    leat_value *last_row = LEAT_APPLY(editor, "CheckIndices", needed, capacity);
    leat_value *stride = LEAT_APPLY(editor, "Sub", capacity, last_row);

    leat_value *past_window =
        LEAT_APPLY(editor, "Sub", LEAT_APPLY(editor, "Sub", tokens, needed), one);
    leat_value *drops =
        LEAT_APPLY(editor, "Div", LEAT_APPLY(editor, "Max", past_window, zero), stride);
    return LEAT_APPLY(editor, "Sub", tokens, LEAT_APPLY(editor, "Mul", drops, stride));
}

/* The queries meet all that was resident, which may be more than the caches go on to hold. */
static void slide_caches(grouped *g, leat_attention_parts *parts) {
    leat_editor *editor = g->editor;
    leat_value *capacity = leat_emit_size(editor, g->node->inputs[LEAT_GROUPED_PAST_KEYS], LENGTH);
    g->key_count = LEAT_APPLY(editor, "Add", capacity, g->new_count);
    g->kept = count_resident(g, g->starts, capacity);
    parts->k = extended(g, LEAT_ATTENTION_K, g->key_count, NULL);
    parts->v = extended(g, LEAT_ATTENTION_V, g->key_count, NULL);

    leat_value *held = count_held(g);
    leat_value *dropped = LEAT_APPLY(editor, "Sub", held, count_resident(g, g->ends, capacity));
    leat_give(editor, LEAT_PRESENT_KEYS, extended(g, LEAT_ATTENTION_K, capacity, dropped));
    leat_give(editor, LEAT_PRESENT_VALUES, extended(g, LEAT_ATTENTION_V, capacity, dropped));
}

/* Bools, as [batch, 1, queries or 1, keys]. */
static leat_value *keys_seen(const grouped *g) {
    leat_editor *editor = g->editor;
    leat_value *keys = leat_emit_positions(editor, g->key_count);
    leat_value *held = count_held(g);
    leat_value *seen = LEAT_APPLY(editor, "Less", keys, leat_emit_column(editor, held, RANK - 1));
    if (!g->params->is_causal)
        return seen;

    leat_value *queries = LEAT_APPLY(editor, "Unsqueeze", count_from(g, g->kept),
                                     leat_emit_ints(editor, LEAT_INTS(1, RANK - 1)));
    seen = LEAT_APPLY(editor, "And", seen, LEAT_APPLY(editor, "LessOrEqual", keys, queries));
    if (g->params->window == 0)
        return seen;

    leat_value *edge = LEAT_APPLY(editor, "Sub", queries, leat_emit_int(editor, g->params->window));
    return LEAT_APPLY(editor, "And", seen, LEAT_APPLY(editor, "Greater", keys, edge));
}

static leat_value *with_first(leat_editor *editor, leat_value *x, int64_t axis) {
    return LEAT_APPLY(editor, "Pad", x, leat_emit_ints(editor, LEAT_INTS(1, 0)), NULL,
                      leat_emit_int(editor, axis));
}

/* A sink is the bias of one more key, whose elements and value are zeros. */
static void add_sinks(const grouped *g, leat_attention_parts *parts) {
    leat_editor *editor = g->editor;
    leat_value *sinks = leat_node_input(g->node, LEAT_GROUPED_SINKS);
    parts->k = with_first(editor, parts->k, LENGTH);
    parts->v = with_first(editor, parts->v, LENGTH);
    parts->mask = with_first(editor, parts->mask, -1);
    if (!sinks)
        return;

    leat_value *keys = leat_emit_positions(editor, leat_emit_size(editor, parts->mask, -1));
    parts->mask =
        LEAT_APPLY(editor, "Where", LEAT_APPLY(editor, "Less", keys, leat_emit_int(editor, 1)),
                   leat_emit_column(editor, sinks, 2), parts->mask);
}

static void mask_keys(const grouped *g, leat_attention_parts *parts) {
    leat_editor *editor = g->editor;
    leat_value *bias = leat_node_input(g->node, LEAT_GROUPED_SCORE_BIAS);
    bool has_sinks = g->params->is_smooth || leat_node_input(g->node, LEAT_GROUPED_SINKS);
    parts->mask = keys_seen(g);
    parts->mask_ends_keys = true;
    if (!bias && !has_sinks)
        return;

    parts->mask = LEAT_APPLY(editor, "Where", parts->mask,
                             bias ? bias : leat_emit_number(editor, parts->q, 0),
                             leat_emit_number(editor, parts->q, -INFINITY));
    if (has_sinks)
        add_sinks(g, parts);
}

static leat_value *expand_grouped(leat_editor *editor, const leat_node *node) {
    const leat_grouped_params *params = node->params;
    grouped g = {editor, node, .params = params};
    count_tokens(&g);
    if (params->is_rotary)
        g.angles = angles_at(editor, node->inputs + LEAT_GROUPED_COSINES, find_positions(&g));
    find_new_rows(&g);

    leat_attention_parts parts = {
        .q = leat_emit_split_heads(editor, g.rows[LEAT_ATTENTION_Q], params->query_heads),
        .params = {.has_scale = params->scale != 0,
                   .scale = params->scale,
                   .softcap = params->softcap},
        .left_window = -1,
        .right_window = -1,
    };
    (params->caches_window ? slide_caches : grow_caches)(&g, &parts);
    mask_keys(&g, &parts);
    return leat_emit_joined_heads(editor, leat_emit_attention(editor, &parts));
}

const leat_expansion leat_microsoft_decoder_expansions[] = {
    {"RotaryEmbedding", .expand = expand_rotary},
    {"CausalConvWithState", .expand = leat_expand_causal_conv},
    {"GroupQueryAttention", .expand = expand_grouped},
    {0},
};
