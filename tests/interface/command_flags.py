"""The subcommands and flags of a command, as its --help gives them."""

import os
import re
import subprocess
from collections.abc import Iterator, Sequence

SUBCOMMAND = re.compile(r"^ {2,4}([a-z]+) {2,}\w", re.MULTILINE)

# One spelling of a flag. Before Python 3.13, argparse puts the value's name after each of them.
SPELLING = re.compile(r"(-[\w-]+)(?: (\S+?))?(?:, (?=-)|(?= |$))")


def help_of(words: Sequence[str]) -> str:
    environment = os.environ | {"COLUMNS": "200", "NO_COLOR": "1"}
    return subprocess.check_output([*words, "--help"], text=True, env=environment)


def flags(text: str) -> Iterator[tuple[str, str]]:
    """Those that start an indented line: prose may start with a flag too."""
    for line in re.findall(r"^ +(-.*)", text, re.MULTILINE):
        names, value, position = [], "", 0
        while spelling := SPELLING.match(line, position):
            names.append(spelling[1])
            value, position = spelling[2] or "", spelling.end()

        for name in names:
            yield name, "takes a value" if value else "a switch"
            for choice in re.findall(r"[a-z]\w*", value):
                yield f"{name} {choice}", "a choice"


def describe(title: str, words: Sequence[str]) -> dict[str, str]:
    overview = help_of(words)
    found = {name: "a switch" for name in re.findall(r"(?<= )--\w+", overview)}
    for subcommand in SUBCOMMAND.findall(overview):
        found[subcommand] = "a subcommand"
        for name, kind in flags(help_of([*words, subcommand])):
            found[f"{subcommand} {name}"] = kind
    return {f"command {title} {name}": kind for name, kind in found.items()}
