"""Chosen outputs, budgets and weights, from the command and from Python."""

import json
import re
import threading
from pathlib import Path

import numpy as np
import onnx
import pytest

import leat
import small_models
from harness import assert_close, graph_model, node, random
from small_models import IDS, TABLE, W, X, dense_result

B = random((4,), seed=4)
RESULT = np.maximum(X @ W + B, 0)
TEXT = """graph(%x, %w, %b):
%product = MatMul(a=%x, b=%w)
%sum = Add(a=%product, b=%b)
%y = Relu(x=%sum)
return(%y)
"""

WIDTH = 256
LAYERS = {f"w{i}": random((WIDTH, WIDTH), seed=i) / 16 for i in range(4)}
LAYER_BYTES = sum(w.nbytes for w in LAYERS.values())
BATCH = random((2000, WIDTH), seed=9)


def save_weights(path, **arrays):
    """A .safetensors file of float32 arrays."""
    header, data = {}, b""
    for name, array in arrays.items():
        offsets = [len(data), len(data) + array.nbytes]
        header[name] = {"dtype": "F32", "shape": array.shape, "data_offsets": offsets}
        data += array.tobytes()
    text = json.dumps(header).encode()
    Path(path).write_bytes(len(text).to_bytes(8, "little") + text + data)


def deep():
    nodes, last = [], "x"
    for name in LAYERS:
        nodes += [node("MatMul", [last, name], f"{name}_x"), node("Tanh", f"{name}_x", f"{name}_y")]
        last = f"{name}_y"
    return graph_model(nodes, {"x": BATCH}, [last], LAYERS, guise="batch")


@pytest.fixture(autouse=True)
def files(folder):
    onnx.save(small_models.dense(), "dense.onnx")
    onnx.save(small_models.lookup(), "lookup.onnx")
    onnx.save(deep(), "deep.onnx")
    Path("graph.txt").write_text(TEXT)
    save_weights("all.safetensors", w=W, b=B)
    save_weights("w.safetensors", w=W)
    save_weights("b.safetensors", b=B)
    np.save("x.npy", X)


# ---- Chosen outputs ----


@pytest.mark.parametrize("flags", ["--outputs y,product", "--outputs y --outputs=product"])
def test_the_command_writes_chosen_outputs_in_order(command, flags):
    command("run", "dense.onnx", "x.npy", "-o", "out.npz", *flags.split())
    outputs = np.load("out.npz")
    assert list(outputs) == ["y", "product"]
    assert_close(outputs["product"], X @ W)
    assert_close(outputs["y"], dense_result(X))


@pytest.mark.parametrize("outputs", ["product", ["product"], iter(["product"])])
def test_an_inner_value_is_an_output(outputs):
    results = leat.load("dense.onnx", outputs=outputs).run({"x": X})
    assert list(results) == ["product"]
    assert_close(results["product"], X @ W)


def test_an_input_and_a_weight_are_outputs_that_share_nothing():
    model = leat.load("dense.onnx", outputs=["x", "w", "y"])
    first = model.run({"x": X})
    assert not np.shares_memory(first["x"], X)
    first["w"][:] = 0
    second = model.run({"x": X})
    np.testing.assert_array_equal(second["x"], X)
    np.testing.assert_array_equal(second["w"], W)


def test_an_input_that_is_not_needed_is_left_out(command):
    model = leat.load("lookup.onnx", outputs=["rows"])
    assert [port.name for port in model.inputs] == ["ids"]
    np.testing.assert_array_equal(model.run({"ids": IDS})["rows"], TABLE[IDS])

    info = json.loads(command("info", "lookup.onnx", "--outputs", "rows", "--json").stdout)
    assert info["operators"]["optimised"] == {"Gather": 1}
    table = command("bench", "lookup.onnx", "--outputs", "negated", "--seconds", 0).stdout
    assert "Neg" in table
    assert "Gather" not in table


def test_wrong_outputs_are_refused(refused):
    refused("run dense.onnx x.npy -o y.npz --outputs y,produce", 'no value "produce"')
    for value in ["", ",", "y,", ",y", "y,,product"]:
        refused(f"info dense.onnx --outputs={value}", "expected names", status=2)
    with pytest.raises(leat.InvalidArgumentError, match='no value "produce"'):
        leat.load("dense.onnx", outputs=["produce"])


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"outputs": []}, leat.InvalidArgumentError, "outputs is empty"),
        ({"outputs": ["y\0"]}, leat.InvalidArgumentError, "null character"),
        ({"outputs": 3}, leat.ArgumentTypeError, "expected a str"),
        ({"memory": 2.5}, leat.ArgumentTypeError, "memory is 2.5"),
        ({"memory": 0}, leat.InvalidArgumentError, "at least 1 byte"),
        ({"memory": -1}, leat.InvalidArgumentError, "expected whole bytes"),
        ({"memory": 2**64}, leat.InvalidArgumentError, "at most"),
        ({"weights": {"w": W}}, leat.ArgumentTypeError, "safetensors"),
        ({"weights": [W]}, leat.ArgumentTypeError, "an item of weights"),
        ({"weights": "none.safetensors"}, leat.NotFoundError, "none.safetensors"),
        ({"plugins": 3}, leat.ArgumentTypeError, "shared library"),
    ],
)
def test_wrong_options_raise(options, error, words):
    with pytest.raises(error, match=words):
        leat.load("dense.onnx", **options)


# ---- Budgets ----


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("1000", 1000),
        ("1000B", 1000),
        ("2K", 2048),
        ("2kb", 2048),
        ("0.5MiB", 2**19),
        ("0.3mib", 314572),
        ("0.0005g", 536870),
        ("0.0000005T", 549755),
    ],
)
def test_a_size_is_read_exactly(refused, text, count):
    words = f"budget is {count} bytes"
    refused(f"info deep.onnx --memory {text}", words)
    with pytest.raises(leat.OverBudgetError, match=words):
        leat.load("deep.onnx", None, text)


@pytest.mark.parametrize("memory", ["1.5G", "512MiB", "16777215T", 2**64 - 1, np.int64(2**20)])
def test_a_large_budget_is_accepted(memory):
    assert_close(leat.load("dense.onnx", memory=memory).run({"x": X})["y"], dense_result(X))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        *[(t, "such as 512M") for t in ("", "G", "-1G", "1.5", "1.G", "1e9", "2X", "2iB", "2GG")],
        *[(t, "at least 1 byte") for t in ("0", "0G", "0.0001K")],
        *[(t, "at most") for t in ("16777216T", "9" * 30)],
    ],
)
def test_a_wrong_size_is_refused(refused, text, words):
    refused(f"info dense.onnx --memory={text}", f'--memory is "{text}"', words, status=2)
    with pytest.raises(leat.InvalidArgumentError, match=words):
        leat.load("dense.onnx", memory=text)


def bytes_needed(memory):
    with pytest.raises(leat.OverBudgetError) as refusal:
        leat.load("deep.onnx", 2, memory).run({"x": BATCH})
    return int(re.search(r"needs? (?:at least )?(\d+)", str(refusal.value))[1])


def test_an_impossible_budget_is_refused_with_the_bytes_needed(command, refused):
    weight_bytes = bytes_needed(1000)  # loading knows of no inputs
    needed = bytes_needed(weight_bytes)
    assert LAYER_BYTES <= weight_bytes < needed
    assert bytes_needed(needed - 1) == needed

    expected = leat.load("deep.onnx", 2).run({"x": BATCH})["w3_y"]
    actual = leat.load("deep.onnx", 2, needed).run({"x": BATCH})["w3_y"]
    assert actual.tobytes() == expected.tobytes()

    # A job's records are its own, so it counts one record's input and output too.
    needed += 2 * BATCH[0].nbytes
    np.save("batch.npy", BATCH)
    refused(f"run deep.onnx batch.npy -o y.npy --memory {needed - 1}", str(needed))
    command("run", "deep.onnx", "batch.npy", "-o", "y.npy", "--memory", needed)
    assert np.load("y.npy").tobytes() == expected.tobytes()


@pytest.mark.parametrize("threads", [1, 4])
def test_a_tight_budget_shrinks_the_plan_and_gives_the_same_bytes(command, threads):
    np.save("batch.npy", BATCH)
    budget = LAYER_BYTES + 64 * 1024
    arenas = []
    for name, flags in ("free.npy", []), ("tight.npy", ["--memory", budget]):
        arguments = ["deep.onnx", "batch.npy", "--threads", threads, *flags]
        command("run", *arguments, "-o", name)
        plan = json.loads(command("info", *arguments, "--json").stdout)["plan"]
        arenas.append(plan["frames"] * plan["arena_bytes"])

    assert arenas[0] > budget - LAYER_BYTES >= arenas[1]
    assert Path("tight.npy").read_bytes() == Path("free.npy").read_bytes()
    expected = BATCH
    for w in LAYERS.values():
        expected = np.tanh(expected.astype(np.float64) @ w)
    assert_close(np.load("tight.npy"), expected.astype(np.float32), atol=1e-5)


# ---- Text graphs and files of weights ----


@pytest.mark.parametrize("names", [["all.safetensors"], ["w.safetensors", "b.safetensors"]])
def test_a_text_graph_runs_with_its_weights(command, names):
    command("run", "graph.txt", "x.npy", "-o", "y.npy", *(f"--weights={name}" for name in names))
    assert_close(np.load("y.npy"), RESULT)

    model = leat.load("graph.txt", weights=map(Path, names))
    assert model.inputs == (leat.Port("x", None, None),)
    assert_close(model.run({"x": X})["y"], RESULT)
    assert_close(model.run({"x": X[None]})["y"], RESULT[None])


def test_a_text_graph_takes_as_inputs_what_no_file_gives(command):
    np.save("b.npy", B)
    command("run", "graph.txt", "x=x.npy", "b=b.npy", "--weights", "w.safetensors", "-o", "y.npy")
    assert_close(np.load("y.npy"), RESULT)


def test_the_last_file_replaces_the_weights_of_an_onnx_model():
    save_weights("other.safetensors", w=-W)
    model = leat.load("dense.onnx", weights=["w.safetensors", "other.safetensors"])
    assert_close(model.run({"x": X})["y"], dense_result(-X))


def test_wrong_files_of_weights_are_refused(refused):
    save_weights("wide.safetensors", w=random((3, 5)))
    refused("info dense.onnx --weights none.safetensors", "none.safetensors")
    refused("info dense.onnx --weights x.npy", "x.npy")
    refused("info dense.onnx --weights b.safetensors", "b.safetensors")
    refused("info dense.onnx --weights wide.safetensors", '"w"', "[3, 5]")


def test_info_on_a_text_graph_plans_only_for_files(command, refused):
    arguments = ["info", "graph.txt", "--weights", "all.safetensors"]
    process = command(*arguments)
    assert "once the types of its inputs are known" in process.stdout
    assert "give INPUT files" in process.stderr
    refused("info graph.txt --dot", "without inputs")

    text = command(*arguments, "x.npy").stdout
    assert re.search(r"Weights: [1-9].* packed", text)
    assert re.search(r"arena of \d.*\nIts lower bound is \d.*; without reuse it would be \d", text)
    assert "Dense" in command(*arguments, "x.npy", "--dot").stdout


def test_info_orders_the_arena_between_its_bounds():
    info = leat.load("deep.onnx", 1).info({"x": BATCH})
    plan = info["plan"]
    assert info["weights"]["packed_bytes"] >= LAYER_BYTES
    assert 0 < plan["lower_bound_bytes"] <= plan["arena_bytes"] < plan["unshared_bytes"]


def test_bench_on_a_text_graph_needs_files(command, refused):
    refused("bench graph.txt --weights all.safetensors", 'input "x"', "give INPUT files")
    text = command("bench", "graph.txt", "x.npy", "--weights=all.safetensors", "--seconds=0").stdout
    assert "of 5 records" in text
    assert "Dense" in text


# ---- Replacing weights ----


@pytest.mark.parametrize("convert", [np.array, np.asfortranarray])
def test_set_weights_copies_and_counts_versions(convert):
    model = leat.load("dense.onnx", outputs=["y", "w"])
    assert model.weight_version == 0

    w = convert(-W)
    model.set_weights({"w": w})
    w[:] = np.nan
    assert model.weight_version == 1
    assert_close(model.run({"x": X})["y"], dense_result(-X))
    np.testing.assert_array_equal(model.run({"x": X})["w"], -W)


def test_set_weights_keeps_the_others_of_a_text_graph():
    model = leat.load("graph.txt", weights="all.safetensors")
    model.set_weights({"b": -B})
    assert_close(model.run({"x": X})["y"], np.maximum(X @ W - B, 0))
    model.set_weights({"w": -W})
    assert_close(model.run({"x": X})["y"], np.maximum(-X @ W - B, 0))
    assert model.weight_version == 2


@pytest.mark.parametrize(
    ("weights", "error", "words"),
    [
        ({"w": -W, "x": X}, leat.InvalidArgumentError, 'no weight "x"'),
        ({"w": W.T}, leat.InvalidArgumentError, r"\[4, 3\]"),
        ({"w": W.astype(np.float64)}, leat.InvalidArgumentError, "float64"),
        ({"w": None}, leat.ArgumentTypeError, 'weight "w"'),
        ({0: W}, leat.InvalidArgumentError, "name of any weight"),
        ([W], leat.ArgumentTypeError, "expected a mapping"),
    ],
)
def test_wrong_weights_change_nothing(weights, error, words):
    model = leat.load("dense.onnx")
    with pytest.raises(error, match=words):
        model.set_weights(weights)
    assert model.weight_version == 0
    assert_close(model.run({"x": X})["y"], dense_result(X))


def test_a_run_sees_one_version_while_weights_are_swapped_and_memory_is_trimmed():
    model = leat.load("deep.onnx", 2)
    versions = [LAYERS, {name: w[::-1] for name, w in LAYERS.items()}]
    inputs = {"x": BATCH[:300]}
    expected = set()
    for weights in versions:
        model.set_weights(weights)
        expected.add(model.run(inputs)["w3_y"].tobytes())

    def swap():
        for i in range(50):
            model.set_weights(versions[i % 2])
            model.trim()

    swapper = threading.Thread(target=swap)
    swapper.start()
    while swapper.is_alive():
        assert model.run(inputs)["w3_y"].tobytes() in expected
    assert model.weight_version == 52


def anonymous_bytes():
    return 1024 * int(re.search(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def test_trim_gives_an_arena_back():
    x = random((4096, 4096))
    nodes = [node("Exp", "x", "a"), node("ReduceMax", "a", "y", keepdims=0)]
    onnx.save(graph_model(nodes, {"x": x}, ["y"]), "large.onnx")
    model = leat.load("large.onnx", 1)
    model.run({"x": x})

    before = anonymous_bytes()
    model.trim()
    assert before - anonymous_bytes() > 0.9 * x.nbytes
    assert_close(model.run({"x": x})["y"], np.exp(x.max()))
