"""A job writes no file that it reads, under whatever name."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
import safetensors.numpy

import leat
from harness import graph_model, node, random

W = random((3, 400))
READ = ["data/d.csv", "m.onnx", "m.data", "w.safetensors", "scale.so", "k.cl"]
JOB = "run m.onnx data --weights w.safetensors --plugin scale.so --kernel com.example.K=k.cl"


@pytest.fixture(autouse=True)
def files(folder, command_path):
    nodes = [node("MatMul", "x w", "p"), node("Add", "p b", "y")]
    model = graph_model(nodes, {"x": random((2, 3))}, ["y"], {"w": W, "b": W[0]}, guise="batch")
    onnx.save(model, "m.onnx", save_as_external_data=True, location="m.data")
    safetensors.numpy.save_file({"b": W[1]}, "w.safetensors")
    shutil.copy(command_path.parent / "examples" / "scale_plugin.so", "scale.so")
    Path("k.cl").write_text("LEAT_KERNEL {}")
    Path("data").mkdir()
    Path("data/d.csv").write_text("a,b,c\n1,2,3\n")


def test_the_job_runs(command):
    command(*JOB.split(), "-o", "y.npy", "--manifest=run.json", "--trace=/dev/null")
    np.testing.assert_allclose(np.load("y.npy"), np.float32([[1, 2, 3]]) @ W + W[1], atol=1e-5)


@pytest.mark.parametrize("victim", READ)
@pytest.mark.parametrize("flag", ["--manifest", "--trace"])
def test_by_its_own_name(refused, flag, victim):
    refused(f"{JOB} -o y.npy {flag} ./{victim}", f'{victim}", which the job reads')


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize("name", ["y.csv", "y.csv.errors.jsonl", "y.csv.leat-partial/spool-1"])
@pytest.mark.parametrize("victim", ["data/d.csv", "m.onnx", "w.safetensors", "scale.so"])
def test_through_a_link(refused, victim, name, link):
    Path(name).parent.mkdir(exist_ok=True)
    link(os.path.abspath(victim), name)
    refused(f"{JOB} -o y.csv", "which the job reads")


def test_the_input_as_the_output(refused):
    refused("run m.onnx data/d.csv -o data/../data/d.csv", 'it is the input "data/d.csv"')
    np.save("x.npy", random((2, 3)))
    refused("run m.onnx x=x.npy -o x.npy", 'it is the input "x.npy"')


def test_standard_streams(command_path, refused):
    Path("d.jsonl").write_text("[1, 2, 3]\n")
    with open("d.jsonl") as source:
        refused("run m.onnx - -o d.jsonl", "which the job reads", stdin=source)
    with open("d.jsonl", "a") as target:
        words = [command_path, "run", "m.onnx", "d.jsonl", "-o", "-"]
        process = subprocess.run(words, stdout=target, stderr=subprocess.PIPE, text=True)
    assert process.returncode == 1 and "which the job reads" in process.stderr
    assert Path("d.jsonl").read_text() == "[1, 2, 3]\n"


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize(
    "flags",
    [
        "--manifest ./y.csv",
        "--trace data/../y.csv",
        "--trace link",
        "--manifest y.csv.errors.jsonl",
        "--manifest t.json --trace ./t.json",
    ],
)
def test_one_file_is_not_written_twice(refused, flags, exists):
    os.symlink("y.csv", "link")
    for name in ["y.csv", "y.csv.errors.jsonl", "t.json"] * exists:
        Path(name).write_text("old")
    refused(f"run m.onnx data -o y.csv {flags}", "is both the")


@pytest.mark.parametrize(
    "options", [{"output": "data/d.csv"}, {"manifest": "m.onnx"}, {"trace": "m.data"}]
)
def test_in_python(options):
    before = {name: Path(name).read_bytes() for name in READ}
    with pytest.raises(leat.InvalidArgumentError, match="which the job reads"):
        leat.load("m.onnx").run_files("data", **{"output": "y.npy"} | options)
    assert {name: Path(name).read_bytes() for name in READ} == before
