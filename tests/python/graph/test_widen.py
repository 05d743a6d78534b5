"""Models of 16-bit floats are computed in float32."""

import numpy as np
import pytest

from harness import BFLOAT16, check_graph, graph_model, ints, load, node, random, run_oracle
from test_passes import parse

HALVES = [np.dtype(np.float16), BFLOAT16]


def as_type(named, dtype):
    return {name: x.astype(dtype) if x.dtype.kind != "i" else x for name, x in named.items()}


def optimised(nodes, inputs, constants, dtype):
    """Checks the graph against itself in float32, and gives the operators that are left."""
    inputs, constants = as_type(inputs, dtype), as_type(constants, dtype)
    wide = as_type(inputs, np.float32)
    (y,) = run_oracle(graph_model(nodes, wide, ["y"], as_type(constants, np.float32)), wide)
    check_graph(nodes, inputs, ["y"], constants, expected=y.astype(dtype))
    model = load(graph_model(nodes, inputs, ["y"], constants, guise="batch"))
    return model.info()["operators"]["optimised"]


@pytest.mark.parametrize("dtype", HALVES, ids=str)
def test_products_are_fused(dtype):
    nodes = parse(
        "p = MatMul x w; h = Add p b; s = Div h root; e = Erf s; g = Add e one; t = Mul h g;"
        "a = Mul t half; q = MatMul a w; y = Add q x"
    )
    scalars = {"root": np.sqrt(2), "one": np.float64(1), "half": np.float64(0.5)}
    constants = {"w": random((16, 16)) / 4, "b": random(16)} | scalars
    left = optimised(nodes, {"x": random((3, 16), seed=1)}, constants, dtype)
    assert left == {"Cast": 2, "Dense + bias + gelu": 1, "Dense + residual": 1}


@pytest.mark.parametrize("dtype", HALVES, ids=str)
def test_convolutions_are_channels_last(dtype):
    nodes = parse("c = Conv x k; r = Relu c; y = Conv r k")
    left = optimised(nodes, {"x": random((2, 4, 6, 7))}, {"k": random((4, 4, 3, 3)) / 6}, dtype)
    assert left.pop("Cast") == 2
    assert all(name.startswith(("ChannelsLastConv", "Transpose")) for name in left)


def test_a_table_stays_narrow():
    table = random((4096, 16), np.float16)
    nodes = parse("rows = Gather table ids; y = Softmax rows")
    inputs = {"ids": ints(3, 4095)}
    optimised(nodes, inputs, {"table": table}, np.float16)
    model = load(graph_model(nodes, inputs, ["y"], {"table": table}))
    assert model.info()["weights"]["unpacked_bytes"] < 2 * table.nbytes


def test_the_models_own_cast_still_rounds():
    nodes = [
        node("Cast", "x", "narrow", to=10),
        node("MatMul", "narrow w", "product"),
        node("Cast", "product", "y", to=1),
    ]
    x = np.float32([[1 + 2**-12, 2**-14]])
    expected = np.float32([[1 + 2**-14]])  # the sum, for its part, is not rounded
    check_graph(
        nodes,
        {"x": x},
        ["y"],
        {"w": np.ones((2, 1), np.float16)},
        expected=expected,
        rtol=0,
        atol=0,
    )


def test_it_can_be_disabled():
    inputs = {"x": random((3, 16), np.float16)}
    model = graph_model(parse("y = MatMul x w"), inputs, ["y"], {"w": random((16, 4), np.float16)})
    assert load(model, disable_passes="widen").info()["operators"]["optimised"] == {"MatMul": 1}
