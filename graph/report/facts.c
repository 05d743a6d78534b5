#include "graph/report/report.h"

#include "graph/plan/plan.h"
#include "graph/report/document.h"
#include "graph/run/bodies.h"

#include <inttypes.h>

/* Unlike leat_add_text it escapes nothing, since a report in text does that itself. */
static void put_ports(leat_document *out, cJSON *list, const leat_port *ports, size_t count) {
    for (const leat_port *port = ports; port < ports + count; port++) {
        cJSON *item = leat_add_item(out, list, NULL, cJSON_CreateObject());
        leat_add_text(out, item, "name", port->name);
        leat_add_text(out, item, "dtype", port->dtype ? leat_dtype_name(port->dtype) : NULL);

        bool has_rank = port->rank != LEAT_UNKNOWN_RANK;
        cJSON *shape =
            leat_add_item(out, item, "shape", has_rank ? cJSON_CreateArray() : cJSON_CreateNull());
        for (int axis = 0; axis < port->rank; axis++) {
            if (port->dims[axis] == LEAT_FREE_DIM)
                leat_add_text(out, shape, NULL, port->dim_names[axis]);
            else
                leat_add_count(out, shape, NULL, (size_t)port->dims[axis]);
        }
        leat_add_item(out, item, "batch_axis",
                      port->batch_axis < 0 ? cJSON_CreateNull()
                                           : cJSON_CreateNumber(port->batch_axis));
    }
}

/* An integer goes as text, since cJSON's numbers would round a large one. */
static cJSON *create_label(const leat_array *labels, size_t index) {
    if (labels->dtype == LEAT_STRING)
        return cJSON_CreateString(((const char *const *)labels->data)[index]);
    leat_phrase digits = {0};
    leat_phrase_append(&digits, "%" PRId64, ((const int64_t *)labels->data)[index]);
    return cJSON_CreateRaw(digits.chars);
}

static void put_labels(leat_document *out, const cJSON *outputs, const leat_model *model) {
    size_t index = 0;
    for (cJSON *item = outputs ? outputs->child : NULL; item; item = item->next) {
        const leat_array *labels = leat_model_output_labels(model, index++);
        cJSON *list = labels ? leat_add_item(out, item, "labels", cJSON_CreateArray()) : NULL;
        for (size_t i = 0; list && i < labels->count; i++)
            leat_add_item(out, list, NULL, create_label(labels, i));
    }
}

static void put_columns(leat_document *out, const cJSON *inputs, const leat_model *model) {
    size_t index = 0;
    for (cJSON *item = inputs ? inputs->child : NULL; item; item = item->next) {
        leat_columns columns = leat_model_input_columns(model, index++);
        cJSON *list =
            columns.name_count ? leat_add_item(out, item, "columns", cJSON_CreateArray()) : NULL;
        for (size_t i = 0; list && i < columns.name_count; i++)
            leat_add_text(out, list, NULL, columns.names[i]);
    }
}

static void tally(leat_document *out, cJSON *counts, const char *key) {
    cJSON *count = cJSON_GetObjectItemCaseSensitive(counts, key);
    if (count)
        cJSON_SetNumberValue(count, count->valuedouble + 1);
    else
        leat_add_count(out, counts, key, 1);
}

static void tally_source(leat_document *out, cJSON *counts, const leat_graph *graph) {
    LEAT_FOR_EACH_NODE (node, graph)
        tally(out, counts, node->op->name);
    for (size_t i = 0; i < graph->bodies.count; i++)
        tally_source(out, counts, graph->bodies.items[i]);
}

/* Of a program, and of its bodies as far as they have been compiled. */
typedef struct totals {
    leat_document *out;
    cJSON *counts;
    size_t packed_bytes, constant_bytes;
} totals;

static void tally_program(totals *sum, const leat_program *program) {
    for (size_t i = 0; i < program->step_count; i++)
        tally(sum->out, sum->counts, leat_step_phrase(program, &program->steps[i]).chars);
    sum->packed_bytes += program->packed_bytes;
    sum->constant_bytes += program->constant_bytes;
}

static void tally_body(leat_runner *runner, void *sum) {
    tally_program(sum, runner->program);
}

static void put_model(leat_document *out, cJSON *facts, const leat_model *model) {
    put_ports(out, leat_add_item(out, facts, "inputs", cJSON_CreateArray()), model->inputs,
              leat_model_input_count(model));
    put_ports(out, leat_add_item(out, facts, "outputs", cJSON_CreateArray()), model->outputs,
              leat_model_output_count(model));
    put_columns(out, cJSON_GetObjectItemCaseSensitive(facts, "inputs"), model);
    put_labels(out, cJSON_GetObjectItemCaseSensitive(facts, "outputs"), model);

    cJSON *warnings = leat_add_item(out, facts, "warnings", cJSON_CreateArray());
    for (size_t i = 0; i < leat_model_warning_count(model); i++)
        leat_add_text(out, warnings, NULL, leat_model_warning(model, i));

    cJSON *operators = leat_add_item(out, facts, "operators", cJSON_CreateObject());
    cJSON *source = leat_add_item(out, operators, "source", cJSON_CreateObject());
    tally_source(out, source, model->recipe.source);
}

static void put_program(leat_document *out, cJSON *facts, const leat_program *program) {
    cJSON *operators = cJSON_GetObjectItemCaseSensitive(facts, "operators");
    totals sum = {out, .counts = leat_add_item(out, operators, "optimised", cJSON_CreateObject())};
    tally_program(&sum, program);
    leat_visit_bodies(program, tally_body, &sum);

    cJSON *batches = leat_add_item(out, facts, "batches", cJSON_CreateObject());
    leat_add_item(out, batches, "split", cJSON_CreateBool(program->splits));
    leat_add_text(out, batches, "reason", program->splits ? NULL : program->split_hazard.chars);

    cJSON *weights = leat_add_item(out, facts, "weights", cJSON_CreateObject());
    leat_add_count(out, weights, "packed_bytes", sum.packed_bytes);
    leat_add_count(out, weights, "packed_copies", program->copy_count);
    leat_add_count(out, weights, "unpacked_bytes", sum.constant_bytes);
    leat_add_item(out, weights, "mapped", cJSON_CreateBool(program->is_mapped));
}

/* Where each result lies in the arena, and from which step to which. */
static void put_values(leat_document *out, cJSON *list, const leat_program *program,
                       const leat_plan *plan) {
    for (size_t i = 0; i < program->slot_count; i++) {
        const leat_slot *slot = &program->slots[i];
        if (plan->capacities[i] == 0 || slot->place != LEAT_HOST)
            continue;

        size_t last = slot->reader_count ? slot->readers[slot->reader_count - 1] : slot->writer;
        cJSON *item = leat_add_item(out, list, NULL, cJSON_CreateObject());
        leat_add_text(out, item, "node", program->steps[slot->writer].node->name);
        leat_add_text(out, item, "operator", program->steps[slot->writer].node->op->name);
        leat_add_count(out, item, "offset", plan->offsets[i]);
        leat_add_count(out, item, "bytes", plan->capacities[i]);
        leat_add_count(out, item, "first_step", slot->writer);
        leat_add_count(out, item, "last_step", slot->is_output ? program->step_count - 1 : last);
    }
}

static leat_status put_plan(leat_document *out, cJSON *item, const leat_program *program,
                            const leat_slice_report *slices, leat_error *error) {
    size_t late_count = 0;
    const leat_binding *binding = slices->first->pieces->binding;
    for (size_t i = 0; i < program->step_count; i++)
        late_count += binding->decisions[i].late;

    leat_plan *plan;
    leat_demand demand = {binding->own_needs, leat_need_count(program),
                          .parallel = slices->first->width == LEAT_WIDE};
    LEAT_TRY(leat_plan_create(program, &demand, &plan, error));

    leat_add_count(out, item, "workers", leat_pool_worker_count(program->pool));
    leat_add_count(out, item, "slices", slices->slice_count);
    leat_add_count(out, item, "frames", slices->frame_count);
    leat_add_item(
        out, item, "parallel",
        cJSON_CreateBool(slices->slice_count == 1 && slices->first->width != LEAT_NARROW));
    leat_add_count(out, item, "arena_bytes", plan->arena_bytes);
    leat_add_count(out, item, "lower_bound_bytes", plan->least_bytes);
    leat_add_count(out, item, "unshared_bytes", plan->unshared_bytes);
    leat_add_count(out, item, "late_nodes", late_count);
    cJSON *arenas = leat_add_item(out, item, "device_arena_bytes", cJSON_CreateObject());
    for (size_t place = 1; place < program->place_count; place++)
        leat_add_count(out, arenas, program->graph->devices[place]->name,
                       plan->device_bytes[place]);
    put_values(out, leat_add_item(out, item, "values", cJSON_CreateArray()), program, plan);
    leat_shared_release(plan);
    return LEAT_OK;
}

leat_status leat_report_facts(const leat_model *model, leat_program *program,
                              const leat_slice_report *slices, cJSON **facts, leat_error *error) {
    leat_document out = {.root = cJSON_CreateObject()};
    *facts = out.root;
    put_model(&out, *facts, model);
    if (program)
        put_program(&out, *facts, program);

    leat_status status = LEAT_OK;
    if (program && slices)
        status = put_plan(&out, leat_add_item(&out, *facts, "plan", cJSON_CreateObject()), program,
                          slices, error);
    return out.failed ? leat_out_of_memory(error) : status;
}
