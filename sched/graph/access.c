/* Edges from declared reads and writes: at most two for each declaration. */
#include "sched/graph/taskgraph.h"

#include <stdlib.h>

/* By object, then by task, with a task's write before its read. */
static int compare(const void *left, const void *right) {
    const leat_task_access *a = left, *b = right;
    if (a->object != b->object)
        return a->object < b->object ? -1 : 1;
    if (a->task != b->task)
        return a->task < b->task ? -1 : 1;
    return b->writes - a->writes;
}

static void order(leat_taskgraph *graph, const leat_task_access *before,
                  const leat_task_access *after) {
    if (before->task != after->task)
        leat_taskgraph_precede(graph, before->task, after->task);
}

/* A reader follows the last writer. A writer follows the readers since then, or else that writer.
 */
static void order_uses(leat_taskgraph *graph, const leat_task_access *first,
                       const leat_task_access *end) {
    const leat_task_access *writer = NULL;
    for (const leat_task_access *use = first; use < end; use++) {
        const leat_task_access *readers = writer ? writer + 1 : first;
        if (writer && (!use->writes || readers == use))
            order(graph, writer, use);
        if (!use->writes)
            continue;

        for (; readers < use; readers++)
            order(graph, readers, use);
        writer = use;
    }
}

void leat_taskgraph_infer_edges(leat_taskgraph *graph) {
    leat_task_access *accesses = graph->accesses.items;
    size_t count = graph->accesses.count;
    if (count > 0)
        qsort(accesses, count, sizeof *accesses, compare);

    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && accesses[end].object == accesses[first].object)
            end++;
        order_uses(graph, &accesses[first], &accesses[end]);
    }
}
