"""Denormals are flushed inside products, convolutions and attention, and nowhere else."""

import re

import numpy as np
import pytest

from bodies import counted
from harness import graph_model, load, node

F = np.float32
STEP = float(np.finfo(F).smallest_subnormal)

# Their powers of e run from normal numbers through the denormals to zero.
EXPONENTS = np.linspace(-110, -80, 121, dtype=F).reshape(-1, 1)
TINY = F([[1e-39], [-3e-41], [STEP], [0]])
ONE = np.ones((1, 1), F)


def compute(nodes, x, constants=None, **options):
    """The result, and the operators that gave it."""
    model = load(graph_model(nodes, {"x": x}, ["y"], constants), **options)
    return model.run({"x": x})["y"], " ".join(model.info()["operators"]["optimised"])


def assert_right(actual, expected, steps=1):
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=steps * STEP)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


# An operator, its input, its other inputs, and what it gives in float64.
CASES = {
    "Exp": (EXPONENTS, [], np.exp),
    "Sigmoid": (EXPONENTS, [], sigmoid),
    "Softplus": (EXPONENTS, [], lambda x: np.log1p(np.exp(x))),
    "Softmax": (np.c_[EXPONENTS, 0 * EXPONENTS], [], np.exp),
    "LogSoftmax": (np.c_[EXPONENTS, 0 * EXPONENTS], [], lambda x: x - np.exp(x[:, :1])),
    "Pow": (F([[1e-13], [2e-14]]), [F(3)], lambda x: x**3),
    "Reciprocal": (F([[2e38], [-3e38]]), [], lambda x: 1 / x),
    "Mul": (TINY, [F(2**100)], lambda x: x * 2**100),
    "Div": (TINY, [F(4)], lambda x: x / 4),
    "Sqrt": (abs(TINY), [], np.sqrt),
    "Log": (abs(TINY[:-1]), [], np.log),
    "Sign": (TINY, [], np.sign),
    "Relu": (TINY, [], lambda x: np.maximum(x, 0)),
    "Tanh": (TINY, [], np.tanh),
    "Erf": (TINY, [], lambda x: x * 2 / np.sqrt(np.pi)),
    "ReduceSum": (TINY, [], lambda x: x.sum(keepdims=True)),
}


@pytest.mark.parametrize("op", CASES)
def test_operators_keep_them_when_run_or_folded(every_isa, op):
    x, others, function = CASES[op]
    constants = {f"c{i}": value for i, value in enumerate(others)}
    expected = function(x.astype(np.float64))
    assert_right(compute([node(op, ["x", *constants], "y")], x, constants)[0], expected)

    y, operators = compute([node(op, ["c", *constants], "y")], x, constants | {"c": x})
    assert op not in operators
    assert_right(y, expected)


@pytest.mark.parametrize("op", ["Exp", "Sigmoid", "Softplus"])
@pytest.mark.parametrize(
    ("host", "shape", "weights", "fused"),
    [
        ("Mul", (-1, 1), ONE, "Chain"),
        ("MatMul", (-1, 1), ONE, r"Dense \+ (exp|sigmoid|softplus)"),
        ("Conv", (1, 1, 11, 11), np.pad(ONE, 1)[None, None], r"Conv.* \+ (exp|sigmoid|softplus)"),
    ],
)
def test_fused_functions_give_them(every_isa, op, host, shape, weights, fused):
    x, pads = EXPONENTS.reshape(shape), [1] * 4 if host == "Conv" else None
    nodes = [node(host, "x w", "h", pads=pads), node(op, "h", "y")]
    y, operators = compute(nodes, x, {"w": weights})
    assert re.search(fused, operators), operators
    assert_right(y, CASES[op][2](x.astype(np.float64)))


@pytest.mark.parametrize("op", ["Exp", "Sigmoid"])
@pytest.mark.parametrize("threads", [1, 3])
def test_the_logarithm_of_a_denormal_after_a_product(op, threads):
    x = np.full((1, 1 << 18, 1), -90, F)
    nodes = [node("MatMul", "x w", "h"), node(op, "h", "e"), node("Log", "e", "y")]
    assert_right(compute(nodes, x, {"w": ONE}, threads=threads)[0], x)


def test_what_follows_a_product_sees_them():
    """A shape rule that counts, and a body."""
    steps = [node("Exp", "h", "e"), node("Log", "e", "logarithm")]
    loop = node("Loop", ["once", ""], "y", body=counted("", steps, "logarithm"))
    nodes = [node("MatMul", "x w", "h"), loop]
    assert_right(compute(nodes, -90 * ONE, {"w": ONE, "once": np.int64(1)})[0], [-90 * ONE])

    nodes = [nodes[0], node("Exp", "h", "e"), node("NonZero", "e", "y")]
    y, _ = compute(nodes, F([[-90], [-200], [-100]]), {"w": ONE})
    assert y.tolist() == [[0, 2], [0, 0]]


@pytest.mark.parametrize("keeps", [False, True])
@pytest.mark.parametrize(
    ("op", "inputs", "rank"),
    [
        ("MatMul", "x w", 2),
        ("MatMul", "w x", 2),
        ("Gemm", "w x", 2),
        ("Conv", "x w", 4),
        ("Conv", "w x", 4),
        ("ConvTranspose", "x w", 4),
        ("Attention", "w w x", 4),
    ],
)
def test_products_flush_them_unless_asked(op, inputs, rank, keeps):
    x, w = np.full([1] * rank, 1e-40, F), np.ones([1] * rank, F)
    source = graph_model([node(op, inputs, "y")], {"x": x}, ["y"], {"w": w}, opset=23)
    assert load(source, keep_denormals=keeps).run({"x": x})["y"] == keeps * x
