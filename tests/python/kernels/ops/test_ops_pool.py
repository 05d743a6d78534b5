"""The pools. In float32, and without indices, these test the channels-last ones."""

import numpy as np
import pytest

import leat
from harness import FLOATS, check, load, node_model, random, run_oracle
from windows import AUTO_PADS, random_window

OPSET = 22  # the first with bfloat16, and with today's rule for the last window under ceil_mode


def random_pool(seed, auto_pad="NOTSET"):
    image, attributes = random_window(seed, auto_pad)
    return random((3, (1, 5, 37)[seed // 3 % 3], *image)), attributes


@pytest.mark.parametrize("ceil_mode", [0, 1])
@pytest.mark.parametrize("seed", range(12))
def test_max_pool(seed, ceil_mode):
    x, attributes = random_pool(seed)
    check("MaxPool", [x], OPSET, ceil_mode=ceil_mode, **attributes)


@pytest.mark.parametrize("storage_order", [0, 1])
@pytest.mark.parametrize("seed", range(9))
def test_indices_name_the_first_of_equals(seed, storage_order):
    x, attributes = random_pool(seed)
    attributes |= {"storage_order": storage_order, "ceil_mode": seed % 2}
    check("MaxPool", [x.round()], OPSET, outputs=2, **attributes)


@pytest.mark.parametrize("count_include_pad", [0, 1])
@pytest.mark.parametrize("ceil_mode", [0, 1])
@pytest.mark.parametrize("seed", range(9))
def test_average_pool(seed, ceil_mode, count_include_pad):
    x, attributes = random_pool(seed)
    attributes |= {"ceil_mode": ceil_mode, "count_include_pad": count_include_pad}
    check("AveragePool", [x], OPSET, **attributes)


@pytest.mark.parametrize("auto_pad", AUTO_PADS)
@pytest.mark.parametrize("seed", range(6))
def test_auto_pad(seed, auto_pad):
    x, attributes = random_pool(seed, auto_pad)
    check("MaxPool", [x], OPSET, **attributes)
    check("AveragePool", [x], OPSET, count_include_pad=seed % 2, **attributes)


@pytest.mark.parametrize("op", ["MaxPool", "AveragePool"])
def test_the_oldest_opset_on_many_tiles(op):
    x = random((2, 64, 57, 56))
    check(op, [x], 7, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize(
    ("op", "reduce"), [("GlobalMaxPool", np.max), ("GlobalAveragePool", np.mean)]
)
@pytest.mark.parametrize("shape", [(3, 70, 7, 7), (2, 3, 50), (2, 2, 2, 3, 1, 4), (0, 3, 2, 2)])
def test_global_pools(shape, op, reduce, dtype):
    x = random(shape, dtype)
    expected = reduce(x.astype(np.float64), tuple(range(2, x.ndim)), keepdims=True)
    check(op, [x], OPSET, expected=expected.astype(dtype))


def test_the_average_of_a_large_image_keeps_its_digits():
    x = np.full((1, 2, 500, 500), 0.1, np.float32)
    check("GlobalAveragePool", [x], expected=x[..., :1, :1], rtol=2e-5, atol=0)


@pytest.mark.parametrize(
    ("op", "dtype"),
    [(op, dtype) for op in ("MaxPool", "AveragePool") for dtype in FLOATS[1:]]
    + [("MaxPool", np.dtype(name)) for name in ("int8", "uint8")],
    ids=str,
)
def test_other_types(op, dtype):
    # Sums of multiples of 12 divide exactly by any count of taps, so float32 can be the oracle.
    x = (12 * (random((2, 3, 9, 8), np.int8) // 12)).astype(dtype)
    attributes = {"kernel_shape": [3, 2], "pads": [1, 1, 2, 0], "strides": [2, 3], "ceil_mode": 1}
    model = node_model(op, [x.astype(np.float32)], OPSET, constants=[0], **attributes)
    check(op, [x], OPSET, expected=run_oracle(model, {})[0].astype(dtype), **attributes)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_maximum_keeps_nan_and_skips_the_padding(dtype):
    x = np.array([[[-1, np.nan, -3, -np.inf, -np.inf]]], dtype)
    expected = np.array([[[-np.inf, -1, np.nan, np.nan, -3, -np.inf, -np.inf]]], dtype)
    attributes = {"kernel_shape": [2], "pads": [2, 1]}
    check("MaxPool", [x], expected=expected, **attributes)

    indices = np.array([[[-1, 0, 1, 1, 2, 3, 4]]])
    check("MaxPool", [x], outputs=2, expected=[expected, indices], **attributes)


def test_a_huge_window_costs_no_more_than_the_image():
    x = random((1, 2, 3, 3))
    side = 2**31 - 1
    attributes = {"kernel_shape": [side] * 2, "strides": [side] * 2, "pads": [side // 2] * 4}
    check("MaxPool", [x], expected=x.max((2, 3), keepdims=True), **attributes)


@pytest.mark.parametrize(
    ("op", "x", "attributes", "words"),
    [
        ("MaxPool", random((1, 2, 5)), {}, '"kernel_shape" is missing'),
        ("MaxPool", random((1, 2, 5)), {"kernel_shape": [2, 2]}, "has 2 values; expected 1"),
        ("MaxPool", random((1, 2, 5)), {"kernel_shape": [6]}, "size 5; expected room"),
        ("AveragePool", random((1, 2, 5), np.int8), {"kernel_shape": [2]}, "is int8"),
        ("GlobalMaxPool", random((1, 2)), {}, "expected rank 3"),
    ],
)
def test_wrong_nodes_are_refused(op, x, attributes, words):
    with pytest.raises(leat.Error, match=words):
        load(node_model(op, [x], **attributes))
