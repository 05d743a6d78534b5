"""Transpose, DepthToSpace and SpaceToDepth."""

import itertools

import numpy as np
import pytest

from harness import DTYPES, check_exact, random, run, run_reference


@pytest.mark.parametrize("perm", list(itertools.permutations(range(4))), ids=str)
def test_every_permutation(perm):
    check_exact("Transpose", [random((5, 21, 12, 33))], perm=perm)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_type(dtype):
    x = random((3, 130, 70, 2), dtype)
    check_exact("Transpose", [x], perm=[0, 2, 1, 3])
    check_exact("Transpose", [x], perm=[0, 3, 2, 1])


@pytest.mark.parametrize("shape", [(), (5,), (3, 0, 2), (2, 3, 2, 3, 2, 3, 2, 3), (1000, 3)])
def test_axes_are_reversed_by_default(shape):
    check_exact("Transpose", [random(shape)], opset=7)


def test_bits_are_moved_not_numbers():
    bits = np.random.default_rng(0).integers(0, 2**32, (100, 100), np.uint32)
    (y,) = run("Transpose", [bits.view(np.float32)])
    np.testing.assert_array_equal(y.view(np.uint32), bits.T)


@pytest.mark.parametrize(
    ("perm", "message"),
    [([0, 1], "perm has length 2; expected 3"), ([0, 1, 1], "twice"), ([0, 1, 3], "axis 3")],
)
def test_a_bad_permutation_is_refused(perm, message):
    with pytest.raises(ValueError, match=message):
        run("Transpose", [random((2, 3, 4))], perm=perm)


@pytest.mark.parametrize("dtype", [np.float32, np.uint8, np.int64])
@pytest.mark.parametrize("mode", ["DCR", "CRD"])
@pytest.mark.parametrize("side", [1, 2, 3])
def test_depth_and_space_undo_each_other(side, mode, dtype):
    x = random((3, 36, 17, 19), dtype)
    keywords = {"opset": 28, "blocksize": side, "mode": mode, "expected": run_reference}
    (image,) = check_exact("DepthToSpace", [x], **keywords)
    (back,) = check_exact("SpaceToDepth", [image], **keywords)
    np.testing.assert_array_equal(back, x)


@pytest.mark.parametrize("op", ["DepthToSpace", "SpaceToDepth"])
def test_blocks_without_a_mode(op):
    check_exact(op, [random((3, 8, 4, 6))], opset=7, blocksize=2)


@pytest.mark.parametrize("op", ["DepthToSpace", "SpaceToDepth"])
@pytest.mark.parametrize(
    ("shape", "side", "message"),
    [
        ((1, 6, 4, 5), 2, "is not a multiple of"),
        ((4, 4, 4), 2, "expected rank 4"),
        ((1, 4, 4, 4), 0, '"blocksize" is 0'),
        ((1, 4, 4, 4), None, '"blocksize" is missing'),
    ],
)
def test_bad_blocks_are_refused(op, shape, side, message):
    with pytest.raises(ValueError, match=message):
        run(op, [random(shape)], blocksize=side, guise="symbolic")


@pytest.mark.parametrize("dtype", [np.float32, np.uint8])
@pytest.mark.parametrize("pixels", [2, 4, 5, 257, 7001])
def test_three_planes_become_pixels(pixels, dtype):
    x = random((2, 3, pixels), dtype)
    check_exact("Transpose", [x], perm=[0, 2, 1], expected=x.transpose(0, 2, 1))
