#include "graph/passes/passes.h"

#include "base/spelling.h"
#include "graph/passes/growth.h"
#include "graph/passes/place.h"
#include "graph/passes/prune.h"

#include <string.h>

/* Checkpoints of format 1 hash these numbers, so a new pass goes last. */
enum {
    SIZES,
    ATEN,
    WIDEN,
    COMPOSITES,
    FOLD,
    SIMPLIFY,
    TRANSPOSES,
    GATHERS,
    ITEMS,
    BRANCHES,
    BODIES,
    NORM,
    ACTIVATION,
    ATTENTION,
    LOWER,
    LAYOUT,
    REPEATS,
    EPILOGUE,
    JOIN,
    EXPANSION,
    WINOGRAD,
    CHAIN,
    INTEGERS,
    QUANTIZED,
    BYTES,
    INT8,
    HALVES,
    NARROW,
    ROWS,
    BLOCKS,
    PASS_COUNT
};

/* The names are users', and stay. One without a name cannot be done without. */
static const struct {
    const char *name;
    leat_rule *rule;
} passes[PASS_COUNT] = {
    [SIZES] = {"sizes", NULL}, /* it is no sweep */
    [ATEN] = {NULL, leat_lower_aten},
    [WIDEN] = {"widen", leat_widen},
    [COMPOSITES] = {NULL, leat_expand},
    [FOLD] = {"fold", leat_fold},
    [SIMPLIFY] = {"simplify", leat_simplify},
    [TRANSPOSES] = {"transposes", leat_merge_transposes},
    [GATHERS] = {"gathers", leat_simplify_gather},
    [ITEMS] = {"items", leat_trace_item},
    [BRANCHES] = {"branches", leat_inline_branch},
    [BODIES] = {NULL, leat_fit_bodies},
    [NORM] = {"norms", leat_fuse_norm},
    [ACTIVATION] = {"activations", leat_fuse_activation},
    [ATTENTION] = {"attention", leat_fuse_attention},
    [LOWER] = {"lower", leat_lower},
    [LAYOUT] = {"layout", leat_choose_layout},
    [REPEATS] = {"repeats", leat_merge_repeats},
    [EPILOGUE] = {"epilogues", leat_fuse_epilogue},
    [JOIN] = {"join", leat_join_products},
    [EXPANSION] = {"expansions", leat_fuse_expansion},
    [WINOGRAD] = {"winograd", leat_choose_winograd},
    [CHAIN] = {"chains", leat_fuse_chain},
    [INTEGERS] = {"integers", leat_lower_integers},
    [QUANTIZED] = {NULL, leat_expand_rest},
    [BYTES] = {"bytes", leat_fuse_bytes},
    [INT8] = {NULL, leat_use_int8},
    [HALVES] = {NULL, leat_use_halves},
    [NARROW] = {NULL, leat_fuse_narrow},
    [ROWS] = {"rows", leat_drop_rows},
    [BLOCKS] = {"blocks", leat_lower_blocks},
};

#define ONLY(pass) ((leat_passes)1 << (pass))
#define TIDY (ONLY(FOLD) | ONLY(SIMPLIFY) | ONLY(TRANSPOSES))

/* The rules of one sweep feed each other: a folded shape shows that the next Reshape does nothing.
 * A sweep does not visit the nodes that it adds, which is why tidying comes round again. Control
 * flow is first, since what it inlines and the types that it finds are for all the rest; bodies are
 * fitted once more for the constants that folding makes. Each list ends with 0. */
static const leat_passes tidying[] = {
    ONLY(ATEN),
    ONLY(SIMPLIFY) | ONLY(ITEMS) | ONLY(BRANCHES) | ONLY(BODIES),
    ONLY(WIDEN),
    ONLY(COMPOSITES),
    TIDY | ONLY(GATHERS) | ONLY(BODIES),
    0,
};

/* Only for a graph that has quantised operators, which wait until their constants are folded. */
static const leat_passes quantising[] = {ONLY(BLOCKS), ONLY(INTEGERS), ONLY(QUANTIZED),
                                         TIDY | ONLY(GATHERS), 0};

static const leat_passes fusing[] = {
    ONLY(NORM) | ONLY(ACTIVATION) | ONLY(ATTENTION),
    ONLY(LOWER),
    ONLY(LAYOUT),
    TIDY | ONLY(REPEATS),
    ONLY(EPILOGUE) | ONLY(BYTES),
    ONLY(ROWS),
    ONLY(INT8),
    ONLY(JOIN) | ONLY(EXPANSION) | ONLY(WINOGRAD) | ONLY(CHAIN),
    ONLY(HALVES),
    ONLY(NARROW),
    0,
};

/* Nodes are placed once the graph is tidy, and before the first fusion. The copies that then lie
 * between places keep any pattern from spanning two. Only these passes are for devices too. */
static const leat_passes portable = ONLY(NORM) | ONLY(ACTIVATION);

static leat_status find_pass(const char *name, size_t length, leat_passes *found,
                             leat_error *error) {
    leat_phrase given = {0};
    leat_phrase_append(&given, "%.*s", (int)length, name);
    leat_choices choices = {.given = given.chars};
    for (size_t i = 0; i < PASS_COUNT; i++) {
        if (!passes[i].name)
            continue;
        if (strcmp(given.chars, passes[i].name) == 0) {
            *found |= ONLY(i);
            return LEAT_OK;
        }
        leat_choices_add(&choices, passes[i].name);
    }
    return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "there is no pass \"%s\" to disable; %s",
                     given.chars, leat_choices_phrase(&choices).chars);
}

leat_phrase leat_passes_phrase(leat_passes set) {
    leat_phrase names = {0};
    for (size_t i = 0; i < PASS_COUNT; i++)
        if (set & ONLY(i))
            leat_phrase_append(&names, "%s%s", names.chars[0] ? "," : "", passes[i].name);
    return names;
}

leat_status leat_passes_parse(const char *names, leat_passes *found, leat_error *error) {
    static const char separators[] = ", ";
    *found = 0;
    for (; names && *(names += strspn(names, separators)); names += strcspn(names, separators))
        LEAT_TRY(find_pass(names, strcspn(names, separators), found, error));
    return LEAT_OK;
}

static size_t room_below(size_t most_bytes, size_t used_bytes) {
    return most_bytes - leat_min_size(used_bytes, most_bytes);
}

static void list_rules(leat_passes chosen, leat_rule **rules) {
    for (size_t pass = 0; pass < PASS_COUNT; pass++)
        if (chosen & ONLY(pass))
            *rules++ = passes[pass].rule;
}

static leat_status run_sweeps(leat_graph *graph, const leat_passes *sweeps, const leat_aims *aims,
                              size_t most_folded_bytes, leat_error *error) {
    leat_passes unwanted = aims->disabled;
    unwanted |= aims->precision == LEAT_PRECISION_INT8 ? 0 : ONLY(INT8);
    unwanted |= aims->precision == LEAT_PRECISION_F32 ? ONLY(HALVES) | ONLY(NARROW) : 0;

    for (; *sweeps; sweeps++) {
        if (!(*sweeps & ~unwanted))
            continue;
        leat_rule *on_host[PASS_COUNT + 1] = {0}, *on_device[PASS_COUNT + 1] = {0};
        list_rules(*sweeps & ~unwanted, on_host);
        list_rules(*sweeps & ~unwanted & portable, on_device);

        size_t used_bytes = leat_weight_bytes(graph);
        leat_sweep_options options = {aims->cpu, room_below(aims->most_bytes, used_bytes),
                                      aims->precision, room_below(most_folded_bytes, used_bytes)};
        LEAT_TRY(leat_sweep(graph, &(leat_rules){on_host, on_device}, &options, error));
        leat_prune(graph);
    }
    return LEAT_OK;
}

static bool is_quantized(const leat_graph *graph) {
    LEAT_FOR_EACH_NODE (node, graph)
        if (leat_node_is_quantized(node) || leat_node_has_few_bits(node))
            return true;
    return false;
}

leat_status leat_optimise(leat_graph *graph, const leat_aims *aims, leat_error *error) {
    leat_prune(graph);
    if (!(aims->disabled & ONLY(SIZES)))
        LEAT_TRY(leat_bound_sizes(graph, error));

    size_t most_folded_bytes = leat_most_folded_bytes(graph);
    LEAT_TRY(run_sweeps(graph, tidying, aims, most_folded_bytes, error));
    if (is_quantized(graph))
        LEAT_TRY(run_sweeps(graph, quantising, aims, most_folded_bytes, error));
    LEAT_TRY(leat_place(graph, aims->device, aims->registry, error));
    LEAT_TRY(run_sweeps(graph, fusing, aims, most_folded_bytes, error));
    leat_share_folding(graph, room_below(most_folded_bytes, leat_weight_bytes(graph)));
    return LEAT_OK;
}
