"""ONNX Runtime's quantised operators, against it.

On AVX2 its products of unsigned by signed bytes saturate, so signed weights here are small.
"""

import numpy as np
import pytest

from harness import check, load, node_model, random, run, run_oracle
from quantised import BYTES, F, assert_nearly_all_equal, integers, scales

MICROSOFT = {"domain": "com.microsoft"}


def weights(shape, dtype):
    return integers(shape, dtype, 1) // (2 if dtype == np.int8 else 1)


def kinds(op, inputs, constants, **attributes):
    model = load(node_model(op, inputs, constants=constants, **MICROSOFT, **attributes))
    return set(model.info()["operators"]["optimised"]) - {"FlipSign", "Transpose", "Reshape"}


def check_bytes(op, inputs, variables, **attributes):
    constants = set(range(len(inputs))) - set(variables)
    model = node_model(op, inputs, constants=constants, **MICROSOFT, **attributes)
    given = {f"x{i}": inputs[i] for i in variables}
    assert_nearly_all_equal(load(model).run(given)["y0"], run_oracle(model, given)[0])
    return kinds(op, inputs, constants, **attributes)


@pytest.mark.parametrize("columns", [(1,), (20,)])
@pytest.mark.parametrize("dtype", BYTES)
def test_products_that_give_floats(dtype, columns):
    b, b_scale, b_zero = weights((33, 20), dtype), scales(columns), weights(columns, dtype)
    inputs = [random((2, 5, 33)), b, b_scale, b_zero, random(20)]
    for constants in range(1, 5), ():
        check("DynamicQuantizeMatMul", inputs, constants=constants, atol=1e-4, **MICROSOFT)
    check("DynamicQuantizeMatMul", inputs[:3], constants=[1, 2], atol=1e-4, **MICROSOFT)
    assert kinds("DynamicQuantizeMatMul", inputs, range(1, 5)) == {"QuantizeWhole", "IntegerDense"}

    a = integers((2, 5, 33), np.uint8)
    inputs = [a, b, F([0.02]), b_scale, np.uint8([100]), b_zero, random(20)]
    check("MatMulIntegerToFloat", inputs, constants=[1, 3, 5, 6], atol=1e-4, **MICROSOFT)
    assert "IntegerDense" in kinds("MatMulIntegerToFloat", inputs, [1, 3, 5, 6])


@pytest.mark.parametrize("unidirectional", [0, 1])
@pytest.mark.parametrize("mask", [None, np.int32([5, 3]), np.int32([[1] * 5, [1, 1, 0, 0, 0]])])
def test_qattention(mask, unidirectional):
    x, w = integers((2, 5, 16), np.uint8), weights((16, 48), np.int8)
    inputs = [x, w, random(48), F(0.004), scales(48), mask, np.uint8(128), np.zeros(48, np.int8)]
    settings = {"num_heads": 2, "unidirectional": unidirectional}
    check("QAttention", inputs, constants=[1, 2, 4, 7], atol=1e-4, **settings, **MICROSOFT)
    assert "IntegerDense" in kinds("QAttention", inputs, [1, 2, 4, 7], **settings)


def test_qattention_with_a_past():
    x, w = integers((2, 1, 16), np.uint8), weights((16, 48), np.int8)
    inputs = [x, w, random(48), F(0.004), F(0.01), None, None, None, random((2, 2, 2, 3, 8))]
    check("QAttention", inputs, outputs=2, atol=1e-4, num_heads=2, unidirectional=1, **MICROSOFT)


@pytest.mark.parametrize("has_segments", [False, True])
def test_qembed_layer_normalization(has_segments):
    ids, mask = np.int32([[3, 499, 0], [7, 1, 1]]), np.int32([[1, 1, 1], [1, 1, 0]])
    shapes = [(500, 32), (9, 32), (2, 32) if has_segments else None, 32, 32]
    tables = [shape and integers(shape, np.uint8, i) for i, shape in enumerate(shapes)]
    table_scales = [shape and F(0.01 + i / 300) for i, shape in enumerate(shapes)]
    zeros = [shape and np.uint8(100 + i) for i, shape in enumerate(shapes)]
    inputs = [ids, ids % 2 if has_segments else None, *tables, mask, *table_scales, *zeros]

    constants = set(range(2, len(inputs))) - {7}
    op = "QEmbedLayerNormalization"
    check(op, inputs, constants=constants, outputs=2, atol=1e-5, **MICROSOFT)
    assert "Dequantize" in kinds(op, inputs, constants)


@pytest.mark.parametrize("transposed", [0, 1])
@pytest.mark.parametrize("dtype", BYTES)
def test_qgemm(dtype, transposed):
    b = weights((20, 33) if transposed else (33, 20), np.int8)
    c = integers(20, np.int16).astype(np.int32)
    inputs = [integers((9, 33), dtype), F(0.02), dtype(99), b, scales(20), np.zeros(20, np.int8), c]
    settings = {"transB": transposed, "alpha": 0.5}
    check("QGemm", inputs, constants=range(1, 7), atol=1e-4, **settings, **MICROSOFT)
    assert check_bytes("QGemm", [*inputs, F(0.3), dtype(60)], [0], **settings) == {"IntegerDense"}


@pytest.mark.parametrize("result", [[F(0.3)], [None, np.uint8(60)]])
def test_qgemm_needs_both_scale_and_zero_of_its_result(result):
    operand = [integers((3, 3), np.uint8), F(0.02), np.uint8(99)]
    with pytest.raises(ValueError, match="one of y_scale and y_zero_point"):
        run("QGemm", [*operand, *operand, None, *result], **MICROSOFT)


@pytest.mark.parametrize("dtype", BYTES)
def test_qlinear_arithmetic(dtype):
    a = [integers((4, 70), dtype), F(0.0213), dtype(99)]
    b = [integers((4, 70), dtype, 1), F(0.0377), dtype(120)]
    y = [F(0.0591), dtype(100)]
    assert check_bytes("QLinearAdd", [*a, *b, *y], [0, 3]) == {"IntegerAdd"}
    check_bytes("QLinearAdd", [*a, b[0][0], *b[1:], *y], [0])
    check_bytes("QLinearMul", [*a, *b, *y], [0, 3])


@pytest.mark.parametrize("channels_last", [0, 1])
@pytest.mark.parametrize("dtype", BYTES)
def test_qlinear_global_average_pool(dtype, channels_last):
    x = integers((9, 3, 3, 40) if channels_last else (9, 40, 3, 3), dtype)
    inputs = [x, F(0.0213), dtype(99), F(0.0177), dtype(80)]
    found = check_bytes("QLinearGlobalAveragePool", inputs, [0], channels_last=channels_last)
    assert found == {"IntegerMean", "Quantize"}
