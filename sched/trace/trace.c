#include "sched/trace/trace.h"

#include "base/clock.h"
#include "base/options.h"
#include "sched/pool/pool.h"
#include "sched/pool/run_state.h"

#include <string.h>
#include <unistd.h>

leat_status leat_trace_create(leat_pool *pool, const leat_trace_options *options,
                              leat_trace **trace, leat_error *error) {
    *trace = NULL;
    leat_trace_options given;
    LEAT_TRY(leat_options_read(&given, sizeof given, options, error));

    leat_trace *made = leat_alloc(1, sizeof *made);
    leat_event_log *logs = leat_alloc_lines(leat_pool_worker_count(pool), sizeof *logs);
    if (!made || !logs) {
        leat_free(logs);
        leat_free(made);
        return leat_out_of_memory(error);
    }

    *made = (leat_trace){.pool = leat_pool_retain(pool),
                         .event_limit = given.event_limit ? given.event_limit : LEAT_TRACE_EVENTS,
                         .origin_ns = leat_now_ns(),
                         .logs = logs};
    *trace = made;
    return LEAT_OK;
}

void leat_trace_destroy(leat_trace *trace) {
    if (!trace)
        return;
    for (size_t i = 0; i < leat_pool_worker_count(trace->pool); i++) {
        leat_free(trace->logs[i].events.items);
        leat_table_deinit(&trace->logs[i].names);
        leat_region_deinit(&trace->logs[i].region);
    }
    leat_pool_destroy(trace->pool);
    leat_free(trace->logs);
    leat_free(trace);
}

/* A graph may be gone before its trace is written. NULL when memory runs out. */
static const char *keep_name(leat_event_log *log, const char *name) {
    size_t length = strlen(name);
    char *kept = leat_table_find(&log->names, name, length);
    if (kept)
        return kept;

    kept = leat_region_string(&log->region, name, length);
    return kept && leat_table_put(&log->names, kept, length, kept) ? kept : NULL;
}

static uint32_t thread_number(void) {
    static _Thread_local uint32_t number;
    if (number == 0)
        number = (uint32_t)gettid();
    return number;
}

static bool try_append(leat_event_log *log, const leat_task_note *note, leat_event event) {
    event.task = note->id;
    event.thread = thread_number();
    event.name = note->name ? keep_name(log, note->name) : NULL;
    return (event.name || !note->name) && LEAT_APPEND(log->events, event);
}

static void record(const leat_seat *seat, const leat_run *run, const leat_task_note *note,
                   leat_event event) {
    const leat_trace *trace = run->options.trace;
    leat_event_log *log = &trace->logs[seat->place->seat];
    if (log->events.count == trace->event_limit || !try_append(log, note, event))
        log->lost_count++;
}

void leat_trace_span(const leat_seat *seat, const leat_run *run, const leat_task_note *note,
                     leat_event_kind kind, uint64_t begin_ns, uint64_t end_ns) {
    record(seat, run, note, (leat_event){.kind = kind, .begin_ns = begin_ns, .end_ns = end_ns});
}

static leat_task_note note_of(leat_item item) {
    if (item.scope->kind != LEAT_SCOPE_GRAPH)
        return (leat_task_note){.name = item.call->name};
    if (item.run->tasks.specs[item.task].kind == LEAT_TASK_ENTRY)
        return (leat_task_note){.name = "(start)", .id = LEAT_NO_TASK};
    return item.run->tasks.notes[item.task];
}

void leat_trace_steal(const leat_seat *seat, leat_item item, size_t victim) {
    leat_task_note note = note_of(item);
    leat_event event = {
        .kind = LEAT_EVENT_STEAL, .begin_ns = leat_now_ns(), .victim = (uint32_t)victim};
    record(seat, item.scope->run, &note, event);
}
