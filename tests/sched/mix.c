#include "tests/sched/mix.h"

#include <sched.h>
#include <stdlib.h>

#define TRY(call)                                                                                  \
    do {                                                                                           \
        leat_status tried = (call);                                                                \
        if (tried != LEAT_OK)                                                                      \
            return tried;                                                                          \
    } while (0)

enum {
    MOST_PARTS = 5,
    MOST_NODES = 200,
    CHAIN_LENGTH = 70 /* enough for two grafts */
};

typedef struct mix mix;
typedef struct node node;

/* Has the node's parts run, each once. */
typedef leat_status way_fn(leat_task *task, node *self);

struct node {
    mix *whole;
    way_fn *way;
    uint64_t seed, value;
    node *parts;
    size_t part_count;
    size_t step; /* the way's own */
    leat_semaphore *semaphore;
    size_t guarded_count; /* under that */
};

struct mix {
    node nodes[MOST_NODES];
    size_t count;
    node *culprit; /* that cancels or fails, or NULL */
    mix_plan plan;
    leat_cancel_token *token;
};

static uint64_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state >> 33;
}

static uint64_t value_of(const node *self, uint64_t (*of_part)(const node *)) {
    uint64_t value = self->seed;
    for (size_t i = 0; i < self->part_count; i++)
        value = value * 31 + of_part(&self->parts[i]);
    return value;
}

static uint64_t computed(const node *self) {
    return self->value;
}

static uint64_t expected(const node *self) {
    return value_of(self, expected);
}

static leat_status run_node(leat_task *task, void *context) {
    node *self = context;
    if (self == self->whole->culprit && self->whole->plan.ending == MIX_IS_CANCELLED)
        leat_cancel_token_cancel(self->whole->token);
    else if (self == self->whole->culprit)
        return leat_task_fail(task, LEAT_NOT_FOUND, "the culprit");

    TRY(self->way(task, self));
    self->value += value_of(self, computed);
    return LEAT_OK;
}

static leat_status pass_on(leat_task *task, leat_status status, const leat_error *error) {
    return status == LEAT_OK ? LEAT_OK : leat_task_fail(task, status, "%s", error->message);
}

static leat_run_options options_of(const node *self) {
    return (leat_run_options){.size = sizeof(leat_run_options),
                              .priority = (leat_priority)(self->seed % 3) - 1,
                              .keep_going = self->whole->plan.ending == MIX_KEEPS_GOING,
                              .always_shared = self->seed % 2,
                              .cancel_token = self->whole->token};
}

/* ---- Children ---- */

static leat_status spawn_parts(leat_task *task, void *context) {
    node *self = context;
    for (size_t i = 0; i < self->part_count; i++)
        leat_task_spawn(task, "part", run_node, &self->parts[i]);
    return LEAT_OK;
}

static leat_status by_children(leat_task *task, node *self) {
    spawn_parts(task, self);
    return leat_task_await_children(task);
}

static leat_status spawn_next_link(leat_task *task, void *context) {
    node *self = context;
    leat_task_spawn(task, "link", ++self->step < CHAIN_LENGTH ? spawn_next_link : spawn_parts,
                    self);
    return LEAT_OK;
}

static leat_status by_a_chain(leat_task *task, node *self) {
    spawn_next_link(task, self);
    return leat_task_await_children(task);
}

typedef struct member {
    leat_task_group *group;
    node *part, *end;
} member;

/* Each member adds the next to the group. */
static leat_status be_member(leat_task *task, void *context) {
    static const leat_closure_type type = {sizeof(member), be_member, NULL, NULL};
    member next = *(member *)context;
    node *part = next.part++;
    if (next.part < next.end)
        leat_task_group_spawn_closure(next.group, "member", &type, &next);
    return run_node(task, part);
}

static leat_status by_a_group(leat_task *task, node *self) {
    leat_error error;
    member first = {NULL, self->parts, self->parts + self->part_count};
    TRY(pass_on(task, leat_task_group_create(NULL, &first.group, &error), &error));
    if (self->part_count > 0)
        leat_task_group_spawn(first.group, "member", be_member, &first);

    leat_status status = leat_task_group_wait(first.group, &error);
    leat_task_group_destroy(first.group);
    return pass_on(task, status, &error);
}

static leat_status by_blocking(leat_task *task, node *self) {
    leat_task_begin_blocking(task);
    sched_yield();
    spawn_parts(task, self);
    if (self->seed % 2)
        leat_task_end_blocking(task);
    return leat_task_await_children(task);
}

/* ---- Submitted tasks ---- */

static leat_status take_step(leat_task *task, void *context) {
    node *self = context;
    return run_node(task, &self->parts[self->step++]);
}

static leat_status spawn_step(leat_task *task, void *context) {
    leat_task_spawn(task, "step", take_step, context);
    return LEAT_OK;
}

/* In a row: each writes the node, or follows all those before it. A join comes last. */
static leat_status by_submitting(leat_task *task, node *self) {
    leat_run *runs[MOST_PARTS + 1] = {0};
    const void *object = self;
    leat_run_options options = options_of(self);
    leat_error error;
    leat_status status = LEAT_OK;

    for (size_t i = 0; status == LEAT_OK && i <= self->part_count; i++) {
        leat_task_fn *step = i % 2 ? spawn_step : take_step;
        bool is_join = i == self->part_count, by_object = self->seed / 2 % 2;
        leat_dependencies dependencies = {
            sizeof dependencies, runs,    by_object ? 0 : i,    &object,
            by_object,           &object, by_object && !is_join};
        status = leat_pool_submit_after(leat_task_pool(task), "step", is_join ? NULL : step, self,
                                        &dependencies, &options, &runs[i], &error);
    }
    if (status == LEAT_OK)
        status = leat_run_wait(runs[self->part_count], &error);
    for (size_t i = self->part_count + 1; i-- > 0;)
        leat_run_destroy(runs[i]);
    return pass_on(task, status, &error);
}

/* ---- Graphs ---- */

typedef void build_fn(leat_taskgraph *graph, node *self, const leat_taskgraph *body);

static leat_status run_built(leat_task *task, node *self, build_fn *build) {
    leat_taskgraph *graph = NULL, *body;
    leat_run_options options = options_of(self);
    leat_error error;
    leat_status status = leat_taskgraph_create(&body, &error);
    if (status == LEAT_OK) {
        leat_taskgraph_add(body, "step", take_step, self);
        status = leat_taskgraph_seal(body, &error);
    }
    if (status == LEAT_OK)
        status = leat_taskgraph_create(&graph, &error);
    if (status == LEAT_OK) {
        build(graph, self, body);
        status = leat_taskgraph_seal(graph, &error);
    }
    if (status == LEAT_OK)
        status = leat_taskgraph_run(graph, leat_task_pool(task), &options, &error);

    leat_taskgraph_destroy(graph);
    leat_taskgraph_destroy(body);
    return pass_on(task, status, &error);
}

static leat_status has_steps_left(leat_task *task, void *context, size_t lap_count, bool *goes_on) {
    const node *self = context;
    *goes_on = lap_count < self->part_count;
    return lap_count == self->step ? LEAT_OK : leat_task_fail(task, LEAT_MALFORMED, "a lost lap");
}

static void build_loop(leat_taskgraph *graph, node *self, const leat_taskgraph *body) {
    leat_taskgraph_add_loop(graph, "loop", body, has_steps_left, self);
}

static leat_status count_guarded(leat_task *task, void *keeper) {
    size_t *count = &((node *)keeper)->guarded_count, before = *count;
    sched_yield();
    return ++*count == before + 1 ? LEAT_OK : leat_task_fail(task, LEAT_MALFORMED, "two at once");
}

/* Beside each part, and after it too, two tasks in a row hold a semaphore's one unit.
 */
static void build_guarded(leat_taskgraph *graph, node *self, const leat_taskgraph *body) {
    node *keeper = self->whole->plan.shares_semaphore ? self->whole->nodes : self;
    (void)body;
    for (size_t i = 0; i < self->part_count; i++) {
        leat_task_id part = leat_taskgraph_add(graph, "part", run_node, &self->parts[i]);
        leat_task_id first = leat_taskgraph_add(graph, "first", count_guarded, keeper);
        leat_task_id last = leat_taskgraph_add(graph, "last", count_guarded, keeper);
        leat_taskgraph_precede(graph, first, last);
        if (i % 2)
            leat_taskgraph_precede(graph, part, first);
        leat_taskgraph_acquires(graph, first, keeper->semaphore);
        leat_taskgraph_releases(graph, last, keeper->semaphore);
    }
}

static leat_status finish(leat_task *task, void *completion) {
    (void)task;
    leat_completion_finish(completion, LEAT_OK, NULL);
    return LEAT_OK;
}

static void note_stop(void *context) {
    ((node *)context)->step++;
}

/* Another thread may be the one that finishes it. */
static leat_status start_async(leat_task *task, void *context, leat_completion *completion) {
    leat_run *run;
    leat_error error;
    leat_completion_on_stop(completion, note_stop, context);
    TRY(pass_on(
        task, leat_pool_submit(leat_task_pool(task), NULL, finish, completion, NULL, &run, &error),
        &error));
    leat_run_destroy(run);
    return LEAT_OK;
}

static leat_status check_parts(leat_task *task, void *context) {
    const node *self = context;
    bool is_right = value_of(self, computed) == expected(self);
    return is_right ? LEAT_OK : leat_task_fail(task, LEAT_MALFORMED, "a task came too early");
}

/* A task returns before its children, and its successor needs their results. */
static void build_deferred(leat_taskgraph *graph, node *self, const leat_taskgraph *body) {
    leat_task_id start = leat_taskgraph_add_async(graph, "start", start_async, self);
    leat_task_id spawner = leat_taskgraph_add(graph, "spawner", spawn_parts, self);
    leat_task_id join = leat_taskgraph_add_join(graph, "join");
    (void)body;
    leat_taskgraph_precede(graph, start, join);
    leat_taskgraph_precede(graph, spawner, join);
    leat_taskgraph_precede(graph, join, leat_taskgraph_add(graph, "check", check_parts, self));
    leat_taskgraph_set_priority(graph, spawner, (leat_priority)(self->seed / 3 % 3) - 1);
}

static leat_status count_step(leat_task *task, void *context) {
    (void)task;
    ((node *)context)->step++;
    return LEAT_OK;
}

static leat_status count_parts(leat_task *task, void *context, size_t *tile_count) {
    node *self = context;
    *tile_count = self->part_count;
    leat_task_spawn(task, "step", count_step, self);
    return LEAT_OK;
}

static leat_status spawn_tiles(leat_task *task, void *context, size_t begin, size_t end) {
    node *self = context;
    for (size_t i = begin; i < end; i++)
        leat_task_spawn(task, "tile", run_node, &self->parts[i]);
    return self->step == 1 ? LEAT_OK
                           : leat_task_fail(task, LEAT_MALFORMED, "a tile came too early");
}

static leat_status finish_and_spawn(leat_task *task, void *context, leat_completion *completion) {
    leat_completion_finish(completion, LEAT_OK, NULL);
    return spawn_next_link(task, context);
}

/* The same for the calls of a range, or of an asynchronous task. */
static void build_leaving(leat_taskgraph *graph, node *self, const leat_taskgraph *body) {
    leat_task_id first =
        self->seed / 2 % 2
            ? leat_taskgraph_add_range(graph, "range", count_parts, spawn_tiles, self)
            : leat_taskgraph_add_async(graph, "async", finish_and_spawn, self);
    (void)body;
    leat_taskgraph_precede(graph, first, leat_taskgraph_add(graph, "check", check_parts, self));
}

static leat_status by_calls_that_leave(leat_task *task, node *self) {
    return run_built(task, self, build_leaving);
}

static leat_status by_a_loop(leat_task *task, node *self) {
    return run_built(task, self, build_loop);
}

static leat_status by_a_guarded_graph(leat_task *task, node *self) {
    return run_built(task, self, build_guarded);
}

static leat_status by_a_deferred_task(leat_task *task, node *self) {
    return run_built(task, self, build_deferred);
}

/* ---- Streams, whose stages leave their work to children ---- */

static leat_status spawn_item(leat_task *task, void *context, size_t index, size_t slot) {
    node *self = context;
    (void)slot;
    if (index == self->part_count)
        return LEAT_END;
    leat_task_spawn(task, "item", run_node, &self->parts[index]);
    return LEAT_OK;
}

static leat_status check_item(leat_task *task, void *context, size_t index, size_t slot) {
    node *self = context;
    (void)slot;
    if (self->step != index || self->parts[index].value != expected(&self->parts[index]))
        return leat_task_fail(task, LEAT_MALFORMED, "a stage came too early");
    leat_task_spawn(task, "step", count_step, self);
    return LEAT_OK;
}

static leat_status by_a_stream(leat_task *task, node *self) {
    leat_taskgraph *stream;
    leat_run_options options = options_of(self);
    leat_error error;
    TRY(pass_on(task, leat_taskgraph_create_stream(1 + self->seed / 2 % 3, &stream, &error),
                &error));
    leat_taskgraph_add_stage(stream, "source", LEAT_STAGE_SERIAL, spawn_item, self);
    leat_taskgraph_add_stage(stream, "check", LEAT_STAGE_SERIAL, check_item, self);

    leat_status status = leat_taskgraph_seal(stream, &error);
    if (status == LEAT_OK)
        status = leat_taskgraph_run(stream, leat_task_pool(task), &options, &error);
    leat_taskgraph_destroy(stream);
    return pass_on(task, status, &error);
}

/* ---- Reductions: of how many parts have run ---- */

static leat_status fold_parts(leat_task *task, void *context, size_t begin, size_t end,
                              void *count) {
    for (size_t i = begin; i < end; i++)
        TRY(run_node(task, &((node *)context)->parts[i]));
    *(size_t *)count += end - begin;
    return LEAT_OK;
}

static leat_status add_counts(leat_task *task, void *context, void *count, const void *next) {
    (void)task, (void)context;
    *(size_t *)count += *(const size_t *)next;
    return LEAT_OK;
}

static leat_status check_count(leat_task *task, void *context, size_t begin, size_t end,
                               void *count) {
    const node *part = &((node *)context)->parts[begin];
    bool is_right = *(size_t *)count == begin && end > begin && part->value == expected(part);
    return is_right ? LEAT_OK : leat_task_fail(task, LEAT_MALFORMED, "a wrong block");
}

static leat_status by_a_reduction(leat_task *task, node *self) {
    size_t none = 0, count = 0;
    leat_reduction reduction = {sizeof reduction, sizeof none, &none, fold_parts,
                                add_counts,       self,        0};
    leat_pool *pool = leat_task_pool(task);
    leat_error error;
    leat_status status = self->seed % 2
                             ? leat_parallel_reduce(pool, "reduce", self->part_count, &reduction,
                                                    &count, NULL, &error)
                             : leat_parallel_scan(pool, "scan", self->part_count, &reduction,
                                                  check_count, &count, NULL, &error);
    TRY(pass_on(task, status, &error));
    return count == self->part_count ? LEAT_OK
                                     : leat_task_fail(task, LEAT_MALFORMED, "a wrong sum");
}

/* ---- The whole ---- */

static void grow(mix *whole, uint64_t seed) {
    static way_fn *const ways[] = {by_children,    by_a_chain,         by_a_group,
                                   by_blocking,    by_submitting,      by_a_loop,
                                   by_a_reduction, by_a_guarded_graph, by_a_deferred_task,
                                   by_a_stream,    by_calls_that_leave};
    whole->count = 1;
    for (size_t i = 0; i < whole->count; i++) {
        size_t part_count = next_random(&seed) % MOST_PARTS + (i < MOST_PARTS);
        if (whole->count + part_count > MOST_NODES)
            part_count = 0;

        way_fn *way = ways[next_random(&seed) % (sizeof ways / sizeof *ways)];
        whole->nodes[i] = (node){whole, way, next_random(&seed),
                                 .parts = whole->nodes + whole->count, .part_count = part_count};
        whole->count += part_count;
    }
    if (whole->plan.ending != MIX_SUCCEEDS)
        whole->culprit = &whole->nodes[next_random(&seed) % whole->count];
}

static leat_status run_root(leat_task *task, void *root, size_t begin, size_t end) {
    (void)begin, (void)end;
    return run_node(task, root);
}

static leat_status run_and_judge(leat_pool *pool, mix *whole, leat_error *error) {
    static const leat_status due[] = {LEAT_OK, LEAT_CANCELLED, LEAT_NOT_FOUND, LEAT_NOT_FOUND};
    leat_run_options options = options_of(whole->nodes);
    leat_status status = leat_parallel_for(pool, "mix", 1, run_root, whole->nodes, &options, error);

    for (const node *each = whole->nodes; each < whole->nodes + whole->count; each++)
        if (each->semaphore && leat_semaphore_free_count(each->semaphore) != 1)
            return leat_error_set(error, LEAT_MALFORMED, "a semaphore's unit was lost");
    if (status == LEAT_OK && (whole->culprit || whole->nodes->value != expected(whole->nodes)))
        return leat_error_set(error, LEAT_MALFORMED, "the mix succeeded with a wrong result");
    return status == due[whole->plan.ending] ? LEAT_OK : status;
}

leat_status mix_run(leat_pool *pool, mix_plan plan, leat_error *error) {
    mix *whole = calloc(1, sizeof *whole);
    if (!whole)
        return leat_error_set(error, LEAT_OUT_OF_MEMORY, "out of memory");
    whole->plan = plan;
    grow(whole, plan.seed);

    leat_status status = leat_cancel_token_create(&whole->token, error);
    for (size_t i = 0; status == LEAT_OK && i < whole->count; i++)
        if (i == 0 || whole->nodes[i].way == by_a_guarded_graph)
            status = leat_semaphore_create(1, &whole->nodes[i].semaphore, error);
    if (status == LEAT_OK)
        status = run_and_judge(pool, whole, error);

    for (size_t i = 0; i < whole->count; i++)
        leat_semaphore_destroy(whole->nodes[i].semaphore);
    leat_cancel_token_destroy(whole->token);
    free(whole);
    return status;
}
