/* Writing a text graph. A node that was parsed is written as it was spelt. */
#include "base/number.h"
#include "graph/formats/text/scanner.h"
#include "graph/ir/node.h"
#include "graph/ir/target.h"

#include <inttypes.h>
#include <string.h>

static bool is_word(const char *name) {
    return name[0] && !name[strspn(name, LEAT_WORD_CHARACTERS)];
}

static bool is_target(const char *name) {
    return !name[strspn(name, LEAT_TARGET_CHARACTERS)];
}

/* A name that text cannot hold becomes v and the value's number, with _ until no other has it. */
static void write_value(leat_text *text, const leat_graph *graph, const leat_value *value,
                        const char *separator) {
    leat_phrase made_up = {0};
    if (!is_word(value->name)) {
        leat_phrase_append(&made_up, "v%zu", value->id);
        while (leat_graph_lookup(graph, made_up.chars))
            leat_phrase_append(&made_up, "_");
    }
    leat_text_append(text, "%s%%%s%s", separator, made_up.chars[0] ? made_up.chars : value->name,
                     value->is_list ? "[]" : "");
}

/* Whether the search for its closing quote would find that one. */
static bool can_be_quoted(const char *string) {
    for (; *string; string++)
        if (*string == '"' || (*string == '\\' && !*++string))
            return false;
    return true;
}

static bool try_write_literal(leat_text *text, const leat_attribute *attribute) {
    switch (attribute->kind) {
    case LEAT_ATTRIBUTE_INT:
        leat_text_append(text, "%" PRId64, attribute->integer);
        return true;
    case LEAT_ATTRIBUTE_FLOAT:
        leat_text_append(text, "%s", leat_float_phrase(attribute->real).chars);
        return true;
    case LEAT_ATTRIBUTE_STRING:
        leat_text_append(text, "\"%s\"", attribute->string);
        return can_be_quoted(attribute->string);
    case LEAT_ATTRIBUTE_INTS:
        leat_text_append(text, "[");
        for (size_t i = 0; i < attribute->ints.count; i++)
            leat_text_append(text, "%s%" PRId64, i ? ", " : "", attribute->ints.items[i]);
        leat_text_append(text, "]");
        return true;
    case LEAT_ATTRIBUTE_FLOATS:
        for (size_t i = 0; i < attribute->floats.count; i++)
            leat_text_append(text, "%s%s", i ? ", " : "[",
                             leat_float_phrase(attribute->floats.items[i]).chars);
        leat_text_append(text, "]");
        return attribute->floats.count > 0; /* an empty list reads back as integers */
    default:
        return false;
    }
}

static void write_inputs(leat_text *text, const leat_graph *graph, const leat_node *node,
                         size_t count) {
    for (size_t i = 0; i < count; i++) {
        leat_text_append(text, "%s", i ? ", " : "");
        if (node->spelling)
            leat_text_append(text, "%s=", node->spelling->input_names[i]);
        else
            leat_text_append(text, "_%zu=", i);

        if (leat_node_input(node, i))
            write_value(text, graph, node->inputs[i], "");
        else
            leat_text_append(text, "None");
    }
}

static leat_status write_node(leat_text *text, const leat_graph *graph, const leat_node *node,
                              leat_error *error) {
    const leat_spelling *spelling = node->spelling;
    if (!is_target(node->op->name) || (node->op->domain && !is_target(node->op->domain)))
        return LEAT_FAIL(error, LEAT_UNSUPPORTED, "its operator's name cannot be written as text");

    for (size_t i = 0; i < node->output_count; i++)
        write_value(text, graph, node->outputs[i], i ? ", " : "");
    leat_text_append(text, " = %s", spelling ? spelling->target : "");
    if (!spelling)
        leat_append_target(text, node);

    size_t input_count = spelling ? spelling->input_count : node->input_count;
    leat_text_append(text, "(");
    write_inputs(text, graph, node, input_count);

    for (size_t i = 0; i < node->attribute_count; i++) {
        const leat_attribute *attribute = &node->attributes[i];
        leat_text_append(text, "%s%s=%s", input_count + i > 0 ? ", " : "", attribute->name,
                         spelling ? spelling->literals[i] : "");
        if (!spelling && !(is_word(attribute->name) && try_write_literal(text, attribute)))
            return LEAT_FAIL(error, LEAT_UNSUPPORTED, "attribute \"%s\" cannot be written as text",
                             attribute->name);
    }
    leat_text_append(text, ")\n");
    return LEAT_OK;
}

static leat_status write_graph(leat_text *text, const leat_graph *graph, leat_error *error) {
    const char *separator = "";
    leat_text_append(text, "graph(");
    for (size_t id = 0; id < graph->values.count; id++) {
        if (graph->values.items[id]->kind != LEAT_VALUE_RESULT) {
            write_value(text, graph, graph->values.items[id], separator);
            separator = ", ";
        }
    }
    leat_text_append(text, "):\n");

    LEAT_FOR_EACH_NODE (node, graph)
        LEAT_TRY(leat_node_blame(node, write_node(text, graph, node, error), error));

    leat_text_append(text, "return(");
    for (size_t i = 0; i < graph->outputs.count; i++)
        write_value(text, graph, graph->outputs.items[i].value, i ? ", " : "");
    leat_text_append(text, ")\n");
    return LEAT_OK;
}

leat_status leat_graph_print(const leat_graph *graph, char **text, leat_error *error) {
    *text = NULL;
    if (graph->failure.status != LEAT_OK)
        return leat_graph_check(graph, error);

    leat_text written = {0};
    leat_status status = write_graph(&written, graph, error);
    if (status == LEAT_OK)
        return leat_text_finish(&written, text, error);
    leat_free(written.chars);
    return status;
}
