"""The lint that keeps includes pointing one way."""

import subprocess
import sys

import pytest

from conftest import ROOT


def check(root, source, include, target):
    """Runs the lint on a tree of two files, the first of which includes the second."""
    for path, text in [(target, ""), (source, f"#include <stdio.h>\n#include {include}\n")]:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    script = ROOT / "scripts" / "check_includes.py"
    return subprocess.run([sys.executable, script, root], capture_output=True, text=True)


def spelling(target):
    return f"<{target.removeprefix('include/')}>" if "include/" in target else f'"{target}"'


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("sched/a.c", "base/b.h"),
        ("sched/a.c", "include/leat/sched.h"),
        ("kernels/ops/a.c", "kernels/cpu/b.h"),
        ("kernels/cpu/a.c", "kernels/b.h"),
        ("graph/passes/a.c", "graph/ir/b.h"),
        ("graph/model/a.c", "graph/run/b.h"),
        ("graph/ir/a.c", "graph/tuning.h"),
        ("cli/a.c", "cli/b.h"),
        ("examples/a.c", "include/leat/leat.h"),
    ],
)
def test_downward_includes_pass(tmp_path, source, target):
    process = check(tmp_path, source, spelling(target), target)
    assert (process.returncode, process.stderr) == (0, "")


@pytest.mark.parametrize(
    ("source", "target", "reason"),
    [
        ("base/a.h", "sched/b.h", "base must not include sched"),
        ("sched/a.c", "include/leat/tensor.h", "sched must not include devices"),
        ("kernels/cpu/a.c", "kernels/ops/b.h", "kernels/cpu must not include kernels/ops"),
        ("graph/ir/a.c", "graph/plan/b.h", "graph/ir must not include graph/plan"),
        ("graph/formats/a.c", "graph/passes/b.h", "graph/formats must not include graph/passes"),
        ("graph/run/a.c", "graph/model/b.h", "graph/run must not include graph/model"),
        ("graph/run/a.c", "batch/b.h", "graph must not include batch"),
        ("jobs/a.c", "cli/b.h", "the library must not include cli"),
        ("python/native/a.c", "base/b.h", "python must include only public headers"),
        ("include/leat/job.h", "base/b.h", "a public header must include only public headers"),
        ("include/leat/sched.h", "include/leat/model.h", "sched must not include graph"),
        ("base/a.c", "include/leat/new.h", "new.h has no layer; add it to PUBLIC_HEADERS"),
    ],
)
def test_other_includes_fail(tmp_path, source, target, reason):
    process = check(tmp_path, source, spelling(target), target)
    assert (process.returncode, process.stderr) == (1, f"{source}:2: {target}: {reason}\n")


def test_a_relative_path_is_followed(tmp_path):
    process = check(tmp_path, "base/a.c", '"../jobs/b.h"', "jobs/b.h")
    assert process.stderr == "base/a.c:2: jobs/b.h: base must not include jobs\n"


@pytest.mark.parametrize(
    "ring",
    [
        ["jobs", "jobs/out"],
        ["jobs/text", "jobs/out", "jobs/files"],
        ["kernels/ops/conv", "kernels/ops/product"],
    ],
)
def test_a_cycle_of_folders_fails_and_names_each_include(tmp_path, ring):
    links = [(f"{ring[i]}/a.c", f"{ring[i - 1]}/b.h") for i in range(len(ring))]
    *open_ring, closed = [check(tmp_path, a, spelling(b), b) for a, b in links]
    assert [process.returncode for process in open_ring] == [0] * len(open_ring)
    assert closed.returncode == 1
    assert sorted(line.split(": ")[:2] for line in closed.stderr.splitlines()) == sorted(
        [f"{a}:2", b] for a, b in links
    )
