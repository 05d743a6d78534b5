"""Weights for text graphs, from .safetensors files that are written here byte by byte."""

import json
import struct
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import safetensors

import leat
from harness import assert_close, graph_model, node, random

LINE = "run graph.txt x=x.npy --weights w.safetensors -o y.npy"
X, W, B = random((3, 4)), random((2, 4), seed=1), random((2,), seed=2)
Y = (X.astype(np.float64) @ W.T + B).astype(np.float32)
CODES = {
    **{f"float{bits}": f"F{bits}" for bits in (16, 32, 64)},
    **{f"int{bits}": f"I{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"U{bits}" for bits in (8, 16, 32, 64)},
    "bfloat16": "BF16",
    "bool": "BOOL",
}


def lay_out(tensors):
    header, data = {}, b""
    for name, array in tensors.items():
        span = [len(data), len(data) + array.nbytes]
        header[name] = {
            "dtype": CODES[array.dtype.name],
            "shape": array.shape,
            "data_offsets": span,
        }
        data += array.tobytes()
    return header, data


def encode(header, data, padding=0):
    text = (header if isinstance(header, bytes) else json.dumps(header).encode()) + b" " * padding
    return struct.pack("<Q", len(text)) + text + data


def save(content):
    Path("w.safetensors").write_bytes(content)


def write_linear(weight="w", bias="b"):
    Path("graph.txt").write_text(
        f"graph(%{weight}, %{bias}, %x):\n"
        f"%y = torch.ops.aten.linear.default(input=%x, weight=%{weight}, bias=%{bias})\n"
        "return(%y)\n"
    )


HEADER, DATA = lay_out({"w": W, "b": B})
WHOLE = encode(HEADER, DATA)


@pytest.fixture(autouse=True)
def files(folder):
    np.save("x.npy", X)
    write_linear()


@pytest.fixture
def result(command):
    def run():
        command(*LINE.split())
        return np.load("y.npy")

    return run


@pytest.mark.parametrize("padding", range(4))
def test_data_at_any_alignment(result, padding):
    save(encode(HEADER, DATA, padding))
    assert_close(result(), Y)


def test_metadata_and_the_order_of_entries_do_not_matter(command):
    save(encode({"b": HEADER["b"], "__metadata__": {"format": "pt"}, "w": HEADER["w"]}, DATA))
    assert "__metadata__" not in command(*LINE.split()).stderr
    assert_close(np.load("y.npy"), Y)


@pytest.mark.parametrize("prefix", ["", "p_", "b_"])
def test_names_as_torch_export_spells_them(result, prefix):
    write_linear(f"{prefix}fc_0_weight", f"{prefix}fc_0_bias")
    save(encode(*lay_out({"fc.0.weight": W, "fc.0.bias": B})))
    assert_close(result(), Y)


@pytest.mark.parametrize("shape", [(4,), (2, 5, 300)])
def test_weights_that_stay_in_the_file(result, shape):
    x, w, b = random(shape), random((2000, shape[-1]), seed=1) / 20, random((2000,), seed=2)
    np.save("x.npy", x)
    save(encode(*lay_out({"b": b, "w": w})))
    assert_close(result(), (x.astype(np.float64) @ w.T + b).astype(np.float32))


@pytest.mark.parametrize("dtype", CODES)
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_element_types(result, dtype, shape):
    w = random(shape, ml_dtypes.bfloat16 if dtype == "bfloat16" else dtype)
    Path("graph.txt").write_text("graph(%x, %w): %y = Cast(x=%w, to=ScalarType::DOUBLE) return(%y)")
    save(encode(*lay_out({"w": w})))
    np.testing.assert_array_equal(result(), w.astype(np.float64), strict=True)


def test_a_spare_tensor_gives_a_warning(command):
    save(encode(*lay_out({"w": W, "b": B, "steps": np.arange(2)})))
    assert '"steps"' in command(*LINE.split()).stderr
    assert_close(np.load("y.npy"), Y)


def test_a_spare_tensor_is_refused_where_the_model_would_keep_a_weight():
    """Exporters rename the weights that they transpose."""
    nodes = [node("MatMul", "x onnx::MatMul_7", "p"), node("Add", "p b", "y")]
    model = graph_model(nodes, {"x": X}, ["y"], {"onnx::MatMul_7": -W.T, "b": -B})
    contents = model.SerializeToString()
    save(encode(*lay_out({"w": W, "b": B})))
    with pytest.raises(leat.InvalidArgumentError, match='"w", .* its own "onnx::MatMul_7"'):
        leat.load(contents, weights="w.safetensors")

    save(encode(*lay_out({"onnx::MatMul_7": W.T, "b": B, "steps": np.arange(2)})))
    with pytest.warns(leat.ModelWarning, match='"steps"'):
        assert_close(leat.load(contents, weights="w.safetensors").run({"x": X})["y"], Y)


def test_a_spare_tensor_may_be_in_a_shard_but_not_in_a_replacement(command, refused):
    save(encode(*lay_out({"w": W})))
    Path("more").write_bytes(encode(*lay_out({"b": B, "weight": -W})))
    command(*LINE.split(), "--weights", "more")
    assert_close(np.load("y.npy"), Y)

    save(encode(*lay_out({"w": W, "b": -B})))
    refused(f"{LINE} --weights more", '"more"', '"weight"', 'its own "w"')


@pytest.mark.parametrize(
    ("tensors", "words"),
    [
        ({}, "no tensor"),
        ({"other": W}, '"other"'),
        ({"w": W}, '"b"'),
        ({"w": W.T, "b": B}, 'node "y"'),
        ({"w": W.astype(np.float16), "b": B}, "float16"),
    ],
)
def test_tensors_that_do_not_fit_the_graph(refused, tensors, words):
    save(encode(*lay_out(tensors)))
    refused(LINE, words)


def test_two_tensors_for_one_weight(refused):
    write_linear("fc_w")
    save(encode(*lay_out({"fc.w": W, "fc_w": W, "b": B})))
    refused(LINE, 'goes to "fc_w" too')


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"dtype": "F8_E4M3"}, "F8_E4M3 is not supported"),
        ({"dtype": 1}, "expected a dtype"),
        ({"dtype": "F16"}, "16 bytes apart"),
        *[
            ({"shape": shape}, "a shape")
            for shape in (8, None, [-8], [0.5], ["8"], [2**53], [1] * 40)
        ],
        ({"shape": [2**40, 2**40]}, "past the limit"),
        *[
            ({"data_offsets": span}, "32 bytes apart")
            for span in (
                None,
                [],
                [32],
                [0, 32, 40],
                [32, 0],
                [-4, 28],
                [0, 28],
                [2**63, 2**63 + 32],
            )
        ],
        ({"data_offsets": [16, 48]}, "truncated"),
    ],
)
def test_bad_entries(refused, change, words):
    save(encode({**HEADER, "w": {**HEADER["w"], **change}}, DATA))
    refused(LINE, '"w.safetensors"', 'tensor "w"', words)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "an empty file"),
        (b"PK\3\4" + bytes(40), "PyTorch checkpoint"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (b"\xff" * 8 + b"{}", "expected a safetensors file"),
        (encode(b"[]", b""), "expected a safetensors file"),
        (encode(b'{"w": ', DATA), "not JSON"),
        (encode(b"{} {}", DATA), "not JSON"),
        (encode(b'{"w": 1}', DATA), 'tensor "w"'),
    ],
)
def test_bad_headers(refused, content, words):
    save(content)
    refused(LINE, '"w.safetensors"', words)


def moved(name, begin, end):
    return {**HEADER, name: {**HEADER["w"], "data_offsets": [begin, end]}}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (encode(HEADER, DATA[:9] + b"\r" + DATA[9:]), f"expected {len(WHOLE)}"),
        (encode(moved("w", 4, 36), DATA), "leave a gap"),
        (encode(moved("spare", 0, 32), DATA), "overlap"),
        (encode(moved("spare", 40, 72), DATA), "truncated"),
        (encode(moved("spare", 40, 8), DATA), 'tensor "spare"'),
    ],
    ids=["a byte put in", "gap", "overlap", "cut", "backwards"],
)
def test_tensors_must_fill_the_data(refused, content, words):
    with pytest.raises(safetensors.SafetensorError):
        safetensors.deserialize(content)
    save(content)
    refused(LINE, '"w.safetensors"', words)
    refused("run graph.txt w.safetensors x=x.npy -o y.npy", "w.safetensors", words)


def test_an_empty_tensor_may_start_where_another_does(result):
    empty = {"dtype": "F32", "shape": [0], "data_offsets": [32, 32]}
    save(encode({**HEADER, "empty": empty}, DATA))
    assert_close(result(), Y)


def test_every_truncation(refused):
    for length in range(1, len(WHOLE)):
        save(WHOLE[:length])
        refused(LINE, "truncated" if length > 8 else "expected a safetensors file")


def test_a_missing_file(refused):
    refused(LINE, "w.safetensors")
