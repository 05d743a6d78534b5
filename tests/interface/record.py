"""Brings record.txt up to date with the public interface, after `./dev test` has built it.

That is all that the public headers declare, and those flags and Python names that the docs show.
A break is recorded only once CHANGELOG.md has a new line with the word "Break" that names it.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import c_headers
import command_flags
import cpp_headers
import python_names

ROOT = Path(__file__).resolve().parents[2]
RECORD = "tests/interface/record.txt"
UPDATE = "python tests/interface/record.py"

CODE = re.compile(r"^ *```.*?^ *```|`[^`]+`", re.MULTILINE | re.DOTALL)
WORD = re.compile(r"-+\w[\w-]*|\w+")

Interface = dict[str, str]


def code_words(markdown: str) -> set[str]:
    """Those in its spans and blocks of code. One that is called is there as "name()" too."""
    code = "\n".join(CODE.findall(markdown))
    return {*WORD.findall(code), *(f"{name}()" for name in re.findall(r"(\w+)\(", code))}


def shown(found: Interface, root: Path, old: Interface) -> Interface:
    """Those whose own name is in the docs' code. What they once showed stays: programs use it."""
    pages = {root / "README.md", *root.glob("docs/**/*.md")} - {*root.glob("docs/internals/**/*")}
    words = {word for page in pages for word in code_words(page.read_text())}

    def is_shown(name: str) -> bool:
        own = name.partition(" ")[2].rpartition(".")[2]
        return name in old or words.issuperset(re.findall(r"[\w-]+(?:\(\))?", own))

    names = set(filter(is_shown, found))
    constructors = {name.partition("(")[0] + "()" for name in names if name.endswith("=)")}
    return {name: found[name] for name in found if name in names | constructors}


def describe(command: Path, old: Interface) -> Interface:
    headers = c_headers.describe(ROOT / "include") | cpp_headers.describe(ROOT / "include")
    others = command_flags.describe(command) | python_names.describe(ROOT / "python")
    return headers | shown(others, ROOT, old)


def parse(record: str) -> Interface:
    return dict(line.split(": ", 1) for line in record.splitlines())


def last_number(text: str) -> int:
    return int(re.findall(r"\d+", text)[-1])


def has_grown(old: str, new: str) -> bool:
    may_grow = old.endswith("may grow") and new.endswith("may grow")
    return may_grow and last_number(new) > last_number(old)


def breaks(old: Interface, new: Interface) -> dict[str, str]:
    """What has happened to each name. The parts of what is gone are not listed."""
    gone = old.keys() - new.keys()
    parts = tuple(name + mark for name in gone for mark in (".", "(", "::", " "))
    found = {name: "is gone" for name in gone if not name.startswith(parts)}
    for name, now in new.items():
        owner = old.get(name.rpartition(".")[0], "")
        if name in old and now != old[name] and not has_grown(old[name], now):
            found[name] = f"was `{old[name]}`, and is `{now}`"
        elif name not in old and owner.endswith("grow") and last_number(now) < last_number(owner):
            found[name] = "lies in padding, which older programs need not have zeroed"
    return found


def word_for(name: str) -> str:
    """What an entry must have. A struct or a header stands for all of its parts."""
    words: list[str] = WORD.findall(name.partition(".")[0] if name.startswith("c ") else name)
    return words[-1]


def advice(broken: dict[str, str]) -> str:
    lines = [f"{name} {broken[name]}" for name in sorted(broken)]
    words = ", ".join(sorted({f"`{word_for(name)}`" for name in broken}))
    return "\n  ".join(["This is a break of the public interface:", *lines]) + (
        f'\nUndo it; or add an entry to CHANGELOG.md with "Break" and {words} on one line, '
        f"and run: {UPDATE}"
    )


def complaint(old: Interface, new: Interface) -> str | None:
    if broken := breaks(old, new):
        return advice(broken)
    if added := sorted(name for name in new if new[name] != old.get(name)):
        return "\n  ".join(["The public interface has grown:", *added]) + f"\nRun: {UPDATE}"
    return None


def git(root: Path, *arguments: str) -> str:
    return subprocess.check_output(["git", "-C", root, *arguments], text=True)


def committed(root: Path) -> Interface:
    """The working copy may have been emptied or edited, which must excuse no break."""
    return parse(git(root, "show", f"HEAD:{RECORD}"))


def announced(root: Path) -> set[str]:
    """The names in the entries for breaks that were added since the record's last commit."""
    commit = git(root, "log", "-1", "--format=%H", "--", RECORD).strip()
    earlier = git(root, "show", f"{commit}:CHANGELOG.md").splitlines()
    added = set((root / "CHANGELOG.md").read_text().splitlines()) - set(earlier)
    return {word for line in added if "Break" in line for word in code_words(line)}


def update(root: Path, new: Interface) -> None:
    words, broken = announced(root), breaks(committed(root), new)
    if silent := {name: what for name, what in broken.items() if word_for(name) not in words}:
        sys.exit(advice(silent))
    (root / RECORD).write_text("".join(f"{name}: {new[name]}\n" for name in sorted(new)))


if __name__ == "__main__":
    command = Path(os.environ.get("LEAT_COMMAND", ROOT / "build" / "leat"))
    update(ROOT, describe(command, committed(ROOT)))
