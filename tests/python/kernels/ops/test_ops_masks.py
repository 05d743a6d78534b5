"""OneHot, NonZero and Compress."""

import numpy as np
import pytest

from harness import DTYPES, NUMBERS, check, check_exact, ints, random, random_indices, run

OFF_AND_ON = np.float32([2, 5])


@pytest.mark.parametrize("constants", [[], [1, 2]])
@pytest.mark.parametrize("axis", [None, 0, 1, -2])
@pytest.mark.parametrize("shape", [(5,), (4, 5000), (0, 2)])
def test_one_hot(shape, axis, constants):
    inputs = [random_indices(shape, 8), np.int64(6), OFF_AND_ON]
    check_exact("OneHot", inputs, constants=constants, axis=axis)


@pytest.mark.parametrize("dtype", NUMBERS, ids=str)
def test_one_hot_in_every_type(dtype):
    inputs = [np.array(items).astype(dtype) for items in ([2.5, 0, 3], [3.5], [0, 1])]
    expected = np.array([[0, 0, 1], [1, 0, 0], [0, 0, 0]]).astype(dtype)
    check_exact("OneHot", inputs, opset=28, expected=expected)


def test_an_index_that_is_not_finite_turns_nothing_on():
    inputs = [np.float32([np.nan, np.inf, -np.inf, 0]), np.int64(2), OFF_AND_ON]
    check_exact("OneHot", inputs, expected=np.float32([[2, 2], [2, 2], [2, 2], [5, 2]]))


def test_indices_count_from_the_end_since_opset_11():
    inputs = [ints(-1), np.int64(2), OFF_AND_ON]
    check("OneHot", inputs, opset=9, expected=np.float32([[2, 2]]))
    check("OneHot", inputs, opset=11, expected=np.float32([[2, 5]]))


@pytest.mark.parametrize(
    ("depth", "values", "message"),
    [
        (np.int64(-1), OFF_AND_ON, "depth is -1"),
        (ints(2, 2), OFF_AND_ON, "expected one element"),
        (np.int64(2), np.float32([1]), "expected two elements"),
    ],
)
def test_one_hot_refuses(depth, values, message):
    with pytest.raises(ValueError, match=message):
        run("OneHot", [ints(0), depth, values], guise="symbolic")


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_nonzero(dtype):
    x = np.where(random((4, 9, 31), bool), random((4, 9, 31), dtype, seed=1), np.zeros((), dtype))
    check("NonZero", [x], expected=np.array(np.nonzero(x)))


@pytest.mark.parametrize("x", [[0, 0], [], [-0.0, np.nan, np.inf]])
def test_nonzero_of_odd_values(x):
    check("NonZero", [np.float32(x)])


@pytest.mark.parametrize("x", [0, 1])
def test_a_scalar_has_no_coordinates(x):
    check("NonZero", [np.float32(x)], expected=np.zeros((0, x), np.int64))


@pytest.mark.parametrize("constants", [[], [1]])
@pytest.mark.parametrize(
    ("axis", "length"), [(None, 700), (0, 6), (0, 4), (1, 80), (-1, 90), (-1, 0)]
)
def test_compress(axis, length, constants):
    inputs = [random((6, 80, 90)), random((length,), bool)]
    check_exact("Compress", inputs, constants=constants, axis=axis)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_compress_in_every_type(dtype):
    x = random((3, 3), dtype)
    check_exact("Compress", [x, np.bool_([1, 0, 1, 0])], opset=28, axis=1, expected=x[:, ::2])


def test_compress_refuses_to_keep_what_is_not_there():
    with pytest.raises(ValueError, match="true past the end of an axis of size 2"):
        run("Compress", [random((2,)), np.bool_([0, 0, 1])])
