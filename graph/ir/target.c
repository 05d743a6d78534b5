#include "graph/ir/target.h"

#include "kernels/tvm/tvm.h"

#include <stdlib.h>
#include <string.h>

/* ---- Stand-ins ---- */

static leat_status know_nothing(leat_inference *node) {
    (void)node;
    return LEAT_OK;
}

/* A TVM function that the user has provided gets an operator; any other name, a stand-in. */
static leat_op describe_target(const leat_registry *registry, const char *target) {
    static const char prefix[] = LEAT_TVM_DOMAIN ".";
    if (strncmp(target, prefix, strlen(prefix)) == 0) {
        const char *function = target + strlen(prefix);
        leat_op op = leat_tvm_operator(function, leat_tvm_find(registry, function));
        if (op.run || leat_registry_kernel_for(registry, &op))
            return op;
    }
    return (leat_op){.name = target,
                     .max_inputs = LEAT_ANY_COUNT,
                     .max_outputs = LEAT_ANY_COUNT,
                     .facts = LEAT_OP_STAND_IN,
                     .configure = leat_configure_anyhow,
                     .shape = know_nothing};
}

static const leat_op *find_stand_in(leat_graph *graph, const char *target) {
    size_t length = strlen(target);
    leat_op *op = leat_table_find(&graph->stand_ins, target, length);
    const char *kept = op ? NULL : leat_region_string(&graph->region, target, length);
    if (!kept)
        return op;

    leat_op made = describe_target(graph->registry, kept);
    op = leat_region_copy(&graph->region, &made, 1, sizeof made);
    return op && leat_table_put(&graph->stand_ins, kept, length, op) ? op : NULL;
}

bool leat_node_stands_for(const leat_node *node, const char *name) {
    static const char prefix[] = "torch.ops.";
    if (!node || !(node->op->facts & LEAT_OP_STAND_IN))
        return false;

    const char *target = node->op->name;
    if (strncmp(target, prefix, strlen(prefix)) == 0)
        target += strlen(prefix);
    size_t length = strlen(name);
    return strncmp(target, name, length) == 0 && (!target[length] || target[length] == '.');
}

/* ---- Names ---- */

/* Cuts `target` to pieces. */
static void find_operator(const leat_graph *graph, char *target, leat_node_spec *spec) {
    char *dot = strrchr(target, '.');
    size_t digit_count = dot ? strspn(dot + 1, "0123456789") : 0;
    if (digit_count > 0 && digit_count < 4 && !dot[1 + digit_count]) {
        spec->opset = (int)strtol(dot + 1, NULL, 10);
        *dot = '\0';
        dot = strrchr(target, '.');
    }

    if (dot)
        *dot = '\0';
    const char *domain = !dot || strcmp(target, "ai.onnx") == 0 ? "" : target;
    if (domain[0] || (spec->opset >= LEAT_OLDEST_OPSET && spec->opset <= LEAT_NEWEST_OPSET))
        spec->op = leat_registry_find(graph->registry, domain, dot ? dot + 1 : target, spec->opset);
}

leat_status leat_resolve_target(leat_graph *graph, const char *target, leat_node_spec *spec,
                                leat_error *error) {
    leat_phrase pieces = {0}; /* a longer name is cut short, and so is not found */
    leat_phrase_append(&pieces, "%s", target);
    spec->op = NULL;
    spec->opset = LEAT_DEFAULT_OPSET;
    find_operator(graph, pieces.chars, spec);

    if (!spec->op)
        spec->op = find_stand_in(graph, target);
    return spec->op ? LEAT_OK : leat_out_of_memory(error);
}

void leat_append_target(leat_text *text, const leat_node *node) {
    const leat_op *op = node->op;
    if (op->domain && op->domain[0])
        leat_text_append(text, "%s.", op->domain);
    leat_text_append(text, "%s", op->name);
    if (node->opset != LEAT_DEFAULT_OPSET && !(op->facts & LEAT_OP_STAND_IN))
        leat_text_append(text, ".%d", node->opset);
}
