"""Checks Leat's outputs on real models, then times its defaults against each rival at its best."""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import leat
from suite import agreement, contests, machine, picture, reduced, workloads
from suite.contests import Result
from suite.markdown import rate, ratio, table
from suite.reduced import REDUCED
from suite.rivals import RIVALS
from suite.workloads import WORKLOADS, Workload

DOCS = Path(__file__).resolve().parent.parent / "docs"
MIB = 1 << 20

# Each is a contest, and the model that it is held on.
ROWS = {name: (contests.throughput, name) for name in WORKLOADS} | {
    "ragged": (contests.ragged, "minilm"),
    **{f"{name}-one": (contests.one_at_a_time, name) for name in ("ranker", "minilm", "resnet50")},
    **{name: (contests.throughput, name) for name in REDUCED},
    **{
        f"ragged-{kind}": (contests.ragged, f"minilm-{kind}")
        for kind in ("bf16", "int8", "quantised")
    },
}
EVERY_WORKLOAD = WORKLOADS | REDUCED
PARTS = [*ROWS, "loading"]
LOADED = ("minilm", "resnet50", "resnet18", "mobilenetv2", "bert", "ranker")


def check(workload: Workload, path: Path) -> bool:
    errors = agreement.errors(path, workload.checked_inputs, workload.records_per_core)
    (batch_size, workers), worst = max(errors.items(), key=lambda item: item[1])
    agrees = worst <= agreement.TOLERANCE
    print(
        f"{workload.title}: worst error {worst:.1e} (batch {batch_size}, workers {workers}), "
        f"{'within' if agrees else 'OUTSIDE'} {agreement.TOLERANCE:.0e} of the largest magnitude"
    )
    return agrees


# ---- Tables, in Markdown ----


def speed_row(result: Result, is_reduced: bool) -> list[str]:
    """The peak that is measured is float32's, so a reduced precision has no share of it."""
    best = max(range(len(RIVALS)), key=lambda index: statistics.median(result.rival_rates[index]))
    shares = map(result.share_of_peak, [result.leat_rates, result.rival_rates[best]])
    return [
        result.title,
        *map(rate, [result.leat_rates, *result.rival_rates]),
        ratio(result.ratios),
        *([] if is_reduced else [", ".join(f"{share:.0%}" for share in shares)]),
        result.settings[best],
    ]


def speed_table(results: list[Result], is_reduced: bool) -> str:
    peak = statistics.median(peak for result in results for peak in result.peaks)
    names = [f"{rival.name} {rival.version}" for rival in RIVALS]
    header = [
        "At a reduced precision" if is_reduced else "Records a second",
        "Leat",
        *names,
        "Ratio",
        *([] if is_reduced else [f"Of the peak (about {peak:.0f} GFLOP/s)"]),
        "Best rival's setting",
    ]
    return table(header, [speed_row(result, is_reduced) for result in results])


# ---- Loading and memory ----


def first_result(engine: str, path: Path, inputs: Path, cores: int) -> list[float]:
    command = [
        sys.executable,
        "-m",
        "suite.first_result",
        engine,
        str(path),
        str(inputs),
        str(cores),
    ]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, cwd=Path(__file__).parent)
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


def loading_row(name: str, folder: Path, rounds: int) -> list[str]:
    workload, path = WORKLOADS[name], WORKLOADS[name].fetch()
    model = leat.load(path)
    weights, cores = model.info()["weights"], model.threads
    del model

    np.savez(folder / "one.npz", allow_pickle=False, **workload.timed_inputs(1))
    engines = ["leat", *(rival.package for rival in RIVALS)]
    runs = [
        [first_result(engine, path, folder / "one.npz", cores) for engine in engines]
        for _ in range(rounds)
    ]
    return [
        workload.title.split(",")[0],
        *(
            f"{seconds * 1000:.0f} ms, {size / MIB:.0f} MiB"
            for seconds, size in np.median(runs, axis=0)
        ),
        f"{(weights['packed_bytes'] + weights['unpacked_bytes']) / MIB:.0f} MiB",
        f"{job_peak(name, path, folder) / MIB:.0f} MiB",
    ]


def loading_table(rounds: int) -> str:
    header = [
        "To the first result",
        "Leat",
        *(rival.name for rival in RIVALS),
        "Leat's weights",
        "Peak of `leat run`",
    ]
    with tempfile.TemporaryDirectory() as folder:
        return table(header, [loading_row(name, Path(folder), rounds) for name in LOADED])


# ---- The whole ----


def write_docs(results: list[Result], tables: list[str]) -> None:
    """Replaces the tables that start as these do, and the chart."""
    page = DOCS / "performance.md"
    text = page.read_text()
    for each in tables:
        first_cell = re.escape(each.split("|")[1])
        found = re.search(rf"^\|{first_cell}\|.*(\n\|.*)*", text, re.MULTILINE)
        if not found:
            sys.exit(f"{page} has no table that starts with {first_cell}")
        text = text[: found.start()] + each + text[found.end() :]
    page.write_text(text)

    ratios = {
        each.title: statistics.median(each.ratios) for each in results if len(each.ratios) > 1
    }
    title = "Leat's records a second, against the better of ONNX Runtime and OpenVINO"
    (DOCS / "performance.svg").write_text(picture.of_ratios(ratios, title))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench models", description=__doc__)
    known = ", ".join(PARTS)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{known}; by default all")
    parser.add_argument("--rounds", type=int, default=7, help="turns for each engine (default 7)")
    parser.add_argument("--check-only", action="store_true", help="time nothing")
    parser.add_argument("--write", action="store_true", help="put tables and a chart in docs/")

    arguments = parser.parse_args()
    for name in arguments.names:
        if name not in PARTS:
            parser.error(f"there is no part {name!r}; expected one of {known}")
    if arguments.rounds < 1:
        parser.error(f"--rounds is {arguments.rounds}; expected at least 1")
    if arguments.write and arguments.names:
        parser.error("--write needs every part")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    names = arguments.names or PARTS
    rows = [ROWS[name] for name in names if name in ROWS]
    print(f"{machine.cpu_name()}; Leat {leat.__version__} ({leat.instruction_set()})\n")

    absent = {
        name
        for _, name in rows
        if EVERY_WORKLOAD[name].precision == "bf16" and not reduced.has_bf16()
    }
    for name in sorted(absent):
        print(f"{REDUCED[name].title}: not measured, since this CPU has no bfloat16")
    rows = [(contest, name) for contest, name in rows if name not in absent]
    paths = {name: EVERY_WORKLOAD[name].fetch() for _, name in rows}

    checks = [reduced.check(n) if n in REDUCED else check(WORKLOADS[n], paths[n]) for n in paths]
    if not all(checks):
        sys.exit("Leat's results are too far from those expected, so nothing was timed")
    if arguments.check_only:
        return

    cores = leat.load(WORKLOADS["ranker"].fetch()).threads
    results: dict[bool, list[Result]] = {False: [], True: []}  # by whether they are reduced
    for contest, name in rows:
        for result in contest(EVERY_WORKLOAD[name], paths[name], arguments.rounds):
            print(*speed_row(result, name in REDUCED), sep="; ", flush=True)
            results[name in REDUCED].append(result)
    tables = [speed_table(found, is_reduced) for is_reduced, found in results.items() if found]
    if "loading" in names:
        tables.append(loading_table(arguments.rounds))

    print(f"\nMedians of {arguments.rounds} rounds on {cores} cores", *tables, sep="\n\n")
    if arguments.write:
        write_docs(results[False], tables)


if __name__ == "__main__":
    main()
