"""Identity, Reshape, Flatten, Squeeze, Unsqueeze and Dropout."""

import numpy as np
import pytest

from harness import DTYPES, FLOATS, check, check_exact, ints, random, run

X = random((4, 3, 2))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_views_keep_every_type(dtype):
    x = random((3, 1, 2), dtype)
    check_exact("Identity", [x])
    check_exact("Reshape", [x, ints(2, -1)], constants=[1])


@pytest.mark.parametrize("constants", [[], [1]])
@pytest.mark.parametrize(
    ("shape", "target"),
    [
        ((4, 3, 2), (24,)),
        ((4, 3, 2), (0, -1)),
        ((4, 3, 2), (-1, 2)),
        ((4, 3, 2), (-1, 0, 1, 2)),
        ((4, 3, 2), (2, -1)),
        ((4, 3, 2), (-1, 8)),
        ((4, 3, 2), (1, 0, -1)),
        ((1, 1), ()),
        ((), (1, -1)),
        ((0, 6), (0, 2, 3)),
        ((0, 6), (-1, 3)),
    ],
)
def test_reshape(shape, target, constants):
    check_exact("Reshape", [random(shape), ints(*target)], constants=constants)


def test_reshape_allows_zero():
    check_exact("Reshape", [random((0, 3, 4)), ints(3, 4, 0)], constants=[1], allowzero=1)


def test_reshape_infers_a_size_beside_an_empty_batch():
    expected = np.zeros((0, 3, 2), np.float32)
    check("Reshape", [random((0, 6)), ints(0, -1, 2)], constants=[1], expected=expected)


@pytest.mark.parametrize("constants", [[], [1]])
@pytest.mark.parametrize("guise", ["static", "symbolic"])
@pytest.mark.parametrize(
    ("target", "message"),
    [
        ((5, 5), r"cannot reshape \[4, 3, 2\] to \[5, 5\]"),
        ((5, -1), r"cannot reshape \[4, 3, 2\] to \[5, -1\]"),
        ((2**62, 2**62), "cannot reshape"),
        ((2**62, 2**62, -1), "cannot reshape"),
        ((-1, -1), "at most one -1"),
        ((-2, -12), "expected sizes"),
        ((4, 3, 2, 0), "copies dimension 3"),
    ],
)
def test_reshape_refuses(target, message, guise, constants):
    with pytest.raises(ValueError, match=message):
        run("Reshape", [X, ints(*target)], constants=constants, guise=guise)


def test_reshape_refuses_a_wildcard_that_any_size_would_fill():
    with pytest.raises(ValueError, match="cannot reshape"):
        run("Reshape", [random((3, 2)), ints(0, -1)], allowzero=1)


def test_a_rank_past_the_limit_is_unsupported():
    with pytest.raises(NotImplementedError, match="rank 9; the limit is 8"):
        run("Reshape", [X, ints(24, *[1] * 8)])
    with pytest.raises(NotImplementedError, match="rank 9; the limit is 8"):
        run("Unsqueeze", [X, ints(*range(6))])


@pytest.mark.parametrize("axis", [None, 0, 1, 2, 3, -1, -3])
def test_flatten(axis):
    check_exact("Flatten", [X], axis=axis)


@pytest.mark.parametrize("axes", [(1,), (-1, 1), (3,)])
def test_squeeze(axes):
    x = random((4, 1, 3, 1))
    check_exact("Squeeze", [x], opset=11, axes=axes)
    check_exact("Squeeze", [x, ints(*axes)], constants=[1])
    check_exact("Squeeze", [x, ints(*axes)])


@pytest.mark.parametrize("shape", [(4, 1, 3), (1, 3), (1, 1), ()])
@pytest.mark.parametrize("opset", [7, 13])
def test_squeeze_without_axes(shape, opset):
    check_exact("Squeeze", [random(shape)], opset=opset)


def test_squeeze_with_an_empty_list_of_axes():
    x = random((3, 1, 2, 1))
    check_exact("Squeeze", [x], opset=11, axes=[], expected=x.squeeze())
    check_exact("Squeeze", [x, ints()], constants=[1], expected=x.squeeze())
    check_exact("Squeeze", [x, ints()])


@pytest.mark.parametrize("axes", [(0,), (3,), (4, -4), (2, 0, 1)])
def test_unsqueeze(axes):
    check_exact("Unsqueeze", [X], opset=11, axes=axes)
    check_exact("Unsqueeze", [X, ints(*axes)], constants=[1])
    check_exact("Unsqueeze", [X, ints(*axes)])


@pytest.mark.parametrize("guise", ["static", "batch"])
@pytest.mark.parametrize(
    ("op", "axes", "message"),
    [
        ("Squeeze", (0,), r"cannot squeeze axis 0 of \[4, 3, 2\]"),
        ("Squeeze", (3,), "axis 3 does not exist"),
        ("Unsqueeze", (1, -4), "name axis 1 twice"),
        ("Unsqueeze", (4,), "axis 4 does not exist"),
    ],
)
def test_bad_axes_are_refused(op, axes, message, guise):
    with pytest.raises(ValueError, match=message):
        run(op, [X, ints(*axes)], constants=[1], guise=guise)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_dropout_keeps_everything(dtype):
    x = random((5, 4000), dtype)
    inputs = [x, np.float32(0.5), np.bool_(False)]
    check_exact(
        "Dropout", inputs, opset=22, outputs=2, seed=1, expected=[x, np.ones(x.shape, bool)]
    )


@pytest.mark.parametrize(("opset", "mask_dtype"), [(7, np.float32), (10, bool)])
def test_old_dropout(opset, mask_dtype):
    expected = [X, np.ones(X.shape, mask_dtype)]
    check_exact("Dropout", [X], opset=opset, outputs=2, ratio=0.2, expected=expected)


def test_dropout_refuses_to_train():
    check_exact("Dropout", [X, np.float32(0), np.bool_(True)], outputs=2)
    with pytest.raises(NotImplementedError, match="training_mode is true"):
        run("Dropout", [X, None, np.bool_(True)])
