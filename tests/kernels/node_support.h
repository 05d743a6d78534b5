/* Runs one node of Leat's own float32 operators by its descriptor, without an engine. All its
 * memory is guarded, and lasts until `release_guarded`. */
#ifndef LEAT_TESTS_KERNELS_NODE_SUPPORT_H
#define LEAT_TESTS_KERNELS_NODE_SUPPORT_H

#include "kernels/op.h"
#include "kernels/ops/common/fused.h"
#include "tests/kernels/cpu_support.h"

enum {
    NODE_MAX_ATTRIBUTES = 8
};

typedef struct test_node {
    const char *op;
    leat_attribute attributes[NODE_MAX_ATTRIBUTES];
    size_t attribute_count;
    leat_activation activation;                  /* for a product */
    leat_array inputs[LEAT_PRODUCT_INPUT_COUNT]; /* without a dtype where left out */
} test_node;

/* The values are borrowed. */
void node_set_int(test_node *node, const char *name, int64_t value);
void node_set_ints(test_node *node, const char *name, const int64_t *values, size_t count);

/* Gives the node a random input. */
void node_set_input(test_node *node, size_t input, int rank, const int64_t *dims);

/* Gives a product, at random, an activation, a bias, a scale and a residual for such an output. */
void node_set_epilogue(test_node *node, int rank, const int64_t *dims);

/* Applies them to the sum of products for one element of the output. */
double node_plain_epilogue(const test_node *node, double sum, size_t index, size_t columns);

/* The status of its attributes and its shape rule, with the message in `test_error`. */
leat_status node_check(const test_node *node);

/* Its output, from one call for all the tiles. It also asserts that the bytes are the same for
 * other splits of the tiles and sizes of cache, and for part of the batch. */
leat_array node_run(const test_node *node);

/* A number from `least` to `most`. */
int64_t node_random(int64_t least, int64_t most);

#endif
