/* The ONNX reader on a model whose bytes are written here, so that sanitizers see it meet every
 * prefix, many mutations and each allocation failing. tests/python has what the fields mean. */
#include "graph/formats/onnx/onnx.h"

#include "graph/ir/constant.h"
#include "graph/ir/node.h"
#include "tests/graph/protobuf.h"
#include "tests/support/faults.h"
#include "tests/support/folder.h"
#include "tests/support/test.h"

#include <leat/model.h>

#include <stdio.h>
#include <string.h>

#define PATH "model.onnx"

/* ---- The model ---- */

static const float weights[] = {1, 2, 3, 4, 5, 6};
static const float biases[] = {-1, 0.5F, 8};

static message initializers(void) {
    message raw = NEST(5, number(1, 2), number(1, 3), number(2, LEAT_FLOAT32), text(8, "w"),
                       bytes(9, weights, sizeof weights));
    message external = NEST(5, number(1, 3), number(2, LEAT_FLOAT32), text(8, "b"),
                            NEST(13, text(1, "location"), text(2, "data")),
                            NEST(13, text(1, "offset"), text(2, "0")), number(14, 1));
    message listed = NEST(5, number(1, 1), number(2, LEAT_INT64), number(7, -1), text(8, "flat"));
    return JOIN(raw, external, listed);
}

/* The first is out of order. */
static message nodes(void) {
    message add = NEST(1, text(1, "product"), text(1, "b"), text(2, "sum"), text(4, "Add"));
    message product =
        NEST(1, text(1, "x"), text(1, "w"), text(2, "product"), text(3, "mm"), text(4, "MatMul"));
    message transpose = NEST(1, text(1, "sum"), text(2, "turned"), text(4, "Transpose"),
                             NEST(5, text(1, "perm"), number(8, 1), number(8, 0), number(20, 7)));
    message reshape = NEST(1, text(1, "turned"), text(1, "flat"), text(2, "y"), text(4, "Reshape"));
    message constant = NEST(1, text(2, "size"), text(4, "Constant"),
                            NEST(5, text(1, "value_ints"), number(8, 4), number(20, 7)));

    message seven = NEST(5, number(1, 1), number(2, LEAT_INT8), number(5, 7));
    message fill = NEST(1, text(1, "size"), text(2, "z"), text(4, "ConstantOfShape"),
                        NEST(5, text(1, "value"), seven, number(20, 4)));
    return JOIN(add, product, transpose, reshape, constant, fill);
}

/* Its stamps are from the future, so that there are warnings too. */
static message model(void) {
    message shape =
        NEST(2, NEST(1, text(2, "batch"), text(3, "DATA_BATCH")), NEST(1, number(1, 2)));
    message input = NEST(11, text(1, "x"), NEST(2, NEST(1, number(1, LEAT_FLOAT32), shape)));
    message graph =
        NEST(7, nodes(), initializers(), input, NEST(12, text(1, "y")), NEST(12, text(1, "z")));
    return JOIN(number(1, 100), text(2, "test"), NEST(14, text(1, "key"), bytes(2, "a\0b", 3)),
                graph, NEST(8, number(2, 100)));
}

static void save(const message *file) {
    remove("data"); /* overwriting would wait for the disk */
    remove(PATH);
    folder_write_bytes("data", biases, sizeof biases);
    folder_write_bytes(PATH, file->bytes, file->size);
}

static leat_status read_bytes(const message *file, leat_graph **graph) {
    save(file);
    return leat_graph_read(PATH, NULL, graph, &test_error);
}

/* ---- Tests ---- */

static void assert_holds(const leat_value *constant, const void *expected, size_t size_bytes) {
    leat_tensor *tensor;
    assert_ok(leat_constant_fetch(constant, &tensor, &test_error));
    assert_int_equal(leat_tensor_size_bytes(tensor), size_bytes);
    assert_memory_equal(leat_tensor_data(tensor), expected, size_bytes);
    leat_tensor_release(tensor);
}

static void reads_the_model(void **state) {
    (void)state;
    message file = model();
    leat_graph *graph;
    assert_ok(read_bytes(&file, &graph));

    static const char *const names[] = {"mm", "sum", "turned", "y", "z"};
    assert_int_equal(graph->node_count, LEAT_COUNT_OF(names));
    const char *const *name = names;
    LEAT_FOR_EACH_NODE (node, graph)
        assert_string_equal(node->name, *name++);

    assert_holds(graph->first->inputs[1], weights, sizeof weights);
    assert_holds(graph->first->next->inputs[1], biases, sizeof biases);
    assert_int_equal(*(int8_t *)leat_node_attribute(graph->last, "value")->tensor->data, 7);
    assert_string_equal(graph->first->outputs[0]->name, "product");
    assert_string_equal(leat_shape_phrase(&graph->outputs.items[0].value->type).chars, "[3*batch]");
    assert_string_equal(leat_shape_phrase(&graph->outputs.items[1].value->type).chars, "[4]");

    assert_int_equal(graph->warnings.count, 2);
    assert_int_equal(graph->files.count, 2);
    assert_null(graph->files.items[0]->bytes);
    leat_graph_destroy(graph);
}

static void the_model_keeps_its_metadata(void **state) {
    (void)state;
    message file = model();
    save(&file);
    leat_model *loaded;
    assert_ok(leat_model_load(PATH, NULL, &loaded, &test_error));

    const leat_metadata *metadata = leat_model_metadata(loaded);
    assert_string_equal(metadata->producer_name, "test");
    assert_string_equal(metadata->graph_name, "");
    assert_false(metadata->has_version);
    assert_int_equal(metadata->entry_count, 1);
    assert_string_equal(metadata->entries->key, "key");
    assert_int_equal(metadata->entries->value_bytes, 3);
    assert_memory_equal(metadata->entries->value, "a\0b", 4);

    const leat_declaration *x = metadata->inputs, *z = &metadata->outputs[1];
    assert_int_equal(metadata->input_count, 1);
    assert_string_equal(x->type, "tensor(float)");
    assert_int_equal(x->rank, 2);
    assert_int_equal(x->dims[0], LEAT_FREE_DIM);
    assert_string_equal(x->dim_names[0], "batch");
    assert_string_equal(x->denotations[0], "DATA_BATCH");
    assert_int_equal(x->dims[1], 2);
    assert_null(x->dim_names[1]);
    assert_int_equal(metadata->output_count, 2);
    assert_string_equal(z->name, "z");
    assert_string_equal(z->type, "");
    assert_int_equal(z->rank, LEAT_UNKNOWN_RANK);

    assert_ok(leat_model_pack(loaded, "model.leat", &test_error));
    leat_model_destroy(loaded);
    assert_ok(leat_model_load("model.leat", NULL, &loaded, &test_error));
    assert_null(leat_model_metadata(loaded));
    leat_model_destroy(loaded);
}

static void every_prefix_is_truncated(void **state) {
    (void)state;
    message file = model();
    for (file.size--; file.size > 0; file.size--) {
        leat_graph *graph;
        assert_fails(read_bytes(&file, &graph), LEAT_MALFORMED, "truncated");
        assert_null(graph);

        char count[32];
        snprintf(count, sizeof count, " %zu bytes", file.size);
        assert_non_null(strstr(test_error.message, count));
    }
}

static void mutations_are_read_or_refused(void **state) {
    (void)state;
    const message original = model();
    const size_t attempt_count = 3000;
    size_t read_count = 0;
    uint64_t seed = 1;

    for (size_t attempt = 0; attempt < attempt_count; attempt++) {
        message file = original;
        for (size_t changes = 1 + test_random_below(&seed, 2); changes > 0; changes--) {
            uint8_t *byte = &file.bytes[test_random_below(&seed, file.size)];
            *byte ^= (uint8_t)(attempt % 2 ? test_random(&seed) : 1U << test_random(&seed) % 8);
        }

        leat_graph *graph;
        leat_status status = read_bytes(&file, &graph);
        if (status == LEAT_OK)
            read_count++;
        else
            assert_fails(status, test_error.status, "\"" PATH "\": ");
        assert_int_equal(graph != NULL, status == LEAT_OK);
        leat_graph_destroy(graph);
    }
    assert_in_range(read_count, 1, attempt_count / 2);
}

static leat_status read_and_destroy(void *context, leat_error *error) {
    leat_graph *graph;
    leat_status status = leat_graph_read(context, NULL, &graph, error);
    leat_graph_destroy(graph);
    return status;
}

static void each_allocation_may_fail(void **state) {
    (void)state;
    message file = model();
    save(&file);
    faults_sweep(read_and_destroy, PATH);
}

static void needs_no_error(void **state) {
    (void)state;
    message file = model();
    folder_write_bytes(PATH, file.bytes, file.size);
    assert_int_equal(read_and_destroy(PATH, NULL), LEAT_NOT_FOUND); /* its external data */
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(reads_the_model),           folder_test(the_model_keeps_its_metadata),
        folder_test(every_prefix_is_truncated), folder_test(mutations_are_read_or_refused),
        folder_test(each_allocation_may_fail),  folder_test(needs_no_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
