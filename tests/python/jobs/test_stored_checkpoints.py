"""Checkpoints of each format resume for good. The files in checkpoints/ are never written again.

For a new format, run this file with the `leat` command and a folder as its arguments, and with
tests/python/support on the path. It makes these jobs' checkpoints there.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pyarrow.parquet as pq
import pytest

import leat.image
import leat.text
from harness import assert_close, graph_model, node
from labelling import picture_scores, ranked
from record_files import read_rows, save_copier
from text_models import vectors

STORED = Path(__file__).parents[1] / "checkpoints"
MODIFIED_NS = 1_700_000_000 * 10**9  # which format 1 needs, and git does not keep

X = np.arange(36).reshape(12, 3) % 7 / 4 - 0.5
W = np.float32([[1, -2, 0.5], [0.25, 1, -1], [-1, 0.5, 2]])
BAD = 9

# Each stops at its bad record, in the last of three shards.
JOBS = {
    "scores.csv": "classifier.onnx rows --keep id",
    "y.npy": "dense.onnx arrays --precision int8 --softmax",
    "quoted.jsonl": "dense.onnx quoted --keep id",
    "share.npy": "dense.onnx gappy --shard 0/2",
    "indexed.npy": "free.onnx indexed",
}


def write_inputs():
    options = {"domain": "ai.onnx.ml", "coefficients": W.T.ravel().tolist()}
    nodes = [
        node("LinearClassifier", "x", "label dense", classlabels_ints=[1, 2, 3], **options),
        node("ZipMap", "dense", "score", domain="ai.onnx.ml", classlabels_int64s=[1, 2, 3]),
    ]
    feed, shapes = {"x": np.float32(X)}, {"x": ["batch", 3]}
    onnx.save(graph_model(nodes, feed, ["label", "score"], guise=shapes), "classifier.onnx")
    product = [node("MatMul", "x w", "y")]
    onnx.save(graph_model(product, feed, ["y"], {"w": W}, guise=shapes), "dense.onnx")
    save_copier("free.onnx", x=(np.float32, ["batch", "width"]))

    x = X.copy()
    x[BAD] = 1e300
    frame = pd.DataFrame(x, pd.Index([f"r{i}" for i in range(12)], name="id"), list("abc"))
    for name in ("rows", "arrays", "quoted", "gappy", "indexed"):
        Path(name).mkdir()
    for i in range(3):
        part = frame[4 * i : 4 * i + 4]
        part.to_csv(f"rows/{i}.csv")
        np.save(f"arrays/{i}.npy", part.to_numpy())
        text = part.to_csv(sep="\t").replace("r1\t", '"r1\t').replace("r2\t", 'r2" a"\t')
        Path(f"quoted/{i}.tsv").write_text(text)
        part.to_csv(f"gappy/{i}.csv")
        part.set_index([np.arange(4)] * 2).to_csv(f"indexed/{i}.csv")
    Path("gappy/3.csv").write_text(frame.fillna(0).clip(-1, 1).to_csv() + ",,,\n")


def set_times():
    for path in Path().glob("*/?.*"):
        os.utime(path, ns=(MODIFIED_NS, MODIFIED_NS))


def write_checkpoints(command):
    write_inputs()
    set_times()
    for output, line in JOBS.items():
        words = [command, "run", *line.split(), "-o", output, "--checkpoint-seconds=1e-9"]
        subprocess.run(words, env={"LEAT_ISA": "avx2"})


@pytest.fixture(params=sorted(path.name for path in STORED.glob("version*")))
def version(request, folder):
    shutil.copytree(STORED / request.param, folder, dirs_exist_ok=True)
    set_times()
    return request.param


def resume(command, output, *more):
    flags = ["-o", output, "--keep-going", "--manifest=run.json", *more]
    process = command("run", *JOBS[output].split(), *flags, status=3)
    assert " resumed, from another build" in process.stderr
    assert json.loads(Path("run.json").read_text())["earlier_parts"][0]["instruction_set"] == "avx2"


def expected(results):
    return np.where(np.arange(len(X))[:, None] == BAD, np.nan, results)


def test_a_table(command, version):
    resume(command, "scores.csv")
    found = pd.read_csv("scores.csv")
    assert found.columns.tolist() == ["id", "label", "score_1", "score_2", "score_3"]
    assert found["id"].tolist() == [f"r{i}" for i in range(len(X))]
    labels = (X @ W).argmax(axis=1, keepdims=True) + 1
    np.testing.assert_allclose(found.iloc[:, 1:], expected(np.hstack([labels, X @ W])))


@pytest.mark.usefixtures("every_isa")
def test_arrays(command, version):
    resume(command, "y.npy")
    powers = np.exp(X @ W)
    softmax = powers / powers.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(np.load("y.npy"), expected(softmax), atol=0.02)


def test_another_job_is_refused(refused, version):
    refused("run classifier.onnx rows --keep id --outputs label -o scores.csv", "the model has")
    refused("run dense.onnx arrays --softmax -o y.npy", "precision was")
    Path("rows/0.csv").write_text(Path("rows/0.csv").read_text().replace("r0", "q0"))
    set_times()
    refused("run classifier.onnx rows --keep id -o scores.csv", "the input has", "--restart")


def test_rows_that_were_joined_do_not_shift_the_rest(command, refused, version):
    if version == "version1":
        refused(f"run {JOBS['quoted.jsonl']} -o quoted.jsonl", "misread record 1 ", "--restart")
    else:
        resume(command, "quoted.jsonl")
        assert len(Path("quoted.jsonl").read_text().splitlines()) == len(X)


def test_a_share_does_not_move_with_a_row_of_another(command, refused, version):
    if version == "version1":
        refused(f"run {JOBS['share.npy']} -o share.npy", "misread record 24 ", "--restart")
    else:
        resume(command, "share.npy")
        np.testing.assert_allclose(np.load("share.npy")[:12], expected(X @ W))


def test_row_numbers_that_were_features_are_not_mixed_in(command, refused, version):
    if version == "version1":
        refused(f"run {JOBS['indexed.npy']} -o indexed.npy", "row numbers", "--restart")
    else:
        resume(command, "indexed.npy")
        np.testing.assert_allclose(np.load("indexed.npy"), expected(X))


def test_the_same_features_may_be_named(command, refused, version):
    refused(f"run {JOBS['scores.csv']} -o scores.csv --columns b,a,c", "columns", "--restart")
    resume(command, "scores.csv", "--columns=a,b,c")


def test_texts_from_parquet_in_format_1(folder, monkeypatch):
    """That format's writer read Parquet by way of JSON."""
    shutil.copytree(STORED / "texts", folder, dirs_exist_ok=True)
    set_times()
    monkeypatch.setattr("tokenizers.__version__", "1.0.1")  # which a checkpoint holds
    summary = leat.text.Embedder("model").embed_files(
        "in", "out.jsonl", keep="when", keep_going=True
    )
    assert summary.resumed == 2

    rows = read_rows("out.jsonl")
    assert [row["when"] for row in rows] == [
        f"2024-01-0{day} 03:04:05{fraction}" for day in (1, 2) for fraction in ("", ".000500")
    ]
    found = np.float32([row["embedding"] for row in rows if "error" not in row])
    assert_close(found, vectors(["mill", "water wheel", "wheel"]))


def test_entities_and_pictures(folder, monkeypatch):
    shutil.copytree(STORED / "labels", folder, dirs_exist_ok=True)
    monkeypatch.setattr("tokenizers.__version__", "1.0.1")
    assert leat.text.Tagger("tagger").tag_files("in.jsonl", "out.npz", keep_going=True).resumed > 0
    found = np.load("out.npz")
    assert list(
        zip(*(found[name] for name in ("record", "start", "end", "label")), strict=True)
    ) == [*((0, 0, 10, "PER"), (0, 13, 18, "LOC"), (1, 2, 3, "LOC"), (3, 0, 4, "PER"))]

    classifier = leat.image.Classifier("classifier")
    assert classifier.classify_files("photos", "out.parquet", keep_going=True).resumed > 0
    paths = ["photos/0.png", "photos/1.png"]
    expected = [(path, ranked(picture_scores(path))[0][0]) for path in paths]
    rows = pq.read_table("out.parquet").to_pylist()
    assert [(row["path"], row["label"]) for row in rows] == [*expected, ("photos/2.png", None)]


if __name__ == "__main__":
    program = Path(sys.argv[1]).resolve()
    Path(sys.argv[2]).mkdir(parents=True)
    os.chdir(sys.argv[2])
    write_checkpoints(program)
