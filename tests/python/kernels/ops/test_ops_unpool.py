"""MaxUnpool, Col2Im, LRN and the Lp pools."""

import numpy as np
import pytest

import leat
from harness import check, check_exact, ints, random, run, run_reference
from windows import random_window

WINDOW = {"kernel_shape": [2, 2], "strides": [2, 2]}


def test_unpooling_puts_the_greatest_back():
    x = random((2, 3, 7, 6))
    pooled = run("MaxPool", [x], outputs=2, **WINDOW)
    (y,) = check_exact("MaxUnpool", [*pooled, ints(*x.shape)], **WINDOW)
    assert np.array_equal(y.ravel()[pooled[1]], pooled[0])
    check_exact("MaxUnpool", run("MaxPool", [x[:, :, :6]], outputs=2, **WINDOW), **WINDOW)


@pytest.mark.parametrize("seed", range(6))
def test_columns_to_images(seed):
    image, attributes = random_window(seed)
    del attributes["auto_pad"]
    kernel = attributes.pop("kernel_shape")
    (blocks,) = run("Conv", [random((1, 1, *image)), random((1, 1, *kernel))], **attributes)
    x = random((2, 3 * np.prod(kernel), blocks.size))
    inputs = [x, ints(*image), ints(*kernel)]
    check("Col2Im", inputs, constants=[1, 2][: seed % 3], expected=run_reference, **attributes)


@pytest.mark.parametrize("p", [1, 2, 3])
def test_lp_pools(p):
    image, attributes = random_window(p)
    x = random((2, 3, *image))
    check("LpPool", [x], p=p, **attributes)
    check("GlobalLpPool", [x], p=p)


@pytest.mark.parametrize(("size", "beta"), [(5, 0.75), (4, 0.5), (19, 0.75)])
def test_local_response(size, beta):
    x = random((2, 7, 17, 18))
    check("LRN", [x], size=size, alpha=0.3, beta=beta, bias=2.0, expected=run_reference)


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "words"),
    [
        ("MaxUnpool", [random((1, 1, 1, 1)), ints(4)[None, None, None]], WINDOW, "4 is outside"),
        ("Col2Im", [random((1, 4, 8)), ints(4, 4), ints(2, 2)], {}, r"expected \[1, 4, 9\]"),
        ("Col2Im", [random((1, 4, 8)), ints(4, 4), ints(2, 0)], {}, "0 taps"),
        ("LRN", [random((1, 2, 3))], {}, '"size" is missing'),
        ("GlobalLpPool", [random((1, 2, 3))], {"p": 0}, '"p" is 0'),
    ],
)
def test_wrong_nodes_are_refused(op, inputs, attributes, words):
    with pytest.raises(leat.Error, match=words):
        run(op, inputs, **attributes)
