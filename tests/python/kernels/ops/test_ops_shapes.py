"""Shape, Size, ConstantOfShape, Range and EyeLike."""

import numpy as np
import pytest
from onnx import TensorProto, helper

from harness import BFLOAT16, DTYPES, check, check_exact, ints, random, run


@pytest.mark.parametrize("shape", [(), (3,), (4, 0, 2), (4, 3, 2)])
def test_shape_and_size(shape):
    check("Shape", [random(shape)], opset=7)
    check("Size", [random(shape)])


@pytest.mark.parametrize(
    ("start", "end"), [(1, None), (None, -1), (-2, 9), (-9, 1), (2, 1), (-(2**63), 2**63 - 1)]
)
def test_part_of_a_shape(start, end):
    x = random((4, 3, 2))
    check("Shape", [x], start=start, end=end, expected=ints(*x.shape[start:end]))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("shape", [(2, 3), (7, 5001)])
def test_constant_of_shape(shape, dtype):
    value = np.array([3], dtype)
    check_exact("ConstantOfShape", [ints(*shape)], value=value, expected=np.full(shape, 3, dtype))


@pytest.mark.parametrize("constants", [[], [0]])
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_constant_of_shape_is_a_float_zero_by_default(shape, constants):
    check_exact("ConstantOfShape", [ints(*shape)], opset=9, constants=constants)


def test_constant_of_shape_refuses():
    with pytest.raises(ValueError, match=r"shape is \[2, -3\]; expected no negative"):
        run("ConstantOfShape", [ints(2, -3)])
    with pytest.raises(ValueError, match="has 2 elements; expected 1"):
        run("ConstantOfShape", [ints(2)], value=ints(1, 2))
    with pytest.raises(NotImplementedError, match="past the limit"):
        run("ConstantOfShape", [ints(2**40, 2**40)])


def scalars(dtype, *values):
    return [np.array(value, dtype) for value in values]


@pytest.mark.parametrize("dtype", ["int16", "int32", "int64", "float32", "float64"])
@pytest.mark.parametrize(
    "bounds", [(0, 5, 1), (3, 10, 3), (10, -4, -3), (5, 5, 1), (5, 0, 2), (-16000, 16000, 1)]
)
def test_range(bounds, dtype):
    check_exact("Range", scalars(dtype, *bounds), guises=["static"])
    check_exact("Range", scalars(dtype, *bounds), constants=[0, 2], guises=["static"])


@pytest.mark.parametrize("dtype", [np.float16, BFLOAT16, np.float32], ids=str)
def test_a_range_of_floats_gathers_no_error(dtype):
    start, limit, delta = bounds = scalars(dtype, 1, 3000, 0.1)
    expected = np.arange(float(start), float(limit), float(delta)).astype(dtype)
    check("Range", bounds, opset=27, stash_type=1, expected=expected)


@pytest.mark.parametrize(
    ("bounds", "message"),
    [
        (scalars(np.int64, 0, 5, 0), "delta is 0"),
        (scalars(np.float32, 0, 5, 0), "delta is 0"),
        (scalars(np.float32, 0, np.inf, 1), "no length"),
        (scalars(np.float32, np.nan, 5, 1), "no length"),
        (scalars(np.int64, -(2**63), 2**63 - 1, 1), "no length"),
        (scalars(np.int64, 0, [5, 6], 1), "expected one element"),
        (scalars(np.int64, 0, [], 1), "expected one element"),
        ([np.int32(0), np.int64(5), np.int32(1)], "input 1 is int64; expected int32"),
    ],
)
def test_range_refuses(bounds, message):
    with pytest.raises(ValueError, match=message):
        run("Range", bounds)


@pytest.mark.parametrize("k", [None, 1, -2, 500, -500])
@pytest.mark.parametrize("shape", [(4, 6), (300, 170), (0, 3)])
def test_eye_like(shape, k):
    check_exact("EyeLike", [random(shape)], k=k)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_eye_like_in_another_type(dtype):
    to = helper.np_dtype_to_tensor_dtype(dtype)
    check_exact(
        "EyeLike", [random((3, 4))], opset=22, dtype=to, expected=np.eye(3, 4).astype(dtype)
    )


def test_eye_like_refuses():
    with pytest.raises(ValueError, match="expected rank 2"):
        run("EyeLike", [random((2, 2, 2))])
    with pytest.raises(NotImplementedError, match="output 0 is string"):
        run("EyeLike", [random((2, 2))], dtype=TensorProto.STRING)
