"""ConvTranspose. With constant float32 weights, these test OverlapAdd."""

import numpy as np
import pytest

import leat
from harness import FLOATS, check, check_graph, graph_model, ints, load, node, node_model, random
from windows import AUTO_PADS, random_window

CONSTANT_OR_NOT = pytest.mark.parametrize("constants", [(), (1, 2)], ids=["given", "constant"])

# Groups, and each one's channels in and out: plain, grouped, depthwise, multiplied, reduced.
CHANNELS = [(1, 35, 20), (3, 4, 5), (19, 1, 1), (4, 1, 2), (2, 3, 1)]


def transposed_inputs(image, kernel, channels, batch=2):
    groups, depth, columns = channels
    weights = random((groups * depth, columns, *kernel), seed=1) / np.float32(depth)
    return [random((batch, groups * depth, *image)), weights, random(groups * columns, seed=2)]


@CONSTANT_OR_NOT
@pytest.mark.parametrize("seed", range(15))
def test_random_geometry(seed, constants):
    image, attributes = random_window(seed)
    channels = CHANNELS[seed % len(CHANNELS)]
    inputs = transposed_inputs(image, attributes["kernel_shape"], channels)[: 2 + seed % 2]
    attributes["output_padding"] = [seed % stride for stride in attributes["strides"]]
    check("ConvTranspose", inputs, constants=constants, group=channels[0], **attributes)


@CONSTANT_OR_NOT
@pytest.mark.parametrize(
    "attributes", [*({"auto_pad": pad} for pad in AUTO_PADS), {"output_shape": [8, 13]}], ids=str
)
def test_padding_that_is_worked_out(attributes, constants):
    inputs = transposed_inputs((4, 5), (3, 4), CHANNELS[1])
    check("ConvTranspose", inputs, constants=constants, group=3, strides=[2, 3], **attributes)


@CONSTANT_OR_NOT
def test_a_line_of_many_tiles(constants):
    inputs = transposed_inputs((90,), (16,), (1, 24, 200), batch=1)
    check("ConvTranspose", inputs, constants=constants, strides=[8], pads=[4, 4])


@pytest.mark.parametrize("dtype", FLOATS[1:], ids=str)
def test_other_floats(dtype):
    inputs = [np.round(2 * x) for x in transposed_inputs((3, 4), (2, 3), CHANNELS[1])]
    attributes = {"group": 3, "strides": [2, 2], "opset": 22}
    expected = check("ConvTranspose", inputs, **attributes)[0].astype(dtype)
    check("ConvTranspose", [x.astype(dtype) for x in inputs], expected=expected, **attributes)


def test_a_vocoder_stays_in_channels_last():
    x, up, bias = transposed_inputs((11,), (4,), (1, 20, 32))
    inputs = {"x": x, "mask": random((2, 1, 22), seed=3)}
    constants = {"up": up, "bias": bias, "w": random((16, 16, 3), seed=4) / 7}
    constants |= {"start": ints(16), "end": ints(32), "axis": ints(1)}
    nodes = [
        node("ConvTranspose", "x up bias", "wide", strides=[2], pads=[1, 1]),
        node("LeakyRelu", "wide", "active"),
        node("Mul", "active mask", "masked"),
        node("Slice", "masked start end axis", "half"),
        node("Conv", "half w", "both", dilations=[3], pads=[3, 3]),
        node("Split", "both", "value gate", axis=-2, num_outputs=2),
        node("Mul", "value gate", "y"),
    ]
    check_graph(nodes, inputs, ["y"], constants)

    left = load(graph_model(nodes, inputs, ["y"], constants)).info()["operators"]["optimised"]
    assert (left["Transpose"], left["OverlapAdd"], left.get("LeakyRelu")) == (2, 1, None)


@pytest.mark.parametrize(
    ("shapes", "attributes", "words"),
    [
        ([(1, 4, 5), (3, 2, 1)], {}, "4 channels; expected 3"),
        ([(1, 3, 5), (3, 2, 1)], {"group": 2}, "3 channels; expected a multiple of the 2 groups"),
        ([(1, 4, 5), (4, 2, 1), (4,)], {}, r"shape \[4\]; expected \[2\]"),
        ([(1, 4, 2), (4, 2, 1)], {"pads": [2, 1]}, "spreads to a size of 2"),
        ([(1, 4, 2), (4, 2, 1)], {"output_shape": [2, 1]}, '"output_shape" has 2 values'),
    ],
)
def test_wrong_nodes_are_refused(shapes, attributes, words):
    with pytest.raises(leat.Error, match=words):
        load(node_model("ConvTranspose", [random(shape) for shape in shapes], **attributes))
