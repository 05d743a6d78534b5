"""The limits of docs/reference/limits.md. Each file goes to a child short of memory and time."""

import gzip
import json
import resource
import struct
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest

import leat
from bodies import branch
from harness import graph_model, ints, load, node
from record_files import save_copier
from test_functions import call, chain, model_of

MIB = 1 << 20
CAPS = {resource.RLIMIT_AS: 1536 * MIB, resource.RLIMIT_CPU: 15, resource.RLIMIT_FSIZE: MIB}
X = np.ones((1, 1), np.float32)


def cap():
    for kind, most in CAPS.items():
        resource.setrlimit(kind, (most, most))


@pytest.fixture
def stopped(refused):
    return lambda line, words: refused(f"{line} --threads 1", words, preexec_fn=cap)


# ---- Models ----


def nested(depth):
    inner = node("Neg", "x", "y0")
    for level in range(depth):
        inner = branch("c", f"y{level + 1}", inner, node("Abs", "x", "e"))
    return graph_model([inner], {"c": True, "x": X}, [f"y{depth}"])


def calling(functions):
    return model_of([call("F0", "x", "y")], "y", functions)


def filled(*shape):
    return graph_model([node("ConstantOfShape", "s", "y")], {}, ["y"], {"s": ints(*shape)})


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: filled(*[1] * 9), "rank 9; the limit is 8"),
        (lambda: filled(2**24, 2**24), "past the limit of 281474976710655 elements"),
        (lambda: nested(17), "nested past the limit of 16 levels"),
        (lambda: calling(chain(33, 1)), "nested past the limit of 32 levels"),
        (lambda: calling(chain(30, 2)), "expand past the limit of 250000 nodes"),
    ],
    ids=["rank", "elements", "bodies", "calls", "expansion"],
)
def test_a_model_past_a_limit(stopped, make, words):
    onnx.save(make(), "model.onnx")
    stopped("info model.onnx", words)


@pytest.mark.full
def test_too_many_nodes(stopped):
    lines = (f"%v{i + 1} = Neg(X=%v{i})\n" for i in range(1_000_001))
    Path("graph.txt").write_text(f"graph(%v0):\n{''.join(lines)}return(%v1)\n")
    stopped("info graph.txt", "past the limit of 1000000 nodes")


def doubling():
    """Each result is no larger than its inputs together, and the last has 4 TiB."""
    nodes = [node("Concat", f"c{i} c{i}", f"c{i + 1}", axis=0) for i in range(40)]
    return [*nodes, node("ReduceSum", "c40", "c"), node("Add", "x c", "y")], {"c0": X}


def many_small():
    """4 GiB in all."""
    nodes = [node("Expand", "one shape", f"c{i}") for i in range(1024)]
    nodes.append(node("Concat", [f"c{i}" for i in range(1024)], "c", axis=0))
    return [*nodes, node("Add", "x c", "y")], {"one": X, "shape": ints(MIB, 1)}


@pytest.mark.parametrize("make", [doubling, many_small])
def test_what_is_too_large_to_fold_is_left_to_the_budget(stopped, make):
    nodes, constants = make()
    onnx.save(graph_model(nodes, {"x": X}, ["y"], constants), "model.onnx")
    np.save("x.npy", X)
    stopped("run model.onnx x.npy -o y.npy --memory 1G", "the memory budget")


@pytest.mark.parametrize(("count", "folded"), [(2, True), (40, False)])
def test_bodies_share_the_limit_on_folding(count, folded):
    """Each branch would fold to 4 MiB."""
    fills = [node("Expand", "one shape", name) for name in ("t", "e")]
    names = [f"y{i}" for i in range(count)]
    nodes = [branch("c", name, *fills) for name in names]
    model = graph_model(nodes, {"c": True}, names, {"one": X, "shape": ints(MIB, 1)})
    facts = load(model).info()
    assert facts["weights"]["unpacked_bytes"] <= 256 * MIB
    assert ("Expand" not in facts["operators"]["optimised"]) == folded


# ---- Files of records ----


@pytest.fixture
def unread(stopped):
    save_copier(x=(np.float32, ["batch", "width"]))
    return lambda path, words: stopped(f"run copy.onnx {path} -o y.npy", words)


def write_swollen(path, start, filler):
    """Half a megabyte that unpacks to 512 MiB."""
    block = gzip.compress(filler * (MIB // len(filler)))
    Path(path).write_bytes(gzip.compress(start) + block * 512)


@pytest.mark.parametrize(
    ("path", "start", "filler", "words"),
    [
        ("x.jsonl.gz", b"[1]\n[", b"1", "record at line 2 is past the limit of 268435456 bytes"),
        ("x.csv.gz", b"1\n2\n", b" " * 4095 + b"\n", "blank lines from line 3 are past the limit"),
    ],
    ids=["line", "blank lines"],
)
def test_compressed_text_without_an_end(unread, path, start, filler, words):
    write_swollen(path, start, filler)
    unread(path, words)


def test_endless_blank_lines_obey_the_deadline(command):
    """One read of this file unpacks to 4 GiB. Its zstd blocks are a raw one, and then runs."""
    start, run_bytes = b"[1]\n[2]\n", 128 << 10
    raw = (len(start) << 3).to_bytes(3, "little") + start
    run = (run_bytes << 3 | 2).to_bytes(3, "little") + b"\n"
    Path("x.jsonl.zst").write_bytes(b"\x28\xb5\x2f\xfd\x00\x58" + raw + run * 32_000)
    save_copier(x=(np.float32, ["batch", "width"]))

    line = "run copy.onnx x.jsonl.zst -o y.npy --threads 1 --timeout 0.1"
    assert "timed out" in command(*line.split(), status=1, preexec_fn=cap).stderr


def test_deep_json(unread):
    Path("x.jsonl").write_text(f'{{"x": [1], "other": {"[" * 100_000}{"]" * 100_000}}}\n')
    unread("x.jsonl", "nested past the limit of 64 levels")


@pytest.mark.parametrize(
    ("depth", "words"), [(1000, "not (valid|JSON)"), (1001, "nested past the limit of 1000 levels")]
)
def test_deep_json_in_a_tvm_graph_or_a_header(folder, depth, words):
    """Brackets in a string do not count."""
    text = rb'{"\"[[": ' + b"[" * (depth - 1) + b"?"
    Path("graph.json").write_bytes(text)
    with pytest.raises(leat.Error, match=words):
        leat.load("graph.json")

    Path("graph.txt").write_text("graph(%w): return(%w)")
    Path("w.safetensors").write_bytes(struct.pack("<Q", len(text)) + text)
    with pytest.raises(leat.Error, match=words):
        leat.load("graph.txt", weights="w.safetensors")


def test_an_array_of_too_many_axes(unread):
    np.save("x.npy", np.ones([1] * 9, np.float32))
    unread("x.npy", "more than 8 dimensions, which is the limit")


def test_an_archive_that_unpacks_to_too_much(unread):
    """Its directory says so. Stronger methods than deflate could make that true."""
    header = {"descr": "<f4", "fortran_order": True, "shape": (2**20, 2**18)}
    with zipfile.ZipFile("x.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        with archive.open("x.npy", "w") as member:
            np.lib.format.write_array_header_1_0(member, header)
        archive.getinfo("x.npy").file_size += 2**40
    unread("x.npz", "past the limit of 2000 times the file's size")


def test_a_safetensors_header_that_is_too_long(command):
    save_copier(x=(np.float32, ["batch", "width"]))
    with open("x.safetensors", "wb") as file:
        file.write(struct.pack("<Q", 100_000_001) + json.dumps({}).encode())
        file.truncate(101_000_000)
    process = command("run", "copy.onnx", "x.safetensors", "-o", "y.npy", status=1, preexec_fn=cap)
    assert "its header is past the limit of 100000000 bytes" in process.stderr
