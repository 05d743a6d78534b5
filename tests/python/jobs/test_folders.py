"""Inputs that are trees of folders: every shard is read, or the job says why not."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

import leat
from record_files import save_copier


@pytest.fixture(autouse=True)
def model(folder):
    save_copier(x=(np.float32, ["batch", 1]))


def write(*names):
    """Each file has one record: its place among these."""
    for number, name in enumerate(names):
        path = Path("in", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"x\n{number}\n")


@pytest.mark.parametrize("source", ["in", "in/", "in/*"])
def test_subfolders_are_read_in_order(command, source):
    write("-a.csv", "_day=0/a.csv", "b.csv", "day=2/c.csv", "day=2/hour=1/a.tsv", "z.csv")
    Path("in/empty").mkdir()
    command("run", "copy.onnx", source, "-o", "y.npy")
    assert np.load("y.npy").ravel().tolist() == list(range(6))


def test_a_link_to_a_folder_is_followed_once(command, refused):
    write("a.csv", "../elsewhere/b.csv")
    os.symlink("../elsewhere", "in/more")
    command("run", "copy.onnx", "in", "-o", "y.npy")
    assert np.load("y.npy").ravel().tolist() == [0, 1]

    for target in ("more", "."):
        os.symlink(target, "in/latest")
        refused("run copy.onnx in -o z.npy", "are one folder", "in/latest")
        os.remove("in/latest")


def test_a_link_to_another_shard_does_not_repeat_it(command, refused):
    write("../blob.csv", "c.csv")
    for name in ("a.csv", "b.csv"):  # as a cache keeps equal files
        os.symlink("../blob.csv", f"in/{name}")
    command("run", "copy.onnx", "in", "-o", "y.npy")
    assert np.load("y.npy").ravel().tolist() == [0, 0, 1]

    os.symlink("c.csv", "in/latest.csv")
    refused("run copy.onnx in -o z.npy", '"in/c.csv" and "in/latest.csv" are one file')


@pytest.mark.parametrize(
    "name",
    [
        "part-6.csv.bz2",
        "part-00002",
        "day=2/000000_0",
        "xaa",
        "data.csv.001",
        "more.snappy.orc",
        "sheet.XLSX",
        "late.csv.part",
        "part-7.txt",
    ],
)
def test_a_shard_that_cannot_be_read_stops_the_job(command, refused, name):
    write("part-5.csv", name)
    refused("run copy.onnx in -o y.npy --keep-going", f'"in/{name}" looks like a shard')
    command("run", "copy.onnx", "in/*.csv", "-o", "y.npy")


def test_other_files_are_named(command):
    others = [".part-5.csv.crc", "LICENSE", "README.md", "_SUCCESS", "a/notes.txt"]
    others += ["old.csv.errors.jsonl", "part-5.csv.md5"]
    write("part-5.csv", *others, "_temporary/part-5.csv", "old.csv.leat-partial/checkpoint.json")
    expected = sorted(f"in/{name}" for name in [*others, "_temporary"])

    process = command("run", "copy.onnx", "in", "-o", "in/y.npy", "--manifest=run.json")
    assert np.load("in/y.npy").tolist() == [[0]]
    assert "Passed over " + ", ".join(f'"{path}"' for path in expected) + "\n" in process.stderr
    assert json.loads(Path("run.json").read_text())["passed_over"] == expected

    os.remove("in/y.npy")
    assert list(leat.load("copy.onnx").run_files("in", "y.npy").passed_over) == expected


@pytest.mark.parametrize("shard", ["0/3", "1/3"])
def test_each_share_checks_an_archive_to_its_end(refused, shard):
    x = np.arange(30_000, dtype=np.float32).reshape(-1, 1)
    np.savez("x.npz", x=x)
    whole = Path("x.npz").read_bytes()
    Path("x.npz").write_bytes(whole.replace(x[9998:10002].tobytes(), bytes(16)))
    refused(f"run copy.onnx x.npz -o y.npy --shard {shard}", "CRC")
