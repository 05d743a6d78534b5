"""The quantised operators. Their results are exact."""

import numpy as np
import pytest

from harness import check_exact, random, run, run_reference
from quantised import BYTES, F, integers, scales

SPREADS = [
    ((), {}),
    ((1,), {}),
    ((7,), {}),
    ((3,), {"axis": -3}),
    ((3, 3, 4), {"block_size": 3}),
    ((3, 7, 2), {"axis": -1, "block_size": 2}),
]


@pytest.mark.parametrize(("shape", "how"), SPREADS)
@pytest.mark.parametrize("dtype", [*BYTES, np.uint16, np.int16])
def test_there_and_back(dtype, shape, how):
    quantization = [scales(shape), integers(shape, dtype)]
    (y,) = check_exact("QuantizeLinear", [random((3, 7, 4)), *quantization], **how)
    check_exact("DequantizeLinear", [y, *quantization], **how)


def test_ties_go_to_even_before_the_zero_is_added():
    x = np.array([-np.inf, -1.5, -0.5, 0.5, 1.5, 2.5, 1e30], F)
    expected = np.array([0, 1, 3, 3, 5, 5, 255], np.uint8)
    check_exact("QuantizeLinear", [x, F(1), np.uint8(3)], expected=expected)


def test_dequantize_int32():
    check_exact("DequantizeLinear", [integers((3, 4), np.int32), scales(4)])


@pytest.mark.parametrize("x", [random((3, 50)), abs(random(9)), -abs(random(9)), np.zeros(3, F)])
def test_dynamic_quantize(x):
    check_exact("DynamicQuantizeLinear", [x], outputs=3)


@pytest.mark.parametrize("depth", [0, 7, 256, 700, 17000])
@pytest.mark.parametrize("dtype", BYTES)
def test_matmul_integer(dtype, depth):
    a, b = integers((2, 3, depth), np.uint8), integers((depth, 4), dtype, 1)
    a_zero, b_zero = integers(3, np.uint8, 2), integers(4, dtype, 3)
    expected = (a.astype(np.int32) - a_zero[:, None]) @ (b.astype(np.int32) - b_zero)
    check_exact("MatMulInteger", [a, b, a_zero, b_zero], constants=[1, 3], expected=expected)


def test_sums_beyond_float32_are_exact():
    a, b = np.full((1, 1001), 255, np.uint8), np.full((1001, 1), 255, np.uint8)
    check_exact("MatMulInteger", [a, b], constants=[1], expected=np.int32([[1001 * 255 * 255]]))


def test_conv_integer():
    inputs = [integers((2, 4, 5, 6), np.uint8), integers((6, 2, 3, 3), np.uint8, 1)]
    check_exact("ConvInteger", [*inputs, np.uint8(7), np.uint8(99)], group=2, pads=[1, 0, 2, 1])


@pytest.mark.parametrize("columns", [(), (4,)])
@pytest.mark.parametrize("dtype", BYTES)
def test_qlinear_matmul(dtype, columns):
    a = [integers((2, 3, 9), dtype), scales(()), dtype(3)]
    b = [integers((9, 4), dtype, 1), scales(columns), integers(columns, dtype)]
    check_exact("QLinearMatMul", [*a, *b, F(0.2), dtype(100)], expected=run_reference)


def test_a_product_of_float16_scales_does_not_vanish():
    scale, zero = np.float16(2**-14), np.uint8(0)
    x = np.full((1, 1), 255, np.uint8)
    inputs = [x, scale, zero, x, scale, zero, np.float16(2**-19), zero]
    check_exact("QLinearMatMul", inputs, expected=np.uint8([[127]]))


@pytest.mark.parametrize("filters", [(), (6,)])
def test_qlinear_conv(filters):
    x = [integers((2, 4, 5, 6), np.uint8), scales(()), np.uint8(120)]
    weights = [
        integers((6, 4, 3, 2), np.uint8, 1),
        scales(filters),
        np.full(filters, 128, np.uint8),
    ]
    bias = integers(6, np.int16).astype(np.int32)
    check_exact("QLinearConv", [*x, *weights, F(0.3), np.uint8(100), bias], pads=[1] * 4)


def test_refusals():
    with pytest.raises(ValueError, match=r"input 1 has shape \[4\]; expected \[3\]"):
        run("QuantizeLinear", [random((2, 3)), scales(4)])
    with pytest.raises(NotImplementedError, match="output_dtype"):
        run("QuantizeLinear", [random((2, 3)), F(1)], output_dtype=17)
