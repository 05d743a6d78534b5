/* Recording a trace. Each seat has its own log, which only its occupant writes. */
#ifndef LEAT_SCHED_TRACE_TRACE_H
#define LEAT_SCHED_TRACE_TRACE_H

#include "base/list.h"
#include "base/region.h"
#include "base/table.h"
#include "sched/graph/taskgraph.h"
#include "sched/pool/seat.h"

typedef enum leat_event_kind {
    LEAT_EVENT_CALL,
    LEAT_EVENT_PENDING, /* an asynchronous task, from its start to its callback */
    LEAT_EVENT_STEAL
} leat_event_kind;

typedef struct leat_event {
    uint64_t begin_ns, end_ns;
    const char *name; /* the log's copy, or NULL */
    leat_task_id task;
    uint32_t thread; /* the system's number */
    uint32_t victim; /* of a steal */
    leat_event_kind kind;
} leat_event;

typedef struct leat_event_log {
    alignas(LEAT_CACHE_LINE) LEAT_LIST_OF(leat_event) events;
    size_t lost_count; /* past the limit, or for want of memory */
    leat_table names;
    leat_region region;
} leat_event_log;

struct leat_trace {
    leat_pool *pool;
    size_t event_limit;
    uint64_t origin_ns;
    leat_event_log *logs; /* by seat */
};

static inline const leat_pool *leat_trace_pool(const leat_trace *trace) {
    return trace->pool;
}

/* For a run that has a trace. */
void leat_trace_span(const leat_seat *seat, const leat_run *run, const leat_task_note *note,
                     leat_event_kind kind, uint64_t begin_ns, uint64_t end_ns);
void leat_trace_steal(const leat_seat *seat, leat_item item, size_t victim);

#endif
