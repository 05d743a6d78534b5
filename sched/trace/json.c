/* A trace in Chrome's JSON format. Its "processes" are NUMA nodes and its "threads" workers.
 *
 * Calls on one track must nest, which those of a task that lends its seat and of the borrower do
 * not. So a worker has a track for each thread that has sat in its seat. */
#include "base/text.h"
#include "sched/trace/trace.h"

#include <inttypes.h>

enum {
    NS_PER_US = 1000
};

typedef struct writer {
    const leat_trace *trace;
    leat_text text;
    size_t worker;
    size_t process; /* its node, plus 1: 0 is the system's idle process to a viewer */

    LEAT_LIST_OF(uint32_t) threads; /* by track, for all workers so far */
    size_t first_track;             /* of this worker */
    size_t pending_count;
} writer;

/* Times are written by hand, since printf's decimal point follows the locale. */
static void write_microseconds(writer *out, const char *key, uint64_t ns) {
    leat_text_append(&out->text, ",\"%s\":%" PRIu64 ".%03u", key, ns / NS_PER_US,
                     (unsigned)(ns % NS_PER_US));
}

static void write_task_name(writer *out, const char *key, const leat_event *event) {
    leat_text_append(&out->text, "\"%s\":\"", key);
    if (event->name)
        leat_text_escape(&out->text, event->name, LEAT_DIALECT_JSON);
    else
        leat_text_append(&out->text, "task %" PRIu32, event->task);
    leat_text_append(&out->text, "\"");
}

/* Leaves the object open, after a comma. */
static void begin_object(writer *out, char phase, size_t track, uint64_t time_ns) {
    leat_text_append(&out->text, ",\n{\"ph\":\"%c\",\"pid\":%zu,\"tid\":%zu", phase, out->process,
                     track);
    write_microseconds(out, "ts", time_ns - out->trace->origin_ns);
    leat_text_append(&out->text, ",");
}

/* Numbered above the processes, since a viewer takes a thread with its process's number for that
 * process's main one. */
static size_t track_number(size_t index) {
    return (size_t)UINT16_MAX + 1 + index;
}

static size_t find_track(writer *out, uint32_t thread) {
    size_t index = out->first_track;
    while (index < out->threads.count && out->threads.items[index] != thread)
        index++;
    if (index < out->threads.count)
        return track_number(index);

    out->text.failed |= !LEAT_APPEND(out->threads, thread);
    begin_object(out, 'M', track_number(index), out->trace->origin_ns);
    leat_text_append(&out->text, "\"name\":\"thread_name\",\"args\":{\"name\":\"worker %zu\"}}",
                     out->worker);
    return track_number(index);
}

static void write_pending_end(writer *out, const leat_event *event, char phase, size_t track) {
    begin_object(out, phase, track, phase == 'b' ? event->begin_ns : event->end_ns);
    write_task_name(out, "name", event);
    leat_text_append(&out->text, ",\"cat\":\"pending\",\"id\":%zu}", out->pending_count);
}

static void write_event(writer *out, const leat_event *event) {
    size_t track = find_track(out, event->thread);
    switch (event->kind) {
    case LEAT_EVENT_CALL:
        begin_object(out, 'X', track, event->begin_ns);
        write_task_name(out, "name", event);
        write_microseconds(out, "dur", event->end_ns - event->begin_ns);
        leat_text_append(&out->text, ",\"cat\":\"task\"}");
        break;
    case LEAT_EVENT_PENDING:
        out->pending_count++;
        write_pending_end(out, event, 'b', track);
        write_pending_end(out, event, 'e', track);
        break;
    case LEAT_EVENT_STEAL:
        begin_object(out, 'i', track, event->begin_ns);
        leat_text_append(&out->text, "\"name\":\"steal\",\"cat\":\"steal\",\"s\":\"t\",\"args\":{");
        write_task_name(out, "task", event);
        leat_text_append(&out->text, ",\"from\":%" PRIu32 "}}", event->victim);
        break;
    }
}

static void write_worker(writer *out, size_t worker) {
    size_t process = leat_pool_worker_numa_node(out->trace->pool, worker) + 1;
    if (process != out->process)
        leat_text_append(&out->text,
                         "%s\n{\"ph\":\"M\",\"pid\":%zu,\"name\":\"process_name\","
                         "\"args\":{\"name\":\"NUMA node %zu\"}}",
                         worker == 0 ? "" : ",", process, process - 1);
    out->process = process;
    out->worker = worker;
    out->first_track = out->threads.count;

    const leat_event_log *log = &out->trace->logs[worker];
    for (size_t i = 0; i < log->events.count; i++)
        write_event(out, &log->events.items[i]);
}

leat_status leat_trace_json(const leat_trace *trace, char **text, leat_error *error) {
    writer out = {.trace = trace};
    size_t lost_count = 0;

    leat_text_append(&out.text, "{\"traceEvents\":[");
    for (size_t worker = 0; worker < leat_pool_worker_count(trace->pool); worker++) {
        write_worker(&out, worker);
        lost_count += trace->logs[worker].lost_count;
    }
    leat_text_append(&out.text,
                     "\n],\"displayTimeUnit\":\"ns\",\"otherData\":{\"lost_events\":%zu}}\n",
                     lost_count);

    leat_free(out.threads.items);
    return leat_text_finish(&out.text, text, error);
}
