/* Element-wise nodes that lead from bytes to bytes become a table. It is made by running those same
 * nodes on every byte, so no result changes. */
#include "graph/passes/fuse/lookup.h"

#include "graph/passes/passes.h"

#include <string.h>

enum {
    MOST_STEPS = 24,
    MOST_OPERANDS = 3
};

/* A function of `source`. Each step comes after those that it reads. */
typedef struct function {
    leat_value *source;
    const leat_node *steps[MOST_STEPS];
    size_t count;
} function;

/* The count of steps if none of them gives it. */
static size_t step_of(const function *f, const leat_value *value) {
    size_t step = 0;
    while (step < f->count && f->steps[step] != value->producer)
        step++;
    return step;
}

static bool is_step(const leat_node *node) {
    const unsigned facts = LEAT_OP_PURE | LEAT_OP_ELEMENT_WISE;
    return node && (node->op->facts & (facts | LEAT_OP_FOREIGN)) == facts &&
           node->place == LEAT_HOST && node->output_count == 1 &&
           node->input_count <= MOST_OPERANDS &&
           (node->outputs[0]->type.dtype == LEAT_FLOAT32 || leat_node_is(node, "Lookup"));
}

/* NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it */
static bool trace(function *f, leat_value *value, int depth) {
    if (!value || step_of(f, value) < f->count)
        return true;
    if (leat_is_constant(value))
        return leat_dim_is(leat_type_count(&value->type), 1);

    const leat_node *node = value->producer;
    if (!is_step(node)) {
        f->source = f->source ? f->source : value;
        return value == f->source && value->type.dtype == LEAT_UINT8;
    }

    for (size_t i = 0; i < node->input_count; i++)
        if (depth == MOST_STEPS || !trace(f, node->inputs[i], depth + 1))
            return false;
    if (f->count == MOST_STEPS)
        return false;
    f->steps[f->count++] = node;
    return true;
}

/* The constant that a new node gives; NULL if the budget has no room for it. */
static leat_value *computed(leat_editor *editor, const leat_value *result) {
    if (result)
        leat_fold(editor, result->producer);
    return result ? result->replacement : NULL;
}

/* With the rank of what it stands for, to which a step's constant may have to broadcast. */
static leat_value *emit_every_byte(leat_editor *editor, int rank) {
    leat_type type = {LEAT_UINT8, .rank = rank > 0 ? rank : 1};
    for (int axis = 0; axis < type.rank; axis++)
        type.dims[axis] = leat_dim_of(axis == type.rank - 1 ? LEAT_BYTE_VALUES : 1);

    leat_value *bytes = leat_emit_constant(editor, &type);
    for (size_t i = 0; bytes && i < LEAT_BYTE_VALUES; i++)
        ((uint8_t *)bytes->tensor->array.data)[i] = (uint8_t)i;
    return bytes;
}

/* What the last step gives for every byte; or NULL. */
static leat_value *tabulate(leat_editor *editor, const function *f) {
    leat_value *every_byte = emit_every_byte(editor, f->source->type.rank), *results[MOST_STEPS];
    leat_value *last = every_byte;
    for (size_t step = 0; last && step < f->count; step++) {
        const leat_node *node = f->steps[step];
        leat_value *inputs[MOST_OPERANDS];
        for (size_t i = 0; i < node->input_count; i++) {
            leat_value *input = node->inputs[i];
            size_t earlier = input ? step_of(f, input) : step;
            inputs[i] = input == f->source ? every_byte : earlier < step ? results[earlier] : input;
        }
        last = results[step] =
            computed(editor, leat_emit_like(editor, node, inputs, node->input_count));
    }

    /* A step may take only one byte where it has the source, as Clip does for a bound. */
    if (editor->status == LEAT_INVALID_ARGUMENT)
        editor->status = LEAT_OK;
    return last;
}

static bool changes_nothing(const leat_byte_table *table) {
    for (size_t i = 0; i < LEAT_BYTE_VALUES; i++)
        if (table->bytes[i] != i)
            return false;
    return true;
}

leat_value *leat_try_as_lookup(leat_editor *editor, leat_value *floats,
                               leat_quantization quantization) {
    function f = {0};
    if (editor->status != LEAT_OK || !trace(&f, floats, 0) || !f.source ||
        f.source->type.rank != floats->type.rank)
        return NULL;

    leat_value *all = tabulate(editor, &f);
    all = all ? computed(editor, leat_emit_with(editor, "Quantize", &all, 1, &quantization)) : NULL;
    if (!all)
        return NULL;

    leat_byte_table table;
    memcpy(table.bytes, all->tensor->array.data, sizeof table.bytes);
    return changes_nothing(&table) ? f.source
                                   : leat_emit_with(editor, "Lookup", &f.source, 1, &table);
}
