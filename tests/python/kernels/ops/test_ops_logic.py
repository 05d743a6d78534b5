"""Comparisons, logic on bools and on bits, and Where."""

import numpy as np
import pytest

from harness import DTYPES, FLOATS, INTEGERS, NUMBERS, check, check_graph, node, random, run

COMPARISONS = {
    "Equal": np.equal,
    "Less": np.less,
    "LessOrEqual": np.less_equal,
    "Greater": np.greater,
    "GreaterOrEqual": np.greater_equal,
}


def telling_values(dtype):
    if dtype in FLOATS:
        return np.array([0.0, -0.0, 1, -1.5, np.inf, -np.inf, np.nan], dtype)
    limits = np.iinfo(dtype)
    return np.array([limits.min, limits.min + 1, 0, 1, limits.max - 1, limits.max], dtype)


@pytest.mark.parametrize("dtype", NUMBERS, ids=str)
@pytest.mark.parametrize("op", COMPARISONS)
def test_comparisons(op, dtype):
    values = telling_values(dtype)
    with np.errstate(invalid="ignore"):
        expected = COMPARISONS[op](values[:, None], values)
    check(op, [values[:, None], values], expected=expected)
    check(op, [values[:, None], values], constants=[0, 1], expected=expected, guises=["static"])


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_a_comparison_of_many_tiles(dtype):
    nodes = [node("Neg", "x", "t"), node("Less", "t w", "u"), node("Not", "u", "y")]
    check_graph(nodes, {"x": random((50, 777), dtype)}, ["y"], {"w": random(777, dtype, 1)})


@pytest.mark.parametrize("op", ["And", "Or", "Xor", "Equal"])
def test_logic(op):
    check(op, [random((3, 1, 700), bool), random((20, 1), bool, 1)])
    check(op, [np.array([[False], [True]]), np.array([False, True])], constants=[0, 1])


@pytest.mark.parametrize("shape", [(), (0, 2), (3, 9000)])
def test_not(shape):
    check("Not", [random(shape, bool)])


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_bitwise(dtype):
    generator = np.random.default_rng(0)
    a, b = (np.frombuffer(generator.bytes(n * dtype.itemsize), dtype) for n in (1400, 700))
    a = a.reshape(2, 700)
    check("BitwiseAnd", [a, b], expected=a & b)
    check("BitwiseOr", [a, b[:1]], expected=a | b[0])
    check("BitwiseXor", [a, b], expected=a ^ b)
    check("BitwiseNot", [a], expected=~a)


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
@pytest.mark.parametrize("direction", ["LEFT", "RIGHT"])
def test_bit_shift(direction, dtype):
    bits = 8 * dtype.itemsize
    x = telling_values(dtype)
    amounts = np.array([0, 1, 3, bits - 1, bits, 63, 64, 100, -1]).astype(dtype)

    def shift(value, amount):
        amount = amount if 0 <= amount < bits else bits
        return (value << amount if direction == "LEFT" else value >> amount) % 2**64

    rows = [[shift(int(value), int(amount)) for amount in amounts] for value in x]
    expected = np.array(rows, np.uint64).astype(dtype)
    check("BitShift", [x[:, None], amounts], opset=28, direction=direction, expected=expected)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_is_nan_and_is_inf(dtype):
    x = telling_values(dtype)
    wide = x.astype(float)
    check("IsNaN", [x], expected=np.isnan(wide))
    check("IsInf", [x], expected=np.isinf(wide))
    check("IsInf", [x], detect_negative=0, expected=np.isposinf(wide))
    check("IsInf", [x], detect_positive=0, expected=np.isneginf(wide))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_where_types(dtype):
    inputs = [random((3, 1, 300), bool), random((4, 1), dtype, 1), random(300, dtype, 2)]
    check("Where", inputs, expected=np.where(*inputs), rtol=0, atol=0)


@pytest.mark.parametrize(
    "shapes",
    [((), (), ()), ((), (2, 3), (3,)), ((0, 1), (4,), ()), ((5, 1, 61, 61), (5, 2, 61, 61), ())],
    ids=str,
)
def test_where_shapes(shapes):
    check("Where", [random(shapes[0], bool), random(shapes[1]), random(shapes[2], seed=1)])


@pytest.mark.parametrize(
    ("op", "inputs", "message"),
    [
        ("And", [random(2, "uint8")] * 2, "input 0 is uint8; expected bool"),
        ("Less", [random(2), random(2, "float64")], "input 1 is float64; expected float32"),
        ("BitwiseOr", [random(2)] * 2, "input 0 is float32"),
        ("BitShift", [random(2, "uint8")] * 2, '"direction" is missing'),
        ("Where", [random(2)] * 3, "input 0 is float32; expected bool"),
        ("Where", [random(2, bool), random(2), random(2, "int8")], "input 2 is int8"),
        ("Where", [random(2, bool), random(1), random(3)], "do not broadcast"),
    ],
)
def test_refusals(op, inputs, message):
    with pytest.raises(ValueError, match=message):
        run(op, inputs)
