/* The expansions of composite operators. */
#ifndef LEAT_GRAPH_PASSES_EXPAND_EXPAND_H
#define LEAT_GRAPH_PASSES_EXPAND_EXPAND_H

#include "graph/passes/emit.h"
#include "kernels/ops/composite/composite.h"

typedef struct leat_expansion {
    const char *name;

    /* Gives output 0, and hands the others to leat_give. It sees a copy of the visited node, whose
     * inputs all have a type and a rank, and have passed the operator's shape rule. */
    leat_value *(*expand)(leat_editor *editor, const leat_node *node);

    /* For an operator that does have a `run`: whether this node asks for more than that does. */
    bool (*is_needed)(const leat_node *node);

    /* Whether it is left for now, for leat_lower_integers to try first. */
    bool (*waits)(const leat_node *node);

    bool keeps_halves; /* otherwise inputs of 16-bit floats come as float32 */
} leat_expansion;

static inline bool leat_always_waits(const leat_node *node) {
    (void)node;
    return true;
}

/* Each ends with one that has no name. */
extern const leat_expansion leat_function_expansions[];
extern const leat_expansion leat_random_expansions[];
extern const leat_expansion leat_einsum_expansions[];
extern const leat_expansion leat_decoder_expansions[];
extern const leat_expansion leat_attention_expansions[];
extern const leat_expansion leat_quantize_expansions[];
extern const leat_expansion leat_recurrent_expansions[];
extern const leat_expansion leat_preview_expansions[];
extern const leat_expansion leat_microsoft_expansions[];
extern const leat_expansion leat_microsoft_attention_expansions[];
extern const leat_expansion leat_microsoft_decoder_expansions[];
extern const leat_expansion leat_microsoft_quantize_expansions[];
extern const leat_expansion leat_microsoft_recurrent_expansions[];
extern const leat_expansion leat_qlinear_expansions[];
extern const leat_expansion leat_few_bits_expansions[];

/* NULL if the node's operator has none. */
const leat_expansion *leat_find_expansion(const leat_node *node);

/* Whether the visited node has that output, and something reads it. */
bool leat_is_wanted(const leat_editor *editor, size_t output);

/* Puts `value`, in the output's own type, in the place of that output, if it is wanted. */
void leat_give(leat_editor *editor, size_t output, leat_value *value);

/* Has the visited node expanded by the first run that gives it inputs of each rank. */
void leat_defer(leat_editor *editor, const leat_node *node);

/* Fails the visited node as unsupported, and gives NULL. */
leat_value *leat_decline(leat_editor *editor, const char *format, ...) LEAT_PRINTF(2, 3);

static inline int64_t leat_int_setting(const leat_node *node, const char *name) {
    return leat_composite_setting(node->params, name)->integer;
}

static inline float leat_float_setting(const leat_node *node, const char *name) {
    return leat_composite_setting(node->params, name)->real;
}

/* ONNX Runtime's EmbedLayerNormalization. */
leat_value *leat_expand_embed(leat_editor *editor, const leat_node *node);

/* 1 / sqrt(mean(x^2) + epsilon), over the axes from that one on, which stay. */
leat_value *leat_emit_inverse_rms(leat_editor *editor, leat_value *x, int first_axis,
                                  float epsilon);

#endif
