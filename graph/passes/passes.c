#include "graph/passes/passes.h"

#include "graph/passes/prune.h"

/* The rules of one sweep feed each other: a folded shape shows that the next Reshape does nothing.
 * A sweep does not visit the nodes that it adds, which is why tidying comes round again. */
static leat_rule *const sweeps[][3] = {
    {leat_lower_aten},    {leat_fold, leat_simplify}, {leat_fuse_norm, leat_fuse_activation},
    {leat_lower},         {leat_choose_layout},       {leat_fold, leat_simplify},
    {leat_fuse_epilogue},
};

leat_status leat_optimise(leat_graph *graph, const leat_cpu *cpu, leat_error *error) {
    leat_prune(graph);
    for (size_t i = 0; i < LEAT_COUNT_OF(sweeps); i++) {
        LEAT_TRY(leat_sweep(graph, sweeps[i], cpu, error));
        leat_prune(graph);
    }
    return LEAT_OK;
}
