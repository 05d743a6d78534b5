"""Each rewrite happens where it should and nowhere else, and the values stay ONNX Runtime's."""

import numpy as np
import pytest

from harness import assert_close, check_graph, graph_model, ints, load, node, random, run_oracle

F = np.float32
X = random((3, 5, 8))
IMAGES = random((3, 4, 6, 7))
CONSTANTS = {
    "w": random((8, 8), seed=1),
    "v": random(8, seed=2),
    "u": random((1, 8), seed=3),
    "per_row": random((5, 1), seed=4),
    "k": random((4, 4, 3, 3), seed=5),
    "c": random(4, seed=6),
    "variance": np.abs(random(4, seed=7)) + F(0.1),
    "per_channel": random((4, 1, 1), seed=8),
    "per_pixel": random((6, 7), seed=9),
    "half": F(0.5),
    "one": F(1),
    "two": F(2),
    "three": F(3),
    "six": F(6),
    "zero": F(0),
    "sixth": F(1 / 6),
    "cubic": F(0.044715),
    "slope": F((2 / np.pi) ** 0.5),
    "as_matrix": ints(-1, 8),
    "as_before": ints(-1, 5, 8),
    "root": F(2**0.5),
    "inverse_root": F(0.5**0.5),
    "tall_half": np.full((1, 1, 1, 1), 0.5, F),
    "epsilon": F(1e-3),
    "infinity": F(np.inf),
    "i0": ints(0),
    "i1": ints(1),
    "rest": ints(-1),
}


def optimised(nodes, x=X, outputs=("y",), opset=17):
    """Checks the graph, and gives the operators that are left of it, with their counts."""
    used = {name for n in nodes for name in n.input}
    graph = (nodes, {"x": x}, list(outputs), {k: v for k, v in CONSTANTS.items() if k in used})
    check_graph(*graph, opset, rtol=1e-4, atol=1e-4)
    return load(graph_model(*graph, opset, guise="batch")).info()["operators"]["optimised"]


def parse(text):
    """Nodes from "r = Relu x; y = Add r w"."""
    steps = (step.split() for step in text.split(";"))
    return [node(op, inputs, [output]) for output, _, op, *inputs in steps]


def conv(x, y):
    return node("Conv", [x, "k"], y, pads=[1, 1, 1, 1])


# ---- Folding, simplifying and pruning ----


def test_constants_are_folded_and_dead_nodes_pruned():
    nodes = parse("t = Transpose w; s = Sin t; dead = Cos x; i = Identity x; y = MatMul i s")
    assert optimised(nodes) == {"Dense": 1}


def test_a_huge_constant_is_not_made_at_load():
    nodes = [node("ConstantOfShape", "shape", "c"), node("Add", "x c", "y")]
    model = graph_model(nodes, {"x": F(1)}, ["y"], {"shape": ints(1 << 20, 1 << 20)})
    assert load(model).info()["operators"]["optimised"] == {"ConstantOfShape": 1, "Add": 1}


def test_what_is_repeated_is_computed_once():
    twice = "a = Sin x; b = Sin x; d = Max a one; e = Max b also_one; f = Max b two; y = Min d e f"
    nodes = [node("Constant", [], "also_one", value=np.array(1, F)), *parse(twice)]
    assert optimised(nodes) == {"Sin": 1, "Max": 2, "Min": 1}

    nodes = [node("Softmax", "x", f"s{i}", axis=axis) for i, axis in enumerate([1, 2, 1])]
    assert optimised([*nodes, node("Max", "s0 s1 s2", "y")]) == {"Softmax": 2, "Max": 1}


def test_a_resize_that_has_moved_to_channels_last_is_no_repeat():
    nodes = [
        node("Transpose", "x", "first", perm=[0, 3, 1, 2]),
        node("Resize", ["x", "", "scales"], "y"),
        node("Resize", ["first", "", "scales"], "z"),
    ]
    check_graph(nodes, {"x": random((1, 2, 3, 64))}, ["y", "z"], {"scales": F([1, 1, 2, 2])})


def test_attentions_that_differ_only_in_their_settings_are_no_repeats():
    nodes = [node("Attention", "x x x", f"y{i} k{i} v{i}", is_causal=i) for i in range(2)]
    feed = {"x": IMAGES}
    model = graph_model(nodes, feed, ["y0", "y1"], opset=23)
    results = load(model, disable_passes=["attention"]).run(feed)
    for result, expected in zip(results.values(), run_oracle(model, feed), strict=True):
        assert_close(result, expected)


def strided_twice_and_flattened():
    """As torch writes it: the size after the strides is 1 + (height - 1) / 4, rounded to zero."""
    nodes = [
        *(node("MaxPool", x, y, kernel_shape=[1, 1], strides=[2, 2]) for x, y in ["xa", "ab"]),
        *parse("s = Shape x; h = Gather s i2; last = Sub h i1; q = Div last i4; rows = Add q i1"),
        node("Concat", "i0 i0 rows i3", "shape", axis=0),
        *parse("r = Reshape b shape; y = Add r b"),
    ]
    constants = {f"i{n}": ints(n) for n in range(5)}
    return graph_model(
        nodes, {"x": X[..., None]}, ["y"], constants, guise={"x": ["batch", 2, "height", 9]}
    )


def test_sizes_are_followed_through_windows_that_must_fit():
    model = load(strided_twice_and_flattened())
    assert model.info()["operators"]["optimised"] == {
        "Transpose": 2,
        "ChannelsLastMaxPool": 2,
        "Add": 1,
    }
    assert model.info()["batches"]["split"]
    assert "Div" in str(load(strided_twice_and_flattened(), disable_passes="sizes").info())
    for height in range(1, 10):
        x = {"x": random((2, 2, height, 9))}
        assert_close(model.run(x)["y"], *run_oracle(strided_twice_and_flattened(), x))
    with pytest.raises(ValueError, match='node "a" .*MaxPool.: spatial axis 0 has size 0'):
        model.run({"x": random((2, 2, 0, 9))})


def test_a_least_size_holds_where_only_the_windows_shape_is_used():
    nodes = [node("MaxPool", "x", "p", kernel_shape=[4]), node("Shape", "p", "y")]
    model = load(graph_model(nodes, {"x": X}, ["y"], guise={"x": [3, 5, "length"]}))
    assert model.run({"x": X[..., :4]})["y"].tolist() == [3, 5, 1]
    with pytest.raises(ValueError, match="length is 3; expected at least 4"):
        model.run({"x": X[..., :3]})


def test_shape_arithmetic_leaves_the_run():
    nodes = [
        *parse("s = Shape x; a = Gather s i0; b = Gather s i1; rows = Mul a b"),
        node("Concat", "rows rest", "shape", axis=0),
        node("Reshape", "x shape", "y"),
    ]
    assert optimised(nodes, outputs=["y", "shape"]) == {"Reshape": 1}


@pytest.mark.parametrize(
    ("perms", "x", "left"),
    [
        ([[1, 2, 0], [2, 0, 1]], X, {}),
        ([[1, 2, 0], [1, 2, 0]], X, {"Transpose": 1}),
        ([[0, 2, 1], None], X, {"Transpose": 1}),
        ([[0, 1, 2], [0, 2, 1]], X[:, :1], {"Reshape": 1}),
    ],
)
def test_transposes_merge(perms, x, left):
    nodes = [node("Transpose", "x", "t", perm=perms[0]), node("Transpose", "t", "y", perm=perms[1])]
    assert optimised(nodes, x) == left


@pytest.mark.parametrize(
    ("first", "shape", "second", "count"),
    [
        ([0, 3, 1, 2], [0, 7, 24], [0, 2, 1], 0),
        ([0, 2, 3, 1], [0, 42, 2, 2], [0, 2, 3, 1], 0),
        ([0, 3, 1, 2], [0, 24, 7], [0, 2, 1], 2),
        ([0, 3, 2, 1], [0, 7, 24], [0, 2, 1], 2),
    ],
)
def test_transposes_cancel_across_a_reshape(first, shape, second, count):
    nodes = [
        node("Transpose", "x", "t", perm=first),
        node("Constant", [], "shape", value=ints(*shape)),
        node("Reshape", "t shape", "r"),
        node("Transpose", "r", "y", perm=second),
    ]
    assert optimised(nodes, IMAGES).get("Transpose", 0) == count


@pytest.mark.parametrize(
    ("inner", "outer", "left"),
    [
        ([-1, 6, 7], [-1, 4, 7, 6], {"Transpose": 1}),
        ([-1, 7, 6], [-1, 4, 7, 6], {"Transpose": 1, "Reshape": 2}),
        ([-1, 6, 7], [-1, 4, 6, 7], {"Transpose": 1, "Reshape": 2}),
    ],
)
def test_reshapes_around_a_transpose_go(inner, outer, left):
    nodes = [
        node("Constant", [], "inner", value=ints(*inner)),
        node("Constant", [], "outer", value=ints(*outer)),
        node("Reshape", "x inner", "r"),
        node("Transpose", "r", "t", perm=[0, 2, 1]),
        node("Reshape", "t outer", "y"),
    ]
    assert optimised(nodes, IMAGES) == left


def test_outputs_may_be_inputs_constants_or_each_other():
    nodes = parse("a = Identity x; b = Neg w; c2 = Relu x; d = Identity c2")
    assert optimised(nodes, outputs=["a", "b", "c2", "d"]) == {"Relu": 1}


# ---- Spelt-out functions ----


def layer_norm(square="Pow d two", axes=(-1,), rest="y = Identity n"):
    return [
        node("ReduceMean", "x", "m", axes=axes),
        *parse(f"d = Sub x m; s = {square}"),
        node("ReduceMean", "s", "var", axes=[2]),
        *parse(f"e = Add var epsilon; r = Sqrt e; n = Div d r; {rest}"),
    ]


@pytest.mark.parametrize("square", ["Pow d two", "Mul d d"])
@pytest.mark.parametrize("rest", ["y = Identity n", "p = Mul v n; q = Add p u; y = Mul q half"])
def test_layer_norm_is_found(square, rest):
    assert optimised(layer_norm(square, rest=rest)) == {"LayerNormalization": 1}


@pytest.mark.parametrize("change", [{"axes": [1]}, {"square": "Mul x x"}, {"square": "Abs d"}])
def test_near_layer_norms_are_left(change):
    assert "LayerNormalization" not in optimised(layer_norm(**change))


@pytest.mark.parametrize("scaling", ["Div x root", "Mul inverse_root x"])
@pytest.mark.parametrize(
    "product",
    [
        "p = Mul x g; y = Mul p half",
        "p = Mul g x; y = Div p two",
        "p = Mul x half; y = Mul g p",
        "p = Mul half g; y = Mul x p",
    ],
)
def test_gelu_is_found(scaling, product):
    nodes = parse(f"s = {scaling}; e = Erf s; g = Add one e; {product}")
    assert optimised(nodes) == {"Activation gelu": 1}


@pytest.mark.parametrize(
    "text",
    [
        "s = Div x two; e = Erf s; g = Add e one; p = Mul x g; y = Mul p half",
        "s = Div root x; e = Erf s; g = Add e one; p = Mul x g; y = Mul p half",
        "s = Div x root; e = Erf s; g = Add e one; p = Mul s g; y = Mul p half",
        "s = Div x root; e = Erf s; g = Add e one; y = Mul x g",
        "s = Div x root; e = Erf s; g = Add e one; p = Mul x g; y = Mul p tall_half",
    ],
)
def test_near_gelus_are_left(text):
    assert "Activation gelu" not in optimised(parse(text))


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("g = Sigmoid x; y = Mul g x", "Activation swish"),
        ("g = HardSigmoid x; y = Mul x g", "Activation hard swish"),
        ("y = Clip x half two", "Activation clamp"),
        ("y = Clip x two half", "Clip"),
    ],
)
def test_other_activations(text, left):
    assert optimised(parse(text)) == {left: 1}


# ---- Epilogues ----


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("a = Add v p; b = Add a x; y = Relu b", ["Dense + bias + residual + clamp"]),
        ("a = Sub p u; b = Mul a v; y = Mul two b", ["Dense + scale + bias"]),
        ("a = Add x p; y = Add a v", ["Dense + bias + residual"]),
        ("a = Add p x; y = Mul a v", ["Dense + residual", "Mul"]),
        ("a = Add p x; y = Add a x", ["Dense + residual", "Add"]),
        ("a = Tanh p; y = Add a v", ["Dense + tanh", "Add"]),
        ("a = Tanh p; y = Relu a", ["Dense + tanh", "Relu"]),
        ("y = Sub v p", ["Dense", "Sub"]),
        ("y = Add p per_row", ["Dense", "Add"]),
        ("y = Add p tall_half", ["Dense", "Add"]),
        ("y = Mul p infinity", ["Dense", "Mul"]),
        ("y = Add p p", ["Dense", "Add"]),
        ("a = Relu p; y = Sub a p", ["Dense", "Chain"]),
    ],
)
def test_epilogues(text, left):
    assert optimised(parse(f"p = MatMul x w; {text}")) == dict.fromkeys(left, 1)


def test_a_product_that_is_an_output_keeps_its_value():
    nodes = parse("p = MatMul x w; y = Relu p")
    assert optimised(nodes, outputs=["p", "y"]) == {"Dense": 1, "Relu": 1}


@pytest.mark.parametrize(
    ("rest", "left"),
    [
        ("n = Div x d; y = Mul v n", {"RMSNormalization": 1}),
        ("i = Div one d; n = Mul x i; y = Add n v", {"RMSNormalization": 1, "Add": 1}),
        ("i = Reciprocal d; y = Mul i x", {"RMSNormalization": 1}),
        ("o = Neg x; y = Div o d", None),
        ("i = Div two d; y = Mul x i", None),
    ],
)
def test_rms_norm_is_found(rest, left):
    mean = node("ReduceMean", "s", "m", axes=[-1])
    found = optimised(
        [*parse("s = Pow x two"), mean, *parse(f"e = Add m epsilon; d = Sqrt e; {rest}")]
    )
    assert found == left if left else "ReduceMean" in found


CURVE = (
    "m = Mul p cubic; s = Add x m; z = Mul s slope; t = Tanh z; "
    "g = Add t one; h = Mul x half; y = Mul h g"
)
RAMP = "s = Add x three; r = Clip s zero six"


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (f"p = Pow x three; {CURVE}", "gelu (tanh)"),
        (f"q = Mul x x; p = Mul x q; {CURVE}", "gelu (tanh)"),
        (f"p = Pow x two; {CURVE}", None),
        (f"{RAMP}; m = Mul x r; y = Div m six", "hard swish"),
        (f"{RAMP}; g = Mul r sixth; y = Mul g x", "hard swish"),
        (f"{RAMP}; y = Div r six", "hard sigmoid"),
        (f"{RAMP}; m = Mul s r; y = Div m six", None),
        ("s = Add x three; r = Clip s zero three; y = Div r six", None),
    ],
)
def test_older_spellings_of_activations(text, kind):
    found = optimised(parse(text), X * 3)
    if kind:
        assert found == {f"Activation {kind}": 1}
    else:
        assert not any("hard" in name or "gelu" in name for name in found)


def test_a_gemm_between_reshapes_takes_in_what_follows():
    nodes = parse(
        "m = Reshape x as_matrix; p = Gemm m w v; r = Reshape p as_before; s = Add r x; y = Tanh s"
    )
    assert optimised(nodes) == {"Dense + bias + residual + tanh": 1}


def test_gemm_becomes_dense():
    nodes = [node("Gemm", "x w u", "y", alpha=0.3, beta=-2.0, transB=1)]
    assert optimised(nodes, X[0]) == {"Dense + scale + bias": 1}


# ---- Chains ----


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("a = Mul x two; b = Sub one a; t = Tanh b; y = Div x t", {"Chain": 1}),
        ("a = Add per_pixel x; b = Sigmoid a; y = Mul b per_pixel", {"Chain": 1}),
        ("n = Neg x; a = Mul n two; b = Add a half; y = Sub b n", {"Neg": 1, "Chain": 1}),
        ("a = Mul x per_channel; y = Add a one", {"Mul": 1, "Add": 1}),
        ("a = Relu x; y = Mul a a", {"Relu": 1, "Mul": 1}),
        (
            "a0 = Relu x;" + "".join(f"a{i + 1} = Add a{i} x;" for i in range(10)) + "y = Relu a10",
            {"Chain": 2},
        ),
    ],
)
def test_element_wise_nodes_run_in_one_pass(text, left):
    assert optimised(parse(text), random((9, 4, 6, 7))) == left


# ---- Each pass, on and off ----

PASSES = [
    *["fold", "simplify", "transposes", "gathers", "norms", "activations", "attention", "lower"],
    *["layout", "epilogues", "join", "expansions", "winograd", "chains"],
]


def model_for_every_pass():
    constants = CONSTANTS | {
        "k1": random((64, 32, 3, 3)) / F(17),
        "k2": random((64, 64, 1, 1)) / F(8),
        "k3": random((64, 1, 3, 3)) / F(3),
        **{f"w{i}": random((64, 64), seed=i) / F(8) for i in range(3)},
        "rows": ints(0, 64, -1),
        "first": np.int64(0),
        "step": np.int64(1),
    }
    nodes = [
        node("Conv", "x k1", "c1"),
        *parse("g = Sigmoid c1; s = Mul g c1; c2 = Conv s k2"),
        node("Conv", "c2 k3", "c3", group=64),
        *parse("flat = Reshape c3 rows; sizes = Shape flat; count = Gather sizes first"),
        *parse("all = Range first count step"),
        node("Transpose", "flat", "turned", perm=[0, 2, 1]),
        *parse("same = Gather turned all; tokens = Identity same; wq = Neg w0"),
        *parse("q = MatMul tokens wq; keys = MatMul tokens w1; values = MatMul tokens w2"),
        node("Transpose", "keys", "kt", perm=[0, 2, 1]),
        *parse("scores = MatMul q kt; p = Softmax scores; o = MatMul p values"),
        node("ReduceMean", "o", "m", axes=[-1]),
        *parse("d = Sub o m; squares = Mul d d"),
        node("ReduceMean", "squares", "var", axes=[-1]),
        *parse("e = Add var epsilon; r = Sqrt e; n = Div d r; t = Tanh n; y = Add t o"),
    ]
    used = {name for each in nodes for name in each.input}
    inputs = {"x": random((2, 32, 12, 12))}
    constants = {name: value for name, value in constants.items() if name in used}
    return graph_model(nodes, inputs, ["y"], constants, 17, guise="batch"), inputs


@pytest.mark.parametrize("disabled", [*([name] for name in PASSES), PASSES], ids=",".join)
def test_a_pass_changes_the_program_and_not_the_result(disabled):
    model, inputs = model_for_every_pass()
    on, off = load(model), load(model, disable_passes=disabled)
    assert on.info()["operators"]["optimised"] != off.info()["operators"]["optimised"]
    for each in (on, off):
        assert_close(each.run(inputs)["y"], run_oracle(model, inputs)[0], 1e-4, 1e-4)


def test_a_mistyped_pass_is_refused():
    with pytest.raises(ValueError, match='no pass "winnograd" to disable; did you mean "winograd"'):
        load(model_for_every_pass()[0], disable_passes="fold, winnograd")


# ---- Layout ----


def test_a_residual_block_is_transposed_only_at_its_borders():
    nodes = [
        conv("x", "a"),
        *parse("b = BatchNormalization a c c c variance; r = Relu b"),
        conv("r", "d"),
        *parse("s = Add d x; y = Clip s half two"),
    ]
    assert optimised(nodes, IMAGES) == {
        "Transpose": 2,
        "ChannelsLastConv + scale + bias + clamp": 1,
        "ChannelsLastConv + residual + clamp": 1,
    }


@pytest.mark.parametrize(
    "middle",
    [
        parse("b = PRelu a per_channel"),
        parse("b = Mul a per_pixel"),
        parse("m = Greater a half; b = Where m a per_channel"),
        parse("p = GlobalAveragePool a; g = Sigmoid p; b = Mul a g"),
        [node("ReduceMean", "a", "p", axes=[3, -2]), node("Sub", "a p", "b")],
        [node("MaxPool", "a", "b", kernel_shape=[2, 2])],
        [node("Concat", "a x", "b", axis=-1)],
    ],
    ids=lambda nodes: nodes[0].op_type,
)
def test_nodes_between_convolutions_follow_them(middle):
    assert optimised([conv("x", "a"), *middle, conv("b", "y")], IMAGES)["Transpose"] == 2


def test_a_channels_last_model_needs_no_transposes():
    nodes = [
        node("Transpose", "x", "t", perm=[0, 3, 1, 2]),
        conv("t", "a"),
        node("Transpose", "a", "y", perm=[0, 2, 3, 1]),
    ]
    assert optimised(nodes, random((3, 6, 7, 4))) == {"ChannelsLastConv": 1}


def test_a_value_is_available_in_both_layouts():
    nodes = [conv("x", "a"), node("Softmax", "a", "s", axis=1), *parse("y = Add a s; z = Relu a")]
    assert optimised(nodes, IMAGES, ["y", "a", "z"])["ChannelsLastConv"] == 1


def test_an_input_of_undeclared_rank_is_still_tuned():
    nodes, constants = parse("p = MatMul x w; y = Relu p"), {"w": CONSTANTS["w"]}
    model = load(graph_model(nodes, {"x": X}, ["y"], constants, guise={"x": None}))
    for x in (X, X[0], X[0, 0]):
        assert model.info({"x": x})["operators"]["optimised"] == {"Dense + clamp": 1}
        expected = np.maximum(x @ CONSTANTS["w"], 0)
        np.testing.assert_allclose(model.run({"x": x})["y"], expected, atol=1e-5)
