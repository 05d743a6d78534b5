"""Activation functions, and Clip."""

import math

import ml_dtypes
import numpy as np
import pytest

from harness import BFLOAT16, FLOATS, INTEGERS, NUMBERS, SIGNED, check, random, run

erf = np.vectorize(math.erf)


def sigmoid(x):
    return np.exp(-np.logaddexp(0, -x))


def gelu_tanh(x):
    return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


# Each attribute is exact in float32, so the formulas hold to the precision of float64.
CURVES = [
    ("Relu", {}, lambda x: np.maximum(x, 0)),
    ("LeakyRelu", {"alpha": 1.5}, lambda x: np.where(x < 0, 1.5 * x, x)),
    ("Sigmoid", {}, sigmoid),
    ("Tanh", {}, np.tanh),
    ("HardSigmoid", {"alpha": 0.25, "beta": 0.75}, lambda x: np.clip(x / 4 + 0.75, 0, 1)),
    ("HardSwish", {}, lambda x: x * np.clip(x * np.float32(1 / 6) + 0.5, 0, 1)),
    ("Gelu", {}, lambda x: x / 2 * (1 + erf(x / math.sqrt(2)))),
    ("Gelu", {"approximate": "tanh"}, gelu_tanh),
    ("Swish", {}, lambda x: x * sigmoid(x)),
    ("Swish", {"alpha": 1.75}, lambda x: x * sigmoid(1.75 * x)),
    ("Exp", {}, np.exp),
    ("Erf", {}, erf),
    ("Elu", {"alpha": 2.0}, lambda x: np.where(x < 0, 2 * np.expm1(x), x)),
    ("Selu", {"alpha": 2.0, "gamma": 3.0}, lambda x: 3 * np.where(x < 0, 2 * np.expm1(x), x)),
    ("Celu", {"alpha": 2.0}, lambda x: np.where(x < 0, 2 * np.expm1(x / 2), x)),
    ("Softplus", {}, lambda x: np.logaddexp(0, x)),
    ("Softsign", {}, lambda x: x / (1 + abs(x))),
    ("Mish", {}, lambda x: x * np.tanh(np.logaddexp(0, x))),
    ("ThresholdedRelu", {"alpha": 0.5}, lambda x: np.where(x > 0.5, x, 0)),
    (
        "Shrink",
        {"lambd": 1.0, "bias": 0.25},
        lambda x: np.where(abs(x) > 1, x - np.sign(x) / 4, 0),
    ),
]


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize(("op", "attributes", "formula"), CURVES, ids=[c[0] for c in CURVES])
def test_against_the_formula(op, attributes, formula, dtype):
    special = [0, 0.5, 1, -1, 30, -30, 1000, -1000, np.nan]
    x = np.concatenate([special, 3 * random(600, float)]).astype(dtype)
    with np.errstate(all="ignore"):
        expected = formula(x.astype(float)).astype(dtype)
    check(op, [x], opset=28, expected=expected, guises=["batch"], **attributes)


@pytest.mark.parametrize("op", sorted({curve[0] for curve in CURVES}))
def test_default_attributes(op):
    check(op, [3 * random((5, 7001))], opset=24)


@pytest.mark.parametrize("dtype", SIGNED, ids=str)
def test_relu_of_integers(dtype):
    limits = np.iinfo(dtype)
    x = np.array([limits.min, -1, 0, 1, limits.max - 1], dtype)
    check("Relu", [x], expected=np.maximum(x, 0))


def test_curves_that_allow_integers():
    check("Shrink", [random(50, "int16")], lambd=20.0, bias=3.0)
    check("Erf", [np.int32([-9, -1, 0, 2, 9])], opset=9, expected=np.int32([-1, 0, 0, 0, 1]))


@pytest.mark.parametrize("bounds", [{}, {"min": -0.5}, {"max": 0.5}, {"min": 0.0, "max": 6.0}])
def test_clip_with_attributes(bounds):
    x = np.append(4 * random(99), np.float32([np.inf, -np.inf]))
    check("Clip", [x], opset=10, **bounds)


@pytest.mark.parametrize("dtype", NUMBERS, ids=str)
@pytest.mark.parametrize("bounds", [(1, 50), (None, 1), (1, None), (None, None), (9, 1)], ids=str)
def test_clip_with_inputs(bounds, dtype):
    x = (random((3, 300), dtype) * np.array(2, dtype)).astype(dtype)
    least, most = (None if bound is None else np.array(bound, dtype) for bound in bounds)
    expected = x if least is None else np.maximum(x, least)
    expected = expected if most is None else np.minimum(expected, most)
    for constants in [[], [1, 2]]:
        check("Clip", [x, least, most], constants=constants, expected=expected, guises=["batch"])


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_clip_is_exact_at_the_ends_of_a_type(dtype):
    limits = np.iinfo(dtype)
    x = np.array([limits.min, 3, limits.max], dtype)
    least, most = np.array(limits.min + 1, dtype), np.array(limits.max - 1, dtype)
    check("Clip", [x, least, most], expected=np.array([least, 3, most], dtype))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_clip_keeps_nan_and_defaults_to_the_largest_finite_values(dtype):
    largest = (ml_dtypes if dtype == BFLOAT16 else np).finfo(dtype).max
    x = np.array([np.inf, -np.inf, np.nan], dtype)
    check("Clip", [x], expected=np.array([largest, -largest, np.nan], dtype), rtol=0)


def test_refusals():
    with pytest.raises(ValueError, match=r"input 2 has shape \[3\]; expected a scalar"):
        run("Clip", [random(3), None, random(3)])
    with pytest.raises(ValueError, match="input 1 is float64; expected float32"):
        run("Clip", [random(3), np.float64(0)])
    with pytest.raises(NotImplementedError, match="expected one of none, tanh"):
        run("Gelu", [random(3)], approximate="fast")
    with pytest.raises(ValueError, match="input 0 is int32"):
        run("Sigmoid", [random(3, "int32")])
