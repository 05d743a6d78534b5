#include "batch/slicer.h"

#include "batch/results.h"
#include "batch/segments.h"
#include "batch/tensors.h"

/* ---- One slice ---- */

static void deliver(const leat_worker_frame *frame, size_t index, const leat_segment *segment) {
    if (segment->request->tensors)
        leat_tensors_deliver(segment, frame, index);
    else
        leat_results_deliver(segment, frame, index);
}

/* Where a type is known only at run time, its port has the file's word for it. Callers go by the
 * port when they read a result, so a false word must not pass. */
static leat_status check_output_types(const leat_model *model, const leat_worker_frame *frame,
                                      size_t index, leat_error *error) {
    for (size_t i = 0; model && i < frame->program->output_count; i++) {
        const leat_port *port = &model->outputs[i];
        leat_dtype dtype = leat_worker_frame_output(frame, index, i)->dtype;
        if (port->dtype != LEAT_DTYPE_UNKNOWN && port->dtype != dtype)
            return LEAT_FAIL(error, LEAT_MALFORMED,
                             "output \"%s\" is declared as %s, but the graph gives %s", port->name,
                             leat_dtype_name(port->dtype), leat_dtype_name(dtype));
    }
    return LEAT_OK;
}

static leat_status try_slice(const leat_slicer *slicer, const leat_piece *pieces,
                             const leat_segment *const *segments, size_t count, leat_error *error) {
    leat_runner *runner = segments[0]->runner;
    leat_request *request = segments[0]->request;
    leat_store passing = {.most_bytes = leat_program_store_bytes(runner->program)};
    leat_slice slice = {pieces,
                        count,
                        .is_tail = &request->is_tail,
                        .store = request->store ? request->store : &passing,
                        .watch = slicer->watch,
                        .times = request->times,
                        .run_body = leat_run_body};

    leat_slice_needs needs = leat_needs_of(segments[0], count, &slice.width);
    LEAT_TRY(leat_size_slice(runner->program, needs, &slice, error));
    if (slice.frame_bytes > leat_program_room(runner->program))
        return leat_refuse_for_budget(runner->program, slice.frame_bytes, error);

    leat_worker_frame *frame;
    leat_status status = leat_runner_run(runner, &slice, slicer->task, &frame, error);
    for (size_t i = 0; status == LEAT_OK && i < count; i++)
        status = check_output_types(request->engine->model, frame, i, error);
    for (size_t i = 0; status == LEAT_OK && i < count; i++)
        deliver(frame, i, segments[i]);
    leat_runner_give_back(runner, frame);
    leat_store_deinit(&passing);
    return status;
}

/* ---- Finding the records that fail ---- */

static bool is_wanted(const leat_slicer *slicer, const leat_segment *segment, size_t first) {
    return !leat_request_has_failed_before(segment->request, first) &&
           !leat_task_should_stop(slicer->task);
}

static void run_pieces(const leat_slicer *slicer, const leat_piece *pieces,
                       const leat_segment *const *segments, size_t count);

static void run_in_halves(const leat_slicer *slicer, const leat_segment *segment,
                          const leat_piece *piece, const leat_error *cause) {
    bool has_tensors = segment->request->tensors;
    if (!is_wanted(slicer, segment, piece->first))
        return;
    if (piece->count == 1 || !segment->runner ||
        (has_tensors && !leat_tensors_take_parts(segment))) {
        (has_tensors ? leat_tensors_refuse : leat_results_refuse)(segment, piece, cause);
        return;
    }

    size_t first = piece->first - segment->whole.first;
    size_t counts[] = {piece->count / 2, piece->count - piece->count / 2};
    for (size_t i = 0; i < LEAT_COUNT_OF(counts); first += counts[i++]) {
        leat_piece half;
        leat_error own;
        if (leat_cut_piece(segment, first, counts[i], &half, &own) == LEAT_OK)
            run_pieces(slicer, &half, &segment, 1);
        else
            run_in_halves(slicer, segment, &half, &own);
        leat_shared_release(half.binding);
    }
}

static void run_pieces(const leat_slicer *slicer, const leat_piece *pieces,
                       const leat_segment *const *segments, size_t count) {
    leat_error cause;
    if (count == 1 && !is_wanted(slicer, segments[0], pieces->first))
        return;
    if (try_slice(slicer, pieces, segments, count, &cause) == LEAT_OK)
        return;

    if (count == 1)
        run_in_halves(slicer, segments[0], pieces, &cause);
    for (size_t i = 0; count > 1 && i < count; i++)
        run_pieces(slicer, &pieces[i], &segments[i], 1);
}

/* ---- Gathering ---- */

void leat_slicer_flush(leat_slicer *slicer) {
    if (slicer->count > 0)
        run_pieces(slicer, slicer->pieces, slicer->segments, slicer->count);
    for (; slicer->count > 0; slicer->count--)
        leat_shared_release(slicer->pieces[slicer->count - 1].binding);
}

static bool can_share_slice(const leat_segment *a, const leat_segment *b) {
    return a->runner == b->runner && a->request->times == b->request->times;
}

static void add_piece(leat_slicer *slicer, const leat_segment *segment, size_t first,
                      size_t count) {
    leat_piece piece;
    leat_error cause;
    bool is_bound = leat_cut_piece(segment, first, count, &piece, &cause) == LEAT_OK;
    if (!is_bound || slicer->count == LEAT_MOST_PIECES ||
        (slicer->count > 0 && !can_share_slice(slicer->segments[0], segment)))
        leat_slicer_flush(slicer);
    if (!is_bound) {
        run_in_halves(slicer, segment, &piece, &cause);
        return;
    }

    slicer->pieces[slicer->count] = piece;
    slicer->segments[slicer->count++] = segment;
}

void leat_slicer_add(leat_slicer *slicer, leat_request *request, leat_position begin,
                     leat_position end) {
    for (size_t i = begin.segment; i < end.segment + (end.record > 0); i++) {
        const leat_segment *segment = &request->segments.items[i];
        size_t first = i == begin.segment ? begin.record : 0;
        size_t last = i == end.segment ? end.record : segment->whole.count;
        if (first < last && is_wanted(slicer, segment, segment->whole.first + first))
            add_piece(slicer, segment, first, last - first);
    }
}
