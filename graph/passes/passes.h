/* The passes, which turn a graph as it was exported into one that runs fast. */
#ifndef LEAT_GRAPH_PASSES_PASSES_H
#define LEAT_GRAPH_PASSES_PASSES_H

#include "graph/passes/editor.h"

/* A set of passes, a bit each. */
typedef uint32_t leat_passes;

/* From names with commas between them. Accepts NULL. */
leat_status leat_passes_parse(const char *names, leat_passes *found, leat_error *error);

/* The reverse, in the order of the passes. */
leat_phrase leat_passes_phrase(leat_passes set);

typedef struct leat_aims {
    const leat_cpu *cpu;
    leat_passes disabled;
    size_t most_bytes;             /* the weights stay below this, if they were */
    leat_device *device;           /* for the nodes that have no wish; or NULL */
    const leat_registry *registry; /* of the user's kernels; or NULL */
    leat_precision precision;
} leat_aims;

/* Runs all but the disabled ones, and places the nodes. */
leat_status leat_optimise(leat_graph *graph, const leat_aims *aims, leat_error *error);

/* Gives the inputs' symbols the least sizes that the graph can run with. Binding must check them.
 */
leat_status leat_bound_sizes(leat_graph *graph, leat_error *error);

/* It only stands for a name, and no pass lowers it. */
bool leat_node_is_unknown(const leat_node *node);

/* It is one of ONNX's quantised operators, most of which leat_expand leaves. */
bool leat_node_is_quantized(const leat_node *node);

/* It is one of ONNX Runtime's operators on weights of a few bits, which that leaves too. */
bool leat_node_has_few_bits(const leat_node *node);

leat_rule leat_lower_aten;      /* turns PyTorch's operators into ONNX's */
leat_rule leat_widen;           /* computes on 16-bit floats in float32 */
leat_rule leat_expand;          /* writes composite operators in terms of simpler ones */
leat_rule leat_lower_blocks;    /* keeps dequantised weights of a few bits as small as they came */
leat_rule leat_lower_integers;  /* gives quantised operators to the integer kernels */
leat_rule leat_expand_rest;     /* expands those too */
leat_rule leat_fold;            /* computes nodes of constants */
leat_rule leat_simplify;        /* removes shape arithmetic, and nodes that do nothing */
leat_rule leat_simplify_gather; /* finds one whose indices only count */
leat_rule leat_trace_item;      /* takes a sequence's item from where it came */
leat_rule leat_inline_branch;   /* of an If whose condition is known */
leat_rule leat_fit_bodies;      /* gives other control flow the constants and types around it */
leat_rule leat_merge_repeats;   /* finds a node that an earlier one has computed */
leat_rule leat_merge_transposes;
leat_rule leat_fuse_norm;       /* finds a layer norm that is spelt out */
leat_rule leat_fuse_activation; /* likewise GELU, SiLU and hard-swish */
leat_rule leat_lower; /* turns products by constants into Dense, batch norm into two steps */
leat_rule leat_choose_layout; /* moves convolutions, and what lies between them, to channels last */
leat_rule leat_fuse_epilogue; /* moves scale, bias, residual and activation into a product */
leat_rule leat_fuse_attention;
leat_rule leat_join_products;  /* makes attention's three one */
leat_rule leat_fuse_expansion; /* moves a pointwise convolution into the depthwise one after it */
leat_rule leat_choose_winograd;
leat_rule leat_fuse_chain; /* runs element-wise nodes in one pass */
leat_rule leat_fuse_bytes; /* has nodes give bytes, where their floats would only be quantised */
leat_rule leat_drop_rows;  /* has the nodes before a Gather or a Slice compute only what it keeps */
leat_rule leat_use_int8;
leat_rule leat_use_halves; /* int16 or bfloat16 */
leat_rule leat_fuse_narrow;

#endif
