"""The pool as a process shows it: its threads and their CPUs. And the scheduler's examples."""

import itertools
import json
import os
import subprocess
import sys

import pytest

from conftest import ROOT
from harness import random

DIGITS = ROOT / "examples" / "digits" / "digits.onnx"
CPUS = sorted(os.sched_getaffinity(0))

# The last line of each script's output is JSON: the CPUs of each thread that Leat started.
PROLOGUE = f"""
import json, os, pathlib
import numpy as np
import leat

def load_and_run(**options):
    model = leat.load({str(DIGITS)!r}, **options)
    model.run({{"images": np.ones((2000, 1, 8, 8), np.float32)}})
    return model

def thread_ids():
    return {{int(path.name) for path in pathlib.Path("/proc/self/task").iterdir()}}

others = thread_ids()
"""
EPILOGUE = """
print(json.dumps([sorted(os.sched_getaffinity(each)) for each in thread_ids() - others]))
"""


def started_threads(script, *launcher):
    env = {k: v for k, v in os.environ.items() if k not in ("LEAT_THREADS", "OMP_NUM_THREADS")}
    command = [*launcher, sys.executable, "-c", PROLOGUE + script + EPILOGUE]
    process = subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)
    assert (process.returncode, process.stderr) == (0, "")
    return json.loads(process.stdout)


def test_under_taskset_there_is_one_worker_and_silence():
    script = "model = load_and_run(); assert model.threads == 1"
    assert started_threads(script, "taskset", "-c", str(CPUS[-1])) == []


def test_the_environment_is_read_at_first_use_and_one_worker_starts_no_thread():
    script = "os.environ['OMP_NUM_THREADS'] = '1'; model = load_and_run()\n"
    assert started_threads(script + "assert model.threads == 1") == []


def test_importing_starts_no_thread_and_needs_only_numpy():
    script = """
import os, sys, numpy
threads, modules = os.listdir("/proc/self/task"), set(sys.modules)
import leat, leat.ray, leat.spark
assert os.listdir("/proc/self/task") == threads
new = {name.partition(".")[0] for name in set(sys.modules) - modules}
assert new - sys.stdlib_module_names <= {"leat", "numpy"}, new
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_idle_workers_go_to_sleep():
    script = """
import time
model = load_and_run(threads=3)
def states():
    paths = [pathlib.Path(f"/proc/self/task/{each}/stat") for each in thread_ids() - others]
    return {path.read_text().rpartition(")")[2].split()[0] for path in paths}
while states() != {"S"}:
    time.sleep(0.01)
"""
    assert started_threads(script)


def test_ten_models_share_one_pool():
    script = "os.environ['LEAT_THREADS'] = '3'; models = [load_and_run() for _ in range(10)]"
    assert len(started_threads(script)) in (1, 2)


def test_a_one_worker_process_pins_nothing_so_two_cannot_collide():
    script = f"model = load_and_run(threads=1); assert sorted(os.sched_getaffinity(0)) == {CPUS}"
    assert started_threads(script) == []


# ---- Examples ----


@pytest.fixture
def examples(command_path):
    return command_path.parent / "examples"


@pytest.mark.parametrize("size", [0, 1, 65536, 3_000_001])
def test_the_pipeline_keeps_its_blocks_in_order(size, examples):
    data = random(size, "uint8").tobytes()
    env = os.environ | {"LEAT_THREADS": "3"}
    dump = subprocess.run([examples / "hex_dump"], input=data, env=env, capture_output=True)
    assert dump.stdout.decode() == "".join(
        data[i : i + 32].hex() + "\n" for i in range(0, size, 32)
    )


def test_the_calls_on_each_track_of_a_trace_never_overlap(examples, tmp_path):
    env = os.environ | {"LEAT_THREADS": "3"}
    subprocess.run([examples / "cholesky", tmp_path / "trace.json"], env=env, check=True)
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    calls = sorted((e["tid"], e["ts"], e["dur"], e["name"]) for e in events if e["ph"] == "X")

    assert len(calls) == 364
    assert {name for *_, name in calls} == {"factor", "solve", "update"}
    assert {tid for tid, *_ in calls} <= {e["tid"] for e in events if e["name"] == "thread_name"}
    for (track, start, length, _), (next_track, next_start, *_) in itertools.pairwise(calls):
        assert track != next_track or round(start + length, 3) <= next_start
