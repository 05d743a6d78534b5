/* What the steps of a recurrent operator share with its products, which are of floats or of bytes.
 */
#ifndef LEAT_KERNELS_OPS_RECURRENT_NETWORK_H
#define LEAT_KERNELS_OPS_RECURRENT_NETWORK_H

#include "kernels/ops/product/epilogue.h"
#include "kernels/ops/recurrent/recurrent.h"

/* The products of a direction, in the order in which they are packed. The last is for the one gate
 * of a GRU that multiplies the state after it has been reset; otherwise it has no columns. */
typedef enum leat_stage {
    LEAT_OF_INPUT,
    LEAT_OF_STATE,
    LEAT_OF_RESET_STATE,
    LEAT_STAGE_COUNT
} leat_stage;

typedef struct leat_network {
    const leat_call *call;
    const leat_recurrent_params *params;
    const struct leat_network_products *products;
    size_t steps, batch, ways, hidden;
    size_t width; /* of all gates */

    leat_product_size sizes[LEAT_STAGE_COUNT];
    size_t offsets[LEAT_STAGE_COUNT + 1]; /* in bytes; the last is to the next direction */
} leat_network;

/* One stage of one direction, on some rows. Those of the input's stage lie as x's do. */
typedef struct leat_stage_product {
    const leat_network *net;
    size_t way;
    leat_stage stage;
    size_t rows;
    const float *x;
    float *y;
} leat_stage_product;

typedef struct leat_network_products {
    size_t (*packed_bytes)(const leat_stage_product *product);
    void (*pack)(const leat_stage_product *product, void *packed);

    /* The first phase of a run, and the start of the workspace, are theirs. */
    size_t (*prepared_bytes)(const leat_network *net);
    size_t (*preparing_tiles)(const leat_network *net);
    void (*prepare)(const leat_network *net, leat_span tiles);

    /* These see a product that has rows. A state's is run whole. */
    size_t (*scratch_bytes)(const leat_stage_product *product);
    size_t (*tiles)(const leat_stage_product *product);
    void (*run)(const leat_stage_product *product, leat_span tiles, void *scratch);
} leat_network_products;

extern const leat_network_products leat_float_network_products, leat_byte_network_products;

/* From the weights' shapes alone, so it has no steps and no batch. */
leat_network leat_network_of(const leat_call *call);

static inline size_t leat_network_weight_bytes(const leat_network *net) {
    return leat_saturating_mul(net->ways, net->offsets[LEAT_STAGE_COUNT]);
}

/* In bytes, among the packed weights. */
static inline size_t leat_stage_offset(const leat_stage_product *product) {
    const size_t *offsets = product->net->offsets;
    return product->way * offsets[LEAT_STAGE_COUNT] + offsets[product->stage];
}

/* The stages of all directions are numbered in the order in which they are packed. */
static inline leat_stage_product leat_nth_stage(const leat_network *net, size_t index) {
    return (leat_stage_product){net, index / LEAT_STAGE_COUNT,
                                .stage = (leat_stage)(index % LEAT_STAGE_COUNT)};
}

/* Of the first gate that the stage computes; or NULL. */
const float *leat_stage_bias(const leat_stage_product *product);

static inline size_t leat_stage_first_gate(const leat_stage_product *product) {
    const leat_network *net = product->net;
    return product->stage == LEAT_OF_RESET_STATE ? net->width - net->sizes[product->stage].columns
                                                 : 0;
}

/* The row of x, and of its projections, that has a record's step. */
static inline size_t leat_network_row(const leat_network *net, size_t record, size_t time) {
    return net->params->batch_first ? record * net->steps + time : time * net->batch + record;
}

/* It may be outside the steps. */
static inline int64_t leat_stated_length(const leat_network *net, size_t record) {
    const leat_array *lengths = leat_input(net->call, LEAT_RECURRENT_LENGTHS);
    return lengths ? leat_load_int64(lengths->dtype, lengths->data, record) : (int64_t)net->steps;
}

#endif
