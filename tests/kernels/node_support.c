#include "tests/kernels/node_support.h"

#include "kernels/registry.h"

enum {
    LARGE_L2_BYTES = 64 << 20, /* no block is cut */
    SMALL_L2_BYTES = 1,        /* blocks are as small as they get */
    FLOATS_PER_LINE = LEAT_CACHE_LINE / sizeof(float),
};

int64_t node_random(int64_t least, int64_t most) {
    return least + (int64_t)test_random_below(&cpu_test_seed, most - least + 1);
}

void node_set_int(test_node *node, const char *name, int64_t value) {
    node->attributes[node->attribute_count++] =
        (leat_attribute){.name = name, .kind = LEAT_ATTRIBUTE_INT, .integer = value};
}

void node_set_ints(test_node *node, const char *name, const int64_t *values, size_t count) {
    node->attributes[node->attribute_count++] =
        (leat_attribute){.name = name, .kind = LEAT_ATTRIBUTE_INTS, .ints = {values, count}};
}

static leat_array random_array(int rank, const int64_t *dims) {
    leat_array array;
    assert_ok(leat_array_init(&array, LEAT_FLOAT32, rank, dims, &test_error));
    array.data = guarded_floats(array.count);
    return array;
}

void node_set_input(test_node *node, size_t input, int rank, const int64_t *dims) {
    node->inputs[input] = random_array(rank, dims);
}

void node_set_epilogue(test_node *node, int rank, const int64_t *dims) {
    static const leat_activation_kind kinds[] = {LEAT_IDENTITY, LEAT_CLAMP, LEAT_GELU};
    node->activation = test_activation(kinds[node_random(0, LEAT_COUNT_OF(kinds) - 1)]);
    if (node_random(0, 1))
        node_set_input(node, LEAT_PRODUCT_BIAS, 1, &dims[rank - 1]);
    if (node_random(0, 1))
        node_set_input(node, LEAT_PRODUCT_SCALE, 1, &dims[rank - 1]);
    if (node_random(0, 1))
        node_set_input(node, LEAT_PRODUCT_RESIDUAL, rank, dims);
}

static double element_or(const leat_array *array, size_t index, double fallback) {
    return array->dtype ? ((const float *)array->data)[index] : fallback;
}

double node_plain_epilogue(const test_node *node, double sum, size_t index, size_t columns) {
    sum *= element_or(&node->inputs[LEAT_PRODUCT_SCALE], index % columns, 1);
    sum += element_or(&node->inputs[LEAT_PRODUCT_BIAS], index % columns, 0);
    sum += element_or(&node->inputs[LEAT_PRODUCT_RESIDUAL], index, 0);
    return plain_activation(node->activation, sum);
}

static void *guarded_bytes(size_t count) {
    return guarded_floats(leat_divide_up(count, LEAT_CACHE_LINE) * FLOATS_PER_LINE);
}

/* Fills in the call's operator and params. */
static leat_status configure(const test_node *node, leat_call *call) {
    const leat_op *op = leat_find_op(LEAT_OWN_DOMAIN, node->op, LEAT_NEWEST_OPSET);
    assert_non_null(op);

    leat_config config = {
        .op = op,
        .opset = LEAT_NEWEST_OPSET,
        .params = memset(guarded_bytes(op->params_bytes), 0, op->params_bytes),
        .error = &test_error,
        .attributes = node->attributes,
        .attribute_count = node->attribute_count,
    };
    *call = (leat_call){.op = op, .params = config.params, .input_count = op->max_inputs};
    LEAT_TRY(leat_configure(&config));

    if (op->pack)
        ((leat_epilogue *)config.params)->activation = node->activation;
    return LEAT_OK;
}

static leat_status infer(const test_node *node, const leat_call *call, leat_type *output) {
    leat_type types[LEAT_PRODUCT_INPUT_COUNT];
    const leat_type *inputs[LEAT_PRODUCT_INPUT_COUNT];
    for (size_t i = 0; i < LEAT_PRODUCT_INPUT_COUNT; i++) {
        types[i] = leat_type_of_array(&node->inputs[i]);
        inputs[i] = types[i].dtype ? &types[i] : NULL;
    }

    *output = (leat_type){0};
    leat_inference inference = {
        .op = call->op,
        .params = call->params,
        .inputs = inputs,
        .input_count = call->input_count,
        .outputs = output,
        .output_count = 1,
        .error = &test_error,
    };
    return call->op->shape(&inference);
}

leat_status node_check(const test_node *node) {
    leat_call call;
    leat_type output;
    LEAT_TRY(configure(node, &call));
    return infer(node, &call, &output);
}

static leat_array make_output(const test_node *node, const leat_call *call) {
    leat_type type;
    assert_ok(infer(node, call, &type));
    assert_true(leat_type_is_static(&type));

    int64_t dims[LEAT_MAX_RANK] = {0};
    for (int axis = 0; axis < type.rank; axis++)
        dims[axis] = type.dims[axis].number;
    return random_array(type.rank, dims);
}

static bool is_packed(const leat_call *call, size_t input) {
    return (call->op->packed_inputs & LEAT_INPUT(input)) != 0;
}

static const void *pack(const test_node *node, leat_call call) {
    const leat_array *inputs[LEAT_PRODUCT_INPUT_COUNT];
    for (size_t i = 0; i < LEAT_PRODUCT_INPUT_COUNT; i++)
        inputs[i] = node->inputs[i].dtype && is_packed(&call, i) ? &node->inputs[i] : NULL;
    call.inputs = inputs;

    void *packed = guarded_bytes(call.op->packed_bytes(&call));
    call.op->pack(&call, packed);
    return packed;
}

/* From the last tile to the first, so that one that strays spoils a finished neighbour. */
static void run_tiles(const leat_call *call, bool splits) {
    leat_choice choice = {0};
    if (call->op->choose)
        call->op->choose(call, &choice);

    leat_work work = {.scratch = guarded_bytes(choice.scratch_bytes), .error = &test_error};
    for (work.end = call->op->tiles(call, 0); work.end > 0; work.end = work.begin) {
        size_t longest = node_random(0, 1) ? work.end : 1;
        work.begin = splits ? work.end - 1 - test_random_below(&cpu_test_seed, longest) : 0;
        assert_ok(call->op->run(call, &work));
    }
}

static leat_array run_once(test_node node, size_t l2_bytes, bool splits) {
    leat_cpu cpu = *tested_cpu;
    cpu.l2_bytes = l2_bytes;

    leat_call call;
    assert_ok(configure(&node, &call));
    call.cpu = &cpu;
    leat_array output = make_output(&node, &call);
    if (call.op->pack)
        call.packed = pack(&node, call);

    const leat_array *inputs[LEAT_PRODUCT_INPUT_COUNT];
    for (size_t i = 0; i < LEAT_PRODUCT_INPUT_COUNT; i++) {
        inputs[i] = node.inputs[i].dtype ? &node.inputs[i] : NULL;
        if (is_packed(&call, i))
            node.inputs[i].data = NULL;
    }
    call.inputs = inputs;
    call.outputs = (const leat_array *[]){&output};
    call.output_count = 1;

    if (output.count > 0)
        run_tiles(&call, splits);
    return output;
}

static leat_array records_from(leat_array array, int64_t first) {
    if (!array.dtype)
        return array;

    size_t skipped = first * leat_array_span(&array, 1, array.rank);
    array.data = (float *)array.data + skipped;
    array.count -= skipped;
    array.dims[0] -= first;
    return array;
}

static void assert_same_array(leat_array actual, leat_array expected) {
    assert_int_equal(actual.count, expected.count);
    assert_same_floats(actual.data, expected.data, expected.count);
}

leat_array node_run(const test_node *node) {
    leat_array output = run_once(*node, LARGE_L2_BYTES, false);
    assert_same_array(run_once(*node, SMALL_L2_BYTES, node_random(0, 1)), output);
    assert_same_array(run_once(*node, LARGE_L2_BYTES, true), output);

    if (output.rank > 1 && output.dims[0] > 1) {
        int64_t first = node_random(1, output.dims[0] - 1);
        test_node part = *node;
        part.inputs[LEAT_PRODUCT_X] = records_from(part.inputs[LEAT_PRODUCT_X], first);
        part.inputs[LEAT_PRODUCT_RESIDUAL] =
            records_from(part.inputs[LEAT_PRODUCT_RESIDUAL], first);
        assert_same_array(run_once(part, LARGE_L2_BYTES, false), records_from(output, first));
    }
    return output;
}
