/* The target for regular expressions. */
#include "tests/fuzz/targets.h"

#include "base/error.h"

#include <leat/graph.h>

#include <string.h>

static void add_matcher(leat_graph *graph, leat_value_id text, const char *name, const char *op,
                        const leat_attribute *attributes, size_t attribute_count) {
    leat_node_options options = {sizeof options, attributes, .attribute_count = attribute_count};
    leat_graph_add_output(graph, leat_graph_add_node(graph, name, op, &text, 1, &options));
}

static leat_status create_matchers(const char *pattern, leat_model **model, leat_error *error) {
    leat_graph *graph;
    LEAT_TRY(leat_graph_create(NULL, &graph, error));
    leat_value_id text = leat_graph_add_input(graph, "text", LEAT_STRING, 1, &(int64_t){1}, NULL);

    leat_attribute whole = {"pattern", LEAT_ATTRIBUTE_STRING, .string = pattern};
    leat_attribute tokens[] = {
        {"tokenexp", LEAT_ATTRIBUTE_STRING, .string = pattern},
        {"mark", LEAT_ATTRIBUTE_INT, .integer = 0},
        {"mincharnum", LEAT_ATTRIBUTE_INT, .integer = 1},
        {"pad_value", LEAT_ATTRIBUTE_STRING, .string = ""},
    };
    const size_t count = sizeof tokens / sizeof *tokens;
    add_matcher(graph, text, "matches", "RegexFullMatch", &whole, 1);
    add_matcher(graph, text, "tokens", "com.microsoft.Tokenizer", tokens, count);
    tokens[0] = (leat_attribute){"separators", LEAT_ATTRIBUTE_STRINGS, .strings = {&pattern, 1}};
    add_matcher(graph, text, "parts", "com.microsoft.Tokenizer", tokens, count);

    leat_status status = leat_graph_seal(graph, error);
    if (status == LEAT_OK)
        status = leat_model_create(graph, NULL, model, error);
    leat_graph_destroy(graph);
    return status;
}

static leat_status match(leat_model *model, const char *text, leat_error *error) {
    leat_tensor *input, *outputs[3] = {0};
    LEAT_TRY(leat_tensor_wrap(LEAT_STRING, 1, &(int64_t){1}, &text, NULL, NULL, &input, error));

    leat_model_run_options options = {sizeof options, .timeout_seconds = fuzz_timeout_seconds};
    leat_status status =
        leat_model_run(model, &(leat_named_tensor){"text", input}, 1, outputs, &options, error);
    for (size_t i = 0; i < leat_model_output_count(model); i++)
        leat_tensor_release(outputs[i]);
    leat_tensor_release(input);
    return status;
}

/* The file is a pattern, and after a null byte a text. */
leat_status fuzz_pattern(leat_bytes file, leat_error *error) {
    char *pattern = calloc(file.size + 2, 1);
    fuzz_require(pattern != NULL, "there is memory for the file");
    memcpy(pattern, file.data, file.size);

    leat_model *model = NULL;
    leat_status status = create_matchers(pattern, &model, error);
    if (status == LEAT_OK)
        status = match(model, pattern + strlen(pattern) + 1, error);
    leat_model_destroy(model);
    free(pattern);
    return status;
}
