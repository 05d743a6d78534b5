"""Nodes with many inputs or outputs, and graphs with many inputs, against plain NumPy."""

import numpy as np
import pytest
from safetensors.numpy import save_file

import leat
from harness import assert_close, graph_model, ints, load, node, random

COUNT = 40
PLACES = [0, 1, COUNT // 2, COUNT - 1]


def names(prefix):
    return [f"{prefix}{i}" for i in range(COUNT)]


def many_inputs(*shape):
    return {name: random(shape, seed=i) for i, name in enumerate(names("x"))}


@pytest.mark.parametrize("odd_one", [None, *PLACES])
def test_records_stay_apart_in_a_concat_only_if_every_input_has_them(odd_one):
    inputs = many_inputs(3, 2)
    shapes = {name: ["batch", 2] for name in inputs}
    nodes, parts = [], names("x")
    if odd_one is not None:
        shapes[parts[odd_one]] = [3, "other"]
        nodes.append(node("Transpose", [parts[odd_one]], "shared"))
        inputs[parts[odd_one]] = random((3, 3))
        parts[odd_one] = "shared"
    nodes.append(node("Concat", parts, "y", axis=1))

    model = load(graph_model(nodes, inputs, ["y"], guise=shapes))
    expected = [x.T if i == odd_one else x for i, x in enumerate(inputs.values())]
    assert model.info()["batches"]["split"] == (odd_one is None)
    np.testing.assert_array_equal(model.run(inputs)["y"], np.concatenate(expected, 1))


def test_inputs_may_come_in_any_order():
    inputs = many_inputs(3, 2)
    model = load(graph_model([node("Concat", names("x"), "y", axis=1)], inputs, ["y"]))
    shuffled = {name: inputs[name].tolist() for name in sorted(inputs, reverse=True)}
    np.testing.assert_array_equal(model.run(shuffled)["y"], np.hstack(list(inputs.values())))


def test_a_size_is_checked_against_its_first_use():
    inputs = many_inputs(3, 2)
    shapes = {name: ["batch", f"size{i % 7}"] for i, name in enumerate(inputs)}
    nodes = [node("Concat", names("x"), "y", axis=1)]
    model = load(graph_model(nodes, inputs, ["y"], guise=shapes))
    wider = {**inputs, "x33": random((3, 4))}
    np.testing.assert_array_equal(model.run(wider)["y"], np.hstack(list(wider.values())))
    with pytest.raises(leat.Error, match=r'"x33" has .* where batch is 3 as in input "x0"'):
        model.run({**inputs, "x33": random((4, 2))})


def test_each_input_gives_its_own_size():
    inputs = {name: random((1, 1 + i % 9)) for i, name in enumerate(names("x"))}
    shapes = {name: [1, f"size_{name}"] for name in inputs}
    nodes = [node("Shape", [x], [s]) for x, s in zip(inputs, names("s"), strict=True)]
    nodes.append(node("Concat", names("s"), "y", axis=0))
    y = load(graph_model(nodes, inputs, ["y"], guise=shapes)).run(inputs)["y"]
    np.testing.assert_array_equal(y, np.concatenate([x.shape for x in inputs.values()]))


@pytest.mark.parametrize("kept", PLACES)
@pytest.mark.parametrize("order", [1, -1])
def test_a_split_lasts_while_any_output_is_used(kept, order):
    x = random((3, COUNT))
    readers = [node("Neg", [part], [y]) for part, y in zip(names("p"), names("y"), strict=True)]
    nodes = [node("Split", "x sizes", names("p"), axis=1), *readers[::order]]
    model = load(graph_model(nodes, {"x": x}, [f"y{kept}"], {"sizes": ints(*[1] * COUNT)}))
    np.testing.assert_array_equal(model.run({"x": x})[f"y{kept}"], -x[:, [kept]])


@pytest.mark.parametrize("also_given", [None, *PLACES])
def test_rows_are_selected_before_a_split_only_if_no_part_needs_the_rest(also_given):
    x, w = random((2, 16, 8)), random((8, COUNT), seed=1)
    nodes = [
        node("MatMul", "x w", "product"),
        node("Split", "product sizes", names("p"), axis=2),
        *(node("Sin", [part], [y]) for part, y in zip(names("p"), names("s"), strict=True)),
        node("Concat", names("s")[::-1], "whole", axis=2),
        node("Gather", "whole row", "y", axis=1),
    ]
    constants = {"w": w, "sizes": ints(*[1] * COUNT), "row": np.int64(5)}
    outputs = ["y"] if also_given is None else ["y", f"p{also_given}"]
    model = load(graph_model(nodes, {"x": x}, outputs, constants))

    results = model.run({"x": x})
    assert_close(results["y"], np.sin(x @ w)[:, 5, ::-1], atol=1e-5)
    if also_given is not None:
        assert_close(results[outputs[1]], (x @ w)[..., [also_given]], atol=1e-5)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_late_value_that_one_node_reads_many_times_lasts_for_the_next(threads):
    x = random((50,)).clip(0)
    nodes = [
        node("NonZero", "x", "places"),
        node("Reshape", "places row", "view"),
        node("Concat", ["places", "view"] * COUNT, "many", axis=1),
        node("Neg", "many", "negated"),
        node("Concat", "negated view", "y", axis=1),
    ]
    model = load(graph_model(nodes, {"x": x}, ["y"], {"row": ints(1, -1)}), threads)
    places = np.array(np.nonzero(x))
    expected = np.hstack([*[-places] * (2 * COUNT), places])
    np.testing.assert_array_equal(model.run({"x": x})["y"], expected)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_sum_of_small_values_and_a_large_one(threads):
    inputs = {**many_inputs(1, 1), "large": random((4, 50))}
    nodes = [node("Neg", [name], [f"minus_{name}"]) for name in inputs]
    nodes.append(node("Sum", [f"minus_{name}" for name in [*inputs, "x0", "large"]], "sum"))
    nodes.append(node("Softmax", "sum", "y"))
    y = load(graph_model(nodes, inputs, ["y"]), threads).run(inputs)["y"]
    powers = np.exp(-2 * inputs["large"])
    assert_close(y, powers / powers.sum(1, keepdims=True), atol=1e-5)


def test_a_shard_with_a_spare_tensor_leaves_the_weights_of_other_shards(tmp_path):
    weights = many_inputs(2)
    listed = ", ".join(f"%{name}" for name in ["x", *weights])
    arguments = ", ".join(f"{name}=%{name}" for name in ["x", *weights])
    (tmp_path / "g.txt").write_text(f"graph({listed}):\n%y = Sum({arguments})\nreturn(%y)\n")

    shards = [tmp_path / f"{i}.safetensors" for i in range(2)]
    for i, shard in enumerate(shards):
        save_file({**dict(list(weights.items())[i::2]), "spare": random(2)}, shard)
    with pytest.warns(UserWarning, match="spare"):
        model = leat.load(tmp_path / "g.txt", weights=shards)
    x = random(2)
    assert_close(model.run({"x": x})["y"], x + sum(weights.values()), atol=1e-5)
