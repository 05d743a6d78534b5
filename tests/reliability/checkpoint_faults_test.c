/* Allocations fail while a checkpoint of each architecture is read. If it is read even so, it must
 * be the same graph. */
#include "base/error.h"
#include "base/sizes.h"
#include "tests/reliability/checkpoint_writer.h"
#include "tests/reliability/sweep.h"
#include "tests/support/folder.h"
#include "tests/support/test.h"

#include <leat/graph.h>

#define SIZES                                                                                      \
    "\"hidden_size\":4,\"intermediate_size\":6,\"num_attention_heads\":2,\"num_hidden_layers\":1," \
    "\"vocab_size\":5,\"max_position_embeddings\":12,\"image_size\":4,\"patch_size\":2"

#define CONFIG(type, class, more)                                                                  \
    "{\"model_type\":\"" type "\",\"architectures\":[\"" class "\"]," SIZES more "}"

enum {
    SAMPLE_COUNT = 40
};

static const char *const configs[] = {
    CONFIG("bert", "BertForSequenceClassification", ""),
    CONFIG("distilbert", "DistilBertForSequenceClassification", ",\"hidden_dim\":3"),
    CONFIG("mpnet", "MPNetForSequenceClassification", ""),
    CONFIG("modernbert", "ModernBertForSequenceClassification", ",\"classifier_pooling\":\"mean\""),
    CONFIG("deberta-v2", "DebertaV2ForSequenceClassification",
           ",\"relative_attention\":true,\"pos_att_type\":\"c2p|p2c\",\"position_buckets\":4,"
           "\"conv_kernel_size\":3"),
    CONFIG("qwen3", "Qwen3ForSequenceClassification", ",\"head_dim\":2"),
    CONFIG("vit", "ViTForImageClassification", ""),
    CONFIG("dinov2", "Dinov2ForImageClassification", ""),
    CONFIG("resnet", "ResNetModel", ",\"embedding_size\":2,\"hidden_sizes\":[4],\"depths\":[1]"),
    CONFIG("clip", "CLIPModel",
           ",\"projection_dim\":2,\"text_config\":{" SIZES "},\"vision_config\":{" SIZES "}"),
};

typedef struct trial {
    char *expected; /* the graph as text */
    leat_graph *graph;
} trial;

static leat_status read_folder(void *context, leat_error *error) {
    return leat_graph_read(".", NULL, &((trial *)context)->graph, error);
}

/* It takes the graph. */
static char *printed(leat_graph *graph) {
    char *text;
    assert_ok(leat_graph_print(graph, &text, &test_error));
    leat_graph_destroy(graph);
    return text;
}

static void conclude(void *context, leat_status status) {
    const trial *t = context;
    if (status != LEAT_OK) {
        assert_null(t->graph);
        return;
    }
    char *text = printed(t->graph);
    assert_string_equal(text, t->expected);
    leat_string_free(text);
}

static void allocations_may_fail(void **state) {
    static const sweep_steps reading = {"read", NULL, read_folder, conclude};
    (void)state;
    folder_write(".", CHECKPOINT_INDEX, "{\"weight_map\":{\"any\":\"shard\"}}");
    for (size_t i = 0; i < LEAT_COUNT_OF(configs); i++) {
        trial t;
        folder_write(".", CHECKPOINT_CONFIG, configs[i]);
        assert_ok(checkpoint_write_weights("shard", LEAT_BFLOAT16, &test_error));
        assert_ok(read_folder(&t, &test_error));
        t.expected = printed(t.graph);

        sweep(&allocation_faults, &reading, &t, SAMPLE_COUNT);
        leat_string_free(t.expected);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {folder_test(allocations_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
