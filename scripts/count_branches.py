"""Sums what gcov has counted, by layer: count_branches.py BUILD [FOLDER...]."""

import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LAYERS = [
    "base",
    "sched",
    "devices",
    "kernels",
    "graph",
    "graph/ir",
    "graph/formats",
    "graph/passes",
    "graph/plan",
    "graph/run",
    "batch",
    "jobs",
]

# A file, a line, and which of the line's branches.
Branch = tuple[Path, int, int]


def read_branches(build: Path) -> dict[Branch, bool]:
    """Whether each was taken. One in a header counts once, however many files include it."""
    notes = sorted(build.glob("CMakeFiles/leat_layer_*.dir/**/*.gcno"))
    command: list[str | Path] = ["gcov", "--branch-probabilities", "--json-format", "--stdout"]
    output = subprocess.run([*command, *notes], capture_output=True, text=True, check=True).stdout

    taken: dict[Branch, bool] = defaultdict(bool)
    for unit in map(json.loads, output.splitlines()):
        for file in unit["files"]:
            path = Path(os.path.relpath((build / file["file"]).resolve(), ROOT))
            for line in file["lines"]:
                for index, branch in enumerate(line["branches"]):
                    taken[path, line["line_number"], index] |= branch["count"] > 0
    return taken


def main() -> None:
    build, *folders = sys.argv[1:]
    taken = read_branches(Path(build).resolve())

    missed = {(path, line) for (path, line, _), was_taken in taken.items() if not was_taken}
    for path, line in sorted(missed):
        if any(map(path.is_relative_to, folders)):
            print(f"{path}:{line}: {(ROOT / path).read_text().splitlines()[line - 1].strip()}")

    print("| Layer | Branches | Taken |\n|---|---|---|")
    for layer in LAYERS:
        own = [was_taken for (path, *_), was_taken in taken.items() if path.is_relative_to(layer)]
        print(f"| `{layer}/` | {len(own):,} | {sum(own) / len(own):.1%} |")


if __name__ == "__main__":
    main()
