"""Tensor files that are read and written a few records at a time."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest
import safetensors.numpy

from harness import BFLOAT16, DTYPES, assert_close, graph_model, ints, node, random
from record_files import (
    TENSOR_FORMATS,
    assert_same,
    read_matrix,
    read_rows,
    save_copier,
    write_matrix,
)

X = random((3000, 4))


def save_model(nodes, inputs, guise, constants=None):
    onnx.save(graph_model(nodes, inputs, ["y"], constants, guise=guise), "model.onnx")


# ---- Layouts ----


@pytest.mark.parametrize("kind", ["npy", "npz"])
@pytest.mark.parametrize(("order", "axis"), [("F", 0), ("C", 1), ("F", 1)])
@pytest.mark.parametrize("count", [1, 700, 4500], ids=["one", "some", "past the window"])
def test_records_that_do_not_lie_end_to_end(command, kind, order, axis, count):
    declared = [2, 250]
    declared.insert(axis, "batch")
    shape = [count if size == "batch" else size for size in declared]
    x = np.arange(np.prod(shape)).reshape(shape)
    save_copier(x=(x.dtype, declared))
    write_matrix(f"in.{kind}", np.array(x, order=order))
    command("run", "copy.onnx", f"in.{kind}", "-o", f"out.{kind}", "--threads=3")
    assert_same(read_matrix(f"out.{kind}"), x)


@pytest.mark.parametrize("record", [0, 40_000, 99_999])
def test_an_archive_that_workers_read_in_parts_is_checked_as_a_whole(command, refused, record):
    x = np.arange(1, 1 + 100_000 * 16).reshape(-1, 16)
    save_copier(x=(x.dtype, ["batch", 16]))
    np.savez("in.npz", x=x)
    command("run", "copy.onnx", "in.npz", "-o", "out.npy", "--threads=3")
    assert_same(np.load("out.npy"), x)

    whole = Path("in.npz").read_bytes()
    Path("in.npz").write_bytes(whole.replace(x[record].tobytes(), bytes(x[record].nbytes)))
    refused("run copy.onnx in.npz -o bad.npy --threads=3", "CRC")


@pytest.mark.parametrize("count", [0, 2000])
def test_a_line_is_a_record_of_a_later_axis(command, count):
    x = random((2, count, 3))
    save_copier(x=(x.dtype, [2, "batch", 3]))
    np.save("x.npy", x)
    command("run", "copy.onnx", "x.npy", "-o", "y.jsonl")
    assert (
        np.float32([row["y"] for row in read_rows("y.jsonl")]).tolist() == x.swapaxes(0, 1).tolist()
    )


def test_safetensors_of_every_type(command):
    arrays = {f"x{i}": random((101, 3), t) for i, t in enumerate(DTYPES) if t != BFLOAT16}
    save_copier(**{name: (x.dtype, ["batch", 3]) for name, x in arrays.items()})
    safetensors.numpy.save_file(arrays, "in.safetensors", {"note": "text"})
    command("run", "copy.onnx", "in.safetensors", "-o", "out.safetensors")
    written = safetensors.numpy.load_file("out.safetensors")
    for name, x in arrays.items():
        assert_same(written[f"{name}_out"], x)


@pytest.mark.parametrize("flags", [[], ["--records"]])
@pytest.mark.parametrize("kind", [*TENSOR_FORMATS, "jsonl", "csv"])
def test_no_records(command, kind, flags):
    save_copier(x=(np.int16, ["batch", "width"]))
    x = np.zeros((0, 2), np.int16)
    np.save("x.npy", x)
    command("run", "copy.onnx", "x.npy", "-o", f"y.{kind}", *flags)
    if kind in TENSOR_FORMATS:
        assert_same(read_matrix(f"y.{kind}"), x)
    else:
        assert Path(f"y.{kind}").read_text() == {"jsonl": "", "csv": "y_0,y_1\n"}[kind]


# ---- Shards ----


def test_shards_of_any_format_and_type(command):
    save_copier(x=(X.dtype, ["batch", 4]))
    Path("shards").mkdir()
    write_matrix("shards/c.safetensors", X[1001:])
    write_matrix("shards/a.npy", np.asfortranarray(X[:1001]))
    write_matrix("shards/b.npz", X[:0])
    write_matrix("shards/d.npz", X.astype(">f8"))
    for inputs in (["shards"], ["x=shards/*"], sorted(Path("shards").iterdir())):
        command("run", "copy.onnx", *inputs, "-o", "y.npy", "--threads=3")
        assert_same(np.load("y.npy"), np.tile(X, (2, 1)))


def test_a_glob_does_not_pass_over_a_folder_that_cannot_be_read(refused):
    save_copier(x=(X.dtype, ["batch", 4]))
    Path("loop").symlink_to("loop")
    refused("run copy.onnx loop/*.npy -o y.npy", '"loop/*.npy"', "symbolic links")
    refused("run copy.onnx absent/*.npy -o y.npy", "no file matches")


def test_an_input_without_a_batch_axis_is_shared(command, refused):
    save_model([node("Mul", "x w", "y")], {"x": X, "w": X[0]}, "batch")
    np.savez("a.npz", x=X[:999], w=X[0])
    np.savez("b.npz", x=X[999:], w=X[0])
    np.savez("c.npz", x=X, w=X[1])
    for flags in ([], ["--records"]):
        command("run", "model.onnx", "a.npz", "b.npz", "-o", "y.npy", *flags)
        assert_same(np.load("y.npy"), X * X[0])
    refused("run model.onnx a.npz c.npz -o y.npy", '"w"', '"c.npz" gives it other values')


def test_masked_shards_with_different_padding(command, refused):
    """The model ignores its mask, so the results show what was trimmed."""
    shapes = {"x": ["batch", "length"], "mask": ["batch", "length"]}
    inputs = {"x": X, "mask": X.astype(np.int64)}
    expected = []
    for name, length in (("a", 4), ("b", 6)):
        x = random((500, length), seed=length)
        mask = np.arange(length) <= np.arange(500)[:, None] % length
        np.savez(name, x=x, mask=mask)
        expected.append(np.where(mask, x, -np.inf).max(axis=1))

    save_model([node("ReduceMax", "x axes", "y", keepdims=0)], inputs, shapes, {"axes": ints(1)})
    command("run", "model.onnx", "a.npz", "b.npz", "-o", "y.npy", "--mask=mask")
    assert_same(np.load("y.npy"), np.concatenate(expected))

    save_model([node("Neg", "x", "y")], inputs, shapes)
    command("run", "model.onnx", "b.npz", "-o", "y.npy", "--mask=mask")
    assert_same(np.load("y.npy"), np.where(mask, -x, 0))
    refused("run model.onnx a.npz b.npz -o y.npy --mask mask", "record 500", ".jsonl")


# ---- What a record is ----


def test_a_batch_whose_records_mix_runs_as_one(command):
    save_model([node("Softmax", "x", "y", axis=0)], {"x": X}, "batch")
    np.save("a.npy", X[:1000])
    np.save("b.npy", X[1000:].astype(np.float64))
    for kind in ("npy", "jsonl", "csv"):
        command("run", "model.onnx", "a.npy", "b.npy", "-o", f"y.{kind}", "--threads=3")
        assert_close(read_matrix(f"y.{kind}"), np.exp(X) / np.exp(X).sum(axis=0))

    command("run", "model.onnx", "a.npy", "-o", "y.npy", "--records")
    assert_same(np.load("y.npy"), np.ones_like(X[:1000]))


@pytest.mark.parametrize("is_shared", [False, True], ids=["whole batch", "shared input"])
def test_what_the_budget_cannot_hold_is_not_read(refused, is_shared):
    """Reading would meet a value that float32 cannot hold."""
    large = np.full((50_000, 4), 1e300)
    if is_shared:
        shapes = {"x": ["batch", 4], "w": list(large.shape)}
        save_model([node("Gemm", "x w", "y", transB=1)], {"x": X, "w": X}, shapes)
    else:
        save_model([node("ReduceMax", "x", "y", keepdims=0)], {"x": X}, "batch")
    np.savez("in.npz", x=X[:2] if is_shared else large, w=large)
    refused("run model.onnx in.npz -o y.npy --memory 500K", "the memory budget is 512000 bytes")
    refused("run model.onnx in.npz -o y.npy --memory 4M", "1e+300")


def test_a_whole_batch_runs_in_the_bytes_that_its_refusal_names(command):
    nodes = [node("Softmax", "x", "s", axis=0), node("CumSum", "s axis", "y")]
    save_model(nodes, {"x": X}, "batch", {"axis": np.array(0)})
    np.save("x.npy", X)
    line = ["run", "model.onnx", "x.npy", "-o", "y.npy", "--threads=3", "--memory"]
    needed = int(re.search(r"need (\d+)", command(*line, "10K", status=1).stderr)[1])
    assert needed >= 2 * X.nbytes
    command(*line, needed - 1, status=1)
    command(*line, needed)
    assert_close(np.load("y.npy"), np.cumsum(np.exp(X) / np.exp(X).sum(axis=0), axis=0))


def test_a_result_of_the_whole_batch_is_one_line(command):
    save_model([node("ReduceMax", "x", "y", keepdims=0)], {"x": X}, "batch")
    np.save("x.npy", X)
    command("run", "model.onnx", "x.npy", "-o", "y.jsonl")
    assert [np.float32(row["y"]) for row in read_rows("y.jsonl")] == [X.max()]


@pytest.mark.parametrize("count", [0, 1, 5])
def test_a_model_with_a_batch_of_one(command, count):
    x = random((count, 16, 4, 4))
    nodes = [node("Reshape", "x shape", "y")]
    save_model(nodes, {"x": x}, {"x": [1, 16, 4, 4]}, {"shape": ints(1, 256)})
    np.save("x.npy", x)
    command("run", "model.onnx", "x.npy", "-o", "y.npy")
    assert_same(np.load("y.npy"), x.reshape(count, 256))
