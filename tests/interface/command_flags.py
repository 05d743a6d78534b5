"""The subcommands and flags of a command, as its --help gives them."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

SUBCOMMAND = re.compile(r"^ {2,4}([a-z]+) {2,}\w", re.MULTILINE)

# A flag starts an indented line, since prose may start with one too. Its value's name may follow.
FLAG = re.compile(r"^ +(-[\w-]+(?:, -[\w-]+)*)(?: (\S+))?", re.MULTILINE)


def help_of(command: Path, *words: str) -> str:
    return subprocess.check_output([command, *words, "--help"], text=True)


def flags(text: str) -> Iterator[tuple[str, str]]:
    for names, value in FLAG.findall(text):
        for name in names.split(", "):
            yield name, "takes a value" if value else "a switch"
            for choice in re.findall(r"[a-z]\w*", value):
                yield f"{name} {choice}", "a choice"


def describe(command: Path) -> dict[str, str]:
    overview = help_of(command)
    found = {name: "a switch" for name in re.findall(r"(?<= )--\w+", overview)}
    for subcommand in SUBCOMMAND.findall(overview):
        found[subcommand] = "a subcommand"
        for name, kind in flags(help_of(command, subcommand)):
            found[f"{subcommand} {name}"] = kind
    return {f"command leat {name}": kind for name, kind in found.items()}
