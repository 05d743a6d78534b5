/* The products of IntegerLSTM. A record's input has one quantization, which is found from all its
 * steps, and its state has one at each step. That is what ONNX Runtime does with a batch of one. */
#include "kernels/ops/integer/layer.h"
#include "kernels/ops/recurrent/network.h"

static leat_byte_layer layer_of(const leat_stage_product *product) {
    const leat_network *net = product->net;
    return (leat_byte_layer){net->call->cpu, product->rows, net->sizes[product->stage].depth,
                             .columns = net->width, .y = product->y};
}

/* ---- Weights ---- */

static size_t packed_bytes(const leat_stage_product *product) {
    leat_byte_layer layer = layer_of(product);
    return leat_saturating_add(leat_byte_layer_packed_bytes(&layer), LEAT_CACHE_LINE - 1) /
           LEAT_CACHE_LINE * LEAT_CACHE_LINE;
}

/* The product's own direction of an input, as a vector. */
static leat_array part_of(const leat_stage_product *product, size_t input) {
    const leat_array *whole = product->net->call->inputs[input];
    size_t count = whole->count / product->net->ways;
    return (leat_array){.dtype = whole->dtype,
                        .rank = 1,
                        .dims = {(int64_t)count},
                        .count = count,
                        .data = leat_element_at(whole, product->way * count)};
}

static void pack(const leat_stage_product *product, void *packed) {
    bool is_w = product->stage == LEAT_OF_INPUT;
    leat_byte_layer layer = layer_of(product);
    layer.weights = part_of(product, is_w ? LEAT_RECURRENT_W : LEAT_RECURRENT_R);
    layer.scales = part_of(product, is_w ? LEAT_RECURRENT_W_SCALES : LEAT_RECURRENT_R_SCALES);
    layer.zeros = part_of(product, is_w ? LEAT_RECURRENT_W_ZEROS : LEAT_RECURRENT_R_ZEROS);
    layer.bias.data = (void *)leat_stage_bias(product);
    leat_byte_layer_pack(&layer, packed);
}

bool leat_recurrent_accepts_bytes(const leat_call *call, const void *packed) {
    leat_network net = leat_network_of(call);
    for (size_t index = 0; index < net.ways * LEAT_STAGE_COUNT; index++) {
        leat_stage_product product = leat_nth_stage(&net, index);
        leat_byte_layer layer = layer_of(&product);
        layer.packed = (const char *)packed + leat_stage_offset(&product);
        if (net.sizes[product.stage].columns > 0 && !leat_byte_layer_is_sound(&layer))
            return false;
    }
    return true;
}

/* ---- Quantised rows: the quantization of each, and then their bytes ---- */

typedef struct quantized_rows {
    leat_quantization *quantization;
    uint8_t *bytes;
} quantized_rows;

static size_t room_for(size_t rows, size_t depth) {
    return leat_round_up(rows * (sizeof(leat_quantization) + depth), LEAT_CACHE_LINE);
}

static quantized_rows rows_in(void *room, size_t rows) {
    return (quantized_rows){room, (uint8_t *)room + rows * sizeof(leat_quantization)};
}

/* ---- The input, in the workspace. A tile is a record. ---- */

static size_t prepared_bytes(const leat_network *net) {
    return room_for(net->steps * net->batch, net->sizes[LEAT_OF_INPUT].depth);
}

static size_t preparing_tiles(const leat_network *net) {
    return net->batch;
}

static void quantize_record(const leat_network *net, size_t record) {
    const leat_byte_kernels *kernels = net->call->cpu->bytes;
    const float *x = leat_fused_input(net->call, LEAT_RECURRENT_X);
    size_t depth = net->sizes[LEAT_OF_INPUT].depth;
    size_t length = leat_min_size((size_t)leat_stated_length(net, record), net->steps);

    leat_range range = {0, 0};
    for (size_t time = 0; time < length; time++)
        range = leat_joined_range(
            range, kernels->find_range(x + leat_network_row(net, record, time) * depth, depth));

    leat_quantization quantization = leat_quantization_for(range);
    quantized_rows rows = rows_in(net->call->workspace, net->steps * net->batch);
    for (size_t time = 0; time < net->steps; time++) {
        size_t row = leat_network_row(net, record, time);
        rows.quantization[row] = quantization;
        kernels->quantize(quantization, x + row * depth, rows.bytes + row * depth, depth);
    }
}

static void prepare(const leat_network *net, leat_span records) {
    for (size_t record = records.begin; record < records.end; record++)
        quantize_record(net, record);
}

/* ---- Products. A state is quantised into the start of the scratch. ---- */

static size_t state_bytes(const leat_stage_product *product) {
    return product->stage == LEAT_OF_INPUT ? 0 : room_for(product->rows, product->net->hidden);
}

static size_t scratch_bytes(const leat_stage_product *product) {
    leat_byte_layer layer = layer_of(product);
    return state_bytes(product) + leat_byte_layer_scratch_bytes(&layer);
}

static size_t tiles(const leat_stage_product *product) {
    leat_byte_layer layer = layer_of(product);
    return leat_byte_layer_tiles(&layer);
}

static void run(const leat_stage_product *product, leat_span span, void *scratch) {
    const leat_call *call = product->net->call;
    bool is_input = product->stage == LEAT_OF_INPUT;
    leat_byte_layer layer = layer_of(product);
    quantized_rows rows = rows_in(is_input ? call->workspace : scratch, layer.rows);
    if (!is_input)
        call->cpu->bytes->quantize_rows(product->x, layer.depth, layer.rows, rows.bytes,
                                        rows.quantization);

    layer.packed = (const char *)call->packed + leat_stage_offset(product);
    layer.x = rows.bytes;
    layer.quantization = rows.quantization;
    leat_byte_layer_run(&layer, span, is_input ? scratch : (char *)scratch + state_bytes(product));
}

const leat_network_products leat_byte_network_products = {
    packed_bytes, pack, prepared_bytes, preparing_tiles, prepare, scratch_bytes, tiles, run,
};
