/* The weights of a recurrent operator, and its products of floats. */
#include "kernels/ops/recurrent/network.h"

leat_network leat_network_of(const leat_call *call) {
    const leat_recurrent_params *params = call->params;
    const int64_t *w = call->inputs[LEAT_RECURRENT_W]->dims;
    size_t depth = (size_t)w[params->is_quantized ? 1 : 2];
    leat_network net = {
        call,
        params,
        params->is_quantized ? &leat_byte_network_products : &leat_float_network_products,
        .ways = (size_t)w[0],
        .width = (size_t)w[params->is_quantized ? 2 : 1],
    };
    net.hidden = net.width / params->kind;

    size_t apart = params->kind == LEAT_CELL_GRU && !params->resets_late ? net.hidden : 0;
    net.sizes[LEAT_OF_INPUT] = (leat_product_size){1, net.width, 1, .depth = depth};
    net.sizes[LEAT_OF_STATE] = (leat_product_size){1, net.width - apart, 1, .depth = net.hidden};
    net.sizes[LEAT_OF_RESET_STATE] = (leat_product_size){1, apart, 1, .depth = net.hidden};
    for (size_t i = 0; i < LEAT_STAGE_COUNT; i++) {
        leat_stage_product product = leat_nth_stage(&net, i);
        size_t bytes = net.sizes[i].columns ? net.products->packed_bytes(&product) : 0;
        net.offsets[i + 1] = leat_saturating_add(net.offsets[i], bytes);
    }
    return net;
}

/* ---- Packing ---- */

const float *leat_stage_bias(const leat_stage_product *product) {
    const float *bias = leat_fused_input(product->net->call, LEAT_RECURRENT_BIAS);
    size_t row = 2 * product->way + (product->stage != LEAT_OF_INPUT);
    return bias ? bias + row * product->net->width + leat_stage_first_gate(product) : NULL;
}

static void pack_stages(const leat_network *net, leat_span stages, void *packed) {
    for (size_t index = stages.begin; index < stages.end; index++) {
        leat_stage_product product = leat_nth_stage(net, index);
        if (net->sizes[product.stage].columns > 0)
            net->products->pack(&product, (char *)packed + leat_stage_offset(&product));
    }
}

size_t leat_recurrent_packed_bytes(const leat_call *call) {
    leat_network net = leat_network_of(call);
    return leat_network_weight_bytes(&net);
}

void leat_recurrent_pack(const leat_call *call, void *packed) {
    leat_network net = leat_network_of(call);
    pack_stages(&net, (leat_span){0, net.ways * LEAT_STAGE_COUNT}, packed);
}

/* ---- Products of floats. Weights that were not packed ahead are packed into the workspace. ----
 */

static size_t packed_bytes(const leat_stage_product *product) {
    return leat_product_packed_bytes(product->net->call->cpu, product->net->sizes[product->stage]);
}

static void pack(const leat_stage_product *product, void *packed) {
    const leat_network *net = product->net;
    leat_product_size size = net->sizes[product->stage];
    const float *matrix = leat_fused_input(
        net->call, product->stage == LEAT_OF_INPUT ? LEAT_RECURRENT_W : LEAT_RECURRENT_R);

    size_t first_row = product->way * net->width + leat_stage_first_gate(product);
    leat_weights weights = {.first_tap = {matrix + first_row * size.depth, 1, size.depth},
                            .bias = leat_stage_bias(product)};
    leat_product_pack(net->call->cpu, size, &weights, packed);
}

static size_t prepared_bytes(const leat_network *net) {
    return net->call->op->packed_inputs ? 0 : leat_network_weight_bytes(net);
}

static size_t preparing_tiles(const leat_network *net) {
    return net->call->op->packed_inputs ? 0 : net->ways * LEAT_STAGE_COUNT;
}

static void prepare(const leat_network *net, leat_span tiles) {
    pack_stages(net, tiles, net->call->workspace);
}

static leat_product product_of(const leat_stage_product *product) {
    const leat_call *call = product->net->call;
    const float *weights = call->op->packed_inputs ? call->packed : call->workspace;
    leat_product_size size = product->net->sizes[product->stage];
    return (leat_product){
        .cpu = call->cpu,
        .rows = product->rows,
        .size = size,
        .a = {product->x, size.depth, 1},
        .packed = weights + leat_stage_offset(product) / sizeof(float),
        .c = product->y,
    };
}

static size_t scratch_bytes(const leat_stage_product *product) {
    (void)product;
    return 0;
}

static size_t tiles(const leat_stage_product *product) {
    leat_product floats = product_of(product);
    return leat_product_tiles(&floats);
}

static void run(const leat_stage_product *product, leat_span span, void *scratch) {
    leat_product floats = product_of(product);
    leat_product_run(&floats, span, scratch);
}

const leat_network_products leat_float_network_products = {
    packed_bytes, pack, prepared_bytes, preparing_tiles, prepare, scratch_bytes, tiles, run,
};
