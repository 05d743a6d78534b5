"""GridSample, AffineGrid, RoiAlign, MaxRoiPool and DeformConv."""

import numpy as np
import pytest

import leat
from harness import check, ints, random, run

X = random((2, 3, 9, 7))
REGIONS = np.array([[1, 2, 9.5, 12], [-5, -4, 30, 8], [6, 6, 6.2, 6.1], [0, 0, 13, 17]], np.float32)
IMAGES = ints(1, 0, 0, 1)


@pytest.mark.parametrize("align_corners", [0, 1])
@pytest.mark.parametrize("padding_mode", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_grid_sample(mode, padding_mode, align_corners):
    attributes = {"mode": mode, "padding_mode": padding_mode, "align_corners": align_corners}
    check("GridSample", [X, random((2, 15, 20, 2), seed=1)], atol=3e-5, **attributes)


def test_grid_sample_in_volumes_and_in_opset_16():
    check("GridSample", [random((2, 2, 3, 4, 5)), random((2, 4, 3, 2, 3), seed=1) / 2])
    check("GridSample", [X, random((2, 3, 4, 2), seed=1)], opset=16, mode="bilinear")


def test_the_nearest_pixel_is_found_in_float32():
    """There, and not in float64, the point lies halfway between two."""
    inputs = [random((1, 1, 1, 5)), np.float32([[[[-1.4, 0]]]])]
    check("GridSample", inputs, mode="nearest", padding_mode="reflection")


def test_points_that_are_not_finite_read_nothing():
    grid = np.array([[np.nan, 0], [np.inf, 0], [0, -1e30]], np.float32).reshape(1, 1, 3, 2)
    assert not run("GridSample", [X[:1], grid], mode="cubic")[0].any()


@pytest.mark.parametrize("align_corners", [0, 1])
@pytest.mark.parametrize("image", [(4, 5), (3, 2, 5)], ids=str)
def test_affine_grid(image, align_corners):
    matrices = random((2, len(image), len(image) + 1))
    check("AffineGrid", [matrices, ints(2, 3, *image)], align_corners=align_corners)


def test_a_lone_line_of_an_affine_grid_is_in_the_middle():
    inputs = [np.eye(2, 3, dtype=np.float32)[None], ints(1, 1, 1, 2)]
    check("AffineGrid", inputs, align_corners=1, expected=np.float32([[[[-1, 0], [1, 0]]]]))


@pytest.mark.parametrize("opset", [10, 16])
@pytest.mark.parametrize(("mode", "samples"), [("avg", 0), ("avg", 2), ("max", 1)])
def test_roi_align(mode, samples, opset):
    attributes = {"output_height": 3, "output_width": 2, "spatial_scale": 0.5, "mode": mode}
    check("RoiAlign", [X, REGIONS, IMAGES], opset, sampling_ratio=samples, **attributes)


@pytest.mark.parametrize("mode", ["avg", "max"])
def test_a_region_far_past_the_image_costs_only_what_lies_in_it(mode):
    x = np.ones((1, 4096, 2, 2), np.float32)
    (y,) = run("RoiAlign", [x, np.float32([[0, 0, 4096, 4096]]), np.int64([0])], mode=mode)
    np.testing.assert_array_equal(y.ravel(), 1 if mode == "max" else 9 / 4096**2)


def test_max_roi_pool():
    regions = np.column_stack([IMAGES, REGIONS]).astype(np.float32)
    check("MaxRoiPool", [X, regions], pooled_shape=[3, 2], spatial_scale=0.5)


@pytest.mark.parametrize(("groups", "offset_groups"), [(1, 1), (2, 3), (3, 1)])
def test_deformable_convolution(groups, offset_groups):
    inputs = [
        random((2, 6, 9, 17)),
        random((12, 6 // groups, 3, 2), seed=1),
        2 * random((2, 12 * offset_groups, 5, 16), seed=2),
        random(12, seed=3),
        random((2, 6 * offset_groups, 5, 16), seed=4),
    ]
    attributes = {"strides": [2, 1], "pads": [1, 0, 1, 1], "dilations": [1, 2], "atol": 5e-5}
    check(
        "DeformConv", inputs[: 6 - groups], group=groups, offset_group=offset_groups, **attributes
    )


@pytest.mark.parametrize(
    ("op", "inputs", "words"),
    [
        ("GridSample", [X, random((2, 3, 3, 3))], r"expected \[2, 3, 3, 2\]"),
        ("AffineGrid", [random((2, 2, 3)), ints(3, 1, 4, 4)], r"expected \[3, 2, 3\]"),
        ("RoiAlign", [X, REGIONS, IMAGES + 1], "region 0 is of image 2"),
        ("RoiAlign", [X, REGIONS * 1e9, IMAGES], "samples across a bin"),
        ("DeformConv", [X, random((1, 3, 1, 1)), X], r"expected \[2, 2, 9, 7\]"),
    ],
)
def test_wrong_nodes_are_refused(op, inputs, words):
    with pytest.raises(leat.Error, match=words):
        run(op, inputs)
