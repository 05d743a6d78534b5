"""Cast and CastLike."""

import numpy as np
import pytest
from onnx import TensorProto
from onnx.helper import np_dtype_to_tensor_dtype as code_of

from harness import BFLOAT16, DTYPES, INTEGERS, check, check_graph, node, random, run


def check_casts(x, dtypes, constant=False):
    """One model casts to all the types. NumPy says what is right."""
    names = [dtype.name for dtype in dtypes]
    nodes = [node("Cast", "x", dtype.name, to=code_of(dtype)) for dtype in dtypes]
    inputs, constants = ({}, {"x": x}) if constant else ({"x": x}, {})
    with np.errstate(over="ignore"):
        expected = [x.astype(dtype) for dtype in dtypes]
    check_graph(nodes, inputs, names, constants, expected=expected, rtol=0, atol=0)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_pair_of_types(dtype):
    check_casts(np.linspace(0, 127, 600).reshape(2, 300).astype(dtype), DTYPES)


@pytest.mark.parametrize("constant", [False, True])
@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_integers_wrap(dtype, constant):
    limits = np.iinfo(dtype)
    x = np.array([limits.min, limits.max, limits.max // 2 + 1, 0, 1], dtype)
    check_casts(x, [*INTEGERS, np.dtype(bool), np.dtype("float32")], constant)


def test_floats_round_to_even():
    halfway = [1 + 2**-11, 1 + 3 * 2**-11, 1 + 2**-8, 1 + 3 * 2**-8, 2**-25, 3 * 2**-25]
    x = np.float32([*halfway, 65519, 65520, 3.4e38, np.inf, -np.inf, np.nan, -0.0])
    check_casts(x, [np.dtype("float16"), BFLOAT16, np.dtype("float64"), np.dtype(bool)])


def test_floats_truncate_and_never_trap():
    x = np.float32([-2.9, -0.5, 2.9, 1e30, -1e30, np.inf, np.nan])
    limits = np.iinfo(np.int64)
    expected = np.int64([-2, 0, 2, limits.max, limits.min, limits.max, 0])
    check("Cast", [x], to=TensorProto.INT64, expected=expected)


@pytest.mark.parametrize("shape", [(), (0, 3), (7, 5001)])
def test_casts_that_can_work_in_place(shape):
    nodes = [
        node("Neg", "x", "a"),
        node("Cast", "a", "b", to=TensorProto.FLOAT),
        node("Cast", "b", "c", to=TensorProto.FLOAT),
        node("Cast", "c", "y", to=TensorProto.INT8),
    ]
    check_graph(nodes, {"x": random(shape, "int32")}, ["y"])


@pytest.mark.parametrize("other_shape", [(), (0,), (4, 7), (9,)])
@pytest.mark.parametrize("constants", [[], [0], [1]])
def test_cast_like(other_shape, constants):
    inputs = [random((4, 3)) * 50, random(other_shape, "int16")]
    check("CastLike", inputs, constants=constants, expected=inputs[0].astype("int16"))


@pytest.mark.parametrize("to", [TensorProto.COMPLEX64, TensorProto.FLOAT8E5M2, 0, -1, 2**32 + 1])
def test_other_types_are_refused(to):
    with pytest.raises(NotImplementedError, match=f"type {to}; expected float32"):
        run("Cast", [random(2)], to=to)
