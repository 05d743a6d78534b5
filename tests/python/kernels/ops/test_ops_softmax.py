"""Softmax, LogSoftmax, Hardmax and LpNormalization."""

import numpy as np
import pytest

from harness import FLOATS, check, check_graph, node, random, run


def log_softmax(x, axis):
    shifted = x - x.max(axis, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


FORMULAS = {
    "Softmax": lambda x, axis: np.exp(log_softmax(x, axis)),
    "LogSoftmax": log_softmax,
    "Hardmax": lambda x, axis: np.indices(x.shape)[axis] == x.argmax(axis, keepdims=True),
    "LpNormalization": lambda x, axis: x / np.linalg.norm(x, axis=axis, keepdims=True),
}


@pytest.mark.parametrize("axis", [None, 0, 1, 2, -2])
@pytest.mark.parametrize("opset", [11, 13])
@pytest.mark.parametrize("op", FORMULAS)
def test_axes(op, opset, axis):
    check(op, [3 * random((6, 5, 37))], opset=opset, axis=axis)


@pytest.mark.parametrize("axis", [1, 2])
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("op", FORMULAS)
def test_types(op, dtype, axis):
    x = random((3, 19, 301), dtype)
    expected = FORMULAS[op](x.astype(float), axis).astype(dtype)
    check(op, [x], opset=22, axis=axis, expected=expected, guises=["batch"])


@pytest.mark.parametrize("shape", [(1,), (5, 1), (3, 20001), (20001, 2)])
@pytest.mark.parametrize("axis", [0, -1])
@pytest.mark.parametrize("op", ["Softmax", "LogSoftmax"])
def test_long_and_short_lines_in_place(op, axis, shape):
    x = random(shape)
    nodes = [node("Neg", "x", "t"), node(op, "t", "u", axis=axis), node("Neg", "u", "y")]
    expected = -FORMULAS[op](-x.astype(float), axis).astype(np.float32)
    check_graph(nodes, {"x": x}, ["y"], expected=expected)


@pytest.mark.parametrize("shape", [(0, 3), (3, 0)])
@pytest.mark.parametrize("op", FORMULAS)
def test_empty(op, shape):
    check(op, [random(shape)], expected=random(shape))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("op", ["Softmax", "LogSoftmax"])
def test_extreme_scores(op, dtype):
    rows = [
        [1e4, 1e4 + 1, 0],
        [-np.inf, 0, 1],
        [-3e38, -3e38, -3e38],
        [0, np.nan, 1],
        [-np.inf] * 3,
    ]
    x = np.array(rows, dtype)
    with np.errstate(invalid="ignore"):
        check(op, [x], expected=FORMULAS[op](x.astype(float), 1).astype(dtype))


def test_hardmax_takes_the_first_of_a_tie():
    check("Hardmax", [np.float32([[1, 3, 3], [2, 2, 2]])])


@pytest.mark.parametrize("p", [1, 2])
def test_a_line_of_zeros_has_no_direction(p):
    check("LpNormalization", [np.float32([[0, 0], [3, -4]])], p=p)


def test_refusals():
    with pytest.raises(ValueError, match="axis 2 does not exist in a tensor of rank 2"):
        run("Softmax", [random((2, 3))], axis=2)
    with pytest.raises(ValueError, match="input 0 is int32"):
        run("Hardmax", [random(3, "int32")])
    with pytest.raises(NotImplementedError, match='"p" is 3; expected 1 or 2'):
        run("LpNormalization", [random(3)], p=3)
