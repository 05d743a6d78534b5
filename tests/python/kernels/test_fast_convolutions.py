"""Winograd's method, and expansions that are fused into a depthwise convolution."""

import numpy as np
import pytest

from harness import check_graph, graph_model, load, node, random

F = np.float32


def filters(count, depth, side, seed=1):
    return random((count, depth, side, side), seed=seed) / F(np.sqrt(depth) * side)


def operators(nodes, x, constants, outputs=("y",), **options):
    """Checks the graph in every guise, and gives its operators where only the batch is free."""
    check_graph(nodes, {"x": x}, list(outputs), constants, rtol=1e-4, atol=1e-4)
    model = graph_model(nodes, {"x": x}, outputs, constants, guise="batch")
    return " ".join(load(model, **options).info()["operators"]["optimised"])


@pytest.mark.parametrize(
    ("image", "pads"),
    [
        ((14, 14), [1, 1, 1, 1]),
        ((7, 7), [1, 1, 1, 1]),
        ((9, 8), [0, 0, 0, 0]),
        ((1, 45), [1, 2, 1, 0]),
        ((5, 6), [7, 0, 3, 9]),
        ((41, 37), [1, 0, 0, 1]),
    ],
)
@pytest.mark.parametrize(("depth", "count"), [(32, 32), (37, 75), (130, 64)])
def test_winograd_on_any_image(image, pads, depth, count):
    constants = {"w": filters(count, depth, 3), "b": random(count)}
    nodes = [node("Conv", "x w b", "y", pads=pads)]
    assert "Winograd" in operators(nodes, random((3, depth, *image)), constants)


@pytest.mark.parametrize("activation", ["Relu", "HardSwish"])
def test_winograd_with_an_epilogue(activation):
    constants = {"w": filters(70, 70, 3), "scale": random((70, 1, 1)), "b": random(70)}
    nodes = [
        node("Conv", "x w b", "c", auto_pad="SAME_UPPER"),
        node("Mul", "c scale", "m"),
        node("Add", "m x", "r"),
        node(activation, "r", "y"),
    ]
    found = operators(nodes, random((2, 70, 13, 11)), constants)
    assert "(Winograd) + scale + bias + residual + " in found


@pytest.mark.parametrize(
    ("attributes", "depth", "image"),
    [
        ({"strides": [1, 2]}, 32, 20),
        ({"dilations": [2, 2]}, 32, 20),
        ({"group": 2}, 64, 20),
        ({}, 8, 20),
        ({}, 32, 4),
    ],
)
def test_other_convolutions_are_direct(attributes, depth, image):
    constants = {"w": filters(64, depth // attributes.get("group", 1), 3)}
    nodes = [node("Conv", "x w", "y", **attributes)]
    assert "Winograd" not in operators(nodes, random((1, depth, image, image)), constants)


@pytest.mark.parametrize("options", [{"disable_passes": "winograd"}, {"memory": "1M"}])
def test_winograd_yields_to_an_option_or_a_budget(options):
    nodes, constants = [node("Conv", "x w", "y")], {"w": filters(64, 64, 3)}
    x = random((1, 64, 14, 14))
    assert "Winograd" in operators(nodes, x, constants, memory="2M")
    assert "Winograd" not in operators(nodes, x, constants, **options)


def inverted_block(side, stride, pads, activation="Relu", channels=(5, 37)):
    depth, count = channels
    constants = {
        "e": filters(count, depth, 1),
        "eb": random(count, seed=2),
        "d": filters(count, 1, side, seed=3),
        "scale": random((count, 1, 1), seed=4),
    }
    nodes = [
        node("Conv", "x e eb", "wide"),
        node("Mul", "wide scale", "scaled"),
        node(activation, "scaled", "gated"),
        node("Conv", "gated d eb", "c", group=count, strides=[stride] * 2, pads=pads),
        node(activation, "c", "y"),
    ]
    return nodes, constants


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("side", [3, 5])
@pytest.mark.parametrize(
    ("image", "pads"),
    [((7, 7), [2] * 4), ((6, 9), [0, 0, 1, 1]), ((1, 2), [9, 6, 8, 7]), ((70, 300), [1, 2, 2, 1])],
)
def test_an_expansion_is_fused(image, pads, side, stride):
    nodes, constants = inverted_block(side, stride, pads, "Relu" if side == 3 else "HardSwish")
    assert "ExpandedDepthwise" in operators(nodes, random((2, 5, *image)), constants)


def test_an_expansion_that_is_used_twice_is_stored():
    nodes, constants = inverted_block(3, 1, [1] * 4)
    assert "Expanded" not in operators(nodes, random((2, 5, 6, 6)), constants, ["y", "gated"])
