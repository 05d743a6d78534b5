"""The `leat` command's flags and reports. What it does with files is in test_files.py."""

import json
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest

import leat
import small_models
from harness import DTYPES, assert_close, graph_model, ints, node, random
from small_models import X

COMMANDS = ["run", "info", "bench", "devices"]


@pytest.fixture(autouse=True)
def files(folder):
    onnx.save(small_models.dense(), "dense.onnx")
    onnx.save(small_models.lookup(), "lookup.onnx")
    np.save("x.npy", X)


@pytest.fixture
def bench(command):
    return lambda *arguments: command("bench", *arguments, "--seconds", 0, "--threads", 2).stdout


# ---- Usage ----


def test_version(command):
    assert command("--version").stdout == f"leat {leat.__version__}\n"


def test_overview(command):
    overview = command("--help").stdout
    assert re.findall(r"^  (\w+) ", overview, re.MULTILINE) == COMMANDS
    assert command(status=2).stderr == overview


@pytest.mark.parametrize("name", COMMANDS)
def test_help_and_manual_cover_every_flag(command, name):
    text = command(name, "--help").stdout
    manual = (Path(__file__).parents[2] / "docs" / "cli.md").read_text()
    assert text.splitlines()[0].removeprefix("usage: ") in manual
    for flag in re.findall(r"^ +(?:-\w, )?(--\w+)", text, re.MULTILINE):
        assert flag in manual


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("walk", 'no command "walk"'),
        ("run", "needs a MODEL"),
        ("run dense.onnx x.npy", "needs --output"),
        ("run dense.onnx x.npy -o", "needs its OUTPUT"),
        ("run dense.onnx x.npy -o a.npy -o b.npy", "given twice"),
        ("run dense.onnx x.npy --out y.npy", 'no flag "--out"'),
        ("run dense.onnx x.npy -o y.npy --json", 'no flag "--json"'),
        *[(f"devices --threads={n}", "from 1 to 4096") for n in ("", 0, -1, 4097, "2x", 2**64)],
        ("devices dense.onnx", 'no use for "dense.onnx"'),
        ("info dense.onnx --json --dot", "not both"),
        ("info dense.onnx --json=1", "takes no value"),
        ("info dense.onnx x.npy --dim batch=2", "not both"),
        *[(f"info dense.onnx --dim {dim}", "expected NAME=SIZE") for dim in ("n", "=2", "n=-1")],
        ("info dense.onnx" + " --dim n=1" * 65, "more than 64 times"),
        *[(f"bench dense.onnx --seconds={s}", "expected a number") for s in ("", "nan", -1)],
    ],
)
def test_wrong_usage(refused, line, words):
    refused(line, words, "--help", status=2)


def test_a_full_standard_output_is_a_failure(command_path):
    with open("/dev/full", "w") as full:
        process = subprocess.run([command_path, "--help"], stdout=full, stderr=subprocess.PIPE)
    assert process.returncode == 1
    assert b"cannot write to standard output" in process.stderr


# ---- run ----


@pytest.mark.parametrize(
    "line",
    [
        "dense.onnx x.npy -o y.npy --threads 3",
        "--threads=3 --output=y.npy dense.onnx x=x.npy",
        "dense.onnx -oy.npy --threads 3 -- -x.npy",
    ],
)
def test_spellings_of_a_run(command, line):
    shutil.copy("x.npy", "-x.npy")
    process = command("run", *line.split())
    assert_close(np.load("y.npy"), small_models.dense_result(X))
    assert process.stdout == ""
    assert re.fullmatch(r"y\.npy: 5 records in .* on 3 workers, .*\n", process.stderr)


def test_a_model_without_inputs(command, refused):
    onnx.save(graph_model([node("Neg", "c", "y")], {}, ["y"], {"c": X}), "constant.onnx")
    command("run", "constant.onnx", "-o", "y.npy")
    assert_close(np.load("y.npy"), -X)
    refused("run constant.onnx x.npy -o y.npy", "the model has no inputs")


# ---- info ----


def test_info(command):
    text = command("info", "lookup.onnx", "--dim", "length=7", "--threads", 2).stdout
    for words in ("ids", "int64", "[batch, length]", "rows", "Gather", "[32, 7]"):
        assert words in text


def test_info_plans_for_files_or_sizes(command):
    """Outputs are not in the arena, so the model needs a value between its nodes."""
    nodes = [node("Neg", "x", "negated"), node("Softmax", "negated", "y")]
    onnx.save(graph_model(nodes, {"x": X}, ["y"], guise="batch"), "inner.onnx")
    np.save("big.npy", random((900, 3)))
    for_file = json.loads(command("info", "inner.onnx", "big.npy", "--json").stdout)
    assert for_file == json.loads(command("info", "inner.onnx", "--dim=batch=900", "--json").stdout)
    assert for_file != json.loads(command("info", "inner.onnx", "x.npy", "--json").stdout)
    assert for_file == leat.load("inner.onnx").info({"x": np.load("big.npy")})


def test_info_as_a_graph(command):
    text = command("info", "lookup.onnx", "--dot").stdout
    assert re.fullmatch(r"digraph .*Gather.*\}\n", text, re.DOTALL)


def test_graphviz_shows_names_as_they_are(command):
    name = 'a "b" \\N &lt; <i>é\n"];'
    onnx.save(graph_model([node("Neg", [name], "y")], {name: X}, ["y"]), "odd.onnx")
    text = command("info", "odd.onnx", "--dot").stdout
    drawing = subprocess.run(["dot", "-Tsvg"], input=text.encode(), capture_output=True, check=True)
    shown = [element.text for element in ElementTree.fromstring(drawing.stdout).iter()]
    assert name.replace("\n", "\\x0a") in shown


def test_sizes_that_do_not_suit_the_model(command, refused):
    nodes = [node("Reshape", "x shape", "y")]
    model = graph_model(nodes, {"x": X}, ["y"], {"shape": ints(15)}, guise={"x": [None, 3]})
    onnx.save(model, "picky.onnx")

    process = command("info", "picky.onnx")
    assert "Reshape" in process.stdout
    assert "no memory plan" in process.stderr
    assert "[5, 3]" in command("info", "picky.onnx", "--dim", "x:0=5").stdout
    refused("info picky.onnx --dim x:0=6", "Reshape")
    refused("info picky.onnx --dim x:1=3", 'no free dimension "x:1"')
    refused("bench picky.onnx", "give INPUT or --dim", "Reshape")


# ---- bench ----


def test_bench_on_files(bench):
    text = bench("dense.onnx", "x.npy")
    assert "inputs   x float32 [5, 3]\n" in text
    assert "runs     1 of 5 records" in text
    assert float(re.search(r"speed +(\S+) records/s", text)[1]) > 0


def test_bench_on_made_up_inputs(bench):
    text = bench("lookup.onnx")
    assert "made up: ids int64 [32, 128], mask float32 [32, 128]\n" in text

    shares = dict(re.findall(r"^(\w+) +1 +\S+ +(\S+)%$", text, re.MULTILINE))
    assert set(shares) == {"Gather", "Neg"}
    assert sum(map(float, shares.values())) == pytest.approx(100, abs=0.11)


def test_made_up_indices_fit_any_table(bench):
    onnx.save(small_models.lookup(small_models.TABLE[:1]), "one_row.onnx")
    assert "1 of 3 records" in bench("one_row.onnx", "--dim", "batch=3")


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_made_up_inputs_of_every_type(bench, dtype):
    onnx.save(small_models.identity(random((2, 3), dtype), "batch"), "identity.onnx")
    assert f"x {dtype} [32, 3]" in bench("identity.onnx")


def test_a_model_that_declares_no_shape_needs_files(bench, refused):
    model = small_models.dense()
    model.graph.input[0].type.tensor_type.ClearField("shape")
    onnx.save(model, "vague.onnx")
    refused("bench vague.onnx", 'input "x"', "give INPUT")
    assert "1 of 5 records" in bench("vague.onnx", "x.npy")


# ---- devices ----


def test_devices(command):
    text = command("devices", env={"LEAT_THREADS": "5", "LEAT_ISA": "portable"}).stdout
    lines = dict(re.split(r"  +", line, maxsplit=1) for line in text.splitlines())
    assert re.fullmatch(r"\d+ packages?, \d+ NUMA nodes?, \d+ cores?, .*", lines["topology"])
    assert lines["workers"] == "5, set by LEAT_THREADS"
    assert lines["instruction set"] == "portable"
    assert lines["devices"] == "cpu"


@pytest.mark.parametrize("line", ["devices", "run dense.onnx x.npy -o y.npy"])
@pytest.mark.parametrize("variable", ["LEAT_ISA", "LEAT_THREADS"])
def test_a_bad_environment(refused, line, variable):
    refused(line, variable, "many", env={variable: "many"})
