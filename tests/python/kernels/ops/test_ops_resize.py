"""Resize and Upsample."""

import numpy as np
import pytest

import leat
from harness import (
    check,
    check_exact,
    check_graph,
    graph_model,
    ints,
    load,
    node,
    node_model,
    random,
    run,
    run_reference,
)

X = random((2, 3, 7, 10))
COORDINATES = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "asymmetric"]


def floats(*values):
    return np.array(values, np.float32)


@pytest.mark.parametrize("coordinates", [*COORDINATES, "align_corners"])
@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_sizes(mode, coordinates):
    inputs = [X, None, None, ints(2, 3, 16, 4)]
    check("Resize", inputs, constants=[3], mode=mode, coordinate_transformation_mode=coordinates)


@pytest.mark.parametrize("coordinates", COORDINATES)
def test_scales_that_come_with_the_run(coordinates):
    inputs = [X, None, floats(1, 1, 1.1, 0.7)]
    check("Resize", inputs, mode="linear", coordinate_transformation_mode=coordinates)


@pytest.mark.parametrize("rounding", ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"])
@pytest.mark.parametrize("coordinates", ["asymmetric", "tf_half_pixel_for_nn"])
def test_nearest(coordinates, rounding):
    inputs = [X, floats(), floats(1, 1, 2, 1.5)]
    attributes = {"nearest_mode": rounding, "coordinate_transformation_mode": coordinates}
    check_exact("Resize", inputs, opset=11, constants=[1, 2], **attributes)


def test_a_tie_survives_the_rounding_of_its_scale():
    attributes = {
        "nearest_mode": "round_prefer_ceil",
        "coordinate_transformation_mode": "asymmetric",
    }
    inputs = [np.arange(26, dtype=np.float32), None, None, ints(4)]
    check_exact("Resize", inputs, expected=floats(0, 7, 13, 20), **attributes)


@pytest.mark.parametrize("mode", ["linear", "cubic"])
@pytest.mark.parametrize("exclude_outside", [0, 1])
def test_antialias(mode, exclude_outside):
    attributes = {"mode": mode, "antialias": 1, "exclude_outside": exclude_outside}
    inputs = [X, None, floats(0.3, 1.5)]
    check("Resize", inputs, constants=[2], axes=[-1, 2], expected=run_reference, **attributes)


@pytest.mark.parametrize("policy", ["not_larger", "not_smaller"])
def test_aspect_ratio(policy):
    attributes = {"mode": "linear", "axes": [2, 3], "keep_aspect_ratio_policy": policy}
    check("Resize", [X, None, None, ints(5, 16)], expected=run_reference, **attributes)


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_a_crop_from_beyond_the_image(mode):
    inputs = [X, floats(0, 0, -0.2, 0.3, 1, 1, 0.8, 1.4), None, ints(2, 3, 6, 5)]
    attributes = {"coordinate_transformation_mode": "tf_crop_and_resize", "mode": mode}
    check("Resize", inputs, extrapolation_value=9.0, **attributes)


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_early_opsets(mode):
    check("Upsample", [X], opset=7, mode=mode, scales=[1.0, 1.0, 2.0, 2.5])
    check("Upsample", [X, floats(1, 1, 3, 1.3)], opset=9, mode=mode)
    check("Resize", [X, floats(1, 1, 0.6, 1.3)], opset=10, mode=mode)


@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.int64], ids=str)
@pytest.mark.parametrize("mode", ["nearest", "cubic"])
def test_other_types_along_every_axis(mode, dtype):
    inputs = [random((3, 4, 5), dtype), None, floats(2, 0.75, 1.25)]
    check("Resize", inputs, constants=[2], mode=mode, expected=run_reference)


def test_sizes_stay_symbolic_and_batches_split():
    guise = {"x0": ["batch", 3, "height", 10]}
    model = load(node_model("Resize", [X, None, floats(1, 1, 2, 0.7)], constants=[2], guise=guise))
    assert model.outputs[0].shape == ("batch", 3, "2*height", 7)
    assert model.info()["batches"]["split"]


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_between_convolutions_it_stays_in_channels_last(mode):
    nodes = [
        node("Conv", "x w", "small"),
        node("Resize", ["small", "", "scales"], "large", mode=mode),
        node("MaxPool", "large", "y", kernel_shape=[2, 1]),
    ]
    constants = {"w": random((40, 3, 1, 1), seed=1), "scales": floats(1, 1, 4, 3)}
    graph = (nodes, {"x": X}, ["y"], constants)
    check_graph(*graph)
    assert load(graph_model(*graph)).info()["operators"]["optimised"]["Transpose"] == 2


@pytest.mark.parametrize(
    ("inputs", "attributes", "words"),
    [
        ([X], {}, "neither scales nor sizes"),
        ([X, None, floats(1, 1, 1, 1), ints(1, 1, 1, 1)], {}, "both scales and sizes"),
        ([X, None, floats(1, 2)], {}, "scales has length 2; expected 4"),
        ([X, None, floats(1, 1, 0, 1)], {}, "a scale is 0"),
        ([X, None, floats(1, 1, 1e30, 1)], {}, "does not fit"),
        ([X, None, None, ints(2, -1)], {"axes": [2, 3]}, "no negative"),
        ([X, None, None, ints(2, 1)], {"axes": [3, -1]}, "twice"),
        ([X[:0], None, None, ints(2)], {"axes": [0]}, "an empty axis"),
        (
            [X, None, floats(1, 1, 0.5, 1)],
            {"coordinate_transformation_mode": "align_corners"},
            "releases disagree",
        ),
    ],
)
def test_wrong_nodes_are_refused(inputs, attributes, words):
    with pytest.raises(leat.Error, match=words):
        run("Resize", inputs, **attributes)


def test_sizes_that_count_the_batch_let_it_split():
    nodes = [
        node("Shape", "x", "leading", end=2),
        node("Concat", "leading image", "sizes", axis=0),
        node("Resize", ["x", "", "", "sizes"], "y", mode="linear"),
    ]
    graph = (nodes, {"x": X}, ["y"], {"image": ints(9, 4)})
    check_graph(*graph)
    assert load(graph_model(*graph, guise="batch")).info()["batches"]["split"]
