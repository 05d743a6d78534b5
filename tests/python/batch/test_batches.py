"""A batch is cut into slices only where its records never mix, and the result does not show it."""

import numpy as np
import pytest

import leat
from harness import assert_close, graph_model, ints, load, node, random, run_oracle

WIDTH = 20000  # enough work to be worth sharing out
X = random((7, 2, WIDTH))
CONSTANTS = {
    "i0": ints(0),
    "i1": ints(1),
    "rest": ints(-1),
    "zero": np.int64(0),
    "one": np.int64(1),
}
COUNT = [node("Shape", "x", "s"), node("Gather", "s i0", "n")]


def plan_for(nodes, inputs=None, shapes=None, outputs=("y",), constants=None):
    """Checks the values on several worker counts, and gives the report for three workers."""
    inputs = inputs or {"x": X}
    guise = shapes or {name: ["batch", *x.shape[1:]] for name, x in inputs.items()}
    model = graph_model(nodes, inputs, outputs, CONSTANTS | (constants or {}), guise=guise)
    expected = run_oracle(model, inputs)

    results = [load(model, threads).run(inputs) for threads in (1, 2, 3, 8)]
    for name, wanted in zip(outputs, expected, strict=True):
        assert_close(results[0][name], wanted, 1e-4, 1e-4)
        assert len({result[name].tobytes() for result in results}) == 1
    return load(model, 3).info(inputs)


SPLIT = {
    "softmax within a record": [node("Softmax", "x", "y", axis=1)],
    "batch moved inwards": [node("Transpose", "x", "y", perm=[1, 0, 2])],
    "batch merged with an axis": [node("Flatten", "x", "y", axis=2)],
    "shaped by the batch size": [
        *COUNT,
        node("Concat", "n rest", "shape", axis=0),
        node("Reshape", "x shape", "y"),
    ],
    "a constant stretched to the batch": [
        node("Shape", "x", "s"),
        node("ConstantOfShape", "s", "c", value=np.float32([3])),
        node("Add", "x c", "y"),
    ],
}

MIXED = {
    "Softmax": [node("Softmax", "x", "y", axis=0)],
    "ReduceMean": [node("ReduceMean", "x i0", "m"), node("Sub", "x m", "y")],
    "CumSum": [node("CumSum", "x zero", "y")],
    "Concat": [node("Concat", "x x", "y", axis=0)],
    "Cast": [*COUNT, node("Cast", "n", "f", to=1), node("Div", "x f", "y")],
    "Range": [*COUNT, node("Squeeze", "n", "limit"), node("Range", "zero limit one", "y")],
    "Reshape": [
        *COUNT,
        node("Concat", "rest n", "shape", axis=0),
        node("Reshape", "x shape", "y"),
    ],
    "MatMul": [node("Flatten", "x", "f"), node("Transpose", "f", "t"), node("MatMul", "f t", "y")],
}


@pytest.mark.parametrize("name", SPLIT)
def test_independent_records_are_split(name):
    report = plan_for(SPLIT[name])
    assert report["batches"] == {"split": True, "reason": None}
    assert report["plan"]["slices"] >= 3


@pytest.mark.parametrize("op", MIXED)
def test_a_node_that_mixes_records_is_named(op):
    report = plan_for(MIXED[op], {"x": X / 20})
    assert f"({op}) may mix records" in report["batches"]["reason"]
    assert (report["plan"]["slices"], report["plan"]["parallel"]) == (1, True)


def test_an_output_that_counts_the_records():
    report = plan_for([*COUNT, node("Neg", "x", "y")], outputs=["y", "n"])
    assert report["batches"]["reason"] == 'output "n" depends on the batch size'


def test_an_output_that_all_records_share():
    report = plan_for([node("Neg", "x", "y"), node("Neg", "i1", "c")], outputs=["c", "y"])
    assert report["plan"]["slices"] > 1


def test_the_batch_axis_need_not_be_the_first():
    inputs = {"state": random((2, 7, WIDTH)), "x": X[:, 0], "scale": random(WIDTH)}
    shapes = {"state": ["layers", "batch_size", WIDTH], "x": ["batch_size", WIDTH]}
    report = plan_for([node("Sum", "state x scale", "y")], inputs, shapes)
    assert [port["batch_axis"] for port in report["inputs"]] == [1, 0, None]
    assert report["plan"]["slices"] > 1


def test_a_table_with_a_free_length_is_shared():
    inputs = {"ids": ints(3, 0, 6, 6, 1, 2, 5), "table": X[:, 0]}
    shapes = {"ids": ["n"], "table": ["words", WIDTH]}
    report = plan_for([node("Gather", "table ids", "y")], inputs, shapes)
    assert [port["batch_axis"] for port in report["inputs"]] == [0, None]
    assert report["plan"]["slices"] > 1


@pytest.mark.parametrize(("rows", "split"), [(7, True), (1, False)])
def test_nameless_batch_axes_split_when_their_sizes_agree(rows, split):
    shapes = dict.fromkeys("xz", [None, 2, WIDTH])
    report = plan_for([node("Add", "x z", "y")], {"x": X, "z": X[:rows] * 2}, shapes)
    assert (report["plan"]["slices"] > 1) == split


def test_a_model_that_fits_one_batch_size_only():
    report = plan_for([node("Concat", "x c", "y", axis=1)], constants={"c": X[:, :1]})
    assert report["plan"]["slices"] == 1


def test_few_records_run_as_one_task_graph_and_a_small_run_as_one_loop():
    nodes = [node("Neg", "x", "y")]
    assert plan_for(nodes, {"x": X[:2, :, : WIDTH // 2]})["plan"]["parallel"]
    small = plan_for(nodes, {"x": X[:, :, :9]})["plan"]
    assert (small["slices"], small["parallel"]) == (1, False)


def test_no_records():
    assert plan_for([node("Softmax", "x", "y")], {"x": X[:0]})["plan"]["arena_bytes"] == 0


def test_a_batch_of_one_is_broadcast_whatever_its_name():
    inputs = {"x": X, "z": X}
    model = load(graph_model([node("Add", "x z", "y")], inputs, ["y"], guise="batch"), 3)
    np.testing.assert_array_equal(model.run({"x": X, "z": X[:1]})["y"], X + X[:1])
    with pytest.raises(leat.Error, match='input "z" .* where batch is 7 as in input "x"'):
        model.run({"x": X, "z": X[:2]})


@pytest.mark.parametrize("threads", [1, 3, 8])
def test_a_failure_in_one_slice_names_its_node_and_spoils_no_later_run(threads):
    ids, table = ints(0, 1, 2, 3, 4, 5, 6), X[:, 0]
    nodes = [node("Gather", "table ids", "y")]
    model = load(graph_model(nodes, {"ids": ids}, ["y"], {"table": table}, guise="batch"), threads)
    with pytest.raises(leat.Error, match=r'^record 6: node "y" \(Gather\): index 7 is outside'):
        model.run({"ids": ids + 1})
    np.testing.assert_array_equal(model.run({"ids": ids})["y"], table)


# ---- Random graphs, through every pass, the planner and each way of running ----


def random_graph(seed, shape):
    """Every value has `shape`, which is [batch, C, H, H], and stays of moderate size."""
    generator = np.random.default_rng(seed)
    _, channels, side, _ = shape
    constants = {
        "k": random((channels, channels, 3, 3), seed=seed) / 8,
        "w": random((side, side), seed=seed) / 8,
        "v": random(side, seed=seed),
        "c": random((channels, 1, 1), seed=seed),
        "spatial": ints(2, 3),
    }
    recipes = [
        lambda a, b, t, y: [node("Conv", [a, "k"], y, pads=[1] * 4)],
        lambda a, b, t, y: [node("MatMul", [a, "w"], y)],
        lambda a, b, t, y: [node("Add", [a, b], y)],
        lambda a, b, t, y: [node("Add", [a, b], y)],
        lambda a, b, t, y: [node("Add", ["v", a], y)],
        lambda a, b, t, y: [node("Mul", [a, "c"], y)],
        lambda a, b, t, y: [node("Relu", [a], y)],
        lambda a, b, t, y: [node("Tanh", [a], y)],
        lambda a, b, t, y: [node("Sigmoid", [a], t), node("Mul", [t, b], y)],
        lambda a, b, t, y: [node("Transpose", [a], y, perm=[0, 1, 3, 2])],
        lambda a, b, t, y: [node("Softmax", [a], y, axis=int(generator.choice([0, 1, 2, 3, 3])))],
        lambda a, b, t, y: [node("ReduceMean", [a, "spatial"], t), node("Sub", [b, t], y)],
        lambda a, b, t, y: [node("MaxPool", [a], y, kernel_shape=[3, 3], pads=[1] * 4)],
        lambda a, b, t, y: [node("Flatten", [a], t), node("Reshape", [t, "shape"], y)],
        lambda a, b, t, y: [node("Reshape", [a, "given_shape" if seed % 4 == 0 else "shape"], y)],
    ]
    nodes, names = [node("Shape", "x", "shape")], ["x"]
    for i in range(24):
        a, b = (str(name) for name in generator.choice(names[-4:], 2))
        nodes += recipes[generator.integers(len(recipes))](a, b, f"t{i}", f"y{i}")
        names.append(f"y{i}")
    outputs = list(dict.fromkeys([names[-1], *map(str, generator.choice(names[1:], 3))]))
    return nodes, outputs, constants


@pytest.mark.parametrize("seed", range(100))
def test_random_graph(seed):
    x = random((5, 6, 20, 20), seed=seed)
    nodes, outputs, constants = random_graph(seed, x.shape)
    inputs = {"x": x, "given_shape": ints(*x.shape)}
    shapes = {"x": ["batch", 6, *(["side", "side"] if seed % 2 else [20, 20])]}
    plan_for(nodes, inputs, shapes, outputs, constants)


@pytest.mark.parametrize("mask", [None, "mask"])
@pytest.mark.parametrize("threads", [1, 3])
def test_the_strings_of_outputs_are_not_in_the_budget(threads, mask):
    words = np.array([f"word {i}" for i in range(100_000)], object).reshape(-1, 5)
    inputs = {"x": words, "mask": np.ones(words.shape, np.int64)}
    nodes = [node("StringConcat", "x x", "y"), node("Neg", "mask", "z")]
    shapes = dict.fromkeys(inputs, ["batch", "length"])
    graph = graph_model(nodes, inputs, ["y", "z", "x"], opset=20, guise=shapes)
    found = load(graph, threads, memory="1M").run(inputs, mask)
    assert (found["y"] == words + words).all() and (found["x"] == words).all()
