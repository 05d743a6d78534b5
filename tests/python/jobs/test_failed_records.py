"""Bad records: they stop a job, or keep their places in it."""

import json
import os
import stat
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest

from harness import graph_model, node, random
from record_files import (
    TENSOR_FORMATS,
    assert_same,
    read_matrix,
    read_rows,
    write_matrix,
    write_text,
)

COUNT = 900
TABLE = random((10,))
PLACES = {
    "first": [0, 1, 2],
    "last": [COUNT - 1],
    "scattered": [1, 7, 8, 500],
    "all": list(range(COUNT)),
}


def save_lookup(table=TABLE, shape=("batch", 2)):
    nodes, inputs = [node("Gather", "table x", "y")], {"x": np.zeros(1, np.int64)}
    model = graph_model(nodes, inputs, ["y"], {"table": table}, guise={"x": shape})
    onnx.save(model, "model.onnx")


def tokens(bad, value=10, count=COUNT):
    x = (np.arange(2 * count).reshape(count, 2) % 7).astype(type(value))
    x[bad, 1] = value
    return x


def results(bad, table=TABLE, filler=np.nan):
    y = table[tokens([])]
    y[bad] = filler
    return y


@pytest.fixture(autouse=True)
def model(folder):
    save_lookup()


def test_the_first_bad_record_stops_the_job(refused):
    write_matrix("in.npy", tokens([407, 800]))
    write_matrix("in.csv", tokens([407, 800]))
    refused("run model.onnx in.npy -o y.npy --threads 3", "record 407:", "10", "Gather")
    refused("run model.onnx in.csv -o y.npy --threads 3", 'record 407 (line 409 of "in.csv")')


@pytest.mark.parametrize("places", PLACES)
@pytest.mark.parametrize("value", [10, 0.5], ids=["in the model", "in conversion"])
@pytest.mark.parametrize(
    ("source", "target"),
    [("npy", "npy"), ("npz", "csv"), ("csv", "safetensors"), ("jsonl", "npz")],
)
def test_bad_records_keep_their_places(command, source, target, value, places):
    bad = PLACES[places]
    write_matrix(f"in.{source}", tokens(bad, value))
    flags = ["-o", f"y.{target}", "--keep-going", "--threads=3"]
    command("run", "model.onnx", f"in.{source}", *flags, status=3)
    assert_same(read_matrix(f"y.{target}"), results(bad))

    listed = read_rows(Path(f"y.{target}.errors.jsonl").rename("listed.jsonl"))
    assert [row["record"] for row in listed] == bad
    assert all(str(value) in row["error"] for row in listed)


@pytest.mark.parametrize("kind", TENSOR_FORMATS)
def test_integers_are_filled_with_zero(command, kind):
    table = np.arange(1, 11, dtype=np.int32)
    save_lookup(table)
    write_matrix("in.npy", tokens([0, 5]))
    command("run", "model.onnx", "in.npy", "-o", f"y.{kind}", "--keep-going", status=3)
    assert_same(read_matrix(f"y.{kind}", np.int32), results([0, 5], table, 0))


@pytest.mark.parametrize("width", [1, 2])
@pytest.mark.parametrize("dtype", [np.int64, np.bool_, np.float32])
def test_cells_are_empty_and_keep_their_rows(command, dtype, width):
    save_lookup(np.ones(10, dtype), ("batch", width))
    np.save("in.npy", np.int64([10, 1, 10, 2, 10]).repeat(width).reshape(5, width))
    command("run", "model.onnx", "in.npy", "-o", "y.csv", "--keep-going", status=3)
    missing = pd.read_csv("y.csv").isna().to_numpy()
    assert missing.tolist() == [[is_bad] * width for is_bad in (True, False, True, False, True)]


@pytest.mark.parametrize("places", PLACES)
def test_records_along_a_later_axis(command, places):
    save_lookup(shape=(2, "batch"))
    np.save("in.npy", tokens(PLACES[places]).T.copy())
    command("run", "model.onnx", "in.npy", "-o", "y.npy", "--keep-going", status=3)
    assert_same(np.load("y.npy"), results(PLACES[places]).T)


@pytest.mark.parametrize(
    "line",
    [
        '{"id": "bad", "x": 5}',
        '{"id": "bad", "x": [1, 2, 3]}',
        '{"id": "bad", "x": [1, 99]}',
        '{"id": "bad", "x": [1, 2',
        '{"x": [1, "two"], "id": "bad"}',
        '{"x": null, "id": "bad"}',
        '{"id": "bad"}',
    ],
)
def test_bad_lines_keep_their_columns(command, line):
    write_text("in.jsonl", f'{line}\n\n{{"id": "good", "x": [1, 2]}}\n{line}\n')
    for target in ("out.csv", "out.jsonl"):
        command(
            "run", "model.onnx", "in.jsonl", "-o", target, "--keep=id", "--keep-going", status=3
        )
        assert [row["id"] for row in read_rows(target)] == ["bad", "good", "bad"]

    first, good, last = read_rows("out.jsonl")
    assert (first["record"], first["line"], last["record"], last["line"]) == (0, 1, 2, 4)
    assert first["error"] == last["error"] != ""
    assert_same(np.float32(good["y"]), TABLE[1:3])
    assert read_rows("out.csv")[0] == {"id": "bad", "y_0": "", "y_1": ""}


def test_the_list_names_the_shard_of_a_failure(command):
    write_text("a.jsonl", '{"x": [1, 2]}\n')
    write_text("b.jsonl", '{"x": [1, 2]}\n{"x": [1, 99]}\n')
    command("run", "model.onnx", "a.jsonl", "b.jsonl", "-o", "y.jsonl", "--keep-going", status=3)
    [failure] = read_rows("y.jsonl.errors.jsonl")
    assert (failure["record"], failure.pop("file"), failure["line"]) == (2, "b.jsonl", 2)
    assert read_rows("y.jsonl")[2] == failure


def test_a_failure_does_not_hide_kept_columns_of_its_own_names(command):
    kept = {"record": "r", "line": "l", "_line": "m", "error": "e"}
    write_text("in.jsonl", json.dumps(kept | {"x": [1, 99]}))
    flags = ["--keep", ",".join(kept), "--keep-going"]
    command("run", "model.onnx", "in.jsonl", "-o", "y.jsonl", *flags, status=3)
    for [row] in read_rows("y.jsonl"), read_rows("y.jsonl.errors.jsonl"):
        assert "99" in row.pop("_error")
        assert row == kept | {"_record": 0, "__line": 1}


def test_the_limit_on_failures(command, refused):
    write_matrix("four.npy", tokens(PLACES["scattered"]))
    command(
        "run", "model.onnx", "four.npy", "-o", "y.npy", "--keep-going", "--max-failures=4", status=3
    )
    refused("run model.onnx four.npy -o y.npy --keep-going --max-failures 3", "4 of the first 501")


def test_by_default_only_a_job_that_mostly_fails_is_stopped(command, refused):
    write_matrix("all.npy", tokens(slice(None), count=4000))
    write_matrix("some.npy", tokens(slice(None, None, 3), count=4000))
    refused("run model.onnx all.npy -o y.npy --keep-going", "1000 of the first 1000")
    command("run", "model.onnx", "some.npy", "-o", "y.npy", "--keep-going", status=3)
    assert np.isnan(np.load("y.npy")[:, 0]).sum() == 1334


def test_a_clean_run_removes_an_old_list(command):
    write_text("y.npy.errors.jsonl", "{}\n")
    write_matrix("in.npy", tokens([]))
    command("run", "model.onnx", "in.npy", "-o", "y.npy", "--keep-going")
    assert not Path("y.npy.errors.jsonl").exists()


@pytest.mark.parametrize("output", ["y.csv", "y.npz", "y.jsonl.gz"])
@pytest.mark.parametrize("old_list", [False, True])
@pytest.mark.parametrize("mode", [None, 0o600, 0o640])
def test_the_list_has_the_permissions_of_the_output(command, mode, old_list, output):
    write_matrix("in.npy", tokens([3]))
    listed = Path(f"{output}.errors.jsonl")
    if mode:
        Path(output).touch(mode)
    if old_list:
        listed.touch()
        listed.chmod(0o666)
    command("run", "model.onnx", "in.npy", "-o", output, "--keep-going", status=3, umask=0o022)
    assert {stat.S_IMODE(os.stat(path).st_mode) for path in (output, listed)} == {mode or 0o644}


def test_both_keep_the_group_of_the_output(command):
    others = set(os.getgroups() if os.geteuid() else [1, 2]) - {os.getegid()}
    group = min(others, default=os.getegid())
    write_matrix("in.npy", tokens([3]))
    Path("y.csv").touch(0o640)
    os.chown("y.csv", -1, group)
    command("run", "model.onnx", "in.npy", "-o", "y.csv", "--keep-going", status=3)
    assert {os.stat(path).st_gid for path in ("y.csv", "y.csv.errors.jsonl")} == {group}
