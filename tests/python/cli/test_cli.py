"""The `leat` command's flags and reports. What it does with files is in test_files.py."""

import contextlib
import json
import os
import pty
import re
import shutil
import signal
import subprocess
import termios
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest

import leat
import small_models
from harness import DTYPES, assert_close, graph_model, ints, node, random
from small_models import X

COMMANDS = ["run", "embed", "rerank", "classify", "tag", "info", "bench", "pack", "devices"]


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
    takes_texts = name in ("embed", "rerank", "classify", "tag")
    pages = ["cli.md", "text.md", "images.md"] if takes_texts else ["cli.md"]
    reference = Path(__file__).parents[3] / "docs" / "reference"
    manual = "".join((reference / page).read_text() for page in pages)
    assert text.splitlines()[0].removeprefix("usage: ") in manual
    assert f"leat {name}" in text.partition("For example:")[2]
    assert set(re.findall(r"--[\w-]+", text)) <= set(re.findall(r"--[\w-]+", manual))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("walk", 'no command "walk"'),
        ("bnech", "did you mean bench?"),
        ("--verison", "did you mean --version?"),
        ("run --treads=2", "did you mean --threads?"),
        ("run -resume", "did you mean --resume?"),
        ("run --keep_going", "did you mean --keep-going?"),
        ("run --checkpoint 5", "did you mean --checkpoint-seconds?"),
        ("run --zebra", 'no flag "--zebra" ('),
        *[(f"run --shard={s}", "expected I/N") for s in ("2/2", "1", "0/0", "-1/2", "/2", "0/2/3")],
        ("run --max-failures 0", "1 or more"),
        ("run --top-k 0", "1 or more"),
        ("run --timeout 0", "above 0"),
        ("run --checkpoint-seconds inf", "above 0"),
        ("run --keep a,,b", "expected names"),
        ("run --pool sum", "expected mean, first, last or max"),
        *[(f"run --image-std={s}", "expected numbers") for s in ("", "1,", "1;2", "nan")],
        ("run --image-mean " + ",".join("1" * 65), "more than 64"),
        ("run dense.onnx x.npy -o y.npy --trace y.npy", "both the output and the trace"),
        ("run dense.onnx x.csv -o y.npy --header --no-header", "not both"),
        ("run dense.onnx x.csv -o y.npy --resume --restart", "not both"),
        ("run", "needs a MODEL"),
        ("run dense.onnx x.npy", "needs --output"),
        ("run dense.onnx x.npy -o", "needs its OUTPUT"),
        ("run dense.onnx x.npy -o a.npy -o b.npy", "given twice"),
        ("run dense.onnx x.npy --out y.npy", 'no flag "--out"'),
        ("run dense.onnx x.npy -o y.npy --json", 'no flag "--json"'),
        *[(f"devices --threads={n}", "from 1 to 4096") for n in ("", 0, -1, 4097, "2x", 2**64)],
        ("devices dense.onnx", 'no use for "dense.onnx"'),
        ("pack dense.onnx -o -", "cannot go to standard output"),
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


def test_standard_input_and_output(command):
    lines = "".join(json.dumps({"x": row}) + "\n" for row in X.tolist())
    process = command("run", "dense.onnx", "-", "-o", "-", input=lines)
    rows = [json.loads(line)["y"] for line in process.stdout.splitlines()]
    assert_close(np.float32(rows), small_models.dense_result(X))
    assert process.stderr.startswith("standard output: 5 records in ")


@pytest.mark.parametrize("threads", [1, 4])
def test_a_reader_that_leaves_ends_the_command_quietly(command_path, threads):
    """Any worker may be the one that finds the pipe closed, so this takes several tries."""
    np.save("many.npy", random((50_000, 3)))
    words = [command_path, "run", "dense.onnx", "many.npy", "-o", "-", f"--threads={threads}"]
    for lines in range(1, 20_000, 4000):
        with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as job:
            assert all(job.stdout.readline() for _ in range(lines))
            job.stdout.close()
            assert (job.stderr.read(), job.wait()) == (b"", -signal.SIGPIPE)


def test_the_summary_blames_a_slow_input(command_path):
    words = [command_path, "run", "dense.onnx", "-", "-o", "y.npy"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as job:
        for line in ['{"x": [1, 2, 3]}\n' * 10000, '{"x": [4, 5, 6]}\n']:  # more than a pipe holds
            job.stdin.write(line)
            job.stdin.flush()
            time.sleep(0.3)
        assert job.communicate()[1].endswith("; reading the input, not computing, was the limit\n")


def test_quiet(command):
    assert command("run", "dense.onnx", "x.npy", "-o", "y.npy", "--quiet").stderr == ""


@pytest.mark.parametrize("flags", ["--keep-going", "--max-failures 1", "--keep-going --quiet"])
def test_failed_records(command, flags):
    Path("x.csv").write_text("a,b,c\n1,2,3\n1,two,3\n4,5,6\n")
    process = command("run", "dense.onnx", "x.csv", "-o", "y.npy", *flags.split(), status=3)
    *findings, summary = process.stderr.splitlines()
    assert re.fullmatch(r".*3 records.*; 1 failed, listed in y.npy.errors.jsonl", summary)
    assert len(findings) == ("--quiet" not in flags)
    assert Path("y.npy.errors.jsonl").exists()


def test_kept_columns_may_repeat(command):
    Path("x.jsonl").write_text('{"a": 1, "b": 2, "c": 3, "d": 4, "x": [0, 0, 0]}\n')
    process = command("run", "dense.onnx", "x.jsonl", "-o", "-", "--keep", "a,b", "--keep", "d")
    assert json.loads(process.stdout) == {"a": 1, "b": 2, "d": 4, "y": [0, 0, 0, 0]}


def test_trace(command, refused):
    command("run", "dense.onnx", "x.npy", "-o", "y.npy", "--trace", "trace.json")
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    assert any(event["ph"] == "X" for event in events)
    refused("run dense.onnx x.npy -o z.npy --trace missing/trace.json", "missing/trace.json")


# ---- Progress ----


@pytest.fixture
def on_terminal(command_path):
    """What `leat run` shows on a terminal."""

    def run(*flags, columns=80, kind="xterm"):
        screen, terminal = pty.openpty()
        termios.tcsetwinsize(terminal, (24, columns))
        words = [command_path, "run", "dense.onnx", "x.npy", *flags]
        environment = {**os.environ, "TERM": kind}
        process = subprocess.Popen(words, stdout=terminal, stderr=terminal, env=environment)
        os.close(terminal)

        shown = b""
        with contextlib.suppress(OSError):  # which is how a terminal ends
            while more := os.read(screen, 4096):
                shown += more
        os.close(screen)
        assert process.wait() == 0
        return shown.decode().replace("\r\n", "\n")

    return run


def test_a_bar_is_drawn_and_cleared(on_terminal):
    bar = r"\r\[[#-]{20}\] \d+% \d records?, \S+ records/s, \d+:\d\d left\x1b\[K"
    assert re.fullmatch(rf"({bar})+\r\x1b\[Ky.npy: 5 records in .*\n", on_terminal("-o", "y.npy"))


def test_a_bar_never_wraps(on_terminal):
    drawn = re.findall(r"\r(.*?)\x1b", on_terminal("-o", "y.npy", columns=20))
    assert max(map(len, drawn)) == 19


def test_where_there_is_no_bar(on_terminal):
    assert on_terminal("-o", "y.npy", "--quiet") == ""
    assert "\r" not in on_terminal("-o", "-")
    assert "\r" not in on_terminal("-o", "y.npy", kind="dumb")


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


def test_a_name_that_is_not_utf8_stays_json(command):
    model = graph_model([node("Neg", "cafe", "y")], {"cafe": X}, ["y"]).SerializeToString()
    Path("odd.onnx").write_bytes(model.replace(b"cafe", b"caf\xe9"))
    facts = json.loads(command("info", "odd.onnx", "--json").stdout)
    assert facts["inputs"][0]["name"] == "caf\\xe9"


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


def test_bench_with_a_mask(bench, refused):
    assert "1 of 32 records" in bench("lookup.onnx", "--mask", "mask")
    refused("bench lookup.onnx --mask absent", '"absent"')


@pytest.mark.parametrize("batch", ["batch", 1])
@pytest.mark.parametrize("counts", [[1], [1, 2, 4], [1, 2, 4, 6]])
def test_scaling(command, batch, counts):
    model = graph_model([node("Neg", "x", "y")], {"x": X}, ["y"], guise={"x": [batch, 3]})
    onnx.save(model, "neg.onnx")
    text = command("bench", "neg.onnx", "--scaling", "--seconds=0", "--threads", counts[-1]).stdout
    assert text.startswith("cpu ")
    assert f"records  {16 * counts[-1]} in each run" in text

    rows = np.float64(re.findall(r"^ *(\d+) +(\S+) +(\S+)x +(\d+)%$", text, re.MULTILINE))
    workers, rates, speed_ups, efficiencies = rows.T
    assert workers.tolist() == counts
    assert speed_ups == pytest.approx(rates / rates[0], rel=0.01, abs=0.01)
    assert efficiencies == pytest.approx(100 * speed_ups / workers, abs=1.1)


def test_scaling_warns_of_too_few_records(command):
    process = command("bench", "dense.onnx", "x.npy", "--scaling", "--seconds=0", "--threads=2")
    assert "5 records may not keep 2 workers busy" in process.stderr


# ---- devices ----


def test_devices(command):
    text = command("devices", env={"LEAT_THREADS": "5", "LEAT_ISA": "portable"}).stdout
    lines = dict(re.split(r"  +", line, maxsplit=1) for line in text.splitlines())
    assert re.fullmatch(r"\d+ packages?, \d+ NUMA nodes?, \d+ cores?, .*", lines["topology"])
    assert lines["workers"] == "5, set by LEAT_THREADS"
    assert lines["instruction set"] == "portable"
    assert {lines[f"{each} kernels"] for each in ("f32", "int16", "bf16", "int8")} == {"portable"}
    assert lines["devices"].split(", ")[0] == "cpu"


def test_devices_names_the_kernels_of_each_precision(command):
    text = command("devices", env={"LEAT_ISA": "int8=portable,bf16=neon"}).stdout
    lines = dict(re.split(r"  +", line, maxsplit=1) for line in text.splitlines())
    assert lines["f32 kernels"] == leat.instruction_set()
    assert (lines["int8 kernels"], lines["bf16 kernels"]) == ("portable", "none, so it runs in f32")


@pytest.mark.parametrize("line", ["devices", "run dense.onnx x.npy -o y.npy"])
@pytest.mark.parametrize("variable", ["LEAT_ISA", "LEAT_THREADS"])
def test_a_bad_environment(refused, line, variable):
    refused(line, variable, "many", env={variable: "many"})
