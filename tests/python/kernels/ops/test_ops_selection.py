"""NonMaxSuppression, Unique, ReverseSequence and CenterCropPad."""

import numpy as np
import pytest

import leat
from harness import check_exact, ints, load, node_model, random, run, run_reference

BOXES, SCORES = abs(random((2, 90, 4))), random((2, 3, 90), seed=1)


@pytest.mark.parametrize("centred", [0, 1])
@pytest.mark.parametrize("least_score", [None, 0.3, 9])
def test_suppression(least_score, centred):
    limits = [ints(25), np.float32([0.3]), least_score and np.float32([least_score])]
    inputs = [BOXES, SCORES, *limits]
    check_exact("NonMaxSuppression", inputs, constants=[2, 3], center_point_box=centred)


def test_without_a_limit_or_a_box_nothing_is_kept():
    nothing = np.zeros((0, 3), np.int64)
    check_exact("NonMaxSuppression", [BOXES, SCORES], expected=nothing)
    check_exact("NonMaxSuppression", [BOXES[:, :0], SCORES[..., :0], ints(5)], expected=nothing)


@pytest.mark.parametrize("place", range(4))
def test_a_score_of_nan_comes_last_and_leaves_the_others_in_order(place):
    apart = np.float32([[[2 * i, 0, 2 * i + 1, 1] for i in range(4)]])
    scores = np.insert(np.float32([0.1, 0.9, 0.5]), place, np.nan)
    expected = np.array([[0, 0, index] for index in np.argsort(-scores)])
    check_exact("NonMaxSuppression", [apart, scores[None, None], ints(4)], expected=expected)


@pytest.mark.parametrize("sorts", [0, 1])
@pytest.mark.parametrize("axis", [None, -2])
@pytest.mark.parametrize("dtype", [np.float32, np.int8, np.uint64], ids=str)
def test_unique(dtype, axis, sorts):
    x = (random((2, 60, 2), np.int64) % 3 - 1).astype(dtype)
    check_exact("Unique", [x], outputs=4, axis=axis, sorted=sorts, expected=run_reference)


@pytest.mark.parametrize("values", [[], [np.nan, 1, np.nan, -np.inf], [1e-40, 0, 2e-40]], ids=str)
def test_unique_of_nothing_of_nans_and_of_denormals(values):
    x = np.array(values, np.float32)
    check_exact("Unique", [x], expected=np.unique(x))


def test_unique_takes_no_memory_to_count_empty_items():
    assert run("Unique", [np.zeros((1 << 44, 0), np.float32)], axis=0)[0].shape == (1, 0)


@pytest.mark.parametrize(
    ("op", "inputs"),
    [
        ("Unique", [np.zeros(100_000, np.int8)]),
        ("NonMaxSuppression", [random((1, 100_000, 4)), random((1, 1, 100_000)), ints(1)]),
    ],
)
def test_the_room_to_sort_in_is_within_the_budget(op, inputs):
    feed = {f"x{i}": x for i, x in enumerate(inputs)}
    assert len(load(node_model(op, inputs), memory="8M").run(feed)["y0"]) == 1
    with pytest.raises(leat.Error, match="budget"):
        load(node_model(op, inputs), memory="2M").run(feed)


@pytest.mark.parametrize("batch_axis", [0, 1])
def test_reversing(batch_axis):
    inputs = [random((4, 4, 3)), ints(4, 1, 3, 2)]
    check_exact("ReverseSequence", inputs, batch_axis=batch_axis, time_axis=1 - batch_axis)


@pytest.mark.parametrize(("shape", "axes"), [((2, 9, 4), None), ((200, 131), [-1, 1])])
def test_centring(shape, axes):
    inputs = [random((3, 6, 7)), ints(*shape)]
    check_exact("CenterCropPad", inputs, constants=[1], axes=axes, expected=run_reference)


@pytest.mark.parametrize(
    ("op", "inputs", "words"),
    [
        ("NonMaxSuppression", [BOXES[:1], SCORES], r"expected \[2, 90, 4\]"),
        ("NonMaxSuppression", [BOXES, SCORES, ints(1), np.float32([2])], "iou_threshold is 2"),
        ("ReverseSequence", [random((3, 2)), ints(1, 4)], "length 4; expected 0 to 3"),
        ("CenterCropPad", [random((3, 2)), ints(1)], "shape has length 1; expected 2"),
    ],
)
def test_wrong_nodes_are_refused(op, inputs, words):
    with pytest.raises(leat.Error, match=words):
        run(op, inputs)
