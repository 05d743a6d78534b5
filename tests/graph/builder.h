/* Building graphs by hand. Any failure fails the test. */
#ifndef LEAT_TESTS_GRAPH_BUILDER_H
#define LEAT_TESTS_GRAPH_BUILDER_H

#include "graph/model/version.h"
#include "graph/passes/editor.h"
#include "tests/support/test.h"

#define DIMS(...) LEAT_LIST(int64_t, __VA_ARGS__)
#define IDS(...) LEAT_LIST(leat_value_id, __VA_ARGS__)

/* In an input's shape. */
enum {
    BATCH = -1,
    LENGTH = -2
};

leat_graph *build_graph(void);
leat_graph *build_graph_with(const leat_op *users_op, leat_memory_mode mode);
leat_value *build_input(leat_graph *graph, const char *name, const int64_t *dims, size_t rank);
leat_value *build_weight(leat_graph *graph, const int64_t *dims, size_t rank);
leat_value *build_ints(leat_graph *graph, const int64_t *items, size_t count);
leat_value *build_node(leat_graph *graph, const char *op_name, leat_value *const *inputs,
                       size_t input_count);
void build_output(leat_graph *graph, leat_value *value);

/* These take the graph. The options need no size. */
leat_model *build_model(leat_graph *graph, size_t threads);
leat_model *build_model_with(leat_graph *graph, leat_model_options options);

/* Of the present version; borrowed. */
leat_runner *runner_of(const leat_model *model);
leat_program *program_of(const leat_model *model);

/* An encoder layer on "x", of [batch, length, ENCODER_WIDTH]. With `late`, a second output has the
 * places of the first one's positive elements, so that its shape depends on data. */
enum {
    ENCODER_WIDTH = 24
};
leat_graph *build_encoder(bool late);

/* Of one input, "x", to the only output. */
leat_tensor *run_once(leat_model *model, leat_tensor *x);

leat_tensor *filled_tensor(float value, const int64_t *dims, size_t rank);
leat_tensor *random_tensor(uint64_t seed, const int64_t *dims, size_t rank);
float first_element(const leat_tensor *tensor);
void assert_same_array(const leat_array *actual, const leat_array *expected);

#endif
