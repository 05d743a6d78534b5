"""Measures this machine for about ten minutes, and writes one page of Markdown about it."""

import argparse
import contextlib
import io
import os
import platform
import subprocess
import sys
import time
from collections.abc import Iterator
from datetime import date
from functools import partial
from pathlib import Path

import leat
from suite import checks, isa, machine, markdown, timing
from suite.parts import MODELS, PARTS
from suite.speed_table import SpeedTable
from suite.timing import Contender

RACED = [
    *("minilm", "ragged", "resnet50", "mobilenetv2"),
    *("minilm-quantised", "resnet50-qdq", "mobilenetv2-qdq"),
]
SCALED = [("minilm", "f32"), ("minilm", "int8"), ("resnet50", "f32")]
ROUNDS = 7

# The set that each of these takes the place of, to show what it gains.
SET_BELOW = {"amx": "avx512", "avx512bw": "avx2", "avx-vnni": "avx2", "neon-mmla": "neon"}


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True).strip()


def as_text(lines: str) -> str:
    return f"```text\n{lines.strip()}\n```"


def about_machine() -> str:
    cap = f", with `LEAT_ISA={isa.cap()}`" if isa.cap() else ""
    return (
        f"This is Leat {leat.__version__}{cap}, on Linux {platform.release()}, on {date.today()}. "
        f"The load average was {os.getloadavg()[0]:.1f} before it started.\n\n"
        + as_text(output_of(machine.BUILD / "leat", "devices"))
    )


def about_kernels() -> str:
    columns = []
    for precision, name in isa.kernels().items():
        columns += [precision, *([f"{precision}={SET_BELOW[name]}"] if name in SET_BELOW else [])]
    return output_of(machine.BUILD / "bench" / "bench_kernels", *columns)


def about_checks() -> tuple[str, bool]:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        agrees = checks.check_parts(PARTS[name] for name in RACED)
    verdict = "" if agrees else "\n\n**Some results are wrong, so no model was timed.**"
    return as_text(printed.getvalue()) + verdict, agrees


def about_models(table: SpeedTable) -> str:
    return (
        f"The figures are medians of {ROUNDS} rounds, in which the engines take turns, and each "
        "ratio is followed by its range. Leat has its defaults, and each rival its best setting."
        f"\n\n{table.render(table.race(RACED, ROUNDS))}"
    )


def worker_counts(most: int) -> list[int]:
    return [*(1 << power for power in range((most - 1).bit_length())), most]


def scaling_of(name: str, precision: str, counts: list[int]) -> list[str]:
    """Every worker has as many records, however many workers there are."""
    workload, contenders = MODELS[name], []
    for count in counts:
        model = leat.load(workload.fetch(), count, precision=precision)
        records = workload.records_per_core * count
        contenders.append(
            Contender("", partial(model.run, workload.timed_inputs(records)), records)
        )
        contenders[-1].run_all()

    rates = timing.time_rounds(contenders, ROUNDS)
    gains = [
        f"{markdown.rate(each)}; {markdown.ratio(timing.ratios(each, rates[0]))}"
        for each in rates[1:]
    ]
    return [markdown.rate(rates[0]), *gains]


def about_scaling(cores: int) -> str:
    counts = worker_counts(cores)
    columns = [scaling_of(name, precision, counts) for name, precision in SCALED]
    header = ["Workers", *(f"{precision} {MODELS[name].title}" for name, precision in SCALED)]
    rows = map(list, zip(map(str, counts), *columns, strict=True))
    legend = "A cell has the records a second, and their ratio to one worker's."
    return f"{legend}\n\n{markdown.table(header, rows)}"


def sections(table: SpeedTable) -> Iterator[str]:
    yield f"# Leat on {table.cpu}\n\n{about_machine()}"
    yield f"## Kernels\n\n{about_kernels()}"
    of_checks, agrees = about_checks()
    yield f"## Checks\n\n{of_checks}"
    if not agrees:
        sys.exit("Leat's results are too far from those expected")
    yield f"## Models\n\n{about_models(table)}"
    yield f"## Scaling\n\n{about_scaling(table.cores)}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench report", description=__doc__)
    usual = machine.BUILD / "report.md"
    parser.add_argument(
        "file", nargs="?", type=Path, default=usual, help="(default: build/report.md)"
    )
    file = parser.parse_args().file
    if not file.parent.is_dir():
        parser.error(f"there is no folder {file.parent}")

    table = SpeedTable.of_this_machine()
    print("Fetching the models. The first time, this installs torch to export ResNet-50.")
    for name in RACED:
        PARTS[name].workload.fetch()

    # It is written after each section, so a run that is cut short keeps what it has measured.
    start, page = time.monotonic(), ""
    for section in sections(table):
        page += f"{section}\n\n"
        file.write_text(f"{page.rstrip()}\n")
        minutes, title = (time.monotonic() - start) / 60, section.splitlines()[0].lstrip("# ")
        print(f"{minutes:.1f} minutes: {title} is in {file}", flush=True)


if __name__ == "__main__":
    main()
