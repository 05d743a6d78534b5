"""Infinities, NaNs and huge numbers reach only the windows that hold them."""

import numpy as np
import pytest

from harness import graph_model, load, node, random

F = np.float32
LARGEST = np.finfo(F).max
SPOILERS = [np.nan, np.inf, -np.inf]

pytestmark = pytest.mark.filterwarnings("ignore:(invalid value|overflow) encountered")


def convolve(x, w, pad, stride=1, groups=1):
    """In float64, tap by tap. The padding is zeros."""
    x = np.pad(x.astype(np.float64), [(0, 0), (0, 0), (pad, pad), (pad, pad)])
    windows = np.lib.stride_tricks.sliding_window_view(x, w.shape[2:], axis=(2, 3))
    windows = windows[:, :, ::stride, ::stride]
    parts = zip(np.split(windows, groups, axis=1), np.split(w, groups), strict=True)
    return np.concatenate([np.einsum("ncyxij,fcij->nfyx", *part) for part in parts], axis=1)


def scatter(x, w, stride):
    """A transposed convolution."""
    height, width = ((size - 1) * stride + 1 for size in x.shape[2:])
    y = np.zeros((len(x), w.shape[1], height + w.shape[2] - 1, width + w.shape[3] - 1))
    for i, j in np.ndindex(w.shape[2:]):
        taps = np.einsum("ncyx,cf->nfyx", x.astype(np.float64), w[:, :, i, j])
        y[:, :, i : i + height : stride, j : j + width : stride] += taps
    return y


def filters(count, depth, side):
    """Some taps are zero, and some so small that rounding could give them either sign."""
    w = random((count, depth, side, side), seed=1) / F(np.sqrt(depth) * side)
    return w * np.random.default_rng(2).choice(F([1, 1, 1, 0, 1e-12]), w.shape)


def sprinkle(x, values):
    """Puts them in the corners and at random places of the first item."""
    x = x.copy()
    x[0, 0, 0, 0], x[0, -1, -1, -1] = values[0], values[-1]
    x[0].flat[np.random.default_rng(3).choice(x[0].size, len(values))] = values
    return x


def compute(nodes, x, constants, threads=1, **options):
    model = load(graph_model(nodes, {"x": x}, ["y"], constants, guise="batch"), threads, **options)
    return model.run({"x": x})["y"], " ".join(model.info()["operators"]["optimised"])


def assert_close(actual, expected, atol=1e-4):
    """Infinities and NaNs must be the same."""
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=atol)


WINOGRAD = pytest.mark.parametrize("image", [(7, 8), (18, 15)], ids=["F2", "F4"])


@pytest.mark.parametrize("channel", [0, 33])
@pytest.mark.parametrize(("side", "image"), [(2, 8), (4, 16)])
def test_one_nan_spoils_nine_pixels_wherever_it_is(side, image, channel):
    places = list(np.ndindex(side, side))
    x = random((len(places), 34, image, image))
    expected = np.zeros((len(places), 32, image, image), bool)
    for i, (line, column) in enumerate(places):
        x[i, channel, 2 + line, 2 + column] = np.nan
        expected[i, :, 1 + line : 4 + line, 1 + column : 4 + column] = True
    y, operators = compute([node("Conv", "x w", "y", pads=[1] * 4)], x, {"w": filters(32, 34, 3)})
    assert "Winograd" in operators
    np.testing.assert_array_equal(np.isnan(y), expected)


@WINOGRAD
@pytest.mark.parametrize("activation", ["Relu", "Tanh"])
def test_winograd_with_an_epilogue(every_isa, image, activation):
    x = sprinkle(random((3, 70, *image)), SPOILERS)
    constants = {"w": filters(70, 70, 3), "b": random(70), "scale": random((70, 1, 1), seed=4)}
    nodes = [
        node("Conv", "x w b", "c", pads=[1] * 4),
        node("Mul", "c scale", "m"),
        node("Add", "m x", "r"),
        node(activation, "r", "y"),
    ]
    y, operators = compute(nodes, x, constants)
    assert "(Winograd) + scale + bias + residual + " in operators
    sums = convolve(x, constants["w"], 1) + constants["b"][:, None, None]
    sums = sums * constants["scale"] + x
    assert_close(y, np.maximum(sums, 0) if activation == "Relu" else np.tanh(sums))

    # A record's bytes owe nothing to its neighbours or the workers.
    assert compute(nodes, x[::-1].copy(), constants, 3)[0][::-1].tobytes() == y.tobytes()
    assert compute(nodes, x[1:], constants)[0].tobytes() == y[1:].tobytes()


@WINOGRAD
@pytest.mark.parametrize("marker", [-LARGEST, F(1e20), F(-(2**31))])
def test_winograd_keeps_huge_numbers_to_their_windows(every_isa, image, marker):
    x, w = random((1, 32, *image)), random((32, 32, 3, 3), seed=1) / F(50)
    x[0, 5, 2:4, 3:5] = marker  # as rasters mark pixels without data
    y, operators = compute([node("Conv", "x w", "y", pads=[1] * 4)], x, {"w": w})
    assert "Winograd" in operators
    expected = convolve(x, w, 1)
    is_far = convolve(x == marker, np.ones_like(w), 1) == 0
    assert_close(y[~is_far], expected[~is_far], atol=1e-6 * abs(marker))
    assert_close(y[is_far], expected[is_far])


@WINOGRAD
def test_winograd_with_such_weights(every_isa, image):
    x, w = random((2, 33, *image)) / F(8), filters(70, 33, 3)
    w[0, 0, 0, 0], w[3, 7, 1, 1], w[66, 32, 2, 1] = SPOILERS
    w[9, 9, 0, 0] = LARGEST
    y, operators = compute([node("Conv", "x w", "y", pads=[1] * 4)], x, {"w": w})
    assert "Winograd" in operators
    assert_close(y, convolve(x, w, 1))


@pytest.mark.parametrize("options", [{}, {"disable_passes": "layout"}, {"precision": "bf16"}])
@pytest.mark.filterwarnings("ignore::leat.ModelWarning")
@pytest.mark.parametrize(
    ("depth", "count", "groups", "side", "stride"),
    [
        (3, 20, 1, 7, 2),
        (33, 40, 1, 1, 1),
        (33, 40, 1, 3, 1),
        (33, 40, 1, 3, 2),
        (12, 9, 3, 3, 1),
        (19, 19, 19, 3, 1),
        (19, 19, 19, 5, 2),
        (19, 19, 19, 7, 1),
    ],
)
def test_every_other_method(depth, count, groups, side, stride, options):
    x, w = sprinkle(random((2, depth, 17, 14)), SPOILERS), filters(count, depth // groups, side)
    nodes = [node("Conv", "x w", "y", pads=[side // 2] * 4, strides=[stride] * 2, group=groups)]
    y, _ = compute(nodes, x, {"w": w}, **options)
    assert_close(y, convolve(x, w, side // 2, stride, groups), 0.05 if options else 1e-4)


@pytest.mark.parametrize("options", [{}, {"disable_passes": "layout"}])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("spoilt", ["x", "w"])
def test_a_transposed_tap_reaches_only_where_it_falls(spoilt, dtype, options):
    arrays = {"x": random((2, 5, 6, 7), dtype), "w": filters(5, 4, 3).astype(dtype)}
    arrays[spoilt] = sprinkle(arrays[spoilt], SPOILERS)
    nodes = [node("ConvTranspose", "x w", "y", strides=[2, 2])]
    y, _ = compute(nodes, arrays["x"], {"w": arrays["w"]}, **options)
    assert_close(y, scatter(arrays["x"], arrays["w"], 2))
