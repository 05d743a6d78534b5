"""Checks that includes point one way, between sub-folders too: check_includes.py ROOT."""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

# Lowest first. A folder may include itself and earlier rows, but not the rest of its own row.
LAYERS = [["base"], ["sched"], ["devices"], ["kernels"], ["graph"], ["batch"], ["jobs"]]
GRAPH_LAYERS = [
    ["graph/ir"],
    ["graph/formats", "graph/passes"],
    ["graph/plan"],
    ["graph/run"],
    ["graph/model"],
    ["graph/edit", "graph/report"],
]
KERNEL_LAYERS = [["kernels/cpu"], ["kernels/ops"], ["kernels/gpu", "kernels/tvm"]]

# The layer that implements each public header.
PUBLIC_HEADERS = {
    "status.h": "base",
    "sched.h": "sched",
    "openmp.h": "sched",
    "tensor.h": "devices",
    "device.h": "devices",
    "op.h": "kernels",
    "graph.h": "graph",
    "model.h": "graph",
    "map.h": "batch",
    "job.h": "jobs",
    "arrow.h": "jobs",
    "leat.h": "jobs",
}
PUBLIC_FOLDER = Path("include/leat")

# These may include public headers and their own.
CLIENTS = ["cli", "python", "examples"]

# The Python package is a host of the command.
HOST_HEADER = Path("cli/host.h")

LIBRARY = [folder for row in LAYERS for folder in row]
INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)')


class Include(NamedTuple):
    source: Path
    line: int
    target: Path

    def says(self, reason: str) -> str:
        return f"{self.source}:{self.line}: {self.target}: {reason}"


def resolve(root: Path, source: Path, delimiter: str, name: str) -> Path | None:
    """The project's file that an include names, from the root; None for a system header."""
    folders = [source.parent, Path()] if delimiter == '"' else []
    for folder in [*folders, PUBLIC_FOLDER.parent]:
        path = (root / folder / name).resolve()
        if path.is_file() and path.is_relative_to(root):
            return path.relative_to(root)
    return None


def place(path: Path, layers: list[list[str]]) -> tuple[int, str] | None:
    """The row and the name of the first folder in `layers` that holds `path`."""
    for row, folders in enumerate(layers):
        for folder in folders:
            if path.is_relative_to(folder):
                return row, folder
    return None


def order_fault(source: Path, target: Path, layers: list[list[str]]) -> str | None:
    user, used = place(source, layers), place(target, layers)
    if not user or not used or user == used or used[0] < user[0]:
        return None
    return f"{user[1]} must not include {used[1]}"


def layer_of(path: Path) -> Path:
    return Path(PUBLIC_HEADERS[path.name] if path.parent == PUBLIC_FOLDER else path.parts[0])


def fault(source: Path, target: Path) -> str | None:
    """Why `source` may not include `target`, if it may not."""
    home, is_public = source.parts[0], target.parent == PUBLIC_FOLDER
    if home in CLIENTS:
        allowed = is_public or target.parts[0] == home or (home, target) == ("python", HOST_HEADER)
        return None if allowed else f"{home} must include only public headers"
    if source.parent == PUBLIC_FOLDER and not is_public:
        return "a public header must include only public headers"

    for path in (source, target):
        if path.parent == PUBLIC_FOLDER and path.name not in PUBLIC_HEADERS:
            return f"{path.name} has no layer; add it to PUBLIC_HEADERS"
    if not is_public and target.parts[0] not in LIBRARY:
        return f"the library must not include {target.parts[0]}"

    return (
        order_fault(layer_of(source), layer_of(target), LAYERS)
        or order_fault(source, target, GRAPH_LAYERS)
        or order_fault(source, target, KERNEL_LAYERS)
    )


def includes(root: Path) -> Iterator[Include]:
    folders = [root / folder for folder in [str(PUBLIC_FOLDER), *LIBRARY, *CLIENTS]]
    for path in sorted(path for folder in folders for path in folder.rglob("*.[ch]")):
        source = path.relative_to(root)
        for number, line in enumerate(path.read_text().splitlines(), start=1):
            include = INCLUDE.match(line)
            if include and (target := resolve(root, source, include[1], include[2])):
                yield Include(source, number, target)


def part_of(path: Path, folder: Path) -> Path:
    """The sub-folder of `folder` that holds `path`; for its own files, `folder` itself."""
    return folder if path.parent == folder else folder / path.relative_to(folder).parts[0]


def cycles(found: list[Include]) -> Iterator[str]:
    """Among each folder's parts. A layer's tuning.h is below all of them."""
    uses: dict[Path, dict[Path, dict[Path, Include]]] = {}
    for include in found:
        folder = next(each for each in include.source.parents if each in include.target.parents)
        user, used = part_of(include.source, folder), part_of(include.target, folder)
        if folder != Path() and user != used and include.target.name != "tuning.h":
            uses.setdefault(folder, {}).setdefault(user, {}).setdefault(used, include)

    for parts in uses.values():
        try:
            graphlib.TopologicalSorter(parts).prepare()
        except graphlib.CycleError as error:
            ring = error.args[1]
            for used, user in zip(ring, ring[1:], strict=False):
                yield parts[user][used].says(f"{user} and {used} are in a cycle")


def violations(root: Path) -> Iterator[str]:
    found = list(includes(root))
    for include in found:
        if reason := fault(include.source, include.target):
            yield include.says(reason)
    yield from cycles(found)


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(sys.argv[1]).resolve())) or None)
