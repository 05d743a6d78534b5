#include "base/encoding.h"
#include "base/number.h"
#include "tests/graph/builder.h"
#include "tests/support/faults.h"
#include "tests/support/folder.h"

#include <math.h>
#include <string.h>

/* Every construct of the grammar, as the printer writes it. */
static const char sample[] =
    "graph(%x, %y, %0):\n"
    "%a = foo(a=%x, b=%y, c=None, i=-3, f=5.0, small=1e-5, yes=true, no=false)\n"
    "%b, %c = aten.foo(self=%a, s=\"a, \\\"b\\\" (\xc3\xa9)\", empty=\"\", big=-inf)\n"
    "%d = bar(ints=[1, -2], floats=[0.5, 2.0], bools=[true, false], none=[])\n"
    "%e = baz(format=MemoryFormat::ChannelsLast, layout=Layout::_mkldnn, device=Device{cuda:1})\n"
    "%f = my::op(dtype=ScalarType::FLOAT, other=ScalarType::COMPLEXHALF)\n"
    "%l[] = prim.ListPack(l0=%b, l1=%c)\n"
    "%m[], %n = torch.ops.aten.split.Tensor(self=%l[], most=9223372036854775807)\n"
    "%g, %h = prim.ListUnpack(input=%m[])\n"
    "%i = Softmax.11(input=%g, axis=0)\n"
    "%j = Clip(input=%i, min=None, max=%0)\n"
    "return(%j, %x, %j, %l[])\n";

static const char runnable[] = "graph(%x, %w):\n"
                               "%a = aten.linear(input=%x, weight=%w, bias=None)\n"
                               "%b = aten.add.Tensor(self=%a, other=1.5, alpha=2)\n"
                               "%l[] = prim.ListPack(l0=%a, l1=%b)\n"
                               "%c, %d = prim.ListUnpack(input=%l[])\n"
                               "%e = aten.cat(tensors=%l[], dim=-1)\n"
                               "%f = aten.layer_norm(input=%e, normalized_shape=[6])\n"
                               "%g = aten.view(self=%f, size=[-1, 3])\n"
                               "%h = aten.permute(self=%d, dims=[1, 0])\n"
                               "%y = MatMul(A=%g, B=%h)\n"
                               "return(%y)\n";

static leat_graph *parse(const char *text) {
    leat_graph *graph;
    assert_ok(leat_graph_parse(text, NULL, &graph, &test_error));
    return graph;
}

static char *print(const leat_graph *graph) {
    char *text;
    assert_ok(leat_graph_print(graph, &text, &test_error));
    return text;
}

static void assert_prints(const char *text, const char *expected) {
    leat_graph *graph = parse(text);
    char *printed = print(graph);
    assert_string_equal(printed, expected);
    leat_string_free(printed);
    leat_graph_destroy(graph);
}

/* ---- Round trips ---- */

static void printing_gives_back_what_was_parsed(void **state) {
    (void)state;
    const char *texts[] = {sample, runnable, "graph():\nreturn()\n", "graph(%x):\nreturn(%x)\n"};
    for (size_t i = 0; i < LEAT_COUNT_OF(texts); i++)
        assert_prints(texts[i], texts[i]);
}

static void white_space_and_the_spelling_of_lists_do_not_matter(void **state) {
    (void)state;
    static const char clean[] = "graph(%x, %y):\n"
                                "%l[] = prim.ListPack(l0=%x, l1=%y)\n"
                                "%a, %b = foo(in=%l[], n=[1, 2])\n"
                                "return(%a, %l[])\n";
    assert_prints("graph(%x,%y):%l=prim.ListPack(l0=%x,l1=%y)%a,%b=foo(n=[1,2],in=%l)return(%a,%l)",
                  clean);
    assert_prints("\n graph ( %x , %y ) :\r\n\t%l [ ] = prim.ListPack ( l0 = %x ,\n l1 = %y )\f"
                  "%a , %b = foo ( in = %l [ %x , %y ] , n = [ 1 , 2 ] ) return ( %a , %l[] ) \n",
                  clean);
}

static void values_are_numbered_in_the_order_of_the_text(void **state) {
    (void)state;
    const char *names[] = {"x", "y", "0", "a", "b", "c", "d", "e", "f", "l", "m", "n"};
    leat_graph *graph = parse(sample);
    for (size_t id = 0; id < LEAT_COUNT_OF(names); id++)
        assert_int_equal(leat_graph_find(graph, names[id]), id);
    leat_graph_destroy(graph);
}

static void literals_become_attributes(void **state) {
    (void)state;
    leat_graph *graph = parse("graph(): %a = foo(a=-3, b=0.1, c=true, d=\"x\\n\", e=[1, 2], "
                              "f=[2.5], g=ScalarType::LONG, h=Layout::Strided) return()");
    const leat_attribute *found = graph->first->attributes;
    assert_true(found[0].kind == LEAT_ATTRIBUTE_INT && found[0].integer == -3);
    assert_true(found[1].kind == LEAT_ATTRIBUTE_FLOAT && found[1].real == 0.1F);
    assert_true(found[2].kind == LEAT_ATTRIBUTE_INT && found[2].integer == 1);
    assert_string_equal(found[3].string, "x\\n");
    assert_true(found[4].ints.count == 2 && found[4].ints.items[1] == 2);
    assert_true(found[5].floats.count == 1 && found[5].floats.items[0] == 2.5F);
    assert_int_equal(found[6].integer, LEAT_INT64);
    assert_int_equal(found[7].kind, LEAT_ATTRIBUTE_OTHER);
    leat_graph_destroy(graph);
}

static leat_value_id add(leat_graph *graph, const char *name, const char *op,
                         const leat_value_id *inputs, size_t count, leat_attribute attribute) {
    leat_node_options options = {
        .size = sizeof options, .attributes = &attribute, .attribute_count = 1};
    return leat_graph_add_node(graph, name, op, inputs, count, &options);
}

static void a_built_graph_prints_parses_and_gives_the_same_result(void **state) {
    (void)state;
    static const int64_t dims[] = {3, 3}, swap[] = {1, 0};
    leat_tensor *input = random_tensor(1, DIMS(3, 3)), *weight = random_tensor(2, DIMS(3, 3));
    leat_graph *built = build_graph();
    leat_value_id x = leat_graph_add_input(built, "x", LEAT_FLOAT32, 2, dims, NULL);
    leat_value_id w = leat_graph_add_weight(built, "w", weight);
    leat_value_id y = add(built, "v2", "aten.sub", IDS(x, w),
                          (leat_attribute){"alpha", LEAT_ATTRIBUTE_FLOAT, .real = 3});
    y = add(built, "a/b", "Gelu", IDS(y),
            (leat_attribute){"approximate", LEAT_ATTRIBUTE_STRING, .string = "tanh"});
    y = add(built, "v3", "Transpose", IDS(y),
            (leat_attribute){"perm", LEAT_ATTRIBUTE_INTS, .ints = {swap, 2}});
    y = leat_graph_add_node(
        built, "n", "aten.layer_norm", IDS(y, LEAT_NO_VALUE, w),
        &(leat_node_options){
            sizeof(leat_node_options),
            &(leat_attribute){"normalized_shape", LEAT_ATTRIBUTE_INTS, .ints = {dims, 2}}, 1, NULL,
            0});
    leat_graph_add_output(built,
                          add(built, "y", "Softmax.11", IDS(y), leat_int_attribute("axis", 0)));

    char *text = print(built);
    assert_string_equal(text,
                        "graph(%x, %w):\n"
                        "%v2 = aten.sub(_0=%x, _1=%w, alpha=3.0)\n"
                        "%v3_ = Gelu(_0=%v2, approximate=\"tanh\")\n"
                        "%v3 = Transpose(_0=%v3_, perm=[1, 0])\n"
                        "%n = aten.layer_norm(_0=%v3, _1=None, _2=%w, normalized_shape=[3, 3])\n"
                        "%y = Softmax.11(_0=%n, axis=0)\n"
                        "return(%y)\n");
    assert_prints(text, text);

    leat_graph *parsed = parse(text);
    leat_graph_bind_weight(parsed, "w", weight);
    leat_model *models[] = {build_model(built, 1), build_model(parsed, 1)};
    leat_tensor *results[] = {run_once(models[0], input), run_once(models[1], input)};
    assert_same_array(&results[1]->array, &results[0]->array);

    for (size_t i = 0; i < 2; i++) {
        leat_tensor_release(results[i]);
        leat_model_destroy(models[i]);
    }
    leat_string_free(text);
    leat_tensor_release(input);
    leat_tensor_release(weight);
}

static void assert_unprintable(const char *op, leat_attribute attribute, const char *words) {
    char *text;
    leat_graph *graph = build_graph();
    add(graph, "y", op, NULL, 0, attribute);
    assert_fails(leat_graph_print(graph, &text, &test_error), LEAT_UNSUPPORTED, words);
    assert_null(text);
    leat_graph_destroy(graph);
}

static void what_would_not_read_back_is_not_printed(void **state) {
    (void)state;
    leat_tensor *tensor = filled_tensor(1, DIMS(2));
    assert_unprintable(
        "foo", (leat_attribute){"t", LEAT_ATTRIBUTE_TENSOR, .tensor = &tensor->array}, "\"t\"");
    assert_unprintable("foo", (leat_attribute){"s", LEAT_ATTRIBUTE_STRING, .string = "\""},
                       "\"s\"");
    assert_unprintable("foo", (leat_attribute){"s", LEAT_ATTRIBUTE_STRING, .string = "\\"},
                       "\"s\"");
    assert_unprintable("foo", leat_int_attribute("a b", 1), "\"a b\"");
    assert_unprintable("my op", leat_int_attribute("a", 1), "operator's name");
    leat_tensor_release(tensor);
}

static void printed_floats_read_back(void **state) {
    (void)state;
    uint64_t seed = 1;
    assert_string_equal(leat_float_phrase(5).chars, "5.0");
    assert_string_equal(leat_float_phrase(0.1F).chars, "0.1");
    for (int i = 0; i < 10000; i++) {
        uint32_t bits = (uint32_t)test_random(&seed);
        float number;
        double read;
        memcpy(&number, &bits, sizeof number);
        assert_true(leat_parse_double(leat_float_phrase(number).chars, &read));
        assert_true(isnan(number) ? isnan(read) : (float)read == number);
    }
}

static void utf16_becomes_utf8(void **state) {
    (void)state;
    static const uint8_t little[] = {0xff, 0xfe, 'a', 0, 0xe9, 0, 0x3d, 0xd8, 0, 0xde};
    char *text;
    assert_ok(leat_decode_text(little, sizeof little, &text, &test_error));
    assert_string_equal(text, "a\xc3\xa9\xf0\x9f\x98\x80");
    leat_free(text);
    assert_fails(leat_decode_text(little, sizeof little - 2, &text, &test_error), LEAT_MALFORMED,
                 "it ends within a character of UTF-16LE");
    assert_fails(leat_decode_text((const uint8_t *)"abc\0d", 5, &text, &test_error), LEAT_MALFORMED,
                 "a null after 3 bytes");
}

/* ---- Errors ---- */

static void errors_give_the_line_and_column(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"", "line 1, column 1: the text ends; expected \"graph\""},
        {"graph(x):", "line 1, column 7: found \"x):\"; expected a value"},
        {"graph(%x, %x):", "line 1, column 11"},
        {"graph(%x)\nreturn(%x)", "line 2, column 1: found \"return(%x)\"; expected \":\""},
        {"graph(%x):\n", "line 2, column 1: the text ends; expected a node"},
        {"graph(%x):\r\n  return(%y)", "line 2, column 10: %y is not defined"},
        {"graph(%x):\r  %y = f(a=%y)", "line 2, column 12: %y is not defined"},
        {"graph(%x):\n%x = f()", "line 2, column 1"},
        {"graph(%x):\n = f()", "line 2, column 2"},
        {"graph(%x):\n%y = f(%x)", "line 2, column 8: found \"%x)\"; expected an argument's name"},
        {"graph(%x):\n%y = f(a=True)", "line 2, column 10: found \"True)\""},
        {"graph(%x):\n%y = f(a=9223372036854775808)", "line 2, column 10"},
        {"graph(%x):\n%y = f(a=Device{cpu})", "line 2, column 10"},
        {"graph(%x):\n%y = f(a=[1, 2.0])", "line 2, column 14: found \"2.0])\"; expected a list"},
        {"graph(%x):\n%y = f(a=[[1]])", "line 2, column 11"},
        {"graph(%x):\n%y = f(a=\"b)", "line 2, column 10: the string that starts here never ends"},
        {"graph(%x):\n%y = f(a=\"\xc3\xa9\" b)", "line 2, column 14"},
        {"graph(%x):\n%y[] = Relu(X=%x)", "line 2, column 1: %y is marked as a list"},
        {"graph(%x):\n%y = Relu(X=%x, beta=1)", "line 2, column 6"},
        {"graph(%x):\n%y = Clip(input=%x, max=%x)", "line 2, column 6: \"max\" is input 2 of Clip"},
        {"graph(%x):\n%y = aten.sub(_1=%x, _0=%x)", "line 2, column 6: \"_1\" is input 1"},
        {"graph(%x):\nreturn(1)", "line 2, column 8"},
        {"graph(%x):\nreturn(%x)\n%y", "line 3, column 1: found \"%y\"; expected nothing"},
    };
    for (size_t i = 0; i < LEAT_COUNT_OF(cases); i++) {
        leat_graph *graph;
        leat_status status = leat_graph_parse(cases[i][0], NULL, &graph, &test_error);
        assert_int_not_equal(status, LEAT_OK);
        assert_fails(status, status, cases[i][1]);
        assert_null(graph);
    }
}

static void unknown_operators_fail_only_when_compiled(void **state) {
    (void)state;
    leat_model *model;
    leat_graph *graph = parse("graph(%x): %a = Relu(X=%x) %b = foo(a=%a) %c = aten.add_(self=%b) "
                              "%d = Relu.99(X=%c) return(%d)");
    assert_ok(leat_graph_seal(graph, &test_error));
    assert_fails(leat_model_create(graph, NULL, &model, &test_error), LEAT_UNSUPPORTED,
                 "foo (1 node), aten.add_ (1 node), Relu.99 (1 node)");

    leat_value_id a = leat_graph_find(graph, "a");
    leat_model_destroy(
        build_model_with(graph, (leat_model_options){.outputs = &a, .output_count = 1}));
}

/* ---- Damage ---- */

/* Whether it parsed. */
static bool check_damaged(const char *text) {
    leat_graph *graph;
    leat_status status = leat_graph_parse(text, NULL, &graph, &test_error);
    if (status != LEAT_OK) {
        assert_null(graph);
        assert_fails(status, status, ", column ");
        return false;
    }

    char *printed = print(graph);
    assert_prints(printed, printed);
    leat_string_free(printed);
    leat_graph_destroy(graph);
    return true;
}

static void every_truncation_is_refused(void **state) {
    (void)state;
    for (size_t length = 0; length < sizeof sample; length++) {
        char text[sizeof sample] = {0};
        memcpy(text, sample, length);
        assert_int_equal(check_damaged(text), length >= strlen(sample) - strlen("\n"));
    }
}

static void mutate(char *text, uint64_t *seed) {
    static const char bytes[] = "%()[]{},=:.\"\\ \n-_0129aelx\xc3\xff";
    size_t length = strlen(text), at = test_random_below(seed, length);
    if (test_random_below(seed, 3) == 0)
        memmove(text + at, text + at + 1, length - at);
    else
        text[at] = bytes[test_random_below(seed, strlen(bytes))];
}

static void a_mutation_is_refused_or_round_trips(void **state) {
    (void)state;
    size_t parsed_count = 0;
    for (uint64_t round = 0, seed = 1; round < 20000; round++) {
        char text[sizeof sample];
        memcpy(text, sample, sizeof sample);
        for (uint64_t i = 0; i <= round % 3; i++)
            mutate(text, &seed);
        parsed_count += check_damaged(text);
    }
    assert_in_range(parsed_count, 1000, 19000);
}

/* ---- Parsing, printing, compiling and running, with [3, 3] weights from a file ---- */

typedef struct trial {
    const char *text;
    leat_tensor *x;
} trial;

static leat_status try_all(void *context, leat_error *error) {
    const trial *given = context;
    leat_graph *graph;
    leat_model *model = NULL;
    leat_tensor *y = NULL;
    char *printed = NULL;
    LEAT_TRY(leat_graph_parse(given->text, NULL, &graph, error));

    leat_graph_bind_weights_from(graph, "w.safetensors");
    leat_status status = leat_graph_seal(graph, error);
    if (status == LEAT_OK)
        status = leat_graph_print(graph, &printed, error);
    if (status == LEAT_OK)
        status = leat_model_create(
            graph, &(leat_model_options){.size = sizeof(leat_model_options), .threads = 1}, &model,
            error);
    if (status == LEAT_OK)
        status = leat_model_run(model, &(leat_named_tensor){"x", given->x}, 1, &y, NULL, error);

    leat_tensor_release(y);
    leat_model_destroy(model);
    leat_string_free(printed);
    leat_graph_destroy(graph);
    return status;
}

static trial start_trial(void) {
    static const char header[] =
        "{\"w\":{\"dtype\":\"F32\",\"shape\":[3,3],\"data_offsets\":[0,36]},"
        "\"spare\":{\"dtype\":\"F32\",\"shape\":[0],\"data_offsets\":[0,0]}}";
    uint8_t file[8 + sizeof header - 1 + 36] = {sizeof header - 1};
    memcpy(file + 8, header, sizeof header - 1);
    folder_write_bytes("w.safetensors", file, sizeof file);
    return (trial){runnable, random_tensor(1, DIMS(2, 3))};
}

static void a_mutation_runs_or_fails_with_a_message(void **state) {
    (void)state;
    trial given = start_trial();
    size_t run_count = 0;
    for (uint64_t round = 0, seed = 1; round < 10000; round++) {
        char text[sizeof runnable];
        memcpy(text, runnable, sizeof runnable);
        mutate(text, &seed);
        given.text = text;

        leat_error error = {0};
        leat_status status = try_all(&given, &error);
        assert_true(status == LEAT_OK || error.message[0]);
        run_count += status == LEAT_OK;
    }
    assert_true(run_count > 100);
    leat_tensor_release(given.x);
}

static leat_status parse_and_print(void *context, leat_error *error) {
    (void)context;
    leat_graph *graph;
    char *text;
    LEAT_TRY(leat_graph_parse(sample, NULL, &graph, error));
    leat_status status = leat_graph_print(graph, &text, error);
    if (status == LEAT_OK)
        assert_string_equal(text, sample);
    leat_string_free(text);
    leat_graph_destroy(graph);
    return status;
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    trial given = start_trial();
    faults_sweep(parse_and_print, NULL);
    faults_sweep(try_all, &given);
    leat_tensor_release(given.x);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(printing_gives_back_what_was_parsed),
        cmocka_unit_test(white_space_and_the_spelling_of_lists_do_not_matter),
        cmocka_unit_test(values_are_numbered_in_the_order_of_the_text),
        cmocka_unit_test(literals_become_attributes),
        cmocka_unit_test(a_built_graph_prints_parses_and_gives_the_same_result),
        cmocka_unit_test(what_would_not_read_back_is_not_printed),
        cmocka_unit_test(printed_floats_read_back),
        cmocka_unit_test(utf16_becomes_utf8),
        cmocka_unit_test(errors_give_the_line_and_column),
        cmocka_unit_test(unknown_operators_fail_only_when_compiled),
        cmocka_unit_test(every_truncation_is_refused),
        cmocka_unit_test(a_mutation_is_refused_or_round_trips),
        folder_test(a_mutation_runs_or_fails_with_a_message),
        folder_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
