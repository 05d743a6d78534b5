/* The arguments of a node that stands in for one of PyTorch's operators.
 *
 * A text graph names them. Without names, as from the builder or printed as _0 and _1, inputs are
 * taken in the order of the schema. All of these keep a failure in the editor, and then give 0 or
 * NULL. */
#ifndef LEAT_GRAPH_PASSES_EXPAND_ATEN_ARGUMENTS_H
#define LEAT_GRAPH_PASSES_EXPAND_ATEN_ARGUMENTS_H

#include "graph/passes/editor.h"

enum {
    LEAT_MOST_ATEN_PARAMETERS = 6
};

typedef struct leat_aten_call {
    leat_editor *editor;
    const leat_node *node;
    const char *const *parameters; /* the schema's names */

    /* By parameter: a value, or a literal and maybe its text, or neither. */
    leat_value *values[LEAT_MOST_ATEN_PARAMETERS];
    const leat_attribute *literals[LEAT_MOST_ATEN_PARAMETERS];
    const char *spellings[LEAT_MOST_ATEN_PARAMETERS];
} leat_aten_call;

/* Sorts the node's arguments by `call->parameters`, and refuses any that is not among them. */
void leat_aten_sort(leat_aten_call *call);

/* Gives NULL, for a lowering to return. */
leat_value *leat_aten_refuse(leat_aten_call *call, const char *format, ...) LEAT_PRINTF(2, 3);

static inline bool leat_aten_has(const leat_aten_call *call, size_t parameter) {
    return call->values[parameter] || call->literals[parameter];
}

/* Each of these is required. A tensor's element type and rank are known. */
leat_value *leat_aten_tensor(leat_aten_call *call, size_t parameter);
const leat_node *leat_aten_list(leat_aten_call *call, size_t parameter); /* its prim.ListPack */
int64_t leat_aten_int(leat_aten_call *call, size_t parameter);
double leat_aten_number(leat_aten_call *call, size_t parameter);
leat_ints leat_aten_ints(leat_aten_call *call, size_t parameter);
const char *leat_aten_string(leat_aten_call *call, size_t parameter);

#endif
