"""Checks Leat's outputs on files as they are found, and times it against ONNX Runtime's best."""

import argparse
import statistics
import sys
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

import leat
from suite import files, machine, markdown
from suite.agreement import SMALL_BATCH_SIZES, relative_error
from suite.duel import Duel, Score
from suite.rivals import load_onnxruntime
from suite.specimens import EXPORTED, SPECIMENS, Specimen

TURN_SECONDS = 0.5


@dataclass
class Outcome:
    title: str
    verdict: str
    has_failed: bool = False
    score: Score | None = None

    @property
    def cells(self) -> list[str]:
        cells = [self.title, self.verdict.replace("|", "\\|")]
        if score := self.score:
            rates = map(markdown.rate, [score.rates, score.rival_rates])
            cells += [*rates, markdown.ratio(score.ratios), score.rival_setting]
        return cells


def worst_error(specimen: Specimen, model: leat.Model, path: Path) -> float:
    """On one record and on a batch that may be split, of the timed shapes and of the others."""
    sizes = {*SMALL_BATCH_SIZES, specimen.small_batch}
    batches = [make(size) for make in specimen.timed + specimen.checked for size in sizes]
    oracle = load_onnxruntime(path, model.threads)
    return max(relative_error(model.run(batch), oracle(batch)) for batch in batches)


def examine(specimen: Specimen, rounds: int) -> Outcome:
    """With no rounds, it is only checked. That a file cannot be had is no failure of Leat's."""
    outcome = partial(Outcome, specimen.title)
    try:
        path = specimen.fetch()
    except files.UnavailableError as error:
        return outcome(f"no file: {error}")

    try:
        model = leat.load(path)
        difference = worst_error(specimen, model, path)
        if difference > specimen.tolerance:
            return outcome(f"DISAGREES: {difference:.1e}, over {specimen.tolerance:.0e}", True)

        duel = Duel(specimen.timed, specimen.records_per_core, specimen.small_batch, TURN_SECONDS)
        return outcome(f"{difference:.1e}", score=duel.run(model, path, rounds) if rounds else None)
    except leat.Error as error:
        return outcome(f"REFUSED: {str(error).replace(str(path), path.name)}", True)
    except Exception as error:  # ONNX Runtime's exceptions share no other base
        if not type(error).__module__.startswith("onnxruntime"):
            raise
        return outcome(f"ONNX RUNTIME FAILS: {' '.join(str(error).split())}", True)


def print_summary(outcomes: list[Outcome], rounds: int) -> None:
    header = ["File", "Worst error, of the largest magnitude"]
    if rounds > 0:
        rival = f"ONNX Runtime {version('onnxruntime')}"
        header += ["Leat, records a second", rival, "Ratio", "Its best setting"]
    rows = [each.cells + [""] * (len(header) - len(each.cells)) for each in outcomes]
    print(f"\n{markdown.table(header, rows)}")

    ratios = {each.title: statistics.median(each.score.ratios) for each in outcomes if each.score}
    if ratios:
        title, least = min(ratios.items(), key=lambda item: item[1])
        print(
            f"\nMedians of {rounds} rounds. Over {len(ratios)} files the ratios' geometric mean is "
            f"{statistics.geometric_mean(ratios.values()):.2f}; the least is {least:.2f} ({title})."
        )


def model_of(name: str) -> str:
    return name.partition("-")[0]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench zoo", description=__doc__)
    known = ", ".join(dict.fromkeys(map(model_of, SPECIMENS)))
    described = f"{known}; or one of their files, such as vit-dynamo; by default all"
    parser.add_argument("names", nargs="*", metavar="NAME", help=described)
    parser.add_argument("--rounds", type=int, default=5, help="turns for each engine (default 5)")
    parser.add_argument("--check-only", action="store_true", help="time nothing")

    arguments = parser.parse_args()
    for name in arguments.names:
        if name not in [*SPECIMENS, *map(model_of, SPECIMENS)]:
            parser.error(f"there is no file {name!r}; expected one of {known}")
    if arguments.rounds < 1:
        parser.error(f"--rounds is {arguments.rounds}; expected at least 1")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    wanted = set(arguments.names or SPECIMENS)
    names = [name for name in SPECIMENS if {name, model_of(name)} & wanted]
    rounds = 0 if arguments.check_only else arguments.rounds
    files.export_for_zoo([name for name in names if name in EXPORTED])
    print(f"{machine.cpu_name()}; Leat {leat.__version__} ({leat.instruction_set()})\n")

    outcomes = []
    for name in names:
        outcomes.append(examine(SPECIMENS[name], rounds))
        print(*outcomes[-1].cells, sep="; ", flush=True)
    print_summary(outcomes, rounds)

    if failures := sum(each.has_failed for each in outcomes):
        sys.exit(f"{failures} of {len(outcomes)} files did not agree with ONNX Runtime")


if __name__ == "__main__":
    main()
