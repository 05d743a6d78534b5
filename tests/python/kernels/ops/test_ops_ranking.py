"""ArgMax, ArgMin and TopK."""

import numpy as np
import pytest

import leat
from harness import INTEGERS, NUMBERS, check, check_graph, ints, load, node, node_model, random, run

LAYOUTS = [((9,), 0), ((8, 3, 5), 0), ((70, 600), -1), ((4, 100, 7), 1), ((3, 40, 300), -2)]

each_arg_operator = pytest.mark.parametrize("op", ["ArgMax", "ArgMin"])


def with_ties(shape):
    return random(shape, np.int32).astype(np.float32) // 8


def check_top(x, k, **options):
    return check("TopK", [x, ints(k)], constants=[1], outputs=2, **options)


def check_top_order(x, order, **options):
    check_top(x, len(order), expected=[x[order], ints(*order)], **options)


@each_arg_operator
@pytest.mark.parametrize("keepdims", [0, 1])
@pytest.mark.parametrize("last", [0, 1])
@pytest.mark.parametrize(("shape", "axis"), LAYOUTS)
def test_arg(op, shape, axis, keepdims, last):
    check(op, [with_ties(shape)], axis=axis, keepdims=keepdims, select_last_index=last)


@each_arg_operator
@pytest.mark.parametrize("opset", [7, 11, 12])
def test_arg_defaults(op, opset):
    check(op, [random((4, 5))], opset)


@pytest.mark.parametrize("largest", [0, 1])
@pytest.mark.parametrize(("shape", "axis"), LAYOUTS)
def test_top(shape, axis, largest):
    for k in (1, 5, shape[axis]):
        check_top(with_ties(shape), k, axis=axis, largest=largest)


def test_top_in_old_opsets():
    check("TopK", [random((4, 9))], 7, outputs=2, k=3)
    check_top(random((4, 9)), 3, opset=10, axis=0)


def test_k_known_only_at_run_time():
    check("TopK", [random((4, 9)), ints(3)], outputs=2)


def test_k_that_is_the_batch_size():
    nodes = [node("Shape", "x", "k", end=1), node("TopK", "x k", "values indices")]
    check_graph(nodes, {"x": random((6, 9))}, ["values", "indices"])


def test_unsorted_results_come_sorted():
    check_top_order(np.array([1, 4, 2, 3], np.float32), [1, 3, 2], sorted=0)


@pytest.mark.parametrize("dtype", NUMBERS, ids=str)
def test_every_type(dtype):
    x = random(50, dtype)
    if dtype in INTEGERS:
        least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
        x[[3, 10, 20, 30]] = most - 1, most, least + 1, least
    values = x.tolist()
    rising = sorted(range(x.size), key=values.__getitem__)
    falling = sorted(range(x.size), key=values.__getitem__, reverse=True)

    check("ArgMax", [x], expected=ints(falling[0]))
    check("ArgMin", [x], expected=ints(rising[0]))
    check_top_order(x, falling)
    check_top_order(x, rising, largest=0)


def test_nan_ranks_as_in_numpy():
    x = np.array([1, np.inf, np.nan, -np.inf, -np.nan], np.float32)
    check("ArgMax", [x], expected=ints(x.argmax()))
    check("ArgMin", [x], expected=ints(x.argmin()))
    check_top_order(x, [2, 4, 1, 0, 3])
    check_top_order(x, list(x.argsort(kind="stable")), largest=0)


def test_zeros_of_both_signs_tie():
    check("ArgMax", [np.array([-0.0, 0.0], np.float32)], expected=ints(0))
    check("ArgMin", [np.array([0.0, -0.0], np.float32)], expected=ints(0))


def test_empty_results():
    check("ArgMax", [random((0, 3))], axis=1)
    check_top(random((0, 3)), 2)
    check_top(random((2, 3)), 0)


@pytest.mark.parametrize("guise", ["static", "symbolic"])
def test_refusals(guise):
    with pytest.raises(leat.Error, match=r"axis 1 of shape \[2, 0\] is empty"):
        run("ArgMax", [random((2, 0))], axis=1, guise=guise)
    with pytest.raises(leat.Error, match="axis 2 does not exist"):
        run("ArgMin", [random((2, 3))], axis=2, guise=guise)
    for k in (-1, 4):
        with pytest.raises(leat.Error, match=f"k is {k}; expected 0 to 3"):
            run("TopK", [random((2, 3)), ints(k)], outputs=2, guise=guise)


def test_scratch_that_depends_on_data_is_within_the_budget():
    """The results are 12 bytes an element, and sorting takes 16 more."""
    count = 100_000
    inputs = [random((count,)), ints(count)]
    feed = {f"x{i}": x for i, x in enumerate(inputs)}
    model = node_model("TopK", inputs, outputs=2)
    assert len(load(model, memory="4M").run(feed)["y0"]) == count
    with pytest.raises(leat.OverBudgetError, match="TopK"):
        load(model, memory="2M").run(feed)
