#include "graph/report/report.h"

#include "graph/formats/common/json.h"
#include "graph/model/ports.h"

static size_t count_at(const cJSON *object, const char *key) {
    return (size_t)leat_json_member(object, key)->valuedouble;
}

static leat_phrase bytes_at(const cJSON *object, const char *key) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB"};
    double amount = leat_json_member(object, key)->valuedouble;
    size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < LEAT_COUNT_OF(units); unit++)
        amount /= 1024;

    leat_phrase phrase = {0};
    leat_phrase_append(&phrase, "%.*f %s", unit > 0, amount, units[unit]);
    return phrase;
}

static void write_names(leat_text *text, const char *start, const cJSON *names) {
    for (const cJSON *name = names ? names->child : NULL; name; name = name->next) {
        leat_text_append(text, "%s", name == names->child ? start : ", ");
        leat_text_escape(text, name->valuestring, LEAT_DIALECT_LINE);
    }
}

static void write_ports(leat_text *text, const char *title, const leat_port *port,
                        const cJSON *items) {
    leat_text_append(text, "%s\n", title);
    for (const cJSON *item = items->child; item; item = item->next, port++) {
        leat_text_append(text, "  ");
        leat_text_escape(text, port->name, LEAT_DIALECT_LINE);
        leat_text_append(text, ": ");
        leat_text_escape(text, leat_port_phrase(port).chars, LEAT_DIALECT_LINE);
        write_names(text, ", from the columns ", leat_json_member(item, "columns"));
        write_names(text, ", with columns for ", leat_json_member(item, "labels"));
        leat_text_append(text, "\n");
    }
}

static void write_operators(leat_text *text, const char *title, const cJSON *counts) {
    double total = 0;
    for (const cJSON *count = counts->child; count; count = count->next)
        total += count->valuedouble;

    leat_text_append(text, "\nOperators %s: %.0f\n", title, total);
    for (const cJSON *count = counts->child; count; count = count->next) {
        leat_text_append(text, "  %5.0f  ", count->valuedouble);
        leat_text_escape(text, count->string, LEAT_DIALECT_LINE);
        leat_text_append(text, "\n");
    }
}

static void write_batches(leat_text *text, const leat_program *program) {
    if (program->splits) {
        leat_text_append(text,
                         "\nBatches split: records never mix, so each worker takes its own.\n");
        return;
    }
    leat_text_append(text, "\nBatches do not split: ");
    leat_text_escape(text, program->split_hazard.chars, LEAT_DIALECT_LINE);
    leat_text_append(text, ".\n");
}

static void write_plan(leat_text *text, const cJSON *plan) {
    size_t slice_count = count_at(plan, "slices"), worker_count = count_at(plan, "workers");
    if (slice_count > 1)
        leat_text_append(text, "Plan: %zu slices on %zu worker%s, each with an arena of ",
                         slice_count, count_at(plan, "frames"),
                         count_at(plan, "frames") == 1 ? "" : "s");
    else if (cJSON_IsTrue(leat_json_member(plan, "parallel")))
        leat_text_append(text, "Plan: one task graph on %zu workers, in an arena of ",
                         worker_count);
    else
        leat_text_append(text, "Plan: one loop on one worker, in an arena of ");
    leat_text_append(text, "%s.\nIts lower bound is %s; without reuse it would be %s.\n",
                     bytes_at(plan, "arena_bytes").chars, bytes_at(plan, "lower_bound_bytes").chars,
                     bytes_at(plan, "unshared_bytes").chars);

    const cJSON *arenas = leat_json_member(plan, "device_arena_bytes");
    for (const cJSON *arena = arenas->child; arena; arena = arena->next)
        leat_text_append(text, "The arena on %s is %s.\n", arena->string,
                         bytes_at(arenas, arena->string).chars);
    if (count_at(plan, "late_nodes") > 0)
        leat_text_append(text,
                         "Nodes whose shapes depend on data, and are not in the arena: %zu.\n",
                         count_at(plan, "late_nodes"));
}

void leat_report_text(const leat_model *model, const leat_program *program, const cJSON *facts,
                      leat_text *text) {
    write_ports(text, "Inputs", model->inputs, leat_json_member(facts, "inputs"));
    write_ports(text, "Outputs", model->outputs, leat_json_member(facts, "outputs"));

    const cJSON *operators = leat_json_member(facts, "operators"),
                *weights = leat_json_member(facts, "weights");
    write_operators(text, "in the file", leat_json_member(operators, "source"));
    if (!program) {
        leat_text_append(text, "\nIt is optimised once the types of its inputs are known.\n");
        return;
    }
    write_operators(text, "after optimising", leat_json_member(operators, "optimised"));

    write_batches(text, program);
    leat_text_append(text, "Weights: %s packed, %s as they are.\n",
                     bytes_at(weights, "packed_bytes").chars,
                     bytes_at(weights, "unpacked_bytes").chars);
    if (program->is_mapped)
        leat_text_append(text, "They are mapped from the pack, and shared between processes.\n");
    if (program->copy_count > 1)
        leat_text_append(text, "Each of %zu packages has a copy of the packed ones.\n",
                         program->copy_count);
    if (leat_json_member(facts, "plan"))
        write_plan(text, leat_json_member(facts, "plan"));
}
