#include "batch/segments.h"

#include "graph/model/ports.h"
#include "graph/plan/batch_axes.h"

#include <stdlib.h>
#include <string.h>

/* ---- Pieces ---- */

static leat_status bind(const leat_segment *segment, leat_piece *piece, leat_error *error) {
    const leat_engine *engine = segment->request->engine;
    leat_program *program = segment->runner->program;
    if (piece->count == piece->batch_size && !engine->has_mask) {
        leat_status status = leat_bind(program, piece->inputs, &piece->binding, error);
        if (program->broken_ties)
            leat_ports_blame_ties(engine->model, piece->inputs, status, error);
        return status;
    }

    leat_arguments shapes;
    LEAT_TRY(leat_arguments_reserve(&shapes, program->input_count, error));
    memcpy(shapes.arrays, piece->inputs, program->input_count * sizeof *shapes.arrays);
    leat_take_records(program, shapes.arrays, piece->batch_size, piece->count);
    if (engine->has_mask)
        leat_mask_trim(&engine->mask, piece, shapes.arrays);

    leat_status status = leat_bind(program, shapes.arrays, &piece->binding, error);
    leat_arguments_deinit(&shapes);
    return status;
}

/* Why a segment has no runner. That is found again, rather than kept for each. */
static leat_status explain_misfit(const leat_segment *segment, leat_error *error) {
    const leat_request *request = segment->request;
    const leat_record_group *group = &request->records->groups.items[segment->group];
    if (group->status != LEAT_OK)
        return LEAT_FAIL(error, group->status, "%s",
                         leat_record_batch_message(request->records, group));

    leat_runner *runner;
    LEAT_TRY(leat_engine_find_runner(request->engine, segment->whole.inputs, &runner, error));
    leat_engine_release_runner(request->engine, runner); /* compiling has succeeded this time */
    return leat_out_of_memory(error);
}

leat_status leat_cut_piece(const leat_segment *segment, size_t first, size_t count,
                           leat_piece *piece, leat_error *error) {
    *piece = segment->whole;
    piece->binding = NULL;
    piece->first += first;
    piece->count = count;
    if (!segment->request->origin) {
        piece->origin.first_record += first;
        piece->origin.record_count = count;
    }

    if (!segment->runner)
        return explain_misfit(segment, error);
    if (count < segment->whole.count || !segment->whole.binding)
        return bind(segment, piece, error);
    piece->binding = leat_shared_retain(segment->whole.binding);
    return LEAT_OK;
}

/* ---- Dividing ---- */

leat_record_group leat_group_of_batch(const leat_program *program, const leat_array *inputs) {
    size_t count = leat_count_records(program, inputs);
    return (leat_record_group){.count = leat_max_size(count, 1)};
}

/* There is room for it. It takes the reference to a runner that is not the engine's. */
static void add(leat_request *request, leat_segment segment, size_t number) {
    leat_piece *whole = &segment.whole;
    whole->origin = request->origin ? *request->origin
                                    : (leat_origin){request->first_number + number,
                                                    .record_count = whole->count};
    segment.request = request;
    if (segment.runner && bind(&segment, whole, NULL) == LEAT_OK && whole->binding)
        request->work = leat_saturating_add(request->work, whole->binding->work);
    request->segments.items[request->segments.count++] = segment;
}

/* Whether records that lie end to end are a batch as they are, and so are their results. */
static bool can_stack(const leat_engine *engine, const leat_program *program,
                      const leat_array *inputs) {
    bool can = program->splits && !engine->has_mask;
    for (size_t i = 0; can && i < program->input_count; i++)
        can = leat_engine_shares(engine, i)
                  ? program->slots[i].record_axis == LEAT_NO_AXIS
                  : program->slots[i].record_axis == 0 && inputs[i].dims[0] == 1;
    for (size_t i = 0; can && i < program->output_count; i++)
        can = program->slots[program->outputs[i]].record_axis == 0;
    return can;
}

/* The arrays may yet move, so the segments' inputs are only good for now. */
static leat_array *make_room(leat_request *request, size_t *array_capacity) {
    size_t count = request->segments.count, input_count = request->engine->input_count;
    bool has_room = leat_reserve(&request->segments.items, &request->segments.capacity, count + 1,
                                 sizeof *request->segments.items) &&
                    leat_reserve(&request->arrays, array_capacity, (count + 1) * input_count + 1,
                                 sizeof *request->arrays);
    return has_room ? request->arrays + count * input_count : NULL;
}

static leat_status add_owned_group(leat_request *request, size_t index, size_t number,
                                   size_t *array_capacity, leat_error *error) {
    const leat_engine *engine = request->engine;
    const leat_record_group *group = &request->records->groups.items[index];
    for (size_t record = 0, count; record < group->count; record += count) {
        leat_runner *runner = NULL;
        leat_array *inputs = make_room(request, array_capacity);
        if (!inputs)
            return leat_out_of_memory(error);
        if (group->status == LEAT_OK) {
            leat_engine_inputs(engine, request->records, index, record, inputs);
            leat_engine_find_runner(engine, inputs, &runner, NULL);
        }

        count = !runner || can_stack(engine, runner->program, inputs) ? group->count - record : 1;
        if (runner && count > 1)
            leat_resize_batch(runner->program, inputs, count);
        leat_piece whole = {.inputs = inputs, .batch_size = count, .count = count};
        add(request, (leat_segment){.group = index, .runner = runner, .whole = whole},
            number + record);
    }
    return LEAT_OK;
}

static leat_status divide_owned(leat_request *request, leat_error *error) {
    const leat_record_batch *records = request->records;
    for (size_t i = 0, number = 0, array_capacity = 0; i < records->groups.count; i++) {
        LEAT_TRY(add_owned_group(request, i, number, &array_capacity, error));
        number += records->groups.items[i].count;
    }
    for (size_t i = 0; i < request->segments.count; i++)
        request->segments.items[i].whole.inputs =
            request->arrays + i * request->engine->input_count;
    return LEAT_OK;
}

/* Costliest first, so that none is left to hold up the end. */
static int compare_work(const void *left, const void *right) {
    const leat_piece *a = &((const leat_segment *)left)->whole;
    const leat_piece *b = &((const leat_segment *)right)->whole;
    size_t a_work = a->binding ? a->binding->work : 0, b_work = b->binding ? b->binding->work : 0;
    if (a_work != b_work)
        return a_work > b_work ? -1 : 1;
    return a->first < b->first ? -1 : 1;
}

static leat_status divide_borrowed(leat_request *request, leat_error *error) {
    size_t batch_size = request->records->record_count;
    size_t count = request->engine->has_mask ? 1 : batch_size;
    request->segments.items = count == batch_size
                                  ? &request->only_segment
                                  : leat_alloc(batch_size, sizeof *request->segments.items);
    if (!request->segments.items)
        return leat_out_of_memory(error);

    for (size_t first = 0; first < batch_size; first += count) {
        leat_piece whole = {NULL, request->records->borrowed, batch_size, first, .count = count};
        add(request, (leat_segment){.runner = request->engine->runner, .whole = whole}, first);
    }
    if (request->segments.count > 1)
        qsort(request->segments.items, request->segments.count, sizeof(leat_segment), compare_work);
    return LEAT_OK;
}

leat_status leat_divide_records(leat_request *request, leat_error *error) {
    return request->records->borrowed ? divide_borrowed(request, error)
                                      : divide_owned(request, error);
}

void leat_release_segments(leat_request *request) {
    for (size_t i = 0; i < request->segments.count; i++) {
        leat_shared_release(request->segments.items[i].whole.binding);
        leat_engine_release_runner(request->engine, request->segments.items[i].runner);
    }
    if (request->segments.items != &request->only_segment)
        leat_free(request->segments.items);
    leat_free(request->arrays);
}
