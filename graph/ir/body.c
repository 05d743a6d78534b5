#include "graph/ir/body.h"

#include <inttypes.h>

leat_status leat_graph_adopt_body(leat_graph *graph, leat_graph *body, leat_error *error) {
    if (LEAT_APPEND(graph->bodies, body))
        return LEAT_OK;
    leat_graph_destroy(body);
    return leat_out_of_memory(error);
}

leat_status leat_check_nesting(int nesting, leat_error *error) {
    if (nesting > LEAT_MAX_NESTING)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED,
                         "subgraphs are nested past the limit of %d levels", LEAT_MAX_NESTING);
    return LEAT_OK;
}

leat_status leat_graph_add_body(leat_graph *graph, int nesting, leat_graph **body,
                                leat_error *error) {
    leat_graph_options options = {sizeof options, graph->memory_mode, graph->registry};
    LEAT_TRY(leat_check_nesting(nesting, error));
    LEAT_TRY(leat_graph_create(&options, body, error));
    return leat_graph_adopt_body(graph, *body, error);
}

leat_signature leat_signature_of(const leat_node *node) {
    const leat_control *control = node->params;
    const leat_graph *body = control->bodies[0];
    leat_control_kind kind = leat_kind_of_control(node->op);
    size_t first_captured = body->inputs.count - body->capture_count;
    size_t first_carried = kind == LEAT_LOOP ? LEAT_LOOP_OWN_INPUTS : 0;
    size_t first_sliced = kind == LEAT_SEQUENCE_MAP ? 0 : first_captured - control->scanned_count;
    return (leat_signature){
        .kind = kind,
        .input_count = body->inputs.count,
        .first_input = kind == LEAT_IF,
        .first_output = kind == LEAT_LOOP,
        .first_carried = first_carried,
        .first_sliced = first_sliced,
        .first_captured = first_captured,
        .carried_count = first_sliced - first_carried,
    };
}

leat_status leat_scan_axis(const leat_scan_ways *ways, size_t index, int rank, int *axis,
                           leat_error *error) {
    int64_t named = leat_item_or_zero(ways->axes, index);
    if (rank > LEAT_MAX_RANK)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED, "the result has rank %d; the limit is %d", rank,
                         LEAT_MAX_RANK);
    if (named < -rank || named >= rank)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "axis %" PRId64 " does not exist in a tensor of rank %d", named, rank);
    *axis = (int)(named < 0 ? named + rank : named);
    return LEAT_OK;
}

/* ---- Checking ---- */

static leat_status check_inputs(const leat_node *node, const leat_graph *body, leat_error *error) {
    const leat_control *control = node->params;
    leat_signature signature = leat_signature_of(node);
    size_t listed = leat_max_size(node->input_count, signature.first_carried);
    size_t given = listed - leat_min_size(listed, signature.first_input + body->capture_count);
    size_t taken = body->inputs.count - body->capture_count;
    if (listed != signature.first_input + body->inputs.count ||
        body->inputs.count != signature.input_count)
        return LEAT_FAIL(error, LEAT_MALFORMED, "its body has %zu inputs; expected %zu", taken,
                         given);

    size_t least =
        signature.first_carried + control->scanned_count + (signature.kind == LEAT_SEQUENCE_MAP);
    if (signature.kind == LEAT_IF ? taken > 0 : taken < least)
        return LEAT_FAIL(error, LEAT_MALFORMED, "its body has %zu inputs; expected %zu%s", taken,
                         least, signature.kind == LEAT_IF ? "" : " or more");

    for (size_t i = 0; i < signature.first_carried; i++) {
        const leat_type *type = &body->inputs.items[i].value->type;
        leat_dtype wanted = i == LEAT_LOOP_LIMIT ? LEAT_INT64 : LEAT_BOOL;
        if (type->dtype != wanted || type->rank > 1 || !leat_dim_is(leat_type_count(type), 1))
            return LEAT_FAIL(error, LEAT_MALFORMED, "its body's input %zu is not one %s", i,
                             leat_dtype_name(wanted));
    }
    for (size_t i = signature.first_carried; i < node->input_count; i++)
        if (!node->inputs[i])
            return LEAT_FAIL(error, LEAT_MALFORMED, "input %zu is left out, but is required", i);
    return LEAT_OK;
}

static leat_status check_ways(const leat_scan_ways *ways, size_t count, const char *operands,
                              leat_error *error) {
    if ((ways->axes.count > 0 && ways->axes.count != count) ||
        (ways->directions.count > 0 && ways->directions.count != count))
        return LEAT_FAIL(error, LEAT_MALFORMED,
                         "it scans %zu %s; expected as many axes and directions", count, operands);
    return LEAT_OK;
}

/* The node may leave out its last outputs. */
static leat_status check_outputs(const leat_node *node, const leat_graph *body, leat_error *error) {
    const leat_control *control = node->params;
    leat_signature signature = leat_signature_of(node);
    size_t least =
        signature.first_output + leat_max_size(node->output_count, signature.carried_count);
    if (body->outputs.count < least)
        return LEAT_FAIL(error, LEAT_MALFORMED, "its body has %zu outputs; expected %zu",
                         body->outputs.count, least);

    LEAT_TRY(check_ways(&control->inputs, control->scanned_count, "inputs", error));
    return check_ways(&control->outputs, body->outputs.count - signature.carried_count, "outputs",
                      error);
}

leat_status leat_check_bodies(const leat_node *node, leat_error *error) {
    const leat_control *control = node->params;
    for (size_t i = 0; i < control->body_count; i++) {
        LEAT_TRY(check_inputs(node, control->bodies[i], error));
        LEAT_TRY(check_outputs(node, control->bodies[i], error));
    }
    return LEAT_OK;
}
