/* The driver of every product of float32 or bfloat16: it packs B, cuts C into tiles, and feeds any
 * range of them to the GEMM microkernel in blocks that suit the cache. */
#ifndef LEAT_KERNELS_OPS_PRODUCT_H
#define LEAT_KERNELS_OPS_PRODUCT_H

#include "kernels/cpu/cpu.h"
#include "kernels/ops/tiling.h"

/* Strides count floats. */
typedef struct leat_matrix {
    const float *data;
    size_t row_stride, column_stride;
} leat_matrix;

/* Returns where each of `taps` starts for each of `rows`, row by row. There are at most
 * leat_product_block_rows rows. */
typedef const float *const *leat_find_runs_fn(const void *context, leat_span rows, leat_span taps);

typedef struct leat_product {
    const leat_cpu *cpu;
    size_t rows;
    leat_product_size size;

    leat_matrix a;                /* with one tap */
    leat_find_runs_fn *find_runs; /* or NULL; it takes the place of `a` */
    const void *context;

    const float *packed; /* or NULL; from leat_product_pack */
    leat_matrix b;       /* otherwise, with one group and tap; it is packed block by block */

    float *c;
    const float *residual; /* or NULL */
    leat_activation activation;
} leat_product;

/* B, as it is before packing. */
typedef struct leat_weights {
    leat_matrix first_tap; /* with the columns of all groups; the next tap's is one float further */
    const float *scale;    /* per column, multiplied in; or NULL */
    const float *bias;     /* per column; or NULL */
} leat_weights;

static inline leat_gemm_fn *leat_gemm_for(const leat_cpu *cpu, leat_product_size size) {
    return size.bf16_depth ? cpu->bf16->gemm : cpu->gemm;
}

size_t leat_product_packed_bytes(const leat_cpu *cpu, leat_product_size size);
void leat_product_pack(const leat_cpu *cpu, leat_product_size size, const leat_weights *weights,
                       float *packed);

/* The same for some of the columns of a wider B. Both counts are of whole panels. */
void leat_product_pack_part(const leat_cpu *cpu, leat_product_size size,
                            const leat_weights *weights, size_t first_column, size_t all_columns,
                            float *packed);

/* The most rows that go to the microkernel at once. */
size_t leat_product_block_rows(const leat_cpu *cpu);

/* For a product of `a` and `b`, with any number of rows. One that is packed ahead needs none. */
size_t leat_product_scratch_bytes(const leat_product *product, bool a_is_transposed);

/* C is not empty. */
size_t leat_product_tiles(const leat_product *product);
void leat_product_run(const leat_product *product, leat_span tiles, void *scratch);

#endif
