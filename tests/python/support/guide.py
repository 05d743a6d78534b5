"""Follows docs/guide.md from its start, as a reader would, and checks what it says is printed."""

import os
import re
import subprocess
from pathlib import Path

import doc_fixtures
from conftest import ROOT

GUIDE = ROOT / "docs" / "guide.md"
STEP = re.compile(
    r"(?:as `(\S+)`:\n\n)?^```(sh|python|cpp)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.M | re.S
)
SCHEDULER_SECTION = "\n## Run task graphs"

# Decimals; the year of the nearest post, which is a near tie; and how far a job came, and how.
UNSTEADY = re.compile(
    r"\d+\.\d+(e-\d+)?|(?<= in )1[89]\d\d"
    r"|, after \d+ record.*|\(\d+ resumed\)|; [\w ]+, not computing, was the limit"
)

# A CPU may lack these, and then their rows of `leat bench` say so.
OPTIONAL_ROWS = ("int16 ", "bf16 ")


def shape(line):
    """Without its spacing, and without what depends on the machine's speed or on rounding."""
    return " ".join(UNSTEADY.sub("", line).split())


def check_printed(shown, printed):
    lines = iter(map(shape, printed.splitlines()))
    for line in shown.splitlines():
        if not line.startswith(OPTIONAL_ROWS):
            assert shape(line) in lines, f"the guide shows\n{shown}but this was printed:\n{printed}"


def follow(text, environment):
    for file, language, code, shown in STEP.findall(text):
        if file:
            Path(file).write_text(code)
            continue

        code = code.replace("/path/to/leat", str(ROOT))
        expects_failure = shown.startswith("leat: ") or " failed, " in shown
        shell = ["bash", "-c" if expects_failure else "-ec"]
        process = subprocess.run(
            [*(shell if language == "sh" else ["python", "-c"]), code],
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert process.returncode == shown.startswith("leat: "), code + process.stdout
        check_printed(shown, process.stdout)
        for name, value in re.findall(r"(?m)^export (\w+)=(.*)", code):
            environment = environment | {name: value.replace("~", environment["HOME"])}


def follow_jobs(*programs, may_install=False):
    """With the `leat`, `python` and `pip` of those folders. The guide's machine has two CPUs."""
    text = GUIDE.read_text().partition(SCHEDULER_SECTION)[0]
    if not may_install:
        text = re.sub(r"(?m)^pip install .*", "", text)
    for name in set(re.findall(doc_fixtures.HUB_MODELS, text)):
        doc_fixtures.need_hub(name)

    path = os.pathsep.join([*map(str, programs), os.environ["PATH"]])
    follow(text, os.environ | {"PATH": path, "LEAT_THREADS": "2"})


def follow_task_graphs():
    """It installs the scheduler under the current folder."""
    follow(GUIDE.read_text().partition(SCHEDULER_SECTION)[2], os.environ | {"HOME": os.getcwd()})
