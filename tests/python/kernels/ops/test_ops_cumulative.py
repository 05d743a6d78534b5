"""CumSum and CumProd."""

import numpy as np
import pytest

import leat
from harness import NUMBERS, check, ints, random, run


@pytest.mark.parametrize("exclusive", [0, 1])
@pytest.mark.parametrize("reverse", [0, 1])
@pytest.mark.parametrize(
    ("shape", "axis"),
    [((5,), 0), ((4, 3, 5), 0), ((70, 600), -1), ((4, 100, 7), 1), ((3, 40, 300), 1), ((2, 0), 1)],
)
def test_sums(shape, axis, exclusive, reverse):
    x = random(shape, np.float64)
    check("CumSum", [x, np.int64(axis)], constants=[1], exclusive=exclusive, reverse=reverse)


@pytest.mark.parametrize("exclusive", [0, 1])
@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_products(dtype, exclusive):
    x = random((4, 6, 3), dtype)
    check("CumProd", [x, np.int64(1)], 26, constants=[1], exclusive=exclusive, reverse=1)


@pytest.mark.parametrize("dtype", NUMBERS, ids=str)
def test_every_type(dtype):
    x = (random((3, 20), np.uint8) % 5).astype(dtype)
    expected = np.cumsum(x.astype(np.float64), 1).astype(dtype)
    check("CumSum", [x, np.int32(1)], constants=[1], expected=expected)


@pytest.mark.parametrize("axis", [np.int32(0), ints(-1)])
def test_axis_known_only_at_run_time(axis):
    check("CumSum", [random((4, 5)), axis], opset=11)


def test_a_long_axis_does_not_drift():
    x = np.full(1 << 20, 0.1, np.float32)
    expected = np.cumsum(x, dtype=np.float64).astype(np.float32)
    check("CumSum", [x, np.int64(0)], constants=[1], expected=expected, rtol=1e-7, atol=0)


@pytest.mark.parametrize("constants", [[], [1]])
def test_bad_axis(constants):
    x = random((2, 3))
    with pytest.raises(leat.Error, match="axis -3 does not exist"):
        run("CumSum", [x, np.int64(-3)], constants=constants)
    with pytest.raises(leat.Error, match=r"shape \[2\]; expected one element"):
        run("CumSum", [x, ints(0, 1)], constants=constants)
