"""A pytest plugin that keeps the small files that tests make, as seeds: see scripts/fuzz.

They go to FOLDER/TARGET/, where FOLDER is the environment's LEAT_FUZZ_SEEDS.
"""

import contextlib
import hashlib
import os
import tempfile
import zlib
from pathlib import Path

import pytest

import harness
import leat

MOST_BYTES = 64 << 10
MOST_MODELS_PER_TEST = 9
TESTS_PER_PACK = 4

TARGETS_BY_SUFFIX = {
    ".onnx": ["onnx"],
    ".leat": ["pack"],
    ".params": ["weights"],
    ".safetensors": ["safetensors", "weights"],
    ".npy": ["npy"],
    ".npz": ["npz"],
    ".json": ["jsonl"],
    ".jsonl": ["jsonl"],
    ".csv": ["csv"],
    ".tsv": ["csv"],
}


def targets_of(path, contents):
    if b"ballast" in contents:  # the harness's copy of a model that is kept anyway
        return []
    if contents.lstrip().startswith(b"graph("):
        return ["text"]
    if b'"node_row_ptr"' in contents:
        return ["tvm_graph"]
    if path.name == "config.json":
        return ["config"]
    return [target for suffix in path.suffixes for target in TARGETS_BY_SUFFIX.get(suffix, [])]


def keep(path):
    if not path.is_file() or path.stat().st_size > MOST_BYTES:
        return
    contents = path.read_bytes()
    for target in targets_of(path, contents):
        folder = Path(os.environ["LEAT_FUZZ_SEEDS"], target)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / hashlib.sha1(contents).hexdigest()).write_bytes(contents)


def keep_packed(model):
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(leat.Error):
        model.pack(Path(folder, "model.leat"))
        keep(Path(folder, "model.leat"))


@pytest.fixture(autouse=True)
def keep_files(request, tmp_path, monkeypatch):
    """The first models that a test loads, some as packs too, and the files that it leaves."""
    load, paths = leat.load, []

    def load_and_keep(path, *arguments, **options):
        if isinstance(path, str | Path) and len(paths) < MOST_MODELS_PER_TEST:
            paths.append(path)
            keep(Path(path))
        model = load(path, *arguments, **options)
        if paths == [path] and zlib.crc32(request.node.nodeid.encode()) % TESTS_PER_PACK == 0:
            keep_packed(model)
        return model

    monkeypatch.setattr(harness, "WORKER_COUNTS", (1, 1))
    monkeypatch.setattr(harness, "BALLAST_COUNT", 1)
    monkeypatch.setattr(leat, "load", load_and_keep)
    yield
    for path in tmp_path.rglob("*"):
        keep(path)
