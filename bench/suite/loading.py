"""The time and the memory from a model's file to its first result."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import leat
from suite import machine, markdown, workloads
from suite.markdown import mebibytes
from suite.rivals import RIVALS
from suite.workloads import WORKLOADS

LOADED = ("minilm", "resnet50", "resnet18", "mobilenetv2", "bert", "ranker")
MOST_ROUNDS = 3
FIRST_CELL_START = "To the first result on "


def first_result(engine: str, path: Path, inputs: Path, cores: int) -> list[float]:
    command = [sys.executable, "-m", "suite.first_result", engine, *map(str, [path, inputs, cores])]
    printed = subprocess.run(
        command, check=True, stdout=subprocess.PIPE, cwd=Path(__file__).parents[1]
    )
    return list(map(float, printed.stdout.split()))


def job_peak(name: str, path: Path, folder: Path) -> int:
    """Of `leat run`, from file to file; MiniLM has the ragged records."""
    is_ragged = name == "minilm"
    records = (
        workloads.ragged_tokens()
        if is_ragged
        else WORKLOADS[name].timed_inputs(WORKLOADS[name].records_per_core)
    )
    np.savez(folder / "in.npz", allow_pickle=False, **records)
    flags = ["--quiet", *(["--mask", "attention_mask"] if is_ragged else [])]
    return machine.peak_of(
        [machine.BUILD / "leat", "run", path, folder / "in.npz", "-o", folder / "out.npy", *flags]
    )


def row(name: str, folder: Path, rounds: int) -> list[str]:
    workload, path = WORKLOADS[name], WORKLOADS[name].fetch()
    model = leat.load(path)
    weights, cores = model.info()["weights"], model.threads
    del model

    np.savez(folder / "one.npz", allow_pickle=False, **workload.timed_inputs(1))
    engines = ["leat", *(rival.package for rival in RIVALS)]
    runs = [
        [first_result(engine, path, folder / "one.npz", cores) for engine in engines]
        for _ in range(min(rounds, MOST_ROUNDS))
    ]
    medians = np.median(runs, axis=0)
    return [
        workload.name,
        *(f"{seconds * 1000:.0f} ms, {mebibytes(size)}" for seconds, size in medians),
        mebibytes(weights["packed_bytes"] + weights["unpacked_bytes"]),
        mebibytes(job_peak(name, path, folder)),
    ]


def table(cpu: str, rounds: int) -> str:
    header = [
        FIRST_CELL_START + cpu,
        "Leat",
        *(rival.name for rival in RIVALS),
        "Leat's weights",
        "Peak of `leat run`",
    ]
    with tempfile.TemporaryDirectory() as folder:
        return markdown.table(header, [row(name, Path(folder), rounds) for name in LOADED])
