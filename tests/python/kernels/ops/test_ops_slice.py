"""Slice."""

import numpy as np
import pytest

from harness import DTYPES, check_exact, ints, random, run

MOST, LEAST = 2**63 - 1, -(2**63)
LISTS = [1, 2, 3, 4]


@pytest.mark.parametrize("seed", range(60))
def test_random_slices(seed):
    generator = np.random.default_rng(seed)
    x = random(generator.integers(1, 7, 3))
    axes = generator.permutation(3)[: generator.integers(1, 4)] - generator.choice([0, 3])
    steps = generator.choice([1, 1, 1, 2, 3, -1, -2, MOST, LEAST + 1], len(axes))
    starts = generator.choice([*range(-7, 8), 0, 0, MOST, LEAST], len(axes))
    ends = generator.choice([*range(-7, 8), MOST - 1, MOST - 1, LEAST, LEAST], len(axes))

    check_exact("Slice", [x, starts, ends, axes, steps], constants=LISTS)
    check_exact("Slice", [x, starts, ends, axes, steps], constants=[3], guises=["symbolic"])


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_type(dtype):
    x = random((5, 90, 130), dtype)
    check_exact("Slice", [x, ints(1, -2), ints(MOST, 3), ints(1, 2), ints(1, -1)], constants=LISTS)


def test_reversed_records_are_not_taken_for_whole_ones():
    inputs = [random((7, 3)), ints(-1), ints(LEAST), ints(0), ints(-1)]
    check_exact("Slice", inputs, constants=LISTS)


@pytest.mark.parametrize("end", [MOST, 2**31 - 1])
def test_an_endless_end_going_down_is_the_start(end):
    x = random((3, 7))
    (y,) = check_exact("Slice", [x, ints(-2), ints(end), ints(1), ints(-2)], constants=LISTS)
    assert y.tolist() == x[:, -2::-2].tolist()


def test_lists_may_be_left_out_or_of_int32():
    x = random((4, 5, 6))
    starts, ends = np.int32([1, 0]), np.int32([2**31 - 1, -1])
    check_exact("Slice", [x, starts, ends], opset=10)
    check_exact("Slice", [x, starts, ends, None, np.int32([2, 3])], constants=LISTS)


@pytest.mark.parametrize("axes", [None, [2, 0]])
def test_attributes(axes):
    check_exact("Slice", [random((4, 5, 6))], opset=9, starts=[1, -3], ends=[99, -1], axes=axes)


@pytest.mark.parametrize("step", [1, -1])
def test_an_empty_axis(step):
    x = random((3, 0))
    check_exact("Slice", [x, ints(-1), ints(LEAST), ints(1), ints(step)], expected=x)


@pytest.mark.parametrize("constants", [[], LISTS])
@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ([(0,), (1,), (0,), (0,)], r"steps is \[0\]"),
        ([(0,), (1, 1)], "ends has length 2; expected 1"),
        ([(0, 0), (1, 1), (1, -1)], "name axis 1 twice"),
        ([(0,), (1,), (2,)], "axis 2 does not exist"),
        ([(0, 0, 0), (1, 1, 1)], "starts has length 3"),
    ],
)
def test_refuses(lists, message, constants):
    with pytest.raises(ValueError, match=message):
        run("Slice", [random((3, 4)), *(ints(*items) for items in lists)], constants=constants)
