"""Conv. With constant float32 weights, these test ChannelsLastConv."""

import numpy as np
import pytest

import leat
from harness import FLOATS, check, load, node_model, random, run, run_reference
from windows import AUTO_PADS, random_window

CONSTANT_OR_NOT = pytest.mark.parametrize("constants", [(), (1, 2)], ids=["given", "constant"])

# Groups, and each one's channels in and out: merged taps, plain, grouped, depthwise, multiplied.
CHANNELS = [(1, 3, 10), (1, 35, 70), (3, 4, 5), (19, 1, 1), (4, 1, 2)]


def conv_inputs(image, kernel, channels, dtype=np.float32, batch=3):
    groups, depth, columns = channels
    weights = random((groups * columns, depth, *kernel), seed=1) / np.sqrt(depth * np.prod(kernel))
    x = random((batch, groups * depth, *image), dtype)
    return [x, weights.astype(dtype), random(groups * columns, dtype, seed=2)]


def check_random_conv(seed, constants, auto_pad):
    image, attributes = random_window(seed, auto_pad)
    channels = CHANNELS[seed % len(CHANNELS)]
    inputs = conv_inputs(image, attributes["kernel_shape"], channels)
    if seed % 2:
        del inputs[2], attributes["kernel_shape"]
    check("Conv", inputs, constants=constants, group=channels[0], **attributes)


@CONSTANT_OR_NOT
@pytest.mark.parametrize("seed", range(30))
def test_random_geometry(seed, constants):
    check_random_conv(seed, constants, "NOTSET")


@CONSTANT_OR_NOT
@pytest.mark.parametrize("auto_pad", AUTO_PADS)
@pytest.mark.parametrize("seed", range(5))
def test_auto_pad(seed, auto_pad, constants):
    check_random_conv(seed, constants, auto_pad)


@CONSTANT_OR_NOT
@pytest.mark.parametrize(
    ("auto_pad", "pads"), [("SAME_UPPER", [1, 0, 2, 0]), ("SAME_LOWER", [2, 0, 1, 0])]
)
def test_same_padding_with_dilations_and_long_strides(auto_pad, pads, constants):
    inputs = conv_inputs((8, 8), (3, 1), CHANNELS[0])
    steps = {"strides": [2, 4], "dilations": [2, 1]}
    expected = check("Conv", inputs, pads=pads, **steps)
    check("Conv", inputs, constants=constants, auto_pad=auto_pad, expected=expected, **steps)


@pytest.mark.parametrize(
    ("size", "kernel", "stride", "channels"),
    [
        (64, 7, 2, (1, 3, 64)),
        (28, 3, 1, (1, 64, 64)),
        (14, 1, 2, (1, 256, 512)),
        (7, 3, 1, (1, 512, 128)),
        (7, 1, 1, (1, 512, 2048)),
        (28, 3, 2, (96, 1, 1)),
        (14, 3, 1, (32, 4, 4)),
    ],
)
def test_layers_of_real_networks(size, kernel, stride, channels):
    inputs = conv_inputs((size, size), (kernel, kernel), channels)
    attributes = {"group": channels[0], "strides": [stride] * 2, "pads": [kernel // 2] * 4}
    whole = check("Conv", inputs, constants=(1, 2), atol=3e-5, guises=["batch"], **attributes)[0]

    alone = run("Conv", [inputs[0][1:2], *inputs[1:]], constants=(1, 2), **attributes)[0]
    assert alone.tobytes() == whole[1:2].tobytes()


@CONSTANT_OR_NOT
@pytest.mark.parametrize("channels", CHANNELS, ids=str)
def test_padding_wider_than_the_window(channels, constants):
    inputs = conv_inputs((2, 1), (2, 3), channels)
    check("Conv", inputs, constants=constants, group=channels[0], pads=[3, 4, 2, 5])


@CONSTANT_OR_NOT
def test_four_spatial_axes(constants):
    inputs = conv_inputs((3, 4, 2, 5), (2, 3, 1, 2), CHANNELS[0])
    check("Conv", inputs, constants=constants, pads=[1, 0, 0, 1] * 2, strides=[1, 1, 2, 2])


@CONSTANT_OR_NOT
def test_an_empty_batch(constants):
    inputs = conv_inputs((5, 5), (3, 3), CHANNELS[0], batch=0)
    check("Conv", inputs, constants=constants, expected=np.zeros((0, 10, 3, 3), np.float32))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_every_float(dtype):
    inputs = conv_inputs((9, 11), (3, 2), (2, 3, 35), dtype)
    attributes = {"group": 2, "pads": [1, 0, 1, 1]}
    wide = [x.astype(np.float64) for x in inputs]
    model = node_model("Conv", wide, constants=(0, 1, 2), **attributes)
    expected = run_reference(model, {})[0].astype(dtype)
    check("Conv", inputs, opset=22, constants=(1, 2), expected=expected, **attributes)


@pytest.mark.parametrize(
    ("shapes", "attributes", "words"),
    [
        ([(1, 4, 5), (2, 3, 1)], {}, "4 channels; expected 3"),
        ([(1, 4, 5), (3, 2, 1)], {"group": 2}, "3 filters; expected a multiple of the 2 groups"),
        ([(1, 4, 5), (2, 4, 1)], {"group": 0}, '"group" is 0'),
        ([(1, 4, 5), (2, 4, 1, 1)], {}, "expected rank 3"),
        ([(1, 4, 5), (2, 4, 1), (3,)], {}, r"shape \[3\]; expected \[2\]"),
        ([(1, 4, 5), (2, 4, 0)], {}, "0 taps"),
        ([(1, 4, 5), (2, 4, 3)], {"kernel_shape": [2]}, "3 taps on spatial axis 0; expected 2"),
        ([(1, 4, 5), (2, 4, 3)], {"dilations": [3]}, "size 5; expected room"),
        ([(1, 4, 5), (2, 4, 3)], {"strides": [0]}, '"strides" holds 0'),
        ([(1, 4, 5), (2, 4, 3)], {"pads": [1]}, '"pads" has 1 values; expected 2'),
        ([(1, 4, 5), (2, 4, 3)], {"pads": [2**62, 0]}, '"pads" holds'),
        ([(1, 4, 5), (2, 4, 3)], {"pads": [1, 1], "auto_pad": "VALID"}, "both"),
    ],
)
def test_wrong_nodes_are_refused(shapes, attributes, words):
    with pytest.raises(leat.Error, match=words):
        load(node_model("Conv", [random(shape) for shape in shapes], **attributes))
