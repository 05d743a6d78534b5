"""The build backend: scikit-build-core's, but that a wheel also gets the C libraries that it needs.

auditwheel copies them in under names of their own, so that they meet no other copy in a process.
None may travel without its licence, which dpkg knows. Elsewhere the wheel uses the system's.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from scikit_build_core import build
from scikit_build_core.build import (
    build_editable,
    build_sdist,
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
    prepare_metadata_for_build_editable,
    prepare_metadata_for_build_wheel,
)

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
]

COMMON_LICENCES = Path("/usr/share/common-licenses")


def get_requires_for_build_wheel(config_settings: dict[str, Any] | None = None) -> list[str]:
    bundlers = ["auditwheel>=6.4", "patchelf", "wheel"] if shutil.which("dpkg-query") else []
    return [*build.get_requires_for_build_wheel(config_settings), *bundlers]


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, Any] | None = None,
    metadata_directory: str | None = None,
) -> str:
    with tempfile.TemporaryDirectory() as folder:
        wheel = Path(folder, build.build_wheel(folder, config_settings, metadata_directory))
        try:
            wheel = with_libraries(wheel, Path(folder))
        except (OSError, subprocess.CalledProcessError) as error:
            print(f"leat: this wheel will need the system's C libraries: {error}", file=sys.stderr)
        os.makedirs(wheel_directory, exist_ok=True)
        shutil.copy(wheel, wheel_directory)
    return wheel.name


def with_libraries(wheel: Path, folder: Path) -> Path:
    repaired = run_tool("auditwheel", "repair", wheel, "--wheel-dir", folder / "repaired")
    tree = run_tool("wheel", "unpack", repaired, "--dest", folder / "tree")

    licences = next(tree.glob("*.dist-info")) / "licenses"
    licences.mkdir(exist_ok=True)
    for library in (tree / "leat.libs").iterdir():
        add_licence(re.sub(r"(-[0-9a-f]{8})+", "", library.name), licences)
    return run_tool("wheel", "pack", tree, "--dest-dir", folder / "packed")


def run_tool(module: str, verb: str, source: Path, flag: str, target: Path) -> Path:
    """Gives the one thing that it puts in the new folder `target`."""
    target.mkdir()
    subprocess.run([sys.executable, "-m", module, verb, source, flag, target], check=True)
    return next(target.iterdir())


def add_licence(library: str, licences: Path) -> None:
    """The copyright file of the library's Debian package, and the full texts that it refers to."""
    package = ask_dpkg("--search", f"*/{library}").partition(": ")[0]
    source = ask_dpkg("--show", "--showformat=${source:Package} ${source:Version}", package)
    text = Path("/usr/share/doc", package.partition(":")[0], "copyright").read_text("utf-8")

    heading = f"{library} was built from the source package {source}.\n\n"
    (licences / f"{library.partition('.so')[0]}.txt").write_text(heading + text, "utf-8")
    for name in re.findall(rf"{COMMON_LICENCES}/([\w.+-]*\w)", text):
        if (COMMON_LICENCES / name).is_file():
            shutil.copy(COMMON_LICENCES / name, licences)


def ask_dpkg(*arguments: str) -> str:
    return subprocess.check_output(["dpkg-query", *arguments], text=True)
