"""Files of records, by readers and writers that are not Leat's; and models to run on them."""

import csv
import gzip
import io
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
import safetensors.numpy

from harness import graph_model, node

TENSOR_FORMATS = ["npy", "npz", "safetensors"]
TEXT_FORMATS = ["jsonl", "csv", "tsv"]


def save_copier(path="copy.onnx", **inputs):
    """Each input is (dtype, shape). A lone one is copied to y, and several to NAME_out."""
    outputs = ["y"] if len(inputs) == 1 else [f"{name}_out" for name in inputs]
    nodes = [node("Identity", [x], [y]) for x, y in zip(inputs, outputs, strict=True)]
    arrays = {name: np.zeros(1, dtype) for name, (dtype, _) in inputs.items()}
    shapes = {name: shape for name, (_, shape) in inputs.items()}
    onnx.save(graph_model(nodes, arrays, outputs, guise=shapes), path)


def _zstd(data, *flags):
    if not shutil.which("zstd"):
        pytest.skip("the zstd command is not installed")
    return subprocess.run(["zstd", *flags], input=data, capture_output=True, check=True).stdout


def write_text(path, text):
    packers = {".gz": lambda data: gzip.compress(data, 1), ".zst": _zstd}
    Path(path).write_bytes(packers.get(Path(path).suffix, bytes)(text.encode()))


def read_text(path):
    unpackers = {".gz": gzip.decompress, ".zst": lambda data: _zstd(data, "-d")}
    return unpackers.get(Path(path).suffix, bytes)(Path(path).read_bytes()).decode()


def _format_of(path):
    return Path(path).suffixes[0][1:]


def _dialect_of(path):
    return "excel-tab" if _format_of(path) == "tsv" else "excel"


def write_rows(path, rows):
    """From a list of dicts."""
    if _format_of(path) == "jsonl":
        return write_text(path, "".join(json.dumps(row) + "\n" for row in rows))
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0], dialect=_dialect_of(path))
    writer.writeheader()
    writer.writerows(rows)
    return write_text(path, text.getvalue())


def read_rows(path):
    if _format_of(path) == "jsonl":
        return [json.loads(line) for line in read_text(path).split("\n")[:-1]]
    return list(csv.DictReader(io.StringIO(read_text(path), newline=""), dialect=_dialect_of(path)))


def write_matrix(path, x):
    """As input x."""
    kind = _format_of(path)
    if kind == "npy":
        np.save(path, x)
    elif kind == "npz":
        np.savez(path, x=x)
    elif kind == "safetensors":
        safetensors.numpy.save_file({"x": x}, path)
    elif kind == "jsonl":
        write_rows(path, [{"x": row} for row in x.tolist()])
    else:
        write_rows(path, [{f"f{i}": v for i, v in enumerate(row)} for row in x.tolist()])


def read_matrix(path, dtype=np.float32):
    """Output y. `dtype` is for text, in which an empty cell is NaN."""
    kind = _format_of(path)
    if kind in TENSOR_FORMATS:
        loaded = safetensors.numpy.load_file(path) if kind == "safetensors" else np.load(path)
        return loaded if kind == "npy" else loaded["y"]
    rows = read_rows(path)
    if kind == "jsonl":
        return np.array([row["y"] for row in rows], dtype)
    return np.array([[cell or "nan" for cell in row.values()] for row in rows], dtype)


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)
