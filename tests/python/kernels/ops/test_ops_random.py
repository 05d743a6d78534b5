"""The random operators: their distributions, and which draws are the same.

What is drawn without a seed is only compared for equality, which chance cannot bring about."""

import json
import os
from pathlib import Path

import numpy as np
import onnx
import pytest

import leat
from bodies import branch, counted
from harness import BFLOAT16, FLOATS, graph_model, load, node, run

COUNT = 100_000
WIDTH = 300
LIKE_OPS = ["RandomNormalLike", "RandomUniformLike", "Bernoulli", "Multinomial"]


def halves(*shape):
    return np.full(shape, 0.5, np.float32)


def drawing(op, seed, source="x", result="y"):
    samples = WIDTH if op == "Multinomial" else None
    return node(op, source, result, seed=seed, sample_size=samples)


def model_of(nodes, outputs="y", constants=None):
    """Its input is `x`, of [batch, length]."""
    shapes = {"x": ["batch", "length"]}
    return graph_model(nodes, {"x": halves(1, 1)}, outputs.split(), constants, guise=shapes)


def assert_all_differ(rows):
    assert len({row.tobytes() for row in rows}) == len(rows)


def mapped(model, records, **options):
    return [result["y"] for result in model.map(({"x": x} for x in records), **options)]


# ---- Distributions ----


def test_normal_draws():
    (y,) = run("RandomNormalLike", [halves(4, COUNT // 4)], mean=2.0, scale=3.0, seed=1.0)
    assert (y.dtype, y.shape) == (np.float32, (4, COUNT // 4))
    shares = [(y < 2 + 3 * deviations).mean() for deviations in (-2, -1, 0, 1)]
    np.testing.assert_allclose(shares, [0.0228, 0.1587, 0.5, 0.8413], atol=0.005)


def test_draws_of_a_stated_shape_and_type():
    (y,) = run("RandomNormal", [], shape=[COUNT], dtype=11, seed=1.0)
    assert (y.dtype, y.shape) == (np.float64, (COUNT,))
    np.testing.assert_allclose([y.mean(), y.std()], [0, 1], atol=0.01)

    (y,) = run("RandomUniform", [], shape=[2, COUNT], low=-1.0, high=3.0, seed=1.0)
    assert (y.dtype, y.shape) == (np.float32, (2, COUNT))
    shares = [(y <= level).mean() for level in (-1.001, 0, 1, 2, 3)]
    np.testing.assert_allclose(shares, [0, 0.25, 0.5, 0.75, 1], atol=0.005)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_uniform_draws_reach_neither_0_nor_1(dtype):
    (y,) = run("RandomUniformLike", [np.zeros(COUNT, dtype)], seed=1.0)
    assert y.dtype == dtype
    y = y.astype(np.float64)
    assert 0 < y.min() < 0.01 and 0.99 < y.max() < 1
    assert y.mean() == pytest.approx(0.5, abs=0.005)


@pytest.mark.parametrize(
    ("given", "code", "dtype"),
    [(np.float32, None, np.float32), (BFLOAT16, None, BFLOAT16), (np.float64, 9, bool)],
)
def test_bernoulli(given, code, dtype):
    chances = np.array([0, 0.125, 0.75, 1], given)
    (y,) = run("Bernoulli", [np.tile(chances, (COUNT, 1))], dtype=code, seed=1.0)
    assert y.dtype == dtype
    y = y.astype(np.float64)
    assert set(np.unique(y)) == {0, 1} and not y[:, 0].any() and y[:, 3].all()
    np.testing.assert_allclose(y.mean(axis=0), chances.astype(np.float64), atol=0.005)


@pytest.mark.parametrize(("code", "dtype"), [(None, np.int32), (7, np.int64)])
def test_multinomial(code, dtype):
    chances = np.array([[0, 0.125, 0, 0.625, 0.25, 0], [0.5, 0, 0, 0, 0, 0.5]])
    with np.errstate(divide="ignore"):
        logits = np.log(chances) + [[1000], [-1000]]
    (y,) = run("Multinomial", [logits], sample_size=COUNT, dtype=code, seed=1.0)
    assert (y.dtype, y.shape) == (dtype, (2, COUNT))
    shares = np.array([np.bincount(row, minlength=6) / COUNT for row in y])
    np.testing.assert_array_equal(shares == 0, chances == 0)
    np.testing.assert_allclose(shares, chances, atol=0.005)


@pytest.mark.parametrize("row", [[0, np.nan], [0, np.inf], [-np.inf, -np.inf], []])
def test_multinomial_with_nothing_to_draw(row):
    with pytest.raises(ValueError, match="expected a class that can be drawn"):
        run("Multinomial", [np.float32([row])])


def test_nodes_and_records_are_independent():
    seeds = {"a": 1.0, "same": 1.0, "b": 2.0, "c": 0.0}
    nodes = [drawing("RandomNormalLike", seed, result=name) for name, seed in seeds.items()]
    results = load(model_of(nodes, " ".join(seeds))).run({"x": halves(4, COUNT)})
    assert np.array_equal(results["a"], results["same"])
    rows = np.concatenate([results[name] for name in "abc"])
    np.testing.assert_allclose(np.corrcoef(rows), np.eye(len(rows)), atol=0.02)


# ---- Without a seed ----


@pytest.mark.parametrize("op", LIKE_OPS)
def test_each_run_record_and_node_draws_afresh(op):
    model = load(model_of([drawing(op, None), drawing(op, None, result="z")], "y z"), 3)
    x = halves(40, WIDTH)
    runs = [model.run({"x": x}, mask=mask) for mask in (None, None, "x", "x")]
    rows = [row for results in runs for result in results.values() for row in result]
    assert_all_differ(rows + mapped(model, x) + mapped(model, x))


@pytest.mark.parametrize("op", ["RandomNormal", "RandomUniform", *LIKE_OPS])
def test_draws_from_constants_are_neither_folded_nor_packed(op, folder):
    drawn = drawing(op, None, "c") if op in LIKE_OPS else node(op, [], "y", shape=[WIDTH])
    model = load(model_of([drawn], constants={"c": halves(1, WIDTH)}))
    model.pack("m.leat")
    models = [model, model, leat.load("m.leat"), leat.load("m.leat")]
    assert_all_differ([each.run({"x": halves(1, 1)})["y"] for each in models])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_children_draw_afresh(folder):
    model = load(model_of([drawing("RandomNormalLike", None)]))

    def draw():
        return model.run({"x": halves(1, WIDTH)})["y"]

    first = draw()
    for name in "ab":
        if (child := os.fork()) == 0:
            try:
                np.save(name, draw())
            finally:
                os._exit(0)
        os.waitpid(child, 0)
    assert_all_differ([first, draw(), np.load("a.npy"), np.load("b.npy")])


# ---- With a seed ----


@pytest.mark.parametrize("op", LIKE_OPS)
def test_a_record_draws_by_its_number(op):
    source, x = model_of([drawing(op, 5.0)]), halves(900, WIDTH)
    expected = load(source).run({"x": x})["y"]
    assert_all_differ(expected)

    for model in (load(source), load(source, 3), load(source, 3, memory="256K")):
        assert model.info()["batches"]["split"]
        np.testing.assert_array_equal(model.run({"x": x})["y"], expected)
        np.testing.assert_array_equal(model.run({"x": x[:2]})["y"], expected[:2])
        np.testing.assert_array_equal(model.run({"x": x}, mask="x")["y"], expected)
        np.testing.assert_array_equal(mapped(model, x), expected)


def test_records_of_other_lengths_keep_their_draws():
    model = load(model_of([drawing("RandomUniformLike", 5.0)]), 3)
    lengths = np.random.default_rng(0).integers(1, WIDTH, 50)
    x = (np.arange(WIDTH) < lengths[:, None]).astype(np.float32)
    expected = model.run({"x": x})["y"] * x

    np.testing.assert_array_equal(model.run({"x": x}, mask="x")["y"], expected)
    np.testing.assert_array_equal(mapped(model, x, mask="x"), expected)
    for y, row in zip(mapped(model, map(halves, lengths)), expected, strict=True):
        np.testing.assert_array_equal(y, row[: len(y)])


def test_a_record_of_many_rows_draws_the_same_alone_as_in_company():
    model = load(model_of([drawing("RandomUniformLike", 5.0)]), 3)
    x = halves(900, WIDTH)
    (alone,), (first, second) = mapped(model, [x]), mapped(model, [x, x])
    np.testing.assert_array_equal(alone, first)
    assert_all_differ([*first, *second])


def test_a_failed_record_keeps_its_number():
    model = load(model_of([drawing("Multinomial", 5.0)]), 3)
    x = halves(20, WIDTH)
    expected = model.run({"x": x})["y"]
    x[7, 0] = np.nan
    results = model.map({"x": row if i != 3 else row[None, None]} for i, row in enumerate(x))
    for i, row in enumerate(expected):
        if i in (3, 7):
            with pytest.raises(ValueError, match=f"record {i}"):
                next(results)
        else:
            np.testing.assert_array_equal(next(results)["y"], row)


def test_a_batch_shares_a_draw_without_a_batch_axis_and_records_do_not():
    nodes = [node("RandomNormal", [], "r", shape=[WIDTH], seed=5.0), node("Add", "x r", "y")]
    model, x = load(model_of(nodes), 3), halves(900, WIDTH)
    alone = mapped(model, x)
    assert_all_differ(alone)
    np.testing.assert_array_equal(model.run({"x": x})["y"], [alone[0]] * len(x))


# ---- Bodies ----


def loop(source, result, *nodes):
    """Stacks three turns of the body's `source`."""
    return node("Loop", ["three", ""], result, body=counted("", nodes, source))


@pytest.mark.parametrize("seed", [None, 5.0])
def test_each_turn_of_each_loop_draws_its_own(seed):
    inner = loop("r", "inner", drawing("RandomUniformLike", seed, result="r"))
    source = model_of([loop("inner", "y", inner)], constants={"three": np.int64(3)})
    x = halves(40, 8000)
    first, second = (load(source, threads).run({"x": x})["y"] for threads in (1, 3))
    assert_all_differ(first.reshape(-1, x.shape[1]))
    assert np.array_equal(first, second) == (seed is not None)

    records = mapped(load(source, 3), [halves(2, WIDTH)] * 5)
    assert_all_differ(np.reshape(records, (-1, WIDTH)))


def test_a_branch_draws_the_same_whether_or_not_it_is_inlined():
    taken = branch("yes", "y", drawing("Bernoulli", 5.0, result="a"), node("Neg", "x", "b"))
    source, x = model_of([taken], constants={"yes": True}), halves(5, WIDTH)
    inlined, called = (mapped(load(source, disable_passes=name), x) for name in ("", "branches"))
    assert_all_differ(called)
    np.testing.assert_array_equal(inlined, called)


# ---- Jobs ----


def save_job(seed, x):
    onnx.save(model_of([drawing("Multinomial", seed)]), "m.onnx")
    np.save("x.npy", x)
    Path("x.jsonl").write_text("".join(json.dumps({"x": row}) + "\n" for row in x.tolist()))


@pytest.mark.parametrize("source", ["x.npy", "x.jsonl"])
def test_jobs_and_their_shards_draw_as_a_run_does(command, source):
    x = halves(700, 9)
    save_job(5.0, x)
    expected = leat.load("m.onnx").run({"x": x})["y"]
    for flags in (["--threads=1"], ["--threads=3", "--records"]):
        command("run", "m.onnx", source, "-o", "y.npy", *flags)
        np.testing.assert_array_equal(np.load("y.npy"), expected)

    for i in range(3):
        command("run", "m.onnx", source, "-o", f"y{i}.npy", "--shard", f"{i}/3")
    shards = [np.load(f"y{i}.npy") for i in range(3)]
    np.testing.assert_array_equal(np.concatenate(shards), expected)


def test_a_resumed_job_draws_on(command):
    x = halves(3000, 9)
    x[-1] = np.nan
    save_job(5.0, x)
    words = ["run", "m.onnx", "x.npy", "-o", "y.npy", "--checkpoint-seconds=1e-6"]
    command(*words, status=1)
    assert Path("y.npy.leat-partial/checkpoint.json").exists()
    command(*words, "--resume", "--keep-going", status=3)
    expected = leat.load("m.onnx").run({"x": x[:-1]})["y"]
    np.testing.assert_array_equal(np.load("y.npy")[:-1], expected)


def test_each_process_draws_afresh(command):
    save_job(None, halves(20, 9))
    for name in ("a.npy", "b.npy"):
        command("run", "m.onnx", "x.npy", "-o", name)
    assert_all_differ([*np.load("a.npy"), *np.load("b.npy")])
