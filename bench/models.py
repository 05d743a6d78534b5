"""Checks Leat's outputs on real models, then times its defaults against each rival at its best."""

import argparse
import sys
from pathlib import Path

import leat
from suite import checks, int16, isa, loading, page, reduced
from suite.parts import PARTS, Part
from suite.speed_table import SpeedTable

DOCS = Path(__file__).resolve().parent.parent / "docs"
NAMES = [*PARTS, "int16-error", "loading"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench models", description=__doc__)
    known = ", ".join(NAMES)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{known}; by default all")
    parser.add_argument("--rounds", type=int, default=7, help="turns for each engine (default 7)")
    parser.add_argument("--retune", action="store_true", help="search the rivals' settings again")
    parser.add_argument("--check-only", action="store_true", help="time nothing")
    parser.add_argument("--save", type=Path, metavar="FILE", help="put the tables in this file")
    parser.add_argument("--write", action="store_true", help="put a summary and a chart in docs/")

    arguments = parser.parse_args()
    for name in arguments.names:
        if name not in NAMES:
            parser.error(f"there is no part {name!r}; expected one of {known}")
    if arguments.rounds < 1:
        parser.error(f"--rounds is {arguments.rounds}; expected at least 1")
    if arguments.write and (arguments.names or arguments.check_only or arguments.rounds < 2):
        parser.error("--write needs every part to be timed, for two rounds at least")
    if arguments.save and not arguments.save.parent.is_dir():
        parser.error(f"there is no folder {arguments.save.parent}")
    return arguments


def describe_setting(table: SpeedTable) -> None:
    print(f"{table.cpu}; Leat {leat.__version__}")
    if isa.cap() and table.is_fair:
        print("The rivals are capped as Leat is.")
    elif isa.cap():
        print("The rivals could not be capped as Leat is, so neither counts as the better rival.")
    for precision in ("int16", "bf16"):
        if not reduced.is_available(precision):
            print(f"{precision} is not measured, since it is not available on this CPU.")
    print()


def check(names: list[str]) -> list[str]:
    """Exits unless all is well. The result is the tables that the checks have made."""
    parts = [PARTS[name] for name in names if name in PARTS]
    parts += [Part(name) for name in loading.LOADED if "loading" in names]
    agrees = checks.check_parts(parts)

    has_int16 = "int16-error" in names and reduced.is_available("int16")
    findings = [int16.measure(title) for title in int16.ENCODERS if has_int16]
    tables = [int16.table(findings)] if findings else []
    if not agrees or not all(each.is_close for each in findings):
        print("", *tables, sep="\n")
        sys.exit("Leat's results are too far from those expected, so nothing was timed")
    return tables


def publish(tables: list[str], file: Path | None) -> None:
    text = "\n\n".join(filter(None, tables))
    print(f"\n{text}")
    if file:
        file.write_text(f"{text}\n")


def main() -> None:
    arguments = parse_arguments()
    names = list(dict.fromkeys(arguments.names or NAMES))
    table = SpeedTable.of_this_machine()
    describe_setting(table)
    if arguments.write and not table.is_fair:
        sys.exit("--write needs rivals that have the same instructions as Leat")

    of_checks = check(names)
    if arguments.check_only:
        publish(of_checks, arguments.save)
        return

    results = table.race(names, arguments.rounds, arguments.retune)
    of_speeds = table.render(results) if results else ""
    of_loading = loading.table(table.cpu, arguments.rounds) if "loading" in names else ""
    publish([of_speeds, *of_checks, of_loading], arguments.save)

    if arguments.write:
        page.write(DOCS, table, results, of_loading)


if __name__ == "__main__":
    main()
