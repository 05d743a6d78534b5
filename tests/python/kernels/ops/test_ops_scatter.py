"""Scatter, ScatterElements and ScatterND."""

import numpy as np
import pytest

from harness import (
    DTYPES,
    NUMBERS,
    check,
    check_exact,
    ints,
    random,
    random_indices,
    run,
    run_reference,
)

UFUNCS = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}
REDUCTIONS = ["none", *UFUNCS]


@pytest.mark.parametrize("reduction", REDUCTIONS)
@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("shape", [(6, 70, 90), (4, 3, 2), (6, 0, 2)])
def test_elements_are_updated_in_order(shape, axis, reduction):
    data = random((6, 70, 90))
    inputs = [data, random_indices(shape, data.shape[axis]), random(shape, seed=1)]
    check_exact("ScatterElements", inputs, axis=axis, reduction=reduction)


def test_the_old_name():
    inputs = [random((4, 5)), random_indices((4, 2), 5, np.int32), random((4, 2), seed=1)]
    check_exact("Scatter", inputs, opset=9, axis=1)


@pytest.mark.parametrize("reduction", REDUCTIONS)
@pytest.mark.parametrize("shape", [(1,), (40, 1), (5, 3, 2), (40000, 3), (0, 2)])
def test_slices_are_updated_in_order(shape, reduction):
    data = random((5, 30, 70))
    updates = random(shape[:-1] + data.shape[shape[-1] :], seed=1)
    check_exact("ScatterND", [data, random_indices(shape, 5), updates], reduction=reduction)


@pytest.mark.parametrize("constants", [[0], [1], [2]])
def test_constants_as_tall_as_the_batch(constants):
    data, updates = random((6, 4)), random((6, 4), seed=1)
    inputs = [data, random_indices((6, 4), 4), updates]
    check_exact("ScatterElements", inputs, constants=constants, axis=1)
    check_exact("ScatterND", [data, random_indices((6, 1), 6), updates], constants=constants)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("reduction", UFUNCS)
def test_every_type(reduction, dtype):
    data, rows, updates = random((4, 3), dtype), ints(1, 3, 1), random((3, 3), dtype, seed=1)
    if dtype.kind == "u":
        updates = ~updates  # to set the top bit
    wide = np.float32 if dtype.name in ("float16", "bfloat16") else dtype
    expected = data.astype(wide)
    UFUNCS[reduction].at(expected, rows, updates.astype(wide))
    expected = expected.astype(dtype)
    check_exact("ScatterND", [data, rows[:, None], updates], reduction=reduction, expected=expected)


@pytest.mark.parametrize("reduction", ["max", "min"])
def test_a_nan_wins(reduction):
    inputs = [np.float32([np.nan, 1]), ints(0, 1), np.float32([1, np.nan])]
    check("ScatterElements", inputs, reduction=reduction, expected=np.float32([np.nan, np.nan]))


@pytest.mark.parametrize("dtype", NUMBERS, ids=str)
def test_means(dtype):
    data, updates = random((5, 3), dtype), random((7, 3), dtype, seed=1)
    keywords = {"opset": 29, "reduction": "mean", "expected": run_reference}
    check("ScatterND", [data, random_indices((7, 1), 4), updates], **keywords)
    check("ScatterElements", [data, random_indices((7, 3), 4), updates], **keywords)


@pytest.mark.parametrize("value", [np.int64(-(2**63)), np.uint64(2**64 - 1), np.float64(1e308)])
def test_a_mean_does_not_overflow(value):
    data = np.full(1, value)
    inputs = [data, ints(0, 0, 0), np.full(3, value)]
    check_exact("ScatterElements", inputs, opset=29, reduction="mean", expected=data)


@pytest.mark.parametrize("guise", ["static", "symbolic"])
@pytest.mark.parametrize("op", ["ScatterElements", "ScatterND"])
@pytest.mark.parametrize(
    ("index", "updates", "message"),
    [
        (3, random((1, 1)), r"index 3 is outside -3\.\.2"),
        (0, random((2, 1)), r"updates have shape \[2, 1\]; expected \[1, 1\]"),
        (0, random((1, 1), np.float64), "input 2 is float64; expected float32"),
    ],
)
def test_refuses(op, index, updates, message, guise):
    with pytest.raises(ValueError, match=message):
        run(op, [random((3, 1)), ints(index)[None], updates], guise=guise)
