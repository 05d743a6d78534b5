"""Gather, GatherElements and GatherND."""

import numpy as np
import pytest

from harness import DTYPES, check_exact, ints, random, random_indices, run


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("shape", [(), (1,), (5,), (5, 2), (0,), (3, 900)])
def test_gather(shape, axis):
    data = random((5, 4, 6))
    indices = random_indices(shape, data.shape[axis])
    for constants in ([], [0], [1]):
        check_exact("Gather", [data, indices], constants=constants, axis=axis)


def test_rows_of_an_embedding():
    table, tokens = random((500, 384)), random_indices((6, 41), 500, np.int32)
    check_exact("Gather", [table, tokens], opset=11, constants=[0])


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_type(dtype):
    data, indices = random((4, 3), dtype), random_indices((4, 2), 3)
    check_exact("Gather", [data, indices], axis=1)
    check_exact("GatherElements", [data, indices], axis=1)
    check_exact("GatherND", [data, indices])


@pytest.mark.parametrize("constants", [[], [0], [1]])
@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("shape", [(6, 40, 90), (4, 3, 2), (6, 0, 2)])
def test_gather_elements(shape, axis, constants):
    data = random((6, 40, 90))
    indices = random_indices(shape, data.shape[axis], np.int32)
    check_exact("GatherElements", [data, indices], constants=constants, axis=axis)


def test_more_elements_than_the_axis_has():
    check_exact("GatherElements", [random((3,)), random_indices((40000,), 3)])


@pytest.mark.parametrize("constants", [[], [0], [1]])
@pytest.mark.parametrize(
    ("shape", "batch_dims"),
    [((1,), 0), ((4, 2), 0), ((4, 9000, 3), 0), ((4, 1), 1), ((4, 700, 2), 1), ((4, 5, 2, 1), 2)],
)
def test_gather_tuples(shape, batch_dims, constants):
    inputs = [random((4, 5, 6)), random_indices(shape, 4)]
    check_exact("GatherND", inputs, constants=constants, batch_dims=batch_dims)


def test_tuples_of_int32():
    data = random((4, 5))
    check_exact("GatherND", [data, np.int32([[1], [-1]])], opset=29, expected=data[[1, -1]])


@pytest.mark.parametrize("op", ["Gather", "GatherElements", "GatherND"])
@pytest.mark.parametrize("index", [30522, -30523, 2**63 - 1, -(2**63)])
def test_an_index_out_of_range_is_named(op, index):
    with pytest.raises(ValueError, match=rf"index {index} is outside -30522\.\.30521"):
        run(op, [random((30522, 1)), ints(0, index)[:, None]], constants=[0])


@pytest.mark.parametrize("guise", ["static", "symbolic"])
@pytest.mark.parametrize(
    ("op", "shape", "indices", "keywords", "message"),
    [
        ("Gather", (0, 2), ints(0), {}, "index 0 is into an empty axis"),
        ("Gather", (2, 2), np.float32([0]), {}, "expected int32 or int64"),
        ("Gather", (), ints(0), {}, "axis 0 does not exist"),
        ("GatherElements", (2, 2), ints(0), {}, "expected rank 2"),
        ("GatherElements", (2, 2), ints(0, 0, 0)[None], {}, "overhang"),
        ("GatherND", (2, 2), ints(0, 0, 0), {}, "3 coordinates; expected at most 2"),
        ("GatherND", (2, 2), ints(0)[None], {"batch_dims": 1}, "expected 1 equal dimensions"),
        ("GatherND", (2, 2), np.int64(0), {}, "at least one more"),
    ],
)
def test_refuses(op, shape, indices, keywords, message, guise):
    with pytest.raises(ValueError, match=message):
        run(op, [random(shape), indices], guise=guise, **keywords)
