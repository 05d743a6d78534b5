"""Runs the examples of the README and docs/, each in a folder that doc_fixtures.py furnishes.

test_guide.py follows the guide, whose examples build on each other.
"""

import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

import doc_fixtures
from conftest import ROOT
from test_install import call

BLOCK = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
DATA_LANGUAGES = {"text", "json", "csv"}
C_FRAMES = Path(__file__).parents[1] / "doc_frames"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*/*.md")), ROOT / "docs/performance.md"]


@dataclass
class Example:
    page: Path
    line: int
    language: str
    code: str

    def __str__(self):
        return f"{self.page.relative_to(ROOT)}:{self.line}"


def examples():
    for page in PAGES:
        text = page.read_text()
        blocks = list(BLOCK.finditer(text))
        assert 2 * len(blocks) == text.count("```"), f"{page} has a fence that is not understood"
        for block in blocks:
            code = re.sub(f"^{block[1]}", "", block[3], flags=re.MULTILINE)
            yield Example(page, text.count("\n", 0, block.start()) + 1, block[2], code)


def cases():
    """A line of shell that is not run is a case of its own, so that the others are."""
    for example in examples():
        if example.language in DATA_LANGUAGES:
            continue
        parts = example.code.splitlines(True) if example.language == "sh" else [example.code]
        reasons = [doc_fixtures.reason_not_to_run(part) for part in parts]
        for reason in sorted(set(filter(None, reasons))):
            yield pytest.param(example, id=f"{example}-not run", marks=pytest.mark.skip(reason))

        example.code = "".join(part for part, why in zip(parts, reasons, strict=True) if not why)
        if example.code:
            marks = [pytest.mark.full] * bool(re.search(doc_fixtures.SLOW, example.code))
            yield pytest.param(example, id=str(example), marks=marks)


def run_shell(example, build):
    path = os.pathsep.join(
        [str(build / "python" / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]]
    )
    call("bash", "-e", "-o", "pipefail", "-c", example.code, env=os.environ | {"PATH": path})


def run_python(example, build):
    if re.search("__main__|replace_onnxruntime", example.code):  # it needs a process of its own
        Path("script.py").write_text(example.code)
        call(sys.executable, "script.py")
        return
    with doc_fixtures.variables(example) as variables:
        exec(compile("\n" * example.line + example.code, example.page, "exec"), variables)


def run_c(example, build):
    """A fragment runs inside doc_frames/PAGE.c, which declares what it takes for granted."""
    if "LEAT_KERNEL" in example.code:
        doc_fixtures.check_kernel(example.code)
        return
    Path("example.c").write_text(example.code)
    source = "example.c" if "main(" in example.code else C_FRAMES / f"{example.page.stem}.c"
    flags = ["-Wall", "-Werror", "-Wno-unused", "-fopenmp", "-I.", f"-I{ROOT}", f"-I{ROOT}/include"]
    call("cc", *flags, source, f"-L{build}", f"-Wl,-rpath,{build}", "-lleat", "-o", "example")
    call("./example")


def run_cxx(example, build):
    """A fragment runs inside doc_frames/PAGE.cpp. Its assertions say what it gives."""
    Path("example.cpp").write_text(example.code)
    source = "example.cpp" if "main(" in example.code else C_FRAMES / f"{example.page.stem}.cpp"
    flags = ["-std=c++17", "-Wall", "-Wextra", "-Werror", "-I.", f"-I{ROOT}/include"]
    libraries = [f"-L{build}", f"-Wl,-rpath,{build}", "-lleat_sched"]
    call("c++", *flags, source, *libraries, "-o", "example")
    call("./example", timeout=120)


RUNNERS = {"sh": run_shell, "python": run_python, "c": run_c, "cpp": run_cxx}


@pytest.mark.parametrize("example", list(cases()))
def test_example(example, folder, command_path):
    known = ", ".join([*RUNNERS, *sorted(DATA_LANGUAGES)])
    assert example.language in RUNNERS, f"give the block at {example} a language: {known}"
    doc_fixtures.furnish(example)
    RUNNERS[example.language](example, command_path.parent)
