#include "tests/reliability/specimens.h"

#include "kernels/cpu/product.h"
#include "tests/graph/builder.h"
#include "tests/support/folder.h"

#include <stdlib.h>

enum {
    WIDTH = 32, /* of the features, and the least for Winograd's method */
    CLASS_COUNT = 5,
    HEAD_COUNT = 2,
    HEADS_WIDTH = LEAT_WIDEST_PANEL, /* only whole panels are joined */
};

#define WEIGHTS_PATH "weights.safetensors"

/* ---- Weights ---- */

static void put_floats(onnx_writer *graph, const char *name, const int64_t *dims, size_t rank) {
    onnx_put_weight(graph, name, random_tensor((uint64_t)ftell(graph->graph), dims, rank));
}

static void put_scalar(onnx_writer *graph, const char *name, float value) {
    onnx_put_weight(graph, name, filled_tensor(value, NULL, 0));
}

static void put_elements(onnx_writer *graph, const char *name, leat_dtype dtype, const void *data,
                         const int64_t *dims, size_t rank) {
    leat_tensor *tensor;
    assert_ok(
        leat_tensor_wrap(dtype, (int)rank, dims, (void *)data, NULL, NULL, &tensor, &test_error));
    onnx_put_weight(graph, name, tensor);
}

static void put_ints(onnx_writer *graph, const char *name, const int64_t *items, size_t count) {
    put_elements(graph, name, LEAT_INT64, items, DIMS((int64_t)count));
}

static void put_bytes(onnx_writer *graph, const char *name, leat_dtype dtype, const int64_t *dims,
                      size_t rank) {
    leat_tensor *noise = random_tensor((uint64_t)ftell(graph->graph), dims, rank);
    put_elements(graph, name, dtype, leat_tensor_data(noise), dims, rank);
    leat_tensor_release(noise);
}

/* ---- Control flow, a sequence, and a shape that depends on data ---- */

static void describe_control_flow(onnx_writer *graph) {
    const message none = {0};
    put_floats(graph, "turn", DIMS(WIDTH, WIDTH));
    put_elements(graph, "count", LEAT_INT64, &(int64_t){3}, NULL, 0);
    put_elements(graph, "true", LEAT_BOOL, &(bool){true}, NULL, 0);

    message branches = JOIN(
        onnx_body("then_branch", JOIN(onnx_node("Tanh", "turned", "t", none), onnx_outputs("t"))),
        onnx_body("else_branch", JOIN(onnx_node("Add", "turned x", "e", none), onnx_outputs("e"))));
    message body =
        JOIN(onnx_untyped_inputs("i going old"), onnx_node("MatMul", "old turn", "turned", none),
             onnx_node("Cast", "i", "later", onnx_int("to", LEAT_BOOL)),
             onnx_node("If", "later", "new", branches), onnx_outputs("going new turned"));
    onnx_put(graph, onnx_node("Loop", "count true x", "last all", onnx_body("body", body)));

    onnx_put_node(graph, "SplitToSequence", "all", "items");
    onnx_put(graph, onnx_node("ConcatFromSequence", "items", "joined", onnx_int("axis", 0)));
    put_ints(graph, "first_axis", DIMS(0));
    onnx_put(graph, onnx_node("ReduceMax", "joined first_axis", "most", onnx_int("keepdims", 0)));
    onnx_put_node(graph, "Relu", "x", "positive");
    onnx_put_node(graph, "NonZero", "positive", "places");
    onnx_put_node(graph, "Size", "places", "size");
    onnx_put(graph, onnx_node("Cast", "size", "shift", onnx_int("to", LEAT_FLOAT32)));
    onnx_put_node(graph, "Sum", "last most shift", "features");
}

/* ---- Numbers as strings, which are matched, tokenised and counted ---- */

static message tokenizing(message pattern) {
    return JOIN(pattern, onnx_int("mark", 0), onnx_int("mincharnum", 1),
                onnx_string("pad_value", "#"), onnx_microsoft_domain());
}

static void describe_strings(onnx_writer *graph) {
    put_ints(graph, "flat", DIMS(-1));
    put_ints(graph, "rows", DIMS(-1, WIDTH));
    onnx_put_node(graph, "Relu", "x", "positive");
    onnx_put(graph, onnx_node("Cast", "positive", "written", onnx_int("to", LEAT_STRING)));
    onnx_put_node(graph, "Reshape", "written flat", "list");
    onnx_put(graph, onnx_node("StringNormalizer", "list", "upper",
                              JOIN(onnx_string("case_change_action", "UPPER"),
                                   onnx_strings("stopwords", "The A"))));

    message counting = JOIN(onnx_string("mode", "TF"), onnx_int("min_gram_length", 1),
                            onnx_int("max_gram_length", 1), onnx_int("max_skip_count", 0),
                            onnx_ints("ngram_counts", DIMS(0)), onnx_ints("ngram_indexes", DIMS(0)),
                            onnx_strings("pool_strings", "7"));
    onnx_put(graph, onnx_node("Tokenizer", "upper", "digits",
                              tokenizing(onnx_string("tokenexp", "\\d|E-?\\d+"))));
    onnx_put(graph, onnx_node("TfIdfVectorizer", "digits", "counts", counting));
    onnx_put_node(graph, "Reshape", "counts rows", "sevens");

    onnx_put(graph, onnx_node("Tokenizer", "written", "parts",
                              tokenizing(onnx_strings("separators", "[.] 5+"))));
    onnx_put(graph, onnx_node("RegexFullMatch", "parts", "matches",
                              onnx_string("pattern", "(?i)-?([0-4]\\pN{0,9})+")));
    onnx_put(graph, onnx_node("Cast", "matches", "ones", onnx_int("to", LEAT_FLOAT32)));
    onnx_put(graph, onnx_node("ReduceSum", "ones flat", "lows", onnx_int("keepdims", 0)));
    onnx_put_node(graph, "Add", "sevens lows", "features");
}

/* ---- Convolutions ---- */

static message padded(void) {
    return onnx_ints("pads", DIMS(1, 1, 1, 1));
}

static message halving(void) {
    return JOIN(onnx_ints("kernel_shape", DIMS(2, 2)), onnx_ints("strides", DIMS(2, 2)));
}

static void describe_convolutions(onnx_writer *graph) {
    put_floats(graph, "stem", DIMS(WIDTH, 3, 3, 3));
    put_floats(graph, "bias", DIMS(WIDTH));
    onnx_put_weight(graph, "spread", filled_tensor(2, DIMS(WIDTH)));
    onnx_put(graph, onnx_node("Conv", "x stem", "a", padded()));
    onnx_put_node(graph, "BatchNormalization", "a bias bias bias spread", "b");
    onnx_put_node(graph, "Relu", "b", "c");

    put_floats(graph, "dense", DIMS(WIDTH, WIDTH, 3, 3));
    onnx_put(graph, onnx_node("Conv", "c dense bias", "d", padded()));
    onnx_put_node(graph, "Add", "d c", "e");
    onnx_put(graph, onnx_node("MaxPool", "e", "f", halving()));

    put_floats(graph, "widen", DIMS(4 * WIDTH, WIDTH, 1, 1));
    put_floats(graph, "depthwise", DIMS(4 * WIDTH, 1, 3, 3));
    put_floats(graph, "narrow", DIMS(WIDTH, 4 * WIDTH, 1, 1));
    onnx_put_node(graph, "Conv", "f widen", "g");
    onnx_put_node(graph, "Relu", "g", "h");
    onnx_put(graph,
             onnx_node("Conv", "h depthwise", "i", JOIN(padded(), onnx_int("group", 4 * WIDTH))));
    onnx_put_node(graph, "Conv", "i narrow", "j");
    onnx_put_node(graph, "GlobalAveragePool", "j", "k");
    onnx_put_node(graph, "Flatten", "k", "features");
}

/* ---- An encoder layer, as exporters spell it ---- */

static leat_phrase spelt(const char *format, const char *name) {
    leat_phrase phrase = {0};
    for (; *format; format++)
        leat_phrase_append(&phrase, "%s", *format == '@' ? name : (char[]){*format, 0});
    return phrase;
}

/* In the lists, @ stands for `name`. */
static void put_step(onnx_writer *graph, const char *name, const char *op, const char *inputs,
                     const char *outputs, message attributes) {
    onnx_put(graph,
             onnx_node(op, spelt(inputs, name).chars, spelt(outputs, name).chars, attributes));
}

static void put_heads(onnx_writer *graph, const char *name, const int64_t *order, size_t rank) {
    put_floats(graph, spelt("@_weight", name).chars, DIMS(WIDTH, HEADS_WIDTH));
    put_step(graph, name, "MatMul", "x @_weight", "@_product", (message){0});
    put_step(graph, name, "Add", "@_product head_bias", "@_sum", (message){0});
    put_step(graph, name, "Reshape", "@_sum split_shape", "@_split", (message){0});
    put_step(graph, name, "Transpose", "@_split", "@", onnx_ints("perm", order, rank));
}

static void put_norm(onnx_writer *graph) {
    put_ints(graph, "last_axis", DIMS(-1));
    put_scalar(graph, "epsilon", 1e-5F);
    onnx_put_node(graph, "ReduceMean", "sum last_axis", "mean");
    onnx_put_node(graph, "Sub", "sum mean", "centred");
    onnx_put_node(graph, "Pow", "centred two", "squares");
    onnx_put_node(graph, "ReduceMean", "squares last_axis", "variance");
    onnx_put_node(graph, "Add", "variance epsilon", "safe");
    onnx_put_node(graph, "Sqrt", "safe", "deviation");
    onnx_put_node(graph, "Div", "centred deviation", "normal");
}

static void describe_attention(onnx_writer *graph) {
    put_floats(graph, "bias", DIMS(WIDTH));
    put_scalar(graph, "two", 2);
    put_floats(graph, "head_bias", DIMS(HEADS_WIDTH));
    put_floats(graph, "projection", DIMS(HEADS_WIDTH, WIDTH));
    put_ints(graph, "head_shape", DIMS(HEAD_COUNT, HEADS_WIDTH / HEAD_COUNT));
    put_ints(graph, "shape", DIMS(0, 0, HEADS_WIDTH));
    onnx_put(graph, onnx_node("Shape", "x", "rows", onnx_int("end", 2)));
    onnx_put(graph, onnx_node("Concat", "rows head_shape", "split_shape", onnx_int("axis", 0)));

    put_heads(graph, "q", DIMS(0, 2, 1, 3));
    put_heads(graph, "k", DIMS(0, 2, 3, 1));
    put_heads(graph, "v", DIMS(0, 2, 1, 3));
    onnx_put_node(graph, "MatMul", "q k", "scores");
    onnx_put_node(graph, "Div", "scores two", "scaled");
    onnx_put_node(graph, "Softmax", "scaled", "shares");
    onnx_put_node(graph, "MatMul", "shares v", "heads");
    onnx_put(graph, onnx_node("Transpose", "heads", "back", onnx_ints("perm", DIMS(0, 2, 1, 3))));
    onnx_put_node(graph, "Reshape", "back shape", "attended");
    onnx_put_node(graph, "MatMul", "attended projection", "projected");
    onnx_put_node(graph, "Add", "projected x", "sum");

    put_norm(graph);
    onnx_put_node(graph, "Sigmoid", "normal", "gate");
    onnx_put_node(graph, "Mul", "normal gate", "features");
}

/* A first prompt, with the lengths as onnxruntime-genai works them out. */
static void describe_decoder(onnx_writer *graph) {
    enum {
        DEPTH = 16,
        MOST_POSITIONS = 256
    };
    put_floats(graph, "packed_weights", DIMS(WIDTH, (int64_t)DEPTH * 4));
    put_floats(graph, "angles", DIMS(MOST_POSITIONS, DEPTH / 2));
    put_floats(graph, "projection", DIMS((int64_t)DEPTH * 2, WIDTH));
    put_ints(graph, "one", DIMS(1));
    onnx_put(graph, onnx_node("Shape", "x", "batch", onnx_int("end", 1)));
    onnx_put(graph,
             onnx_node("Shape", "x", "total", JOIN(onnx_int("start", 1), onnx_int("end", 2))));
    onnx_put_node(graph, "Sub", "total one", "last");
    onnx_put_node(graph, "Expand", "last batch", "lasts");
    onnx_put_node(graph, "MatMul", "x packed_weights", "packed");

    message attributes = JOIN(onnx_microsoft_domain(), onnx_int("num_heads", 2),
                              onnx_int("kv_num_heads", 1), onnx_int("do_rotary", 1));
    onnx_put(graph, onnx_node("GroupQueryAttention", "packed - - - - lasts total angles angles",
                              "heads", attributes));
    onnx_put_node(graph, "MatMul", "heads projection", "features");
}

/* ---- Quantised files ---- */

/* Makes `name`_real of `name`. */
static void put_round_trip(onnx_writer *graph, const char *name) {
    put_step(graph, name, "QuantizeLinear", "@ scale zero", "@_bytes", (message){0});
    put_step(graph, name, "DequantizeLinear", "@_bytes scale zero", "@_real", (message){0});
}

static void put_quantised_weight(onnx_writer *graph, const char *name, const int64_t *dims,
                                 size_t rank) {
    put_bytes(graph, spelt("@_bytes", name).chars, LEAT_INT8, dims, rank);
    put_step(graph, name, "DequantizeLinear", "@_bytes weight_scale", "@", (message){0});
}

static void describe_qdq(onnx_writer *graph) {
    put_scalar(graph, "scale", 0.05F);
    put_scalar(graph, "weight_scale", 0.002F);
    put_elements(graph, "zero", LEAT_UINT8, &(uint8_t){120}, NULL, 0);
    put_quantised_weight(graph, "stem", DIMS(WIDTH, 3, 3, 3));
    put_quantised_weight(graph, "pointwise", DIMS(WIDTH, WIDTH, 1, 1));
    put_quantised_weight(graph, "dense", DIMS(WIDTH, WIDTH));

    put_round_trip(graph, "x");
    onnx_put(graph, onnx_node("Conv", "x_real stem", "a", padded()));
    put_round_trip(graph, "a");
    onnx_put_node(graph, "Conv", "a_real pointwise", "b");
    put_round_trip(graph, "b");
    onnx_put(graph, onnx_node("MaxPool", "b_real", "c", halving()));
    put_round_trip(graph, "c");
    onnx_put_node(graph, "Add", "c_real c_real", "d");
    put_round_trip(graph, "d");
    onnx_put_node(graph, "GlobalAveragePool", "d_real", "e");
    put_round_trip(graph, "e");
    onnx_put_node(graph, "Flatten", "e_real", "f");
    put_round_trip(graph, "f");
    onnx_put_node(graph, "Gemm", "f_real dense", "features");
}

static void describe_dynamic_quantisation(onnx_writer *graph) {
    put_bytes(graph, "dense", LEAT_INT8, DIMS(WIDTH, WIDTH));
    put_scalar(graph, "weight_scale", 0.01F);
    put_floats(graph, "bias", DIMS(WIDTH));
    onnx_put_node(graph, "DynamicQuantizeLinear", "x", "bytes scale zero");
    onnx_put_node(graph, "MatMulInteger", "bytes dense zero", "sums");
    onnx_put(graph, onnx_node("Cast", "sums", "floats", onnx_int("to", LEAT_FLOAT32)));
    onnx_put_node(graph, "Mul", "scale weight_scale", "scales");
    onnx_put_node(graph, "Mul", "floats scales", "product");
    onnx_put_node(graph, "Add", "product bias", "hidden");

    put_bytes(graph, "nibbles", LEAT_UINT8, DIMS(WIDTH, 1, WIDTH / 2));
    message blocks = JOIN(onnx_microsoft_domain(), onnx_int("K", WIDTH), onnx_int("N", WIDTH),
                          onnx_int("block_size", WIDTH), onnx_int("accuracy_level", 4));
    onnx_put(graph, onnx_node("MatMulNBits", "hidden nibbles bias", "deeper", blocks));

    put_bytes(graph, "numbers", LEAT_INT4, DIMS(WIDTH, WIDTH));
    put_floats(graph, "block_scales", DIMS(2, WIDTH));
    onnx_put(graph, onnx_node("Cast", "block_scales", "zeros", onnx_int("to", LEAT_INT4)));
    onnx_put(graph, onnx_node("DequantizeLinear", "numbers block_scales zeros", "matrix",
                              JOIN(onnx_int("axis", 0), onnx_int("block_size", WIDTH / 2))));
    put_ints(graph, "row", DIMS(1));
    onnx_put_node(graph, "Gather", "matrix row", "picked");
    onnx_put_node(graph, "MatMul", "deeper matrix", "deepest");
    onnx_put_node(graph, "Add", "deepest picked", "features");
}

/* ---- A text graph ---- */

static void write_text_graph(const char *path) {
    folder_write(".", path,
                 "graph(%x, %w):\n"
                 "  %a = aten.layer_norm(input=%x, normalized_shape=[32])\n"
                 "  %b = aten.gelu(self=%a)\n"
                 "  %c = aten.add(self=%b, other=%x, alpha=2)\n"
                 "  %d = aten.softmax(self=%c, dim=-1)\n"
                 "  %y = aten.matmul(self=%d, other=%w)\n"
                 "  return(%y)\n");

    leat_tensor *w = specimen_weight(0);
    leat_phrase header = {0};
    leat_phrase_append(&header,
                       "{\"w\":{\"dtype\":\"F32\",\"shape\":[%d,%d],\"data_offsets\":[0,%zu]}}",
                       WIDTH, CLASS_COUNT, leat_tensor_size_bytes(w));
    message file = {0};
    put_raw(&file, &(uint64_t){strlen(header.chars)}, sizeof(uint64_t));
    put_raw(&file, header.chars, strlen(header.chars));
    put_raw(&file, leat_tensor_data(w), leat_tensor_size_bytes(w));
    folder_write_bytes(WEIGHTS_PATH, file.bytes, file.size);
    leat_tensor_release(w);
}

/* ---- All of them ---- */

#define ROWS .rank = 2, .dims = {BATCH, WIDTH}
#define TOKENS .rank = 3, .dims = {BATCH, LENGTH, WIDTH}
#define IMAGES .rank = 4, .dims = {BATCH, 3, 8, 8}

static const specimen specimens[] = {
    {"text", NULL, TOKENS, .operators = "Dense"},
    {"control_flow", describe_control_flow, ROWS, .operators = "Loop NonZero"},
    {"convolutions", describe_convolutions, IMAGES, .operators = "ChannelsLastConv"},
    {"attention", describe_attention, TOKENS, .operators = "JoinedDense"},
    {"decoder", describe_decoder, TOKENS, .operators = "Rotate ExtendCache"},
    {"qdq", describe_qdq, IMAGES, .operators = "IntegerDense"},
    {"dynamic", describe_dynamic_quantisation, ROWS, .operators = "IntegerDense"},
    {"attention_int8", describe_attention, TOKENS, "IntegerDense", LEAT_PRECISION_INT8},
    {"attention_bf16", describe_attention, TOKENS, "Narrow", LEAT_PRECISION_BF16},
    {"convolutions_bf16", describe_convolutions, IMAGES, "Narrow", LEAT_PRECISION_BF16},
    {"strings", describe_strings, ROWS, .operators = "TextNgrams Tokenizer RegexFullMatch"},
};

const specimen *specimen_at(size_t index) {
    return index < LEAT_COUNT_OF(specimens) ? &specimens[index] : NULL;
}

const specimen *specimen_named(const char *name) {
    for (size_t i = 0; i < LEAT_COUNT_OF(specimens); i++)
        if (strcmp(specimens[i].name, name) == 0)
            return &specimens[i];
    return NULL;
}

void specimen_write(const specimen *subject) {
    if (!subject->describe) {
        write_text_graph(subject->name);
        return;
    }

    onnx_writer graph;
    onnx_begin(&graph);
    onnx_put(&graph, onnx_float_input("x", subject->dims, subject->rank));
    subject->describe(&graph);
    onnx_put_weight(&graph, "w", specimen_weight(0));
    onnx_put_node(&graph, "MatMul", "features w", "y");
    onnx_put(&graph, onnx_outputs("y"));
    onnx_save(&graph, subject->name);
}

leat_status specimen_load_pack(const specimen *subject, const char *path,
                               leat_job_model_options options, leat_model **model,
                               leat_error *error) {
    options.size = sizeof options;
    options.precision = subject->precision;
    if (subject->precision != LEAT_PRECISION_BF16)
        return leat_job_load_model(path, &options, model, error);

    leat_phrase usual = {0};
    leat_phrase_append(&usual, "%s", getenv("LEAT_ISA") ? getenv("LEAT_ISA") : "");
    setenv("LEAT_ISA", "portable", true);
    leat_status status = leat_job_load_model(path, &options, model, error);
    setenv("LEAT_ISA", usual.chars, true);
    return status;
}

leat_status specimen_load(const specimen *subject, leat_job_model_options options,
                          leat_model **model, leat_error *error) {
    options.weight_files = (const char *[]){WEIGHTS_PATH};
    options.weight_file_count = subject->describe ? 0 : 1;
    return specimen_load_pack(subject, subject->name, options, model, error);
}

leat_tensor *specimen_input(const specimen *subject, int64_t batch, int64_t length, uint64_t seed) {
    int64_t dims[] = {batch, subject->dims[1] == LENGTH ? length : subject->dims[1],
                      subject->dims[2], subject->dims[3]};
    return random_tensor(seed, dims, subject->rank);
}

leat_tensor *specimen_weight(uint64_t seed) {
    return random_tensor(seed, DIMS(WIDTH, CLASS_COUNT));
}

bool have_same_bytes(const leat_tensor *a, const leat_tensor *b) {
    size_t rank = (size_t)leat_tensor_rank(a);
    return leat_tensor_dtype(a) == leat_tensor_dtype(b) && (size_t)leat_tensor_rank(b) == rank &&
           memcmp(leat_tensor_dims(a), leat_tensor_dims(b), rank * sizeof(int64_t)) == 0 &&
           memcmp(leat_tensor_data(a), leat_tensor_data(b), leat_tensor_size_bytes(a)) == 0;
}

/* ---- Submitted calls ---- */

static void keep_promise(void *context, leat_status status, const char *text,
                         leat_tensor *const *outputs) {
    promise *call = context;
    call->status = status == LEAT_OK ? LEAT_OK : leat_error_set(&call->error, status, "%s", text);
    call->y = outputs ? leat_tensor_retain(outputs[0]) : NULL;
    sem_post(&call->is_kept);
}

leat_status promise_submit(promise *call, leat_model *model, leat_tensor *x,
                           const leat_model_run_options *options, leat_error *error) {
    sem_init(&call->is_kept, 0, 0);
    return leat_model_submit(model, &(leat_named_tensor){"x", x}, 1, options, keep_promise, call,
                             error);
}

leat_status promise_await(promise *call, leat_tensor **y, leat_error *error) {
    while (sem_wait(&call->is_kept) != 0)
        continue;
    sem_destroy(&call->is_kept);
    *y = call->y;
    return call->status == LEAT_OK ? LEAT_OK
                                   : leat_error_set(error, call->status, "%s", call->error.message);
}
