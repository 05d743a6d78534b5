/* Building graphs by hand. Any failure fails the test. */
#ifndef LEAT_TESTS_GRAPH_BUILDER_H
#define LEAT_TESTS_GRAPH_BUILDER_H

#include "graph/model.h"
#include "graph/passes/editor.h"
#include "tests/support/test.h"

#define DIMS(...) LEAT_LIST(int64_t, __VA_ARGS__)

/* In an input's shape. */
enum {
    BATCH = -1,
    LENGTH = -2
};

leat_graph *build_graph(void);
leat_value *build_input(leat_graph *graph, const char *name, const int64_t *dims, size_t rank);
leat_value *build_weight(leat_graph *graph, const int64_t *dims, size_t rank);
leat_value *build_ints(leat_graph *graph, const int64_t *items, size_t count);
leat_value *build_node(leat_graph *graph, const char *op_name, leat_value *const *inputs,
                       size_t input_count);
void build_output(leat_graph *graph, leat_value *value);

/* Takes the graph. */
leat_model *build_model(leat_graph *graph, size_t threads);

/* An encoder layer on "x", of [batch, length, ENCODER_WIDTH]. With `late`, a second output has the
 * places of the first one's positive elements, so that its shape depends on data. */
enum {
    ENCODER_WIDTH = 24
};
leat_graph *build_encoder(bool late);

leat_tensor *random_tensor(uint64_t seed, const int64_t *dims, size_t rank);
void assert_same_array(const leat_array *actual, const leat_array *expected);

#endif
