"""Arithmetic between tensors, and the broadcasting that all element-wise operators share."""

import functools
import math

import numpy as np
import pytest

from harness import (
    FLOATS,
    INTEGERS,
    NUMBERS,
    SIGNED,
    check,
    check_graph,
    node,
    random,
    run,
)

BASIC = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Div": np.divide}
SPECIAL = [0.0, -0.0, 1.0, -1.0, 2.5, -2.5, np.inf, -np.inf, np.nan]

SHAPE_PAIRS = [
    ((), ()),
    ((5,), ()),
    ((), (2, 40)),
    ((1, 1), (1,)),
    ((3, 1), (1, 4)),
    ((3, 3), (3,)),
    ((4, 7, 33), (33,)),
    ((2, 5, 6, 7), (5, 1, 1)),
    ((2, 1, 2, 1, 2, 1, 2, 1), (1, 3, 1, 3, 1, 3, 1, 3)),
    ((0, 3), (3,)),
    ((2, 1), (1, 0)),
    # Several tiles, cut in the middle of a run.
    ((40001,), (40001,)),
    ((12001, 3), (3,)),
    ((12001, 1), (12001, 3)),
    ((7, 1, 1, 97), (7, 3, 23, 97)),
    ((3, 1, 20001), (2, 1)),
]


def nonzero(shape, dtype, seed=1):
    x = random(shape, dtype, seed)
    return np.where(x == 0, 1, x).astype(dtype)


def all_pairs(values, dtype):
    values = np.array(values, dtype)
    return [np.repeat(values, len(values)), np.tile(values, len(values))]


def extremes(dtype):
    limits = np.iinfo(dtype)
    return [limits.min, limits.max, 0, 1, 7, limits.max - 1, *([-1, -7] if limits.min else [])]


def exactly(function, a, b):
    """The function on Python's integers, wrapped into the type of `a`."""
    results = [function(int(x), int(y)) % 2**64 for x, y in zip(a, b, strict=True)]
    return np.array(results, np.uint64).astype(a.dtype)


def truncating_div(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


@pytest.mark.parametrize("dtype", ["float32", "float16", "int32"])
@pytest.mark.parametrize("shapes", SHAPE_PAIRS, ids=str)
def test_broadcasting(shapes, dtype):
    a, b = random(shapes[0], dtype), random(shapes[1], dtype, 1)
    check("Sub", [a, b], expected=a - b, rtol=0, atol=0)


@pytest.mark.parametrize("seed", range(20))
def test_random_broadcasts(seed):
    generator = np.random.default_rng(seed)
    full = generator.choice([1, 2, 3, 5, 19], generator.integers(1, 5))
    shapes = [
        np.where(generator.random(len(full)) < 0.6, full, 1)[generator.integers(len(full)) :]
        for _ in range(3)
    ]
    a, b, c = (random(shape, seed=i) for i, shape in enumerate(shapes))
    check("Div", [a, b], constants=[1][: seed % 2], expected=a / b, rtol=0, atol=0)
    check("Max", [a, b, c])


@pytest.mark.parametrize("dtype", NUMBERS, ids=str)
@pytest.mark.parametrize("op", [*BASIC, "Max", "Min"])
def test_every_type(op, dtype):
    check(op, [random((3, 200), dtype), nonzero((200,), dtype)])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("op", [*BASIC, "Max", "Min", "Pow"])
def test_infinities_and_nan(op, dtype):
    function = {**BASIC, "Max": np.maximum, "Min": np.minimum, "Pow": np.power}[op]
    operands = all_pairs([*SPECIAL, 2, 3, 0.5], dtype)
    with np.errstate(all="ignore"):
        check(op, operands, expected=function(*operands))


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_integers_wrap(dtype):
    a, b = all_pairs(extremes(dtype), dtype)
    for op in ["Add", "Sub", "Mul"]:
        check(op, [a, b], expected=BASIC[op](a, b))
    check("Max", [a, b], expected=np.maximum(a, b))
    check("Min", [a, b], expected=np.minimum(a, b))

    a, b = a[b != 0], b[b != 0]
    for constants in [[], [0, 1]]:
        check("Div", [a, b], constants=constants, expected=exactly(truncating_div, a, b))
        check("Mod", [a, b], constants=constants, expected=exactly(lambda x, y: x % y, a, b))
        remainder = exactly(lambda x, y: x - truncating_div(x, y) * y, a, b)
        check("Mod", [a, b], constants=constants, fmod=1, expected=remainder)


@pytest.mark.parametrize("dtype", ["int64", "uint8"])
@pytest.mark.parametrize("op", ["Div", "Mod"])
def test_integer_division_by_zero_is_refused(op, dtype):
    divisor = np.ones(20000, dtype)
    divisor[-1] = 0
    with pytest.raises(ValueError, match="integer division by zero"):
        run(op, [np.ones(20000, dtype), divisor])


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("fmod", [0, 1])
def test_mod_of_floats(fmod, dtype):
    a, b = all_pairs([*SPECIAL, 7.25, -7.25], dtype)
    with np.errstate(all="ignore"):
        expected = (np.fmod if fmod else np.mod)(a.astype(float), b.astype(float)).astype(dtype)
    (y,) = check("Mod", [a, b], opset=28, fmod=fmod, expected=expected)
    np.testing.assert_array_equal(np.signbit(y[y == 0]), np.signbit(expected[y == 0]))


@pytest.mark.parametrize("count", [1, 2, 3, 40])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("op", ["Sum", "Mean", "Max", "Min"])
def test_any_number_of_inputs(op, dtype, count):
    shapes = [(700,), (3, 1), (), (3, 700)]
    inputs = [random(shapes[i % 4], dtype, i) for i in range(count)]
    function = {"Max": np.maximum, "Min": np.minimum}.get(op, np.add)
    check(op, inputs, expected=functools.reduce(function, inputs) / (count if op == "Mean" else 1))


@pytest.mark.parametrize("op", ["Sum", "Mean", "Max"])
@pytest.mark.parametrize("operands", ["t x x", "x x t", "t t t", "x t"])
def test_the_result_may_replace_any_input(op, operands):
    nodes = [node("Sin", "x", "t"), node(op, operands, "u"), node("Neg", "u", "y")]
    check_graph(nodes, {"x": random((4, 300))}, ["y"])


@pytest.mark.parametrize("exponent_dtype", ["float32", "float64", "int32", "int64"])
@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "int32", "int64"])
def test_pow_mixes_types(dtype, exponent_dtype):
    base = np.arange(-6, 7).astype(dtype).reshape(-1, 1)
    exponent = np.arange(6).astype(exponent_dtype)
    check("Pow", [base, exponent], expected=(base.astype(float) ** exponent).astype(dtype))


def test_pow_of_fractions():
    check("Pow", [abs(random((3, 50))), random((50,), seed=1)], opset=7)
    check("Pow", [np.int32([4, 10, 27]), np.float32(0.5)])


def test_pow_of_integers_is_exact():
    base, exponent = np.int64([3, -3, 2, 7, 0]), np.int64([39, 39, 64, 2**62, 0])
    expected = exactly(lambda x, y: pow(x, y, 2**64), base, exponent)
    check("Pow", [base, exponent], expected=expected)

    base, exponent = np.int64([1, -1, -1, 2, -5]), np.int8([-3, -3, -2, -1, -1])
    check("Pow", [base, exponent], expected=np.int64([1, -1, 1, 0, 0]))
    check("Pow", [np.float32([-1]), np.int64([2**40 + 1])], expected=np.float32([-1]))


@pytest.mark.parametrize("slope_shape", [(), (6,), (4, 1, 1), (3, 4, 5, 6), (3, 1, 1, 1)])
@pytest.mark.parametrize("constants", [[], [1]])
def test_prelu_broadcasts(slope_shape, constants):
    check("PRelu", [random((3, 4, 5, 6)), random(slope_shape, seed=1)], constants=constants)


@pytest.mark.parametrize("dtype", [*FLOATS, *SIGNED[2:], np.dtype("uint32")], ids=str)
def test_prelu_types(dtype):
    x, slope = random((3, 20), dtype), random((20,), dtype, 1)
    check("PRelu", [x, slope], expected=np.where(x < 0, x * slope, x))


@pytest.mark.parametrize("op", ["Add", "PRelu"])
def test_a_constant_with_a_row_for_each_record_keeps_the_batch_whole(op):
    shape = (64, 4096)
    rows = np.arange(math.prod(shape), dtype=np.float32).reshape(shape)
    check(op, [random(shape), rows], constants=[1])


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "message"),
    [
        ("Add", [random((2, 3)), random((4,))], {}, r"\[2, 3\] and \[4\] do not broadcast"),
        ("Add", [random(2), random(2, "int32")], {}, "input 1 is int32; expected float32"),
        ("Mul", [random(2, bool), random(2, bool)], {}, "input 0 is bool"),
        ("Mod", [random(2), random(2)], {"fmod": 2}, "expected 0 or 1"),
        ("PRelu", [random((1, 3)), random((2, 3))], {}, r"broadcasts to \[1, 3\]"),
        ("PRelu", [random(3), random((1, 3))], {}, r"input 1 has shape .* that broadcasts to"),
    ],
)
@pytest.mark.parametrize("guise", ["static", "symbolic"])
def test_refusals(op, inputs, attributes, message, guise):
    with pytest.raises(ValueError, match=message):
        run(op, inputs, guise=guise, **attributes)
