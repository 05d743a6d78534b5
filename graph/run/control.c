#include "graph/run/control.h"

#include "graph/ir/body.h"
#include "graph/run/bodies.h"
#include "graph/run/part.h"
#include "graph/run/pile.h"

#include <inttypes.h>

typedef struct execution {
    const leat_worker_frame *frame;
    const leat_step *step;
    const leat_call *call;
    const leat_control *control;
    leat_signature signature;
    size_t branch, output_count; /* of the body that runs */
    leat_region region;
    leat_error *error;

    leat_array *inputs;
    leat_tensor **outputs, **previous; /* the second are those of the turn before */
    leat_pile *piles;                  /* by the node's output; those that are carried have none */

    int64_t turn, turn_count;
    uint8_t goes_on;
} execution;

static const leat_array *outer_array(const execution *run, size_t input) {
    return run->call->inputs[run->signature.first_input + input];
}

/* One that is left out leaves `*number` as it is. */
static leat_status read_scalar(const leat_array *array, leat_dtype dtype, const char *role,
                               void *number, leat_error *error) {
    if (array && (array->dtype != dtype || array->count != 1))
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "%s is %s %s; expected one %s", role,
                         leat_dtype_name(array->dtype),
                         leat_dims_phrase(array->rank, array->dims).chars, leat_dtype_name(dtype));
    if (array)
        leat_convert(dtype, number, dtype, array->data, 1);
    return LEAT_OK;
}

static leat_status run_body(execution *run) {
    leat_runner *runner;
    LEAT_TRY(leat_body_runner(run->step, run->branch, run->inputs, &runner, run->error));

    leat_origin origin = *run->call->origin;
    if (run->signature.kind != LEAT_IF) /* which a pass may put its branch in the place of */
        origin.turn = leat_subkey(origin.turn, (uint64_t)run->turn);

    const leat_slice *slice = run->frame->slice;
    return slice->run_body(runner, run->inputs, origin, slice->store, run->outputs, run->error);
}

/* ---- What is sliced ---- */

static leat_status agree_on_length(execution *run, size_t input, int64_t length) {
    if (input > run->signature.first_sliced && length != run->turn_count)
        return LEAT_FAIL(run->error, LEAT_INVALID_ARGUMENT,
                         "input %zu has length %" PRId64 "; expected %" PRId64 ", as input %zu has",
                         input, length, run->turn_count, run->signature.first_sliced);
    run->turn_count = length;
    return LEAT_OK;
}

/* A SequenceMap takes its first input, and any other sequence, item by item. */
static leat_status prepare_items(execution *run, size_t input) {
    const leat_array *whole = outer_array(run, input);
    if (whole->dtype == LEAT_SEQUENCE)
        return agree_on_length(run, input, (int64_t)leat_sequence_at(whole->data)->count);
    if (input == 0 || whole->dtype == LEAT_OPTIONAL)
        return LEAT_FAIL(run->error, LEAT_INVALID_ARGUMENT, "input %zu is %s; expected a sequence",
                         input, leat_dtype_name(whole->dtype));
    return LEAT_OK;
}

/* A Scan's body gets each slice in the same room. */
static leat_status prepare_slices(execution *run, size_t input) {
    leat_array *slice = &run->inputs[input];
    int axis;
    LEAT_TRY(leat_scan_axis(&run->control->inputs, input - run->signature.first_sliced, slice->rank,
                            &axis, run->error));
    LEAT_TRY(agree_on_length(run, input, slice->dims[axis]));

    for (slice->rank--; axis < slice->rank; axis++)
        slice->dims[axis] = slice->dims[axis + 1];
    slice->count = leat_array_span(slice, 0, slice->rank);
    slice->data = leat_region_alloc(&run->region, run->turn_count > 0, leat_array_bytes(slice));
    return slice->data ? LEAT_OK : leat_out_of_memory(run->error);
}

static void take_slice(execution *run, size_t input) {
    const leat_array *whole = outer_array(run, input);
    if (whole->dtype == LEAT_SEQUENCE)
        run->inputs[input] = *leat_sequence_at(whole->data)->items[run->turn];
    if (run->signature.kind != LEAT_SCAN)
        return;

    const leat_scan_ways *ways = &run->control->inputs;
    size_t index = input - run->signature.first_sliced;
    int axis = 0;
    leat_scan_axis(ways, index, whole->rank, &axis, NULL);

    leat_array part = *whole;
    part.dims[axis] = 1;
    part.count = run->inputs[input].count;
    part.data = run->inputs[input].data;
    bool is_reversed = leat_item_or_zero(ways->directions, index) != 0;
    leat_part_gather(&part, whole, axis,
                     (size_t)(is_reversed ? run->turn_count - 1 - run->turn : run->turn));
}

/* ---- Turns ---- */

static leat_status prepare_loop(execution *run) {
    const leat_terminal *own = run->control->bodies[0]->inputs.items;
    for (size_t i = 0; i < LEAT_LOOP_OWN_INPUTS; i++) /* a body may declare them as vectors */
        run->inputs[i] = (leat_array){.count = 1, .rank = own[i].value->type.rank, .dims = {1}};
    run->inputs[LEAT_LOOP_LIMIT].dtype = LEAT_INT64;
    run->inputs[LEAT_LOOP_LIMIT].data = &run->turn;
    run->inputs[LEAT_LOOP_CONDITION].dtype = LEAT_BOOL;
    run->inputs[LEAT_LOOP_CONDITION].data = &run->goes_on;

    LEAT_TRY(read_scalar(leat_input(run->call, LEAT_LOOP_LIMIT), LEAT_INT64, "the trip count",
                         &run->turn_count, run->error));
    return read_scalar(leat_input(run->call, LEAT_LOOP_CONDITION), LEAT_BOOL, "the condition",
                       &run->goes_on, run->error);
}

static leat_status gather_outputs(execution *run) {
    const leat_signature *signature = &run->signature;
    size_t total_bytes = 0;
    for (size_t i = signature->carried_count; i < run->call->output_count; i++) {
        const leat_array *output = &run->outputs[signature->first_output + i]->array;
        leat_status status =
            signature->kind == LEAT_SEQUENCE_MAP
                ? leat_pile_add_item(&run->piles[i], output, run->frame->slice->store, run->error)
                : leat_pile_add_slice(&run->piles[i], output, run->error);
        if (status != LEAT_OK)
            leat_error_prefix(run->error, "output %zu", i);
        LEAT_TRY(status);
        total_bytes += run->piles[i].bytes.length;
    }

    /* A pile is copied twice more before it is freed. */
    const leat_program *program = run->frame->program;
    return total_bytes > leat_program_room(program) / 3
               ? leat_refuse_for_budget(program, leat_saturating_mul(total_bytes, 3), run->error)
               : LEAT_OK;
}

static void carry_outputs(execution *run) {
    const leat_signature *signature = &run->signature;
    for (size_t i = 0; i < run->output_count; i++) {
        leat_tensor_release(run->previous[i]);
        run->previous[i] = run->outputs[i];
        run->outputs[i] = NULL;
    }
    for (size_t i = 0; i < signature->carried_count; i++)
        run->inputs[signature->first_carried + i] =
            run->previous[signature->first_output + i]->array;
}

static leat_status take_turn(execution *run) {
    for (size_t i = run->signature.first_sliced; i < run->signature.first_captured; i++)
        take_slice(run, i);
    LEAT_TRY(run_body(run));

    if (run->signature.kind == LEAT_LOOP)
        LEAT_TRY(read_scalar(&run->outputs[0]->array, LEAT_BOOL, "its body's condition",
                             &run->goes_on, run->error));
    LEAT_TRY(gather_outputs(run));
    carry_outputs(run);
    return LEAT_OK;
}

/* ---- Results ---- */

/* No turn has shown what a slice is like. A size that the node's rule cannot tell is 0. */
static leat_status make_empty(execution *run, size_t output, leat_query *query,
                              leat_tensor **result) {
    const leat_node *node = run->step->node;
    LEAT_TRY(leat_query_open(query, node, run->error));
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i])
            query->inputs[i] = leat_type_of_array(run->call->inputs[i]);
    LEAT_TRY(leat_query_shape(query, NULL));

    const leat_type *type = &query->outputs[output];
    int64_t dims[LEAT_MAX_RANK] = {0};
    for (int axis = 0; axis < type->rank; axis++)
        dims[axis] = leat_dim_is_number(type->dims[axis]) ? type->dims[axis].number : 0;
    if (type->dtype != LEAT_DTYPE_UNKNOWN)
        return leat_tensor_create(type->dtype, type->rank, dims, result, run->error);

    const leat_graph *body = run->control->bodies[0];
    leat_dtype declared = body->outputs.items[run->signature.first_output + output].dtype;
    return leat_tensor_create(declared ? declared : LEAT_FLOAT32, 1, dims, result, run->error);
}

static leat_status make_result(execution *run, size_t output, leat_tensor **result) {
    const leat_signature *signature = &run->signature;
    if (output < signature->carried_count && run->turn > 0) {
        *result = leat_tensor_retain(run->previous[signature->first_output + output]);
        return LEAT_OK;
    }
    if (output < signature->carried_count)
        return leat_tensor_adopt(&run->inputs[signature->first_carried + output], NULL, NULL,
                                 result, run->error);

    const leat_pile *pile = &run->piles[output];
    if (signature->kind == LEAT_SEQUENCE_MAP)
        return leat_pile_to_sequence(pile, run->frame->slice->store, result, run->error);
    if (run->turn == 0) {
        leat_query query = {0};
        leat_status status = make_empty(run, output, &query, result);
        leat_query_deinit(&query);
        return status;
    }

    const leat_scan_ways *ways = &run->control->outputs;
    size_t index = output - signature->carried_count;
    int axis;
    LEAT_TRY(leat_scan_axis(ways, index, pile->slice.rank + 1, &axis, run->error));
    return leat_pile_stack(pile, axis, leat_item_or_zero(ways->directions, index) != 0, result,
                           run->error);
}

/* ---- Nodes ---- */

static leat_status run_loop(execution *run, leat_tensor **results) {
    const leat_signature *signature = &run->signature;
    if (signature->kind == LEAT_LOOP)
        LEAT_TRY(prepare_loop(run));
    for (size_t i = signature->first_sliced; i < signature->first_captured; i++)
        LEAT_TRY(signature->kind == LEAT_SCAN ? prepare_slices(run, i) : prepare_items(run, i));

    for (; run->goes_on && run->turn < run->turn_count; run->turn++) {
        leat_status status = take_turn(run);
        if (status != LEAT_OK)
            leat_error_prefix(run->error, "iteration %" PRId64, run->turn);
        LEAT_TRY(status);
    }

    for (size_t i = 0; i < run->call->output_count; i++)
        LEAT_TRY(make_result(run, i, &results[i]));
    return LEAT_OK;
}

static leat_status run_branch(execution *run, leat_tensor **results) {
    LEAT_TRY(run_body(run));
    for (size_t i = 0; i < run->call->output_count; i++)
        results[i] = leat_tensor_retain(run->outputs[i]);
    return LEAT_OK;
}

static leat_status execute(execution *run, leat_tensor **results) {
    const leat_signature *signature = &run->signature;
    if (signature->kind == LEAT_IF)
        LEAT_TRY(read_scalar(run->call->inputs[0], LEAT_BOOL, "the condition", &run->goes_on,
                             run->error));
    run->branch = !run->goes_on;
    size_t count = run->control->bodies[run->branch]->outputs.count;

    run->inputs = leat_region_alloc(&run->region, signature->input_count, sizeof *run->inputs);
    run->outputs = leat_region_alloc(&run->region, count, sizeof *run->outputs);
    run->previous = leat_region_alloc(&run->region, count, sizeof *run->previous);
    run->piles = leat_region_alloc(&run->region, count, sizeof *run->piles);
    if (!run->inputs || !run->outputs || !run->previous || !run->piles)
        return leat_out_of_memory(run->error);

    run->output_count = count;
    for (size_t i = signature->first_carried; i < signature->input_count; i++)
        run->inputs[i] = *outer_array(run, i);
    return signature->kind == LEAT_IF ? run_branch(run, results) : run_loop(run, results);
}

leat_status leat_control_run(const leat_worker_frame *frame, const leat_step *step,
                             const leat_call *call, leat_tensor **results, leat_error *error) {
    execution run = {frame,
                     step,
                     call,
                     call->params,
                     leat_signature_of(step->node),
                     .error = error,
                     .turn_count = INT64_MAX,
                     .goes_on = true};
    leat_status status = execute(&run, results);

    for (size_t i = 0; i < run.output_count; i++) {
        leat_tensor_release(run.outputs[i]);
        leat_tensor_release(run.previous[i]);
        leat_free(run.piles[i].bytes.chars);
    }
    leat_region_deinit(&run.region);
    return status;
}
