"""Functions of one number."""

import numpy as np
import pytest

from harness import FLOATS, INTEGERS, SIGNED, check, random, run

FUNCTIONS = {
    "Neg": np.negative,
    "Abs": np.abs,
    "Sign": np.sign,
    "Floor": np.floor,
    "Ceil": np.ceil,
    "Round": np.rint,
    "Reciprocal": np.reciprocal,
    "Sqrt": np.sqrt,
    "Log": np.log,
    "Log1p": np.log1p,
    "Expm1": np.expm1,
    "Sin": np.sin,
    "Cos": np.cos,
    "Tan": np.tan,
    "Asin": np.arcsin,
    "Acos": np.arccos,
    "Atan": np.arctan,
    "Sinh": np.sinh,
    "Cosh": np.cosh,
    "Asinh": np.arcsinh,
    "Acosh": np.arccosh,
    "Atanh": np.arctanh,
}


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("op", FUNCTIONS)
def test_floats(op, dtype):
    special = [0.0, -0.0, 1e-3, 1000, -1000, np.inf, -np.inf, np.nan]
    x = np.concatenate([special, np.arange(-3, 3, 0.25), 2 * random(600, float)]).astype(dtype)
    with np.errstate(all="ignore"):
        expected = FUNCTIONS[op](x.astype(float)).astype(dtype)
    check(op, [x], opset=29, expected=expected, atol=0, guises=["batch"])


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
@pytest.mark.parametrize("constants", [[], [0]])
def test_signs_of_integers(dtype, constants):
    limits = np.iinfo(dtype)
    x = np.array([limits.min, limits.min + 1, limits.max, 0, 1, 5], dtype)
    for op in ["Abs", "Sign", "Neg"] if dtype in SIGNED else ["Abs", "Sign"]:
        check(op, [x], constants=constants, expected=FUNCTIONS[op](x))


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("shape", [(), (1, 1), (0,), (3, 0, 2), (5, 7, 1001)])
def test_shapes(shape, dtype):
    check("Cos", [random(shape, dtype)], opset=7)


@pytest.mark.parametrize(("op", "dtype"), [("Sqrt", "int32"), ("Neg", "uint8"), ("Abs", "bool")])
def test_other_types_are_refused(op, dtype):
    with pytest.raises(ValueError, match=f"input 0 is {dtype}; expected float32"):
        run(op, [random(2, dtype)])
