"""Runs the common tools over a range of models, checks each file's results against ONNX Runtime's,
and times it against ONNX Runtime's best."""

import argparse
import logging
import statistics
import sys
from functools import partial
from importlib.metadata import version
from pathlib import Path

import leat
from suite import files, machine, markdown, timing
from suite.duel import Duel
from suite.rivals import load_onnxruntime
from suite.tools import all_cells
from suite.tools.cell import Cell, Subject, agreement

TURN_SECONDS = 0.2
WORK_SECONDS = 0.3


def ratio(subject: Subject, model: leat.Model, path: Path, rounds: int) -> float:
    """Leat's rate over ONNX Runtime's in its best setting: the median of the rounds."""
    duel = Duel([subject.inputs], subject.records_per_core, subject.small_batch, TURN_SECONDS)
    return statistics.median(duel.run(model, path, rounds).ratios)


def work_ratio(subject: Subject, path: Path) -> float:
    """The same from the time that one thread computes, which a busy machine changes less."""
    records = subject.inputs(subject.records_per_core)
    runs = [leat.load(path, threads=1).run, load_onnxruntime(path, threads=1)]
    ours, theirs = (timing.least_work(partial(run, records), WORK_SECONDS) for run in runs)
    return theirs / ours


def examine(cell: Cell, folder: Path, arguments: argparse.Namespace) -> tuple[str, bool]:
    """What the table shows for the cell, and whether it agrees."""
    source, made = cell.make(folder)
    try:
        model = leat.load(made)
        found = agreement(cell, model, source, made)
    except leat.Error as error:
        print(f"{cell.name}: {error}", flush=True)
        return "REFUSED", False

    if not found.holds:
        shown = "DISAGREES"
    elif arguments.check_only:
        shown = "agrees"
    elif arguments.one_thread:
        shown = f"{work_ratio(cell.subject, made):.2f}"
    else:
        shown = f"{ratio(cell.subject, model, made, arguments.rounds):.2f}"
    print(f"{cell.name}: {shown}; error {found.error:.1e} of {found.allowed:.1e}", flush=True)
    return shown, found.holds


def print_tables(shown: dict[Cell, str]) -> None:
    """Tools that share a model share a table."""
    rows: dict[str, dict[str, str]] = {}
    for cell, text in shown.items():
        rows.setdefault(cell.tool, {})[cell.subject.title] = text

    while rows:
        first = next(iter(rows.values()))
        table = {tool: rows.pop(tool) for tool in list(rows) if rows[tool].keys() & first.keys()}
        models = list(dict.fromkeys(model for row in table.values() for model in row))
        lines = [[tool, *(row.get(model, "") for model in models)] for tool, row in table.items()]
        print(f"\n{markdown.table(['Tool', *models], lines)}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench tools", description=__doc__)
    described = "only the cells with one of these in their names, such as 4-bit or lstm"
    parser.add_argument("words", nargs="*", metavar="WORD", help=described)
    parser.add_argument("--rounds", type=int, default=5, help="turns for each engine (default 5)")
    parser.add_argument("--check-only", action="store_true", help="time nothing")
    parser.add_argument("--one-thread", action="store_true", help="compare one thread's CPU time")
    parser.add_argument("--folder", type=Path, help="where the files are kept, if not in the cache")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    logging.disable(logging.WARNING)  # the quantisers report each step
    words = arguments.words or [""]
    cells = [cell for cell in all_cells() if any(word in cell.name for word in words)]
    if not cells:
        sys.exit(f"no cell has {' or '.join(words)} in its name")

    folder = arguments.folder or files.cache_folder() / "models" / "tools"
    folder.mkdir(parents=True, exist_ok=True)
    print(f"{machine.cpu_name()}; Leat {leat.__version__}; ONNX Runtime {version('onnxruntime')}\n")
    outcomes = {cell: examine(cell, folder, arguments) for cell in cells}
    print_tables({cell: shown for cell, (shown, _) in outcomes.items()})

    if failures := sum(not agrees for _, agrees in outcomes.values()):
        sys.exit(f"{failures} of {len(cells)} files did not agree with ONNX Runtime")


if __name__ == "__main__":
    main()
