/* Rewriting a graph. A rule looks back from one node, adds what is to take its place, and says so
 * with leat_replace; whatever is then unused goes.
 *
 * The editor keeps its first failure. After one, each function here does nothing and gives NULL, so
 * a rule need not check. */
#ifndef LEAT_GRAPH_PASSES_EDITOR_H
#define LEAT_GRAPH_PASSES_EDITOR_H

#include "graph/ir/constant.h"
#include "graph/ir/node.h"

#include <leat/model.h>

typedef struct leat_sweep_options {
    const leat_cpu *cpu; /* computes the constants */
    size_t spare_bytes;  /* by which a sweep may make the weights grow */
    leat_precision precision;
    size_t fold_bytes; /* by which folding may */
} leat_sweep_options;

typedef struct leat_editor {
    leat_graph *graph;
    const leat_cpu *cpu;
    size_t spare_bytes;
    leat_precision precision;
    size_t fold_bytes;
    leat_node *node;   /* being visited; new nodes go before it, and take its name */
    leat_node *resume; /* a rule may set it to a node that it added, for the sweep to go on from */
    leat_table notes;  /* the rules' own, for one sweep */
    leat_status status;
    leat_error *error;
} leat_editor;

typedef void leat_rule(leat_editor *editor, const leat_node *node);

/* Each list ends with NULL. */
typedef struct leat_rules {
    leat_rule *const *on_host, *const *on_device;
} leat_rules;

/* Offers each node, in order, to the rules for its place. */
leat_status leat_sweep(leat_graph *graph, const leat_rules *rules,
                       const leat_sweep_options *options, leat_error *error);

/* Keeps a failure. True while there has been none. */
bool leat_edit_ok(leat_editor *editor, leat_status status);

/* Hands all uses of an output of the visited node, or of a later one, to `value`, unless that is
 * NULL. */
void leat_replace(leat_editor *editor, leat_value *output, leat_value *value);

/* Arguments for the functions below, each a list and its length. */
#define LEAT_LIST(type, ...) (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}) / sizeof(type)
#define LEAT_VALUES(...) LEAT_LIST(leat_value *, __VA_ARGS__)
#define LEAT_ATTRIBUTES(...) LEAT_LIST(leat_attribute, __VA_ARGS__)
#define LEAT_NO_ATTRIBUTES NULL, 0

leat_attribute leat_int_attribute(const char *name, int64_t integer);

/* Adds any node, in the place of the visited one. */
leat_node *leat_emit_node(leat_editor *editor, const leat_node_spec *spec);

/* Adds a node of one output, with an operator of Leat's own or of the newest opset. */
leat_value *leat_emit(leat_editor *editor, const char *op_name, leat_value *const *inputs,
                      size_t input_count, const leat_attribute *attributes, size_t attribute_count);

/* The same with params in place of attributes. */
leat_value *leat_emit_with(leat_editor *editor, const char *op_name, leat_value *const *inputs,
                           size_t input_count, const void *params);

/* Adds a node like `model`, params included, but of one output and with other inputs. */
leat_value *leat_emit_like(leat_editor *editor, const leat_node *model, leat_value *const *inputs,
                           size_t input_count);

leat_value *leat_emit_transpose(leat_editor *editor, leat_value *x, const int64_t *perm, int rank);
leat_value *leat_emit_reshape(leat_editor *editor, leat_value *x, const leat_dim *dims, int rank);

/* A constant of a static type, whose elements are for the caller to write. */
leat_value *leat_emit_constant(leat_editor *editor, const leat_type *type);

/* A tracked tensor whose elements are all known: a constant if they are numbers, else a formula. */
leat_value *leat_emit_known(leat_editor *editor, const leat_type *type);

/* A float32 vector, all of it `fill`, whose `*elements` the caller may still write. */
leat_value *leat_emit_vector(leat_editor *editor, size_t count, float fill, float **elements);

/* The elements of a float32 constant; NULL for anything else, NULL included. */
const float *leat_constant_floats(leat_editor *editor, leat_value *value);

#endif
