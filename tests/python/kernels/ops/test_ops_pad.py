"""Pad and Trilu."""

import numpy as np
import pytest

from harness import DTYPES, check_exact, ints, random, run

MODES = ["constant", "reflect", "edge", "wrap"]


def padded(x, pads, mode, value=0):
    """Crops where a pad is negative, and then pads."""
    before, after = np.reshape(pads, (2, -1))
    kept = x[tuple(map(slice, np.maximum(-before, 0), x.shape + np.minimum(after, 0)))]
    widths = np.maximum(np.transpose([before, after]), 0)
    return np.pad(kept, widths, mode, **({"constant_values": value} if mode == "constant" else {}))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("seed", range(12))
def test_random_pads(seed, mode):
    generator = np.random.default_rng(seed)
    x = random(generator.integers(3, 7, generator.integers(1, 5)))
    pads = generator.choice([0, 0, 0, 1, 2, -1, 13], 2 * x.ndim)
    inputs = [x, pads, np.float32(1.5)]
    constants = [1] if seed % 3 else []
    check_exact("Pad", inputs, constants=constants, mode=mode, expected=padded(x, pads, mode, 1.5))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("shape", "pads"),
    [
        ((3, 5, 60, 70), (0, 0, 3, 2, 0, 0, 1, 4)),
        ((3, 60, 70, 5), (0, 3, 2, 0, 0, 1, 4, 0)),
        ((40000,), (20000, 3)),
        ((3, 20000), (1, 0, 2, 0)),
    ],
)
def test_pads_across_tiles(shape, pads, mode):
    check_exact("Pad", [random(shape), ints(*pads)], constants=[1], mode=mode)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_type(dtype):
    x, pads, value = random((3, 4), dtype), ints(0, 2, 1, 3), np.array(1, dtype)
    check_exact("Pad", [x, pads, value], expected=padded(x, pads, "constant", value))
    check_exact("Pad", [x, pads], mode="reflect", expected=padded(x, pads, "reflect"))
    check_exact("Trilu", [x], expected=np.triu(x))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_attributes(dtype):
    check_exact("Pad", [random((3, 4), dtype)], opset=7, pads=[0, 1, 2, 3], value=2.5)


@pytest.mark.parametrize(("constants", "dtype"), [([], np.int32), ([1, 3], np.int64)])
def test_named_axes(constants, dtype):
    inputs = [random((4, 3, 2)), ints(1, 2, 0, 3), None, np.array([-1, 1], dtype)]
    check_exact("Pad", inputs, constants=constants)


def test_shifted_records_are_not_taken_for_whole_ones():
    check_exact("Pad", [random((7, 2)), ints(1, 0, -1, 0)], constants=[1])


@pytest.mark.parametrize(
    ("shape", "pads", "result"),
    [
        ((2, 0), (0, 1, 0, 2), (2, 3)),
        ((2, 3), (0, -5, 0, 4), (2, 2)),
        ((2, 3), (4, 0, -5, 0), (1, 3)),
    ],
)
def test_nothing_is_left_of_the_input(shape, pads, result):
    inputs = [random(shape), ints(*pads), np.float32(7)]
    check_exact("Pad", inputs, expected=np.full(result, 7, np.float32))


def test_a_scalar():
    check_exact("Pad", [np.float32(3), ints()], expected=np.float32(3))


@pytest.mark.parametrize("guise", ["static", "symbolic"])
@pytest.mark.parametrize(
    ("pads", "mode", "message"),
    [
        ((1, 1), "constant", "pads has length 2; expected 4"),
        ((0, -2, 0, -2), "constant", r"cannot pad axis 1 of \[2, 3\] by -2 and -2"),
        ((0, -3, 0, 1), "edge", "cannot pad axis 1"),
        ((0, -(2**63), 0, 2**63 - 1), "constant", "cannot pad axis 1"),
    ],
)
def test_pad_refuses(pads, mode, message, guise):
    with pytest.raises(ValueError, match=message):
        run("Pad", [random((2, 3)), ints(*pads)], constants=[1], mode=mode, guise=guise)


@pytest.mark.parametrize("upper", [0, 1])
@pytest.mark.parametrize("k", [None, 2, -1, 500, -500])
@pytest.mark.parametrize("shape", [(6, 4), (4, 90, 110), (2, 0, 3)])
def test_trilu(shape, k, upper):
    check_exact("Trilu", [random(shape), None if k is None else np.int64(k)], upper=upper)


def test_trilu_at_the_farthest_diagonals():
    x = random((3, 4))
    check_exact("Trilu", [x, np.int64(2**63 - 1)], upper=0, expected=x)
    check_exact("Trilu", [x, np.int64(-(2**63))], expected=x)
