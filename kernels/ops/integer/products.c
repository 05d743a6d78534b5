/* IntegerDense and IntegerConv. */
#include "kernels/ops/conv/runs.h"
#include "kernels/ops/integer/weights.h"
#include "kernels/ops/integer/windows.h"
#include "kernels/ops/integer/winograd.h"
#include "kernels/ops/product/dense.h"
#include "kernels/registry.h"
#include "kernels/rules.h"

#include <string.h>

static bool is_convolution(const leat_op *op) {
    return op->variant;
}

/* ---- Rules. The passes have checked the constants. ---- */

static leat_status configure(leat_config *config) {
    ((leat_epilogue *)config->params)->result = LEAT_FLOAT32;
    if (!is_convolution(config->op))
        return leat_dense_configure(config);
    ((leat_conv_params *)config->params)->window.channels_last = true;
    return leat_conv_configure(config);
}

static leat_status shape(leat_inference *node) {
    LEAT_TRY(leat_expect_dtype(node, LEAT_PRODUCT_X, LEAT_ONLY(LEAT_UINT8)));
    LEAT_TRY(is_convolution(node->op) ? leat_conv_shape(node) : leat_dense_shape(node));
    node->outputs[0].dtype = ((const leat_epilogue *)node->params)->result;
    return leat_expect_shape(node, LEAT_PRODUCT_RESIDUAL, &node->outputs[0]);
}

static int records(const leat_inference *node, size_t input, int axis) {
    if (axis >= (is_convolution(node->op) ? 1 : node->outputs[0].rank - 1))
        return LEAT_MIXES;
    return leat_fused_records(node, input == LEAT_PRODUCT_QUANTIZATION ? LEAT_PRODUCT_X : input,
                              axis);
}

/* ---- Weights ---- */

/* For a call that has panels to multiply. What falls back has the same layout. */
static const leat_product_kernels *kernels_of(const leat_call *call) {
    return leat_claim_kernels(call->cpu->int8);
}

/* The microkernel finds a group's channels only by whole words. */
static bool copies_windows(const leat_call *call) {
    leat_product_size size = leat_conv_size(call);
    return (size.taps > 1 && call->cpu->int8->needs_one_run) ||
           (size.groups > 1 && size.depth % LEAT_WORD_BYTES != 0);
}

static leat_byte_weights weights_of(const leat_call *call) {
    if (is_convolution(call->op)) {
        leat_product_size size = leat_conv_size(call);
        if (size.columns == 1 && size.depth == 1)
            return (leat_byte_weights){
                {1, size.groups, size.taps, .depth = 1}, .run_taps = 1, .is_depthwise = true};
        if (((const leat_conv_params *)call->params)->patch_side > 0)
            return (leat_byte_weights){size, size.taps, size.depth * size.taps, .run_taps = 1,
                                       .of_planes = call->cpu->int16};
        size_t run_taps = copies_windows(call) ? size.taps : leat_run_pixels(call, size.depth);
        return (leat_byte_weights){size, size.taps, size.depth * size.taps, .run_taps = run_taps};
    }

    leat_product_size size = leat_dense_size(call);
    return ((const leat_dense_params *)call->params)->depth_axis == 0
               ? (leat_byte_weights){size, size.columns, 1, .run_taps = 1}
               : (leat_byte_weights){size, 1, size.depth, .run_taps = 1};
}

/* This is asked as a model loads, even from a pack, so the kernels are claimed by then. */
static size_t packed_bytes(const leat_call *call) {
    leat_byte_weights weights = weights_of(call);
    return leat_byte_weights_size(weights.is_depthwise ? call->cpu->int8 : kernels_of(call),
                                  &weights);
}

static void pack(const leat_call *call, void *packed) {
    leat_byte_weights weights = weights_of(call);
    leat_byte_weights_pack(call, &weights, packed);
}

static bool accepts_packed(const leat_call *call, const void *packed) {
    leat_byte_weights weights = weights_of(call);
    return leat_byte_weights_are_sound(call->cpu->int8, &weights, packed);
}

/* ---- Products ---- */

/* From the element `corner` on; `place` is its column's in the packed vectors. */
static leat_byte_output output_of(const leat_call *call, const leat_packed_bytes *packed,
                                  size_t corner, size_t place) {
    const leat_epilogue *epilogue = call->params;
    const leat_array *y = call->outputs[0];
    const leat_array *residual = leat_input(call, LEAT_PRODUCT_RESIDUAL);
    const void *other = residual ? leat_element_at(residual, corner) : NULL;
    bool adds_bytes = residual && residual->dtype == LEAT_UINT8;
    return (leat_byte_output){
        .dtype = y->dtype,
        .data = (char *)y->data + corner * leat_dtype_size(y->dtype),
        .stride = (size_t)y->dims[y->rank - 1],
        .scales = packed->scales + place,
        .biases = packed->biases + place,
        .residual = adds_bytes ? NULL : other,
        .activation = epilogue->activation,
        .quantization = epilogue->result_quantization,
        .addend = adds_bytes ? other : NULL,
        .sum = &epilogue->sum,
    };
}

/* The quantization of an empty x is never read from it: it may have no pixels, though its result
 * has. */
static const leat_quantization *quantization_of(const leat_call *call) {
    static const leat_quantization of_nothing = {1, 0};
    const leat_array *quantization = call->inputs[LEAT_PRODUCT_QUANTIZATION];
    return quantization->count > 0 ? quantization->data : &of_nothing;
}

typedef struct byte_product {
    leat_product product; /* first, so that `produce` finds the rest */
    leat_packed_bytes packed;
    leat_run_finder finder;
    leat_byte_copier copier;
} byte_product;

static void produce(const leat_product *product, leat_gemm_block *block, leat_corner at,
                    void *scratch) {
    const leat_packed_bytes *packed = &((const byte_product *)product)->packed;
    const leat_call *call = product->call;
    (void)scratch;

    size_t quantization_stride =
        !is_convolution(call->op) && call->inputs[LEAT_PRODUCT_QUANTIZATION]->rank > 1;
    block->bytes = &(leat_byte_product){
        .run_bytes = product->size.element_depth,
        .a_quantization = quantization_of(call) + at.row * quantization_stride,
        .a_quantization_stride = quantization_stride,
        .b_zeros = *packed->has_zeros ? packed->zeros + at.packed_column : NULL,
        .b_totals = packed->totals + at.packed_column,
        .output = output_of(call, packed, at.row * block->c_stride + at.column, at.packed_column),
    };
    product->size.lowered->multiply(block);
}

/* Rows are read where they lie if they can be: as a matrix, or else as runs. */
static void init_product(byte_product *p, const leat_call *call, const leat_byte_weights *weights) {
    leat_product_size given = weights->size;
    bool has_window = is_convolution(call->op);
    p->product = leat_fused_product(call, leat_byte_product_size(kernels_of(call), weights));
    p->product.produce = produce;
    p->finder = has_window ? leat_run_finder_of(call, given.groups * given.depth, weights->run_taps)
                           : (leat_run_finder){0};

    if (leat_is_pointwise(&p->finder.window) && given.depth % LEAT_WORD_BYTES == 0)
        return;
    if (has_window && !copies_windows(call)) {
        p->product.find_runs = leat_find_runs;
        p->product.context = &p->finder;
    } else {
        p->copier = (leat_byte_copier){has_window ? &p->finder.window : NULL,
                                       call->inputs[LEAT_PRODUCT_X]->data, .size = given};
        p->product.find_runs = leat_copy_rows;
        p->product.context = &p->copier;
    }
}

/* It follows that of the kernels. */
static size_t rows_scratch_bytes(const leat_product *product) {
    if (product->find_runs == leat_copy_rows)
        return leat_copier_scratch_bytes(product);
    return product->find_runs ? leat_run_scratch_bytes(product) : 0;
}

static void multiply(const leat_call *call, const leat_byte_weights *weights,
                     const leat_work *work) {
    byte_product p;
    init_product(&p, call, weights);
    p.packed = leat_byte_weights_in(call->cpu->int8, weights, call->packed);
    p.product.packed = p.packed.biases;

    uint8_t padding = (uint8_t)quantization_of(call)->zero;
    void *rows_scratch = leat_scratch_after(p.product.size.lowered, work->scratch);
    if (p.product.find_runs == leat_copy_rows)
        leat_copier_start(&p.copier, &p.product, padding, rows_scratch);
    else if (p.product.find_runs)
        leat_run_finder_start(&p.finder, &p.product, padding, rows_scratch);
    leat_product_run(&p.product, (leat_span){work->begin, work->end}, work->scratch);
}

static void multiply_patches(const leat_call *call, const leat_byte_weights *weights,
                             const leat_work *work) {
    leat_packed_bytes packed = leat_byte_weights_in(call->cpu->int8, weights, call->packed);
    leat_byte_product product = {.a_quantization = quantization_of(call),
                                 .b_totals = packed.totals,
                                 .output = output_of(call, &packed, 0, 0)};
    leat_byte_winograd_run(call, weights, &product, work);
}

/* ---- Depthwise convolutions ---- */

static bool slides(const leat_call *call) {
    const leat_conv_params *params = call->params;
    leat_activation_kind kind = params->epilogue.activation.kind;
    return leat_conv_slides(params, leat_conv_kernel(call), call->outputs[0]->rank - 2) &&
           params->epilogue.result == LEAT_UINT8 && !leat_input(call, LEAT_PRODUCT_RESIDUAL) &&
           (kind == LEAT_IDENTITY || kind == LEAT_CLAMP);
}

static void slide(const leat_call *call, const leat_packed_bytes *packed, const leat_work *work) {
    const leat_epilogue *epilogue = call->params;
    const leat_sliding_quantization quantization = {
        *quantization_of(call), epilogue->result_quantization, packed->scales, !*packed->has_zeros};
    for (size_t tile = work->begin; tile < work->end; tile++) {
        leat_sliding_rows rows = leat_sliding_tile(call, tile);
        rows.weights = packed->body;
        rows.bias = packed->biases;
        call->cpu->bytes->slide(&rows, &quantization);
    }
}

static void walk_windows(const leat_call *call, const leat_packed_bytes *packed,
                         const leat_work *work) {
    leat_walk walk = leat_conv_walk(call);
    leat_walk_start(&walk, work);
    leat_byte_filter filter = {(const int32_t *)packed->body, walk.weight_offsets,
                               *quantization_of(call)};

    while (leat_walk_next(&walk)) {
        leat_byte_windows windows = leat_walk_bytes(&walk, call);
        leat_byte_output output = output_of(call, packed, walk.output, 0);
        call->cpu->bytes->depthwise(&windows, &filter, &output);
    }
}

/* ---- The steps ---- */

static void choose(const leat_call *call, leat_choice *choice) {
    leat_byte_weights weights = weights_of(call);
    if (weights.is_depthwise) {
        leat_walk walk = leat_conv_walk(call);
        choice->scratch_bytes = leat_walk_scratch_bytes(&walk);
    } else if (weights.of_planes) {
        choice->scratch_bytes = leat_byte_winograd_scratch_bytes(call, &weights);
    } else {
        byte_product p;
        init_product(&p, call, &weights);
        choice->scratch_bytes = leat_saturating_add(p.product.size.lowered->scratch_bytes,
                                                    rows_scratch_bytes(&p.product));
    }
}

static size_t tiles(const leat_call *call, int phase) {
    leat_byte_weights weights = weights_of(call);
    (void)phase;
    if (weights.is_depthwise) {
        leat_walk walk = leat_conv_walk(call);
        return slides(call) ? leat_sliding_tiles(call) : leat_walk_tiles(&walk);
    }
    if (weights.of_planes)
        return leat_byte_winograd_tiles(call, &weights);

    byte_product p;
    init_product(&p, call, &weights);
    return leat_product_tiles(&p.product);
}

static leat_status run(const leat_call *call, const leat_work *work) {
    leat_byte_weights weights = weights_of(call);
    if (weights.is_depthwise) {
        leat_packed_bytes packed = leat_byte_weights_in(call->cpu->int8, &weights, call->packed);
        (slides(call) ? slide : walk_windows)(call, &packed, work);
    } else {
        (weights.of_planes ? multiply_patches : multiply)(call, &weights, work);
    }
    return LEAT_OK;
}

#define PRODUCT(params_type)                                                                       \
    .domain = LEAT_OWN_DOMAIN, .min_inputs = 2, .max_inputs = LEAT_BYTE_PRODUCT_INPUT_COUNT,       \
    .packed_inputs = LEAT_FUSED_PACKED_INPUTS | LEAT_INPUT(LEAT_PRODUCT_WEIGHT_ZEROS),             \
    .params_bytes = sizeof(params_type), .configure = configure, .shape = shape,                   \
    .records = records, .choose = choose, .packed_bytes = packed_bytes, .pack = pack,              \
    .accepts_packed = accepts_packed, .tiles = tiles, .run = run

const leat_op leat_byte_product_ops[] = {
    {"IntegerDense", PRODUCT(leat_dense_params),
     .facts = LEAT_OP_PURE | LEAT_OP_FLUSHES | LEAT_OP_ROW_WISE},
    {"IntegerConv", PRODUCT(leat_conv_params), .facts = LEAT_OP_PURE | LEAT_OP_FLUSHES,
     .variant = "convolution"},
    {0},
};

const leat_op *const leat_integer_dense = &leat_byte_product_ops[0];
