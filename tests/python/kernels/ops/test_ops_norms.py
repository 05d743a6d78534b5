"""Layer, RMS, instance and group normalization."""

import numpy as np
import pytest
from onnx import TensorProto

from harness import BFLOAT16, FLOATS, check, check_graph, node, random, run

EPSILON = 2.0**-10


def standardize(x, first_axis, centred=True):
    x = x.astype(float)
    axes = tuple(range(first_axis % x.ndim, x.ndim))
    mean = x.mean(axes, keepdims=True) * centred
    inverse = 1 / np.sqrt(((x - mean) ** 2).mean(axes, keepdims=True) + EPSILON)
    return (x - mean) * inverse, mean, inverse


def operands(shape, affine_shape, dtype=np.float32):
    return [random(shape, dtype), random(affine_shape, dtype, 1), random(affine_shape, dtype, 2)]


@pytest.mark.parametrize("axis", [0, 1, 2, -1])
@pytest.mark.parametrize("constants", [[], [1, 2]])
def test_layer_and_rms_axes(axis, constants):
    shape = (6, 9, 385)
    x, scale, bias = operands(shape, shape[axis:])
    check("LayerNormalization", [x, scale, bias], constants=constants, outputs=3, axis=axis)
    check("LayerNormalization", [x, scale], constants=constants, axis=axis, epsilon=0.5)
    check("RMSNormalization", [x, scale], opset=23, constants=constants, axis=axis)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("affine_shape", [(5, 33), (), (33,), (5, 1), (4, 1, 33), (4, 5, 33)])
def test_layer_types_and_broadcasts(affine_shape, dtype):
    x, scale, bias = inputs = operands((4, 5, 33), affine_shape, dtype)
    standard, *moments = standardize(x, 1)
    y = (standard * scale.astype(float) + bias.astype(float)).astype(dtype)
    check("LayerNormalization", inputs, axis=1, epsilon=EPSILON, expected=y)

    expected = [y, *(moment.astype(np.float32) for moment in moments)]
    attributes = {"axis": 1, "epsilon": EPSILON, "expected": expected}
    check("LayerNormalization", inputs, constants=[1, 2], outputs=3, **attributes)


@pytest.mark.parametrize("scale_dtype", FLOATS, ids=str)
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_rms_has_the_type_of_its_scale(dtype, scale_dtype):
    x, scale = random((3, 4, 50), dtype), random((4, 1), scale_dtype, 1)
    y = (standardize(x, -1, centred=False)[0] * scale.astype(float)).astype(scale_dtype)
    check("RMSNormalization", [x, scale], opset=23, epsilon=EPSILON, expected=y)


def test_layer_norm_in_an_old_opset():
    check("LayerNormalization", operands((3, 20), 20), opset=11, constants=[1, 2])


def test_layer_norm_far_from_zero():
    x, scale, bias = operands((3, 768), 768)
    x += 100
    y = (standardize(x, -1)[0] * scale + bias).astype(np.float32)
    check("LayerNormalization", [x, scale, bias], epsilon=EPSILON, expected=y, atol=1e-4)


def test_moments_in_another_type_and_with_one_left_out():
    x, scale, _ = operands((3, 20), 20)
    standard, _, inverse = standardize(x, -1)
    attributes = {"epsilon": EPSILON, "stash_type": TensorProto.BFLOAT16}
    nodes = [node("LayerNormalization", "x scale", ["y", "", "inverse"], **attributes)]
    expected = [(standard * scale).astype(np.float32), inverse.astype(BFLOAT16)]
    check_graph(nodes, {"x": x}, ["y", "inverse"], {"scale": scale}, expected=expected)


def test_empty():
    check("LayerNormalization", operands((0, 4), 4), expected=random((0, 4)))
    check("InstanceNormalization", operands((2, 3, 0), 3), expected=random((2, 3, 0)))
    check("GroupNormalization", operands((2, 0, 3), 0), num_groups=2, expected=random((2, 0, 3)))

    nothing = np.full((2, 1), np.nan, np.float32)
    expected = [random((2, 0)), nothing, nothing]
    check("LayerNormalization", operands((2, 0), 0), outputs=3, expected=expected)


@pytest.mark.parametrize(
    ("op", "inputs"),
    [
        ("LayerNormalization", "t x x"),
        ("LayerNormalization", "x t x"),
        ("LayerNormalization", "x x t"),
        ("RMSNormalization", "x t"),
        ("RMSNormalization", "t t"),
    ],
)
def test_the_result_may_replace_any_input(op, inputs):
    nodes = [node("Sin", "x", "t"), node(op, inputs, "u"), node("Neg", "u", "y")]
    check_graph(nodes, {"x": random((1, 300))}, ["y"], opset=23)


@pytest.mark.parametrize("shape", [(2, 6, 7), (3, 6, 41, 43), (1, 6, 2, 3, 4)])
@pytest.mark.parametrize("constants", [[], [1, 2]])
def test_instances_and_groups(shape, constants):
    inputs = operands(shape, 6)
    check("InstanceNormalization", inputs, constants=constants, epsilon=0.01)
    for groups in [1, 2, 6]:
        check("GroupNormalization", inputs, constants=constants, num_groups=groups)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize(("opset", "length"), [(18, 3), (21, 12)])
@pytest.mark.parametrize("shape", [(2, 12), (2, 12, 5)])
def test_group_types_and_opsets(shape, opset, length, dtype):
    x, scale, bias = inputs = operands(shape, length, dtype)
    standard = standardize(x.reshape(2, 3, -1), 2)[0].reshape(2, length, -1)
    y = standard * scale.astype(float)[:, None] + bias.astype(float)[:, None]
    expected = y.reshape(shape).astype(dtype)
    check("GroupNormalization", inputs, opset, num_groups=3, epsilon=EPSILON, expected=expected)


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "message"),
    [
        ("LayerNormalization", operands((2, 3), 4), {}, r"broadcasts to \[2, 3\]"),
        ("LayerNormalization", operands((2, 3), 3), {"axis": 2}, "axis 2 does not exist"),
        ("LayerNormalization", [random(3), random(3, float)], {}, "input 1 is float64"),
        ("InstanceNormalization", operands((2, 3, 4), 4), {}, r"\[4\]; expected \[3\]"),
        ("InstanceNormalization", operands(3, 3), {}, "expected rank 2 to 8"),
        ("GroupNormalization", operands((2, 6, 4), 6), {"num_groups": 4}, "6 channels do not"),
        ("GroupNormalization", operands((2, 6, 4), 6), {"num_groups": 0}, "expected 1 or more"),
        ("GroupNormalization", operands((2, 6, 4), 6), {}, '"num_groups" is missing'),
    ],
)
def test_refusals(op, inputs, attributes, message):
    with pytest.raises(ValueError, match=message):
        run(op, inputs, **attributes)
