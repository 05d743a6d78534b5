#include "kernels/ops/integer/layer.h"

#include "kernels/ops/product/dense.h"

/* A call of IntegerDense, with all that it points to. */
typedef struct dense_call {
    leat_call call;
    leat_array x, weights, quantization, y;
    const leat_array *inputs[LEAT_BYTE_PRODUCT_INPUT_COUNT], *output;
} dense_call;

static leat_array matrix(leat_dtype dtype, size_t rows, size_t columns, const void *data) {
    return (leat_array){.dtype = dtype,
                        .rank = 2,
                        .dims = {(int64_t)rows, (int64_t)columns},
                        .count = rows * columns,
                        .data = (void *)data};
}

static const leat_call *init_call(dense_call *dense, const leat_byte_layer *layer) {
    static const leat_dense_params params = {.epilogue.result = LEAT_FLOAT32};
    *dense = (dense_call){
        .call = {leat_integer_dense, &params, layer->cpu, dense->inputs,
                 LEAT_COUNT_OF(dense->inputs), &dense->output, 1, .packed = layer->packed},
        .x = matrix(LEAT_UINT8, layer->rows, layer->depth, layer->x),
        .weights = matrix(layer->weights.dtype, layer->depth, layer->columns, layer->weights.data),
        .quantization = matrix(LEAT_FLOAT32, layer->rows, 2, layer->quantization),
        .y = matrix(LEAT_FLOAT32, layer->rows, layer->columns, layer->y),
        .inputs = {[LEAT_PRODUCT_X] = &dense->x,
                   [LEAT_PRODUCT_WEIGHTS] = &dense->weights,
                   [LEAT_PRODUCT_BIAS] = &layer->bias,
                   [LEAT_PRODUCT_SCALE] = &layer->scales,
                   [LEAT_PRODUCT_QUANTIZATION] = &dense->quantization,
                   [LEAT_PRODUCT_WEIGHT_ZEROS] = &layer->zeros},
        .output = &dense->y,
    };
    return &dense->call;
}

size_t leat_byte_layer_packed_bytes(const leat_byte_layer *layer) {
    dense_call dense;
    return leat_integer_dense->packed_bytes(init_call(&dense, layer));
}

void leat_byte_layer_pack(const leat_byte_layer *layer, void *packed) {
    dense_call dense;
    leat_integer_dense->pack(init_call(&dense, layer), packed);
}

bool leat_byte_layer_is_sound(const leat_byte_layer *layer) {
    dense_call dense;
    return leat_integer_dense->accepts_packed(init_call(&dense, layer), layer->packed);
}

size_t leat_byte_layer_scratch_bytes(const leat_byte_layer *layer) {
    dense_call dense;
    leat_choice choice = {0};
    leat_integer_dense->choose(init_call(&dense, layer), &choice);
    return choice.scratch_bytes;
}

size_t leat_byte_layer_tiles(const leat_byte_layer *layer) {
    dense_call dense;
    return leat_integer_dense->tiles(init_call(&dense, layer), 0);
}

void leat_byte_layer_run(const leat_byte_layer *layer, leat_span tiles, void *scratch) {
    dense_call dense;
    leat_work work = {.begin = tiles.begin, .end = tiles.end, .scratch = scratch};
    (void)leat_integer_dense->run(init_call(&dense, layer), &work); /* which never fails */
}
