/* A network while it is built from a checkpoint: its nodes, constants, inputs and outputs.
 *
 * It keeps its first failure. After one, each function here and in the blocks does nothing and
 * gives NULL, so an architecture need check only where it loops. */
#ifndef LEAT_GRAPH_FORMATS_CHECKPOINT_NET_NET_H
#define LEAT_GRAPH_FORMATS_CHECKPOINT_NET_NET_H

#include "graph/formats/checkpoint/files/shards.h"

typedef struct leat_net {
    leat_graph *graph;
    const cJSON *config; /* the part that is being followed */
    leat_shards shards;
    leat_table used_modules; /* see leat_check_left_over */

    const char *root;  /* before the names of the base model's weights: "bert.", or "" */
    leat_phrase scope; /* after that, such as "encoder.layer.3."; nodes are named for it too */

    leat_status status;
    bool is_refused; /* the files could be read, but Leat cannot run what they describe */
    leat_error *error;
} leat_net;

static inline bool leat_net_ok(const leat_net *net) {
    return net->status == LEAT_OK;
}

/* Keeps a failure. True while there has been none. */
bool leat_net_keep(leat_net *net, leat_status status);

void leat_net_refuse(leat_net *net, leat_status status, const char *format, ...) LEAT_PRINTF(3, 4);

/* ---- Scopes ---- */

/* Starts on the base model, whose weights may have been saved with `root` before their names. */
void leat_net_enter_base(leat_net *net, const char *root);

/* Goes to a numbered layer, as in ("encoder.layer", 3); and back to the top of the base model. */
void leat_net_enter_layer(leat_net *net, const char *list, int64_t index);
void leat_net_leave_layer(leat_net *net);

/* Goes outside the base model. */
void leat_net_enter_head(leat_net *net);

/* ---- Nodes ---- */

/* A list and its length, as two arguments. */
#define LEAT_ITEMS(type, ...) (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}) / sizeof(type)

// clang-format off
#define LEAT_WITH(...) ((const leat_attribute[]){__VA_ARGS__, {0}})
#define LEAT_INT(name, number) {name, LEAT_ATTRIBUTE_INT, .integer = (number)}
#define LEAT_REAL(name, number) {name, LEAT_ATTRIBUTE_FLOAT, .real = (number)}
#define LEAT_WORD(name, word) {name, LEAT_ATTRIBUTE_STRING, .string = (word)}
#define LEAT_INT_LIST(name, ...) \
    {name, LEAT_ATTRIBUTE_INTS, .ints = {LEAT_ITEMS(int64_t, __VA_ARGS__)}}
// clang-format on

#define LEAT_NODE(net, op, ...) LEAT_NODE_WITH(net, op, NULL, __VA_ARGS__)
#define LEAT_NODE_WITH(net, op, attributes, ...)                                                   \
    leat_net_node(net, NULL, op, attributes, LEAT_ITEMS(leat_value *, __VA_ARGS__))

/* `name` is static, or NULL for one made from the scope. `op` is spelt as in a text graph.
 * `attributes` is NULL, or ends with one that has no name; their strings are static. */
leat_value *leat_net_node(leat_net *net, const char *name, const char *op,
                          const leat_attribute *attributes, leat_value *const *inputs,
                          size_t input_count);

/* The same value under a name by which users may choose it. */
leat_value *leat_net_name(leat_net *net, const char *name, leat_value *x);

/* The size of its last axis, which is fixed; 1 for NULL. */
int64_t leat_width_of(const leat_value *x);

/* ---- Constants ---- */

/* Vectors, which are copied; and scalars. */
#define LEAT_SIZES(net, ...) leat_net_vector(net, LEAT_INT64, LEAT_ITEMS(int64_t, __VA_ARGS__))
leat_value *leat_net_vector(leat_net *net, leat_dtype dtype, const void *items, size_t count);
leat_value *leat_net_integer(leat_net *net, int64_t number);
leat_value *leat_net_float(leat_net *net, float number);

/* ---- Inputs and outputs ---- */

leat_dim leat_net_symbol(leat_net *net, const char *name);
leat_value *leat_net_input(leat_net *net, const char *name, leat_type type);

/* Under the name that it has been given. Accepts NULL, for one that the checkpoint lacks. */
void leat_net_output(leat_net *net, leat_value *x);

#endif
