/* From a builder's list of edges to sorted tasks with flat successor arrays. */
#include "sched/taskgraph.h"

#include "base/alloc.h"

enum {
    MOST_NAMES_IN_CYCLE = 16
};

/* What sorting knows of a task, by the builder's number. */
typedef struct vertex {
    uint32_t predecessor_count;
    uint32_t unsorted_count; /* of its predecessors */
    uint32_t position;       /* once it is sorted */
    leat_task_id link;       /* the next on the stack of ready tasks, or on a cycle */
} vertex;

/* A counting sort of the edges by their source. */
static void group_successors(leat_taskgraph *graph, vertex *vertices) {
    for (size_t i = 0; i < graph->edges.count; i++) {
        graph->tasks[graph->edges.items[i].before].successor_count++;
        vertices[graph->edges.items[i].after].predecessor_count++;
    }

    uint32_t end = 0;
    for (size_t id = 0; id < graph->task_count; id++) {
        end += graph->tasks[id].successor_count;
        graph->tasks[id].first_successor = end;
        vertices[id].unsorted_count = vertices[id].predecessor_count;
        graph->root_count += vertices[id].predecessor_count == 0;
    }

    for (size_t i = graph->edges.count; i-- > 0;) {
        leat_task_edge edge = graph->edges.items[i];
        graph->successors[--graph->tasks[edge.before].first_successor] =
            (leat_successor){edge.after, vertices[edge.after].predecessor_count};
    }
}

static void push_if_ready(vertex *vertices, leat_task_id *stack, leat_task_id id) {
    if (vertices[id].unsorted_count > 0)
        return;
    vertices[id].link = *stack;
    *stack = id;
}

/* Gives positions depth first, so that a task tends to follow the one whose results it reads.
 * False if some get none, because they lie on a cycle or behind one. */
static bool sort(const leat_taskgraph *graph, vertex *vertices) {
    leat_task_id stack = LEAT_NO_TASK;
    for (size_t id = graph->task_count; id-- > 0;)
        push_if_ready(vertices, &stack, (leat_task_id)id);

    uint32_t position = 0;
    while (stack != LEAT_NO_TASK) {
        const leat_task_spec *spec = &graph->tasks[stack];
        vertices[stack].position = position++;
        stack = vertices[stack].link;

        for (size_t i = spec->successor_count; i-- > 0;) {
            leat_task_id id = graph->successors[spec->first_successor + i].task;
            vertices[id].unsorted_count--;
            push_if_ready(vertices, &stack, id);
        }
    }
    return position == graph->task_count;
}

/* Every unsorted task has an unsorted predecessor, so a long enough walk backwards ends on a cycle.
 * Gives its first task, and leaves each task on it linked to the next. */
static leat_task_id find_cycle(const leat_taskgraph *graph, vertex *vertices) {
    leat_task_id at = 0;
    for (size_t i = 0; i < graph->edges.count; i++) {
        if (vertices[graph->edges.items[i].before].unsorted_count > 0) {
            at = graph->edges.items[i].after;
            vertices[at].link = graph->edges.items[i].before;
        }
    }
    for (size_t step = 0; step < graph->task_count; step++)
        at = vertices[at].link;

    leat_task_id first = at;
    leat_task_id after = at;
    leat_task_id before = vertices[at].link;
    do {
        leat_task_id earlier = vertices[before].link;
        vertices[before].link = after;
        first = before < first ? before : first;
        after = before;
        before = earlier;
    } while (after != at);
    return first;
}

static leat_status fail_with_cycle(const leat_taskgraph *graph, vertex *vertices,
                                   leat_error *error) {
    leat_task_id first = find_cycle(graph, vertices);
    leat_text text = {0};
    size_t length = 0;
    for (leat_task_id id = first; length == 0 || id != first; id = vertices[id].link)
        if (length++ < MOST_NAMES_IN_CYCLE)
            leat_text_append(&text, "%s -> ", leat_task_label(&graph->tasks[id]).chars);
    if (length > MOST_NAMES_IN_CYCLE)
        leat_text_append(&text, "(%zu more) -> ", length - MOST_NAMES_IN_CYCLE);

    char *path;
    LEAT_TRY(leat_text_finish(&text, &path, error));
    leat_error_set(error, LEAT_MALFORMED, "the tasks form a cycle: %s%s", path,
                   leat_task_label(&graph->tasks[first]).chars);
    leat_free(path);
    return LEAT_MALFORMED;
}

static leat_status renumber(leat_taskgraph *graph, const vertex *vertices, leat_error *error) {
    graph->roots = leat_alloc(graph->root_count, sizeof *graph->roots);
    leat_task_spec *sorted = graph->roots ? leat_alloc(graph->task_count, sizeof *sorted) : NULL;
    if (!sorted)
        return leat_out_of_memory(error);

    uint32_t *root = graph->roots;
    for (size_t id = 0; id < graph->task_count; id++) {
        sorted[vertices[id].position] = graph->tasks[id];
        if (vertices[id].predecessor_count == 0)
            *root++ = vertices[id].position;
    }
    for (size_t i = 0; i < graph->edges.count; i++)
        graph->successors[i].task = vertices[graph->successors[i].task].position;

    leat_free(graph->tasks);
    graph->tasks = sorted;
    return LEAT_OK;
}

leat_status leat_taskgraph_link(leat_taskgraph *graph, leat_error *error) {
    graph->successors = leat_alloc(graph->edges.count, sizeof *graph->successors);
    vertex *vertices = graph->successors ? leat_alloc(graph->task_count, sizeof *vertices) : NULL;
    if (!vertices)
        return leat_out_of_memory(error);

    group_successors(graph, vertices);
    leat_status status = sort(graph, vertices) ? renumber(graph, vertices, error)
                                               : fail_with_cycle(graph, vertices, error);
    leat_free(vertices);
    return status;
}
