"""What the `leat` that pip installs adds to the plain one, and what that one says in its place."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import leat
import mock_hub
import small_models
import test_plugins
import text_models
from conftest import ROOT
from harness import assert_close
from small_models import X, dense_result
from text_models import TEXTS, scores, vectors


@pytest.fixture(scope="module")
def command_path(pip_command_path):
    return pip_command_path


@pytest.fixture(autouse=True)
def files(folder):
    for place in "dense", "remote/main/acme/dense/onnx", "remote/old/acme/dense":
        Path(place).mkdir(parents=True)
        model = small_models.identity(X) if "old" in place else small_models.dense()
        onnx.save(model, f"{place}/model.onnx")
    onnx.save(small_models.identity(X), "dense/other.onnx")
    np.save("x.npy", X)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("dense/model.onnx", dense_result(X)),
        ("dense", dense_result(X)),
        ("dense --file other.onnx", X),
        ("acme/dense", dense_result(X)),
        ("acme/dense --revision old", X),
    ],
)
def test_every_verb_takes_a_model_as_load_does(command, monkeypatch, words, expected):
    with mock_hub.serving(monkeypatch) as hub:
        env = {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HUB_CACHE": str(hub.cache),
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
        }
        command("run", *words.split(), "x.npy", "-o", "y.npy", env=env)
        command("pack", *words.split(), "-o", "model.leat", env=env)
        report = json.loads(command("info", *words.split(), "--json", env=env).stdout)
        command("bench", *words.split(), "x.npy", "--seconds=0", "--precision=all", env=env)
    assert_close(np.load("y.npy"), expected)
    assert_close(leat.load("model.leat").run({"x": X})["y"], expected)
    assert report["outputs"][0]["name"] == "y"


@pytest.mark.parametrize(
    "model", ["texts", "texts/onnx/model.onnx", "texts --file onnx/model.onnx"]
)
def test_a_corpus_becomes_vectors_with_ids(command, model):
    text_models.save("texts")
    Path("posts/day=2").mkdir(parents=True)
    ids = [2**53 + 1 + i for i in range(len(TEXTS))]
    pq.write_table(pa.table({"body": TEXTS, "id": ids}), "posts/day=2/0.parquet")
    command("embed", *model.split(), "posts", "--column=body", "--keep=id,day", "-o", "out.parquet")

    found = pq.read_table("out.parquet")
    assert (found["id"].to_pylist(), set(found["day"].to_pylist())) == (ids, {2})
    assert pa.types.is_fixed_size_list(found["embedding"].type)
    assert_close(np.float32(found["embedding"].to_pylist()), vectors(TEXTS))


def test_pairs_become_scores(command):
    text_models.save("texts", scores=True)
    pairs = [(["water", "mill 7"][i % 2], text) for i, text in enumerate(TEXTS)]
    pq.write_table(pa.table({"q": [query for query, _ in pairs], "text": TEXTS}), "pairs.parquet")
    command("rerank", "texts", "pairs.parquet", "--query-column", "q", "-o", "out.parquet")
    assert_close(pq.read_table("out.parquet")["score"].to_numpy(), scores(pairs))


def test_a_plugin_finds_the_functions_that_it_calls(command):
    source = ROOT / "examples" / "scale_plugin.c"
    subprocess.run(
        ["cc", "-shared", "-fPIC", f"-I{ROOT}/include", source, "-o", "scale.so"], check=True
    )
    onnx.save(test_plugins.scaling(X, factor=2.5), "scale.onnx")
    command("run", "scale.onnx", "x.npy", "--plugin", "scale.so", "-o", "y.npy")
    assert_close(np.load("y.npy"), np.maximum(-X * 2.5, 0))


def test_all_its_names_are_one_command(command, plain_command_path):
    expected = command("embed", "--help").stdout
    for words in (
        [plain_command_path],
        [sys.executable, "-m", "leat"],
        [sys.executable, "-m", "leat.text"],
    ):
        assert subprocess.check_output([*words, "embed", "--help"], text=True) == expected


@pytest.mark.parametrize(
    ("line", "extra"),
    [
        ("info acme/dense", "hub"),
        ("embed texts in.txt -o y.npy", "text,image"),
        ("rerank texts in.txt -o y.npy", "text"),
        ("tag texts in.txt -o y.npy", "text"),
        ("classify texts in.txt -o y.npy", "text,image"),
        ("run dense x.npy -o y.parquet", "parquet"),
    ],
)
def test_the_plain_command_says_what_to_install(plain_command_path, line, extra):
    process = subprocess.run([plain_command_path, *line.split()], capture_output=True, text=True)
    assert process.returncode == 1
    assert process.stderr.endswith(f": pip install 'leat[{extra}]'\n")


def test_each_front_end_gets_advice_in_its_own_terms(refused):
    Path("in.csv").write_text("id,a,b\n1,2,3\n")
    refused(
        "run dense in.csv -o y.npy", "in order with --columns, or the other columns with --keep"
    )
    with pytest.raises(leat.Error, match='with the option "columns", or .* the option "keep"$'):
        leat.load("dense").run_files("in.csv", "y.npy")


def test_the_library_names_no_flag_and_only_options_that_have_one(command):
    verbs = "run", "embed", "rerank", "classify", "tag"
    helps = "".join(command(verb, "--help").stdout for verb in verbs)
    flags = set(re.findall(r"--[a-z-]+", helps))
    layers = ["base", "sched", "devices", "kernels", "graph", "batch", "jobs", "python"]
    paths = [
        path
        for layer in layers
        for path in (ROOT / layer).rglob("*")
        if path.suffix in (".c", ".h", ".py")
    ]
    text = re.sub(r'"\s*\\?\n\s*"', "", "".join(path.read_text() for path in paths))

    assert not flags & set(re.findall(r"(?<=[ \"'])--[a-z-]+", text)) - {"--json"}
    options = set(re.findall(r'the option \\?"(\w+)', text))
    spelt = {f"--{name.replace('_', '-')}" for name in options - {"pooling", "pooling_mask"}}
    assert spelt and spelt <= flags
