"""With `mask=`, each record is computed without its trailing padding, and padded with zeros."""

import numpy as np
import onnx
import pytest

import leat
import small_models
from harness import assert_close, graph_model, ints, load, node, random, run_oracle

MASK = np.float32(
    [
        [1, 1, 1, 0, 0, 0],
        [1, 1, 1, 1, 1, 1],
        [1, 0, 0, 1, 0, 0],  # holes
        [0, 0, 0, 1, 1, 1],  # left padding
        [0, 0, 0, 0, 0, 0],
        [1, 0, 0, 0, 0, 0],
        [0, 0, 1, 1, 0, 0],
    ]
)
LENGTHS = [3, 6, 4, 6, 6, 1, 4]
INPUTS = {"x": random((7, 6, 4)), "mask": MASK}
SHAPES = {"x": ["batch", "length", 4], "mask": ["batch", "length"]}
OUTPUTS = ["y", "shares", "mean"]


def attention(shapes=SHAPES):
    """Its mean is over all positions, and so shows which were dropped."""
    nodes = [
        node("MatMul", "x w", "h"),
        node("Transpose", "x", "t", perm=[0, 2, 1]),
        node("MatMul", "h t", "scores"),
        node("Unsqueeze", "mask one", "wide"),
        node("Cast", "wide", "is_kept", to=onnx.TensorProto.BOOL),
        node("Where", "is_kept scores floor", "masked"),
        node("Softmax", "masked", "shares"),
        node("MatMul", "shares x", "y"),
        node("ReduceMean", "y one", "mean", keepdims=0),
    ]
    constants = {"w": random((4, 4), seed=1), "one": ints(1), "floor": np.float32(-1e4)}
    return graph_model(nodes, INPUTS, OUTPUTS, constants, guise=shapes)


def expected_outputs():
    y, shares, mean = (np.zeros(shape, np.float32) for shape in [(7, 6, 4), (7, 6, 6), (7, 4)])
    for i, n in enumerate(LENGTHS):
        record = {name: x[i : i + 1, :n] for name, x in INPUTS.items()}
        y[i, :n], shares[i, :n, :n], mean[i] = (z[0] for z in run_oracle(attention(), record))
    return {"y": y, "shares": shares, "mean": mean}


def assert_padded(found):
    for name, wanted in expected_outputs().items():
        assert_close(found[name], wanted)
    for i, n in enumerate(LENGTHS):
        assert not found["y"][i, n:].any()
        assert not found["shares"][i, n:].any() and not found["shares"][i, :, n:].any()


def through_map(model, inputs):
    records = ({name: x[i] for name, x in inputs.items()} for i in range(len(inputs["mask"])))
    results = list(model.map(records, mask="mask"))
    return {name: np.stack([result[name] for result in results]) for name in results[0]}


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("batch", ["batch", 1])
def test_trailing_padding_is_dropped_and_no_other(threads, batch):
    model = load(attention({name: [batch, *rest] for name, (_, *rest) in SHAPES.items()}), threads)
    assert_padded(model.run(INPUTS, "mask"))
    assert_padded(through_map(model, INPUTS))


def test_kept_positions_have_the_values_of_a_padded_run():
    kept = MASK != 0
    y = load(attention()).run(INPUTS, mask="mask")["y"]
    assert_close(y[kept], run_oracle(attention(), INPUTS)[0][kept])


def test_through_files(command):
    onnx.save(attention(), "model.onnx")
    np.savez("in.npz", **INPUTS)
    command("run", "model.onnx", "in.npz", "-o", "a.npz", "--mask", "mask")
    leat.load("model.onnx").run_files("in.npz", "b.npz", mask="mask")
    for path in ("a.npz", "b.npz"):
        with np.load(path) as found:
            assert_padded(dict(found))


@pytest.mark.parametrize("shape", [(0, 6), (3, 0), (1, 6)])
def test_small_batches(shape):
    inputs = {"ids": np.ones(shape, np.int64), "mask": np.ones(shape, np.float32)}
    found = load(small_models.lookup(), 2).run(inputs, "mask")
    assert_close(found["rows"], small_models.TABLE[inputs["ids"]])


def count_positions(mask, x, shapes, axis):
    """y = x + the length that the record was given."""
    nodes = [
        node("Shape", "mask", "n", start=axis, end=axis + 1),
        node("Cast", "n", "f", to=onnx.TensorProto.FLOAT),
        node("Add", "x f", "y"),
    ]
    return load(graph_model(nodes, {"mask": mask, "x": x}, ["y"], guise=shapes), 2)


KEPT = np.arange(6) < np.c_[LENGTHS]


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int32, np.int64, np.float16, np.float64])
def test_element_types(dtype):
    inputs = {"mask": MASK.astype(dtype), "x": MASK}
    model = count_positions(*inputs.values(), dict.fromkeys(inputs, SHAPES["mask"]), 1)
    assert_close(model.run(inputs, "mask")["y"], np.float32((MASK + np.c_[LENGTHS]) * KEPT))


def test_a_batch_on_axis_1():
    x = random((6, 7))
    inputs = {"mask": MASK.T, "x": x}
    model = count_positions(MASK.T, x, dict.fromkeys(inputs, ["length", "batch"]), 0)
    expected = np.float32((x + LENGTHS) * KEPT.T)
    assert_close(model.run(inputs, "mask")["y"], expected)
    assert_close(through_map(model, {"mask": MASK, "x": x.T})["y"], expected.T)


@pytest.mark.parametrize("batch", ["batch", 1])
def test_inputs_with_no_batch_axis(batch):
    inputs = INPUTS | {"places": random((2, 6, 4), seed=2), "scale": random(4, seed=3)}
    nodes = [
        node("ReduceSum", "places zero", "p", keepdims=0),
        node("Sum", "x p scale", "y"),
        node("Neg", "mask", "negated"),
    ]
    shapes = {"x": [batch, "length", 4], "mask": [batch, "length"], "places": [2, "length", 4]}
    model = graph_model(nodes, inputs, ["y", "negated"], {"zero": ints(0)}, guise=shapes)
    expected = (inputs["x"] + inputs["places"].sum(0) + inputs["scale"]) * KEPT[..., None]
    assert_close(load(model, 2).run(inputs, "mask")["y"], expected)


def test_where_the_batch_is_fixed_at_1_an_input_of_one_record_is_shared():
    inputs = {"mask": MASK, "x": random((1, 6))}
    model = count_positions(*inputs.values(), dict.fromkeys(inputs, [1, "length"]), 1)
    assert_close(model.run(inputs, "mask")["y"], np.float32((inputs["x"] + np.c_[LENGTHS]) * KEPT))


def test_records_are_independent_without_a_proof():
    nodes = [node("Softmax", "mask", "y", axis=0)]
    model = load(graph_model(nodes, {"mask": MASK}, ["y"], guise=SHAPES), 2)
    assert_close(model.run({"mask": MASK}, "mask")["y"], np.float32(KEPT))


@pytest.mark.parametrize("threads", [1, 3])
def test_the_first_bad_record_is_named_and_padding_is_never_bad(threads):
    model = load(small_models.lookup(), threads)
    ids = np.where(KEPT, 1, 99)
    assert_close(model.run({"ids": ids, "mask": MASK}, "mask")["negated"], -MASK)

    ids[[2, 3], 0] = 10
    with pytest.raises(leat.InvalidArgumentError, match="^record 2: .* index 10 is outside"):
        model.run({"ids": ids, "mask": MASK}, "mask")


def test_only_a_record_that_is_itself_too_long_fails(command):
    nodes = [
        node("Shape", "mask", "n", start=1),
        node("Slice", "places zero n", "used"),
        node("Add", "mask used", "y"),
    ]
    constants = {"places": np.float32([10, 20, 30, 40]), "zero": ints(0)}
    onnx.save(graph_model(nodes, {"mask": MASK}, ["y"], constants, guise=SHAPES), "model.onnx")
    model, fits = leat.load("model.onnx", 2), np.less_equal(LENGTHS, 4)
    expected = np.float32((MASK + np.arange(10, 70, 10)) * KEPT)
    assert_close(model.run({"mask": MASK[fits]}, "mask")["y"], expected[fits])
    assert_close(through_map(model, {"mask": MASK[fits]})["y"], expected[fits])
    for first in (0, 1):
        with pytest.raises(leat.InvalidArgumentError, match=f'^record {1 - first}: node "y"'):
            model.run({"mask": MASK[first:]}, "mask")

    np.save("mask.npy", MASK)
    flags = ["--mask", "mask", "--keep-going"]
    command("run", "model.onnx", "mask.npy", "-o", "y.npy", *flags, status=3)
    expected[~fits] = np.nan
    assert_close(np.load("y.npy"), expected)


@pytest.mark.parametrize(
    ("shapes", "name", "words"),
    [
        ({"x": ["batch", 6, 4], "mask": ["batch", 6]}, "mask", "fixes the length .* at 6"),
        (SHAPES | {"x": ["batch", "n", 4]}, "mask", 'does not say that input "x" has the length'),
        (SHAPES, "maks", 'no input "maks" .*"mask"'),
        (SHAPES, "x", "expected a batch axis and a length"),
    ],
)
def test_a_mask_that_cannot_serve_is_refused(shapes, name, words):
    model = load(attention(shapes))
    with pytest.raises(leat.InvalidArgumentError, match=words):
        model.run(INPUTS, name)
    with pytest.raises(leat.InvalidArgumentError, match=words):
        model.map([], mask=name)


@pytest.mark.parametrize("batch", ["batch", 1])
@pytest.mark.parametrize(
    "inputs",
    [
        {"x": INPUTS["x"]},
        {"mask": MASK},
        INPUTS | {"mask": MASK[0]},
        INPUTS | {"mask": MASK[:3]},
        INPUTS | {"mask": MASK[:1]},
        INPUTS | {"x": INPUTS["x"][:2]},
        INPUTS | {"mask": MASK[:, :3]},
    ],
)
def test_inputs_that_disagree_are_refused(inputs, batch):
    model = load(attention({name: [batch, *rest] for name, (_, *rest) in SHAPES.items()}))
    with pytest.raises(leat.InvalidArgumentError, match='^input "'):
        model.run(inputs, "mask")


def test_an_output_whose_shape_depends_on_data_is_refused():
    model = load(graph_model([node("NonZero", "mask", "y")], {"mask": MASK}, ["y"], guise=SHAPES))
    with pytest.raises(leat.UnsupportedError, match="cannot be padded"):
        model.run({"mask": MASK}, "mask")
    with pytest.raises(leat.UnsupportedError, match="^record 0: .* cannot be padded"):
        through_map(model, {"mask": MASK})
