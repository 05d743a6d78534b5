"""Quantised graphs: that they reach the integer kernels, and what those give."""

import numpy as np
import pytest

from harness import (
    check_exact,
    check_graph,
    graph_model,
    ints,
    load,
    node,
    node_model,
    random,
    run_oracle,
    run_reference,
)
from quantised import BYTES, F, Qdq, assert_nearly_all_equal, integers, operators, scales

pytestmark = pytest.mark.usefixtures("every_isa")

# Channels, the weights' shape, and attributes.
CONVOLUTIONS = [
    (8, (20, 8, 1, 1), {}),
    (8, (5, 8, 1, 1), {"strides": [2, 2]}),
    (3, (70, 3, 3, 3), {"pads": [1, 2, 0, 1], "strides": [2, 1]}),
    (6, (4, 3, 1, 1), {"group": 2}),
    (8, (6, 4, 1, 1), {"group": 2}),
    (6, (9, 2, 2, 3), {"group": 3, "dilations": [2, 2], "auto_pad": "NOTSET", "pads": [4] * 4}),
    (21, (21, 1, 3, 3), {"group": 21, "pads": [1] * 4}),
    (70, (70, 1, 3, 3), {"group": 70, "pads": [0, 1, 1, 2], "strides": [2, 2]}),
    (9, (9, 1, 5, 5), {"group": 9, "pads": [2] * 4}),
    (130, (9, 130, 3, 3), {"pads": [1] * 4}),
    (5, (6, 5, 2, 2), {"dilations": [1, 2]}),
    (7, (6, 7, 1, 1), {}),
    (16, (6, 8, 3, 3), {"group": 2, "pads": [1] * 4}),
    (4, (8, 1, 3, 3), {"group": 4, "auto_pad": "SAME_UPPER"}),
    (5, (7, 5, 3), {"pads": [1, 1]}),
    (2, (3, 2, 2, 2, 2), {"pads": [1] * 6}),
]


def image_shape(channels, weights):
    return (2, channels, *(7, 9, 4)[: len(weights) - 2])


def kinds(op, inputs, constants, **attributes):
    model = load(node_model(op, inputs, constants=constants, **attributes))
    return set(model.info()["operators"]["optimised"])


# ---- Sums of integers, which are exact ----


@pytest.mark.parametrize(
    ("depth", "weight", "total"),
    [(2, 127, 64770), (2, -128, -65280), (64, 127, 2_072_640), (64, -128, -2_088_960)],
)
def test_the_largest_bytes_do_not_saturate(depth, weight, total):
    inputs = [np.full((1, depth), 255, np.uint8), np.full((depth, 1), weight, np.int8)]
    for constants in [1], []:
        check_exact("MatMulInteger", inputs, constants=constants, expected=np.int32([[total]]))
    assert kinds("MatMulInteger", inputs, [1]) == {"IntegerDense"}


@pytest.mark.parametrize("zeros", [(), (37,)])
@pytest.mark.parametrize("b_type", BYTES)
@pytest.mark.parametrize("a_type", BYTES)
def test_matmul_integer(a_type, b_type, zeros):
    a, b = integers((2, 105, 131), a_type), integers((131, 37), b_type, 1)
    a_zero, b_zero = integers((), a_type, 2), integers(zeros, b_type, 3)
    expected = (a.astype(np.int32) - a_zero) @ (b.astype(np.int32) - b_zero)
    check_exact("MatMulInteger", [a, b, a_zero, b_zero], constants=[1, 3], expected=expected)
    check_exact("MatMulInteger", [a[0, 0], b], constants=[1], expected=a[0, 0] @ b.astype(np.int32))
    assert "IntegerDense" in kinds("MatMulInteger", [a, b, a_zero, b_zero], [1, 3])


@pytest.mark.parametrize(("channels", "shape", "attributes"), CONVOLUTIONS)
def test_conv_integer(channels, shape, attributes):
    x, weights = integers(image_shape(channels, shape), np.uint8), integers(shape, np.uint8, 1)
    inputs = [x, weights, np.uint8(7), np.uint8(99)]
    check_exact("ConvInteger", inputs, constants=[1, 3], **attributes)
    assert "IntegerConv" in kinds("ConvInteger", inputs, [1, 3], **attributes)


# ---- Dynamic quantisation ----


def dynamic(product, **attributes):
    return [
        node("DynamicQuantizeLinear", "x", "q scale zero"),
        node(product, "q w zero w_zero", "sums", **attributes),
        node("Cast", "sums", "floats", to=1),
        node("Mul", "scale w_scale", "factor"),
        node("Mul", "floats factor", "scaled"),
    ]


def test_a_record_changes_with_its_neighbours_in_run_but_not_in_map():
    constants = {"w": np.eye(2, dtype=np.int8), "w_zero": np.int8(0), "w_scale": F(1)}
    batch = F([[0.1, 0.25], [255, 0]])
    graph = dynamic("MatMulInteger"), {"x": batch}, ["scaled"], constants
    model = load(graph_model(*graph, guise="batch"), threads=2)
    assert operators(*graph) == {"QuantizeWhole": 1, "IntegerDense": 1}

    alone = model.run({"x": batch[:1]})["scaled"][0]
    np.testing.assert_allclose(alone, [0.1, 0.25], atol=1e-3)
    assert model.run({"x": batch})["scaled"].tolist() == [[0, 0], [255, 0]]
    mapped = [each["scaled"] for each in model.map({"x": x} for x in [*batch] * 300)]
    assert {each.tobytes() for each in mapped[::2]} == {alone.tobytes()}


@pytest.mark.parametrize("dtype", BYTES)
@pytest.mark.parametrize("shape", [(3, 200, 50), (50,), (0, 50)])
def test_a_dynamic_product_takes_in_its_bias_residual_and_activation(shape, dtype):
    nodes = [
        *dynamic("MatMulInteger"),
        node("Add", "bias scaled", "biased"),
        node("Add", "biased x", "sum"),
        node("Gelu", "sum", "y"),
    ]
    weights = {"w": integers((50, 50), dtype), "w_zero": integers(50, dtype, 1)}
    graph = (
        nodes,
        {"x": random(shape)},
        ["y"],
        weights | {"w_scale": scales(50), "bias": random(50)},
    )
    expected = run_reference if all(shape) else np.zeros(shape, F)
    check_graph(*graph, expected=expected, atol=1e-4)
    assert operators(*graph).keys() == {"QuantizeWhole", "IntegerDense"} or len(shape) == 1


@pytest.mark.parametrize(("channels", "shape", "attributes"), CONVOLUTIONS)
def test_a_dynamic_convolution(channels, shape, attributes):
    nodes = [*dynamic("ConvInteger", **attributes), node("Add", "scaled bias", "biased")]
    bias = random((shape[0], *[1] * (len(shape) - 2)))
    constants = {"w": integers(shape, np.uint8), "w_zero": np.uint8(131), "w_scale": F(0.01)}
    inputs = {"x": random(image_shape(channels, shape))}
    graph = [*nodes, node("Relu", "biased", "y")], inputs, ["y"], constants | {"bias": bias}
    check_graph(*graph, atol=1e-5)
    assert operators(*graph) == {"Transpose": 2, "QuantizeWhole": 1, "IntegerConv": 1}


def test_a_nan_reaches_the_result():
    constants = {"w": np.ones((40, 3), np.int8), "w_zero": np.int8(0), "w_scale": F(1)}
    x = random((1000, 40))
    model = load(graph_model(dynamic("MatMulInteger"), {"x": x}, ["scaled"], constants))
    for place in (0, 0), (500, 7), (999, 39):
        spoilt = x.copy()
        spoilt[place] = np.nan
        assert np.isnan(model.run({"x": spoilt})["scaled"]).all()


# ---- QDQ and QLinear ----


@pytest.mark.parametrize("dtype", BYTES)
@pytest.mark.parametrize(("channels", "shape", "attributes"), CONVOLUTIONS)
def test_a_qdq_convolution(channels, shape, attributes, dtype):
    g = Qdq(dtype)
    y = g.add("Conv", [g.pair("x", 0.03), g.weights(shape), g.bias(shape[0])], **attributes)
    found = g.check(random(image_shape(channels, shape)), g.quantize(g.add("Relu", [y]), 0.02, 9))
    assert found.keys() - {"FlipSign"} == {"Transpose", "Quantize", "IntegerConv"}


@pytest.mark.parametrize("dtype", BYTES)
def test_a_qdq_network_stays_in_bytes(dtype):
    g = Qdq(dtype)
    x = g.pair(g.add("Conv", [g.pair("x", 0.03), g.weights((24, 3, 3, 3))], pads=[1] * 4), 0.04)
    x = g.pair(g.add("MaxPool", [x], kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4), 0.04)
    y = g.pair(g.add("HardSwish", [g.add("Conv", [x, g.weights((24, 24, 1, 1))])]), 0.05, 30)
    y = g.pair(g.add("Relu", [g.add("Add", [x, y])]), 0.06, 0)
    y = g.pair(g.add("Concat", [y, g.add("Conv", [y, g.weights((8, 24, 1, 1))])], axis=1), 0.06)
    y = g.pair(g.add("Flatten", [g.pair(g.add("GlobalAveragePool", [y]), 0.03)]), 0.03)
    y = g.add("Gemm", [y, g.weights((50, 32)), g.bias(50)], transB=1, alpha=0.5, beta=2.0)

    found = g.check(random((3, 3, 12, 10)), g.quantize(y, 0.03))
    found = {name: n for name, n in found.items() if name not in ("FlipSign", "Reshape", "Flatten")}
    assert found == {
        "Transpose": 1,
        "Quantize": 2,  # the input and the mean
        "Lookup": 1,  # for what is joined with another scale
        "IntegerConv": 3,
        "IntegerMaxPool": 1,
        "Concat": 1,
        "IntegerMean": 1,
        "IntegerDense": 1,
    }


@pytest.mark.parametrize("is_shared", [False, True])
@pytest.mark.parametrize("order", [1, -1])
def test_a_sum_moves_into_the_convolution_that_only_it_reads(order, is_shared):
    g = Qdq(np.uint8)
    x = g.pair(g.add("Conv", [g.pair("x", 0.03), g.weights((70, 8, 1, 1))]), 0.04)
    y = g.pair(g.add("Conv", [x, g.weights((70, 70, 1, 1)), g.bias(70)]), 0.05, 130)
    total = g.pair(g.add("Relu", [g.add("Add", [x, y][::order])]), 0.03, 5)
    last = g.add("Concat", [total, y], axis=2) if is_shared else total

    found = g.check(random((2, 8, 5, 7)), g.quantize(last, 0.03, 5))
    assert ("IntegerAdd" in found) == is_shared


def test_weights_that_are_quantised_and_transposed_in_the_graph():
    g = Qdq(np.int8)
    quantization = [g.constant(scales(30)), g.constant(np.zeros(30, np.int8))]
    weights = g.add("QuantizeLinear", [g.constant(random((30, 18))), *quantization], axis=0)
    weights = g.add("Transpose", [g.add("DequantizeLinear", [weights, *quantization], axis=0)])
    y = g.quantize(g.add("MatMul", [g.pair("x", 0.03), weights]), 0.1)
    assert g.check(random((2, 5, 18)), y).keys() == {"Quantize", "IntegerDense", "FlipSign"}


def test_weights_with_a_scale_for_each_row_are_left_as_floats():
    g = Qdq(np.uint8)
    y = g.quantize(g.add("MatMul", [g.pair("x", 0.03), g.weights((18, 18), axis=0)]), 0.02)
    assert "Dense" in g.check(random((9, 18)), y)


def near_oracle(op, inputs, oracle=run_oracle, **attributes):
    """All but the first input are constants. Gives the operators that are left."""
    constants = range(1, len(inputs))
    model = node_model(op, inputs, constants=constants, **attributes)
    actual = load(model).run({"x0": inputs[0]})["y0"]
    assert_nearly_all_equal(actual, oracle(model, {"x0": inputs[0]})[0])
    return kinds(op, inputs, constants, **attributes) - {"FlipSign", "Transpose", "Reshape"}


@pytest.mark.parametrize("dtype", BYTES)
def test_qlinear_products(dtype):
    x = [integers((2, 4, 9, 9), dtype), F(0.02), dtype(100)]
    y = [F(0.3), dtype(90)]
    filters = [integers((6, 4, 3, 2), dtype, 1), scales(6), np.full(6, 77, dtype)]
    bias = integers(6, np.int16).astype(np.int32)
    filters[2] *= dtype == np.uint8  # ONNX Runtime takes no other zero for signed weights
    assert near_oracle("QLinearConv", [*x, *filters, *y, bias], pads=[1] * 4) == {"IntegerConv"}

    matrix = [integers((9, 20), dtype, 1), scales(20), integers(20, dtype)]
    assert near_oracle("QLinearMatMul", [*x, *matrix, *y], run_reference) == {"IntegerDense"}


def test_more_scales_than_columns_are_refused():
    a, b = integers((2, 3), np.uint8), integers((3, 1), np.uint8)
    inputs = [a, F(1), a[0, 0], b, scales(5), b[0, 0], F(1), a[0, 0]]
    with pytest.raises(ValueError, match=r"shape \[2, 5\]; expected \[2, 1\]"):
        kinds("QLinearMatMul", inputs, range(1, 8))


@pytest.mark.parametrize("dtype", BYTES)
def test_max_pool_of_bytes(dtype):
    nodes = [
        node("QuantizeLinear", "x scale zero", "q"),
        node("MaxPool", "q", "y", kernel_shape=[3, 2], pads=[1] * 4),
    ]
    graph = nodes, {"x": random((2, 37, 5, 6))}, ["y"], {"scale": F(0.02), "zero": dtype(9)}
    check_graph(*graph)
    assert operators(*graph).keys() - {"FlipSign"} == {"Transpose", "Quantize", "IntegerMaxPool"}


@pytest.mark.parametrize("dtype", BYTES)
def test_quantising_rounds_as_onnx_does(dtype):
    x = np.r_[random(999) * 9, np.arange(-300, 300) / 8, -np.inf, np.inf, 1e30].astype(F)
    for scale in F(0.25), F(0.1):
        (y,) = check_exact("QuantizeLinear", [x, scale, dtype(3)], constants=[1, 2])
        check_exact("DequantizeLinear", [y, scale, dtype(3)], constants=[1, 2])
    assert "Quantize" in kinds("QuantizeLinear", [x, scale, dtype(3)], [1, 2])


@pytest.mark.parametrize(("count", "axis"), [((), 1), (3000, 0), (64, 1)])
def test_an_embedding_table_stays_in_bytes(count, axis):
    nodes = [node("DequantizeLinear", "q scale zero", "table", axis=axis)]
    constants = {"q": integers((3000, 64), np.int8), "scale": scales(count)}
    constants["zero"] = integers(count, np.int8)
    graph = (
        [*nodes, node("Gather", "table x", "y")],
        {"x": ints(5, -1, 2999)[None]},
        ["y"],
        constants,
    )
    check_graph(*graph, rtol=0, atol=0)
    weights = load(graph_model(*graph)).info()["weights"]
    assert weights["packed_bytes"] + weights["unpacked_bytes"] < 1.2 * constants["q"].nbytes


@pytest.mark.parametrize("passes", ["integers", "bytes", "layout", "epilogues", "fold"])
def test_each_pass_can_be_done_without(passes):
    g = Qdq(np.int8)
    x = g.pair(g.add("Conv", [g.pair("x", 0.03), g.weights((8, 3, 3, 3)), g.bias(8)]), 0.04)
    y = g.quantize(
        g.add("Add", [x, g.pair(g.add("Conv", [x, g.weights((8, 8, 1, 1))]), 0.05)]), 0.07
    )
    inputs = {"x": random((2, 3, 9, 9))}
    model = graph_model(g.nodes, inputs, [y], g.constants)
    actual = load(model, disable_passes=passes).run(inputs)[y]
    assert_nearly_all_equal(actual, run_oracle(model, inputs)[0])
