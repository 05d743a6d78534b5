"""How soon a pack gives its first result, and how much memory processes on one pack take."""

import argparse
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np

import leat
from suite import machine
from suite.loading import first_result
from suite.markdown import MIB, table
from suite.workloads import WORKLOADS

PROCESS_COUNT = 4

# It says when it is ready to load, and when it has run; and waits after each.
HOLDER = """
import sys, numpy, leat
record = dict(numpy.load(sys.argv[2]))
input("\\n")
model = leat.load(sys.argv[1])
model.run(record)
input("\\n")
"""


def proportional_bytes(process_id: int) -> int:
    """Its resident memory, with each shared page divided among those that share it."""
    lines = Path(f"/proc/{process_id}/smaps_rollup").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("Pss:")) * 1024


def held_by_processes(model: Path, inputs: Path) -> int:
    """What loading and one run add to them all."""
    command = [sys.executable, "-c", HOLDER, str(model), str(inputs)]
    totals = []
    with ExitStack() as stack:
        holders = [
            stack.enter_context(
                subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            )
            for _ in range(PROCESS_COUNT)
        ]
        for _ in range(2):
            if not all(holder.stdout and holder.stdout.readline() for holder in holders):
                sys.exit(f"a process could not run {model}")
            totals.append(sum(proportional_bytes(holder.pid) for holder in holders))
            for holder in holders:
                if holder.stdin:
                    holder.stdin.write(b"\n")
    return totals[1] - totals[0]


def measure(name: str, folder: Path, rounds: int) -> list[str]:
    workload = WORKLOADS[name]
    source, pack, inputs = workload.fetch(), folder / "model.leat", folder / "one.npz"
    np.savez(inputs, allow_pickle=False, **workload.timed_inputs(1))
    subprocess.run([machine.BUILD / "leat", "pack", source, "-o", pack], check=True)

    model = leat.load(pack)
    weights, cores = model.info()["weights"], model.threads
    del model

    contenders = [("leat", pack), ("leat", source), ("onnxruntime", source)]
    runs = [[first_result(*each, inputs, cores)[0] for each in contenders] for _ in range(rounds)]
    return [
        workload.title.split(",")[0],
        *(f"{seconds * 1000:.0f} ms" for seconds in np.median(runs, axis=0)),
        f"{statistics.median(run[0] / run[2] for run in runs):.2f}",
        f"{(weights['packed_bytes'] + weights['unpacked_bytes']) / MIB:.0f} MiB",
        *(f"{held_by_processes(path, inputs) / MIB:.0f} MiB" for path in (pack, source)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench load", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="by default minilm")
    parser.add_argument("--rounds", type=int, default=7, help="processes for each (default 7)")
    arguments = parser.parse_args()
    if set(arguments.names) - set(WORKLOADS) or arguments.rounds < 1:
        parser.error(f"expected some of {', '.join(WORKLOADS)}, and a round at least")

    header = [
        "To the first result",
        "Leat, pack",
        "Leat, .onnx",
        "ONNX Runtime",
        "Pack / ONNX Runtime",
        "Weights",
        f"{PROCESS_COUNT} processes, pack",
        f"{PROCESS_COUNT} processes, .onnx",
    ]
    print(f"{machine.cpu_name()}; Leat {leat.__version__} ({leat.instruction_set()})\n")
    with tempfile.TemporaryDirectory() as folder:
        names = arguments.names or ["minilm"]
        print(table(header, [measure(name, Path(folder), arguments.rounds) for name in names]))


if __name__ == "__main__":
    main()
