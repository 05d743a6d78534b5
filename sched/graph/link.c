/* From a builder's list of edges to sorted tasks with flat successor arrays. */
#include "sched/graph/taskgraph.h"

#include "base/alloc.h"

enum {
    MOST_NAMES_IN_CYCLE = 16
};

/* What sorting knows of a task, by the builder's number. */
typedef struct vertex {
    uint32_t predecessor_count;
    uint32_t unsorted_count; /* of its predecessors */
    uint32_t position;       /* once it is sorted */
    leat_task_id link; /* the last predecessor counted; the next ready task; the next on a cycle */
    bool has_predecessor;
} vertex;

/* Gives each task without a predecessor an edge from the entry, which comes last for now. */
static leat_status add_entry(leat_taskgraph *graph, const vertex *vertices) {
    leat_task_id entry = leat_taskgraph_append(graph, (leat_task_spec){.kind = LEAT_TASK_ENTRY},
                                               (leat_task_note){0});
    LEAT_TRY(graph->failure.status);

    for (leat_task_id id = 0; id < entry; id++)
        if (!vertices[id].has_predecessor)
            leat_taskgraph_precede(graph, entry, id);
    return graph->failure.status;
}

/* A counting sort of the edges' targets by their source. */
static void group_targets(leat_taskgraph *graph, leat_task_id *targets) {
    leat_task_spec *specs = graph->tasks.specs;
    for (size_t i = 0; i < graph->edges.count; i++)
        specs[graph->edges.items[i].before].successor_count++;

    uint32_t end = 0;
    for (size_t id = 0; id < graph->tasks.count; id++) {
        end += specs[id].successor_count;
        specs[id].first_successor = end;
    }

    for (size_t i = graph->edges.count; i-- > 0;) {
        leat_task_edge edge = graph->edges.items[i];
        targets[--specs[edge.before].first_successor] = edge.after;
    }
}

/* Drops edges that repeat, as inferred ones often do. */
static void count_predecessors(leat_taskgraph *graph, leat_task_id *targets, vertex *vertices) {
    for (leat_task_id id = 0; id < graph->tasks.count; id++) {
        leat_task_spec *spec = &graph->tasks.specs[id];
        leat_task_id *own = &targets[spec->first_successor];
        uint32_t kept_count = 0;

        for (size_t i = 0; i < spec->successor_count; i++) {
            vertex *target = &vertices[own[i]];
            if (target->predecessor_count > 0 && target->link == id)
                continue;
            target->link = id;
            target->unsorted_count = ++target->predecessor_count;
            own[kept_count++] = own[i];
        }
        spec->successor_count = kept_count;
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
static bool sort(const leat_taskgraph *graph, const leat_task_id *targets, vertex *vertices) {
    leat_task_id stack = LEAT_NO_TASK;
    push_if_ready(vertices, &stack, (leat_task_id)graph->tasks.count - 1);

    uint32_t position = LEAT_ENTRY_TASK;
    while (stack != LEAT_NO_TASK) {
        const leat_task_spec *spec = &graph->tasks.specs[stack];
        vertices[stack].position = position++;
        stack = vertices[stack].link;

        for (size_t i = spec->successor_count; i-- > 0;) {
            leat_task_id id = targets[spec->first_successor + i];
            vertices[id].unsorted_count--;
            push_if_ready(vertices, &stack, id);
        }
    }
    return position == graph->tasks.count;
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
    for (size_t step = 0; step < graph->tasks.count; step++)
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
            leat_text_append(&text, "%s -> ", leat_task_label(&graph->tasks.notes[id]).chars);
    if (length > MOST_NAMES_IN_CYCLE)
        leat_text_append(&text, "(%zu more) -> ", length - MOST_NAMES_IN_CYCLE);

    char *path;
    LEAT_TRY(leat_text_finish(&text, &path, error));
    leat_error_set(error, LEAT_MALFORMED, "the tasks form a cycle: %s%s", path,
                   leat_task_label(&graph->tasks.notes[first]).chars);
    leat_free(path);
    return LEAT_MALFORMED;
}

/* The successor arrays follow each other in the tasks' order, so a run reads both forwards. */
static leat_status renumber(leat_taskgraph *graph, const leat_task_id *targets,
                            const vertex *vertices, leat_error *error) {
    leat_task_table sorted;
    LEAT_TRY(leat_task_table_init(&sorted, graph->tasks.count, graph->edges.count, error));
    for (size_t id = 0; id < sorted.count; id++) {
        sorted.specs[vertices[id].position] = graph->tasks.specs[id];
        sorted.notes[vertices[id].position] = graph->tasks.notes[id];
    }

    uint32_t edge_count = 0;
    for (leat_task_spec *spec = sorted.specs; spec < sorted.specs + sorted.count; spec++) {
        const leat_task_id *own = &targets[spec->first_successor];
        spec->first_successor = edge_count;
        for (size_t i = 0; i < spec->successor_count; i++)
            sorted.successors[edge_count++] =
                (leat_successor){vertices[own[i]].position, vertices[own[i]].predecessor_count};
    }

    leat_task_table_deinit(&graph->tasks);
    graph->tasks = sorted;
    return LEAT_OK;
}

static leat_status link_vertices(leat_taskgraph *graph, vertex *vertices, leat_error *error) {
    for (size_t i = 0; i < graph->edges.count; i++)
        vertices[graph->edges.items[i].after].has_predecessor = true;
    LEAT_TRY(add_entry(graph, vertices));

    leat_task_id *targets = leat_alloc(graph->edges.count, sizeof *targets);
    if (!targets)
        return leat_out_of_memory(error);

    group_targets(graph, targets);
    count_predecessors(graph, targets, vertices);
    leat_status status = sort(graph, targets, vertices) ? renumber(graph, targets, vertices, error)
                                                        : fail_with_cycle(graph, vertices, error);
    leat_free(targets);
    return status;
}

leat_status leat_taskgraph_link(leat_taskgraph *graph, leat_error *error) {
    vertex *vertices = leat_alloc(graph->tasks.count + 1, sizeof *vertices);
    leat_status status =
        vertices ? link_vertices(graph, vertices, error) : leat_out_of_memory(error);
    leat_free(vertices);
    return status;
}
