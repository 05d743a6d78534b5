#include "tests/batch/probe.h"

#include "jobs/files/npy_header.h"
#include "kernels/rules.h"

#include <stdio.h>

size_t probe_row_work;
static probe_fn *watch;

static leat_status same_shape(leat_inference *node) {
    leat_output_like(node, 0);
    return LEAT_OK;
}

static void count_work(const leat_call *call, leat_choice *choice) {
    choice->work = probe_row_count(call) * probe_row_work;
}

static size_t one_float(const leat_call *call) {
    (void)call;
    return sizeof(float);
}

static void pack_first(const leat_call *call, void *packed) {
    *(float *)packed = *(const float *)call->inputs[1]->data;
}

static size_t count_rows(const leat_call *call, int phase) {
    (void)phase;
    return probe_row_count(call);
}

static leat_status add_weight(const leat_call *call, const leat_work *work) {
    const float *x = call->inputs[0]->data;
    if (watch)
        watch(call, work);
    for (size_t i = work->begin * PROBE_WIDTH; i < work->end * PROBE_WIDTH; i++) {
        if (x[i] < 0)
            return leat_error_set(work->error, LEAT_INVALID_ARGUMENT, "x is negative");
        ((float *)call->outputs[0]->data)[i] = x[i] + *(const float *)call->packed;
    }
    return LEAT_OK;
}

static const leat_op probe = {
    .name = "Probe",
    .min_inputs = 2,
    .max_inputs = 2,
    .facts = LEAT_OP_PURE | LEAT_OP_ROW_WISE,
    .packed_inputs = LEAT_INPUT(1),
    .shape = same_shape,
    .records = leat_records_broadcast,
    .choose = count_work,
    .packed_bytes = one_float,
    .pack = pack_first,
    .tiles = count_rows,
    .run = add_weight,
};

leat_model *probe_model(leat_model_options options, bool has_mask, probe_fn *hook) {
    watch = hook;
    leat_graph *graph = build_graph();
    leat_tensor *one = filled_tensor(1, DIMS(1));
    leat_value_id w = leat_graph_add_weight(graph, "w", one);
    leat_tensor_release(one);

    leat_node *node;
    leat_value *inputs[] = {build_input(graph, "x", DIMS(BATCH, LENGTH, PROBE_WIDTH)),
                            graph->values.items[w]};
    leat_node_spec spec = {&probe, 1, "probe", inputs, 2, .output_count = 1};
    assert_ok(leat_graph_insert_node(graph, &spec, NULL, &node, &test_error));
    build_output(graph, node->outputs[0]);
    if (has_mask)
        build_output(graph, build_input(graph, "mask", DIMS(BATCH, LENGTH)));
    return build_model_with(graph, options);
}

bool is_filled_with(const leat_tensor *tensor, float value) {
    for (size_t i = 0; i < tensor->array.count; i++)
        if (((const float *)tensor->array.data)[i] != value)
            return false;
    return tensor->array.count > 0;
}

void probe_write_records(const char *path, size_t record_count, size_t length) {
    leat_tensor *x = filled_tensor(1, DIMS((int64_t)record_count, (int64_t)length, PROBE_WIDTH));
    leat_npy_header header = leat_npy_make_header(leat_npy_type(x->array.dtype).chars, &x->array);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(header.bytes, header.size_bytes, 1, file), 1);
    assert_int_equal(fwrite(x->array.data, leat_tensor_size_bytes(x), 1, file), 1);
    assert_int_equal(fclose(file), 0);
    leat_tensor_release(x);
}
