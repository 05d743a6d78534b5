"""Expand and Tile."""

import numpy as np
import pytest

from harness import DTYPES, check_exact, ints, random, run


@pytest.mark.parametrize("constants", [[], [1]])
@pytest.mark.parametrize(
    ("shape", "target"),
    [
        ((), ()),
        ((), (50000,)),
        ((4, 1), (1, 5)),
        ((4, 1), (4, 5)),
        ((1, 3), (4, 1)),
        ((4, 3), (2, 1, 1)),
        ((4, 1, 3), (3,)),
        ((4, 1, 1, 33), (4, 12, 33, 33)),
        ((9000, 1), (1, 3)),
        ((1, 3), (0, 3)),
    ],
)
def test_expand(shape, target, constants):
    check_exact("Expand", [random(shape), ints(*target)], constants=constants)


@pytest.mark.parametrize("constants", [[], [1]])
@pytest.mark.parametrize(
    ("shape", "repeats"),
    [
        ((4, 3), (1, 1)),
        ((4, 3), (1, 5)),
        ((4, 3), (2, 1)),
        ((4, 3), (0, 2)),
        ((4, 1), (3, 5000)),
        ((2,) * 8, (2,) * 8),
    ],
)
def test_tile(shape, repeats, constants):
    check_exact("Tile", [random(shape), ints(*repeats)], constants=constants)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_type(dtype):
    x = random((3, 1, 2, 1), dtype)
    check_exact("Expand", [x, ints(5, 1, 9)], expected=np.broadcast_to(x, (3, 5, 2, 9)))
    check_exact("Tile", [x, ints(1, 2, 9, 1)], expected=np.tile(x, (1, 2, 9, 1)))


@pytest.mark.parametrize("constants", [[], [1]])
@pytest.mark.parametrize(
    ("op", "items", "message"),
    [
        ("Expand", (4, 2), r"shapes \[4, 3\] and \[4, 2\] do not broadcast"),
        ("Expand", (-1, 3), "expected no negative"),
        ("Tile", (2,), "repeats has length 1; expected 2"),
        ("Tile", (1, -1), "expected no negative"),
        ("Tile", (1, 2**62), "does not fit 64 bits"),
    ],
)
def test_refuses(op, items, message, constants):
    with pytest.raises(ValueError, match=message):
        run(op, [random((4, 3)), ints(*items)], constants=constants)
