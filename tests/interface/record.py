"""Brings record.txt up to date with the public interface, after `./dev test` has built it.

It refuses to record a break, unless it is given --allow-breaks.
"""

import argparse
import os
import re
import sys
from pathlib import Path

import c_headers
import command_flags
import python_names

ROOT = Path(__file__).resolve().parents[2]
RECORD = Path(__file__).with_suffix(".txt")
UPDATE = "PYTHONPATH=build/python python tests/interface/record.py"

Interface = dict[str, str]


def describe(command: Path) -> Interface:
    return (
        c_headers.describe(ROOT / "include")
        | command_flags.describe("leat", [str(command)])
        | command_flags.describe("leat.text", [sys.executable, "-m", "leat.text"])
        | python_names.describe(ROOT / "python")
    )


def recorded() -> Interface:
    return dict(line.split(": ", 1) for line in RECORD.read_text().splitlines())


def last_number(text: str) -> int:
    return int(re.findall(r"\d+", text)[-1])


def has_grown(old: str, new: str) -> bool:
    may_grow = old.endswith("may grow") and new.endswith("may grow")
    return may_grow and last_number(new) > last_number(old)


def breaks(old: Interface, new: Interface) -> list[str]:
    found = [f"{name} is gone" for name in old if name not in new]
    for name, now in new.items():
        owner = old.get(name.rpartition(".")[0], "")
        if name in old and now != old[name] and not has_grown(old[name], now):
            found.append(f"{name} was `{old[name]}`, and is `{now}`")
        elif name not in old and owner.endswith("grow") and last_number(now) < last_number(owner):
            found.append(f"{name} lies in padding, which older programs need not have zeroed")
        elif name not in old and owner.startswith("class") and re.fullmatch(r"field \d+", now):
            found.append(f"{name} is a new field without a default")
    return sorted(found)


def complaint(old: Interface, new: Interface) -> str | None:
    if broken := breaks(old, new):
        advice = f"Undo it; or, if it is meant, run: {UPDATE} --allow-breaks"
        return "\n  ".join(["This is a break of the public interface:", *broken]) + f"\n{advice}"
    if added := sorted(name for name in new if new[name] != old.get(name)):
        return "\n  ".join(["The public interface has grown:", *added]) + f"\nRun: {UPDATE}"
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--allow-breaks", action="store_true")
    allows_breaks = parser.parse_args().allow_breaks

    new = describe(Path(os.environ.get("LEAT_COMMAND", ROOT / "build" / "leat")))
    if not allows_breaks and breaks(recorded(), new):
        sys.exit(complaint(recorded(), new))
    RECORD.write_text("".join(f"{name}: {new[name]}\n" for name in sorted(new)))


if __name__ == "__main__":
    main()
