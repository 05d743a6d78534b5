"""Concat and Split."""

import numpy as np
import pytest

from harness import DTYPES, check_exact, ints, random, run

SIZES = [(5,), (1, 1, 1), (2, 0, 3), (0, 0), (700, 1, 1300), (1,) * 70]


def parts_of(sizes, axis, dtype=np.float32):
    x = random(np.insert([4, 7], axis % 3, sum(sizes)), dtype)
    return x, np.split(x, np.cumsum(sizes)[:-1], axis)


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("sizes", SIZES)
def test_concat(sizes, axis):
    x, parts = parts_of(sizes, axis)
    check_exact("Concat", parts, axis=axis, expected=x)


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("sizes", SIZES)
def test_split(sizes, axis):
    x, parts = parts_of(sizes, axis)
    keywords = {"axis": axis, "outputs": len(sizes), "expected": parts}
    check_exact("Split", [x, ints(*sizes)], **keywords)
    check_exact("Split", [x], opset=11, split=sizes, **keywords)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_type(dtype):
    x, parts = parts_of((2, 4, 9), 2, dtype)
    check_exact("Concat", parts, axis=2)
    check_exact("Split", [x, ints(2, 4, 9)], constants=[1], axis=2, outputs=3, expected=parts)


def test_concat_with_a_constant_as_tall_as_the_batch():
    check_exact("Concat", [random((6, 2)), random((6, 3), seed=1)], constants=[1], axis=1)


@pytest.mark.parametrize("axis", [None, 1])
def test_split_into_equal_parts(axis):
    check_exact("Split", [random((6, 9))], opset=13, outputs=3, axis=axis)


@pytest.mark.parametrize("size", [9, 7, 8])
def test_split_with_a_short_last_part(size):
    check_exact("Split", [random((4, size))], outputs=3, axis=1, num_outputs=3)


@pytest.mark.parametrize("guise", ["static", "symbolic"])
@pytest.mark.parametrize(
    ("other", "axis", "message"),
    [
        (random((3, 3)), 1, r"input 1 has shape \[3, 3\]; expected size 2 on axis 0"),
        (random((2, 3, 1)), 1, "expected rank 2"),
        (random((2, 3), np.int32), 1, "input 1 is int32; expected float32"),
        (random((2, 3)), 2, "axis 2 does not exist"),
        (random((2, 3)), None, '"axis" is missing'),
    ],
)
def test_concat_refuses(other, axis, message, guise):
    with pytest.raises(ValueError, match=message):
        run("Concat", [random((2, 3)), other], axis=axis, guise=guise)


@pytest.mark.parametrize("guise", ["static", "symbolic"])
@pytest.mark.parametrize(
    ("sizes", "keywords", "message"),
    [
        (ints(2, 2), {"outputs": 2}, "expected sizes that add up to 5"),
        (ints(6, -1), {"outputs": 2}, "expected no negative"),
        (ints(2, 3), {"outputs": 3}, "split has length 2; expected 3"),
        (ints(2**62, 2**62), {"outputs": 2}, "does not fit 64 bits"),
        (ints(2, 3), {"outputs": 2, "num_outputs": 2}, "both split and num_outputs"),
        (None, {"outputs": 2, "opset": 13}, "into 2 equal parts"),
        (None, {"outputs": 4, "num_outputs": 4}, "into 4 equal parts"),
        (None, {"outputs": 2, "num_outputs": 3}, "num_outputs is 3, but the node has 2"),
    ],
)
def test_split_refuses(sizes, keywords, message, guise):
    with pytest.raises(ValueError, match=message):
        run("Split", [random((5, 2)), sizes], guise=guise, **keywords)
