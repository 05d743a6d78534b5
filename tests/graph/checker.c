#include "tests/graph/checker.h"

#include <stdlib.h>

typedef struct checker {
    const leat_program *program;
    const leat_plan *plan;
    bool *precedes; /* [after][before] */
} checker;

static bool *row(const checker *c, size_t step) {
    return c->precedes + step * c->program->step_count;
}

static void find_order(checker *c) {
    for (size_t after = 0; after < c->program->step_count; after++) {
        const leat_step *step = &c->program->steps[after];
        for (size_t before = 0; before < after && !c->plan->parallel; before++)
            row(c, after)[before] = true;

        for (size_t i = 0; i < step->node->input_count; i++) {
            size_t parent = c->program->slots[step->inputs[i]].writer;
            for (size_t before = 0; parent != LEAT_NONE && before <= parent; before++)
                row(c, after)[before] |= before == parent || row(c, parent)[before];
        }
    }
}

static const leat_value *storage_of(const leat_value *value) {
    while (value->producer && value->producer->op->facts & LEAT_OP_VIEW)
        value = value->producer->inputs[0];
    return value;
}

static size_t writer_of(const leat_program *program, size_t need) {
    return need < program->slot_count ? program->slots[need].writer : need - program->slot_count;
}

/* Nothing needs the bytes of `old` once `new` is being written. */
static bool may_follow(const checker *c, size_t old, size_t new) {
    const leat_program *program = c->program;
    const leat_value *value = old < program->slot_count ? program->slots[old].value : NULL;
    size_t writer = writer_of(program, new);

    for (size_t i = 0; i < program->output_count; i++)
        if (storage_of(program->graph->outputs.items[i].value) == value)
            return false;

    for (size_t step = 0; step < program->step_count; step++) {
        const leat_node *node = program->steps[step].node;
        for (size_t i = 0; i < node->input_count; i++) {
            bool in_place = step == writer && new < program->slot_count &&
                            node->op->facts &LEAT_OP_IN_PLACE &&
                            c->plan->offsets[old] == c->plan->offsets[new] &&
                            leat_type_same_shape(&node->inputs[i]->type, &node->outputs[0]->type);
            if (storage_of(node->inputs[i]) == value && !row(c, writer)[step] && !in_place)
                return false;
        }
    }
    return row(c, writer)[writer_of(program, old)];
}

bool plan_is_sound(const leat_program *program, const leat_plan *plan, const size_t *needs) {
    checker c = {program, plan,
                 calloc(program->step_count * program->step_count + 1, sizeof(bool))};
    find_order(&c);

    bool sound = true;
    const size_t *offsets = plan->offsets;
    for (size_t a = 0; a < program->slot_count + program->step_count; a++) {
        sound &= offsets[a] % LEAT_CACHE_LINE == 0 && offsets[a] + needs[a] <= plan->arena_bytes;
        for (size_t b = 0; b < a && needs[a] > 0; b++)
            if (needs[b] > 0 && offsets[a] < offsets[b] + needs[b] &&
                offsets[b] < offsets[a] + needs[a])
                sound &= may_follow(&c, b, a) || may_follow(&c, a, b);
    }
    free(c.precedes);
    return sound;
}
