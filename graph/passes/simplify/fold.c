#include "graph/passes/passes.h"

#include "graph/tuning.h"

/* One node run on the spot. Each list holds the inputs, then the outputs. */
typedef struct evaluation {
    const leat_node *node;
    leat_tensor **tensors;
    leat_array *arrays;
    leat_array **operands;
    void *workspace, *scratch;
    leat_store store;
} evaluation;

static size_t operand_count(const leat_node *node) {
    return node->input_count + node->output_count;
}

static void evaluation_deinit(evaluation *run) {
    for (size_t i = 0; run->tensors && i < operand_count(run->node); i++)
        leat_tensor_release(run->tensors[i]);
    leat_free(run->tensors);
    leat_free(run->arrays);
    leat_free(run->operands);
    leat_free(run->workspace);
    leat_free(run->scratch);
    leat_store_deinit(&run->store);
}

static leat_status read_inputs(evaluation *run, leat_error *error) {
    const leat_node *node = run->node;
    run->tensors = leat_alloc(operand_count(node), sizeof *run->tensors);
    run->arrays = leat_alloc(operand_count(node), sizeof *run->arrays);
    run->operands = leat_alloc(operand_count(node), sizeof *run->operands);
    if (!run->tensors || !run->arrays || !run->operands)
        return leat_out_of_memory(error);

    for (size_t i = 0; i < node->input_count; i++) {
        if (!node->inputs[i])
            continue;
        LEAT_TRY(leat_constant_fetch(node->inputs[i], &run->tensors[i], error));
        LEAT_TRY(leat_array_of_type(&node->inputs[i]->type, &run->arrays[i], error));
        run->arrays[i].data = run->tensors[i]->array.data;
        run->operands[i] = &run->arrays[i];
    }
    for (size_t i = node->input_count; i < operand_count(node); i++)
        run->operands[i] = &run->arrays[i];
    return LEAT_OK;
}

static size_t total_bytes(const leat_array *arrays, size_t count) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total = leat_saturating_add(total, leat_array_bytes(&arrays[i]));
    return total;
}

/* Of the inputs that go when the node does. */
static size_t freed_bytes(const evaluation *run) {
    size_t total = 0;
    for (size_t i = 0; i < run->node->input_count; i++)
        if (run->node->inputs[i] && run->node->inputs[i]->use_count == 1)
            total += leat_array_bytes(&run->arrays[i]);
    return total;
}

/* What is too large to fold is computed in each run, where the memory budget bounds it. */
static bool try_make_room(leat_editor *editor, const evaluation *run, size_t result_bytes) {
    size_t input_bytes = total_bytes(run->arrays, run->node->input_count);
    size_t room_bytes = leat_saturating_add(editor->fold_bytes, freed_bytes(run));
    if (result_bytes > 2 * input_bytes + LEAT_FOLD_GROWTH_BYTES || result_bytes > room_bytes)
        return false;
    editor->fold_bytes = room_bytes - result_bytes;
    return true;
}

static leat_status compute(evaluation *run, leat_call *call, leat_error *error) {
    const leat_op *op = call->op;
    leat_choice choice = {0};
    if (op->choose)
        op->choose(call, &choice);

    call->algorithm = choice.algorithm;
    call->workspace = run->workspace = leat_alloc_aligned(choice.workspace_bytes);
    run->scratch = leat_alloc_aligned(choice.scratch_bytes);
    if (!run->workspace || !run->scratch)
        return leat_out_of_memory(error);

    for (int phase = 0; phase < leat_phase_count(op); phase++) {
        leat_work work = {phase, 0, leat_tile_count(call, phase), run->scratch, error, &run->store};
        if (work.end > 0)
            LEAT_TRY(op->run(call, &work));
    }
    return LEAT_OK;
}

static leat_status evaluate(leat_editor *editor, evaluation *run) {
    const leat_node *node = run->node;
    leat_error *error = editor->error;
    LEAT_TRY(read_inputs(run, error));

    leat_call call = leat_node_call(node, editor->cpu, run->operands);
    LEAT_TRY(leat_node_settle(node, call.workspace_limit, call.inputs,
                              run->operands + node->input_count, error));

    leat_array *outputs = run->arrays + node->input_count;
    leat_tensor **results = run->tensors + node->input_count;
    size_t result_bytes = total_bytes(outputs, node->output_count);
    if (!try_make_room(editor, run, result_bytes))
        return LEAT_OK;

    for (size_t i = 0; i < node->output_count; i++) {
        LEAT_TRY(leat_tensor_create(outputs[i].dtype, outputs[i].rank, outputs[i].dims, &results[i],
                                    error));
        outputs[i].data = results[i]->array.data;
    }
    leat_error own;
    if (result_bytes > 0)
        LEAT_TRY(leat_node_report(node, compute(run, &call, leat_error_clear(&own)), &own, error));

    for (size_t i = 0; i < node->output_count; i++) {
        leat_value *constant;
        LEAT_TRY(leat_tensor_own(results[i], error));
        LEAT_TRY(leat_graph_insert_constant(editor->graph, node->outputs[i]->name, results[i],
                                            &constant, error));
        leat_replace(editor, node->outputs[i], constant);
    }
    return LEAT_OK;
}

/* The same bytes under another shape, which may stay in their file. */
static leat_status fold_view(leat_editor *editor, const leat_node *node) {
    const leat_value *source = node->inputs[0];
    leat_value *output = node->outputs[0], *constant;
    if (!source || !leat_type_is_static(&output->type))
        return LEAT_OK;

    LEAT_TRY(leat_graph_insert_value(editor->graph, LEAT_VALUE_CONSTANT, output->name, &constant,
                                     editor->error));
    constant->tensor = leat_tensor_retain(source->tensor);
    constant->stored = source->stored;
    constant->type = output->type;
    constant->type.elements = NULL;
    constant->type.data = source->type.data;
    leat_replace(editor, output, constant);
    return LEAT_OK;
}

void leat_fold(leat_editor *editor, const leat_node *node) {
    if (!(node->op->facts & LEAT_OP_PURE) || node->op->packed_inputs || node->op->pack)
        return;
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && !leat_is_constant(node->inputs[i]))
            return;

    evaluation run = {.node = node};
    leat_edit_ok(editor,
                 node->op->facts & LEAT_OP_VIEW ? fold_view(editor, node) : evaluate(editor, &run));
    evaluation_deinit(&run);
}
