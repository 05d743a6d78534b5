"""Checks Leat's outputs on real models, then times its defaults against each rival at its best."""

import argparse
import platform
import re
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path

import leat
from suite import agreement, timing
from suite.rivals import RIVALS, cut
from suite.workloads import WORKLOADS, Workload


@dataclass(frozen=True)
class Comparison:
    """Records per second in each round."""

    title: str
    rival: str
    setting: str
    leat_rates: list[float]
    rival_rates: list[float]


def check(workload: Workload, path: Path) -> bool:
    errors = agreement.errors(path, workload.checked_inputs)
    (batch_size, workers), worst = max(errors.items(), key=lambda item: item[1])
    agrees = worst <= agreement.TOLERANCE
    print(
        f"{workload.title}: worst error {worst:.1e} (batch {batch_size}, workers {workers}), "
        f"{'within' if agrees else 'OUTSIDE'} {agreement.TOLERANCE:.0e} of the largest magnitude"
    )
    return agrees


def compare(workload: Workload, path: Path, round_count: int) -> list[Comparison]:
    model = leat.load(path)
    record_count = max(workload.rival_batches) * model.threads  # a largest batch for every core
    print(f"{workload.title}: timing {record_count} records a pass on {model.threads} cores")

    records = workload.timed_inputs(record_count)
    batches = {size: cut(records, size) for size in workload.rival_batches}
    best_settings = [
        timing.fastest(list(rival.settings(path, batches, model.threads)), record_count)
        for rival in RIVALS
    ]

    defaults = timing.Contender("defaults", lambda: model.run(records))
    leat_rates, *others = timing.time_rounds([defaults, *best_settings], record_count, round_count)
    return [
        Comparison(workload.title, rival.name, best.setting, leat_rates, rates)
        for rival, best, rates in zip(RIVALS, best_settings, others, strict=True)
    ]


def cpu_name() -> str:
    found = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else platform.machine()


def summary(values: list[float], digits: int) -> str:
    median = statistics.median(values)
    return f"{median:,.{digits}f} ({min(values):,.{digits}f} to {max(values):,.{digits}f})"


def print_table(comparisons: list[Comparison]) -> None:
    """In Markdown. A ratio is taken within each round, between turns that were neighbours."""
    rows = [["Model", "Leat", "Rival", "Ratio", "Rival's best setting"]]
    for each in comparisons:
        pairs = zip(each.leat_rates, each.rival_rates, strict=True)
        ratio = summary([ours / theirs for ours, theirs in pairs], digits=2)
        rates = summary(each.leat_rates, digits=1), summary(each.rival_rates, digits=1)
        rows.append([each.title, *rates, ratio, f"{each.rival}: {each.setting}"])

    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    for row in rows:
        print("|", " | ".join(map(str.ljust, row, widths)), "|")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench models", description=__doc__)
    known = ", ".join(WORKLOADS)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{known}; by default all")
    parser.add_argument("--rounds", type=int, default=7, help="turns for each engine (default 7)")
    parser.add_argument("--check-only", action="store_true", help="time nothing")

    arguments = parser.parse_args()
    for name in arguments.names:
        if name not in WORKLOADS:
            parser.error(f"there is no model {name!r}; expected one of {known}")
    if arguments.rounds < 1:
        parser.error(f"--rounds is {arguments.rounds}; expected at least 1")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    paths = {WORKLOADS[name]: WORKLOADS[name].fetch() for name in arguments.names or WORKLOADS}

    versions = ", ".join(f"{rival.name} {rival.version}" for rival in RIVALS)
    print(f"{cpu_name()}; Leat {leat.__version__} ({leat.instruction_set()}), {versions}\n")

    verdicts = [check(workload, path) for workload, path in paths.items()]
    if not all(verdicts):
        sys.exit("Leat disagrees with ONNX Runtime, so nothing was timed")
    if arguments.check_only:
        return

    comparisons = []
    for workload, path in paths.items():
        comparisons += compare(workload, path, arguments.rounds)
    print(f"\nRecords per second: the median of {arguments.rounds} rounds, and their range\n")
    print_table(comparisons)


if __name__ == "__main__":
    main()
