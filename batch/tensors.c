#include "batch/tensors.h"

#include "batch/segments.h"
#include "graph/plan/batch_axes.h"
#include "graph/run/part.h"

#include <stdlib.h>
#include <string.h>

static leat_runner *runner_of(const leat_request *request) {
    return request->segments.count > 0 ? request->segments.items->runner : request->engine->runner;
}

static leat_program *program_of(const leat_request *request) {
    return runner_of(request)->program;
}

static const char *name_of(const leat_program *program, size_t output) {
    return program->graph->outputs.items[output].name;
}

/* ---- The caller's tensors ---- */

/* The bytes of an input, or after those of an output. */
typedef struct extent {
    uintptr_t begin, end;
    size_t port;
} extent;

enum {
    INLINE_EXTENTS = 32
};

static int compare_begins(const void *left, const void *right) {
    const extent *a = left, *b = right;
    return a->begin != b->begin ? (a->begin < b->begin ? -1 : 1) : (a->port < b->port ? -1 : 1);
}

static size_t list_extents(const leat_request *request, extent *extents) {
    size_t count = 0, input_count = request->engine->input_count;
    for (size_t port = 0; port < input_count + request->engine->output_count; port++) {
        const leat_tensor *output =
            port < input_count ? NULL : request->tensors[port - input_count];
        const leat_array *array = output               ? &output->array
                                  : port < input_count ? &request->records->borrowed[port]
                                                       : NULL;
        if (array && array->count > 0)
            extents[count++] = (extent){(uintptr_t)array->data,
                                        (uintptr_t)array->data + leat_array_bytes(array), port};
    }
    qsort(extents, count, sizeof *extents, compare_begins);
    return count;
}

static leat_status refuse_overlap(const leat_program *program, size_t a, size_t b,
                                  leat_error *error) {
    size_t output = leat_max_size(a, b) - program->input_count, other = leat_min_size(a, b);
    return LEAT_FAIL(
        error, LEAT_INVALID_ARGUMENT,
        "the tensor for output \"%s\" overlaps that of \"%s\"; expected memory of its own",
        name_of(program, output),
        other < program->input_count ? program->slots[other].value->name
                                     : name_of(program, other - program->input_count));
}

/* Inputs may overlap each other. */
static leat_status check_extents(const leat_program *program, const extent *extents, size_t count,
                                 leat_error *error) {
    extent furthest = {0}, last_output = {0};
    for (const extent *next = extents; next < extents + count; next++) {
        bool is_output = next->port >= program->input_count;
        const extent *before = is_output ? &furthest : &last_output;
        if (next->begin < before->end)
            return refuse_overlap(program, next->port, before->port, error);
        furthest = next->end > furthest.end ? *next : furthest;
        last_output = is_output ? *next : last_output;
    }
    return LEAT_OK;
}

static leat_status check_apart(const leat_request *request, leat_error *error) {
    const leat_engine *engine = request->engine;
    bool has_any = false;
    for (size_t i = 0; i < engine->output_count; i++)
        has_any |= request->tensors[i] != NULL;
    if (!has_any)
        return LEAT_OK;

    extent few[INLINE_EXTENTS];
    size_t port_count = engine->input_count + engine->output_count;
    extent *extents = port_count <= INLINE_EXTENTS ? few : leat_alloc(port_count, sizeof *extents);
    if (!extents)
        return leat_out_of_memory(error);
    leat_status status =
        check_extents(program_of(request), extents, list_extents(request, extents), error);
    leat_free(extents == few ? NULL : extents);
    return status;
}

static leat_status make_or_check(const leat_request *request, size_t output, const leat_array *like,
                                 leat_error *error) {
    leat_tensor **tensor = &request->tensors[output];
    if (!*tensor)
        return leat_spares_make_output(runner_of(request)->spares, output, like, tensor, error);

    const leat_array *given = &(*tensor)->array;
    if (leat_same_shape(given, like))
        return LEAT_OK;
    return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                     "the tensor for output \"%s\" is %s %s; expected %s %s",
                     name_of(program_of(request), output), leat_dtype_name(given->dtype),
                     leat_dims_phrase(given->rank, given->dims).chars, leat_dtype_name(like->dtype),
                     leat_dims_phrase(like->rank, like->dims).chars);
}

/* `arrays` has a shape for each slot. */
static leat_status make_all(const leat_request *request, const leat_array *arrays,
                            leat_error *error) {
    const leat_program *program = program_of(request);
    for (size_t i = 0; i < program->output_count; i++)
        LEAT_TRY(make_or_check(request, i, &arrays[program->outputs[i]], error));
    return LEAT_OK;
}

/* A piece's output, whose strings or sequences outlast its slice. What lies in the frame may be an
 * input's or a constant's, so its pointers are changed only in a copy. NULL when memory runs out.
 */
static const leat_array *keep_output(leat_request *request, const leat_worker_frame *frame,
                                     size_t index, size_t output, bool is_in_tensor) {
    const leat_array *array = leat_worker_frame_output(frame, index, output);
    if (request->store || !leat_dtype_is_indirect(array->dtype))
        return array;

    array = is_in_tensor ? array : leat_store_array(&request->kept, array);
    return array && leat_store_keep(&request->kept, array->dtype, array->data, array->count) ? array
                                                                                             : NULL;
}

/* ---- With a mask. The request's output shapes are those of one padded record. ---- */

static int joining_axis(const leat_program *program, size_t output) {
    return program->splits ? program->slots[program->outputs[output]].record_axis
                           : program->output_record_axes[output];
}

static leat_status make_padded(leat_request *request, size_t output, leat_error *error) {
    leat_array all = request->output_shapes[output];
    int axis = joining_axis(program_of(request), output);
    if (axis == LEAT_NO_AXIS)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED,
                         "output \"%s\" has no batch axis on which to join masked records",
                         name_of(program_of(request), output));

    size_t size = leat_saturating_mul((size_t)all.dims[axis], request->records->record_count);
    all.dims[axis] = (int64_t)leat_min_size(size, INT64_MAX);

    leat_array checked;
    LEAT_TRY(leat_array_init(&checked, all.dtype, all.rank, all.dims, error));
    return make_or_check(request, output, &checked, error);
}

/* If the model refuses the padded length, the costliest record stands for all. */
static leat_status prepare_padded(leat_request *request, leat_error *error) {
    const leat_engine *engine = request->engine;
    const leat_binding *sample =
        request->segments.count > 0 ? request->segments.items->whole.binding : NULL;
    request->output_shapes =
        leat_alloc(engine->output_count + engine->input_count, sizeof *request->output_shapes);
    if (!request->output_shapes)
        return leat_out_of_memory(error);

    leat_array *one = request->output_shapes + engine->output_count;
    memcpy(one, request->records->borrowed, engine->input_count * sizeof *one);
    leat_take_records(engine->mask.program, one, request->records->record_count, 1);
    if (request->segments.count > 0 && !sample) {
        leat_piece first;
        leat_status status = leat_cut_piece(request->segments.items, 0, 1, &first, error);
        leat_shared_release(first.binding);
        leat_error_prefix(error, "record 0");
        return status == LEAT_OK ? leat_out_of_memory(error) : status;
    }

    LEAT_TRY(leat_mask_pad_shapes(&engine->mask, one, sample ? sample->arrays : NULL,
                                  request->output_shapes, error));
    for (size_t i = 0; i < engine->output_count; i++)
        LEAT_TRY(make_padded(request, i, error));
    return LEAT_OK;
}

static leat_status deliver_padded(leat_request *request, const leat_worker_frame *frame,
                                  size_t index, leat_error *error) {
    for (size_t i = 0; i < frame->program->output_count; i++) {
        const leat_array *padded = &request->output_shapes[i];
        int axis = joining_axis(frame->program, i);
        size_t first = frame->slice->pieces[index].first * (size_t)padded->dims[axis];
        const leat_array *output = keep_output(request, frame, index, i, false);
        if (!output)
            return leat_out_of_memory(error);
        LEAT_TRY(leat_mask_pad(&request->engine->mask, i, output, padded,
                               &request->tensors[i]->array, axis, first, error));
    }
    return LEAT_OK;
}

/* ---- Preparing ---- */

leat_status leat_tensors_check(leat_request *request, leat_error *error) {
    const leat_program *program = program_of(request);
    request->may_cut = request->engine->has_mask;
    LEAT_TRY(check_apart(request, error));
    if (request->engine->has_mask)
        return LEAT_OK;

    leat_piece *whole = &request->segments.items->whole;
    if (!whole->binding) {
        leat_piece again;
        LEAT_TRY(leat_cut_piece(request->segments.items, 0, whole->count, &again, error));
        whole->binding = again.binding;
    }

    /* The draws of one record go by their places in the whole of it. */
    request->may_cut =
        leat_binding_knows_outputs(program, whole->binding) && !(request->origin && program->draws);
    return LEAT_OK;
}

leat_status leat_tensors_prepare(leat_request *request, leat_error *error) {
    if (request->engine->has_mask)
        return prepare_padded(request, error);

    leat_piece *whole = &request->segments.items->whole;
    if (!leat_binding_knows_outputs(program_of(request), whole->binding))
        return LEAT_OK;
    whole->outputs = request->tensors;
    return make_all(request, whole->binding->arrays, error);
}

/* ---- Slices ---- */

/* A body's records are not its caller's, so nobody wants to know which of them fails. */
bool leat_tensors_take_parts(const leat_segment *segment) {
    const leat_request *request = segment->request;
    const leat_program *program = segment->runner->program;
    bool is_only_dynamic = leat_program_is_dynamic(program) && !request->origin &&
                           !segment->whole.binding->has_late_steps;
    return !request->store && (request->may_cut || is_only_dynamic);
}

/* A tensor that a body has made for a whole output need not be copied. */
static void take_held(leat_request *request, const leat_worker_frame *frame) {
    const leat_program *program = frame->program;
    for (size_t i = 0; i < program->output_count; i++)
        if (!request->tensors[i] && program->slots[program->outputs[i]].direct_output == i)
            request->tensors[i] = leat_tensor_retain(frame->slots[program->outputs[i]].held);
}

static leat_status deliver_part(const leat_segment *segment, const leat_worker_frame *frame,
                                size_t index, leat_error *error) {
    const leat_program *program = frame->program;
    const leat_piece *piece = &frame->slice->pieces[index];
    const leat_binding *all = segment->whole.binding;
    if (!piece->outputs && piece->count == piece->batch_size)
        take_held(segment->request, frame);
    if (!piece->outputs)
        LEAT_TRY(make_all(segment->request,
                          all->has_late_steps ? frame->lanes.items[index].arrays : all->arrays,
                          error));

    for (size_t i = 0; i < program->output_count; i++) {
        const leat_slot *slot = &program->slots[program->outputs[i]];
        const leat_array *whole = &segment->request->tensors[i]->array;
        bool is_there = frame->writes_outputs
                            ? program->slots[slot->root].direct_output == i
                            : frame->slots[slot->root].held == segment->request->tensors[i];
        if (piece->first > 0 && slot->record_axis == LEAT_NO_AXIS)
            continue;
        const leat_array *output = keep_output(segment->request, frame, index, i, is_there);
        if (!output)
            return leat_out_of_memory(error);
        if (is_there)
            continue;

        size_t per_record =
            piece->first > 0 ? (size_t)whole->dims[slot->record_axis] / piece->batch_size : 0;
        leat_part_scatter(output, whole, slot->record_axis, piece->first * per_record);
    }
    return LEAT_OK;
}

void leat_tensors_deliver(const leat_segment *segment, const leat_worker_frame *frame,
                          size_t index) {
    leat_error cause;
    leat_status status = segment->request->engine->has_mask
                             ? deliver_padded(segment->request, frame, index, &cause)
                             : deliver_part(segment, frame, index, &cause);
    if (status != LEAT_OK)
        leat_request_fail(segment->request, frame->slice->pieces[index].first, &cause);
}

/* A lack of memory is no record's fault, unless each is measured by itself. The rows of a stream's
 * one record are not numbered. */
void leat_tensors_refuse(const leat_segment *segment, const leat_piece *piece,
                         const leat_error *cause) {
    leat_error named = *cause;
    bool lacks_memory = cause->status == LEAT_OUT_OF_MEMORY || cause->status == LEAT_OVER_BUDGET;
    bool is_one_of_many = piece->count == 1 && piece->batch_size > 1 && !segment->request->results;
    if (segment->request->engine->has_mask || (is_one_of_many && !lacks_memory))
        leat_error_prefix(&named, "record %zu", piece->first);
    leat_request_fail(segment->request, piece->first, &named);
}

leat_status leat_tensors_finish(leat_request *request, leat_status status, leat_error *error) {
    size_t count = request->engine->output_count;
    for (size_t i = 0; status == LEAT_OK && i < count; i++)
        status = leat_tensor_own(request->tensors[i], error);
    for (size_t i = 0; status != LEAT_OK && i < count; i++)
        if (request->tensors[i])
            leat_tensor_blank(request->tensors[i]);
    return status;
}
