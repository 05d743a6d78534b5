"""What the passes make of the nodes between a quantised model's products."""

import numpy as np
import pytest

from harness import check_graph, graph_model, ints, load, node, random
from quantised import BYTES, F, Qdq, integers, operators

X = 2 * random((3, 700))
EVERY_SIGN = pytest.mark.parametrize("dtype", BYTES)


def left_by(graph, y, x=X):
    """The operators, once the results are known to be those of the nodes that they replace."""
    found = graph.check(x, y)
    model = graph_model(graph.nodes, {"x": x}, [y], graph.constants)
    fused, plain = (load(model, disable_passes=names).run({"x": x})[y] for names in ("", "bytes"))
    assert np.array_equal(fused, plain)
    return {name: count for name, count in found.items() if name != "FlipSign"}


@pytest.mark.usefixtures("every_isa")
@EVERY_SIGN
@pytest.mark.parametrize("op", ["Tanh", "Softplus", "HardSwish", "Abs"])
def test_a_function_of_one_byte_is_a_table(op, dtype):
    graph = Qdq(dtype)
    y = graph.quantize(graph.add(op, [graph.pair("x", 0.03)]), 0.02, 60)
    assert left_by(graph, y) == {"Quantize": 1, "Lookup": 1}


@pytest.mark.parametrize("shape", [(), (1,), (1, 1)])
def test_a_slope_of_any_rank_is_in_the_table(shape):
    graph = Qdq(np.uint8)
    y = graph.add("PRelu", [graph.pair("x", 0.03), graph.constant(np.full(shape, 0.25, F))])
    assert left_by(graph, graph.quantize(y, 0.02, 60)) == {"Quantize": 1, "Lookup": 1}


def test_a_byte_that_is_a_bound_makes_no_table():
    graph = Qdq(np.uint8)
    y = graph.add("Clip", [graph.constant(F(0.1)), graph.pair("x", 0.03)])
    assert "Lookup" not in left_by(graph, graph.quantize(y, 0.02, 60), np.array(0.7, F))


@EVERY_SIGN
def test_tables_compose(dtype):
    """GELU, with each of its steps quantised."""
    graph = Qdq(dtype)
    x = graph.pair("x", 0.03)
    y = graph.pair(graph.add("Div", [x, graph.constant(F([[1.41]]))]), 0.025)
    y = graph.pair(graph.add("Erf", [y]), 0.01)
    y = graph.pair(graph.add("Add", [graph.constant(F(1)), y]), 0.009, 0)
    y = graph.quantize(graph.add("Mul", [x, y]), 0.035, 20)
    assert left_by(graph, y) == {"Quantize": 1, "Lookup": 1}


@pytest.mark.parametrize("other", ["a row", "a scalar of higher rank", "other bytes", "floats"])
def test_what_depends_on_more_is_no_table(other):
    graph = Qdq(np.uint8)
    operand = {
        "a row": lambda: graph.constant(random(700)),
        "a scalar of higher rank": lambda: graph.constant(F([[[0.7]]])),
        "other bytes": lambda: graph.pair("x", 0.047),
        "floats": lambda: "x",
    }[other]()
    y = graph.quantize(graph.add("Mul", [graph.pair("x", 0.03), operand]), 0.05)
    assert "Lookup" not in left_by(graph, y)


def test_a_long_chain_stays_in_floats():
    graph = Qdq(np.uint8)
    y = graph.pair("x", 0.03)
    for _ in range(30):
        y = graph.add("Add", [graph.add("Neg", [y]), graph.constant(F(0.1))])
    assert "Lookup" not in left_by(graph, graph.quantize(y, 0.037))


@pytest.mark.usefixtures("every_isa")
@pytest.mark.parametrize("dtype", [np.uint16, np.int16])
def test_a_round_trip_through_16_bits_is_one_node(dtype):
    x = np.concatenate([200 * X[0], F([np.inf, -np.inf, 0.005, 0.015])])
    nodes = [node("QuantizeLinear", "x s z", "q"), node("DequantizeLinear", "q t w", "y")]
    same = {"s": F(0.01), "z": dtype(9000), "t": F(0.01), "w": dtype(9000)}
    for change in {}, {"t": F(0.02)}, {"w": dtype(3)}:
        graph = nodes, {"x": x}, ["y"], same | change
        check_graph(*graph, rtol=0, atol=0)
        assert (operators(*graph) == {"SnapToGrid": 1}) == (not change)


@EVERY_SIGN
def test_a_product_of_two_activations_casts_nothing(dtype):
    inputs = {"a": integers((2, 9, 40), dtype), "b": integers((2, 40, 9), dtype, 1) // 2}
    constants = {"s": F(0.0213), "z": dtype(30), "t": F(0.77)}
    graph = [node("QLinearMatMul", "a s z b s z t z", "y")], inputs, ["y"], constants
    check_graph(*graph)
    assert set(operators(*graph)) - {"FlipSign"} == {"Dequantize", "MatMul", "Quantize"}


@pytest.mark.parametrize("mode", ["constant", "reflect", "edge"])
@pytest.mark.parametrize(
    ("opset", "pads", "axes"), [(11, [0, 0, 1, 0, 0, 0, 2, 1], None), (18, [1, 2, 0, 1], [-1, 2])]
)
def test_a_pad_between_convolutions_has_its_channels_last(opset, pads, axes, mode):
    constants = {"k": random((4, 4, 3, 3)) / 6, "pads": ints(*pads), "fill": F(0.5)}
    constants |= {"axes": ints(*axes)} if axes else {}
    pad = node("Pad", ["c", *list(constants)[1:]], "p", mode=mode)
    nodes = [node("Conv", "x k", "c"), pad, node("Conv", "p k", "y")]
    graph = nodes, {"x": random((2, 4, 6, 7))}, ["y"], constants, opset
    check_graph(*graph)
    left = load(graph_model(*graph, guise="batch")).info()
    assert left["operators"]["optimised"]["Transpose"] == 2
    assert left["batches"]["split"]
