/* The steps after a model's outputs. A type that is not known yet is checked by the nodes, once the
 * first run has given it. */
#include "graph/edit/steps.h"

#include "base/alloc.h"
#include "base/spelling.h"
#include "devices/dtype.h"
#include "graph/edit/dense.h"
#include "graph/edit/splice.h"

#include <math.h>
#include <string.h>

#define REFUSE(graph, ...) LEAT_FAIL(&(graph)->failure, LEAT_INVALID_ARGUMENT, __VA_ARGS__)

#define USUAL_MASK "attention_mask"

/* As in sentence-transformers and torch.nn.functional.normalize. */
static const float least_mask_sum = 1e-9F;
static const float least_norm = 1e-12F;

enum {
    TOKEN_AXIS = 1,
    MASK_RANK = 2,
    TOKENS_RANK = 3,
};

static const leat_attribute token_axis = {"axis", LEAT_ATTRIBUTE_INT, .integer = TOKEN_AXIS};
static const leat_attribute token_axes = {
    "axes", LEAT_ATTRIBUTE_INTS, .ints = {.items = (const int64_t[]){TOKEN_AXIS}, .count = 1}};
static const leat_attribute last_axes = {"axes", LEAT_ATTRIBUTE_INTS,
                                         .ints = {.items = (const int64_t[]){-1}, .count = 1}};
static const leat_attribute backwards = {"reverse", LEAT_ATTRIBUTE_INT, .integer = 1};
static const leat_attribute tokens_in_order = {
    "perm", LEAT_ATTRIBUTE_INTS,
    .ints = {.items = (const int64_t[]){0, 1, 2}, .count = TOKENS_RANK}};

static bool is_known(const leat_value *value) {
    return value->type.dtype != LEAT_DTYPE_UNKNOWN;
}

/* ---- Checks ---- */

static leat_status check_dtype(leat_graph *graph, const leat_terminal *output, const char *step,
                               leat_dtypes allowed) {
    leat_dtype dtype = output->value->type.dtype;
    if (!is_known(output->value) || leat_dtype_in(dtype, allowed))
        return LEAT_OK;
    return REFUSE(graph, "cannot %s output \"%s\": it is %s; expected %s", step, output->name,
                  leat_dtype_name(dtype), allowed == LEAT_FLOATS ? "floats" : "numbers");
}

static leat_status check_pooled(leat_graph *graph, const leat_terminal *output,
                                leat_pooling pooling) {
    const leat_type *type = &output->value->type;
    if (pooling < LEAT_POOLING_MEAN || pooling > LEAT_POOLING_MAX)
        return REFUSE(graph, "there is no pooling %d; expected a leat_pooling", (int)pooling);
    if (is_known(output->value) && type->rank != TOKENS_RANK)
        return REFUSE(graph,
                      "cannot pool output \"%s\": its shape is %s; expected [batch, length, width]",
                      output->name, leat_shape_phrase(type).chars);
    return pooling == LEAT_POOLING_FIRST ? LEAT_OK
                                         : check_dtype(graph, output, "pool", LEAT_FLOATS);
}

/* A lone axis that is free, or fixed at 1, counts records, and a step along it would mix them. */
static leat_status check_lines(leat_graph *graph, const leat_terminal *output, const char *step,
                               leat_dtypes allowed) {
    const leat_type *type = &output->value->type;
    bool has_width = type->rank > 1 || (type->rank == 1 && leat_dim_is_number(type->dims[0]) &&
                                        type->dims[0].number > 1);
    if (is_known(output->value) && !has_width)
        return REFUSE(graph,
                      "cannot %s output \"%s\": its shape is %s; expected [batch, ..., width]",
                      step, output->name, leat_shape_phrase(type).chars);
    return check_dtype(graph, output, step, allowed);
}

/* `verb` and `noun` go around the count in the message. */
static leat_status check_count(leat_graph *graph, const leat_terminal *output, const char *verb,
                               size_t count, const char *noun) {
    const leat_type *type = &output->value->type;
    bool is_fixed = is_known(output->value) && leat_dim_is_number(type->dims[type->rank - 1]);
    size_t width = is_fixed ? (size_t)type->dims[type->rank - 1].number : INT64_MAX;
    if (count > width)
        return REFUSE(graph,
                      "cannot %s %zu%s of output \"%s\": expected at most %zu, the "
                      "length of its last axis",
                      verb, count, noun, output->name, width);
    return LEAT_OK;
}

static leat_status check_top(leat_graph *graph, const leat_terminal *output, size_t k) {
    LEAT_TRY(check_lines(graph, output, "take the top k of", LEAT_NUMBERS));
    return check_count(graph, output, "take the top", k, "");
}

/* A slice would give fewer without a word, so the width must be known. */
static leat_status check_cut(leat_graph *graph, const leat_terminal *output, size_t dimensions) {
    const leat_type *type = &output->value->type;
    LEAT_TRY(check_lines(graph, output, "shorten", LEAT_NUMBERS));
    if (!is_known(output->value) || !leat_dim_is_number(type->dims[type->rank - 1]))
        return REFUSE(graph, "cannot shorten output \"%s\": the model does not fix its width",
                      output->name);
    return check_count(graph, output, "keep", dimensions, " dimensions");
}

static leat_status check_squeezed(leat_graph *graph, const leat_terminal *output) {
    const leat_type *type = &output->value->type;
    bool may_fit = type->rank > 1 && (!leat_dim_is_number(type->dims[type->rank - 1]) ||
                                      type->dims[type->rank - 1].number == 1);
    if (is_known(output->value) && !may_fit)
        return REFUSE(graph,
                      "cannot squeeze output \"%s\": its shape is %s; expected [batch, ..., 1]",
                      output->name, leat_shape_phrase(type).chars);
    return LEAT_OK;
}

static leat_status check_output(leat_graph *graph, const leat_terminal *output,
                                const leat_job_model_options *options) {
    if (options->normalize)
        LEAT_TRY(check_lines(graph, output, "normalize", LEAT_FLOATS));
    if (options->softmax)
        LEAT_TRY(check_lines(graph, output, "take the softmax of", LEAT_FLOATS));
    if (options->sigmoid)
        LEAT_TRY(check_dtype(graph, output, "take the sigmoid of", LEAT_FLOATS));
    if (options->squeeze && options->top_k > 0)
        return REFUSE(graph, "cannot both squeeze output \"%s\" and take its top k", output->name);
    if (options->squeeze)
        LEAT_TRY(check_squeezed(graph, output));
    return options->top_k > 0 ? check_top(graph, output, options->top_k) : LEAT_OK;
}

/* ---- Pooling ---- */

static leat_status refuse_mask(leat_graph *graph, const char *name) {
    leat_choices choices = {.given = name};
    for (size_t i = 0; i < graph->inputs.count; i++)
        if (graph->inputs.items[i].value->kind == LEAT_VALUE_INPUT)
            leat_choices_add(&choices, graph->inputs.items[i].name);
    return REFUSE(graph, "the model has no input \"%s\" to be the mask; %s", name,
                  leat_choices_phrase(&choices).chars);
}

/* Another name does not say whether its zeros or its ones are padding, so it is not taken unasked.
 */
static leat_status check_has_no_mask(leat_graph *graph) {
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const leat_terminal *input = &graph->inputs.items[i];
        const leat_value *value = input->value;
        if (value->kind == LEAT_VALUE_INPUT && strcasestr(input->name, "mask") &&
            (!is_known(value) || value->type.rank == MASK_RANK))
            return REFUSE(graph,
                          "pooling would count padding; if input \"%s\" is 0 there, name it with "
                          "the option \"pooling_mask\"",
                          input->name);
    }
    return LEAT_OK;
}

/* `*mask` is NULL if the name is empty; or if there is none, and the model lacks the usual one. */
static leat_status find_mask(leat_graph *graph, const char *name, leat_value **mask) {
    *mask = NULL;
    if (name && !*name)
        return LEAT_OK;

    *mask = leat_graph_lookup(graph, name ? name : USUAL_MASK);
    if (!*mask || (*mask)->kind != LEAT_VALUE_INPUT) {
        *mask = NULL;
        return name ? refuse_mask(graph, name) : check_has_no_mask(graph);
    }
    if (is_known(*mask) && (*mask)->type.rank != MASK_RANK)
        return REFUSE(graph,
                      "cannot pool with mask \"%s\": its shape is %s; expected [batch, length]",
                      (*mask)->name, leat_shape_phrase(&(*mask)->type).chars);
    return LEAT_OK;
}

static leat_value *divide_by_at_least(leat_splice *splice, leat_value *value, leat_value *divisor,
                                      float least) {
    leat_value *bound = leat_splice_numbers(splice, &least, 1, divisor);
    divisor = leat_splice_node(splice, "Max", divisor, bound, NULL);
    return leat_splice_node(splice, "Div", value, divisor, NULL);
}

/* Of shape [batch, 1, width]. A product with the mask reads the tokens once, and copies none. */
static leat_value *weighted_mean(leat_splice *splice, leat_value *tokens, leat_value *mask) {
    leat_value *weights = leat_splice_cast_like(splice, mask, tokens);
    weights = leat_splice_node(splice, "Unsqueeze.11", weights, NULL, &token_axes);
    leat_value *sum = leat_splice_node(splice, "MatMul", weights, tokens, NULL);
    leat_value *total = leat_splice_node(splice, "ReduceSum.11", weights, NULL, &last_axes);
    return divide_by_at_least(splice, sum, total, least_mask_sum);
}

/* `kept` is of bools, and of shape [batch, length]. The other tokens may hold anything, NaN too. */
static leat_value *fill_others(leat_splice *splice, leat_value *tokens, leat_value *kept,
                               float filler) {
    kept = leat_splice_node(splice, "Unsqueeze.11", kept, NULL, &last_axes);
    return leat_splice_where(splice, kept, tokens, leat_splice_numbers(splice, &filler, 1, tokens));
}

/* Of shape [batch, 1, width], as is the next. */
static leat_value *greatest(leat_splice *splice, leat_value *tokens, leat_value *mask) {
    if (mask)
        tokens = fill_others(splice, tokens, leat_splice_cast(splice, mask, LEAT_BOOL), -INFINITY);
    return leat_splice_node(splice, "ReduceMax.11", tokens, NULL, &token_axes);
}

/* True for the one token of each record that has no real token after it. */
static leat_value *mark_last(leat_splice *splice, leat_value *mask) {
    leat_value *is_real = leat_splice_cast(splice, mask, LEAT_BOOL);
    leat_value *remaining =
        leat_splice_node(splice, "CumSum", leat_splice_cast(splice, is_real, LEAT_INT64),
                         leat_splice_index(splice, TOKEN_AXIS), &backwards);
    leat_value *is_alone =
        leat_splice_node(splice, "Equal", remaining, leat_splice_index(splice, 1), NULL);
    return leat_splice_node(splice, "And", is_real, is_alone, NULL);
}

/* A sum of one token is that token, and a sum of none is zeros. Without a mask, all records have
 * theirs in the same place, so the pass "rows" can spare the work on the others. */
static leat_value *last_token(leat_splice *splice, leat_value *tokens, leat_value *mask) {
    tokens = mask ? fill_others(splice, tokens, mark_last(splice, mask), 0)
                  : leat_splice_slice(splice, tokens, TOKEN_AXIS, -1, INT64_MAX);
    return leat_splice_node(splice, "ReduceSum.11", tokens, NULL, &token_axes);
}

static leat_value *pool(leat_splice *splice, leat_value *tokens,
                        const leat_job_model_options *options) {
    splice->label = "pool";
    if (!is_known(tokens)) /* it moves nothing, but refuses another rank */
        tokens = leat_splice_node(splice, "Transpose", tokens, NULL, &tokens_in_order);
    if (options->pooling == LEAT_POOLING_FIRST)
        return leat_splice_node(splice, "Gather", tokens, leat_splice_index(splice, 0),
                                &token_axis);

    leat_value *mask;
    if (find_mask(splice->graph, options->pooling_mask, &mask) != LEAT_OK)
        return tokens;

    leat_value *pooled;
    if (options->pooling == LEAT_POOLING_LAST)
        pooled = last_token(splice, tokens, mask);
    else if (options->pooling == LEAT_POOLING_MAX)
        pooled = greatest(splice, tokens, mask);
    else if (mask)
        pooled = weighted_mean(splice, tokens, mask);
    else
        pooled = leat_splice_node(splice, "ReduceMean.11", tokens, NULL, &token_axes);
    return leat_splice_node(splice, "Squeeze.11", pooled, NULL, &token_axes);
}

/* ---- Layers ---- */

static leat_value *normalize(leat_splice *splice, leat_value *value) {
    splice->label = "normalize";
    leat_value *norm = leat_splice_node(splice, "ReduceL2.11", value, NULL, &last_axes);
    return divide_by_at_least(splice, value, norm, least_norm);
}

static leat_value *add_layer(leat_splice *splice, leat_value *value, leat_setting layer) {
    static const struct {
        const char *name, *op;
    } activations[] = {
        {"tanh", "Tanh"}, {"relu", "Relu"}, {"gelu", "Gelu"}, {"sigmoid", "Sigmoid"}};

    const char *name = layer.name ? layer.name : "";
    bool has_file = layer.value && *layer.value;
    if (has_file && strcmp(name, "dense") == 0)
        return leat_splice_dense(splice, value, layer.value);
    if (!has_file && strcmp(name, "normalize") == 0)
        return normalize(splice, value);

    splice->label = "activation";
    for (size_t i = 0; !has_file && i < LEAT_COUNT_OF(activations); i++)
        if (strcmp(name, activations[i].name) == 0)
            return leat_splice_node(splice, activations[i].op, value, NULL, NULL);
    (void)REFUSE(splice->graph,
                 "there is no layer \"%s\" %s a file; expected dense with one, or normalize, tanh, "
                 "relu, gelu or sigmoid without",
                 name, has_file ? "with" : "without");
    return value;
}

/* ---- The first output ---- */

/* The steps that change a vector's width. `output` has each one's result for the next to check. */
static leat_status make_vectors(leat_splice *splice, leat_terminal *output,
                                const leat_job_model_options *options) {
    leat_graph *graph = splice->graph;
    if (options->pooling != LEAT_POOLING_NONE) {
        LEAT_TRY(check_pooled(graph, output, options->pooling));
        output->value = pool(splice, output->value, options);
        LEAT_TRY(graph->failure.status);
    }
    for (size_t i = 0; i < options->layer_count; i++) {
        LEAT_TRY(check_lines(graph, output, "add a layer to", LEAT_FLOATS));
        output->value = add_layer(splice, output->value, options->layers[i]);
        LEAT_TRY(graph->failure.status);
    }
    if (options->dimensions > 0) {
        LEAT_TRY(check_cut(graph, output, options->dimensions));
        splice->label = "shorten";
        output->value = leat_splice_slice(splice, output->value, output->value->type.rank - 1, 0,
                                          (int64_t)options->dimensions);
    }
    return graph->failure.status;
}

static leat_value *add_arithmetic(leat_splice *splice, leat_value *value,
                                  const leat_job_model_options *options) {
    if (options->normalize)
        value = normalize(splice, value);
    splice->label = "output";
    if (options->softmax)
        value = leat_splice_node(splice, "Softmax", value, NULL, NULL);
    if (options->sigmoid)
        value = leat_splice_node(splice, "Sigmoid", value, NULL, NULL);
    if (options->squeeze)
        value = leat_splice_node(splice, "Squeeze.11", value, NULL, &last_axes);
    return value;
}

/* A float of 16 bits can hold neither the sums nor the least divisors. */
static bool needs_widening(leat_dtype dtype, const leat_job_model_options *options) {
    return (dtype == LEAT_FLOAT16 || dtype == LEAT_BFLOAT16) &&
           (options->pooling == LEAT_POOLING_MEAN || options->normalize ||
            options->layer_count > 0);
}

static leat_status add_indices(leat_splice *splice, const char *output, leat_value *indices) {
    leat_graph *graph = splice->graph;
    leat_text text = {0};
    char *name;
    leat_text_append(&text, "%s_indices", output);
    LEAT_TRY(leat_text_finish(&text, &name, &graph->failure));

    if (leat_graph_lookup(graph, name))
        (void)REFUSE(graph,
                     "cannot take the top k of output \"%s\": the model has a value \"%s\" already",
                     output, name);
    leat_splice_add_output(splice, 1, name, indices);
    leat_free(name);
    return graph->failure.status;
}

static leat_status extend_first_output(leat_splice *splice, const leat_job_model_options *options) {
    leat_graph *graph = splice->graph;
    leat_terminal output = graph->outputs.items[0], vectors = output;
    leat_dtype dtype = output.value->type.dtype;
    bool is_widened = needs_widening(dtype, options);
    if (is_widened)
        vectors.value = leat_splice_cast(splice, vectors.value, LEAT_FLOAT32);
    LEAT_TRY(graph->failure.status);
    LEAT_TRY(make_vectors(splice, &vectors, options));
    LEAT_TRY(check_output(graph, &vectors, options));

    leat_value *indices = NULL;
    leat_value *value = add_arithmetic(splice, vectors.value, options);
    if (is_widened)
        value = leat_splice_cast(splice, value, dtype);
    if (options->top_k > 0)
        value = leat_splice_top(splice, value, (int64_t)options->top_k, &indices);
    if (value != output.value)
        leat_splice_replace_output(splice, output.name, value);
    return indices ? add_indices(splice, output.name, indices) : graph->failure.status;
}

/* ---- All outputs ---- */

static leat_status narrow_outputs(leat_splice *splice) {
    leat_graph *graph = splice->graph;
    splice->label = "float16";
    for (size_t i = 0; i < graph->outputs.count; i++) {
        leat_terminal output = graph->outputs.items[i];
        leat_dtype dtype = is_known(output.value) ? output.value->type.dtype : output.dtype;
        if (dtype == LEAT_DTYPE_UNKNOWN)
            return REFUSE(graph,
                          "cannot make output \"%s\" float16: the model does not say whether "
                          "it holds floats; expected a model that declares its inputs' shapes",
                          output.name);

        if (dtype != LEAT_FLOAT16 && leat_dtype_in(dtype, LEAT_FLOATS)) {
            leat_splice_replace_output(splice, output.name,
                                       leat_splice_cast(splice, output.value, LEAT_FLOAT16));
            graph->outputs.items[i].dtype = LEAT_FLOAT16;
        }
        LEAT_TRY(graph->failure.status);
    }
    return LEAT_OK;
}

leat_status leat_add_output_steps(leat_graph *graph, const leat_job_model_options *options) {
    leat_splice splice = {.graph = graph, .label = "output"};
    if (graph->outputs.count > 0)
        LEAT_TRY(extend_first_output(&splice, options));
    return options->float16 ? narrow_outputs(&splice) : LEAT_OK;
}
