"""ReduceSum and its kin."""

import itertools

import numpy as np
import pytest

import leat
from harness import (
    BFLOAT16,
    DTYPES,
    FLOATS,
    assert_close,
    check,
    check_graph,
    graph_model,
    ints,
    load,
    node,
    node_model,
    random,
    run,
)


def log_sum_exp(x, **where):
    return np.logaddexp.reduce(x, initial=-np.inf, **where)


DEFINITIONS = {
    "ReduceSum": np.sum,
    "ReduceProd": np.prod,
    "ReduceMax": np.max,
    "ReduceMin": np.min,
    "ReduceMean": np.mean,
    "ReduceL1": lambda x, **where: np.sum(np.abs(x), **where),
    "ReduceSumSquare": lambda x, **where: np.sum(x * x, **where),
    "ReduceL2": lambda x, **where: np.sqrt(np.sum(x * x, **where)),
    "ReduceLogSum": lambda x, **where: np.log(np.sum(x, **where)),
    "ReduceLogSumExp": log_sum_exp,
}
each_operator = pytest.mark.parametrize("op", DEFINITIONS)


def operand(op, shape, dtype=np.float32):
    """Values for which the result exists, and fits."""
    x = random(shape, dtype)
    if op == "ReduceProd" and x.dtype in FLOATS:
        return (1 + x.astype(np.float64) / 16).astype(dtype)
    if x.dtype.kind in "iu":
        return x % 3 + 1 if op == "ReduceLogSum" else np.fmod(x, 3)
    return np.abs(x) if op == "ReduceLogSum" else x


def defined(op, x, axes, keepdims=True):
    with np.errstate(all="ignore"):
        y = DEFINITIONS[op](x.astype(np.float64), axis=tuple(axes), keepdims=bool(keepdims))
        return np.asarray(y).astype(x.dtype)


def check_defined(op, x, axes, keepdims=1, **options):
    expected = defined(op, x, axes, keepdims)
    options.update(keepdims=keepdims, noop_with_empty_axes=1, expected=expected)
    return check(op, [x, ints(*axes)], constants=[1], **options)


@each_operator
@pytest.mark.parametrize("keepdims", [0, 1])
def test_every_set_of_axes(op, keepdims):
    x = operand(op, (4, 3, 2, 5))
    for count in range(1, x.ndim + 1):
        for axes in itertools.combinations(range(x.ndim), count):
            check(op, [x, ints(*axes)], constants=[1], keepdims=keepdims, guises=["batch"])


@each_operator
@pytest.mark.parametrize("opset", [7, 11, 12])
def test_axes_as_an_attribute(op, opset):
    x = operand(op, (4, 3, 5))
    check(op, [x], opset, axes=[2, 0])
    check(op, [x], opset, keepdims=0)


@each_operator
@pytest.mark.parametrize("keepdims", [0, 1])
def test_axes_known_only_at_run_time(op, keepdims):
    check(op, [operand(op, (4, 3, 5)), ints(-1, 0)], keepdims=keepdims)


def test_one_model_follows_axes_that_change_between_runs():
    x = random((4, 4))
    model = load(node_model("ReduceSum", [x, ints(0)], keepdims=0))
    for axis in (0, 1, 0):
        assert_close(model.run({"x0": x, "x1": ints(axis)})["y0"], x.sum(axis))


@each_operator
def test_no_axes_means_all_or_none(op):
    x = operand(op, (3, 4))
    check(op, [x])
    check(op, [x, ints()], keepdims=0)
    check_defined(op, x, [])
    check(op, [x], noop_with_empty_axes=1, expected=defined(op, x, []))


@each_operator
def test_scalar(op):
    check_defined(op, operand(op, ()), [])


@each_operator
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_type(op, dtype):
    x = operand(op, (3, 6, 5), dtype)
    if dtype == np.bool_ and op not in ("ReduceMax", "ReduceMin"):
        with pytest.raises(leat.Error, match="is bool; expected"):
            run(op, [x])
        return
    check_defined(op, x, [1], guises=["batch"])
    check_defined(op, x, [2], guises=["batch"])


@each_operator
@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((70, 255), [1]),
        ((9, 2049), [1]),
        ((600, 3), [1]),
        ((3, 37, 513), [1]),
        ((33, 5, 300), [0, 2]),
    ],
)
def test_sizes_past_a_block_or_tile(op, shape, axes):
    check_defined(op, operand(op, shape), axes, rtol=1e-5, atol=1e-4, guises=["batch"])


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize(
    ("op", "dtype", "value"),
    [
        *[(op, np.float32, 0) for op in ("ReduceSum", "ReduceL1", "ReduceL2", "ReduceSumSquare")],
        *[(op, np.float32, -np.inf) for op in ("ReduceMax", "ReduceLogSum", "ReduceLogSumExp")],
        ("ReduceProd", np.int32, 1),
        ("ReduceMean", np.float32, np.nan),
        ("ReduceMean", np.int64, 0),
        ("ReduceMin", BFLOAT16, np.inf),
        ("ReduceMax", np.int8, -128),
        ("ReduceMax", np.int64, -(2**63)),
        ("ReduceMax", np.bool_, False),
        ("ReduceMin", np.int32, 2**31 - 1),
        ("ReduceMin", np.uint8, 255),
        ("ReduceMin", np.bool_, True),
    ],
)
def test_empty_set(op, dtype, value, axis):
    x = np.zeros((0, 3) if axis == 0 else (3, 0), dtype)
    check(op, [x, ints(axis)], constants=[1], keepdims=0, expected=np.full(3, value, dtype))


def test_no_outputs():
    check_defined("ReduceSum", np.zeros((0, 3), np.float32), [1])


@each_operator
@pytest.mark.parametrize("axis", [0, 1])
def test_nan_and_infinities(op, axis):
    rows = [[np.nan, 1, 2], [1, 2, np.nan], [1, np.inf, 2], [-np.inf] * 3, [np.inf, -np.inf, 1]]
    x = np.array(rows, np.float32)
    check_defined(op, x if axis else x.T.copy(), [axis])


def test_no_overflow_on_the_way_to_a_result_that_fits():
    check_defined("ReduceLogSumExp", np.array([[1000, 1001], [-1000, -1001]], np.float64), [1])
    check_defined("ReduceL2", np.array([3e30, 4e30], np.float32), [0])
    check_defined("ReduceMean", np.full(1000, 60000, np.float16), [0])
    check_defined("ReduceMean", np.full(4, 2**31 - 1, np.int32), [0])


def test_integers_are_exact_past_2_to_the_53():
    x = np.array([2**62 + 1, -3, 2**53 + 1], np.int64)
    check("ReduceSum", [x], keepdims=0, expected=x.sum())
    check("ReduceMax", [x], keepdims=0, expected=x.max())
    check("ReduceMax", [x.view(np.uint64)], keepdims=0, expected=np.uint64(2**64 - 3))


@pytest.mark.parametrize(("shape", "axis"), [((2, 1 << 20), 1), ((1 << 20, 2), 0)])
def test_a_long_sum_does_not_drift(shape, axis):
    x = np.full(shape, 0.1, np.float32)
    check_defined("ReduceSum", x, [axis], rtol=1e-6, guises=["static"])


@pytest.mark.parametrize("batch_axis", [0, 1, 2])
def test_a_record_has_the_same_bytes_in_any_batch(batch_axis):
    x = random((40, 41, 42))
    axes = ints(*(axis for axis in range(3) if axis != batch_axis))
    (together,) = run("ReduceSum", [x, axes], constants=[1])
    (alone,) = run("ReduceSum", [x.take([7], batch_axis), axes], constants=[1])
    assert alone.tobytes() == together.take([7], batch_axis).tobytes()


@pytest.mark.parametrize(("op", "size"), [("ReduceProd", 15), ("ReduceSum", 8)])
def test_a_sum_or_product_of_dimensions_is_a_dimension(op, size):
    nodes = [
        node("Shape", "x", "first", end=1),
        node("Shape", "x", "rest", start=1),
        node(op, "rest", "total"),
        node("Concat", "first total", "shape", axis=0),
        node("ConstantOfShape", "shape", "y"),
    ]
    inputs = {"x": random((4, 3, 5))}
    check_graph(nodes, inputs, ["y"])
    assert load(graph_model(nodes, inputs, ["y"], guise="batch")).outputs[0].shape == (
        "batch",
        size,
    )


@pytest.mark.parametrize("constants", [[], [1]])
def test_bad_axes(constants):
    x = random((2, 3))
    with pytest.raises(leat.Error, match="axis 2 does not exist in a tensor of rank 2"):
        run("ReduceSum", [x, ints(2)], constants=constants)
    with pytest.raises(leat.Error, match="is int32; expected int64"):
        run("ReduceSum", [x, np.array([0], np.int32)], constants=constants)
    with pytest.raises(leat.Error, match="as an attribute before opset 18"):
        run("ReduceMean", [x, ints(0)], opset=13, constants=constants)
