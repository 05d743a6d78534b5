/* A sealed graph, for Graphviz. A stream is drawn as its stages, not as the tasks made of them. */
#include "sched/graph/taskgraph.h"

#include <inttypes.h>

static const char *shape_of(const leat_task_spec *spec, const leat_task_note *note) {
    switch (spec->kind) {
    case LEAT_TASK_RANGE:
        return "box3d";
    case LEAT_TASK_ASYNC:
        return note->inner ? "folder" : "ellipse";
    case LEAT_TASK_ACQUIRE:
    case LEAT_TASK_RELEASE:
        return "hexagon";
    case LEAT_TASK_STAGE:
        return note->is_serial ? "box" : "box3d";
    default:
        return "box";
    }
}

static void write_task(leat_text *text, const leat_task_table *tasks, size_t position) {
    const leat_task_note *note = &tasks->notes[position];
    leat_text_append(text, "  task%" PRIu32 " [shape=%s, label=\"", note->id,
                     shape_of(&tasks->specs[position], note));
    if (note->name)
        leat_text_escape(text, note->name, LEAT_DIALECT_DOT);
    else
        leat_text_append(text, "task %" PRIu32, note->id);
    leat_text_append(text, "\"];\n");
}

/* Only those that go forward to a task before `end`. */
static void write_edges(leat_text *text, const leat_task_table *tasks, size_t position,
                        size_t end) {
    const leat_task_spec *spec = &tasks->specs[position];
    for (size_t i = 0; i < spec->successor_count; i++) {
        size_t target = tasks->successors[spec->first_successor + i].task;
        if (target > position && target < end)
            leat_text_append(text, "  task%" PRIu32 " -> task%" PRIu32 ";\n",
                             tasks->notes[position].id, tasks->notes[target].id);
    }
}

leat_status leat_taskgraph_dot(const leat_taskgraph *graph, char **text, leat_error *error) {
    *text = NULL;
    LEAT_TRY(leat_taskgraph_check(graph, error));

    size_t first = LEAT_ENTRY_TASK + 1;
    size_t end = graph->slot_count > 0 ? first + graph->stage_count : graph->tasks.count;
    leat_text dot = {0};
    leat_text_append(&dot, "digraph tasks {\n");
    for (size_t position = first; position < end; position++) {
        write_task(&dot, &graph->tasks, position);
        write_edges(&dot, &graph->tasks, position, end);
    }
    leat_text_append(&dot, "}\n");
    return leat_text_finish(&dot, text, error);
}
