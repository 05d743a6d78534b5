/* A plugin with one operator: com.example.Scale multiplies floats by its attribute `factor`.
 *
 *     cc -shared -fPIC $(pkg-config --cflags leat) scale_plugin.c -o scale_plugin.so
 *     leat run model.onnx x.npy --plugin scale_plugin.so -o y.npy
 *
 * It links no library: it calls the copy of Leat that loads it. */
#include <leat/op.h>

/* The least work that is worth handing to another worker. */
enum {
    ELEMENTS_PER_TILE = 16384
};

typedef struct scale_params {
    float factor;
} scale_params;

static leat_status configure(leat_config *config) {
    scale_params *params = config->params;
    params->factor = leat_config_float(config, "factor", 1.0f);
    return LEAT_OK;
}

/* All that a user can get wrong is refused here, so `run` checks nothing. */
static leat_status shape(leat_inference *node) {
    leat_output_like(node, 0);
    return leat_expect_dtype(node, 0, LEAT_ONLY(LEAT_FLOAT32));
}

static size_t tiles(const leat_call *call, int phase) {
    (void)phase;
    return (call->outputs[0]->count + ELEMENTS_PER_TILE - 1) / ELEMENTS_PER_TILE;
}

static leat_status run(const leat_call *call, const leat_work *work) {
    const scale_params *params = call->params;
    const float *x = call->inputs[0]->data;
    float *y = call->outputs[0]->data; /* may be `x`, as LEAT_OP_IN_PLACE allows */

    size_t end = work->end * ELEMENTS_PER_TILE;
    if (end > call->outputs[0]->count)
        end = call->outputs[0]->count;
    for (size_t i = work->begin * ELEMENTS_PER_TILE; i < end; i++)
        y[i] = params->factor * x[i];
    return LEAT_OK;
}

static const leat_op scale = {
    .name = "Scale",
    .domain = "com.example",
    .min_inputs = 1,
    .max_inputs = 1,
    .facts = LEAT_OP_PURE | LEAT_OP_ELEMENT_WISE | LEAT_OP_IN_PLACE,
    .params_bytes = sizeof(scale_params),
    .configure = configure,
    .shape = shape,
    .records = leat_records_broadcast, /* records never mix, so batches still split */
    .tiles = tiles,
    .run = run,
};

leat_status leat_plugin_register(leat_registry *registry, leat_error *error) {
    return leat_registry_add(registry, &scale, sizeof scale, error);
}
