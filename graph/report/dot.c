/* Inputs, steps and outputs, joined by edges that bear their shapes. Constants are left out. */
#include "graph/report/report.h"

static void append_label(leat_text *text, const char *label) {
    leat_text_escape(text, label, LEAT_DIALECT_DOT);
}

static void write_terminal(leat_text *text, const char *kind, size_t index, const char *name) {
    leat_text_append(text, "  %s%zu [shape=oval, label=\"", kind, index);
    append_label(text, name);
    leat_text_append(text, "\"];\n");
}

static void write_edge(leat_text *text, const leat_program *program, size_t slot, const char *kind,
                       size_t index) {
    if (slot == LEAT_NONE)
        return;

    const leat_slot *from = &program->slots[slot];
    if (from->writer != LEAT_NONE)
        leat_text_append(text, "  step%zu", from->writer);
    else if (slot < program->input_count)
        leat_text_append(text, "  input%zu", slot);
    else
        return;

    leat_text_append(text, " -> %s%zu [label=\"", kind, index);
    append_label(text, leat_shape_phrase(&from->value->type).chars);
    leat_text_append(text, "\"];\n");
}

void leat_report_dot(const leat_program *program, leat_text *text) {
    leat_text_append(text, "digraph model {\n  node [shape=box];\n");
    for (size_t i = 0; i < program->input_count; i++)
        write_terminal(text, "input", i, program->graph->inputs.items[i].name);

    for (size_t index = 0; index < program->step_count; index++) {
        const leat_step *step = &program->steps[index];
        leat_text_append(text, "  step%zu [label=\"", index);
        append_label(text, leat_step_phrase(program, step).chars);
        leat_text_append(text, "\\n");
        append_label(text, step->node->name);
        leat_text_append(text, "\"];\n");
        for (size_t i = 0; i < step->node->input_count; i++)
            write_edge(text, program, step->inputs[i], "step", index);
    }

    for (size_t i = 0; i < program->output_count; i++) {
        write_terminal(text, "output", i, program->graph->outputs.items[i].name);
        write_edge(text, program, program->outputs[i], "output", i);
    }
    leat_text_append(text, "}\n");
}
